"""Where a rising sensor will settle, so that an alarm need not wait for it.

After a step in gas a sensor approaches its final value exponentially. Its time constant is not
known, nor whether it is resistance, conductance, the gas at the element or something between
that moves exponentially. Every such curve is fitted to the rise so far, and the forecast is the
lowest final value among those that the noise allows.
"""

import numpy as np
from msgspec import Struct

from gaswatch.core.conditioning.evidence import Evidence
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.conditioning.vote import vote
from gaswatch.core.physics import log_conductance

# Powers of conductance, from resistance (-1) to concentration (3).
_POWERS = np.array([-1.0, -0.5, 0.01, 0.5, 1.0, 2.0, 3.0])[:, np.newaxis]
_SENSOR_TAUS_S = np.geomspace(3.0, 34.0, 40)  # MQ sensors are said to take 5 to 30 s.
# If a curve this slow fits too, the gas itself may be rising, and nothing says how far.
_RAMP_TAU_S = 90.0
_TAUS_S = np.append(_SENSOR_TAUS_S, _RAMP_TAU_S)

_LEAST_SAMPLES, _MOST_SAMPLES = 4, 200  # One more than a curve has unknowns; a rise at 2 Hz.
_LEAD_IN_SAMPLES = 8  # A rise begins below the gate.
_LEAST_RISE = 0.1  # In log_g. Less is a draught.
_RISING_COUNTS = 3  # More than a 10-bit ADC flickers by.
_SIGMAS = 2.5  # How far noise is taken to go, which it passes once in a hundred.
_NOISE_SIGMAS = 3.0  # Peak to peak, after despiking.
_LEAST_SIGMA = 0.002  # Half a count of that ADC, in log_g.
# Gas that is still arriving bends the curve much as lag does, so part of the lead is given up.
_TRUSTED_SHARE = 0.85


class Rise(Struct, gc=False):
    """One sensor's log_g since it began to rise. It needs no despiking: no curve fits a spike."""

    times_s: list[float] = []
    log_gs: list[float] = []
    latest: tuple[float, float] | None = None
    """The time and the log_g of the last sample that it was given."""

    def add(self, time_s: float, log_g: float, sigma: float) -> None:
        """Take a sample, unless it has had it. `sigma` is the noise."""
        if self.latest and time_s <= self.latest[0]:
            return
        scatter = _SIGMAS * sigma
        step = log_g - self.latest[1] if self.latest else 0.0
        self.latest = time_s, log_g
        if self.times_s:
            has_turned = step < -2 * scatter
            is_too_slow = time_s - self.times_s[0] > _RAMP_TAU_S
            was_a_spike = len(self.times_s) > 1 and log_g < self.log_gs[0] + scatter
            if has_turned or is_too_slow or was_a_spike:
                self.times_s, self.log_gs = [], []
        if self.times_s or step > 2 * scatter:
            self.times_s.append(time_s)
            self.log_gs.append(log_g)
            del self.times_s[:-_MOST_SAMPLES], self.log_gs[:-_MOST_SAMPLES]

    def settles_at(self, sigma: float) -> float | None:
        """The least log_g that the sensor is heading for, where that can be told."""
        log_gs = self.log_gs
        if len(log_gs) < _LEAST_SAMPLES or log_gs[-1] - log_gs[0] < _LEAST_RISE:
            return None
        lead = self._lead(sigma)
        return log_gs[-1] + _TRUSTED_SHARE * lead if lead else None

    def _lead(self, sigma: float) -> float:
        """By weighted least squares, with a row for each power and a column for each tau."""
        seen = np.exp(_POWERS * (np.array(self.log_gs) - self.log_gs[-1]))
        weights = (sigma * _POWERS * seen) ** -2
        decay = np.exp((self.times_s[0] - np.array(self.times_s))[:, np.newaxis] / _TAUS_S)
        total = weights.sum(axis=1, keepdims=True)
        mean_seen = (weights * seen).sum(axis=1, keepdims=True) / total
        mean_decay = weights @ decay / total
        covariance = (weights * (seen - mean_seen)) @ decay
        variance = weights @ decay**2 - total * mean_decay**2
        slope = covariance / np.maximum(variance, 1e-9)
        misfit = (weights * (seen - mean_seen) ** 2).sum(axis=1, keepdims=True) - slope * covariance
        allowed = misfit <= misfit.min() + _SIGMAS**2
        if allowed[:, -1].any() or misfit.min() > _SIGMAS * len(self.times_s):
            return 0.0
        allowed[:, :-1] |= allowed[:, 1:]  # The true tau may lie anywhere down to the next one.
        final = np.maximum(mean_seen - slope * mean_decay, 1e-9)
        return max(float((np.log(final) / _POWERS)[allowed].min()), 0.0)


class Forecast(Struct, gc=False):
    """For the sensors of one type."""

    clock_s: float = 0.0
    """The sum of the steps so far."""
    recent: list[tuple[float, dict[str, float]]] = []
    """The last few times, each with the sensors' values by key, as they came."""
    rises: dict[str, Rise] = {}

    def note(self, evidence: Evidence | None, step_s: float) -> None:
        """Take a frame. `evidence` is None where that has no new reading."""
        self.clock_s += step_s
        if evidence:
            self.recent.append((self.clock_s, {it.key: it.raw for it in evidence.readers}))
            del self.recent[:-_LEAD_IN_SAMPLES]

    def response(self, evidence: Evidence) -> float:
        """The vote that they are heading for, or 0 if they are not rising."""
        oldest = self.recent[0][1] if self.recent else {}
        for it in evidence.voters:
            if it.raw - oldest.get(it.key, it.raw) > _RISING_COUNTS * it.gauge.channel.adc_step:
                return vote([self._final_response(voter) for voter in evidence.voters])
        return 0.0

    def _final_response(self, reading: Reading) -> float:
        if reading.warming:
            return reading.response
        gauge, air = reading.gauge, reading.gauge.air
        sigma = max(air.noise / _NOISE_SIGMAS, _LEAST_SIGMA)
        rise = self.rises.setdefault(reading.key, Rise())
        for time_s, values in self.recent:
            if reading.key in values:
                log_g = log_conductance(values[reading.key], gauge.channel.load_kohm)
                rise.add(time_s, log_g, sigma)
        final = rise.settles_at(sigma)
        if final is None:
            return reading.response
        return max(reading.response, gauge.calibration.corrected(air.quick(final - air.today)))
