"""A sensor's usual air, which follows seasons and ageing but cannot be led far by slow gas.

It falls freely, since that only makes the sensor keener. It rises slowly, and never past a cap.
"""

from statistics import median

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import DAMP_SPELL, DAY_S, HOUR_S, WEATHER

SETTLES_IN_S = 14 * DAY_S
"""Of quiet time. It is longer than a spell of weather or a burn-in, and shorter than a season."""
SAMPLE_EVERY_S = 4 * HOUR_S
"""Often enough to cover a day's swing, and seldom enough to keep the state file small."""
SAMPLES_A_DAY = round(DAY_S / SAMPLE_EVERY_S)

_SAMPLES = round(SETTLES_IN_S / SAMPLE_EVERY_S)
_SEASONS_PER_S = 0.007 / DAY_S  # A little more than an unheated room gains in spring.
_KEEPS_UP_WITHIN = 0.05  # Usual air this near to the median is the air of the same weeks.


class UsualAir(Struct, gc=False, kw_only=True):
    """Only quiet time counts here, in which the sensor is warm and no level stands."""

    log_g: float
    age_s: float = 0.0
    """The quiet time since it was started."""
    samples: tuple[float, ...] = ()
    """Today's air through the last `SETTLES_IN_S`, oldest first."""
    settled: float | None = None
    """What it was when it first reached that age."""
    log_humidity: float | None = None
    """The logarithm of the absolute humidity that goes with it, where that is reported."""

    @property
    def median(self) -> float:
        return median(self.samples) if self.samples else self.log_g

    @property
    def highest_of_last_day(self) -> float:
        return max(self.samples[-SAMPLES_A_DAY:], default=self.log_g)

    @property
    def may_yet_rise_by(self) -> float:
        """The most that it can still rise before it has settled."""
        if self.settled is not None:
            return 0.0
        return _SEASONS_PER_S * max(SETTLES_IN_S - self.age_s, 0.0)

    def follow(self, ambient: float, seconds: float, room: float) -> None:
        """Pass `seconds` at `ambient`. It may rise by `room` above what it settled on."""
        self._sample(ambient, seconds)
        target = self.median
        if self.settled is not None:
            target = min(target, self.settled + room)
        if target < self.log_g:
            self.log_g = target
        elif ambient < self.log_g + DAMP_SPELL:
            self.log_g = min(target, self.log_g + _SEASONS_PER_S * seconds)
        was_settling = self.age_s < SETTLES_IN_S
        self.age_s += seconds
        if was_settling and self.age_s >= SETTLES_IN_S:
            # An earlier cap stands until somebody insists on a new one.
            self.settled = self.log_g if self.settled is None else min(self.log_g, self.settled)

    def follow_humidity(self, log_humidity: float, seconds: float) -> None:
        """Keep a mean of the weeks that usual air stands for. It stops where usual air stops."""
        if self.median - self.log_g > _KEEPS_UP_WITHIN:
            return
        if self.log_humidity is None:
            self.log_humidity = log_humidity
        over_s = min(self.age_s + DAY_S, SETTLES_IN_S / 2)
        self.log_humidity += (log_humidity - self.log_humidity) * seconds / over_s

    def stay_near(self, ambient: float) -> None:
        """Air further below than weather goes is a new part, or shows that the old air was gas."""
        self.log_g = min(self.log_g, ambient + WEATHER)

    def _sample(self, ambient: float, seconds: float) -> None:
        if not self.samples:
            # The first air counts for a day, so that one open window is not the median.
            self.samples = (self.log_g,) * SAMPLES_A_DAY
        if self.age_s % SAMPLE_EVERY_S + seconds >= SAMPLE_EVERY_S:
            self.samples = (*self.samples, round(ambient, 3))[-_SAMPLES:]


def room_to_rise(warning_response: float) -> float:
    """How far usual air may rise, for a part that gives this much at its warning level.

    A typical part gets none. Only one so dull that the seasons would warn gets what they need.
    """
    return max(0.0, WEATHER - max(DAMP_SPELL, warning_response))
