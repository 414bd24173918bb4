"""The answer to "which sensors, and which gas?", such as `MQ-2 lpg` or `mq4 - mq7`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gaswatch.core.catalog import GAS_NAMES, LPG, METHANE, SENSOR_TYPES, sensor_type
from gaswatch.errors import UserError
from gaswatch.fleet.wording import part_name
from gaswatch.recordings.guess import free_name
from gaswatch.setup.devices import Device
from gaswatch.setup.readings import Reading

_FUELS = dict.fromkeys(("methane", "ch4", "natural"), METHANE)
_FUELS |= dict.fromkeys(("lpg", "propane", "butane", "bottled"), LPG)
_SUPPLIES = {METHANE: "piped natural gas", LPG: "bottled propane or butane"}
_UNUSED = ("-", "none")
_STANDARD = "mq4 mq7 mq4 mq7 mq4 mq7"


class Sensors(NamedTuple):
    readings: dict[str, Reading]
    """By the name that each has in the config."""
    fuel: str | None


def read_sensors(text: str, readings: Sequence[Reading]) -> Sensors:
    """The types go with the readings in order. Readings that are left over are not used."""
    text = re.sub(r"\bmq[- _]?(?=[0-9])", "mq", text.lower())
    words = [it for it in re.split(r"[\s,;]+", text) if it not in ("", "gas")]
    fuels = {_FUELS[it] for it in words if it in _FUELS}
    kinds = [it for it in words if it not in _FUELS]
    if len(kinds) > len(readings):
        labels = ", ".join(it.label for it in readings)
        raise UserError(f"that is more sensors than readings. Name one for each of {labels}.")
    named: dict[str, Reading] = {}
    for kind, reading in zip(kinds, readings, strict=False):
        if kind not in _UNUSED:
            if not re.fullmatch(r"(mq|tgs)[0-9]{1,4}", kind):
                raise UserError(f"{kind[:20]!r} is no type of sensor. Give one such as mq2, or -.")
            named[free_name(kind, named)] = reading
    watched = {gas for kind in kinds for gas in sensor_type(kind).watches}
    if not watched:
        able = ", ".join(kind for kind, it in SENSOR_TYPES.items() if it.watches)
        raise UserError(f"nothing could raise an alarm. That takes one of {able}.")
    if len(fuels) > 1 or (not fuels and watched & _SUPPLIES.keys()):
        raise UserError("add the one gas that you use: methane if it is piped, or lpg if bottled.")
    return Sensors(named, fuels.pop() if fuels else None)


def evident_types(device: Device) -> str:
    """Empty unless the device names every one, or may be the reference board."""
    kinds = [it.sensor_type or "" for it in device.readings]
    if device.kind == "gaswatch" and len(kinds) == len(_STANDARD.split()):
        return _STANDARD
    return " ".join(kinds) if all(kinds) else ""


def usual_answers(reading: Reading) -> dict[str, str]:
    """For one sensor, by title. The type that its label names comes first."""
    answers = {}
    for kind in sorted(SENSOR_TYPES, key=lambda it: it != reading.sensor_type):
        for gas in SENSOR_TYPES[kind].watches:
            title = f"{part_name(kind)}, for {GAS_NAMES[gas]}"
            if gas in _SUPPLIES:
                answers[f"{title} ({_SUPPLIES[gas]})"] = f"{kind} {gas}"
            else:
                answers[title] = kind
    return answers
