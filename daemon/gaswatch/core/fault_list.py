"""Which faults are published: each at once, and until it has stayed away."""

from collections.abc import Sequence
from math import exp

from msgspec import Struct

_AWAY_S, _AWAY_AFTER_RELAPSE_S = 60.0, 900.0
"""A loose wire or a poor connection comes and goes, and is one fault all the while."""

_SHARE_TAU_S = 7200.0  # One warm-up comes to a fifth of it, and three in a row to a half.
_PATCHY_FROM, _PATCHY_UNTIL, _MOST_SHARE = 0.5, 0.4, 0.55
_LONGEST_GAP_S = 600.0  # One long silence is a fault of its own, and ends with it.


class Sighting(Struct, gc=False):
    """A fault that is present, or lately was."""

    away_s: float = 0.0
    has_relapsed: bool = False

    @property
    def lingers_s(self) -> float:
        return _AWAY_AFTER_RELAPSE_S if self.has_relapsed else _AWAY_S


class FaultList(Struct, gc=False):
    sightings: dict[str, Sighting] = {}

    def update(self, present: Sequence[str], step_s: float) -> list[str]:
        """The `present` ones, and then those that have only just gone."""
        lingering = []
        for fault, sighting in list(self.sightings.items()):
            if fault in present:
                sighting.has_relapsed |= sighting.away_s > sighting.lingers_s
                sighting.away_s = 0.0
                continue
            sighting.away_s += step_s
            if sighting.away_s <= sighting.lingers_s:
                lingering.append(fault)
            elif sighting.away_s > sighting.lingers_s + _AWAY_AFTER_RELAPSE_S:
                del self.sightings[fault]
        for fault in present:
            self.sightings.setdefault(fault, Sighting())
        return [*present, *lingering]


class UnwatchedShare(Struct, gc=False):
    """Of the last hours, the share in which the board was warming or silent."""

    share: float
    too_much: bool = False

    def add(self, seconds: float, *, watched: bool) -> None:
        if watched:
            self.share *= exp(-seconds / _SHARE_TAU_S)
        else:
            kept = exp(-min(seconds, _LONGEST_GAP_S) / _SHARE_TAU_S)
            self.share = min(1 - kept * (1 - self.share), _MOST_SHARE)
        self.too_much = self.share > (_PATCHY_UNTIL if self.too_much else _PATCHY_FROM)
