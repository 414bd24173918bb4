"""What has been heard, as devices with numbers that could be an MQ sensor's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from gaswatch.config.schema import SerialConfig
from gaswatch.core.frames import NOMINAL_SUPPLY_V
from gaswatch.formats import wire
from gaswatch.formats.senders import MYSENSORS_PAYLOAD, is_mysensors, names_sender, sender_of
from gaswatch.setup.readings import ABOUT_GAS, Misfit, Numbers, Reading, numbers_in

Kind = Literal["gaswatch", "sketch", "esphome", "tasmota", "adc"]

REMEDIES: dict[Kind, str] = {
    "esphome": "Have an adc sensor send its pin's volts: remove the filter, and any raw: true.",
    "tasmota": "In Configure Module, make the pin an ADC Input.",
    "sketch": "Have it send the count from analogRead or the voltage, under a label such as raw.",
}
"""For a number that is not a sensor's own output."""

# The types of MySensors that can carry a gas sensor: level, voltage, custom, and five variables.
_MYSENSORS_TYPES = {"37", "38", "48", "24", "25", "26", "27", "28"}


class Device(NamedTuple):
    kind: Kind
    place: str
    """Its port, its node's name, or its folder under /sys."""
    readings: Sequence[Reading]
    serial: SerialConfig | None = None
    climate: Mapping[str, str] = {}
    """The config's section, for a thermometer that is beside it."""
    model: str = ""
    """What an ESPHome node says that it is."""
    version: tuple[int, int] | None = None
    """That of a Tasmota node, if it says."""

    @property
    def is_node(self) -> bool:
        return "topic" in self.readings[0].where

    @property
    def sender(self) -> str | None:
        """What it calls itself, on a stream that it may share."""
        return self.readings[0].where.get("sender")

    @property
    def seems_to_be_gas(self) -> bool:
        """A broker also carries the volts of batteries and plugs."""
        return self.kind != "esphome" or any(ABOUT_GAS.search(it.label) for it in self.readings)

    @property
    def title(self) -> str:
        place = Path(self.place).name if self.kind == "adc" else self.place
        return f"{place}, sender {self.sender}" if self.sender else place

    @property
    def summary(self) -> str:
        return f"{self.title}: {', '.join(f'{it.label} = {it.value}' for it in self.readings)}"


class Heard(NamedTuple):
    devices: list[Device]
    refusals: list[str]
    """Why a device that seems to have a gas sensor cannot be used, with the remedy."""


def refusal(where: str, misfit: Misfit, kind: Kind) -> str:
    return (
        f"{where} sends {misfit.label} = {misfit.value}, which is {misfit.what}. {REMEDIES[kind]}"
    )


def on_port(serial: SerialConfig, lines: Sequence[str]) -> Heard:
    if any(line.startswith("$GW") for line in lines):
        return Heard(_our_sketch(serial, lines), [])
    heard = Heard([], [])
    for sender, own_lines in by_sender(lines).items():
        readings, misfits = sent_by(sender, own_lines, numbers_in(own_lines))
        if readings:
            heard.devices.append(Device("sketch", serial.port, readings, serial))
        elif misfits:
            heard.refusals.append(refusal(serial.port, misfits[0], "sketch"))
    return heard


def by_sender(lines: Sequence[str]) -> dict[str | None, list[str]]:
    """The lines of each device. They are all under None unless they name their senders."""
    senders = [sender_of(line) for line in lines]
    named = [it for it in senders if it]
    if not named or 2 * len(named) < len(lines):
        return {None: list(lines)}
    # A plain `id` may only count the messages, and six sensors may look like MySensors.
    is_counter = named[0].key == "id" and len(set(named)) == len(named)
    if is_counter or not (named[0].key or any(it.sends_value for it in named)):
        return {None: list(lines)}
    groups: dict[str | None, list[str]] = {}
    for sender, line in zip(senders, lines, strict=True):
        if sender and sender.sends_value:
            groups.setdefault(sender.name, []).append(line)
    return groups


def sent_by(sender: str | None, lines: Sequence[str], numbers: Numbers) -> Numbers:
    """The `numbers` of one sender's `lines`, without those that only say who and what it is."""
    if sender is None:
        return numbers
    readings = numbers.readings
    if is_mysensors(lines[0]):
        if sender.rpartition("/")[2] not in _MYSENSORS_TYPES:
            return Numbers([], [])
        payloads = numbers_in([line.rpartition(";")[2] for line in lines]).readings
        where = {"from": str(MYSENSORS_PAYLOAD)}
        readings = [it._replace(label="value", where=where) for it in payloads[:1]]
    else:
        # Domoticz has a number that is always 0 beside the value.
        readings = [it for it in readings if any(it.numbers) and not names_sender(it.label)]
    readings = [it._replace(where={**it.where, "sender": sender}) for it in readings]
    return Numbers(readings, numbers.misfits)


def _our_sketch(serial: SerialConfig, lines: Sequence[str]) -> list[Device]:
    messages = wire.Decoder().feed("\n".join([*lines, ""]).encode())
    frames = [it.counts for it in messages if isinstance(it, wire.Reading)]
    if not frames:
        return []
    volts = [NOMINAL_SUPPLY_V * (count or 0) / wire.FULL_SCALE for count in frames[-1]]
    readings = [Reading(f"A{n}", f"{it:.2f} V", {"from": f"A{n}"}) for n, it in enumerate(volts)]
    return [Device("gaswatch", serial.port, readings, SerialConfig(serial.port))]
