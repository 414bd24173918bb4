"""Numbers as spreadsheets write them."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from gaswatch.errors import UserError
from gaswatch.formats.text_lines import split_unit

_BLANKS = re.compile(r"(?i)-*|\?|#?n/?a|null|none|unknown|unavailable|err(or)?|ovf|#.+[!?]")
_TYPESET = str.maketrans("\u2212\uff0e", "-.", "\u00a0\u202f")
"""A minus sign, a full-width point, and the no-break spaces that only ever part thousands."""
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_LARGEST = {"mv": 10_000, "ohm": math.inf}
"""The units whose values run into thousands, each with a value that no sensor reaches."""
_UNCLEAR_MARK = (
    "could hold a decimal mark or a thousands separator. "
    "Save the file with one decimal mark and no thousands separators"
)


def numbers_in(cells: Iterable[str]) -> list[float]:
    """For a first look at a file: the cells that are numbers, with either decimal mark."""
    numbers = []
    for cell in cells:
        with suppress(ValueError):
            numbers.append(Numbers(";").read(cell))
    return list(filter(math.isfinite, numbers))


def _may_be_thousands(cell: str) -> bool:
    number, _unit = split_unit(cell.strip())
    return MAYBE_THOUSANDS.fullmatch(number) is not None


class Numbers:
    """Reads one file's numbers. A file keeps to one decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter, self._mark = delimiter, ""

    def reader_for(self, unit: str | None) -> Callable[[str], float]:
        """Returns the quickest way to read a column. What it rejects, `read` may still take."""
        if self._delimiter == ",":
            return float
        if unit in _LARGEST:
            return partial(self._read_large, _LARGEST[unit])
        return self.read

    def _read_large(self, largest: float, cell: str) -> float:
        """Refuses 3.900 mV, which may be strong gas, until the file has shown its decimal mark."""
        mark_before = self._mark
        number = self.read(cell)
        is_first_point = self._mark == "." and not mark_before
        if is_first_point and 1000 * number < largest and _may_be_thousands(cell):
            raise UserError(_UNCLEAR_MARK)
        return number

    def read(self, cell: str, is_count: bool = False) -> float:
        """NaN for a blank. A count, as of milliseconds, is seldom a fraction: 1.500 may be 1500."""
        if self._delimiter == ",":
            try:
                return float(cell)
            except ValueError:
                pass
        text = cell.strip() if cell.isascii() else cell.translate(_TYPESET).strip()
        text = split_unit(text)[0] if text[-1:] > "9" or text[-1:] == "%" else text
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            if _BLANKS.fullmatch(text):
                return math.nan
            raise ValueError("is not a number") from None
        if mark := "," if "," in text else "." if "." in text else "":
            # Semicolons are what spreadsheets use when the comma is the decimal mark.
            is_odd = is_count if self._delimiter == ";" else mark == "," and not self._mark
            if self._mark not in ("", mark) or (is_odd and MAYBE_THOUSANDS.fullmatch(text)):
                raise UserError(_UNCLEAR_MARK)
            self._mark = mark
        return number
