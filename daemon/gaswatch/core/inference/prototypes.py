"""The responses that each class is known to give, which tell a known gas from an unknown one."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from gaswatch.core.inference.arrays import Array, distance_matrix, lift_one, require, require_shape


class Prototypes(Struct, frozen=True, dict=True, eq=False):
    """A row for each typical response. Distances are in tolerances: within 1 is a match."""

    responses: Array
    tolerances: Array
    classes: Array
    stretches: Array
    """Above 1, the row is a trained one made that much stronger, for gas beyond the range."""
    handicaps: Array
    """Added to the squared distance, so that what was seen goes before what was extrapolated."""

    def __post_init__(self) -> None:
        require_shape(self.responses, None, None)
        require_shape(self.tolerances, *self.responses.shape)
        for column in (self.classes, self.stretches, self.handicaps):
            require_shape(column, len(self.responses))
        require(self.classes.dtype.kind == "i", "a class is no whole number")
        require(self.tolerances.min() > 0 and self.stretches.min() >= 1, "a bad prototype")

    @cached_property
    def _matrix(self) -> Array:
        return self._matrix_over(np.ones(self.responses.shape[1]))

    def distances(self, responses: list[float]) -> Array:
        """Squared, to each prototype."""
        distances: Array = lift_one(responses).dot(self._matrix)
        return distances

    def partial_distances(self, responses: list[float], present: list[bool]) -> Array:
        distances: Array = lift_one(responses).dot(self._matrix_over(np.array(present)))
        return distances

    def _matrix_over(self, present: Array) -> Array:
        matrix = distance_matrix(self.responses, present / self.tolerances**2)
        matrix[-1] += self.handicaps
        return matrix
