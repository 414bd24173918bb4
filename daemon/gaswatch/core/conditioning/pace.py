"""How often frames come, and what follows from that."""

from msgspec import Struct

from gaswatch.core.frames import HEATER_CYCLE_S, SILENT_AFTER_INTERVALS

DESPIKE_WITHIN_S = 10.0
"""Samples further apart than this each stand for themselves."""

_COOLS_IN_S = 20.0  # A node takes half of this to start, and an element as long to cool.
_SLOW_PACE_S = 90.0  # Half of the time that EN 50291 allows for 300 ppm.


class Step(Struct, frozen=True, gc=False, kw_only=True):
    """The time from one frame to the next."""

    seconds: float
    pace_s: float
    """The length of the step before, which tells a gap in a quick stream from a slow pace."""
    watched_s: float
    """The part of it that is no gap."""
    can_despike: bool
    """The frame has neighbours near enough to show that it is a spike."""


def cools_within_s(pace_s: float) -> float:
    """The longest that a sensor can go unheard and still be known to be warm."""
    return 1.5 * pace_s + _COOLS_IN_S


def stands_for_s(interval_s: float, pace_s: float) -> float:
    """The time before a sample that it must answer for, if samples come too seldom to wait."""
    if interval_s > _SLOW_PACE_S and pace_s > _SLOW_PACE_S:
        return min(interval_s, pace_s, HEATER_CYCLE_S)
    return 0.0


class Clock(Struct, gc=False):
    """Turns the frames' times into steps."""

    time_s: float | None = None
    """Of the latest frame."""
    interval_s: float = 0.0
    """Between that and the one before."""

    def step_to(self, time_s: float, silence_s: float) -> Step:
        """A step within the layout's `silence_s` is never a gap, however uneven the pace."""
        seconds = 0.0 if self.time_s is None else time_s - self.time_s
        pace_s = self.interval_s or seconds
        self.time_s, self.interval_s = time_s, seconds
        return Step(
            seconds=seconds,
            pace_s=pace_s,
            watched_s=min(seconds, max(SILENT_AFTER_INTERVALS * pace_s, silence_s)),
            can_despike=seconds <= DESPIKE_WITHIN_S or pace_s <= DESPIKE_WITHIN_S,
        )
