"""The ADCs that the kernel has drivers for, as devices."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaswatch.errors import UserError
from gaswatch.setup.devices import Device
from gaswatch.setup.readings import Reading
from gaswatch.sources import kernel_files
from gaswatch.sources.kernel_devices import is_hygrometer, lasting_path

IIO_DEVICES = Path("/sys/bus/iio/devices")

_CLIMATE_FILES = {"temperature_file": "in_temp", "humidity_file": "in_humidityrelative"}


def folders() -> list[Path]:
    with_voltages = {it.parent for it in IIO_DEVICES.glob("iio:device*/in_voltage[0-9]_raw")}
    return sorted(folder for folder in with_voltages if not is_hygrometer(folder))


def adc_in(folder: Path) -> Device:
    readings = []
    for file in sorted(folder.glob("in_voltage[0-9]_raw")):
        volts = kernel_files.measure_at(file).value
        label = file.name.removesuffix("_raw").replace("in_voltage", "channel ")
        readings.append(Reading(label, f"{volts:.2f} V", {"file": str(lasting_path(file))}))
    if not readings:
        raise UserError(f"{folder} has no in_voltage0_raw. Check the chip's line in config.txt.")
    return Device("adc", str(folder), readings, climate=dict(_thermometer(folder.parent)))


def _thermometer(devices: Path) -> Iterator[tuple[str, str]]:
    """Only one that has humidity too: a chip with a temperature alone may give its own."""
    for folder in sorted(devices.glob("iio:device*")):
        with suppress(ValueError):
            files = {
                key: str(lasting_path(_file_of(folder, name)))
                for key, name in _CLIMATE_FILES.items()
            }
            yield from files.items()
            return


def _file_of(folder: Path, quantity: str) -> Path:
    """Returns the file that holds a quantity, and raises a ValueError if the chip has none."""
    return min([*folder.glob(f"{quantity}_input"), *folder.glob(f"{quantity}_raw")])
