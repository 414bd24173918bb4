"""The detector is quiet in ordinary air, and every state has a way out."""

import json
import math
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaswatch.core.alarms.settings import ExposureSettings, MethaneSettings, Settings
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.conditioning.health import TRANSITIONS, TRUST, Fault, Sign, after
from gaswatch.core.detector import Detector
from gaswatch.core.events import Alarm, FaultChange
from gaswatch.core.faults import MEANINGS, describe
from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.core.memory import LastingFault
from gaswatch.formats.model_file import shipped_model
from gaswatch.formats.reason_text import reason_text
from gaswatch.store.state_file import load_memory
from tests.support.bench import Bench
from tests.support.rig import DAY, HOUR, MINUTE, Rig

PAIR = ("mq4_1", "mq7_1")


def at_rest(state):
    return (state.status, state.gas, set(state.alarms.values())) == ("ok", "none", {"clear"})


def stay(rig, seconds, weather=None, **ppm):
    """The weather changes evenly over the first hour, as it does through a window."""
    start, every = rig.weather, min(max(seconds / 100, 4), 15 * MINUTE)
    for step in range(1, math.ceil(seconds / every) + 1):
        if weather is not None:
            rig.weather = start + (weather - start) * min(step * every / HOUR, 1)
        rig.step(every, ppm)


def test_the_tables_have_every_fault_and_sign_and_each_fault_has_words():
    faults = {fault for literal in get_args(Fault) for fault in get_args(literal)}
    assert set(TRUST) == faults <= set(MEANINGS)
    assert set(TRANSITIONS) == set(get_args(LastingFault))
    used = {sign for it in TRANSITIONS.values() for sign in (it.begins, *it.ends)}
    assert used == set(get_args(Sign))


@pytest.mark.parametrize("fault", ["failed", "numb", "disagrees", "weak"])
def test_a_fault_that_only_gas_can_end_says_so(fault):
    assert after((fault,), "passed_test") == ()
    assert "test" in describe(f"mq4_2:{fault}").lower()


durations = st.sampled_from([20, 5 * MINUTE, HOUR, 8 * HOUR, 3 * DAY, 20 * DAY])
gases = st.dictionaries(
    st.sampled_from(["ch4", "co", "alcohol"]),
    st.sampled_from([5, 40, 300, 3000, 50_000]),
    max_size=2,
)
episodes = st.one_of(
    st.tuples(st.just("air"), durations, st.floats(-0.8, 0.8), gases),
    st.tuples(st.sampled_from(["cut", "silence", "restart"]), durations),
)


@settings(max_examples=60)
@given(
    st.integers(0, 1000),
    st.sampled_from([("mq2_1",), PAIR, None]),
    st.sampled_from([(1, False), (1, True), (0.03, False), (0.03, True)]),
    st.lists(episodes, min_size=1, max_size=5),
)
def test_after_any_history_the_old_clean_air_brings_rest_in_two_hours(seed, names, parts, history):
    keenness, tested = parts
    rig = Rig(seed, names=names, keenness=keenness).settle(HOUR)
    if tested:
        rig.span(ch4=2500)
    for what, seconds, *air in history:
        if what == "air":
            # Days of very dry air become the usual air, and their end is for the owner to judge.
            weather = air[0] if seconds < DAY else max(air[0], -0.3)
            stay(rig, seconds, weather, **air[1])
        elif what == "cut":
            rig.cut_power(seconds)
        elif what == "silence":
            rig.detector.tick(seconds)
            rig.time_s, rig.powered_s = rig.time_s + seconds, rig.powered_s + seconds
        else:
            rig.restart()
    rig.weather = 0.0
    state = rig.run(2 * HOUR, 20)[-1]
    assert at_rest(state), state


def poison(rig):
    rig.set("mq4_2", gain=0)
    rig.run(5 * MINUTE, 4, ch4=3000)
    rig.set("mq4_2", gain=1)


def poison_two(rig):
    rig.set("mq4", gain=0)
    rig.set("mq4_2", gain=1)
    rig.run(5 * MINUTE, 4, ch4=3000)
    rig.set("mq4", gain=1)


def fall(rig):
    rig.set("mq4_2", shift=-1.4)


def fall_and_meet_gas(rig):
    fall(rig)
    rig.run(10 * MINUTE, 10)
    rig.run(3 * MINUTE, 4, ch4=3000)


def rise(rig):
    rig.set("mq4", shift=1.4)
    rig.run(2 * DAY, 15 * MINUTE)


def drift(rig):
    for step in range(1, 2000):
        rig.set("mq4_2", shift=-2 * step / 2000)
        rig.step(15 * MINUTE, {})


def replace_it(rig):
    rig.detector.adopt(Calibration("replace", sensor="mq4_2"))


@pytest.mark.parametrize(
    ("fault", "cause", "words", "remedy"),
    [
        ("numb", poison, "with gas", lambda rig: rig.span(ch4=2500)),
        ("numb", poison, "replace", replace_it),
        ("disagrees", poison_two, "with gas", lambda rig: rig.span(ch4=2500)),
        ("cold", fall, "--force", lambda rig: rig.zero(force=True)),
        ("shifted", fall_and_meet_gas, "--force", lambda rig: rig.zero(force=True)),
        ("risen", rise, "--force", lambda rig: rig.zero(force=True)),
        ("drifted", drift, "zero", Rig.zero),
    ],
)
def test_what_only_a_person_can_end_names_a_remedy_that_is_accepted(fault, cause, words, remedy):
    rig = Rig().settle(HOUR)
    cause(rig)
    assert f"mq4_2:{fault}" in rig.run(3 * HOUR, MINUTE)[-1].faults
    assert words in describe(f"mq4_2:{fault}")
    remedy(rig)
    assert at_rest(rig.run(35 * MINUTE, 10)[-1])


def test_air_that_steps_up_and_stays_is_a_warning_that_says_what_to_do():
    rig = Rig(names=("mq4_1",), keenness=0.1).settle(DAY).span(ch4=5000)
    stay(rig, 2 * DAY, 0.9)
    assert (rig.state.alarms["ch4"], rig.state.faults) == ("warning", ("mq4_1:risen",))
    assert "If the reading falls, suspect gas" in describe("mq4_1:risen")
    assert at_rest(rig.zero(force=True).run(MINUTE)[-1])


def test_a_new_part_is_settling_for_two_quiet_weeks_and_a_zero_does_not_begin_them_again():
    rig = Rig(names=("mq4_1",))
    assert rig.settle(13 * DAY).state.settling == ("mq4_1",)
    assert rig.settle(2 * DAY).state.settling == ()
    assert rig.zero().run(MINUTE)[-1].settling == ()


def test_a_dull_part_with_a_span_takes_the_end_of_an_airing_for_what_it_is():
    rig = Rig(names=("mq4_1",), keenness=0.02).settle(DAY).span(ch4=5000)
    stay(rig, 5 * HOUR, -0.7)
    stay(rig, 2 * HOUR, 0.0)
    assert (at_rest(rig.state), rig.alarms) == (True, [])
    assert all(it.alarms["ch4"] != "clear" for it in rig.run(DAY, MINUTE, ch4=3000)[2:])


@pytest.mark.parametrize("hours", [0.5, 10])
def test_winter_air_through_a_window_leaves_no_trace(hours):
    rig = Rig(names=PAIR).settle(DAY)
    stay(rig, hours * HOUR, -0.75)
    stay(rig, 2 * HOUR, 0.0)
    assert at_rest(rig.state)
    stay(rig.zero().span(co=150), 3 * HOUR, co=15)
    assert rig.alarms == []


def test_a_room_that_warms_again_while_the_power_is_off_is_no_warning():
    rig = Rig(names=PAIR).settle(DAY)
    stay(rig, 5 * HOUR, -0.8)
    rig.weather = 0.0
    rig.cut_power(5 * HOUR)
    assert at_rest(rig.run(2 * HOUR, 10)[-1])
    assert rig.alarms == []


def test_a_response_that_hovers_at_the_early_warning_is_one_warning():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    for step in range(1000):
        rig.step(4, {"ch4": 110 + 50 * math.sin(step / 15)})
    rig.run(10 * MINUTE, 10)
    assert [alarm.level for alarm in rig.alarms] == ["warning", "clear"]
    assert "smoke or a cleaning product" in reason_text(rig.alarms[0])


@pytest.mark.parametrize(
    ("prefix", "shift", "warns"), [("mq4_2", 1.7, False), ("mq4", 1.0, False), ("mq4", 1.7, True)]
)
def test_at_a_slow_pace_one_high_reading_warns_if_it_is_a_warnings_worth_and_not_outvoted(
    prefix, shift, warns
):
    rig = Rig().settle(HOUR)
    rig.run(HOUR, 5 * MINUTE)
    rig.set(prefix, shift=shift)
    assert (rig.step(5 * MINUTE, {}).alarms["ch4"] == "warning") == warns
    assert rig.step(5 * MINUTE, {}).alarms["ch4"] == "warning"


@pytest.mark.parametrize(("ppm", "warns"), [(5, False), (20, True)])
def test_a_cycled_mq7_is_too_keen_to_warn_of_a_meals_co(ppm, warns):
    bench = Bench(heater="cycled")
    bench.run(45 * MINUTE, 10, co=ppm)
    assert bool(bench.alarms) == warns


def test_a_loose_wire_is_one_fault():
    detector, changes = (
        Detector(Layout((Channel("mq4_1"),)), shipped_model("constant"), warm=True),
        [],
    )
    for step in range(3000):
        value = 0.0 if 100 < step < 2000 and step % 25 < 3 else 0.2 + 0.001 * (step % 2)
        events = detector.feed(Frame(2.0 * step, (value,)))
        changes += [
            it.active for it in events if isinstance(it, FaultChange) and "open" in it.fault
        ]
    assert changes == [True, False]


def test_the_early_warning_can_be_turned_off_for_one_gas():
    rig = Rig(settings=Settings(MethaneSettings(early_warning=False))).settle(HOUR)
    assert rig.seconds_to("ch4", "warning", 10 * MINUTE, ch4=300) == math.inf
    assert rig.seconds_to("ch4", ch4=3000) < MINUTE
    for early in (True, False):
        chosen = Settings(co=ExposureSettings(early_warning=early))
        dull = Rig(names=PAIR, keenness=0.15, settings=chosen).settle(HOUR)
        assert (dull.seconds_to("co", "warning", every=20, co=120) < 90 * MINUTE) == early


def test_a_tested_sensor_is_not_called_untested_after_an_outage():
    rig = Rig().settle(HOUR).span(ch4=2500)
    rig.cut_power(HOUR)
    states = rig.run(40 * MINUTE, 10, ch4=300) + rig.run(5 * MINUTE, ch4=1500)
    assert {state.proof["ch4"] for state in states} == {"tested"}
    assert "untested" not in {state.alarm_basis.get("ch4") for state in states}
    assert rig.state.alarms["ch4"] == "warning"


@pytest.mark.parametrize(("ppm", "announced"), [(3000, False), (0, True)])
def test_with_its_alarms_forgotten_a_start_says_clear_only_on_evidence(ppm, announced):
    rig = Rig().settle(HOUR)
    memory = rig.detector.memory()
    rig.run(5 * MINUTE, ch4=ppm)
    rig.cut_power(MINUTE)
    detector, levels = Detector(rig.layout, rig.model, memory=memory), []
    for _ in range(35 * 6):
        rig.step(10, {"ch4": ppm})
        events = detector.feed(rig.frames[-1])
        levels += [it.level for it in events if isinstance(it, Alarm) and it.gas == "ch4"]
    assert levels
    assert ("clear" in levels) == announced


def test_a_cycled_mq7_that_awaits_its_first_reading_is_warming():
    layout = Layout((Channel("mq7_1"),), "cycled")
    detector = Detector(layout, shipped_model("cycled"), warm=True)
    state = detector.feed(Frame(0.0, (0.2,), heater_phase_s=10.0))[-1]
    assert (state.status, state.faults, state.ppm["co"]) == ("warming", (), None)


def test_a_sensor_that_conducts_unusually_well_asks_for_a_zero_and_an_ordinary_one_does():
    rig = Rig(names=("mq4_1",), cold=True)
    rig.set("mq4", clean_log_g=-math.log(2.4))
    state = rig.run(HOUR, 10)[-1]
    assert (at_rest(state), state.confirm_air, state.ppm["ch4"]) == (True, ("mq4_1",), None)
    assert state.ppm_range["ch4"] == (0, 1_000_000)
    state = rig.zero().run(MINUTE)[-1]
    assert (state.confirm_air, state.ppm["ch4"], rig.alarms) == ((), 0, [])
    assert Bench().state.confirm_air == ()


@pytest.mark.parametrize("first_air_was_low", [False, True])
def test_a_detector_that_the_last_release_left_latched_comes_to_rest(tmp_path, first_air_was_low):
    """Its baseline had followed a window's cold air down, or a sensor that started low."""
    rig = Rig(names=PAIR)
    baselines = {}
    for name, part in rig.parts.items():
        low = part.clean_log_g - (1.5 if first_air_was_low else 0.72)
        baselines[name] = {
            **dict.fromkeys(("ambient", "anchor", "lowest"), low),
            "reference": low if first_air_was_low else part.clean_log_g,
            "age_s": 0.0 if first_air_was_low else 30 * DAY,
            "noise": 0.01,
            "unseen": 0.2,
        }
    memory = {"baselines": baselines, "alarms": {"ch4": "warning", "co": "warning"}}
    (path := tmp_path / "state.json").write_text(
        json.dumps({"format_version": 2, "memory": memory})
    )
    rig.detector = Detector(rig.layout, rig.model, memory=load_memory(path))
    assert at_rest(rig.run(2 * HOUR, 10)[-1])
    assert rig.seconds_to("ch4", ch4=4000) < MINUTE
