"""The first readings of a source that sends only changes: a leak, or a warm-up."""

import math

import pytest

from gaswatch.core.frames import Channel
from tests.support.lone_sensor import DELTA, LEAK, Node, at, in_steps, overshooting, starting_low
from tests.support.rig import HOUR, MINUTE


def known_node():
    """One whose clean air is stored."""
    return Node(delta=DELTA).run(10 * MINUTE)


def after_restart():
    return known_node().restart(HOUR)


def after_outage():
    node = known_node()
    node.time_s += HOUR
    return node


def every(pace_s, sensor):
    """What a node shows that reads its sensor only so often."""
    return lambda seconds: sensor(seconds // pace_s * pace_s)


@pytest.mark.parametrize("held_s", [28, 60, 118, 200, 600])
@pytest.mark.parametrize(("leak", "within_s"), [(at(LEAK), 6), (in_steps, 32)])
def test_a_leak_soon_after_the_first_start_alarms(held_s, leak, within_s):
    node = Node(delta=DELTA).run(held_s)
    assert node.seconds_to("alarm", leak) <= within_s
    node.run(HOUR, at(LEAK))
    assert node.state.sensors[0].response == pytest.approx(LEAK, abs=0.1)
    assert node.state.alarms["ch4"] in ("alarm", "critical")
    assert (node.run(10 * MINUTE).state.status, node.state.alarms["ch4"]) == ("ok", "clear")


def test_a_little_gas_soon_after_the_first_start_is_not_made_into_more():
    node = Node(delta=DELTA).run(40).run(HOUR, at(0.35))
    assert node.is_quiet


def test_a_brief_restart_keeps_what_the_silence_has_shown():
    node = Node(delta=DELTA).run(40).restart(2)
    assert node.seconds_to("alarm", at(LEAK)) <= 6


@pytest.mark.parametrize("start", [Node, after_restart, after_outage])
@pytest.mark.parametrize("cold", [overshooting, starting_low])
@pytest.mark.parametrize("late_s", [0, 30, 60, 90, 300])
def test_a_cold_start_through_the_filter_is_quiet(start, cold, late_s):
    node = start()
    node.delta, node.sent = DELTA, None
    node.run(40 * MINUTE, lambda s: cold(late_s + s + 4))
    assert not any(it.alarms["ch4"] != "clear" for it in node.states)
    assert (node.state.status, node.state.gas) == ("ok", "none")


def test_a_sensor_that_was_held_at_the_top_of_its_warm_up_is_no_fault_as_it_falls():
    node = Node(delta=DELTA).run(MINUTE, at(1.6))
    assert node.run(40 * MINUTE, lambda s: 1.6 * math.exp(-s / 60)).is_quiet


def test_a_leak_in_a_first_warm_up_reads_no_lower_for_a_pause_in_its_fall():
    responses = []
    for delta in (DELTA, None):
        node = Node(delta=delta).run(5 * MINUTE, lambda s: overshooting(s + 4))
        node.run(40, at(0.9)).run(2, at(0.8)).run(2, at(0.7)).run(40 * MINUTE, at(LEAK))
        responses.append(node.state.sensors[0].response)
    assert responses[0] == pytest.approx(responses[1], abs=0.05)


def test_a_sensor_that_rises_from_under_the_floor_was_not_still():
    node = Node(delta=DELTA, air_v=1.0, channel=Channel("mq4_1", floors=(0.06,)))
    node.lowest = 0.06
    assert node.run(40, at(-2)).run(40 * MINUTE, starting_low).is_quiet


def test_a_faint_value_that_the_filter_hides_was_not_still():
    assert Node(delta=DELTA, air_v=0.12).run(40 * MINUTE, starting_low).is_quiet


@pytest.mark.parametrize("start", [after_restart, after_outage])
@pytest.mark.parametrize(
    ("silent_s", "leak", "within_s"),
    [
        (320, at(LEAK), 6),
        (HOUR, at(LEAK), 6),
        (30, in_steps, 32),
        (200, in_steps, 32),
        # One value alone may be a slow node's first of a warm-up, until it stays.
        (60, at(LEAK), 110),
        (290, at(LEAK), 110),
    ],
)
def test_a_first_value_in_gas_alarms_after_a_silence(start, silent_s, leak, within_s):
    node = start().without_value(silent_s, online=True)
    assert node.seconds_to("alarm", leak) <= within_s


@pytest.mark.parametrize("silent_s", [40, 200, HOUR])
def test_a_leak_whose_steps_are_the_very_first_values_alarms(silent_s):
    node = Node(delta=DELTA).without_value(silent_s, online=True)
    assert node.seconds_to("alarm", in_steps) <= 32


@pytest.mark.parametrize("start", [after_restart, after_outage])
@pytest.mark.parametrize("pace_s", [60, 300])
def test_a_slow_node_that_is_silent_for_its_first_period_after_a_power_cut_is_quiet(start, pace_s):
    node = start().without_value(pace_s, online=True)
    cold = every(pace_s, lambda s: overshooting(pace_s + s))
    assert node.seconds_to("warning", cold) == math.inf


def test_a_slow_node_whose_first_value_after_a_power_cut_is_its_old_one_is_quiet():
    node = after_outage()
    node.sent = None
    assert node.seconds_to("warning", every(60, overshooting)) == math.inf


@pytest.mark.parametrize("start", [known_node, after_restart])
def test_time_offline_is_not_time_heated(start):
    node = start().without_value(HOUR, online=False).without_value(4, online=True)
    assert node.seconds_to("warning", lambda s: overshooting(s + 10)) == math.inf


@pytest.mark.parametrize("offset", [0.06, LEAK])
def test_a_first_air_outlasts_a_long_wait_for_the_next_value(offset):
    node = Node(delta=DELTA).run(10).without_value(HOUR, online=True).run(2 * MINUTE, at(offset))
    assert any(it.alarms["ch4"] != "clear" for it in node.states) == (offset == LEAK)
