"""Files as earlier releases wrote them, from a simulated leak. Add samples; never rewrite one."""

import shutil
from pathlib import Path

import pytest

from gaswatch.formats.memory_file import load_memory
from tests.support.processes import DaemonProcess, gaswatch

SAMPLES = Path(__file__).parent / "format-1"


@pytest.fixture
def daemon(tmp_path, broker):
    daemon = DaemonProcess(tmp_path, broker.port)
    shutil.copytree(SAMPLES, daemon.state_dir)
    return daemon


def test_the_state_opens_whole():
    memory = load_memory(SAMPLES / "state.json")
    assert len(memory.baselines) == 6
    assert memory.baselines["mq7_3"].ambient == pytest.approx(-3.70117)
    assert [(span.gas, span.ppm, len(span.responses)) for span in memory.spans] == [
        ("ch4", 3000, 3)
    ]
    assert (memory.alarms["ch4"], round(memory.co_exposure, 4)) == ("alarm", 0.0014)


def test_waiting_events_are_delivered(daemon, subscriber):
    with daemon:
        subscriber.wait_for("event", lambda event: event["kind"] == "calibration")
    assert subscriber.payloads("event")[0]["id"] == "37ee1e5f23d9a957ee6b87511f03b6aa"


@pytest.mark.parametrize(("table", "rows"), [("minutes", 1), ("events", 2), ("frames", 130)])
def test_the_history_exports_whole(daemon, table, rows):
    assert len(gaswatch("export", table, "--config", daemon.config).stdout.splitlines()) == 1 + rows
