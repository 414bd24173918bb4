"""The choice of C and γ for an SVM or SVR, by its loss on held-out folds."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np
import sklearn
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from tqdm import tqdm

from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.provenance import Search
from gaswatch.training.options import Tuning
from gaswatch.training.swarm import Point, losses_at, swarm

# A huge C can keep libsvm busy for minutes, polishing a fit that has long stopped improving.
_MOST_SOLVER_STEPS = 20_000
_GRID_POINTS = 6
_SUPPORT_VECTOR_COST = 0.02


@dataclass(frozen=True)
class Task:
    """An SVR's, or with no `epsilon` an SVM's. `loss` takes predictions and targets."""

    c_range: tuple[float, float]
    gamma_range: tuple[float, float]
    loss: Callable[[Array, Array], Array] = np.not_equal
    epsilon: float | None = None

    def fit(self, inputs: Array, targets: Array, c: float, **kernel: Any) -> Any:
        warnings.filterwarnings("ignore", "Solver terminated early", ConvergenceWarning)
        if self.epsilon is None:
            return SVC(C=c, max_iter=_MOST_SOLVER_STEPS, **kernel).fit(inputs, targets)
        svr = SVR(C=c, epsilon=self.epsilon, max_iter=_MOST_SOLVER_STEPS, **kernel)
        return svr.fit(inputs, targets)


@dataclass(frozen=True, eq=False)
class Fold:
    inputs: Array
    targets: Array
    test_inputs: Array
    test_targets: Array

    @cached_property
    def distances(self) -> list[Array]:
        """Squared, of the inputs and of the test inputs. Every candidate shares them."""
        return [cdist(rows, self.inputs, "sqeuclidean") for rows in (self.inputs, self.test_inputs)]

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker makes the distances sooner than a network could bring them."""
        return Fold, (self.inputs, self.targets, self.test_inputs, self.test_targets)


def folds_of(inputs: Array, targets: Array, held_out: Iterable[Array]) -> list[Fold]:
    return [Fold(inputs[~out], targets[~out], inputs[out], targets[out]) for out in held_out]


@dataclass(frozen=True, eq=False)  # Dask hashes it.
class HeldOutLoss:
    """An objective over (log10 C, log10 γ)."""

    task: Task
    folds: Sequence[Fold]

    def __call__(self, point: Point, limit: float) -> float:
        c, gamma = 10 ** point[0], 10 ** point[1]
        rows, total = sum(len(fold.test_targets) for fold in self.folds), 0.0
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            for fold in self.folds:
                total += self._loss_in(fold, c, gamma) / rows
                if total > limit:
                    break
        return total

    def _loss_in(self, fold: Fold, c: float, gamma: float) -> float:
        kernels, test_kernels = (np.exp(-gamma * squares) for squares in fold.distances)
        fitted = self.task.fit(kernels, fold.targets, c, kernel="precomputed")
        predicted = fitted.predict(test_kernels)
        losses = self.task.loss(predicted, fold.test_targets)
        if self.task.epsilon is None:
            # Many candidates tie on errors. The sparsest is quickest, and has the widest margin.
            losses = losses + _SUPPORT_VECTOR_COST * len(fitted.support_) / len(fold.targets)
        return float(losses.sum())


@dataclass
class Tuner:
    """One training run's tuning, chance, and record of what it did."""

    tuning: Tuning
    random: np.random.Generator
    show_progress: bool = False
    searches: list[Search] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def tune(self, label: str, task: Task, folds: Sequence[Fold]) -> Search:
        objective, tuning = HeldOutLoss(task, folds), self.tuning
        bounds = np.log10([task.c_range, task.gamma_range]).T
        if tuning.search == "pso":
            path = islice(
                swarm(objective, bounds, tuning.particles, self.random), tuning.iterations
            )
            steps = list(tqdm(path, label, tuning.iterations, disable=not self.show_progress))
        else:
            spread = folds[0].inputs.shape[1] * folds[0].inputs.var() or 1.0
            points: list[Point] = [(0.0, -math.log10(spread))]  # scikit-learn's defaults.
            if tuning.search == "grid":
                points = list(product(*np.linspace(bounds[0], bounds[1], _GRID_POINTS).T.tolist()))
            losses = losses_at(objective, dict.fromkeys(points, math.inf))
            steps = [(points[int(np.argmin(losses))], min(losses))]
        log_c, log_gamma = steps[-1][0]
        search = Search(label, 10**log_c, 10**log_gamma, tuple(loss for _, loss in steps))
        self.searches.append(search)
        return search
