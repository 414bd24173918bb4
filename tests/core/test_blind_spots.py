"""Situations in which a detector could be blind and calm, on physics that is not the simulator's.

Each runs on sensors that have never been shown gas, and on ones with a span, where no doubt about
the parts can stand in for the alarm.
"""

import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.errors import UserError
from gaswatch.formats.reason_text import reason_text
from tests.support.rig import DAY, HOUR, MINUTE, Rig
from tests.support.stories import Story

RAISED = ("alarm", "critical")


@pytest.fixture(params=["untested", "spanned"])
def rig(request):
    rig = Rig(request.node.name).settle(DAY)
    return rig.zero().span(ch4=2500).span(co=150) if request.param == "spanned" else rig


def holds(state, gas, ppm):
    low, high = state.ppm_range[gas]
    return low <= ppm <= high


@settings(max_examples=12)
@given(st.integers(0, 10**6))
def test_no_story_misses_a_leak_or_warns_in_clean_air(seed):
    story = Story(seed, dullest=3).play()
    assert story.worst != "missed", story.told
    assert not story.nuisance["gaswatch"], story.told


@pytest.mark.parametrize(("gas", "ppm", "days"), [("co", 60, 30), ("ch4", 3200, 75)])
def test_a_leak_that_creeps_for_weeks_alarms(rig, gas, ppm, days):
    steps = days * DAY // (20 * MINUTE)
    for step in range(steps):
        rig.step(20 * MINUTE, {gas: ppm * step / steps})
    assert rig.state.alarms[gas] in RAISED
    assert {fault.partition(":")[2] for fault in rig.state.faults} == {"risen"}


@pytest.mark.parametrize(
    ("gas", "trace", "trace_s", "leak", "within_s"),
    [
        ("co", 8, 25 * DAY, 100, 40 * MINUTE),
        ("co", 3, 8 * HOUR, 60, 90 * MINUTE),
        ("ch4", 120, 25 * DAY, 4000, MINUTE),
        ("ch4", 20, 2 * DAY, 2800, MINUTE),
    ],
)
def test_a_trace_of_gas_does_not_dull_the_leak_after_it(rig, gas, trace, trace_s, leak, within_s):
    rig.settle(trace_s, **{gas: trace})
    assert rig.seconds_to(gas, every=4, **{gas: leak}) <= within_s


@pytest.mark.parametrize("counts", [1024, 65536])
def test_a_stuck_and_a_poisoned_sensor_do_not_outvote_the_good_one(counts):
    rig = Rig(noise=0.015, counts=counts).settle(DAY)
    rig.run(20 * MINUTE)
    rig.set("mq4_3", wiring="stuck")
    rig.set("mq4_1", gain=0.1)
    rig.run(10 * MINUTE)
    states = rig.run(20 * MINUTE, ch4=4000)
    assert all(state.alarms["ch4"] in RAISED for state in states[30:])
    assert states[-1].faults == ("mq4_1:numb", "mq4_3:stuck")


@pytest.mark.parametrize("gain", [0.0, 0.3])
def test_a_sensor_that_sees_a_leak_alone_warns_and_leaves_a_fault(rig, gain):
    rig.set("mq4_2", gain=gain)
    rig.set("mq4_3", gain=gain)
    states = rig.run(10 * MINUTE, ch4=4000)
    assert all(state.alarms["ch4"] != "clear" for state in states[45:])
    rig.settle(DAY).restart()
    assert rig.run(MINUTE)[-1].faults == ("mq4_1:disagrees",)


def test_trouble_with_the_mq7s_does_not_dull_methane(rig):
    rig.set("mq7", heater_on=False)
    rig.run(5 * MINUTE)
    rig.set("mq7", heater_on=True)
    assert rig.run(MINUTE)[-1].status == "warming"
    assert rig.seconds_to("ch4", ch4=3200) <= 40


def test_parts_of_a_slightly_higher_resistance_are_followed_like_the_weather(rig):
    rig.set("mq4", shift=-math.log(2.5))
    assert rig.run(40 * MINUTE, 10)[-1].faults == ()
    assert rig.seconds_to("ch4", ch4=4000) <= 50


@pytest.mark.parametrize("times", [3.5, 9])
def test_parts_of_a_far_higher_resistance_are_a_fault_that_still_alarms(rig, times):
    rig.set("mq4", shift=-math.log(times))
    rig.run(10 * MINUTE)
    rig.restart()
    assert rig.seconds_to("ch4", ch4=5000) <= 50
    assert rig.run(10 * MINUTE, ch4=5000)[-1].faults
    state = rig.run(10 * MINUTE)[-1]
    assert (state.alarms["ch4"], state.status) == ("clear", "degraded")
    assert rig.zero(force=True).run(MINUTE)[-1].faults == ()


@pytest.mark.parametrize("airing_s", [0, 20 * MINUTE, 12 * HOUR])
def test_a_leak_that_was_there_at_the_first_start_alarms_when_it_returns(airing_s):
    rig = Rig(cold=True)
    rig.run(40 * MINUTE, 10, ch4=2500)
    rig.settle(60 * HOUR, ch4=2500)
    for minute in range(airing_s // MINUTE):
        rig.step(MINUTE, {"ch4": 2500 * 0.001 ** (minute * MINUTE / airing_s)})
    rig.settle(3 * HOUR)
    assert rig.seconds_to("ch4", ch4=3500) <= MINUTE


@pytest.mark.parametrize("after_s", [15 * MINUTE, 5 * HOUR, 4 * DAY])
@pytest.mark.parametrize("fall", [1.5, 4])
def test_dead_heaters_are_a_fault_that_lasts(after_s, fall):
    rig = Rig(cold=True)
    rig.run(15 * MINUTE, 10)
    rig.run(after_s - 15 * MINUTE, 5 * MINUTE)
    rig.unheated_fall = fall
    rig.set("mq", heater_on=False)
    rig.run(2 * MINUTE)
    assert {state.status for state in rig.run(5 * DAY, 10 * MINUTE)} == {"fault"}


@pytest.mark.parametrize("prefix", ["mq", "mq4", "mq7", "mq4_2"])
@pytest.mark.parametrize(("break_s", "fall"), [(8, 3.5), (90, 1.8), (600, 2.3), (600, 5)])
def test_a_break_in_the_heaters_supply_is_no_alarm(rig, prefix, break_s, fall):
    rig.unheated_fall = fall
    rig.set(prefix, heater_on=False)
    rig.run(break_s)
    rig.set(prefix, heater_on=True)
    state = rig.run(40 * MINUTE, 4)[-1]
    assert (rig.alarms, state.status) == ([], "ok")


@pytest.mark.parametrize("gain", [0.25, 0.5])
def test_a_response_that_folds_back_in_thick_gas_keeps_the_alarm(rig, gain):
    rig.run(2 * MINUTE, ch4=60_000)
    for step in range(200):
        rig.set("mq", gain=1 - (1 - gain) * step / 200)
        rig.step(2, {"ch4": 250_000})
    rig.restart()
    state = rig.run(10 * MINUTE, ch4=250_000)[-1]
    assert (state.alarms["ch4"], state.alarm_basis["ch4"]) == ("critical", "held")
    assert holds(state, "ch4", 250_000)
    assert rig.run(10 * MINUTE)[-1].alarms["ch4"] == "clear"


@pytest.mark.parametrize(("gas", "ppm"), [("ch4", 2500), ("ch4", 30_000), ("co", 80), ("co", 1500)])
@pytest.mark.parametrize("keenness", [0.03, 1])
def test_a_first_start_in_gas_warns_or_has_a_range_that_holds_it(gas, ppm, keenness):
    states = Rig(cold=True, keenness=keenness).run(2 * HOUR, 10, **{gas: ppm})
    assert all(state.alarms[gas] != "clear" or holds(state, gas, ppm) for state in states)


@pytest.mark.parametrize("after_s", [150, 400, 1200])
@pytest.mark.parametrize("seed", range(3))
def test_a_leak_in_the_first_warm_up_warns_and_the_warning_holds(after_s, seed):
    rig = Rig(seed, cold=True)
    rig.run(after_s)
    states = rig.run(2 * HOUR, 4, ch4=3000)
    assert all(state.alarms["ch4"] != "clear" for state in states[75:])


@pytest.mark.parametrize("after_s", [60, 100, 118])
def test_a_large_leak_in_the_first_two_minutes_is_not_taken_for_the_heater_coming_on(after_s):
    rig = Rig(names=("mq2_1",))
    rig.powered_s = 0
    rig.run(after_s)
    states = rig.run(HOUR, 4, ch4=30_000)
    assert all(state.alarms["ch4"] != "clear" for state in states[30:])


@pytest.mark.parametrize(("counts", "noise", "limit_s"), [(65536, 0.004, HOUR), (1024, 0, 2 * DAY)])
def test_a_frozen_pair_is_a_fault(counts, noise, limit_s):
    rig = Rig(names=("mq4_1", "mq7_1"), counts=counts, noise=noise)
    rig.run(20 * MINUTE)
    rig.set("mq", wiring="stuck")
    assert "mq4_1:stuck" in rig.run(limit_s, 30)[-1].faults
    rig.restart()
    assert all("mq4_1:stuck" in state.faults for state in rig.run(MINUTE))


@pytest.mark.parametrize("ppm", [3000, 8000])
def test_a_start_in_gas_with_sensors_that_are_still_warm_alarms_within_3_minutes(rig, ppm):
    rig.cut_power(1, heaters_too=False)
    assert rig.seconds_to("ch4", ch4=ppm) <= 3 * MINUTE


def test_a_dull_part_warns_before_it_is_tested_and_alarms_once_it_has_a_span():
    rig = Rig(keenness=0.02).settle(HOUR)
    assert rig.seconds_to("ch4", "warning", ch4=7000) <= MINUTE
    assert rig.state.alarm_basis == {"ch4": "untested"}
    assert holds(rig.run(2 * MINUTE, ch4=7000)[-1], "ch4", 7000)
    rig.run(20 * MINUTE)
    rig.span(ch4=5000)
    assert rig.run(2 * MINUTE, ch4=1500)[-1].ppm["ch4"] == pytest.approx(1500, rel=0.35)
    assert rig.seconds_to("ch4", ch4=3000) <= MINUTE


def test_with_a_span_the_configured_levels_rule():
    rig = Rig().settle(HOUR).span(ch4=2500)
    assert rig.run(HOUR, 10, ch4=600)[-1].gas == "ch4"
    assert rig.alarms == []


def test_clean_air_that_rises_for_months_asks_for_a_zero_well_before_it_warns():
    rig = Rig(names=("mq4_1",))
    rig.set("mq", ageing_per_s=0.01 / DAY)
    states = rig.run(150 * DAY, 30 * MINUTE)
    asked_s = next(it.time_s for it in states if it.zero_due == ("mq4_1",))
    troubled_s = next(it.time_s for it in states if it.faults or it.alarms["ch4"] != "clear")
    assert 60 * DAY < asked_s < troubled_s - 14 * DAY
    assert (rig.state.alarms["ch4"], rig.state.faults) == ("warning", ("mq4_1:risen",))
    state = rig.zero(force=True).run(MINUTE)[-1]
    assert (state.alarms["ch4"], state.faults, state.zero_due) == ("clear", (), ())


def test_a_co_alarm_with_a_constant_heater_says_what_else_it_may_be(rig):
    assert rig.seconds_to("co", alcohol=2500) < 10 * MINUTE
    assert "alcohol" in reason_text(rig.alarms[-1])
    assert rig.state.ppm_range["co"][0] == 0


@pytest.mark.parametrize("counts", [1024, 65536])
def test_a_leak_that_comes_before_a_stuck_sensor_is_known_still_alarms(counts):
    rig = Rig(counts=counts, noise=0.002).settle(HOUR)
    rig.set("mq4_3", wiring="stuck")
    rig.set("mq4_1", gain=0.1)
    assert rig.seconds_to("ch4", ch4=4000) <= 2 * MINUTE


@pytest.mark.parametrize(("fall", "after_s"), [(0.5, MINUTE), (0.9, 20 * MINUTE)])
def test_a_leak_soon_after_clean_air_fell_while_the_power_was_off_warns(rig, fall, after_s):
    rig.set("mq4", shift=-fall)
    rig.cut_power(HOUR)
    rig.run(after_s)
    state = rig.run(2 * HOUR, 10, ch4=4000)[-1]
    assert state.alarms["ch4"] != "clear"


def test_zero_after_zero_does_not_follow_a_creeping_leak(rig):
    for week in range(1, 13):
        ppm = 70 * (week / 12) ** 2
        rig.run(7 * DAY, HOUR, co=ppm)
        rig.run(6 * MINUTE, 10, co=ppm)
        with suppress(UserError):
            rig.detector.adopt(measure_zero(rig.detector, rig.frames))
    assert rig.state.alarms["co"] == "alarm"


def test_thick_co_that_was_there_at_the_first_start_alarms_when_it_returns():
    rig = Rig(cold=True)
    rig.run(3 * HOUR, 10, co=700)
    rig.run(HOUR, 10)
    assert rig.seconds_to("co", co=700) <= 3 * MINUTE


@pytest.mark.parametrize("first_ppm", [3000, 8000])
def test_a_break_in_the_heaters_supply_does_not_hide_the_first_air_coming_back(first_ppm):
    rig = Rig(cold=True)
    rig.run(3 * HOUR, 20, ch4=first_ppm)
    rig.run(HOUR, 20)
    rig.set("mq4", heater_on=False)
    rig.run(2 * MINUTE)
    rig.set("mq4", heater_on=True)
    rig.run(HOUR, 20)
    assert rig.seconds_to("ch4", ch4=first_ppm) <= 2 * MINUTE


def test_a_warning_does_not_outlast_its_leak_because_the_weather_changed_meanwhile(rig):
    rig.run(6 * HOUR, MINUTE, ch4=3000)
    rig.weather = 0.4
    assert rig.run(20 * MINUTE, 10)[-1].alarms["ch4"] == "clear"
