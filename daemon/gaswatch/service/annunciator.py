"""What the board should sound and show, and the rules for hush and test."""

import math
from collections.abc import Mapping

from gaswatch.core.events import LEVELS, Level, State
from gaswatch.errors import UserError
from gaswatch.formats import wire

HUSH_S = 300.0
TEST_S = 10.0


class Annunciator:
    """Times are the host's monotonic clock, so a hush also ends while the board is silent."""

    def __init__(self, levels: Mapping[str, Level]) -> None:
        """`levels` are those in force before a restart, which the board may still be sounding."""
        self._levels = levels
        self._fault = False
        self._hushed_until = self._testing_until = -math.inf

    def note(self, state: State) -> None:
        """Anything that gets worse ends a hush or a test."""
        if state.alarms != self._levels and any(
            LEVELS.index(level) > LEVELS.index(self._levels.get(gas, "clear"))
            for gas, level in state.alarms.items()
        ):
            self._hushed_until = self._testing_until = -math.inf
        self._levels, self._fault = state.alarms, bool(state.faults)

    def signal(self, now: float) -> wire.Signal:
        return wire.Signal(
            self._levels.get("ch4", "clear"),
            self._levels.get("co", "clear"),
            self._fault,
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
