"""The classifier of Sensors 2019, 19(22), 5018: FDS, all pairings, SDS, and an RBF-SVM."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix

from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.base import Search
from gaswatch.core.inference.estimators import Svc
from gaswatch.core.inference.voting import pairings
from gaswatch.training.export import export_svc
from gaswatch.training.samples import Samples
from gaswatch.training.selection import split, step_peaks
from gaswatch.training.tuning import Task, Tuner, folds_of

TASK = Task(c_range=(0.1, 10_000), gamma_range=(0.001, 100))

_MOST_TUNING_POINTS, _MOST_POINTS = 1200, 5000
_MISLABELLED_EACH = 10


@dataclass(frozen=True)
class _Plot:
    """The pairing plot: a point for each pairing of each row."""

    points: Array
    classes: Array

    def fit(self, wanted: Array, search: Search) -> Svc:
        points, classes = self.points[wanted], self.classes[wanted]
        return export_svc(TASK.fit(points, classes, search.c, gamma=search.gamma))


def fit_pairing_svm(samples: Samples, tuner: Tuner) -> Svc:
    """`samples` have passed FDS."""
    names, classes = np.unique(samples.names, return_inverse=True)
    pairs = pairings(tuple(samples.counts.values()))
    rows = np.arange(len(samples)).repeat(len(pairs))
    plot = _Plot(samples.volts[:, pairs].reshape(len(rows), -1), classes[rows])
    peaks = step_peaks(plot.points, samples.steps)
    shuffled = tuner.random.permutation(peaks)
    chosen = shuffled[:_MOST_TUNING_POINTS]
    parts = split(samples.select(rows[chosen]), tuner.tuning.folds)
    folds = folds_of(plot.points[chosen], plot.classes[chosen], parts.held_out)
    search = tuner.tune("SVM", TASK, folds)
    separate = split(samples, tuner.tuning.folds).held_out[-1][rows]
    tuner.notes += _verify(
        plot, shuffled, separate, names=list(names), search=search, random=tuner.random
    )
    return plot.fit(shuffled[:_MOST_POINTS], search)


def _verify(
    plot: _Plot,
    peaks: Array,
    separate: Array,
    *,
    names: list[str],
    search: Search,
    random: np.random.Generator,
) -> list[str]:
    """The paper's checks, on a run that the SVM was not fitted to."""
    test = random.permutation(np.flatnonzero(separate))[:_MOST_POINTS]
    points, truth = plot.points[test], plot.classes[test]
    with_sds = plot.fit(peaks[~separate[peaks]][:_MOST_POINTS], search)
    without = plot.fit(random.permutation(np.flatnonzero(~separate))[:_MOST_POINTS], search)
    named = with_sds.predict(points)
    matrix = confusion_matrix(truth, named, labels=range(len(names)))
    dummies = np.concatenate([np.flatnonzero(truth == c)[:_MISLABELLED_EACH] for c in set(truth)])
    exposed = named[dummies] != (truth[dummies] + 1) % len(names)
    return [
        f"SDS keeps {len(peaks):,} of {len(plot.points):,} points. On a separate run the SVM names "
        f"{np.mean(named == truth):.1%} right with {len(with_sds.vectors)} support vectors; "
        f"without SDS, {np.mean(without.predict(points) == truth):.1%} "
        f"with {len(without.vectors)}.",
        f"Confusion on that run, named {' / '.join(names)}: "
        + "; ".join(f"{n} {' / '.join(map(str, r))}" for n, r in zip(names, matrix, strict=True))
        + ".",
        f"Of {len(dummies)} points mislabelled on purpose, it contradicts {exposed.sum()}.",
    ]
