"""One detector at work: its source, its core and its connections. It never waits for any."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import Literal

from msgspec.structs import replace

from gaswatch.config.schema import Config
from gaswatch.core.events import Event
from gaswatch.core.faults import describe
from gaswatch.core.frames import FRAME_INTERVAL_S, Frame
from gaswatch.errors import UserError
from gaswatch.formats.commands import (
    Calibrate,
    Command,
    Flush,
    GetStatus,
    Response,
    Snapshot,
    read_command,
)
from gaswatch.formats.payloads import ActionEvent, StatePayload
from gaswatch.inbox import Inbox
from gaswatch.mqtt.outbox import Outbox
from gaswatch.mqtt.publisher import CONFIRM_WITHIN_S, Publisher
from gaswatch.service import control
from gaswatch.service.annunciator import Annunciator
from gaswatch.service.board_session import MODEL_UNFIT, BoardSession
from gaswatch.service.buzzer import BUZZER_UNUSABLE, Buzzer
from gaswatch.service.command_handler import CommandHandler
from gaswatch.service.digests import config_digest, model_digest
from gaswatch.service.reporting import Reporting
from gaswatch.sources.choice import source_for
from gaswatch.sources.climate import Climate
from gaswatch.sources.source import Board
from gaswatch.store.history_buffer import HistoryBuffer
from gaswatch.store.storage import Storage

log = logging.getLogger(__name__)

WAIT_FOR_DISK_S = 5.0

_FALLBACK_EVERY_S = 60.0
_HEAD_START_S = 0.25
_ANSWER_WITHIN_S = control.TIMEOUT_S  # By then the sender has given up.


class DetectorService:
    """`is_late` says whether the main loop has stalled, so that a command may be stale."""

    def __init__(self, config: Config, inbox: Inbox, is_late: Callable[[], bool]) -> None:
        self.config, self._inbox, self._is_late = config, inbox, is_late
        self.storage = Storage(config.state_path)
        self.history = HistoryBuffer()
        self._climate = Climate(config.climate, inbox)
        self._heard_at = time.monotonic()
        self._frame_time_s, self._fallback_due_s = 0.0, -math.inf
        self._source_starts_at = math.inf
        self._reload_problem: str | None = None
        self._buzzer: Buzzer | None = None

    def start(self, stack: ExitStack) -> None:
        """Closing `stack` gives up the state folder."""
        config = self.config
        serving = control.serving(config.state_path, self._answer_locally)
        self._control_thread = stack.enter_context(serving)
        memory, pending = self.storage.load()
        self._digests = config_digest(config), model_digest(config)
        self.source = source_for(config, self._inbox, self)
        self.session = BoardSession(config, memory, self.source.board)
        self.annunciator = Annunciator(memory.alarms)
        self._commands = CommandHandler(
            self.session, self.annunciator, self.history, self.storage, self
        )
        publisher = self._new_publisher(config, Outbox(pending))
        publisher.describe(self.session.info())
        self._reporting = Reporting(
            publisher=publisher,
            history=self.history,
            storage=self.storage,
            annunciator=self.annunciator,
            commands=self._commands,
            onsets=memory.onsets,
        )
        self.storage.thread.start()
        stack.callback(self.storage.close)
        self.save()  # Shows a disk fault now, not at the first alarm.
        publisher.broker.start()
        self._use_buzzer(config.buzzer.gpio)
        stack.callback(self._use_buzzer, None)
        self._heard_at = now = time.monotonic()
        self._silent_at = now + self.session.detector.layout.silence_s
        self._source_starts_at = now + _HEAD_START_S  # So that the broker hears the first frames.

    def stop(self) -> None:
        """The last save and the last messages are asked for, but not waited for."""
        with ExitStack() as steps:  # Each is tried, whatever the others do.
            steps.callback(self.save)
            steps.callback(self.history.close_minute)
            steps.callback(self.publisher.stop)
            self.source.stop()

    @property
    def publisher(self) -> Publisher:
        return self._reporting.publisher

    @property
    def due(self) -> float:
        """When `tick` is next to be called."""
        publisher, starts_at = self._reporting.publisher, self._source_starts_at
        if starts_at < math.inf and publisher.broker.tried.is_set():
            return -math.inf
        return min(self.source.due, publisher.due, self._silent_at, starts_at)

    def tick(self, now: float) -> None:
        if now >= self._source_starts_at or self.publisher.broker.tried.is_set():
            self._start_source()
        if now >= self.source.due:
            self.source.tick(now)
        if now >= self.publisher.due:
            self.publisher.tick(now)
        if now >= self._silent_at:
            self._silent_at = now + FRAME_INTERVAL_S
            self.report(self._commands.gas_testing.stop("the board fell silent"))
            self.report(self.session.detector.tick(now - self._heard_at, self._host_faults()))

    def do_chores(self, now: float) -> None:
        """Every few seconds."""
        threads = self.publisher.broker.thread, self.storage.thread, self._control_thread
        for thread in (*threads, *self.source.threads):
            if thread.ident and not thread.is_alive():
                raise RuntimeError(f"the {thread.name} thread has died")
        self._climate.tick(now)
        self._sound_buzzer()  # A hush or a test may end between a slow board's frames.
        self._reporting.save_if_due(now)

    def reload(self, read_config: Callable[[], Config]) -> None:
        """Take up a changed config and model, or keep the old ones."""
        try:
            self._adopt(read_config())
        except (UserError, OSError) as error:
            self._reload_problem = f"the reload was refused, and the old settings hold: {error}"
            log.error("%s", self._reload_problem)
        else:
            self._reload_problem = None
            log.info("reloaded the config and the model")

    # What the source calls.

    def take_board(self, board: Board) -> None:
        self.session.greet(board)
        self.publisher.describe(self.session.info())
        self._fallback_due_s = -math.inf

    def take_frame(self, frame: Frame) -> None:
        if not self.session.accepts_readings:
            return
        now, detector = time.monotonic(), self.session.detector
        self._heard_at, self._silent_at = now, now + detector.layout.silence_s
        self._frame_time_s = time_s = frame.time_s
        if self._climate.quantities:
            celsius, humidity = self._climate.fresh(now)
            frame = replace(frame, temperature_c=celsius, humidity_pct=humidity)
        self.session.date_next_frame()
        self.history.note_detector(detector, frame)
        self.report(detector.feed(frame, self._host_faults()))
        if events := self._commands.gas_testing.advance(detector, time_s):
            self.report(events)
        self.history.note_frame(time.time(), detector.layout, frame, detector.in_alarm)
        if self.config.uses_our_sketch:
            self.source.signal(self.annunciator.signal(now))
            if time_s >= self._fallback_due_s:
                self._fallback_due_s = time_s + _FALLBACK_EVERY_S
                self.source.set_fallback(self.session.fallback())

    def take_press(self, action: Literal["hush", "test"]) -> None:
        self._commands.answer(read_command({"action": action}, "button"), "button")
        self.source.signal(self.annunciator.signal(time.monotonic()))  # Overrules a refused press.

    # What the command handler calls.

    @property
    def state(self) -> StatePayload | None:
        return self._reporting.state

    @property
    def board_problem(self) -> str | None:
        problem = self.source.problem
        if problem and self.source.topics and (broker := self.publisher.broker.problem.text):
            return f"the readings come through the broker: {broker}"
        return problem

    def report(self, events: Iterable[Event]) -> None:
        self._reporting.report(events)
        self._sound_buzzer()

    def announce(self, event: ActionEvent) -> None:
        self.source.signal(self.annunciator.signal(time.monotonic()))
        self._sound_buzzer()
        self._reporting.publish_event(event)
        self.save()

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.session.info(),
            self.state,
            self.source.place,
            self.board_problem,
            self.publisher.problem,
            len(self.publisher.outbox.pending),
            os.getpid(),
            *self._digests,
            self._reload_problem,
            self.source.input_problem,
            (*self.source.notes, *filter(None, [self._buzzer_problem])),
            self._climate.statuses(time.monotonic()),
        )

    def save(self) -> None:
        self._reporting.save()

    def _start_source(self) -> None:
        if self._source_starts_at < math.inf:
            self._source_starts_at = math.inf
            for thread in self.source.threads:
                thread.start()

    def _use_buzzer(self, gpio: int | None) -> None:
        if self._buzzer:
            self._buzzer.stop()
        self._buzzer = None if gpio is None else Buzzer(gpio)
        if self._buzzer:
            self._buzzer.thread.start()
            self._sound_buzzer()

    @property
    def _buzzer_problem(self) -> str | None:
        return self._buzzer.problem.text if self._buzzer else None

    def _sound_buzzer(self) -> None:
        if self._buzzer:
            self._buzzer.signal(self.annunciator.signal(time.monotonic()))

    def _new_publisher(self, config: Config, outbox: Outbox) -> Publisher:
        return Publisher(
            config,
            self._inbox,
            outbox,
            other_topics=config.climate.topics | config.sensors.topics,
            on_message=self._hear_broker,
            on_delivery=lambda: self.storage.save(pending=outbox.pending),
            on_disconnect=lambda: self.source.lose_broker(),
        )

    def _adopt(self, config: Config) -> None:
        """All that can be refused comes before the first change."""
        old, publisher, session, source = self.config, self.publisher, self.session, self.source
        if (config.name, config.state_path) != (old.name, old.state_path):
            raise UserError("a new name or state_dir needs a restart.")
        if (config.serial, config.sensors) != (old.serial, old.sensors):
            start_s = self._frame_time_s + time.monotonic() - self._heard_at
            source = source_for(config, self._inbox, self, start_s)
        digests = config_digest(config), model_digest(config)
        if digests != self._digests:
            same_sensors = config.sensors.inputs == old.sensors.inputs
            board = source.board or (self.source.board if same_sensors else None)
            session = BoardSession(config, session.detector.memory(), board)
            if MODEL_UNFIT in session.faults and MODEL_UNFIT not in self.session.faults:
                raise UserError(describe(MODEL_UNFIT))
        # With a problem, it may be the password or a certificate that has changed.
        is_changed = publisher.problem or _broker_settings(config) != _broker_settings(old)
        # Only a new subscription brings a new source what its nodes have retained.
        if is_changed or (source is not self.source and config.sensors.online_topics):
            publisher = self._new_publisher(config, publisher.outbox)
        self.config, self._digests, self._fallback_due_s = config, digests, -math.inf
        self.session = self._commands.session = session
        self._silent_at = min(self._silent_at, self._heard_at + session.detector.layout.silence_s)
        publisher.describe(session.info())
        if config.climate != old.climate:
            self._climate = Climate(config.climate, self._inbox)
        if config.buzzer != old.buzzer:
            self._use_buzzer(config.buzzer.gpio)
        if publisher is not self.publisher:
            self._reporting.change_publisher(publisher)
        self.source.search_again()
        if source is not self.source:
            self.source.stop()
            self.source, self._source_starts_at = source, -math.inf

    def _host_faults(self) -> list[str]:
        faults = self.session.faults + self.storage.faults() + self.source.faults
        publisher = self.publisher
        if publisher.outbox.overflowed:
            faults.append("outbox:full")
        if self._buzzer_problem:
            faults.append(BUZZER_UNUSABLE)
        if publisher.alarms.clash:
            faults.append("name:clash")
        return faults

    def _hear_broker(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic in self.source.topics:
            self.source.hear(topic, payload, retained)
        if retained:  # A reading may be old.
            return
        if topic in self._climate.topics:
            self._climate.hear(topic, payload, time.monotonic())
        elif topic == self.publisher.topics.command and (
            response := self._commands.answer_message(payload, self._is_late())
        ):
            self.publisher.respond(response)

    def _answer_locally(self, command: Command) -> Response:
        """Runs on the control socket's thread, which can afford to wait."""
        if isinstance(command, GetStatus) and command.round_trip:
            done = threading.Event()
            self._inbox.post(lambda: self.publisher.round_trip(done.set))
            done.wait(2 * CONFIRM_WITHIN_S)
        answer: SimpleQueue[Response] = SimpleQueue()
        self._inbox.post(lambda: answer.put(self._commands.answer(command, "local")))
        try:
            response = answer.get(timeout=_ANSWER_WITHIN_S)
        except Empty:  # The main loop has stalled, or has dropped the jobs of a failed detector.
            raise TimeoutError("the detector did not answer") from None
        if isinstance(command, Flush | Calibrate):
            self.storage.wait(WAIT_FOR_DISK_S)
        return response


def _broker_settings(config: Config) -> object:
    return config.mqtt, config.climate.topics, config.home_assistant, config.sensors.topics
