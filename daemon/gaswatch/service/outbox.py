"""Events that the broker has not yet acknowledged: at least once, in order, and bounded."""

import sqlite3
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

from msgspec import Struct

from gaswatch.formats.stored import open_database

FILE_NAME = "outbox.sqlite"
FORMAT_VERSION = 1
MOST_EVENTS = 10_000
_MOST_IN_FLIGHT = 20  # paho's own limit; beyond it, it would keep a second queue.

_SCHEMA = """
CREATE TABLE outbox (id TEXT NOT NULL UNIQUE, is_alarm INTEGER NOT NULL, payload BLOB NOT NULL)
"""


class Letter(Struct, frozen=True):
    is_alarm: bool
    payload: bytes


class Outbox:
    """The queue itself is in memory, so that no event waits for the disk."""

    def __init__(self, letters: Mapping[str, Letter], most: int = MOST_EVENTS) -> None:
        self.letters = dict(letters)
        """By event id, oldest first."""
        self.overflowed = False
        self._most = most
        self._in_flight: dict[int, str] = {}

    def add(self, event_id: str, letter: Letter) -> None:
        self.letters[event_id] = letter
        if len(self.letters) > self._most:
            others = (key for key, waiting in self.letters.items() if not waiting.is_alarm)
            del self.letters[next(others, next(iter(self.letters)))]
            self.overflowed = True

    def start_over(self) -> None:
        """A new connection knows nothing of what was in flight on the last."""
        self._in_flight.clear()

    def send(self, publish: Callable[[bytes], int]) -> None:
        """`publish` returns the message id that the broker will acknowledge."""
        sent = set(self._in_flight.values())
        unsent = (key for key in self.letters if key not in sent)
        for event_id in islice(unsent, _MOST_IN_FLIGHT - len(sent)):
            self._in_flight[publish(self.letters[event_id].payload)] = event_id

    def acknowledge(self, message_id: int) -> bool:
        """Whether the message was one of ours."""
        event_id = self._in_flight.pop(message_id, None)
        if event_id is not None:
            self.letters.pop(event_id, None)
            self.overflowed = self.overflowed and bool(self.letters)
        return event_id is not None


def open_outbox(path: Path) -> sqlite3.Connection:
    return open_database(path, FORMAT_VERSION, _SCHEMA)


def read_letters(database: sqlite3.Connection) -> dict[str, Letter]:
    rows = database.execute("SELECT id, is_alarm, payload FROM outbox ORDER BY rowid")
    return {event_id: Letter(bool(is_alarm), payload) for event_id, is_alarm, payload in rows}


def write_letters(database: sqlite3.Connection, letters: Mapping[str, Letter]) -> None:
    """Make the file hold exactly these."""
    with database:
        stored = {event_id for (event_id,) in database.execute("SELECT id FROM outbox")}
        gone = [(event_id,) for event_id in stored - letters.keys()]
        new = [(key, it.is_alarm, it.payload) for key, it in letters.items() if key not in stored]
        database.executemany("DELETE FROM outbox WHERE id = ?", gone)
        database.executemany("INSERT INTO outbox VALUES (?, ?, ?)", new)
