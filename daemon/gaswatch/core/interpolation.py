"""Straight lines between points. `numpy.interp` is slow on one number, and slow to import."""

from bisect import bisect_left
from collections.abc import Sequence


def interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Level before the first point and beyond the last. `xs` must rise."""
    after = bisect_left(xs, x)
    if after in (0, len(xs)):
        return ys[-1] if after else ys[0]
    share = (x - xs[after - 1]) / (xs[after] - xs[after - 1])
    return ys[after - 1] + share * (ys[after] - ys[after - 1])
