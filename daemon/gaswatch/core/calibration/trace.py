"""What one sensor does in the course of a gas test."""

from statistics import fmean

from gaswatch.core.calibration.measure import SETTLED_WITHIN
from gaswatch.core.calibration.span import SPAN_WINDOW_S
from gaswatch.core.conditioning.reading import Condition, Reading
from gaswatch.core.conditioning.vote import SPREAD


class Trace:
    """`cycle_s` is the time between the readings of a cycled sensor, and otherwise 0."""

    def __init__(self, sensor: Condition, cycle_s: float) -> None:
        self.sensor = sensor
        """As it was at its latest sample."""
        self.kind, self._cycle_s = sensor.kind, cycle_s
        self.response = 0.0
        """Over the last seconds, against the air just before the gas was asked for."""
        self.highest = self.peak = 0.0
        """The most that `response` has been, and the most that one sample has shown."""
        self._clean: float | None = None
        self._points: list[tuple[float, float]] = []

    @property
    def reads(self) -> bool:
        sensor = self.sensor
        usable = isinstance(sensor, Reading) and "noisy" not in sensor.health.faults
        return usable and bool(self._points)

    @property
    def measured(self) -> bool:
        """It has a clean air to go by, and still reads."""
        return self._clean is not None and self.reads

    @property
    def settled(self) -> bool:
        before_s = self._cycle_s or SPAN_WINDOW_S * 2 / 3
        return not self.reads or abs(self._mean() - self._mean(before_s)) <= SETTLED_WITHIN

    @property
    def rise_s(self) -> float | None:
        """None where the response is too small, or sampled too seldom, to be timed."""
        clean, response, points = self._clean, self.response, self._points
        if clean is None or response < SPREAD or self._cycle_s:
            return None
        start_s = max(at_s for at_s, log_g in points if log_g < clean + response / 10)
        risen = (t for t, log_g in points if t > start_s and log_g >= clean + 0.9 * response)
        return next(risen, points[-1][0]) - start_s

    def add_sample(self, reading: Condition, now: float) -> None:
        self.sensor = reading
        if isinstance(reading, Reading):
            self._points.append((now, reading.log_g))
            if self._clean is not None:
                self.response = self._mean() - self._clean
                self.highest = max(self.highest, self.response)
                self.peak = max(self.peak, reading.log_g - self._clean)

    def take_clean_air(self) -> None:
        self._clean = self._mean() if self.reads else None

    def _mean(self, before_s: float = 0.0) -> float:
        """The log_g of a third of a span's window, which ended so long before the last sample."""
        until_s = self._points[-1][0] - before_s
        points = [point for point in self._points if point[0] <= until_s] or self._points[:1]
        return fmean(log_g for at_s, log_g in points if points[-1][0] - at_s <= SPAN_WINDOW_S / 3)
