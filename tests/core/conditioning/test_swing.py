"""Our sketch set to cycle, on a board whose MOSFET is missing or shorted."""

import math

import pytest

from gaswatch.core.detector import Detector
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.reader import open_recording
from gaswatch.simulation.air import Air
from gaswatch.simulation.board import SimulatedBoard
from tests.support.cycled import CycledBoard, Element, faults, levels
from tests.support.rig import HOUR, MINUTE, through_state_file

FAULT = "mq7_1:uncycled"
SWINGS = [0.9, -0.8]
"""The one real MQ-7 conducts more when it is cool. Others may conduct less."""


def board_with(swing=0.9, *, cycles=True, names=("mq7_1",)):
    board = CycledBoard({name: Element(name[:3], swing) for name in names}, "phase")
    board.elements["mq7_1"].cycles = cycles
    board.run(40 * MINUTE)
    return board


def test_with_no_mosfet_the_status_is_never_ok_and_co_alarms_with_no_figure():
    board = board_with(cycles=False)
    assert faults(it for it in board.states if it.status == "warming") == set()
    assert (board.state.status, board.state.faults) == ("degraded", (FAULT,))
    assert "ok" not in {it.status for it in board.states}
    assert levels(board.run(30 * MINUTE, co=15)) == {"clear"}
    assert board.seconds_to("co", "alarm", HOUR, co=400) <= 3 * MINUTE
    leak = board.run(20 * MINUTE, co=400)
    assert {(it.alarms["co"], it.ppm["co"], it.faults) for it in leak} == {
        ("alarm", None, (FAULT,))
    }
    assert board.run(2 * HOUR)[-1].alarms["co"] == "clear"


@pytest.mark.parametrize("swing", SWINGS)
@pytest.mark.parametrize(("ppm", "within_min"), [(0, 13), (100, 22)])
def test_a_mosfet_that_shorts_is_found_in_air_and_in_co(swing, ppm, within_min):
    board = board_with(swing)
    board.elements["mq7_1"].cycles = False
    board.run(within_min * MINUTE, co=ppm)
    assert FAULT in board.state.faults
    assert ppm or levels(board.run(2 * HOUR)) == {"clear"}
    assert board.seconds_to("co", "warning", HOUR, co=400) <= 5 * MINUTE


@pytest.mark.parametrize("swing", SWINGS)
@pytest.mark.parametrize("ppm", [400, 2000])
def test_a_mosfet_that_shorts_just_as_thick_co_comes_does_not_hide_it(swing, ppm):
    board = board_with(swing)
    board.elements["mq7_1"].cycles = False
    assert board.seconds_to("co", "warning", HOUR, co=ppm) <= 22 * MINUTE


def test_a_slow_rise_of_gas_is_not_taken_for_the_swing_coming_back():
    board = board_with(cycles=False)
    states = [board.run(10, co=math.exp(step / 25))[-1] for step in range(150)]
    assert all(FAULT in state.faults for state in states)


def test_the_fault_ends_when_the_swing_is_back():
    board = board_with(cycles=False)
    board.elements["mq7_1"].cycles = True
    assert board.run(12 * MINUTE)[-1].status == "ok"
    assert levels(board.run(30 * MINUTE) + board.states) == {"clear"}


def test_a_brief_restart_keeps_the_fault():
    board = board_with(cycles=False)
    memory = through_state_file(board.detector.memory())
    board.detector = Detector(board.layout, board.detector.model, memory=memory)
    assert board.run(2)[-1].faults == (FAULT,)


def test_one_uncycled_sensor_is_named_and_the_others_still_read_true():
    board = board_with(cycles=False, names=("mq7_1", "mq7_2", "mq7_3"))
    assert board.state.faults == (FAULT,)
    assert board.run(10 * MINUTE, co=15)[-1].ppm["co"] == pytest.approx(15, rel=0.25)


@pytest.mark.parametrize(("swing", "is_fault"), [(0.2, False), (-0.2, False), (0.1, True)])
def test_a_small_swing_is_enough(swing, is_fault):
    assert (FAULT in board_with(swing).state.faults) == is_fault


@pytest.mark.parametrize("ppm", [2, 3, 3.5, 4, 5, 400])
def test_co_that_brings_the_phases_level_is_no_fault(ppm):
    assert faults(board_with(-0.8).run(HOUR, co=ppm)) == set()


@pytest.mark.parametrize("share", [0.85, 0.95, 4095 / 4096])
def test_thick_gas_that_flattens_the_swing_is_no_such_fault(share):
    board = board_with()
    board.elements["mq7_1"].share = lambda time_s, _: share - (time_s % 7) / 4096
    assert FAULT not in faults(board.run(HOUR))
    assert board.state.alarms["co"] == "alarm"


def test_a_stuck_sensor_is_not_blamed_on_the_mosfet():
    board = board_with()
    board.elements["mq7_1"].share = lambda *_: 0.17
    assert faults(board.run(HOUR)) == {"mq7_1:stuck", "mq7:lost"}


@pytest.mark.parametrize("name", ["cycled-mq7-air.csv", "cycled-mq7-butane.csv"])
@pytest.mark.parametrize("warm", [False, True])
def test_a_real_cycled_sensor_swings(recordings, name, warm):
    with open_recording(recordings / name) as recording:
        detector = Detector(recording.layout, shipped_model("cycled"), warm=warm)
        assert FAULT not in faults(detector.feed(row.frame)[-1] for row in recording)


@pytest.mark.parametrize("failure", [None, "uncycled"])
def test_the_simulated_board_swings_unless_it_is_broken(failure):
    board = SimulatedBoard(1, "cycled")
    board.fail("mq7_1", failure)
    detector = Detector(board.layout, shipped_model("cycled"))
    states = [detector.feed(board.sample(Air()))[-1] for _ in range(600)]
    assert faults(states) == ({FAULT} if failure else set())
