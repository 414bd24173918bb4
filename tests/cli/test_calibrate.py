import os
import stat

import pytest
from msgspec.structs import replace

from gaswatch.cli import main
from gaswatch.recordings.writer import RecordingWriter
from gaswatch.service import control
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.simulation.scenarios import GASES, Step, play
from gaswatch.store.state_file import load_memory, save_memory
from tests.support.processes import DaemonProcess, LiveBoard
from tests.support.waiting import wait_until


@pytest.fixture
def stopped(tmp_path):
    return DaemonProcess(tmp_path, 1)


@pytest.fixture
def calibrate(capsys):
    def run(daemon, *words):
        code = main(["calibrate", *map(str, words), "--config", str(daemon.config)])
        return code, "".join(capsys.readouterr())

    return run


def write_exposure(path, clean_s=400, **board):
    """Clean air, then 1,000 ppm methane, on the parts of a LiveBoard."""
    simulated = SimulatedBoard(1, **{"maker": "hanwei", **board})
    with path.open("w") as stream:
        writer = RecordingWriter(stream, simulated.layout, GASES)
        for row in play(simulated, [Step(clean_s), Step(400, {"ch4": 1000})]):
            writer.write(row)
    return path


def stored(daemon):
    return load_memory(daemon.state_dir / "state.json")


def next_states(subscriber, count):
    subscriber.forget()
    return wait_until(lambda: subscriber.payloads("state")[count:], "states")[0]


def test_zero_span_and_undo_on_the_running_daemon(tmp_path, broker, subscriber, calibrate):
    with (
        LiveBoard(tmp_path, speed=300, maker="winsen") as board,
        DaemonProcess(tmp_path, broker.port) as daemon,
    ):
        next_states(subscriber, 40)
        assert calibrate(daemon, "zero") == (0, "Clean air is stored.\n")
        code, said = calibrate(daemon, "span", "--gas", "ch4", "--ppm", 1000)
        assert (code, "implausible" in said) == (2, True)
        board.release(ch4=1000)
        assert next_states(subscriber, 100)["ppm"]["ch4"] > 3000
        assert "gas is detected" in calibrate(daemon, "zero")[1]
        code, said = calibrate(daemon, "span", "--gas", "Methane", "--ppm", 1000)
        assert (code, "times lower" in said, stored(daemon).spans) == (2, True, ())
        assert "no separator" in calibrate(daemon, "span", "--gas", "ch4", "--ppm", "1,000")[1]
        code, said = calibrate(daemon, "span", "--gas", "Methane", "--ppm", 1000, "--force")
        assert (code, "ppm before" in said) == (0, True)
        state = next_states(subscriber, 30)
        assert state["calibration"] == "span"
        assert state["ppm"]["ch4"] == pytest.approx(1000, rel=0.15)
        assert [(it["ppm"], it["time"][:2]) for it in state["spans"]["ch4"]] == [(1000, "20")]
        assert "no such span" in calibrate(daemon, "undo", "--gas", "co")[1]
        assert [span.ppm for span in stored(daemon).spans] == [1000]
        assert (
            calibrate(daemon, "span", "--undo")[1] == "The span at 1,000 ppm methane is undone.\n"
        )
        assert next_states(subscriber, 30)["calibration"] == "datasheet"
        assert "no span" in calibrate(daemon, "undo")[1]


def test_a_recording_calibrates_the_running_daemon(tmp_path, daemon, subscriber, calibrate):
    span = ("span", "--gas", "ch4", "--ppm", 1000, "--warm", "--recording")
    other_board = write_exposure(tmp_path / "cycled.csv", heater="cycled")
    assert "Record this board" in calibrate(daemon, *span, other_board)[1]
    assert calibrate(daemon, *span, write_exposure(tmp_path / "run.csv"))[0] == 0
    assert subscriber.wait_for("event", lambda event: event.get("action") == "span")["ppm"] == 1000
    subscriber.wait_for("state", lambda state: state["calibration"] == "span")


def test_a_calibration_that_cannot_be_stored_is_no_success(daemon, subscriber, calibrate):
    next_states(subscriber, 40)
    path = daemon.state_dir / "state.json"
    path.unlink()
    path.mkdir()
    code, said = calibrate(daemon, "zero")
    assert (code, "a restart would lose it" in said) == (2, True)


def test_a_recording_calibrates_a_stopped_daemon(tmp_path, stopped, calibrate):
    source = ("--recording", write_exposure(tmp_path / "run.csv"))
    too_brief = write_exposure(tmp_path / "brief.csv", clean_s=200)
    assert "add --warm" in calibrate(stopped, "zero", "--recording", too_brief)[1]
    assert "no group 'x'" in calibrate(stopped, "zero", *source, "--warm", "--group", "x")[1]
    assert not stopped.state_dir.exists()
    assert "when it starts" in calibrate(stopped, "zero", *source, "--warm")[1]
    assert calibrate(stopped, "span", "--gas", "ch4", "--ppm", 1000, *source, "--warm")[0] == 0
    assert (len(stored(stopped).baselines), len(stored(stopped).spans)) == (6, 1)
    assert calibrate(stopped, "undo")[0] == 0
    assert (len(stored(stopped).baselines), len(stored(stopped).spans)) == (6, 0)


def test_the_state_file_stays_the_services(tmp_path, stopped, calibrate):
    """Only root can show a change of owner. For anyone else this checks the mode."""
    owner = (12345, 54321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    stopped.state_dir.mkdir()
    os.chown(stopped.state_dir, *owner)
    zero = ("zero", "--warm", "--recording", write_exposure(tmp_path / "run.csv"))
    path = stopped.state_dir / "state.json"
    calibrate(stopped, *zero)
    assert (path.stat().st_uid, path.stat().st_gid) == owner
    path.chmod(0o640)
    assert calibrate(stopped, *zero)[0] == 0
    assert (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) == (owner[0], 0o640)


@pytest.mark.parametrize(
    ("content", "message"), [("{oops", "damaged"), ('{"format_version": 9}', "newer gaswatch")]
)
def test_a_state_file_that_cannot_be_read_is_left_intact(stopped, calibrate, content, message):
    stopped.state_dir.mkdir()
    (stopped.state_dir / "state.json").write_text(content)
    assert message in calibrate(stopped, "undo")[1]
    assert (stopped.state_dir / "state.json").read_text() == content


def test_a_daemon_that_is_just_starting_is_not_written_over(stopped, calibrate):
    with control.owning(stopped.state_dir):
        assert "another gaswatch" in calibrate(stopped, "undo")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["zero"], "no daemon is running"),
        (["span", "--gas", "ch4"], "needs its gas and level"),
        (["span", "--undo", "--force"], "undo takes no --force"),
        (["zero", "--ppm", "100"], "zero takes no --ppm"),
        (["zero", "--undo"], "cannot be undone"),
    ],
)
def test_a_command_that_cannot_work_says_why(stopped, calibrate, words, message):
    code, said = calibrate(stopped, *words)
    assert (code, message in said) == (2, True)


def test_a_replaced_sensor_warms_up_and_joins_again(daemon, subscriber, calibrate):
    next_states(subscriber, 5)
    assert calibrate(daemon, "replace", "--sensor", "MQ4_2")[0] == 0
    assert subscriber.wait_for("event")["sensor"] == "mq4_2"
    state = next_states(subscriber, 20)
    assert (state["status"], state["sensors"]["mq4_2"]["response"]) == ("ok", 0)
    assert "mq4_1" in calibrate(daemon, "replace", "--sensor", "mq4")[1]


def test_a_stopped_daemon_whose_state_file_has_gone_keeps_its_spare(tmp_path, stopped, calibrate):
    path = write_exposure(tmp_path / "run.csv")
    calibrate(stopped, "zero", "--recording", path, "--warm")
    (stopped.state_dir / "state.json").unlink()
    assert (
        calibrate(stopped, "span", "--gas", "ch4", "--ppm", 1000, "--recording", path, "--warm")[0]
        == 0
    )
    assert (len(stored(stopped).baselines), len(stored(stopped).spans)) == (6, 1)


def test_a_stored_alarm_guards_a_stopped_daemon_too(tmp_path, stopped, calibrate):
    zero = ("zero", "--warm", "--recording", write_exposure(tmp_path / "run.csv"))
    calibrate(stopped, *zero)
    assert calibrate(stopped, "replace", "--sensor", "mq4_3")[0] == 0
    in_alarm = replace(stored(stopped), alarms={"ch4": "alarm"})
    save_memory(stopped.state_dir / "state.json", in_alarm)
    for words in (("replace", "--sensor", "mq4_1"), zero):
        before = stored(stopped)
        assert "gas is detected" in calibrate(stopped, *words)[1]
        assert stored(stopped) == before
        assert calibrate(stopped, *words, "--force")[0] == 0


def test_a_zero_from_a_recording_is_refused_in_alarm(
    tmp_path, daemon, board, subscriber, calibrate
):
    zero = ("zero", "--warm", "--recording", write_exposure(tmp_path / "run.csv"))
    assert calibrate(daemon, *zero)[0] == 0
    board.release(ch4=3000)
    subscriber.wait_for("alarm/ch4", lambda it: it["level"] == "alarm")
    assert "gas is detected" in calibrate(daemon, *zero)[1]
