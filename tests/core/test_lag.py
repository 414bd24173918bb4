"""Alarms in time, on simulated boards with a span calibration."""

import copy
from statistics import median

import pytest

from gaswatch.core.settings import MethaneSettings, Settings
from gaswatch.simulation.air import Air
from tests.support.bench import MINUTE, Bench

LAGS_S = (5, 10, 15, 20, 25, 30)


def calibrated(lag_s, compensate=True, seed=0):
    settings = Settings(MethaneSettings(lag_compensation=compensate))
    maker = ("hanwei", "winsen")[(seed + lag_s) % 2]
    return Bench(f"{seed}/{lag_s}", settings=settings, lag_s=lag_s, maker=maker).span(ch4=2000)


def test_compensation_halves_the_median_time_to_alarm():
    def median_seconds(compensate):
        return median(
            calibrated(lag_s, compensate).seconds_to("ch4", ch4=2000 * times)
            for lag_s in LAGS_S
            for times in (1.2, 1.5, 2, 2.5, 3)
        )

    assert median_seconds(compensate=True) <= median_seconds(compensate=False) / 2


@pytest.mark.parametrize("lag_s", LAGS_S)
@pytest.mark.parametrize("seed", range(3))
def test_a_step_to_seven_tenths_of_the_threshold_is_no_alarm(lag_s, seed):
    assert calibrated(lag_s, seed=seed).seconds_to("ch4", limit=5 * MINUTE, ch4=1400) is None


@pytest.mark.parametrize("seconds", [20, 60, 300])
def test_a_ramp_that_stops_short_is_no_alarm(seconds):
    bench = calibrated(10)
    for step in range(200):
        bench.step(Air({"ch4": 1400 * min(2 * step / seconds, 1)}))
    assert [alarm.level for alarm in bench.alarms] == ["warning"]


@pytest.mark.parametrize("lag_s", [5, 30])
def test_with_a_cycled_heater_300_ppm_co_alarms_in_3_minutes_whenever_it_starts(lag_s):
    ready = Bench(lag_s, "cycled", lag_s=lag_s).span(co=150)
    ready.states.clear()
    ready.frames.clear()
    for _ in range(75):
        ready.run(2)
        bench = copy.deepcopy(ready, {id(ready.model): ready.model})
        assert bench.seconds_to("co", limit=3 * MINUTE, co=300)


def test_with_a_cycled_heater_methane_does_not_wait_for_the_cycle():
    bench = Bench(heater="cycled", lag_s=5)
    while bench.frames[-1].heater_phase_s > 2:
        bench.run(2)
    assert bench.seconds_to("ch4", ch4=5000) <= 14
