"""What the sensors of one type show about each other. It takes gas to show anything."""

from msgspec import Struct, field

from gaswatch.core.catalog import CLEARLY_GAS
from gaswatch.core.conditioning.evidence import Evidence
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.conditioning.sensor import Verdict
from gaswatch.core.conditioning.vote import DISSENT, SPREAD, vote
from gaswatch.core.timer import Timers

_DISSENT_SHARE = 0.35  # With `DISSENT`, a factor of three at a response of 2.
_TRAILS_FOR_S = 60.0  # How long a slow part trails a quick one.


class Comparison(Struct, gc=False):
    peaks: dict[str, float] = {}
    """By key, each sensor's highest response since they parted."""
    timers: Timers = field(default_factory=Timers)

    def verdicts(self, now: Evidence, before: Evidence, step_s: float) -> dict[str, Verdict]:
        """By key, for the sensors that are out of line. `before` is of the sample before."""
        judges = _judges(now)
        if not judges:
            self.peaks.clear()
            self.timers.held_s.clear()
            return {}
        # A slow part trails a quick one, so a dissent must show in the peaks as well.
        earlier = {it.key: it.response for it in before.voters} | self.peaks
        self.peaks = {it.key: max(it.response, earlier.get(it.key, 0.0)) for it in judges}
        peak = vote(self.peaks.values())
        rise = vote([it.rise for it in judges])
        verdicts: dict[str, Verdict] = {}
        for it in judges:
            side = _side(it.response, now.response)
            dissents = side == _side(it.rise, rise) == _side(self.peaks[it.key], peak)
            holds = dissents and side is not None
            if self.timers.lasted(it.key, _TRAILS_FOR_S, step_s, holds=holds) and side:
                verdicts[it.key] = side
        unmoved = [it for it in judges if it.rise < SPREAD / 3]
        if len(judges) > 2 and len(unmoved) == 1:
            verdicts.setdefault(unmoved[0].key, "stood_still")
        return verdicts


def _judges(evidence: Evidence) -> list[Reading]:
    """The sound and warm sensors, if some see gas and they are far apart. Otherwise none."""
    if evidence.highest < CLEARLY_GAS:
        return []
    judges = [
        it
        for it in evidence.voters
        if it.health.trust == "sound" and not (it.warming or it.gauge.guessed)
    ]
    responses = [it.response for it in judges]
    if len(judges) < 2 or max(responses) - min(responses) < DISSENT:
        return []
    return judges


def _side(own: float, middle: float) -> Verdict | None:
    if abs(own - middle) < DISSENT + _DISSENT_SHARE * abs(middle):
        return None
    return "saw_gas_alone" if own > middle else "ignored_gas"
