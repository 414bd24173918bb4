"""A file as titles and rows of cells, whether it is a table or a sketch's labelled lines.

Every row has one more cell than there are titles: the serial monitor's time, or nothing.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile, groupby

from gaswatch.formats.text_lines import Line, normalise, parse_line, split_stamp, split_unit
from gaswatch.recordings.columns import MAX_COLUMNS, SENSOR, is_column_name
from gaswatch.recordings.comments import Comments
from gaswatch.recordings.numbers import numbers_in
from gaswatch.recordings.times import TIME_NAMES

MAX_TITLE_LINES = 100
SAMPLE_LINES = 2 * MAX_TITLE_LINES
_DELIMITERS = ";\t|, "
_BLANKS_OUTSIDE_DATES = re.compile(r"\s+(?![\s]|[0-9]{1,2}:[0-9]{2}|[AP]M\b)")
# Between blanks, any sentence could pass for a header.
_HEADER_WORD = re.compile(r"time|millis|mq[0-9]|\ba[0-9]|adc|volt|raw|value")
_EXPORT = re.compile(r"(?i)\W*entity.id\W+state\W+last.")
_ASSIGNED = re.compile(r'[^\W\d]\d*"? ?[:=]\D*\d')

_Places = Sequence[int]
NumberedLine = tuple[int, str]
_Lines = Iterable[NumberedLine]
_Rows = Iterator[tuple[int, list[str] | str]]
"""By line, a row or why it is none. That is empty for a line without values, such as a banner."""


def split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return _BLANKS_OUTSIDE_DATES.split(line.strip()) if delimiter == " " else line.split(delimiter)


@dataclass
class Table:
    """Cells between delimiters, from the line after `header_line`."""

    titles: list[str]
    stamped: bool
    delimiter: str = ","
    header_line: int = 0
    border: str = ""
    has_truth: bool = True
    is_from_node: bool = False

    def rows(self, lines: _Lines, _used: _Places, sensors: _Places) -> _Rows:
        width, needed = len(self.titles), max(sensors, default=0)
        for number, line in lines:
            stamp, text = split_stamp(line) if self.stamped else ("", line)
            cells = split(text.removeprefix(self.border), self.delimiter)
            if len(cells) != width:
                if len(cells) <= needed or any(map(str.strip, cells[width:])):
                    problem = f"{len(cells)} values where the header has {width}"
                    yield number, problem if numbers_in(cells) or ";" in text else ""
                    continue
                cells = cells[:width] + [""] * (width - len(cells))
            elif width == 1 and re.search(r"[^\W\d]{2} |\.\.|[*=]", text):
                yield number, ""
                continue
            cells.append(stamp)
            yield number, cells


class _Labelled(Table):
    """A sketch's lines. A row may be spread over several, as when each sensor has its own."""

    def __init__(self, sample: Sequence[Line], mapping: Mapping[str, str], stamped: bool) -> None:
        self._shape = Counter(line.shape for line in sample).most_common(1)[0][0]
        usual = next(line for line in sample if line.shape == self._shape)
        seen = Counter(field.label for line in sample for field in line.fields)
        # A label that never comes again ends in a counter, as `Sample 17` does.
        titles = {
            label: re.sub(r"[\W_]+[0-9]+\W*$", "", label) if times == 1 < len(sample) else label
            for label, times in seen.items()
        }
        # The usual line comes first, so that a column's number is its position on that line.
        first = [titles[field.label] for field in usual.fields[: MAX_COLUMNS + 1]]
        # A sketch's `CO ppm` is its own estimate, and no truth.
        super().__init__([it if usual.find(it) else "" for it in first], stamped, has_truth=False)
        others = [titles[label] for label, times in seen.items() if times > 1 or len(sample) < 8]
        for title in (*others[:MAX_COLUMNS], *mapping):
            is_new = normalise(title) not in map(normalise, self.titles)
            if is_new and any(line.find(title) for line in sample):
                self.titles.append(title)

    def rows(self, lines: _Lines, used: _Places, sensors: _Places) -> _Rows:
        row: dict[int, str] = {}
        width = len(self.titles)

        def ended() -> list[str] | str:
            """A status line may have a time of its own, and is no row for that."""
            is_row = any(at in row for at in sensors or used)
            cells = [row.pop(at, "") for at in range(width + 1)]
            return cells if is_row else ""

        for number, text in lines:
            line = parse_line(text)
            found = {
                at: whole if split_unit(whole := field.text + field.unit)[1] else field.text
                for at in used
                if (self.titles[at] or line.shape[: at + 1] == self._shape[: at + 1])
                and (field := line.find(self.titles[at] or at + 1))
            }
            if not found:
                yield number, ""
                continue
            if not row.keys().isdisjoint(found):
                yield number, ended()
            row = {width: line.stamp} | row | found
            if len(row) > len(used):
                yield number, ended()
        if row:
            yield number, "it is cut off" if ended() else ""


def read_table(
    sample: list[NumberedLine], rest: _Lines, comments: Comments, mapping: Mapping[str, str]
) -> tuple[Table | None, list[NumberedLine]]:
    """Returns the kind of table, if the sample holds any values, and the lines read so far.

    Those are the sample, unless the file is an export, which must be read to its end.
    """
    if not (export := list(dropwhile(lambda line: not _EXPORT.match(line[1]), sample))):
        return _find_table(sample, comments, mapping), sample
    header, *below = export
    changes = [line for line in below if not comments.is_comment(line[1])]
    return _entities_as_columns([header, *changes, *rest], mapping)


def _entities_as_columns(
    lines: list[NumberedLine], mapping: Mapping[str, str]
) -> tuple[Table, list[NumberedLine]]:
    """Home Assistant lists one entity's changes after another's. A state stands until the next."""
    first, header = lines[0]
    mark = next((it for it in ";\t" if it in header), ",")
    rows = (
        (number, split(line.strip(), mark)) for number, line in lines if not _EXPORT.match(line)
    )
    changes = sorted((it[2], number, it[0], it[1]) for number, it in rows if len(it) > 2)
    states = dict.fromkeys(sorted({entity for _, _, entity, _ in changes}), "")
    if len(states) == 1 and {"state", "2"} & set(map(normalise, mapping)):  # As a plain table.
        titles = _titles(header, mark)
        table = Table(titles, stamped=False, delimiter=mark, header_line=first, is_from_node=True)
        return table, lines
    merged = []
    for _, same_second in groupby(changes, lambda change: change[0][:19]):
        times, numbers, entities, values = zip(*same_second, strict=True)
        states.update(zip(entities, values, strict=True))
        merged.append((numbers[0], "\t".join([times[0], *states.values()])))
    titles = ["time", *states]
    table = Table(titles, stamped=False, delimiter="\t", header_line=first, is_from_node=True)
    return table, merged


def _find_table(
    sample: Sequence[NumberedLine], comments: Comments, mapping: Mapping[str, str]
) -> Table | None:
    remarks = {number: split_stamp(line)[1] for number, line in sample if comments.is_comment(line)}
    sample = [(number, line) for number, line in sample if number not in remarks]
    lines = [(number, split_stamp(line)[1]) for number, line in sample]
    # A table that is drawn with bars has one in front of its first cell.
    border = "|" * all(line.startswith("|") for _, line in lines if line.count("|") > 1)
    lines = [(number, line.removeprefix(border)) for number, line in lines]
    stamped = 2 * sum(bool(split_stamp(line)[0]) for _, line in sample) > len(sample)
    renamed = {normalise(old): normalise(new) for old, new in mapping.items() if not old.isdigit()}

    def names(titles: list[str]) -> list[str]:
        return [renamed.get(name, name) for name in map(normalise, titles)]

    # NumPy writes its header as a comment, so one may serve where no other line does.
    heads = [line for line in (*lines, *remarks.items()) if line[0] <= MAX_TITLE_LINES]
    for number, line in heads:
        for mark in _DELIMITERS[:-1]:
            found = names(titles := _titles(line, mark)) if mark in line else []
            if set(found) & set(TIME_NAMES) and any(map(SENSOR.fullmatch, found)):
                return Table(titles, stamped, mark, number, border)

    # No line names both a time and a sensor, so the rows must show what kind of file it is.
    counts = [[len(numbers_in(split(line, mark))) for mark in _DELIMITERS] for _, line in lines]
    votes = Counter(_DELIMITERS[found.index(max(found))] for found in counts if any(found))
    mark = max(_DELIMITERS, key=votes.__getitem__)
    rows = [(number, cells) for number, line in lines if numbers_in(cells := split(line, mark))]
    parsed = [values for _, line in lines if (values := parse_line(line))]
    labelled = sum(any(line.shape) for line in parsed)
    # A table's text may look like a label, as in `kitchen sensor 2,312`, but has no `:` or `=`.
    bare = sum(not _ASSIGNED.search("".join(cells[:2])) for _, cells in rows if mark != " ")
    if parsed and (not rows or (2 * labelled > len(parsed) and 2 * bare <= labelled)):
        return _Labelled(parsed, mapping, stamped)
    if not rows or rows[0][0] not in dict(lines[: MAX_TITLE_LINES + 1]):
        return None
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    first, cells = next((number, cells) for number, cells in rows if len(cells) == width)
    filled = max(at for at, cell in enumerate(cells) if cell.strip())
    headers = [
        (sum(map(is_column_name, names(titles))), number not in remarks, number, titles)
        for number, line in heads
        if number < first and (titles := _titles(line, mark))
        if filled < len(titles) <= width or any(map(SENSOR.fullmatch, names(titles)))
        if mark != " " or _HEADER_WORD.search(" ".join(names(titles)))
    ]
    _, _, number, titles = max(headers, default=(0, True, first - 1, [""] * width))
    return Table(titles, stamped, mark, number, border)


def _titles(line: str, delimiter: str) -> list[str]:
    titles = [title.strip() for title in split(line, delimiter)]
    while titles and not titles[-1]:
        titles.pop()
    return titles
