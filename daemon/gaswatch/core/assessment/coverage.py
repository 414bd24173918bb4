"""Which of a board's sensors watch for which gas, and by which curve."""

from collections.abc import Mapping

from msgspec import Struct

from gaswatch.core.catalog import FUELS, type_as_read
from gaswatch.core.frames import Layout
from gaswatch.core.heaters import types_read_cool
from gaswatch.core.model import Curve, Model
from gaswatch.errors import UserError

_DATASHEET_GATE_FLOOR = 0.4
"""For a type that the model does not read. Real room air stays below it."""


class Coverage(Struct, frozen=True, kw_only=True):
    gases: tuple[str, ...]
    """All that a state speaks of, whether they are watched or not."""
    watching: dict[tuple[str, str], Curve]
    """By gas and sensor type. For each gas, the model's own type comes first."""
    curves: dict[str, dict[str, Curve]]
    """By sensor type, then by gas: all that a span can correct."""
    gate_floor: dict[str, float]
    """By each type that is read."""
    unwatched: tuple[str, ...]
    assumed: bool
    """The curves are a datasheet's, so nothing is known of these very parts until a test."""
    gated: bool
    """The model reads responses, so it cannot see gas that was taken for clean air."""
    known_clean: Mapping[str, float]
    """By type, the lowest log_g of clean air, if the model knows these very parts."""

    def watched_by(self, kind: str) -> dict[str, Curve]:
        """The curves of this type, by the gases that it watches."""
        return {gas: curve for (gas, own), curve in self.watching.items() if own == kind}

    def types_watching(self, gas: str) -> list[str]:
        return [kind for watched, kind in self.watching if watched == gas]

    @property
    def types_in_use(self) -> set[str]:
        """Those that a gas is named or measured by. The others are only shown."""
        return {kind for kind, curves in self.curves.items() if curves or not self.assumed}


def coverage_of(layout: Layout, model: Model) -> Coverage:
    """A trained model speaks for itself. A datasheet model is helped out by the catalog."""
    require_fit(layout, model)
    fitted = layout.indices_by_type()
    gases = model.gases
    watching = {
        (gas, kind): model.curves[gas][kind]
        for gas, kind in model.main_type.items()
        if kind in fitted
    }
    floors = {kind: model.gate_floor.get(kind, 0.0) for kind in model.sensor_types}
    assumed = model.calibration == "datasheet"
    if assumed:
        # No sensor can tell one fuel from another, so the layout says which one it is.
        gases = tuple(dict.fromkeys(layout.fuel if gas in FUELS else gas for gas in gases))
        watching = {key: curve for key, curve in watching.items() if key[0] in gases}
        read_cool = types_read_cool(layout)
        for kind in fitted:
            floors.setdefault(kind, _DATASHEET_GATE_FLOOR)
            for gas, curve in type_as_read(kind, cool=kind in read_cool).watches.items():
                if gas in gases:
                    watching.setdefault((gas, kind), curve)
    curves: dict[str, dict[str, Curve]] = {kind: {} for kind in floors}
    for gas, by_type in model.curves.items():
        for kind, curve in by_type.items():
            curves[kind][gas] = curve
    for (gas, kind), curve in watching.items():
        curves[kind][gas] = curve
    watched = set(gases) if model.raw else {gas for gas, _ in watching}
    unwatched = tuple(gas for gas in gases if gas not in watched)
    return Coverage(
        gases=gases,
        watching=watching,
        curves=curves,
        gate_floor=floors,
        unwatched=unwatched,
        assumed=assumed,
        gated=not model.ungated,
        known_clean=model.known_clean,
    )


def require_fit(layout: Layout, model: Model) -> None:
    kinds = layout.indices_by_type()
    if model.calibration != "datasheet" and not any(kind in kinds for kind in model.sensor_types):
        problem = (
            f"it reads {', '.join(model.sensor_types)}, and the sensors are {', '.join(kinds)}"
        )
    elif layout.raw != model.raw:
        problem = "one has raw values and the other has volts, counts or kΩ"
    elif layout.heater != model.heater:
        problem = f"it is for a {model.heater} heater, and this heater is {layout.heater}"
    else:
        return
    raise UserError(
        f"the model does not fit these sensors: {problem}. "
        "Choose another model, or make one with gaswatch train."
    )
