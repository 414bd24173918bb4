"""Where a sensor's thresholds lie, given its clean air and its calibration."""

import math

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import DAMP_SPELL, WEATHER, CleanAir
from gaswatch.core.conditioning.span_correction import Correction
from gaswatch.core.frames import Channel
from gaswatch.core.physics import fraction_of

_WIDEST_NOISE_GATE = 0.8  # However noisy the sensor, well below the response to a warning.
_PLAIN_HOLDS_TO = 0.5  # Far enough below `DAMP_SPELL` that one episode is one warning.


class SensorCalibration(Struct, frozen=True, kw_only=True):
    """What the model, the spans and the alarm settings mean for one sensor.

    The responses are the sensor's own, before any correction. Each is infinite for a sensor that
    watches for nothing.
    """

    gate_floor: float
    """The least rise that counts as gas, however quiet the sensor is."""
    correction: Correction | None = None
    warning_response: float = math.inf
    harmful_response: float = math.inf
    """To the least ppm that any alarm acts on, which for CO is below the warning."""
    harmless_response: float = math.inf
    """To that ppm less the alarm's hysteresis."""
    known_clean: float = math.inf
    """The lowest log_g that a model has seen in this very part's clean air."""

    def corrected(self, response: float) -> float:
        """The response that the datasheet's part would have given."""
        return self.correction.apply(response) if self.correction else response

    def uncorrected(self, response: float) -> float:
        return self.correction.invert(response) if self.correction else response


class Gauge(Struct, frozen=True, gc=False, kw_only=True):
    air: CleanAir
    calibration: SensorCalibration
    channel: Channel
    guessed: bool
    """The air is a guess, since the sensor has not yet had a quiet minute while warm."""
    gate: float
    """The quick reading, corrected, from which it counts as gas."""
    plain_from: float
    """The plain reading, uncorrected, from which it counts as gas."""
    plain_until: float
    """Once it counts, it does so down to this."""
    cold_below: float
    """The log_g below which the sensor has fallen."""
    cold_fraction: float
    """The same as a share of the supply."""


def gauge_for(
    air: CleanAir, calibration: SensorCalibration, channel: Channel, *, guessed: bool
) -> Gauge:
    plain_from, plain_until = DAMP_SPELL, _PLAIN_HOLDS_TO
    if air.plain(0.0) <= WEATHER:
        # A damp summer may explain this much, so it is not called gas until it could do harm.
        plain_from = max(plain_from, calibration.harmful_response)
        plain_until = max(plain_until, calibration.harmless_response)
    cold_below = min(air.cold_below, calibration.known_clean - WEATHER)
    return Gauge(
        air=air,
        calibration=calibration,
        channel=channel,
        guessed=guessed,
        gate=_gate(air, calibration, channel),
        plain_from=plain_from,
        plain_until=plain_until,
        cold_below=cold_below,
        cold_fraction=fraction_of(cold_below, channel.load_kohm),
    )


def _gate(air: CleanAir, calibration: SensorCalibration, channel: Channel) -> float:
    """FDS: twice the noise above today's air. A quiet ADC still has a noise of one count."""
    fraction = min(fraction_of(air.today, channel.load_kohm), 0.5)
    one_count = channel.adc_step / (fraction * (1 - fraction))
    twice_noise = min(2 * max(air.noise, one_count), _WIDEST_NOISE_GATE)
    gate = air.quick(max(twice_noise, calibration.gate_floor))
    if calibration.correction is None:
        return gate
    gate = max(calibration.corrected(gate), gate)
    if calibration.harmless_response == math.inf:
        return gate
    # A dull part's gate must still open before its gas does harm.
    return min(gate, calibration.corrected(calibration.harmless_response))
