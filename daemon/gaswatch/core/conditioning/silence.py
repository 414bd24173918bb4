"""What the silence of a source that sends only changes says of its sensor.

A cold sensor moves, so such a source is not silent for long while one warms. But a slow node whose
pace is not yet known is just as silent between its readings.
"""

from msgspec import Struct

from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.wire import Sample
from gaswatch.core.frames import Channel
from gaswatch.core.physics import log_conductance

SLOWEST_PACE_S = 310.0
"""Tasmota sends every 300 s unless it is told otherwise."""

# After so long within 0.05 V, eleven real starts climbed by up to 0.3. After 10 s, by twice that.
_STILL_S = 25.0
# Below a quarter of a volt, 0.05 V is a fifth of the value, and hides more of a climb.
_FAINT_FRACTION, _STILL_IF_FAINT_S = 0.05, 120.0
_LATE_BY_S = 10.0  # A regular node is never so late.


class Change(Struct, frozen=True, gc=False, kw_only=True):
    """A value that ended a silence."""

    log_g: float
    after_s: float
    was_still: bool
    """The silence was too long for a sensor that climbs as its heater comes on."""


class Silence(Struct, gc=False):
    is_held: bool = False
    """At the latest frame."""
    lasted_s: float = 0.0
    """How long it has been held. At the frame that ends a silence, how long that was."""
    change: Change | None = None
    """The latest value that the source sent, if that ended a silence."""
    still_at: float | None = None
    """The lowest log_g at which the sensor was surely still, and not only waiting to be read."""

    @property
    def stale_s(self) -> float:
        """The age of the held value, for as long as a slow pace explains that. Otherwise 0."""
        if not (self.is_held and self.change):
            return 0.0
        is_overdue = self.lasted_s > self.change.after_s + _LATE_BY_S
        return 0.0 if is_overdue else self.lasted_s

    def pass_time(self, sampling: Sampling, *, held: bool) -> None:
        if not self.is_held:
            self.lasted_s = 0.0
        if sampling.seconds > sampling.cools_within_s:  # Nobody knows that it was online.
            self.lasted_s = 0.0
        elif held or self.is_held:
            self.lasted_s += sampling.seconds
        self.is_held = held

    def take(self, sample: Sample, channel: Channel) -> None:
        """Take a value, which is news only if it is not held."""
        if self.is_held:
            return
        before = self.change
        # No regular node sends so soon after so long a wait.
        if before and before.was_still and self.lasted_s < before.after_s / 2:
            lowest = before.log_g if self.still_at is None else self.still_at
            self.still_at = min(before.log_g, lowest)
        self.change = None
        if self.lasted_s:
            # The despiker still gives the old value here.
            log_g = max(sample.log_g, log_conductance(sample.raw, channel.load_kohm))
            was_still = self.is_long_for(sample, channel)
            self.change = Change(log_g=log_g, after_s=self.lasted_s, was_still=was_still)

    def is_long_for(self, sample: Sample, channel: Channel) -> bool:
        """Whether a sensor that climbs from cold would have left `sample` by now."""
        if sample.fault or channel.may_be_floor(sample.fraction):
            return False
        is_faint = sample.fraction < _FAINT_FRACTION
        return self.lasted_s >= (_STILL_IF_FAINT_S if is_faint else _STILL_S)

    def forget(self) -> None:
        """The heater may have been off since the last value."""
        self.change = self.still_at = None
