"""What a board or a recording gives the detector."""

import math
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

Heater = Literal["constant", "cycled"]
Fuel = Literal["ch4", "lpg"]
Maker = Literal["hanwei", "winsen"]

FRAME_INTERVAL_S = 2.0
"""That of our sketch."""
SILENT_AFTER_INTERVALS = 3.5
"""Three missed frames, and a little more."""
SILENCE_S = SILENT_AFTER_INTERVALS * FRAME_INTERVAL_S
NOMINAL_SUPPLY_V = 5.0
DEFAULT_LOAD_KOHM = 10.0
_CHIPS_DIFFER = 0.12
_SAME_VALUE = 0.00005 / NOMINAL_SUPPLY_V  # Some counts of an Uno lie within 0.3 mV of a floor.

# The MQ-7 datasheet's heater cycle: high for 60 s, then low for 90 s.
HEATER_HIGH_S = 60.0
HEATER_CYCLE_S = 150.0
HEATER_CYCLE_SLACK_S = 12.0  # Another sketch's own delays add to it.
SHORTEST_CYCLE_S = HEATER_CYCLE_S - HEATER_CYCLE_SLACK_S
LONGEST_CYCLE_S = HEATER_CYCLE_S + HEATER_CYCLE_SLACK_S
# By now the element has cooled, so its reading is about CO and not about its temperature.
HEATER_SETTLED_S = 120.0


@dataclass(frozen=True, slots=True)
class Channel:
    """One sensor, named `<type>_<n>`."""

    name: str
    load_kohm: float = DEFAULT_LOAD_KOHM
    adc_step: float = 1 / 1024
    """One count of the ADC, as a share of the supply."""
    floors: tuple[float, ...] = ()
    """The shares that its ADC may report in place of anything lower."""
    ceilings: tuple[float, ...] = ()
    """The shares near which its ADC may end, though nobody has said so."""
    floor_below: float = 0.0
    """Chips differ, so its ADC's floor may be any share below this."""
    may_be_uno: bool = False
    """The board may as well be an Uno, which has no floor, and rests on low values for hours."""
    tops: tuple[float, ...] = ()
    """The very shares at which its ADC may end."""
    top_is: Literal["sure", "stated", "unknown"] = "sure"
    """Volts do not show their ADC, so its top is at best `stated` by the owner."""

    def may_be_ceiling(self, fraction: float) -> bool:
        return any(abs(fraction / ceiling - 1) < _CHIPS_DIFFER for ceiling in self.ceilings)

    def may_be_top(self, fraction: float) -> bool:
        return any(abs(fraction - top) < _SAME_VALUE for top in self.tops)

    def is_usual_floor(self, fraction: float) -> bool:
        return any(abs(fraction - floor) < _SAME_VALUE for floor in self.floors)

    def may_be_floor(self, fraction: float) -> bool:
        if self.is_usual_floor(fraction):
            return True
        if fraction > self.floor_below:
            return False
        return not (self.may_be_uno and _uno_may_print(fraction * NOMINAL_SUPPLY_V))

    @property
    def sensor_type(self) -> str:
        return self.name.rpartition("_")[0]


def _uno_may_print(volts: float) -> bool:
    """Whether it is a whole number of an Uno's counts, or is rounded too far to tell."""
    if abs(math.remainder(volts, 0.01)) < 1e-6:
        return True
    return abs(math.remainder(volts, NOMINAL_SUPPLY_V / 1024)) < 0.0007


@dataclass(frozen=True, slots=True)
class Layout:
    """The sensors of a board, in the order of a frame's values."""

    channels: tuple[Channel, ...]
    heater: Heater = "constant"
    raw: bool = False
    """The values have no known scale: no baseline or gate, and each frame stands alone."""
    interval_s: float = FRAME_INTERVAL_S
    """Between frames, at most."""
    fuel: Fuel = "ch4"
    """The gas that the fuel sensors are there for."""
    maker: Maker | None = None

    @property
    def silence_s(self) -> float:
        """How long the board may send nothing before that is a fault."""
        return SILENCE_S * max(self.interval_s / FRAME_INTERVAL_S, 1.0)

    def indices_by_type(self) -> dict[str, tuple[int, ...]]:
        indices: dict[str, tuple[int, ...]] = {}
        for index, channel in enumerate(self.channels):
            indices[channel.sensor_type] = (*indices.get(channel.sensor_type, ()), index)
        return indices


STANDARD_CHANNELS = tuple(
    Channel(name) for name in ("mq4_1", "mq7_1", "mq4_2", "mq7_2", "mq4_3", "mq7_3")
)
"""A0 to A5. The types alternate so that each sits beside the other."""


class Frame(Struct, frozen=True, gc=False, omit_defaults=True):
    """One reading of every sensor."""

    time_s: float
    """The board's clock. It never runs backward within one detector's life."""
    values: tuple[float, ...]
    """Each load resistor's voltage as a fraction of the supply; NaN where missing."""
    powered_s: float | None = None
    """How long the board has had power, resets included. None where the source cannot tell."""
    supply_v: float | None = None
    heater_phase_s: float | None = None
    """Seconds into the heater cycle; None with a constant heater."""
    temperature_c: float | None = None
    humidity_pct: float | None = None
    held: frozenset[str] = frozenset()
    """The sensors whose source sends only changes, is online, and has sent none. The value of each
    is its last one, or NaN if that was never heard."""


def pace_suggests_cycle(interval_s: float) -> bool:
    """Whether readings come as from a node that sends one in each heater cycle."""
    return SHORTEST_CYCLE_S <= interval_s <= LONGEST_CYCLE_S
