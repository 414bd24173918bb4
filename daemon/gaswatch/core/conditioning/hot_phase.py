"""The hot phase of a fuel sensor whose heater is cycled, found in its signal.

In clean air that is the lowest of the cycle. But a cool element hardly answers fuel gas, so a leak
can lift the hot phase above the cool one. So in gas it is found by its time, which the falls at
its start have shown. Where that time has been lost, the highest of the cycle misses nothing.
"""

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import DAMP_SPELL, SAME_AIR
from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.frames import HEATER_CYCLE_S, HEATER_CYCLE_SLACK_S

_WINDOW_S = HEATER_CYCLE_S + HEATER_CYCLE_SLACK_S
_PERIOD_FOLLOWS = 0.25  # Of each new measure, which is off by up to the time between samples.
_KEEPS_TIME_FOR = 4  # Cycles. Gas that comes quickly hides a fall or two.
_HOT_FROM_S, _HOT_UNTIL_S = 10.0, 35.0  # After the fall, which shows some seconds into the phase.


class HotPhase(Struct, gc=False):
    """Its times are on the clock of the sensor's `HeaterCycle`."""

    began_at_s: float | None = None
    """The last fall that is known to have begun a hot phase."""
    period_s: float = HEATER_CYCLE_S
    latest: tuple[float, float] | None = None
    """The time and the log_g of the last sample that was surely hot."""
    highs: list[tuple[float, float]] = []
    """Times and log_gs of the last cycle, each higher than all that came after it."""

    def level(self, cycle: HeaterCycle, log_g: float, lowest: float, air: float) -> float:
        """The log_g that stands for the sensor, of which `air` is the most in clean air."""
        # Air that was stored before the cycle was found may have grown damp since.
        clean_below = air + (DAMP_SPELL if self.began_at_s is None else SAME_AIR)
        fell_at_s = cycle.fell_at_s
        if fell_at_s is not None and log_g < clean_below:
            self._learn_period(fell_at_s)
            self.began_at_s = fell_at_s
        elif fell_at_s is not None and self._is_due(fell_at_s):
            self.began_at_s = fell_at_s
        highest = self._highest_with(log_g, cycle.clock_s)
        if self._is_hot(cycle.clock_s):
            self.latest = cycle.clock_s, log_g
        if lowest < clean_below:
            return lowest
        if self.latest and cycle.clock_s - self.latest[0] <= _WINDOW_S:
            return self.latest[1]
        return highest

    def _is_due(self, fell_at_s: float) -> bool:
        if self.began_at_s is None:
            return False
        since_s = fell_at_s - self.began_at_s
        cycles = round(since_s / self.period_s)
        is_near = abs(since_s - cycles * self.period_s) <= HEATER_CYCLE_SLACK_S
        return is_near and cycles <= _KEEPS_TIME_FOR

    def _is_hot(self, now_s: float) -> bool:
        if self.began_at_s is None:
            return False
        cycles, phase_s = divmod(now_s - self.began_at_s, self.period_s)
        return cycles <= _KEEPS_TIME_FOR and _HOT_FROM_S <= phase_s <= _HOT_UNTIL_S

    def _learn_period(self, fell_at_s: float) -> None:
        if self.began_at_s is None:
            return
        since_s = fell_at_s - self.began_at_s
        if abs(since_s - HEATER_CYCLE_S) <= 2 * HEATER_CYCLE_SLACK_S:
            self.period_s += _PERIOD_FOLLOWS * (since_s - self.period_s)

    def _highest_with(self, log_g: float, now_s: float) -> float:
        since_s = now_s - _WINDOW_S
        self.highs = [(at_s, high) for at_s, high in self.highs if at_s >= since_s and high > log_g]
        self.highs.append((now_s, log_g))
        return self.highs[0][1]
