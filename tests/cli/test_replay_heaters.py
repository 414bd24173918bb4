"""`sensors.heater` in a replay, from the command and from Python."""

import pytest

import gaswatch
from gaswatch.cli import main
from gaswatch.config.schema import load_config
from gaswatch.core.frames import Channel
from gaswatch.core.memory import Memory
from gaswatch.errors import UserError
from gaswatch.service.board_session import BoardSession
from gaswatch.sources.source import Board
from tests.support.cycled import Element


def write_log(path, kind="mq7", every_s=150, ppms=(0,) * 30 + (15,) * 30):
    element = Element(kind)
    rows = [
        f"{n * every_s},{5 * element.share(148, {'co': ppm}):.4f}" for n, ppm in enumerate(ppms)
    ]
    path.write_text("\n".join([f"time_s,{kind}_1_v", *rows, ""]))
    return path


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "node.yaml").write_text("sensors: {heater: cycled}\n")
    return path


@pytest.mark.parametrize(
    ("kind", "every_s", "asks"),
    [("mq7", 150, True), ("mq9", 155, True), ("mq7", 120, False), ("mq4", 150, False)],
)
def test_the_pace_prompts_the_question(tmp_path, capsys, kind, every_s, asks):
    assert main(["replay", str(write_log(tmp_path / "log.csv", kind, every_s))]) == 0
    assert ("set sensors.heater to cycled" in capsys.readouterr().err) == asks


def test_with_the_key_there_is_no_question_and_no_level(tmp_path, capsys, config):
    assert main(["replay", str(write_log(tmp_path / "log.csv")), "--config", str(config)]) == 0
    out, err = capsys.readouterr()
    assert (err, "WARNING" in out, "ALARM" in out) == ("", False, False)


def test_python_asks_too(tmp_path):
    with pytest.warns(UserWarning, match="sensors.heater"):
        assert gaswatch.replay(write_log(tmp_path / "log.csv")).co_ppm.max() > 100


@pytest.mark.parametrize("kind", ["mq7", "mq9"])
def test_the_baseline_follows_the_key(tmp_path, config, kind):
    clean = write_log(tmp_path / "clean.csv", kind, ppms=[0] * 5)
    in_gas = write_log(tmp_path / "gas.csv", kind, ppms=[15] * 5)
    states = gaswatch.replay(in_gas, config=config, baseline=clean, warm=True)
    assert states.co_ppm.iloc[-1] == pytest.approx(15, rel=0.2)


def test_an_empty_phase_says_what_the_key_does_even_through_a_table(tmp_path):
    header, *rows = write_log(tmp_path / "log.csv", "mq9").read_text().splitlines()
    lines = [f"{header},heater_phase_s", *(f"{row}," for row in rows), ""]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    states = gaswatch.replay(gaswatch.read_recording(tmp_path / "log.csv"))
    assert states.co_ppm.iloc[-1] == pytest.approx(15, rel=0.2)


def test_a_recording_that_tells_its_phase_is_not_changed_by_the_key(tmp_path, config):
    rows = [f"{now},{now % 150},0.5" for now in range(0, 60, 2)]
    (tmp_path / "ours.csv").write_text("\n".join(["time_s,heater_phase_s,mq9_1_v", *rows, ""]))
    assert gaswatch.replay(tmp_path / "ours.csv", config=config, warm=True).ch4_ppm.iloc[-1] == 0


def test_our_sketch_refuses_the_key_or_says_that_it_ignores_it(config, caplog):
    session = BoardSession(load_config(config), Memory(), Board((Channel("mq7_1"),)))
    assert (session.info().heater, session.faults) == ("constant", [])
    assert "gaswatch flash --heater cycled" in caplog.text
    config.write_text("sensors: {heater: cycled, inputs: {mq7_1: {from: A1}}}\n")
    with pytest.raises(UserError, match="tells its own heater"):
        load_config(config)
