"""Tells a log's comments, which start with `#`, from its rows."""

import re
from collections import Counter
from collections.abc import Sequence

from gaswatch.formats.text_lines import split_stamp

# A spreadsheet saves a comment as a row: it may add quotes, and empty cells on either side.
_HASH = re.compile(r'[\s",;|]*(#.*)')
# What a spreadsheet writes for a value that it has lost, such as #N/A, #VALUE! or ########.
_LOST_VALUE = re.compile(r'(#N/?[ADV]|#[^\sa-z,;]+[!?])"?([,;|\t]|$)|#{3,}"?[,;|\t ]+"?[0-9]')
_NUMBERED = re.compile(r"#[0-9]")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.:]*")


class Comments:
    """Says which lines of one file are comments."""

    def __init__(self, sample: Sequence[str]) -> None:
        self._marks_rows = _marks_rows(sample)
        self.may_number_rows = False
        """Whether a row may start with a name such as `#2`, as a trial's can be."""

    def is_comment(self, line: str) -> bool:
        text = _from_hash(line)
        if not text or self._marks_rows:
            return False
        return not (self.may_number_rows and _NUMBERED.match(text))


def _from_hash(line: str) -> str:
    """Returns the line from the `#` that starts it, or nothing if it starts otherwise."""
    found = _HASH.match(split_stamp(line)[1])
    if not found or _LOST_VALUE.match(found[1]):
        return ""
    return found[1]


def _marks_rows(sample: Sequence[str]) -> bool:
    """Says whether `#` starts the rows themselves, as some sketches have it.

    Comments differ from each other. Rows are alike but for their numbers, and outnumber the rest.
    """
    with_numbers = [line for line in sample if _NUMBER.search(line)]
    marked = [text for line in with_numbers if (text := _from_hash(line))]
    shapes = Counter(_NUMBER.sub("0", text) for text in marked)
    most_alike = max(shapes.values(), default=0)
    unmarked = len(with_numbers) - len(marked)
    return most_alike > max(unmarked, 1)
