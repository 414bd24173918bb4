"""Answers commands. Nothing that comes from the broker can clear an alarm or dull a sensor."""

import time
from typing import TYPE_CHECKING, Literal

import msgspec

from gaswatch.core.calibration import measure_span, measure_zero
from gaswatch.core.memory import Calibration
from gaswatch.errors import UserError
from gaswatch.formats.commands import Command, Frames, Response, Snapshot
from gaswatch.formats.messages import ActionEvent, new_event_id
from gaswatch.formats.timestamps import iso_time

if TYPE_CHECKING:
    from gaswatch.service.daemon import Daemon

Source = Literal["button", "mqtt", "local"]

# Each zero is a write to the SD card, and nobody needs them faster than this.
_REMOTE_ZERO_EVERY_S = 60.0


class Desk:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._remote_zero_at: float | None = None

    def answer_message(self, payload: bytes) -> Response | None:
        """None for a payload that is not a command at all."""
        try:
            command = msgspec.json.decode(payload, type=Command)
        except (ValueError, RecursionError):
            return None
        return self.answer(command, "mqtt")

    def answer(self, command: Command, source: Source) -> Response:
        try:
            return self._carry_out(command, source)
        except UserError as refusal:
            return Response(command.id, False, str(refusal))

    def _carry_out(self, command: Command, source: Source) -> Response:
        match command.action, source:
            case "hush", _:
                self._daemon.annunciator.hush(time.monotonic())
                self._announce("hush", source)
                return Response(command.id, True, "the buzzer is hushed for 5 minutes")
            case "test", _:
                self._daemon.annunciator.test(time.monotonic())
                self._announce("test", source)
                return Response(command.id, True, "testing the buzzer")
            case "calibrate", _:
                return Response(command.id, True, self._calibrate(command, source == "mqtt"))
            case "status", "local":
                return Response(command.id, True, "", snapshot=self._snapshot())
            case "frames", "local":
                return Response(command.id, True, "", frames=self._frames(command.after_s))
            case "flush", "local":
                self._daemon.save()
                return Response(command.id, True, "")
        raise UserError("unknown action. Use hush, test or calibrate.")

    def _announce(self, action: Literal["hush", "test"], source: Source) -> None:
        daemon = self._daemon
        daemon.link.send(daemon.annunciator.signal(time.monotonic()))
        event = ActionEvent(new_event_id(), iso_time(time.time()), action, source, action == "test")
        daemon.publish_event(event)
        daemon.save()

    def _calibrate(self, command: Command, remote: bool) -> str:
        daemon, now = self._daemon, time.monotonic()
        if remote and (command.kind != "zero" or command.gas or command.ppm or command.measured):
            raise UserError("a span needs local access: run gaswatch calibrate on the detector.")
        last = self._remote_zero_at
        if remote and last is not None and now - last < _REMOTE_ZERO_EVERY_S:
            raise UserError("it was calibrated less than a minute ago.")
        change = daemon.station.detector.adopt(command.measured or self._measure(command, remote))
        if remote:
            self._remote_zero_at = now
        if change.action == "zero":
            daemon.storage.forgive_damage()
        daemon.report([change])
        return change.summary

    def _measure(self, command: Command, remote: bool) -> Calibration:
        if command.kind == "undo":
            return Calibration("undo")
        daemon = self._daemon
        if daemon.state is None or not daemon.state.sensors:
            raise UserError("the board sends no readings. Run gaswatch doctor.")
        detector, frames = daemon.station.detector, self._frames(None).frames
        if command.kind == "zero":
            return measure_zero(detector, frames, remote=remote, force=command.force)
        return measure_span(detector, frames, command.gas or "", command.ppm or 0.0)

    def _frames(self, after_s: float | None) -> Frames:
        detector = self._daemon.station.detector
        frames = tuple(
            kept.frame
            for kept in self._daemon.history.recent
            if kept.layout == detector.layout and (after_s is None or kept.frame.time_s > after_s)
        )
        return Frames(detector.layout, frames, not detector.conditioner.warm_up.left_s)

    def _snapshot(self) -> Snapshot:
        daemon = self._daemon
        return Snapshot(
            daemon.station.info(),
            daemon.state,
            daemon.link.port_name,
            daemon.link.problem.text,
            daemon.publisher.broker.problem.text,
            len(daemon.publisher.outbox.letters),
        )
