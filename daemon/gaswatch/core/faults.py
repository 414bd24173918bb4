"""Faults are named `<part>:<kind>`, such as `mq4_2:open`. This says what each one means."""

from collections.abc import Callable
from typing import Literal

SourceKind = Literal["serial", "mqtt", "files"]
"""How a detector gets its readings."""
Place = Literal["page", "terminal"]
"""Where the reader is. Messages to a phone name commands, since there may be no dashboard."""

STEPS: dict[Place, dict[str, str]] = {
    "page": {
        "zero": "choose Calibrate, then Clean air",
        "response_check": "choose Calibrate, then Response check",
        "gas_test": "choose Calibrate, then Gas test",
        "replace": "choose Calibrate, then New sensor",
    },
    "terminal": {
        "zero": "run gaswatch calibrate zero",
        "response_check": "run gaswatch gas-test",
        "gas_test": "run gaswatch gas-test with --ppm",
        "replace": "run gaswatch calibrate replace --sensor {sensor}",
    },
}
"""What fills the gaps in a remedy."""
_CHECKS: dict[SourceKind | None, str] = {
    "serial": "Check the board's cable and power",
    "mqtt": "Check the sensor board's power and its Wi-Fi",
    "files": "Check the wiring of the sensors' converter, and its driver",
    None: "Check the sensors' power and their connection",
}
# No page may force a zero, so this one is a command wherever it is read.
_FORCE = "run gaswatch calibrate zero --force on the detector's computer"
AIR_OR_GAS = f"Air the room. If the reading falls, suspect gas. If it does not, {_FORCE}."
"""One sensor cannot tell a lasting rise of clean air from gas, but its owner can."""
# In any other order, the new part may be taken for gas.
_OR_REPLACE = "Or unplug the board, {replace}, and fit a new part."

MEANINGS: dict[str, tuple[str, str]] = {
    "open": ("{part} reads zero", "Check its wires and its socket."),
    "shorted": ("{part} jumped to the supply voltage", "Check its load resistor and ground wire."),
    "missing": ("{part} gave no value", "Check what the board sends."),
    "unit": (
        "{part} sends numbers that do not fit its unit",
        "One that is too high is taken for gas, so check for a leak first. Then run gaswatch "
        "doctor on the detector's computer, which names the unit and the number.",
    ),
    "reworded": (
        "The lines of {part} have changed their words",
        "Many sketches do that in gas, so check for a leak first. Then have the sketch print the "
        "reading with the same words in every line.",
    ),
    "mixed": (
        "The readings of {part} come from several devices",
        "The highest is used, and may be no gas sensor. Run gaswatch setup --redo to choose one.",
    ),
    "stuck": ("{part} has stopped moving", "Check its wiring, or replace it."),
    "floor": (
        "{part} reads too low to be measured",
        "Gas could go unseen. It needs a sound wire and a load resistor of 10 kΩ. Before you mend "
        "either, unplug the board and {replace}.",
    ),
    "noisy": ("{part} jumps about", "Look for a loose contact."),
    "spiky": (
        "{part} keeps sending single high readings",
        "So a leak must now show in two readings, and is told later. Look for a loose contact, and "
        "have the board send a reading every 10 s.",
    ),
    "uncycled": (
        "{part} does not follow its heater's cycle",
        "Carbon monoxide can then be judged only roughly. Check the MOSFET on D9 and its wires. "
        "If none is fitted, run gaswatch flash --heater constant.",
    ),
    "streams": (
        "{part} sends readings all through its heater's cycle",
        "So carbon monoxide may read far too low. Remove sensors.heater from the config, or have "
        "the board send only the end of each cool phase.",
    ),
    "numb": (
        "{part} ignored gas that the others saw",
        f"Test it with gas of a known ppm: {{gas_test}}. {_OR_REPLACE}",
    ),
    "disagrees": (
        "{part} saw gas that the others ignored",
        "They may be worn out. Test them all with gas of a known ppm: {gas_test}.",
    ),
    "failed": (
        "{part} failed its gas test",
        f"Check its heater, and test again with gas of a known ppm. {_OR_REPLACE}",
    ),
    "weak": (
        "{part} read too little in its gas test",
        "It still watches, but may alarm late. Check the test gas, and {gas_test}. " + _OR_REPLACE,
    ),
    "drifted": (
        "{part} has fallen far below its stored clean air",
        "Check its heater, air the room, and {zero}.",
    ),
    "risen": (
        "{part} has risen and stayed so for a day",
        f"It may be gas, or the air may have changed. {AIR_OR_GAS}",
    ),
    "cold": (
        "{part} reads far below clean air",
        "Check its wire, its heater and its load resistor. If the sensor is new or the air has "
        f"cleared, {_FORCE}.",
    ),
    "shifted": (
        "{part} fell far below clean air, and now watches from there",
        f"Air the room and check its heater. If it stays there, {_FORCE}.",
    ),
    "lost": ("No {part} sensor can be trusted", "Its gas may go unseen."),
    "masked": ("Alcohol or solvent vapour is hiding {part}", "Air the room."),
    "unwatched": (
        "No sensor on this board can raise an alarm",
        "Fit an MQ-2, MQ-4, MQ-5, MQ-6, MQ-7 or MQ-9, or train a model.",
    ),
    "low": ("The supply voltage is too low for true readings", "Use a stronger supply or cable."),
    "unfit": ("The configured model does not fit this board", "Correct or remove it."),
    "untrained": ("The model was not trained on {part}", "Nothing alarms on that gas."),
    "unusable": ("The {part}'s pin cannot be used", "It will not sound. Run gaswatch doctor."),
    "outdated": ("The board speaks another protocol version", "Run gaswatch flash."),
    "unwritable": ("The {part} cannot be saved", "Check that the disk has room and is writable."),
    "unreadable": ("The stored {part} cannot be read", "Check its permissions, then restart."),
    "damaged": ("The stored {part} was damaged, and is kept aside", "See the log."),
    "newer": ("The stored {part} is from a newer gaswatch, and is left alone", "Upgrade."),
    "full": (
        "Old events are being dropped",
        "They could not be passed on for too long. Check the network.",
    ),
    "gone": (
        "The stored clean air and alarms are gone",
        "Gas that was there at the start may read as clean air. Air the room, and {zero}.",
    ),
    "clash": ("Another detector has the same name", "Give each a name of its own."),
    "patchy": (
        "The sensors keep dropping out",
        "They have been warming up or silent for much of the last hours, so a leak could go "
        "unseen. {check}.",
    ),
    "silent": (
        "No readings come from the sensors",
        "{check}. If that does not help, run gaswatch doctor on the detector's computer.",
    ),
}
"""By kind: what has happened, and what follows from it with the remedy."""

BLINDING = ("lost", "masked", "unwatched", "untrained", "clash", "patchy")
"""The kinds with which a detector that reports may still let a gas go untold."""

BOARD_SILENT = "board:silent"
BOARD_PATCHY = "board:patchy"
BOARD_OUTDATED = "board:outdated"
NOTHING_WATCHED = "gas:unwatched"
SUPPLY_LOW = "supply:low"


def headline(fault: str, label: Callable[[str], str] = str) -> str:
    """Without its remedy or a full stop. `label` words the part, such as `mq4_2`."""
    part, _, kind = fault.partition(":")
    if kind not in MEANINGS:  # From a newer detector.
        return f"{label(part)}: {kind}".removesuffix(": ")
    return MEANINGS[kind][0].format(part=label(part))


def describe(
    fault: str,
    place: Place = "terminal",
    source: SourceKind | None = None,
    label: Callable[[str], str] = str,
) -> str:
    """The fault and its remedy, in whole sentences."""
    part, _, kind = fault.partition(":")
    _, remedy = MEANINGS.get(kind, ("", ""))
    remedy = remedy.format(check=_CHECKS[source], **STEPS[place]).format(sensor=part)
    return f"{headline(fault, label)}. {remedy}".rstrip()
