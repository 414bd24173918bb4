"""What the detector reports. Every `time_s` is on the frames' clock."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from gaswatch.core.catalog import GAS_NAMES, Lookalike

Status = Literal["warming", "ok", "degraded", "fault"]
Level = Literal["clear", "warning", "alarm", "critical"]
Proof = Literal["none", "zeroed", "tested", "overdue"]
"""What is known of a gas's sensors: nothing; that they have seen clean air; that they have
answered a known gas; or that they did so too long ago."""
Basis = Literal["held", "forecast", "clean_air_doubt", "untested", "one_sensor", "adc_limit"]
"""Why a level is higher than the published ppm alone would make it."""
LastTest = Literal["responded", "check_due", "not_passed"]
"""What a proof leaves unsaid: that the sensors reached their alarm in a response check; that they
did so too long ago; or that one of them did not pass its latest test or check."""
TestResult = Literal[
    "passed", "partial", "failed", "too_high", "no_response", "other_gas", "inconclusive"
]
"""`partial` is a pass in which some sensor gave no reading."""
TestPhase = Literal["waiting", "apply", "measuring", "clearing", "done", "stopped"]

LEVELS: tuple[Level, ...] = ("clear", "warning", "alarm", "critical")
"""In rising order of danger."""


def is_below(level: Level, other: Level) -> bool:
    return LEVELS.index(level) < LEVELS.index(other)


class SensorState(Struct, frozen=True, gc=False):
    name: str
    fraction: float | None
    """Of the supply, across the load resistor."""
    response: float | None
    gate: float | None
    """The response at which it counts as gas."""
    fault: str | None


class CoAverages(Struct, frozen=True, gc=False):
    """The least that each mean can be, whatever went unwatched. None if all of it did."""

    twa_ppm: float | None
    """Over 8 hours."""
    stel_ppm: float | None
    """Over 15 minutes."""
    watched: float
    """The share of the 8 hours."""


class State(Struct, frozen=True, kw_only=True):
    """The present reading. A ppm that is not known is None, never 0."""

    time_s: float
    status: Status
    gas: str
    ppm: Mapping[str, float | None]
    ppm_range: Mapping[str, tuple[float, float] | None]
    over_range: tuple[str, ...]
    """The gases that are above their sensors' range."""
    calibration: Literal["datasheet", "span", "trained"]
    faults: tuple[str, ...]
    sensors: tuple[SensorState, ...]
    alarms: dict[str, Level]
    co_exposure: float
    """The share of the alarm dose that has built up, from 0 to 1."""
    warm_up_left_s: float
    proof: dict[str, Proof] = {}
    alarm_basis: dict[str, Basis] = {}
    unwatched: tuple[str, ...] = ()
    """The gases that the board has no sensor for."""
    spans: Mapping[str, tuple[tuple[float, float | None], ...]] = {}
    """By gas, the ppm and the date of each."""
    co_averages: CoAverages = CoAverages(None, None, 0.0)
    confirm_air: tuple[str, ...] = ()
    """The sensors whose first air was so conductive that someone must confirm it as clean."""
    last_test: dict[str, LastTest] = {}
    settling: tuple[str, ...] = ()
    """The sensors that are still learning their usual air."""
    zero_due: tuple[str, ...] = ()
    """The sensors whose clean air has risen so far that it may end in a warning."""


Trigger = Literal[
    # The ppm is `below` the warning, has reached a `threshold`, or has `lasted` above the warning.
    "below", "threshold", "lasted", "over_range",
    # The `dose` is full, or the mean over 15 minutes (`stel`) or 8 hours (`twa`) is too high.
    "dose", "stel", "twa",
    # The level was stored.
    "restart",
]  # fmt: skip


class Reason(Struct, frozen=True):
    """Why a gas is at its level. `formats.reason_text` puts it into words."""

    trigger: Trigger
    limit_ppm: float | None = None
    """The setting that the trigger goes by."""
    seconds: float | None = None
    """How long the ppm has `lasted`."""
    standard: str | None = None
    """Whose `dose` it is. None for a curve of the user's own."""
    basis: Basis | None = None
    """Where there is one, it stands in place of the trigger, which the ppm does not meet."""
    slow: bool = False
    """Only the plain reading shows so much."""
    warming: bool = False
    named: str | None = None
    """What the response was called, if not this gas."""
    lookalikes: tuple[Lookalike, ...] = ()
    after_test: bool = False
    """The level began in a gas test, and has outlasted it."""


class Alarm(Struct, frozen=True, kw_only=True):
    time_s: float
    gas: str
    level: Level
    previous: Level | None
    """None when this only announces the level after a start, and nothing has changed."""
    ppm: float | None
    reason: Reason
    test: bool = False
    """It is for the gas of a test that is running."""


class FaultChange(Struct, frozen=True):
    time_s: float
    fault: str
    active: bool


class CalibrationChange(Struct, frozen=True, kw_only=True):
    time_s: float
    action: Literal["zero", "span", "undo", "replace", "gas-test"]
    gas: str | None = None
    ppm: float | None = None
    sensor: str | None = None
    passed: bool | None = None
    left_out: tuple[str, ...] = ()
    """The sensors that it could not measure."""
    advice: str = ""
    result: TestResult | None = None

    @property
    def summary(self) -> str:
        level = f"{self.ppm or 0:,g} ppm {GAS_NAMES.get(self.gas or '', self.gas)}"
        done = {
            "zero": "clean air is stored",
            "span": f"the span at {level} is stored",
            "undo": f"the span at {level} is undone",
            "replace": f"the old {self.sensor} is forgotten, and whatever is read next in its "
            "place counts as the new one. Once that is warm, calibrate zero and test it with gas",
            "gas-test": "the gas test is stored",
        }[self.action]
        if self.left_out:
            done += f", but not for {', '.join(self.left_out)}, which gave no usable reading"
        return f"{done}. {self.advice}" if self.advice else done


Event = State | Alarm | FaultChange | CalibrationChange
