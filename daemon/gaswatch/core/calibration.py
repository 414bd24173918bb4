"""Zero and span calibration, from a stretch of frames."""

import math
from collections.abc import Mapping, Sequence
from statistics import median, quantiles

from msgspec import Struct

from gaswatch.core.baseline import BURN_IN_S, WEATHER
from gaswatch.core.detector import Detector
from gaswatch.core.frames import HEATER_CYCLE_S, HEATER_SETTLED_S, Frame, Layout
from gaswatch.core.memory import Calibration, Span, StoredBaseline, memory_key
from gaswatch.core.model import Model
from gaswatch.core.physics import CYCLED_TYPE, OPEN_FRACTION, RAIL_FRACTION, level_of
from gaswatch.core.sensor import Sensor
from gaswatch.core.span import correction_for, spanned_types
from gaswatch.errors import UserError

ZERO_WINDOW_S = 300.0

_SPAN_WINDOW_S = 45.0
_LEAST_ZERO_S = 60.0
_SETTLED_WITHIN = 0.05
_QUIET_WITHIN = 0.3
_PLAUSIBLE_GAIN = 3.0


class Steady(Struct, frozen=True):
    """One sensor over a stretch of frames, as levels."""

    level: float
    noise: float
    trend: float
    """From the first third of the stretch to the last."""


def summarise(layout: Layout, frames: Sequence[Frame]) -> dict[str, Steady]:
    """By memory key. A sensor that is open, shorted or missing for most of it is left out."""
    if layout.raw:
        raise UserError("raw values have no baseline to calibrate. Record volts, counts or kΩ.")
    summaries = {}
    for index, channel in enumerate(layout.channels):
        fractions = [
            frame.values[index]
            for frame in frames
            if channel.sensor_type != CYCLED_TYPE
            or frame.heater_phase_s is None
            or frame.heater_phase_s >= HEATER_SETTLED_S
        ]
        levels = [
            level_of(fraction, channel.load_kohm)
            for fraction in fractions
            if OPEN_FRACTION <= fraction < RAIL_FRACTION
        ]
        if len(levels) > len(fractions) / 2:
            third = math.ceil(len(levels) / 3)
            deciles = quantiles(levels * 2, n=10, method="inclusive")
            summaries[memory_key(channel, layout.heater)] = Steady(
                level=median(levels),
                noise=deciles[-1] - deciles[0],
                trend=median(levels[-third:]) - median(levels[:third]),
            )
    return summaries


def clean_air_baselines(summaries: Mapping[str, Steady]) -> dict[str, StoredBaseline]:
    if not summaries:
        raise UserError("no sensor gave a usable reading. Check the wiring with gaswatch doctor.")
    return {
        key: StoredBaseline(air.level, air.level, air.level, air.noise, age_s=BURN_IN_S)
        for key, air in summaries.items()
    }


def measure_zero(
    detector: Detector, frames: Sequence[Frame], *, remote: bool = False, force: bool = False
) -> Calibration:
    """Take the detector's latest `frames` as clean air. `force` insists, but not from afar."""
    if (detector.in_alarm or detector.conditioner.past_gate) and (remote or not force):
        raise UserError(
            "gas is detected, so this is not clean air. Air the room and try again. If the "
            "air is clean and a sensor has changed, run gaswatch calibrate zero --force."
        )
    _require_warm(detector)
    frames = _latest(frames, ZERO_WINDOW_S)
    seconds = frames[-1].time_s - frames[0].time_s if frames else 0.0
    if seconds < _LEAST_ZERO_S:
        raise UserError(f"only {seconds:.0f} s of readings; a zero needs {_LEAST_ZERO_S:.0f} s.")
    summaries = summarise(detector.layout, frames)
    _require_settled(summaries)
    baselines = clean_air_baselines(summaries)
    if remote:
        old = detector.memory().baselines
        baselines = {key: _no_less_keen(new, old.get(key)) for key, new in baselines.items()}
    return Calibration("zero", baselines, sensors_checked=not remote)


def measure_span(detector: Detector, frames: Sequence[Frame], gas: str, ppm: float) -> Calibration:
    """Take the detector's latest `frames` as `ppm` of `gas`, unless that cannot be believed."""
    model = detector.model
    if gas not in model.curves:
        raise UserError(f"the model knows no gas {gas!r}. Use one of: {', '.join(model.curves)}.")
    if not 0 < ppm < math.inf:
        raise UserError(f"{ppm:g} ppm is no concentration. Give the test gas's ppm, above 0.")
    _require_warm(detector)
    kinds = spanned_types(model, gas, ppm)
    cycled = model.heater == "cycled" and CYCLED_TYPE in kinds
    summaries = summarise(
        detector.layout, _latest(frames, HEATER_CYCLE_S if cycled else _SPAN_WINDOW_S)
    )
    measured = {
        sensor: summaries[sensor.key].level - sensor.baseline.ambient
        for sensor in detector.conditioner.sensors
        if sensor.channel.sensor_type in kinds
        and sensor.baseline
        and sensor.key in summaries
        and not sensor.fault
    }
    if not any(sensor.channel.sensor_type == model.main_type[gas] for sensor in measured):
        raise UserError(
            f"no {model.main_type[gas]} sensor has both a clean-air level and a usable reading. "
            "Calibrate zero first, and check the sensors with gaswatch doctor."
        )
    _require_settled({sensor.key: summaries[sensor.key] for sensor in measured})
    span = Span(gas, ppm, {sensor.key: response for sensor, response in measured.items()})
    for sensor, response in measured.items():
        _require_plausible(sensor, response, [*detector.memory().spans, span], model)
    return Calibration("span", span=span)


def _latest(frames: Sequence[Frame], seconds: float) -> list[Frame]:
    return [frame for frame in frames if frames[-1].time_s - frame.time_s <= seconds]


def _no_less_keen(new: StoredBaseline, old: StoredBaseline | None) -> StoredBaseline:
    """`new`, held on the leash of `old`, so that zero after zero cannot walk up a slow leak."""
    if old is None:
        return new
    anchor = min(new.anchor, old.anchor)
    return StoredBaseline(min(new.ambient, anchor + WEATHER), anchor, anchor, new.noise, old.age_s)


def _require_warm(detector: Detector) -> None:
    if left_s := detector.conditioner.warm_up.left_s:
        raise UserError(f"the sensors are warming up. Try again in {math.ceil(left_s / 60)} min.")


def _require_settled(summaries: Mapping[str, Steady]) -> None:
    for key, steady in summaries.items():
        if abs(steady.trend) > _SETTLED_WITHIN or steady.noise > _QUIET_WITHIN:
            change = math.expm1(max(abs(steady.trend), steady.noise))
            raise UserError(
                f"the air is unsettled: {key} moved by {change:.0%}. "
                "Wait until the readings are steady, then try again."
            )


def _require_plausible(sensor: Sensor, response: float, spans: list[Span], model: Model) -> None:
    span, kind = spans[-1], sensor.channel.sensor_type
    expected = model.curves[span.gas][kind].response(span.ppm)
    if not expected / _PLAUSIBLE_GAIN <= response <= expected * _PLAUSIBLE_GAIN:
        raise UserError(
            f"implausible span: {span.ppm:g} ppm {span.gas} should lower the resistance of "
            f"{sensor.channel.name} about {math.exp(expected):.1f} times, but lowered it "
            f"{math.exp(response):.1f} times. Check the ppm, and that the gas reaches it."
        )
    correction = correction_for(sensor.key, kind, spans, model)
    if correction and not 0.5 <= correction.upper_gain / correction.gain <= 2:
        raise UserError(
            f"implausible span: for {sensor.channel.name} it does not fit the earlier one at "
            "another level. Check the ppm, or undo the earlier span first."
        )
