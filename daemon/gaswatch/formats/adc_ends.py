"""Where an ADC may end, though its config does not say so. All volts are those at its pin."""

from gaswatch.formats.adcs import ADCS, ADS1115_RANGES_V, COUNTS, ESP32, ESP32_FLOOR_V

_ESP32S = [it for it in ADCS.values() if it.unit == "v" and it.floor_v]
_ADC2_FLOOR_V = 0.128
_CHIPS_DIFFER = 1.25  # Each ESP32 gets its own offset at the factory.
_NEWER_CHIPS_FLOOR_V = 0.03  # An ESP32-C3 or S3 reads almost down to nothing.
_WIDEST_DIVIDER_AT_12_DB = 2
_USUAL_TOPS_V = (*ADS1115_RANGES_V[1:4], 1.1, 2.56)  # The last two are Arduinos' own references.


def may_be_esp32(adc_v: float | None) -> bool:
    if adc_v is None:
        return True
    return ADCS["esp8266"].adc_v < adc_v <= ESP32.adc_v and adc_v not in ADS1115_RANGES_V


def typical_floors_v(scale: float, *, node: bool) -> set[float]:
    """The floors of a typical ESP32, as a board may print them."""
    floors = {it.floor_v or 0.0 for it in _ESP32S} | {_ADC2_FLOOR_V}
    if scale == 1:  # The board itself may have undone the divider.
        floors.add(ESP32_FLOOR_V * ESP32.scale)
    if node:  # ESPHome rounds to two decimals by default, and 0.075 may go either way.
        floors |= {round(volts + half, 2) for volts in floors for half in (-1e-6, 1e-6)}
    return floors


def highest_floor_v(adc_v: float | None, scale: float) -> float:
    """No ESP32 that ends at `adc_v` has its floor above this."""
    if adc_v == ADCS["esp32-c3"].adc_v:
        return _NEWER_CHIPS_FLOOR_V
    if adc_v is None:  # A wide divider is made for an ADC that ends early.
        adc_v = ESP32.adc_v if scale <= _WIDEST_DIVIDER_AT_12_DB else ADCS["esp32-0db"].adc_v
    nearest = min(_ESP32S, key=lambda it: abs(it.adc_v - adc_v))
    return _CHIPS_DIFFER * (nearest.floor_v or 0.0)


def usual_tops_v() -> set[float]:
    """Where quiet ADCs end, as a board may print it."""
    return {round(volts, decimals) for volts in _USUAL_TOPS_V for decimals in (2, 3)}


def narrower_tops(counts: int) -> list[int]:
    """The highest counts of ADCs with fewer bits, for which the unit may have been mistaken."""
    sizes = {*COUNTS.values(), 2**11, 2**15}  # The last two are signed: an ADS1015 and an ADS1115.
    return [top for size in sorted(sizes) if size < counts for top in (size - 1, size)]
