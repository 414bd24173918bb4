"""The state and a checkpoint, as the third release (baafb0c) wrote them. Never rewrite one.

A simulated board of dull parts got a zero and a span for each gas, and passed a test with methane.
Three weeks later the heater of mq7_3 died, and the detector was stopped in 3,000 ppm of methane.
The frames go on from there: 40 s more of that gas, 3 min of clean air, and 2 min of 200 ppm CO.
"""

import json
from pathlib import Path

import pytest

from gaswatch.core.detector import Detector
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings import checkpoints
from gaswatch.recordings.reader import open_recording
from gaswatch.store.state_file import load_memory
from tests.support.processes import gaswatch
from tests.support.rig import through_state_file

SAMPLES = Path(__file__).parent / "format-3"
END_OF_METHANE, END_OF_CLEAN_AIR = 19, 109
"""Among the frames."""


def from_the_state_file():
    return load_memory(SAMPLES / "state.json")


def from_the_checkpoint():
    cell = (SAMPLES / "frames.csv").read_text().splitlines()[1].rpartition(",")[2]
    assert cell.startswith("v2_")
    return checkpoints.decode(cell).memory


def saved_again():
    return through_state_file(from_the_state_file())


@pytest.fixture(params=[from_the_state_file, from_the_checkpoint, saved_again])
def memory(request):
    return request.param()


@pytest.fixture
def states(memory):
    with open_recording(SAMPLES / "frames.csv") as recording:
        detector = Detector(recording.layout, shipped_model("constant"), memory=memory)
        return [detector.feed(row.frame)[-1] for row in recording]


def test_each_sensor_keeps_its_zero(memory):
    written = json.loads((SAMPLES / "state.json").read_text())["memory"]["baselines"]
    assert memory.baselines.keys() == written.keys()
    for key, old in written.items():
        assert memory.baselines[key].zeroed
        for name in ("ambient", "reference", "noise", "age_s"):
            assert getattr(memory.baselines[key], name) == old[name]


def test_the_spans_and_the_gas_test_are_still_proof(memory, states):
    assert [(test.gas, test.result) for test in memory.gas_tests] == [("ch4", "passed")]
    for state in states:
        assert (state.calibration, state.proof) == ("span", {"ch4": "tested", "co": "tested"})
    spans = {gas: [ppm for ppm, _ in own] for gas, own in states[-1].spans.items()}
    assert spans == {"ch4": [2500], "co": [150]}


def test_the_cold_sensor_stays_the_one_fault(states):
    assert {state.faults for state in states} == {("mq7_3:cold",)}


def test_the_alarm_stands_until_its_gas_has_gone(states):
    assert {state.alarms["ch4"] for state in states[: END_OF_METHANE + 1]} == {"alarm"}
    clean = states[END_OF_CLEAN_AIR]
    assert (clean.alarms, clean.ppm) == ({"ch4": "clear", "co": "clear"}, {"ch4": 0, "co": 0})


def test_known_gases_read_right(states):
    """Without their spans, these parts read a third of the methane and half of the CO."""
    assert states[END_OF_METHANE].ppm["ch4"] == pytest.approx(3000, rel=0.2)
    assert states[-1].ppm["co"] == pytest.approx(200, rel=0.2)
    assert states[-1].alarms["co"] != "clear"


def test_exported_frames_replay_from_their_checkpoint():
    last = gaswatch("replay", SAMPLES / "frames.csv", "--json").stdout.splitlines()[-1]
    state = json.loads(last)["payload"]
    assert (state["calibration"], state["faults"]) == ("span", ["mq7_3:cold"])
    assert state["ppm"]["co"] == pytest.approx(200, rel=0.2)
