import csv
import os
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.colors
import pytest

from gaswatch.cli import main
from gaswatch.formats.model_file import load_model, shipped_model
from gaswatch.training.options import METHODS
from gaswatch.training.report.pairing_plot import pairing_plot
from gaswatch.training.report.style import Palette
from gaswatch.training.samples import load_samples
from gaswatch.training.scoring import evaluate

CHARTS = ["Estimate against", "Pairing plot", "Principal components", "PSO convergence"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def run(capsys):
    def command(*words):
        return main(list(map(str, words))), *capsys.readouterr()

    return command


def simulate(path, seed):
    words = ["--scenario", "training", "--boards", "3", "--maker", "hanwei", "--seed", str(seed)]
    assert main(["simulate", *words, "--output", str(path)]) == 0
    return path


@pytest.fixture
def labelled(tmp_path):
    return simulate(tmp_path / "boards.csv", 7)


def rewrite(path, change):
    with path.open() as stream:
        rows = [change(row) for row in csv.DictReader(stream)]
    with path.open("w") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_the_report_holds_every_chart_and_the_printed_scores(tmp_path, labelled, run):
    code, printed, warned = run("evaluate", labelled, "--output", tmp_path / "report.html")
    assert (code, warned) == (0, "")
    answers = evaluate([labelled], shipped_model("constant"))
    score = answers.select(answers.true_names == "ch4").gas_score("ch4")
    line = next(line for line in printed.splitlines() if line.startswith("ch4  "))
    figures = [f"{100 * share:.1f} %" for share in (score.mean_error, score.power_law_error)]
    assert " ".join(line.split()).startswith(f"ch4 {score.rows} {' '.join(figures)}")
    page = Page(tmp_path / "report.html")
    assert all(text in page.text for text in [*CHARTS, "Confusion matrix", *figures])
    assert len(page.links) == len(CHARTS)
    for link in page.links:
        kind, _, data = link.partition(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(b64decode(data)).tag.endswith("svg")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gets_a_report_and_a_warning_on_its_own_data(tmp_path, labelled, run, method):
    model, report = tmp_path / "model.npz", tmp_path / "report.html"
    run("train", labelled, "--method", method, "--tuning", "none", "--output", model)
    code, _, warned = run("evaluate", labelled, "--model", model, "--output", report)
    assert (code, "trained on a file named boards.csv" in warned) == (0, True)
    page = Page(report)
    assert "would flatter it" in page.text
    assert (len(page.links), "not tuned by a swarm" in page.text) == (3, True)


def test_a_renamed_copy_is_warned_of_and_other_boards_are_not(tmp_path, labelled, run):
    model = tmp_path / "model.npz"
    run("train", labelled, "--tuning", "none", "--output", model)
    options = ("--model", model, "--output", tmp_path / "report.html")
    assert "another name" in run("evaluate", labelled.rename(tmp_path / "copy.csv"), *options)[2]
    assert run("evaluate", simulate(tmp_path / "other.csv", 8), *options)[::2] == (0, "")


@pytest.mark.parametrize("name", ["twin-arrays.csv", "mixture-steps.csv"])
def test_other_arrays_get_a_report(tmp_path, recordings, run, name):
    model, report = tmp_path / "model.npz", tmp_path / "report.html"
    run("train", recordings / name, "--tuning", "none", "--output", model)
    _, printed, _ = run("evaluate", recordings / name, "--model", model, "--output", report)
    assert all(f"\n{gas} " in printed for gas in load_model(model).gases)
    assert "slice of the model" in Page(report).text


def test_the_background_of_the_pairing_plot_is_the_models_answer(labelled):
    palette, model = Palette(["ch4", "co", "ch4+co"]), shipped_model("constant")
    (axes,) = pairing_plot(load_samples([labelled]), model, palette).axes
    (image,) = axes.images
    left, right, bottom, top = image.get_extent()
    pixels = image.get_array()
    for name, (mq4, mq7) in {"ch4": (1.8, 0.4), "co": (0.1, 2.2), "none": (0, 0)}.items():
        line = round((mq7 - bottom) / (top - bottom) * (len(pixels) - 1))
        column = round((mq4 - left) / (right - left) * (len(pixels) - 1))
        assert matplotlib.colors.to_hex(tuple(pixels[line, column])) == palette.colours[name]


def test_users_text_stays_text(tmp_path, labelled, run):
    rewrite(labelled, lambda row: row | {"group": f"<script>$\\x$\x1b[2J{row['group']}"})
    hostile = labelled.rename(tmp_path / "<img src=x>.csv")
    _, printed, _ = run("evaluate", hostile, "--output", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert ("script" in page.tags, "x" in page.links, "\x1b" in printed) == (False, False, False)
    assert ("<script>" in page.text, "<img src=x>.csv" in page.text) == (True, True)


def test_one_type_of_sensor_and_a_gas_that_the_model_lacks(tmp_path, labelled, run):
    def change(row):
        kept = {name: cell for name, cell in row.items() if not name.startswith("mq7")}
        return kept | {"lpg_ppm": kept.pop("co_ppm"), "co_ppm": 0}

    rewrite(labelled, change)
    code, printed, _ = run("evaluate", labelled, "--output", tmp_path / "report.html")
    assert (code, "Other gas, named unknown" in printed) == (0, True)
    assert "it needs two types of sensor" in Page(tmp_path / "report.html").text


def test_a_refusal_leaves_the_old_report_and_the_input(tmp_path, labelled, run):
    report = tmp_path / "report.html"
    report.write_text("old")
    assert "would be lost" in run("evaluate", labelled, "--output", labelled)[2]
    os.mkfifo(tmp_path / "pipe")
    assert "read twice" in run("evaluate", tmp_path / "pipe", "--output", report)[2]
    rewrite(labelled, lambda row: row | {"ch4_ppm": "", "co_ppm": ""})
    assert "no labelled rows" in run("evaluate", labelled, "--output", report)[2]
    assert report.read_text() == "old"
