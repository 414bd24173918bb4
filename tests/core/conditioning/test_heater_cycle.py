"""An MQ-7 whose heater is cycled: by our sketch, which says so, or by another, which does not."""

import math

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.conditioning.heater_cycle import HeaterCycle
from gaswatch.core.detector import Detector
from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.reader import open_recording


def levels(log_g, seconds):
    cycle = HeaterCycle()
    return [cycle.level(log_g(now), 2) for now in range(0, seconds, 2)]


@pytest.mark.parametrize(
    ("period_s", "swing", "is_cycle"),
    [(150, 1, True), (160, 0.4, True), (150, 0.3, False), (120, 1, False), (180, 1, False)],
)
def test_only_the_datasheets_cycle_is_taken_out(period_s, swing, is_cycle):
    shown = levels(lambda now: swing * (now % period_s >= 60), 1200)
    assert max(shown[:200]) == swing
    assert max(shown[250:]) == (0 if is_cycle else swing)


def test_gas_shows_within_a_cycle_and_at_once_when_the_cycling_has_ended():
    shown = levels(lambda now: (now % 150 >= 60) + 2 * (now >= 900), 1200)
    assert (shown[449], shown[450 + 82]) == (0, 2)
    assert levels(lambda now: now % 150 >= 60 if now < 900 else now >= 1700, 1702)[-1] == 1


def test_a_sensor_that_another_sketch_cycles_is_zeroed_at_its_lowest():
    detector = Detector(Layout((Channel("mq7_1"),)), shipped_model("constant"))
    frames = [Frame(now, (0.2 if now % 150 >= 60 else 0.1,)) for now in range(0, 2000, 5)]
    for frame in frames:
        detector.feed(frame)
    detector.adopt(measure_zero(detector, frames))
    assert detector.memory().baselines["mq7_1"].reference == pytest.approx(-math.log(90))


def states(path, *, told):
    with open_recording(path) as recording:
        layout = recording.layout if told else Layout(recording.layout.channels)
        detector = Detector(layout, shipped_model(layout.heater))
        frames = (it.frame if told else replace(it.frame, heater_phase_s=None) for it in recording)
        return [detector.feed(frame)[-1] for frame in frames]


@pytest.mark.parametrize("told", [True, False])
def test_a_real_cycled_sensor_shows_no_co_in_air_and_no_co_alarm_in_butane(recordings, told):
    air = states(recordings / "cycled-mq7-air.csv", told=told)
    assert (air[0].status, air[-1].status) == ("warming", "ok")
    assert {(it.faults, it.alarms["co"], it.ppm["co"] or 0) for it in air} == {((), "clear", 0)}
    butane = states(recordings / "cycled-mq7-butane.csv", told=told)
    assert "alarm" not in {it.alarms["co"] for it in butane}
    assert max(it.sensors[0].response or 0 for it in butane if it.sensors) > math.log(1.3)
