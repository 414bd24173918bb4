"""Makes frames of values that come one by one, at any pace, from boards that report no uptime."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from gaswatch.core.conditioning.pace import DESPIKE_WITHIN_S
from gaswatch.core.frames import FRAME_INTERVAL_S, SILENCE_S, Frame
from gaswatch.sources.pace import MIN_FRAME_S, SILENT_AFTER_INTERVALS, Pace

_MOST_VALUES_A_FRAME = 64


class _Input:
    def __init__(self, pace: Pace) -> None:
        self.pace = pace
        self.new: deque[float] = deque(maxlen=_MOST_VALUES_A_FRAME)
        self.value = math.nan

    def take(self, now: float) -> float:
        """The median of what is new, or else the last value until the input counts as silent."""
        if len(self.new) == 1:
            self.value = self.new.pop()
        elif self.new:
            numbers = [value for value in self.new if not math.isnan(value)]
            self.value = median(numbers) if numbers else math.nan
            self.new.clear()
        elif now >= self.pace.silent_at:
            self.value = math.nan
        return self.value


class FrameBuilder:
    """All times are the caller's. Call `take` whenever `due` has come."""

    def __init__(self, paces: Sequence[Pace], start_s: float = 0.0) -> None:
        self.due = math.inf
        self._inputs = [_Input(pace) for pace in paces]
        self._start_s = start_s
        self._last_at = math.inf
        """Until when this frame may wait for an input."""
        self._taken_at = -math.inf
        self._is_returning = True

    @property
    def interval_s(self) -> float:
        """Between frames, which is that of the quickest input that the latest frame had."""
        paces = [it.pace for it in self._inputs if it.pace.silent_at > self._taken_at]
        paces = paces or [it.pace for it in self._inputs if it.pace.is_known]
        return min((pace.interval_s for pace in paces), default=FRAME_INTERVAL_S)

    def silent(self, now: float) -> list[int]:
        return [index for index, it in enumerate(self._inputs) if now >= self._silent_at(it.pace)]

    def heard_at(self, index: int) -> float:
        return self._inputs[index].pace.heard_at

    def add(self, index: int, value: float, now: float) -> None:
        entry = self._inputs[index]
        self._is_returning |= now >= entry.pace.silent_at
        entry.pace.note(now)
        entry.new.append(value)
        # A value that stood for two frames would get a spike past the despiker, so a frame waits
        # for the inputs that are about to come, but never until another's next turn.
        wait_s = entry.pace.gap_s if entry.pace.gap_s < DESPIKE_WITHIN_S else DESPIKE_WITHIN_S
        if (last_at := now + 0.9 * wait_s) < self._last_at:
            self._last_at = last_at
        due = now
        for it in self._inputs:
            if not it.new and self._is_awaited(it, now):
                due = max(self._last_at, now)
                break
        self.due = max(due, self._taken_at + MIN_FRAME_S)

    def take(self, now: float) -> Frame:
        """It has no `powered_s`: only the values can show whether a silence was a power cut."""
        self._is_returning = False
        self.due, self._last_at, self._taken_at = math.inf, math.inf, now
        return Frame(now, tuple([it.take(now) for it in self._inputs]))

    def _silent_at(self, pace: Pace) -> float:
        """A slow input is given its usual time to send a first value."""
        if pace.heard_at == -math.inf and pace.is_known and pace.interval_s > SILENCE_S:
            return self._start_s + SILENT_AFTER_INTERVALS * pace.interval_s
        return pace.silent_at

    def _is_awaited(self, entry: _Input, now: float) -> bool:
        if now >= entry.pace.silent_at:  # They all start together, or come back together.
            return self._is_returning
        return entry.pace.heard_at + entry.pace.gap_s <= self._last_at
