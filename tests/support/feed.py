"""The daemon's own text source and detector, with no broker, port or real clock."""

import math
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from gaswatch.config.schema import Config
from gaswatch.core.memory import Memory
from gaswatch.inbox import Inbox
from gaswatch.service.board_session import BoardSession
from gaswatch.sources import text_source

PORT = None
"""In place of a topic."""


class Feed:
    """`sensors` is that section of a config. `states` has each state with its time."""

    def __init__(self, sensors, memory=None, state_dir=None):
        serial = {"port": "/dev/unused", "format": "text"}
        self.config = msgspec.convert({"serial": serial, "sensors": sensors}, Config)
        self.now, self.states, self.frames = 0.0, [], []
        self._heard_at = self._ticked_at = 0.0
        self._clock = patch.object(text_source, "time", SimpleNamespace(monotonic=lambda: self.now))
        with self._clock:
            self.source = text_source.TextSource(self.config, Inbox(), self, state_dir=state_dir)
        self.session = BoardSession(self.config, memory or Memory(), self.source.board)

    @property
    def state(self):
        return self.states[-1][1]

    @property
    def problem(self):
        with self._clock:
            if self.source.link:
                self.source.link.problem.clear()
            return self.source.problem or self.source.input_problem

    def first(self, condition, since=0.0):
        """The seconds from `since` to the first such state, or None."""
        return next((at - since for at, it in self.states if at >= since and condition(it)), None)

    def send(self, topic, text, *, retained=False):
        with self._clock:
            if topic is PORT:
                self.source._read_lines(text.splitlines())
            else:
                self.source.hear(topic, text.encode(), retained)

    def lose_broker(self):
        with self._clock:
            self.source.lose_broker()

    def wait(self, seconds):
        until, detector = self.now + seconds, self.session.detector
        with self._clock:
            while True:
                silent_at = max(self._heard_at + detector.layout.silence_s, self._ticked_at + 2)
                if (due := min(self.source.due, silent_at)) >= until:
                    break
                self.now = max(due, self.now)
                self.source.tick(self.now)
                if due == silent_at and self._heard_at < self.now:
                    self._ticked_at = self.now
                    self._keep(detector.tick(self.now - self._heard_at + 1e-6, self.source.faults))
        self.now = until

    def repeat(self, topic, text, seconds, every=2):
        """`text` may be a function of the time. Returns when it began."""
        began = self.now
        for _ in range(math.ceil(seconds / every)):
            self.send(topic, text(self.now) if callable(text) else text)
            self.wait(every)
        return began

    def take_board(self, board):
        self.session.greet(board)

    def take_frame(self, frame):
        self._heard_at = self.now
        self.frames.append(frame)
        self._keep(self.session.detector.feed(frame, self.source.faults))

    def _keep(self, events):
        self.states += [(self.now, state) for state in events[-1:]]


def is_raised(state):
    return any(level not in (None, "clear") for level in state.alarms.values())


def is_alarm(state):
    return any(level in ("alarm", "critical") for level in state.alarms.values())


def has(fault):
    return lambda state: fault in state.faults
