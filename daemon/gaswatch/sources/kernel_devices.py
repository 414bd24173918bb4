"""Finds a chip's file, whatever number the kernel has given the chip at this boot.

The kernel numbers its devices as they answer. So `iio:device1` becomes `iio:device0` when another
chip is absent or slow. What lasts is a chip's place on its bus, which a *lasting path* names:

    /sys/bus/i2c/devices/1-0048/iio:device*/in_voltage0_raw

A path in one of the kernel's lists, such as /sys/bus/iio/devices, names only a number. It is
followed to another number only while a single chip can be meant.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaswatch.errors import UserError

_NUMBERED_FOLDER = re.compile(r"(iio:device|hwmon)([0-9]+|\*)")

# A chip that did not answer has no files, so only its name shows what it would have measured.
_ADC_NAMES = re.compile(r"ads1[01]15|mcp3[0-9]{3}")
_THERMOMETER_NAMES = re.compile(r"bm[ep][0-9]8[05]|htu21|si70[0-9]{2}|hdc[0-9]{3}")


def locate(path: Path) -> Path:
    """Returns where the file is now. Any path that has no device's number stays as it is.

    It raises a UserError if the file that is found could be another chip's.
    """
    files = _files_like(path)
    if not files:
        return path  # Reading it gives the cause.
    if len(files) > 1 and path in files:
        return path  # Nothing shows that the chips have changed places. `advice` warns of that.
    if doubt := _doubt(path, files):
        choices = " or ".join(str(lasting_path(file)) for file in files)
        raise UserError(
            f"{path} names its chip by a number that can change at a boot, and {doubt}. "
            f"In the config, name the chip that you mean by its bus, as in {choices}."
        )
    return files[0]


def advice(path: Path) -> str | None:
    """Returns what to do about a path that a boot could lead to another chip."""
    with suppress(UserError, OSError):
        files = _files_like(path)
        if len(files) > 1 and path in files:
            return (
                f"{path} names one of {len(files)} chips by a number, and they may change places "
                f"at a boot. If it is the right one now, write {lasting_path(path)} instead."
            )
    return None


def lasting_path(file: Path) -> Path:
    """Returns the path that finds this chip's file at every boot, or `file` if it is on no bus."""
    numbered = _NUMBERED_FOLDER.fullmatch(file.parent.name)
    if not numbered:
        return file
    folder = file.parent.resolve()
    chip = next(filter(_is_chip, folder.parents), None)
    if chip is None:
        return file
    between = folder.parent.relative_to(chip)
    return _on_its_bus(chip) / between / f"{numbered[1]}*" / file.name


def identity(file: str) -> str:
    """Returns a config's file as setup would now write it, so that two can be compared."""
    path = Path(file)
    if _NUMBERED_FOLDER.fullmatch(path.parent.name):
        with suppress(UserError, OSError):
            return str(lasting_path(locate(path)))
    return file


def is_hygrometer(folder: Path) -> bool:
    """Says whether the chip measures humidity. Any voltage of such a chip is not a gas sensor's."""
    return any(folder.glob("in_humidityrelative*"))


def _files_like(path: Path) -> list[Path]:
    """Returns the files that the path could mean if its number were another."""
    numbered = _NUMBERED_FOLDER.fullmatch(path.parent.name)
    if not numbered:
        return []
    devices = path.parent.parent
    files = [folder / path.name for folder in sorted(devices.glob(f"{numbered[1]}*"))]
    files = [file for file in files if file.exists()]
    if _is_voltage(path) and not _is_chip(devices):
        files = [file for file in files if not is_hygrometer(file.parent)]
        if path.exists() and not files:
            raise UserError(
                f"{path} is now a thermometer's, and the ADC is not there. "
                "Check the ADC's wires and its dtoverlay line in config.txt, and reboot."
            )
    return files


def _doubt(path: Path, files: list[Path]) -> str | None:
    """Returns why the first of the files may not be the one that the path once meant."""
    if len(files) > 1:
        return f"{len(files)} chips have such a file"
    devices, folder = path.parent.parent, files[0].parent
    if _is_chip(devices):
        return None
    has_both = any(folder.glob("in_voltage*")) and any(folder.glob("in_temp*"))
    if has_both and not is_hygrometer(folder):
        return "the only chip with such a file could be an ADC or a thermometer"
    names = _ADC_NAMES if _is_voltage(path) else _THERMOMETER_NAMES
    if absent := next(_absent_chips(devices.parent.parent, names), None):
        return f"it may mean the chip at {absent}, which did not answer"
    return None


def _absent_chips(buses: Path, names: re.Pattern[str]) -> Iterator[Path]:
    """Yields the chips that config.txt declares, and that no driver has taken."""
    for bus in ("i2c", "spi"):
        for alias in sorted(buses.glob(f"{bus}/devices/*/modalias")):
            chip = alias.parent
            if not (chip / "driver").exists() and names.search(alias.read_text(errors="replace")):
                yield chip


def _is_voltage(path: Path) -> bool:
    return path.name.startswith("in_voltage")


def _is_chip(folder: Path) -> bool:
    """Says whether the folder is one device's own, and not a list of devices."""
    return (folder / "subsystem").is_symlink()


def _on_its_bus(chip: Path) -> Path:
    """Returns the bus's link to a chip, which is shorter and the same on every model of Pi."""
    link = (chip / "subsystem").resolve() / "devices" / chip.name
    return link if link.exists() else chip
