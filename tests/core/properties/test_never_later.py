"""On warm parts, the level is never lower than a plain power law's, or later by over a minute."""

import math
from collections import defaultdict
from itertools import pairwise
from random import Random
from statistics import median

import pytest
from hypothesis import given

from gaswatch.core.catalog import SENSOR_TYPES
from gaswatch.core.events import LEVELS
from gaswatch.core.model import Curve
from tests.support.boards import examples, gas_of, kind_of, random_board, seeds
from tests.support.published import rank
from tests.support.rig import CYCLE_S, DAY, HOUR, MINUTE, READABLE_S
from tests.support.stories import log_uniform

FUEL_THRESHOLDS_PPM = (1000, 2000, 4400)
WARNING_PPM = {"ch4": 1000, "co": 35}
EN_50291 = ((30, 240), (50, 73), (100, 20), (240, 1.5))
"""The minutes to an alarm, by ppm."""
LEAK_PPM = {"ch4": (1200, 7000), "co": (40, 250)}
TOLERANCE = 0.03
"""In ln(G): two estimates of the median of the same two weeks may differ by this."""
SPARSE_S = 15 * MINUTE


def log_gs(rig, frame):
    """By sensor. A cycled MQ-7 is left out until the end of its cool phase."""
    is_hot = frame.heater_phase_s is not None and frame.heater_phase_s < CYCLE_S - READABLE_S
    return {
        name: math.log(value / (1 - value))
        for name, value in zip(rig.parts, frame.values, strict=True)
        if not (is_hot and kind_of(name) == "mq7")
    }


def curve_of(rig, name):
    """The curve of the sensor's type, with its knee scaled to the sensor's span if it has one."""
    gas, kind = gas_of(name), kind_of(name)
    curve = rig.model.curves[gas].get(kind) or SENSOR_TYPES[kind].watches[gas]
    for span in rig.detector.memory().spans:
        for key, response in span.responses.items():
            if span.gas == gas and key.removesuffix("@cycled") == name:
                return Curve(curve.slope, span.ppm / math.expm1(response / curve.slope))
    return curve


def seconds_to_co_alarm(ppm):
    for (low, slow), (high, quick) in pairwise(EN_50291):
        if ppm < high:
            return MINUTE * slow * (quick / slow) ** math.log(ppm / low, high / low)
    return MINUTE * EN_50291[-1][1]


class PowerLaw:
    """The median of one type's sensors, zeroed once on `clean`, less the room for dull parts."""

    def __init__(self, gas, curves, clean):
        self.gas, self._curves, self._clean = gas, curves, clean
        self.ppm = self._above_usual = self._dose = 0.0
        self._time_s = self._above_since_s = None

    def rank(self, log_gs, now):
        ppm_before = self.ppm
        if self._curves.keys() <= log_gs.keys():
            readings = [self._read(name, log_gs[name]) for name in self._curves]
            self._above_usual, self.ppm = map(median, zip(*readings, strict=True))
        if self.gas == "co":
            return self._co_rank(min(ppm_before, self.ppm), now)
        reached = sum(self.ppm >= threshold for threshold in FUEL_THRESHOLDS_PPM)
        return reached if self._above_usual >= 1 else min(reached, rank("warning"))

    def _read(self, name, log_g):
        curve = self._curves[name]
        room = max(0, 1 - max(0.6, curve.response(WARNING_PPM[self.gas])))
        above_usual = log_g - self._clean[name] - TOLERANCE - room
        return above_usual, curve.ppm(above_usual) if above_usual >= 0.6 else 0.0

    def _co_rank(self, lasting_ppm, now):
        """`lasting_ppm` is the least that was read at both ends of the time since the last call."""
        seconds = 0 if self._time_s is None else now - self._time_s
        self._time_s = now
        if lasting_ppm > 30:
            self._dose = min(self._dose + seconds / seconds_to_co_alarm(lasting_ppm), 1)
        else:
            self._dose *= 0.5 ** (seconds / (30 * MINUTE))
        if self.ppm <= WARNING_PPM["co"]:
            self._above_since_s = None
        elif self._above_since_s is None:
            self._above_since_s = now
        if self._dose >= 1 and self.ppm > 30:
            return rank("alarm")
        has_waited = self._above_since_s is not None and now - self._above_since_s >= 60
        return rank("warning" if has_waited else "clear")


class Weather:
    def __init__(self, random):
        self._daily, self._spells = random.uniform(0, 0.2), random.uniform(0, 0.15)
        self._spell_days, self._phase = random.uniform(3, 9), random.uniform(0, math.tau)

    def at(self, time_s):
        turn = math.tau * time_s / DAY
        spell = math.sin(turn / self._spell_days + self._phase)
        return self._daily * math.sin(turn) + self._spells * spell


def power_laws_after_two_weeks(rig, weather):
    """Live two weeks in clean air, and return a power law for each type, zeroed on that air."""
    seen = defaultdict(list)
    for _ in range(14 * DAY // SPARSE_S):
        rig.weather = weather.at(rig.time_s)
        rig.step(SPARSE_S, {})
        for name, log_g in log_gs(rig, rig.frames[-1]).items():
            seen[name].append(log_g)
    clean = {name: median(values) for name, values in seen.items()}
    return [
        PowerLaw(
            gas_of(kind), {it: curve_of(rig, it) for it in clean if kind_of(it) == kind}, clean
        )
        for kind in sorted({kind_of(name) for name in clean})
    ]


# Each shape yields the seconds to the next frame, and the share of the full leak in the air.


def stretch(seconds, every, start, end):
    steps = math.ceil(seconds / every)
    for step in range(1, steps + 1):
        yield every, start + (end - start) * step / steps


def step_up(random, pace_s):
    yield from stretch(5 * pace_s, pace_s, 0, 0)
    yield from stretch(6 * MINUTE, pace_s, 1, 1)
    yield from stretch(2 * HOUR, max(pace_s, 30), 1, 1)


def ramp_over_hours(random, pace_s):
    seconds = log_uniform(random, HOUR, 2 * DAY)
    yield from stretch(seconds, max(pace_s, seconds / 200), 0, 1)
    yield from stretch(3 * HOUR, 5 * MINUTE, 1, 1)


def ramp_over_months(random, pace_s):
    seconds = log_uniform(random, 7 * DAY, 120 * DAY)
    yield from stretch(seconds, max(SPARSE_S, seconds / 1500), 0, 1)
    yield from stretch(3 * HOUR, 5 * MINUTE, 1, 1)


def nightly(random, pace_s):
    rise_s = log_uniform(random, 30 * MINUTE, 5 * HOUR)
    for _ in range(5):
        share = random.uniform(0.4, 1)
        yield from stretch(rise_s, 5 * MINUTE, 0, share)
        yield from stretch(4 * HOUR, 5 * MINUTE, share, share)
        yield from stretch(HOUR, 5 * MINUTE, share, 0)
        yield from stretch(19 * HOUR - rise_s, SPARSE_S, 0, 0)


def standing(random, pace_s):
    swing = random.uniform(0.1, 0.8)
    for step in range(6 * DAY // SPARSE_S):
        yield SPARSE_S, 1 - swing * math.sin(math.pi * step * SPARSE_S / DAY) ** 2


@pytest.mark.parametrize("shape", [step_up, ramp_over_hours, ramp_over_months, nightly, standing])
@examples(8)
@given(seeds)
def test_the_level_is_never_lower_or_later_than_a_power_laws(shape, seed):
    board, random = random_board(f"{shape.__name__}/{seed}"), Random(f"{shape.__name__}/{seed}")
    rig, weather = board.rig(), Weather(random)
    leaked = random.choice(board.gases)
    full_ppm = log_uniform(random, *LEAK_PPM[leaked])
    laws = power_laws_after_two_weeks(rig, weather)
    if leaked != "co":  # Fuel gas moves an MQ-7, and the detector may put that down to the fuel.
        laws = [law for law in laws if law.gas != "co"]
    start_s, reached_s = rig.time_s, {}
    for seconds, share in shape(random, board.pace_s):
        rig.weather = weather.at(rig.time_s)
        state = rig.step(seconds, {leaked: share * full_ppm})
        now, seen = rig.time_s, log_gs(rig, rig.frames[-1])
        reached_s = {
            (law, level): reached_s.get((law, level), now)
            for law in laws
            for level in LEVELS[1 : law.rank(seen, now) + 1]
        }
        for (law, level), since_s in reached_s.items():
            # The board's next frame would be the detector's next chance.
            is_due = now + board.pace_s - since_s > MINUTE
            assert not is_due or rank(state.alarms[law.gas]) >= rank(level), (
                f"{board}, {(now - start_s) / HOUR:.2f} h into {leaked}, at {share * full_ppm:.0f} "
                f"ppm: the power law reads {law.ppm:.0f} ppm and has had {level} for "
                f"{now - since_s:.0f} s, but the detector has {state.alarms} at {state.ppm}"
            )
