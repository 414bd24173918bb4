"""The sensors of one type, which are sampled together and vote."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.comparison import Comparison
from gaswatch.core.conditioning.cool_readings import CoolReadings
from gaswatch.core.conditioning.evidence import GroupState, weigh
from gaswatch.core.conditioning.pace import DESPIKE_WITHIN_S, Step, cools_within_s, stands_for_s
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.sensor import Sensor, Verdict
from gaswatch.core.conditioning.swing import Swing
from gaswatch.core.conditioning.warmup import WARM_UP_S
from gaswatch.core.conditioning.wire import FAR_INTO_GAS
from gaswatch.core.frames import (
    HEATER_CYCLE_S,
    HEATER_SETTLED_S,
    LONGEST_CYCLE_S,
    SHORTEST_CYCLE_S,
    Frame,
)
from gaswatch.core.physics import (
    RAIL_FRACTION,
    Weather,
    log_conductance,
    log_humidity,
    or_else,
    weather_shift,
)

BLOCK_S = 60.0
"""Baselines learn a block at a time."""

_LONGEST_BLOCK_S = 15 * BLOCK_S  # Nothing was seen during a gap, so most of one earns no credit.
_FALLING_PER_S = 0.015  # A cooling element passes through clean air at twice this or more.
_CYCLING_BEGINS_WITHIN_S = 1800.0  # The sketch of the real cycled MQ-7 first heats for ten minutes.


class Trend(Struct, gc=False):
    """Whether any sensor is falling fast. It is judged over ten seconds, to see past the noise."""

    falling: bool = False
    log_gs: dict[str, float] = {}
    age_s: float = 0.0

    def follow(self, readers: Sequence[Reading], seconds: float) -> None:
        self.age_s += seconds
        if self.age_s < DESPIKE_WITHIN_S:
            return
        before, limit = self.log_gs, _FALLING_PER_S * self.age_s
        self.log_gs = {it.key: it.log_g for it in readers if it.fault != "noisy"}
        self.falling = any(before.get(key, now) - now > limit for key, now in self.log_gs.items())
        self.age_s = 0.0


class GroupMoment(Struct, gc=False):
    """What a group is in the middle of."""

    awaited: bool = True
    """It has had no sample since the start, or since the power came on."""
    power_came_on: bool = False
    """Its sensors have yet to hear of that."""
    unsampled_s: float = 0.0
    block_s: float = 0.0
    quick_counts: bool = False
    weather: Weather = (None, None)
    """The latest values that there had been at its last sample."""
    verdicts: dict[str, Verdict] = {}
    """Of the last sample, for the sensors to hear with the next."""
    trend: Trend = field(default_factory=Trend)
    comparison: Comparison = field(default_factory=Comparison)
    swings: dict[str, Swing] = {}
    """By sensor, where our sketch cycles the heater."""
    cool_readings: dict[str, CoolReadings] = {}
    """By sensor, where a node does, and sends only the end of each cool phase."""
    uncycled_s: float = 0.0
    """How long a fuel type that may be cycled has been heard with no sign of that."""


class Context(Struct, frozen=True, gc=False, kw_only=True):
    """What the board as a whole knows at a frame."""

    step: Step
    power_came_on: bool
    weather: Weather
    """The latest values that there have been."""
    in_gas_test: bool
    any_raised: bool
    """Some gas has a level."""


class SensorGroup:
    """`sensors` are by their place in a frame. A `cycled` group is read in the cool phase."""

    def __init__(self, kind: str, sensors: Mapping[int, Sensor], *, cycled: bool) -> None:
        self.kind, self.sensors, self.cycled = kind, sensors, cycled
        self._is_cyclable_fuel = not cycled and sensor_type(kind).when_cool is not None
        self.moment = GroupMoment()
        self.look_again()

    def look_again(self) -> None:
        """Renew the state with no new sample, after a calibration or a restart."""
        self.state = self._state(self._readers(), is_fresh=False, stands_for=0.0)

    def update(self, frame: Frame, context: Context, *, raised: bool) -> GroupState:
        """With `raised`, a level stands that these sensors could have raised."""
        moment, phase_s = self.moment, frame.heater_phase_s
        moment.unsampled_s += context.step.seconds
        if context.power_came_on:
            moment.power_came_on = moment.awaited = True
        if not self.cycled:
            self._sample(frame, context, raised=raised)
        elif phase_s is None:
            self._update_without_phase(frame, context, raised=raised)
        else:
            self._update_in_phase(frame, phase_s, context, raised=raised)
        return self.state

    def _update_in_phase(
        self, frame: Frame, phase_s: float, context: Context, *, raised: bool
    ) -> None:
        """Our sketch sends the whole cycle, and tells where in it each frame is."""
        for index, sensor in self.sensors.items():
            swing = self.moment.swings.get(sensor.channel.name)
            if swing is None:
                swing = self.moment.swings[sensor.channel.name] = Swing()
            value = frame.values[index]
            if swing.take(value, phase_s, context.step.seconds, sensor.channel.load_kohm):
                swing.judge(sensor.condition, in_other_gas=context.any_raised and not raised)
            if phase_s < HEATER_SETTLED_S:
                sensor.pass_over(value)
        if phase_s < HEATER_SETTLED_S:
            self._pass_over(frame)
        else:
            self._sample(frame, context, raised=raised)

    def _update_without_phase(self, frame: Frame, context: Context, *, raised: bool) -> None:
        """A node sends one reading in a cycle, which the frames between repeat."""
        step, values, stood_s = context.step, list(frame.values), []
        for index, sensor in self.sensors.items():
            readings = self.moment.cool_readings.get(sensor.channel.name)
            if readings is None:
                readings = self.moment.cool_readings[sensor.channel.name] = CoolReadings()
            if readings.take(values[index], step, sensor.channel):
                stood_s.append(readings.stood_s)
            values[index] = math.nan if readings.value is None else readings.value
        # A reading that equals the last looks like a repeat, so a cycle is the longest wait.
        is_due = step.seconds >= SHORTEST_CYCLE_S or self.moment.unsampled_s > LONGEST_CYCLE_S
        if not (stood_s or is_due):
            self._pass_over(frame)
            return
        was_awaited = self.moment.awaited
        alone = replace(context, step=replace(step, can_despike=False))
        self._sample(replace(frame, values=tuple(values)), alone, raised=raised)
        if stood_s and not was_awaited:
            stands_for = stands_for_s(max(stood_s), HEATER_CYCLE_S)
            self.state = replace(self.state, stands_for_s=stands_for)

    def _pass_over(self, frame: Frame) -> None:
        """The frame has no new reading of a cool element, so the last sample stands."""
        self.state = replace(self.state, is_fresh=False, stands_for_s=0.0)
        if self.moment.awaited:
            to_warm_s = WARM_UP_S - (frame.powered_s or 0.0) if self.moment.power_came_on else 0.0
            left_s = max(to_warm_s, HEATER_CYCLE_S)
            self.state = replace(self.state, evidence=None, is_awaited=True, warm_up_left_s=left_s)

    def _sample(self, frame: Frame, context: Context, *, raised: bool) -> None:
        moment, before = self.moment, self.state.evidence
        seconds, values = moment.unsampled_s, frame.values
        some_at_rail = False
        for index in self.sensors:
            some_at_rail = some_at_rail or values[index] >= RAIL_FRACTION
        pace_s = HEATER_CYCLE_S if self.cycled else context.step.pace_s
        # Our sketch, which tells of its power, cycles nothing unless it also tells of a phase.
        may_be_cycled = frame.powered_s is None or frame.heater_phase_s is not None
        sampling = Sampling(
            seconds=seconds,
            can_despike=context.step.can_despike,
            held=frame.held,
            powered_s=frame.powered_s,
            may_swing=may_be_cycled and not self.cycled,
            power_came_on=moment.power_came_on,
            cools_within_s=cools_within_s(pace_s),
            weather_shift=self._weather_shift(context.weather),
            log_humidity=_reported_log_humidity(frame),
            raised=raised,
            in_gas_test=context.in_gas_test,
            peers=before.readers if before else (),
            rail_is_short=some_at_rail and self._others_are_calm(values),
        )
        for index, sensor in self.sensors.items():
            sensor.take(values[index], sampling, moment.verdicts.get(sensor.key))
        stands_for = 0.0 if moment.awaited and self.cycled else stands_for_s(seconds, pace_s)
        moment.awaited = moment.power_came_on = False
        moment.unsampled_s, moment.weather = 0.0, context.weather

        readers = self._readers()
        moment.trend.follow(readers, seconds)
        self.state = self._state(readers, is_fresh=True, stands_for=stands_for)
        if self._is_cyclable_fuel and sampling.may_swing:
            self._look_for_a_cycle(sampling)
        evidence = self.state.evidence
        moment.quick_counts = evidence is not None and evidence.quick_counts
        moment.verdicts = {}
        if evidence:
            watched_s = seconds if self.cycled else context.step.watched_s
            moment.verdicts = moment.comparison.verdicts(evidence, before or evidence, watched_s)
        self._learn(seconds, raised=raised)

    def _readers(self) -> list[Reading]:
        return [it.condition for it in self.sensors.values() if isinstance(it.condition, Reading)]

    def _state(self, readers: list[Reading], *, is_fresh: bool, stands_for: float) -> GroupState:
        moment, evidence = self.moment, None
        if readers and not moment.awaited:
            evidence = weigh(readers, was_open=moment.quick_counts)
        may_fall_unseen = any(sensor.may_fall_unseen for sensor in self.sensors.values())
        state = GroupState(
            sensors=[sensor.condition for sensor in self.sensors.values()],
            evidence=evidence,
            is_falling=moment.trend.falling or may_fall_unseen,
            is_fresh=is_fresh,
            stands_for_s=stands_for,
            is_awaited=moment.awaited,
            warm_up_left_s=evidence.warm_up_left_s if evidence else 0.0,
        )
        return self._with_heater_faults(state, readers) if self.cycled else state

    def _with_heater_faults(self, state: GroupState, readers: list[Reading]) -> GroupState:
        swings, cool_readings = self.moment.swings, self.moment.cool_readings
        flat = [name for name, it in swings.items() if it.is_absent]
        streaming = [name for name, it in cool_readings.items() if it.streams]
        if not (flat or streaming):
            return state
        warming = [it.name for it in readers if it.warming]
        faults = [f"{name}:uncycled" for name in flat if name not in warming]
        faults += [f"{name}:streams" for name in streaming]
        hot = flat + [name for name in streaming if cool_readings[name].stays_hot]
        # One that does cycle would read far too high on a hot curve, and can alarm by itself.
        sound = [it for it in readers if it.health.trust != "raises"] or readers
        stays_hot = bool(hot) and all(it.name in hot for it in sound)
        return replace(state, heater_faults=tuple(faults), stays_hot=stays_hot)

    def _look_for_a_cycle(self, sampling: Sampling) -> None:
        """Say in the state whether one has been found, or may yet be, as after a board's start."""
        found = [sensor.cycle_low is not None for sensor in self.sensors.values()]
        may_have_restarted = sampling.power_came_on or sampling.seconds > sampling.cools_within_s
        if any(found) or may_have_restarted:
            self.moment.uncycled_s = 0.0
        else:
            self.moment.uncycled_s += sampling.seconds
        if self.moment.uncycled_s < _CYCLING_BEGINS_WITHIN_S:
            self.state = replace(self.state, swings=any(found), may_be_swing=not all(found))

    def _learn(self, seconds: float, *, raised: bool) -> None:
        self.moment.block_s += seconds
        if self.moment.block_s < BLOCK_S:
            return
        block_s, self.moment.block_s = min(self.moment.block_s, _LONGEST_BLOCK_S), 0.0
        for sensor in self.sensors.values():
            sensor.learn(block_s, gate_open=self.state.gate_open, raised=raised)

    def _weather_shift(self, weather: Weather) -> float:
        """Only a change between two values counts, so a source may come and go freely."""
        if weather == self.moment.weather:
            return 0.0
        before = or_else(self.moment.weather, weather)
        return weather_shift(self.kind, before, weather, in_gas=self.state.gate_open)

    def _others_are_calm(self, values: Sequence[float]) -> bool:
        """Whether the sound sensors that are not at the rail see little gas."""
        rises = []
        for index, sensor in self.sensors.items():
            gauge, value = sensor.condition.gauge, values[index]
            if value < RAIL_FRACTION and sensor.condition.health.trust == "sound":
                log_g = log_conductance(value, sensor.channel.load_kohm)
                rises.append(log_g - gauge.air.today if gauge else 0.0)
        return bool(rises) and max(rises) < FAR_INTO_GAS


def _reported_log_humidity(frame: Frame) -> float | None:
    if frame.temperature_c is None or frame.humidity_pct is None:
        return None
    return log_humidity(frame.temperature_c, frame.humidity_pct)
