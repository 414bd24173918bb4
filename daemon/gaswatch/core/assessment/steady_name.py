"""A name that does not flicker where the sensors stand on the line between two of them."""

from collections.abc import Mapping

from msgspec import Struct

from gaswatch.core.model import NO_GAS, Estimate, Model

SAME_RESPONSE = 0.1
"""Noise and a room's draughts move a response by less."""

_HOLDS_FOR_S = 120.0


class SteadyName(Struct, gc=False):
    """A new name is taken at once. A return to one that was left has to last for a while."""

    estimate: Estimate | None = None
    """The model's last answer with the name that stands."""
    voted: Mapping[str, float] = {}
    """The responses for which it gave that."""
    age_s: float = 0.0
    left: frozenset[str] = frozenset()
    """The names that have been left since the sensors last moved."""

    def follow(
        self, estimate: Estimate, voted: Mapping[str, float], step_s: float, model: Model
    ) -> Estimate:
        """The model's `estimate` for these responses, or the earlier one brought up to date."""
        held = self.estimate
        self.age_s += step_s
        if held and held.gas != estimate.gas:
            if NO_GAS in (held.gas, estimate.gas) or self._has_moved(voted):
                self.left = frozenset()
            elif estimate.gas in self.left and self.age_s < _HOLDS_FOR_S:
                return self._moved_to(held, voted, model)
            else:
                self.left |= {held.gas}
        self.estimate, self.voted, self.age_s = estimate, voted, 0.0
        return estimate

    def _has_moved(self, voted: Mapping[str, float]) -> bool:
        if voted.keys() != self.voted.keys():
            return True
        return any(abs(voted[kind] - self.voted[kind]) >= SAME_RESPONSE for kind in voted)

    def _moved_to(self, held: Estimate, voted: Mapping[str, float], model: Model) -> Estimate:
        ppms, ranges = {}, {}
        for gas, ppm in held.ppm.items():
            kind = model.main_type[gas]
            curve = model.curves[gas][kind]
            before = curve.ppm(self.voted[kind])
            factor = curve.ppm(voted[kind]) / before if before else 1.0
            low, high = held.ppm_range[gas]
            ppms[gas], ranges[gas] = factor * ppm, (factor * low, factor * high)
        return Estimate(held.gas, ppms, ranges)
