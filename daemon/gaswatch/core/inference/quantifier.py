"""The ppm of one gas: its physical curves, and an SVR on what they get wrong."""

from collections.abc import Mapping
from math import log
from statistics import fmean, median

from msgspec import Struct

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V
from gaswatch.core.inference.arrays import lift_one, require
from gaswatch.core.inference.kernel import Svr
from gaswatch.core.model import Curve, Observation
from gaswatch.core.physics import level_of

LEAST_RESPONSE = 1e-3
# In ln(ppm): one numb type may pull the others down only so far.
_FURTHEST_FROM_MEDIAN = 2.0


def air_level(observation: Observation, sensor_type: str) -> float:
    """The level that a type's sensors have in clean air."""
    sensors = zip(observation.volts[sensor_type], observation.responses[sensor_type], strict=True)
    return fmean([level_of(v / NOMINAL_SUPPLY_V, DEFAULT_LOAD_KOHM) - r for v, r in sensors])


class Gauge(Struct, frozen=True):
    """The curves of the types that measure a gas, and how far each is trusted."""

    curves: dict[str, Curve]
    weights: dict[str, float]

    def __post_init__(self) -> None:
        require(self.curves.keys() == self.weights.keys(), "a curve has no weight")
        require(min(self.weights.values()) > 0, "a weight is not above 0")

    def log_ppm(self, voted: Mapping[str, float]) -> float:
        """From the types that are present. It rises with each of their responses."""
        readings = {
            kind: log(curve.ppm(max(voted[kind], LEAST_RESPONSE)))
            for kind, curve in self.curves.items()
            if kind in voted
        }
        if len(readings) == 1:
            return readings.popitem()[1]
        middle = median(readings.values())
        low, high = middle - _FURTHEST_FROM_MEDIAN, middle + _FURTHEST_FROM_MEDIAN
        return fmean(
            [min(max(reading, low), high) for reading in readings.values()],
            [self.weights[kind] for kind in readings],
        )


class Clues(Struct, frozen=True):
    """The SVR's inputs: the gauge's reading, and what is known to throw it off."""

    other_types: tuple[str, ...]
    """Those that watch for the gases that this one was mixed with."""
    usual_air: dict[str, float]
    """Weather that moves the clean-air level moves the sensitivity too. Empty leaves that out."""
    air_weights: dict[str, float]
    air_limit: float

    def __post_init__(self) -> None:
        require(self.usual_air.keys() == self.air_weights.keys(), "an air level has no weight")

    @property
    def count(self) -> int:
        return 1 + len(self.other_types) + bool(self.usual_air)

    def gather(self, log_ppm: float, observation: Observation) -> list[float]:
        clues = [log_ppm]
        for kind in self.other_types:
            clues.append(observation.voted[kind])
        if self.usual_air:
            shift = sum(
                weight * (air_level(observation, kind) - self.usual_air[kind])
                for kind, weight in self.air_weights.items()
            )
            clues.append(min(max(shift, -self.air_limit), self.air_limit))
        return clues


class Quantifier(Struct, frozen=True, eq=False):
    """Far from its training the SVR fades to a constant, so the curves alone carry the ppm on."""

    gauge: Gauge
    clues: Clues
    svr: Svr
    largest_correction: float

    def __post_init__(self) -> None:
        require(self.svr.inputs == self.clues.count, "an SVR has the wrong inputs")
        require(0 <= self.largest_correction <= 10, "a correction is out of range")

    def corrected_log_ppm(self, observation: Observation) -> float:
        """Needs every type."""
        log_ppm, limit = self.gauge.log_ppm(observation.voted), self.largest_correction
        change: float = self.svr.outputs(lift_one(self.clues.gather(log_ppm, observation))).item()
        return log_ppm + (-limit if change < -limit else limit if change > limit else change)
