"""One sensor: values in, readings out.

Every value goes the same way, through `Sensor.take`:

1. Its `Wire` despikes it, and says whether it is a sample at all.
2. Its `Life` sees whether the heater has been off, and moves on to the next phase.
3. The sample is measured against clean air, which gives a `Reading`.
"""

import math
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.gauge import Gauge, SensorCalibration
from gaswatch.core.conditioning.health import Health, Sign, after, health_of
from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.conditioning.life import Life, LifeMoment
from gaswatch.core.conditioning.phases import before_any_fall
from gaswatch.core.conditioning.reading import Condition, Reading
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.wire import Sample, Wire
from gaswatch.core.frames import Channel
from gaswatch.core.heaters import may_cycle
from gaswatch.core.memory import LastingFault, Memory, StoredBaseline

Verdict = Literal["ignored_gas", "saw_gas_alone", "stood_still"]
"""What a comparison with the others of its type has shown of a sensor."""


class SensorMoment(Struct, gc=False):
    """What a sensor is in the middle of."""

    wire: Wire
    life: LifeMoment


class Sensor:
    """It is stored under `key`. `warm` and `starts_clean` are as for its `Life`."""

    def __init__(
        self,
        channel: Channel,
        key: str,
        memory: Memory,
        calibration: SensorCalibration,
        *,
        warm: bool,
        starts_clean: bool,
    ) -> None:
        self.channel, self.key = channel, key
        stored = memory.baselines.get(key)
        self._wire = Wire(cycle=HeaterCycle() if may_cycle(channel) else None)
        self._wire.stillness.stuck_at = stored.stuck_at if stored else None
        self._life = Life(channel, stored, calibration, warm=warm, starts_clean=starts_clean)
        self._lasting = _lasting_faults(memory, key)
        self.condition = self._observe(keep_counting=False)
        """What it showed at its latest value."""

    def take(self, raw: float, sampling: Sampling, verdict: Verdict | None) -> None:
        """Take a value, which is NaN where it is missing, and any verdict on the ones before."""
        wire, before = self._wire, self.condition
        if verdict == "stood_still":
            wire.note_that_the_air_moved()
        elif verdict:
            self._note(verdict)
        self._life.pass_time(sampling)
        if math.isnan(raw):
            wire.is_missing = True
        else:
            last_sample = wire.sample
            sample = wire.take(raw, sampling, self.channel, before)
            if sign := self._life.take(sample, last_sample, sampling):
                self._note(sign)
        self.condition = self._observe(keep_counting=before.plain > 0 or sampling.raised)

    def pass_over(self, raw: float) -> None:
        """Take a value that is no reading, as in a heater cycle, but helps to despike the next."""
        if not math.isnan(raw):
            self._wire.despiker.keep(raw)

    def learn(self, seconds: float, *, gate_open: bool, raised: bool) -> None:
        """Let clean air follow the block of samples that has just ended."""
        in_gas = gate_open or self.condition.plain > 0
        if sign := self._life.learn(seconds, in_gas=in_gas, raised=raised):
            self._note(sign)

    @property
    def has_air(self) -> bool:
        """Whether it has a baseline that is worth storing."""
        return before_any_fall(self._life.phase).has_air

    @property
    def cycle_low(self) -> float | None:
        """The log_g that stands for it, if another sketch cycles its heater."""
        sample = self._wire.sample
        return self._life.left_at if sample and sample.is_cycled else None

    @property
    def may_fall_unseen(self) -> bool:
        """It has dropped below its clean air to where its ADC may end, and has no fault yet."""
        reading = self.condition
        if not isinstance(reading, Reading) or reading.health.trust == "raises":
            return False
        return reading.offset < -SAME_AIR / 2 and self.channel.may_be_floor(reading.raw)

    @property
    def lasting_fault(self) -> LastingFault | None:
        """The worst, which is the one that is stored."""
        return self._lasting[0] if self._lasting else None

    def stored(self) -> StoredBaseline | None:
        stored = self._life.stored()
        return stored and replace(stored, stuck_at=self._wire.stillness.stuck_at)

    def adopt(self, memory: Memory, calibration: SensorCalibration) -> None:
        """Go on from `memory`, which a person may have changed."""
        stored = memory.baselines.get(self.key)
        if stored != self.stored():
            self._wire.stillness.stuck_at = stored.stuck_at if stored else None
            self._life.go_on_from(stored)
        self._life.calibrate(calibration)
        self._lasting = _lasting_faults(memory, self.key)
        self.condition = self._observe(keep_counting=False)

    def moment(self) -> SensorMoment:
        return SensorMoment(self._wire, self._life.moment())

    def resume(self, moment: SensorMoment, *, raised: bool) -> None:
        self._wire = moment.wire
        self._life.resume(moment.life)
        self.condition = self._observe(keep_counting=raised)

    def _note(self, sign: Sign) -> None:
        self._lasting = after(self._lasting, sign)

    def _observe(self, *, keep_counting: bool) -> Condition:
        """With `keep_counting`, the plain reading counts down to its lower mark."""
        wire, life = self._wire, self._life
        sample, gauge = wire.sample, life.gauge()
        air_fault = gauge.air.fault if gauge else None
        health = health_of(wire.fault, life.phase.fault, air_fault, *self._lasting)
        if gauge and sample and health.trust != "blind":
            return self._read(sample, gauge, health, keep_counting=keep_counting)
        return Condition(
            name=self.channel.name,
            fraction=sample.fraction if sample and not wire.is_missing else None,
            response=None,
            gate=gauge.gate if gauge else life.calibration.gate_floor,
            fault=health.fault,
            key=self.key,
            health=health,
            gauge=gauge,
            plain=0.0,
        )

    def _read(
        self, sample: Sample, gauge: Gauge, health: Health, *, keep_counting: bool
    ) -> Reading:
        air, calibration, warm_up = gauge.air, gauge.calibration, self._life.warm_up
        warming = warm_up.warming() if warm_up.left_s else None
        rise = air.rise(sample.log_g, warming.overshoot if warming else 0.0)
        quick = calibration.corrected(air.quick(rise))
        above_usual = air.plain(rise)
        counts = above_usual >= (gauge.plain_until if keep_counting else gauge.plain_from)
        plain = calibration.corrected(above_usual) if counts else 0.0
        return Reading(
            name=self.channel.name,
            fraction=sample.fraction,
            response=max(quick, plain) if counts else quick,
            gate=gauge.gate,
            fault=health.fault,
            key=self.key,
            health=health,
            gauge=gauge,
            plain=plain,
            raw=sample.raw,
            log_g=sample.log_g,
            rise=rise,
            above_usual=above_usual,
            quick=quick,
            warming=warming,
        )


def _lasting_faults(memory: Memory, key: str) -> tuple[LastingFault, ...]:
    fault = memory.lasting_faults.get(key)
    return (fault,) if fault else ()
