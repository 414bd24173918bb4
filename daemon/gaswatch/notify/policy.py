"""Decides what people are told, and words it. It has no I/O, clock or thread."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from gaswatch.core.events import Level, is_below
from gaswatch.fleet import wording
from gaswatch.fleet.fleet import FleetMemory
from gaswatch.fleet.remote_detector import LastAlarm
from gaswatch.fleet.verdict import HEALTH_ADVICE, HEALTH_WORDS, ActiveAlarm, Verdict
from gaswatch.formats.payloads import ActionEvent, AlarmEvent, AnyEvent
from gaswatch.notify.troubles import DAY_S, Changes, Trouble, TroubleFilter
from gaswatch.store.notifier_file import Notification, Notified, NotifiedAlarm, NotifiedDetector

SILENT_FOR_S = 15.0
"""Longer than a restart of a daemon or a broker takes."""
STEADY_S = 300.0
"""A level that keeps coming back must stay down for this long before its fall is told."""

_MOST_RETURNS = 3
_REPEATS_AT_EACH_PACE = 3
_LONGEST_WAIT_S = 3600.0  # So a day in alarm is about 35 messages, and ntfy.sh allows 250.
_TESTS_APART_S = 30.0
_EVENT_WAITS_S = 3.0
_MOST_EVENT_IDS = 200
_LONGEST_STEP_S = 2.0
_LINK = "link"


def last_alarms(told: Notified) -> FleetMemory:
    """For the fleet at a start: a broker may have forgotten a detector, and a daemon its alarm."""
    return {
        name: {
            gas: LastAlarm(alarm.level, alarm.since, None)
            for gas, alarm in detector.alarms.items()
            if alarm.level != "clear"
        }
        for name, detector in told.detectors.items()
    }


class Policy:
    def __init__(self, told: Notified, repeat_s: float) -> None:
        """`told` is kept up to date, for the caller to store."""
        self._told, self._repeat_s = told, repeat_s
        self._own_troubles = TroubleFilter(told.troubles)
        self._detectors: dict[str, _DetectorPolicy] = {}
        self._looked_at: float | None = None

    def look(
        self,
        verdicts: Mapping[str, Verdict],
        own_troubles: Mapping[str, Trouble],
        connected: bool,
        now: float,
    ) -> list[Notification]:
        """Without the broker every detector seems silent, which is no news about any of them."""
        step_s = min(max(now - (self._looked_at or now), 0.0), _LONGEST_STEP_S)  # Clocks can step.
        self._looked_at = now
        for name in self._told.detectors.keys() - verdicts.keys():
            del self._told.detectors[name]
            self._detectors.pop(name, None)
        found: list[Notification] = []
        for name, verdict in verdicts.items():
            detector = self._detector(name)
            found += detector.alarms(verdict, connected, now)
            if connected:
                found += detector.troubles(verdict, now, step_s)
        changes = self._own_troubles.update(own_troubles, now, step_s)
        return [*found, *_trouble_notes("gaswatch", changes, now)]

    def hear(self, name: str, event: AnyEvent, now: float) -> list[Notification]:
        """Events tell of tests, and of alarms that came and went while nobody listened."""
        ids = self._told.event_ids
        if event.id in ids:
            return []
        if (
            isinstance(event, AlarmEvent)
            and not event.test
            and is_below(event.previous, event.level)
        ):
            ids[:] = [*ids, event.id][-_MOST_EVENT_IDS:]
            self._detector(name).note_rise(event)
        elif isinstance(event, ActionEvent) and event.test:
            ids[:] = [*ids, event.id][-_MOST_EVENT_IDS:]
            return list(self._detector(name).test(event, now))
        return []

    def _detector(self, name: str) -> "_DetectorPolicy":
        if name not in self._detectors:
            told = self._told.detectors.setdefault(name, NotifiedDetector())
            self._detectors[name] = _DetectorPolicy(name, told, self._repeat_s)
        return self._detectors[name]


class _DetectorPolicy:
    def __init__(self, name: str, told: NotifiedDetector, repeat_s: float) -> None:
        self._name, self._told, self._repeat_s = name, told.alarms, repeat_s
        self._troubles = TroubleFilter(told.troubles)
        self._lower_since: dict[str, float] = {}
        self._rise_heard_at: dict[str, float] = {}
        self._connected = True
        self._tested_at = 0.0

    def alarms(self, verdict: Verdict, connected: bool, now: float) -> Iterator[Notification]:
        self._connected = connected
        active = {alarm.gas: alarm for alarm in verdict.alarms}
        for gas in sorted({*active, *self._told}):
            alarm = active.get(gas)
            if notification := self._gas_test(gas, alarm, now):
                yield notification
            real = alarm if alarm and not alarm.test else None
            if notification := self._alarm(gas, real, verdict, now):
                yield notification
            if notification := self._earlier(gas, verdict, now):
                yield notification

    def note_rise(self, event: AlarmEvent) -> None:
        told = self._told.setdefault(event.gas, NotifiedAlarm())
        if is_below(told.untold.level if told.untold else told.level, event.level):
            told.untold = event

    def test(self, event: ActionEvent, now: float) -> Iterator[Notification]:
        if abs(now - self._tested_at) >= _TESTS_APART_S:
            self._tested_at = now
            body = f"This is only a test. {wording.event_text(event).text}."
            yield Notification(f"{self._name}/test", "note", f"Test at {self._name}", body, now)

    def troubles(self, verdict: Verdict, now: float, step_s: float) -> Iterator[Notification]:
        if verdict.health == "waiting":
            return
        present = {it.code: Trouble(it.name, it.text) for it in verdict.faults}
        for gas, proof in verdict.standings.items():
            if verdict.tests_due[gas]:
                name = f"{wording.gas_label(gas)} gas test due"
                present[f"proof/{gas}"] = Trouble(
                    name, wording.proof_text(gas, proof), 0, 30 * DAY_S
                )
        if verdict.confirm_air:
            present["confirm"] = Trouble("Clean air is not confirmed", verdict.confirm_air)
        if verdict.zero_due:
            present["zero"] = Trouble("Clean air has risen", verdict.zero_due, 0, 30 * DAY_S)
        if not verdict.live:
            text = f"Nothing is known about the air there. {HEALTH_ADVICE[verdict.health]}"
            present[_LINK] = Trouble(HEALTH_WORDS[verdict.health], text, SILENT_FOR_S)
        # A silent board hides its sensors' faults, which does not mean that they are over.
        sees_all = verdict.live and "board:silent" not in present
        changes = self._troubles.update(present, now, step_s, "" if sees_all else _LINK)
        yield from _trouble_notes(self._name, changes, now)

    def _earlier(self, gas: str, verdict: Verdict, now: float) -> Notification | None:
        """A rise that the detector's present level does not account for."""
        told = self._told[gas]
        if (event := told.untold) is None:
            return None
        missed = is_below(told.level, event.level)
        if missed and abs(now - self._rise_heard_at.setdefault(gas, now)) < _EVENT_WAITS_S:
            return None
        told.untold = None
        self._rise_heard_at.pop(gas, None)
        if not missed:
            return None
        began = event.time
        with suppress(ValueError, OverflowError, OSError):
            began = wording.clock_text(datetime.fromisoformat(began).timestamp())
        title = f"{wording.alarm_title(gas, event.level)} earlier at {self._name}"
        body = (
            f"It began at {began}, and could not be told then. Cause: "
            f"{event.reason}. Now: {verdict.air_text}. Look for the source."
        )
        body = wording.with_ppm_spelt_out(body)
        return Notification(f"{self._name}/earlier/{gas}", "warning", title, body, now)

    def _gas_test(self, gas: str, alarm: ActiveAlarm | None, now: float) -> Notification | None:
        told = self._told.setdefault(gas, NotifiedAlarm())
        was_test, told.test = told.test, bool(alarm and alarm.test)
        if alarm and told.test and not was_test:
            title = f"{alarm.title} at {self._name}"
            return Notification(f"{self._name}/gas-test/{gas}", "note", title, alarm.advice, now)
        if alarm and was_test and not told.test:  # It is news, whatever was told before the test.
            told.level = "clear"
        return None

    def _alarm(
        self, gas: str, alarm: ActiveAlarm | None, verdict: Verdict, now: float
    ) -> Notification | None:
        told = self._told.setdefault(gas, NotifiedAlarm())
        level, before = alarm.level if alarm else "clear", told.level
        # Only a detector that is reporting can say that a level has fallen.
        if verdict.live and is_below(level, before):
            lower_s = abs(now - self._lower_since.setdefault(gas, now))
            # A level that wanders within one leak is less news than the leak's end.
            steady_s = _doubled(STEADY_S, told.returns - _MOST_RETURNS) if alarm else STEADY_S
            if told.returns < _MOST_RETURNS or lower_s >= steady_s:
                told.level, told.told_at, told.fell_at = level, now, now
                return self._fall(gas, before, alarm, verdict, now)
        else:
            self._lower_since.pop(gas, None)
        if alarm and alarm.since:
            told.since = alarm.since
        if alarm and is_below(before, level):
            if told.fell_at:
                told.returns = told.returns + 1 if abs(now - told.fell_at) < _LONGEST_WAIT_S else 0
            if before == "clear" or (before == "warning" and not told.returns):
                told.repeats = 0
            told.level, told.told_at, told.fell_at = level, now, 0.0
            return self._raised(alarm, verdict, alarm.title, now)
        repeat_s = _doubled(self._repeat_s, told.repeats // _REPEATS_AT_EACH_PACE)
        due = abs(now - told.told_at) >= repeat_s and verdict.health != "waiting"
        if alarm and is_below("warning", level) and due:
            told.told_at, told.repeats = now, told.repeats + 1
            return self._raised(alarm, verdict, f"{alarm.title} continues", now)
        return None

    def _raised(self, alarm: ActiveAlarm, verdict: Verdict, title: str, now: float) -> Notification:
        if not self._connected:
            detail = "The connection to the detector is lost, so nothing newer is known."
        elif verdict.health in ("offline", "silent"):
            detail = "That was the detector's last word, and it is not reporting now."
        elif title == alarm.title and alarm.reason:  # The figures may still be the last frame's.
            detail = f"Cause: {alarm.reason}. {alarm.basis if alarm.basis_is_news else ''}"
        else:
            detail = f"{_reading(alarm.gas, verdict)} {alarm.basis}".lstrip()
        return Notification(
            f"{self._name}/alarm/{alarm.gas}",
            "warning" if alarm.level == "warning" else "alarm",
            f"{title} at {self._name}",
            wording.with_ppm_spelt_out(f"{alarm.advice} {detail}".rstrip()),
            now,
        )

    def _fall(
        self, gas: str, before: Level, alarm: ActiveAlarm | None, verdict: Verdict, now: float
    ) -> Notification:
        if alarm:
            title = f"{wording.gas_label(gas)} down to {wording.LEVEL_WORDS[alarm.level]}"
            return self._raised(alarm, verdict, title, now)
        subject = f"{self._name}/alarm/{gas}"
        if not (reading := _reading(gas, verdict)):
            title = f"{wording.gas_label(gas)} is no longer watched at {self._name}"
            body = "The detector has no sensor for it now, so the gas may still be there."
            return Notification(subject, "warning", title, body, now)
        title = f"{wording.alarm_title(gas, before)} is over at {self._name}"
        body = wording.with_ppm_spelt_out(f"{reading} Find the cause, if you have not yet.")
        real = {it.gas: it.level for it in verdict.alarms if not it.test}
        if others := wording.alarms_title(real):
            body += f" Still in force: {others}."
        return Notification(subject, "over", title, body, now)


def _doubled(seconds: float, times: int) -> float:
    return min(seconds * 2.0 ** min(max(times, 0), 20), _LONGEST_WAIT_S)


def _reading(gas: str, verdict: Verdict) -> str:
    for figure in verdict.figures:
        if figure.gas == gas:
            return f"{figure.label} now: {figure.text}."
    return ""


def _trouble_notes(name: str, changes: Changes, now: float) -> Iterator[Notification]:
    """All that changes at one moment goes in one message."""
    subject = f"{name}/troubles"
    if ended := changes.ended:
        body = "\n".join(f"Over: {it}." for it in ended)
        yield Notification(f"{subject}/over", "over", f"{name}: over: {_first(ended)}", body, now)
    if begun := changes.begun:
        title = f"{name}: {_first([it.name for it in begun])}"
        yield Notification(subject, "warning", title, "\n".join(it.text for it in begun), now)


def _first(names: list[str]) -> str:
    return names[0] + (f", and {len(names) - 1} more" if names[1:] else "")
