"""The messages on a broker, as devices. A topic's shape says what firmware sent it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gaswatch.config.schema import MAX_INPUTS
from gaswatch.formats.adcs import is_ads1115, is_tasmota
from gaswatch.formats.quantities import PPM
from gaswatch.setup.announcements import Announcements
from gaswatch.setup.devices import Device, Heard, Kind, by_sender, refusal, sent_by
from gaswatch.setup.readings import ABOUT_GAS, Misfit, Numbers, Reading, numbers_in

_ESPHOME_TOPIC = re.compile(r"(.+)/sensor/([^/]+)/state")
_TASMOTA_TOPIC = re.compile(r"(?:.*/)?tele/([^/]+)/SENSOR|(?:.*/)?([^/]+)/tele/SENSOR")
_TASMOTA_CONVERTS = {"mq": PPM, "range": "scaled by the node"}
_NO_NAME = re.compile(
    r"ha|hass|home[-_]?assistant|home|house|esphome|tasmota|mqtt|iot|sensors?|devices?|nodes?"
    r"|state|stat|tele|in|out|data|value|raw|volt[a-z]*|",
    re.IGNORECASE,
)
_ONLY_A_SENSOR = re.compile(r"(mq[-_]?\d+|gas|smoke|lpg|methane|co|adc|analog|mq|a\d|[-_])+", re.I)


class Topic(NamedTuple):
    kind: Kind
    node: str
    title: str
    """What it calls its number."""
    online_topic: str | None = None


def read_topic(topic: str) -> Topic:
    if found := _TASMOTA_TOPIC.fullmatch(topic):
        return Topic("tasmota", found[1] or found[2], topic, f"{topic.removesuffix('SENSOR')}LWT")
    if found := _ESPHOME_TOPIC.fullmatch(topic):
        prefix, title = found.groups()
        return Topic("esphome", _name_in(topic), title, f"{prefix}/status")
    return Topic("sketch", _name_in(topic), topic)


def _name_in(topic: str) -> str:
    """The level that says where the sensor is, such as `shed` in `ha/shed/mq2`."""
    levels = topic.split("/")
    names = [it for it in levels if not _NO_NAME.fullmatch(it)]
    if found := _ESPHOME_TOPIC.fullmatch(topic):  # Its last level is the sensor's own name.
        names = [it for it in found[1].split("/") if it in names] or names
    places = [it for it in names if not _ONLY_A_SENSOR.fullmatch(it)]
    return (places or names or ["gaswatch"])[-1]


def on_topics(
    messages: Mapping[str, Sequence[str]], announced: Announcements, *, named: bool
) -> Heard:
    """One device for each node. Of a topic that the user has `named`, nothing is passed over."""
    nodes: dict[tuple[Kind, str, str | None], Device] = {}
    refusals: dict[str, str] = {}
    for name, payloads in sorted(messages.items()):
        topic = read_topic(name)
        for sender, own in by_sender(payloads).items():
            readings, misfits = sent_by(sender, own, _numbers(name, topic, own, announced))
            for misfit in misfits:
                if named or ABOUT_GAS.search(misfit.label):
                    refusals.setdefault(topic.node, refusal(name, misfit, topic.kind))
            if readings:
                where = _where(name, topic, announced)
                readings = [it._replace(where={**it.where, **where}) for it in readings]
                device = Device(
                    topic.kind,
                    topic.node,
                    readings=(),
                    model=announced.of(name).model,
                    version=announced.tasmota_version(topic.node),
                )
                device = nodes.get((topic.kind, topic.node, sender), device)
                readings = [*device.readings, *readings]
                nodes[topic.kind, topic.node, sender] = device._replace(readings=readings)
    devices = [it._replace(readings=_about_gas(it.readings)) for it in nodes.values()]
    of_gas = [it for it in devices if it.seems_to_be_gas]
    for device in of_gas:  # It sends the sensor's own output too.
        refusals.pop(device.place, None)
    return Heard(of_gas if of_gas or refusals else devices, list(refusals.values()))


def _numbers(name: str, topic: Topic, payloads: Sequence[str], announced: Announcements) -> Numbers:
    def unit_of(label: str) -> str:
        # Unless it says otherwise, ESPHome sends volts, even where they are a whole number.
        return announced.of(name, label).unit or ("V" if topic.kind == "esphome" else "")

    if topic.kind == "tasmota":
        return _of_tasmota(payloads)
    return numbers_in(payloads, topic.title, unit_of)


def _where(name: str, topic: Topic, announced: Announcements) -> dict[str, str]:
    online_topic = announced.of(name).online_topic or topic.online_topic
    return {"topic": name} | ({"online_topic": online_topic} if online_topic else {})


def _of_tasmota(payloads: Sequence[str]) -> Numbers:
    """Only the keys of its own pins and of an ADS1115 hold counts."""
    found = numbers_in(payloads, only=lambda label: is_tasmota(label) or is_ads1115(label))
    for it in numbers_in(payloads, only=lambda label: label.startswith("ANALOG.")).readings:
        key = it.label.removeprefix("ANALOG.").lower()
        for start, what in _TASMOTA_CONVERTS.items():
            if key.startswith(start):
                found.misfits.append(Misfit(it.label, it.value, what))
    return found


def _about_gas(readings: Sequence[Reading]) -> Sequence[Reading]:
    return ([it for it in readings if ABOUT_GAS.search(it.label)] or readings)[:MAX_INPUTS]
