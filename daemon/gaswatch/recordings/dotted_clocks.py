"""Times of day that are written with points, such as `12.00.00`, as in Finland and Denmark.

A date such as 14.05.25 has the same form, and `12.30` may be a decimal number.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

HAS_DATE = re.compile(r"[0-9][./-][0-9]+[./-][0-9]|[0-9]{8}|[a-z]{3}.*[0-9]{4}|-[a-z]{3}-", re.I)

_HOUR = r"(?:[01]?[0-9]|2[0-3])"
_CLOCK = re.compile(rf"(?<![0-9.:])({_HOUR})\.([0-5][0-9])\.([0-5][0-9])(?![0-9])")
_WITHOUT_SECONDS = re.compile(rf"(?<= )({_HOUR})\.([0-5][0-9])(?= ?[ap]m$|$)", re.I)
_AFTER_CLOCK = re.compile(r"([.,][0-9]+)?( ?[ap]m)?", re.I)
_DATE = re.compile(r"(?:0?[1-9]|[12][0-9]|3[01])\.(?:0[1-9]|1[0-2])\.(?!00)[0-9]{2}")
_FINNISH_AT = " klo "
"""It stands between the date and the time."""


def with_colons(text: str) -> str:
    """Returns a time, alone or beside its date, with colons for its points. Other text stays."""
    text = text.replace(_FINNISH_AT, " ")
    # A date comes before its time, so the last match is the time.
    for clock in [*_CLOCK.finditer(text), *_WITHOUT_SECONDS.finditer(text)][::-1]:
        before, after = text[: clock.start()], text[clock.end() :]
        is_alone = not before and _AFTER_CLOCK.fullmatch(after)
        if is_alone or HAS_DATE.search(before + after):
            return before + ":".join(clock.groups()) + after
    return text


def has_clock(text: str) -> bool:
    """Says whether the text could hold a time of day, with either mark."""
    return ":" in with_colons(text)


def may_be_dates(cells: Sequence[str]) -> bool:
    """Says whether a column could be dates as well as times of day."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if not filled or not all(map(_DATE.fullmatch, filled)):
        return False
    # The last part changes by itself if it is seconds, and never if it is a year.
    return not any(a != b and a[:-2] == b[:-2] for a, b in pairwise(filled))
