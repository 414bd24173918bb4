"""The life of one sensor: its phase, its heater, and what it has learned of clean air.

`phases.py` has the table of phases. Each change from one to another is made here.
"""

from statistics import fmean

from msgspec import Struct, field
from msgspec.structs import replace

from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.baseline import Baseline, Block, Lately
from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.cooling import was_interrupted, was_long_away
from gaswatch.core.conditioning.fall import BRIEF_S, Fall
from gaswatch.core.conditioning.gauge import Gauge, SensorCalibration, gauge_for
from gaswatch.core.conditioning.health import Sign
from gaswatch.core.conditioning.phases import (
    TO_GO,
    Climb,
    Fallen,
    FirstAir,
    FirstWarmUp,
    New,
    Phase,
    Watching,
    before_any_fall,
    phase_from,
    stored_from,
)
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.shortcuts import Shortcuts, after_long_silence
from gaswatch.core.conditioning.silence import SLOWEST_PACE_S, Silence
from gaswatch.core.conditioning.usual_air import room_to_rise
from gaswatch.core.conditioning.warmup import WARM_UP_S, WarmUp
from gaswatch.core.conditioning.wire import UNREADABLE, Sample
from gaswatch.core.frames import Channel
from gaswatch.core.memory import StoredBaseline
from gaswatch.core.physics import RAIL_FRACTION, log_conductance

_FIRST_SAMPLES = 3  # What the despiker needs, so that a spike is not taken for clean air.


class LifeMoment(Struct, gc=False, kw_only=True):
    """What a life is in the middle of."""

    warm_up: WarmUp
    silence: Silence = field(default_factory=Silence)
    unheard_s: float
    block: list[float]
    lately: Lately | None
    fall: Fall | None


class Life:
    """One that is `warm` has long been heated, and one that `starts_clean` is in clean air too."""

    def __init__(
        self,
        channel: Channel,
        stored: StoredBaseline | None,
        calibration: SensorCalibration,
        *,
        warm: bool,
        starts_clean: bool,
    ) -> None:
        self._channel, self._type = channel, sensor_type(channel.sensor_type)
        self.calibration, self._starts_clean = calibration, starts_clean
        self.phase = phase_from(stored)
        heated_s = stored.left[1] if stored and stored.left and not warm else WARM_UP_S
        self.warm_up = WarmUp(left_s=max(WARM_UP_S - heated_s, 0.0))
        self.left_at = _left_at(stored)
        """Its latest log_g while it was surely heated."""
        self._unheard_s = 0.0
        """The time since its last readable sample."""
        self._silence = Silence()
        self._block: list[float] = []
        """The log_gs since the baseline last learned."""
        self._gauge: Gauge | None = None

    def gauge(self) -> Gauge | None:
        """Its thresholds, which are worked out again whenever its clean air has changed."""
        baseline = self.phase.baseline
        if baseline is None:
            return None
        if self._gauge is None or self._gauge.air is not baseline.air:
            guessed = before_any_fall(self.phase).is_guessing
            self._gauge = gauge_for(baseline.air, self.calibration, self._channel, guessed=guessed)
        return self._gauge

    # What it stores, and takes up again.

    def stored(self) -> StoredBaseline | None:
        stored = stored_from(self.phase)
        if stored is None or self.left_at is None:
            return stored
        return replace(stored, left=(round(self.left_at, 2), round(self.warm_up.heated_s)))

    def calibrate(self, calibration: SensorCalibration) -> None:
        self.calibration, self._gauge = calibration, None

    def go_on_from(self, stored: StoredBaseline | None) -> None:
        """Take up a baseline that a person has changed. With None, the part has been replaced."""
        self.phase = phase_from(stored)
        self.left_at = _left_at(stored)
        self._block = []
        if stored is None:
            self.warm_up.came_on(0.0)

    def moment(self) -> LifeMoment:
        baseline = self.phase.baseline
        return LifeMoment(
            warm_up=self.warm_up,
            silence=self._silence,
            unheard_s=self._unheard_s,
            block=self._block,
            lately=baseline.lately if baseline else None,
            fall=self.phase.fall if isinstance(self.phase, Fallen) else None,
        )

    def resume(self, moment: LifeMoment) -> None:
        self.warm_up = moment.warm_up
        self._silence = moment.silence
        self._unheard_s = moment.unheard_s
        self._block = moment.block
        if self.phase.baseline and moment.lately:
            self.phase.baseline.resume(moment.lately)
        if isinstance(self.phase, Fallen) and moment.fall:
            self.phase.fall = moment.fall

    # What happens to it.

    def pass_time(self, sampling: Sampling) -> None:
        """Called for every sample, even one that is missing."""
        self._unheard_s += sampling.seconds
        self.warm_up.advance(sampling.seconds)
        if sampling.held or self._silence.lasted_s:
            self._silence.pass_time(sampling, held=self._channel.name in sampling.held)
        if sampling.power_came_on:
            self._power_came_on(sampling.powered_s)
        baseline = self.phase.baseline
        if baseline and (
            sampling.weather_shift or sampling.log_humidity != baseline.lately.log_humidity
        ):
            baseline.expect_weather(sampling.weather_shift, sampling.log_humidity)

    def take(self, sample: Sample, before: Sample | None, sampling: Sampling) -> Sign | None:
        """Take a sample, and return any sign of a lasting fault. `before` is the one before."""
        if sample.fault in UNREADABLE:
            if isinstance(self.phase, FirstAir):  # The guess has followed the wire there.
                self.phase, self.left_at = New(), None
            return None
        is_new_cycle = sample.is_cycled and not (before and before.is_cycled)
        if is_new_cycle and sample.log_g < self._cold_below():
            self.phase = New()  # Its clean air was taken at the top of a swing.
        if sample.fault == "floor":
            self._rest_on_floor(sample.log_g)
        if self._may_have_cooled(sample, before, sampling):
            self.warm_up.was_away(self.left_at, self._awaited_s)
            self._silence.forget()
        if self._silence.lasted_s or self._silence.change:
            self._follow_silence(sample)
        if self.warm_up.left_s or self.warm_up.doubt:
            self._follow_warm_up(sample, before, sampling)
        sign = None
        if isinstance(self.phase, Fallen):
            sign = self._follow_fall(self.phase, sample.log_g, sampling)
        if self.phase.fault is None:
            self._follow_heated(sample, before, sampling)
        self._unheard_s = 0.0
        return sign

    def learn(self, seconds: float, *, in_gas: bool, raised: bool) -> Sign | None:
        """Let the baseline follow the block of samples that has just ended."""
        log_gs, self._block = self._block, []
        phase, warm_up = self.phase, self.warm_up
        if not log_gs or not isinstance(phase, FirstWarmUp | Watching) or phase.baseline.on_floor:
            return None
        baseline, mean = phase.baseline, fmean(log_gs)
        block = Block(
            mean=mean,
            peak_to_peak=max(log_gs) - min(log_gs),
            seconds=seconds,
            gate_floor=self.calibration.gate_floor,
            in_gas=in_gas or self._is_past_gate(mean),
            raised=raised,
        )
        if isinstance(phase, FirstWarmUp):
            self.phase = phase.follow(block, warm_up.overshoot, is_warm=not warm_up.left_s)
        # A warm-up lifts a sensor, so then only a fall says anything of the air.
        elif not warm_up.left_s or (warm_up.is_switched_on and mean < baseline.ambient):
            baseline.follow(block, room_to_rise(self.calibration.warning_response))
        return "back_at_air" if baseline.ambient > baseline.usual.log_g - SAME_AIR else None

    # Its heater.

    def _power_came_on(self, powered_s: float | None) -> None:
        """`powered_s` is None where nobody knows whether the power was cut."""
        phase, warm_up = self.phase, self.warm_up
        if powered_s is None:
            warm_up.may_have_come_on(0.0, self.left_at, likely=phase.baseline is None)
            return
        if isinstance(phase, FirstWarmUp):
            # A new part is younger than its board's power, and its first air allows for that.
            powered_s = min(powered_s, warm_up.heated_s)
        warm_up.told_of_power(powered_s, self.left_at)
        if isinstance(phase, Fallen) and warm_up.left_s:
            phase.fall.excuse(warm_up.left_s + BRIEF_S)  # Its heater may have been mended.

    @property
    def _awaited_s(self) -> float:
        """The part of the time since its last sample in which its node was online."""
        return min(self._silence.lasted_s, self._unheard_s)

    def _may_have_cooled(self, sample: Sample, before: Sample | None, sampling: Sampling) -> bool:
        if before is None and self.warm_up.doubt is None:  # It is known to have started warm.
            return False
        gauge = self.gauge() if self.phase.has_air else None
        if before and was_interrupted(sample, before, gauge):
            return True
        return was_long_away(sample, sampling, self._unheard_s - self._silence.lasted_s)

    def _follow_silence(self, sample: Sample) -> None:
        self._silence.take(sample, self._channel)
        self.warm_up.wait_for_slow_node()
        if self._awaited_s >= SLOWEST_PACE_S:
            # The despiker still gives the value from before the silence.
            log_g = log_conductance(sample.raw, self._channel.load_kohm)
            self.phase = after_long_silence(self.phase, self.warm_up, log_g)

    def _follow_warm_up(self, sample: Sample, before: Sample | None, sampling: Sampling) -> None:
        warm_up, phase, silence = self.warm_up, self.phase, self._silence
        air = phase.baseline.air.today if isinstance(phase, Watching) else None
        warm_up.follow(sample.log_g, air, self._unheard_s, silence.stale_s)
        if warm_up.left_s and not warm_up.is_known_cold:
            shortcuts = Shortcuts(self._channel, warm_up, silence)
            self.phase = shortcuts.follow(phase, sample, before, sampling)
        if isinstance(phase, Watching) and not (warm_up.is_switched_on or warm_up.doubt):
            phase.baseline.expect_usual_air()

    # Its phases.

    def _follow_heated(self, sample: Sample, before: Sample | None, sampling: Sampling) -> None:
        """Take a sample in any phase but `Fallen`."""
        cold_below = self._cold_below()
        # Some parts start far too low.
        if sample.log_g < cold_below and self.warm_up.is_switched_on:
            was_low = before and before.fault not in UNREADABLE and before.log_g < cold_below
            if was_low or not self.phase.has_air:  # One low sample may be a spike.
                self._fall(sample.log_g)
            return
        self.left_at = sample.log_g
        if not self.phase.has_air:
            self.phase = self._take_first_air(sample, sampling)
        if sample.fault is None or sample.fault == "spiky":
            self._block.append(sample.log_g)

    def _fall(self, log_g: float) -> None:
        before = self.phase if isinstance(self.phase, FirstWarmUp | Watching) else New()
        self.phase = Fallen(before, Fall(log_g, excused_s=BRIEF_S))
        self._block = []

    def _follow_fall(self, fallen: Fallen, log_g: float, sampling: Sampling) -> Sign | None:
        ending = fallen.follow(log_g, self._unheard_s, self._type, in_gas_test=sampling.in_gas_test)
        if ending is None:
            return None
        self.phase = fallen.before
        if fallen.baseline and ending == "rose_in_gas":
            self.warm_up.end()
            fallen.baseline.fall_to(fallen.fall.lowest)
            return "rose_in_gas"
        if ending != "air_back":
            self.warm_up.came_on(fallen.fall.risen_s)
        return None

    def _take_first_air(self, sample: Sample, sampling: Sampling) -> Phase:
        """Guess clean air from this sample, less the gas that the others see."""
        if isinstance(self.phase, FirstAir):
            climb, samples_left = self.phase.climb, self.phase.samples_left
            climb.heated_s += self._unheard_s
        else:
            is_despiked = sampling.can_despike and not self._starts_clean
            if self._awaited_s > sampling.seconds:  # What follows a silence may be a leak's steps.
                is_despiked = False
            climb, samples_left = Climb(), _FIRST_SAMPLES if is_despiked else 1
        least, most = self._type.log_g_limits
        log_g = climb.without_gas(sample.log_g, least)
        if sample.fraction >= RAIL_FRACTION:  # No clean air is that conductive.
            log_g = min(log_g, most)
        elif self.warm_up.is_switched_on:
            samples_left -= 1
        level = log_g - sampling.gas_seen_by_peers
        air = level - TO_GO * self.warm_up.overshoot
        baseline = Baseline(StoredBaseline.at(air, zeroed=self._starts_clean), Lately(level))
        self._block = []
        if samples_left:
            return FirstAir(baseline, level, climb, samples_left)
        return Watching(baseline) if self._starts_clean else FirstWarmUp(baseline, level)

    def _rest_on_floor(self, log_g: float) -> None:
        baseline = self.phase.baseline
        if baseline and not baseline.on_floor and baseline.reference < log_g + SAME_AIR / 2:
            baseline.rest_on_floor(log_g)
            if isinstance(self.phase, FirstAir | FirstWarmUp):
                self.phase = FirstWarmUp(baseline, log_g)

    def _cold_below(self) -> float:
        gauge = self.gauge() if self.phase.has_air else None
        return gauge.cold_below if gauge else self._type.lowest_heated

    def _is_past_gate(self, log_g: float) -> bool:
        gauge = self.gauge()
        if gauge is None:
            return False
        quick = gauge.air.quick(gauge.air.rise(log_g, self.warm_up.overshoot))
        return self.calibration.corrected(quick) >= gauge.gate


def _left_at(stored: StoredBaseline | None) -> float | None:
    if stored is None:
        return None
    return stored.left[0] if stored.left else stored.ambient
