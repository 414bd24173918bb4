"""The history database as CSV: see docs/history.md."""

import csv
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TextIO, get_args

import msgspec
from msgspec.structs import replace

from gaswatch.core.catalog import CO, METHANE
from gaswatch.core.conditioning.warmup import WARM_UP_S
from gaswatch.core.events import LEVELS
from gaswatch.core.frames import Frame, Layout
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.formats.payloads import AnyEvent
from gaswatch.formats.timestamps import iso_time
from gaswatch.recordings import checkpoints
from gaswatch.recordings.frame_clock import DAEMON_EXTRAS, FrameClock
from gaswatch.recordings.writer import RecordingWriter, as_text
from gaswatch.store.history_file import reading_history, stored_gases

_CHUNK_ROWS = 2000
# A shorter gap is a restart or an unplugged board, perhaps in the middle of a leak.
_NEW_TRIAL_AFTER_S = 3600.0
# Programs may count columns, so these keep their places and all others follow them.
_FIRST_GASES = (METHANE, CO)
_FIRST_EVENT_COLUMNS = (
    *("time", "kind", "gas", "level", "previous", "ppm", "reason", "fault", "active"),
    *("description", "action", "source", "test", "id"),
)
_FIGURES = ("ppm_mean", "ppm_max", "level")
_DETAILS = ("over_range", "watched_s")
_NO_READING = (None, None, None, None, 0, None, None, None, False)
_LEVEL_NAME = " ".join(f"WHEN {rank} THEN '{level}'" for rank, level in enumerate(LEVELS))
_READINGS = f"""
SELECT minute, mean, max, CASE level {_LEVEL_NAME} END, over_range, watched_s,
    twa, stel, twa_watched, test
FROM readings WHERE gas = ? AND time BETWEEN ? AND ? AND minute BETWEEN ? AND ?
"""
_CHANGE = "(SELECT memory FROM checkpoints c WHERE c.frame = frames.rowid AND cause != 'minute')"

_text = lru_cache(maxsize=256)(as_text)


class _Period:
    """A table's rows from `since` up to `until`, in the order in which they were written."""

    def __init__(
        self, database: sqlite3.Connection, table: str, since: float, until: float
    ) -> None:
        self.database = database
        self._table, self._times = table, (since, until)
        ends = f"SELECT (SELECT min(rowid) FROM {table}), (SELECT max(rowid) FROM {table})"
        ((first, last),) = database.execute(ends).fetchall()
        self._rowids = range(first or 0, (last or 0) + 1)

    def chunks(self, columns: str) -> Iterator[list[Any]]:
        """A reader locks the daemon out, so each chunk is fetched whole before any is used."""
        query = (
            f"SELECT {columns} FROM {self._table} NOT INDEXED "
            "WHERE rowid >= ? AND rowid < ? AND time >= ? AND time < ?"
        )
        for start in self._rowids[::_CHUNK_ROWS]:
            stop = min(start + _CHUNK_ROWS, self._rowids.stop)
            if rows := self.database.execute(query, (start, stop, *self._times)).fetchall():
                yield rows

    def select(self, columns: str) -> Iterator[Any]:
        return chain.from_iterable(self.chunks(columns))


def export_history(
    path: Path, detector: str, table: str, stream: TextIO, *, since: float, until: float
) -> int:
    """Write one of TABLES, and return the number of rows."""
    with reading_history(path) as database:
        return TABLES[table](_Period(database, table, since, until), detector, stream)


def _write_minutes(period: _Period, detector: str, stream: TextIO) -> int:
    read_volts = msgspec.json.Decoder(dict[str, float | None]).decode
    sensors: dict[str, float | None] = {}
    for (volts,) in period.select("volts"):
        sensors.update(read_volts(volts))
    gases = list(dict.fromkeys([*_FIRST_GASES, *stored_gases(period.database)]))
    writer, rows = csv.writer(stream, lineterminator="\n"), 0
    writer.writerow(map(as_text, _minute_columns(gases, sensors)))
    for chunk in period.chunks("rowid, time, status, gas, faults, volts"):
        readings = [_readings_of(period.database, gas, chunk) for gas in gases]
        for (_, time, status, gas, faults, volts), methane, co, *others in zip(
            chunk, *readings, strict=True
        ):
            cells = [iso_time(time), status, _text(gas), *methane[:3], *co[:3], _text(faults)]
            cells += map(read_volts(volts).get, sensors)
            cells += (_text(detector), *methane[3:5], *co[3:7])
            for other in others:
                cells += other[:5]
            tested = (it for it, own in zip(gases, (methane, co, *others), strict=True) if own[8])
            cells += (co[7], _text(next(tested, "")))
            writer.writerow(cells)
        rows += len(chunk)
    return rows


def _minute_columns(gases: list[str], sensors: Iterable[str]) -> Iterator[str]:
    yield from ("time", "status", "gas")
    yield from (f"{gas}_{figure}" for gas in _FIRST_GASES for figure in _FIGURES)
    yield "faults"
    yield from (f"{name}_v" for name in sensors)
    yield "detector"
    yield from (f"{gas}_{detail}" for gas in _FIRST_GASES for detail in _DETAILS)
    yield from ("co_twa_ppm", "co_stel_ppm")
    yield from (f"{gas}_{it}" for gas in gases[len(_FIRST_GASES) :] for it in _FIGURES + _DETAILS)
    yield from ("co_watched", "test_gas")


def _readings_of(database: sqlite3.Connection, gas: str, minutes: list[Any]) -> list[Any]:
    """One for each of the minutes, which begin with their id and time."""
    times = [minute[1] for minute in minutes]
    limits = gas, min(times), max(times), minutes[0][0], minutes[-1][0]
    found = {row[0]: row[1:] for row in database.execute(_READINGS, limits).fetchall()}
    return [found.get(minute[0], _NO_READING) for minute in minutes]


def _write_events(period: _Period, detector: str, stream: TextIO) -> int:
    details = [name for kind in get_args(AnyEvent) for name in kind.__struct_fields__]
    columns = list(dict.fromkeys([*_FIRST_EVENT_COLUMNS, "detector", *details]))
    writer, rows = csv.writer(stream, lineterminator="\n"), 0
    writer.writerow(columns)
    for (payload,) in period.select("payload"):
        event = msgspec.json.decode(payload, type=dict) | {"detector": detector}
        cells = map(event.get, columns)
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
        rows += 1
    return rows


def _write_frames(period: _Period, detector: str, stream: TextIO) -> int:
    """Each episode with warm sensors is a trial, so that a replay takes its own clean air."""
    layout = _only_layout(period)
    if layout is None:
        return 0
    writer = RecordingWriter(stream, layout, (), ("group", *DAEMON_EXTRAS, "detector_memory"))
    read_frame = msgspec.msgpack.Decoder(Frame).decode
    clock, trial, trials, rows = FrameClock(), None, 0, 0
    last_row = None
    for row, wall_time, packed, checkpoint in period.select(f"rowid, time, frame, {_CHANGE}"):
        follows, last_row = row - 1 == last_row, row
        frame = clock.retime(read_frame(packed), wall_time)
        new_episode = not rows or clock.step_s > _NEW_TRIAL_AFTER_S
        if new_episode and (frame.powered_s or 0) >= WARM_UP_S:
            trials += 1
            trial = f"episode-{trials}"
        text = (checkpoint or "") if follows else _starting_checkpoint(period.database, row)
        writer.write(Row(frame, group=detector, trial=trial, wall_time=wall_time), text)
        rows += 1
    return rows


def _starting_checkpoint(database: sqlite3.Connection, row: int) -> str:
    """A period may begin anywhere, and then the checkpoint is up to a minute old."""
    query = "SELECT memory FROM checkpoints WHERE frame <= ? ORDER BY frame DESC LIMIT 1"
    for (text,) in database.execute(query, (row,)).fetchall():
        try:
            return checkpoints.encode(replace(checkpoints.decode(text), cause="start"))
        except UserError:
            raise msgspec.DecodeError("a checkpoint cannot be read") from None
    return ""


def _only_layout(period: _Period) -> Layout | None:
    layouts = period.select("layout, time")
    first, _ = next(layouts, (None, None))
    if first is None:
        return None
    for layout, time in layouts:
        if layout != first:
            when = iso_time(time - 0.001)
            raise UserError(
                f"the sensors, load resistors or heater changed at {when}, and a recording holds "
                f"one board. Export each part: --until {when}, then --since {when}."
            )
    query = "SELECT layout FROM layouts WHERE id = ?"
    ((packed,),) = period.database.execute(query, (first,)).fetchall()
    return msgspec.msgpack.decode(packed, type=Layout)


TABLES: dict[str, Callable[[_Period, str, TextIO], int]] = {
    "minutes": _write_minutes,
    "events": _write_events,
    "frames": _write_frames,
}
