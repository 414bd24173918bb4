"""Gathers history in memory, to be written in batches that spare the SD card."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from itertools import chain, takewhile

import msgspec
from msgspec.structs import replace

from gaswatch.core.calibration.measure import ZERO_WINDOW_S
from gaswatch.core.catalog import CO
from gaswatch.core.conditioning.sensor_group import BLOCK_S
from gaswatch.core.detector import Detector
from gaswatch.core.events import LEVELS, Status
from gaswatch.core.frames import SILENCE_S, Frame, Layout
from gaswatch.core.model import NO_GAS
from gaswatch.formats.payloads import StatePayload
from gaswatch.recordings.checkpoints import Cause, Checkpoint
from gaswatch.store.history_file import GasMinute, Minute, Record, StoredEvent, StoredFrame, highest

AROUND_EVENT_S = ZERO_WINDOW_S

_MOST_RECENT_FRAMES = 1000
_STATUSES: tuple[Status, ...] = ("ok", "warming", "degraded", "fault")


class HistoryBuffer:
    def __init__(self) -> None:
        self.recent: deque[StoredFrame] = deque(maxlen=_MOST_RECENT_FRAMES)
        """The last AROUND_EVENT_S of frames, which calibration and recording also draw on."""
        self._records: list[Record] = []
        self._minute = 0
        self._states: list[StatePayload] = []
        self._test_gas: str | None = None
        self._watched_s: defaultdict[str, float] = defaultdict(float)
        self._state_at, self._gap_s = -math.inf, 0.0
        self._kept_up_to_s = self._keep_until_s = -1.0
        self._detector: Detector | None = None
        self._checkpoint_due_s, self._calibrated = 0.0, False
        self._checkpoint: Checkpoint | None = None
        """For the frame that is being fed."""
        self._lead_in: list[StoredFrame] = []
        """The frames before `recent`, back to one with a checkpoint, where a replay can start."""
        self._has_gap = False

    def note_detector(self, detector: Detector, frame: Frame) -> None:
        """Before it is fed the frame. Any minute may turn out to be the start of what is kept."""
        is_new = detector is not self._detector
        if is_due := is_new or frame.time_s >= self._checkpoint_due_s:
            self._checkpoint_due_s = frame.time_s + BLOCK_S  # In step with the baselines' learning.
        if is_due or self._calibrated:
            cause: Cause = "start" if is_new else "calibration" if self._calibrated else "minute"
            warm = not (is_new or detector.evidence.warm_up_left_s)
            self._checkpoint = Checkpoint(cause, detector.layout, detector.memory(), warm)
            self._detector, self._calibrated = detector, False

    def note_calibration(self) -> None:
        self._calibrated = True

    def note_frame(self, wall_time: float, layout: Layout, frame: Frame, in_alarm: bool) -> None:
        recent = self.recent
        if recent and recent[-1].layout is not layout:
            recent.clear()
            self._lead_in, self._has_gap = [], False
        while len(recent) == recent.maxlen or (
            recent and frame.time_s - recent[0].frame.time_s > AROUND_EVENT_S
        ):
            oldest = recent.popleft()
            if oldest.checkpoint:
                self._has_gap = any(map(self._is_unkept, self._lead_in[-1:]))
                self._lead_in = [oldest]
            elif self._lead_in:
                self._lead_in.append(oldest)
        recent.append(StoredFrame(wall_time, layout, frame, self._checkpoint))
        self._checkpoint = None
        if in_alarm or frame.time_s <= self._keep_until_s:
            self._keep_recent()

    def note_event(self, wall_time: float, payload: bytes) -> None:
        self._records.append(StoredEvent(wall_time, payload))
        if self.recent:
            self._keep_until_s = self.recent[-1].frame.time_s + AROUND_EVENT_S
            self._keep_recent()

    def note_state(self, wall_time: float, state: StatePayload, test_gas: str | None) -> None:
        """No summary holds both the gas of a test and that of the room."""
        minute = int(wall_time // 60 * 60)
        since = self._state_at
        watched = self._watched_until(wall_time, state)
        is_full = len(self._states) >= _MOST_RECENT_FRAMES
        if (minute, test_gas) != (self._minute, self._test_gas) or is_full:
            self._credit(watched, min(wall_time, self._minute + 60) - since)
            since = minute if minute != self._minute else wall_time
            self.close_minute()
            self._minute, self._test_gas = minute, test_gas
        self._credit(watched, wall_time - since)
        self._states.append(state)

    def close_minute(self) -> None:
        if self._states:
            self._records.append(
                _summarise(self._minute, self._states, self._watched_s, self._test_gas)
            )
            self._states = []
            self._watched_s.clear()

    def take(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def __len__(self) -> int:
        return len(self._records)

    def _watched_until(self, wall_time: float, state: StatePayload) -> list[str]:
        """The gases that had a figure both in the last state and in this one.

        Whatever the source's pace, a gap far longer than the last is a stall or a clock step.
        """
        gap_s, longest_s = wall_time - self._state_at, max(SILENCE_S, 2 * self._gap_s)
        self._state_at, self._gap_s = wall_time, gap_s if self._states else 0.0
        if not (self._states and 0 <= gap_s <= longest_s):
            return []
        before = self._states[-1].ppm
        return [
            gas for gas, ppm in state.ppm.items() if ppm is not None and before.get(gas) is not None
        ]

    def _credit(self, gases: Iterable[str], seconds: float) -> None:
        for gas in gases:
            self._watched_s[gas] += seconds

    def _is_unkept(self, stored: StoredFrame) -> bool:
        return stored.frame.time_s > self._kept_up_to_s

    def _keep_recent(self) -> None:
        # From the end, since in a long alarm only the last is new.
        new = [*takewhile(self._is_unkept, chain(reversed(self.recent), reversed(self._lead_in)))]
        new.reverse()
        if self._has_gap and (checkpoint := new[0].checkpoint):
            new[0] = replace(new[0], checkpoint=replace(checkpoint, cause="start"))
        self._records += new
        self._has_gap = False
        self._kept_up_to_s = self.recent[-1].frame.time_s


def _summarise(
    minute: int, states: list[StatePayload], watched_s: Mapping[str, float], test_gas: str | None
) -> Minute:
    named = [state.gas for state in states if state.gas != NO_GAS]
    volts = {name: sensor.volts for name, sensor in states[-1].sensors.items()}
    gases = {gas for state in states for gas in (*state.ppm, *state.alarms)}
    return Minute(
        minute,
        max((state.status for state in states), key=_STATUSES.index),
        max(named, key=named.count, default=NO_GAS),
        " ".join(sorted({fault for state in states for fault in state.faults})),
        msgspec.json.encode(volts).decode(),
        tuple(
            _reading(gas, states, watched_s.get(gas, 0), gas == test_gas) for gas in sorted(gases)
        ),
    )


def _reading(gas: str, states: list[StatePayload], watched_s: float, test: bool) -> GasMinute:
    ppms = [ppm for state in states if (ppm := state.ppm.get(gas)) is not None]
    return GasMinute(
        gas,
        round(sum(ppms) / len(ppms), 1) if ppms else None,
        max(ppms, default=None),
        max((state.alarms.get(gas, "clear") for state in states), key=LEVELS.index),
        any(gas in state.over_range_gases for state in states),
        min(round(watched_s), 60),
        highest(state.co_twa_ppm for state in states) if gas == CO else None,
        highest(state.co_stel_ppm for state in states) if gas == CO else None,
        states[-1].co_watched if gas == CO else None,
        None if gas in states[-1].unwatched else states[-1].proof.get(gas),
        test,
    )
