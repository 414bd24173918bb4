"""The gases and the types of sensor that gaswatch knows, as data."""

import math
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from gaswatch.core.frames import Maker
from gaswatch.core.model import Curve

METHANE, LPG, CO = "ch4", "lpg", "co"
VAPOUR = "vapour"
"""What a response is called once an MQ-3 has shown it to be alcohol or a solvent."""
Lookalike = Literal["hydrogen", "vapour", "smoke", "fuel"]
"""What a sensor may take for its own gas."""


class Gas(Struct, frozen=True):
    name: str
    """As it stands within a sentence."""
    rule: Literal["threshold", "exposure"]
    """A fuel alarms by its present ppm, and a poison by the dose that has built up. The default
    ppm of each are in `alarms.settings`, with the config's other defaults."""
    dullest: float
    """A part that needs more than this many times the datasheet's gas warns late of a slow leak."""
    board_ppm: float | None = None
    """Where the board alarms by itself, if not at the gas's own alarm threshold."""


GASES = {
    METHANE: Gas("methane", "threshold", dullest=10),
    LPG: Gas("LPG", "threshold", dullest=10),
    CO: Gas("CO", "exposure", dullest=3, board_ppm=100),
}
FUELS = tuple(key for key, gas in GASES.items() if gas.rule == "threshold")
GAS_NAMES = {key: gas.name for key, gas in GASES.items()}


CLEARLY_GAS = 0.67
"""Fourteen days of real room air gave an MQ-4 a response of up to 0.22, and smoke and alcohol 0.65.
Each release of methane took the dullest real MQ-4 past 0.7."""
PARTS_DIFFER = 2.4
"""In log_g: the clean-air resistances of parts of one type lie within a factor of 11."""


class SensorType(Struct, frozen=True):
    watches: Mapping[str, Curve] = {}
    """The gases that it is fitted for. These curves serve where the model has none."""
    by_maker: Mapping[tuple[Maker, str], Curve] = {}
    """A maker's own curve for a gas, where it is known to differ."""
    clean_kohm: tuple[float, float] = (0.0, math.inf)
    """In clean air. Less is gas, and several times more is a heater that is off."""
    most_response: float = PARTS_DIFFER
    """To its gas at the top of its range."""
    early_warnings: tuple[tuple[float, float], ...] = ((CLEARLY_GAS, 20.0),)
    """Neither clean air nor a whiff gives such a rise for so many seconds. The longest is first."""
    weather: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    """Resistance in gas at each of `WEATHER_C`, relative to 20 °C: in dry air, then in humid."""
    cycles: bool = False
    """Its heater is meant to alternate between a high and a low power."""
    keener_when_cycled: float = 1.0
    """How many times the rise of an early warning is, with a cycled heater."""
    when_cool: "SensorType | None" = None
    """What it is in the cool phase of that cycle, if it watches for another gas there."""
    watches_when_hot: Mapping[str, Curve] = {}
    """The curves to fall back on, if a heater that should be cycled stays hot."""
    lookalikes: tuple[Lookalike, ...] = ()
    """What it cannot tell from its own gas while its heater is constant."""
    lookalikes_when_cycled: tuple[Lookalike, ...] = ()
    fuel_response: float = 0.0
    """The most that a fuel gas within range moves it, if it watches for something else."""
    shows_vapour: bool = False
    """It answers to alcohol and solvents far more than to CO."""

    @property
    def log_g_limits(self) -> tuple[float, float]:
        least_kohm, most_kohm = self.clean_kohm
        return -math.log(most_kohm), -math.log(least_kohm) if least_kohm else math.inf

    @property
    def lowest_heated(self) -> float:
        """The log_g of over three times the most resistance: 1 MΩ for an MQ-4."""
        return self.log_g_limits[0] - 1.2


def curve_from_plot(clean_ratio: float, scale: float, exponent: float) -> Curve:
    """The curve through clean air that approaches a datasheet's Rs/R0 = scale * ppm**exponent."""
    return Curve(-exponent, (scale / clean_ratio) ** (-1 / exponent))


def _curve_from_fit(clean_ratio: float, scale: float, exponent: float) -> Curve:
    """The same from the form that MQ libraries use, ppm = scale * (Rs/R0)**exponent."""
    return Curve(-1 / exponent, scale * clean_ratio**exponent)


WEATHER_C = (-10.0, 5.0, 20.0, 50.0)
DRY_PCT, HUMID_PCT = 33.0, 85.0

# Cooking moves a CO sensor for as long as it lasts. These are just within EN 50291's latest times
# for 50 and 100 ppm, on a part that is three times duller than we assume.
_EARLY_WARNINGS_OF_CO = ((CLEARLY_GAS, 85 * 60.0), (1.0, 35 * 60.0))

# The curves and the weather are read from Hanwei's datasheet plots. Those of the MQ-2 for LPG, and
# of the MQ-5, MQ-6 and MQ-9, are the fits that the MQUnifiedsensor library made to the same plots.
# The MQ-2's for methane is from mdsiraj1992/Gassensors, the higher of two readings of its plot.
SENSOR_TYPES = {
    "mq2": SensorType(
        {METHANE: _curve_from_fit(9.58, 4315, -2.622), LPG: _curve_from_fit(9.83, 574.25, -2.222)},
        clean_kohm=(3, 400),
    ),
    "mq3": SensorType(clean_kohm=(1, 2000), shows_vapour=True),
    "mq4": SensorType(
        {METHANE: curve_from_plot(4.4, 11.46, -0.354), LPG: curve_from_plot(4.4, 13.69, -0.318)},
        {("winsen", METHANE): curve_from_plot(1.0, 7.6, -0.62)},
        clean_kohm=(5, 300),
        weather=((1.28, 1.09, 1.00, 0.90), (1.09, 0.95, 0.85, 0.72)),
    ),
    "mq5": SensorType(
        {METHANE: _curve_from_fit(6.5, 177.65, -2.56), LPG: _curve_from_fit(6.5, 80.897, -2.431)},
        clean_kohm=(5, 1500),
    ),
    "mq6": SensorType(
        {METHANE: _curve_from_fit(10, 2127.2, -2.526), LPG: _curve_from_fit(10, 1009.2, -2.35)},
        clean_kohm=(5, 600),
    ),
    "mq7": SensorType(
        {CO: curve_from_plot(26.0, 20.62, -0.658)},
        clean_kohm=(5, 600),
        most_response=5.3,  # With a cycled heater.
        early_warnings=_EARLY_WARNINGS_OF_CO,
        weather=((1.44, 1.12, 1.00, 0.86), (1.17, 0.97, 0.86, 0.74)),
        cycles=True,
        keener_when_cycled=2.0,  # Or the CO of a town's air would pass the limit.
        # No datasheet covers this. It is what the shipped model for a constant heater assumes.
        watches_when_hot={CO: Curve(0.5, 4.0)},
        # By its datasheet it is keener to hydrogen than to CO.
        lookalikes=("hydrogen", "vapour", "smoke", "fuel"),
        lookalikes_when_cycled=("hydrogen",),
        fuel_response=1.5,
    ),
    "mq9": SensorType(
        {METHANE: _curve_from_fit(9.6, 4269.6, -2.648), LPG: _curve_from_fit(9.6, 1000.5, -2.186)},
        clean_kohm=(5, 1000),
        cycles=True,
        when_cool=SensorType(
            {CO: _curve_from_fit(9.6, 599.65, -2.244)},
            early_warnings=_EARLY_WARNINGS_OF_CO,
            # We have no curves for these, so neither can be ruled out.
            lookalikes_when_cycled=("hydrogen", "fuel"),
        ),
    ),
}
_UNLISTED = SensorType()


def sensor_type(key: str) -> SensorType:
    """A type that is not listed watches for nothing, unless a model says that it does."""
    return SENSOR_TYPES.get(key, _UNLISTED)


def type_as_read(key: str, *, cool: bool) -> SensorType:
    """The type as it behaves, given whether it is read in the `cool` phase of a heater cycle."""
    listed = sensor_type(key)
    return listed.when_cool if cool and listed.when_cool else listed
