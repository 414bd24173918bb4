import html
import math
import os
import re
from contextlib import closing
from datetime import UTC
from itertools import accumulate, groupby

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gaswatch.cli import main
from gaswatch.config.schema import Config
from gaswatch.core.events import LEVELS
from gaswatch.core.memory import GasTestRecord, Memory, SensorResult
from gaswatch.errors import UserError
from gaswatch.fleet.gas_test_text import conclusion
from gaswatch.fleet.readings import WORN_SENSOR
from gaswatch.fleet.wording import PROOF_WORDS
from gaswatch.formats.payloads import ActionEvent, AlarmEvent, CalibrationEvent
from gaswatch.reports.incident import Report
from gaswatch.store.history_file import (
    FILE_NAME,
    GasMinute,
    StoredEvent,
    append_history,
    open_history,
    reading_history,
)
from gaswatch.store.history_query import incidents_before
from gaswatch.store.state_file import save_memory
from tests.support.dashboard import minute, store_history, write_config
from tests.support.processes import gaswatch

MARCH = 1772323200  # 2026-03-01T00:00:00Z
MARKUP = "<script>alert(1)</script>"


def event(second, kind, *details):
    return StoredEvent(MARCH + second, msgspec.json.encode(kind("id", "", *details)))


LEAK = [
    *(minute(MARCH + 60 * number) for number in range(10)),
    event(615, AlarmEvent, "ch4", "alarm", "clear", 2100, "reached 2,000 ppm"),
    minute(MARCH + 600, 2500, "alarm", faults="mq7_1:open"),
    event(670, ActionEvent, "hush", "button", False),
    minute(MARCH + 660, 10_000, "critical", faults="mq7_1:open", over_range=True, watched_s=30),
    event(820, AlarmEvent, "ch4", "clear", "critical", 0, MARKUP),
    minute(MARCH + 780, 900, "critical"),
    minute(MARCH + 840),
    event(850, CalibrationEvent, "span", "ch4", 2500),
]


def words_of(page):
    cells = re.sub(r"<style>.*</style>|</?(?:tr|td|th)>", "|", page, flags=re.DOTALL)
    return html.unescape(re.sub(r"\|+", "|", re.sub(r"<[^>]+>", "", cells)))


def report(folder, since, until, note=""):
    with reading_history(folder / FILE_NAME) as database:
        return Report(database, Config(name=MARKUP, state_dir=str(folder)), since, until, UTC).html(
            note
        )


def test_it_says_what_happened_and_how_much_was_watched(tmp_path):
    store_history(tmp_path, LEAK)
    page = report(tmp_path, MARCH, MARCH + 1200)
    assert not re.search(r"<script|<link|src=|href=|url\(", page)
    for said in [
        f"Gas report for {MARKUP}",
        "|Methane|more than 10,000 ppm|critical alarm|67.5 %|",
        "|Carbon monoxide|0 ppm, calibration not recorded|clear|70 %|",
        "may not have been clean",
        "|Critical methane alarm|2026-03-01 00:10:15 UTC|3 min 25 s|more than 10,000 ppm|",
        "|MQ-7 #1 reads zero|2026-03-01 00:10 UTC|up to 2 min|",
        "|2026-03-01 00:11:10 UTC|Hushed from its button|",
        "Calibration stored: 2,500 ppm methane",
    ]:
        assert said in words_of(page)


def test_an_alarm_of_the_minute_in_progress_leads(tmp_path, monkeypatch):
    monkeypatch.setattr("time.time", lambda: MARCH + 630)
    store_history(tmp_path, LEAK[:11])
    words = words_of(report(tmp_path, MARCH, math.inf))
    assert "Methane alarm at 2026-03-01 00:10:15 UTC, which is too new" in words
    assert "No warning" not in words


@pytest.mark.parametrize("earlier", [[], LEAK], ids=["the first", "after another"])
def test_the_last_incident_may_have_only_just_begun(tmp_path, earlier, monkeypatch, capsys):
    monkeypatch.setattr("time.time", lambda: MARCH + 9030)
    begun = event(9015, AlarmEvent, "co", "alarm", "clear", 300, "exposure limit reached")
    store_history(tmp_path / "state", [*earlier, minute(MARCH + 8940), begun])
    assert main(["report", "--incident", "--config", str(write_config(tmp_path, 1))]) == 0
    assert re.search("Carbon monoxide alarm at .*too new", words_of(capsys.readouterr().out))


@pytest.mark.parametrize("proof", [None, "none"], ids=["no sensor", "a dead one"])
def test_a_gas_with_no_sensor_is_named_once(tmp_path, proof):
    usual, co = minute(MARCH), GasMinute("co", None, None, "clear", False, 0, proof=proof)
    store_history(tmp_path, [replace(usual, readings=(usual.readings[0], co))])
    words = words_of(report(tmp_path, MARCH, MARCH + 60))
    assert "Nothing watched for carbon monoxide" in words
    assert ("Carbon monoxide" in words) == bool(proof)


def in_test(start, ppm=3000, level="alarm"):
    return minute(MARCH + start, ppm, level, test=True, proof="tested")


def change(second, level, previous, test):
    return event(second, AlarmEvent, "ch4", level, previous, 0, "", test)


TEST = [minute(MARCH), change(35, "alarm", "clear", True), in_test(0)]


@pytest.mark.parametrize(
    ("later", "incidents"),
    [
        ([], [(35, 60, "alarm", 3000, True, False)]),
        (
            [change(40, "alarm", "clear", False), minute(MARCH, 2100, "alarm")],
            [(35, 40, "alarm", 3000, True, True), (40, 60, "alarm", 2100, False, False)],
        ),
        (
            [
                *(change(40, "clear", "alarm", True), change(50, "warning", "clear", False)),
                *(minute(MARCH, 1100, "warning"), change(65, "clear", "warning", False)),
                *(minute(MARCH + 60, 900, "warning"), change(80, "alarm", "clear", True)),
                *(in_test(60), change(90, "clear", "alarm", True), minute(MARCH + 60)),
            ],
            [
                (35, 40, "alarm", 3000, True, True),
                (50, 65, "warning", 1100, False, True),
                (80, 90, "alarm", 3000, True, True),
            ],
        ),
        (
            [minute(MARCH + 60, 2100, "alarm")],
            [(35, 60, "alarm", 3000, True, True), (60, 120, "alarm", 2100, False, False)],
        ),
    ],
    ids=["running", "the gas stayed", "a leak between tests", "lost in a restart"],
)
def test_a_gas_test_and_a_real_alarm_are_never_one_incident(tmp_path, later, incidents):
    store_history(tmp_path, TEST + later)
    with reading_history(tmp_path / FILE_NAME) as database:
        found = list(incidents_before(database, math.inf))[::-1]
    assert incidents == [
        (it.start - MARCH, it.end - MARCH, it.level, it.peak, it.test, it.over) for it in found
    ]


def save_tests(folder, *seconds):
    results = {"mq4_1": SensorResult(2, 2800, 9, "pass"), "mq4_2": SensorResult(0, 9, 9, "fail")}
    tests = tuple(GasTestRecord("ch4", 3000, results, time=MARCH + at) for at in seconds)
    save_memory(folder / "state.json", Memory(gas_tests=tests))
    return tests[-1]


def test_it_gives_the_proof_the_last_test_the_thresholds_and_the_note(tmp_path):
    store_history(tmp_path, [minute(MARCH - 60, proof="none"), *TEST])
    test = save_tests(tmp_path, -86_400, 30, 86_400, 2 * 86_400)
    words = words_of(report(tmp_path, MARCH, MARCH + 60, f"Bottle 7 {MARKUP}"))
    for said in [
        "No warning or alarm was recorded, except in gas tests.",
        "|Methane|0 ppm",
        f"Bottle 7 {MARKUP}",
        f"period: {PROOF_WORDS['tested']}. Before it: {PROOF_WORDS['not_passed']}.",
        f"3,000 ppm methane at 2026-03-01 00:00 UTC. {conclusion(test)}",
        "2026-03-03 00:00 UTC, after this period",
        *("|MQ-4 #1|pass|2,800 ppm|", "|MQ-4 #2|FAIL|"),
        *("warning 1,000 ppm", "critical alarm 4,400 ppm", "warning 35 ppm"),
    ]:
        assert said in words
    assert words.count("MQ-4 #1") == 2
    with pytest.raises(UserError, match="Shorten"):
        report(tmp_path, MARCH, MARCH + 60, "x" * 1001)
    for name in ("state.json", "state.spare"):
        (tmp_path / name).write_text("{")
    assert "gas tests cannot be read" in report(tmp_path, MARCH, MARCH + 60, "x" * 1000)


@pytest.mark.parametrize(
    ("ppm", "minutes", "twa", "stel"),
    [
        (355, 4, "at least 3 ppm|0.8 %", "at least 95 ppm|26.6 %"),
        (112, 60, "at least 14 ppm|12.5 %", "about 112 ppm|100 %"),
        (20, 500, "about 20 ppm|100 %", "about 20 ppm|100 %"),
    ],
)
def test_a_mean_of_co_is_over_its_whole_time_and_holds_no_test_gas(
    tmp_path, ppm, minutes, twa, stel
):
    own, bottle = (
        GasMinute("co", it, it, "clear", False, 60, proof="tested", test=it != ppm)
        for it in (ppm, 900)
    )
    readings = enumerate([bottle, *[own] * minutes])
    store_history(tmp_path, [replace(minute(MARCH + 60 * n), readings=(it,)) for n, it in readings])
    # Three minutes into the gas, a week ends: the query takes a week at a time.
    words = words_of(report(tmp_path, MARCH + 240 - 7 * 86_400, MARCH + 86_400))
    assert f"(TWA)|{twa}|" in words
    assert f"(STEL)|{stel}|" in words


@pytest.mark.parametrize(
    ("proof", "peak"),
    [
        ("tested", "about 1,230 ppm"),
        ("zeroed", "roughly 1,000 ppm, not calibrated"),
        ("overdue", "roughly 1,000 ppm, gas test overdue"),
        (None, "roughly 1,000 ppm, calibration not recorded"),
    ],
)
def test_a_figure_is_as_sure_as_its_sensors_were_at_the_time(tmp_path, proof, peak):
    quiet, leak = minute(MARCH, proof=proof), minute(MARCH + 60, 1230, "warning", proof=proof)
    store_history(tmp_path, [quiet, leak, minute(MARCH + 120, proof="tested")])
    assert words_of(report(tmp_path, MARCH, MARCH + 86_400)).count(f"|{peak}|") == 2
    doubted = WORN_SENSOR in report(tmp_path, MARCH, MARCH + 60)
    assert doubted == (proof in ("zeroed", "overdue"))


def test_it_lists_replacements_and_names_a_gas_that_nothing_watched(tmp_path):
    replaced = event(5, CalibrationEvent, "replace", None, None, "mq4_2")
    store_history(tmp_path, [replaced, minute(MARCH, None)])
    words = words_of(report(tmp_path, MARCH, MARCH + 60))
    assert "Nothing watched for methane." in words
    assert "Sensor replaced: MQ-4 #2" in words.partition("All events")[0]


def test_a_period_that_was_not_watched_is_never_called_clear(tmp_path):
    store_history(tmp_path, LEAK)
    unwatched = report(tmp_path, MARCH - 600, MARCH)
    assert "<strong>This period was not watched" in unwatched
    assert "|Carbon monoxide|not known|not known|0 %|" in words_of(unwatched)
    assert "<strong>Only 50 % of this period" in report(tmp_path, MARCH - 600, MARCH + 600)
    assert "may not have been clean" not in report(tmp_path, MARCH, MARCH + 600)
    assert "3 min 25 s" in report(tmp_path, MARCH + 720, MARCH + 780)
    with pytest.raises(UserError, match="in the past"):
        report(tmp_path, 2**34, math.inf)


def test_the_command_reports_a_period_or_its_last_incident(tmp_path):
    store_history(tmp_path / "state", [*LEAK, in_test(9000), minute(MARCH + 9060)])
    config, output = write_config(tmp_path, 1), tmp_path / "leak.html"

    def run(*words):
        return gaswatch("report", "--config", config, *words, env=os.environ | {"TZ": "EET-2"})

    assert run("--incident", "--note", "By the boiler", "--output", output).returncode == 0
    assert "By the boiler" in output.read_text()
    assert "alarm in a gas test" in run("--incident", "--since", "2026-03-01 03:00").stdout
    assert "From 2026-03-01 01:55 EET to 2026-03-01 02:29 EET" in output.read_text()
    assert "From 2026-02-23 00:00 EET" in run("--until", "2026-03-02").stdout
    assert (
        "No warning or alarm" in run("--since", "2026-03-01", "--until", "2026-03-01 02:05").stdout
    )
    assert "Leave out --incident" in run("--incident", "--since", "2026-03-02").stderr
    assert "before 1970" in run("--since", "99999w", "--output", output).stderr
    assert "Critical methane alarm" in output.read_text()


@given(st.lists(st.tuples(st.sampled_from([*LEVELS, "clear"]), st.booleans(), st.integers(0, 2))))
def test_incidents_are_the_runs_of_like_raised_rows_and_a_gap_ends_none(tmp_path_factory, rows):
    starts = accumulate(60 * minutes for *_, minutes in rows)
    stored = [(MARCH + start, *row[:2]) for start, row in zip(starts, rows, strict=True)]
    groups = groupby(stored, lambda it: (it[1] != "clear", it[2]))
    runs = [list(run) for (raised, _), run in groups if raised]
    with closing(open_history(tmp_path_factory.mktemp("h") / FILE_NAME, writable=True)) as database:
        append_history(database, [minute(at, 1, level, test=test) for at, level, test in stored])
        found = list(incidents_before(database, math.inf))[::-1]
    assert [(it.start, it.end, it.level, it.test, it.over) for it in found] == [
        (
            run[0][0],
            run[-1][0] + 60,
            max((it[1] for it in run), key=LEVELS.index),
            run[0][2],
            run[-1] is not stored[-1],
        )
        for run in runs
    ]
