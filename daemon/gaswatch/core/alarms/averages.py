"""The averages that workplace limits go by: over 8 hours (TWA) and over 15 minutes (STEL)."""

from collections.abc import Sequence

from msgspec import Struct

from gaswatch.core.events import CoAverages

TWA_MINUTES, STEL_MINUTES = 480, 15


class Minute(Struct, gc=False):
    """The one that is in progress."""

    ppm_s: float = 0.0
    watched_s: float = 0.0
    elapsed_s: float = 0.0


class Averages:
    """They move once a minute. Time that was not watched adds nothing, so each is a least value."""

    def __init__(self, minutes: Sequence[tuple[float, float]] = ()) -> None:
        self._doses = [dose for dose, _ in minutes]
        self._watches_s = [seconds for _, seconds in minutes]
        self.minute = Minute()
        self._total()

    @property
    def minutes(self) -> list[tuple[float, float]]:
        """Each one's ppm × seconds, and its seconds watched."""
        return list(zip(self._doses, self._watches_s, strict=True))

    def add(self, ppm: float | None, seconds: float) -> None:
        """Pass `seconds` at `ppm`, which is None where the gas was not watched."""
        left_s = min(seconds, 60 * TWA_MINUTES)
        has_moved = False
        while left_s > 0:
            minute = self.minute
            part_s = min(left_s, 60 - minute.elapsed_s)
            left_s -= part_s
            minute.elapsed_s += part_s
            if ppm is not None:
                minute.ppm_s += ppm * part_s
                minute.watched_s += part_s
            if minute.elapsed_s >= 60:
                self._doses.append(round(minute.ppm_s, 1))
                self._watches_s.append(round(minute.watched_s, 1))
                self.minute = Minute()
                has_moved = True
        if has_moved:
            self._total()

    def _total(self) -> None:
        del self._doses[:-TWA_MINUTES], self._watches_s[:-TWA_MINUTES]
        twa_ppm, watched = self._mean(TWA_MINUTES)
        stel_ppm, _ = self._mean(STEL_MINUTES)
        self.latest = CoAverages(twa_ppm, stel_ppm, watched)

    def _mean(self, count: int) -> tuple[float | None, float]:
        """Over that many minutes, with the share of them that was watched."""
        dose, watched_s = sum(self._doses[-count:]), sum(self._watches_s[-count:])
        return dose / (60 * count) if watched_s else None, watched_s / (60 * count)
