"""Votes: between classes one against one, and between the pairings of a board's sensors."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, combinations, product

import numpy as np

from gaswatch.core.inference.arrays import Array, require

MAX_PAIRINGS = 64


def classes_in(contests: int) -> int:
    classes = (1 + math.isqrt(1 + 8 * contests)) // 2
    require(contests and math.comb(classes, 2) == contests, "the classes cannot be paired")
    return classes


def one_against_one(first_wins: Array) -> Array:
    """The class that wins most contests in each row. As in libsvm, a tie goes to the lowest."""
    classes = classes_in(first_wins.shape[1])
    first, second = np.array(list(combinations(range(classes), 2))).T
    winners = np.asarray(np.where(first_wins, first, second))
    votes: Array = (winners[:, :, None] == np.arange(classes)).sum(axis=1)
    return np.asarray(votes.argmax(axis=1))


def plurality(votes: Sequence[int]) -> int:
    """A tie goes to the earliest vote."""
    return max(votes, key=votes.count)


@lru_cache(maxsize=64)
def pairings(counts: tuple[int, ...]) -> Array:
    """Every choice of one sensor of each type, as positions in a row that goes type by type.

    An array with too many choices pairs each type's first sensors, then its second, and so on.
    """
    if math.prod(counts) <= MAX_PAIRINGS:
        choices = np.array(list(product(*map(range, counts))))
    else:
        choices = np.arange(max(counts))[:, None] % counts
    return np.asarray(choices + np.array([0, *accumulate(counts[:-1])]))
