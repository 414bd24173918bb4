"""Wild samples, mixtures and other gases: what is said of them must be steady and true."""

from itertools import pairwise
from random import Random

import pytest

from gaswatch.core.alarms.settings import MethaneSettings, Settings
from tests.support.published import published
from tests.support.rig import CYCLE_S, DAY, HOUR, MINUTE, READABLE_S, Rig

SLOW_PACE_S = 300


@pytest.mark.parametrize("names", [("mq7_1",), None], ids=["one", "three"])
def test_one_wild_frame_as_a_cycled_mq7_becomes_readable_is_no_warning(names):
    rig = Rig(names=names, heater="cycled").settle(HOUR)
    rig.run(2 * CYCLE_S - rig.heater_phase_s + CYCLE_S - READABLE_S - 2)
    rig.set("mq7", shift=4.5)
    rig.step(2, {})
    assert rig.heater_phase_s == CYCLE_S - READABLE_S
    rig.set("mq7", shift=0)
    rig.run(10 * MINUTE)
    assert rig.alarms == []
    assert rig.seconds_to("co", co=400) <= 5 * MINUTE


@pytest.mark.parametrize("keenness", [0.65, 0.7])
def test_steady_co_under_much_methane_keeps_its_name_and_its_reading(keenness):
    """On these parts the response is at the edge of what methane alone could give."""
    rig = Rig(keenness={"mq4": 1, "mq7": keenness}, noise=0.01).settle(HOUR)
    rig.run(5 * MINUTE, co=70, ch4=9000)
    states = rig.run(30 * MINUTE, co=70, ch4=9000)
    names = [state.gas for state in states]
    readings = [{None: "unknown", 0: "none"}.get(state.ppm["co"], "some") for state in states]
    assert sum(before != after for before, after in pairwise(names)) <= 2
    assert sum(before != after for before, after in pairwise(readings)) <= 2


def after_ten_days_of_spikes(size):
    """One sample in a hundred, at a slow pace, is too high by `size` in ln(G)."""
    rig = Rig(names=("mq4_1",), interval_s=SLOW_PACE_S).settle(DAY)
    samples = range(10 * DAY // SLOW_PACE_S)
    spikes = set(Random(0).sample(samples[:-3:3], len(samples) // 100))
    for sample in samples:
        rig.set("mq4", shift=size if sample in spikes else 0)
        rig.step(SLOW_PACE_S, {})
    return rig


def warnings_of(rig):
    return [alarm for alarm in rig.alarms if alarm.previous == "clear"]


@pytest.mark.parametrize("size", [0.8, 1.3])
def test_at_a_slow_pace_spikes_that_read_as_less_than_a_warning_give_none(size):
    rig = after_ten_days_of_spikes(size)
    assert len(warnings_of(rig)) == 0
    assert rig.seconds_to("ch4", every=SLOW_PACE_S, ch4=4000) <= 2 * SLOW_PACE_S


def test_at_a_slow_pace_larger_spikes_warn_a_few_times_and_are_then_a_fault():
    rig = after_ten_days_of_spikes(2.0)
    assert 1 <= len(warnings_of(rig)) <= 5
    assert "mq4_1:spiky" in rig.state.faults
    assert rig.seconds_to("ch4", every=SLOW_PACE_S, ch4=4000) <= 2 * SLOW_PACE_S


def test_at_a_slow_pace_a_sensor_with_no_spikes_is_believed_at_once():
    rig = after_ten_days_of_spikes(0)
    assert rig.seconds_to("ch4", every=SLOW_PACE_S, ch4=4000) == SLOW_PACE_S


@pytest.mark.parametrize("heater", ["constant", "cycled"])
def test_hydrogen_raises_a_co_alarm_whose_range_and_words_allow_for_it(heater):
    rig = Rig(heater=heater).settle(HOUR).zero().span(co=150)
    state = rig.run(15 * MINUTE, h2=300)[-1]
    assert state.alarms["co"] == "alarm"
    assert state.ppm_range["co"][0] == 0
    assert "hydrogen" in published(rig.alarms[-1]).reason


def test_a_sensor_whose_warning_is_set_very_low_is_not_called_spiky_for_its_noise():
    low = Settings(MethaneSettings(warning_ppm=1))
    rig = Rig(names=("mq4_1",), settings=low, interval_s=SLOW_PACE_S).settle(DAY)
    assert {state.faults for state in rig.run(DAY, SLOW_PACE_S)} == {()}
