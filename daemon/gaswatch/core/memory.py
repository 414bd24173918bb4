"""What a detector must remember across a restart."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaswatch.core.events import Basis, Level, TestResult
from gaswatch.core.frames import Channel, Heater
from gaswatch.core.heaters import is_read_cool

# Checked on loading, so that a file that is damaged but still parses cannot blind the detector.
_LogG = Annotated[float, Meta(gt=-20, lt=20)]
_Positive = Annotated[float, Meta(gt=0)]
_Amount = Annotated[float, Meta(ge=0)]
_Share = Annotated[float, Meta(ge=0, le=1)]
LastingFault = Literal["failed", "numb", "disagrees", "weak", "shifted"]
"""Nothing would show these again after a restart, so they are stored."""


class StoredBaseline(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """One sensor's clean air. `conditioning.baseline` and `usual_air` explain the values."""

    ambient: _LogG
    low: _LogG
    usual: _LogG
    reference: _LogG
    noise: float = 0.0
    age_s: _Amount = 0.0
    """The quiet time since `usual` was started."""
    quiet_air: tuple[_LogG, ...] = ()
    """Samples of `ambient` from the last weeks of that time."""
    settled: _LogG | None = None
    """What `usual` settled on in its first weeks."""
    usual_log_humidity: _LogG | None = None
    in_gas_s: _Amount = 0.0
    """How long its gate has been open."""
    zeroed: bool = False
    """Someone has said that the air was clean."""
    on_floor: bool = False
    """Its clean air has only been seen on an ADC's floor."""
    guessed_from: _LogG | None = None
    """In its first warm-up, the log_g from which all this is guessed."""
    fallen_to: _LogG | None = None
    """The lowest log_g of a sensor that is `cold`."""
    stuck_at: float | None = None
    """The value of one that is `stuck`."""
    left: tuple[_LogG, _Amount] | None = None
    """Its latest log_g, and how long it had been heated by then."""

    @classmethod
    def at(cls, log_g: float, *, zeroed: bool, noise: float = 0.0) -> "StoredBaseline":
        """A baseline that knows no air but this."""
        return cls(
            ambient=log_g, low=log_g, usual=log_g, reference=log_g, noise=noise, zeroed=zeroed
        )


class Span(Struct, frozen=True, forbid_unknown_fields=True):
    """What each sensor did in a known gas. Corrections are derived, so they suit any model."""

    gas: str
    ppm: _Positive
    responses: dict[str, _Positive]
    run_s: float = 0.0
    """The detector's running time when it was made."""
    time: float | None = None
    """Seconds since 1970. Spans of the first release have no date."""
    confirmed: bool = False
    """Someone was asked about it, and insisted."""


Outcome = Literal[
    # With a known gas. One that is `unclear` says nothing about the sensor.
    "pass", "fail", "swapped", "high", "other_gas", "unclear",
    # In a response check, it has `reached` the response of its alarm or only `answered`.
    "reached", "answered",
    # In either. It is `silent` with a known gas only if all the others are too.
    "silent", "unread",
]  # fmt: skip


class SensorResult(Struct, frozen=True, forbid_unknown_fields=True):
    """How one sensor did in a gas test."""

    response: float
    """As measured, with no correction."""
    ppm: float | None
    """What it read. None in a response check, or if it is not there for this gas."""
    rise_s: float | None
    """From the start of the gas to nine tenths of the response."""
    outcome: Outcome


NOT_TESTED = SensorResult(0.0, None, None, "unread")
_RESULTS: dict[Outcome, TestResult] = {
    "fail": "failed",
    "swapped": "failed",
    "answered": "failed",
    "high": "too_high",
    "unclear": "inconclusive",
    "silent": "failed",
    "unread": "partial",
}
"""The first that any sensor has is the result of the whole test."""


class GasTestRecord(Struct, frozen=True, forbid_unknown_fields=True):
    gas: str
    ppm: _Positive | None
    """None for a response check."""
    results: dict[str, SensorResult]
    run_s: float = 0.0
    time: float | None = None
    looks_like: str | None = None
    """The gas whose sensors answered instead."""

    @property
    def result(self) -> TestResult:
        outcomes = {result.outcome for result in self.results.values()}
        if self.looks_like:
            return "other_gas"
        if outcomes <= {"silent", "unread"}:
            return "no_response"
        return next((result for it, result in _RESULTS.items() if it in outcomes), "passed")

    @property
    def passed(self) -> bool:
        return self.result in ("passed", "partial")


class Onset(Struct, frozen=True, forbid_unknown_fields=True):
    """How a level that is in force was first announced."""

    level: Level
    ppm: float | None
    since: str
    reason: str
    basis: Basis | None = None


class Memory(Struct, frozen=True, forbid_unknown_fields=True):
    """Sensors are keyed by `memory_key`. Entries for sensors that are not fitted are kept."""

    baselines: dict[str, StoredBaseline] = {}
    spans: tuple[Span, ...] = ()
    """Oldest first."""
    lasting_faults: dict[str, LastingFault] = {}
    alarms: dict[str, Level] = {}
    over_range: tuple[str, ...] = ()
    """The gases that have passed their sensors' range since the air was last nearly clean."""
    co_exposure: _Share = 0.0
    run_s: _Amount = 0.0
    """How long the detector has run in all, on the frames' clock."""
    time: float | None = None
    """The date of its latest frame, in seconds since 1970."""
    gas_tests: tuple[GasTestRecord, ...] = ()
    """Oldest first."""
    co_minutes: tuple[tuple[_Amount, _Amount], ...] = ()
    """For the last 8 hours, oldest first: each minute's ppm × seconds, and seconds watched."""
    unwatched_share: _Share = 0.0
    """Of the last hours, in which the board was warming or silent."""
    onsets: dict[str, Onset] = {}
    """By gas. The daemon keeps these, so that a restart announces the same alarm again."""
    witnesses: dict[str, tuple[str, ...]] = {}
    """By each gas whose level stands, the sensors that have seen it."""
    moment: bytes | None = None
    """What the detector was in the middle of: see `moment.py`. Only a brief restart uses it."""


def memory_key(channel: Channel, heater: Heater) -> str:
    """A sensor that is read cool has another resistance and curve, so it is remembered apart."""
    return f"{channel.name}@cycled" if is_read_cool(channel, heater) else channel.name
