"""The baseline follows weather and ageing, and never learns a leak."""

import math

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration import measure_zero
from gaswatch.core.physics import fraction_of, level_of
from gaswatch.simulation.air import Air
from tests.support.bench import DAY, HOUR, MINUTE, Bench

STEP = 5 * MINUTE


@pytest.mark.parametrize("days", [1, 7])
@pytest.mark.parametrize(("gas", "top"), [("ch4", 5000), ("co", 100)])
@pytest.mark.parametrize("seed", range(3))
def test_a_creeping_leak_alarms(days, gas, top, seed):
    bench, steps = Bench(seed), days * DAY // STEP
    for step in range(steps):
        state = bench.step(Air({gas: top * step / steps}), STEP)
    assert state.alarms[gas] in ("alarm", "critical")
    assert state.ppm[gas] > top / 2


def test_a_steady_leak_is_not_learned_in_a_month():
    bench = Bench()
    bench.run(30 * DAY, every=10 * MINUTE, ch4=1500)
    assert bench.state.ppm["ch4"] > 900


def test_burn_in_and_daily_weather_stay_below_the_gate():
    bench = Bench(age_s=0)
    for step in range(10 * DAY // STEP):
        swing = math.sin(2 * math.pi * step * STEP / DAY)
        bench.step(Air({}, 18 + 8 * swing, 55 + 20 * swing), STEP)
    assert {(state.gas, state.status) for state in bench.states} == {("none", "ok")}
    assert 1500 < bench.run(3 * MINUTE, air=Air({"ch4": 3000}, 18, 55))[-1].ppm["ch4"] < 6000


def test_the_baseline_survives_a_restart_in_gas():
    bench = Bench()
    before = bench.run(3 * MINUTE, ch4=3000)[-1]
    bench.restart()
    states = bench.run(MINUTE, ch4=3000)
    assert {state.alarms["ch4"] for state in states} == {"alarm"}
    assert states[-1].ppm["ch4"] == pytest.approx(before.ppm["ch4"], rel=0.1)


@pytest.mark.parametrize("bad_air", [{"ch4": 600}, {"co": 60}])
def test_a_first_start_in_bad_air_recovers_by_itself(bad_air):
    bench = Bench(warm=False)
    bench.run(3 * HOUR, every=10, **bad_air)
    bench.run(3 * HOUR, every=10)
    assert (bench.state.status, bench.state.gas) == ("ok", "none")
    assert bench.seconds_to("ch4", ch4=4000)


def test_a_young_baseline_far_above_every_sensor_is_given_up_but_asks_for_calibration():
    """That is bad air at the first start, or dead heaters, and nothing tells which."""
    bench = Bench()

    def run(seconds, **ppm):
        for _ in range(seconds // 10):
            frame = bench.board.sample(Air(ppm), 10)
            values = (fraction_of(level_of(value, 10) - 2.2, 10) for value in frame.values)
            bench.feed(replace(frame, values=tuple(values)))
        return bench.state

    assert run(10 * MINUTE).status == "fault"
    assert (run(2 * HOUR).status, bench.state.gas) == ("degraded", "none")
    assert "mq4_1:drifted" in bench.state.faults
    assert run(3 * MINUTE, ch4=3000).alarms["ch4"] == "alarm"


def test_drift_past_a_plausible_bound_asks_for_calibration():
    bench = Bench()
    bench.run(3 * DAY, every=STEP)
    for step in range(20 * DAY // STEP):
        frame, fade = bench.board.sample(Air(), STEP), 1 - 0.8 * min(step * STEP / (15 * DAY), 1)
        bench.feed(replace(frame, values=tuple(fade * value for value in frame.values)))
    assert "mq4_1:drifted" in bench.state.faults
    assert bench.state.status == "degraded"
    bench.detector.adopt(measure_zero(bench.detector, bench.frames[-2:]))
    assert bench.feed(replace(bench.frames[-1], time_s=bench.board.time_s + 2)).faults == ()


def test_known_weather_is_compensated():
    def error(tells_climate):
        bench = Bench()
        bench.tells_climate = tells_climate
        dry = bench.run(5 * MINUTE, air=Air({"ch4": 400}, 20, 35))[-1].ppm["ch4"]
        humid = bench.run(5 * MINUTE, air=Air({"ch4": 400}, 28, 85))[-1].ppm["ch4"]
        return abs(math.log(humid / dry))

    assert error(tells_climate=True) < error(tells_climate=False) / 2


def test_false_weather_cannot_clear_an_alarm_or_hide_a_leak():
    bench = Bench()

    def lie(ppm, frames):
        for step in range(frames):
            # Gaps between the lies would let a careless detector add them up.
            celsius, percent = [(-30, 0), (60, 100), (None, None)][step % 3]
            frame = bench.board.sample(Air({"ch4": ppm}))
            bench.feed(replace(frame, temperature_c=celsius, humidity_pct=percent))

    lie(0, 900)
    assert bench.alarms == []
    lie(6000, 900)
    assert bench.state.alarms["ch4"] in ("alarm", "critical")
    assert "clear" not in [alarm.level for alarm in bench.alarms]


@pytest.mark.parametrize("spike", [0.3, 2.5])
def test_a_spike_in_the_very_first_sample_is_not_the_baseline(spike):
    bench = Bench()
    bench.restart(keep_memory=False)
    first = bench.board.sample(Air())
    bench.feed(replace(first, values=tuple(min(spike * value, 0.9) for value in first.values)))
    assert max(abs(sensor.response) for sensor in bench.run(10)[-1].sensors) < 0.05
    assert bench.alarms == []
