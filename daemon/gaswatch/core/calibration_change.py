"""A change to what a detector knows of its sensors, whether it is running or stored."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.conditioning import health
from gaswatch.core.conditioning.health import Sign
from gaswatch.core.events import CalibrationChange
from gaswatch.core.frames import Channel
from gaswatch.core.memory import NOT_TESTED, GasTestRecord, Memory, Span, StoredBaseline
from gaswatch.errors import UserError

_SPAN_LIFTS_BY = 0.15
"""The most that a span raises usual air. A day's swing in a room is within it."""
_MOST_GAS_TESTS = 20
"""For each gas, and as many response checks, so that neither can push out the other."""


class Calibration(Struct, frozen=True):
    action: Literal["zero", "span", "undo", "replace", "gas-test"]
    baselines: dict[str, StoredBaseline] = {}
    span: Span | None = None
    gas_test: GasTestRecord | None = None
    sensor: str | None = None
    """The name of the one that has been replaced."""
    gas: str | None = None
    ppm: float | None = None
    time: float | None = None
    """With `gas` and `ppm`, which span to undo. The latest that fits those given is taken."""
    left_out: tuple[str, ...] = ()
    advice: str = ""
    excused: tuple[str, ...] = ()
    """The sensors that the vote has faulted for nothing but a test's uneven gas."""

    def apply(
        self, memory: Memory, time_s: float = 0.0, date: float | None = None
    ) -> tuple[Memory, CalibrationChange]:
        """A span or a test bears `date`, or else that of `memory`."""
        subject: Span | GasTestRecord | None = None
        # What the detector was in the middle of goes by the calibration that it had.
        memory = replace(memory, moment=None)
        memory = _noted(memory, dict.fromkeys(self.excused, "uneven_gas"))
        if self.action == "undo":
            subject = self._span_to_undo(memory)
            memory = replace(memory, spans=tuple(it for it in memory.spans if it is not subject))
        elif self.sensor:
            memory = _without_sensor(memory, self.sensor)
        elif subject := self.span or self.gas_test:
            memory = _with_proof(
                memory, replace(subject, run_s=memory.run_s, time=date or memory.time)
            )
        elif self.action == "zero":
            # A zero says where clean air is. Only gas can show that a sensor responds.
            memory = _noted(memory, dict.fromkeys(self.baselines, "zeroed"))
            memory = replace(memory, baselines=memory.baselines | self.baselines)
        change = CalibrationChange(
            time_s=time_s,
            action=self.action,
            gas=subject.gas if subject else None,
            ppm=subject.ppm if subject else None,
            sensor=self.sensor,
            passed=self.gas_test.passed if self.gas_test else None,
            left_out=self.left_out,
            advice=self.advice,
            result=self.gas_test.result if self.gas_test else None,
        )
        return memory, change

    def _span_to_undo(self, memory: Memory) -> Span:
        for span in reversed(memory.spans):
            dated = self.time is None or abs(self.time - (span.time or 0.0)) < 1
            if self.gas in (None, span.gas) and self.ppm in (None, span.ppm) and dated:
                return span
        if self.gas or self.ppm or self.time is not None:
            raise UserError("there is no such span. It may have been undone already.")
        raise UserError("there is no span calibration to undo.")


def _with_proof(memory: Memory, proof: Span | GasTestRecord) -> Memory:
    if isinstance(proof, Span):
        baselines = {
            key: _spanned(air) if key in proof.responses else air
            for key, air in memory.baselines.items()
        }
        memory = replace(memory, spans=(*memory.spans, proof), baselines=baselines)
        return _noted(memory, dict.fromkeys(proof.responses, "passed_test"))
    tests = (*memory.gas_tests, proof)
    alike = [it for it in tests if it.gas == proof.gas and bool(it.ppm) == bool(proof.ppm)]
    kept = tuple(it for it in tests if it not in alike[:-_MOST_GAS_TESTS])
    return _noted(replace(memory, gas_tests=kept), _signs_of(proof))


def _spanned(air: StoredBaseline) -> StoredBaseline:
    """A span is measured against today's air, so that should be the scale from now on.

    But today's air may hold slow gas. So usual air is lifted only a little, and all spans together
    take it no further above the last zero than one does.
    """
    usual = min(air.ambient, air.usual + _SPAN_LIFTS_BY, air.reference + _SPAN_LIFTS_BY)
    if usual <= air.usual:
        return replace(air, low=air.ambient)
    return replace(
        air,
        low=air.ambient,
        usual=usual,
        quiet_air=tuple(max(sample, usual) for sample in air.quiet_air),
        settled=None if air.settled is None else max(air.settled, usual),
    )


def _signs_of(test: GasTestRecord) -> dict[str, Sign]:
    """Only beside one of its type that passed is a sensor to blame, and not perhaps the gas."""
    kinds = {key: Channel(key.partition("@")[0]).sensor_type for key in test.results}
    passed = [key for key, result in test.results.items() if result.outcome == "pass"]
    signs: dict[str, Sign] = dict.fromkeys(passed, "passed_test")
    for key, result in test.results.items():
        if result.outcome in ("fail", "swapped"):
            to_blame = result.outcome == "swapped" or any(kinds[it] == kinds[key] for it in passed)
            signs[key] = "failed_test" if to_blame else "all_read_low"
    return signs


def _noted(memory: Memory, signs: dict[str, Sign]) -> Memory:
    faults = dict(memory.lasting_faults)
    for key, sign in signs.items():
        before = faults.pop(key, None)
        if after := health.after((before,) if before else (), sign):
            faults[key] = after[0]
    return replace(memory, lasting_faults=faults)


def _without_sensor(memory: Memory, name: str) -> Memory:
    gone = (name, f"{name}@cycled")
    if not any(key in memory.baselines for key in gone):
        known = ", ".join(dict.fromkeys(key.partition("@")[0] for key in memory.baselines))
        raise UserError(f"nothing is stored for a sensor {name!r}. These have: {known or 'none'}.")
    spans = [
        replace(span, responses={k: it for k, it in span.responses.items() if k not in gone})
        for span in memory.spans
    ]
    # Its row stays, or a test that it failed would turn into a pass.
    tests = [
        replace(test, results=test.results | {k: NOT_TESTED for k in gone if k in test.results})
        for test in memory.gas_tests
    ]
    return replace(
        memory,
        baselines={key: it for key, it in memory.baselines.items() if key not in gone},
        lasting_faults={key: it for key, it in memory.lasting_faults.items() if key not in gone},
        witnesses={
            gas: tuple(key for key in keys if key not in gone)
            for gas, keys in memory.witnesses.items()
        },
        spans=tuple(span for span in spans if span.responses),
        gas_tests=tuple(test for test in tests if {*test.results.values()} != {NOT_TESTED}),
    )
