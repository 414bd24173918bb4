"""A sensor's stay far below clean air, which may be a dead heater, a new part or gas that has gone.

Only its next rise tells them apart. A heater overshoots the old clean air and sinks back to it,
where gas rises and stays.
"""

from typing import Literal

from msgspec import Struct

from gaswatch.core.catalog import CLEARLY_GAS
from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.warmup import PEAK_OVERSHOOT, SWITCH_ON_S

Ending = Literal["air_back", "heater_back", "rose_in_gas"]

BRIEF_S = 60.0
"""Nobody changes a part so quickly, and no air changes so."""
REHEATS_IN_S = 2 * SWITCH_ON_S
"""By then the real cold start is well past its peak."""

_SHALLOW = 1.5  # An unheated element falls further.
_PASSES_AIR_IN_S = 30.0  # The real cold start is past the old air by then.


class Fall(Struct, gc=False):
    lowest: float
    excused_s: float = 0.0
    """For how much longer the fall has a known cause, so that its end is no gas."""
    peak: float | None = None
    """The highest log_g since it rose again."""
    risen_s: float = 0.0

    def excuse(self, seconds: float) -> None:
        self.excused_s = max(self.excused_s, seconds)

    def follow(self, log_g: float, seconds: float, air: float, unheated: float) -> Ending | None:
        """Take a sample, and say what has ended the fall, if anything.

        `air` is where the sensor was before. Below `unheated` it can only be without heat.
        """
        self.lowest = min(self.lowest, log_g)
        self.excused_s = max(self.excused_s - seconds, 0.0)
        if self.lowest < unheated:
            self.excuse(REHEATS_IN_S)
        is_back = log_g > air - SAME_AIR
        if self.excused_s:
            # It may be heated to less than its old air, and must then watch from there.
            self.lowest, self.peak, self.risen_s = log_g, None, 0.0
            return "heater_back" if is_back else None
        if log_g < self.lowest + CLEARLY_GAS:
            self.peak, self.risen_s = None, 0.0
            return "air_back" if is_back else None
        if air - self.lowest < _SHALLOW:
            return "rose_in_gas"
        if self.peak is None:
            self.peak = log_g
        else:
            self.peak = max(self.peak, log_g)
            self.risen_s += seconds
        overshoots = CLEARLY_GAS < self.peak - air < PEAK_OVERSHOOT + SAME_AIR
        if overshoots and is_back and log_g < self.peak - SAME_AIR / 2:
            return "heater_back"
        wait_s = REHEATS_IN_S if overshoots else _PASSES_AIR_IN_S
        return "rose_in_gas" if self.risen_s >= wait_s else None
