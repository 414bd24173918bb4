"""What the board should sound and show, and the rules for hush and test."""

import math

from gaswatch.core.events import LEVELS, State
from gaswatch.errors import UserError
from gaswatch.formats import wire

HUSH_S = 300.0
TEST_S = 10.0


class Annunciator:
    """Times are the host's monotonic clock, so a hush also ends while the board is silent."""

    def __init__(self) -> None:
        self._state: State | None = None
        self._hushed_until = self._testing_until = -math.inf

    def note(self, state: State) -> None:
        """Anything that gets worse ends a hush or a test."""
        before, self._state = self._state, state
        if before is not None and any(
            LEVELS.index(level) > LEVELS.index(before.alarms.get(gas, "clear"))
            for gas, level in state.alarms.items()
        ):
            self._hushed_until = self._testing_until = -math.inf

    def signal(self, now: float) -> wire.Signal:
        alarms = self._state.alarms if self._state else {}
        return wire.Signal(
            alarms.get("ch4", "clear"),
            alarms.get("co", "clear"),
            fault=bool(self._state and self._state.faults),
            hushed=now < self._hushed_until,
            testing=now < self._testing_until,
        )

    def hush(self, now: float) -> None:
        signal = self.signal(now)
        if "critical" in (signal.methane, signal.co):
            raise UserError("a critical alarm cannot be hushed. Leave, and air the room.")
        if signal.methane == signal.co == "clear" and not signal.fault:
            raise UserError("nothing is sounding.")
        if signal.hushed:
            raise UserError("it is hushed already.")
        self._hushed_until = now + HUSH_S

    def test(self, now: float) -> None:
        signal = self.signal(now)
        if not signal.methane == signal.co == "clear":
            raise UserError("a test is refused while a warning or alarm is in force.")
        if signal.testing:
            raise UserError("a test is already running.")
        self._testing_until = now + TEST_S
