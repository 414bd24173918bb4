"""Linear maps, and the classifiers that are one."""

from msgspec import Struct

from gaswatch.core.inference.arrays import Array, require_shape
from gaswatch.core.inference.voting import classes_in, one_against_one


class Affine(Struct, frozen=True, eq=False):
    """Scaling and PCA are each one of these, and so are the two together."""

    matrix: Array
    offsets: Array

    def __post_init__(self) -> None:
        require_shape(self.offsets, None)
        require_shape(self.matrix, None, len(self.offsets))

    @property
    def inputs(self) -> int:
        return len(self.matrix)

    def apply(self, rows: Array) -> Array:
        mapped: Array = rows.dot(self.matrix) + self.offsets
        return mapped


class Logistic(Affine, frozen=True, tag="logistic"):
    """One score for each class."""

    @property
    def classes(self) -> int:
        return len(self.offsets)

    def predict(self, rows: Array) -> Array:
        best: Array = self.apply(rows).argmax(axis=1)
        return best


class LinearSvm(Affine, frozen=True, tag="linear-svm"):
    """One output for each pair of classes, positive for the first of the two."""

    @property
    def classes(self) -> int:
        return classes_in(len(self.offsets))

    def predict(self, rows: Array) -> Array:
        return one_against_one(self.apply(rows) > 0)
