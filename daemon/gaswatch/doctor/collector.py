"""Runs a source for a moment, in place of the daemon."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Literal

from gaswatch.config.schema import MqttConfig
from gaswatch.core.frames import Frame
from gaswatch.inbox import Inbox
from gaswatch.mqtt.connection import BrokerConnection, Listener
from gaswatch.sources.source import Board, Source

READINGS = 3
_POLL_S = 0.05


class FrameCollector(Listener):
    """Keeps the frames of one source."""

    source: Source

    def __init__(self) -> None:
        self.inbox = Inbox()
        self.frames: list[Frame] = []
        """Those in which something was new."""
        self.held: Frame | None = None
        """The latest that only repeats what was sent before."""

    def take_board(self, board: Board) -> None: ...

    def take_frame(self, frame: Frame) -> None:
        if len(frame.held) < len(frame.values):
            self.frames.append(frame)
        elif not all(map(math.isnan, frame.values)):
            self.held = frame

    def take_press(self, action: Literal["hush", "test"]) -> None: ...

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        self.inbox.post(self.source.hear, topic, payload, retained)

    def listen(self, source: Source, is_over: Callable[[float], object]) -> None:
        """`is_over` is given the seconds that have passed."""
        started_at = time.monotonic()
        for thread in source.threads:
            thread.start()
        try:
            while len(self.frames) < READINGS and not is_over(time.monotonic() - started_at):
                self.inbox.run_next(_POLL_S)
                source.tick(time.monotonic())
        finally:
            source.stop()
            # A port stays locked until its last read has ended, and it may be opened again next.
            while any(thread.is_alive() for thread in source.threads):
                self.inbox.run_next(_POLL_S)


@contextmanager
def subscribed(
    mqtt: MqttConfig, topics: Collection[str], listener: Listener
) -> Iterator[BrokerConnection | None]:
    if not topics:
        yield None
        return
    broker = BrokerConnection(mqtt, listener, topics)
    broker.start()
    try:
        yield broker
    finally:
        broker.stop()
