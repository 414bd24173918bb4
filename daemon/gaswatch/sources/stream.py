"""The text of one origin: a serial port, a topic or a file."""

import math
from collections import deque
from collections.abc import Mapping

from gaswatch.formats.scaling import RAIL
from gaswatch.formats.senders import sender_of
from gaswatch.formats.text_lines import Field, parse_line
from gaswatch.sources.text_input import TextInput
from gaswatch.sources.usual_line import UsualLine

_SAMPLES = 12


class Stream:
    """`inputs` are those that read it, by their place in a frame. The port's `origin` is None."""

    def __init__(self, origin: str | None, inputs: Mapping[int, TextInput]) -> None:
        self.origin, self.inputs = origin, inputs
        self.samples: deque[str] = deque(maxlen=_SAMPLES)
        """The latest lines or messages."""
        self.sampled_at = -math.inf
        self.has_retained = False
        positions = [it.selector for it in inputs.values() if not it.picker.sender]
        self._usual = UsualLine(max((it for it in positions if isinstance(it, int)), default=0))

    def keep(self, text: str, now: float) -> None:
        self.samples.append(text)
        self.sampled_at = now

    def read(self, text: str, now: float) -> dict[int, float | None]:
        """The share of each input that the text is meant for, or None if it has none for it."""
        line, sender = parse_line(text), sender_of(text)
        # Only a port has banners, and no banner names its sender.
        is_usual = self.origin is not None or (bool(line) and self._usual.fits(line))
        found: dict[int, Field | None] = {
            index: it.picker.find(line, is_usual=is_usual or bool(it.picker.sender))
            for index, it in self.inputs.items()
            if it.picker.listens_to(sender)
        }
        taken = [field for field in found.values() if field]
        shares: dict[int, float | None] = {}
        for index, field in found.items():
            it = self.inputs[index]
            if field:
                if it.picker.accept(field, line, sender, now):
                    shares[index] = it.value(field)
            elif stand_in := it.picker.stand_in(text, line, taken, now):
                shares[index] = it.value(stand_in) if isinstance(stand_in, Field) else RAIL
            else:
                shares[index] = None
        return shares
