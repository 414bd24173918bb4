"""Turns a board's number into a share of the sensor's supply."""

import math
from collections.abc import Iterable
from typing import Literal

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Channel
from gaswatch.core.physics import ADC_STEP, RAIL_FRACTION
from gaswatch.formats import adc_ends
from gaswatch.formats.adcs import (
    ADCS,
    ADS1115_RANGES_V,
    COUNTS,
    ESP32,
    ESP32_COUNTS,
    ESP32_FLOOR_V,
    PER_KOHM,
    PER_VOLT,
    TASMOTA_ESP32,
    is_ads1115,
    is_tasmota,
)

RAIL = 1.0
MISSING_MARKERS = frozenset({-1, -99, -99.9, -127, -200, -999, -999.9, -9999, 9999, 65535})
"""What loggers write for a failed reading. Each counts only where it cannot be a real value."""

_ADS1115_NOISE_COUNTS = 300
_TOP_SHARE = 0.93  # An ESP32 reports no more than about 3.1 V, though its supply is 3.3 V.
_MOST_OHM = 1e9


class OutOfRangeError(ValueError):
    """A number that its unit cannot hold. The text follows the number: `is not from 0 to 1023`."""


def within(low: float, high: float, number: float) -> float:
    """Outside its range, a number is NaN if it stands for a missing value, and else refused."""
    if low <= number <= high:
        return number
    if not math.isfinite(number) or number in MISSING_MARKERS:
        return math.nan
    raise OutOfRangeError(f"is not from {low:g} to {high:g}")


class Scaling:
    """An ADC that is at its top before the sensor is says only "this much, or more".

    That is given to the detector as the full supply, which it knows as over-range.
    `label` is what the board calls the number, by which Tasmota's counts are known.
    With no `unit`, the numbers are volts from a kernel driver. A `node` sends them over MQTT.
    """

    def __init__(
        self,
        unit: str | None,
        label: int | str = "",
        *,
        load_kohm: float = DEFAULT_LOAD_KOHM,
        supply_v: float = NOMINAL_SUPPLY_V,
        scale: float = 1.0,
        adc_v: float | None = None,
        node: bool = False,
    ) -> None:
        self._unit, self._load_kohm = unit or "v", load_kohm
        self._supply_v, self._scale = supply_v, scale
        self._full, self._offset = 1.0, 0.0
        """A number plus the offset is this at the full supply. For ohms, it is the load."""
        self._range = 0.0, _MOST_OHM
        self._top: tuple[float, float] | None = None
        """The numbers that mean "this much, or more"."""
        self.top_v: float | None = None
        """Of the sensor's output, where the ADC is known to end."""
        self._floors: tuple[float, ...] = ()
        self._floor_below = 0.0
        self._may_be_uno = False
        self._ceilings: tuple[float, ...] = ()
        self._tops: tuple[float, ...] = ()
        self._top_is: Literal["sure", "stated", "unknown"] = "sure"
        if unit is None:
            self._read_volts(adc_v)
        elif unit in PER_KOHM:
            self._full = load_kohm * PER_KOHM[unit] / scale
        elif unit in COUNTS:
            self._read_counts(label, adc_v)
        else:
            self._read_volts(adc_v or self._end_by_divider())
            self._guess_ends(adc_v, node=node)

    def channel(self, name: str) -> Channel:
        return Channel(
            name,
            load_kohm=self._load_kohm,
            adc_step=1 / COUNTS[self._unit] if self._unit in COUNTS else ADC_STEP,
            floors=self._floors,
            ceilings=self._ceilings,
            floor_below=self._floor_below,
            may_be_uno=self._may_be_uno,
            tops=self._tops,
            top_is=self._top_is,
        )

    @property
    def linear(self) -> tuple[float, float, float]:
        """From the first number to just below the second, `share` only divides by the third."""
        if self._unit in PER_KOHM or self._offset:
            return 0.0, 0.0, self._full
        start = NOMINAL_SUPPLY_V if self._unit in COUNTS else 0.0
        end = min(self._full, self._range[1], self._top[0] if self._top else math.inf)
        return start, end, self._full

    def is_too_high(self, number: float) -> bool:
        """Whether it lies beyond the unit's range, on the side of gas."""
        highest = max(self._range[1], self._top[1] if self._top else 0.0)
        return self._unit not in PER_KOHM and number > highest

    def share(self, number: float) -> float:
        """NaN for a failed reading. Raises OutOfRangeError for a number of another unit."""
        if self._top and self._top[0] <= number <= self._top[1]:
            return RAIL
        if math.isnan(within(*self._range, number)):
            return math.nan
        if self._unit in PER_KOHM:
            return self._full / (self._full + number)
        if self._unit in COUNTS and 0 < number < NOMINAL_SUPPLY_V and number % 1:
            raise OutOfRangeError(f"is no {self._unit} count; it looks like volts, or thousands")
        return min(max((number + self._offset) / self._full, 0.0), 1.0)

    def _end_by_divider(self) -> float | None:
        """A divider means a 3.3 V board."""
        return ESP32.adc_v if self._scale > 1 else None

    def _shares(self, pin_volts: Iterable[float]) -> tuple[float, ...]:
        return tuple(sorted(volts * self._scale / self._supply_v for volts in pin_volts))

    def _read_volts(self, adc_v: float | None) -> None:
        per_volt = PER_VOLT[self._unit]
        self._full = self._supply_v * per_volt / self._scale
        # A little room for a meter's offset and a supply that runs high.
        self._range = -0.05 * per_volt, 1.1 * self._full
        if adc_v:
            self._top = _TOP_SHARE * adc_v * per_volt, 1.1 * adc_v * per_volt
            self.top_v = adc_v * self._scale

    def _guess_ends(self, adc_v: float | None, *, node: bool) -> None:
        """Volts do not show what ADC they are from, so any that fits `adc_v` is allowed for."""
        scale = self._scale
        if adc_ends.may_be_esp32(adc_v):
            self._floors = self._shares(adc_ends.typical_floors_v(scale, node=node))
            (self._floor_below,) = self._shares([adc_ends.highest_floor_v(adc_v, scale)])
            self._may_be_uno = not (node or adc_v or scale > 1)
        self._top_is = "stated" if adc_v else "unknown"
        if adc_v is None:
            self._tops = self._shares(adc_ends.usual_tops_v())
        if node and adc_v is None:
            default_top_v = ADCS["esp32-0db"].adc_v
            # The board itself may have undone the divider.
            undone = [default_top_v * ESP32.scale] if scale == 1 else []
            self._ceilings = self._shares([default_top_v, *undone])

    def _read_counts(self, label: int | str, adc_v: float | None) -> None:
        unit, counts = self._unit, COUNTS[self._unit]
        is_calibrated = unit == TASMOTA_ESP32.unit and is_tasmota(label)
        if unit == "adc16" and is_ads1115(label):
            adc_v = adc_v or ADS1115_RANGES_V[0]
        if is_calibrated or unit == ESP32_COUNTS:
            adc_v = adc_v or ESP32.adc_v
        adc_v = adc_v or self._end_by_divider()
        per_volt = counts / (adc_v or self._supply_v)
        least, top = 0.0, (RAIL_FRACTION * counts, float(counts))
        if is_calibrated and adc_v:
            # These are millivolts, with 4,095 for 3,300 wherever the ADC ends.
            per_volt = (counts - 1) / ESP32.adc_v
            top = _TOP_SHARE * adc_v * per_volt, counts
            self._floors = self._shares([int(ESP32_FLOOR_V * per_volt) / per_volt])
            (self._floor_below,) = self._shares([adc_ends.highest_floor_v(adc_v, self._scale)])
        elif unit == ESP32_COUNTS:
            # By ESP-IDF's calibration of a typical chip, each count is 0.806 mV above the floor.
            per_volt = (counts - 1) / ESP32.adc_v
            self._offset = ESP32_FLOOR_V * per_volt
            self._floors = self._shares([ESP32_FLOOR_V])
        elif unit == "adc16" and adc_v in ADS1115_RANGES_V:  # Its counts are signed.
            per_volt /= 2
            least, top = -_ADS1115_NOISE_COUNTS, (RAIL_FRACTION * counts / 2, counts / 2)
        self._full = per_volt * self._supply_v / self._scale
        self._range = least, top[1]  # An ESP8266 counts to 1,024, and not only to 1,023.
        self._tops = tuple(
            (it + self._offset) / self._full for it in adc_ends.narrower_tops(counts)
        )
        if adc_v:
            self._top, self.top_v = top, adc_v * self._scale
