"""The numbers in one device's lines that could be an MQ sensor's, and why others cannot."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from gaswatch.config.schema import MAX_INPUTS
from gaswatch.formats.quantities import CONVERTED
from gaswatch.formats.text_lines import Field, parse_line
from gaswatch.recordings.guess import Column, likely_sensors

ABOUT_GAS = re.compile(r"mq|gas|smoke|lpg|methane|adc|analog|ads1115|(\b|_)co(\b|_)", re.IGNORECASE)

_A_COUNT = re.compile(r"raw|adc|analog|count", re.IGNORECASE)
_NEAR, _FAR = 1.08, 1.3


class Reading(NamedTuple):
    label: str
    value: str
    """As it is shown."""
    where: Mapping[str, str]
    """The keys of the input that reads it."""
    unit: str | None = None
    """The first that fits. A count may be of a larger ADC than its size shows."""
    sensor_type: str | None = None
    """If its label names one."""
    numbers: Sequence[float] = ()

    @property
    def may_be_percentage(self) -> bool:
        return 0 < max(self.numbers, default=0) <= 100 and not _A_COUNT.search(self.label)

    @property
    def takes_turns(self) -> bool:
        """Whether it keeps leaping between steady values, as no one sensor does."""
        numbers = [it for it in self.numbers if it > 0]
        steps = [max(a, b) / min(a, b) for a, b in pairwise(numbers)]
        leaps = [it for it in steps if it > _NEAR]
        if len(leaps) < 3 or min(leaps) < _FAR:
            return False
        return all(sum(1 / _NEAR < it / other < _NEAR for other in numbers) > 1 for it in numbers)


class Misfit(NamedTuple):
    """A number that may be about gas, and that the device's own words show to be of no use."""

    label: str
    value: str
    what: str
    """Such as `ppm`."""


class Numbers(NamedTuple):
    readings: list[Reading]
    misfits: list[Misfit]


def numbers_in(
    lines: Sequence[str],
    title: str = "",
    unit_of: Callable[[str], str] = lambda _: "",
    *,
    only: Callable[[str], bool] = lambda _: True,
) -> Numbers:
    """`title` is what a topic calls its number, and `unit_of` gives a label's announced unit.

    A topic's lone number needs no `from`. `only` says which labels are to be looked at.
    """
    fields = _fields(lines)
    is_alone = bool(title) and list(fields) == [1]
    labels, columns, misfits = {}, {}, []
    for selector, found in fields.items():
        label = title if is_alone else selector if isinstance(selector, str) else ""
        stated = found[-1].unit or unit_of(found[-1].label)
        heading = found[-1].label or label.rpartition("/")[2]  # A topic's other levels are places.
        column = Column(f"{heading} {stated}", [it.text for it in found])
        label = label or f"value {selector}"
        if not (label.isprintable() and only(label)) or _counts_milliseconds(column.numbers):
            continue
        if what := _what_else(column, stated):
            misfits.append(Misfit(label, column.usual, what))
        else:
            labels[selector], columns[selector] = label, column
    selectors, readings = list(columns), []
    for at, kind, unit, is_titled in likely_sensors(dict(enumerate(columns.values())))[:MAX_INPUTS]:
        selector, column = selectors[at], columns[selectors[at]]
        reading = Reading(
            label=labels[selector],
            value=column.usual,
            where={} if is_alone else {"from": str(selector)},
            unit=unit,
            sensor_type=kind if is_titled else None,
            numbers=column.numbers,
        )
        readings.append(reading)
    return Numbers(readings, misfits)


def _what_else(column: Column, stated_unit: str) -> str | None:
    if column.other_quantity in CONVERTED:
        return column.other_quantity
    # A resistance falls in gas, so taken for anything else it would hide a leak.
    is_resistance = column.is_titled("resist[a-z]*") and not column.other_quantity
    if is_resistance and not {"ohm", "kohm"} & set(column.titled_units()):
        return "a resistance with no unit"
    if column.other_quantity or not stated_unit or not column.numbers:
        return None
    stated = Column(stated_unit, column.cells)
    if units := stated.titled_units():
        return None if stated.fits(units[0]) else f"more than a sensor can give in {stated_unit}"
    return None if stated.is_titled("counts?") else f"in {stated_unit}"


def _fields(lines: Iterable[str]) -> dict[int | str, list[Field]]:
    """By label or position, all that comes again and again."""
    fields: dict[int | str, list[Field]] = {}
    parsed = [line for line in map(parse_line, lines) if line]
    shapes = Counter(line.shape for line in parsed)
    often = max(shapes.values(), default=0) / 2
    for line in (line for line in parsed if shapes[line.shape] > often - (often > 1) / 2):
        for at, field in enumerate(line.fields[: 4 * MAX_INPUTS]):
            by_label = line.find(field.label) and not field.label.isdecimal()
            fields.setdefault(field.label if by_label else at + 1, []).append(field)
    return fields


def _counts_milliseconds(numbers: list[float]) -> bool:
    """A wide ADC's noise may climb a few times in a row too, but not by even steps."""
    steps = [b - a for a, b in pairwise(numbers)]
    return len(steps) > 1 and min(steps) >= 50 and max(steps) < _FAR * min(steps)
