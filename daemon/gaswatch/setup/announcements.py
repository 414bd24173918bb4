"""What nodes say of themselves in the discovery messages that they leave for Home Assistant."""

import re
from contextlib import suppress
from typing import NamedTuple

import msgspec

TOPICS = (
    "homeassistant/sensor/+/config",
    "homeassistant/sensor/+/+/config",
    "tasmota/discovery/+/config",
)

_MOST = 20_000
_JSON_KEY = re.compile(r"value_json((?:\.\w+|\[['\"][^'\"]+['\"]\])+)")


class Announcement(NamedTuple):
    unit: str = ""
    online_topic: str | None = None
    model: str = ""
    """ESPHome gives the board that it was built for, such as `d1_mini`."""


class _Device(msgspec.Struct):
    mdl: str = ""
    model: str = ""


class _Message(msgspec.Struct):
    """Each key of Home Assistant's has a short and a long name. The last two are Tasmota's own."""

    base: str = msgspec.field(default="", name="~")
    stat_t: str = ""
    state_topic: str = ""
    unit_of_meas: str = ""
    unit_of_measurement: str = ""
    val_tpl: str = ""
    value_template: str = ""
    avty_t: str = ""
    availability_topic: str = ""
    dev: _Device | None = None
    device: _Device | None = None
    t: str = ""
    sw: str = ""


def is_announcement(topic: str) -> bool:
    return topic.endswith("/config") and topic.startswith(("homeassistant/", "tasmota/discovery/"))


class Announcements:
    def __init__(self) -> None:
        self._by_value: dict[tuple[str, str], Announcement] = {}
        """By topic and JSON path."""
        self._tasmota_versions: dict[str, tuple[int, int]] = {}

    def of(self, topic: str, path: str = "") -> Announcement:
        return self._by_value.get((topic, path.lower()), Announcement())

    def tasmota_version(self, node: str) -> tuple[int, int] | None:
        return self._tasmota_versions.get(node)

    def hear(self, payload: bytes) -> None:
        """A message that cannot be read says nothing."""
        if len(self._by_value) + len(self._tasmota_versions) < _MOST:
            with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
                self._note(msgspec.json.decode(payload, type=_Message))

    def _note(self, it: _Message) -> None:
        if version := re.match(r"(\d{1,4})\.(\d{1,4})", it.sw):
            self._tasmota_versions[it.t] = int(version[1]), int(version[2])
        topic = (it.stat_t or it.state_topic).replace("~", it.base)
        online_topic = (it.avty_t or it.availability_topic).replace("~", it.base)
        is_usable = re.fullmatch(r"[^+#]{1,256}", online_topic) and online_topic.isprintable()
        device = it.dev or it.device or _Device()
        key = _JSON_KEY.search(it.val_tpl or it.value_template)
        path = ".".join(re.findall(r"[^.\[\]'\"]+", key[1])) if key else ""
        unit = it.unit_of_meas or it.unit_of_measurement
        self._by_value[topic, path.lower()] = Announcement(
            unit=unit[:20] if unit.isprintable() else "",
            online_topic=online_topic if is_usable and online_topic != topic else None,
            model=(device.mdl or device.model).lower(),
        )
