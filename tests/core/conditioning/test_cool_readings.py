"""A node whose config says that it sends only the end of each cool phase."""

import math

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.calibration.span import measure_span
from gaswatch.core.frames import pace_suggests_cycle
from tests.support.cycled import CycledBoard, Element, faults, levels
from tests.support.rig import HOUR, MINUTE

PACES_S = [150, 60, 10, 2]


def node(pace_s, kind="mq7"):
    """At a quicker pace than the cycle's, an MQ-4 beside it makes the frames."""
    elements = {f"{kind}_1": Element(kind)} | ({"mq4_1": Element("mq4")} if pace_s < 150 else {})
    board = CycledBoard(elements, "end", key=True, pace_s=pace_s)
    board.run(40 * MINUTE)
    return board


@pytest.mark.parametrize(
    ("interval_s", "suggests"), [(60, False), (137, False), (138, True), (162, True), (163, False)]
)
def test_only_a_pace_near_the_cycle_suggests_one(interval_s, suggests):
    assert pace_suggests_cycle(interval_s) == suggests


@pytest.mark.parametrize("kind", ["mq7", "mq9"])
@pytest.mark.parametrize("pace_s", PACES_S)
def test_a_trace_of_co_reads_true_with_no_level_and_no_fault(pace_s, kind):
    board = node(pace_s, kind)
    board.run(30 * MINUTE, co=15)
    assert board.state.ppm["co"] == pytest.approx(15, rel=0.2)
    assert (levels(board.states), faults(board.states)) == ({"clear"}, set())


@pytest.mark.parametrize("kind", ["mq7", "mq9"])
@pytest.mark.parametrize("pace_s", [150, 10, 2])
@pytest.mark.parametrize(("ppm", "from_min", "to_min"), [(55, 50, 90), (100, 10, 40), (330, 0, 3)])
def test_co_alarms_within_the_standards_window(pace_s, kind, ppm, from_min, to_min):
    seconds = node(pace_s, kind).seconds_to("co", "alarm", 2 * HOUR, co=ppm)
    assert from_min * MINUTE <= seconds <= to_min * MINUTE


def test_a_reading_that_never_changed_does_not_delay_the_alarm():
    for cycles in range(6, 19, 3):
        board = CycledBoard({"mq7_1": Element("mq7")}, "end", key=True, pace_s=10)
        board.elements["mq7_1"].share = lambda _, ppm: 0.9 if ppm else 0.15
        board.run(30 * MINUTE + cycles * 150 + 10)
        assert board.seconds_to("co", "alarm", HOUR, co=400) <= 150


def test_the_fuel_sensor_beside_it_does_not_wait_for_the_cycle():
    assert node(2).seconds_to("ch4", "alarm", HOUR, ch4=6000) <= 10


def test_an_mq9_that_is_read_cool_watches_co_and_not_fuel():
    board = node(150, "mq9")
    assert (board.state.unwatched, board.state.ppm["ch4"]) == (("ch4",), None)
    assert list(board.detector.memory().baselines) == ["mq9_1@cycled"]
    assert board.detector.coverage.types_watching("co") == ["mq9"]
    assert node(2, "mq9").detector.coverage.types_watching("ch4") == ["mq4"]


@pytest.mark.parametrize("pace_s", [150, 2])
def test_a_sensor_that_stops_is_missing_until_it_is_back(pace_s):
    board = node(pace_s)
    element, share = board.elements["mq7_1"], board.elements["mq7_1"].share
    element.share = lambda *_: math.nan
    board.run(6 * MINUTE)
    assert {"mq7_1:missing", "mq7:lost"} <= set(board.state.faults)
    assert board.state.ppm["co"] is None
    element.share = share
    assert board.run(10 * MINUTE)[-1].faults == ()


def test_a_source_that_has_no_value_between_readings_gives_no_fault():
    board = node(2)
    states = []
    for _ in range(600):
        frame = board.frame({"co": 15})
        if (frame.time_s + 2) % 150 > 6:
            frame = replace(frame, values=(math.nan, frame.values[1]))
        states.append(board.detector.feed(frame)[-1])
    assert faults(states) == set()
    assert states[-1].ppm["co"] == pytest.approx(15, rel=0.2)


def test_a_sketch_that_prints_the_last_half_minute_of_each_cycle_is_sound():
    board = CycledBoard({"mq7_1": Element("mq7")}, "stream", key=True)
    frames = [board.frame({"co": 15 * (board.time_s > HOUR)}) for _ in range(2400)]
    states = [board.detector.feed(it)[-1] for it in frames if it.time_s % 150 >= 120]
    assert (levels(states), faults(states)) == ({"clear"}, set())
    assert states[-1].ppm["co"] == pytest.approx(15, rel=0.25)


@pytest.mark.parametrize("pace_s", [2, 10, 60])
def test_a_sketch_that_in_fact_streams_is_told_so_and_still_alarms(pace_s):
    board = CycledBoard({"mq7_1": Element("mq7")}, "stream", key=True, pace_s=pace_s)
    board.run(HOUR)
    assert (levels(board.states), faults(board.states)) == ({"clear"}, {"mq7_1:streams"})
    assert board.state.status == "degraded"
    assert levels(board.run(HOUR, co=5)) == {"clear"}
    assert board.seconds_to("co", "alarm", HOUR, co=400) <= 6 * MINUTE


def test_a_stream_from_a_heater_that_is_not_cycled_at_all_still_alarms():
    board = CycledBoard({"mq7_1": Element("mq7")}, "stream", key=True)
    board.elements["mq7_1"].cycles = False
    assert levels(board.run(HOUR) + board.run(HOUR, co=15)) == {"clear"}
    assert board.seconds_to("co", "alarm", HOUR, co=400) <= 3 * MINUTE
    assert board.state.faults == ("mq7_1:streams",)


def test_the_fault_of_a_stream_ends_once_the_sketch_sends_only_the_end():
    board = CycledBoard({"mq7_1": Element("mq7")}, "stream", key=True, pace_s=10)
    board.run(20 * MINUTE)
    board.sends = "end"
    assert board.run(40 * MINUTE)[-1].status == "ok"


def test_a_spike_in_a_stream_does_not_stand_for_its_cycle():
    board = CycledBoard({"mq7_1": Element("mq7")}, "stream", key=True)
    board.run(40 * MINUTE)
    board.run(2, co=2000)
    assert levels(board.run(10 * MINUTE)) == {"clear"}


@pytest.mark.parametrize("kind", ["mq7", "mq9"])
@pytest.mark.parametrize("pace_s", [150, 2])
def test_it_can_be_zeroed_and_spanned(pace_s, kind):
    board = node(pace_s, kind)
    board.detector.adopt(measure_zero(board.detector, board.frames))
    board.run(8 * MINUTE, co=100)
    board.detector.adopt(measure_span(board.detector, board.frames, "co", 150))
    assert board.run(3 * MINUTE, co=100)[-1].ppm["co"] == pytest.approx(150, rel=0.1)
    assert list(board.detector.memory().spans[0].responses) == [f"{kind}_1@cycled"]
