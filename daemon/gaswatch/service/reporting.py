"""Takes one detector's events to the broker, the history, the disk and the annunciator."""

import logging
import time
from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from gaswatch.core.events import Alarm, Event, FaultChange, State
from gaswatch.core.memory import Memory, Onset
from gaswatch.fleet.wording import fault_text
from gaswatch.formats.payloads import (
    AlarmEvent,
    AlarmPayload,
    CalibrationEvent,
    EventPayload,
    FaultEvent,
    StatePayload,
    messages_for,
    new_event_id,
)
from gaswatch.mqtt.publisher import Publisher
from gaswatch.service.annunciator import Annunciator
from gaswatch.service.command_handler import CommandHandler
from gaswatch.store.history_buffer import HistoryBuffer
from gaswatch.store.outbox_file import PendingEvent
from gaswatch.store.storage import Storage

log = logging.getLogger(__name__)

_BATCH_S = 900.0
_BATCH_RECORDS = 500
_EXPOSURE_WORTH_SAVING = 0.01


class Reporting:
    def __init__(
        self,
        *,
        publisher: Publisher,
        history: HistoryBuffer,
        storage: Storage,
        annunciator: Annunciator,
        commands: CommandHandler,
        onsets: Mapping[str, Onset],
    ) -> None:
        self.publisher = publisher
        self.state: StatePayload | None = None
        self._history, self._storage = history, storage
        self._annunciator, self._commands = annunciator, commands
        self._saved_at = time.monotonic()
        self._saved_milestone: object = None
        self._faults: set[str] = set()
        self._alarms: dict[str, AlarmPayload] = {}
        self._onsets = dict(onsets)

    def report(self, events: Iterable[Event]) -> None:
        wall_time, eventful = time.time(), False
        for event in events:
            if isinstance(event, State):
                self._note(event)
            elif isinstance(event, FaultChange) and not self._is_news(event):
                continue
            for _, payload in messages_for(event, wall_time, new_event_id):
                if isinstance(payload, StatePayload):
                    self._publish_state(wall_time, payload)
                elif isinstance(payload, EventPayload):
                    self.publish_event(payload)
                    eventful = True
                elif isinstance(event, Alarm):
                    self._publish_alarm(event, payload)
        self._annunciator.muted_gas = self._commands.gas_testing.muted_gas
        if eventful:
            self.save()
        elif self.state:
            self._save_at_milestone(self.state)

    def publish_event(self, payload: EventPayload) -> None:
        if isinstance(payload, FaultEvent):  # Its remedy depends on the source.
            source = self._commands.session.source_kind
            payload.description = fault_text(payload.fault, "terminal", source)
        encoded = msgspec.json.encode(payload)
        self.publisher.event(payload.id, PendingEvent(isinstance(payload, AlarmEvent), encoded))
        if isinstance(payload, CalibrationEvent):
            self._history.note_calibration()
        self._history.note_event(time.time(), encoded)
        log.info("%s", encoded.decode())

    def change_publisher(self, publisher: Publisher) -> None:
        old, self.publisher = self.publisher, publisher
        old.stop()
        for gas, payload in self._alarms.items():
            if self.state is None or gas in self.state.alarms:
                publisher.alarm(gas, payload)
        publisher.broker.start(after=old.broker)

    def save(self) -> None:
        self._save(self._memory())

    def save_if_due(self, now: float) -> None:
        if now - self._saved_at >= _BATCH_S or len(self._history) >= _BATCH_RECORDS:
            # The moment would be stale long before the next save, and wears an SD card for nothing.
            self._save(replace(self._memory(), moment=None))

    def _save(self, memory: Memory) -> None:
        self._saved_at = time.monotonic()
        self._storage.save(memory, self.publisher.outbox.pending, self._history.take())

    def _save_at_milestone(self, state: StatePayload) -> None:
        """A restart must lose neither the first baselines nor those that end a warm-up."""
        known = self._commands.session.detector.conditioner.baselines_known
        milestone = state.status, known, state.co_exposure // _EXPOSURE_WORTH_SAVING
        if milestone != self._saved_milestone:
            self._saved_milestone = milestone
            self._storage.save(self._memory())

    def _memory(self) -> Memory:
        return replace(self._commands.session.detector.memory(), onsets=self._onsets.copy())

    def _publish_alarm(self, alarm: Alarm, payload: AlarmPayload) -> None:
        """A test's alarm has no onset, since after a restart it is a real one, and so is new."""
        onset = self._onsets.pop(alarm.gas, None)
        if onset and alarm.previous is None and onset.level == alarm.level:
            payload = msgspec.convert(onset, AlarmPayload, from_attributes=True)
        if alarm.level != "clear" and not alarm.test:
            self._onsets[alarm.gas] = msgspec.convert(payload, Onset, from_attributes=True)
        self._alarms[alarm.gas] = payload
        self.publisher.alarm(alarm.gas, payload)

    def _is_news(self, change: FaultChange) -> bool:
        """A detector that is built anew tells of each fault again."""
        news = change.active != (change.fault in self._faults)
        if news:
            self._faults ^= {change.fault}
        return news

    def _note(self, state: State) -> None:
        if reason := self._annunciator.note(state, time.monotonic()):
            self._commands.announce_hush_end(reason)
        if ended := self._faults.difference(state.faults):  # Those of a detector that was replaced.
            self.report([FaultChange(state.time_s, it, active=False) for it in sorted(ended)])

    def _publish_state(self, wall_time: float, state: StatePayload) -> None:
        now = time.monotonic()
        state.hush_left_s = self._annunciator.hush_left_s(now)
        state.test_left_s = self._annunciator.test_left_s(now)
        state.hushed, state.testing = state.hush_left_s > 0, state.test_left_s > 0
        state.co_hush_used = self._annunciator.co_hush_used
        state.gas_test = self._commands.gas_testing.progress
        self.state = state
        self.publisher.state(state)
        self._history.note_state(wall_time, state, self._commands.session.detector.test_gas)
