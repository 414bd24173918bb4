"""Whether a heater that our sketch cycles really does, as its sensor's swing shows.

Without its MOSFET, or with a shorted one, the element stays hot. It then answers CO far less than
the curve of a cycled one expects.
"""

import math
from statistics import median

from msgspec import Struct

from gaswatch.core.conditioning.reading import Condition, Reading
from gaswatch.core.frames import HEATER_HIGH_S, HEATER_SETTLED_S
from gaswatch.core.physics import OPEN_FRACTION, log_conductance

_HOT_FROM_S = HEATER_HIGH_S / 2  # The real MQ-7 has settled by then.
_LONGEST_STEP_S = 30.0  # A longer one may skip a phase.
_LEAST_SWING = 0.15  # The real MQ-7 swings by 0.9 in clean air, and by 0.6 as butane leaves it.
_NEAR_THE_RAIL = 0.9  # Here the ADC resolves little, and an element may be saturated.
_FLAT_CYCLES, _FLAT_CYCLES_IN_GAS = 3, 6
_OUTLASTS_A_MEAL = 24  # An hour. Until a swing has been seen, a trace of CO looks like a short.
_SWINGS_TO_END = 2
_HARMLESS_RISE = 1.0  # A hot MQ-7 is taken to give this in 27 ppm of CO.


class Swing(Struct, gc=False):
    """It follows one sensor, and compares each cool phase with the hot ones on either side."""

    is_absent: bool = False
    log_gs: list[float] = []
    """Of the settled part of the present phase."""
    in_cool_phase: bool = False
    """Which phase those are of."""
    hot: float | None = None
    cool: float | None = None
    """The log_gs of the last hot phase, and of the cool one after it."""
    clean_hot: float | None = None
    """The log_g of the hot phase, when it last swung in clean air."""
    flat_cycles: int = 0
    has_risen: bool = False
    """It was past its gate in one of those."""
    swings: int = 0
    """How many cycles in a row have swung."""

    def take(self, raw: float, phase_s: float, step_s: float, load_kohm: float) -> bool:
        """Take a frame's value, and say whether a hot phase has ended, so that `judge` is due."""
        if step_s > _LONGEST_STEP_S:
            self.log_gs, self.hot, self.cool = [], None, None
            self.clean_hot = None  # The weather may have moved it since.
            self.flat_cycles = 0
        is_cool = phase_s >= HEATER_SETTLED_S
        if is_cool or _HOT_FROM_S <= phase_s < HEATER_HIGH_S:
            if is_cool != self.in_cool_phase:
                self.log_gs, self.in_cool_phase = [], is_cool
            if OPEN_FRACTION <= raw < _NEAR_THE_RAIL:
                self.log_gs.append(log_conductance(raw, load_kohm))
            return False
        if self.log_gs and self.in_cool_phase:
            self.cool, self.log_gs = median(self.log_gs), []
        return bool(self.log_gs)

    def judge(self, sensor: Condition, *, in_other_gas: bool) -> None:
        """Judge the cycle that has ended. With `in_other_gas`, another gas has a level."""
        before, cool, after = self.hot, self.cool, median(self.log_gs)
        self.log_gs, self.hot, self.cool = [], after, None
        if before is None or cool is None:
            return
        low, high = sorted((before, after))
        # Gas that comes or goes leaves the cool phase between the hot ones.
        if not low - _LEAST_SWING <= cool <= high + _LEAST_SWING:
            self._note_swing(sensor, before, after)
            return
        self.swings = 0
        is_flat = max(high, cool) - min(low, cool) < _LEAST_SWING
        if is_flat and not in_other_gas and _can_show_a_swing(sensor):
            has_risen = isinstance(sensor, Reading) and sensor.response >= sensor.gate
            self.has_risen = has_risen or (self.has_risen and self.flat_cycles > 0)
            self.flat_cycles += 1
            if self.flat_cycles >= self._flat_cycles_needed(after):
                self.is_absent = True

    def _note_swing(self, sensor: Condition, before: float, after: float) -> None:
        self.flat_cycles = 0
        self.swings += 1
        if self.swings >= _SWINGS_TO_END:
            self.is_absent = False
        is_steady = abs(after - before) < _LEAST_SWING
        if is_steady and isinstance(sensor, Reading) and sensor.response < sensor.gate:
            self.clean_hot = after

    def _flat_cycles_needed(self, hot: float) -> float:
        """Gas moves the two phases unequally, and so can bring them level."""
        if self.clean_hot is None:
            return _OUTLASTS_A_MEAL if self.has_risen else _FLAT_CYCLES
        rise = hot - self.clean_hot
        if rise < _LEAST_SWING:
            return _FLAT_CYCLES
        # A trace of CO may stay for days. While it does no harm, the verdict can wait.
        return math.inf if rise < _HARMLESS_RISE else _FLAT_CYCLES_IN_GAS


def _can_show_a_swing(sensor: Condition) -> bool:
    """A sensor that is stuck cannot, and one in thick gas need not: that gas is told as it is."""
    if {"stuck", "floor", "noisy"} & set(sensor.health.faults):
        return False
    if not isinstance(sensor, Reading):
        return sensor.fault == "cold"  # The hot phase may lie that far below the cool one's air.
    return sensor.above_usual < sensor.gauge.calibration.warning_response
