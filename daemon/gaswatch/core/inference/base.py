"""What models of every method have in common."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from gaswatch.core.frames import Heater
from gaswatch.core.inference.arrays import require
from gaswatch.core.inference.provenance import Provenance
from gaswatch.core.model import MIXTURE_JOINER, NO_GAS, UNKNOWN_GAS, Curve, Estimate, Observation

UNKNOWN = Estimate(UNKNOWN_GAS, {}, {})


def gases_in(name: str) -> list[str]:
    return [] if name == NO_GAS else name.split(MIXTURE_JOINER)


class TrainedModel(Struct, frozen=True, dict=True, eq=False):
    """The facts of a `Model`. Each method's subclass adds its arrays and `estimate`."""

    sensor_types: tuple[str, ...]
    gases: tuple[str, ...]
    heater: Heater
    raw: bool
    calibration: Literal["datasheet", "trained"]
    gate_floor: dict[str, float]
    curves: dict[str, dict[str, Curve]]
    main_type: dict[str, str]
    training: Provenance

    def __post_init__(self) -> None:
        require(self.sensor_types and self.gases, "it has no sensors or no gases")
        types, gases = (set(), set()) if self.raw else (set(self.sensor_types), set(self.gases))
        require(self.gate_floor.keys() == types, "a sensor type has no gate")
        require(all(0 < floor < 1 for floor in self.gate_floor.values()), "a gate is out of range")
        require(self.curves.keys() == self.main_type.keys() == gases, "a gas has no curve")
        for gas, curves in self.curves.items():
            require(self.main_type[gas] in curves.keys() <= types, f"{gas} has no sensor")
            require(all(c.slope > 0 and c.knee_ppm > 0 for c in curves.values()), "a curve falls")

    def estimate(self, observation: Observation, spanned: Collection[str] = ()) -> Estimate:
        raise NotImplementedError
