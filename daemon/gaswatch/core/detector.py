"""The whole pipeline for one board: frames and ticks in, events out.

    frame ─▶ Conditioner ─▶ evidence ─▶ Assessor ─▶ bounds ─▶ AlarmSet ─▶ levels

Each stage only reads what the one before gave it. The one thing that goes back, which gases have a
level, is an argument.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from gaswatch.core.alarm_set import AlarmSet
from gaswatch.core.alarms.settings import Settings
from gaswatch.core.assessment.assessor import Assessor
from gaswatch.core.assessment.calibrations import calibrations_for, spanned_gases
from gaswatch.core.assessment.coverage import coverage_of
from gaswatch.core.assessment.gas_reading import Assessment
from gaswatch.core.assessment.proof import PROOF_LASTS_S, Proofs, proofs_of
from gaswatch.core.board_thresholds import thresholds_by_name
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.conditioning.conditioner import Conditioner, start_of
from gaswatch.core.conditioning.evidence import BoardEvidence
from gaswatch.core.conditioning.pace import DESPIKE_WITHIN_S, Clock, Step
from gaswatch.core.events import CalibrationChange, Event, FaultChange, State, Status
from gaswatch.core.fault_list import FaultList, UnwatchedShare
from gaswatch.core.faults import BOARD_PATCHY, BOARD_SILENT, NOTHING_WATCHED
from gaswatch.core.frames import Frame, Layout
from gaswatch.core.memory import Memory
from gaswatch.core.model import Model
from gaswatch.core.moment import Moment, unpack

_PROOF_AGES_EVERY_S = 3600.0
_LONGEST_WATCHED_GAP_S = 300.0
"""A recording may be this sparse. After a longer gap, nobody knows what the air was."""


class Detector:
    """With `warm` the sensors are warm at the first frame, and with `starts_clean` in clean air."""

    def __init__(
        self,
        layout: Layout,
        model: Model,
        settings: Settings | None = None,
        memory: Memory | None = None,
        *,
        warm: bool = False,
        starts_clean: bool = False,
        proof_lasts_s: float = PROOF_LASTS_S,
    ) -> None:
        self.layout, self.model = layout, model
        self.settings = settings = settings or Settings()
        self.coverage = coverage = coverage_of(layout, model)
        self.wall_time: float | None = None
        """The date, if the host knows it. It dates calibrations, and times a restart."""
        self._stored = memory = memory or Memory()
        """As of the start or the last calibration. `memory()` brings it up to date."""
        self._proof_lasts_s = proof_lasts_s
        self.conditioner = Conditioner(
            layout,
            memory,
            calibrations_for(layout, coverage, memory, settings),
            in_use=coverage.types_in_use,
            start=start_of(warm=warm, starts_clean=starts_clean),
        )
        self._assessor = Assessor(layout, model, coverage, settings, memory.witnesses)
        sees_whiffs = layout.heater == "constant" and not layout.raw
        self._alarms = AlarmSet(coverage, settings, memory, sees_whiffs=sees_whiffs)
        self._assessment = self._assessor.blank
        """Of the latest frame."""
        self._clock = Clock()
        self._run_s = memory.run_s
        self._fed_at: float | None = None
        """The date of the latest frame."""
        self._in_gas_test = False
        self._unwatched = UnwatchedShare(memory.unwatched_share)
        self._fault_list = FaultList()
        self._told_faults: tuple[str, ...] = ()
        self._note_calibration()

    def feed(self, frame: Frame, other_faults: Sequence[str] = ()) -> list[Event]:
        """Alarms come first and the state last. `other_faults` are the host's, to publish too."""
        if self._clock.time_s is None:
            self._start(frame)
        # In a stream, a first sample has no neighbour yet to show whether it is a spike.
        is_stream = not self.layout.raw and self.layout.interval_s <= DESPIKE_WITHIN_S
        may_be_spike = is_stream and self._clock.time_s is None
        step = self._clock.step_to(frame.time_s, self.layout.silence_s)
        self._run_s += step.seconds
        self._fed_at = self.wall_time

        raised = self._alarms.raised
        board = self.conditioner.update(
            frame, step, self._types_of(raised), in_gas_test=self._in_gas_test
        )
        proofs = self._proofs()
        assessment = self._assessor.assess(board, proofs, step, raised=raised, spanned=self._spans)
        if not may_be_spike:
            self._alarms.update(assessment, step.seconds)
        assessment = self._assessment = self._alarms.shown(assessment)
        events = [] if may_be_spike else self._alarms.tell(assessment, frame.time_s)

        self._count_time(board, assessment, step)
        own_faults = self._fault_list.update(self._own_faults(assessment), step.seconds)
        faults = (*own_faults, *other_faults)
        state = self._state(frame.time_s, assessment, proofs, faults)
        return [*events, *self._tell_faults(faults, frame.time_s), state]

    def tick(self, silent_s: float, other_faults: Sequence[str] = ()) -> list[Event]:
        """The board has sent nothing for `silent_s`. Alarms and faults stay as they were."""
        if silent_s < self.layout.silence_s:
            return []
        now, assessment = (self._clock.time_s or 0.0) + silent_s, self._assessor.blank
        events = self._alarms.tell(assessment, now)
        own_faults = self._fault_list.update(self._own_faults(assessment), 0.0)
        faults = (BOARD_SILENT, *own_faults, *other_faults)
        state = self._state(now, assessment, self._proofs(), faults)
        return [
            *events,
            *self._tell_faults(faults, now),
            replace(state, status="fault", sensors=()),
        ]

    @property
    def evidence(self) -> BoardEvidence:
        """What the sensors showed at the latest frame."""
        return self.conditioner.evidence

    @property
    def raised(self) -> list[str]:
        """The gases that are at a warning or worse."""
        return self._alarms.raised

    @property
    def in_alarm(self) -> bool:
        return bool(self.raised)

    @property
    def test_gas(self) -> str | None:
        """The gas whose alarms are only a test just now."""
        return self._alarms.test_gas

    def begin_test(self, gas: str) -> None:
        """Test gas is about to be applied."""
        self._in_gas_test = True
        self._alarms.begin_test(gas)

    def end_test(self, now: float) -> list[Event]:
        self._in_gas_test = False
        return self._alarms.end_test(self._assessment, now)

    def board_thresholds(self) -> tuple[float | None, ...]:
        """For each channel, the share of the supply at which the board alarms by itself."""
        by_name = thresholds_by_name(self.evidence, self.coverage, self.settings)
        return tuple(by_name.get(channel.name) for channel in self.layout.channels)

    def adopt(self, calibration: Calibration) -> CalibrationChange:
        memory, change = calibration.apply(self.memory(), self._clock.time_s or 0.0)
        self._stored = memory
        calibrations = calibrations_for(self.layout, self.coverage, memory, self.settings)
        self.conditioner.adopt(memory, calibrations)
        self._assessor.recall(memory.witnesses)
        self._fault_list = FaultList()  # What a person has mended need not linger.
        self._note_calibration()
        return change

    def memory(self) -> Memory:
        memory = self._alarms.remember(self.conditioner.remember(self._stored))
        has_frames = self._clock.time_s is not None
        return replace(
            memory,
            run_s=self._run_s,
            time=self.wall_time or memory.time,
            unwatched_share=round(self._unwatched.share, 3),
            witnesses=self._assessor.witnesses_of(self.raised) if has_frames else memory.witnesses,
            moment=self._moment().pack() if has_frames else memory.moment,
        )

    def _start(self, frame: Frame) -> None:
        """Before the first frame. Only now is it sure that this is the board's own detector."""
        stored = self._stored
        # Nothing could clear the level of a gas that is no longer watched, such as the old fuel.
        self._stored = replace(stored, alarms=dict.fromkeys(stored.alarms, "clear"))
        moment = unpack(stored.moment, self._setup())
        gap_s = (
            moment.brief_gap_s(frame, self.wall_time, self.layout.interval_s) if moment else None
        )
        if moment and gap_s is not None:
            self._resume(moment)
            self._clock = Clock(frame.time_s - gap_s, moment.pace_s)
        elif self.wall_time and stored.time:
            self._alarms.add_to_averages(None, self.wall_time - stored.time)

    def _setup(self) -> str:
        """What must be the same for a moment to be taken up."""
        sensors = [(it.key, it.channel.load_kohm) for it in self.conditioner.sensors]
        return repr((sensors, list(self.coverage.watching)))

    def _moment(self) -> Moment:
        return Moment(
            setup=self._setup(),
            wall_time=self._fed_at or self.wall_time,
            pace_s=self._clock.interval_s,
            board=self.conditioner.moment(),
            assessor=self._assessor.moment(),
            alarms=self._alarms.moment(),
            faults=self._fault_list,
            unwatched=self._unwatched,
        )

    def _resume(self, moment: Moment) -> None:
        self.conditioner.resume(moment.board, self._types_of(self.raised))
        self._assessor.resume(moment.assessor)
        self._alarms.resume(moment.alarms)
        self._fault_list = moment.faults
        self._unwatched = moment.unwatched

    def _types_of(self, gases: Sequence[str]) -> list[str]:
        return [kind for gas, kind in self.coverage.watching if gas in gases]

    def _note_calibration(self) -> None:
        spanned = spanned_gases(self.layout, self.coverage, self._stored)
        self._spans = {
            gas: tuple((span.ppm, span.time) for span in self._stored.spans if span.gas == gas)
            for gas in sorted(spanned)
        }
        self._last_proofs: tuple[object, Proofs] | None = None

    def _proofs(self) -> Proofs:
        """They are worked out again only when something that they depend on has changed."""
        board = self.evidence
        sensors = [(it.health, it.gauge) for it in board.sensors]
        hour = self._run_s // _PROOF_AGES_EVERY_S
        grounds = sensors, board.awaited, hour, self.wall_time is None
        if self._last_proofs is None or self._last_proofs[0] != grounds:
            memory = replace(self._stored, run_s=self._run_s, time=self.wall_time)
            proofs = proofs_of(board.groups, self.coverage, memory, self._proof_lasts_s)
            self._last_proofs = grounds, proofs
        return self._last_proofs[1]

    def _count_time(self, board: BoardEvidence, assessment: Assessment, step: Step) -> None:
        was_silent = BOARD_SILENT in self._told_faults
        self._unwatched.add(step.seconds, watched=not (was_silent or board.warm_up_left_s))
        is_gap = was_silent or step.seconds > _LONGEST_WATCHED_GAP_S
        self._alarms.add_to_averages(None if is_gap else assessment, step.seconds)

    def _own_faults(self, assessment: Assessment) -> list[str]:
        faults = list(self.evidence.faults)
        for gas in assessment.masked:
            faults.append(f"{gas}:masked")
        if self._unwatched.too_much:
            faults.append(BOARD_PATCHY)
        if self.coverage.unwatched == self.coverage.gases:
            faults.append(NOTHING_WATCHED)
        return faults

    def _tell_faults(self, faults: tuple[str, ...], now: float) -> list[Event]:
        before, self._told_faults = self._told_faults, faults
        changes: list[Event] = []
        for fault in faults:
            if fault not in before:
                changes.append(FaultChange(now, fault, active=True))
        for fault in before:
            if fault not in faults:
                changes.append(FaultChange(now, fault, active=False))
        return changes

    def _status(self, faults: tuple[str, ...]) -> Status:
        board = self.evidence
        if faults and not (board.believed or board.awaited):
            return "fault"
        if board.warm_up_left_s and not self._unwatched.too_much:
            return "warming"
        return "degraded" if faults else "ok"

    def _state(
        self, now: float, assessment: Assessment, proofs: Proofs, faults: tuple[str, ...]
    ) -> State:
        board, alarms = self.evidence, self._alarms
        return State(
            time_s=now,
            status=self._status(faults),
            gas=assessment.gas,
            ppm={gas: it.ppm for gas, it in assessment.readings.items()},
            ppm_range={gas: it.range for gas, it in assessment.readings.items()},
            over_range=alarms.over_range,
            calibration="span" if self._spans else self.model.calibration,
            faults=faults,
            sensors=board.sensors,
            alarms=alarms.levels,
            co_exposure=alarms.co_exposure,
            warm_up_left_s=board.warm_up_left_s,
            proof=proofs.by_gas,
            alarm_basis=alarms.bases(assessment),
            unwatched=self.coverage.unwatched,
            spans=self._spans,
            co_averages=alarms.co_averages,
            confirm_air=proofs.confirm_air,
            last_test=proofs.last_test,
            settling=proofs.settling,
            zero_due=proofs.zero_due,
        )
