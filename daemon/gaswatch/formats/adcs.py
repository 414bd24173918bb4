"""What is known of each ADC, and the units in which boards send their numbers."""

import re
from typing import NamedTuple

from gaswatch.formats.text_lines import normalise

ESP32_COUNTS = "esp32"
"""What analogRead gives on an ESP32. Unlike other counts, it does not start at 0 V."""
COUNTS = {f"adc{bits}": 2**bits for bits in (10, 12, 14, 16)} | {ESP32_COUNTS: 2**12}
PER_VOLT = {"v": 1, "mv": 1000}
PER_KOHM = {"kohm": 1, "ohm": 1000}
UNITS = (*PER_VOLT, *COUNTS, *PER_KOHM)
ESP32_FLOOR_V = 0.142
"""At 12 dB, which is what a sketch and Tasmota use."""


class Adc(NamedTuple):
    """`unit`, `adc_v` and `scale` are the values of an input's keys."""

    title: str
    unit: str | None
    """None where a kernel driver gives the scale."""
    adc_v: float
    scale: float
    """That of the divider which lets it read the whole output of a sensor on 5 V."""
    floor_v: float | None = None
    """What a typical chip reports in place of anything lower."""
    counts: int | None = None
    """At `adc_v`, for a chip on the Pi."""


# The floors are the offsets in ESP-IDF's calibration of the first ESP32.
ADCS = {
    "uno": Adc("Arduino Uno or Nano", "adc10", 5.0, 1),
    "esp32": Adc("ESP32 with ESPHome, at an attenuation of 12 dB", "v", 3.3, 1.5, ESP32_FLOOR_V),
    "esp32-6db": Adc("ESP32 with ESPHome, at 6 dB", "v", 1.9, 3, 0.107),
    "esp32-2.5db": Adc("ESP32 with ESPHome, at 2.5 dB", "v", 1.35, 4, 0.078),
    "esp32-0db": Adc("ESP32 with ESPHome, at its default of 0 dB", "v", 1.1, 5, 0.075),
    "esp32-c3": Adc("ESP32-C3 with ESPHome, at 12 dB", "v", 2.5, 2),
    "esp8266": Adc("ESP8266, NodeMCU or D1 mini with ESPHome", "v", 1.0, 5),
    "esphome-pico": Adc("Raspberry Pi Pico W with ESPHome", "v", 3.3, 1.5),
    "tasmota-esp32": Adc("ESP32 with Tasmota 13.2 or later", "adc12", 3.3, 1.5, ESP32_FLOOR_V),
    "tasmota-esp32-old": Adc(
        "ESP32 with Tasmota 13.1 or earlier", ESP32_COUNTS, 3.3, 1.5, ESP32_FLOOR_V
    ),
    "tasmota-esp32-c3": Adc("ESP32-C3 with Tasmota", "adc12", 2.5, 2),
    "tasmota-esp8266": Adc("ESP8266, NodeMCU or D1 mini with Tasmota", "adc10", 1.0, 5),
    "tasmota-ads1115": Adc("ADS1115 on 5 V with Tasmota", "adc16", 6.144, 1),
    "tasmota-ads1115-3v3": Adc("ADS1115 on 3.3 V with Tasmota", "adc16", 6.144, 1.5),
    "mcp3008": Adc("MCP3008 on the Pi", None, 3.3, 1.5, counts=1024),
    "mcp3208": Adc("MCP3208 on the Pi", None, 3.3, 1.5, counts=4096),
    "ads1015": Adc("ADS1015 on the Pi, at a range of 4.096 V", None, 4.096, 1.5, counts=2048),
    "ads1115": Adc("ADS1115 on the Pi, at a range of 4.096 V", None, 4.096, 1.5, counts=32768),
}
ESP32, TASMOTA_ESP32 = ADCS["esp32"], ADCS["tasmota-esp32"]
ADS1115_RANGES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256)
"""The first is the default of Tasmota and of Adafruit's library."""


def is_tasmota(label: int | str) -> bool:
    """Whether this is Tasmota's name for the count of one of its own pins."""
    return re.search(r"(^|_)analog_a\d+$", normalise(str(label))) is not None


def is_ads1115(label: int | str) -> bool:
    return normalise(str(label)).startswith("ads1115")
