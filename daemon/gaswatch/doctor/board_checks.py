"""What a few frames show about the firmware, the supply, the sensors and their load resistors."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from gaswatch.config.schema import Config
from gaswatch.core.catalog import sensor_type
from gaswatch.core.conditioning.supply import LOW_SUPPLY_V
from gaswatch.core.faults import SUPPLY_LOW, describe
from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Channel
from gaswatch.core.physics import (
    OPEN_FRACTION,
    RAIL_FRACTION,
    log_conductance,
)
from gaswatch.doctor.board_view import BoardView
from gaswatch.doctor.findings import Finding
from gaswatch.doctor.source_checks import check_other_board, check_sketch

# Above what an aged part reaches in clean air. With a 1 kΩ load taken for 10, most parts seem to.
_MOST_KOHM = {"mq4": 200.0, "mq7": 450.0}
_MOST_SHARE = 2 / 3  # For the other types, of the catalog's limit.
_COOL_ELEMENT_FACTOR = 2.2
# Below this, one step of the converter is more than 5 % of the reading.
_COARSE_FRACTION = 0.02
# The bandgap that measures the supply is only good to 10 %.
_HIGH_SUPPLY_V = 5.75


def check_board(
    config: Config, view: BoardView, faults: Sequence[str], settled: bool
) -> Iterator[Finding]:
    """`faults` are the daemon's. `settled`: the sensors are known to be warm, in clean air."""
    yield from check_sketch(config, view) if view.firmware else check_other_board(config, view)
    if view.input_problem:
        yield Finding("fail", "inputs", view.input_problem)
    yield from (Finding("warn", "inputs", note) for note in view.notes)
    if not view.frames:
        return
    if view.firmware:
        yield _supply(view, faults)
    loads: list[Finding] = []
    for index, channel in enumerate(view.layout.channels):
        values = [frame.values[index] for frame in view.frames]
        known = [value for value in values if not math.isnan(value)]
        fraction = math.nan if math.isnan(values[-1]) else median(known)
        finding = _sensor(channel, fraction, faults, is_still=len(set(known)) == 1)
        yield finding
        if finding.grade == "ok":
            loads += _load(channel, fraction, view.layout.heater == "cycled", settled)
    names = [channel.name for channel in view.layout.channels]
    for name in sorted(config.sensors.load_kohm_of.keys() - set(names)):
        text = f"sensors.load_kohm_of names {name}. Use one of {', '.join(names)}."
        loads.append(Finding("warn", "load resistors", text))
    yield from loads or [Finding("ok", "load resistors", "no reading speaks against the config")]


def _supply(view: BoardView, faults: Sequence[str]) -> Finding:
    volts = median(frame.supply_v or 0.0 for frame in view.frames)
    if volts <= LOW_SUPPLY_V or SUPPLY_LOW in faults:
        return Finding("fail", "supply", f"{volts:.2f} V. {describe(SUPPLY_LOW)}")
    if volts > _HIGH_SUPPLY_V:
        text = f"{volts:.2f} V is too high. Measure the 5V pin, and use a regulated supply."
        return Finding("warn", "supply", text)
    return Finding("ok", "supply", f"{volts:.2f} V")


def _sensor(channel: Channel, fraction: float, faults: Sequence[str], *, is_still: bool) -> Finding:
    name = channel.name
    if known := [describe(fault) for fault in faults if fault.startswith(f"{name}:")]:
        return Finding("fail", name, " ".join(known))
    if math.isnan(fraction):
        return Finding("fail", name, describe(f"{name}:missing"))
    if fraction < OPEN_FRACTION:
        return Finding("fail", name, describe(f"{name}:open"))
    if is_still and channel.may_be_floor(fraction):
        return Finding("fail", name, describe(f"{name}:floor"))
    if fraction >= RAIL_FRACTION:
        text = (
            f"{name} reads the full supply. That is thick gas: air the room. "
            "If the air is clean, check its load resistor, its ground wire and any divider."
        )
        return Finding("fail", name, text)
    kohm = math.exp(-log_conductance(fraction, channel.load_kohm))
    return Finding("ok", name, f"{fraction * NOMINAL_SUPPLY_V:.2f} V, {kohm:,.1f} kΩ")


def _load(channel: Channel, fraction: float, cycled: bool, settled: bool) -> Iterator[Finding]:
    kind, log_g = channel.sensor_type, log_conductance(fraction, channel.load_kohm)
    most_kohm = _MOST_KOHM.get(kind, _MOST_SHARE * sensor_type(kind).clean_kohm[1])
    if cycled and sensor_type(kind).cycles:
        most_kohm *= _COOL_ELEMENT_FACTOR
    reading = f"{channel.name} reads {fraction * NOMINAL_SUPPLY_V:.2f} V"
    measure = "With the power off, measure from its output to GND"
    if math.exp(-log_g) > most_kohm:
        text = (
            f"{reading}, too little for a {channel.load_kohm:g} kΩ load: many breakouts carry "
            f"1 kΩ. {measure}; fit 10 kΩ or set sensors.load_kohm. Else check its heater."
        )
    elif fraction < _COARSE_FRACTION and channel.load_kohm < DEFAULT_LOAD_KOHM:
        text = f"{reading}, only a few steps of the converter. Fit a 10 kΩ load resistor."
    elif settled and log_g > sensor_type(kind).log_g_limits[1]:
        text = (
            f"{reading}, too much for clean air and a {channel.load_kohm:g} kΩ load. "
            f"{measure}, and correct sensors.load_kohm."
        )
    else:
        return
    yield Finding("warn", "load resistors", text)
