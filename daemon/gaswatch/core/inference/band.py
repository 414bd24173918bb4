"""The 90 % range around an estimate."""

from math import exp, log

from msgspec import Struct

from gaswatch.core.inference.arrays import require

_WIDEST = 50.0


class Band(Struct, frozen=True):
    """Each field holds a value for the lowest estimate in training, and one for the highest.

    Two, because makers' curves part more as the gas rises, and noise matters less.
    """

    log_ppm: tuple[float, float]
    below: tuple[float, float]
    """ln(estimate / the range's lower end)."""
    above: tuple[float, float]

    def __post_init__(self) -> None:
        require(self.log_ppm[0] < self.log_ppm[1], "a range's levels are out of order")
        require(all(0 <= width <= _WIDEST for width in self.below + self.above), "a bad range")

    def around(self, ppm: float) -> tuple[float, float]:
        lowest, highest = self.log_ppm
        share = (log(ppm) - lowest) / (highest - lowest)
        share = 0.0 if share < 0.0 else 1.0 if share > 1.0 else share
        below, above, rest = self.below, self.above, 1.0 - share
        return (
            ppm / exp(rest * below[0] + share * below[1]),
            ppm * exp(rest * above[0] + share * above[1]),
        )
