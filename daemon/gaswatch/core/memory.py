"""What a detector must remember across a restart."""

from msgspec import Struct

from gaswatch.core.events import Level
from gaswatch.core.frames import Channel, Heater
from gaswatch.core.physics import CYCLED_TYPE


class StoredBaseline(Struct, frozen=True):
    """See `Baseline` for the meaning of each level."""

    ambient: float
    anchor: float
    reference: float
    noise: float
    age_s: float


class Span(Struct, frozen=True):
    """What each sensor did in a known gas. Corrections are derived, so they suit any model."""

    gas: str
    ppm: float
    responses: dict[str, float]


class Memory(Struct, frozen=True):
    """Sensors are keyed by `memory_key`. Entries for sensors that are not fitted are kept."""

    baselines: dict[str, StoredBaseline] = {}
    spans: tuple[Span, ...] = ()
    """Oldest first."""
    numb: tuple[str, ...] = ()
    """Sensors that ignored gas. Clean air cannot show that they have recovered."""
    alarms: dict[str, Level] = {}
    co_exposure: float = 0.0


def memory_key(channel: Channel, heater: Heater) -> str:
    """A cycled sensor has another resistance and curve, so it is remembered apart."""
    cycled = heater == "cycled" and channel.sensor_type == CYCLED_TYPE
    return f"{channel.name}@cycled" if cycled else channel.name
