"""The Python interface gives what the commands give."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import gaswatch
from gaswatch.simulation.scenarios import scenario_rows
from gaswatch.training.python_terms import in_python_terms
from tests.support import processes
from tests.support.training import write_decays, write_rows

EXAMPLE = Path(__file__).parent.parent / "examples" / "calibrate_one_sensor.py"


@pytest.fixture(scope="module")
def leak(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("api") / "leak.csv", scenario_rows("methane-leak", 2))


@pytest.fixture
def day(tmp_path):
    return pd.read_csv(write_decays(tmp_path / "day.csv"))


def test_importing_it_loads_no_library():
    code = "import sys, gaswatch; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "sklearn", "gaswatch.api"}.intersection(modules)


def test_every_name_loads_and_is_typed_and_documented():
    stub = ast.parse(Path(gaswatch.__file__).with_suffix(".pyi").read_text())
    typed = [node.asname for node in ast.walk(stub) if isinstance(node, ast.alias)]
    manual = (EXAMPLE.parent.parent / "docs" / "research.md").read_text()
    assert sorted(typed) == gaswatch.__all__
    for name in typed:
        assert getattr(gaswatch, name).__doc__
        assert re.search(rf"`(gaswatch\.)?{name}\b", manual)
    assert not hasattr(gaswatch, "fit")


def test_the_example_draws_its_plot(tmp_path):
    command = [sys.executable, "-W", "error", EXAMPLE, tmp_path / "plot.png"]
    assert subprocess.check_output(command, text=True).startswith("Good on this data")
    assert imread(tmp_path / "plot.png").std() > 0.05


def test_replay_gives_the_states_of_the_command(leak):
    frame = gaswatch.read_recording(str(leak))
    states = gaswatch.replay(frame, warm=True)
    lines = map(
        json.loads, processes.gaswatch("replay", leak, "--warm", "--json").stdout.splitlines()
    )
    published = [line["payload"] for line in lines if line["topic"].endswith("/state")]
    assert list(states["gas"]) == [state["gas"] for state in published]
    assert list(states["status"]) == [state["status"] for state in published]
    ppm = np.array([state["ppm"]["ch4"] for state in published], float)
    np.testing.assert_allclose(states["ch4_ppm"], ppm, rtol=0.05, atol=1)
    assert {"clear", "critical"} <= set(states["ch4_level"])
    pd.testing.assert_frame_equal(states, gaswatch.replay(leak, warm=True))


def test_a_baseline_shows_gas_that_is_there_from_the_first_row(leak):
    frame = gaswatch.read_recording(leak)
    in_gas, clean = (
        frame[frame["ch4_ppm"] == 1400],
        frame.loc[: frame["ch4_ppm"].ne(0).idxmax() - 1],
    )
    states = gaswatch.replay(in_gas, warm=True, baseline=clean)
    assert states.index.equals(in_gas.index)
    assert states["ch4_ppm"].median() > 700


def test_a_config_sets_the_thresholds(leak, tmp_path):
    (tmp_path / "c.yaml").write_text("alarms: {ch4: {warning_ppm: 100}}")
    usual, keen = (gaswatch.replay(leak, warm=True, config=c) for c in (None, tmp_path / "c.yaml"))
    assert keen["ch4_level"].eq("clear").sum() < usual["ch4_level"].eq("clear").sum()


def test_a_log_is_read_with_the_options_of_the_commands(tmp_path):
    (tmp_path / "log.txt").write_text("MQ4: 2.5\nMQ4: 1.0\nMQ4: 1.0\n")
    options = {"mapping": {"MQ4": "mq4_1_v"}, "interval_s": 3, "load_kohm": 40}
    frame = gaswatch.read_recording(tmp_path / "log.txt", **options)
    assert list(frame["time_s"]) == [0, 3, 6]
    assert frame["mq4_1_v"][0] == pytest.approx(5 * 10 / (10 + 40))


@pytest.mark.filterwarnings("ignore:.*is missing")
@pytest.mark.parametrize("unit", ["v", "adc12", "kohm", "raw"])
def test_a_table_reads_back_as_itself(tmp_path, unit):
    rows = [
        f"B1,2026-03-04 10:00:0{n}.25,{cell},21.5,{n or ''}" for n, cell in enumerate(("4", ""))
    ]
    (tmp_path / "r.csv").write_text(
        "\n".join([f"group,time,mq4_1_{unit},temperature_c,ch4_ppm", *rows, ""])
    )
    frame = gaswatch.read_recording(tmp_path / "r.csv")
    assert frame["time"][1] == pd.Timestamp("2026-03-04 10:00:01.25Z")
    assert frame.isna().sum().sum() == 2
    again = gaswatch.read_recording(frame)
    pd.testing.assert_frame_equal(again, frame[again.columns])


@pytest.mark.parametrize(
    "index",
    [
        lambda seconds: pd.Index(seconds, name="time_s"),
        lambda seconds: pd.to_datetime(seconds + 1.8e9, unit="s"),
        lambda seconds: pd.to_timedelta(seconds, unit="s"),
    ],
)
def test_the_time_may_be_the_index(day, index):
    indexed = day.drop(columns="time_s").set_axis(index(day["time_s"].to_numpy()))
    states = gaswatch.replay(indexed, warm=True)
    assert states.index.equals(indexed.index)
    assert list(states["ch4_level"]) == list(gaswatch.replay(day, warm=True)["ch4_level"])


def test_a_missing_value_is_a_fault_and_not_zero(day):
    day.loc[100:110, "mq4_1_kohm"] = None
    with pytest.warns(UserWarning, match="^DataFrame 1: .*missing in 11 rows"):
        state = gaswatch.replay(day, warm=True).loc[105]
    assert state["status"] == "fault"
    assert np.isnan(state["ch4_ppm"])


def test_paths_and_tables_train_the_same_model_which_saves_and_scores(day, tmp_path):
    other = str(write_decays(tmp_path / "other.csv", [(12, 50)]))
    model = gaswatch.train([other, day], warm=True)
    from_files = gaswatch.train(sorted(tmp_path.glob("*.csv"), reverse=True), warm=True)
    gaswatch.save_model(model, str(tmp_path / "m.npz"))
    test = pd.read_csv(write_decays(tmp_path / "test.txt", [(16, 55)], clean_rows=50))
    scores = gaswatch.evaluate(test, str(tmp_path / "m.npz"), warm=True, report=tmp_path / "r.html")
    assert (scores.grade, scores.warnings) == ("good", [])
    error = gaswatch.evaluate(test, from_files, warm=True).gases["ch4"].mean_error
    assert scores.gases["ch4"].mean_error == pytest.approx(error, rel=1e-3)
    assert scores.verdict in (tmp_path / "r.html").read_text()
    assert gaswatch.load_model(str(tmp_path / "m.npz")).gases == ("ch4",)


def test_scoring_the_table_that_was_trained_on_is_warned_of(day):
    (warning,) = gaswatch.evaluate(day, gaswatch.train(day, warm=True), warm=True).warnings
    assert "would flatter it" in warning


def test_each_table_is_a_group_to_cross_validate(day):
    scores = gaswatch.cross_validate([day, day, day], warm=True, groups=["*1", "*3"])
    assert list(scores.groups) == ["DataFrame 1", "DataFrame 3"]


def test_a_remedy_names_keywords_and_works_as_it_stands(tmp_path):
    (log := tmp_path / "log.csv").write_text("A0\n" + "312\n315\n" * 9)
    with pytest.raises(gaswatch.UserError, match=r"mapping=.*interval_s=2") as refusal:
        gaswatch.replay(log)
    remedy = str(refusal.value).splitlines()[-1].strip()
    assert len(eval(remedy, {"gaswatch": gaswatch, "recording": log})) == 18


def test_warnings_and_the_card_name_no_flag(tmp_path):
    day = write_decays(tmp_path / "day.csv", [(26, 65), (14, 60)])
    with pytest.warns(UserWarning, match="pass warm=True"):
        model = gaswatch.train(day)
    assert "--" not in gaswatch.model_card(model) + str(gaswatch.evaluate(day, model).warnings)


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("Say so with --map.", "Say so with read_recording's mapping."),
        ("Use --map to name it", "Use read_recording's mapping to name it"),
        ("Do: --map a=ignore.", "Do: gaswatch.read_recording(recording, mapping={'a': 'ignore'})."),
        ("Add --date-order dmy", "Add gaswatch.read_recording(recording, date_order='dmy')"),
        ("run--map.csv is empty", "run--map.csv is empty"),
    ],
)
def test_flags_become_keywords(message, wanted):
    assert in_python_terms(message) == wanted


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda day: gaswatch.replay(day[::-1]), "^DataFrame 1, line 3: time runs backward"),
        (lambda day: gaswatch.replay(day.replace({"humidity_pct": {60: 160}})), "^DataFrame 1"),
        (lambda day: gaswatch.replay(day.replace({"ch4_ppm": {8000: 1e9}})), "would not line up"),
        (lambda day: gaswatch.replay(day[:0]), "^DataFrame 1"),
        (lambda day: gaswatch.train(day, method="svm"), "none of default, "),
        (lambda day: gaswatch.train([]), "no recordings"),
        (lambda day: gaswatch.read_recording(day, load_kohm=0), "above 0"),
        (lambda day: gaswatch.evaluate(day, report="r.png"), "web page"),
        (lambda day: gaswatch.train(day[:20]), "pass warm=True"),
        (
            lambda day: gaswatch.evaluate(
                day.rename(columns={"mq4_1_kohm": "x_1_kohm"}), warm=True
            ),
            "does not fit these sensors.* call gaswatch.cross_validate",
        ),
    ],
)
def test_bad_input_is_a_user_error(day, call, message):
    with pytest.raises(gaswatch.UserError, match=message) as refusal:
        call(day)
    assert "--" not in str(refusal.value)
