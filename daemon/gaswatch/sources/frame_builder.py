"""Makes frames of values that come one by one, at any pace, from boards that report no uptime.

A source may send only changes. While it is known to be online, its last value is *held*: it goes
into a frame every 2 s, as if it had been sent again.
"""

import math
from collections import deque
from collections.abc import Mapping
from statistics import median

from gaswatch.core.conditioning.pace import DESPIKE_WITHIN_S
from gaswatch.core.frames import FRAME_INTERVAL_S, SILENCE_S, SILENT_AFTER_INTERVALS, Frame
from gaswatch.sources.pace import MIN_FRAME_S, Pace

_MOST_VALUES_A_FRAME = 64
_HOLD_AFTER_INTERVALS = 2.5  # One lost message does not show that a source sends only changes.
_HOLD_AFTER_S = 1.5 * FRAME_INTERVAL_S  # The next reading has the time to take back a spike.
# A source that has always kept its pace has more likely lost its sensor than got a filter.
_REGULAR_IS_HELD_FOR_S = 3600.0


class _Input:
    def __init__(self, name: str, pace: Pace) -> None:
        self.name, self.pace = name, pace
        self.new: deque[float] = deque(maxlen=_MOST_VALUES_A_FRAME)
        self.value = math.nan
        self.standing = math.nan
        """The value to hold. It is NaN wherever a change may have been missed."""
        self.online_since: float | None = None
        self.was_offline = False
        """It has been, since its last value."""

    @property
    def sends_changes(self) -> bool:
        """Whether it is online, and no next value can be counted on."""
        return self.online_since is not None and (self.was_offline or not self.pace.is_regular)

    @property
    def held_from(self) -> float:
        pace = self.pace
        if self.online_since is None:
            return math.inf
        if self.sends_changes:
            return max(self.online_since + MIN_FRAME_S, pace.heard_at + _HOLD_AFTER_S)
        return self._last_word_at + _HOLD_AFTER_INTERVALS * pace.interval_s

    def is_held(self, now: float) -> bool:
        return not self.new and (self.sends_changes or now >= self.held_from)

    def held_value(self, now: float) -> float:
        is_too_old = now - self._last_word_at > _REGULAR_IS_HELD_FOR_S
        return math.nan if is_too_old and self.pace.is_always_regular else self.standing

    @property
    def _last_word_at(self) -> float:
        if self.pace.heard_at == -math.inf and self.online_since is not None:
            return self.online_since
        return self.pace.heard_at

    def take(self, now: float) -> float:
        """The median of what is new, or else the last value until the input counts as silent."""
        if len(self.new) == 1:
            self.value = self.new.pop()
        elif self.new:
            numbers = [value for value in self.new if not math.isnan(value)]
            self.value = median(numbers) if numbers else math.nan
            self.new.clear()
        elif self.is_held(now):
            self.value = self.held_value(now)
        elif now >= self.pace.silent_at:
            self.value = math.nan
        return self.value


class FrameBuilder:
    """All times are the caller's. Call `take` whenever `due` has come. `paces` are by sensor."""

    def __init__(self, paces: Mapping[str, Pace], start_s: float = 0.0) -> None:
        self._inputs = [_Input(name, pace) for name, pace in paces.items()]
        self._start_s = start_s
        self._new_due = math.inf
        """When the values that have come are to make a frame."""
        self._last_at = math.inf
        """Until when this frame may wait for an input."""
        self._taken_at = -math.inf
        self._holds_again_at = -math.inf
        self._is_returning = True

    @property
    def due(self) -> float:
        held_from = min([it.held_from for it in self._inputs], default=math.inf)
        return min(self._new_due, max(held_from, self._holds_again_at))

    @property
    def interval_s(self) -> float:
        """Between frames, which is that of the quickest input that the latest frame had."""
        if any(it.was_offline or it.is_held(self._taken_at) for it in self._inputs):
            return FRAME_INTERVAL_S
        paces = [it.pace for it in self._inputs if it.pace.silent_at > self._taken_at]
        paces = paces or [it.pace for it in self._inputs if it.pace.is_known]
        return min((pace.interval_s for pace in paces), default=FRAME_INTERVAL_S)

    def silent(self, now: float) -> list[int]:
        """The inputs that have no value, and are not merely between two."""
        return [index for index, it in enumerate(self._inputs) if self._is_silent(it, now)]

    def add(self, index: int, value: float, now: float) -> None:
        entry = self._inputs[index]
        self._is_returning |= now >= entry.pace.silent_at
        entry.pace.note(now)
        entry.new.append(value)
        entry.standing, entry.was_offline = value, False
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
        self._new_due = max(due, self._taken_at + MIN_FRAME_S)

    def let_stand(self, index: int, value: float) -> None:
        """The last value of an input, from whenever. It counts only while that is online."""
        self._inputs[index].standing = value

    def set_online(self, index: int, now: float, *, online: bool | None) -> None:
        """`online` is None once nothing can be heard of it."""
        entry = self._inputs[index]
        if online:
            entry.online_since = now if entry.online_since is None else entry.online_since
            return
        if online is None:
            # The long gaps between changes would let the last value stand for half an hour.
            if entry.sends_changes:
                entry.pace.fall_silent(now)
        else:
            entry.pace.fall_silent(now)
            # A slow source would be missed only minutes later, so a frame says it now.
            if not entry.sends_changes and self.interval_s > FRAME_INTERVAL_S:
                self._new_due = min(self._new_due, now)
            entry.was_offline = True
        entry.online_since = None

    def take(self, now: float) -> Frame:
        """It has no `powered_s`: only the values can show whether a silence was a power cut."""
        only_holds = self._new_due == math.inf
        self._holds_again_at = now + (FRAME_INTERVAL_S if only_holds else _HOLD_AFTER_S)
        self._is_returning = False
        self._new_due, self._last_at, self._taken_at = math.inf, math.inf, now
        held = frozenset([it.name for it in self._inputs if it.is_held(now)])
        return Frame(now, tuple([it.take(now) for it in self._inputs]), held=held)

    def _is_silent(self, entry: _Input, now: float) -> bool:
        pace = entry.pace
        if entry.is_held(now):
            return math.isnan(entry.held_value(now))
        if entry.was_offline:
            return True
        # A slow input is given its usual time to send a first value.
        if pace.heard_at == -math.inf and pace.is_known and pace.interval_s > SILENCE_S:
            return now >= self._start_s + SILENT_AFTER_INTERVALS * pace.interval_s
        return now >= pace.silent_at

    def _is_awaited(self, entry: _Input, now: float) -> bool:
        if entry.is_held(now):
            return False
        if now >= entry.pace.silent_at:  # They all start together, or come back together.
            return self._is_returning
        return entry.pace.heard_at + entry.pace.gap_s <= self._last_at
