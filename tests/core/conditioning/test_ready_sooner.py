"""A sensor that stands steady is warm, and one that only seems to is not."""

import math

import pytest

from gaswatch.core.calibration.gas_test import GasTest
from gaswatch.core.calibration.measure import WarmingError, measure_zero
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.frames import Channel
from tests.support.lone_sensor import DELTA, LEAK, Node, at, overshooting, starting_low
from tests.support.rig import HOUR, MINUTE

FULL_WAIT_S = 29 * MINUTE


def zero(node):
    node.detector.adopt(measure_zero(node.detector, node.frames))


@pytest.mark.parametrize(("every", "noise"), [(2, 0), (2, 0.04), (10, 0.01), (60, 0.01)])
def test_a_warm_node_takes_a_zero_and_a_check_within_five_minutes(every, noise):
    node = Node(every=every, noise=noise).run(4 * MINUTE)
    with pytest.raises(WarmingError):
        zero(node)
    assert node.seconds_to("ok") <= MINUTE
    assert GasTest(node.detector, "ch4", None, node.time_s).running
    zero(node)
    assert node.run(10 * MINUTE).is_quiet


def test_two_readings_do_not_show_steadiness_but_three_do():
    assert Node(every=300).seconds_to("ok") == 600


def test_a_node_that_sends_only_changes_first_outwaits_a_slow_pace():
    assert 300 < Node(delta=DELTA).seconds_to("ok") <= 330


def test_spikes_do_not_keep_a_warm_node_waiting():
    assert Node().seconds_to("ok", lambda s: 1.0 * (s % 46 == 20)) <= 5 * MINUTE


@pytest.mark.parametrize("offset", [0.3, 1.0, 1.5])
def test_a_sensor_that_turns_out_warm_reads_as_one_that_waited(offset):
    soon, late = Node(), Node()
    late.powered_at_s = 0.0
    for node in (soon, late):
        node.seconds_to("ok")
        node.run(2 * MINUTE * (node is late))
        node.run(30, at(offset))
    assert soon.state.sensors[0].response == pytest.approx(offset, abs=0.01)
    assert soon.state.ppm["ch4"] == pytest.approx(late.state.ppm["ch4"], rel=0.05)


def test_a_brief_restart_does_not_begin_the_wait_again():
    assert Node().run(3 * MINUTE).restart(10).seconds_to("ok") <= 2 * MINUTE


def test_a_gap_shows_nothing_but_loses_nothing():
    node = Node().run(2 * MINUTE)
    node.time_s += 5 * MINUTE
    assert 2 * MINUTE <= node.seconds_to("ok") <= 3 * MINUTE


def test_a_power_cut_in_the_wait_begins_it_again():
    node = Node().run(4 * MINUTE)
    node.time_s += 5 * MINUTE
    assert node.seconds_to("ok", overshooting) > 15 * MINUTE
    assert node.is_quiet


def test_a_sensor_that_comes_back_to_other_air_is_soon_ready():
    node = Node().run(10 * MINUTE).restart(HOUR)
    assert node.seconds_to("ok", at(-0.4)) <= 5 * MINUTE


def test_a_board_that_says_that_it_is_cold_is_believed():
    node = Node()
    node.powered_at_s = 0.0
    assert node.seconds_to("ok") > FULL_WAIT_S


def test_a_part_that_has_just_been_replaced_is_cold_even_after_a_gap():
    node = Node().run(10 * MINUTE)
    node.detector.adopt(Calibration("replace", sensor="mq4_1"))
    node.run(3 * MINUTE).time_s += MINUTE
    assert node.seconds_to("ok") > FULL_WAIT_S - 4 * MINUTE


@pytest.mark.parametrize(
    ("channel", "air_v"),
    [
        (Channel("mq4_1", ceilings=(0.2,)), 1.0),
        (Channel("mq4_1", floors=(0.142 / 5,)), 0.142),
        (Channel("mq4_1"), 4.999),
    ],
)
def test_a_value_at_an_end_of_its_adc_shows_nothing(channel, air_v):
    node = Node(channel=channel, air_v=air_v).run(15 * MINUTE)
    assert node.state.warm_up_left_s


def test_a_lively_value_near_a_ceiling_is_not_pinned():
    node = Node(channel=Channel("mq4_1", ceilings=(0.2,)), air_v=0.95, noise=0.005)
    assert node.seconds_to("ok") <= 5 * MINUTE


def test_a_stuck_value_shows_nothing():
    node = Node(noise=0.01).run(90)
    node.noise = 0.0
    assert node.run(10 * MINUTE).state.warm_up_left_s


@pytest.mark.parametrize("late_s", [0, 120])
@pytest.mark.parametrize("stops_at", [0.6, 0.8, 1.0])
def test_a_leak_that_makes_up_for_the_fall_of_a_warm_up_is_not_zeroed(late_s, stops_at):
    node = Node().run(2 * MINUTE, lambda s: overshooting(late_s + s))
    node.run(20 * MINUTE, lambda s: max(overshooting(late_s + 120 + s), stops_at))
    with pytest.raises(WarmingError):
        zero(node)
    assert node.seconds_to("warning", at(LEAK)) < MINUTE


def test_gas_that_comes_in_the_first_minutes_and_stays_is_not_zeroed():
    node = Node().run(MINUTE).run(10 * MINUTE, at(0.6))
    with pytest.raises(WarmingError):
        zero(node)


@pytest.mark.parametrize("every", [2, 60, 300])
@pytest.mark.parametrize("late_s", [0, 20, 60, 300, 900])
@pytest.mark.parametrize(
    "cold", [overshooting, starting_low, lambda s: overshooting(s, peak=0.9, tau_s=2000)]
)
def test_a_zero_at_the_first_chance_after_a_cold_start_does_no_harm(cold, late_s, every):
    node = Node(every=every, noise=0.003)
    heated_s = late_s + node.seconds_to("ok", lambda s: cold(late_s + s))
    while cold(heated_s - 200) - cold(heated_s) > 0.025:  # A zero is refused while it moves.
        heated_s += every
        node.read(cold(heated_s))
    zero(node)
    node.every = max(every, 10)
    node.run(2 * HOUR, lambda s: cold(heated_s + s))
    assert node.is_quiet
    node.run(2 * node.every + 10, at(LEAK))
    assert node.state.sensors[0].response == pytest.approx(LEAK, abs=0.15)


def test_a_node_that_is_first_heard_late_has_not_been_warming_all_the_while():
    node = Node().without_value(HOUR, online=False)
    node.run(10)
    node.states.clear()
    assert node.seconds_to("warning", lambda s: overshooting(s + 10)) == math.inf
