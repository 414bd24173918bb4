"""From frames to evidence: the power, the weather and the sensor groups of a whole board."""

import math
from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from gaswatch.core.conditioning.evidence import BoardEvidence, GroupState, RawEvidence
from gaswatch.core.conditioning.gauge import SensorCalibration
from gaswatch.core.conditioning.pace import Step
from gaswatch.core.conditioning.sensor import Sensor, SensorMoment
from gaswatch.core.conditioning.sensor_group import Context, GroupMoment, SensorGroup
from gaswatch.core.conditioning.supply import SupplyMonitor
from gaswatch.core.faults import SUPPLY_LOW
from gaswatch.core.frames import Frame, Layout
from gaswatch.core.heaters import types_read_cool
from gaswatch.core.memory import Memory, memory_key
from gaswatch.core.physics import Weather, or_else

Start = Literal["unknown", "warm", "clean"]
"""What is known of the sensors at the first frame: nothing, that they are warm, or that they are
warm and in clean air."""


def start_of(*, warm: bool, starts_clean: bool) -> Start:
    if starts_clean:
        return "clean"
    return "warm" if warm else "unknown"


class Surroundings(Struct, gc=False):
    """What the frames have said of the board as a whole."""

    has_started: bool
    """False until the first frame, unless the sensors are known to be warm."""
    powered_s: float | None = None
    weather: Weather = (None, None)
    """The latest values that there have been."""
    supply: SupplyMonitor = field(default_factory=SupplyMonitor)


class BoardMoment(Struct, gc=False):
    """What a board is in the middle of."""

    surroundings: Surroundings
    groups: dict[str, GroupMoment]
    sensors: dict[str, SensorMoment]


class Conditioner:
    """It reads the sensors that have a calibration, by their key, and ignores other channels.

    The types that are not `in_use` are conditioned to be shown, and decide nothing.
    """

    def __init__(
        self,
        layout: Layout,
        memory: Memory,
        calibrations: Mapping[str, SensorCalibration],
        *,
        in_use: Collection[str],
        start: Start,
    ) -> None:
        self._layout, self._in_use = layout, in_use
        self._surroundings = Surroundings(has_started=start != "unknown")
        self.sensors: list[Sensor] = []
        by_type: dict[str, dict[int, Sensor]] = {}
        for index, channel in enumerate(layout.channels):
            key = memory_key(channel, layout.heater)
            if key in calibrations and not layout.raw:
                sensor = Sensor(
                    channel,
                    key,
                    memory,
                    calibrations[key],
                    warm=start != "unknown",
                    starts_clean=start == "clean",
                )
                self.sensors.append(sensor)
                by_type.setdefault(channel.sensor_type, {})[index] = sensor
        read_cool = types_read_cool(layout)
        self._groups = {
            kind: SensorGroup(kind, sensors, cycled=kind in read_cool)
            for kind, sensors in by_type.items()
        }
        self._look_again()

    def update(
        self, frame: Frame, step: Step, raised: Collection[str] = (), *, in_gas_test: bool = False
    ) -> BoardEvidence:
        """`raised` has the types whose gas is at a warning or worse."""
        around = self._surroundings
        power_came_on = self._power_came_on(frame.powered_s)
        around.has_started, around.powered_s = True, frame.powered_s
        around.weather = or_else((frame.temperature_c, frame.humidity_pct), around.weather)
        if power_came_on:
            around.supply = SupplyMonitor()  # It may be another supply now.
        if frame.supply_v is not None:
            around.supply.update(frame.supply_v, step.seconds)
        if self._layout.raw:
            self.evidence: BoardEvidence = self._raw_evidence(frame)
            return self.evidence
        context = Context(
            step=step,
            power_came_on=power_came_on,
            weather=around.weather,
            in_gas_test=in_gas_test,
            any_raised=bool(raised),
        )
        groups = {}
        for kind, group in self._groups.items():
            groups[kind] = group.update(frame, context, raised=kind in raised)
        self.evidence = self._sum_up(groups)
        return self.evidence

    def adopt(self, memory: Memory, calibrations: Mapping[str, SensorCalibration]) -> None:
        for sensor in self.sensors:
            sensor.adopt(memory, calibrations[sensor.key])
        for group in self._groups.values():
            group.moment.verdicts = {}  # A person's word is newer.
        self._look_again()

    def remember(self, memory: Memory) -> Memory:
        """`memory`, brought up to date for this board's sensors."""
        baselines, faults = dict(memory.baselines), dict(memory.lasting_faults)
        for sensor in self.sensors:
            if stored := sensor.stored():
                baselines[sensor.key] = stored
            faults.pop(sensor.key, None)
            if fault := sensor.lasting_fault:
                faults[sensor.key] = fault
        return replace(memory, baselines=baselines, lasting_faults=faults)

    @property
    def baselines_known(self) -> int:
        """How many sensors have a baseline that is worth storing."""
        return sum([sensor.has_air for sensor in self.sensors])

    def moment(self) -> BoardMoment:
        groups = {kind: group.moment for kind, group in self._groups.items()}
        sensors = {sensor.key: sensor.moment() for sensor in self.sensors}
        return BoardMoment(self._surroundings, groups, sensors)

    def resume(self, moment: BoardMoment, raised: Collection[str]) -> None:
        self._surroundings = moment.surroundings
        for kind, group in self._groups.items():
            group.moment = moment.groups[kind]
            for sensor in group.sensors.values():
                sensor.resume(moment.sensors[sensor.key], raised=kind in raised)
        self._look_again()

    def _power_came_on(self, powered_s: float | None) -> bool:
        around = self._surroundings
        if not around.has_started:
            return True
        if powered_s is None or around.powered_s is None:
            return False
        return powered_s < around.powered_s or powered_s == 0

    def _look_again(self) -> None:
        for group in self._groups.values():
            group.look_again()
        self.evidence = self._sum_up({kind: group.state for kind, group in self._groups.items()})

    def _sum_up(self, groups: dict[str, GroupState]) -> BoardEvidence:
        blind, believed, awaited, past_gate = True, False, False, False
        warm_up_left_s = 0.0
        for kind, group in groups.items():
            if kind not in self._in_use:
                continue
            if evidence := group.evidence:
                blind = False
                believed = believed or evidence.believed
                past_gate = past_gate or evidence.gate_open
            awaited = awaited or group.is_awaited
            warm_up_left_s = max(warm_up_left_s, group.warm_up_left_s)
        return BoardEvidence(
            groups=groups,
            sensors=tuple([sensor.condition for sensor in self.sensors]),
            weather=self._surroundings.weather,
            faults=self._faults(groups),
            blind=blind,
            believed=believed,
            awaited=awaited,
            past_gate=past_gate,
            warm_up_left_s=warm_up_left_s,
        )

    def _faults(self, groups: dict[str, GroupState]) -> tuple[str, ...]:
        faults = []
        for kind, group in groups.items():
            in_use = kind in self._in_use
            if in_use and not (group.believed or group.is_awaited):
                faults.append(f"{kind}:lost")
            faults += group.heater_faults
            for sensor in group.sensors:
                # A sensor that is only shown may drift, or answer gas, as it likes.
                if sensor.fault and (in_use or sensor.health.trust != "sound"):
                    faults += [f"{sensor.name}:{fault}" for fault in sensor.health.published]
        if self._surroundings.supply.low:
            faults.append(SUPPLY_LOW)
        return tuple(faults)

    def _raw_evidence(self, frame: Frame) -> RawEvidence:
        rows, lost = {}, []
        for kind, indices in self._layout.indices_by_type().items():
            if kind not in self._in_use:
                continue
            row = tuple(frame.values[index] for index in indices)
            # Raw sensors are told apart by position, so a type needs all of its values.
            if any(map(math.isnan, row)):
                lost.append(f"{kind}:lost")
            else:
                rows[kind] = row
        return RawEvidence(
            groups={},
            sensors=(),
            weather=self._surroundings.weather,
            faults=tuple(lost),
            blind=not rows,
            believed=bool(rows),
            awaited=False,
            past_gate=bool(rows),
            warm_up_left_s=0.0,
            rows=rows,
        )
