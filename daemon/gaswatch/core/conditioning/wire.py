"""What comes down one sensor's wire, turned into samples that can be trusted or faulted."""

from msgspec import Struct, field

from gaswatch.core.catalog import CLEARLY_GAS, sensor_type
from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.despiker import Despiker
from gaswatch.core.conditioning.health import WireFault
from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.conditioning.hot_phase import HotPhase
from gaswatch.core.conditioning.reading import Condition, Reading
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.spikes import Spikes
from gaswatch.core.conditioning.stillness import Stillness
from gaswatch.core.frames import Channel
from gaswatch.core.physics import OPEN_FRACTION, RAIL_FRACTION, log_conductance

FAR_INTO_GAS = 2 * CLEARLY_GAS
"""Gas climbs this far on its way to the rail, and takes the other sensors along. A short does
neither."""
UNREADABLE = ("open", "shorted")


class Sample(Struct, frozen=True, gc=False):
    raw: float
    """The share of the supply, as it came."""
    fraction: float
    """The same, despiked."""
    log_g: float
    """Of `fraction`, or of the hot phase where another sketch cycles the heater."""
    fault: WireFault | None
    is_cycled: bool
    """Another sketch is known to cycle the heater."""


class Wire(Struct, gc=False):
    despiker: Despiker = field(default_factory=Despiker)
    spikes: Spikes = field(default_factory=Spikes)
    stillness: Stillness = field(default_factory=Stillness)
    cycle: HeaterCycle | None = None
    """For a type whose heater another sketch may cycle."""
    hot_phase: HotPhase | None = None
    """For such a type that watches for fuel, once its signal has fallen as in a cycle."""
    sample: Sample | None = None
    """The latest, however long ago."""
    is_missing: bool = False
    """The latest frame had no value for it."""

    @property
    def fault(self) -> WireFault | None:
        if self.is_missing:
            return "missing"
        if self.sample is None:
            return None if self.stillness.stuck_at is None else "stuck"
        return self.sample.fault

    def take(self, raw: float, sampling: Sampling, channel: Channel, before: Condition) -> Sample:
        """Take a value. `before` is what the sensor showed at the one before it."""
        if sampling.can_despike:
            fraction = self.despiker.median_with(raw, channel.adc_step)
        else:
            fraction = self._take_alone(raw, sampling.seconds, channel, before)
        log_g = log_conductance(fraction, channel.load_kohm)
        fault: WireFault | None
        if fraction < OPEN_FRACTION:
            fault = "open"
        elif fraction >= RAIL_FRACTION:
            fault = "shorted" if self._is_shorted(sampling, before) else None
        else:
            fault = self._fault_in_range(raw, sampling, channel, before)
        if self.cycle and sampling.may_swing and fault not in UNREADABLE:
            log_g = self._when_hot(self.cycle, log_g, sampling.seconds, channel, before)
        is_cycled = self.cycle is not None and self.cycle.found
        self.sample = Sample(
            raw=raw, fraction=fraction, log_g=log_g, fault=fault, is_cycled=is_cycled
        )
        self.is_missing = False
        return self.sample

    def note_that_the_air_moved(self) -> None:
        """The others have all answered gas, so a value that has long stood still is stuck."""
        if self.stillness.has_rested:
            self.stillness.stuck_at = self.stillness.newer

    def _when_hot(
        self, cycle: HeaterCycle, log_g: float, seconds: float, channel: Channel, before: Condition
    ) -> float:
        """The log_g that stands for a sensor whose heater may be cycled."""
        lowest = cycle.level(log_g, seconds)
        if cycle.fell_at_s is None or not sensor_type(channel.sensor_type).when_cool:
            return lowest
        self.hot_phase = self.hot_phase or HotPhase()
        self.hot_phase.follow(cycle, log_g, seconds)
        if not cycle.found:
            return log_g
        air = lowest
        if isinstance(before, Reading):
            air = before.gauge.air.today + (before.warming.overshoot if before.warming else 0.0)
        return self.hot_phase.level(cycle.clock_s, lowest, clean_below=air + SAME_AIR)

    def _take_alone(self, raw: float, seconds: float, channel: Channel, before: Condition) -> float:
        """The value that stands for `raw` at a slow pace."""
        previous = self.despiker.newer
        self.despiker.keep_alone(raw)
        if before.gauge:
            warning_response = before.gauge.calibration.warning_response
            self.spikes.add(log_conductance(raw, channel.load_kohm), seconds, warning_response)
        return min(raw, previous) if self.spikes.too_many and previous is not None else raw

    def _is_shorted(self, sampling: Sampling, before: Condition) -> bool:
        """Whether a value at the rail is a short, and not gas."""
        if self.sample and self.sample.fault == "shorted":
            return True
        return sampling.rail_is_short and _rise(before) < FAR_INTO_GAS

    def _fault_in_range(
        self, raw: float, sampling: Sampling, channel: Channel, before: Condition
    ) -> WireFault | None:
        stillness = self.stillness
        end = stillness.follow(raw, sampling.seconds, channel, held=channel.name in sampling.held)
        if end == "floor":
            return "floor"
        if end == "ceiling" and sampling.some_peer_has_risen:
            stillness.stuck_at = raw
        # Once a level stands, the owner has been told, and the gas may truly be that steady.
        is_pinned = end == "top" or (end == "plateau" and not sampling.raised)
        if is_pinned and _rise(before) >= SAME_AIR:
            stillness.stuck_at = raw
        if self.despiker.noisy:
            return "noisy"
        if stillness.stuck_at is not None:
            return "stuck"
        return "spiky" if self.spikes.too_many and not sampling.can_despike else None


def _rise(condition: Condition) -> float:
    return condition.rise if isinstance(condition, Reading) else 0.0
