"""What a sensor has learned of clean air. All values are in log_g.

- `ambient` is today's air. It follows the weather both ways.
- `low` is the lowest that `ambient` has lately been.
- `usual` is the air of the last weeks.
- `reference` is the air from which `usual` was started, at a zero or at the first start.

`clean_air.py` says how gas is measured against them.
"""

from math import exp, expm1
from statistics import median
from typing import Literal

from msgspec import Struct

from gaswatch.core.catalog import CLEARLY_GAS
from gaswatch.core.conditioning.clean_air import (
    DAY_S,
    HOUR_S,
    SAME_AIR,
    WEATHER,
    CleanAir,
)
from gaswatch.core.conditioning.usual_air import UsualAir
from gaswatch.core.memory import StoredBaseline

_FALL_TAU_S = 600.0  # A room's air is changed in about this time.
_RETURN_PER_S = 2.0 / HOUR_S  # A room that was aired to frost is damp again in half an hour.
_WEATHER_PER_S = 0.15 / HOUR_S  # One hour in a thousand rose faster for a real MQ-5.
_TRACE_PER_S = 0.02 / HOUR_S  # So that a trace of gas shows for a shift.
_LOW_PER_S = 0.2 / HOUR_S  # It keeps up with weather, and with nothing quicker.
_STEAM_SHARE = 1 / 3
_NEAR_USUAL = SAME_AIR / 2
_DRIFTED = 1.6  # Burn-in takes up to 0.6 from real parts, and a winter the rest.
_NOISE_BLOCKS = 15  # A spike or a puff spoils a few minutes, and not their median.
# How the one real MQ-4 in our data follows absolute humidity. A Figaro part gives 0.6, but a figure
# that is too high would hide gas.
_HUMIDITY_EXPONENT = 0.35


class Block(Struct, frozen=True, kw_only=True):
    """About a minute of one sensor's samples, and what the later stages made of them."""

    mean: float
    peak_to_peak: float
    seconds: float
    gate_floor: float
    """The least rise that counts as gas."""
    in_gas: bool
    """The gate is open."""
    raised: bool
    """A warning or an alarm stands, for whatever reason."""


class Lately(Struct, gc=False):
    """What only matters for some minutes, and so outlasts only a brief restart."""

    last_mean: float
    ranges: list[float] = []
    """The peak to peak of the latest blocks without gas."""
    expected: float = 0.0
    """A shift that the reported weather predicts, and that `ambient` has yet to follow."""
    log_humidity: float | None = None
    """The logarithm of the absolute humidity, while it is reported."""


class Baseline:
    """Each method that changes it ends by renewing `air`, which is all that a reading sees."""

    def __init__(self, stored: StoredBaseline, lately: Lately | None = None) -> None:
        self.ambient = stored.ambient
        self.low = stored.low
        self.reference = stored.reference
        self.usual = UsualAir(
            log_g=stored.usual,
            age_s=stored.age_s,
            samples=stored.quiet_air,
            settled=stored.settled,
            log_humidity=stored.usual_log_humidity,
        )
        self.noise = stored.noise
        self.in_gas_s = stored.in_gas_s
        self.zeroed = stored.zeroed
        self.on_floor = stored.on_floor
        self.lately = lately or Lately(stored.ambient)
        self._renew()

    def stored(self) -> StoredBaseline:
        return StoredBaseline(
            ambient=self.ambient,
            low=self.low,
            usual=self.usual.log_g,
            reference=self.reference,
            noise=self.noise,
            age_s=self.usual.age_s,
            quiet_air=self.usual.samples,
            settled=self.usual.settled,
            usual_log_humidity=self.usual.log_humidity,
            in_gas_s=self.in_gas_s,
            zeroed=self.zeroed,
            on_floor=self.on_floor,
        )

    def resume(self, lately: Lately) -> None:
        self.lately = lately
        self._renew()

    def follow(self, block: Block, room: float) -> None:
        """Learn from a block. Usual air may rise by `room`."""
        self.in_gas_s = self.in_gas_s + block.seconds if block.in_gas else 0.0
        if self._is_back_from_a_fall(block.mean):
            self.ambient = self.low = block.mean
            self.usual.log_g = self._former_air
        self._follow_ambient(block)
        if not block.raised:
            self.low += _LOW_PER_S * block.seconds
            self.usual.follow(self.ambient, block.seconds, room)
            if self.lately.log_humidity is not None:
                self.usual.follow_humidity(self.lately.log_humidity, block.seconds)
        self.low = min(self.low, self.ambient)
        self.usual.stay_near(self.ambient)
        if not block.in_gas:
            self._note_noise(block.peak_to_peak)
            # Of a reported change, keep what the sensor shows and has not yet been learned.
            self.lately.expected = median((0.0, self.lately.expected, block.mean - self.ambient))
        self._renew()

    def twice_seen(self, mean: float) -> float:
        """The higher of this block's mean and the last one's.

        So a fall counts a block late. It may be one wild sample, or a heater that is dying.
        """
        higher = max(mean, self.lately.last_mean)
        self.lately.last_mean = mean
        return higher

    def expect_weather(self, shift: float, log_humidity: float | None) -> None:
        """Move ahead of a reported change, but never so far that a false one looks like gas."""
        self.lately.expected = min(max(self.lately.expected + shift, -SAME_AIR), SAME_AIR)
        self.lately.log_humidity = log_humidity
        self._renew()

    def expect_usual_air(self) -> None:
        """Assume that an aired room has recovered while the power was off.

        If it has not, `ambient` falls again. No room explains a fall beyond all weather.
        """
        if self._former_air - WEATHER <= self.ambient < self.usual.log_g:
            self.ambient = self.lately.last_mean = self.usual.log_g
            self._renew()

    def fall_to(self, log_g: float) -> None:
        """Watch from far below the old air."""
        self.ambient = self.low = self.lately.last_mean = log_g
        self.usual.stay_near(log_g)
        self._renew()

    def rest_on_floor(self, log_g: float) -> None:
        """Clean air that has only been seen on an ADC's floor may lie anywhere below it."""
        self.on_floor = True
        self.start_from(log_g)

    def start_from(self, log_g: float) -> None:
        """Forget all air but this."""
        self.ambient = self.low = self.reference = log_g
        self.usual = UsualAir(log_g=log_g)
        self._renew()

    def _follow_ambient(self, block: Block) -> None:
        distance = self.twice_seen(block.mean) - self.ambient
        if block.mean > self.ambient:
            self.ambient = min(block.mean, self._highest_ambient(block))
        elif distance < 0:
            self.ambient -= distance * expm1(-block.seconds / _FALL_TAU_S)

    def _highest_ambient(self, block: Block) -> float:
        """How far today's air may rise in this block. The more it looks like gas, the less."""
        ambient, usual = self.ambient, self.usual.log_g
        quickly = ambient + _RETURN_PER_S * block.seconds
        like_weather = ambient + _WEATHER_PER_S * block.seconds
        # An aired room soon returns to its air of the last day, if that was near the usual.
        familiar = min(max(self.usual.highest_of_last_day, usual), usual + SAME_AIR)
        returned = min(quickly, familiar)
        if not (block.in_gas or block.raised):
            # The steam of a pan or a shower comes quickly too, but is well within the gate.
            steamy = min(quickly, usual + _STEAM_SHARE * block.gate_floor)
            return max(returned, steamy, like_weather)
        # What only brings the sensor back to that air is no gas, whatever it was taken for.
        if block.mean > familiar + _NEAR_USUAL:
            returned = ambient
        if block.raised:
            return max(returned, ambient)
        if block.mean - ambient >= CLEARLY_GAS or self.in_gas_s < HOUR_S:
            return max(returned, ambient + _TRACE_PER_S * block.seconds)
        return max(returned, like_weather)  # So faint, and for so long, it is likely new air.

    @property
    def _former_air(self) -> float:
        """The usual air before any deep fall. The median alone would not do: it may be slow gas."""
        usual = self.usual
        vouched = self.reference if usual.settled is None else usual.settled
        return min(usual.median, max(vouched, usual.log_g))

    def _is_back_from_a_fall(self, mean: float) -> bool:
        """Whether a sensor that fell far has long stood at its old air, as after a repair.

        If nothing shows that the old air was clean, this may be the same leak again. Its alarm
        then stands for a day.
        """
        was_clean = self.zeroed or self.usual.settled is not None
        if self.in_gas_s < (HOUR_S if was_clean else DAY_S):
            return False
        old_air = self._former_air
        has_fallen = self.ambient < old_air - WEATHER
        return has_fallen and old_air - SAME_AIR < mean < old_air + _NEAR_USUAL

    def _note_noise(self, peak_to_peak: float) -> None:
        ranges = self.lately.ranges
        ranges.append(peak_to_peak)
        del ranges[:-_NOISE_BLOCKS]
        if len(ranges) >= _NOISE_BLOCKS // 3:
            self.noise = median(ranges)

    def _renew(self) -> None:
        usual = self.usual
        today = self.ambient + self.lately.expected
        scale = min(usual.log_g, self.low)
        # A first air is only the air of one moment, which nobody chose. Until it has settled,
        # the plain reading goes by the highest usual air that may come of it.
        unsure = 0.0 if self.zeroed else usual.may_yet_rise_by
        self.air = CleanAir(
            today=today,
            usual=usual.log_g + unsure,
            scale=scale,
            gain=exp(self.ambient - scale),
            weather=expm1(self._weather_shift()),
            lowest=scale if usual.settled is None else min(scale, usual.settled),
            cold_below=min(self.low, usual.log_g + SAME_AIR) - WEATHER,
            reference=self.reference,
            followed=max(self.ambient - max(self.low, usual.log_g), 0.0),
            drift=min(_WEATHER_PER_S * max(self.in_gas_s - _FALL_TAU_S, 0.0), SAME_AIR),
            lasting_rise=usual.median - usual.log_g,
            noise=self.noise,
            fault=self._fault(),
            zeroed=self.zeroed,
            settling=usual.settled is None,
        )

    def _weather_shift(self) -> float:
        """How far the reported humidity puts clean air from usual.

        A report may be false. So it explains no more than today's air has really risen, and a dry
        one cannot make clean air count as gas.
        """
        if self.lately.log_humidity is None or self.usual.log_humidity is None:
            return 0.0
        shift = _HUMIDITY_EXPONENT * (self.lately.log_humidity - self.usual.log_humidity)
        risen = max(self.ambient - self.usual.log_g, 0.0)
        return min(max(shift, -SAME_AIR), risen)

    def _fault(self) -> Literal["floor", "risen", "drifted"] | None:
        if self.on_floor:
            return "floor"
        if self.in_gas_s > DAY_S:
            return "risen"
        if self.reference - self.usual.highest_of_last_day > _DRIFTED:
            return "drifted"
        return None
