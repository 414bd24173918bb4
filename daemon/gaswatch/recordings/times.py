"""A time column as seconds. What could be read in two ways is refused."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from gaswatch.errors import UserError
from gaswatch.recordings.dotted_clocks import HAS_DATE, with_colons
from gaswatch.recordings.numbers import Numbers

DateOrder = Literal["dmy", "mdy", "ymd"]

DAY_S = 86_400
SECONDS_IN = {
    "time_s": 1,
    "time_ms": 1e-3,
    "time_us": 1e-6,
    "time_ns": 1e-9,
    "time_min": 60,
    "time_h": 3600,
    "time_days": DAY_S,
}
TIME_NAMES = ("time_s", "time", *list(SECONDS_IN)[1:], "time_hh_mm", "time_mm_ss")
"""Of two time columns, the one that comes first here is used."""
EPOCH_FROM_S = 1e9
"""A count this high began in 1970, since no logger has run for 30 years."""
COMPACT_DATE = "20[0-9]{12}"

_EXCEL_1970_S = 25_569 * DAY_S
_CLOCK = re.compile(r"([0-9]{1,4}):([0-5]?[0-9])(?::([0-5]?[0-9]))?([.,][0-9]+|:[0-9]{3})?")
_COMPACT_DATE = re.compile(COMPACT_DATE)
_NUMBER = re.compile(r"[0-9]*[.,]?[0-9]+([eE]\+?[0-9]+)?")
_DAY_AND_MONTH = re.compile(r"\b(?<![./:-])([0-9]{1,2})([./-])([0-9]{1,2})\2([0-9]{2,4})\b")
_MINUTES_AND_FRACTION = re.compile(r"[ T][0-9]{1,2}:[0-9]{2}[.,][0-9]")
_NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)


class UnclearTimeError(UserError):
    """A written time that could be read in two ways."""


class Times:
    """Reads one file's times. A date with no offset counts as UTC."""

    def __init__(self, name: str, numbers: Numbers, order: DateOrder | None) -> None:
        self._name, self._number, self._order = name, numbers.read, order
        self._unit_s = SECONDS_IN.get(name)
        self._first_s: float | None = None
        self._latest_s, self._wrapped_s = 0.0, 0.0
        self._is_told, self._last_date = order is not None, ("", "")

    def read(self, cell: str, date: str = "") -> tuple[float, float | None]:
        """Seconds into the file, and since 1970 where the file has dates."""
        if self._unit_s:
            seconds = self._number(cell, self._unit_s < 1) * self._unit_s
            if self._name == "time_days" and seconds > _EXCEL_1970_S:
                seconds = round(seconds - _EXCEL_1970_S, 3)
            dated = seconds > EPOCH_FROM_S
        else:
            seconds, dated = self._written(cell.strip(), date.strip()), True
        if not -1e10 <= seconds <= 1e11:
            raise ValueError("is empty" if math.isnan(seconds) else "is centuries away")
        if self._name == "time_s":
            return seconds, None
        if self._first_s is None:
            self._first_s = seconds
        return round(seconds - self._first_s, 6), seconds if dated else None

    def _written(self, text: str, date: str) -> float:
        if text[4:17:3] in ("--T::", "-- ::"):  # ISO 8601, the usual case, needs no checks.
            return self._moment(text)
        if "." in text and text.count(":") < 2:
            text = with_colons(text)
        if _COMPACT_DATE.fullmatch(text):
            return self._moment(f"{text[:8]}T{text[8:]}")
        if _NUMBER.fullmatch(text):
            raise UnclearTimeError("is a number, and nothing gives its unit")
        if HAS_DATE.search(text):
            return self._moment(text)
        if re.fullmatch(r"[0-9]{5}([.,][0-9]*)?", date):
            raise UnclearTimeError(f"has the number {date} for its date. Save that column as dates")
        if date and self._name != "time_mm_ss":
            return self._moment(f"{re.split(r'[ T]0?0[:.]00', date)[0]} {text}")
        return self._without_date(text)

    def _without_date(self, text: str) -> float:
        clock = _CLOCK.fullmatch(text)
        if not clock:
            return self._unwrap(self._moment(text), DAY_S)
        first, second, fraction = int(clock[1]), int(clock[2]), float(f"0.{(clock[4] or '.')[1:]}")
        if clock[3] or (self._name == "time_hh_mm" and not clock[4]):
            return self._unwrap(first * 3600 + second * 60 + int(clock[3] or 0) + fraction, DAY_S)
        if clock[4] or self._name == "time_mm_ss":
            return self._unwrap(first * 60 + second + fraction, 3600)
        raise UnclearTimeError("could be hours and minutes, or minutes and seconds")

    def _unwrap(self, seconds: float, period_s: float) -> float:
        """A clock with no date starts again at midnight, or on the hour."""
        step_s = seconds + self._wrapped_s - self._latest_s
        if -period_s < step_s < -0.75 * period_s:
            self._wrapped_s += period_s
        elif self._wrapped_s and step_s > 0.75 * period_s:  # A repeated line from before it.
            return seconds + self._wrapped_s - period_s
        self._latest_s = seconds + self._wrapped_s
        return self._latest_s

    def _moment(self, text: str) -> float:
        if _MINUTES_AND_FRACTION.search(text):
            raise UnclearTimeError(
                "has lost its hours. Save the column with hours, minutes and seconds"
            )
        if re.search(r"[ T][0-9]{2}[.,][0-9]+$", text):  # Python would read `18.05` as 18:00:00.05.
            raise ValueError("needs a colon between its hours and minutes")
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._other_spelling(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

    def _other_spelling(self, text: str) -> datetime:
        from dateutil import parser  # Slow to import, and seldom needed.

        if re.search("[0-9]:[0-9]", text):  # A garbled time must not pass for a date.
            numeric = _DAY_AND_MONTH.search(text)
            order = self._order_of(*numeric.groups()) if numeric else None
            with suppress(ValueError, OverflowError):
                return parser.parse(
                    text,
                    dayfirst=order == "dmy",
                    yearfirst=order == "ymd",
                    default=_NO_DATE,
                    tzinfos=lambda _name, offset: offset or 0,  # A name such as IST is ambiguous.
                )
        raise ValueError("is not a date and time, such as 2026-03-01T14:05:00")

    def _order_of(self, first: str, mark: str, second: str, last: str) -> DateOrder | None:
        (first_before, last_before), self._last_date = self._last_date, (first, last)
        if len(last) == 2 and first == first_before and last != last_before and not self._is_told:
            raise UnclearTimeError("is either a year later, or has the year first")
        if self._order is None and int(first) != int(second):
            if int(first) <= 12 and int(second) <= 12 and mark != ".":
                raise UnclearTimeError("could be day first or month first")
            self._order = "mdy" if int(second) > 12 else "dmy"
        if self._order and int(first if self._order == "mdy" else second) > 12:
            raise UnclearTimeError(
                f"is not in the order {self._order}. Keep to one, and name that one"
            )
        return self._order
