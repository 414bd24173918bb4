import math

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.detector import Detector
from gaswatch.core.frames import STANDARD_CHANNELS, Frame, Layout
from gaswatch.errors import UserError
from gaswatch.formats.model_file import shipped_model
from gaswatch.formats.reason_text import reason_text
from gaswatch.simulation.air import Air
from tests.support.bench import DAY, HOUR, MINUTE, Bench


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("heater", ["constant", "cycled"])
def test_a_cold_start_gives_no_figure_and_no_alarm_until_it_is_warm(seed, heater):
    bench = Bench(seed, heater, warm=False)
    for _ in ("first start", "with a stored baseline"):
        warming = bench.run(29 * MINUTE)
        assert {(it.status, it.ppm["ch4"], it.ppm["co"]) for it in warming} == {
            ("warming", None, None)
        }
        assert (bench.run(5 * MINUTE)[-1].status, bench.state.gas) == ("ok", "none")
        bench.board.cut_power(HOUR)
    assert bench.alarms == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("gas", "ppm"), [("ch4", 10_000), ("co", 800)])
def test_a_cold_start_in_thick_gas_alarms_without_waiting(seed, gas, ppm):
    bench = Bench(seed)
    bench.board.cut_power(HOUR)
    bench.restart()
    assert bench.seconds_to(gas, limit=5 * MINUTE, **{gas: ppm})
    assert (bench.state.status, bench.state.gas, bench.state.ppm[gas]) == (
        "warming",
        "unknown",
        None,
    )
    assert "warm-up" in reason_text(bench.alarms[-1])


def test_a_leak_during_the_very_first_warm_up_alarms():
    bench = Bench(warm=False)
    bench.run(15 * MINUTE)
    assert bench.seconds_to("ch4", limit=5 * MINUTE, ch4=9000)


def test_a_power_cut_does_not_clear_an_alarm():
    bench = Bench()
    bench.run(3 * MINUTE, ch4=2800)
    bench.board.cut_power(MINUTE)
    bench.restart()
    assert "clear" not in {state.alarms["ch4"] for state in bench.run(40 * MINUTE, ch4=2800)}


def test_a_restart_with_warm_heaters_costs_no_wait_and_no_exposure():
    bench = Bench()
    exposure = bench.run(8 * MINUTE, co=100)[-1].co_exposure
    bench.restart()
    state = bench.run(10, co=100)[-1]
    assert state.status == "ok"
    assert state.co_exposure >= exposure > 0.1


def test_heaters_that_stayed_warm_while_the_arduino_lost_power_cost_no_long_wait():
    bench = Bench()
    for step in range(40):
        bench.feed(replace(bench.board.sample(Air()), powered_s=2.0 * step))
    assert (bench.states[-40].status, bench.state.status) == ("warming", "ok")


@pytest.mark.parametrize("kinds", [("mq4",), ("mq7",), ("mq4", "mq7")])
def test_heaters_that_lose_their_supply_are_a_fault_and_warm_up_again(kinds):
    bench = Bench()
    bench.run(3 * DAY, every=10 * MINUTE)
    state = bench.shifted(HOUR, dict.fromkeys(kinds, -2.5))
    assert state.status == ("fault" if len(kinds) == 2 else "degraded")
    assert {f"{kind}_1:cold" for kind in kinds} <= set(state.faults)
    assert list(state.ppm.values()).count(None) == len(kinds)
    with pytest.raises(UserError, match="dead heater"):
        measure_zero(bench.detector, bench.frames, remote=True, force=True)
    bench.shifted(2 * MINUTE, dict.fromkeys(kinds, 1.5))
    assert bench.shifted(MINUTE, dict.fromkeys(kinds, 1.2)).status == "warming"
    assert (bench.run(31 * MINUTE)[-1].status, bench.state.gas) == ("ok", "none")
    assert bench.alarms == []


@pytest.mark.parametrize("cooling_s", [2, 20, 60])
@pytest.mark.parametrize("age_s", [0, 3 * DAY])
def test_heaters_that_cool_during_a_leak_do_not_clear_its_alarm(cooling_s, age_s):
    bench = Bench()
    bench.run(age_s, every=10 * MINUTE)
    bench.run(5 * MINUTE, ch4=3000, co=400)
    bench.alarms.clear()
    for second in range(0, 3600, 2):
        fall = 4 * math.expm1(-second / cooling_s)
        bench.shifted(2, {"mq4": fall, "mq7": fall}, ch4=3000, co=400)
    assert (bench.state.status, bench.alarms) == ("fault", [])


def test_one_low_row_in_a_sparse_recording_is_no_fault():
    bench = Bench()
    bench.run(3 * DAY, every=10 * MINUTE)
    bench.shifted(MINUTE, {"mq4": -2}, every=MINUTE)
    bench.run(5 * MINUTE, every=MINUTE)
    assert {state.status for state in bench.states} == {"ok"}


@pytest.mark.parametrize(("die_at_s", "dead_for_s"), [(0, 150), (0, HOUR), (900, HOUR)])
def test_heaters_that_are_off_at_the_first_start_are_a_fault_and_then_warm_up(die_at_s, dead_for_s):
    bench = Bench(warm=False)
    bench.run(die_at_s)
    assert bench.shifted(dead_for_s, {"mq4": -6, "mq7": -6}).status == "fault"
    for fall in (-4, -3, -2, -1):
        bench.shifted(2, {"mq4": fall, "mq7": fall})
    assert bench.state.status == "warming"
    assert (bench.run(40 * MINUTE)[-1].status, bench.state.gas, bench.alarms) == ("ok", "none", [])


@pytest.mark.parametrize("seed", range(4))
def test_heaters_that_are_switched_on_after_the_board_are_no_leak(seed):
    bench = Bench(seed, warm=False)
    bench.shifted(90, {"mq4": -6, "mq7": -6})  # Of which the simulated warm-up gives back 1.5.
    assert (bench.run(40 * MINUTE)[-1].status, bench.state.gas, bench.alarms) == ("ok", "none", [])


def test_parts_that_conduct_less_than_any_heated_part_are_cold_and_not_clean_air():
    detector = Detector(Layout(STANDARD_CHANNELS), shipped_model("constant"), warm=True)
    states = [detector.feed(Frame(2.0 * n, (10 / 2510,) * 6))[-1] for n in range(100)]
    assert {(state.status, state.ppm["ch4"]) for state in states} == {("fault", None)}


def test_an_element_that_starts_at_a_high_resistance_is_not_the_first_baseline():
    bench = Bench(warm=False)
    for fall in (-5, -4, -3, -2, -1):
        bench.shifted(2, {"mq4": fall, "mq7": fall})
    assert (bench.run(40 * MINUTE)[-1].gas, bench.alarms) == ("none", [])
