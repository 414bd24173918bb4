"""The dose of a toxic gas: each moment adds 1 / (the time to alarm at that ppm), up to 1."""

import math
from collections.abc import Sequence

from msgspec import Struct

from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.interpolation import interpolate

WHIFF_S = 10.0
"""A hot MQ-7 cannot tell CO from a whiff of alcohol, but a whiff comes and goes within this."""

_STEADY_RATIO, _STEADY_PPM = 2.0, 20.0  # A real whiff changes by more within that time.
_HALF_LIFE_S = 1800.0  # Our choice: a break of minutes counts little, and a night resets.


class Intake(Struct, gc=False):
    """The latest readings, and how fast they add to the dose."""

    per_s: float = 0.0
    clock_s: float = 0.0
    """The sum of the steps so far."""
    times_s: list[float] = []
    ppms: list[float] = []

    @property
    def is_steady(self) -> bool:
        """Whether the reading has held well enough to be called this gas, and not a whiff."""
        if not self.ppms or not self.ppms[-1]:
            return True
        return max(self.ppms) <= _STEADY_RATIO * min(self.ppms) + _STEADY_PPM

    def least(self, ppm: float, step_s: float, window_s: float) -> float:
        """Note a reading, and return the least of the last `window_s`."""
        self.clock_s += step_s
        self.times_s.append(self.clock_s)
        self.ppms.append(ppm)
        while self.clock_s - self.times_s[0] > window_s:
            del self.times_s[0], self.ppms[0]
        return min(self.ppms)


class Dose:
    """`curve` has pairs of a ppm and its minutes to alarm. A reading must hold for `hold_s`."""

    def __init__(self, curve: Sequence[tuple[float, float]], share: float, hold_s: float) -> None:
        self.share = share
        """Of the alarm's dose."""
        self.intake = Intake()
        self.harmless_ppm = curve[0][0]
        self._log_ppms = [math.log(ppm) for ppm, _ in curve]
        self._log_seconds = [math.log(60 * minutes) for _, minutes in curve]
        self._hold_s = hold_s

    @property
    def is_full(self) -> bool:
        """Whether it has reached the alarm, and the gas is still there."""
        return self.share >= 1 and self.intake.per_s > 0

    def add(self, bounds: Bounds, step_s: float) -> None:
        per_s = self._rate_at(self.intake.least(bounds.at_least, step_s, self._hold_s))
        # A step counts at the lower of its two ends, so one wild row adds nothing. What a slow
        # pace hid counts at the reading that ends it, or the alarm would come too late.
        lower = min(per_s, self.intake.per_s)
        gain = lower * step_s + (per_s - lower) * bounds.stands_for_s
        self.intake.per_s = per_s
        if gain:
            self.share = min(self.share + gain, 1.0)
        elif bounds.at_most <= self.harmless_ppm:
            self.share *= 0.5 ** (step_s / _HALF_LIFE_S)

    def _rate_at(self, ppm: float) -> float:
        """Log-log between the curve's points, and level beyond the last."""
        if ppm <= self.harmless_ppm:
            return 0.0
        return math.exp(-interpolate(math.log(ppm), self._log_ppms, self._log_seconds))
