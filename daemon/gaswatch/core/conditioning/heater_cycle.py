"""A heater that another sketch cycles, known by the swing that this gives its sensor."""

from msgspec import Struct

from gaswatch.core.frames import HEATER_CYCLE_S, HEATER_CYCLE_SLACK_S, LONGEST_CYCLE_S

_SWING = 0.35  # A real MQ-7 swings by 1.0 in clean air, and by 0.6 as gas leaves it.
_CYCLES_TO_BEGIN, _CYCLES_TO_END = 2, 4


class HeaterCycle(Struct, gc=False):
    """Once a sensor falls at every turn of the datasheet's cycle, its lowest value stands for it.

    On the real one that is the end of the hot phase, where it is as with a constant heater.
    """

    found: bool = False
    clock_s: float = 0.0
    """The sum of the steps so far. The times below are on this clock."""
    rising: bool = True
    extreme: float | None = None
    """The highest log_g of this rise, or the lowest of this fall."""
    fell_at_s: float | None = None
    in_step_at_s: float = 0.0
    """The last fall that came one cycle after another."""
    cycles: int = 0
    """How many falls in a row have done so."""
    lows: list[tuple[float, float]] = []
    """Times and log_gs of the last cycle, each lower than all that came after it."""

    def level(self, log_g: float, step_s: float) -> float:
        """The log_g that stands for the sensor. `step_s` has passed since the sample before."""
        self.clock_s += step_s
        if self.extreme is None or (log_g > self.extreme) == self.rising:
            self.extreme = log_g
        elif abs(log_g - self.extreme) > _SWING:
            self.rising, self.extreme = not self.rising, log_g
            if not self.rising:
                self._note_fall(step_s)
        if not (self.cycles or self.found):
            return log_g
        if self.clock_s - self.in_step_at_s > _CYCLES_TO_END * LONGEST_CYCLE_S:
            self.found, self.cycles = False, 0
        lowest = self._lowest_with(log_g)
        return lowest if self.found else log_g

    def _lowest_with(self, log_g: float) -> float:
        since_s = self.clock_s - LONGEST_CYCLE_S
        self.lows = [(at_s, low) for at_s, low in self.lows if at_s >= since_s and low < log_g]
        self.lows.append((self.clock_s, log_g))
        return self.lows[0][1]

    def _note_fall(self, step_s: float) -> None:
        slack_s = HEATER_CYCLE_SLACK_S + min(step_s, HEATER_CYCLE_S / 5)
        before_s, self.fell_at_s = self.fell_at_s, self.clock_s
        if before_s is not None and abs(self.clock_s - before_s - HEATER_CYCLE_S) <= slack_s:
            self.cycles += 1
            self.in_step_at_s = self.clock_s
            self.found = self.found or self.cycles >= _CYCLES_TO_BEGIN
        else:
            self.cycles = 0
