"""Zero and span calibration, from a stretch of frames."""

import math
from collections.abc import Mapping, Sequence
from statistics import median, quantiles

from msgspec import Struct

from gaswatch.core.baseline import BURN_IN_S, WEATHER
from gaswatch.core.frames import HEATER_SETTLED_S, Frame, Layout
from gaswatch.core.memory import Span, StoredBaseline, memory_key
from gaswatch.core.model import Model
from gaswatch.core.physics import CYCLED_TYPE, OPEN_FRACTION, RAIL_FRACTION, level_of
from gaswatch.core.sensor import Sensor
from gaswatch.core.span import correction_for, spanned_types
from gaswatch.errors import UserError

ZERO_WINDOW_S = 300.0
SPAN_WINDOW_S = 30.0
LEAST_ZERO_S = 60.0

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


def no_less_keen(new: StoredBaseline, old: StoredBaseline | None) -> StoredBaseline:
    """`new`, held on the leash of `old`, so that zero after zero cannot walk up a slow leak."""
    if old is None:
        return new
    anchor = min(new.anchor, old.anchor)
    return StoredBaseline(min(new.ambient, anchor + WEATHER), anchor, anchor, new.noise, new.age_s)


def require_settled(summaries: Mapping[str, Steady]) -> None:
    for key, steady in summaries.items():
        if abs(steady.trend) > _SETTLED_WITHIN or steady.noise > _QUIET_WITHIN:
            change = math.expm1(max(abs(steady.trend), steady.noise))
            raise UserError(
                f"the air is unsettled: {key} moved by {change:.0%}. "
                "Wait until the readings are steady, then try again."
            )


def measure_span(
    summaries: Mapping[str, Steady],
    sensors: Sequence[Sensor],
    model: Model,
    earlier: Sequence[Span],
    gas: str,
    ppm: float,
) -> Span:
    """What `sensors` did in `ppm` of `gas`. Raises UserError if that cannot be believed."""
    if gas not in model.curves:
        raise UserError(f"the model knows no gas {gas!r}. Use one of: {', '.join(model.curves)}.")
    if not 0 < ppm < math.inf:
        raise UserError(f"{ppm:g} ppm is no concentration. Give the test gas's ppm, above 0.")
    kinds = spanned_types(model, gas, ppm)
    measured = {
        sensor: summaries[sensor.key].level - sensor.baseline.ambient
        for sensor in sensors
        if sensor.channel.sensor_type in kinds and sensor.baseline and sensor.key in summaries
    }
    if not any(sensor.channel.sensor_type == model.main_type[gas] for sensor in measured):
        raise UserError(
            f"no {model.main_type[gas]} sensor has both a clean-air level and a usable reading. "
            "Calibrate zero first, and check the sensors with gaswatch doctor."
        )
    require_settled({sensor.key: summaries[sensor.key] for sensor in measured})
    span = Span(gas, ppm, {sensor.key: response for sensor, response in measured.items()})
    for sensor, response in measured.items():
        _require_plausible(sensor, response, [*earlier, span], model)
    return span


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
