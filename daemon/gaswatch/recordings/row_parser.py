"""One row's cells as a `Row`."""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from gaswatch.core.frames import Channel, Frame, Heater, Layout
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.formats.adcs import ESP32, ESP32_COUNTS, TASMOTA_ESP32, is_tasmota
from gaswatch.formats.scaling import Scaling, within
from gaswatch.recordings import checkpoints
from gaswatch.recordings.columns import CONDITIONS, Columns, ReadOptions
from gaswatch.recordings.numbers import Numbers
from gaswatch.recordings.tables import Table
from gaswatch.recordings.times import Times

FORMAT_VERSION = 1

_Check = tuple[int, float, float, float, Callable[[float], float]]
"""A cell's position, the range in which it is only divided, the divisor, and what else reads it."""


def row_parser(
    table: Table, columns: Columns, options: ReadOptions
) -> tuple[Layout, Callable[[list[str]], Row]]:
    """It raises a ValueError for what spoils a row, and a UserError for what spoils the file."""
    named, time_at, sensors = columns.named, columns.time_at, len(columns.sensors)
    if len(kinds := {unit == "raw" for unit in columns.units.values()}) > 1:
        raise UserError("raw columns cannot be mixed with other units. Use one or the other")
    fitted = [_sensor(name, columns, options, table.is_from_node) for name in columns.sensors]
    checks = [check for _, check in fitted]

    def add_check(at: int, low: float, high: float) -> int:
        checks.append(_ranged(at, low, high))
        return len(checks) - 1

    conditions = {it: add_check(named[it], *CONDITIONS[it]) for it in CONDITIONS if it in named}
    truths = {gas: add_check(at, 0.0, 1e6) for gas, at in columns.truths.items()}
    if "format_version" in named:
        add_check(named["format_version"], FORMAT_VERSION, FORMAT_VERSION)
    date_at, trial_at, group_at = map(named.get, ("date", "trial", "group"))
    numbers, ticks, memory_at = Numbers(table.delimiter), count(), named.get(checkpoints.COLUMN)
    readers = [(numbers.reader_for(columns.units.get(it[0])), *it) for it in checks]
    times = Times(columns.time or "time", numbers, options.date_order).read

    def parse(cells: list[str]) -> Row:
        values = []
        try:
            if time_at is None:
                time_s, wall_time = round(next(ticks) * (options.interval_s or 0), 6), None
            else:
                date = "" if date_at is None else cells[date_at]
                time_s, wall_time = times(cells[at := time_at], date)
            for quick, at, low, high, full, check in readers:
                try:
                    number = quick(cells[at] or "nan")
                except ValueError:
                    number = numbers.read(cells[at])
                values.append(number / full if low <= number < high else check(number))
            stored = "" if memory_at is None else cells[at := memory_at].strip()
            checkpoint = checkpoints.decode(stored) if stored else None
        except (ValueError, UserError) as problem:
            problem.args = (f"{columns.title(at)} {cells[at].strip()[:40]!r} {problem}",)
            raise
        trial = None if trial_at is None else cells[trial_at].strip() or None
        group = None if group_at is None else cells[group_at].strip() or None
        known: dict[str, Any] = _known(conditions, values) if conditions else {}
        truth = _known(truths, values) if truths else {}
        frame = Frame(time_s, tuple(values[:sensors]), **known)
        if checkpoint:
            return checkpoints.CheckpointRow(frame, truth, trial, group, wall_time, checkpoint)
        return Row(frame, truth, trial, group, wall_time)

    heater: Heater = "cycled" if "heater_phase_s" in named else "constant"
    return Layout(tuple(channel for channel, _ in fitted), heater, any(kinds)), parse


def _sensor(
    name: str, columns: Columns, options: ReadOptions, node: bool
) -> tuple[Channel, _Check]:
    title, unit = columns.titles[at := columns.sensors[name]], columns.units[at]
    if unit == "raw":
        return Channel(name, options.load_kohm), _ranged(at, -1e300, 1e300)
    # A log does not give its divider. An ESP32's counts are taken to have the one that we advise.
    is_esp32 = unit == ESP32_COUNTS or (unit == TASMOTA_ESP32.unit and is_tasmota(title))
    scale = ESP32.scale if is_esp32 else 1
    scaling = Scaling(
        unit,
        title,
        load_kohm=options.load_kohm,
        supply_v=options.supply_v,
        scale=scale,
        node=node,
    )
    return scaling.channel(name), (at, *scaling.linear, scaling.share)


def _ranged(at: int, low: float, high: float) -> _Check:
    return at, low, high, 1.0, partial(within, low, high)


def _known(places: dict[str, int], values: list[float]) -> dict[str, float]:
    return {name: values[at] for name, at in places.items() if not math.isnan(values[at])}
