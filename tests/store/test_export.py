import csv
import io
import json
import math
import os
import time
from contextlib import closing
from itertools import pairwise

import msgspec
import pytest
from msgspec.structs import replace

from gaswatch.cli import main
from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.formats.payloads import FaultEvent
from gaswatch.recordings.reader import open_recording
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.simulation.scenarios import Step, play
from gaswatch.store.history_export import export_history
from gaswatch.store.history_file import (
    GasMinute,
    Minute,
    StoredEvent,
    StoredFrame,
    append_history,
    open_history,
)
from tests.support.processes import DaemonProcess, gaswatch

MARCH = 1772323200  # 2026-03-01T00:00:00Z
LAYOUT = Layout((Channel("mq4_1"), Channel("mq7_1")))
CLEAN = GasMinute("ch4", 0, 0, "clear", False, 60)
MINUTE = Minute(MARCH, "ok", "none", "", '{"mq4_1":1.25}', (CLEAN,))


class Store:
    def __init__(self, folder):
        daemon = DaemonProcess(folder, 1)
        daemon.state_dir.mkdir()
        self.config, self.path = daemon.config, daemon.state_dir / "history.sqlite"
        self.output = folder / "out.csv"

    def add(self, records):
        with closing(open_history(self.path, writable=True)) as database:
            append_history(database, records)

    def add_run(self, board, steps, wall_time):
        """As one life of the daemon, whose clock starts at 0."""
        start_s = board.time_s
        frames = [replace(r.frame, time_s=r.frame.time_s - start_s) for r in play(board, steps)]
        self.add([StoredFrame(wall_time + it.time_s, board.layout, it) for it in frames])

    def export(self, *words, **options):
        return gaswatch("export", *words, "--config", self.config, **options)

    def table(self, *words, **options):
        return list(csv.DictReader(io.StringIO(self.export(*words, **options).stdout)))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def alarms_in_replay(path):
    lines = map(json.loads, gaswatch("replay", path, "--json").stdout.splitlines())
    events = [line["payload"] for line in lines if line["topic"].endswith("/event")]
    return [(event["gas"], event["level"]) for event in events if event["kind"] == "alarm"]


def test_a_running_daemons_leak_is_exported_and_replays(tmp_path, daemon, board, subscriber):
    board.release(ch4=3000)
    alarm = subscriber.wait_for("event", lambda event: event.get("level") == "alarm")
    subscriber.forget()
    subscriber.wait_for("state", lambda _: len(subscriber.payloads("state")) > 30)
    events = gaswatch("export", "events", "--config", daemon.config).stdout
    assert alarm["id"] in [row["id"] for row in csv.DictReader(io.StringIO(events))]
    gaswatch("export", "frames", "--config", daemon.config, "--output", tmp_path / "leak.csv")
    assert ("ch4", "alarm") in alarms_in_replay(tmp_path / "leak.csv")


def test_minutes_have_a_column_for_every_sensor_and_leave_the_unknown_empty(store):
    leak = (replace(CLEAN, max=1200),)
    store.add([MINUTE, replace(MINUTE, time=MARCH + 60, readings=leak, volts='{"mq7_1":0.5}')])
    first, second = store.table()
    assert (first["time"], first["co_ppm_max"]) == ("2026-03-01T00:00:00.000Z", "")
    assert (first["mq4_1_v"], first["mq7_1_v"]) == ("1.25", "")
    assert (second["ch4_ppm_max"], second["mq7_1_v"]) == ("1200.0", "0.5")


def test_every_gas_is_exported_after_the_released_columns(store):
    others = (
        GasMinute("lpg", 9, 11, "alarm", True, 30, test=True),
        GasMinute("co", 1, 2, "clear", False, 60, 3, 4, 0.5),
    )
    store.add([MINUTE, replace(MINUTE, readings=(CLEAN, *others))])
    before, row = store.table()
    assert ",".join(row).startswith(
        "time,status,gas,ch4_ppm_mean,ch4_ppm_max,ch4_level,co_ppm_mean,co_ppm_max,co_level,"
        "faults,mq4_1_v,"
    )
    assert [row[it] for it in row if "lpg" in it] == ["9.0", "11.0", "alarm", "1", "30"]
    assert [before[it] for it in row if "lpg" in it] == ["", "", "", "", "0"]
    assert (row["co_twa_ppm"], row["co_stel_ppm"], row["co_watched_s"]) == ("3.0", "4.0", "60")
    assert (row["co_watched"], row["test_gas"], before["test_gas"]) == ("0.5", "lpg", "")


def test_every_table_names_its_detector(store):
    store.add([MINUTE, StoredEvent(MARCH, b"{}"), StoredFrame(MARCH, LAYOUT, Frame(0, (0.2, 0.2)))])
    for table, column in ("minutes", "detector"), ("events", "detector"), ("frames", "group"):
        assert store.table(table)[0][column] == "lab"


def test_since_and_until_take_local_times_and_ages(store):
    store.add([replace(MINUTE, time=MARCH + 60 * n) for n in range(5000)])
    store.add([replace(MINUTE, time=int(time.time()) - 600, gas="co")])
    two_hours_east = os.environ | {"TZ": "EET-2"}
    rows = store.table("--since", "2026-03-02", "--until", "2026-03-02 12:00", env=two_hours_east)
    assert (len(rows), rows[0]["time"]) == (720, "2026-03-01T22:00:00.000Z")
    assert [row["gas"] for row in store.table("--since", "1h")] == ["co"]
    assert "should look like" in store.export("--since", "1/3/26").stderr
    assert "before --until" in store.export("--since", "1h", "--until", "2h").stderr


def test_text_stays_text_in_a_spreadsheet(store):
    event = FaultEvent("id", "now", "=1+1", True, '@SUM(A1),\n"quoted"')
    store.add([StoredEvent(MARCH, msgspec.json.encode(event)), replace(MINUTE, gas="-2+3")])
    (row,) = store.table("events")
    assert (row["fault"], row["description"]) == ("'=1+1", '\'@SUM(A1), "quoted"')
    assert store.table("minutes")[0]["gas"] == "'-2+3"


def test_frames_replay_across_restarts_clock_steps_and_power_cuts(store):
    board = SimulatedBoard(1, maker="hanwei", warm=False)
    store.add_run(board, [Step(300)], MARCH)
    board.time_s += 30 * 86_400
    store.add_run(board, [Step(300), Step(60, {"ch4": 3000})], MARCH + 30 * 86_400)
    store.add_run(board, [Step(60, {"ch4": 3000}), Step(300)], MARCH - 86_400)
    board.cut_power(7200)
    store.add_run(board, [Step(600)], MARCH)
    store.export("frames", "--output", store.output)
    with open_recording(store.output) as recording:
        rows = list(recording)
    assert len(rows) == (300 + 360 + 360 + 600) / 2
    assert all(a.frame.time_s < b.frame.time_s for a, b in pairwise(rows))
    levels = [level for _, level in alarms_in_replay(store.output)]
    assert (levels.count("alarm"), levels.count("clear"), levels[-1]) == (1, 1, "clear")


def test_frames_keep_their_resistance_whatever_the_load_and_a_missing_value_stays_missing(store):
    layout = Layout((Channel("mq4_1", load_kohm=1), Channel("mq7_1")))
    store.add([StoredFrame(MARCH, layout, Frame(0, (1 / 11, math.nan), 5000))])
    (row,) = store.table("frames")
    assert (row["mq4_1_v"], row["mq7_1_v"]) == ("2.5", "")


def test_a_change_of_board_says_where_to_split(store):
    other = Layout(LAYOUT.channels, "cycled")
    frame = Frame(0, (0.2, 0.2), 5000)
    store.add([StoredFrame(MARCH, LAYOUT, frame), StoredFrame(MARCH + 9.0004, other, frame)])
    store.output.write_text("good")
    result = store.export("frames", "--output", store.output)
    when = result.stderr.rpartition("--since ")[2].strip(".\n")
    assert (result.returncode, store.output.read_text()) == (2, "good")
    assert ["heater_phase_s" in row for row in store.table("frames", "--until", when)] == [False]
    assert ["heater_phase_s" in row for row in store.table("frames", "--since", when)] == [True]


def test_a_reader_that_stalls_does_not_lock_the_daemon_out(store):
    store.add([MINUTE] * 4500)

    class Stalling(io.StringIO):
        def write(self, text):
            if self.tell() % 700 == 0:
                with closing(open_history(store.path, writable=True)) as database:
                    database.execute("PRAGMA busy_timeout = 0")
                    append_history(database, [MINUTE])
            return super().write(".")

    rows = export_history(store.path, "lab", "minutes", Stalling(), since=-math.inf, until=math.inf)
    assert rows == 4500
    assert len(store.table()) == 4507


def test_a_history_that_cannot_be_read_is_refused_and_left_intact(store, capsys):
    def refusal():
        assert main(["export", "--config", str(store.config)]) == 2
        return capsys.readouterr().err

    assert "no history yet" in refusal()
    store.path.write_text("not a database, " * 100)
    assert "damaged" in refusal()
    store.path.unlink()
    with closing(open_history(store.path, writable=True)) as database:
        database.execute("PRAGMA user_version = 9")
    before = store.path.read_bytes()
    assert "newer gaswatch" in refusal()
    assert "would be lost" in store.export("--output", store.path).stderr
    assert store.path.read_bytes() == before


def test_standard_output_is_utf_8_in_any_locale(store):
    store.add([MINUTE])
    store.config.write_text(store.config.read_text().replace("lab", "Küche", 1), encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = gaswatch("export", "--config", store.config, env=ascii_only, encoding="utf-8")
    assert "Küche" in result.stdout
