"""Sensors that watch one gas together, when they are of two types or some are poisoned."""

import pytest
from msgspec.structs import replace

from gaswatch.core.detector import Detector
from tests.support.published import published, rank
from tests.support.rig import DAY, HOUR, MINUTE, Rig

THRESHOLDS_PPM = {"warning": 1000, "alarm": 2000, "critical": 4400}


def test_a_poisoned_sensor_of_another_type_does_not_clear_the_leak_that_a_lost_one_saw():
    rig = Rig(names=("mq4_1", "mq2_1"), keenness=1.3).settle(HOUR)
    rig.set("mq2", gain=0)
    assert rig.run(10 * MINUTE, ch4=5000)[-1].alarms["ch4"] == "critical"
    rig.set("mq4", wiring="open")
    states = rig.run(10 * MINUTE, ch4=5000)
    assert {state.alarms["ch4"] for state in states} == {"critical"}
    assert 0 not in {state.ppm["ch4"] for state in states}
    rig.set("mq4", wiring=None)
    assert rig.run(HOUR, 10)[-1].alarms["ch4"] == "clear"


def test_a_sound_sensor_of_another_type_clears_a_leak_that_has_gone():
    rig = Rig(names=("mq4_1", "mq2_1")).settle(HOUR)
    rig.run(10 * MINUTE, ch4=5000)
    rig.set("mq4", wiring="open")
    rig.run(5 * MINUTE, ch4=5000)
    assert rig.run(HOUR, 10)[-1].alarms["ch4"] == "clear"


def test_the_ppm_beside_a_level_is_not_that_of_a_duller_type():
    rig = Rig(names=("mq4_1", "mq2_1"), keenness={"mq4": 0.013, "mq2": 1.3}).settle(HOUR)
    state = rig.run(10 * MINUTE, ch4=5000)[-1]
    assert rank(state.alarms["ch4"]) >= rank("alarm")
    assert state.ppm["ch4"] >= THRESHOLDS_PPM[state.alarms["ch4"]]


def test_one_types_early_warning_does_not_claim_that_a_threshold_was_reached():
    """An untested MQ-5 warns early of 50 ppm, which hardly moves the MQ-4 beside it."""
    rig = Rig(names=("mq4_1", "mq5_1"), keenness={"mq4": 1.1, "mq5": 0.7}).settle(HOUR)
    rig.run(10 * MINUTE, ch4=50)
    (warning,) = map(published, rig.alarms)
    assert "reached" not in warning.reason
    assert (rig.state.alarms["ch4"], rig.state.alarm_basis) == ("warning", {"ch4": "untested"})


def two_of_three_poisoned(kind):
    rig = Rig().settle(HOUR).zero().span(ch4=2500).span(co=150)
    rig.set(f"{kind}_2", gain=0)
    rig.set(f"{kind}_3", gain=0)
    return rig


@pytest.mark.parametrize(("kind", "gas", "ppm"), [("mq7", "co", 1000), ("mq4", "ch4", 4000)])
def test_one_sensor_that_shows_an_alarms_worth_for_five_minutes_alarms(kind, gas, ppm):
    rig = two_of_three_poisoned(kind)
    assert 4 * MINUTE <= rig.seconds_to(gas, limit=20 * MINUTE, **{gas: ppm}) <= 5.5 * MINUTE


def test_one_sensor_that_shows_only_a_warnings_worth_does_not_alarm():
    rig = two_of_three_poisoned("mq4")
    rig.run(30 * MINUTE, 4, ch4=1600)
    assert [alarm.level for alarm in rig.alarms] in ([], ["warning"])


def test_the_one_sensor_that_saw_gas_keeps_its_threshold_on_the_board():
    rig = two_of_three_poisoned("mq7")
    pin = list(rig.parts).index("mq7_1")
    before = rig.detector.board_thresholds()[pin]
    rig.run(10 * MINUTE, co=1000)
    assert rig.detector.board_thresholds()[pin] == pytest.approx(before, rel=0.1)


def test_frames_that_come_in_pairs_do_not_slow_a_rules_wait():
    rig = Rig().settle(HOUR)
    rig.set("mq7", gain=0)
    rig.set("mq7_1", gain=1)
    for step in range(6 * MINUTE // 2):
        rig.step(3.95 if step % 2 else 0.05, {"co": 1000})
    assert rig.state.alarms["co"] == "alarm"


def test_a_loose_contact_does_not_make_a_failed_sensor_believed_again():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    memory = replace(rig.detector.memory(), lasting_faults={"mq4_1": "failed"})
    rig.detector = Detector(rig.layout, rig.model, memory=memory)
    rig.set("mq4", wiring="noisy")
    assert {"mq4:lost", "mq4_1:noisy"} <= set(rig.run(5 * MINUTE)[-1].faults)


def test_one_sensor_whose_air_has_stepped_up_is_told_the_way_out_of_its_alarm():
    rig = Rig().settle(HOUR)
    rig.set("mq7_1", shift=1.7)
    assert rig.run(12 * HOUR, 5 * MINUTE)[-1].faults == ("mq7_1:disagrees",)
    state = rig.run(DAY, 5 * MINUTE)[-1]
    assert (state.alarms["co"], state.faults) == ("alarm", ("mq7_1:disagrees", "mq7_1:risen"))
    state = rig.zero(force=True).run(HOUR, 30)[-1]
    assert (state.alarms["co"], state.faults) == ("clear", ("mq7_1:disagrees",))
