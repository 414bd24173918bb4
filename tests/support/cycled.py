"""One cycled sensor with physics of its own, and the ways in which a board may send it."""

import math
from random import Random

from gaswatch.core.detector import Detector
from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.core.heaters import sending_cool_phase
from gaswatch.core.physics import fraction_of
from gaswatch.formats.model_file import shipped_model
from tests.support.published import rank
from tests.support.rig import CYCLE_S, HOT_S

# By type and gas, the slope and the knee in ppm: while hot, and then while cool.
CURVES = {
    "mq7": ({"co": (0.5, 4.2)}, {"co": (0.65, 0.75)}),
    "mq9": ({"ch4": (0.38, 11)}, {"co": (0.45, 3.8)}),
    "mq4": ({"ch4": (0.35, 15)}, {}),
}


class Element:
    """Cooling adds `swing` to its log_g in clean air. `cool_too` has gases that move it alike."""

    def __init__(self, kind, swing=0.9, period_s=CYCLE_S, cool_too=()):
        self.hot, cool = CURVES[kind]
        self.cool = cool | {gas: self.hot[gas] for gas in cool_too}
        self.swing, self.period_s, self.cycles = swing, period_s, kind != "mq4"
        self.clean_log_g = -math.log(120)
        self._random = Random(kind)

    def share(self, time_s, ppm):
        phase_s, coolness = time_s % self.period_s, 0.0
        if self.cycles:
            cooling = -math.expm1((HOT_S - phase_s) / 20)
            coolness = cooling if phase_s >= HOT_S else math.exp(-phase_s / 5)
        hot, cool = _response(self.hot, ppm), self.swing + _response(self.cool, ppm)
        log_g = self.clean_log_g + hot + coolness * (cool - hot) + self._random.gauss(0, 0.004)
        return min(round(4096 * fraction_of(log_g, 10)), 4095) / 4096


def _response(curves, ppm):
    return sum(slope * math.log1p(ppm.get(gas, 0) / knee) for gas, (slope, knee) in curves.items())


class CycledBoard:
    """It `sends` the whole cycle as a `stream`, with its `phase` too, or its `end` alone.

    With `key`, its config says that it sends only the end.
    """

    def __init__(self, elements, sends, *, key=False, pace_s=2):
        self.elements, self.sends, self.pace_s = elements, sends, pace_s
        heater = "cycled" if sends == "phase" else "constant"
        layout = Layout(tuple(map(Channel, elements)), heater, interval_s=pace_s)
        self.layout = sending_cool_phase(layout) if key else layout
        self.detector = Detector(self.layout, shipped_model(self.layout.heater))
        self.time_s, self.frames, self.states = -2.0, [], []
        self._values = dict.fromkeys(elements, math.nan)

    @property
    def state(self):
        return self.states[-1]

    def frame(self, ppm):
        before_s, now = self.time_s, self.time_s + self.pace_s
        self.time_s, cycle_ended = now, (now + 2) // CYCLE_S > (before_s + 2) // CYCLE_S
        for name, element in self.elements.items():
            if self.sends != "end" or not element.cycles:
                self._values[name] = element.share(now, ppm)
            elif cycle_ended:
                self._values[name] = element.share(CYCLE_S - 2, ppm)
        values = tuple(self._values.values())
        if self.sends == "phase":
            return Frame(now, values, powered_s=now, heater_phase_s=now % CYCLE_S)
        return Frame(now, values)

    def run(self, seconds, **ppm):
        frames = [self.frame(ppm) for _ in range(math.ceil(seconds / self.pace_s))]
        states = [self.detector.feed(frame)[-1] for frame in frames]
        self.frames += frames
        self.states += states
        return states

    def seconds_to(self, gas, level, limit_s, **ppm):
        began_s = self.time_s
        while self.time_s - began_s < limit_s:
            if rank(self.run(self.pace_s, **ppm)[-1].alarms[gas]) >= rank(level):
                return self.time_s - began_s
        return math.inf


def levels(states):
    return {level for state in states for level in state.alarms.values()}


def faults(states):
    return {fault for state in states for fault in state.faults}
