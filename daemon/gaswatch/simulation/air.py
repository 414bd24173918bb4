"""The air around a simulated board."""

from collections.abc import Mapping

from msgspec import Struct


class Air(Struct, frozen=True):
    ppm: Mapping[str, float] = {}
    """Of `ch4`, `co`, `h2`, `lpg` or `alcohol`."""
    temperature_c: float = 20.0
    humidity_pct: float = 45.0
