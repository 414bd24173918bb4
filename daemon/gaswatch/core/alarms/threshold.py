"""The alarm for a fuel gas, which goes by its present ppm."""

from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.alarms.settings import ThresholdSettings
from gaswatch.core.events import Level, Reason, is_below
from gaswatch.core.timer import Timers


class ThresholdAlarm:
    def __init__(
        self, settings: ThresholdSettings, level: Level = "clear", *, was_over_range: bool = False
    ) -> None:
        self.settings, self.level = settings, level
        self.over_range = False
        self.was_over_range = was_over_range
        """Since the air was last nearly clean. The level stays critical until it is."""
        self.timers = Timers()

    def update(self, bounds: Bounds, step_s: float) -> None:
        """A level rises at once. It falls when the gas has been well below it for a while."""
        settings = self.settings
        self.over_range = bounds.measured > settings.range_ppm
        if self.over_range:
            self.was_over_range = True
        elif self.was_over_range and bounds.nearly_clean(settings.range_ppm):
            self.was_over_range = False
        least = self._least_level(bounds)
        most = self._level_at(bounds.at_most / (1 - settings.hysteresis))
        if is_below(most, least):
            most = least
        receding = is_below(most, self.level)
        if self.timers.lasted("receding", settings.clear_after_s, step_s, holds=receding):
            self.level = most
            self.timers.reset("receding")
        elif is_below(self.level, least):
            self.level = least

    def is_explained_by(self, ppm: float) -> bool:
        return self.over_range or not is_below(self._level_at(ppm), self.level)

    def reason(self) -> Reason:
        settings = self.settings
        if self.over_range:
            return Reason("over_range", settings.range_ppm)
        if self.level == "clear":
            return Reason("below", settings.warning_ppm)
        thresholds = {
            "warning": settings.warning_ppm,
            "alarm": settings.alarm_ppm,
            "critical": settings.critical_ppm,
        }
        return Reason("threshold", thresholds[self.level])

    def _least_level(self, bounds: Bounds) -> Level:
        if self.was_over_range:
            return "critical"
        level = self._level_at(bounds.at_least)
        return "warning" if level == "clear" and bounds.warning else level

    def _level_at(self, ppm: float) -> Level:
        settings = self.settings
        if ppm < settings.warning_ppm:
            return "clear"
        if ppm < settings.alarm_ppm:
            return "warning"
        return "alarm" if ppm < settings.critical_ppm else "critical"
