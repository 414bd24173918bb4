"""Names the gas in a frame's evidence, and has each gas read by the sensors that watch it."""

from collections.abc import Collection, Mapping

from msgspec import Struct, field

from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.alarms.settings import Settings
from gaswatch.core.assessment.combine import View, combine, seeing_gas
from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.assessment.gas_reading import NOT_SEEN, Assessment, GasReading
from gaswatch.core.assessment.proof import Proofs
from gaswatch.core.assessment.rules import FAR_PAST_WEATHER
from gaswatch.core.assessment.steady_name import SAME_RESPONSE, SteadyName
from gaswatch.core.assessment.vapour import MASKED_AFTER_S, ppm_in_vapour, vapour_seen_by
from gaswatch.core.assessment.watcher import Finding, Watcher, WatcherMoment
from gaswatch.core.catalog import FUELS, VAPOUR, sensor_type
from gaswatch.core.conditioning.evidence import BoardEvidence, Evidence
from gaswatch.core.conditioning.pace import Step
from gaswatch.core.frames import Layout
from gaswatch.core.heaters import types_read_cool
from gaswatch.core.memory import memory_key
from gaswatch.core.model import MIXTURE_JOINER, NO_GAS, UNKNOWN, UNKNOWN_GAS, Estimate, Model
from gaswatch.core.timer import Timers

_NOTHING = Estimate(NO_GAS, {}, {})
_CURVE_ALONE_WITHIN = 1.5
"""The range of a reading by a datasheet's curve. Spanned Figaro parts keep to this."""


class Naming(Struct, gc=False):
    """What the naming of the gas is in the middle of."""

    steady: SteadyName = field(default_factory=SteadyName)
    timers: Timers = field(default_factory=Timers)
    beyond_fuel: set[str] = set()
    """The types that respond more than a fuel gas alone makes them."""


class AssessorMoment(Struct, gc=False):
    naming: Naming
    watchers: list[WatcherMoment]


class Assessor:
    """`witnesses` are as `Memory` has them."""

    def __init__(
        self,
        layout: Layout,
        model: Model,
        coverage: Coverage,
        settings: Settings,
        witnesses: Mapping[str, Collection[str]],
    ) -> None:
        self._model, self._coverage = model, coverage
        read_cool = types_read_cool(layout)
        self._watchers = [
            Watcher(gas, kind, coverage, settings.of(gas), cycled=kind in read_cool)
            for gas, kind in coverage.watching
        ]
        self._vapour_types = [
            kind for kind in layout.indices_by_type() if sensor_type(kind).shows_vapour
        ]
        self._naming = Naming()
        self._keys = {memory_key(channel, layout.heater) for channel in layout.channels}
        self.recall(witnesses)
        self.blank = Assessment(UNKNOWN_GAS, dict.fromkeys(coverage.gases, NOT_SEEN))
        """What can be said with no sensor to say it."""

    def assess(
        self,
        board: BoardEvidence,
        proofs: Proofs,
        step: Step,
        *,
        raised: Collection[str],
        spanned: Collection[str],
    ) -> Assessment:
        """The gases that are `raised` are at a warning or worse, and those `spanned` calibrated."""
        if self._model.raw:
            return self._assess_raw(board)
        estimate = self._estimate(board, step, spanned)
        in_vapour = self._ppm_in_vapour(board)
        fuel_is_told = self._fuel_is_told(board, raised)
        views: dict[str, list[View]] = {gas: [] for gas in self._coverage.gases}
        named = set()
        for watcher in self._watchers:
            gas, group = watcher.gas, board.groups[watcher.kind]
            if in_vapour:
                finding = Finding("explained" if watcher in in_vapour else "unknown")
            else:
                finding = self._finding(
                    watcher, group.evidence, estimate, fuel_is_told=fuel_is_told
                )
            reader = watcher
            if group.stays_hot:
                reader = watcher.for_a_hot_element()
                finding = self._finding_while_hot(watcher, finding, fuel_is_told=fuel_is_told)
            if finding.cause == "own":
                named.add(gas)
            proof = proofs.by_type[gas, watcher.kind]
            reading = reader.read(group, finding, proof, step, raised=gas in raised)
            views[gas].append(View(group, reading.withheld() if in_vapour else reading))
        readings = {}
        for gas, own_views in views.items():
            witnesses = self._witnesses[gas] if gas in raised else set()
            self._witnesses[gas] = witnesses | seeing_gas(own_views)
            readings[gas] = combine(own_views, self._witnesses[gas])
        name = VAPOUR if in_vapour else _name(named, estimate, readings, board)
        return Assessment(name, readings, self._masked(in_vapour, board, step))

    def recall(self, witnesses: Mapping[str, Collection[str]]) -> None:
        """Go on from stored witnesses. A sensor that has been taken off the board is none."""
        self._witnesses = {
            gas: self._keys & set(witnesses.get(gas, ())) for gas in self._coverage.gases
        }
        """By gas, the keys of the sensors that see it or, while its level stands, have seen it."""

    def witnesses_of(self, gases: Collection[str]) -> dict[str, tuple[str, ...]]:
        return {gas: tuple(sorted(self._witnesses[gas])) for gas in gases}

    def moment(self) -> AssessorMoment:
        return AssessorMoment(self._naming, [watcher.moment for watcher in self._watchers])

    def resume(self, moment: AssessorMoment) -> None:
        self._naming = moment.naming
        for watcher, own in zip(self._watchers, moment.watchers, strict=True):
            watcher.moment = own

    def _assess_raw(self, board: BoardEvidence) -> Assessment:
        """For values of no known scale, the model's word is all that there is."""
        estimate = UNKNOWN if board.blind else self._model.estimate(board.observation())
        if estimate.gas == UNKNOWN_GAS:
            return self.blank
        readings = {}
        for gas in self._coverage.gases:
            ppm, span = estimate.ppm.get(gas, 0.0), estimate.ppm_range.get(gas)
            readings[gas] = GasReading(ppm=ppm, range=span, bounds=Bounds.exactly(ppm))
        return Assessment(estimate.gas, readings)

    def _estimate(self, board: BoardEvidence, step: Step, spanned: Collection[str]) -> Estimate:
        """The model's answer. As in the FDS method, it is asked only past the gate."""
        model, steady = self._model, self._naming.steady
        is_ungated = not (self._coverage.gated or board.blind)
        if not (is_ungated or board.gate_open_on(model.sensor_types)):
            return steady.follow(_NOTHING, {}, step.seconds, model)
        observation = board.observation()
        estimate = model.estimate(observation, spanned)
        if any(model.main_type[gas] not in observation.voted for gas in estimate.ppm):
            estimate = UNKNOWN
        return steady.follow(estimate, observation.voted, step.seconds, model)

    def _finding(
        self,
        watcher: Watcher,
        evidence: Evidence | None,
        estimate: Estimate,
        *,
        fuel_is_told: bool,
    ) -> Finding:
        gas, kind = watcher.gas, watcher.kind
        within_fuel = self._is_within_fuel(watcher, evidence)
        if self._model.main_type.get(gas) == kind:
            if gas in estimate.ppm:
                return Finding("own", estimate.ppm[gas], estimate.ppm_range[gas])
        elif evidence and evidence.gate_open:  # The model does not read this gas from this type.
            ppm = watcher.curve.ppm(evidence.response)
            return Finding("own", ppm, (ppm / _CURVE_ALONE_WITHIN, ppm * _CURVE_ALONE_WITHIN))
        if estimate.gas == UNKNOWN_GAS and kind in self._model.sensor_types:
            return Finding("unknown")
        if not estimate.ppm:
            return Finding("none")
        # People have been warned of the fuel by now, and a second alarm would only mislead them.
        return Finding("explained" if fuel_is_told and within_fuel else "other")

    def _finding_while_hot(
        self, watcher: Watcher, finding: Finding, *, fuel_is_told: bool
    ) -> Finding:
        """The model is for a cycled heater, so its name and its figure say nothing now."""
        is_within_fuel = watcher.kind not in self._naming.beyond_fuel
        if finding.cause == "explained" or (fuel_is_told and is_within_fuel):
            return Finding("explained")
        return Finding("unknown")

    def _fuel_is_told(self, board: BoardEvidence, raised: Collection[str]) -> bool:
        """Whether a fuel has a level, for more than a slow rise that may be the weather."""
        for watcher in self._watchers:
            if watcher.gas in raised and watcher.gas in FUELS:
                evidence = board.groups[watcher.kind].evidence
                if evidence and (evidence.quick_counts or evidence.above_usual > FAR_PAST_WEATHER):
                    return True
        return False

    def _is_within_fuel(self, watcher: Watcher, evidence: Evidence | None) -> bool:
        """Whether a fuel gas alone could move these sensors so far."""
        most, beyond = watcher.type.fuel_response, self._naming.beyond_fuel
        if evidence is None or not most:
            return False
        if watcher.kind in beyond:  # So that the answer does not flicker at the limit.
            most -= SAME_RESPONSE
        if evidence.highest >= most:
            beyond.add(watcher.kind)
        else:
            beyond.discard(watcher.kind)
        return watcher.kind not in beyond

    def _ppm_in_vapour(self, board: BoardEvidence) -> dict[Watcher, float]:
        """The watchers whose response vapour explains, each with the ppm that it would read."""
        groups = [board.groups[kind] for kind in self._vapour_types if kind in board.groups]
        if not groups:
            return {}
        vapour, ppms = vapour_seen_by(groups), {}
        for watcher in self._watchers:
            ppm = ppm_in_vapour(watcher, board.groups[watcher.kind], vapour)
            if ppm is not None:
                ppms[watcher] = ppm
        return ppms

    def _masked(
        self, in_vapour: Mapping[Watcher, float], board: BoardEvidence, step: Step
    ) -> tuple[str, ...]:
        """The gases whose warning vapour could have been hiding for long."""
        hidden = [it.gas for it, ppm in in_vapour.items() if ppm >= it.warning_ppm]
        holds = None if board.blind else bool(hidden)
        timers = self._naming.timers
        has_lasted = timers.lasted("masked", MASKED_AFTER_S, step.watched_s, holds=holds)
        return tuple(hidden) if has_lasted else ()


def _name(
    named: Collection[str],
    estimate: Estimate,
    readings: Mapping[str, GasReading],
    board: BoardEvidence,
) -> str:
    """What is in the air. Only a gas that has a figure is called by its name."""
    known = [gas for gas in named if readings[gas].ppm is not None]
    if known:
        return MIXTURE_JOINER.join(sorted(known))
    if named or estimate.gas != NO_GAS or not board.believed:
        return UNKNOWN_GAS
    for reading in readings.values():
        if reading.bounds.warning or reading.bounds.at_least:
            return UNKNOWN_GAS
    return NO_GAS
