"""Files that hold one number, above all those of the kernel's IIO drivers.

Names and units are those of Documentation/ABI/testing/sysfs-bus-iio. A read may take seconds.
"""

import errno
import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gaswatch.core.physics import RAIL_FRACTION
from gaswatch.errors import UserError
from gaswatch.formats.adcs import ADCS, Adc
from gaswatch.formats.text_lines import parse_line
from gaswatch.sources.kernel_devices import locate

STALE_AFTER_S = 600.0

_MOST_BYTES = 4096
_KERNELS = re.compile(r"\w[\w-]*_(raw|input)")
_SAME_DRIVER = {"mcp30": "mcp3008", "mcp32": "mcp3208"}
_FINEST_ADS1015_MV = 0.25


class Measurement(NamedTuple):
    value: float
    """In volts, °C or %."""
    top: float | None = None
    """Where its ADC ends, if the chip is known."""

    @property
    def is_at_top(self) -> bool:
        return self.top is not None and self.value >= RAIL_FRACTION * self.top


def is_kernels(path: Path) -> bool:
    return _KERNELS.fullmatch(path.name) is not None


def read_text(path: Path, stale_after_s: float = STALE_AFTER_S) -> str:
    """Raises UserError. A file whose writer has died would read as the same air for ever."""
    return _text_in(_located(path), stale_after_s)


def _text_in(path: Path, stale_after_s: float = math.inf) -> str:
    with _explained(path), path.open("rb") as stream:
        data, age_s = stream.read(_MOST_BYTES + 1), time.time() - os.fstat(stream.fileno()).st_mtime
    if len(data) > _MOST_BYTES:
        raise UserError(f"{path} holds more than {_MOST_BYTES:,} bytes. Is it the right file?")
    if age_s > stale_after_s and not (is_kernels(path) or path.resolve().is_relative_to("/sys")):
        raise UserError(
            f"{path} has not been written for {stale_after_s / 60:.0f} minutes, so it is not "
            "used. Check the program that writes it."
        )
    text = data.decode("utf-8-sig", errors="replace").strip()
    return text.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", text) else text


def read_number(path: Path, stale_after_s: float = STALE_AFTER_S) -> float:
    return _number_in(_located(path), stale_after_s)


def _number_in(path: Path, stale_after_s: float = math.inf) -> float:
    text = _text_in(path, stale_after_s)
    fields = parse_line(text).fields
    if len(fields) != 1 or math.isnan(fields[0].number):
        raise UserError(f"{path} holds {text[:40]!r}, not one number. Is it the right file?")
    return fields[0].number


def measure(path: Path, adc_v: float | None = None) -> Measurement:
    """Of a `_raw` or an `_input` file. `adc_v` is the reference of a chip that gives no scale."""
    return measure_at(_located(path), adc_v)


def measure_at(path: Path, adc_v: float | None = None) -> Measurement:
    """Measures the very file that is named, for a caller that has just found it."""
    number = _number_in(path, STALE_AFTER_S)
    if path.name.endswith("_input"):
        return Measurement(number / 1000)
    scale = _attribute(path, "scale")
    chip = _chip(path, scale)
    if not scale:  # The Pi's overlay for the MCP3008 names no reference, so this read fails.
        if not (chip and chip.counts):
            raise UserError(
                f"the kernel gives no scale for {path}. For an ADC, give the input a unit, such as "
                "adc10, and adc_v."
            )
        scale = 1000 * (adc_v or chip.adc_v) / chip.counts
    top = chip.counts * scale / 1000 if chip and chip.counts else None
    return Measurement((number + (_attribute(path, "offset") or 0)) * scale / 1000, top)


def adc_of(raw: Path) -> Adc | None:
    raw = _located(raw)
    return _chip(raw, _attribute(raw, "scale"))


def _chip_name(path: Path) -> str:
    with suppress(UserError):
        return _text_in(path.with_name("name"))
    return ""


def _chip(path: Path, scale: float | None) -> Adc | None:
    name = _chip_name(path)
    if name in ("ads1015", "ads1115"):  # One driver serves both, and calls both ads1015.
        return ADCS["ads1015" if scale >= _FINEST_ADS1015_MV else "ads1115"] if scale else None
    return ADCS.get(_SAME_DRIVER.get(name[:5], ""))


def _attribute(raw: Path, name: str) -> float | None:
    """The channel's own, or else the one that all channels of its type share."""
    channel = raw.name.removesuffix("_raw")
    for owner in (channel, re.sub(r"\d+", "", channel)):
        if (path := raw.with_name(f"{owner}_{name}")).exists():
            try:
                return _number_in(path)
            except UserError:
                if name != "scale" or not _chip_name(raw).startswith(tuple(_SAME_DRIVER)):
                    raise
    return None


def _located(path: Path) -> Path:
    with _explained(path):
        return locate(path)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedies = {
            errno.ENOENT: "Check the path, the chip's wires, and its dtoverlay line in config.txt",
            errno.EACCES: "Let the user gaswatch read it, outside /home and /tmp",
            errno.EISDIR: "Name a file in it, such as in_voltage0_raw",
            errno.EBUSY: "Stop the other program that uses the chip",
        }
        remedy = remedies.get(error.errno or 0, "Check the chip's wires and its power")
        raise UserError(f"{path} cannot be read ({error.strerror}). {remedy}.") from None
