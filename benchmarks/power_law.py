"""The usual approach, as its most careful user would set it up."""

from statistics import median

from gaswatch.core.conditioning.warmup import WARM_UP_S
from gaswatch.core.frames import HEATER_SETTLED_S
from gaswatch.core.model import Curve
from gaswatch.core.physics import log_conductance
from gaswatch.simulation.datasheets import MQ4, MQ7_COOL, MQ7_HOT

DEBOUNCE_S = {"ch4": 20, "co": 600}
PINS = {"ch4": (0, 2, 4), "co": (1, 3, 5)}
R0_CHOICES = ("after each warm-up", "zeroed once")
"""The first follows ageing, but takes any gas at a start for air. The second suits slow gas."""
ZERO_WINDOW_S, SPAN_WINDOW_S = 300, 45


class PowerLaw:
    """It has the curves of the simulated Hanwei parts for the heater in use, and takes the median
    of three sensors. It reads a cycled MQ-7 at the end of its cycle, takes R0 as `r0` says, and
    warns only of a reading that has stayed above `levels_ppm`.
    """

    def __init__(
        self, levels_ppm, heater="constant", debounce_s=DEBOUNCE_S, r0="after each warm-up"
    ):
        self._levels_ppm, self._debounce_s = levels_ppm, debounce_s
        self._keeps_r0 = r0 == "zeroed once"
        mq7 = MQ7_COOL if heater == "cycled" else MQ7_HOT
        self._curves = {"ch4": [MQ4["hanwei"]["ch4"]] * 3, "co": [mq7["co"]] * 3}
        self._clean, self._above_since_s, self._raised = {}, {}, set()

    def zero(self, frames):
        """Take the latest frames as clean air, if R0 is taken once. Until then, the first is."""
        if self._keeps_r0:
            self._clean = {gas: _steady_log_gs(frames, gas, ZERO_WINDOW_S) for gas in PINS}

    def span(self, gas, ppm, clean_frames, gas_frames):
        """Scale each sensor's curve to read `ppm` at its rise from the one stretch to the other."""
        clean = _steady_log_gs(clean_frames, gas, ZERO_WINDOW_S)
        in_gas = _steady_log_gs(gas_frames, gas, SPAN_WINDOW_S)
        self._curves[gas] = [
            Curve(curve.slope, curve.knee_ppm * ppm / curve.ppm(now - air)) if now > air else curve
            for curve, now, air in zip(self._curves[gas], in_gas, clean, strict=True)
        ]

    def warns(self, frame):
        if frame.powered_s < WARM_UP_S:
            self._above_since_s, self._raised = {}, set()
            if not self._keeps_r0:
                self._clean = {}
            return set()
        for gas in PINS:
            if _is_readable(frame, gas):
                self._read(frame, gas)
        return set(self._raised)

    def _read(self, frame, gas):
        log_gs = _log_gs(frame, gas)
        clean = self._clean.setdefault(gas, log_gs)
        sensors = zip(self._curves[gas], log_gs, clean, strict=True)
        if median(curve.ppm(now - air) for curve, now, air in sensors) < self._levels_ppm[gas]:
            self._above_since_s.pop(gas, None)
            self._raised.discard(gas)
            return
        since_s = self._above_since_s.setdefault(gas, frame.time_s)
        if frame.time_s - since_s >= self._debounce_s[gas]:
            self._raised.add(gas)


def _is_readable(frame, gas):
    return gas != "co" or frame.heater_phase_s is None or frame.heater_phase_s >= HEATER_SETTLED_S


def _log_gs(frame, gas):
    return [log_conductance(frame.values[pin], 10) for pin in PINS[gas]]


def _steady_log_gs(frames, gas, seconds):
    """Each sensor's median over the last `seconds` in which it could be read."""
    readable = [frame for frame in frames if _is_readable(frame, gas)]
    rows = [_log_gs(it, gas) for it in readable if readable[-1].time_s - it.time_s <= seconds]
    return [median(column) for column in zip(*rows, strict=True)]
