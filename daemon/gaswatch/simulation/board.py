"""A simulated board: six parts, their heaters and the ADC."""

import math
from collections.abc import Mapping
from random import Random
from typing import Literal

from gaswatch.core.frames import (
    DEFAULT_LOAD_KOHM,
    FRAME_INTERVAL_S,
    HEATER_CYCLE_S,
    HEATER_HIGH_S,
    NOMINAL_SUPPLY_V,
    STANDARD_CHANNELS,
    Frame,
    Heater,
    Layout,
    Maker,
)
from gaswatch.core.model import Curve
from gaswatch.core.physics import ADC_STEP, climate_shift, fraction_of
from gaswatch.formats.wire import FULL_SCALE
from gaswatch.simulation.air import Air
from gaswatch.simulation.datasheets import MAKERS, MQ4, mq7_curves
from gaswatch.simulation.part import Drift, Element, Lag, log_uniform

Failure = Literal["open", "shorted", "stuck", "noisy", "numb", "high", "uncycled"]

BURNT_IN_S = 7 * 86400.0
_CLEAN_KOHM = {"mq4": (10.0, 120.0), "mq7": (30.0, 250.0)}
_LAG_S: dict[Maker, tuple[float, float]] = {"hanwei": (5.0, 30.0), "winsen": (3.0, 8.0)}
_COOL_LOG_G = -0.8
_ELEMENT_COOLING_TAU_S = 6.0
# Noise dithers the ADC, so 64 conversions resolve a fraction of a count.
_ADC_NOISE = 0.15 * ADC_STEP
_SPIKE_CHANCE, _SPIKE_SIZE = 0.001, 0.3


class _Sensor:
    def __init__(
        self,
        kind: str,
        hot: Mapping[str, Curve],
        cool: Mapping[str, Curve] | None,
        lag: Lag,
        random: Random,
    ) -> None:
        self.kind = kind
        self.clean_log_g = -math.log(log_uniform(random, *_CLEAN_KOHM[kind]))
        self.drift = Drift(random)
        self.hot = Element(hot, lag, random)
        self.cool = Element(cool, lag, random) if cool else None
        self.failure: Failure | None = None
        self.fraction = 0.0


class SimulatedBoard:
    """The same seed gives the same parts. `lag_s` gives them all one time constant."""

    def __init__(
        self,
        seed: int | str,
        heater: Heater = "constant",
        *,
        maker: Maker | None = None,
        warm: bool = True,
        age_s: float = BURNT_IN_S,
        lag_s: float | None = None,
        lag_power: float = 1.0,
    ) -> None:
        self._random = random = Random(seed)
        self.maker = maker or random.choice(MAKERS)
        self.layout = Layout(STANDARD_CHANNELS, heater)
        self.time_s = 0.0
        self.supply_v = NOMINAL_SUPPLY_V
        self.phase_at_start_s = 0.0
        self._age_at_start_s = age_s
        self._powered_at_s = -BURNT_IN_S if warm else 0.0
        curves = {"mq4": (MQ4[self.maker], None), "mq7": mq7_curves(self.maker, random)}
        self._sensors = {
            channel.name: _Sensor(
                channel.sensor_type,
                *curves[channel.sensor_type],
                Lag(lag_s or random.uniform(*_LAG_S[self.maker]), lag_power),
                random,
            )
            for channel in STANDARD_CHANNELS
        }
        self._climate: tuple[float, float] | None = None
        self._climate_shifts: dict[str, float] = {}

    def fail(self, name: str, failure: Failure | None) -> None:
        """Break a sensor, or mend it with None."""
        self._sensors[name].failure = failure

    def cut_power(self, seconds: float) -> None:
        self.time_s += seconds
        self._powered_at_s = self.time_s

    def sample(self, air: Air, seconds: float = FRAME_INTERVAL_S) -> Frame:
        """Spend `seconds` in `air`, then read the sensors."""
        self.time_s += seconds
        powered_s = self.time_s - self._powered_at_s
        climate = air.temperature_c, air.humidity_pct
        if climate != self._climate:
            self._climate = climate
            self._climate_shifts = {kind: climate_shift(kind, *climate) for kind in _CLEAN_KOHM}
        phase_s = None
        if self.layout.heater == "cycled":
            phase_s = (self.time_s + self.phase_at_start_s) % HEATER_CYCLE_S
        values = [
            self._read(sensor, self._log_g(sensor, air, seconds, powered_s, phase_s))
            for sensor in self._sensors.values()
        ]
        return Frame(self.time_s, tuple(values), powered_s, self.supply_v, phase_s)

    def _log_g(
        self, sensor: _Sensor, air: Air, seconds: float, powered_s: float, phase_s: float | None
    ) -> float:
        ppm = {} if sensor.failure == "numb" else air.ppm
        excess = sensor.drift.warm_up_excess(powered_s)
        log_g = math.log(sensor.hot.expose(ppm, seconds) + excess)
        if sensor.cool and phase_s is not None and sensor.failure != "uncycled":
            cool_log_g = _COOL_LOG_G + math.log(sensor.cool.expose(ppm, seconds) + excess)
            log_g += _coolness(phase_s) * (cool_log_g - log_g)
        age_s, shift = self._age_at_start_s + self.time_s, self._climate_shifts[sensor.kind]
        return log_g + sensor.clean_log_g + sensor.drift.log_g(age_s, shift, seconds)

    def _read(self, sensor: _Sensor, log_g: float) -> float:
        random = self._random
        if random.random() < _SPIKE_CHANCE:
            log_g += random.gauss(0, _SPIKE_SIZE)
        match sensor.failure:
            case "stuck":
                return sensor.fraction
            case "open":
                log_g = -30.0
            case "shorted":
                log_g = 30.0
            case "noisy":
                log_g += random.gauss(0, 0.8)
            case "high":
                log_g += 2.5
        fraction = fraction_of(log_g, DEFAULT_LOAD_KOHM) + random.gauss(0, _ADC_NOISE)
        sensor.fraction = round(min(max(fraction, 0.0), 1 - ADC_STEP) * FULL_SCALE) / FULL_SCALE
        return sensor.fraction


def _coolness(phase_s: float) -> float:
    """From 0 at the heater's full power to 1 at its low power."""
    if phase_s < HEATER_HIGH_S:
        return math.exp(-phase_s / _ELEMENT_COOLING_TAU_S)
    return -math.expm1((HEATER_HIGH_S - phase_s) / _ELEMENT_COOLING_TAU_S)
