"""A guided test with real gas, from clean air to clean air. Every phase ends by itself.

With no ppm it is a response check, which takes a puff of unknown strength and proves less.
"""

import math

from gaswatch.core.calibration.judge import Judge, PuffJudge
from gaswatch.core.calibration.measure import heater_cycle_s, require_warm, sees_gas
from gaswatch.core.calibration.span import SPAN_WINDOW_S, require_measurable, span_from
from gaswatch.core.calibration.trace import Trace
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.catalog import GAS_NAMES
from gaswatch.core.conditioning.reading import Condition
from gaswatch.core.conditioning.vote import SPREAD
from gaswatch.core.detector import Detector
from gaswatch.core.events import Event, TestPhase
from gaswatch.core.memory import GasTestRecord
from gaswatch.errors import UserError

_TEST_S: dict[TestPhase, float] = {"waiting": 600, "apply": 180, "measuring": 150, "clearing": 240}
# A lighter can drive a sensor far past its range, from where it is slow to return.
_CHECK_S = _TEST_S | {"apply": 120, "measuring": 60, "clearing": 390}
_PUFF_FADES_IN_S = 60.0
_MOST_AS_A_TEST_S = 600.0
_SLOWEST_PACE_S = 90.0  # Any slower, and three phases do not fit in that time.


class GasTest:
    """Call `advance` after each frame that the detector has been fed."""

    def __init__(self, detector: Detector, gas: str, ppm: float | None, now: float) -> None:
        if _sees_an_alarm(detector):
            raise UserError("a gas test is refused while a warning or alarm is in force.")
        self._kinds = require_measurable(detector, gas, ppm)
        if (pace_s := detector.layout.interval_s) > _SLOWEST_PACE_S:
            raise UserError(
                f"a reading comes only every {pace_s:.0f} s, which is too slow to follow a test. "
                "Have the board send one every 10 s, in Tasmota with TelePeriod 10, and try again."
            )
        require_warm(detector)
        self.detector, self.gas, self.ppm = detector, gas, ppm
        self.phase: TestPhase = "waiting"
        self.record: GasTestRecord | None = None
        self.why_stopped = ""
        """With a record, why its alarms became real before the gas had gone."""
        self._was_settled = False
        # A cycled sensor gives one reading in a cycle, so every wait needs a cycle more.
        self._cycle_s = heater_cycle_s(detector, self._kinds)
        self._longest_s = _TEST_S if ppm else _CHECK_S
        self._began_s = self._now = now
        self._real_from_s = math.inf
        sensors = detector.evidence.sensors
        self._traces = [Trace(it, self._cycle_s) for it in sensors]
        self._undisputed = {it.key for it in sensors if not _is_disputed(it)}
        if ppm:
            self._judge = Judge(detector, gas, ppm, self._traces)
        elif alarm_ppm := detector.settings.alarm_ppm(gas):
            self._judge = PuffJudge(detector, gas, alarm_ppm, self._traces)
        else:
            raise UserError(f"{GAS_NAMES.get(gas, gas)} has no alarm to check. Configure one.")

    @property
    def running(self) -> bool:
        return self.phase in self._longest_s

    @property
    def left_s(self) -> float:
        """At most, of this phase."""
        if not self.running:
            return 0.0
        ends_s = self._began_s + self._longest_s[self.phase] + self._cycle_s
        # A phase ends only at a frame, so those of a slow node each run over.
        return min(ends_s, self._real_from_s - self.detector.layout.interval_s) - self._now

    def advance(self, now: float) -> list[Event]:
        board, self._now = self.detector.evidence, now
        if not self.running:
            return []
        for trace, sensor in zip(self._traces, board.sensors, strict=True):
            if board.groups[trace.kind].is_fresh:
                trace.add_sample(sensor, now)
        if any(board.groups[kind].warm_up_left_s for kind in self._kinds):
            return self.stop("the sensors have lost their heat")
        if self.phase == "waiting":
            return self._await_clean_air()
        if self._is_more_than_the_test_gas():
            judged = [] if self.record else self._conclude()
            return judged + self.stop("there is more gas than the test explains")
        if self.phase == "clearing":
            return [] if sees_gas(self.detector) and self.left_s > 0 else self.stop("")
        return self._await_response()

    def stop(self, why: str) -> list[Event]:
        """A result that has been reached stands."""
        if self.running:
            self.why_stopped = why if sees_gas(self.detector) or not self.record else ""
            self._begin("done" if self.record else "stopped")
            if excused := self._excused():
                self.detector.adopt(Calibration("gas-test", excused=excused))
        return self.detector.end_test(self._now)

    def as_span(self, *, force: bool = False) -> Calibration:
        if not (self.record and self.ppm and self.can_be_kept):
            raise UserError(
                "only a gas test whose readings were steady, and which passed or read too high, "
                "can be kept as a span."
            )
        results = self.record.results
        responses = {
            it.sensor.key: result.response
            for it in self._judge.own
            if (result := results[it.sensor.key]).outcome != "unread"
        }
        return span_from(self.detector, responses, self.gas, self.ppm, force=force)

    @property
    def can_be_kept(self) -> bool:
        record = self.record
        if not (record and self.ppm and self._was_settled):
            return False
        return record.passed or record.result == "too_high"

    def _begin(self, phase: TestPhase) -> None:
        self.phase, self._began_s = phase, self._now

    def _has_lasted(self, seconds: float) -> bool:
        return self._now - self._began_s >= seconds + self._cycle_s

    def _is_steady(self) -> bool:
        return self._has_lasted(SPAN_WINDOW_S) and all(it.settled for it in self._judge.own)

    def _await_clean_air(self) -> list[Event]:
        detector = self.detector
        if _sees_an_alarm(detector):
            return self.stop("there is gas in the room")
        if self._is_steady() and not detector.evidence.past_gate:
            for trace in self._traces:
                trace.take_clean_air()
            if not any(it.measured for it in self._judge.own):
                return self.stop("no sensor for this gas gives a reading")
            self._begin("apply")
            self._real_from_s = self._now + _MOST_AS_A_TEST_S + 3 * self._cycle_s
            detector.begin_test(self.gas)
        return self.stop("the air did not become clean and steady") if self.left_s <= 0 else []

    def _await_response(self) -> list[Event]:
        if not any(it.measured for it in self._judge.own):
            return self.stop("no sensor for this gas gives a reading")
        if self.phase == "apply" and any(
            it.measured and it.response > SPREAD for it in self._traces
        ):
            self._begin("measuring")
        steady = self.phase == "measuring" and self.ppm and self._is_steady()
        return self._conclude() if steady or self._judge.has_seen_enough or self.left_s <= 0 else []

    def _is_more_than_the_test_gas(self) -> bool:
        """Far stronger than the bottle, or a puff that does not fade. Either may be a leak."""
        if self.ppm:
            return self._judge.sees_far_more
        stays = any(it.measured and it.response > it.peak - SPREAD > 0 for it in self._judge.own)
        overdue = self.phase == "clearing" and self._has_lasted(_PUFF_FADES_IN_S)
        return overdue and stays and self.gas in self.detector.raised

    def _conclude(self) -> list[Event]:
        self._was_settled = self._is_steady()
        self.record = self._judge.record()
        self._begin("clearing")
        calibration = Calibration("gas-test", gas_test=self.record, excused=self._excused())
        return [self.detector.adopt(calibration)]

    def _excused(self) -> tuple[str, ...]:
        """Test gas may reach one sensor and miss the next, which the vote takes for a fault."""
        results = self.record.results if self.record else {}
        failed = [key for key, result in results.items() if result.outcome in ("fail", "swapped")]
        disputed = [it.key for it in self.detector.evidence.sensors if _is_disputed(it)]
        return tuple(key for key in disputed if key in self._undisputed and key not in failed)


def _is_disputed(sensor: Condition) -> bool:
    return "numb" in sensor.health.faults or "disagrees" in sensor.health.faults


def _sees_an_alarm(detector: Detector) -> bool:
    """One that stands only because its sensors are not believed must not bar their remedy."""
    board = detector.evidence
    if board.past_gate:
        return detector.in_alarm
    held = {
        gas
        for gas, kind in detector.coverage.watching
        if (evidence := board.groups[kind].evidence) and not evidence.believed
    }
    return any(gas not in held for gas in detector.raised)
