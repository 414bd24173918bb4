"""What a board's sensors showed at one moment. It is immutable, and goes forward only."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low

from msgspec import Struct

from gaswatch.core.conditioning.reading import Condition, Reading
from gaswatch.core.conditioning.vote import SPREAD, vote, vote_on_each
from gaswatch.core.conditioning.warmup import SWITCH_ON_S, WARM_UP_S
from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V
from gaswatch.core.model import Observation
from gaswatch.core.physics import Weather, fraction_of

_GATE_CLOSES_AT = 0.8  # Of where it opens, so that a faint response does not flicker.


class Evidence(Struct, frozen=True, gc=False, kw_only=True):
    """The vote of the sensors of one type."""

    readers: Sequence[Reading]
    """Those that give a reading, whatever their faults."""
    voters: Sequence[Reading]
    """The sound ones or, if there are none, the readers: a doubtful sensor beats none."""
    calm_readers: Sequence[Reading]
    """Those that are not noisy, and so may count by themselves."""
    quick: float
    """The vote on the quick reading."""
    response: float
    """The vote on the greater of the two readings."""
    highest: float
    """The highest response of a calm reader."""
    alone: float
    """The most that one sensor shows by itself. It is never less than the vote."""
    above_usual: float
    """The vote on the plain reading, uncorrected, whether it counts or not."""
    sudden_rise: float
    """The vote on how far they have risen faster than weather does, uncorrected."""
    sudden_rise_alone: float
    """The most of that in one sensor, less what a sound one may read above the vote."""
    gate: float
    quick_counts: bool
    gate_open: bool
    """Either reading counts."""
    believed: bool
    """The voters can show that there is no gas."""
    warm_up_left_s: float
    """Until half of the voters are warm."""

    @property
    def most(self) -> float:
        """The vote if every doubt about clean air and warm-up is counted as gas."""
        return vote([it.most for it in self.voters])


def weigh(readers: Sequence[Reading], *, was_open: bool) -> Evidence:
    """Take the vote. `was_open` says whether the quick reading counted at the sample before."""
    voters = _elect(readers)
    ballots, believed, is_warming = [], False, False
    for it in voters:
        sudden_rise = it.rise + it.gauge.air.followed
        ballots.append((it.gate, it.quick, it.plain, it.response, it.above_usual, sudden_rise))
        believed = believed or it.health.trust != "raises"
        is_warming = is_warming or it.warming is not None
    gate, quick, plain, response, above_usual, sudden_rise = vote_on_each(ballots)

    calm_readers = []
    highest, alone, sudden_rise_alone = response, response, 0.0
    for it in readers:
        if it.fault == "noisy":
            continue
        calm_readers.append(it)
        if it.response > highest:
            highest = it.response
        if it.response > response and it.response >= it.gate:
            alone = max(alone, it.beside(response))
        risen = it.rise + it.gauge.air.followed - SPREAD
        if risen > sudden_rise_alone:
            sudden_rise_alone = risen

    quick_counts = quick >= (_GATE_CLOSES_AT * gate if was_open else gate)
    return Evidence(
        readers=readers,
        voters=voters,
        calm_readers=calm_readers,
        quick=quick,
        response=response,
        highest=highest,
        alone=alone,
        above_usual=above_usual,
        sudden_rise=sudden_rise,
        sudden_rise_alone=sudden_rise_alone,
        gate=gate,
        quick_counts=quick_counts,
        gate_open=quick_counts or plain > 0,
        believed=believed,
        warm_up_left_s=_until_half_are_warm(voters) if is_warming else 0.0,
    )


def _elect(readers: Sequence[Reading]) -> Sequence[Reading]:
    voters = [it for it in readers if it.health.trust == "sound"]
    if len(voters) == 1:  # No majority is left against a sensor that disagrees.
        voters += [it for it in readers if it.fault == "disagrees"]
    return voters or readers


def _until_half_are_warm(voters: Sequence[Reading]) -> float:
    return median_low([it.warming.left_s if it.warming else 0.0 for it in voters])


class GroupState(Struct, frozen=True, gc=False, kw_only=True):
    """All that is known of the sensors of one type."""

    sensors: Sequence[Condition]
    evidence: Evidence | None
    """None while no sensor gives a reading."""
    is_falling: bool
    """Some reader is falling as fast as a cooling element does, or may be, under an ADC's floor."""
    is_fresh: bool
    """It is of this very frame. In most of a heater cycle, that of an earlier one stands."""
    stands_for_s: float
    """The time before this frame that it must answer for, at a slow pace or in a heater cycle."""
    is_awaited: bool
    """It has had no sample since the start, or since the power came on."""
    warm_up_left_s: float
    """A type that has lost its sensors keeps nobody waiting."""
    heater_faults: tuple[str, ...] = ()
    """In full, such as `mq7_1:uncycled`. They cost a sensor none of its trust."""
    stays_hot: bool = False
    """Their heaters should be cycled, and no reader shows that its own is."""
    swings: bool = False
    """A cycle has been found in their values, which as they came say nothing of the gas."""
    may_be_swing: bool = False
    """Their heaters may be cycled, and it is too soon to know."""

    @property
    def changing_heat(self) -> bool:
        """They may be passing through clean air, as heaters do that cool or have just come on."""
        return self.is_falling or self.warm_up_left_s > WARM_UP_S - SWITCH_ON_S

    @property
    def gate_open(self) -> bool:
        return self.evidence is not None and self.evidence.gate_open

    @property
    def believed(self) -> bool:
        return self.evidence is not None and self.evidence.believed

    @property
    def voters(self) -> Sequence[Condition]:
        """Those that vote or, while none does, those that would."""
        return self.evidence.voters if self.evidence else self.sensors


class BoardEvidence(Struct, frozen=True, gc=False, kw_only=True):
    """The summaries here are of the types in use. Others are only shown."""

    groups: Mapping[str, GroupState]
    sensors: tuple[Condition, ...]
    """In the order of a frame."""
    weather: Weather
    """The latest values that there have been."""
    faults: tuple[str, ...]
    blind: bool
    """No sensor gives a reading."""
    believed: bool
    """Some sensor could show that there is no gas."""
    awaited: bool
    """Some type has yet to give its first sample."""
    past_gate: bool
    """Some gate is open."""
    warm_up_left_s: float

    def gate_open_on(self, kinds: Iterable[str]) -> bool:
        """Whether the gate of any of these types is open. They need not all be fitted."""
        return any(self.groups[kind].gate_open for kind in kinds if kind in self.groups)

    def observation(self) -> Observation:
        """What a model is shown."""
        responses, voted, volts = {}, {}, {}
        for kind, group in self.groups.items():
            if evidence := group.evidence:
                voted[kind] = evidence.response
                responses[kind] = tuple([it.response for it in evidence.voters])
                volts[kind] = tuple([_standard_volts(it.log_g) for it in evidence.voters])
        return Observation(responses, voted, volts, self.past_gate, *self.weather)


class RawEvidence(BoardEvidence, frozen=True, gc=False, kw_only=True):
    """Of values that have no known scale, and so no baseline or gate."""

    rows: Mapping[str, tuple[float, ...]]

    def observation(self) -> Observation:
        means = {kind: sum(row) / len(row) for kind, row in self.rows.items()}
        return Observation(self.rows, means, self.rows, self.past_gate, *self.weather)


def _standard_volts(log_g: float) -> float:
    return NOMINAL_SUPPLY_V * fraction_of(log_g, DEFAULT_LOAD_KOHM)
