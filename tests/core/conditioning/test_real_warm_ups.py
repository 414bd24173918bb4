"""Real power-ups stay quiet however they are heard, and real warm sensors are soon ready."""

import math

import pytest

from gaswatch.core.detector import Detector
from gaswatch.core.frames import Frame, Layout
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.reader import open_recording
from tests.support.lone_sensor import DELTA
from tests.support.rig import MINUTE


def read(path, from_s, seconds):
    """The layout and the frames of its first MQ-4 and MQ-7."""
    with open_recording(path) as recording:
        channels = recording.layout.channels
        kept = [index for index, it in enumerate(channels) if it.name in ("mq4_1", "mq7_1")]
        frames = [
            Frame(row.frame.time_s, tuple(row.frame.values[index] for index in kept))
            for row in recording
            if from_s <= row.frame.time_s <= from_s + seconds
        ]
    return tuple(channels[index] for index in kept), frames


def thinned(frames, pace_s):
    due_s = -math.inf
    for frame in frames:
        if frame.time_s >= due_s:
            due_s = frame.time_s + pace_s
            yield frame


def only_changes(channels, frames):
    sent = {}
    for frame in frames:
        held = set()
        for channel, value in zip(channels, frame.values, strict=True):
            if abs(value - sent.get(channel.name, math.inf)) < DELTA:
                held.add(channel.name)
            else:
                sent[channel.name] = value
        yield Frame(frame.time_s, tuple(sent.values()), held=frozenset(held))


def states_of(channels, frames, interval_s):
    detector = Detector(Layout(channels, interval_s=interval_s), shipped_model("constant"))
    return [detector.feed(frame)[-1] for frame in frames]


@pytest.mark.parametrize("late_s", [0, MINUTE, 10 * MINUTE])
@pytest.mark.parametrize("name", ["cold-start", "power-ups/02", "power-ups/05", "power-ups/10"])
def test_a_real_power_up_is_quiet_at_any_pace_and_through_a_filter(recordings, name, late_s):
    channels, frames = read(recordings / f"{name}.csv", late_s, 35 * MINUTE)
    runs = [states_of(channels, thinned(frames, pace_s), pace_s) for pace_s in (10, 60, 300)]
    runs.append(states_of(channels, only_changes(channels, frames), 2))
    for states in runs:
        assert {level for it in states for level in it.alarms.values()} == {"clear"}
        assert states[-1].status == "ok"


@pytest.mark.parametrize(
    ("name", "interval_s"),
    [("room-empty", 60), ("mq4-weather", 12), ("bench-clean-air", 2), ("wine-clean-air", 2)],
)
def test_real_warm_sensors_are_ready_in_five_minutes(recordings, name, interval_s):
    channels, frames = read(recordings / f"{name}.csv", 2 * MINUTE, 5 * MINUTE)
    assert states_of(channels, frames, interval_s)[-1].status == "ok"
