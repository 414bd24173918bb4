"""Where things go in a report's chart of one gas. A Pi that only detects has no Matplotlib.

Each x is a percentage and each y a pixel, so it fits any width and its text keeps its size.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from gaswatch.core.events import Level
from gaswatch.fleet.wording import LEVEL_WORDS
from gaswatch.formats.words import number_text
from gaswatch.store.history_query import Summary

_LEAST_TOP_PPM = 10


class Chart:
    top, bottom = 22, 162

    def __init__(
        self,
        edges: Sequence[int],
        steps: Sequence[Summary],
        thresholds: Mapping[Level, float],
        moment: Callable[[float], str],
    ) -> None:
        """Step n lies between edges n and n + 1. `moment` words a time for the axis."""
        self._edges, self._steps = edges, steps
        peaks = (peak or 0 for step in steps for peak in (step.peak, step.test_peak))
        highest = max(_LEAST_TOP_PPM, *thresholds.values(), *peaks)
        decade = math.pow(10, math.floor(math.log10(highest)))
        self._top_ppm = top_ppm = math.ceil(highest / decade) * decade
        self.ppm_ticks = [(self._y(ppm), number_text(ppm)) for ppm in (0, top_ppm / 2, top_ppm)]
        times = {edges[len(steps) // 2]: "middle", edges[0]: "start", edges[-1]: "end"}
        self.time_ticks = [(self._x(time), anchor, moment(time)) for time, anchor in times.items()]
        self.thresholds = [
            (self._y(ppm), level, f"{LEVEL_WORDS[level]} {number_text(ppm)} ppm")
            for level, ppm in thresholds.items()
        ]
        self.has_test = any(step.test_peak is not None for step in steps)

    def marks(self) -> Iterator[tuple[float, float, str, float, float, float]]:
        """Each rectangle's x, width, class, y, height and opacity."""
        for (start, end), step in zip(pairwise(self._edges), self._steps, strict=True):
            place = self._x(start), self._x(end) - self._x(start)
            if (watched := step.watched_s / (end - start)) < 1:
                yield *place, "unwatched", self.top, self.bottom - self.top, 1 - 0.8 * watched
            for kind, peak in (("test", step.test_peak), ("reading", step.peak)):
                if peak:
                    yield *place, kind, self._y(peak), self.bottom - self._y(peak), 1
            if step.test_peak is not None:
                yield *place, "test", 1, 2, 1
            if step.level:
                kind, height = ("alarm", 10) if step.level > 1 else ("warning", 3)
                yield *place, kind, 16 - height, height, 1

    def _x(self, time: float) -> float:
        first, last = self._edges[0], self._edges[-1]
        return round(100 * (time - first) / (last - first), 2)

    def _y(self, ppm: float) -> float:
        return round(self.bottom - (self.bottom - self.top) * ppm / self._top_ppm, 1)
