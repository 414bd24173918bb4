"""Facts about the divider circuit and about tin-oxide sensors.

`log_g` is the logarithm of a conductance, ln(1 kΩ / R). Gas, weather and ageing all scale a
sensor's resistance, so on this scale they add, and a response is a log_g less that of clean air.
"""

import math

from gaswatch.core.catalog import DRY_PCT, HUMID_PCT, WEATHER_C, sensor_type
from gaswatch.core.interpolation import interpolate

ADC_STEP = 1 / 1024
"""That of an Uno or a Nano. A channel has its own."""
OPEN_FRACTION = 1.5 * ADC_STEP
RAIL_FRACTION = 1 - 5 * ADC_STEP

Weather = tuple[float | None, float | None]
"""Temperature in °C and relative humidity in %."""

# How log_g follows the logarithm of absolute humidity, on a real TGS2611: in clean air, and in gas.
_HUMIDITY_EXPONENTS = 0.6, 0.4


def log_conductance(fraction: float, load_kohm: float) -> float:
    """The log_g of a sensor whose load resistor shows `fraction` of the supply."""
    if not OPEN_FRACTION <= fraction <= RAIL_FRACTION:
        fraction = min(max(fraction, OPEN_FRACTION), RAIL_FRACTION)
    return math.log(fraction / ((1 - fraction) * load_kohm))


def fraction_of(log_g: float, load_kohm: float) -> float:
    return 1 - 1 / (1 + load_kohm * math.exp(log_g))


def across_load(fraction: float, load_kohm: float, other_kohm: float) -> float:
    """The fraction that the same sensor would give with the other load resistor."""
    return other_kohm * fraction / (other_kohm * fraction + load_kohm * (1 - fraction))


def or_else(weather: Weather, other: Weather) -> Weather:
    """`weather`, with any value that it lacks taken from `other`."""
    celsius, percent = weather
    return other[0] if celsius is None else celsius, other[1] if percent is None else percent


def log_humidity(temperature_c: float | None, humidity_pct: float | None) -> float:
    """ln(absolute humidity / 10 g/m³), by the Magnus formula. What is not known is 20 °C, 50 %."""
    celsius = 20.0 if temperature_c is None else min(max(temperature_c, -60.0), 100.0)
    percent = 50.0 if humidity_pct is None else min(max(humidity_pct, 1.0), 100.0)
    return math.log(1.3247 * percent / (273.15 + celsius)) + 17.62 * celsius / (243.12 + celsius)


def climate_shift(kind: str, temperature_c: float | None, humidity_pct: float | None) -> float:
    """How far the weather moves log_g by the type's datasheet, from 20 °C and dry air."""
    rows = sensor_type(kind).weather
    if rows is None:
        return 0.0
    celsius = 20.0 if temperature_c is None else temperature_c
    dry, humid = (interpolate(celsius, WEATHER_C, row) for row in rows)
    percent = DRY_PCT if humidity_pct is None else min(max(humidity_pct, 0.0), 100.0)
    return -math.log(dry + (humid - dry) * (percent - DRY_PCT) / (HUMID_PCT - DRY_PCT))


def weather_shift(kind: str, before: Weather, after: Weather, *, in_gas: bool) -> float:
    """How far a change of weather moves log_g. The datasheets were measured in gas."""
    if in_gas and sensor_type(kind).weather:
        return climate_shift(kind, *after) - climate_shift(kind, *before)
    return _HUMIDITY_EXPONENTS[in_gas] * (log_humidity(*after) - log_humidity(*before))
