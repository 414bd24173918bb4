"""Asks what a log's columns hold, with a first answer to paste."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gaswatch.errors import UserError
from gaswatch.formats.adcs import UNITS
from gaswatch.recordings.columns import IGNORE, SENSOR, Columns, ReadOptions
from gaswatch.recordings.dotted_clocks import has_clock, may_be_dates
from gaswatch.recordings.guess import Column, free_name, likely_sensors
from gaswatch.recordings.numbers import Numbers
from gaswatch.recordings.times import COMPACT_DATE, SECONDS_IN, DateOrder, Times

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_NO_HINT = (
    "Check the delimiter, the times, and that each sensor's column holds counts, volts or a "
    "resistance; a sketch's own ppm cannot be replayed."
)
_WHICH_SENSORS = (
    f"Which columns are sensors, of what type, and in what unit ({', '.join(UNITS)})? "
    "Check this guess, and keep one column for each sensor."
)


def hint(columns: Columns, rows: Sequence[list[str]], options: ReadOptions) -> str:
    if not rows:
        return _NO_HINT
    below = zip(columns.titles, zip(*rows, strict=True), strict=False)
    sample = [Column(title, cells, options.supply_v) for title, cells in below]
    names: dict[int, str] = {}
    questions, interval_s, order = [], options.interval_s, options.date_order
    if columns.time or not (interval_s or columns.time_at is not None):
        at, date = _time_places(columns, sample)
        if at is None:
            interval_s = 2
            questions.append("How many seconds are between rows? Put that in place of the 2.")
        else:
            names |= {} if date is None or "date" in columns.named else {date: "date"}
            dates = [] if date in (None, at) else sample[date or 0].cells
            name, order, question = _time_name(sample[at], dates, columns.time, order)
            questions += ["Is the date's order dmy, mdy or ymd?"] * (order != options.date_order)
            if name != columns.time:
                names[at] = name
                questions += [question] * bool(question)
    sensors = dict(_sensor_names(columns, sample, names))
    if "" in sensors.values() or not (names or sensors or questions):
        shown = ", ".join(
            f"{at + 1} {title!r:.40} ({sample[at].usual!r:.40})"
            for at, title in enumerate(columns.titles[:12])
        )
        return f"{_NO_HINT} The columns are {shown}. Which is which? Say so with --map."
    questions[:0] = [_WHICH_SENSORS] * any(map(SENSOR.fullmatch, sensors.values()))
    names = columns.mapped | names | sensors
    words = [f"--map '{columns.key(at)}={name}'" for at, name in sorted(names.items())]
    words += [f"--interval {interval_s:g}"] if interval_s else []
    words += [f"--date-order {order}"] if order else []
    return " ".join([*questions, "Add:\n ", *words])


def _time_places(columns: Columns, sample: Sequence[Column]) -> tuple[int | None, int | None]:
    """Of the time, and of a date that stands apart from it."""
    unknown, date = columns.unknown, columns.named.get("date")
    places = [at for at in [*unknown, date] if at is not None and _has_times(sample[at])]
    places += [at for at in unknown if sample[at].counts_time(at == 0 and len(sample) > 1)]
    time = columns.time_at if columns.time else next(iter(places), None)
    days = [at for at in unknown if re.fullmatch(r"\d+([./-])\w+\1\d+", sample[at].usual)]
    days = [at for at in days if at != time]
    return time, days[0] if date is None and days else date


def _has_times(column: Column) -> bool:
    return has_clock(column.usual) and not may_be_dates(column.cells)


def _time_name(
    column: Column, dates: list[str], given: str | None, order: DateOrder | None
) -> tuple[str, DateOrder | None, str]:
    """The likeliest name and order, and the question that checks that name."""
    if 2 * len(column.numbers) <= len(column.cells) or re.fullmatch(COMPACT_DATE, column.usual):
        tries = [("time", order), ("time_mm_ss", order), *(("time", order or it) for it in _ORDERS)]
        name, order = min(tries, key=lambda it: _length(it[0], it[1], column.cells, dates))
        question = "Are the times minutes and seconds? If not, put time_hh_mm."
        return name, order, "" if name == "time" else question
    # In doubt the shorter unit, since a longer one stretches a whiff into an alarm.
    short = "time_s" if column.step < 100 else "time_ms" if column.step < 1e6 else "time_us"
    short = "time_days" if 0 < column.step < 0.005 else short  # Excel's time of day.
    name = column.time_unit() or (given if given in SECONDS_IN else short)
    question = f"Are the rows {column.step * SECONDS_IN[name]:.4g} s apart?"
    return name, order, f"{question} If not, replace {name} with one of {', '.join(SECONDS_IN)}."


def _length(name: str, order: DateOrder | None, cells: list[str], dates: list[str]) -> float:
    """The seconds that written times would span. The shortest reading is the likeliest."""
    times, length = Times(name, Numbers(","), order), 0.0
    try:
        for cell, date in zip(cells[:2000], dates or [""] * len(cells), strict=False):
            with suppress(ValueError):
                length = max(length, abs(times.read(cell, date)[0]))
    except UserError:
        return math.inf
    return length


def _sensor_names(
    columns: Columns, sample: Sequence[Column], times: dict[int, str]
) -> Iterator[tuple[int, str]]:
    """For those that need another. It is empty for a sensor that the log cannot give."""
    for name, at in columns.sensors.items():
        if columns.units[at] != "raw" and not sample[at].fits(columns.units[at]):
            yield at, f"{name}_{unit}" if (unit := sample[at].unit()) else ""
    if columns.lacks_sensors:
        spare = {at: sample[at] for at in columns.unknown if at not in times}
        guesses, taken = likely_sensors(spare), set(columns.sensors)
        for guess in guesses:
            taken.add(name := free_name(guess.kind, taken))
            yield guess.position, f"{name}_{guess.unit}"
        if not guesses:
            yield from dict.fromkeys(spare, IGNORE).items() if taken else [(0, "")]
