"""Lone high samples from a source that is too slow to be despiked.

Such a sample has to be believed, since the next is minutes away. Only a sensor that keeps sending
them is made to wait for that next one, and its owner is told.
"""

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import DAY_S, SAME_AIR

_HALF_LIFE_S = 2 * DAY_S
_SPIKY_FROM = 2.2  # Three within a day or two. A check with a lighter may well give two.
_SPIKY_UNTIL = 0.5
_NEARLY = 0.9  # Damp air and the model's own figure can make up the rest.


class Spikes(Struct, gc=False):
    log_gs: list[float] = []
    """The last three samples, as they came."""
    count: float = 0.0
    """Of the spikes, each fading with time."""
    too_many: bool = False

    def add(self, log_g: float, seconds: float, warning_response: float) -> None:
        """Count the sample before this one, if it stood a warning's worth above its neighbours."""
        self.log_gs = [*self.log_gs[-2:], log_g]
        self.count *= 0.5 ** (seconds / _HALF_LIFE_S)
        if len(self.log_gs) == 3:
            before, middle, after = self.log_gs
            if middle - max(before, after) >= max(_NEARLY * warning_response, SAME_AIR):
                self.count = min(self.count + 1, 2 * _SPIKY_FROM)
        self.too_many = self.count >= (_SPIKY_UNTIL if self.too_many else _SPIKY_FROM)
