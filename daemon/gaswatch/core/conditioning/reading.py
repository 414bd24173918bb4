"""What one sensor showed at one moment. It is immutable, and all that later stages know of it."""

from gaswatch.core.conditioning.clean_air import SAME_AIR
from gaswatch.core.conditioning.gauge import Gauge
from gaswatch.core.conditioning.health import Health
from gaswatch.core.conditioning.vote import DISSENT, SPREAD
from gaswatch.core.conditioning.warmup import Warming
from gaswatch.core.events import SensorState
from gaswatch.core.frames import Channel


class Condition(SensorState, frozen=True, gc=False):
    """What is known of any sensor, even a blind one."""

    key: str
    """What it is stored under."""
    health: Health
    gauge: Gauge | None
    """None while nothing is known of its clean air."""
    plain: float
    """The plain reading, corrected, where it counts, and otherwise 0."""

    @property
    def guessed(self) -> bool:
        return self.gauge is None or self.gauge.guessed

    @property
    def kind(self) -> str:
        return Channel(self.name).sensor_type

    def corrected(self, response: float) -> float:
        return self.gauge.calibration.corrected(response) if self.gauge else response


class Reading(Condition, frozen=True, gc=False):
    """What is known of a sensor that is not blind."""

    response: float
    """The greater of `quick` and `plain`."""
    gate: float
    gauge: Gauge
    raw: float
    """The share of the supply as it came, spikes and all."""
    log_g: float
    rise: float
    """Above today's air, less what a warm-up explains."""
    above_usual: float
    """The plain reading, uncorrected, whether it counts or not."""
    quick: float
    """The quick reading, corrected."""
    warming: Warming | None
    """None once it is warm."""

    @property
    def offset(self) -> float:
        """From today's air, as measured."""
        return self.log_g - self.gauge.air.today

    @property
    def is_above_its_air(self) -> bool:
        """Whether it stands higher than it lately has in clean air, by warm-up or by gas."""
        air = self.gauge.air
        return self.log_g - max(air.today, air.usual) > SAME_AIR

    @property
    def most(self) -> float:
        """The response if every doubt about clean air and warm-up is counted as gas."""
        air = self.gauge.air
        return self.gauge.calibration.corrected(self.log_g - air.lowest + air.drift)

    @property
    def least(self) -> float:
        """The response if every doubt about clean air is counted as air."""
        air = self.gauge.air
        # In damp air a sensor is keener, and the scale has not risen with it.
        keener = max(air.today - air.lowest - SPREAD, 0.0)
        return self.gauge.calibration.corrected(air.quick(self.rise) - keener - air.drift)

    def beside(self, vote: float) -> float:
        """What this sensor shows by itself, where its response is above the `vote`.

        A sound sensor may read a little above the others, so that much is taken off. One that is
        far above them counts in full, since it is they that may be poisoned.
        """
        calibration = self.gauge.calibration
        own = calibration.uncorrected(self.response)
        if own - calibration.uncorrected(vote) >= DISSENT:
            return self.response
        return calibration.corrected(own - SPREAD)
