"""The boards that a device could be, each with what it means for the config.

None is offered that the device's own words, or the size of its numbers, speak against.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gaswatch.core.frames import DEFAULT_LOAD_KOHM
from gaswatch.formats.adcs import (
    ADCS,
    COUNTS,
    ESP32,
    ESP32_COUNTS,
    PER_VOLT,
    Adc,
    is_ads1115,
)
from gaswatch.formats.scaling import OutOfRangeError, Scaling
from gaswatch.setup.devices import Device
from gaswatch.setup.readings import Reading
from gaswatch.sources.kernel_files import adc_of

OURS, DIRECT = "gaswatch", "direct"
_WHOLE_NUMBERS = {
    "uno": ADCS["uno"],
    "sketch-esp32": ESP32._replace(title="ESP32 that prints analogRead", unit=ESP32_COUNTS),
    "sketch-esp32-mv": ESP32._replace(title="ESP32 that prints analogReadMilliVolts", unit="mv"),
    "sketch-esp8266": Adc("ESP8266, NodeMCU or D1 mini that prints analogRead", "adc10", 1.0, 5),
    "pico": Adc("Raspberry Pi Pico with MicroPython or CircuitPython", "adc16", 3.3, 1.5),
    "pico-arduino": Adc("Raspberry Pi Pico that prints analogRead", "adc10", 3.3, 1.5),
    "sketch-12-bit": Adc("Another 3.3 V board that counts to 4,095", "adc12", 3.3, 1.5),
    "uno-r4-12-bit": Adc("Uno R4, or another 5 V board, that counts to 4,095", "adc12", 5.0, 1),
    "uno-r4": Adc("Uno R4 that counts to 16,383", "adc14", 5.0, 1),
    "sketch-ads1115": Adc("ADS1115 on 5 V, at its default range", "adc16", 6.144, 1),
    "sketch-16-bit": Adc("Another 5 V board that counts to 65,535", "adc16", 5.0, 1),
}
"""For a sketch that does not name its unit, the likeliest first."""
BOARDS = {
    OURS: Adc("Uno or Nano with gaswatch's sketch", None, 5.0, 1),
    **ADCS,
    **_WHOLE_NUMBERS,
    "sketch-esp32-volts": ESP32._replace(title="ESP32 or Pico that prints its pin's voltage"),
    DIRECT: Adc("Any board that gives the sensor's undivided output", None, 5.0, 1),
}

_BREAKOUT_KOHM = 1.0
# These get one line in the list, and --load-kohm is for their other resistors.
_RARE = {"pico-arduino", "sketch-12-bit", "uno-r4-12-bit", "sketch-ads1115", "sketch-16-bit"}
_LEAST_LIKELY_SHARE = 0.01  # A sensor of 100 kΩ gives this much across a breakout's 1 kΩ.
_TASMOTA_CALIBRATES_FROM = 13, 2
# By the name of the board that ESPHome was built for. The first that fits counts.
_ESPHOME_MODELS = {
    r"c3": ["esp32-c3"],
    r"32": ["esp32", "esp32-6db", "esp32-2.5db", "esp32-0db"],
    r"8266|8285|^nodemcu|^d1_mini|^esp[01]\d|^huzzah$": ["esp8266"],
    r"pico": ["esphome-pico"],
}


class Board(NamedTuple):
    device: Device
    key: str
    load_kohm: float | None = None
    """None for the config's default."""

    @property
    def title(self) -> str:
        adc = BOARDS[self.key]
        divider = f", divided by {adc.scale:g}" * (adc.scale != 1)
        load = f", {self.load_kohm:g} kΩ load resistor" if self.load_kohm else ""
        return f"{adc.title}{divider}{load}"

    @property
    def is_likely(self) -> bool:
        """Whether a sensor in clean air would read as high as this, on this board."""
        if self.key not in _WHOLE_NUMBERS:
            return True
        return any(self._share(it) >= _LEAST_LIKELY_SHARE for it in self.device.readings)

    def fits(self, reading: Reading) -> bool:
        """Whether this board can have sent the reading."""
        device = self.device
        if device.kind == "tasmota" and self.key not in _tasmota_keys(reading, device.version):
            return False
        try:
            self._share(reading)
        except OutOfRangeError:
            return False
        return True

    def input_for(self, reading: Reading, scale: float | None) -> dict[str, object]:
        """`scale` is that of another divider than the board's usual one."""
        adc, keys = BOARDS[self.key], dict[str, object](reading.where)
        if unit := self._unit_of(reading):
            keys["unit"] = unit
        if (scale := scale or adc.scale) != 1:
            keys["scale"] = scale
        if adc_v := self._adc_v:
            keys["adc_v"] = adc_v
        return keys

    @property
    def _adc_v(self) -> float | None:
        """By this, an ADC's floor and its ceiling are known."""
        adc = BOARDS[self.key]
        return adc.adc_v if adc.unit and adc.adc_v != ADCS["uno"].adc_v else None

    def _unit_of(self, reading: Reading) -> str | None:
        """Only the board says what a count is worth."""
        is_count = reading.unit in COUNTS
        return (BOARDS[self.key].unit or reading.unit) if is_count else reading.unit

    def _share(self, reading: Reading) -> float:
        if not reading.numbers:
            return 0.0
        scale = BOARDS[self.key].scale
        scaling = Scaling(self._unit_of(reading), reading.label, scale=scale, adc_v=self._adc_v)
        return scaling.share(sorted(reading.numbers)[len(reading.numbers) // 2])


def boards_for(device: Device) -> Iterator[Board]:
    """The likeliest first. Most breakouts carry 1 kΩ, which is too little for an ESP32."""
    for key in _keys_for(device):
        if not any(map(Board(device, key).fits, device.readings)):
            continue
        has_choice = not (device.is_node or BOARDS[key].floor_v or key in _RARE)
        for load_kohm in (DEFAULT_LOAD_KOHM, _BREAKOUT_KOHM) if has_choice else (None,):
            yield Board(device, key, load_kohm)


def _keys_for(device: Device) -> list[str]:
    units = {it.unit for it in device.readings}
    match device.kind:
        case "gaswatch":
            return [OURS]
        case "adc":
            chip = adc_of(Path(device.readings[0].where["file"]))
            return [*(key for key, it in ADCS.items() if it is chip), DIRECT]
        case "tasmota":
            return [*(key for key in ADCS if key.startswith("tasmota")), DIRECT]
        case "esphome" if units <= PER_VOLT.keys():
            return [*_esphome_keys(device.model), DIRECT]
    if units & COUNTS.keys():
        return list(_WHOLE_NUMBERS)
    return [DIRECT, "sketch-esp32-volts"] if units <= PER_VOLT.keys() else [DIRECT]


def _esphome_keys(model: str) -> list[str]:
    for pattern, keys in _ESPHOME_MODELS.items():
        if re.search(pattern, model):
            return keys
    return [key for key in ADCS if key.startswith("esp")]


def _tasmota_keys(reading: Reading, version: tuple[int, int] | None) -> list[str]:
    if is_ads1115(reading.label):
        return ["tasmota-ads1115", "tasmota-ads1115-3v3"]
    if reading.label.endswith("A0"):  # An ESP32's pins are numbered from 1.
        return ["tasmota-esp8266"]
    keys = []
    if version is None or version >= _TASMOTA_CALIBRATES_FROM:
        keys.append("tasmota-esp32")
    if version is None or version < _TASMOTA_CALIBRATES_FROM:
        keys.append("tasmota-esp32-old")
    return [*keys, "tasmota-esp32-c3", DIRECT]
