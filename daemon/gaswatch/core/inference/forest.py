"""A random forest."""

import numpy as np
from msgspec import Struct

from gaswatch.core.inference.arrays import Array, require, require_shape

MAX_DEPTH = 256


class Forest(Struct, frozen=True, eq=False, tag="forest"):
    """The nodes of all trees in one table. A leaf is its own child, so all trees walk in step."""

    inputs: int
    depth: int
    roots: Array
    features: Array
    thresholds: Array
    children: Array
    """For a value at most the threshold, and for one above it."""
    shares: Array
    """Of each class."""

    def __post_init__(self) -> None:
        require_shape(self.thresholds, None)
        nodes = len(self.thresholds)
        require_shape(self.roots, None)
        require_shape(self.features, nodes)
        require_shape(self.children, nodes, 2)
        require_shape(self.shares, nodes, None)
        require(0 <= self.depth <= MAX_DEPTH, "the forest is too deep")
        for indices, end in (
            (self.roots, nodes),
            (self.children, nodes),
            (self.features, self.inputs),
        ):
            require(
                indices.dtype.kind == "i" and indices.min() >= 0 and indices.max() < end,
                "a tree points outside its table",
            )

    @property
    def classes(self) -> int:
        return int(self.shares.shape[1])

    def probabilities(self, row: Array) -> Array:
        row = row.astype(np.float32)  # scikit-learn's trees split on single precision.
        nodes, children = self.roots, self.children.ravel()
        for _ in range(self.depth):
            above = row.take(self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = children.take(nodes + nodes + above)
        total: Array = self.shares.take(nodes, axis=0).sum(axis=0)
        return total / len(nodes)

    def predict(self, rows: Array) -> Array:
        return np.array([self.probabilities(row).argmax() for row in rows])
