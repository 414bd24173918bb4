"""The ADCs that the kernel has drivers for, as devices."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaswatch.errors import UserError
from gaswatch.setup.devices import Device
from gaswatch.setup.readings import Reading
from gaswatch.sources import kernel_files

IIO_DEVICES = Path("/sys/bus/iio/devices")

_CLIMATE_FILES = {"temperature_file": "in_temp", "humidity_file": "in_humidityrelative"}


def folders() -> list[Path]:
    return sorted({it.parent for it in IIO_DEVICES.glob("iio:device*/in_voltage[0-9]_raw")})


def adc_in(folder: Path) -> Device:
    readings = []
    for file in sorted(folder.glob("in_voltage[0-9]_raw")):
        volts = kernel_files.measure(file).value
        label = file.name.removesuffix("_raw").replace("in_voltage", "channel ")
        readings.append(Reading(label, f"{volts:.2f} V", {"file": str(file)}))
    if not readings:
        raise UserError(f"{folder} has no in_voltage0_raw. Check the chip's line in config.txt.")
    return Device("adc", str(folder), readings, climate=dict(_thermometer(folder.parent)))


def _thermometer(devices: Path) -> Iterator[tuple[str, str]]:
    """Only one that has humidity too: a chip with a temperature alone may give its own."""
    for folder in sorted(devices.glob("iio:device*")):
        with suppress(ValueError):
            files = {
                key: str(min([*folder.glob(f"{name}_input"), *folder.glob(f"{name}_raw")]))
                for key, name in _CLIMATE_FILES.items()
            }
            yield from files.items()
            return
