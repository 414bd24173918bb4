"""What calibration has shown about a board's sensors, and what is still asked of their owner."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.assessment.rules import FAR_PAST_WEATHER
from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.clean_air import DAMP_SPELL, DAY_S
from gaswatch.core.conditioning.evidence import GroupState
from gaswatch.core.conditioning.reading import Condition
from gaswatch.core.events import LastTest, Proof
from gaswatch.core.memory import GasTestRecord, Memory, Outcome, Span

PROOF_LASTS_S = 180 * DAY_S
PASS_SHARE = 0.5
"""A sensor passes a gas test if it reads this much of the gas, as is usual for a bump test."""

# The real under-heated MQ-4 needs 60 to 100 times the gas that its datasheet says. The MQ-7 is
# given as much, since no real one has been measured.
_DULLEST = 100.0
_ZERO_DUE_SHARE = 0.6  # Of the way to a warning. A damp spell on top of it covers the rest.


class TypeProof(Struct, frozen=True, kw_only=True):
    """What is known of the sensors of one type, for one gas."""

    proof: Proof
    untested: bool
    """Their curve is a datasheet's, and no recent test has borne it out."""
    dullest: float
    """How many times more gas there may be than the curve says."""
    guessed: bool
    """Some voter's clean air is only a guess."""
    unconfirmed: tuple[str, ...]
    """Those whose first air may well have been gas. No figure is given until a zero."""


class Proofs(Struct, frozen=True, kw_only=True):
    """The same for a whole board. Sensors are given by name."""

    by_type: Mapping[tuple[str, str], TypeProof]
    """By gas and type."""
    by_gas: dict[str, Proof]
    last_test: dict[str, LastTest]
    confirm_air: tuple[str, ...]
    settling: tuple[str, ...]
    zero_due: tuple[str, ...]


class _Shown(NamedTuple):
    outcome: Outcome
    age_s: float


_NEVER = _Shown("unread", math.inf)


def proofs_of(
    groups: Mapping[str, GroupState], coverage: Coverage, memory: Memory, lasts_s: float
) -> Proofs:
    """`memory` has the spans and the tests, and the present time."""
    by_type, by_gas, last_test = {}, {}, {}
    for gas in coverage.gases:
        kinds = coverage.types_watching(gas)
        for kind in kinds:
            proof = _proof(gas, groups[kind], memory, lasts_s)
            by_type[gas, kind] = _type_proof(proof, kind, groups[kind].voters, coverage)
        by_gas[gas] = by_type[gas, kinds[0]].proof if kinds else "none"
        sensors = [it for kind in kinds for it in groups[kind].sensors]
        if last := _last_test(gas, sensors, memory, lasts_s):
            last_test[gas] = last
    watchers = {it.name: it for _, kind in coverage.watching for it in groups[kind].sensors}
    gauges = {name: it.gauge for name, it in watchers.items() if it.gauge}
    return Proofs(
        by_type=by_type,
        by_gas=by_gas,
        last_test=last_test,
        confirm_air=tuple(name for it in by_type.values() for name in it.unconfirmed),
        settling=tuple(name for name, it in gauges.items() if it.air.settling),
        zero_due=tuple(
            name
            for name, it in gauges.items()
            if it.air.lasting_rise >= _ZERO_DUE_SHARE * _warns_at(it.calibration.warning_response)
        ),
    )


def _warns_at(warning_response: float) -> float:
    """How far above its usual air a sensor may warn, by its plain reading or an early warning."""
    return min(max(warning_response, DAMP_SPELL), FAR_PAST_WEATHER)


def _type_proof(
    proof: Proof, kind: str, voters: Sequence[Condition], coverage: Coverage
) -> TypeProof:
    untested = coverage.assumed and proof != "tested"
    gauges = {it.name: it.gauge for it in voters if it.gauge}
    corrected = [it for it in gauges.values() if it.calibration.correction]
    if proof == "none" and coverage.gated:
        dullest = math.inf  # Nobody knows how much gas there was in the first air.
    elif untested:
        dullest = _DULLEST
    elif coverage.assumed and len(corrected) < len(voters):
        dullest = 1 / PASS_SHARE
    else:
        dullest = 1.0
    unusual = [name for name, it in gauges.items() if it.air.is_unusual_for(sensor_type(kind))]
    return TypeProof(
        proof=proof,
        untested=untested,
        dullest=dullest,
        guessed=any(it.guessed for it in voters),
        unconfirmed=tuple(unusual) if proof == "none" else (),
    )


def _proof(gas: str, group: GroupState, memory: Memory, lasts_s: float) -> Proof:
    """The least that holds for every sensor that votes. A response check proves nothing."""
    latest = _latest(gas, memory, with_checks=False)
    shown = [latest.get(sensor.key, _NEVER) for sensor in group.voters]
    # One that has failed has lost its vote, but its test was no pass for that.
    shown += [latest[it.key] for it in group.sensors if it.fault == "failed" and it.key in latest]
    if all(it.outcome == "pass" for it in shown):
        return "tested" if max(it.age_s for it in shown) < lasts_s else "overdue"
    zeroed = all(sensor.gauge and sensor.gauge.air.zeroed for sensor in group.voters)
    return "zeroed" if zeroed else "none"


def _last_test(
    gas: str, fitted: Sequence[Condition], memory: Memory, lasts_s: float
) -> LastTest | None:
    sensors = [it for it in fitted if it.health.trust != "blind"] or fitted
    latest = _latest(gas, memory, with_checks=True)
    shown = [latest.get(sensor.key, _NEVER) for sensor in sensors]
    outcomes = {it.outcome for it in shown}
    has_failed = any(it.fault in ("failed", "weak") for it in sensors)
    if has_failed or outcomes - {"pass", "reached", "unread"}:
        return "not_passed"
    if "reached" not in outcomes or "unread" in outcomes:
        return None
    return "responded" if max(it.age_s for it in shown) < lasts_s else "check_due"


def _latest(gas: str, memory: Memory, *, with_checks: bool) -> dict[str, _Shown]:
    """By sensor, its last span or test that said anything about it."""
    proofs: list[Span | GasTestRecord] = [*memory.gas_tests, *memory.spans]
    latest: dict[str, _Shown] = {}
    for proof in sorted(proofs, key=lambda it: it.run_s):
        if proof.gas == gas and (proof.ppm or with_checks):
            # Time with the power off counts too, where there are dates to show it.
            by_date_s = memory.time - proof.time if memory.time and proof.time else 0.0
            age_s = max(memory.run_s - proof.run_s, by_date_s)
            if isinstance(proof, Span):
                latest |= dict.fromkeys(proof.responses, _Shown("pass", age_s))
                continue
            for key, result in proof.results.items():
                if result.outcome not in ("unclear", "unread"):
                    latest[key] = _Shown(result.outcome, age_s)
    return latest
