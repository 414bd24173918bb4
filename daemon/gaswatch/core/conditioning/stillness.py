"""Whether a value that stands still is quiet air, the end of an ADC's range or a stuck sensor."""

from typing import Literal

from msgspec import Struct, field

from gaswatch.core.conditioning.extremes import Extremes
from gaswatch.core.frames import Channel

_ENOUGH_SAMPLES = 30  # Noise of a count or more never repeats one value so often.
_STILL_S = 120.0  # Nor for so long and a third as often, however slow the source.
_LEAST_STILL_S = 55.0  # A real cycled MQ-7 rests on one count for much of its hot phase.
_LEAST_REPEATS = 5  # A slow source may give one value a few times by chance.
_PINNED_S = 3600.0  # An ESP32 is too noisy to hold one value for so long, unless it is at its end.
# A quiet ADC rests on one count until the air has moved by one. Real room air took up to
# 2,200 hours for each unit of log_g that a count is worth, so half a day for a typical MQ-4.
_FROZEN_AFTER_S_PER_LOG_G = 4000 * 3600.0
# Air that has just been stirred by gas or steam is far less steady: a quarter of an hour at most.
_STIRRED_RESTS_S_PER_LOG_G = 40 * 3600.0
_USUAL_FILTER = 0.01  # A source that sends only changes may well wait for one of 0.05 V.
_WIDEST_ROUNDING = 0.0101  # Two decimals of a volt, behind a divider of five.
_LONGEST_HELD_S = 7 * 86400.0
_REMEMBERED_SAMPLES = 4 * _ENOUGH_SAMPLES
# Only noise turns back to a third value, as two in three of its samples do. A quiet ADC climbs, or
# flickers between two values.
_LIVELY_SHARE = 1 / 3

End = Literal["floor", "ceiling", "top", "plateau"]
"""Where an ADC's range may end. A `ceiling` is near an ESP32's default top. A `top` is another
ADC's, or where a climb was cut off. A `plateau` is a highest value that has long been too still."""


class Stillness(Struct, gc=False):
    """Its values are shares of the supply, as they came."""

    stuck_at: float | None = None
    """The value of a sensor that is stuck."""
    older: float | None = None
    newer: float | None = None
    rested_s: float = 0.0
    repeats: int = 0
    samples: int = 0
    """How many came before this rest, up to as many as are remembered."""
    turn_share: float = 0.0
    """The share of those that turned back to a third value."""
    extremes: Extremes = field(default_factory=Extremes)

    @property
    def has_rested(self) -> bool:
        return self.repeats >= _ENOUGH_SAMPLES

    def follow(self, raw: float, seconds: float, channel: Channel, *, held: bool) -> End | None:
        """Take a value, and say whether it rests where its ADC may end.

        A `held` value is only the last one again, from a source that sends changes.
        """
        older, newer = self.older, self.newer
        self.older, self.newer = newer, raw
        self.extremes.follow(raw, newer, seconds)
        if raw == newer:
            end = self._rest(raw, seconds, channel, held=held)
        else:
            end = None
            self._move(raw, older, newer)
        return "floor" if self._is_on_floor(raw, channel) else end

    def _move(self, raw: float, older: float | None, newer: float | None) -> None:
        if self.samples < _REMEMBERED_SAMPLES:
            self.samples = min(self.samples + self.repeats + 1, _REMEMBERED_SAMPLES)
        weight = 1 / self.samples
        self.turn_share *= (1 - weight) ** (self.repeats + 1)
        if older and newer and raw != older and (newer > older) != (raw > newer):
            self.turn_share += weight
        self.rested_s, self.repeats = 0.0, 0
        if raw != self.stuck_at:
            self.stuck_at = None

    def _rest(self, raw: float, seconds: float, channel: Channel, *, held: bool) -> End | None:
        self.repeats += 1
        self.rested_s += seconds
        if self.rested_s < _LEAST_STILL_S:
            return None
        near_ceiling = channel.may_be_ceiling(raw)
        if self.repeats >= _ENOUGH_SAMPLES // 3:
            pinned = near_ceiling and self.rested_s >= _PINNED_S and not held
            if pinned or self._noise_has_stopped() or self._is_frozen(raw, channel, held=held):
                self.stuck_at = raw
        if near_ceiling:
            return "ceiling"
        return self._top_end(raw, channel, held=held) if raw == self.extremes.highest else None

    def _is_on_floor(self, raw: float, channel: Channel) -> bool:
        if self.rested_s >= _STILL_S and channel.is_usual_floor(raw):
            return True
        # Noise lifts a value off its floor now and then, and a garbled one may lie below it.
        is_mostly_lowest = raw == self.extremes.lowest and self.extremes.at_lowest_s >= _STILL_S
        return (is_mostly_lowest or self.rested_s >= _PINNED_S) and channel.may_be_floor(raw)

    def _top_end(self, raw: float, channel: Channel, *, held: bool) -> End | None:
        """What it means that the value rests at the highest that it has had."""
        if self.repeats < _LEAST_REPEATS:
            return None
        if channel.may_be_top(raw):
            return "top"
        if held or channel.top_is == "sure":
            return None
        # A board may round its numbers, but a wider step than any rounding shows nothing of that.
        finest = self.extremes.finest_step or 0.0
        step = max(channel.adc_step, finest if finest <= _WIDEST_ROUNDING else 0.0)
        if self.extremes.was_cut_off(step):
            return "top"
        is_too_still = self.rested_s >= _STIRRED_RESTS_S_PER_LOG_G * _in_log_g(step, raw)
        return "plateau" if is_too_still and channel.top_is == "unknown" else None

    def _noise_has_stopped(self) -> bool:
        was_lively = self.samples >= _ENOUGH_SAMPLES and self.turn_share > _LIVELY_SHARE
        wait_s = _LEAST_STILL_S if self.has_rested else _STILL_S
        return was_lively and self.rested_s >= wait_s

    def _is_frozen(self, raw: float, channel: Channel, *, held: bool) -> bool:
        if not held:
            return self.rested_s > _FROZEN_AFTER_S_PER_LOG_G * _in_log_g(channel.adc_step, raw)
        step = max(channel.adc_step, self.extremes.finest_step or _USUAL_FILTER)
        return self.rested_s > min(
            _FROZEN_AFTER_S_PER_LOG_G * _in_log_g(step, raw), _LONGEST_HELD_S
        )


def _in_log_g(step: float, raw: float) -> float:
    """What a step of the value is worth at `raw`."""
    return step / max(raw * (1 - raw), step)
