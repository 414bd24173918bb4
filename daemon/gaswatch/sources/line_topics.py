"""What a sketch's line is about, by its English words."""

import re
from typing import Literal

from gaswatch.formats.text_lines import normalise

Topic = Literal["danger", "gas", "housekeeping", "other"]
"""A line that warns; one that only names a gas; one about the board itself; or any other."""

_GAS = re.compile(r"\b(gas|smoke|leak\w*|lpg|methane|co|fire)\b")
_ONLY_A_NAME = re.compile(r"\b(detecting \w+|(\w+ ){0,2}(sensor|detector|monitor|system))\b")
_WARNS = re.compile(r"alarm|alert|danger|unsafe|not safe|hazard|evacuat|exceed")
_WARNS_OF_GAS = re.compile(r"detected|leak|warning|present|above|\bhigh\b")
_CALMS = re.compile(
    r"\bno (\w+ )?(gas|smoke|leak|fire|alarm|alert|danger)|not (detected|present|found)"
    r"|(?<!not )\b(normal|safe|ok|clear|fine|good|low)\b|(alarm|alert) (off|false|0|threshold)"
)
_WARMING = re.compile(r"warm|heat|calibrat")
_HOUSEKEEPING = re.compile(
    r"wait|start|boot|version|baud|\br[o0]\b|connect|wi ?fi|mqtt|http|fail|error|retry|attempt"
    r"|\b(load|rst|entry|mode|configsip|clk|port)\b|0x"
)


def topic_of(text: str, *, has_numbers: bool) -> Topic:
    if "{" in text and has_numbers:  # The keys of JSON are there whatever the air is.
        return "other"
    words = normalise(text[:200]).replace("_", " ")
    if _WARMING.search(words):
        return "housekeeping"
    if _CALMS.search(words):
        return "other"
    is_housekeeping = _HOUSEKEEPING.search(words)
    words = _ONLY_A_NAME.sub("", words)
    names_gas = _GAS.search(words)
    if names_gas and (_WARNS.search(words) or _WARNS_OF_GAS.search(words)):
        return "danger"
    if is_housekeeping:
        return "housekeeping"
    if _WARNS.search(words):
        return "danger"
    return "gas" if names_gas else "other"
