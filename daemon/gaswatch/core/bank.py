"""The sensors of one type: their baselines, their vote and its FDS gate."""

import math
from collections.abc import Sequence
from statistics import median

from gaswatch.core.baseline import Baseline
from gaswatch.core.health import Health, is_calm
from gaswatch.core.memory import Memory
from gaswatch.core.physics import HIGHEST_CLEAN_LEVEL
from gaswatch.core.sensor import Sensor
from gaswatch.core.warmup import unexplained

# Samples further apart than this each stand for themselves.
DESPIKE_WITHIN_S = 10.0
_BLOCK_S = 60.0
# Nothing was seen during a gap, so a baseline gets no credit for most of it.
_LONGEST_BLOCK_S = 600.0
_PAIR_TOLERANCE = 0.15
_SPIKE = 0.1
_GATE_CLOSES_AT = 0.8  # Of where it opens, so that a faint response does not flicker.


def vote(responses: Sequence[float]) -> float:
    """The median. Two cannot outvote each other, so if they differ much the higher leads."""
    ordered = sorted(responses)
    middle = len(ordered) // 2
    if len(ordered) % 2:
        return ordered[middle]
    low, high = ordered[middle - 1], ordered[middle]
    return max((low + high) / 2, high - _PAIR_TOLERANCE)


class Bank:
    def __init__(self, sensor_type: str, sensors: Sequence[Sensor], starts_clean: bool) -> None:
        self.sensor_type = sensor_type
        self.sensors = sensors
        self.voters: list[Sensor] = []
        self.response: float | None = None
        """The vote; None with no usable sensor."""
        self.gate = 0.0
        self.past_gate = False
        self.sampled_at_s: float | None = None
        self.interval_s = 0.0
        """Between the last two samples."""
        self._checks_left = 0 if starts_clean else 3
        self._health: list[Health] = []
        self._calm = False
        self._block_start_s = 0.0

    def restore(self, memory: Memory) -> None:
        for sensor in self.sensors:
            stored = memory.baselines.get(sensor.key)
            sensor.baseline = None if stored is None else Baseline(stored)
            sensor.start_block()
        self._health = [Health(sensor, sensor.key in memory.numb) for sensor in self.sensors]
        self._calm = False

    def numb_keys(self) -> list[str]:
        pairs = zip(self.sensors, self._health, strict=True)
        return [sensor.key for sensor, health in pairs if health.ignored_gas]

    def sample(self, values: Sequence[float], now: float, excess: float) -> None:
        """`excess` is the conductance that warm-up explains."""
        first = self.sampled_at_s is None
        self.interval_s = 0.0 if self.sampled_at_s is None else now - self.sampled_at_s
        self.sampled_at_s = now
        despike = self.interval_s <= DESPIKE_WITHIN_S
        live = []
        for sensor in self.sensors:
            sensor.read(values[sensor.index], despike)
            if not sensor.dead:
                live.append(sensor)
        if self._checks_left:
            self._check_first_guesses(despike)
        for sensor in live:
            baseline = sensor.baseline or self._guess_baseline(sensor)
            sensor.offset = offset = sensor.level - baseline.ambient
            sensor.response = sensor.corrected(unexplained(offset, excess) if excess else offset)
        self._vote(live, now)
        if first:
            self._block_start_s = now
            self._set_gate()
        gate = _GATE_CLOSES_AT * self.gate if self.past_gate else self.gate
        self.past_gate = self.response is not None and self.response >= gate

    def _vote(self, live: list[Sensor], now: float) -> None:
        responses = [sensor.response for sensor in live]
        was_calm, self._calm = self._calm, all(map(is_calm, self.sensors))
        if was_calm and self._calm:  # Nearly every frame, and no verdict can change in it.
            self.response = vote(responses)
            return
        middle = median(responses) if len(live) >= 3 else None
        for health in self._health:
            health.judge(live, middle, now)
        # A doubtful sensor is better than none. A shorted one would only raise a false alarm.
        self.voters = [sensor for sensor in live if not sensor.fault] or [
            sensor for sensor in live if sensor.fault != "shorted"
        ]
        self.response = vote([sensor.response for sensor in self.voters]) if self.voters else None

    def learn(self, now: float, warming: bool, cold: bool) -> None:
        """Once a minute, let the baselines follow what the sensors did in that minute."""
        if now - self._block_start_s < _BLOCK_S:
            return
        seconds = min(now - self._block_start_s, _LONGEST_BLOCK_S)
        self._block_start_s = now
        live = [sensor for sensor in self.sensors if not sensor.dead and sensor.block_count]
        for health in self._health:
            health.judge_block(live)
        self._calm = False
        in_gas = self.response is not None and self.response >= self.gate
        for sensor in live:
            if cold or sensor.baseline is None or sensor not in self.voters:
                continue
            level = sensor.block_sum / sensor.block_count
            if warming:
                sensor.baseline.follow_warm_up(level)
            elif in_gas or level - sensor.baseline.ambient >= sensor.gate:
                sensor.baseline.follow_gas(level, seconds)
            else:
                peak_to_peak = sensor.block_high - sensor.block_low
                sensor.baseline.follow_clean_air(level, peak_to_peak, seconds)
        for sensor in self.sensors:
            sensor.start_block()
        self._set_gate()

    def _set_gate(self) -> None:
        for sensor in self.sensors:
            sensor.set_gate()
        self.gate = median(sensor.gate for sensor in self.voters or self.sensors)

    def _guess_baseline(self, sensor: Sensor) -> Baseline:
        """A sensor that joins late must not take the gas that the others see for clean air."""
        level = sensor.level - max(self.response or 0.0, 0.0)
        highest = HIGHEST_CLEAN_LEVEL.get(self.sensor_type, math.inf)
        baseline = Baseline.first_guess(min(level, highest))
        if not sensor.railed:
            sensor.baseline = baseline
        return baseline

    def _check_first_guesses(self, despike: bool) -> None:
        """The first sample may have been a spike, which a median of three would show."""
        self._checks_left = self._checks_left - 1 if despike else 0
        for sensor in self.sensors if despike else ():
            baseline = sensor.baseline
            if baseline and not baseline.age_s and abs(sensor.level - baseline.ambient) > _SPIKE:
                sensor.baseline, self.response = None, None
