"""The ways in which a warm-up that was only assumed is cut short.

    The sensor                                      Its warm-up
    Stands steady for nearly five minutes           Ends
    Is silent for longer than any node's pace       Ends
    Was surely still, and then climbs               Ends, since that is gas
    Is held at its first air for half a minute      Explains no rise, until the sensor sinks

None of them is for a sensor that is known to be cold.
"""

from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.phases import FirstAir, FirstWarmUp, Phase, Watching
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.silence import SLOWEST_PACE_S, Silence
from gaswatch.core.conditioning.steadiness import NEAR
from gaswatch.core.conditioning.warmup import WarmUp
from gaswatch.core.conditioning.wire import Sample
from gaswatch.core.frames import Channel
from gaswatch.core.physics import RAIL_FRACTION

_STEADY_S = 270.0  # It is judged every half minute, and so is known within five.


def after_long_silence(phase: Phase, warm_up: WarmUp, log_g: float) -> Phase:
    """The phase of a sensor whose first value has come later than any node's pace explains."""
    if not warm_up.is_known_cold:
        warm_up.end()
    if not isinstance(phase, FirstAir | FirstWarmUp):
        return phase
    if log_g > phase.level + NEAR:  # This is gas, and the air may have fallen unseen.
        return FirstWarmUp(phase.baseline, phase.level)
    return FirstWarmUp.guessed(phase.baseline, min(phase.level, log_g), warm_up.overshoot)


class Shortcuts:
    """It keeps nothing itself, and changes the `warm_up` that it is given."""

    def __init__(self, channel: Channel, warm_up: WarmUp, silence: Silence) -> None:
        self._channel, self._warm_up, self._silence = channel, warm_up, silence

    def follow(
        self, phase: Phase, sample: Sample, before: Sample | None, sampling: Sampling
    ) -> Phase:
        """Take a sample of a sensor that is warming, and return the phase that it is then in."""
        warm_up = self._warm_up
        if not self._may_be_pinned(sample, before):
            # Nothing was seen during a gap, so most of one earns no credit.
            warm_up.steadiness.add(sample.log_g, min(sampling.seconds, sampling.cools_within_s))
        if isinstance(phase, FirstAir | FirstWarmUp):
            return self._follow_guess(phase, sample)
        if isinstance(phase, Watching) and (self._is_steady() or self._has_climbed(sample)):
            warm_up.end()
        return phase

    def _follow_guess(self, phase: FirstAir | FirstWarmUp, sample: Sample) -> Phase:
        """A guess at clean air allows for overshoot, so it is made again when that changes."""
        warm_up, level, still_at = self._warm_up, phase.level, self._silence.still_at
        # One that has sunk was cold, and its level may still be far above clean air.
        if still_at is not None and self._has_climbed(sample) and not warm_up.steadiness.has_sunk:
            warm_up.end()
            level = min(level, still_at)
        elif self._is_steady() and self._is_unmoved(warm_up.steadiness.parts[-1].log_g, level):
            warm_up.end()
        elif warm_up.stood_at is None and self._stands(sample, level):
            warm_up.stood_at = sample.log_g
        elif warm_up.stood_at is not None and sample.log_g < warm_up.stood_at - NEAR:
            warm_up.stood_at = None  # That was the top of a warm-up.
        else:
            return phase
        return FirstWarmUp.guessed(phase.baseline, level, warm_up.overshoot)

    def _is_steady(self) -> bool:
        if self._warm_up.doubt:
            return False
        needed_s = SLOWEST_PACE_S if self._silence.is_held else _STEADY_S
        return self._warm_up.steadiness.steady_s >= needed_s

    def _is_unmoved(self, log_g: float, level: float) -> bool:
        """One that fell and then stopped may be cold, in a leak that makes up for its fall."""
        return abs(log_g - level) < NEAR and self._warm_up.steadiness.is_where_it_began(log_g)

    def _stands(self, sample: Sample, level: float) -> bool:
        silence, channel = self._silence, self._channel
        if not (silence.is_held and silence.is_long_for(sample, channel)):
            return False
        is_heated = sample.log_g >= sensor_type(channel.sensor_type).lowest_heated
        return is_heated and self._is_unmoved(sample.log_g, level)

    def _has_climbed(self, sample: Sample) -> bool:
        still_at = self._silence.still_at
        return still_at is not None and sample.log_g > still_at + SAME_AIR

    def _may_be_pinned(self, sample: Sample, before: Sample | None) -> bool:
        """Whether it may be steady only because the wire or the ADC can show nothing else."""
        if sample.fault or sample.fraction >= RAIL_FRACTION:
            return True
        if before is None or sample.raw != before.raw:
            return False
        return self._channel.may_be_floor(sample.raw) or self._channel.may_be_ceiling(sample.raw)
