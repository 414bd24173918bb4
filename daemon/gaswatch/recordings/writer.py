"""Writes rows in the recording format."""

import csv
import math
from collections.abc import Callable, Collection, Sequence
from typing import Literal, TextIO

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Channel, Layout
from gaswatch.core.physics import across_load
from gaswatch.core.playback import Row
from gaswatch.formats.timestamps import iso_time

Extra = Literal[
    "group", "trial", "time", "powered_s", "temperature_c", "humidity_pct", "detector_memory"
]

_CONDITIONS = ("powered_s", "temperature_c", "humidity_pct")


def as_text(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    label = " ".join(label.split())
    return f"'{label}" if label.startswith(("=", "+", "-", "@")) else label


def _kohm(share: float, channel: Channel) -> float | None:
    return channel.load_kohm * (1 - share) / share if share else None


def _volts(share: float, channel: Channel) -> float:
    return NOMINAL_SUPPLY_V * across_load(share, channel.load_kohm, DEFAULT_LOAD_KOHM)


_CONVERSIONS: dict[str, Callable[[float, Channel], float | None]] = {
    "raw": lambda value, _: value,
    "kohm": _kohm,
    "v": _volts,
}


class RecordingWriter:
    """Volts are those across 10 kΩ at 5 V whatever the board has, so the file needs no options.

    With `time` among the extras, each row's wall time is written beside `time_s`.
    """

    def __init__(
        self,
        stream: TextIO,
        layout: Layout,
        gases: Sequence[str] = (),
        extras: Collection[Extra] = (),
        unit: Literal["v", "kohm"] = "v",
    ) -> None:
        self._channels, self._gases = layout.channels, gases
        suffix = "raw" if layout.raw else unit
        self._convert = _CONVERSIONS[suffix]
        self._labels = [name for name in ("group", "trial") if name in extras]
        self._dated, self._remembers = "time" in extras, "detector_memory" in extras
        self._conditions = [name for name in _CONDITIONS if name in extras]
        # Left empty, it marks a node that sends only the end of each cool phase.
        if layout.heater == "cycled":
            self._conditions.append("heater_phase_s")
        self._writer = csv.writer(stream, lineterminator="\n")
        self._writer.writerow(
            [
                *self._labels,
                *["time"] * self._dated,
                "time_s",
                *(f"{channel.name}_{suffix}" for channel in layout.channels),
                *self._conditions,
                *(f"{gas}_ppm" for gas in gases),
                *["detector_memory"] * self._remembers,
            ]
        )

    def write(self, row: Row, checkpoint: str = "") -> None:
        """`checkpoint` is from `checkpoints.encode`."""
        frame = row.frame
        cells = [as_text(getattr(row, name) or "") for name in self._labels]
        if self._dated:
            cells.append("" if row.wall_time is None else iso_time(row.wall_time))
        cells.append(f"{round(frame.time_s, 3):.15g}")
        cells += map(_number, map(self._convert, frame.values, self._channels))
        cells += [_number(getattr(frame, name)) for name in self._conditions]
        cells += [_number(row.truth.get(gas)) for gas in self._gases]
        self._writer.writerow(cells + [checkpoint] * self._remembers)


def _number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.6g}"
