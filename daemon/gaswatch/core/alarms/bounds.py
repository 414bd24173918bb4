"""What an alarm is told of its gas.

A level is raised on what the gas is at least, and lowered on what it is at most, so that doubt
neither raises nor clears an alarm.
"""

import math

from msgspec import Struct

from gaswatch.core.events import Basis

# A sensor in very thick gas lacks oxygen, and its response falls as the gas rises further.
_NEARLY_CLEAN_SHARE_OF_RANGE = 1 / 200


class Bounds(Struct, frozen=True, gc=False, kw_only=True):
    measured: float
    """The ppm that the sensors show now."""
    at_least: float
    """The same, or more by a forecast or by one sensor alone."""
    at_most: float
    """Infinite where the sensors are no evidence."""
    basis: Basis | None = None
    """Why `at_least` is above `measured`."""
    warning: Basis | None = None
    """Why the response is a warning, whatever ppm is made of it."""
    quick: float | None = None
    """What the quick reading alone would make `measured`, where the plain one is the greater."""
    stands_for_s: float = 0.0
    """The time before this reading that it must answer for, at a slow pace or in a heater cycle."""

    @classmethod
    def exactly(cls, ppm: float) -> "Bounds":
        return cls(measured=ppm, at_least=ppm, at_most=ppm)

    def nearly_clean(self, range_ppm: float) -> bool:
        """Enough to believe that a gas which passed the sensors' range has gone."""
        return self.at_most < _NEARLY_CLEAN_SHARE_OF_RANGE * range_ppm


UNSEEN = Bounds(measured=0.0, at_least=0.0, at_most=math.inf)
