"""A board that runs our sketch: its pins as the config's sensors, its panel and its fallback."""

import logging
import math
import re
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache

from gaswatch.config.schema import Config, InputConfig
from gaswatch.core.faults import BOARD_OUTDATED
from gaswatch.core.frames import Channel, Frame
from gaswatch.core.physics import RAIL_FRACTION
from gaswatch.formats import wire
from gaswatch.inbox import Inbox
from gaswatch.problem import Problem
from gaswatch.sources.port_search import PortSearch
from gaswatch.sources.serial_link import SerialLink
from gaswatch.sources.sketch_decoder import SketchDecoder
from gaswatch.sources.source import Board, Fallback, Sink, Source

log = logging.getLogger(__name__)

_HIGHEST_THRESHOLD = round(RAIL_FRACTION * wire.FULL_SCALE)
_encoded = lru_cache(maxsize=8)(wire.encode)  # Most signals are the same as the last.


class BoardClock:
    """One clock that only runs forward, from a board's uptime that wraps and resets."""

    def __init__(self) -> None:
        self._time_ms = 0
        self._latest: wire.Reading | None = None

    def time_of(self, reading: wire.Reading, silent_s: float) -> float | None:
        """None for a reading that was seen before. `silent_s` has passed here since the last."""
        latest = self._latest
        if latest is not None:
            if (reading.sequence, reading.uptime_ms) == (latest.sequence, latest.uptime_ms):
                return None
            step_ms = (reading.uptime_ms - latest.uptime_ms) % wire.UPTIME_WRAP_MS
            was_reset = reading.sequence <= latest.sequence or step_ms > wire.UPTIME_WRAP_MS / 2
            self._time_ms += round(silent_s * 1000) if was_reset else step_ms
        self._latest = reading
        return self._time_ms / 1000


def frame_from(
    reading: wire.Reading, time_s: float, pins: Sequence[int | None] | None = None
) -> Frame:
    """Of all the counts, or of those at `pins`."""
    counts, phase_ms = reading.counts, reading.heater_phase_ms
    if pins is not None:
        counts = tuple([None if pin is None else counts[pin] for pin in pins])
    return Frame(
        time_s,
        tuple([math.nan if count is None else count / wire.FULL_SCALE for count in counts]),
        reading.powered_s,
        reading.supply_mv / 1000,
        None if phase_ms is None else phase_ms / 1000,
    )


def pins_of(inputs: Mapping[str, InputConfig], names: Sequence[str]) -> dict[str, int | None]:
    """By sensor, its place among the `names` of a hello. None if the board has no such pin."""
    places: dict[int | str, int] = {}
    for pin, name in enumerate(names):
        places |= {pin + 1: pin, f"a{pin}": pin, name.lower(): pin}
    if not inputs:
        return {name: pin for pin, name in enumerate(names)}
    pins: dict[str, int | None] = {}
    for name, it in inputs.items():
        found = places.get(it.selector(name))
        pins[name] = None if found in pins.values() else found
    return pins


def takes_roles(firmware: str) -> bool:
    return tuple(map(int, re.findall(r"\d+", firmware)[:2])) >= wire.ROLES_FROM_FIRMWARE


def misplaced(roles: Mapping[int, wire.Role]) -> set[int]:
    """The pins that firmware without roles would take for the other kind of gas."""
    return {pin for pin, role in roles.items() if role != wire.STANDARD_ROLES[pin % 2]}


class SketchSource(Source):
    def __init__(
        self,
        config: Config,
        inbox: Inbox,
        sink: Sink,
        *,
        search: PortSearch | None = None,
        start_s: float = 0.0,
        guessed: bool = False,
    ) -> None:
        serial, self._search = config.serial, search or PortSearch(None, lambda _: None)
        self.decoder = SketchDecoder(self._search, serial.baud_rate, guessed)
        self.link = SerialLink(serial, self.decoder, inbox, self._hear, "looking for the board")
        self.threads = [self.link.thread]
        self._inputs, self._sink, self._start_s = config.sensors.inputs, sink, start_s
        self._clock, self._heard_at = BoardClock(), time.monotonic()
        self._pins: list[int | None] = []
        self._pin_count, self._takes_roles = 0, False
        self._unknown_pins = Problem(log, None)

    @property
    def place(self) -> str | None:
        return self.decoder.board_path

    @property
    def problem(self) -> str | None:
        return self.link.problem.text

    @property
    def input_problem(self) -> str | None:
        return self._unknown_pins.text

    @property
    def faults(self) -> list[str]:
        return [] if self.decoder.other_version is None else [BOARD_OUTDATED]

    def signal(self, signal: wire.Signal) -> None:
        self._send(signal)

    def set_fallback(self, fallback: Fallback) -> None:
        pins = range(self._pin_count)
        roles = {
            pin: role
            for pin, role in zip(self._pins, fallback.roles, strict=True)
            if pin is not None and role
        }
        if self._takes_roles:
            self._send(wire.Roles(tuple(roles.get(pin) for pin in pins)))
        else:
            # The wrong gas's sound beats none, but no sensor may outvote those of another gas.
            wrong = misplaced(roles)
            taken = {pin % 2 for pin in roles.keys() - wrong}
            roles = {
                pin: it for pin, it in roles.items() if not (pin in wrong and pin % 2 in taken)
            }
        if fallback.shares is not None:
            counts = {
                pin: min(round(share * wire.FULL_SCALE), _HIGHEST_THRESHOLD)
                for pin, share in zip(self._pins, fallback.shares, strict=True)
                if pin in roles and share is not None
            }
            self._send(wire.Thresholds(tuple(counts.get(pin) for pin in pins)))

    def search_again(self) -> None:
        self._search.start_over()

    def stop(self) -> None:
        self.link.stop()

    def _send(self, message: wire.Message) -> None:
        """One that is dropped does no harm: all are sent again in due course."""
        self.link.write(_encoded(message))

    def _hear(self, message: wire.Message) -> None:
        if isinstance(message, wire.Reading):
            now = time.monotonic()
            if (time_s := self._clock.time_of(message, now - self._heard_at)) is not None:
                self._heard_at = now
                self._sink.take_frame(frame_from(message, self._start_s + time_s, self._pins))
        elif isinstance(message, wire.Hello):
            self._greet(message)
        elif isinstance(message, wire.Button):
            self._sink.take_press(message.action)

    def _greet(self, hello: wire.Hello) -> None:
        pins = pins_of(self._inputs, hello.channels)
        self._pins, self._pin_count = list(pins.values()), len(hello.channels)
        self._takes_roles = takes_roles(hello.firmware)
        if unknown := [name for name, pin in pins.items() if pin is None]:
            self._unknown_pins.set(
                f"sensors.inputs gives {', '.join(unknown)} no pin of its own. Set its `from` to "
                f"one of A0 to A{self._pin_count - 1}."
            )
        else:
            self._unknown_pins.clear()
        self.board = Board(tuple(map(Channel, pins)), hello.heater, hello.firmware)
        self._sink.take_board(self.board)
