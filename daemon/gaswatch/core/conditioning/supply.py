"""Whether the supply is too low for the heaters."""

from math import exp

from msgspec import Struct, field

from gaswatch.core.frames import FRAME_INTERVAL_S, NOMINAL_SUPPLY_V
from gaswatch.core.timer import Timers

LOW_SUPPLY_V = 4.2
"""The bandgap that measures it is only good to 10 %, so USB's true 4.6 V may read as this."""

_SAG = 0.1  # A change is measured far better than the voltage, since the bandgap's error cancels.
_USUAL_AFTER_S = 30.0  # Longer than a surge, or than the heaters take to come on.
_FORGET_TAU_S = 3600.0


class SupplyMonitor(Struct, gc=False):
    low: bool = False
    usual_v: float = 0.0
    """The highest voltage that has lasted."""
    higher_v: float | None = None
    """The least that it has been since it passed `usual_v`."""
    timers: Timers = field(default_factory=Timers)

    def update(self, volts: float, step_s: float) -> None:
        self._follow_usual(volts, step_s)
        sags = volts <= LOW_SUPPLY_V or volts <= (1 - _SAG) * self.usual_v
        self.low = self.timers.lasted("sag", 2 * FRAME_INTERVAL_S, step_s, holds=sags)

    def _follow_usual(self, volts: float, step_s: float) -> None:
        is_higher = volts > self.usual_v
        self.higher_v = min(volts, self.higher_v or volts) if is_higher else None
        has_lasted = self.timers.lasted("higher", _USUAL_AFTER_S, step_s, holds=is_higher)
        if has_lasted and self.higher_v is not None:
            self.usual_v, self.higher_v = self.higher_v, None
            self.timers.reset("higher")
        # A supply that once gave more than it should is not held to that for ever.
        enough_v = max(volts, NOMINAL_SUPPLY_V)
        if self.usual_v > enough_v:
            self.usual_v = enough_v + (self.usual_v - enough_v) * exp(-step_s / _FORGET_TAU_S)
