"""One reading of a gas from all of its sensors, of whatever types.

Any type may raise the level, and the figure is that of the type that sees most. A level is lowered
only by a *witness*, a sensor that has seen the gas: the others may be poisoned.
"""

import math
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.assessment.gas_reading import NOT_SEEN, GasReading
from gaswatch.core.catalog import CLEARLY_GAS
from gaswatch.core.conditioning.evidence import GroupState
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.model import PURE_GAS_PPM

_GONE_BELOW = 0.5  # Of the response that made a sensor a witness.


class View(Struct, frozen=True, gc=False):
    """What the sensors of one type make of a gas."""

    group: GroupState
    reading: GasReading


def combine(views: Sequence[View], witnesses: Collection[str]) -> GasReading:
    """`witnesses` has the keys of the sensors that have seen the gas, while its level stands."""
    seen = [view for view in views if view.group.evidence]
    if not seen:
        return NOT_SEEN
    reading = seen[0].reading
    for view in seen[1:]:
        reading = _greater(reading, view.reading)
    believed = [view.reading for view in seen if view.group.believed]
    if 0 < len(believed) < len(seen):  # A type that can show nothing must not hold the level.
        at_most = max(reading.bounds.at_least, *(it.bounds.at_most for it in believed))
        reading = replace(reading, bounds=replace(reading.bounds, at_most=at_most))
    if not witnesses:
        return reading
    left = [it for it in _readers(seen) if it.key in witnesses]
    if len(left) == len(witnesses):
        return reading
    # A witness has been lost, and it may have seen most. So the rest must show that all is gone.
    if left and all(_share_of_proof(it) < _GONE_BELOW for it in left):
        return reading
    reading = replace(reading, bounds=replace(reading.bounds, at_most=math.inf))
    return reading if left else replace(reading, ppm=None, range=(0.0, PURE_GAS_PPM))


def seeing_gas(views: Sequence[View]) -> set[str]:
    """The keys of the sensors whose response shows that they answer to the gas."""
    keys = set()
    for view in views:
        for reading in view.group.evidence.calm_readers if view.group.evidence else ():
            if reading.response >= reading.gate and _share_of_proof(reading) >= 1:
                keys.add(reading.key)
    return keys


def _share_of_proof(reading: Reading) -> float:
    """A sensor's own response, as a share of one that is clearly gas or that raises a level."""
    calibration = reading.gauge.calibration
    enough = min(CLEARLY_GAS, calibration.harmful_response)
    return calibration.uncorrected(reading.response) / enough


def _readers(views: Sequence[View]) -> list[Reading]:
    """A noisy sensor counts only where its type has no other."""
    evidence = [view.group.evidence for view in views if view.group.evidence]
    return [reading for it in evidence for reading in it.calm_readers or it.readers]


def _greater(one: GasReading, other: GasReading) -> GasReading:
    """The readings of two types as one."""
    shown = max(one, other, key=lambda it: (it.bounds.measured, it.ppm is not None))
    raising = max(one.bounds, other.bounds, key=lambda it: it.at_least)
    bounds = replace(
        shown.bounds,
        at_least=raising.at_least,
        basis=raising.basis,
        at_most=max(one.bounds.at_most, other.bounds.at_most),
        warning=one.bounds.warning or other.bounds.warning,
    )
    low = shown.range[0] if shown.range else 0.0
    high = max(it.range[1] for it in (one, other) if it.range)
    reading = replace(shown, range=(low, high), bounds=bounds)
    # One type's 0 is no answer to what the other has seen.
    has_cause = bounds.warning or bounds.at_least
    return reading.withheld() if has_cause and not reading.ppm else reading
