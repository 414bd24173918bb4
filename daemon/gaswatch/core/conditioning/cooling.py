"""The signs that a sensor's heater may have been off since its last sample."""

from gaswatch.core.conditioning.gauge import Gauge
from gaswatch.core.conditioning.sampling import Sampling
from gaswatch.core.conditioning.wire import Sample
from gaswatch.core.frames import HEATER_CYCLE_S


def was_interrupted(sample: Sample, before: Sample, gauge: Gauge | None) -> bool:
    """Whether it is back from an open wire, or from one value as low as a cold sensor's.

    Such a value may be a short break in the heater's supply.
    """
    if before.fault == "open":
        return True
    return gauge is not None and before.raw < gauge.cold_fraction <= sample.raw


def was_long_away(sample: Sample, sampling: Sampling, away_s: float) -> bool:
    """Whether `away_s` with no word of its node could have been a power cut."""
    if sampling.powered_s is not None:  # The board itself tells of a cut.
        return False
    # A sketch that cycles the heater may send nothing for most of a cycle.
    longest_s = sampling.cools_within_s + (HEATER_CYCLE_S if sample.is_cycled else 0.0)
    return away_s > longest_s
