"""Alcohol and solvents, which an MQ-7 takes for CO unless a type such as the MQ-3 shows them."""

from collections.abc import Iterable

from gaswatch.core.assessment.watcher import Watcher
from gaswatch.core.catalog import CLEARLY_GAS
from gaswatch.core.conditioning.evidence import GroupState
from gaswatch.core.conditioning.vote import vote

MASKED_AFTER_S = 600.0
"""Vapour that hides a gas for this long is a fault. EN 50291 may alarm so soon at 100 ppm."""

# Beside a real MQ-7, an MQ-3 responds 0.5 to 1.5 times as much to wine or alcohol, and a quarter as
# much to fuel gas or smoke. By the datasheets, CO gives it less than 0.3.
_VAPOUR_SHARE = 0.45


def vapour_seen_by(groups: Iterable[GroupState]) -> float:
    """The least response of these types, of those that are sound and steady. 0 if none is."""
    responses = []
    for group in groups:
        evidence = group.evidence
        if evidence is None or not evidence.believed:
            continue
        if all(it.warming is None or it.warming.is_steady for it in evidence.voters):
            responses.append(vote([it.offset for it in evidence.voters]))
    return min(responses, default=0.0)


def ppm_in_vapour(watcher: Watcher, group: GroupState, vapour: float) -> float | None:
    """The ppm that a watcher's sensors would give, if that much `vapour` explains it."""
    evidence = group.evidence
    if "vapour" not in watcher.lookalikes or evidence is None or evidence.response < evidence.gate:
        return None
    if vapour < max(CLEARLY_GAS, _VAPOUR_SHARE * evidence.response):
        return None
    ppm = watcher.curve.ppm(evidence.response)
    is_over_range = watcher.settings is not None and ppm >= watcher.settings.range_ppm
    return None if is_over_range else ppm
