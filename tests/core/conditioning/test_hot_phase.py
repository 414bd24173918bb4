"""An MQ-9 whose heater is cycled, and whose board sends the whole cycle."""

from copy import deepcopy

import pytest

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.calibration.span import measure_span
from gaswatch.core.detector import Detector
from gaswatch.formats.model_file import shipped_model
from tests.support.cycled import CycledBoard, Element, faults, levels
from tests.support.rig import HOUR, MINUTE

SWINGS = [0.9, -0.8]
"""Cooling may raise the conductance or lower it."""


def cycled_mq9(sends="stream", pace_s=2, **physics):
    board = CycledBoard({"mq9_1": Element("mq9", **physics)}, sends, pace_s=pace_s)
    board.run(40 * MINUTE)
    board.detector.adopt(measure_zero(board.detector, board.frames, force=True))
    return board


@pytest.mark.parametrize("preheat_min", [0, 10, 20])
@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("swing", [0.5, 1.2, -0.8])
def test_clean_air_gives_no_warning_even_in_the_first_cycles(preheat_min, warm, swing):
    board = CycledBoard({"mq9_1": Element("mq9", swing=swing)}, "stream")
    board.detector = Detector(board.layout, shipped_model("constant"), warm=warm)
    board.elements["mq9_1"].cycles = False
    board.run(max(preheat_min * MINUTE, 30))
    board.elements["mq9_1"].cycles = True
    board.run(HOUR)
    assert (levels(board.states), faults(board.states)) == ({"clear"}, set())
    assert (board.state.status, board.state.ppm["ch4"]) == ("ok", 0)


@pytest.mark.parametrize("swing", SWINGS)
def test_a_restart_of_the_daemon_or_of_the_cycle_gives_no_warning(swing):
    board = cycled_mq9(swing=swing)
    board.detector = Detector(board.layout, board.detector.model, memory=board.detector.memory())
    board.run(40 * MINUTE)
    board.time_s += 10 * MINUTE + 46
    board.run(20 * MINUTE)
    assert levels(board.states) == {"clear"}


@pytest.mark.parametrize("cool_too", [(), ("ch4",)])
@pytest.mark.parametrize(("sends", "period_s"), [("stream", 150), ("stream", 158), ("phase", 150)])
@pytest.mark.parametrize("into_cycle_s", [0, 30, 56, 100])
@pytest.mark.parametrize("swing", SWINGS)
def test_methane_alarms_and_holds_whether_or_not_it_moves_the_cool_phase(
    cool_too, sends, period_s, into_cycle_s, swing
):
    board = cycled_mq9(sends, cool_too=cool_too, period_s=period_s, swing=swing)
    board.run(into_cycle_s)
    assert board.seconds_to("ch4", "alarm", HOUR, ch4=6000) <= 3 * MINUTE
    leak = board.run(30 * MINUTE, ch4=6000)
    assert {state.alarms["ch4"] for state in leak} <= {"alarm", "critical"}
    assert leak[-1].ppm["ch4"] == pytest.approx(6000, rel=0.25)
    assert board.run(15 * MINUTE)[-1].alarms["ch4"] == "clear"


@pytest.mark.parametrize("cool_too", [(), ("ch4",)])
@pytest.mark.parametrize("into_cycle_s", [0, 30, 56, 100])
@pytest.mark.parametrize("swing", SWINGS)
def test_a_little_methane_is_not_read_by_the_cool_phase(cool_too, into_cycle_s, swing):
    board = cycled_mq9(cool_too=cool_too, swing=swing)
    board.run(into_cycle_s)
    leak = board.run(30 * MINUTE, ch4=500)
    assert levels(leak + board.run(10 * MINUTE)) <= {"clear", "warning"}
    assert leak[-1].ppm["ch4"] == pytest.approx(500, rel=0.25)


@pytest.mark.parametrize("pace_s", [3, 10, 20])
@pytest.mark.parametrize("period_s", [142, 150, 160])
@pytest.mark.parametrize("swing", SWINGS)
def test_an_alarm_comes_and_holds_at_any_pace_and_moment(pace_s, period_s, swing):
    ready = cycled_mq9(pace_s=pace_s, period_s=period_s, swing=swing)
    ready.frames, ready.states = [], []
    for into_cycle_s in range(0, 150, 20):
        board = deepcopy(ready, {id(ready.detector.model): ready.detector.model})
        board.run(into_cycle_s)
        assert board.seconds_to("ch4", "alarm", HOUR, ch4=6000) <= 3 * MINUTE + pace_s
        assert levels(board.run(15 * MINUTE, ch4=6000)) <= {"clear", "alarm", "critical"}
        assert board.state.alarms["ch4"] != "clear"


@pytest.mark.parametrize("swing", SWINGS)
def test_co_in_the_cool_phase_is_neither_called_methane_nor_said_to_be_watched(swing):
    board = cycled_mq9(swing=swing)
    assert levels(board.run(30 * MINUTE, co=300)) == {"clear"}
    assert board.state.unwatched == ("co",)


@pytest.mark.parametrize(("after_min", "within_s"), [(10, 130), (40, 30)])
def test_a_constant_mq9s_early_warning_waits_only_while_a_cycle_may_begin(after_min, within_s):
    board = CycledBoard({"mq9_1": Element("mq9")}, "stream")
    board.detector = Detector(board.layout, shipped_model("constant"), warm=True)
    board.elements["mq9_1"].cycles = False
    board.run(after_min * MINUTE)
    assert board.seconds_to("ch4", "warning", HOUR, ch4=150) <= within_s
    assert board.seconds_to("ch4", "alarm", HOUR, ch4=6000) <= 10


def test_a_constant_mq9_beside_our_sketchs_cycled_mq7_is_read_and_stored_as_ever():
    board = CycledBoard({"mq9_1": Element("mq9"), "mq7_1": Element("mq7")}, "phase")
    board.elements["mq9_1"].cycles = False
    board.run(40 * MINUTE)
    board.detector.adopt(measure_zero(board.detector, board.frames))
    assert set(board.detector.memory().baselines) == {"mq9_1", "mq7_1@cycled"}
    assert board.seconds_to("ch4", "alarm", HOUR, ch4=6000) <= 10
    board.run(80, ch4=6000)  # All of the span's frames lie outside the end of the cool phase.
    span = measure_span(board.detector, board.frames, "ch4", 6000)
    board.detector.adopt(span)
    assert list(board.detector.memory().spans[0].responses) == ["mq9_1"]
    assert faults(board.states) == set()
