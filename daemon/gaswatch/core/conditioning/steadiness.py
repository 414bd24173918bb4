"""Whether a sensor has stood as steady as no cold one does while it is still far from its air."""

from statistics import median

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import SAME_AIR

_PART_S = 30.0  # The median of so long sees past a real ADC's noise and spikes.
_WITHIN = 0.08  # The real cold start has 0.1 left to fall by then. Real room air keeps within it.
_LEAST_PARTS = 3  # Two may lie on either side of a warm-up's peak.
NEAR = SAME_AIR / 2
"""A sensor that has moved by less than this is where it was."""


class Part(Struct, frozen=True, gc=False):
    from_s: float
    log_g: float
    """The median of its samples."""


class Steadiness(Struct, gc=False):
    """It judges samples a part of a minute at a time."""

    clock_s: float = 0.0
    """The sum of the steps so far. The times here are on this clock."""
    samples: list[float] = []
    """The log_gs of the part that is under way."""
    from_s: float = 0.0
    """The time of the first of those."""
    parts: list[Part] = []
    """The latest that lie close together, oldest first."""
    steady_s: float = 0.0
    """How long those have lasted, if there are enough of them."""
    began_at: float | None = None
    """The log_g of the very first part."""
    highest: float | None = None
    """Of any part."""
    has_sunk: bool = False
    """It has come well down from that, as a warming sensor soon does."""

    def add(self, log_g: float, step_s: float) -> None:
        """Take a sample, which stands for the `step_s` since the one before."""
        is_alone = step_s >= _PART_S
        if is_alone and self.samples:
            self._end_part()
        self.clock_s += step_s
        if not self.samples:
            self.from_s = self.clock_s
        self.samples.append(log_g)
        if is_alone or self.clock_s // _PART_S > self.from_s // _PART_S:
            self._end_part()

    def is_where_it_began(self, log_g: float) -> bool:
        """Whether it reads as it did at first, and has not come back down to that."""
        if self.began_at is None:
            return True
        return not self.has_sunk and abs(log_g - self.began_at) < NEAR

    def _end_part(self) -> None:
        log_g = median(self.samples)
        self.samples = []
        if self.began_at is None:
            self.began_at = log_g
        if self.highest is None or log_g > self.highest:
            self.highest = log_g
        if log_g < self.highest - NEAR:
            self.has_sunk = True
        parts = self.parts
        parts.append(Part(self.from_s, log_g))
        while max(it.log_g for it in parts) - min(it.log_g for it in parts) > _WITHIN:
            del parts[0]
        self.steady_s = self.clock_s - parts[0].from_s if len(parts) >= _LEAST_PARTS else 0.0
