"""A span: what each sensor does in a known gas. A wrong one could blind it, so it is checked."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.calibration.measure import (
    heater_cycle_s,
    require_settled,
    require_warm,
    summarise_latest,
)
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.catalog import GAS_NAMES, GASES, METHANE, sensor_type
from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.reading import Condition
from gaswatch.core.conditioning.span_correction import (
    DISTINCT_PPM_RATIO,
    correction_for,
    spanned_types,
)
from gaswatch.core.detector import Detector
from gaswatch.core.faults import AIR_OR_GAS
from gaswatch.core.frames import Frame
from gaswatch.core.inference.direct import DirectModel
from gaswatch.core.memory import Span
from gaswatch.core.model import PURE_GAS_PPM, Curve
from gaswatch.errors import NeedsConfirmationError, UserError

SPAN_WINDOW_S = 45.0

# A share is a part's response over the curve's. A ppm that is typed too low raises them all and
# dulls the detector, so the typical one may only just pass the widest gap between makers' curves.
_PLAUSIBLE_SHARE, _MOST_TYPICAL_SHARE = 3.0, 1.9
_PLAUSIBLE_BEND = 2.0
# The real under-heated MQ-4 gives this in 1,000 ppm methane. Less could be a draught.
_LEAST_RESPONSE = 0.18
_UNASKED_TIMES = 2.0
_SPANNABLE = (None, "numb", "disagrees", "failed", "weak", "drifted", "risen", "spiky")


def measure_span(
    detector: Detector, frames: Sequence[Frame], gas: str, ppm: float, *, force: bool = False
) -> Calibration:
    """Take the detector's latest `frames` as `ppm` of `gas`, unless that cannot be believed."""
    kinds = _types_to_span(detector, gas, ppm)
    require_warm(detector)
    window_s = heater_cycle_s(detector, kinds) or SPAN_WINDOW_S
    summaries = summarise_latest(detector, frames, window_s, window_s)
    responses = {}
    for sensor in detector.evidence.sensors:
        summary = summaries.get(sensor.key)
        if not (summary and sensor.gauge and sensor.kind in kinds and sensor.fault in _SPANNABLE):
            continue
        # A type that only helps is left uncorrected if it is off; a watcher has to be right.
        if summary.settled or (gas, sensor.kind) in detector.coverage.watching:
            responses[sensor.key] = summary.log_g - sensor.gauge.air.today
    require_settled({key: summaries[key] for key in responses})
    _require_no_other_gas(detector, gas)
    return span_from(detector, responses, gas, ppm, force=force)


class _Exposed(Struct, frozen=True):
    """One sensor in the gas of a span."""

    sensor: Condition
    curve: Curve
    response: float
    share: float
    """Its response over the curve's."""


def span_from(
    detector: Detector, responses: Mapping[str, float], gas: str, ppm: float, *, force: bool
) -> Calibration:
    """From each sensor's settled response, by key. `force` confirms one that changes them a lot."""
    kinds, coverage = _types_to_span(detector, gas, ppm), detector.coverage
    watchers, helpers = [], []
    for sensor in detector.evidence.sensors:
        if sensor.key in responses:
            curve, response = coverage.curves[sensor.kind][gas], responses[sensor.key]
            exposed = _Exposed(sensor, curve, response, response / curve.response(ppm))
            if (gas, sensor.kind) in coverage.watching:
                watchers.append(exposed)
            elif _is_plausible(exposed.share):
                helpers.append(exposed)
    if not watchers:
        raise UserError(
            f"no {kinds[0]} sensor has both a clean-air level and a usable reading. "
            "Calibrate zero first, and check the sensors with gaswatch doctor."
        )
    working = _working(watchers, gas, ppm)
    span = Span(gas, ppm, {it.sensor.key: it.response for it in (*working, *helpers)})
    for it in (*working, *helpers):
        _require_consistent(it.sensor, [*detector.memory().spans, span], it.curve)
    read_ppm = median(it.curve.ppm(it.sensor.corrected(it.response)) for it in working)
    # One span after another must not go by small steps where one alone would be asked about.
    vouched_ppm = median(_vouched_ppm(detector, it.sensor, gas, it.response) for it in working)
    for reading, reads in ((read_ppm, "read"), (vouched_ppm, "would by themselves read")):
        if not ppm / _UNASKED_TIMES <= reading <= ppm * _UNASKED_TIMES:
            if not force:
                raise NeedsConfirmationError(_what_it_would_do(detector, gas, ppm, reading, reads))
            span = replace(span, confirmed=True)
    left_out = tuple(
        sensor.name
        for sensor in detector.evidence.sensors
        if (gas, sensor.kind) in coverage.watching and sensor.key not in span.responses
    )
    return Calibration("span", span=span, left_out=left_out, advice=_advice(working, gas, ppm))


def _working(watchers: Sequence[_Exposed], gas: str, ppm: float) -> list[_Exposed]:
    """Those that have answered the gas, unless their answers cannot be believed."""
    working = [it for it in watchers if it.response >= _LEAST_RESPONSE or _is_plausible(it.share)]
    typical = sorted(working or watchers, key=lambda it: it.share)[len(working) // 2]
    if not working or typical.share > _MOST_TYPICAL_SHARE:
        raise _implausible(typical, gas, ppm)
    for it in working:
        if it.share > _PLAUSIBLE_SHARE:
            raise _implausible(it, gas, ppm)
    return working


def _advice(working: Sequence[_Exposed], gas: str, ppm: float) -> str:
    """What the owner should know of the span. It is empty if there is nothing."""
    dullest = GASES.get(gas, GASES[METHANE]).dullest
    dull = [it.sensor.name for it in working if ppm > dullest * it.curve.ppm(it.response)]
    risen = [it.sensor.name for it in working if _stands_high(it.sensor)]
    advice = []
    if dull:
        advice.append(
            f"{', '.join(dull)} responded far less than the datasheet says. So dull a sensor is "
            "too weak for slow leaks, which it takes for weather until late. Check that the "
            "heaters get a full 5 V and that the gas reached them. If both hold, replace the sensor"
        )
    if risen:
        advice.append(
            f"{', '.join(risen)} stood well above the usual air before the gas came, so readings "
            f"will be too high while that lasts. {AIR_OR_GAS.removesuffix('.')}"
        )
    return ". ".join(advice)


def _stands_high(sensor: Condition) -> bool:
    """Whether its air is further above the usual than a span makes up for, by a clear margin."""
    return bool(sensor.gauge and sensor.gauge.air.today - sensor.gauge.air.usual > SAME_AIR)


def require_measurable(detector: Detector, gas: str, ppm: float | None) -> list[str]:
    """The types that watch for the gas, if they can measure that much of it."""
    coverage, name = detector.coverage, GAS_NAMES.get(gas, gas)
    if gas not in coverage.gases:
        raise UserError(f"the model knows no gas {gas!r}. Use one of: {', '.join(coverage.gases)}.")
    kinds = coverage.types_watching(gas)
    if not kinds:
        raise UserError(f"this board has no sensor for {name}. Choose another gas.")
    least_ppm = coverage.watching[gas, kinds[0]].ppm(coverage.gate_floor[kinds[0]])
    settings = detector.settings.of(gas)
    most_ppm = settings.range_ppm if settings else PURE_GAS_PPM
    if ppm is not None and not least_ppm <= ppm <= most_ppm:
        raise UserError(
            f"{ppm:,.0f} ppm {name} cannot be measured: the sensors' range is {least_ppm:,.0f} to "
            f"{most_ppm:,.0f} ppm. Give the test gas's ppm, and use a gas within that range."
        )
    return kinds


def _types_to_span(detector: Detector, gas: str, ppm: float) -> list[str]:
    model = detector.model
    if isinstance(model, DirectModel) or model.ungated:
        raise UserError(
            "this model reads the sensors' values directly, so a span would not change its ppm. "
            "Use a model of the default method, or train this one on your own board."
        )
    kinds = require_measurable(detector, gas, ppm)
    return kinds + (spanned_types(model, gas, ppm) if gas in model.curves else [])


def _vouched_ppm(detector: Detector, sensor: Condition, gas: str, response: float) -> float:
    """What it reads with no spans but those that someone has confirmed."""
    kind, maker = sensor.kind, detector.layout.maker
    curves = detector.coverage.curves[kind]
    confirmed = [span for span in detector.memory().spans if span.confirmed]
    if correction := correction_for(sensor.key, confirmed, curves):
        return curves[gas].ppm(correction.apply(response))
    by_maker = sensor_type(kind).by_maker.get((maker, gas)) if maker else None
    return (by_maker or curves[gas]).ppm(response)


def _what_it_would_do(detector: Detector, gas: str, ppm: float, read_ppm: float, reads: str) -> str:
    name, times = GAS_NAMES.get(gas, gas), read_ppm / ppm
    change = f"{times:.1f} times lower" if times > 1 else f"{1 / times:.1f} times higher"
    text = (
        f"the sensors {reads} {float(f'{read_ppm:.2g}'):,.0f} ppm {name}, and you gave "
        f"{ppm:,g} ppm. This span would make those readings {change}"
    )
    if settings := detector.settings.of(gas):
        warning_ppm = float(f"{settings.warning_ppm * times:.2g}")
        warn = "only just warn" if times > 1 else "already warn"
        text += f", so that one of about {warning_ppm:,.0f} ppm would {warn}"
    harm = "is dangerous" if times > 1 else "gives false alarms"
    return f"{text}. That is right for some parts, but {harm} if the ppm is wrong."


def _require_no_other_gas(detector: Detector, gas: str) -> None:
    """An unknown gas passes: a part that is far off its curve is just what a span is for."""
    # The model names a gas even in noise, so the gate of a type that it does not read is no cause.
    is_asked = detector.evidence.gate_open_on(detector.model.sensor_types)
    if is_asked and gas in detector.model.gases:
        named = detector.model.estimate(detector.evidence.observation()).ppm
        if named and gas not in named:
            raise UserError(
                f"implausible span: the sensors see {' and '.join(named)}, not {gas}. "
                "Check which gas it is."
            )


def _is_plausible(share: float) -> bool:
    return 1 / _PLAUSIBLE_SHARE <= share <= _PLAUSIBLE_SHARE


def _implausible(exposed: _Exposed, gas: str, ppm: float) -> UserError:
    expected = -math.expm1(-exposed.curve.response(ppm))
    seen = abs(math.expm1(-max(exposed.response, 0)))
    return UserError(
        f"implausible span: {ppm:g} ppm {gas} should lower the resistance of "
        f"{exposed.sensor.name} by about {expected:.0%}, but lowered it by {seen:.0%}. "
        "Check the ppm, and that the gas reaches it."
    )


def _require_consistent(sensor: Condition, spans: list[Span], curve: Curve) -> None:
    span = spans[-1]
    response = span.responses[sensor.key]
    correction, bend = correction_for(sensor.key, spans, {span.gas: curve}), 1.0
    if correction and correction.knee < math.inf:
        bend = correction.upper_gain * correction.own[0].slope / curve.slope
    contradicted = any(
        (earlier.ppm - span.ppm) * (earlier.responses[sensor.key] - response) < 0
        and not 1 / DISTINCT_PPM_RATIO < earlier.ppm / span.ppm < DISTINCT_PPM_RATIO
        for earlier in spans
        if earlier.gas == span.gas and sensor.key in earlier.responses
    )
    if contradicted or not 1 / _PLAUSIBLE_BEND <= bend <= _PLAUSIBLE_BEND:
        raise UserError(
            f"implausible span: for {sensor.name} it does not fit the earlier one at "
            "another level. Check the ppm, or undo the earlier span first."
        )
