"""Reads a recording as a stream of rows: see docs/recordings.md."""

import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from math import inf, isnan
from pathlib import Path
from typing import TextIO

from msgspec.structs import replace

from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.formats.text_lines import MAX_LINE_CHARS
from gaswatch.recordings import checkpoints
from gaswatch.recordings.columns import Columns, ReadOptions
from gaswatch.recordings.comments import Comments
from gaswatch.recordings.dotted_clocks import may_be_dates
from gaswatch.recordings.guess import Column
from gaswatch.recordings.hints import hint
from gaswatch.recordings.row_parser import row_parser
from gaswatch.recordings.tables import SAMPLE_LINES, NumberedLine, read_table
from gaswatch.recordings.times import SECONDS_IN, UnclearTimeError

# A garbled row comes alone. A run of them is a wrong unit or format, and skipping could hide gas.
MAX_BAD_ROWS_RUNNING = 2
MAX_REPEATED_ROWS = 200
_ROWS_BETWEEN_STEPS, _STEPS_SHOWN = 10, 20
_ROWS_FOR_HINT = 20_000


@contextmanager
def open_recording(path: Path, options: ReadOptions | None = None) -> Iterator["Recording"]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
        yield Recording(path, stream, options or ReadOptions())


class Recording:
    """Iterate once for the rows. `notes` then says what was passed over."""

    def __init__(self, path: Path, stream: TextIO, options: ReadOptions) -> None:
        self.path, self._options = path, options
        self._unended_line, self._lacks_memory = 0, False
        self._skipped, self._first_skip, self._banners, self._gaps = 0, "", 0, 0
        self._steps: deque[str] = deque(maxlen=_STEPS_SHOWN)
        self._recent: deque[list[str]] = deque(maxlen=MAX_REPEATED_ROWS + 1)
        self._comments: Comments | None = None  # The sample keeps them: one may be the header.
        rest = self._filled(stream)
        sample = list(islice(rest, SAMPLE_LINES))
        self._comments = Comments([line for _, line in sample])
        table, sample = read_table(sample, rest, self._comments, options.mapping)
        if table is None or any("\0" in title for title in table.titles):
            raise UserError(
                f"{path}: no header such as time_s,mq4_1_v,mq7_1_v, and no lines of numbers. "
                "Save it as CSV in UTF-8, with a name ending in .gz if it is compressed."
            )
        self._table, self._line_number = table, max(table.header_line, 1)
        try:
            self._columns = Columns(table.titles, options.mapping, table.has_truth, table.stamped)
            self.layout, self._parse = row_parser(table, self._columns, options)
        except UserError as error:
            raise self._error(str(error)) from None
        self._comments.may_number_rows = self._columns.starts_with_name
        sample = [line for line in sample if line[0] > table.header_line]
        sample = [line for line in sample if not self._passes_over(line[1])]
        self._lines = chain(sample, rest)
        self.gases = tuple(self._columns.truths)
        self._check_columns(sample)

    @property
    def notes(self) -> list[str]:
        columns, options = self._columns, self._options
        ignored = ", ".join(columns.titles[at] for at in columns.unknown if columns.titles[at])
        absent = ", ".join(key for key in options.mapping if not columns.chosen_by(key))
        is_unused = options.interval_s and columns.time_at is not None
        notes = [
            (ignored, f"ignored columns: {ignored}"),
            (absent, f"found no column to map for: {absent}"),
            (is_unused, "the file has its own times, so the interval that you gave is not used"),
            (self._lacks_memory, "its first row has no detector_memory, so it starts uncalibrated"),
            (self._skipped, f"skipped {_many(self._skipped, 'row')}, first at {self._first_skip}"),
            (self._steps, f"time runs on where the clock steps back: {', '.join(self._steps)}"),
            (self._banners, f"passed over {_many(self._banners, 'line')} with no readings"),
            (self._gaps, f"a sensor's value is missing in {_many(self._gaps, 'row')}"),
            (line := self._unended_line, f"line {line} has no line ending, and may be cut off"),
        ]
        return [f"{self.path}: {note}" for applies, note in notes if applies]

    def __iter__(self) -> Iterator[Row]:
        if (first := next(rest := self._sound_rows(), None)) is None:
            cause = self._first_skip or "there is nothing below the header"
            raise self._with_hint(f"no usable rows: {cause}")
        self._lacks_memory = checkpoints.COLUMN in self._columns.named and type(first) is Row
        rows = chain([first], rest)
        for row in rows if self.layout.raw else self._in_order(rows):
            self._gaps += isnan(sum(row.frame.values))
            yield row

    def _in_order(self, rows: Iterable[Row]) -> Iterator[Row]:
        runs: set[object] = set()
        run: object = ()
        recent = self._recent
        latest_s, stepped_at, step_s, shift_s, repeating = -inf, -inf, inf, 0.0, False
        for number, row in enumerate(rows):
            time_s = row.frame.time_s
            if (row.trial and row.run) != run:
                if (run := row.trial and row.run) in runs:
                    raise self._error("this trial was left before. Sort by trial, then by time")
                runs.add(run)
                shift_s = 0.0
            elif time_s > latest_s:
                step_s, repeating = min(time_s - latest_s, step_s), False
            elif repeating := (repeating or time_s < latest_s) and recent.count(recent[-1]) > 1:
                self._skip("it repeats an earlier line")
                continue
            elif time_s < latest_s:
                # A clock is set once in a while. Rows that are out of order step back often.
                if self.gases or step_s == inf or number - stepped_at < _ROWS_BETWEEN_STEPS:
                    raise self._error(
                        f"time runs backward, from {latest_s:g} s to {time_s:g} s. "
                        "Sort the rows, or name each run in a trial column"
                    )
                self._steps.append(f"line {self._line_number} ({latest_s - time_s:.10g} s)")
                shift_s, stepped_at = shift_s + latest_s + step_s - time_s, number
            latest_s = time_s
            if shift_s:
                row = replace(row, frame=replace(row.frame, time_s=round(time_s + shift_s, 6)))
            yield row

    def _sound_rows(self) -> Iterator[Row]:
        recent, bad_running, sensors = self._recent, 0, list(self._columns.units)
        for number, cells in self._table.rows(self._lines, self._columns.used, sensors):
            self._line_number = number
            if not cells:
                self._banners += 1
                continue
            try:
                if isinstance(cells, str):
                    raise ValueError(cells)
                recent.append(cells)
                if number == self._unended_line and _looks_cut(recent, max(sensors)):
                    raise ValueError("it is cut off")
                row = self._parse(cells)
            except UnclearTimeError as cause:
                raise self._with_hint(str(cause)) from None
            except UserError as cause:
                raise self._error(str(cause)) from None
            except ValueError as cause:
                self._skip(str(cause))
                if (bad_running := bad_running + 1) > MAX_BAD_ROWS_RUNNING:
                    raise self._with_hint(f"{cause}, and the rows before it are bad too") from None
            else:
                bad_running = 0
                yield row

    def _filled(self, stream: TextIO) -> Iterator[NumberedLine]:
        number = 0
        try:
            while line := stream.readline(MAX_LINE_CHARS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARS:
                    raise self._error(f"longer than {MAX_LINE_CHARS:,} characters", number)
                if "#" in line and self._passes_over(line):
                    continue
                if line.lstrip(' \t\n,;|"\x1a'):
                    self._unended_line = 0 if line[-1] == "\n" else number
                    yield number, line.rstrip("\n")
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            problem = f"the gzip data is damaged ({error}). Copy it again"
            raise self._error(problem, max(number, 1)) from None

    def _passes_over(self, line: str) -> bool:
        """Says whether the line is a comment, and counts it if so."""
        is_comment = self._comments is not None and self._comments.is_comment(line)
        self._banners += is_comment
        return is_comment

    def _check_columns(self, sample: list[NumberedLine]) -> None:
        columns, at = self._columns, self._columns.time_at
        if columns.lacks_sensors:
            raise self._with_hint("sensor columns need names such as mq4_1_v")
        if at is None and not self._options.interval_s:
            raise self._with_hint("no time_s or time column")
        if columns.time in SECONDS_IN and at in columns.mapped:
            cells = self._cells(sample, at)
            if cells and Column(columns.titles[at], cells).time_unit() not in (None, columns.time):
                raise self._with_hint(f"{columns.title(at)} does not look like {columns.time}")
        is_alone = columns.time in ("time", None) and "date" not in columns.named
        if at is not None and is_alone and may_be_dates(cells := self._cells(sample, at)):
            raise self._error(
                f"{columns.title(at)} {cells[0].strip()!r} could be a date or a time of day. "
                "Save each row's time with colons, such as 14:05:25"
            )

    def _cells(self, sample: list[NumberedLine], at: int) -> list[str]:
        """Returns one column of the sample."""
        rows = self._table.rows(sample, self._columns.used, list(self._columns.units))
        return [row[at] for _, row in rows if isinstance(row, list)]

    def _skip(self, cause: str) -> None:
        self._skipped += 1
        self._first_skip = self._first_skip or f"line {self._line_number}: {cause}"

    def _with_hint(self, problem: str) -> UserError:
        wanted = self._columns.used if self._recent else range(len(self._table.titles))
        ahead = self._table.rows(islice(self._lines, _ROWS_FOR_HINT), wanted, ())
        rows = [*self._recent, *(row for _, row in ahead if isinstance(row, list))]
        return UserError(f"{self._error(problem)} {hint(self._columns, rows, self._options)}")

    def _error(self, problem: str, line: int = 0) -> UserError:
        return UserError(f"{self.path}, line {line or self._line_number}: {problem}.")


def _looks_cut(rows: deque[list[str]], at: int) -> bool:
    """Cut before its decimal mark, a number shrinks tenfold or more. Cut after it, hardly."""
    above = rows[-min(len(rows), 2)][at]
    cell, whole_above = rows[-1][at].strip(), re.split("[.,]", above.strip())[0]
    return not cell or (cell.isdigit() and len(cell) < len(whole_above))


def _many(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
