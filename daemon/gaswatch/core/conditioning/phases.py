"""The phases of a sensor's life. It is always in exactly one of them.

    From          When                                      To
    New           It gives a sample                         FirstAir
    FirstAir      Its wire fails                            New
    FirstAir      Its heater has been on for two minutes    FirstWarmUp
    FirstAir      It turns out to be past its climb         FirstWarmUp
    FirstWarmUp   It is warm, and steady for a minute       Watching
    Any           It falls far below clean air              Fallen
    Fallen        It rises again                            The phase before, or New for FirstAir
    Any           A zero is made                            Watching
    Any           It is replaced                            New

`life.py` makes these changes, with `shortcuts.py`. A later warm-up is no phase, since it can come
in any of them.
"""

import math
from typing import ClassVar, Literal

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.catalog import PARTS_DIFFER, SensorType
from gaswatch.core.conditioning.baseline import Baseline, Block, Lately
from gaswatch.core.conditioning.clean_air import HOUR_S, SAME_AIR
from gaswatch.core.conditioning.fall import REHEATS_IN_S, Ending, Fall
from gaswatch.core.memory import StoredBaseline

TO_GO = 0.5
"""The real cold start has about this share of a warm-up's allowance still to go."""

_CLIMBS_BY, _CLIMB_TAU_S, _SLACK = 4.0, 40.0, 1.0
"""An envelope over the climb that ten real starts had left: 3.2 at first, and 0.3 after 60 s."""
_LATE_CLIMB_PER_S = 1.0 / HOUR_S  # What those starts still climbed by, with room to spare.


class _Phase(Struct, gc=False):
    has_air: ClassVar[bool] = True
    """It has a baseline that rests on more than the latest sample, and is worth storing."""
    is_guessing: ClassVar[bool] = True
    """It has not yet had a quiet minute while warm."""
    fault: ClassVar[Literal["cold"] | None] = None


class New(_Phase):
    """Nothing is known of its clean air."""

    baseline: None = None
    has_air: ClassVar[bool] = False


class Climb(Struct, gc=False):
    """A sensor climbs as its heater comes on, but a leak just then takes it further."""

    heated_s: float = 0.0
    highest: float = math.inf
    """The most that the climb can come to."""

    def without_gas(self, log_g: float, least_heated: float) -> float:
        """`log_g`, or less if no heater explains it. `least_heated` is a warm part's lowest."""
        if log_g < least_heated:
            self.heated_s, self.highest = 0.0, math.inf
        to_climb = _SLACK + _CLIMBS_BY * math.exp(-self.heated_s / _CLIMB_TAU_S)
        self.highest = min(self.highest, log_g + to_climb)
        return min(log_g, self.highest)


class FirstAir(_Phase):
    """Its latest sample must do for clean air. That is not worth storing."""

    baseline: Baseline
    level: float
    """The log_g that the guess was made from."""
    climb: Climb
    samples_left: int
    has_air: ClassVar[bool] = False


class FirstWarmUp(_Phase):
    """Its clean air is a guess at where the warm-up is heading, since a leak may come any time."""

    baseline: Baseline
    level: float
    """The log_g that the guess was made from."""

    @classmethod
    def guessed(cls, baseline: Baseline, level: float, overshoot: float) -> "FirstWarmUp":
        """Guess anew from `level`, of which a warm-up may have added up to `overshoot`."""
        baseline.start_from(level - TO_GO * overshoot)
        return cls(baseline, level)

    def follow(self, block: Block, overshoot: float, *, is_warm: bool) -> "FirstWarmUp | Watching":
        """Improve the guess, and return the phase that the sensor is then in."""
        baseline = self.baseline
        mean = baseline.twice_seen(block.mean)
        if block.raised and block.mean > self.level + SAME_AIR / 2:
            return self
        if TO_GO * overshoot > self.level - baseline.ambient + 0.01:
            return self  # It is warming up again, and has not yet come as far as it had.
        self.level = min(mean, self.level + _LATE_CLIMB_PER_S * block.seconds)
        baseline.start_from(self.level - TO_GO * overshoot)
        is_steady = abs(block.mean - self.level) < SAME_AIR / 2
        return Watching(baseline) if is_steady and is_warm else self


class Watching(_Phase):
    """It knows its clean air, and follows it."""

    baseline: Baseline
    is_guessing: ClassVar[bool] = False


class Fallen(_Phase):
    """It reads far below clean air, and is blind."""

    before: New | FirstWarmUp | Watching
    fall: Fall
    fault: ClassVar[Literal["cold"] | None] = "cold"

    @property
    def baseline(self) -> Baseline | None:
        return self.before.baseline

    def follow(
        self, log_g: float, seconds: float, kind: SensorType, *, in_gas_test: bool
    ) -> Ending | None:
        """Take a sample, and say what has ended the fall, if anything."""
        fall, baseline = self.fall, self.baseline
        if in_gas_test and fall.excused_s:
            # Test gas is dry, which can lower a sensor this far. Its return is no gas either.
            fall.excuse(REHEATS_IN_S + seconds)
        if baseline is None:
            return fall.follow(log_g, seconds, kind.lowest_heated + 2 * SAME_AIR, math.inf)
        air = baseline.air
        unheated = kind.lowest_heated
        if not air.is_unusual_for(kind):
            # Once the air has been called clean, no fall is gas that was there from the start.
            deepest = PARTS_DIFFER if air.zeroed else kind.most_response
            unheated = max(air.scale - deepest, unheated)
        return fall.follow(log_g, seconds, air.scale, unheated)


Phase = New | FirstAir | FirstWarmUp | Watching | Fallen


def phase_from(stored: StoredBaseline | None) -> Phase:
    if stored is None:
        return New()
    phase: FirstWarmUp | Watching = Watching(Baseline(stored))
    if (level := stored.guessed_from) is not None:
        phase = FirstWarmUp(Baseline(stored, Lately(level)), level)
    return phase if stored.fallen_to is None else Fallen(phase, Fall(stored.fallen_to))


def before_any_fall(phase: Phase) -> Phase:
    return phase.before if isinstance(phase, Fallen) else phase


def stored_from(phase: Phase) -> StoredBaseline | None:
    match phase:
        case Watching():
            return phase.baseline.stored()
        case FirstWarmUp():
            return replace(phase.baseline.stored(), guessed_from=phase.level)
        case Fallen() if stored := stored_from(phase.before):
            return replace(stored, fallen_to=phase.fall.lowest)
    return None
