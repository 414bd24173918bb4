"""What every source of frames looks like to the daemon."""

import math
from collections.abc import Collection, Sequence
from threading import Thread
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from gaswatch.core.frames import FRAME_INTERVAL_S, Channel, Frame, Heater
from gaswatch.formats import wire


class Board(Struct, frozen=True):
    """What a source knows of its sensors. The config adds their load resistors."""

    channels: tuple[Channel, ...]
    heater: Heater = "constant"
    firmware: str | None = None
    """That of our sketch."""
    interval_s: float = FRAME_INTERVAL_S


class Fallback(NamedTuple):
    """What a board needs to alarm by itself, in the order of `Board.channels`."""

    roles: Sequence[wire.Role | None]
    shares: Sequence[float | None] | None
    """Of the supply. None while clean air is in doubt, so that the board keeps what it has."""


class Sink(Protocol):
    """Called in the main loop."""

    def take_board(self, board: Board) -> None:
        """Before the first frame, and whenever the board may have changed."""

    def take_frame(self, frame: Frame) -> None: ...

    def take_press(self, action: Literal["hush", "test"]) -> None: ...


class Source:
    """All methods run in the main loop. A kind of source overrides only what it has."""

    board: Board | None = None
    """None until it is known."""
    topics: Collection[str] = ()
    """What `hear` wants from the broker."""
    threads: Sequence[Thread] = ()
    """The daemon starts them, and fails if one ends."""
    due = math.inf
    """When `tick` is next to be called, by the monotonic clock."""

    @property
    def place(self) -> str | None:
        """The port or the topic that frames have come from."""
        return None

    @property
    def problem(self) -> str | None:
        """Why no frames come, with the remedy."""
        return None

    @property
    def input_problem(self) -> str | None:
        """What is wrong with some of the inputs, while frames do come."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the doctor should mention, though the inputs work."""
        return ()

    @property
    def faults(self) -> list[str]:
        return []

    def hear(self, topic: str, payload: bytes, retained: bool) -> None: ...

    def lose_broker(self) -> None:
        """Messages may be missed from now on."""

    def tick(self, now: float) -> None: ...

    def signal(self, signal: wire.Signal) -> None:
        """Work the buzzer, the light and the relay."""

    def set_fallback(self, fallback: Fallback) -> None: ...

    def search_again(self) -> None:
        """Give the devices that were passed over another try."""

    def stop(self) -> None: ...
