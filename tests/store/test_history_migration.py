"""History as earlier releases wrote it, with more rows added in their formats."""

import io
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from gaswatch.errors import UserError
from gaswatch.formats.payloads import AlarmEvent
from gaswatch.store.history_export import TABLES, export_history
from gaswatch.store.history_file import append_history, open_history, reading_history
from gaswatch.store.history_query import incidents_before
from tests.support.dashboard import minute

SAMPLE = Path(__file__).parents[1] / "stored/format-1/history.sqlite"
MINUTES = [
    (60, "ok", "ch4", 9000, 10_000, "critical", 0, 0, "clear", "", "{}"),
    (120, "degraded", "co", 0, 0, "clear", 40, 55, "warning", "mq7:lost", "{}"),
    (180, "fault", "none", 0, 0, "clear", None, None, "alarm", "board:silent", "{}"),
]


@pytest.fixture
def path(tmp_path):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        database.executemany(f"INSERT INTO minutes VALUES ({', '.join('?' * 11)})", MINUTES)
    return path


def exports(path):
    streams = {table: io.StringIO() for table in TABLES}
    for table, stream in streams.items():
        assert export_history(path, "lab", table, stream, since=-math.inf, until=math.inf)
    return [stream.getvalue() for stream in streams.values()]


def test_it_reads_the_same_before_and_after_and_reading_changes_nothing(path):
    stored, before = path.read_bytes(), exports(path)
    assert path.read_bytes() == stored
    with closing(open_history(path, writable=True)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
        assert exports(path) == before
        append_history(database, [minute(240)])
    assert exports(path)[0].startswith(before[0])


def test_time_that_may_not_have_been_watched_does_not_count(path):
    query = (
        "SELECT max, level, over_range, watched_s FROM readings WHERE time < 200 ORDER BY time, gas"
    )
    with closing(open_history(path, writable=True)) as database:
        assert database.execute(query).fetchall() == [
            *[(10_000, 3, 1, 60), (0, 0, 0, 60)],
            *[(0, 0, 0, 60), (55, 1, 0, 0)],
            *[(0, 0, 0, 0), (None, 2, 0, 0)],
        ]


def test_a_migration_that_fills_the_disk_leaves_the_file_whole(path, monkeypatch):
    before, connect = exports(path), sqlite3.connect

    def connect_to_a_full_disk(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute(f"PRAGMA max_page_count = {path.stat().st_size // 4096 + 2}")
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_to_a_full_disk)
    with pytest.raises(sqlite3.OperationalError, match="full"):
        open_history(path, writable=True)
    assert exports(path) == before


def test_a_reader_that_is_overtaken_by_the_migration_does_not_call_it_damage(path):
    def read_across_it():
        with reading_history(path) as database:
            open_history(path, writable=True).close()
            database.execute("SELECT * FROM readings").fetchall()

    with pytest.raises(UserError, match="Try again"):
        read_across_it()


@pytest.mark.parametrize(
    ("later", "incidents"),
    [
        ([(130, "clear", "alarm", True)], [(5, 130, True)]),
        ([(70, "alarm", "clear", False)], [(5, 70, True), (70, 180, False)]),
        ([(130, "clear", "alarm", False)], [(0, 130, False)]),
        ([], [(0, 180, False)]),
    ],
    ids=["a test", "the gas stayed", "lost in a restart", "never ended"],
)
def test_format_2_has_its_tests_marked_from_their_events(tmp_path, later, incidents):
    path = Path(shutil.copy(SAMPLE.parents[1] / "format-2/history.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as database, database:
        for time in range(0, 240, 60):
            row = "?, 0, 'lpg', 9, 9, ?, 0, 60, NULL, NULL"
            database.execute(f"INSERT INTO readings VALUES ({row})", (time, 2 * (time < 180)))
        database.execute("INSERT INTO gases VALUES ('lpg')")
        for time, level, previous, test in [(5, "alarm", "clear", True), *later]:
            event = msgspec.json.encode(AlarmEvent("id", "", "lpg", level, previous, 9, "", test))
            database.execute("INSERT INTO events VALUES (?, ?)", (time, event))

    def found():
        with reading_history(path) as database:
            return [(it.start, it.end, it.test) for it in incidents_before(database, 300)][::-1]

    before = found(), exports(path)
    open_history(path, writable=True).close()
    assert before == (found(), exports(path)) == (incidents, before[1])
