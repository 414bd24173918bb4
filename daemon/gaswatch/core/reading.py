"""From a conditioned frame to a gas name, figures to publish, and bounds to alarm on."""

import math
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.alarms import CLEAN, UNSEEN, Bounds
from gaswatch.core.bank import Bank, vote
from gaswatch.core.conditioning import Conditioner
from gaswatch.core.frames import HEATER_CYCLE_S
from gaswatch.core.lag import Rise
from gaswatch.core.model import (
    CO,
    METHANE,
    MIXTURE_JOINER,
    NO_GAS,
    UNKNOWN,
    UNKNOWN_GAS,
    Estimate,
    Model,
)
from gaswatch.core.sensor import Sensor
from gaswatch.core.settings import Settings

_NOTHING = Estimate(NO_GAS, {}, {})


class Reading(Struct):
    gas: str
    ppm: dict[str, float | None]
    ppm_range: dict[str, tuple[float, float] | None]
    bounds: dict[str, Bounds]

    def withhold(self, gas: str) -> None:
        self.ppm[gas] = self.ppm_range[gas] = None

    def unname(self, gas: str) -> None:
        self.withhold(gas)
        others = [named for named in self.gas.split(MIXTURE_JOINER) if named != gas]
        self.gas = MIXTURE_JOINER.join(others) or UNKNOWN_GAS


def blank_reading(gases: Collection[str]) -> Reading:
    """What can be said with no sensor to say it."""
    return Reading(
        UNKNOWN_GAS, dict.fromkeys(gases), dict.fromkeys(gases), dict.fromkeys(gases, UNSEEN)
    )


class Reader:
    def __init__(self, model: Model, conditioner: Conditioner, settings: Settings) -> None:
        self.spanned: Collection[str] = ()
        self._model = model
        self._conditioner = conditioner
        self._lag_compensation = settings.ch4.lag_compensation
        self._banks = {gas: conditioner.banks.get(kind) for gas, kind in model.main_type.items()}
        self._curves = {gas: model.curves[gas][kind] for gas, kind in model.main_type.items()}
        self._rises = {sensor.index: Rise(sensor) for sensor in conditioner.sensors}

    def read(self, now: float) -> Reading:
        conditioner = self._conditioner
        if conditioner.blind:
            return blank_reading(self._model.gases)
        estimate = self._estimate() if conditioner.past_gate else _NOTHING
        reading = Reading(estimate.gas, {}, {}, {})
        for gas in self._model.gases:
            self._quantify(reading, gas, estimate)
        if self._model.heater == "cycled":
            self._credit_heater_cycle(reading, now)
        if conditioner.warm_up.left_s:
            self._allow_for_warm_up(reading)
        else:
            for gas, bank in self._banks.items():
                if bank is not None and (bank.past_gate or bank.falling):
                    reading.bounds[gas] = self._widen(reading.bounds[gas], gas, bank)
        return reading

    def _watched(self, gas: str) -> bool:
        if gas not in self._banks:
            return True
        bank = self._banks[gas]
        return bank is not None and bank.response is not None

    def _estimate(self) -> Estimate:
        estimate = self._model.estimate(self._conditioner.observation(), self.spanned)
        return estimate if all(map(self._watched, estimate.ppm)) else UNKNOWN

    def _quantify(self, reading: Reading, gas: str, estimate: Estimate) -> None:
        bank = self._banks.get(gas)
        if gas in estimate.ppm:
            reading.ppm[gas] = ppm = estimate.ppm[gas]
            reading.ppm_range[gas] = estimate.ppm_range[gas]
            reading.bounds[gas] = Bounds(ppm, ppm)
        elif bank is None or bank.response is None:
            known = self._model.raw and estimate.gas != UNKNOWN_GAS
            reading.ppm[gas], reading.ppm_range[gas] = (0.0 if known else None), None
            reading.bounds[gas] = CLEAN if known else UNSEEN
        elif estimate.gas == UNKNOWN_GAS:
            reading.withhold(gas)
            ppm = self._curves[gas].ppm(bank.response)
            reading.bounds[gas] = Bounds(ppm, ppm)
        else:
            # Some could hide below the gate, or under another gas's response.
            hidden = self._curves[gas].ppm(max(bank.response, bank.gate))
            reading.ppm[gas], reading.ppm_range[gas] = 0.0, (0.0, hidden)
            reading.bounds[gas] = Bounds(0.0, hidden) if bank.past_gate else CLEAN

    def _credit_heater_cycle(self, reading: Reading, now: float) -> None:
        bank = self._banks.get(CO)
        if bank is not None and bank.sampled_at_s == now:
            unseen_s = min(bank.interval_s, HEATER_CYCLE_S)
            reading.bounds[CO] = replace(reading.bounds[CO], unseen_s=unseen_s)

    def _allow_for_warm_up(self, reading: Reading) -> None:
        """Sensors that are not warm give no figure, but what they cannot explain still alarms."""
        if reading.gas != NO_GAS:
            reading.gas = UNKNOWN_GAS
        for gas, bounds in reading.bounds.items():
            reading.withhold(gas)
            bank = self._banks.get(gas)
            at_most = math.inf
            if bank is not None and bank.voters and not bank.falling:
                at_most = self._curves[gas].ppm(vote([s.corrected(s.offset) for s in bank.voters]))
            reading.bounds[gas] = replace(bounds, at_most=max(at_most, bounds.at_most))

    def _widen(self, bounds: Bounds, gas: str, bank: Bank) -> Bounds:
        """An alarm allows for more gas than the published figure shows."""
        at_least = bounds.at_least
        forecasting = gas == METHANE and self._lag_compensation and bank.rising
        if at_least and bank.response and (forecasting or self._conditioner.has_heard_weather):
            response = vote([self._keenest(sensor, bank, forecasting) for sensor in bank.voters])
            if bank.past_gate and response > bank.response:
                at_least *= self._curves[gas].ppm(response) / self._curves[gas].ppm(bank.response)
        # Cooling heaters pass through "clean" on their way down, so wait until the fall ends.
        at_most = math.inf if bank.falling else max(at_least, bounds.at_most)
        return Bounds(at_least, at_most, bounds.unseen_s)

    def _keenest(self, sensor: Sensor, bank: Bank, forecasting: bool) -> float:
        """Where the response is heading, and with no credit for weather that is only reported."""
        offset = sensor.offset
        if baseline := sensor.baseline:
            if forecasting:
                level = self._rises[sensor.index].settles_at(bank.recent, baseline.noise)
                offset = max(offset, level - baseline.ambient)
            offset += max(baseline.reported_shift, 0.0)
        return sensor.corrected(offset)
