"""What a column of a log or of a board's lines probably holds. Only this file guesses that."""

import re
from collections.abc import Collection, Sequence
from itertools import count, pairwise
from statistics import median
from typing import NamedTuple

from gaswatch.core.frames import NOMINAL_SUPPLY_V
from gaswatch.formats.adcs import UNITS, is_ads1115
from gaswatch.formats.quantities import other_quantity
from gaswatch.formats.scaling import OutOfRangeError, Scaling
from gaswatch.formats.text_lines import normalise, split_unit
from gaswatch.recordings.numbers import numbers_in
from gaswatch.recordings.times import EPOCH_FROM_S, SECONDS_IN

_TIME = "t|ts|[a-z]*time[a-z]*|[a-z]*stamp|epoch|unix|elapsed"
_TYPE = r"(mq|tgs)_?([0-9]+)"
_READING = rf"{_TYPE}\w*|a[0-9]|co|adc[0-9]*|raw|analog\w*|gas\w*|sensor\w*|value|m?v|volt\w*"
_UNIT_WORDS = {"kohm": "k|kohms?|kω|rs", "ohm": "ohms?|ω", "mv": "mv", "v": "v|volt[a-z]*"}
_TIME_WORDS = {
    "time_ms": "ms|msecs?|milli[a-z]*",
    "time_us": "us|µs|micro[a-z]*",
    "time_min": "mins?|minutes?",
    "time_h": "hrs?|hours?",
    "time_s": "s|secs?|seconds?",
}


class Column:
    """A title, and a sample of what stands below it."""

    def __init__(
        self, title: str, cells: Sequence[str], supply_v: float = NOMINAL_SUPPLY_V
    ) -> None:
        self.cells = [cell.strip() for cell in cells]
        self.numbers = numbers_in(self.cells)
        self.step = median([b - a for a, b in pairwise(self.numbers) if b > a] or [0])
        title = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title)
        title = f"{title} {split_unit(max(self.cells))[1]}"
        self.title = normalise(title)
        self.other_quantity = other_quantity(title)
        self.usual = self.cells[len(cells) // 2]
        """A cell from the middle: the first or the last may be cut off."""
        self._supply_v = supply_v

    def is_titled(self, words: str) -> bool:
        return any(re.fullmatch(words, word) for word in self.title.split("_"))

    def titled_units(self) -> list[str]:
        return [unit for unit, words in _UNIT_WORDS.items() if self.is_titled(words)]

    def unit(self) -> str | None:
        """None if no sensor could have given these numbers."""
        units = self.titled_units()
        units += ["adc16"] * is_ads1115(self.title)
        units += ["v"] * any(number % 1 for number in self.numbers)
        units += ["adc12"] * bool(re.search(r"analog_a[1-9]$", self.title))  # Tasmota on an ESP32.
        units += [unit for unit in UNITS if unit.startswith("adc")]
        is_numeric = 2 * len(self.numbers) > sum(map(bool, self.cells))
        return next(filter(self.fits, units), None) if is_numeric else None

    def fits(self, unit: str) -> bool:
        convert, outcomes = Scaling(unit, supply_v=self._supply_v).share, ""
        for number in self.numbers:
            try:
                convert(number)
                outcomes += "+"
            except OutOfRangeError:
                outcomes += "-"
        return "---" not in outcomes and 2 * outcomes.count("-") <= len(outcomes)

    def time_unit(self) -> str | None:
        """That of a column that counts time, where its size or its title leaves no doubt."""
        middle = median(self.numbers or [0])
        titled = [name for name, words in _TIME_WORDS.items() if self.is_titled(words)]
        for name in ("time_s", "time_ms", "time_us", "time_ns"):
            if 1.2 < middle * SECONDS_IN[name] / EPOCH_FROM_S < 4:
                return "time_ms" if name == "time_s" and "time_ms" in titled else name
        is_excel = 36_000 < middle < 73_000 and 0 < self.step < 0.05  # It counts days from 1900.
        return "time_days" if is_excel else next(iter(titled), None)

    def counts_time(self, leads: bool) -> bool:
        """`leads`: it is the first of several columns."""
        numbers = list(dict.fromkeys(self.numbers))
        if not numbers or numbers != sorted(numbers) or 10 * len(numbers) < len(self.cells):
            return False
        climbs = leads and not self.title and len(numbers) > max(2, 0.9 * len(self.cells))
        return bool(self.is_titled(_TIME) or self.time_unit() or climbs)


class Guess(NamedTuple):
    position: int
    kind: str
    unit: str
    is_titled: bool
    """Whether the title names that type."""


def likely_sensors(columns: dict[int, Column]) -> list[Guess]:
    """Of the columns by their positions."""
    able = {
        at: unit
        for at, column in columns.items()
        if (unit := column.unit()) and not column.other_quantity
    }
    likely = [at for at in able if columns[at].is_titled(_READING)]
    likely = likely or [at for at in able if able[at] == "v"] or list(able)
    guesses = []
    for place, at in enumerate(likely):
        # Where the title names no type, types alternate as they do on the reference board.
        column = columns[at]
        typed = re.search(_TYPE, column.title)
        is_co = column.is_titled("co|a[135]") or (place % 2 and not column.is_titled("a[024]"))
        kind = typed[1] + typed[2] if typed else "mq7" if is_co else "mq4"
        guesses.append(Guess(at, kind, able[at], bool(typed)))
    return guesses


def free_name(kind: str, taken: Collection[str]) -> str:
    return next(name for number in count(1) if (name := f"{kind}_{number}") not in taken)
