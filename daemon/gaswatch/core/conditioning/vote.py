"""What several sensors of one type agree on."""

from collections.abc import Iterable, Sequence

SPREAD = 0.15
"""How far the responses of sound parts of one make lie from their middle."""
DISSENT = 0.5
"""Sound parts differ by less than this, even those of different makers."""


def vote(responses: Iterable[float]) -> float:
    """The median. Two sensors cannot outvote each other, so between two the higher leads."""
    ordered = sorted(responses)
    count = len(ordered)
    high = ordered[count // 2]
    if count % 2:
        return high
    low = ordered[count // 2 - 1]
    return max((low + high) / 2, high - SPREAD)


def vote_on_each(ballots: Sequence[Sequence[float]]) -> Iterable[float]:
    """The vote on each of several values, given a row of them for each sensor."""
    if len(ballots) == 1:
        return ballots[0]
    return map(vote, zip(*ballots, strict=True))
