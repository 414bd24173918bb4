"""The default method's second half: the SVR on a gas's curves, and the ranges around it."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.band import Band
from gaswatch.core.inference.kernel import Svr
from gaswatch.core.inference.provenance import Search
from gaswatch.core.inference.quantifier import LEAST_RESPONSE, Clues, Gauge, Quantifier, air_level
from gaswatch.core.span import spanned_types
from gaswatch.training.curves import fit_gauge, partners_of
from gaswatch.training.export import export_svr
from gaswatch.training.ranges import fit_band
from gaswatch.training.samples import Samples
from gaswatch.training.selection import split, thin
from gaswatch.training.tuning import Fold, Task, Tuner


def _relative_error(predicted: Array, residuals: Array) -> Array:
    return np.asarray(np.abs(np.expm1(predicted - residuals)))


TASK = Task(c_range=(0.1, 10), gamma_range=(0.05, 3), loss=_relative_error, epsilon=0.03)

_ROWS_EACH = 200
# Datasheets are all that such a model knows, so it has no grounds to leave their curves.
_DATASHEET_CORRECTION = 0.03
_LARGEST_CORRECTION = 3.0
_AIR_SCALE, _AIR_LIMIT = 0.5, 0.1
_SCATTER = 0.7
_STEEPEST_FALL = 0.8


@dataclass(frozen=True)
class _Draft:
    """A quantifier that still lacks its SVR, and what that is to learn."""

    gauge: Gauge
    clues: Clues
    inputs: Array
    residuals: Array


@dataclass(frozen=True)
class QuantifierFit:
    """`samples` are settled rows that hold the gas. Those `on_scale` set its ppm."""

    samples: Samples
    on_scale: Array
    gas: str
    model: TrainedModel
    tuner: Tuner

    def run(self, gauge: Gauge) -> tuple[Quantifier, dict[str, tuple[Band, Band]]]:
        """The quantifier, and by name its ranges before and after a span."""
        samples, gas = self.samples, self.gas
        parts = split(samples, self.tuner.tuning.folds)
        drafts, folds = [], []
        for out in parts.held_out:
            inside = self.on_scale & ~out
            draft = self._draft(fit_gauge(samples.select(inside), gas, tuple(gauge.curves)), inside)
            drafts.append(draft)
            if len(test := samples.select(self.on_scale & out)):
                inputs = _inputs(test, draft.gauge, draft.clues)
                residuals = np.log(test.ppm_of(gas)) - inputs[:, 0]
                folds.append(Fold(draft.inputs, draft.residuals, inputs, residuals))
        search = self.tuner.tune(f"SVR {gas}", TASK, folds)
        plain, spanned = np.empty((2, len(samples)))
        for draft, out in zip(drafts, parts.held_out, strict=True):
            quantifier = self._finish(draft, search)
            plain[out] = [*map(quantifier.corrected_log_ppm, samples.select(out).observations())]
            spanned[out] = self._after_span(draft.gauge, out)
        bands = {}
        for name in sorted(set(samples.names)):
            rows = samples.names == name
            truth = samples.ppm_of(gas)[rows]
            bands[name] = (
                fit_band(np.exp(plain[rows]), truth, parts.units),
                fit_band(np.exp(spanned[rows]), truth, parts.units),
            )
        return self._finish(self._draft(gauge, self.on_scale), search), bands

    def _draft(self, gauge: Gauge, wanted: Array) -> _Draft:
        random = self.tuner.random
        lesson = self.samples.select(thin(self.samples, wanted, _ROWS_EACH, random))
        truth = np.log(lesson.ppm_of(self.gas))
        readings = [gauge.log_ppm(seen.voted) for seen in lesson.observations()]
        error = max(float(np.abs(truth - readings)[lesson.names == self.gas].mean()), 0.02)
        clues = self._clues(lesson, gauge, _AIR_SCALE / error)
        inputs = _inputs(lesson, gauge, clues)
        # A new board will be further off than those that the curves were fitted to.
        inputs[:, 0] += random.normal(0, _SCATTER * error, len(inputs))
        return _Draft(gauge, clues, inputs, truth - inputs[:, 0])

    def _clues(self, lesson: Samples, gauge: Gauge, air_scale: float) -> Clues:
        """The more exact the gauge, the more a small shift in clean air counts beside it."""
        others = tuple(self.model.main_type[gas] for gas in partners_of(self.samples, self.gas))
        kinds = () if self.model.calibration == "datasheet" else gauge.weights
        observations = list(lesson.observations())
        return Clues(
            others,
            {kind: fmean(air_level(seen, kind) for seen in observations) for kind in kinds},
            {kind: air_scale * gauge.weights[kind] for kind in kinds},
            air_scale * _AIR_LIMIT,
        )

    def _finish(self, draft: _Draft, search: Search) -> Quantifier:
        svr = export_svr(TASK.fit(draft.inputs, draft.residuals, search.c, gamma=search.gamma))
        datasheet = self.model.calibration == "datasheet"
        limit = _DATASHEET_CORRECTION if datasheet else _LARGEST_CORRECTION
        return Quantifier(draft.gauge, draft.clues, _never_falling(svr, draft.inputs), limit)

    def _after_span(self, gauge: Gauge, wanted: Array) -> Array:
        """ln(ppm) of the wanted rows, had each group been spanned at the middle of the range."""
        samples, log_ppm = self.samples, np.log(self.samples.ppm_of(self.gas))
        unsuitability = np.abs(log_ppm - log_ppm.mean()) + 100 * (samples.names != self.gas)
        voted = samples.voted.copy()
        for group in set(samples.groups[wanted]):
            rows = np.flatnonzero(samples.groups == group)
            span = rows[unsuitability[rows].argmin()]
            ppm = samples.ppm_of(self.gas)[span]
            for kind in gauge.curves.keys() & spanned_types(self.model, self.gas, ppm):
                measured = max(samples.voted_by(kind)[span], LEAST_RESPONSE)
                voted[rows, samples.types.index(kind)] *= (
                    gauge.curves[kind].response(ppm) / measured
                )
        by_type = (dict(zip(samples.types, row, strict=True)) for row in voted[wanted].tolist())
        return np.array([gauge.log_ppm(responses) for responses in by_type])


def _inputs(samples: Samples, gauge: Gauge, clues: Clues) -> Array:
    return np.array([clues.gather(gauge.log_ppm(o.voted), o) for o in samples.observations()])


def _never_falling(svr: Svr, inputs: Array) -> Svr:
    """Weakened, if need be, so that its correction never falls as fast as the reading rises."""
    reach = 2 / svr.gamma**0.5
    readings = np.linspace(inputs[:, 0].min() - reach, inputs[:, 0].max() + reach, 200)
    steepest = 0.0
    for others in inputs[:: len(inputs) // 40 + 1, 1:]:
        corrections = svr.predict(np.column_stack([readings, np.tile(others, (len(readings), 1))]))
        steepest = max(steepest, -np.gradient(corrections, readings).min())
    share = _STEEPEST_FALL / max(steepest, _STEEPEST_FALL)
    return replace(svr, weights=share * svr.weights, intercepts=share * svr.intercepts)
