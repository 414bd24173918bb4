"""A detector on one sensor of a node that does not say how long it has had power.

What the sensor does is a function from the seconds of a run to its log_g above clean air.
"""

import math
from random import Random

from gaswatch.core.detector import Detector
from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.formats.model_file import shipped_model
from tests.support.published import rank
from tests.support.rig import through_state_file

LEAK = 2.0
"""Well over the methane that alarms a typical MQ-4."""
DELTA = 0.05 / 5
"""A filter of 0.05 V, as a share of the supply."""


def at(offset):
    return lambda _: offset


def overshooting(heated_s, peak=1.5, tau_s=420):
    """A cold start that climbs above clean air, and sinks back."""
    return peak * -math.expm1(-heated_s / 18) * math.exp(-max(heated_s - 90, 0) / tau_s)


def starting_low(heated_s):
    return -2.0 * math.exp(-heated_s / 30) - 0.3 * math.exp(-heated_s / 200)


def in_steps(seconds):
    """A leak that takes half a minute to come."""
    return LEAK * min((seconds + 2) / 30, 1)


class Node:
    """With `delta` it sends only changes of that size, and is held in between."""

    def __init__(self, *, every=2, noise=0.0, delta=None, air_v=0.8, channel=None):
        self.channel = channel or Channel("mq4_1")
        self.layout = Layout((self.channel,), interval_s=every)
        self.detector = Detector(self.layout, shipped_model("constant"))
        self.every, self.noise, self.delta, self.air_v = every, noise, delta, air_v
        self.random = Random(1)
        self.time_s = 0.0
        self.powered_at_s = None
        """Where this is set, the node does tell of its power."""
        self.lowest, self.highest = 0.0, 1.0
        """The shares at which its ADC ends."""
        self.sent = None
        self.frames, self.states = [], []

    @property
    def state(self):
        return self.states[-1]

    @property
    def is_quiet(self):
        """Whether it has never had a level or a fault."""
        return not any(it.faults or it.alarms["ch4"] != "clear" for it in self.states)

    def feed(self, value, *, held=False):
        powered_s = None if self.powered_at_s is None else self.time_s - self.powered_at_s
        names = frozenset([self.channel.name] if held else [])
        self.frames.append(Frame(self.time_s, (value,), powered_s=powered_s, held=names))
        self.detector.wall_time = 1e9 + self.time_s
        self.states.append(self.detector.feed(self.frames[-1])[-1])
        self.time_s += self.every

    def read(self, offset):
        odds = self.air_v / (5 - self.air_v) * math.exp(offset + self.random.gauss(0, self.noise))
        value = min(max(odds / (1 + odds), self.lowest), self.highest)
        held = bool(self.delta and self.sent is not None and abs(value - self.sent) < self.delta)
        if not held:
            self.sent = value
        self.feed(self.sent, held=held)

    def run(self, seconds, sensor=at(0.0)):  # noqa: B008
        for step in range(math.ceil(seconds / self.every)):
            self.read(sensor(step * self.every))
        return self

    def seconds_to(self, goal, sensor=at(0.0), limit=2400):  # noqa: B008
        """Until the status `ok` or a level. Infinite if that does not come within the limit."""
        for seconds in range(0, limit, self.every):
            self.read(sensor(seconds))
            if goal == "ok" and self.state.status == "ok":
                return seconds
            if goal != "ok" and rank(self.state.alarms["ch4"]) >= rank(goal):
                return seconds
        return math.inf

    def without_value(self, seconds, *, online):
        """Frames come, but nothing has been heard of the sensor."""
        self.sent = None
        for _ in range(seconds // self.every):
            self.feed(math.nan, held=online)
        return self

    def restart(self, after_s):
        memory = through_state_file(self.detector.memory())
        self.detector = Detector(self.layout, self.detector.model, None, memory)
        self.time_s += after_s
        return self
