"""Finds one input's number in the lines of a port, a topic or a file."""

from collections.abc import Sequence
from typing import Literal

from gaswatch.formats.senders import MYSENSORS_PAYLOAD, Sender
from gaswatch.formats.text_lines import Field, Line
from gaswatch.sources.pace import Pace
from gaswatch.sources.rewording import Rewording

_MOST_SENDERS = 32
_FORGOTTEN_AFTER_S = 1800.0  # Six times Tasmota's default period.


class Picker:
    """`selector` is a position from 1, or a label. It is empty for a line's only number."""

    def __init__(self, selector: int | str, sender: str | None, pace: Pace) -> None:
        self.selector, self.sender, self._pace = selector, sender and sender.lower(), pace
        self._rewording = Rewording()
        self._latest: dict[str, tuple[float, float]] = {}
        """The time and the number of each sender, where none was chosen. The latest is last."""
        self._is_mixed = False

    @property
    def is_reworded(self) -> bool:
        return self._rewording.is_standing_in

    @property
    def mixed_senders(self) -> list[str]:
        """The devices that take turns to give the number, if there are several."""
        return sorted(self._latest) if self._is_mixed else []

    def listens_to(self, sender: Sender | None) -> bool:
        if sender and not sender.sends_value and self.selector == MYSENSORS_PAYLOAD:
            return False
        return self.sender is None or (sender is not None and sender.name == self.sender)

    def find(self, line: Line, *, is_usual: bool) -> Field | None:
        """A position counts only in a line that `is_usual`."""
        if not self.selector:
            return line.fields[0] if len(line.fields) == 1 else None
        return line.find(self.selector) if is_usual or isinstance(self.selector, str) else None

    def accept(self, field: Field, line: Line, sender: Sender | None, now: float) -> bool:
        """Whether a field that was found is to be used. Of several devices, the highest is."""
        self._rewording.note_reading(field, line.fields, now, self._pace.gap_s)
        if self.sender or sender is None:
            return True
        # Six sensors with semicolons between them may look like MySensors by chance.
        if not sender.key and self.selector != MYSENSORS_PAYLOAD:
            return True
        self._note_sender(sender.name, field.number, now)
        if not self._is_mixed:
            return True
        return not any(number > field.number for _, number in self._latest.values())

    def stand_in(
        self, text: str, line: Line, taken: Sequence[Field], now: float
    ) -> Field | Literal["words"] | None:
        return self._rewording.stand_in(text, line.fields, taken, now, self._pace.gap_s)

    def _note_sender(self, name: str, number: float, now: float) -> None:
        """A number that only counts the messages never comes back, as a device's does."""
        latest = self._latest
        if name in latest and name != next(reversed(latest)):
            self._is_mixed = True
        latest.pop(name, None)
        latest[name] = now, number
        oldest = next(iter(latest))
        if len(latest) > _MOST_SENDERS or now - latest[oldest][0] > _FORGOTTEN_AFTER_S:
            del latest[oldest]
        if len(latest) == 1:
            self._is_mixed = False
