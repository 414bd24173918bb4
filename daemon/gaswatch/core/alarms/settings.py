"""The thresholds that users can set. These are also the config's `alarms` section."""

from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gaswatch.core.catalog import GASES

Ppm = Annotated[float, Meta(gt=0, le=1_000_000)]
Seconds = Annotated[float, Meta(ge=0, le=3600)]
Minutes = Annotated[float, Meta(gt=0, le=100_000)]
Hysteresis = Annotated[float, Meta(ge=0, le=0.9)]
Exposure = Annotated[
    tuple[tuple[Ppm, Minutes], ...],
    Meta(description="a list of [ppm, minutes to alarm], such as [[30, 240], [300, 2]]"),
]
Standard = Literal["en50291", "ul2034"]

# (ppm, minutes to alarm). Each point lies near the geometric middle of the standard's window,
# which leaves the most room for error in the reading. EN 50291's last point is early because
# its 3 minutes at 300 ppm must also hold the sensor's lag and a heater cycle.
EXPOSURE_CURVES: dict[Standard, tuple[tuple[float, float], ...]] = {
    "en50291": ((30, 240), (50, 73), (100, 20), (240, 1.5)),
    "ul2034": ((35, 960), (70, 120), (150, 22), (400, 7), (1000, 1.5)),
}


class ThresholdSettings(Struct, frozen=True):
    warning_ppm: Ppm
    alarm_ppm: Ppm
    critical_ppm: Ppm
    range_ppm: Ppm = 10_000
    hysteresis: Hysteresis = 0.2
    clear_after_s: Seconds = 15
    lag_compensation: bool = True
    early_warning: bool = True

    def __post_init__(self) -> None:
        if not self.warning_ppm <= self.alarm_ppm <= self.critical_ppm:
            raise ValueError(
                f"warning_ppm ({self.warning_ppm:g}), alarm_ppm ({self.alarm_ppm:g}) and "
                f"critical_ppm ({self.critical_ppm:g}) must rise in that order"
            )

    @property
    def harmful_ppm(self) -> float:
        """The least that this alarm acts on."""
        return self.warning_ppm


class MethaneSettings(ThresholdSettings, frozen=True):
    """Critical is a tenth of the lower explosive limit, and the alarm about half of that."""

    warning_ppm: Ppm = 1000
    alarm_ppm: Ppm = 2000
    critical_ppm: Ppm = 4400


class LpgSettings(ThresholdSettings, frozen=True):
    """The same shares of propane's limit."""

    warning_ppm: Ppm = 400
    alarm_ppm: Ppm = 850
    critical_ppm: Ppm = 1700


class ExposureSettings(Struct, frozen=True):
    warning_ppm: Ppm = 35
    warning_after_s: Seconds = 60
    standard: Standard = "en50291"
    exposure: Exposure = ()
    """Replaces the standard's curve."""
    range_ppm: Ppm = 2000
    hysteresis: Hysteresis = 0.2
    clear_after_s: Seconds = 60
    twa_ppm: Ppm | None = None
    """A limit for the average over 8 hours."""
    stel_ppm: Ppm | None = None
    """And over 15 minutes."""
    early_warning: bool = True

    def __post_init__(self) -> None:
        if any(b[0] <= a[0] or b[1] > a[1] for a, b in pairwise(self.exposure)):
            raise ValueError("exposure must list [ppm, minutes] with ppm rising, minutes falling")

    @property
    def curve(self) -> tuple[tuple[float, float], ...]:
        return self.exposure or EXPOSURE_CURVES[self.standard]

    @property
    def harmful_ppm(self) -> float:
        """The least that this alarm acts on."""
        limits = (self.warning_ppm, self.curve[0][0], self.twa_ppm, self.stel_ppm)
        return min(ppm for ppm in limits if ppm is not None)


AlarmSettings = ThresholdSettings | ExposureSettings


class Settings(Struct, frozen=True):
    ch4: MethaneSettings = MethaneSettings()
    co: ExposureSettings = ExposureSettings()
    lpg: LpgSettings = LpgSettings()
    others: dict[str, ThresholdSettings] = {}
    """By gas. In the config they stand beside the rest."""

    def of(self, gas: str) -> AlarmSettings | None:
        """None for a gas that has no alarm."""
        return getattr(self, gas) if gas in GASES else self.others.get(gas)

    def alarm_ppm(self, gas: str) -> float | None:
        """One figure for a gas's alarm, even if that goes by dose."""
        own = self.of(gas)
        if isinstance(own, ExposureSettings):
            return GASES[gas].board_ppm
        return own.alarm_ppm if own else None
