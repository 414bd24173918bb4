"""The alarm for a toxic gas, which goes by the dose that has built up."""

from gaswatch.core.alarms.averages import Averages
from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.alarms.dose import WHIFF_S, Dose
from gaswatch.core.alarms.settings import ExposureSettings
from gaswatch.core.events import Level, Reason
from gaswatch.core.timer import Timers

# Alcohol drives an MQ-7 off its scale for some seconds; only gas in the room holds it there.
_OVER_RANGE_AFTER_S = 30.0
# At a slow pace one reading may be a spike. Up to this many times the warning, EN 50291 leaves
# ten minutes in which to wait for the next.
_URGENT_TIMES = 3.0


class ExposureAlarm:
    """With `sees_whiffs`, the sensors also answer to a moment of alcohol."""

    def __init__(
        self,
        settings: ExposureSettings,
        level: Level = "clear",
        *,
        was_over_range: bool = False,
        exposure: float = 0.0,
        sees_whiffs: bool = False,
        averages: Averages | None = None,
    ) -> None:
        self.settings, self.level = settings, level
        self.dose = Dose(settings.curve, exposure, WHIFF_S if sees_whiffs else 0.0)
        self.averages = averages or Averages()
        self.over_range = False
        self.was_over_range = was_over_range
        """Since the air was last nearly clean. The alarm holds until it is."""
        self.timers = Timers()

    def update(self, bounds: Bounds, step_s: float) -> None:
        self.dose.add(bounds, step_s)
        self._follow_range(bounds, step_s)
        warns = self._warns(bounds, step_s)
        alarms = self.was_over_range or self.dose.is_full
        # A level falls when the gas has been well below it for a while.
        settings, timers = self.settings, self.timers
        most = bounds.at_most / (1 - settings.hysteresis)
        may_fall = self.level != "clear" and not alarms
        harmless = may_fall and most < self.dose.harmless_ppm
        quiet = may_fall and most < settings.warning_ppm and not warns
        stays_harmless = timers.lasted("harmless", settings.clear_after_s, step_s, holds=harmless)
        stays_quiet = timers.lasted("quiet", settings.clear_after_s, step_s, holds=quiet)
        if alarms:
            self.level = "alarm"
        elif self.level == "clear":
            self.level = "warning" if warns else "clear"
        elif self.level == "warning" or stays_harmless:
            self.level = "clear" if stays_quiet else "warning"

    def is_explained_by(self, ppm: float) -> bool:
        if self.level == "alarm":
            return ppm > self.dose.harmless_ppm
        return ppm > self.settings.warning_ppm or (ppm > 0 and self._limit_passed() is not None)

    def reason(self) -> Reason:
        settings = self.settings
        if self.over_range:
            return Reason("over_range", settings.range_ppm)
        if self.level == "clear":
            return Reason("below", settings.warning_ppm)
        if self.level == "alarm":
            return Reason("dose", standard=None if settings.exposure else settings.standard)
        lasted = Reason("lasted", settings.warning_ppm, seconds=settings.warning_after_s)
        return self._limit_passed() or lasted

    def _follow_range(self, bounds: Bounds, step_s: float) -> None:
        range_ppm = self.settings.range_ppm
        is_over = bounds.measured > range_ppm
        self.over_range = self.timers.lasted("over", _OVER_RANGE_AFTER_S, step_s, holds=is_over)
        if self.over_range:
            self.was_over_range = True
        elif self.was_over_range and bounds.nearly_clean(range_ppm):
            self.was_over_range = False

    def _warns(self, bounds: Bounds, step_s: float) -> bool:
        settings = self.settings
        wait_s = settings.warning_after_s
        if bounds.at_least > _URGENT_TIMES * settings.warning_ppm:
            wait_s -= bounds.stands_for_s
        is_above = bounds.at_least > settings.warning_ppm
        if self.timers.lasted("above", wait_s, step_s, holds=is_above) or bounds.warning:
            return True
        return bounds.measured > 0 and self._limit_passed() is not None

    def _limit_passed(self) -> Reason | None:
        stel_ppm, twa_ppm = self.settings.stel_ppm, self.settings.twa_ppm
        if stel_ppm and (self.averages.latest.stel_ppm or 0) > stel_ppm:
            return Reason("stel", stel_ppm)
        if twa_ppm and (self.averages.latest.twa_ppm or 0) > twa_ppm:
            return Reason("twa", twa_ppm)
        return None
