"""A detector's memory as earlier releases stored it, turned into the next format's JSON values."""

from typing import Any

from gaswatch.core.conditioning.clean_air import SAME_AIR, WEATHER
from gaswatch.core.conditioning.usual_air import SAMPLE_EVERY_S, SETTLES_IN_S


def format_1_to_2(memory: dict[str, Any]) -> dict[str, Any]:
    memory["lasting_faults"] = dict.fromkeys(memory.pop("numb"), "numb")
    return memory


def format_2_to_3(memory: dict[str, Any]) -> dict[str, Any]:
    """Its clean air followed every fall and hardly any rise, so it may lie too low by now.

    The air of its last zero, and what it may have missed while it saw gas, count as lately clean.
    """
    baselines = {}
    for key, old in memory.get("baselines", {}).items():
        ambient, anchor, reference = old["ambient"], old.pop("anchor"), old["reference"]
        old.pop("lowest", None)
        high = max(reference, ambient + old.pop("unseen", 0.0))
        old["high"], old["low"] = min(high, ambient + WEATHER), min(anchor, ambient)
        old["usual"] = max(anchor, min(reference, anchor + WEATHER / 2))
        # One that never got past its first guess is taken again: it may be of a cold sensor.
        if old.get("age_s") or old.get("zeroed"):
            baselines[key] = old
    return memory | {"baselines": baselines}


def format_3_to_4(memory: dict[str, Any]) -> dict[str, Any]:
    """Its usual air had no cap, and may have followed slow gas far above the last zero.

    So that air is brought back to near the zero, and counts for all the time that it has lived.
    """
    for air in memory.get("baselines", {}).values():
        high, age_s = air.pop("high"), air.get("age_s", 0.0)
        # Up to the zero, it took any air that had lately been clean to be so again.
        usual = max(air["usual"], min(high, air["reference"]))
        air["usual"] = usual = min(usual, air["reference"] + SAME_AIR)
        air["quiet_air"] = [round(usual, 3)] * int(min(age_s, SETTLES_IN_S) / SAMPLE_EVERY_S)
        if age_s >= SETTLES_IN_S:
            air["settled"] = usual
        if not (age_s or air.get("zeroed")):
            air["guessed_from"] = high
    return memory
