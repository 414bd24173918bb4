"""What sensors did over a stretch of frames, and a zero from that."""

import math
from collections.abc import Collection, Mapping, Sequence
from statistics import median, quantiles

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.calibration_change import Calibration
from gaswatch.core.detector import Detector
from gaswatch.core.frames import HEATER_CYCLE_S, HEATER_SETTLED_S, Channel, Frame, Layout
from gaswatch.core.heaters import is_read_cool, types_read_cool
from gaswatch.core.memory import Memory, StoredBaseline, memory_key
from gaswatch.core.physics import OPEN_FRACTION, RAIL_FRACTION, log_conductance
from gaswatch.errors import NeedsConfirmationError, UserError

ZERO_WINDOW_S = 300.0

_LEAST_ZERO_S = 60.0
SETTLED_WITHIN = 0.05
_QUIET_WITHIN = 0.3
_ZERO_IN_GAS = (
    "gas is detected, and a zero would hide it. Air the room and try again. Only if "
    "another instrument shows clean air, run gaswatch calibrate zero --force."
)


class WarmingError(UserError):
    pass


class SensorSummary(Struct, frozen=True):
    """One sensor over a stretch of frames, in log_g."""

    log_g: float
    noise: float
    trend: float
    """From the first third of the stretch to the last."""

    @property
    def settled(self) -> bool:
        return abs(self.trend) <= SETTLED_WITHIN and self.noise <= _QUIET_WITHIN


def summarise(layout: Layout, frames: Sequence[Frame]) -> dict[str, SensorSummary]:
    """By memory key. A sensor that is open, shorted or missing for most of it is left out."""
    if layout.raw:
        raise UserError("raw values have no baseline to calibrate. Record volts, counts or kΩ.")
    summaries = {}
    for index, channel in enumerate(layout.channels):
        fractions = [
            frame.values[index]
            for frame in frames
            if not is_read_cool(channel, layout.heater)
            or frame.heater_phase_s is None
            or frame.heater_phase_s >= HEATER_SETTLED_S
        ]
        log_gs = [
            log_conductance(fraction, channel.load_kohm)
            for fraction in fractions
            if OPEN_FRACTION <= fraction < RAIL_FRACTION
        ]
        if len(log_gs) > len(fractions) / 2:
            third = math.ceil(len(log_gs) / 3)
            deciles = quantiles(log_gs * 2, n=10, method="inclusive")
            summaries[memory_key(channel, layout.heater)] = SensorSummary(
                log_g=median(log_gs),
                noise=deciles[-1] - deciles[0],
                trend=median(log_gs[-third:]) - median(log_gs[:third]),
            )
    return summaries


def summarise_latest(
    detector: Detector, frames: Sequence[Frame], least_s: float, window_s: float
) -> dict[str, SensorSummary]:
    """Of a running detector. A node that is slower than `least_s` may have only one frame."""
    layout = detector.layout
    if not frames or layout.interval_s <= least_s:
        require_seconds(frames, least_s)
    summaries = summarise(layout, latest(frames, max(window_s, 1.5 * layout.interval_s)))
    for sensor in detector.conditioner.sensors:  # Its raw values swing for ever.
        if sensor.cycle_low is not None and sensor.key in summaries:
            summaries[sensor.key] = SensorSummary(sensor.cycle_low, noise=0.0, trend=0.0)
    return summaries


def clean_air_baselines(summaries: Mapping[str, SensorSummary]) -> dict[str, StoredBaseline]:
    if not summaries:
        raise UserError("no sensor gave a usable reading. Check the wiring with gaswatch doctor.")
    return {
        key: StoredBaseline.at(air.log_g, zeroed=True, noise=air.noise)
        for key, air in summaries.items()
    }


def measure_zero(
    detector: Detector, frames: Sequence[Frame], *, remote: bool = False, force: bool = False
) -> Calibration:
    """Take the detector's latest `frames` as clean air. `force` insists, but not from afar."""
    if sees_gas(detector) and (remote or not force):
        raise UserError(_ZERO_IN_GAS)
    sensors = detector.evidence.sensors
    faults = {fault for sensor in sensors for fault in sensor.health.faults}
    if (remote or not force) and faults & {"cold", "shifted"}:
        raise UserError(
            "a sensor reads far below clean air, as with a dead heater. Check the heaters. If "
            "they are warm and a sensor has changed, run gaswatch calibrate zero --force."
        )
    require_warm(detector)
    least_s = HEATER_CYCLE_S if detector.layout.heater == "cycled" else _LEAST_ZERO_S
    everyone = summarise_latest(detector, frames, least_s, ZERO_WINDOW_S)
    # A noisy sensor never settles, and must not keep the others from being calibrated.
    usable = [it for it in sensors if it.key in everyone and "noisy" not in it.health.faults]
    if remote:
        usable = [it for it in usable if it.health.trust == "sound"]
    summaries = {it.key: everyone[it.key] for it in usable}
    require_settled(summaries)
    baselines = clean_air_baselines(summaries)
    if remote or not force:
        old = detector.memory().baselines
        baselines = {key: _no_less_keen(new, old.get(key)) for key, new in baselines.items()}
    left_out = tuple(sensor.name for sensor in sensors if sensor.key not in baselines)
    return Calibration("zero", baselines, left_out=left_out)


def require_safe(calibration: Calibration, memory: Memory, running: Detector | None) -> None:
    """For whoever applies a calibration unforced, wherever and whenever it was measured."""
    in_alarm = any(level != "clear" for level in memory.alarms.values())
    if calibration.action == "zero" and in_alarm:
        raise UserError(_ZERO_IN_GAS)
    if (name := calibration.sensor) and (in_alarm or (running and _may_be_in_gas(running, name))):
        raise NeedsConfirmationError(
            f"gas is detected or cannot be ruled out, and the new {name} would take it for clean "
            "air. Air the room, and go on only if you know that the air is clean."
        )


def _may_be_in_gas(detector: Detector, name: str) -> bool:
    """Warming up looks like gas and can hide it, so here it is not allowed for."""
    group = detector.evidence.groups.get(Channel(name).sensor_type)
    if group is None or group.evidence is None:
        return False
    return group.gate_open or any(it.is_above_its_air for it in group.evidence.voters)


def sees_gas(detector: Detector) -> bool:
    return detector.in_alarm or detector.evidence.past_gate


def heater_cycle_s(detector: Detector, kinds: Collection[str]) -> float:
    """How long these types take to show gas, if any sketch cycles one, and otherwise 0."""
    sensors = [it for it in detector.conditioner.sensors if it.channel.sensor_type in kinds]
    cycled = not types_read_cool(detector.layout).isdisjoint(kinds)
    return HEATER_CYCLE_S if cycled or any(it.cycle_low is not None for it in sensors) else 0.0


def latest(frames: Sequence[Frame], seconds: float) -> list[Frame]:
    return [frame for frame in frames if frames[-1].time_s - frame.time_s <= seconds]


def _no_less_keen(new: StoredBaseline, old: StoredBaseline | None) -> StoredBaseline:
    """`new`, but with no higher a usual air or cap, so that zeros cannot follow a leak."""
    if old is None:
        return new
    if new.usual <= old.usual:
        return replace(new, settled=old.settled)
    return replace(
        new,
        usual=old.usual,
        age_s=old.age_s,
        quiet_air=old.quiet_air,
        settled=old.settled,
        usual_log_humidity=old.usual_log_humidity,
    )


def require_warm(detector: Detector) -> None:
    if left_s := detector.evidence.warm_up_left_s:
        raise WarmingError(
            f"the sensors are warming up. Try again in {math.ceil(left_s / 60)} min, or as soon as "
            "the status is ok. Sensors that were already warm take about five minutes."
        )


def require_seconds(frames: Sequence[Frame], least_s: float) -> None:
    seconds = frames[-1].time_s - frames[0].time_s if frames else 0.0
    if seconds < least_s:
        raise UserError(f"only {seconds:.0f} s of readings, where {least_s:.0f} s are needed.")


def require_settled(summaries: Mapping[str, SensorSummary]) -> None:
    for key, steady in summaries.items():
        if not steady.settled:
            change = math.expm1(max(abs(steady.trend), steady.noise))
            raise UserError(
                f"the air is unsettled: {key} moved by {change:.0%}. "
                "Wait until the readings are steady, then try again."
            )
