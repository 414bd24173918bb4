"""An exported incident replays to what was published."""

import json

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration_change import Calibration
from gaswatch.core.detector import Detector
from gaswatch.core.frames import Channel, Layout
from gaswatch.core.memory import Span
from gaswatch.formats.model_file import shipped_model
from gaswatch.formats.timestamps import iso_time
from gaswatch.simulation.air import Air
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.store import history_file
from gaswatch.store.history_buffer import HistoryBuffer
from tests.store.test_export import MARCH, Store
from tests.support.processes import gaswatch


def replayed_states(path, *options):
    lines = map(json.loads, gaswatch("replay", path, "--json", *options).stdout.splitlines())
    return [line["payload"] for line in lines if line["topic"].endswith("/state")]


class Life:
    """The daemon's part, with a clock that does not wait."""

    def __init__(self, load_kohm):
        self.board, self.history, self.states = SimulatedBoard(2), HistoryBuffer(), {}
        channels = tuple(Channel(it.name, load_kohm) for it in self.board.layout.channels)
        self.layout, self.load_kohm = Layout(channels, maker="hanwei"), load_kohm
        self.detector = Detector(self.layout, shipped_model("constant"))

    def run(self, minutes, **ppm):
        for _ in range(30 * minutes):
            frame = self.board.sample(Air(ppm))
            shares = (self.load_kohm / (self.load_kohm + 10 / it - 10) for it in frame.values)
            frame = replace(frame, values=tuple(shares))
            self.history.note_detector(self.detector, frame)
            *events, state = self.detector.feed(frame)
            for _ in events:
                self.history.note_event(MARCH + frame.time_s, b"{}")
            in_alarm = self.detector.in_alarm
            self.history.note_frame(MARCH + frame.time_s, self.layout, frame, in_alarm)
            self.states[iso_time(MARCH + frame.time_s)] = state

    def span(self, ppm):
        responses = {
            it.name: it.offset for it in self.detector.evidence.groups["mq4"].evidence.voters
        }
        self.detector.adopt(Calibration("span", span=Span("ch4", ppm, responses)))
        self.history.note_calibration()


@pytest.mark.parametrize(
    ("since_min", "load_kohm", "most_frames"), [(0, 10, 9999), (66, 1, 9999), (0, 10, 777)]
)
def test_across_spans_gaps_and_a_restart(tmp_path, monkeypatch, since_min, load_kohm, most_frames):
    monkeypatch.setitem(history_file.MOST_ROWS, "frames", most_frames)
    life, store = Life(load_kohm=load_kohm), Store(tmp_path)
    life.run(20)
    life.run(5, ch4=1500)
    life.span(3000)
    life.run(35)
    life.run(10, ch4=1200)
    life.span(5000)
    life.run(3, ch4=1200)
    life.detector = Detector(life.layout, life.detector.model, None, life.detector.memory())
    life.run(3, ch4=1200)
    life.run(20)
    life.run(10, co=400)
    store.add(life.history.take())
    rows = store.table("frames", "--since", iso_time(MARCH + 60 * since_min))
    store.export("frames", "--since", iso_time(MARCH + 60 * since_min), "--output", store.output)
    pairs = list(zip(rows, replayed_states(store.output), strict=True))[30:]
    assert {state["alarms"]["co"] for _, state in pairs} >= {"alarm"}
    assert {state["alarms"]["ch4"] for _, state in pairs} >= {"critical"}
    times, levels = list(life.states), [state.alarms for state in life.states.values()]
    for row, state in pairs:
        published = life.states[row["time"]]
        # The forecast depends on the last quarter of an hour's noise, which no checkpoint holds.
        at = times.index(row["time"])
        assert state["alarms"] in levels[max(at - 3, 0) : at + 4], row
        if published.ppm["ch4"] and published.ppm["ch4"] > 500:
            assert state["ppm"]["ch4"] == pytest.approx(published.ppm["ch4"], rel=0.02), row


def test_through_the_daemon(daemon, board, subscriber, tmp_path):
    def command(*words):
        done = gaswatch(*words, "--config", daemon.config)
        assert done.returncode == 0, done.stderr

    def wait_for_states(number):
        until = len(subscriber.payloads("state")) + number
        subscriber.wait_for("state", lambda _: len(subscriber.payloads("state")) >= until)

    wait_for_states(60)
    board.release(ch4=1500)
    wait_for_states(200)
    command("calibrate", "span", "--gas", "ch4", "--ppm", "5000", "--force")
    wait_for_states(30)
    command("calibrate", "undo")
    wait_for_states(30)
    board.unplug()
    command("export", "frames", "--output", tmp_path / "leak.csv")

    def figures(states):
        return [(it["alarms"]["ch4"], it["ppm"]["ch4"]) for it in states if it["sensors"]]

    replayed = figures(replayed_states(tmp_path / "leak.csv"))
    assert "critical" in dict(replayed)
    assert replayed == [
        (level, ppm and pytest.approx(ppm, rel=0.01))
        for level, ppm in figures(subscriber.payloads("state"))
    ]
