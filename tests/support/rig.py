"""A detector on sensors whose physics is not the simulator's, and so not the shipped model's.

Here gases add in ppm and not in conductance, log_g is what lags, weather goes by absolute humidity
and fades in gas, and warm-up either adds to the response or multiplies it.
"""

import copy
import math
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from random import Random

from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.calibration.span import measure_span
from gaswatch.core.detector import Detector
from gaswatch.core.events import LEVELS, Alarm
from gaswatch.core.frames import STANDARD_CHANNELS, Channel, Frame, Layout
from gaswatch.formats.model_file import shipped_model
from gaswatch.store import state_file

MINUTE, HOUR, DAY = 60, 3600, 86400

# By type: its slope, and by gas the ppm that counts as one unit.
CURVES = {
    "mq2": (0.4, {"ch4": 9, "lpg": 4, "co": 60, "alcohol": 15}),
    "mq3": (0.6, {"co": 300, "alcohol": 25}),
    "mq4": (0.36, {"ch4": 16, "lpg": 70, "co": 4000, "alcohol": 300, "h2": 900}),
    "mq5": (0.4, {"ch4": 1.6, "lpg": 1}),
    "mq6": (0.41, {"ch4": 7, "lpg": 4}),
    "mq7": (0.52, {"co": 4.4, "ch4": 1500, "lpg": 1000, "alcohol": 8, "h2": 3}),
    "mq9": (0.41, {"ch4": 12, "lpg": 6}),
    "mq135": (0.35, {"alcohol": 5}),
}
# A cycled MQ-7 is hot for 60 s and then cool, and can be read in the last 30 s of its cycle.
CYCLE_S, HOT_S, READABLE_S = 150, 60, 30
COOL_MQ7 = (0.64, {"co": 0.75, "ch4": 9000, "lpg": 5000, "alcohol": 2000, "h2": 0.6})
HOT_RISE, COOLING_TAU_S = 1.0, 10


def through_state_file(memory):
    """The memory as the next process would find it."""
    return state_file.FORMAT.decode(state_file.FORMAT.encode(memory), Path(state_file.FILE_NAME))


@dataclass
class Part:
    kind: str
    clean_log_g: float
    slope: float
    keenness: float
    lag_s: float
    cold_peak: float
    cold_tau_s: float
    ageing_per_s: float
    gain: float = 1.0
    """Of its response: poison lowers it."""
    shift: float = 0.0
    wiring: str | None = None
    """`open`, `shorted`, `missing`, `stuck` or `noisy`."""
    heater_on: bool = True
    heated_s: float = 30 * DAY
    cooled: float = 0.0
    response: float = 0.0
    fraction: float = 0.0


class Rig:
    """`keenness` is against the datasheet, for all types or by type. `counts` is the ADC's.

    With `heater="cycled"`, a step that could skip the readable part of a cycle is lengthened to
    end in one.
    """

    def __init__(
        self,
        seed=0,
        *,
        names=None,
        keenness=1.0,
        noise=0.004,
        counts=65536,
        cold=False,
        settings=None,
        model=None,
        **layout,
    ):
        self.random = random = Random(seed)
        channels = tuple(map(Channel, names)) if names else STANDARD_CHANNELS
        self.layout = Layout(channels, **layout)
        self.model, self.settings = model or shipped_model(self.layout.heater), settings
        self.parts = {}
        for channel in channels:
            kind = channel.sensor_type
            keen = keenness[kind] if isinstance(keenness, dict) else keenness
            self.parts[channel.name] = Part(
                kind,
                -math.log(random.uniform(50, 200) if kind == "mq7" else random.uniform(15, 90)),
                CURVES[kind][0] * random.uniform(0.96, 1.04),
                keen * random.uniform(0.87, 1.15),
                random.uniform(4, 14),
                random.uniform(1.1, 1.55),
                random.uniform(250, 420),
                random.uniform(-0.4, 0.15) / (365 * DAY),
                heated_s=0 if cold else 30 * DAY,
            )
        self.noise, self.counts = noise, counts
        self.warm_up_multiplies = random.random() < 0.5
        self.weather = 0.0
        """How far it moves log_g in clean air."""
        self.unheated_fall = 3.5
        self.supply_v = None
        self.time_s, self.powered_s = 0.0, 0 if cold else 30 * DAY
        self.detector = Detector(self.layout, self.model, settings)
        self.frames, self.alarms, self.state = deque(maxlen=200), [], None
        self.span_frames = []
        """Those that the latest span was measured on."""

    @property
    def heater_phase_s(self):
        return self.powered_s % CYCLE_S if self.layout.heater == "cycled" else None

    def fork(self):
        """A twin that meets the same noise, without the record so far."""
        kept = {id(self.model): self.model, id(self.frames): self.frames.copy()}
        return copy.deepcopy(self, {**kept, id(self.alarms): [], id(self.span_frames): []})

    def of_type(self, kind):
        return [part for name, part in self.parts.items() if name.startswith(kind)]

    def set(self, prefix, **changes):
        for part in self.of_type(prefix):
            vars(part).update(changes)

    def next_detector(self):
        """The one that a restart would give."""
        memory = through_state_file(self.detector.memory())
        return Detector(self.layout, self.model, self.settings, memory)

    def restart(self):
        self.detector = self.next_detector()

    def cut_power(self, seconds, heaters_too=True):
        self.time_s += seconds
        self.powered_s = 0
        if heaters_too:
            self.set("mq", heated_s=0)
        self.restart()

    def sent(self, frame):
        """What the board makes of a frame."""
        return frame

    def sample(self, seconds, ppm):
        """The next frame, which no detector has seen yet."""
        if self.layout.heater == "cycled" and seconds > READABLE_S:
            seconds += (CYCLE_S - 2 - self.powered_s - seconds) % CYCLE_S
        self.time_s += seconds
        self.powered_s += seconds
        values = tuple([self._read(part, seconds, ppm) for part in self.parts.values()])
        return Frame(
            self.time_s,
            values,
            powered_s=self.powered_s,
            supply_v=self.supply_v,
            heater_phase_s=self.heater_phase_s,
        )

    def step(self, seconds, ppm):
        self.frames.append(frame := self.sent(self.sample(seconds, ppm)))
        *others, self.state = self.detector.feed(frame)
        self.alarms += [it for it in others if isinstance(it, Alarm) and it.previous]
        return self.state

    def run(self, seconds, every=2, **ppm):
        return [self.step(every, ppm) for _ in range(math.ceil(seconds / every))]

    def ramp(self, seconds, gas, start_ppm, end_ppm, every=5 * MINUTE):
        steps = math.ceil(seconds / every)
        return [
            self.step(every, {gas: start_ppm + (end_ppm - start_ppm) * step / steps})
            for step in range(1, steps + 1)
        ]

    def settle(self, seconds=3 * DAY, **ppm):
        """A long stay, whose last minutes are sampled as a board does."""
        self.run(seconds, 10 * MINUTE, **ppm)
        self.run(2 * MINUTE, **ppm)
        return self

    def seconds_to(self, gas, level="alarm", limit=2 * HOUR, every=2, **ppm):
        """Infinite if the gas does not raise that level within the limit."""
        start_s = self.time_s
        while self.time_s - start_s < limit:
            if LEVELS.index(self.step(every, ppm).alarms[gas]) >= LEVELS.index(level):
                return self.time_s - start_s
        return math.inf

    def zero(self, **options):
        self.run(6 * MINUTE, 10)
        self.detector.adopt(measure_zero(self.detector, self.frames, **options))
        return self

    def span(self, **exposure):
        ((gas, ppm),) = exposure.items()
        self.run(max(4 * MINUTE, 2 * self.layout.interval_s), 5, **exposure)
        self.detector.adopt(measure_span(self.detector, self.frames, gas, ppm, force=True))
        self.span_frames = list(self.frames)
        self.run(4 * MINUTE, 10)
        self.run(3 * HOUR * (gas == "co"), 10 * MINUTE)
        self.run(2 * MINUTE, 10)
        self.alarms.clear()
        return self

    def _read(self, part, seconds, ppm):
        slope, units, heat = self._curve_and_heat(part)
        dose = 1.0
        for gas, concentration in ppm.items():
            dose += part.keenness * concentration / units.get(gas, math.inf)
        target = part.gain * slope * math.log(dose) if part.heater_on else 0.0
        part.response += (part.response - target) * math.expm1(-seconds / part.lag_s)
        part.heated_s = part.heated_s + seconds if part.heater_on else 0.0
        cooled = 0.0 if part.heater_on else self.unheated_fall
        part.cooled += (part.cooled - cooled) * math.expm1(-seconds / (3 if part.heater_on else 12))
        log_g = part.response
        if part.heated_s < HOUR:
            warming = part.cold_peak * -math.expm1(-part.heated_s / 15)
            warming *= math.exp(-max(part.heated_s - 80, 0) / part.cold_tau_s)
            together = math.log(math.exp(log_g) + math.expm1(warming))
            log_g = log_g + warming if self.warm_up_multiplies else together
        log_g += self.weather * (0.65 + 0.35 * math.exp(-part.response))
        log_g += part.clean_log_g + part.shift - part.cooled + part.ageing_per_s * self.time_s
        log_g += heat + self.random.gauss(0, 0.7 if part.wiring == "noisy" else self.noise)
        if part.wiring != "stuck":
            fraction = {"open": 0, "shorted": 1}.get(
                part.wiring, 1 - 1 / (1 + 10 * math.exp(log_g))
            )
            part.fraction = min(round(fraction * self.counts), self.counts - 1) / self.counts
        return math.nan if part.wiring == "missing" else part.fraction

    def _curve_and_heat(self, part):
        """The part's slope and units just now, and what a heater cycle adds to its log_g."""
        hot_slope, hot_units = CURVES[part.kind]
        phase_s = self.heater_phase_s
        if part.kind != "mq7" or phase_s is None or not part.heater_on:
            return part.slope, hot_units, 0.0
        if phase_s < HOT_S:
            return part.slope, hot_units, HOT_RISE
        cool_slope, cool_units = COOL_MQ7
        heat = HOT_RISE * math.exp((HOT_S - phase_s) / COOLING_TAU_S)
        return part.slope * cool_slope / hot_slope, cool_units, heat
