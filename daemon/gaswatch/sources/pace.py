"""How often a board that has no clock of its own sends a value."""

import math
from collections import deque

from gaswatch.core.frames import (
    FRAME_INTERVAL_S,
    HEATER_CYCLE_S,
    LONGEST_CYCLE_S,
    SILENT_AFTER_INTERVALS,
    pace_suggests_cycle,
)
from gaswatch.store.pace_file import StoredPace

MIN_FRAME_S = 1.0
"""Values that come closer together share a frame."""
ESPHOME_DEFAULT_S, TASMOTA_DEFAULT_S = 60.0, 300.0

_LONGEST_LEARNED_S = 600.0
_GAPS = 5
_ALIKE, _ENOUGH_ALIKE = 0.2, 3
_ALWAYS_REGULAR = 30  # Gaps. Gas that comes or goes gives a few regular changes, and no more.


class Pace:
    def __init__(
        self,
        configured_s: float | None = None,
        stored: StoredPace | None = None,
        first_guess_s: float = ESPHOME_DEFAULT_S,
        may_pause: bool = False,
        *,
        is_periodic: bool = False,
    ) -> None:
        """A sketch that cycles a heater `may_pause` in a part of each cycle.

        A source that `is_periodic` has firmware that sends at a steady pace.
        """
        self.heard_at = self.silent_at = -math.inf
        self.gap_s = configured_s or (stored.interval_s if stored else first_guess_s)
        """The usual time between values."""
        self.pause_s = stored.pause_s if stored and may_pause else 0.0
        self._interval_s = max(self.gap_s, FRAME_INTERVAL_S)
        self._learns, self._may_pause = configured_s is None, may_pause
        self._gaps: deque[float] = deque([self.gap_s] if stored else [], maxlen=_GAPS)
        self.is_regular = is_periodic or configured_s is not None or stored is not None
        """Its latest values came at a steady pace."""
        self._regular_gaps = _ALWAYS_REGULAR if is_periodic or stored else 0
        self._counted_at = self._resumed_at = self._cycled_at = -math.inf

    @property
    def interval_s(self) -> float:
        """To publish and to judge silence by. It changes only when the pace clearly has."""
        return max(self._interval_s, self.pause_s / 2)

    @property
    def is_known(self) -> bool:
        return bool(self._gaps) or not self._learns

    @property
    def is_always_regular(self) -> bool:
        """It has kept that pace for so long that it does not seem to send only changes."""
        return self._regular_gaps >= _ALWAYS_REGULAR

    def stored(self) -> StoredPace:
        return StoredPace(self._interval_s, self.pause_s)

    def note(self, now: float) -> None:
        """A value has come."""
        if self._may_pause:
            self._look_for_pauses(now)
        if self._learns:
            self._learn(now)
        self.heard_at, self.silent_at = now, now + SILENT_AFTER_INTERVALS * self.interval_s

    def fall_silent(self, now: float) -> None:
        """It is known to have stopped."""
        self.silent_at = min(self.silent_at, now)

    def _learn(self, now: float) -> None:
        """By the median, since an outage is one long gap among short ones."""
        gap_s, gaps = now - self._counted_at, self._gaps
        if gap_s < MIN_FRAME_S:
            if not gaps:  # A burst says little, but silence is better noticed too soon.
                self.gap_s, self._interval_s = MIN_FRAME_S, FRAME_INTERVAL_S
            return
        self._counted_at = now
        if gap_s < math.inf:
            gaps.append(gap_s if gap_s < _LONGEST_LEARNED_S else _LONGEST_LEARNED_S)
            self.gap_s = sorted(gaps)[(len(gaps) - 1) // 2]
            self._judge_regularity()
            if not 0.7 < self.gap_s / self._interval_s < 1.2:
                self._interval_s = max(float(round(self.gap_s)), FRAME_INTERVAL_S)

    def _judge_regularity(self) -> None:
        """It stays as it is until enough gaps agree, or enough disagree."""
        alike = 0
        if self.gap_s < _LONGEST_LEARNED_S:
            alike = sum([abs(gap_s / self.gap_s - 1) < _ALIKE for gap_s in self._gaps])
        if alike >= _ENOUGH_ALIKE:
            self.is_regular = True
            self._regular_gaps += 1
        elif len(self._gaps) >= _ENOUGH_ALIKE + 1:
            self.is_regular, self._regular_gaps = False, 0

    def _look_for_pauses(self, now: float) -> None:
        """Two silences that end a heater cycle apart are the sketch's doing."""
        quiet_s = now - self.heard_at
        if quiet_s == math.inf:
            self._cycled_at = now
        elif SILENT_AFTER_INTERVALS * self._interval_s < quiet_s < LONGEST_CYCLE_S:
            if pace_suggests_cycle(now - self._resumed_at):
                self.pause_s, self._cycled_at = max(self.pause_s, round(quiet_s)), now
            self._resumed_at = now
        elif now - self._cycled_at > 4 * HEATER_CYCLE_S and quiet_s < HEATER_CYCLE_S:
            self.pause_s = 0.0
