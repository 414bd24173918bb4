"""Carries out the commands that a running detector gets."""

import math
import time
from collections.abc import Iterable
from typing import Literal, Protocol

import msgspec
from msgspec.structs import replace

from gaswatch.core.calibration.measure import measure_zero, require_safe
from gaswatch.core.calibration.span import measure_span
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.events import Event
from gaswatch.core.frames import Frame
from gaswatch.errors import NeedsConfirmationError, UserError
from gaswatch.fleet.buzzer_rules import needs_board
from gaswatch.formats import commands
from gaswatch.formats.commands import Command, Frames, Response, Snapshot
from gaswatch.formats.payloads import ActionEvent, ActionSource, StatePayload, new_event_id
from gaswatch.formats.timestamps import iso_time
from gaswatch.service.annunciator import Annunciator
from gaswatch.service.board_session import BoardSession
from gaswatch.service.gas_testing import GasTesting
from gaswatch.store.history_buffer import HistoryBuffer
from gaswatch.store.storage import Storage

# Each zero is a write to the SD card, and nobody needs them faster than this.
_REMOTE_ZERO_EVERY_S = 60.0
_TOO_LATE = "the command came too late, so nothing was done. Send it again."


class Reporter(Protocol):
    """What a command needs of the main loop."""

    @property
    def state(self) -> StatePayload | None: ...

    @property
    def board_problem(self) -> str | None: ...

    def report(self, events: Iterable[Event]) -> None: ...

    def announce(self, event: ActionEvent) -> None:
        """Tell the board and the broker of a hush or a test."""

    def snapshot(self) -> Snapshot: ...

    def save(self) -> None: ...


class CommandHandler:
    def __init__(
        self,
        session: BoardSession,
        annunciator: Annunciator,
        history: HistoryBuffer,
        storage: Storage,
        reporter: Reporter,
    ) -> None:
        self.session, self._annunciator = session, annunciator
        self._history, self._storage, self._reporter = history, storage, reporter
        self.gas_testing = GasTesting()
        self._remote_zero_at = -math.inf
        self._hush_source: ActionSource = "button"
        self._last_done: dict[type[Command], tuple[Command, Response]] = {}

    def answer_message(self, payload: bytes, late: bool = False) -> Response | None:
        """None for a payload that is not a command at all. `late`: it may have waited for long."""
        try:
            command = commands.read_command(msgspec.json.decode(payload), "mqtt")
        except (ValueError, RecursionError):
            return None
        if late:
            return Response(command.id, ok=False, message=_TOO_LATE)
        return self.answer(command, "mqtt")

    def answer(self, command: Command, source: ActionSource) -> Response:
        if isinstance(command, commands.Unsupported):
            return Response(command.id, ok=False, message=command.reason)
        earlier, response = self._last_done.get(type(command), (None, None))
        if response and command.id is not None and command == earlier and self._lasts(command):
            return response
        if command.expires is not None and time.time() > command.expires:
            return Response(command.id, ok=False, message=_TOO_LATE)
        try:
            response = self._carry_out(command, source)
        except UserError as refusal:
            needs_force = isinstance(refusal, NeedsConfirmationError)
            return Response(command.id, ok=False, message=str(refusal), needs_force=needs_force)
        if isinstance(command, commands.Hush | commands.BuzzerTest | commands.Zero):
            self._last_done[type(command)] = command, response
        return response

    def announce_hush_end(self, reason: str) -> None:
        self._announce("hush_end", self._hush_source, reason)

    def _lasts(self, command: Command) -> bool:
        """Once its effect is over, the same id is a new wish: Home Assistant only has one id."""
        now = time.monotonic()
        if isinstance(command, commands.Zero):
            return now - self._remote_zero_at < _REMOTE_ZERO_EVERY_S
        signal = self._annunciator.signal(now)
        return signal.hushed if isinstance(command, commands.Hush) else signal.testing

    def _of_buzzer(self, text: str) -> str:
        if not self.session.has_buzzer:
            return "the message is sent, but there is no buzzer"
        if self._reporter.board_problem and self.session.info().firmware:
            return f"{text}, but the board's own buzzer cannot be reached"
        return text

    def _carry_out(self, command: Command, source: ActionSource) -> Response:
        done = Response(command.id, ok=True, message="")
        match command:
            case commands.Hush():
                return replace(done, message=self._hush(source))
            case commands.BuzzerTest():
                return replace(done, message=self._test_buzzer(source))
            case commands.Calibrate():
                return replace(done, message=self._calibrate(command, remote=source == "mqtt"))
            case commands.GetGasTest():
                return replace(done, gas_test=self.gas_testing.report())
            case commands.GetStatus():
                return replace(done, snapshot=self._reporter.snapshot())
            case commands.GetFrames():
                return replace(done, frames=self._frames())
            case commands.StartGasTest(gas, ppm, relay):
                now = self._live_frames()[-1].time_s
                self.gas_testing.start(self.session.detector, gas, ppm, now, relay)
            case commands.StopGasTest():
                self._reporter.report(self.gas_testing.stop("it was cancelled"))
            case commands.Flush():
                self._reporter.save()
        return done

    def _hush(self, source: ActionSource) -> str:
        self._require_board(source)
        self._annunciator.hush(time.monotonic())
        self._hush_source = source
        self._announce("hush", source)
        return self._of_buzzer("the buzzer is hushed for 5 minutes")

    def _test_buzzer(self, source: ActionSource) -> str:
        self._require_board(source)
        self._annunciator.test(time.monotonic())
        self._announce("test", source)
        return self._of_buzzer("testing the buzzer")

    def _require_board(self, source: ActionSource) -> None:
        problem = self._reporter.board_problem
        if problem and source != "button" and needs_board(self.session.info()):
            raise UserError(f"the board cannot be reached: {problem}")

    def _announce(
        self, action: Literal["hush", "hush_end", "test"], source: ActionSource, reason: str = ""
    ) -> None:
        details = action, source, action == "test", reason, self.session.has_buzzer
        self._reporter.announce(ActionEvent(new_event_id(), iso_time(time.time()), *details))

    def _calibrate(self, command: commands.Calibrate, remote: bool) -> str:
        now, detector = time.monotonic(), self.session.detector
        if remote and now - self._remote_zero_at < _REMOTE_ZERO_EVERY_S:
            raise UserError("it was calibrated less than a minute ago.")
        if self.gas_testing.progress:
            raise UserError("a gas test is running. Wait for it, or stop it.")
        calibration = self._measure(command, remote)
        if not command.forced:
            require_safe(calibration, detector.memory(), detector)
        if command.dry_run:
            return "ready"
        if remote:
            self._remote_zero_at = now
        change = detector.adopt(calibration)
        if change.action == "zero":
            self._storage.forgive_damage()
        elif change.action == "replace":
            self.gas_testing.forget()
        elif isinstance(command, commands.KeepGasTest):
            self.gas_testing.kept = True
        self._reporter.report([change])
        return change.summary

    def _measure(self, command: commands.Calibrate, remote: bool) -> Calibration:
        detector, force = self.session.detector, command.forced
        match command:
            case commands.Zero() | commands.ForcedZero():
                return measure_zero(detector, self._live_frames(), remote=remote, force=force)
            case commands.MeasureSpan(gas, ppm):
                return measure_span(detector, self._live_frames(), gas, ppm, force=force)
            case commands.Undo() | commands.Replace() | commands.Adopt():
                return command.calibration
        assert isinstance(command, commands.KeepGasTest)
        return self.gas_testing.as_span(force)

    def _live_frames(self) -> tuple[Frame, ...]:
        state, frames = self._reporter.state, self._frames().frames
        if state is None or not state.sensors or not frames:
            raise UserError("the board sends no readings. Run gaswatch doctor.")
        return frames

    def _frames(self) -> Frames:
        detector = self.session.detector
        frames = tuple(
            kept.frame for kept in self._history.recent if kept.layout == detector.layout
        )
        return Frames(detector.layout, frames, not detector.evidence.warm_up_left_s)
