"""How long one sensor's heater has been on, and how much of its response warming can explain."""

import math

from msgspec import Struct, field

from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.steadiness import Steadiness

WARM_UP_S = 1800.0
"""The real cold start has settled by then."""
SWITCH_ON_S = 120.0
"""Until then a sensor may read anything. Ten real ones climbed by up to 0.31 afterwards."""
PEAK_OVERSHOOT, _DECAY_FROM, _DECAY_TAU_S = 1.75, 2.3, 500.0
"""An envelope over the real cold start, which peaks at 1.6 within 90 s."""

_SHOWS_WITHIN_S = 60.0  # Real sensors that had cooled left `SAME_AIR` in half of this.
_SLOW_NODE_SENDS_IN_S = 70.0  # ESPHome reads a sensor once a minute unless it is told otherwise.
_UNMOVED, _UNMOVED_S = 0.08, 10.0  # In that time the real cold start climbs by twice this.
_STEADY_WITHIN, _STEADY_S = 0.05, 100.0  # The real cold start is never so steady while it is high.
_SMOOTH_S = _STEADY_S / 10


class Doubt(Struct, gc=False, kw_only=True):
    """The heater may have been off. Whether the sensor stays where it was will show it."""

    left_at: float | None
    """The sensor's log_g before the gap, if it had one."""
    if_warm_s: float
    """How long it has been heated if the heater stayed on."""
    if_cold_s: float
    """And if it did not."""
    shows_within_s: float
    age_s: float = 0.0
    was_away: bool = False
    """The sensor was seen to go, which a start of the daemon alone does not show."""


class Warming(Struct, frozen=True, gc=False):
    """A warm-up as it stood for one reading."""

    left_s: float
    overshoot: float
    """The most that warming alone could add to log_g."""
    is_steady: bool
    """The sensor is not moving as a warming one would."""


class WarmUp(Struct, gc=False):
    left_s: float
    doubt: Doubt | None = None
    smooth: float | None = None
    """The sensor's log_g, smoothed. It is only followed while the sensor warms."""
    steady_at: float = 0.0
    steady_s: float = 0.0
    """How long `smooth` has kept near `steady_at`."""
    is_known_cold: bool = False
    """This warm-up is more than an assumption, so nothing in `shortcuts.py` applies."""
    steadiness: Steadiness = field(default_factory=Steadiness)
    stood_at: float | None = None
    """The log_g at which a sensor with no known air was held, and above which no warm-up goes."""

    @property
    def heated_s(self) -> float:
        """Up to `WARM_UP_S`."""
        return WARM_UP_S - self.left_s

    @property
    def is_switched_on(self) -> bool:
        return self.heated_s >= SWITCH_ON_S or self.stood_at is not None

    @property
    def overshoot(self) -> float:
        """The most that warming alone could add to log_g now."""
        if not self.left_s or self.stood_at is not None:
            return 0.0
        return _overshoot_after(self.heated_s)

    def warming(self) -> Warming:
        return Warming(self.left_s, self.overshoot, self.steady_s >= _STEADY_S)

    def advance(self, seconds: float) -> None:
        if self.left_s:
            self.left_s = max(self.left_s - seconds, 0.0)
            if not self.left_s:
                self.is_known_cold = False
        if doubt := self.doubt:
            doubt.if_warm_s += seconds
            doubt.if_cold_s += seconds
            doubt.age_s += seconds

    def came_on(self, ago_s: float) -> None:
        """The heater is known to have come on so long ago."""
        self._start_again(ago_s)
        self.is_known_cold = self.left_s > 0

    def end(self) -> None:
        """The sensor has turned out to be warm."""
        self.came_on(WARM_UP_S)

    def was_away(self, left_at: float | None, back_for_s: float) -> None:
        """The sensor may have cooled. It has been online, with no value, for `back_for_s` since."""
        self.may_have_come_on(back_for_s, left_at, likely=False)
        assert self.doubt
        self.doubt.was_away = True

    def may_have_come_on(self, ago_s: float, left_at: float | None, *, likely: bool) -> None:
        """The heater may have been off until `ago_s` ago, when the sensor had read `left_at`.

        If that is `likely`, as after a power cut, assume it. Otherwise assume that it stayed on.
        The next minute settles it: a sensor that reads as it did before the gap has not cooled.
        """
        doubt = self.doubt or Doubt(
            left_at=left_at,
            if_warm_s=self.heated_s,
            if_cold_s=ago_s,
            shows_within_s=_SHOWS_WITHIN_S if likely else _UNMOVED_S,
        )
        doubt.if_cold_s = ago_s
        if likely:
            self._start_again(ago_s)
        self.doubt = doubt

    def told_of_power(self, powered_s: float, left_at: float | None) -> None:
        """The board says that its power came on so long ago. Its heaters may have their own."""
        self.may_have_come_on(powered_s, left_at, likely=True)
        self.is_known_cold = self.left_s > 0

    def wait_for_slow_node(self) -> None:
        """The value is only held, so the node may not have read its sensor again yet."""
        if self.doubt and self.doubt.was_away:
            self.doubt.shows_within_s = _SLOW_NODE_SENDS_IN_S

    def follow(self, log_g: float, air: float | None, seconds: float, stale_s: float) -> None:
        """Take a sample, which may have been read `stale_s` ago.

        `air` is the log_g of clean air, where that is more than a guess.
        """
        if self.doubt:
            self._settle(self.doubt, log_g)
        if not self.left_s:
            return
        self._note_movement(log_g, seconds)
        is_steady = self.steady_s >= _STEADY_S
        if air is not None and is_steady and self._is_unlike_warming(log_g - air, stale_s):
            self.end()

    def _start_again(self, ago_s: float) -> None:
        self._count_from(ago_s)
        self.steadiness, self.stood_at = Steadiness(), None

    def _count_from(self, ago_s: float) -> None:
        self.left_s = max(WARM_UP_S - ago_s, 0.0)
        self.doubt = self.smooth = None
        self.steady_s = 0.0
        if not self.left_s:
            self.is_known_cold = False

    def _settle(self, doubt: Doubt, log_g: float) -> None:
        moved = math.inf if doubt.left_at is None else abs(log_g - doubt.left_at)
        if moved > _UNMOVED:
            doubt.shows_within_s = max(doubt.shows_within_s, _SHOWS_WITHIN_S)
        if moved >= SAME_AIR:
            self._start_again(doubt.if_cold_s)
        elif doubt.age_s >= doubt.shows_within_s:
            self._count_from(max(doubt.if_warm_s, doubt.if_cold_s))

    def _is_unlike_warming(self, offset: float, stale_s: float) -> bool:
        """Whether it is in gas, or in clean air while a cold sensor would still be far above it."""
        if offset > _overshoot_after(self.heated_s - stale_s):
            return True
        return abs(offset) < SAME_AIR and self.overshoot > 4 * SAME_AIR

    def _note_movement(self, log_g: float, seconds: float) -> None:
        if self.smooth is None:
            self.smooth = self.steady_at = log_g
            return
        self.smooth += (log_g - self.smooth) * min(seconds / _SMOOTH_S, 1.0)
        self.steady_s += seconds
        if abs(self.smooth - self.steady_at) > _STEADY_WITHIN:
            self.steady_at, self.steady_s = self.smooth, 0.0


def _overshoot_after(heated_s: float) -> float:
    return min(PEAK_OVERSHOOT, _DECAY_FROM * math.exp(-heated_s / _DECAY_TAU_S))
