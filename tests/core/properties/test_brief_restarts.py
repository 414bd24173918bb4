"""A restart of a few seconds changes no level, fault or time to alarm by more than its length."""

import dataclasses
from random import Random

import pytest
from hypothesis import given
from msgspec.structs import replace

from tests.support.boards import STANDARD_SIX, examples, gas_of, kind_of, random_board, seeds
from tests.support.rig import DAY, MINUTE
from tests.support.stories import log_uniform

LEAK_PPM = {"ch4": 7000, "co": 400}

# Each scene does something to one sensor or to the board, and returns the air that follows.


def clean_air(rig, name):
    return {}


def rise(rig, name):
    return {gas_of(name): LEAK_PPM[gas_of(name)]}


def modest_gas(rig, name):
    """It starts the wait for a CO warning, or for the early warning of an untested fuel sensor."""
    return {"co": 80} if gas_of(name) == "co" else {"ch4": 400}


def one_sensor_sees_gas(rig, name):
    rig.set("mq", gain=0)
    rig.set(name, gain=1)
    return rise(rig, name)


def cycled_heater(rig, name):
    return {"co": 300}


def noisy(rig, name):
    rig.set(name, wiring="noisy")
    return {}


def stuck(rig, name):
    rig.run(160 * rig.layout.interval_s, rig.layout.interval_s)
    rig.set(name, wiring="stuck")
    return {}


def dead_heater(rig, name):
    rig.set(name, heater_on=False)
    return {}


def risen(rig, name):
    rig.set(kind_of(name), shift=1.4)
    rig.run(2 * DAY, 15 * MINUTE)
    return {}


def masked(rig, name):
    rig.run(6 * MINUTE, max(rig.layout.interval_s, 10), alcohol=400)
    return {"alcohol": 400}


def low_supply(rig, name):
    """Low only against what it was, which the next process has to remember."""
    rig.supply_v = 5.1
    rig.run(30 * MINUTE, max(rig.layout.interval_s, 30))
    rig.supply_v = 4.4
    return {}


SCENES = (
    clean_air,
    rise,
    modest_gas,
    one_sensor_sees_gas,
    cycled_heater,
    noisy,
    stuck,
    dead_heater,
    risen,
    masked,
    low_supply,
)
BOARD_NEEDS = {
    one_sensor_sees_gas: {"names": STANDARD_SIX},
    cycled_heater: {"names": ("mq4_1", "mq7_1"), "heater": "cycled", "pace_s": 2},
    masked: {"names": ("mq4_1", "mq7_1", "mq3_1"), "heater": "constant"},
}


def board_for(scene, seed):
    board = random_board(seed)
    keenness = {"mq3": 1, "mq4": 1, "mq7": 1} | board.keenness
    return dataclasses.replace(board, keenness=keenness, **BOARD_NEEDS.get(scene, {}))


def facts(state, faults):
    """Each gas's level, and whether each of the `faults` stands."""
    return {*state.alarms.items(), *((fault, fault in state.faults) for fault in faults)}


def first_difference(ours, theirs, slack_s, from_s, to_s):
    """The first fact of `ours` that `theirs` has at no time near it. Both are states by time."""
    faults = {fault for state in [*ours.values(), *theirs.values()] for fault in state.faults}
    their_facts = {time_s: facts(state, faults) for time_s, state in theirs.items()}
    for time_s, state in ours.items():
        if from_s <= time_s <= to_s:
            near = [it for at_s, it in their_facts.items() if abs(at_s - time_s) <= slack_s]
            if unmatched := facts(state, faults).difference(*near):
                return f"{sorted(unmatched)} at {time_s - from_s:.0f} s"
    return None


@pytest.mark.parametrize("scene", SCENES)
@examples(4)
@given(seeds)
def test_a_brief_restart_changes_nothing_by_more_than_its_length(scene, seed):
    board, random = board_for(scene, f"{scene.__name__}/{seed}"), Random(f"{scene.__name__}/{seed}")
    rig, pace_s = board.rig(), board.pace_s
    name = random.choice([it for it in board.names if it != "mq3_1"])
    air = scene(rig, name)
    moment_s = log_uniform(random, 2, 30 if scene is rise else 10 * MINUTE)
    before = rig.run(moment_s, pace_s, **air)

    restart_s, stopped_s = random.choice([2, 4, 8]), rig.time_s
    clock_zero_s = random.choice([0, stopped_s + max(restart_s, pace_s)])
    detector = rig.next_detector()
    twin = {state.time_s: state for state in before}
    restarted = dict(twin)
    frames = max(4 * MINUTE // pace_s, 6)
    for ppm in [air] * frames + [air | rise(rig, name)] * frames:
        frame = rig.sample(pace_s, ppm)
        if frame.time_s >= stopped_s + restart_s:
            own_frame = replace(frame, time_s=frame.time_s - clock_zero_s)
            restarted[frame.time_s] = detector.feed(own_frame)[-1]
        elif scene is noisy:
            continue  # What is made of wild samples depends on just which of them are seen.
        twin[frame.time_s] = rig.detector.feed(frame)[-1]

    slack_s = restart_s + pace_s
    story = f"{board}, {name}, a restart of {restart_s} s after {moment_s:.0f} s"
    window = slack_s, stopped_s, rig.time_s - slack_s
    assert not (it := first_difference(restarted, twin, *window)), f"{story}: it alone has {it}"
    assert not (it := first_difference(twin, restarted, *window)), f"{story}: it lacks {it}"
