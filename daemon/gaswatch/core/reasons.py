"""Why an alarm is at its level, as data."""

from msgspec.structs import replace

from gaswatch.core.alarms.exposure import ExposureAlarm
from gaswatch.core.alarms.threshold import ThresholdAlarm
from gaswatch.core.assessment.gas_reading import Assessment, GasReading
from gaswatch.core.events import Basis, Reason
from gaswatch.core.model import MIXTURE_JOINER, UNKNOWN_GAS

GasAlarm = ThresholdAlarm | ExposureAlarm


def basis_of(alarm: GasAlarm, reading: GasReading) -> Basis | None:
    """Why the level is higher than the ppm makes it, if it is."""
    bounds = reading.bounds
    if alarm.is_explained_by(bounds.measured):
        return "clean_air_doubt" if reading.ppm is None and _is_slow(alarm, reading) else None
    if bounds.basis and alarm.is_explained_by(bounds.at_least):
        return bounds.basis
    if bounds.warning and alarm.level == "warning":
        return bounds.warning
    return "held"


def reason_for(alarm: GasAlarm, gas: str, assessment: Assessment) -> Reason:
    if alarm.level == "clear":
        return alarm.reason()
    reading = assessment.readings[gas]
    is_misnamed = reading.bounds.measured > 0 and gas not in assessment.gas.split(MIXTURE_JOINER)
    return replace(
        alarm.reason(),
        basis=basis_of(alarm, reading),
        slow=_is_slow(alarm, reading),
        warming=reading.warming,
        named=assessment.gas if is_misnamed or assessment.gas == UNKNOWN_GAS else None,
        lookalikes=reading.lookalikes,
    )


def _is_slow(alarm: GasAlarm, reading: GasReading) -> bool:
    """Whether the level rests on the plain reading alone."""
    bounds = reading.bounds
    if bounds.quick is None or alarm.is_explained_by(bounds.quick):
        return False
    return alarm.is_explained_by(bounds.measured)
