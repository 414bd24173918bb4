"""Particle swarm optimisation that spends no time on what cannot change its path."""

from collections.abc import Callable, Iterator

import numpy as np
from joblib import Parallel, delayed

from gaswatch.core.inference.arrays import Array

Point = tuple[float, ...]
Objective = Callable[[Point, float], float]
"""The loss at a point. Once that is sure to be above the limit, a lower bound will do."""

# Clerc and Kennedy's constriction values, with which a swarm converges without a speed limit.
_INERTIA, _PULL = 0.7298, 1.49618
_LATTICE = 0.1


def losses_at(objective: Objective, limits: dict[Point, float]) -> list[float]:
    """Threads do by default, because libsvm lets go of the interpreter and they share memory."""
    jobs = (delayed(objective)(point, limit) for point, limit in limits.items())
    return list(Parallel(n_jobs=-1, prefer="threads")(jobs))


def swarm(
    objective: Objective, bounds: Array, particles: int, random: np.random.Generator
) -> Iterator[tuple[Point, float]]:
    """The best point and its loss, after each iteration. `bounds` is a row of lows, then highs."""
    positions, targets = random.uniform(bounds[0], bounds[1], (2, particles, bounds.shape[1]))
    velocities = (targets - positions) / 2
    own_bests, own_losses = positions.copy(), np.full(particles, np.inf)
    known: dict[Point, tuple[float, bool]] = {}
    while True:
        # On a lattice, a swarm that is closing in keeps landing on points that it has tried.
        points = [tuple(row) for row in ((positions / _LATTICE).round() * _LATTICE).tolist()]
        limits: dict[Point, float] = {}
        for point, to_beat in zip(points, own_losses, strict=True):
            loss, exact = known.get(point, (-np.inf, False))
            if not exact and loss <= to_beat:
                limits[point] = max(to_beat, limits.get(point, 0.0))
        for point, loss in zip(limits, losses_at(objective, limits), strict=True):
            known[point] = loss, loss <= limits[point]
        losses = np.array([known[point][0] for point in points])
        better = losses < own_losses
        own_bests[better], own_losses[better] = np.array(points)[better], losses[better]
        best = own_bests[own_losses.argmin()]
        yield tuple(best.tolist()), float(own_losses.min())
        own_pull, shared_pull = _PULL * random.random((2, *positions.shape))
        velocities = (
            _INERTIA * velocities
            + own_pull * (own_bests - positions)
            + shared_pull * (best - positions)
        )
        positions = (positions + velocities).clip(*bounds)
