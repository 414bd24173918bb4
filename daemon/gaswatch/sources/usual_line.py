"""Tells a sketch's readings from its other lines, for inputs that are chosen by position."""

import re

from gaswatch.formats.text_lines import Line

_RUN, _LONGEST_RUN = 3, 30
_BANNER = re.compile(r"warm|heat|calibrat|wait|start|boot|version|\br[o0]\b|baud")


class UsualLine:
    """`Ro = 9.8` has a first number too, so a kind of line counts once it has kept on coming."""

    def __init__(self, width: int) -> None:
        """Only the first `width` values matter, since sketches add others when there is gas."""
        self._width = width
        self._usual: tuple[str, ...] | None = None
        self._latest: tuple[str, ...] = ()
        self._usual_count = self._run = 0

    def fits(self, line: Line) -> bool:
        shape = line.shape[: self._width]
        if shape != self._usual and _BANNER.search(" ".join(shape).replace("_", " ")):
            return False
        self._run = self._run + 1 if shape == self._latest else 1
        self._latest = shape
        if shape != self._usual and self._run >= self._run_needed(shape):
            self._usual, self._usual_count = shape, 0
        self._usual_count += shape == self._usual
        return shape == self._usual

    def _run_needed(self, shape: tuple[str, ...]) -> int:
        usual = self._usual or ()
        if shape[: len(usual)] == usual and (usual or shape == ("",) * self._width):
            return 1
        if usual[: len(shape)] == shape:  # The same line, without its last values.
            return _RUN
        return min(max(self._usual_count, _RUN), _LONGEST_RUN)
