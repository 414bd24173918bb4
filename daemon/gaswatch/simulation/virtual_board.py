"""Plays frames over the serial protocol on a pseudo-terminal, as the sketch would."""

import math
import os
import select
import time
import tty
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from gaswatch.core.conditioning.warmup import WARM_UP_S
from gaswatch.core.frames import HEATER_CYCLE_S, NOMINAL_SUPPLY_V, Frame, Layout
from gaswatch.core.playback import EndToEndClock, Row
from gaswatch.errors import UserError
from gaswatch.formats import wire

_POLL_S = 0.02
# pyserial empties its input while it opens the port. A host that asks need not wait for that.
_BOOT_S = 0.5
_LAST_WORD_S = 1.0


def hello_for(layout: Layout) -> wire.Hello:
    if layout.raw or len(layout.channels) > wire.MAX_CHANNELS:
        raise UserError(
            f"a board sends up to {wire.MAX_CHANNELS} sensors in volts, counts or kΩ. "
            "Use gaswatch replay for this recording."
        )
    names = tuple(channel.name for channel in layout.channels)
    return wire.Hello(wire.FIRMWARE_VERSION, "power", layout.heater, names)


def reading_for(frame: Frame, sequence: int) -> wire.Reading:
    phase_s = frame.heater_phase_s
    return wire.Reading(
        sequence,
        round(frame.time_s * 1000) % wire.UPTIME_WRAP_MS,
        int(frame.time_s if frame.powered_s is None else frame.powered_s),
        round((frame.supply_v or NOMINAL_SUPPLY_V) * 1000),
        None if phase_s is None else int(phase_s % HEATER_CYCLE_S * 1000),
        tuple(None if math.isnan(it) else round(it * wire.FULL_SCALE) for it in frame.values),
    )


def as_one_run(rows: Iterable[Row], warm: bool) -> Iterator[Frame]:
    """The rows' frames on one clock from 0, with each trial following the one before."""
    clock = EndToEndClock()
    for row in rows:
        time_s = clock.time_of(row)
        powered_s = time_s if row.frame.powered_s is None else row.frame.powered_s
        head_start_s = WARM_UP_S if warm or row.trial else 0.0
        yield replace(row.frame, time_s=time_s, powered_s=powered_s + head_start_s)


class VirtualBoard:
    """A context manager that owns the link. Its clock only runs while a host has the port open."""

    def __init__(self, link: Path, layout: Layout, speed: float = 1.0) -> None:
        self.speed = speed
        self.stop = Event()
        self.signal: wire.Signal | None = None
        """The host's latest."""
        self._link = link
        self._hello = wire.encode(hello_for(layout))
        self._latest = b""
        self._decoder = wire.Decoder()
        self._asked = False

    def __enter__(self) -> "VirtualBoard":
        if self._link.exists() and not self._link.is_symlink():
            raise UserError(f"{self._link} exists and is not a link. Choose another --link.")
        self._master, port = os.openpty()
        tty.setraw(port)
        self._port_name = os.ttyname(port)
        os.close(port)
        os.set_blocking(self._master, False)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self._port_name)
        return self

    def __exit__(self, *_: object) -> None:
        self._link.unlink(missing_ok=True)
        os.close(self._master)

    def play(self, frames: Iterable[Frame]) -> None:
        """Returns when the frames run out and the host has read them, or on `stop`."""
        due, previous = 0.0, None
        for sequence, frame in enumerate(frames):
            if previous is not None:
                due += (frame.time_s - previous.time_s) / self.speed
                self._listen(due - time.monotonic())
            if previous is None or not self._host_is_there():
                self._await_host()
                due = time.monotonic()
            if self.stop.is_set():
                return
            previous, self._latest = frame, wire.encode(reading_for(frame, sequence))
            self._send(self._latest)
        # Closing a pseudo-terminal drops what is unread. A host that reads keeps answering.
        while self._listen(_LAST_WORD_S, until_heard=True):
            pass

    def _poll(self, events: int, seconds: float) -> int:
        poller = select.poll()
        poller.register(self._master, events)
        return sum(happened for _, happened in poller.poll(seconds * 1000))

    def _host_is_there(self) -> bool:
        return not self._poll(0, 0) & select.POLLHUP

    def _await_host(self) -> None:
        while not self._host_is_there() and not self.stop.wait(_POLL_S):
            pass
        self._asked = False
        self._listen(_BOOT_S, until_heard=True)
        if not self._asked:
            self._send(self._hello)

    def _listen(self, seconds: float, until_heard: bool = False) -> bool:
        """Answer the host for a while, and say whether it spoke."""
        deadline, heard = time.monotonic() + seconds, False
        while not self.stop.is_set():
            left_s = max(deadline - time.monotonic(), 0.0)
            happened = self._poll(select.POLLIN, min(left_s, 0.2))
            if happened & select.POLLIN:
                heard = True
                self._answer(os.read(self._master, 4096))
            if not left_s or happened & select.POLLHUP or (heard and until_heard):
                break
        return heard

    def _answer(self, data: bytes) -> None:
        for message in self._decoder.feed(data):
            if isinstance(message, wire.Query):
                self._asked = True
                self._send(self._hello + self._latest)
            elif isinstance(message, wire.Signal):
                self.signal = message

    def _send(self, data: bytes) -> None:
        """Waits for a slow host, so that no frame is lost at any speed."""
        while data and not self.stop.is_set():
            happened = self._poll(select.POLLOUT, 0.2)
            if happened & select.POLLHUP:
                return
            if happened:
                data = data[os.write(self._master, data) :]
