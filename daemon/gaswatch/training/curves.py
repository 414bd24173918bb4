"""The physical side of a model: response curves, the gate's floor, and the power law."""

import numpy as np
from scipy.optimize import least_squares

from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.base import gases_in
from gaswatch.core.inference.provenance import PowerLaw
from gaswatch.core.inference.quantifier import Gauge
from gaswatch.core.model import NO_GAS, Curve
from gaswatch.training.samples import Samples
from gaswatch.training.selection import TooLittleDataError

# Real MQ sensors wander about this far in clean air, so no gate needs a higher floor.
_HIGHEST_FLOOR, _LOWEST_FLOOR = 0.4, 0.01
_LOG_SLOPES, _LOG_KNEES = (-6.0, 1.0), (-4.0, 14.0)
_LEAST_ERROR = 0.01
_WORST_ERROR_RATIO = 5.0


def partners_of(samples: Samples, gas: str) -> list[str]:
    """The gases that it was mixed with."""
    mixtures = [gases_in(name) for name in set(samples.names) if gas in gases_in(name)]
    return sorted({other for mixture in mixtures for other in mixture} - {gas})


def fit_gauges(samples: Samples) -> dict[str, Gauge]:
    """A type that watches for one gas of a mixture says little about the others in it."""
    alone = {gas: fit_gauge(samples, gas, samples.types) for gas in samples.gases}
    gauges = {}
    for gas, gauge in alone.items():
        taken = {best_type(alone[other]) for other in partners_of(samples, gas)}
        kinds = [kind for kind in gauge.curves if kind not in taken or kind == best_type(gauge)]
        gauges[gas] = fit_gauge(samples, gas, tuple(kinds))
    return gauges


def fit_gauge(samples: Samples, gas: str, kinds: tuple[str, ...]) -> Gauge:
    """Each type weighs by the inverse square of its error."""
    alone = samples.select(samples.names == gas)
    if not len(alone):
        raise TooLittleDataError(f"{gas} is never by itself")
    ppm = alone.ppm_of(gas)
    curves = {kind: _fit_curve(ppm, alone.voted_by(kind)) for kind in kinds}
    errors = {
        kind: max(_log_error(alone, gas, kind, curve), _LEAST_ERROR)
        for kind, curve in curves.items()
    }
    worst = _WORST_ERROR_RATIO * min(errors.values())
    trust = {kind: error**-2 for kind, error in errors.items() if error <= worst}
    total = sum(trust.values())
    return Gauge({kind: curves[kind] for kind in trust}, {k: t / total for k, t in trust.items()})


def _log_error(alone: Samples, gas: str, kind: str, curve: Curve) -> float:
    """The mean error in ln(ppm) of one type on its curve."""
    gauge = Gauge({kind: curve}, {kind: 1.0})
    readings = [gauge.log_ppm({kind: response}) for response in alone.voted_by(kind).tolist()]
    return float(np.abs(readings - np.log(alone.ppm_of(gas))).mean())


def best_type(gauge: Gauge) -> str:
    return max(gauge.weights, key=gauge.weights.__getitem__)


def _fit_curve(ppm: Array, responses: Array) -> Curve:
    def misfit(logs: Array) -> Array:
        return np.asarray(np.exp(logs[0]) * np.log1p(ppm / np.exp(logs[1])) - responses)

    bounds = np.array([_LOG_SLOPES, _LOG_KNEES]).T
    start = np.array([-1.0, np.log(ppm.min())]).clip(*bounds)
    outlier = max(np.abs(responses).mean() / 10, 1e-4)
    logs = least_squares(misfit, start, bounds=bounds, loss="soft_l1", f_scale=outlier).x
    return Curve(*np.exp(logs).tolist())


def gate_floor(samples: Samples, kind: str, gauges: dict[str, Gauge]) -> float:
    """Half the weakest response that training asks of a type, but clear of clean air's."""
    weakest = min(
        (
            gauge.curves[kind].response(
                np.quantile(samples.ppm_of(gas)[samples.names == gas], 0.05)
            )
            for gas, gauge in gauges.items()
            if kind in gauge.curves
        ),
        default=_HIGHEST_FLOOR,
    )
    air = samples.voted_by(kind)[samples.names == NO_GAS]
    floor = np.clip(np.quantile(air, 0.99) if len(air) else 0.0, weakest / 2, weakest)
    return float(np.clip(floor, _LOWEST_FLOOR, _HIGHEST_FLOOR))


def fit_power_law(alone: Samples, gas: str) -> PowerLaw:
    ppm = alone.ppm_of(gas)

    def fit(kind: str) -> PowerLaw:
        inputs = np.column_stack([np.ones(len(ppm)), alone.voted_by(kind)])
        return PowerLaw(kind, *np.linalg.lstsq(inputs, np.log(ppm), rcond=None)[0].tolist())

    def error(law: PowerLaw) -> float:
        estimates = [law.ppm(response) for response in alone.voted_by(law.sensor_type)]
        return float(np.abs(estimates / ppm - 1).mean())

    return min(map(fit, alone.types), key=error)
