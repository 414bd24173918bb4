"""What the sensors of one type say about the gas that they watch."""

import math

from msgspec import Struct, field

from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.alarms.settings import AlarmSettings, ThresholdSettings
from gaswatch.core.assessment import ranges, rules
from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.assessment.gas_reading import NOT_SEEN, GasReading, Range
from gaswatch.core.assessment.lag import Forecast
from gaswatch.core.assessment.proof import TypeProof
from gaswatch.core.assessment.rules import Cause, Situation, WarningRule
from gaswatch.core.catalog import type_as_read
from gaswatch.core.conditioning.clean_air import WEATHER
from gaswatch.core.conditioning.evidence import Evidence, GroupState
from gaswatch.core.conditioning.pace import Step
from gaswatch.core.conditioning.vote import SPREAD
from gaswatch.core.events import Basis
from gaswatch.core.model import Curve
from gaswatch.core.timer import Timers


class Finding(Struct, frozen=True, gc=False):
    """What the naming of the gas has made of one type's response."""

    cause: Cause
    ppm: float | None = None
    """With the cause `own`, the model's figure."""
    range: Range | None = None


class WatcherMoment(Struct, gc=False):
    """What a watcher is in the middle of."""

    timers: Timers = field(default_factory=Timers)
    forecast: Forecast = field(default_factory=Forecast)


class Watcher:
    """A gas with no `settings` is read, but has no alarm. A `curve` replaces the coverage's."""

    def __init__(
        self,
        gas: str,
        kind: str,
        coverage: Coverage,
        settings: AlarmSettings | None,
        *,
        cycled: bool,
        curve: Curve | None = None,
    ) -> None:
        self.gas, self.kind, self.settings = gas, kind, settings
        self.curve = curve or coverage.watching[gas, kind]
        self.type = type_as_read(kind, cool=cycled)
        self.lookalikes = self.type.lookalikes_when_cycled if cycled else self.type.lookalikes
        self.warning_ppm = settings.warning_ppm if settings else math.inf
        self.moment = WatcherMoment()
        self._coverage = coverage
        self._hot_twin: Watcher | None = None
        self._forecasts = isinstance(settings, ThresholdSettings) and settings.lag_compensation
        self._one_sensor_alarm = rules.OneSensorAlarm(self.curve, settings) if settings else None
        self._warning_rules: list[WarningRule] = []
        """Where several warn, the first gives the reason."""
        if settings:
            self._warning_rules += [rules.AdcLimit(), rules.OneSensorWarning(self.curve, settings)]
        if settings and settings.early_warning and coverage.assumed:
            keener = self.type.keener_when_cycled if cycled else 1.0
            for rise, lasting_s in self.type.early_warnings:
                self._warning_rules.append(rules.EarlyWarning(keener * rise, lasting_s))

    def for_a_hot_element(self) -> "Watcher":
        """The watcher that stands in while a heater that should be cycled stays hot."""
        if self._hot_twin is None:
            curve = self.type.watches_when_hot.get(self.gas)
            self._hot_twin = Watcher(
                self.gas, self.kind, self._coverage, self.settings, cycled=True, curve=curve
            )
            self._hot_twin.lookalikes = self.type.lookalikes
        self._hot_twin.moment = self.moment  # So that no wait begins anew.
        return self._hot_twin

    def read(
        self, group: GroupState, finding: Finding, proof: TypeProof, step: Step, *, raised: bool
    ) -> GasReading:
        """With `raised`, this gas has a warning or an alarm."""
        evidence = group.evidence
        now = Situation(
            evidence=evidence,
            cause=finding.cause,
            raised=raised,
            tested=not proof.untested,
            may_be_swing=group.may_be_swing,
            step_s=step.watched_s,
            timers=self.moment.timers,
        )
        warning = self._warning(now)
        by_one_sensor = self._one_sensor_alarm.at_least(now) if self._one_sensor_alarm else 0.0
        if self._forecasts:
            self.moment.forecast.note(evidence if group.is_fresh else None, step.seconds)
        if evidence is None:
            return NOT_SEEN

        ppm = self._ppm(evidence, finding)
        quick = self._quick_ppm(evidence, ppm)
        coming = 0.0 if group.swings else self._coming_ppm(evidence, ppm)
        at_most = (
            math.inf if group.changing_heat else self._at_most(evidence, proof, ppm, raised=raised)
        )
        measured, figure = self._allow_for_weather(evidence, ppm, quick)
        at_least, basis = self._at_least(measured, coming, by_one_sensor)
        bounds = Bounds(
            measured=measured,
            at_least=at_least,
            at_most=max(at_most, at_least),
            basis=basis,
            warning=warning,
            quick=quick,
            stands_for_s=group.stands_for_s,
        )
        shown, span = self._published(now, finding, proof, figure, bounds)
        return GasReading(
            ppm=shown,
            range=span,
            bounds=bounds,
            warming=evidence.warm_up_left_s > 0,
            lookalikes=self.lookalikes,
        )

    def _warning(self, now: Situation) -> Basis | None:
        first = None
        for rule in self._warning_rules:
            basis = rule.warns(now)
            first = first or basis
        return first

    def _ppm(self, evidence: Evidence, finding: Finding) -> float:
        """A name never hides a gas: whatever the response is called, it counts unless explained."""
        counts = evidence.gate_open and finding.cause != "explained"
        by_curve = self.curve.ppm(evidence.response) if counts else 0.0
        if finding.ppm is None:
            return by_curve
        # A model of these very parts knows better than the curve. One of a datasheet does not.
        return max(finding.ppm, by_curve) if self._coverage.assumed else finding.ppm

    def _quick_ppm(self, evidence: Evidence, ppm: float) -> float | None:
        """What the quick reading alone would give, where the plain one is the greater."""
        if not (evidence.gate_open and evidence.response > evidence.quick):
            return None
        return self._scaled(ppm, evidence, evidence.quick) if evidence.quick_counts else 0.0

    def _allow_for_weather(
        self, evidence: Evidence, ppm: float, quick: float | None
    ) -> tuple[float, float | None]:
        """The ppm that the alarm goes by, and the one to publish, if any.

        Weather alone can take a dull part's plain reading past a fuel's alarm. Until it is beyond
        all weather, that is worth a warning and no figure.
        """
        settings = self.settings
        if quick is None or not isinstance(settings, ThresholdSettings):
            return ppm, ppm
        if evidence.above_usual >= WEATHER or ppm < settings.alarm_ppm:
            return ppm, ppm
        if quick >= settings.warning_ppm:
            return quick, quick
        return settings.warning_ppm, None

    def _coming_ppm(self, evidence: Evidence, ppm: float) -> float:
        """Where the lagging sensors are heading, or 0."""
        if not (self._forecasts and evidence.quick_counts) or evidence.warm_up_left_s:
            return 0.0
        final = self.moment.forecast.response(evidence)
        return self._scaled(ppm, evidence, final) if final > evidence.response else 0.0

    def _scaled(self, ppm: float, evidence: Evidence, response: float) -> float:
        """What `ppm` would be at another response."""
        return ppm * self.curve.ppm(response) / self.curve.ppm(evidence.response)

    @staticmethod
    def _at_least(measured: float, coming: float, by_one: float) -> tuple[float, Basis | None]:
        if measured >= coming and measured >= by_one:
            return measured, None
        return (coming, "forecast") if coming > by_one else (by_one, "one_sensor")

    def _at_most(self, evidence: Evidence, proof: TypeProof, ppm: float, *, raised: bool) -> float:
        """What a level may be lowered on. Infinite where the sensors are no evidence."""
        if not evidence.believed:
            return math.inf
        # A first air shows that later gas has gone, but not that there was none.
        is_first_air = proof.unconfirmed or (proof.guessed and evidence.warm_up_left_s)
        if is_first_air and not raised:
            return math.inf
        if evidence.warm_up_left_s:
            return self.curve.ppm(max(evidence.most, evidence.alone))
        most = ppm
        if not ppm and evidence.gate_open:  # What has been explained may still hide this gas.
            most = self.curve.ppm(evidence.response)
        if evidence.alone > evidence.response and evidence.alone >= evidence.gate:
            most = max(most, self.curve.ppm(evidence.alone))
        for reading in evidence.calm_readers:
            if reading.warming:  # Its allowance may hide gas that only it can see.
                most = max(most, self.curve.ppm(reading.most - SPREAD))
        return most

    def _published(
        self, now: Situation, finding: Finding, proof: TypeProof, ppm: float | None, bounds: Bounds
    ) -> tuple[float | None, Range]:
        """The ppm that is published, and its range."""
        evidence = now.evidence
        assert evidence
        is_pinned = bounds.warning == "adc_limit" and bounds.at_least < self.warning_ppm
        if ppm is not None and finding.range and not (evidence.warm_up_left_s or is_pinned):
            low, high = finding.range
            if self._coverage.gated:
                low, high = ranges.widened((low, max(high, ppm)), evidence, self.curve, proof)
            return ppm, (0.0 if self.lookalikes else min(low, ppm), high)
        would_warn = bounds.warning or bounds.at_least >= self.warning_ppm
        may_hide = finding.cause == "unknown" or would_warn or (now.raised and evidence.gate_open)
        may_not_see = evidence.warm_up_left_s or proof.unconfirmed or not evidence.believed
        shown = None if may_hide or may_not_see else 0.0
        return shown, (0.0, ranges.most_ppm(evidence, self.curve, proof))
