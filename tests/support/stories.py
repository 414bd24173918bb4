"""Random lives of a detector, each of which ends in a leak, and how the detector did.

Once the gas is past its deadline, only a warning counts, or a fault that says that this gas may go
unseen. A wide range counts for nothing. Warnings in clean air on sound sensors are nuisance.
"""

import math
from collections import Counter
from random import Random

from gaswatch.errors import UserError
from tests.support.rig import DAY, HOUR, MINUTE, Rig

TYPE_OF = {"ch4": "mq4", "co": "mq7"}
LEAK_PPM = {"ch4": (2000, 40_000), "co": (40, 3000)}
MODEST_PPM = {"ch4": (2200, 5000), "co": (55, 150)}
SHAPES = {"plain": 0.7, "slow": 0.15, "nightly": 0.15}
"""By the share of the stories whose leak has it."""
SPAN_PPM = {"ch4": 2500, "co": 200}
FAULTS = ("open", "shorted", "stuck", "noisy", "poisoned", "high", "new", "heater", "break", "cut")
DEADLINES_S = {"ch4": {2000: 90}, "co": {50: 90 * MINUTE, 100: 40 * MINUTE, 300: 3 * MINUTE}}
"""By the ppm that has been passed. Those of CO are the latest times of EN 50291."""
WORST_FIRST = ("missed", "unknowable", "fault", "warned")


class OrdinaryAir:
    """Whether a sensor has done only what real ones do in clean air, where no detector can know.

    Weather moves them by up to 1.2 in all, and by 0.15 an hour, or back to where they were within
    an hour. On top of that, room air moves them by 0.4, and cooking or cleaning by 0.7, which only
    a part that is known to be dull may warn of.
    `first` is where the sensor was at its first start, which it had to take for clean air.
    """

    def __init__(self, level, first):
        self._weather = self._level = level
        self._clean = self._high = max(level, first)
        self._first, self._reheated = first, False

    def follow(self, level, seconds):
        returned = min(self._weather + seconds / HOUR, self._high)
        self._weather = min(level, max(self._weather + 0.15 * seconds / HOUR, returned))
        self._level, self._high = level, max(self._high, self._weather)

    def reheat(self):
        """A heater that comes back is expected to bring the sensor to its first air."""
        self._reheated = True

    def explains(self, tested):
        quick = self._level - self._weather
        like_weather = self._level - self._clean < 1.25 and quick < (0.4 if tested else 0.7)
        return like_weather or (self._reheated and self._level < self._first + 0.7)


def worst_of(outcomes):
    return next((it for it in WORST_FIRST if outcomes[it]), None)


def log_uniform(random, low, high):
    return math.exp(random.uniform(math.log(low), math.log(high)))


class Story:
    """`peers` are other detectors by name, which are given the same frames, zero and span.

    A peer's `warns(frame)` gives the gases that it warns of.
    """

    def __init__(self, seed, peers=None, *, dullest=50, longest_clean_s=10 * DAY, rig=Rig):
        self.random = random = Random(f"story/{seed}")
        self.gas = random.choice(list(TYPE_OF))
        keenness = {kind: log_uniform(random, 1 / dullest, 5) for kind in TYPE_OF.values()}
        self.rig = rig(
            seed,
            keenness=keenness,
            noise=log_uniform(random, 0.001, 0.02),
            counts=random.choice([1024, 65536]),
            cold=True,
        )
        self.keenness = keenness[TYPE_OF[self.gas]]
        self.told = [f"{self.gas}, keenness {self.keenness:.2f}"]
        self.tested = False
        self._peers = peers or {}
        self.outcomes = Counter()
        """Of the frames that were past a deadline."""
        self.peer_outcomes = {name: Counter() for name in self._peers}
        (self.shape,) = Random(f"shape/{seed}").choices(list(SHAPES), list(SHAPES.values()))
        self.clean_s, self.nuisance = 0.0, Counter()
        self._longest_clean_s = longest_clean_s
        self._season = random.uniform(0, math.tau), random.uniform(0, 0.4)
        self._daily, self._spell, self._aired = random.uniform(0, 0.08), 0.0, 0.0
        self._passed_s, self._warm_at_s, self._warned = {}, 0.0, {}
        self._unaware, self._is_clean, self._air = set(), False, None

    @property
    def sensors(self):
        if self.tested:
            return "tested"
        return "untested" if self.keenness >= 1 / 3 else "untested and duller"

    @property
    def worst(self):
        return worst_of(self.outcomes)

    def play(self):
        random, top = self.random, LEAK_PPM[self.gas][1]
        first = log_uniform(random, top / 400, top) if random.random() < 0.15 else 0.0
        self.told.append(f"first air {first:.0f}")
        self._is_clean = not first
        self._stay(4 * MINUTE, 10, first)
        self._stay(30 * MINUTE, 30, first)
        self._stay(log_uniform(random, MINUTE, 4 * DAY), 10 * MINUTE, first)
        first_level = self._level() if first else -math.inf
        if not first:
            self._commission(random.choice(["nothing", "zero", "span", "span"]))
            self._live(log_uniform(random, HOUR, self._longest_clean_s))
        self._is_clean = False
        trace = log_uniform(random, top / 4000, top / 100) if random.random() < 0.3 else 0.0
        trace_s = log_uniform(random, HOUR, 30 * DAY if trace else 3 * DAY)
        self.told.append(f"trace {trace:.0f} for {trace_s / DAY:.1f} d")
        self._air = OrdinaryAir(self._level(), first_level)
        self._stay(trace_s, 10 * MINUTE, trace)
        faults = [random.choice(FAULTS) for _ in range(random.randrange(4))]
        before = random.randint(0, len(faults))
        for fault in faults[:before]:
            self._break(fault, trace)
            self._stay(log_uniform(random, 10, 10 * MINUTE), 10, trace)
            self._stay(random.choice([0, HOUR]), 5 * MINUTE, trace)
        self._leak(trace, faults[before:])
        return self

    def _live(self, seconds):
        """Clean air, with a window opened to frost about once a week, and a power cut a month."""
        random, end_s = self.random, self.rig.time_s + seconds
        while self.rig.time_s < end_s:
            self._stay(min(random.expovariate(1 / (6 * DAY)), seconds), 10 * MINUTE, 0)
            if random.random() < 0.2:
                self.rig.cut_power(log_uniform(random, 10, DAY))
                self._stay(35 * MINUTE, 20, 0)
                continue
            fall = random.uniform(0.2, 0.7)
            for minute in range(round(log_uniform(random, 15, 480))):
                self._aired = fall * min(minute / 15, 1)
                self._step(MINUTE, 0)
            for _ in range(120):
                self._aired = max(self._aired - fall / 60, 0)
                self._step(MINUTE, 0)

    def _commission(self, how):
        try:
            if how != "nothing":
                clean_frames = list(self.rig.zero().frames)
                for peer in self._peers.values():
                    peer.zero(clean_frames)
            if how == "span":
                self.rig.span(**{self.gas: SPAN_PPM[self.gas]})
                self.tested = True
                for peer in self._peers.values():
                    peer.span(self.gas, SPAN_PPM[self.gas], clean_frames, self.rig.span_frames)
        except UserError as refusal:
            how += f" (refused: {refusal})"
            self.rig.run(HOUR, 10)
        self.told.append(how)

    def _leak(self, trace, faults):
        random = self.random
        if self.shape == "plain":
            full = log_uniform(random, *LEAK_PPM[self.gas])
            rise_s = log_uniform(random, 10 * MINUTE, 90 * DAY) if random.random() < 0.4 else 0
        elif self.shape == "slow":
            full = log_uniform(random, *MODEST_PPM[self.gas])
            rise_s = log_uniform(random, 2 * HOUR, DAY)
        else:
            full = log_uniform(random, *MODEST_PPM[self.gas])
            rise_s = log_uniform(random, 30 * MINUTE, 4 * HOUR)
            self._nights(random.randint(2, 6), trace, full, rise_s)
        self.told.append(f"leak {full:.0f} over {rise_s / DAY:.2f} d")
        self._ramp(rise_s, trace, full)
        self._stay(3 * MINUTE, 4, full)
        for fault in faults:
            self._break(fault, full)
            self._stay(4 * MINUTE, 6, full)
        self._stay(HOUR, MINUTE, full)
        self._stay(4 * HOUR, 10 * MINUTE, full)

    def _nights(self, nights, trace, full, rise_s):
        """Gas that comes each night and is gone by day, as from a bad flue."""
        self.told.append(f"{nights} nights of it before")
        for _ in range(nights):
            stay_s = self.random.uniform(2 * HOUR, 6 * HOUR)
            self._ramp(rise_s, trace, full)
            self._stay(stay_s, 5 * MINUTE, full)
            self._ramp(HOUR, full, trace)
            self._stay(DAY - rise_s - stay_s - HOUR, 10 * MINUTE, trace)

    def _ramp(self, seconds, start, end):
        steps = max(math.ceil(seconds / (10 * MINUTE)), 60) if seconds else 0
        for step in range(steps):
            self._step(seconds / steps, start + (end - start) * step / steps)

    def _break(self, fault, ppm):
        rig, random = self.rig, self.random
        kind = TYPE_OF[self.gas] if random.random() < 0.8 else random.choice(["mq4", "mq7"])
        name = f"{kind}_{random.randint(1, 3)}"
        some = random.choice([name, kind, "mq"])
        if fault == "new" and not (ppm or rig.state.warm_up_left_s):
            name = some
        elif fault in ("poisoned", "stuck", "new"):
            # No detector could know of a leak that none of its sensors answers as it used to.
            if len({it for it in self._unaware | {name} if it.startswith(kind)}) == 3:
                return
            self._unaware.add(name)
        self._damage(fault, name, some, ppm)

    def _damage(self, fault, name, some, ppm):
        """`name` is the sensor, and `some` the sensors that share a heater supply with it."""
        rig, random = self.rig, self.random
        match fault:
            case "poisoned":
                rig.set(name, gain=random.uniform(0, 0.7))
            case "high":
                rig.set(name, shift=random.uniform(0.5, 3))
            case "new":
                rig.set(name, shift=-random.uniform(0.2, 2.2))
                self._stay(30 * MINUTE * (not ppm), MINUTE, ppm)
            case "heater":
                rig.unheated_fall = random.uniform(1.2, 6)
                rig.set(name := some, heater_on=False)
            case "break":
                name = some
                heated = [part for part in rig.of_type(name) if part.heater_on]
                rig.set(name, heater_on=False)
                self._stay(log_uniform(random, 4, 10 * MINUTE), 4, ppm)
                for part in heated:
                    part.heater_on = True
            case "cut":
                rig.cut_power(log_uniform(random, 10, DAY), heaters_too=random.random() < 0.7)
            case _:
                rig.set(name, wiring=fault)
        self.told.append(f"{fault} {name} at {rig.time_s:.0f}")
        # What has just broken is given the time again, and a sensor that may be cold its warm-up.
        self._passed_s = {}
        if fault == "cut" or (fault == "break" and TYPE_OF[self.gas].startswith(name[:3])):
            self._warm_at_s = rig.time_s + 30 * MINUTE
            self._air.reheat()

    def _stay(self, seconds, every, ppm):
        for _ in range(math.ceil(seconds / every)):
            self._step(every, ppm)

    def _step(self, seconds, ppm):
        rig, days = self.rig, self.rig.time_s / DAY
        kept = math.exp(-seconds / (2 * DAY))
        self._spell = kept * self._spell + self.random.gauss(0, 0.05 * math.sqrt(1 - kept**2))
        phase, size = self._season
        season = size * math.sin(math.tau * days / 365 + phase)
        rig.weather = season + self._daily * math.sin(math.tau * days) + self._spell - self._aired
        state = rig.step(seconds, {self.gas: ppm})
        warned = {"gaswatch": {gas for gas, level in state.alarms.items() if level != "clear"}}
        for name, peer in self._peers.items():
            warned[name] = peer.warns(rig.frames[-1])
        if self._is_clean:
            self.clean_s += seconds
            for name, gases in warned.items():
                self.nuisance[name] += len(gases - self._warned.get(name, set()))
        self._warned = warned
        if self._air and any(it.heater_on for it in rig.of_type(TYPE_OF[self.gas])):
            self._air.follow(self._level(), seconds)
        if self._air and self._is_due(ppm):
            self._judge(state, ppm)

    def _sound_parts(self):
        parts = self.rig.of_type(TYPE_OF[self.gas])
        return [it for it in parts if it.gain == 1 and it.heater_on and it.wiring is None]

    def _level(self):
        """The true rise of the keenest sensor, by gas and weather, less any fall of its own."""
        return max(
            it.response
            + min(it.shift, 0)
            + self.rig.weather * (0.65 + 0.35 * math.exp(-it.response))
            for it in self._sound_parts() or self.rig.of_type(TYPE_OF[self.gas])
        )

    def _is_due(self, ppm):
        now, deadlines_s = self.rig.time_s, DEADLINES_S[self.gas]
        self._passed_s = {it: self._passed_s.get(it, now) for it in deadlines_s if ppm >= it}
        return any(
            now >= max(since_s, self._warm_at_s) + deadlines_s[passed]
            for passed, since_s in self._passed_s.items()
        )

    def _judge(self, state, ppm):
        kind = TYPE_OF[self.gas]
        faults = [it.partition(":")[2] for it in state.faults if it.startswith(kind)]
        # Only a gas test shows that the last sensors which read have been poisoned or frozen.
        dumb = any(it.gain < 1 or it.wiring == "stuck" for it in self.rig.of_type(kind))
        unknowable = self._air.explains(self.tested) or (dumb and not self._sound_parts())
        outcome = unwarned = "unknowable" if unknowable else "missed"
        if self.gas in self._warned["gaswatch"]:
            outcome = "warned"
        elif len(faults) >= 3 or "disagrees" in faults:
            outcome = "fault"
        if outcome == "missed" and not self.outcomes[outcome]:
            seen = [(round(it.response or 0, 2), it.fault) for it in state.sensors]
            self.told.append(f"missed {ppm:.0f} ppm at {state.time_s:.0f}: {state.ppm}, {seen}")
        self.outcomes[outcome] += 1
        for name, outcomes in self.peer_outcomes.items():
            outcomes["warned" if self.gas in self._warned[name] else unwarned] += 1
