"""A node on a real broker, and the real daemon on a clock that moves only when the node says."""

import socket
import subprocess
import sys
from itertools import count

from gaswatch.service.control import ask_status
from tests.support import stepped_clock
from tests.support.mosquitto import Subscriber
from tests.support.processes import DaemonProcess
from tests.support.waiting import wait_until

_UP_FOR_S = 86400.0


class SteppedDaemon(DaemonProcess):
    """`states` has what it has published, each with its time."""

    def __init__(self, folder, broker, **settings):
        super().__init__(folder, broker.port, home_assistant={"discovery": False}, **settings)
        self._broker, self._clock_file, self._ids = broker, folder / "clock", count()
        self._clock_file.write_bytes(bytes(8))
        self._clock = stepped_clock.shared_seconds(self._clock_file)
        self._clock[0], self.states = _UP_FOR_S, []

    @property
    def now(self):
        return self._clock[0] - _UP_FOR_S

    @property
    def state(self):
        return self.states[-1][1]

    def start(self):
        words = stepped_clock.__file__, self._clock_file, "run", "--config", self.config
        with self.log.open("a") as log:
            self.process = subprocess.Popen([sys.executable, "-P", *words], stderr=log)
        self._connect()
        return self

    def stop(self):
        code = super().stop()
        self.client.wait_for("availability", lambda it: it == "offline")
        self.client.__exit__()
        return code

    def restart_broker(self):
        self.client.__exit__()
        self._broker.stop()
        self._broker.start()
        self._connect()

    def step(self, seconds, messages=None):
        """Time passes, and then `messages` are sent, by topic."""
        self._clock[0] += seconds
        self._settle()
        if messages:
            for topic, payload in messages.items():
                self.client.client.publish(topic, payload)
            self._round_trip()
            self._settle()
        self._round_trip()
        self.states += [(self.now, state) for state in self.client.payloads("state")]
        self.client.forget()

    def first(self, condition, since=0.0):
        """The seconds from `since` to the first such state, or None."""
        return next((at - since for at, it in self.states if at >= since and condition(it)), None)

    def _connect(self):
        self.client = Subscriber(self._broker.port, "gaswatch/lab/+")
        self.client.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.wait_for("availability", lambda it: it == "online")
        wait_until(lambda: not ask_status(self.state_dir, round_trip=True).broker_problem)

    def _settle(self):
        """The main loop has run its timers by the time that it answers again."""
        ask_status(self.state_dir)
        ask_status(self.state_dir)

    def _round_trip(self):
        """The answer to a command comes behind all that either side has sent before it."""
        number = next(self._ids)
        command = f'{{"id": {number}, "action": "none"}}'
        self.client.client.publish("gaswatch/lab/command", command)
        self.client.wait_for("response", lambda it: it["id"] == number)
