"""Where a rising sensor will settle, so that an alarm need not wait for it.

After a step in gas, conductance approaches its final value exponentially, with a time constant
that differs from part to part. Every time constant is fitted to the rise so far, and the forecast
is the lowest final value among the fits that the noise allows. It is therefore a lower bound.
"""

import math
from collections import deque

import numpy as np

_SENSOR_TAUS_S = np.geomspace(3.0, 34.0, 32)
# If a curve this slow fits too, the gas itself may be rising, and nothing says how far.
_RAMP_TAU_S = 90.0
_TAUS_S = np.append(_SENSOR_TAUS_S, _RAMP_TAU_S)[:, np.newaxis]

_LEAST_SAMPLES = 4
_LONGEST_RISE_S = 90.0
_MOST_SAMPLES = 200
_SIGMAS = 3.0
_NOISE_SIGMAS = 3.0  # Peak to peak, after despiking.
_LEAST_SIGMA = 0.002


class Rise:
    """One sensor's conductance since it passed its gate."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_MOST_SAMPLES)
        self._conductances: deque[float] = deque(maxlen=_MOST_SAMPLES)

    def reset(self) -> None:
        self._times.clear()
        self._conductances.clear()

    def settles_at(self, now: float, response: float, noise: float) -> float:
        """The least response that the sensor is heading for; `response` if it cannot be told."""
        sigma = max(noise / _NOISE_SIGMAS, _LEAST_SIGMA)
        times, conductances = self._times, self._conductances
        conductance = math.exp(response)
        if times and now - times[0] > _LONGEST_RISE_S:
            self.reset()
        while conductances and conductance < conductances[0] * (1 + _SIGMAS * sigma):
            times.popleft()  # Not a rise, or not yet.
            conductances.popleft()
        times.append(now)
        conductances.append(conductance)
        if len(times) < _LEAST_SAMPLES:
            return response
        return max(response, math.log(self._final_conductance(sigma)))

    def _final_conductance(self, sigma: float) -> float:
        seen = np.array(self._conductances)
        weights = 1 / (sigma * seen) ** 2
        decay = np.exp((self._times[0] - np.array(self._times)) / _TAUS_S)
        mean_seen = seen @ weights / weights.sum()
        mean_decay = decay @ weights / weights.sum()
        decay -= mean_decay[:, np.newaxis]
        covariance = decay @ (weights * (seen - mean_seen))
        slope = covariance / np.maximum(decay**2 @ weights, np.finfo(float).tiny)
        misfit = (seen - mean_seen) ** 2 @ weights - slope * covariance
        allowed = misfit <= misfit.min() + _SIGMAS**2
        if allowed[-1] or misfit.min() > _SIGMAS * len(seen):
            return 1.0
        return max(float((mean_seen - slope * mean_decay)[allowed].min()), 1.0)
