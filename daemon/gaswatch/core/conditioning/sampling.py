"""What a sensor is told with each sample."""

from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.reading import Reading


class Sampling(Struct, frozen=True, gc=False, kw_only=True):
    """The same for all the sensors of a type."""

    seconds: float
    """Since the sample before."""
    can_despike: bool
    held: frozenset[str]
    """As in the frame."""
    powered_s: float | None
    """How long the board has had power, where it says so."""
    may_swing: bool
    """Their heater may be cycled, and only the signal can show that."""
    power_came_on: bool
    """Since the sample before, or nobody knows that it did not."""
    cools_within_s: float
    """After a longer silence a sensor may be cold, unless the board says otherwise."""
    weather_shift: float
    """How far the reported weather has moved log_g since the sample before."""
    log_humidity: float | None
    """The logarithm of the absolute humidity, while it is reported."""
    raised: bool
    """A level stands that these sensors could have raised."""
    in_gas_test: bool
    peers: Sequence[Reading]
    """What these sensors read at the sample before."""
    rail_is_short: bool
    """One of them is at the rail, and the others see no gas that would explain that."""

    @property
    def some_peer_has_risen(self) -> bool:
        return any(peer.rise >= SAME_AIR for peer in self.peers)

    @property
    def gas_seen_by_peers(self) -> float:
        """The response of those that know their clean air."""
        seen = [peer.response for peer in self.peers if not peer.guessed]
        return max(median(seen), 0.0) if seen else 0.0
