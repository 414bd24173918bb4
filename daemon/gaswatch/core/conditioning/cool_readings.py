"""The readings of a node that is said to send only the end of each cool phase.

Frames may come far more often than such readings, and then they repeat the last one. A sketch may
also send several in a row, or in fact the whole cycle. So a value is new when it has changed, and
the highest of a cycle stands for it. On the real MQ-7 that is the end of the cool phase.
"""

import math

from msgspec import Struct, field

from gaswatch.core.conditioning.despiker import Despiker
from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.conditioning.pace import Step
from gaswatch.core.frames import HEATER_CYCLE_S, LONGEST_CYCLE_S, SHORTEST_CYCLE_S, Channel
from gaswatch.core.physics import log_conductance

_PAUSE_S = HEATER_CYCLE_S / 2  # Whatever sends only the end of a cycle rests for longer than this.
_STREAMS_AFTER_S = 2 * HEATER_CYCLE_S
_SWINGS_WITHIN_S = 4 * LONGEST_CYCLE_S
_STREAM_ENDS_AFTER_S = 1800.0  # A quiet ADC rests on one count for minutes, though it streams.


class CoolReadings(Struct, gc=False):
    """It follows one sensor. Its values are shares of the supply, as in a frame."""

    value: float | None = None
    """The one that stands for the sensor, or None while it is missing."""
    stood_s: float = 0.0
    """How long the value before it had stood."""
    despiker: Despiker = field(default_factory=Despiker)
    clock_s: float = 0.0
    """The sum of the steps so far. The times below are on this clock."""
    changes: list[tuple[float, float]] = []
    """The times and values of the last cycle's changes."""
    heard_at_s: float = 0.0
    renewed_at_s: float = 0.0
    paused_at_s: float = 0.0
    """The end of the last long rest between two changes."""
    streamed_at_s: float | None = None
    cycle: HeaterCycle = field(default_factory=HeaterCycle)

    @property
    def streams(self) -> bool:
        """Whether its value changes all through the cycle, which belies the config."""
        if self.streamed_at_s is None:
            return False
        return self.clock_s - self.streamed_at_s < _STREAM_ENDS_AFTER_S

    @property
    def stays_hot(self) -> bool:
        """Whether it streams with no swing, so that its heater is not cycled at all."""
        if self.streamed_at_s is None or self.clock_s - self.streamed_at_s > LONGEST_CYCLE_S:
            return False
        unswung_since_s = max(self.cycle.in_step_at_s, self.paused_at_s)
        return self.clock_s - unswung_since_s > _SWINGS_WITHIN_S

    def take(self, raw: float, step: Step, channel: Channel) -> bool:
        """Take a frame's value, which is NaN where it is missing. Say whether `value` is new."""
        self.clock_s += step.seconds
        if math.isnan(raw):
            return self._miss(step)
        self.heard_at_s = self.clock_s
        if step.can_despike:
            raw = self.despiker.median_with(raw, channel.adc_step)
        else:
            self.despiker.keep_alone(raw)
        self.cycle.level(log_conductance(raw, channel.load_kohm), self.clock_s - self.cycle.clock_s)
        if not self.changes or raw != self.changes[-1][1]:
            self._note_change(raw)
        since_s = self.clock_s - SHORTEST_CYCLE_S
        self.changes = [it for it in self.changes[:-1] if it[0] > since_s] + self.changes[-1:]
        return self._renew(max(value for _, value in self.changes))

    def _miss(self, step: Step) -> bool:
        """Between two readings a source may have no value to repeat, and that is no fault."""
        is_overdue = self.clock_s - self.heard_at_s > LONGEST_CYCLE_S
        if not (is_overdue or step.seconds >= SHORTEST_CYCLE_S):
            return False
        self.changes, self.despiker = [], Despiker()
        return self._renew(None)

    def _note_change(self, raw: float) -> None:
        if not self.changes or self.clock_s - self.changes[-1][0] > _PAUSE_S:
            self.paused_at_s = self.clock_s
        elif self.clock_s - self.paused_at_s >= _STREAMS_AFTER_S:
            self.streamed_at_s = self.clock_s
        self.changes.append((self.clock_s, raw))

    def _renew(self, value: float | None) -> bool:
        if value == self.value:
            return False
        self.value = value
        self.stood_s, self.renewed_at_s = self.clock_s - self.renewed_at_s, self.clock_s
        return True
