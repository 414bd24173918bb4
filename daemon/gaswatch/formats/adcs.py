"""What is known of each ADC, and with that a board's number as a share of the sensor's supply."""

import math
import re
from typing import NamedTuple

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Channel
from gaswatch.core.physics import ADC_STEP, RAIL_FRACTION
from gaswatch.formats.text_lines import normalise

COUNTS = {f"adc{bits}": 2**bits for bits in (10, 12, 14, 16)}
PER_VOLT = {"v": 1, "mv": 1000}
_PER_KOHM = {"kohm": 1, "ohm": 1000}
UNITS = (*PER_VOLT, *COUNTS, *_PER_KOHM)
MISSING_MARKERS = frozenset({-1, -99, -99.9, -127, -200, -999, -999.9, -9999, 9999, 65535})
"""What loggers write for a failed reading. Each counts only where it cannot be a real value."""


class Adc(NamedTuple):
    """`unit`, `adc_v` and `scale` are the values of an input's keys."""

    title: str
    unit: str | None
    """None where a kernel driver gives the scale."""
    adc_v: float
    scale: float
    """That of the divider which lets it read the whole output of a sensor on 5 V."""
    floor_v: float | None = None
    """What it reports in place of anything lower."""
    counts: int | None = None
    """At `adc_v`, for a chip on the Pi."""


# The floors are the offsets in ESP-IDF's calibration of the first ESP32.
ADCS = {
    "uno": Adc("Arduino Uno or Nano", "adc10", 5.0, 1),
    "esp32": Adc("ESP32 with ESPHome, at an attenuation of 12 dB", "v", 3.3, 1.5, 0.142),
    "esp32-6db": Adc("ESP32 with ESPHome, at 6 dB", "v", 1.9, 3, 0.107),
    "esp32-2.5db": Adc("ESP32 with ESPHome, at 2.5 dB", "v", 1.35, 4, 0.078),
    "esp32-0db": Adc("ESP32 with ESPHome, at its default of 0 dB", "v", 1.1, 5, 0.075),
    "esp32-c3": Adc("ESP32-C3 with ESPHome, at 12 dB", "v", 2.5, 2),
    "esp8266": Adc("ESP8266, NodeMCU or D1 mini with ESPHome", "v", 1.0, 5),
    "tasmota-esp32": Adc("ESP32 with Tasmota", "adc12", 3.3, 1.5, 0.142),
    "tasmota-esp32-c3": Adc("ESP32-C3 with Tasmota", "adc12", 2.5, 2),
    "tasmota-esp8266": Adc("ESP8266, NodeMCU or D1 mini with Tasmota", "adc10", 1.0, 5),
    "mcp3008": Adc("MCP3008 on the Pi", None, 3.3, 1.5, counts=1024),
    "mcp3208": Adc("MCP3208 on the Pi", None, 3.3, 1.5, counts=4096),
    "ads1015": Adc("ADS1015 on the Pi, at a range of 4.096 V", None, 4.096, 1.5, counts=2048),
    "ads1115": Adc("ADS1115 on the Pi, at a range of 4.096 V", None, 4.096, 1.5, counts=32768),
}
ESP32, TASMOTA_ESP32 = ADCS["esp32"], ADCS["tasmota-esp32"]
RAIL = 1.0

_ADS1115_RANGES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256)
_ADS1115_NOISE_COUNTS = 300
_TOP_SHARE = 0.93  # An ESP32 reports no more than about 3.1 V, though its supply is 3.3 V.


class OutOfRangeError(ValueError):
    """A number that its unit cannot hold. The text follows the number: `is not from 0 to 1023`."""


def within(low: float, high: float, number: float) -> float:
    """Outside its range, a number is NaN if it stands for a missing value, and else refused."""
    if low <= number <= high:
        return number
    if not math.isfinite(number) or number in MISSING_MARKERS:
        return math.nan
    raise OutOfRangeError(f"is not from {low:g} to {high:g}")


def is_tasmota(label: int | str) -> bool:
    return re.search(r"(^|_)analog_a\d+$", normalise(str(label))) is not None


def _may_be_esp32(adc_v: float) -> bool:
    return ADCS["esp8266"].adc_v < adc_v <= ESP32.adc_v and adc_v not in _ADS1115_RANGES_V


def _esp32_floors_v(scale: float, node: bool) -> set[float]:
    """Of the sensor's output, as a board may print them."""
    floors = {it.floor_v for it in ADCS.values() if it.floor_v}
    if scale == 1:  # The board itself may have undone the divider.
        floors.add((ESP32.floor_v or 0) * ESP32.scale)
    if node:  # ESPHome rounds to two decimals by default, and 0.075 may go either way.
        floors |= {round(volts + half, 2) for volts in floors for half in (-1e-6, 1e-6)}
    return {volts * scale for volts in floors}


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
        floors_v: set[float] = set()
        if unit in PER_VOLT and (adc_v is None or _may_be_esp32(adc_v)):
            floors_v = _esp32_floors_v(scale, node)
        self._ceilings: tuple[float, ...] = ()
        if unit in PER_VOLT and node and adc_v is None:
            scales = (1, ESP32.scale) if scale == 1 else (scale,)
            self._ceilings = tuple(ADCS["esp32-0db"].adc_v * it / supply_v for it in scales)
        if unit == "adc16" and normalise(str(label)).startswith("ads1115"):
            adc_v = adc_v or _ADS1115_RANGES_V[0]  # Tasmota's default.
        if unit and scale > 1:  # A divider means a 3.3 V board.
            adc_v = adc_v or ESP32.adc_v
        unit = unit or "v"
        full_v, counts = adc_v, COUNTS.get(unit, 0)
        least, self._top = 0.0, (RAIL_FRACTION * counts, float(counts))
        if unit == TASMOTA_ESP32.unit and is_tasmota(label):
            # Its counts are calibrated millivolts, with 4,095 for 3,300 wherever the ADC ends.
            per_volt, adc_v = (counts - 1) / TASMOTA_ESP32.adc_v, adc_v or TASMOTA_ESP32.adc_v
            full_v, self._top = counts / per_volt, (_TOP_SHARE * adc_v * per_volt, counts)
            floors_v = {int((TASMOTA_ESP32.floor_v or 0) * per_volt) / per_volt * scale}
        elif unit == "adc16" and adc_v in _ADS1115_RANGES_V:  # Its counts are signed.
            full_v, self._top = 2 * adc_v, (RAIL_FRACTION * counts / 2, counts / 2)
            least = -_ADS1115_NOISE_COUNTS
        elif adc_v and unit in PER_VOLT:
            self._top = _TOP_SHARE * adc_v * PER_VOLT[unit], 1.1 * adc_v * PER_VOLT[unit]
        self.top_v = adc_v * scale if adc_v and self._top[1] else None
        """Of the sensor's output, where the ADC is known to end."""
        self._load_kohm, self._step = load_kohm, 1 / counts if counts else ADC_STEP
        self._floors = tuple(sorted(volts / supply_v for volts in floors_v))
        self._unit = unit
        if unit in _PER_KOHM:
            self._full, self._range = load_kohm * _PER_KOHM[unit] / scale, (0.0, 1e9)
        elif counts:  # An ESP8266 counts to 1,024, and not only to 1,023.
            self._full = counts * supply_v / ((full_v or supply_v) * scale)
            self._range = least, counts
        else:  # A little room for a meter's offset and a supply that runs high.
            self._full = supply_v * PER_VOLT[unit] / scale
            self._range = -0.05 * PER_VOLT[unit], 1.1 * self._full

    def channel(self, name: str) -> Channel:
        return Channel(name, self._load_kohm, self._step, self._floors, self._ceilings)

    @property
    def linear(self) -> tuple[float, float, float]:
        """From the first number to just below the second, `share` only divides by the third."""
        end = min(self._full, self._range[1], self._top[0] if self.top_v else math.inf)
        start = NOMINAL_SUPPLY_V if self._unit in COUNTS else 0.0
        return start, start if self._unit in _PER_KOHM else end, self._full

    def share(self, number: float) -> float:
        """NaN for a failed reading. Raises OutOfRangeError for a number of another unit."""
        if self.top_v and self._top[0] <= number <= self._top[1]:
            return RAIL
        if math.isnan(within(*self._range, number)):
            return math.nan
        if self._unit in _PER_KOHM:
            return self._full / (self._full + number)
        if self._unit in COUNTS and 0 < number < NOMINAL_SUPPLY_V and number % 1:
            raise OutOfRangeError(f"is no {self._unit} count; it looks like volts, or thousands")
        return min(max(number / self._full, 0.0), 1.0)
