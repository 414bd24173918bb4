"""Which device a line is from, where several share one port or one topic."""

import re
from typing import NamedTuple

MYSENSORS_PAYLOAD = 6
"""The position of the value in a line of MySensors."""

# Node, child, command, acknowledgement, type and payload. Command 1 sends a value.
_MYSENSORS = re.compile(r"(\d{1,3});(\d{1,3});([0-4]);[01];(\d{1,2});[^;]*")
_KEYS = r"idx|id|addr(?:ess)?|mac|sender|(?:node|device)(?:[ _]?id)?|sensor_?id"
_NAMED = re.compile(
    rf'(?:^|[{{,;|&])[\s"]{{0,8}}({_KEYS})"? ?[:=] ?"?([\w.:-]{{1,64}})', re.IGNORECASE
)


class Sender(NamedTuple):
    name: str
    """The value of an input's key `sender`."""
    key: str = ""
    """What the line calls it. It is empty in a line of MySensors."""
    sends_value: bool = True
    """False for the lines in which MySensors tells of a node or of itself."""


def sender_of(text: str) -> Sender | None:
    if found := _MYSENSORS.fullmatch(text.strip()):
        node, child, command, kind = found.groups()
        return Sender(f"{node}/{child}/{kind}", sends_value=command == "1")
    for found in _NAMED.finditer(text):
        before = text[: found.start(1)]
        if before.count("{") - before.count("}") <= 1:  # A deeper one names a part of the device.
            return Sender(found[2].lower(), found[1].lower())
    return None


def is_mysensors(text: str) -> bool:
    return _MYSENSORS.fullmatch(text.strip()) is not None


def names_sender(label: str) -> bool:
    return re.fullmatch(_KEYS, label, re.IGNORECASE) is not None
