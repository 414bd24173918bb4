"""A period of the history as one HTML page, which needs no other file and runs no script."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from gaswatch.config.schema import Config
from gaswatch.core.alarms.averages import STEL_MINUTES, TWA_MINUTES
from gaswatch.core.catalog import CO
from gaswatch.core.events import LEVELS, Level
from gaswatch.core.memory import GasTestRecord
from gaswatch.errors import UserError
from gaswatch.fleet import gas_test_text, wording
from gaswatch.fleet.readings import WORN_SENSOR, stored_text, unbounded_text
from gaswatch.formats.payloads import AlarmEvent, AnyEvent, CalibrationEvent, published_ppm
from gaswatch.formats.words import gas_name
from gaswatch.reports.incident_chart import Chart
from gaswatch.reports.pages import render
from gaswatch.store import state_file
from gaswatch.store.history_file import highest, stored_gases
from gaswatch.store.history_query import (
    Incident,
    Summary,
    events_before,
    fault_spells,
    highest_mean,
    incidents_before,
    proof_at_peak,
    proof_before,
    summarise,
)

LONGEST_NOTE = 1000
_MOST_STEPS = 360


class _Gas(NamedTuple):
    """What the period holds of one gas."""

    name: str
    steps: list[Summary]
    watched: float
    """The share of the period."""
    proofs: tuple[wording.Standing | None, wording.Standing | None]
    """In its first minute and in its last."""


class Report:
    """`zone` is that of the times on the page, and None is this machine's."""

    def __init__(
        self,
        database: sqlite3.Connection,
        config: Config,
        since: float,
        until: float,
        zone: tzinfo | None = None,
    ) -> None:
        self._database, self._config, self._zone = database, config, zone
        self._now = time.time()
        if not 0 <= since < self._now:
            raise UserError("the period must begin in the past, and not before 1970.")
        self._since = int(since // 60 * 60)
        self._until = min(math.ceil(min(until, self._now) / 60) * 60, self._now)
        # The minute in progress is not stored yet, which does not make it unwatched.
        end = max(int(self._until // 60 * 60), self._since + 60)
        step_s = 60 * math.ceil((end - self._since) / 60 / _MOST_STEPS)
        self._edges = [*range(self._since, end, step_s), end]

    def html(self, note: str = "") -> str:
        """`note` is the user's own text, such as who tested with which bottle."""
        if len(note) > LONGEST_NOTE:
            raise UserError(f"the note has more than {LONGEST_NOTE:,} characters. Shorten it.")
        tests, tests_problem = self._stored_tests()
        gases = [self._gas(gas, tests) for gas in stored_gases(self._database)]
        fitted = [gas for gas in gases if _was_fitted(gas)]
        # A gas that the board has no sensor for has no proof either. The finding names it.
        shown = [gas for gas in gases if gas in fitted or gas.proofs[1]] or gases
        incidents = self._incidents()
        events = list(events_before(self._database, self._until, self._since))[::-1]
        return render(
            "incident.html",
            detector=self._config.name,
            since=self._moment(self._since),
            until=self._moment(self._until),
            now=self._moment(self._now),
            finding=self._newest(events, incidents) or self._finding(incidents, gases),
            note=note.strip(),
            gases=[self._overview(gas) for gas in shown],
            co_means=[row for gas in gases if gas.name == CO for row in self._co_means(gas)],
            incidents=[self._incident(incident) for incident in incidents],
            step=wording.duration_text(self._edges[1] - self._edges[0]),
            charts={wording.gas_label(gas.name): self._chart(gas) for gas in fitted},
            proofs=[
                (wording.gas_label(gas.name), _proof_text(gas), [*self._tests(gas.name, tests)])
                for gas in shown
            ],
            tests_problem=tests_problem,
            faults=self._faults(),
            upkeep=self._events(it for it in events if isinstance(it[1], CalibrationEvent)),
            events=self._events(events),
        )

    def _moment(self, seconds: float, layout: str = "%Y-%m-%d %H:%M %Z") -> str:
        return datetime.fromtimestamp(seconds, UTC).astimezone(self._zone).strftime(layout)

    def _second(self, seconds: float) -> str:
        return self._moment(seconds, "%Y-%m-%d %H:%M:%S %Z")

    def _gas(self, gas: str, tests: Sequence[GasTestRecord]) -> _Gas:
        steps = [summarise(self._database, gas, *step) for step in pairwise(self._edges)]
        watched = sum(step.watched_s for step in steps) / (self._edges[-1] - self._since)
        first, last = (self._standing(gas, tests, at) for at in (self._since, self._until))
        return _Gas(gas, steps, watched, (first, last))

    def _standing(
        self, gas: str, tests: Sequence[GasTestRecord], at: float
    ) -> wording.Standing | None:
        """Sensors that have failed a test, or passed a response check, were not "never tested"."""
        proof = proof_before(self._database, gas, at)
        own = [it for it in tests if it.gas == gas and it.result != "inconclusive"]
        last = next((it for it in reversed(own) if (it.time or 0) <= at), None)
        if last is None or proof not in ("none", "zeroed") or (last.passed and last.ppm):
            return proof
        return "responded" if last.passed else "not_passed"

    def _incidents(self) -> list[Incident]:
        found = incidents_before(self._database, self._until)
        return [it for it in found if it.end > self._since or not it.over][::-1]

    def _newest(self, events: list[tuple[float, AnyEvent]], incidents: list[Incident]) -> str:
        """The worst level, if it came in the minute that is not stored yet."""
        rises = [(at, it) for at, it in events if isinstance(it, AlarmEvent) and not it.test]
        stored = max((LEVELS.index(it.level) for it in incidents if not it.test), default=0)
        for at, event in sorted(rises, key=lambda rise: -LEVELS.index(rise[1].level)):
            if at >= self._edges[-1] and LEVELS.index(event.level) > stored:
                title = wording.alarm_title(event.gas, event.level)
                return f"{title} at {self._second(at)}, which is too new for the figures below."
        return ""

    def _finding(self, incidents: list[Incident], gases: list[_Gas]) -> str:
        """A reader who stops after one sentence must not take unwatched air for clean air."""
        gaps = _gaps_text(gases)
        if real := [incident for incident in incidents if not incident.test]:
            worst = max(real, key=lambda incident: LEVELS.index(incident.level))
            found = f"{worst.title}, in an incident that began at {self._moment(worst.start)}."
            if len(real) > 1:
                found += f" None of the {len(real):,} incidents was more severe."
            return f"{found} {gaps}" if any(gas.watched for gas in gases) else f"{gaps} {found}"
        if not any(gas.watched for gas in gases):
            return gaps
        tests = ", except in gas tests" if incidents else ""
        proofs = {gas.name: gas.proofs[1] for gas in gases if gas.watched}
        doubt = wording.unproven_label({gas: proof for gas, proof in proofs.items() if proof})
        return (
            f"{gaps} No warning or alarm was recorded{tests}. {doubt and f'{doubt}. {WORN_SENSOR}'}"
        )

    def _overview(self, gas: _Gas) -> tuple[str, ...]:
        peak = highest(step.peak for step in gas.steps)
        level = highest(step.level for step in gas.steps)
        over_range = any(step.over_range for step in gas.steps)
        at = [step.peak for step in gas.steps].index(peak)
        proof = proof_at_peak(self._database, gas.name, *self._edges[at : at + 2])
        return (
            wording.gas_label(gas.name),
            stored_text(peak, over_range, proof),
            wording.LEVEL_WORDS[LEVELS[int(level or 0)]] if level or gas.watched else "not known",
            _percent(gas.watched),
        )

    def _co_means(self, co: _Gas) -> Iterator[tuple[str, ...]]:
        doubt = next((unbounded_text(it) for it in co.proofs if it not in (None, "tested")), None)
        for name, minutes in (("8 hours (TWA)", TWA_MINUTES), ("15 minutes (STEL)", STEL_MINUTES)):
            ppm, watched = highest_mean(self._database, CO, self._since, self._edges[-1], minutes)
            if ppm:
                mean = wording.mean_text(published_ppm(ppm), watched)
                yield name, f"{mean}, {doubt}" if doubt else mean, _percent(watched)

    def _incident(self, incident: Incident) -> tuple[str, ...]:
        lasted = wording.duration_text(incident.end - incident.start)
        return (
            incident.title,
            self._second(incident.start),
            lasted if incident.over else f"at least {lasted}; not over when last recorded",
            incident.peak_text,
        )

    def _chart(self, gas: _Gas) -> Chart:
        settings = self._config.alarms.of(gas.name)
        thresholds: dict[Level, float] = {
            level: ppm for level in LEVELS if (ppm := getattr(settings, f"{level}_ppm", None))
        }
        return Chart(self._edges, gas.steps, thresholds, lambda at: self._moment(at, "%H:%M %F"))

    def _stored_tests(self) -> tuple[Sequence[GasTestRecord], str]:
        """With why they cannot be read. The rest of the report is still worth having."""
        try:
            return state_file.sound_memory(self._config.state_path).gas_tests, ""
        except (UserError, OSError) as error:
            return (), f"The results of gas tests cannot be read: {error}"

    def _tests(
        self, gas: str, tests: Sequence[GasTestRecord]
    ) -> Iterator[tuple[str, str, list[list[str]]]]:
        """The last test and the last response check by the period's end, and those since."""
        latest = {((it.time or 0) > self._until, not it.ppm): it for it in tests if it.gas == gas}
        for (is_later, _), test in latest.items():
            date = f" at {self._moment(test.time)}" if test.time else ""
            title = gas_test_text.title(test) + date + ", after this period" * is_later
            rows = [list(map(wording.plain, row)) for row in gas_test_text.result_table(test, ())]
            yield title, gas_test_text.conclusion(test), rows

    def _faults(self) -> list[tuple[str, ...]]:
        return [
            (
                wording.fault_name(spell.fault),
                self._moment(spell.start),
                f"up to {wording.duration_text(spell.end - spell.start)}",
            )
            for spell in fault_spells(self._database, self._since, self._until)
        ]

    def _events(self, events: Iterable[tuple[float, AnyEvent]]) -> list[tuple[str, ...]]:
        return [(self._second(at), wording.event_text(it).text) for at, it in events]


def _was_fitted(gas: _Gas) -> bool:
    return any(it.watched_s or it.level or it.peak or it.test_peak for it in gas.steps)


def _gaps_text(gases: list[_Gas]) -> str:
    shares = [gas.watched for gas in gases if gas.watched]
    if not shares:
        return "This period was not watched, so nothing is known of the air in it."
    sentences = []
    if min(shares) < 1:
        sentences.append(
            f"Only {_percent(min(shares))} of this period was watched, "
            "and the rest may not have been clean."
        )
    if others := [gas_name(gas.name) for gas in gases if not gas.watched]:
        sentences.append(f"Nothing watched for {' or '.join(others)}.")
    return " ".join(sentences)


def _proof_text(gas: _Gas) -> str:
    first, last = gas.proofs
    if last is None:
        return "No proof is recorded for this period."
    text = f"Proof at the end of this period: {wording.PROOF_WORDS[last]}."
    return f"{text} Before it: {wording.PROOF_WORDS[first]}." if first and first != last else text


def _percent(share: float) -> str:
    """Rounded down, so that only the whole is 100 %."""
    return f"{math.floor(1000 * share) / 10:g} %"
