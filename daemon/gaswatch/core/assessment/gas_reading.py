"""What the assessment gives: a reading of each gas, and a name for what is in the air."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.alarms.bounds import UNSEEN, Bounds
from gaswatch.core.catalog import Lookalike
from gaswatch.core.model import MIXTURE_JOINER, UNKNOWN_GAS

Range = tuple[float, float]
"""It aims to hold the true ppm nine times in ten."""


class GasReading(Struct, frozen=True, gc=False, kw_only=True):
    ppm: float | None
    """None is not known. It is 0 only where the sensors could have seen gas and did not."""
    range: Range | None
    bounds: Bounds
    warming: bool = False
    lookalikes: tuple[Lookalike, ...] = ()
    """What else its sensors answer to."""

    def withheld(self) -> "GasReading":
        """The same with no figure, since the response is real but may be something else."""
        return replace(self, ppm=None, range=self.range and (0.0, self.range[1]))


NOT_SEEN = GasReading(ppm=None, range=None, bounds=UNSEEN)


class Assessment(Struct, frozen=True, gc=False):
    gas: str
    readings: Mapping[str, GasReading]
    masked: tuple[str, ...] = ()
    """The gases that vapour has hidden for so long that it is a fault."""

    def with_reading(self, gas: str, reading: GasReading) -> "Assessment":
        return replace(self, readings={**self.readings, gas: reading})

    def without_name(self, gas: str) -> "Assessment":
        others = [named for named in self.gas.split(MIXTURE_JOINER) if named != gas]
        unnamed = replace(self, gas=MIXTURE_JOINER.join(others) or UNKNOWN_GAS)
        return unnamed.with_reading(gas, self.readings[gas].withheld())
