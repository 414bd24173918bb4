"""The lowest and the highest value that one wire has had, and how it came to rest there.

An ADC's floor or top shows itself by a value that is never passed, and is met again and again.
"""

from msgspec import Struct

_QUICK_COUNTS = 3  # A sensor slows to a count at a time before it stops.
_MOST_FOR_A_SAMPLE_S = 40.0  # A slow source may meet its lowest value twice by chance.


class Extremes(Struct, gc=False):
    """Its values are shares of the supply, as they came."""

    lowest: float | None = None
    at_lowest_s: float = 0.0
    """The time that it has lately spent there, less the time that it has spent above."""
    highest: float | None = None
    steps: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The last three changes in a row, of which the latest is last."""
    is_resting: bool = False
    finest_step: float | None = None

    def follow(self, raw: float, before: float | None, seconds: float) -> None:
        if self.lowest is None or raw < self.lowest:
            self.lowest, self.at_lowest_s = raw, 0.0
        elif raw == self.lowest:
            self.at_lowest_s += min(seconds, _MOST_FOR_A_SAMPLE_S)
        elif self.at_lowest_s:
            self.at_lowest_s = max(self.at_lowest_s - seconds, 0.0)
        if self.highest is None or raw > self.highest:
            self.highest = raw
        if before is not None and raw != before:
            step = raw - before
            self.steps = (0.0, 0.0, step) if self.is_resting else (*self.steps[1:], step)
            if self.finest_step is None or abs(step) < self.finest_step:
                self.finest_step = abs(step)
        self.is_resting = raw == before

    def was_cut_off(self, one_count: float) -> bool:
        """Whether it was still climbing fast when it stopped. The last step may be cut short."""
        first, second, last = self.steps
        quick = _QUICK_COUNTS * one_count
        if last <= 0 or second < quick:
            return False
        return last >= max(quick, second / 2) or (first >= quick and second >= first / 2)
