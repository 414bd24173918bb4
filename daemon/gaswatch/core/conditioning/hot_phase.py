"""The hot phase of a fuel sensor whose heater is cycled, found in its signal.

It may be the low part of the swing or the high one. A cool element hardly answers fuel gas, so a
leak can even turn the swing over. But the hot phase is always the shorter part, and so it is known
by its time.
"""

import math

from msgspec import Struct

from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.frames import (
    HEATER_CYCLE_S,
    HEATER_CYCLE_SLACK_S,
    HEATER_HIGH_S,
    LONGEST_CYCLE_S,
)

_AT_ITS_EXTREME = 0.12  # Three counts of the real cycled MQ-7's ADC.
_HOT_WITHIN_S = 14.0  # Of its proper length. Half of a cycle would say nothing.
# Into the hot phase, with room for the time's error.
_SETTLED_FROM_S, _SETTLED_UNTIL_S = 30.0, 50.0
_KEEPS_TIME_FOR = 4  # Cycles. Gas that comes quickly hides a turn or two.
_PERIOD_FOLLOWS = 0.25  # Of each new measure, which is off by up to the time between samples.


class HotPhase(Struct, gc=False):
    """Its times are on the clock of the sensor's `HeaterCycle`."""

    rising: bool = True
    at_extreme_s: float = 0.0
    """When the sensor was last at the top of this rise, or at the bottom of this fall."""
    turns_s: list[float] = []
    """When the last three rises and falls began."""
    began_at_s: float | None = None
    """The last known start of a hot phase."""
    rival_s: float | None = None
    """What looked like another, and did not keep that time."""
    is_low: bool = False
    """The hot phase was last the low part of the swing."""
    period_s: float = HEATER_CYCLE_S
    latest: tuple[float, float] | None = None
    """The time and the log_g of the last sample that was surely hot."""
    highs: list[tuple[float, float]] = []
    """Times and log_gs of the last cycle, each higher than all that came after it."""

    def follow(self, cycle: HeaterCycle, log_g: float, step_s: float) -> None:
        """Take the sample that `cycle` has just taken."""
        if cycle.rising != self.rising:
            self.rising = cycle.rising
            self.turns_s = [*self.turns_s[-2:], self.at_extreme_s]
            self._look_for_the_hot_phase(step_s)
        if cycle.extreme is not None and abs(log_g - cycle.extreme) < _AT_ITS_EXTREME:
            self.at_extreme_s = cycle.clock_s
        if self._is_settled(cycle.clock_s):
            self.latest = cycle.clock_s, log_g
        if cycle.cycles or cycle.found:
            self._keep_if_high(log_g, cycle.clock_s)

    def level(self, now_s: float, lowest: float, clean_below: float) -> float:
        """The log_g that stands for the sensor, once its cycle has been found."""
        if self.is_low and lowest < clean_below:
            return lowest  # This needs no time, which is wrong for a while after a board's restart.
        if self.latest and now_s - self.latest[0] <= LONGEST_CYCLE_S:
            return self.latest[1]
        return self.highs[0][1]  # The time has been lost, and the highest misses no gas.

    def _look_for_the_hot_phase(self, step_s: float) -> None:
        """Two parts that make up a cycle show it, if one of them is as long as a hot phase."""
        if len(self.turns_s) < 3:
            return
        first_s, middle_s, last_s = self.turns_s
        slack_s = HEATER_CYCLE_SLACK_S + step_s
        if abs(last_s - first_s - HEATER_CYCLE_S) > slack_s:
            return
        if abs(last_s - middle_s - HEATER_HIGH_S) <= _HOT_WITHIN_S:
            began_at_s, is_low = middle_s, self.rising
        elif abs(middle_s - first_s - HEATER_HIGH_S) <= _HOT_WITHIN_S:
            began_at_s, is_low = first_s, not self.rising
        else:
            return
        if not self._is_believable(began_at_s, slack_s):
            self.rival_s = began_at_s
            return
        self.began_at_s, self.is_low, self.rival_s = began_at_s, is_low, None
        self.period_s += _PERIOD_FOLLOWS * (last_s - first_s - self.period_s)

    def _is_believable(self, began_at_s: float, slack_s: float) -> bool:
        """The coming of gas can look like a turn, so a new time must show twice."""
        if self.began_at_s is None:
            return True
        if abs(math.remainder(began_at_s - self.began_at_s, self.period_s)) <= slack_s:
            return True
        if self.rival_s is None:
            return False
        return abs(began_at_s - self.rival_s - HEATER_CYCLE_S) <= slack_s

    def _is_settled(self, now_s: float) -> bool:
        if self.began_at_s is None:
            return False
        cycles, phase_s = divmod(now_s - self.began_at_s, self.period_s)
        return cycles <= _KEEPS_TIME_FOR and _SETTLED_FROM_S <= phase_s <= _SETTLED_UNTIL_S

    def _keep_if_high(self, log_g: float, now_s: float) -> None:
        since_s = now_s - LONGEST_CYCLE_S
        self.highs = [(at_s, high) for at_s, high in self.highs if at_s >= since_s and high > log_g]
        self.highs.append((now_s, log_g))
