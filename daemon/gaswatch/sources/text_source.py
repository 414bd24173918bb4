"""Boards that run other firmware, and send text: on a serial port, on topics or in files."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

from msgspec.structs import replace

from gaswatch.config.schema import Config, InputConfig
from gaswatch.core.frames import (
    FRAME_INTERVAL_S,
    HEATER_CYCLE_S,
    SILENCE_S,
    SILENT_AFTER_INTERVALS,
    STANDARD_CHANNELS,
)
from gaswatch.inbox import Inbox
from gaswatch.sources import kernel_files
from gaswatch.sources.explainer import Explainer
from gaswatch.sources.frame_builder import FrameBuilder
from gaswatch.sources.kernel_files import Measurement
from gaswatch.sources.line_decoder import LineDecoder
from gaswatch.sources.pace import MIN_FRAME_S
from gaswatch.sources.poller import Poller
from gaswatch.sources.presence import says_online
from gaswatch.sources.serial_link import SerialLink
from gaswatch.sources.source import Board, Sink, Source
from gaswatch.sources.stream import Stream
from gaswatch.sources.text_input import TextInput
from gaswatch.store import pace_file

log = logging.getLogger(__name__)

_REVIEW_EVERY_S = 30.0


def _reader(it: InputConfig, every_s: float) -> Callable[[Path], str | Measurement]:
    if it.unit is None:
        return partial(kernel_files.measure, adc_v=it.adc_v)
    stale_after_s = max(kernel_files.STALE_AFTER_S, SILENT_AFTER_INTERVALS * every_s)
    return partial(kernel_files.read_text, stale_after_s=stale_after_s)


def _streams(inputs: list[TextInput]) -> dict[str | None, Stream]:
    """By origin. With no inputs, the port is still listened to."""
    by_origin: dict[str | None, dict[int, TextInput]] = {} if inputs else {None: {}}
    for index, it in enumerate(inputs):
        by_origin.setdefault(it.origin, {})[index] = it
    return {origin: Stream(origin, them) for origin, them in by_origin.items()}


class TextSource(Source):
    def __init__(
        self,
        config: Config,
        inbox: Inbox,
        sink: Sink,
        start_s: float = 0.0,
        state_dir: Path | None = None,
    ) -> None:
        """Each input's pace is remembered in `state_dir`."""
        sensors, now = config.sensors, time.monotonic()
        self._state_dir = state_dir
        self._paces = pace_file.load_paces(state_dir) if state_dir else {}
        self.inputs = [TextInput(name, sensors, self._paces) for name in sensors.inputs]
        self.streams = _streams(self.inputs)
        self._sink, self._epoch = sink, now - start_s
        self._builder = FrameBuilder({it.name: it.pace for it in self.inputs}, start_s)
        channels = tuple(it.channel for it in self.inputs) or STANDARD_CHANNELS
        self.board: Board = Board(channels, interval_s=self._builder.interval_s)
        self.topics = sensors.topics
        self._online: dict[str, bool | None] = dict.fromkeys(sensors.online_topics)
        """By status topic. None where nothing has been said."""
        every_s = max(sensors.interval_s or FRAME_INTERVAL_S, MIN_FRAME_S)
        self.pollers = {
            file: Poller(
                Path(file), _reader(it, every_s), every_s, inbox, partial(self._take, file)
            )
            for it in sensors.inputs.values()
            if (file := it.file)
        }
        self.decoder = LineDecoder()
        # Reopening the port would restart a sketch that only pauses while it heats.
        self._least_silence_s = HEATER_CYCLE_S * any(it.may_be_cycled for it in self.inputs) / 2
        self.link: SerialLink[list[str]] | None = None
        if None in self.streams:
            self.link = SerialLink(config.serial, self.decoder, inbox, self._read_lines)
            self.threads = [self.link.thread]
        self._explainer = Explainer(
            link=self.link, decoder=self.decoder, pollers=self.pollers, online=self._online
        )
        self._logged: object = None
        self._review_at = now + SILENCE_S
        self._schedule()

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [note for it in self.inputs for note in it.notes]
        for stream in self.streams.values():
            if stream.has_retained and not stream.samples:
                notes.append(
                    f"{stream.origin} has given only a retained value. That is right for a node "
                    "that sends only changes. Otherwise check that the node still uses this topic."
                )
        return tuple(notes)

    @property
    def place(self) -> str | None:
        return self.link.path if self.link else ", ".join(filter(None, self.streams))

    @property
    def problem(self) -> str | None:
        silent = self._builder.silent(self._now())
        return self._explain(silent) if len(silent) == len(self.inputs) else None

    @property
    def input_problem(self) -> str | None:
        silent = self._builder.silent(self._now())
        if len(silent) == len(self.inputs):
            return None
        return self._explain(silent) or None

    @property
    def faults(self) -> list[str]:
        return [f"{it.name}:{kind}" for it in self.inputs for kind in it.problems]

    def hear(self, topic: str, payload: bytes, retained: bool) -> None:
        text = payload.decode(errors="replace")
        if topic in self._online:
            self._set_online(topic, says_online(text))
        if topic not in self.streams:
            return
        if retained:
            self._take_retained(self.streams[topic], text)
        else:
            self._take(topic, text)

    def lose_broker(self) -> None:
        for topic in self._online:
            self._set_online(topic, None)
        for index in range(len(self.inputs)):
            self._builder.let_stand(index, math.nan)

    def tick(self, now: float) -> None:
        for poller in self.pollers.values():
            poller.tick(now)
        if now - self._epoch >= self._builder.due - 1e-6:
            frame = self._builder.take(now - self._epoch)
            if (interval_s := self._builder.interval_s) != self.board.interval_s:
                self.board = replace(self.board, interval_s=interval_s)
                self._sink.take_board(self.board)
            self.decoder.silence_s = max(SILENT_AFTER_INTERVALS * interval_s, self._least_silence_s)
            self._sink.take_frame(frame)
        if now >= self._review_at:
            self._review(now)
            self._remember_paces()
        self._schedule()

    def stop(self) -> None:
        self._remember_paces()
        if self.link:
            self.link.stop()

    def _now(self) -> float:
        """On the frames' clock."""
        return time.monotonic() - self._epoch

    def _remember_paces(self) -> None:
        """The gaps between changes are no pace."""
        paces = {
            it.key: it.pace.stored()
            for it in self.inputs
            if it.pace.is_known and (it.pace.is_always_regular or not it.config.online_topic)
        }
        if self._state_dir and paces != self._paces:
            self._paces = paces
            Thread(target=pace_file.save_paces, args=(self._state_dir, paces), name="pace").start()

    def _schedule(self) -> None:
        polls = [poller.due for poller in self.pollers.values()]
        self.due = min(self._builder.due + self._epoch, self._review_at, *polls)

    def _set_online(self, topic: str, online: bool | None) -> None:
        self._online[topic] = online
        for index, it in enumerate(self.inputs):
            if it.config.online_topic == topic:
                self._builder.set_online(index, self._now(), online=online)
        self._schedule()

    def _take(self, origin: str, given: str | Measurement) -> None:
        stream, now = self.streams[origin], self._now()
        if isinstance(given, Measurement):
            stream.keep(f"{given.value:.4g} V", now)
            for index, it in stream.inputs.items():
                self._builder.add(index, it.value(given), now)
        else:
            stream.keep(given, now)
            self._read(stream, given, now)
        self._schedule()

    def _take_retained(self, stream: Stream, text: str) -> None:
        """It may be from a node that died a month ago, so it counts only while that is online."""
        stream.has_retained = True
        if any(it.config.online_topic for it in stream.inputs.values()):
            for index, share in stream.read(text, self._now()).items():
                self._builder.let_stand(index, math.nan if share is None else share)

    def _read_lines(self, texts: list[str]) -> None:
        stream, now = self.streams[None], self._now()
        for text in texts:
            stream.keep(text, now)
            if not text.startswith("$GW"):
                self._read(stream, text, now)
        self._schedule()

    def _read(self, stream: Stream, text: str, now: float) -> None:
        for index, share in stream.read(text, now).items():
            if share is None:  # Such as `unavailable`, after which the last value is not held.
                self._builder.let_stand(index, math.nan)
            else:
                self._builder.add(index, share, now)

    def _review(self, now: float) -> None:
        """Logs a problem once. Its text cannot tell whether it is new, as it quotes a reading."""
        self._review_at = now + _REVIEW_EVERY_S
        silent = self._builder.silent(now - self._epoch)
        situation = silent, [self._explainer.is_sending(it) for it in self.streams.values()]
        port_has_logged = self.link and self.link.problem.text and len(self.streams) == 1
        if (silent or not self.inputs) and situation != self._logged and not port_has_logged:
            log.warning("%s", self._explain(silent))
        self._logged = situation

    def _explain(self, silent: list[int]) -> str:
        texts = (self._explainer.explain(it, silent) for it in self.streams.values())
        return "\n".join(filter(None, texts))
