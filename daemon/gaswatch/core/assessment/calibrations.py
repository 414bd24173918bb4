"""What the model, the spans and the alarm settings mean for each sensor."""

import math

from msgspec.structs import replace

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.gauge import SensorCalibration
from gaswatch.core.conditioning.span_correction import Correction, correction_for
from gaswatch.core.frames import Layout, Maker
from gaswatch.core.memory import Memory, memory_key


def calibrations_for(
    layout: Layout, coverage: Coverage, memory: Memory, settings: Settings
) -> dict[str, SensorCalibration]:
    """By the key of each sensor that is read. Its correction is from its spans, or its maker."""
    calibrations = {}
    for channel in layout.channels:
        kind, key = channel.sensor_type, memory_key(channel, layout.heater)
        if kind not in coverage.gate_floor:
            continue
        by_span = correction_for(key, memory.spans, coverage.curves[kind])
        calibration = SensorCalibration(
            gate_floor=coverage.gate_floor[kind],
            correction=by_span or _makers_correction(kind, layout.maker, coverage),
            known_clean=coverage.known_clean.get(kind, math.inf),
        )
        calibrations[key] = _with_alarms(calibration, kind, coverage, settings)
    return calibrations


def spanned_gases(layout: Layout, coverage: Coverage, memory: Memory) -> set[str]:
    """The gases of the spans that correct some sensor of this board."""
    gases = set()
    for channel in layout.channels:
        key = memory_key(channel, layout.heater)
        if correction_for(key, memory.spans, coverage.curves.get(channel.sensor_type, {})):
            gases |= {span.gas for span in memory.spans if key in span.responses}
    return gases


def _makers_correction(kind: str, maker: Maker | None, coverage: Coverage) -> Correction | None:
    for gas, curve in coverage.watched_by(kind).items():
        if maker and (makers_curve := sensor_type(kind).by_maker.get((maker, gas))):
            return Correction((makers_curve,), curve)
    return None


def _with_alarms(
    calibration: SensorCalibration, kind: str, coverage: Coverage, settings: Settings
) -> SensorCalibration:
    """With the responses at which alarms act. Of several gases, the first to do so counts."""
    warning, harmful, harmless = [], [], []
    for gas, curve in coverage.watched_by(kind).items():
        if alarm := settings.of(gas):
            warning.append(curve.response(alarm.warning_ppm))
            harmful.append(curve.response(alarm.harmful_ppm))
            harmless.append(curve.response(alarm.harmful_ppm * (1 - alarm.hysteresis)))
    if not warning:
        return calibration
    return replace(
        calibration,
        warning_response=calibration.uncorrected(min(warning)),
        harmful_response=calibration.uncorrected(min(harmful)),
        harmless_response=calibration.uncorrected(min(harmless)),
    )
