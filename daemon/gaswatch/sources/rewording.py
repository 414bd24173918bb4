"""Follows a reading whose line changes its words, as many a sketch's does in gas.

    Gas level normal: 152
    Gas detected! Level: 820

Only once the usual line has stopped is another looked at. Then it is gas until shown otherwise.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import Literal

from gaswatch.formats.quantities import other_quantity
from gaswatch.formats.text_lines import Field, normalise
from gaswatch.sources.usual_line import BANNER

ONLY_WORDS: Literal["words"] = "words"
"""Stands for lines that speak of gas, and have no reading."""

_ALARMING = re.compile(
    r"detect|leak|alarm|alert|danger|warning|unsafe|hazard|evacuat|fire|\bhigh\b|\bbad\b|\bpoor\b"
)
_CALMING = re.compile(r"\b(no|not|off|false|ok|clear|normal|safe|threshold|limit|system)\b")
_LATE_AFTER_GAPS = 1.5
_DUE_AFTER_GAPS = 0.5
_WORDS_FOR_GAS = 3  # A sketch's title comes once, and may well be "Gas leak alarm".
_ROUNDS, _MOST_LABELS = 10, 64


class Rewording:
    def __init__(self) -> None:
        self._read_at: float | None = None
        self._usual = Field("", "")
        self._position, self._width = 0, 0
        self._own_labels: deque[str] = deque(maxlen=_ROUNDS)
        self._rounds: deque[set[str]] = deque(maxlen=_ROUNDS)
        """The labels that came with each of the last readings, or between it and the next."""
        self._this_round: set[str] = set()
        self._alarming_lines = 0

    def note_reading(self, field: Field, fields: Sequence[Field], now: float, gap_s: float) -> None:
        """The reading is where it should be, among the `fields` of its line."""
        if not self._is_quiet_for(_LATE_AFTER_GAPS * gap_s, now):
            self._rounds.append(self._this_round)
        self._this_round = {it.label for it in fields if it is not field}
        if field.label not in self._own_labels:
            self._own_labels.append(field.label)
        self._read_at, self._usual, self._alarming_lines = now, field, 0
        self._position, self._width = fields.index(field), len(fields)

    def stand_in(
        self, text: str, fields: Sequence[Field], taken: Sequence[Field], now: float, gap_s: float
    ) -> Field | Literal["words"] | None:
        """What counts as the reading in a line that lacks it. Other inputs have `taken` theirs."""
        if len(self._this_round) < _MOST_LABELS:
            self._this_round.update(it.label for it in fields)
        if not self._is_quiet_for(_DUE_AFTER_GAPS * gap_s, now):
            return None
        words = normalise(text[:200]).replace("_", " ")
        if BANNER.search(words):
            return None
        is_alarming = "{" not in text and _ALARMING.search(words) and not _CALMING.search(words)
        if not (is_alarming or self._is_quiet_for(_LATE_AFTER_GAPS * gap_s, now)):
            return None
        field = self._likeliest(fields, taken)
        if field and self._is_the_reading(field, is_alarming=bool(is_alarming)):
            return field
        if is_alarming and not taken and self._is_quiet_for(_LATE_AFTER_GAPS * gap_s, now):
            self._alarming_lines += 1
            return ONLY_WORDS if self._alarming_lines >= _WORDS_FOR_GAS else None
        return None

    def _is_quiet_for(self, seconds: float, now: float) -> bool:
        return self._read_at is None or now - self._read_at > seconds

    def _likeliest(self, fields: Sequence[Field], taken: Sequence[Field]) -> Field | None:
        companions = set.intersection(*self._rounds) if self._rounds else set()
        free = [
            it
            for it in fields
            if not any(it is other for other in taken)
            and it.label not in companions
            and not other_quantity(f"{it.label} {it.unit}")
            and it.number >= 0
        ]
        if len(fields) == self._width and fields[self._position] in free:
            return fields[self._position]
        return max(free, key=lambda it: it.number, default=None)

    def _is_the_reading(self, field: Field, *, is_alarming: bool) -> bool:
        """A lower number could end an alarm, so it needs a label that the reading has had."""
        if self._read_at is None:
            return is_alarming and field.number > 1  # As from a flag, such as "Alarm: 1".
        is_own = bool(field.label) and field.label in self._own_labels
        return is_own or field.number > self._usual.number
