"""Corrections that map a sensor's own response onto the curve that its gas is read by."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from gaswatch.core.memory import Span
from gaswatch.core.model import Curve, Model

# Two levels closer than this say nothing about the slope, so the newer replaces the older.
DISTINCT_PPM_RATIO = 1.5
# A type that a gas barely moves would be corrected by noise.
_LEAST_SHARE_OF_RESPONSE = 0.25
# Sound parts differ in slope by less than this. One that is duller still keeps its slope and
# needs more gas, as the real under-heated MQ-4 does.
_MOST_GAIN = 1.25


class Correction(Struct, frozen=True):
    """The part follows the curves `own` up to the response `knee`, and a line from there on."""

    own: tuple[Curve, ...]
    """One point does not say which curve a part follows, so the one that reads highest counts."""
    target: Curve
    knee: float = math.inf
    upper_gain: float = 1.0

    def apply(self, response: float) -> float:
        """The response that the target's part would have given."""
        if response <= 0:
            return response
        on_curve = min(response, self.knee)
        ppm = max([curve.ppm(on_curve) for curve in self.own])
        return self.target.response(ppm) + self.upper_gain * (response - on_curve)

    def invert(self, corrected: float) -> float:
        if corrected <= 0:
            return corrected
        ppm = self.target.ppm(corrected)
        response = min([curve.response(ppm) for curve in self.own])
        if response <= self.knee:
            return response
        return self.knee + (corrected - self.apply(self.knee)) / self.upper_gain


def spanned_types(model: Model, gas: str, ppm: float) -> list[str]:
    """The model's sensor types that an exposure to this gas corrects.

    A type that watches for another gas is left alone: how it reacts to this one says nothing of
    its sensitivity to its own.
    """
    responses = {kind: curve.response(ppm) for kind, curve in model.curves[gas].items()}
    least = _LEAST_SHARE_OF_RESPONSE * max(responses.values())
    return [
        kind
        for kind, response in responses.items()
        if kind == model.main_type[gas]
        or (response >= least and kind not in model.main_type.values())
    ]


def correction_for(
    key: str, spans: Sequence[Span], curves: Mapping[str, Curve]
) -> Correction | None:
    """From the sensor's newest span, and the newest at another ppm of the same gas.

    `curves` are those of the sensor's type, by gas.
    """
    own = [span for span in reversed(spans) if key in span.responses and span.gas in curves]
    if not own:
        return None
    newest, curve = own[0], curves[own[0].gas]
    others = [
        span
        for span in own
        if span.gas == newest.gas
        and max(span.ppm, newest.ppm) >= DISTINCT_PPM_RATIO * min(span.ppm, newest.ppm)
    ]
    points = sorted((span.ppm, span.responses[key]) for span in [newest, *others[:1]])
    (low_ppm, low), (high_ppm, high) = points[0], points[-1]
    if high <= low:
        return Correction(_curves_through(newest.ppm, newest.responses[key], curve), curve)
    upper_gain = (curve.response(high_ppm) - curve.response(low_ppm)) / (high - low)
    return Correction(_curves_through(low_ppm, low, curve), curve, low, upper_gain)


def _curves_through(ppm: float, response: float, like: Curve) -> tuple[Curve, ...]:
    """A keen part has a steeper slope. A dull one may have a flatter slope, or need more gas."""
    share = response / like.response(ppm)
    slopes = [like.slope * max(share, 1 / _MOST_GAIN)]
    if share < 1:
        slopes.append(like.slope)
    return tuple(Curve(slope, ppm / math.expm1(response / slope)) for slope in slopes)
