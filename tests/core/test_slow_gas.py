"""Gas that comes slowly, or again and again, must not teach the detector that it is air."""

import math

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration.span import measure_span
from gaswatch.core.calibration_change import Calibration
from tests.support.published import published, range_holds
from tests.support.rig import DAY, HOUR, MINUTE, Rig

SENSOR = {"ch4": "mq4_1", "co": "mq7_1"}
SPAN_PPM = {"ch4": 2500, "co": 150}
SPARSE_S = 15 * MINUTE
DULL_FOR_CO, DULL_FOR_METHANE = 1 / 3, 0.05


def settled(gas, keenness=1.0, seed=0):
    """One sensor with a zero and a span, which has then had 15 days of clean air."""
    rig = Rig(seed, names=(SENSOR[gas],), keenness=keenness).settle(HOUR)
    rig.zero().span(**{gas: SPAN_PPM[gas]}).run(15 * DAY, SPARSE_S)
    return rig


def night_of_co(rig, ppm):
    """It rises for two hours and stays for six. Returns the state then, and lives out the day."""
    rig.ramp(2 * HOUR, "co", 0, ppm)
    state = rig.run(6 * HOUR, 5 * MINUTE, co=ppm)[-1]
    rig.ramp(HOUR, "co", ppm, 0)
    rig.run(15 * HOUR, SPARSE_S)
    return state


def test_co_that_climbs_for_eight_hours_on_a_dull_part_warns_and_then_alarms():
    rig = settled("co", DULL_FOR_CO)
    assert rig.ramp(8 * HOUR, "co", 0, 70)[-1].alarms["co"] != "clear"
    assert rig.run(90 * MINUTE, 5 * MINUTE, co=70)[-1].alarms["co"] == "alarm"


def test_the_range_holds_co_that_has_climbed_for_eight_hours():
    state = settled("co", DULL_FOR_CO).ramp(8 * HOUR, "co", 0, 70)[-1]
    assert range_holds(state, "co", 70), state.ppm_range


def test_co_on_a_dull_part_alarms_every_night_and_clears_every_day():
    rig, nights, days = settled("co", DULL_FOR_CO, seed=1), [], []
    for _ in range(5):
        nights.append(night_of_co(rig, 60).alarms["co"])
        days.append(rig.state.alarms["co"])
    assert nights == ["alarm"] * 5
    assert days == ["clear"] * 5


def minutes_to_warning_after_evenings(ppm):
    rig = settled("co")
    for _ in range(3):
        night_of_co(rig, ppm)
    assert rig.alarms == []
    states = rig.ramp(HOUR, "co", 0, 50, every=MINUTE) + rig.run(3 * HOUR, MINUTE, co=50)
    warned = [minute for minute, it in enumerate(states, 1) if it.alarms["co"] != "clear"]
    return min(warned, default=math.inf)


def test_three_evenings_of_a_little_co_neither_warn_nor_delay_the_next_warning():
    after_clean_evenings = minutes_to_warning_after_evenings(0)
    assert after_clean_evenings < 60
    assert minutes_to_warning_after_evenings(22) <= after_clean_evenings + 3


@pytest.mark.parametrize(
    ("gas", "last_ppm", "earliest_ppm", "latest_ppm"),
    # By then the span is overdue, so methane has its early warning again.
    [("co", 100, 20, 45), ("ch4", 4000, 300, 1400)],
)
def test_gas_that_doubles_every_five_weeks_for_a_year_warns_in_time(
    gas, last_ppm, earliest_ppm, latest_ppm
):
    rig = settled(gas)
    end_s = rig.time_s + 365 * DAY
    while not rig.alarms and rig.time_s < end_s:
        ppm = last_ppm * 2 ** ((rig.time_s - end_s) / (35 * DAY))
        rig.step(30 * MINUTE, {gas: ppm})
    assert earliest_ppm < ppm < latest_ppm


def test_a_standing_leak_on_a_dull_part_is_still_there_after_a_dry_hour():
    rig = settled("ch4", DULL_FOR_METHANE)
    assert rig.run(DAY, 5 * MINUTE, ch4=2500)[-1].alarms["ch4"] != "clear"
    rig.weather = -0.7
    rig.run(HOUR, MINUTE, ch4=2500)
    for minute in range(1, 121):
        rig.weather = -0.7 * (1 - minute / 120)
        rig.step(MINUTE, {"ch4": 2500})
    states = rig.run(DAY, 5 * MINUTE, ch4=2500)
    assert "clear" not in {state.alarms["ch4"] for state in states}
    assert range_holds(rig.state, "ch4", 2500), rig.state.ppm_range
    assert rig.run(HOUR, MINUTE)[-1].alarms["ch4"] == "clear"


@pytest.mark.parametrize(("gas", "keenness"), [("co", DULL_FOR_CO), ("ch4", DULL_FOR_METHANE)])
def test_damp_nights_and_damp_weeks_are_no_warning_on_a_dull_part(gas, keenness):
    rig = settled(gas, keenness)
    for step in range(30 * DAY // SPARSE_S):
        turn = math.tau * step * SPARSE_S / DAY
        rig.weather = 0.2 * math.sin(turn) + 0.25 * math.sin(turn / 10)
        rig.step(SPARSE_S, {})
    assert (rig.alarms, rig.state.faults) == ([], ())


@pytest.mark.parametrize(("gas", "keenness"), [("co", DULL_FOR_CO), ("ch4", DULL_FOR_METHANE)])
def test_the_end_of_a_dry_hour_in_clean_air_is_no_warning_on_a_dull_part(gas, keenness):
    rig = settled(gas, keenness)
    rig.weather = -0.7
    rig.run(HOUR, MINUTE)
    for minute in range(1, 121):
        rig.weather = -0.7 * (1 - minute / 120)
        rig.step(MINUTE, {})
    rig.run(DAY, SPARSE_S)
    assert (rig.alarms, rig.state.faults) == ([], ())


def with_climate(rig):
    """The board reports a humidity that moves clean air by `rig.weather`, less any `rig.lie`."""
    rig.lie = 0.0

    def sent(frame):
        percent = 20 * math.exp((rig.weather + rig.lie) / 0.45)
        return replace(frame, temperature_c=20.0, humidity_pct=percent)

    rig.sent = sent
    rig.run(DAY, SPARSE_S)
    return rig


@pytest.mark.parametrize("is_reported", [False, True])
def test_a_damp_spell_warns_on_a_dull_part_unless_it_is_reported(is_reported):
    rig = settled("co", DULL_FOR_CO)
    rig = with_climate(rig) if is_reported else rig
    for step in range(2 * DAY // SPARSE_S):
        rig.weather = min(0.75 * step * SPARSE_S / DAY, 0.75)
        rig.step(SPARSE_S, {})
    assert bool(rig.alarms) != is_reported
    assert rig.ramp(8 * HOUR, "co", 0, 70)[-1].alarms["co"] != "clear"


@pytest.mark.parametrize("lie", [-2, 2])
def test_a_false_humidity_neither_warns_nor_hides_slow_gas(lie):
    rig = with_climate(settled("co", DULL_FOR_CO))
    rig.lie = lie
    rig.run(DAY, SPARSE_S)
    assert (rig.alarms, rig.state.gas) == ([], "none")
    assert rig.ramp(DAY, "co", 0, 100)[-1].alarms["co"] != "clear"


def test_a_slow_fuel_that_weather_could_explain_is_a_warning_that_says_so():
    rig = settled("ch4", 0.03)
    state = rig.ramp(2 * DAY, "ch4", 0, 4000)[-1]
    assert (state.alarms["ch4"], range_holds(state, "ch4", 4000)) == ("warning", True)
    assert (state.ppm["ch4"], state.alarm_basis) == (None, {"ch4": "clean_air_doubt"})
    assert "suspect gas if the reading falls" in published(rig.alarms[0]).reason
    assert rig.ramp(DAY, "ch4", 4000, 12_000)[-1].alarms["ch4"] == "critical"


@pytest.mark.parametrize(
    ("gas", "keenness", "too_weak"),
    [("co", 0.5, False), ("co", 0.2, True), ("ch4", 0.2, False), ("ch4", 0.05, True)],
)
def test_a_span_says_when_a_part_is_too_weak_for_slow_leaks(gas, keenness, too_weak):
    rig = Rig(names=(SENSOR[gas],), keenness=keenness).settle(HOUR)
    rig.run(4 * MINUTE, 5, **{gas: SPAN_PPM[gas]})
    span = measure_span(rig.detector, rig.frames, gas, SPAN_PPM[gas], force=True)
    assert ("too weak for slow leaks" in span.advice) == too_weak


@pytest.mark.parametrize("airing_s", [MINUTE, 10 * MINUTE])
def test_slow_gas_that_returns_after_an_airing_is_not_taken_for_the_old_air(airing_s):
    rig = Rig(names=("mq4_1",)).settle(HOUR).zero().span(ch4=2500)
    rig.ramp(DAY, "ch4", 0, 600)
    rig.run(5 * DAY, SPARSE_S, ch4=600)
    rig.weather = -0.5
    rig.ramp(airing_s, "ch4", 600, 0, every=10)
    rig.run(2 * HOUR, MINUTE)
    rig.weather = 0
    assert rig.run(HOUR, MINUTE)[-1].faults == ()
    rig.run(3 * HOUR, MINUTE, ch4=600)
    assert rig.ramp(DAY, "ch4", 600, 1400)[-1].alarms["ch4"] != "clear"


def test_spans_in_a_trace_of_gas_do_not_make_it_air_even_if_they_are_undone():
    rig = settled("co")
    rig.ramp(2 * DAY, "co", 0, 12)
    for _ in range(3):
        rig.run(4 * MINUTE, 5, co=162)
        span = measure_span(rig.detector, rig.frames, "co", 150, force=True)
        assert "above the usual air" in span.advice
        rig.detector.adopt(span)
        rig.detector.adopt(Calibration("undo"))
        rig.run(DAY, SPARSE_S, co=12)
    assert rig.ramp(4 * DAY, "co", 12, 55)[-1].alarms["co"] == "alarm"


def test_a_fuel_warning_that_may_be_weather_hides_no_co():
    rig = Rig(names=("mq4_1", "mq7_1"), keenness={"mq4": 0.05, "mq7": 1}).settle(HOUR)
    rig.zero().span(ch4=2500).span(co=150)
    for step in range(200):
        rig.set("mq4", shift=0.8 * step / 200)
        rig.step(SPARSE_S, {})
    assert rig.state.alarms["ch4"] == "warning"
    assert rig.seconds_to("co", every=30, co=55) <= 90 * MINUTE


@pytest.mark.parametrize("damp", [0.2, 0.3])
def test_a_window_that_is_shut_in_damp_weather_leaves_no_lasting_warning(damp):
    rig = Rig(names=("mq4_1",)).settle(15 * DAY)
    rig.weather = damp
    rig.run(2 * DAY, SPARSE_S)
    rig.weather = damp - 0.9
    rig.run(HOUR, MINUTE)
    rig.weather = damp
    state = rig.run(2 * HOUR, MINUTE)[-1]
    assert (state.alarms["ch4"], state.gas) == ("clear", "none")
