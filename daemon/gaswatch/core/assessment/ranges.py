"""The range that is published beside a ppm. It covers doubt about the parts and the air."""

import math

from gaswatch.core.assessment.gas_reading import Range
from gaswatch.core.assessment.proof import TypeProof
from gaswatch.core.conditioning.evidence import Evidence
from gaswatch.core.conditioning.vote import vote
from gaswatch.core.model import PURE_GAS_PPM, Curve

_KEENEST = 6.0  # Winsen's MQ-4 needs a fifth of the gas that Hanwei's does.


def widened(span: Range, evidence: Evidence, curve: Curve, proof: TypeProof) -> Range:
    """A model's range, which is for a typical part in a known clean air, with the doubt of both."""
    low, high = span
    if by_curve := curve.ppm(evidence.response):
        least = curve.ppm(vote([it.least for it in evidence.voters]))
        most = curve.ppm(max(evidence.most, evidence.alone))
        low *= min(least / by_curve, 1.0)
        high *= max(most / by_curve, 1.0)
    if proof.untested:
        low = min(low, by_curve / _KEENEST)
    if proof.dullest > 1 or not evidence.believed:
        high = max(high, most_ppm(evidence, curve, proof))
    return low, min(high, max(PURE_GAS_PPM, span[1]))


def most_ppm(evidence: Evidence, curve: Curve, proof: TypeProof) -> float:
    """The most gas for the dullest part that these could be, from the lowest that air can be."""
    if proof.dullest == math.inf or not evidence.believed:
        return PURE_GAS_PPM
    most = max([it.most for it in evidence.calm_readers], default=0.0)
    return min(curve.ppm(max(most, evidence.gate)) * proof.dullest, PURE_GAS_PPM)
