"""Where our sketch alarms by itself, for when the daemon is away."""

from collections.abc import Sequence

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.catalog import GASES
from gaswatch.core.conditioning.evidence import BoardEvidence, Evidence
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.physics import fraction_of


def thresholds_by_name(
    board: BoardEvidence, coverage: Coverage, settings: Settings
) -> dict[str, float]:
    """For each sensor that the board is to use, the share of the supply at which it alarms."""
    thresholds = {}
    for (gas, kind), curve in coverage.watching.items():
        ppm, evidence = settings.alarm_ppm(gas), board.groups[kind].evidence
        if gas not in GASES or ppm is None or evidence is None:
            continue
        for reading in _in_use(evidence):
            gauge = reading.gauge
            log_g = gauge.air.scale + gauge.calibration.uncorrected(curve.response(ppm))
            thresholds[reading.name] = fraction_of(log_g, gauge.channel.load_kohm)
    return thresholds


def _in_use(evidence: Evidence) -> Sequence[Reading]:
    """The board alarms on half of them. So those that saw gas alone must make up half."""
    keen = [it for it in evidence.readers if it.fault == "disagrees"]
    if not keen:
        return evidence.voters
    others = [it for it in evidence.voters if it.fault != "disagrees"]
    return keen + others[: len(keen)]
