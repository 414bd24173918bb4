"""Clean air as it stands for one reading, and the two ways to measure gas against it.

Whatever follows the air quickly can be taught that gas is air. So under the quick reading lies the
plain one, whose usual air slow gas cannot lead far. With G for conductance:

    quick = ln(1 + (G - G_today) / G_scale)
    plain = ln(G / G_usual)

Gas adds conductance, so gas that has been taken for today's air costs the quick reading only
itself, and not a share of every later leak. All values here are in log_g.
"""

from math import exp, expm1, log, log1p
from typing import Literal

from msgspec import Struct

from gaswatch.core.catalog import SensorType

HOUR_S = 3600.0
DAY_S = 24 * HOUR_S

WEATHER = 1.0
"""The most that weather moves clean air. A real MQ-5 kept within 0.73 through 92 winter days."""
DAMP_SPELL = 0.6
"""A spell of damp weather lifts a sensor by less than this above its usual air."""
SAME_AIR = 0.3
"""Real room air stays this near to where it was an hour ago, and a cold sensor does not."""

_LEAST_RATIO = 0.01  # Keeps a logarithm finite, far below anything that is read.


class CleanAir(Struct, frozen=True, gc=False, kw_only=True):
    today: float
    """The air of the last minutes, moved by any change of weather that has just been reported."""
    usual: float
    """The air of the last weeks."""
    scale: float
    """The lower of `usual` and the lowest that today's air has lately been."""
    gain: float
    """G_today / G_scale."""
    weather: float
    """The conductance that the reported weather adds to usual air, as a share of G_usual."""
    lowest: float
    """The lowest that clean air can be, as far as it has been seen."""
    cold_below: float
    """No weather takes a heated sensor below this."""
    reference: float
    """The air of the last zero, or of the first start."""
    followed: float
    """How far today's air has risen faster than weather does."""
    drift: float
    """How far clean air may have moved unseen, while gas has covered it."""
    lasting_rise: float
    """How far the last weeks have lain above usual air, which is not allowed to follow them."""
    noise: float
    """Peak to peak within a minute: the FDS gate's V_noise.diff."""
    fault: Literal["floor", "risen", "drifted"] | None
    zeroed: bool
    """Someone has said that the air was clean."""
    settling: bool
    """Usual air is still being learned, and has no cap yet."""

    def is_unusual_for(self, kind: SensorType) -> bool:
        """Whether it is as conductive as most parts are in gas, and nobody has vouched for it."""
        return not self.zeroed and self.reference > kind.log_g_limits[1]

    def rise(self, log_g: float, overshoot: float) -> float:
        """How far `log_g` is above today's air, less the `overshoot` that a warm-up explains."""
        offset = log_g - self.today
        if not overshoot or offset <= 0:
            return offset
        if offset <= overshoot:
            return 0.0
        return log(exp(offset) - expm1(overshoot))

    def quick(self, rise: float) -> float:
        """The quick reading. Below today's air it is simply how far below."""
        if rise <= 0:
            return rise
        return log1p(expm1(rise) * self.gain)

    def plain(self, rise: float) -> float:
        """The plain reading."""
        above = self.today + rise - self.usual
        if not self.weather:
            return above
        return log(max(exp(above) - self.weather, _LEAST_RATIO))
