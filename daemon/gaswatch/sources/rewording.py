"""Follows a reading whose line changes its words, as many a sketch's does in gas.

    Gas level normal: 152
    Gas detected! Level: 820

Only once the usual line has stopped is another looked at. Then it is gas until shown otherwise.
"""

from collections import deque
from collections.abc import Sequence
from typing import Literal

from gaswatch.formats.quantities import other_quantity
from gaswatch.formats.text_lines import Field
from gaswatch.sources.line_topics import topic_of

ONLY_WORDS: Literal["words"] = "words"
"""Stands for lines that speak of gas, and have no reading."""

_LATE_AFTER_GAPS, _DUE_AFTER_GAPS = 1.5, 0.5
_LINES_TO_BELIEVE = 3  # A sketch's title comes once, and may well be "Gas leak alarm".
_CLEARLY_HIGHER = 1.5
_MOST_OWN_LABELS, _MOST_OTHERS = 4, 64


class Rewording:
    def __init__(self) -> None:
        self.is_standing_in = False
        """Other words than the usual ones have given the latest value."""
        self._read_at: float | None = None
        self._usual = Field("", "")
        self._position, self._width = 0, 0
        self._own_labels: deque[str] = deque(maxlen=_MOST_OWN_LABELS)
        self._others: dict[str, float] = {}
        """The latest number of each label that has come beside readings that were on time."""
        self._since_reading: dict[str, float] = {}
        self._lines_on_gas = 0

    def note_reading(self, field: Field, fields: Sequence[Field], now: float, gap_s: float) -> None:
        """The reading is where it should be, among the `fields` of its line."""
        was_on_time = not self._is_quiet_for(_LATE_AFTER_GAPS * gap_s, now)
        if was_on_time and len(self._others) < _MOST_OTHERS:
            self._others.update(self._since_reading)
        self._since_reading = {it.label: it.number for it in fields if it is not field}
        if field.label not in self._own_labels:
            self._own_labels.append(field.label)
        self._read_at, self._usual = now, field
        self._position, self._width = fields.index(field), len(fields)
        self.is_standing_in, self._lines_on_gas = False, 0

    def stand_in(
        self, text: str, fields: Sequence[Field], taken: Sequence[Field], now: float, gap_s: float
    ) -> Field | Literal["words"] | None:
        """What counts as the reading in a line that lacks it. Other inputs have `taken` theirs."""
        if len(self._since_reading) < _MOST_OTHERS:
            self._since_reading.update({it.label: it.number for it in fields})
        if not self._is_quiet_for(_DUE_AFTER_GAPS * gap_s, now):
            return None
        topic = topic_of(text, has_numbers=bool(fields))
        is_late = self._is_quiet_for(_LATE_AFTER_GAPS * gap_s, now)
        if topic == "housekeeping" or not (is_late or topic == "danger"):
            return None
        self._lines_on_gas += topic != "other" and not taken
        is_believed = is_late and self._lines_on_gas >= _LINES_TO_BELIEVE
        free = self._free(fields, taken)
        if own := next((it for it in free if it.label and it.label in self._own_labels), None):
            self.is_standing_in = False
            return own
        found: Field | Literal["words"] | None = None
        if self._read_at is None:
            found = max(free, key=lambda it: it.number, default=None) if is_believed else None
        elif topic != "other" or len(fields) == self._width:
            found = self._higher(fields, free, is_danger=topic == "danger")
        if found is None and is_believed and not taken:
            is_only_words = topic == "danger" or (topic == "gas" and not fields)
            found = ONLY_WORDS if is_only_words else None
        self.is_standing_in = self.is_standing_in or found is not None
        return found

    def _is_quiet_for(self, seconds: float, now: float) -> bool:
        return self._read_at is None or now - self._read_at > seconds

    def _free(self, fields: Sequence[Field], taken: Sequence[Field]) -> list[Field]:
        """Those that could be a sensor's output. A 0 or a 1 is a flag."""
        return [
            it
            for it in fields
            if not any(it is other for other in taken)
            and not other_quantity(f"{it.label} {it.unit}")
            and it.number > 0
            and it.text != "1"
        ]

    def _higher(
        self, fields: Sequence[Field], free: list[Field], *, is_danger: bool
    ) -> Field | None:
        """A lower number could end an alarm, and a familiar one is something else's."""
        higher = [it for it in free if it.number > self._usual.number]
        if len(fields) == self._width:
            in_place = fields[self._position]
            if in_place in higher and (is_danger or self._is_news(in_place)):
                return in_place
        return max(filter(self._is_news, higher), key=lambda it: it.number, default=None)

    def _is_news(self, field: Field) -> bool:
        """A label may have been learned while the reading flickered at the sketch's threshold."""
        return field.number > _CLEARLY_HIGHER * self._others.get(field.label, 0.0)
