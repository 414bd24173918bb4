"""The detector's events as MQTT payloads: see docs/mqtt.md."""

import math
import os
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from gaswatch.core.events import (
    Alarm,
    Basis,
    Event,
    FaultChange,
    LastTest,
    Level,
    Proof,
    State,
    Status,
    TestPhase,
    TestResult,
)
from gaswatch.core.faults import SourceKind, describe
from gaswatch.core.frames import FRAME_INTERVAL_S, NOMINAL_SUPPLY_V, Heater
from gaswatch.formats.reason_text import reason_text
from gaswatch.formats.timestamps import iso_time

TOPIC_ROOT = "gaswatch"

ActionSource = Literal["button", "mqtt", "local"]


class SensorPayload(Struct, gc=False):
    volts: float | None
    """Across the load resistor, scaled to a 5 V supply."""
    response: float | None
    gate: float | None
    fault: str | None


class SpanPayload(Struct, gc=False):
    ppm: float
    time: str | None


class GasTestPayload(Struct, gc=False):
    gas: str
    ppm: float | None
    """None for a response check."""
    phase: TestPhase
    left_s: int
    relay: bool = False


class StatePayload(Struct):
    time: str
    status: Status
    gas: str
    ppm: dict[str, float | None]
    ppm_range: dict[str, tuple[float, float] | None]
    over_range: bool
    calibration: Literal["datasheet", "span", "trained"]
    faults: tuple[str, ...]
    sensors: dict[str, SensorPayload]
    alarms: dict[str, Level]
    co_exposure: float
    warm_up_left_s: int
    over_range_gases: tuple[str, ...] = ()
    hushed: bool = False
    testing: bool = False
    proof: dict[str, Proof] = {}
    hush_left_s: int = 0
    test_left_s: int = 0
    alarm_basis: dict[str, Basis] = {}
    unwatched: tuple[str, ...] = ()
    spans: dict[str, list[SpanPayload]] = {}
    co_twa_ppm: float | None = None
    co_stel_ppm: float | None = None
    co_watched: float = 0.0
    gas_test: GasTestPayload | None = None
    co_hush_used: bool = False
    confirm_air: tuple[str, ...] = ()
    last_test: dict[str, LastTest] = {}
    settling: tuple[str, ...] = ()
    zero_due: tuple[str, ...] = ()


class AlarmPayload(Struct):
    level: Level
    ppm: float | None
    since: str
    reason: str
    test: bool = False
    basis: Basis | None = None
    """What `reason` goes by, if not the ppm."""


class EventPayload(Struct, tag_field="kind"):
    id: str
    time: str


class AlarmEvent(EventPayload, tag="alarm"):
    gas: str
    level: Level
    previous: Level
    ppm: float | None
    reason: str
    test: bool = False


class FaultEvent(EventPayload, tag="fault"):
    fault: str
    active: bool
    description: str


class CalibrationEvent(EventPayload, tag="calibration"):
    action: str
    gas: str | None
    ppm: float | None
    sensor: str | None = None
    passed: bool | None = None
    result: TestResult | None = None


class ActionEvent(EventPayload, tag="action"):
    action: Literal["hush", "hush_end", "test"]
    source: ActionSource
    test: bool
    reason: str = ""
    """Why a hush has ended."""
    buzzer: bool = True
    """Whether the detector has one."""


class InfoPayload(Struct):
    """What does not change from frame to frame."""

    version: str
    firmware: str | None
    heater: Heater
    sensors: tuple[str, ...]
    gases: tuple[str, ...]
    thresholds: dict[str, dict[str, Any]]
    """By gas, for each that has an alarm."""
    interval_s: float = FRAME_INTERVAL_S
    unwatched: tuple[str, ...] = ()
    source: SourceKind | None = None
    buzzer: bool = True
    buzzer_gpio: int | None = None


AnyEvent = AlarmEvent | FaultEvent | CalibrationEvent | ActionEvent
Payload = StatePayload | AlarmPayload | EventPayload


def topic(name: str, subtopic: str) -> str:
    return f"{TOPIC_ROOT}/{name}/{subtopic}"


def new_event_id() -> str:
    return os.urandom(16).hex()


def messages_for(
    event: Event, wall_time: float, new_id: Callable[[], str]
) -> list[tuple[str, Payload]]:
    """The subtopics and payloads that announce an event."""
    time = iso_time(wall_time)
    if isinstance(event, State):
        return [("state", _state(event, time))]
    if isinstance(event, Alarm):
        return _alarm_messages(event, time, new_id)
    if isinstance(event, FaultChange):
        description = describe(event.fault)
        return [("event", FaultEvent(new_id(), time, event.fault, event.active, description))]
    calibrated = CalibrationEvent(
        id=new_id(),
        time=time,
        action=event.action,
        gas=event.gas,
        ppm=event.ppm,
        sensor=event.sensor,
        passed=event.passed,
        result=event.result,
    )
    return [("event", calibrated)]


def _alarm_messages(
    alarm: Alarm, time: str, new_id: Callable[[], str]
) -> list[tuple[str, Payload]]:
    ppm, reason = published_ppm(alarm.ppm), reason_text(alarm)
    in_force = AlarmPayload(
        level=alarm.level,
        ppm=ppm,
        since=time,
        reason=reason,
        test=alarm.test,
        basis=alarm.reason.basis,
    )
    messages: list[tuple[str, Payload]] = [(f"alarm/{alarm.gas}", in_force)]
    if alarm.previous is not None:
        change = AlarmEvent(
            id=new_id(),
            time=time,
            gas=alarm.gas,
            level=alarm.level,
            previous=alarm.previous,
            ppm=ppm,
            reason=reason,
            test=alarm.test,
        )
        messages.append(("event", change))
    return messages


def published_ppm(ppm: float | None) -> float | None:
    return None if ppm is None else _three_figures(ppm)


def _three_figures(ppm: float) -> float:
    """More would claim a precision that no such sensor has."""
    if ppm < 10:
        return round(ppm, 1) if ppm else 0
    unit: int = 10 ** (int(math.log10(ppm)) - 2) if ppm >= 1000 else 1
    return round(ppm / unit) * unit


def _state(state: State, time: str) -> StatePayload:
    # round(x * 1000) / 1000 is several times quicker than round(x, 3), and this runs every frame.
    sensors = {
        sensor.name: SensorPayload(
            sensor.fraction and round(sensor.fraction * NOMINAL_SUPPLY_V * 1000) / 1000,
            sensor.response and round(sensor.response * 1000) / 1000,
            sensor.gate and round(sensor.gate * 1000) / 1000,
            sensor.fault,
        )
        for sensor in state.sensors
    }
    averages = state.co_averages
    return StatePayload(
        time=time,
        status=state.status,
        gas=state.gas,
        ppm={gas: published_ppm(ppm) for gas, ppm in state.ppm.items()},
        ppm_range={
            gas: span and (_three_figures(span[0]), _three_figures(span[1]))
            for gas, span in state.ppm_range.items()
        },
        over_range=bool(state.over_range),
        calibration=state.calibration,
        faults=state.faults,
        sensors=sensors,
        alarms=state.alarms,
        co_exposure=round(state.co_exposure * 1000) / 1000,
        warm_up_left_s=round(state.warm_up_left_s),
        over_range_gases=state.over_range,
        proof=state.proof,
        alarm_basis=state.alarm_basis,
        unwatched=state.unwatched,
        spans={
            gas: [SpanPayload(ppm, iso_time(date) if date else None) for ppm, date in spans]
            for gas, spans in state.spans.items()
        },
        co_twa_ppm=published_ppm(averages.twa_ppm),
        co_stel_ppm=published_ppm(averages.stel_ppm),
        co_watched=round(averages.watched * 1000) / 1000,
        confirm_air=state.confirm_air,
        last_test=state.last_test,
        settling=state.settling,
        zero_due=state.zero_due,
    )
