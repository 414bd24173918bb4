"""Whether a value that stands still is quiet air, the end of an ADC's range or a stuck sensor."""

from typing import Literal

from msgspec import Struct

from gaswatch.core.frames import Channel

_ENOUGH_SAMPLES = 30  # Noise of a count or more never repeats one value so often.
_STILL_S = 120.0  # Nor for so long and a third as often, however slow the source.
_LEAST_STILL_S = 55.0  # A real cycled MQ-7 rests on one count for much of its hot phase.
_PINNED_S = 3600.0  # An ESP32 is too noisy to hold one value for so long, unless it is at its end.
# A quiet ADC rests on one count until the air has moved by one. Real room air took up to
# 2,200 hours for each unit of log_g that a count is worth, so half a day for a typical MQ-4.
_FROZEN_AFTER_S_PER_LOG_G = 4000 * 3600.0
_REMEMBERED_SAMPLES = 4 * _ENOUGH_SAMPLES
# Only noise turns back to a third value, as two in three of its samples do. A quiet ADC climbs, or
# flickers between two values.
_LIVELY_SHARE = 1 / 3

End = Literal["floor", "ceiling"]
"""Where an ADC's range may end."""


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

    @property
    def has_rested(self) -> bool:
        return self.repeats >= _ENOUGH_SAMPLES

    def follow(self, raw: float, seconds: float, channel: Channel, *, held: bool) -> End | None:
        """Take a value, and say whether it rests where its ADC may end."""
        older, newer = self.older, self.newer
        self.older, self.newer = newer, raw
        if raw == newer:
            return self._rest(raw, seconds, channel)
        if self.samples < _REMEMBERED_SAMPLES:
            self.samples = min(self.samples + self.repeats + 1, _REMEMBERED_SAMPLES)
        weight = 1 / self.samples
        self.turn_share *= (1 - weight) ** (self.repeats + 1)
        if older and newer and raw != older and (newer > older) != (raw > newer):
            self.turn_share += weight
        self.rested_s, self.repeats = 0.0, 0
        if raw != self.stuck_at:
            self.stuck_at = None
        return None

    def _rest(self, raw: float, seconds: float, channel: Channel) -> End | None:
        self.repeats += 1
        self.rested_s += seconds
        if self.rested_s >= _STILL_S and channel.is_floor(raw):
            return "floor"
        on_ceiling = self.rested_s >= _LEAST_STILL_S and channel.may_be_ceiling(raw)
        if self.repeats >= _ENOUGH_SAMPLES // 3:
            pinned = on_ceiling and self.rested_s >= _PINNED_S
            if pinned or self._noise_has_stopped() or self._is_frozen(raw, channel.adc_step):
                self.stuck_at = raw
        return "ceiling" if on_ceiling else None

    def _noise_has_stopped(self) -> bool:
        was_lively = self.samples >= _ENOUGH_SAMPLES and self.turn_share > _LIVELY_SHARE
        wait_s = _LEAST_STILL_S if self.has_rested else _STILL_S
        return was_lively and self.rested_s >= wait_s

    def _is_frozen(self, raw: float, adc_step: float) -> bool:
        one_count = adc_step / max(raw * (1 - raw), adc_step)
        return self.rested_s > _FROZEN_AFTER_S_PER_LOG_G * one_count
