"""The two answers for a detector: is the air safe, and is it working? Doubt is never safety."""

import math
from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import astuple, replace

from gaswatch.core.catalog import CO
from gaswatch.core.events import LEVELS, Level, Proof
from gaswatch.core.faults import BLINDING, Place
from gaswatch.core.model import NO_GAS
from gaswatch.fleet import wording
from gaswatch.fleet.gas_test_text import BEFORE_A_TEST, before_a_check, prompt_text, running_label
from gaswatch.fleet.readings import (
    Figure,
    GasDetail,
    basis_of,
    basis_text,
    figure_of,
    gas_detail,
    unknown_text,
)
from gaswatch.fleet.remote_detector import EVENT_DECODER, RemoteDetector
from gaswatch.formats.payloads import AlarmPayload, InfoPayload, StatePayload
from gaswatch.formats.words import STANDARD_NAMES, gas_name, listed

Air = Literal["critical", "alarm", "warning", "unknown", "gas", "clear"]
Health = Literal["offline", "silent", "fault", "waiting", "degraded", "warming", "ok"]
"""Both go from worst to best."""

HEALTH_WORDS: dict[Health, str] = {
    "offline": "Offline",
    "silent": "Not reporting",
    "fault": "Not working",
    "waiting": "Waiting for data",
    "degraded": "Needs attention",
    "warming": "Warming up",
    "ok": "Working",
}
HEALTH_ADVICE: dict[Health, str] = {
    "offline": "Its computer has stopped, or has lost the network. Check its power and network.",
    "silent": "Nothing comes from its computer. Check its power and network, then run gaswatch "
    "doctor there.",
    "waiting": "It has sent no reading yet.",
    "warming": "There are no figures until the sensors are warm, but a large leak still alarms.",
}
"""For the kinds of health that no fault explains."""

_AIRS, _HEALTHS = get_args(Air), get_args(Health)
_RAISED_LEVELS = 3
_UNSAFE = "Do not take it to be safe."


class ActiveAlarm(Struct, frozen=True, gc=False):
    gas: str
    level: Level
    live: bool
    """False if this is only what was last heard from a detector that no longer reports."""
    title: str
    advice: str
    since: str | None
    """On the detector's clock. This and `reason` are None until the alarm's own topic agrees."""
    reason: str | None
    rank: int
    """The lowest is the most urgent: by level, with the live first in each, and then tests."""
    basis: str = ""
    """Why the level is higher than the figure."""
    basis_is_news: bool = False
    """Whether `basis` says something that `reason` does not."""
    test: bool = False
    """It is for the gas of a gas test that is still running."""


class Fault(Struct, frozen=True, gc=False):
    code: str
    name: str
    text: str
    """With the remedy."""


class Verdict(Struct, frozen=True):
    air: Air
    air_tone: Air
    """Its colour. Gas that is on its way to a warning has a warning's."""
    air_text: str
    air_note: str
    """What that means and what to do, unless there are `alarms` to say so."""
    health: Health
    health_text: str
    rank: int
    """The lowest is the worst."""
    alarms: tuple[ActiveAlarm, ...]
    """Every gas that is not clear, the most urgent first."""
    unwatched: str
    """In a few words, the gases that it has no sensor for. Nothing else speaks of them."""
    has_buzzer: bool
    trouble: str
    """In a few words, why a gas could go untold: it has died, or is blind. Otherwise empty."""
    live: bool = False
    """Whether its readings are arriving. If not, the fields below are empty."""
    figures: tuple[Figure, ...] = ()
    faults: tuple[Fault, ...] = ()
    proof: dict[str, Proof] = {}
    standings: dict[str, wording.Standing] = {}
    unproven: str = ""
    """`standings` in a few words, while there is a step to remind of."""
    hushed: bool = False
    buzzer: str = ""
    """In a few words, during a hush or a test."""
    gas_test: str = ""
    """In a few words, while one is running."""
    gas_test_prompt: str = ""
    confirm_air: str = ""
    """The request to confirm clean air, while a sensor's first air is in doubt."""
    zero_due: str = ""
    """The request for a zero, while a sensor's clean air is on its way to a warning."""

    @property
    def tests_due(self) -> dict[str, bool]:
        """By gas, whether its last gas test and its last response check are both too old."""
        return {gas: it in ("overdue", "check_due") for gas, it in self.standings.items()}


class Trail(Struct, frozen=True):
    gases: tuple[str, ...]
    sensors: tuple[str, ...]
    points: list[list[float]]
    """As in `RemoteDetector.trail`, but the time is in seconds from now."""


class Detail(Verdict, frozen=True, kw_only=True):
    """With all else that one detector's page shows. A list of many gets only verdicts."""

    name: str
    local: bool
    state: StatePayload | None
    """None unless it is live."""
    info: InfoPayload | None
    gases: list[GasDetail]
    sensors: dict[str, str]
    """Their labels, by name."""
    health_notes: list[str]
    about: list[str]
    """For the technical details."""
    events: list[wording.EventText]
    trail: Trail
    before_a_check: dict[str, tuple[str, ...]]
    """By gas, what to know before a response check."""
    before_a_test: tuple[str, ...]


def judge(detector: RemoteDetector, now: float, place: Place) -> Verdict:
    state, info, unwatched = detector.live_state(now), detector.info, detector.unwatched
    health = _health(detector, state, now)
    health_text = HEALTH_WORDS[health]
    if state and health == "warming":
        health_text += f", {-(-state.warm_up_left_s // 60)} min left"
    alarms = _alarms(detector, state, health)
    air, tone, air_text, note = _raised_air(alarms) if alarms else _calm_air(detector, state)
    urgency = alarms[0].rank if alarms else 3 * _RAISED_LEVELS + _AIRS.index(tone)
    verdict = Verdict(
        air,
        tone,
        air_text,
        note,
        health,
        health_text,
        urgency * len(_HEALTHS) + _HEALTHS.index(health),
        alarms,
        wording.unwatched_label(unwatched),
        info.buzzer if info else True,
        _trouble(health, state),
    )
    if state is None:
        return verdict
    proof = {gas: it for gas, it in state.proof.items() if gas not in unwatched}
    standings = {gas: wording.standing(it, state.last_test.get(gas)) for gas, it in proof.items()}
    source = info.source if info else None
    return replace(
        verdict,
        live=True,
        figures=tuple(figure_of(state, gas) for gas in state.ppm if gas not in unwatched),
        faults=tuple(
            Fault(it, wording.fault_name(it), wording.fault_text(it, place, source))
            for it in state.faults
        ),
        proof=proof,
        standings=standings,
        unproven=wording.unproven_label(standings),
        hushed=state.hushed,
        buzzer=_buzzer_text(state, verdict.has_buzzer),
        gas_test=running_label(state.gas_test) if state.gas_test else "",
        gas_test_prompt=prompt_text(state.gas_test) if state.gas_test else "",
        confirm_air=wording.confirm_air_text(state.confirm_air, place),
        zero_due=wording.zero_due_text(state.zero_due),
    )


def _health(detector: RemoteDetector, state: StatePayload | None, now: float) -> Health:
    if state:
        return state.status
    if detector.offline:
        return "offline"
    return "waiting" if now - detector.expected_since <= detector.stale_s else "silent"


def _trouble(health: Health, state: StatePayload | None) -> str:
    if health in ("offline", "silent", "fault"):
        return HEALTH_WORDS[health]
    blinding = (it for it in (state.faults if state else ()) if it.partition(":")[2] in BLINDING)
    return next(map(wording.fault_name, blinding), "")


def _buzzer_text(state: StatePayload, has_buzzer: bool) -> str:
    if state.testing and not has_buzzer:
        return "Test message sent"
    left_s = state.test_left_s if state.testing else state.hush_left_s
    text = "Testing the buzzer" if state.testing else "Hushed" if state.hushed else ""
    return f"{text}, {wording.duration_text(left_s)} left" if text and left_s > 0 else text


def _alarms(
    detector: RemoteDetector, state: StatePayload | None, health: Health
) -> tuple[ActiveAlarm, ...]:
    alarms, live = [], state is not None
    for gas, level in detector.levels.items():
        if level == "clear":
            continue
        told = detector.alarms.get(gas)
        told = told if told and told.level == level else None
        test = _is_test(gas, told, state, health)
        basis = basis_text(state, gas, level) if state and not test else ""
        is_told = state and told and told.basis and told.basis == basis_of(state, gas, level)
        order = _AIRS.index(level)
        alarm = ActiveAlarm(
            gas=gas,
            level=level,
            live=live,
            title=wording.alarm_title(gas, level, test),
            advice=wording.IN_GAS_TEST if test else wording.advice(gas, level),
            since=told.since if told else None,
            reason=told.reason if told else None,
            rank=2 * _RAISED_LEVELS + order if test else 2 * order + (not live),
            basis=basis,
            basis_is_news=bool(basis and not is_told),
            test=test,
        )
        alarms.append(alarm)
    return tuple(sorted(alarms, key=lambda alarm: alarm.rank))


def _is_test(
    gas: str, told: AlarmPayload | None, state: StatePayload | None, health: Health
) -> bool:
    """The state and the alarm's topic come in either order, and either can end a test."""
    if state is None:  # A detector that has died cannot say that the gas has stayed.
        return health == "waiting" and told is not None and told.test
    if state.gas_test is None or state.gas_test.gas != gas:
        return False
    return told.test if told else state.gas_test.phase != "waiting"


def _raised_air(alarms: tuple[ActiveAlarm, ...]) -> tuple[Air, Air, str, str]:
    worst = alarms[0]
    text = wording.alarms_title(
        {alarm.gas: alarm.level for alarm in alarms if not alarm.test},
        {alarm.gas: alarm.level for alarm in alarms if alarm.test},
    )
    return worst.level, worst.level, text if worst.live else f"{text} when last heard", ""


def _calm_air(detector: RemoteDetector, state: StatePayload | None) -> tuple[Air, Air, str, str]:
    """The air, its tone, its text and its note, while no level is raised."""
    if state is None:
        return "unknown", "unknown", "Air not known", f"There is no live reading. {_UNSAFE}"
    fitted = detector.gases
    unknown = [gas for gas in fitted if state.ppm.get(gas) is None]
    doubts = [unknown_text(state, gas) for gas in unknown]
    high = [
        gas
        for gas in fitted
        if (state.ppm.get(gas) or 0) > (detector.setting(gas, "warning_ppm") or math.inf)
    ]
    if high:
        gas = CO if CO in high else high[0]
        note = " ".join([wording.advice(gas, "warning"), _wait_text(detector, gas), *doubts])
        return "gas", "warning", f"{wording.gas_label(gas)} is high", note
    if state.gas != NO_GAS and state.status != "fault":
        note = " ".join(["There is no warning so far.", *doubts])
        return "gas", "gas", f"{wording.gas_label(state.gas)} detected", note
    note = " ".join([*doubts, _UNSAFE])
    if state.status in ("warming", "fault") or len(unknown) == len(fitted):
        return "unknown", "unknown", "Air not known", note
    if unknown:
        names = listed(map(gas_name, unknown))
        return "unknown", "unknown", wording.capitalised(f"{names} not known"), note
    # A board that was built without a gas's sensor vouches only for the others.
    sought = " or ".join(map(gas_name, fitted)) if detector.unwatched else "gas"
    return "clear", "clear", f"No {sought} detected", "The sensors read as in clean air."


def _wait_text(detector: RemoteDetector, gas: str) -> str:
    if not (seconds := detector.setting(gas, "warning_after_s")):
        return "A warning follows if this lasts."
    return (
        f"Its harm builds up with time, so the warning comes once it has lasted "
        f"{wording.duration_text(seconds)}. The more there is, the sooner the alarm follows."
    )


def detail_of(name: str, detector: RemoteDetector, local: bool, now: float) -> Detail:
    state, verdict, info = detector.live_state(now), judge(detector, now, "page"), detector.info
    sensors = detector.columns[1] or (info.sensors if info else ())
    points = [[round(point[0] - now, 1), *point[1:]] for point in detector.trail]
    return Detail(
        *astuple(verdict),
        name=name,
        local=local,
        state=state,
        info=info,
        gases=[gas_detail(state, gas) for gas in detector.gases],
        sensors={sensor: wording.part_name(sensor) for sensor in sorted(sensors)},
        health_notes=health_notes(detector, verdict, now, "page"),
        about=list(_about(info, detector.gases)) if info else [],
        events=[wording.event_text(EVENT_DECODER.decode(event)) for event in detector.events],
        trail=Trail(*detector.columns, points),
        before_a_check={gas: before_a_check(gas) for gas in detector.gases},
        before_a_test=BEFORE_A_TEST,
    )


def _about(info: InfoPayload, gases: tuple[str, ...]) -> Iterator[str]:
    if CO in gases and (rule := info.thresholds.get(CO)):
        standard = str(rule.get("standard"))
        name = "your own curve" if rule.get("exposure") else STANDARD_NAMES.get(standard, standard)
        yield f"The dose of {gas_name(CO)} follows {name}."
    firmware = f", firmware {info.firmware}" if info.firmware else ""
    yield f"gaswatch {info.version}{firmware}, {info.heater} heater."


def health_notes(detector: RemoteDetector, verdict: Verdict, now: float, place: Place) -> list[str]:
    state = detector.live_state(now)
    notes = [HEALTH_ADVICE.get(verdict.health, ""), *(fault.text for fault in verdict.faults)]
    if detector.read_at is not None and not (state and state.sensors):
        notes.append(f"Its last reading came {wording.duration_text(now - detector.read_at)} ago.")
    if verdict.health == "ok":
        notes.append("No fault has been found.")
    notes += [f"{label}." for label in (verdict.unwatched, verdict.gas_test) if label]
    if not (verdict.air_tone in LEVELS[1:] or verdict.gas_test):  # It is no time to calibrate.
        if verdict.confirm_air:
            return [*filter(None, notes), verdict.confirm_air]
        if "none" in verdict.proof.values():
            notes.append(
                "Nobody has confirmed clean air yet, so it learns that from the room. Keep the "
                "room aired."
            )
        elif state and state.settling:
            notes.append(wording.STILL_SETTLING)
        notes.append(verdict.zero_due)
        notes += wording.unproven_texts(verdict.standings, place)
    return [note for note in notes if note]
