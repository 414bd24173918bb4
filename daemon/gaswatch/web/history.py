"""The stored history of a detector on this machine, as the page shows and downloads it."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo
from io import TextIOWrapper
from itertools import islice, pairwise
from pathlib import Path
from threading import Lock
from typing import Annotated, BinaryIO

from msgspec import Meta, Struct

from gaswatch.config.schema import Config
from gaswatch.errors import UserError
from gaswatch.fleet import wording
from gaswatch.reports.incident import Report
from gaswatch.service.control import flush
from gaswatch.store.history_export import export_history
from gaswatch.store.history_file import FILE_NAME, MOST_ROWS, reading_history, stored_gases
from gaswatch.store.history_query import (
    Incident,
    Summary,
    events_before,
    incidents_before,
    summarise,
)

Time = Annotated[int, Meta(ge=0, le=2**34)]
_Count = Annotated[int, Meta(ge=1, le=MOST_ROWS["events"])]

# Each flush is a write to the SD card, and someone who pans a chart asks many times a minute.
_FLUSH_EVERY_S = 20.0
_MOST_CACHED_STEPS = 10_000


class HistoryWanted(Struct):
    name: str
    edges: Annotated[list[Time], Meta(min_length=2, max_length=500)]
    """Between the chart's steps. The page chooses them, since it knows when its days begin."""
    events: _Count = 100
    incidents: _Count = 10

    def __post_init__(self) -> None:
        if any(start >= end for start, end in pairwise(self.edges)):
            raise ValueError("the edges must rise")


class GasHistory(Struct, frozen=True):
    gas: str
    label: str
    steps: list[Summary]


class IncidentText(Struct, frozen=True):
    tone: str
    title: str
    start: float
    end: float
    length: str
    peak: str


class HistoryView(Struct, frozen=True):
    gases: list[GasHistory]
    incidents: list[IncidentText]
    """The latest of all, whatever the chart shows."""
    more_incidents: bool
    events: list[wording.EventText]
    """Back from the chart's end."""
    more_events: bool


class History:
    def __init__(self, name: str, state_dir: Path) -> None:
        self._name, self._state_dir = name, state_dir
        self._path = state_dir / FILE_NAME
        self._steps: dict[tuple[str, int, int], Summary] = {}
        """By gas, start and end. A year is a million rows, which are worth reading only once."""
        self._newest_row: tuple[int, int] | None = None
        self._flushed_at = -math.inf
        self._lock = Lock()

    def view(self, wanted: HistoryWanted) -> HistoryView:
        with self._lock, self._reading() as database:
            self._drop_outdated_steps(database)
            gases = [self._gas(database, gas, wanted.edges) for gas in stored_gases(database)]
            incidents = list(islice(incidents_before(database, math.inf), wanted.incidents + 1))
            events = list(islice(events_before(database, wanted.edges[-1]), wanted.events + 1))
        return HistoryView(
            gases,
            [_incident_text(incident) for incident in incidents[: wanted.incidents]],
            len(incidents) > wanted.incidents,
            [wording.event_text(event) for _, event in events[: wanted.events]],
            len(events) > wanted.events,
        )

    def write_csv(self, file: BinaryIO, table: str, since: int, until: int) -> None:
        self._flush()
        stream = TextIOWrapper(file, encoding="utf-8", newline="")
        export_history(self._path, self._name, table, stream, since=since, until=until)
        stream.detach()

    def write_report(
        self,
        file: BinaryIO,
        config: Config,
        *,
        since: int,
        until: int,
        zone: tzinfo | None,
        note: str,
    ) -> None:
        with self._reading() as database:
            file.write(Report(database, config, since, until, zone).html(note).encode())

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        self._flush()
        try:
            self._path.stat()
        except FileNotFoundError:
            raise UserError("there is no history until the detector has run a while.") from None
        except OSError:
            pass  # Opening it says what is wrong.
        with reading_history(self._path) as database:
            yield database

    def _flush(self) -> None:
        now = time.monotonic()
        # Once a minute has ended the daemon has something new, however lately it was asked.
        if now - self._flushed_at > min(_FLUSH_EVERY_S, time.time() % 60):
            self._flushed_at = now
            with suppress(UserError):  # A daemon that is not running has nothing to add.
                flush(self._state_dir)

    def _gas(self, database: sqlite3.Connection, gas: str, edges: list[int]) -> GasHistory:
        steps = []
        for start, end in pairwise(edges):
            if (gas, start, end) not in self._steps:
                self._steps[gas, start, end] = summarise(database, gas, start, end)
            steps.append(self._steps[gas, start, end])
        return GasHistory(gas, wording.gas_label(gas), steps)

    def _drop_outdated_steps(self, database: sqlite3.Connection) -> None:
        """Those from the earliest new minute on, which a step of the clock can put anywhere."""
        before = self._newest_row
        newest = database.execute("SELECT rowid, time FROM minutes ORDER BY rowid DESC LIMIT 1")
        self._newest_row = next(iter(newest.fetchall()), None)
        if before is None or len(self._steps) > _MOST_CACHED_STEPS:
            self._steps.clear()
            return
        query = "SELECT rowid, time FROM minutes WHERE rowid >= ? ORDER BY rowid LIMIT 2000"
        rows = database.execute(query, before[:1]).fetchall()
        if rows[:1] != [before] or rows[-1] != self._newest_row:  # Another file, or much is new.
            self._steps.clear()
        elif rows[1:]:
            earliest = min(time for _, time in rows[1:])
            self._steps = {key: step for key, step in self._steps.items() if key[2] <= earliest}


def _incident_text(incident: Incident) -> IncidentText:
    length = wording.duration_text(incident.end - incident.start)
    return IncidentText(
        "note" if incident.test else incident.level,
        incident.title,
        incident.start,
        incident.end,
        length if incident.over else f"at least {length}",
        incident.peak_text,
    )
