"""Support vector machines with the RBF kernel."""

from functools import cached_property, lru_cache

import numpy as np
from msgspec import Struct

from gaswatch.core.inference.arrays import Array, distance_matrix, lift, require, require_shape
from gaswatch.core.inference.voting import classes_in, one_against_one, plurality


class Kernels(Struct, frozen=True, dict=True, eq=False):
    """output = intercept + sum(weight * exp(-gamma * |x - vector|²)), for each output."""

    vectors: Array
    weights: Array
    intercepts: Array
    gamma: float

    def __post_init__(self) -> None:
        require_shape(self.vectors, None, None)
        require_shape(self.intercepts, None)
        require_shape(self.weights, len(self.vectors), len(self.intercepts))
        require(self.gamma > 0, "gamma is not above 0")

    @property
    def inputs(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def _fused(self) -> tuple[Array, Array]:
        """The intercepts ride on one more kernel, whose exponent is always 0."""
        exponents = distance_matrix(self.vectors, np.full(self.vectors.shape, -self.gamma))
        return np.pad(exponents, ((0, 0), (0, 1))), np.vstack([self.weights, self.intercepts])

    def outputs(self, lifted: Array) -> Array:
        exponents, weights = self._fused
        outputs: Array = np.exp(lifted.dot(exponents)).dot(weights)
        return outputs


class Svr(Kernels, frozen=True):
    def __post_init__(self) -> None:
        super().__post_init__()
        require_shape(self.intercepts, 1)

    def predict(self, rows: Array) -> Array:
        return self.outputs(lift(rows))[:, 0]


class Svc(Kernels, frozen=True, tag="rbf-svm"):
    """One output for each pair of classes, positive for the first of the two."""

    @property
    def classes(self) -> int:
        return classes_in(len(self.intercepts))

    def predict(self, rows: Array) -> Array:
        return one_against_one(self.outputs(lift(rows)) > 0)

    def elect(self, lifted: Array) -> int:
        """The class of most rows."""
        return _elected((self.outputs(lifted) > 0.0).tobytes(), len(lifted))


@lru_cache(maxsize=256)
def _elected(first_wins: bytes, rows: int) -> int:
    """Frame after frame has the same signs, and counting them costs more than the kernels do."""
    return plurality(one_against_one(np.frombuffer(first_wins, bool).reshape(rows, -1)).tolist())
