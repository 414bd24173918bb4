"""Takes spikes out of one sensor's values, and notices when there are too many of them."""

from msgspec import Struct

_WILD = 0.15
"""In log_g, off the median. A real ADC's spikes are rare, and a loose contact's are one in two."""
# Wildness so rises while more than one sample in five is wild.
_FOR_A_WILD_SAMPLE, _FOR_A_CALM_SAMPLE = 4, -1
_NOISY_FROM, _MOST_WILDNESS = 30, 60


class Despiker(Struct, gc=False):
    """Its values are shares of the supply, as in a frame."""

    older: float | None = None
    newer: float | None = None
    """The last two values, as they came."""
    wildness: int = 0
    noisy: bool = False

    def median_with(self, raw: float, adc_step: float) -> float:
        """Take a value, and return the median of the last three."""
        older, newer = self.older, self.newer
        self.older, self.newer = newer, raw
        if older is None or newer is None:
            return raw if newer is None else min(raw, newer)
        median = sorted((older, newer, raw))[1]
        # On a steady rise or fall the middle value is the median, so this is noise alone.
        noise = abs(newer - median) - adc_step
        if noise > _WILD * median * (1 - median):
            self.wildness = min(self.wildness + _FOR_A_WILD_SAMPLE, _MOST_WILDNESS)
            self.noisy = self.noisy or self.wildness >= _NOISY_FROM
        elif self.wildness:
            self.wildness += _FOR_A_CALM_SAMPLE
            self.noisy = self.noisy and self.wildness > 0
        return median

    def keep_alone(self, raw: float) -> None:
        """Take a value that has no near neighbours.

        If the next one is near, the lower of the two counts, so that a spike cannot count twice.
        """
        self.older, self.newer = None, raw

    def keep(self, raw: float) -> None:
        """Take a value only as a neighbour of the next ones."""
        self.older, self.newer = self.newer, raw
