"""What the sensors' traces say about each of them. The gas is as much in doubt as they are."""

from collections.abc import Sequence
from statistics import median

from msgspec.structs import replace

from gaswatch.core.assessment.proof import PASS_SHARE
from gaswatch.core.calibration.measure import SETTLED_WITHIN
from gaswatch.core.calibration.trace import Trace
from gaswatch.core.catalog import CLEARLY_GAS, FUELS, sensor_type
from gaswatch.core.conditioning.vote import SPREAD
from gaswatch.core.detector import Detector
from gaswatch.core.memory import NOT_TESTED, GasTestRecord, Outcome, SensorResult
from gaswatch.core.model import Curve

_HIGH_TIMES = 2.5  # Sound parts of one make read up to about twice the gas.
_FAR_MORE_TIMES = 4.0
_FADED_TO = 0.75  # Of its highest response, which is a quarter of the gas or so.


class Judge:
    """Of a test with `ppm` of the gas. The `traces` are those of every sensor on the board."""

    def __init__(self, detector: Detector, gas: str, ppm: float, traces: Sequence[Trace]) -> None:
        self._coverage, self._gas, self._ppm = detector.coverage, gas, ppm
        self.own = [it for it in traces if (gas, it.kind) in self._coverage.watching]
        self._others = [it for it in traces if it not in self.own]

    @property
    def has_seen_enough(self) -> bool:
        """Without waiting for steady readings."""
        measured = [it for it in self.own if it.measured]
        highest = sum(it.highest for it in measured if it.highest > SPREAD)
        response = sum(it.response for it in measured if it.highest > SPREAD)
        return response < _FADED_TO * highest - SETTLED_WITHIN

    @property
    def sees_far_more(self) -> bool:
        """Than the bottle holds, on any one sensor, since the others may be poisoned."""
        return any(self._reads(it, it.peak) > _FAR_MORE_TIMES * self._ppm for it in self.own)

    def record(self) -> GasTestRecord:
        cut_short = self.sees_far_more
        responses = {it: it.peak if cut_short else it.response for it in self.own if it.measured}
        outcomes = {it: self._outcome(it, response) for it, response in responses.items()}
        looks_like = None if {"pass", "high"} & {*outcomes.values()} else self._other_gas()
        if cut_short:  # The slower sensors have had no time to pass or fail.
            outcomes = {it: "high" if own == "high" else "unclear" for it, own in outcomes.items()}
        elif looks_like:
            outcomes = dict.fromkeys(outcomes, "other_gas")
        elif self.has_seen_enough:
            outcomes = dict.fromkeys(outcomes, "unclear")
        elif {*outcomes.values()} == {"fail"} and all(it.response < SPREAD for it in outcomes):
            outcomes = dict.fromkeys(outcomes, "silent")
        results = {it.sensor.key: NOT_TESTED for it in self.own}
        for it, response in responses.items():
            ppm, rise_s = self._reads(it, response), None if cut_short else it.rise_s
            results[it.sensor.key] = SensorResult(response, ppm, rise_s, outcomes[it])
        if "pass" in outcomes.values():
            self._note_swaps(results)
        return GasTestRecord(self._gas, self._ppm, results, looks_like=looks_like)

    def _curve(self, trace: Trace) -> Curve:
        return self._coverage.watching[self._gas, trace.kind]

    def _reads(self, trace: Trace, response: float) -> float:
        return self._curve(trace).ppm(trace.sensor.corrected(response))

    def _outcome(self, trace: Trace, response: float) -> Outcome:
        share = self._reads(trace, response) / self._ppm
        return "fail" if share < PASS_SHARE else "high" if share > _HIGH_TIMES else "pass"

    def _other_gas(self) -> str | None:
        """One whose sensors answered more than this gas's did, and more than it would make them."""
        own = max(it.highest for it in self.own)
        for gas, kind in self._coverage.watching:
            if theirs := [it.highest for it in self._others if it.kind == kind and it.measured]:
                explained = sensor_type(kind).fuel_response if self._gas in FUELS else 0.0
                if median(theirs) > max(own, explained, CLEARLY_GAS):
                    return gas
        return None

    def _note_swaps(self, results: dict[str, SensorResult]) -> None:
        """The gas was right, and a sensor of another type answered in a failed one's place."""
        passing = self._curve(self.own[0]).response(PASS_SHARE * self._ppm)
        failed = [key for key, result in results.items() if result.outcome == "fail"]
        failed.sort(key=lambda key: results[key].response)
        in_use = self._coverage.types_in_use
        keen = [it for it in self._others if it.kind in in_use and it.response >= passing]
        for key, other in zip(failed, keen, strict=False):
            results[key] = replace(results[key], outcome="swapped")
            results[other.sensor.key] = SensorResult(other.response, None, None, "swapped")


class PuffJudge(Judge):
    """Of a response check. Nobody knows how strong its gas is, so `ppm` is that of the alarm."""

    @property
    def has_seen_enough(self) -> bool:
        return all(self._outcome(it, it.peak) == "reached" for it in self.own if it.measured)

    def record(self) -> GasTestRecord:
        results = {
            it.sensor.key: SensorResult(it.peak, None, None, self._outcome(it, it.peak))
            if it.measured
            else NOT_TESTED
            for it in self.own
        }
        answered = any(it.outcome in ("reached", "answered") for it in results.values())
        looks_like = None if answered else self._other_gas()
        return GasTestRecord(self._gas, None, results, looks_like=looks_like)

    def _outcome(self, trace: Trace, response: float) -> Outcome:
        response = trace.sensor.corrected(response)
        if response >= self._curve(trace).response(self._ppm):
            return "reached"
        return "answered" if response >= (trace.sensor.gate or 0.0) else "silent"
