"""Gases, alarms, faults, proof and events in plain words, for every program that shows them."""

import math
import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import dropwhile

from msgspec import Struct

from gaswatch.core.catalog import CO, GAS_NAMES, LPG, METHANE
from gaswatch.core.events import LEVELS, LastTest, Level, Proof, TestResult
from gaswatch.core.faults import AIR_OR_GAS, STEPS, Place, SourceKind, describe, headline
from gaswatch.core.model import MIXTURE_JOINER, UNKNOWN_GAS
from gaswatch.formats.payloads import (
    ActionEvent,
    AlarmEvent,
    AnyEvent,
    CalibrationEvent,
    FaultEvent,
)
from gaswatch.formats.words import FULL_GAS_NAMES, gas_name, listed, number_text

LEVEL_WORDS: dict[Level, str] = {
    "clear": "clear",
    "warning": "warning",
    "alarm": "alarm",
    "critical": "critical alarm",
}
Standing = Proof | LastTest
"""How far a gas's sensors have been tried, as it is told to people."""
PROOF_WORDS: dict[Standing, str] = {
    "none": "never tested with gas",
    "zeroed": "clean air stored, but never tested with gas",
    "tested": "tested with gas",
    "overdue": "gas test overdue",
    "responded": "passed a response check, but not calibrated",
    "check_due": "response check overdue",
    "not_passed": "last test not passed",
}
_RESULT_WORDS: dict[TestResult, str] = {
    "passed": "passed",
    "partial": "passed in part",
    "failed": "failed",
    "too_high": "read too high",
    "no_response": "got no response",
    "other_gas": "saw another gas",
    "inconclusive": "inconclusive",
}
STILL_SETTLING = (
    "Still settling: it takes two weeks to learn the room's usual air, and gas that is there for "
    "most of that time will read low."
)
IN_GAS_TEST = "This is only a test. Gas that stays afterwards will alarm for real."

_PROOF_STEPS: dict[Standing, str] = {
    "none": "Air the room and {zero}. After that, {response_check}.",
    "zeroed": "Only gas shows that the sensors work, so {response_check}.",
    "overdue": "Sensors can wear out unnoticed, so {response_check}.",
    "check_due": "Sensors can wear out unnoticed, so {response_check}.",
    "not_passed": "A sensor may not alarm when it should. Check it, and test it again.",
}
"""The reminders. With no step here, there is nothing left to do."""
_FUEL_ADVICE: dict[Level, str] = {
    "warning": "Air the room, put out any flame, and look for the leak.",
    "alarm": "Use no switch or flame. Shut off the gas, open the windows and get everyone out.",
    "critical": "Leave now. Use no switch or flame, and call the gas emergency line from outside.",
}
_CO_ALARM_ADVICE = (
    "Get everyone into fresh air, and turn off anything that burns fuel. "
    "Call for medical help if anyone has a headache or feels sick or dizzy."
)
_CO_ADVICE: dict[Level, str] = {
    "warning": "Air the room, and turn off anything that burns fuel.",
    "alarm": _CO_ALARM_ADVICE,
    "critical": _CO_ALARM_ADVICE,
}
_OTHER_ADVICE: dict[Level, str] = {
    "warning": "Air the room, and look for the source.",
    "alarm": "Get everyone into fresh air, and use no switch or flame.",
    "critical": "Leave now. Use no switch or flame, and call for help from outside.",
}
_ADVICE = {METHANE: _FUEL_ADVICE, LPG: _FUEL_ADVICE, CO: _CO_ADVICE}

_CODES = {gas: FULL_GAS_NAMES[gas] for gas in GAS_NAMES} | {"CO": FULL_GAS_NAMES[CO]}
_CODE = re.compile(rf"(?<![\w/.-])(?<!--gas )({'|'.join(map(re.escape, _CODES))})(?![/-]|\.?\w)")
_SENSOR = re.compile(r"\bmq([0-9]+)(?:_([0-9]+))?\b")
_PPM = re.compile(r"(?<![\w.,])[0-9]{1,9}(?:\.[0-9]+)?(?:e\+[0-9]{2})?(?= ppm)")
_SOURCES = {
    "button": "from its button",
    "mqtt": "from the dashboard or an app",
    "local": "from its own computer",
}


class EventText(Struct, frozen=True):
    id: str
    time: str
    tone: str
    """An alarm's level, `fault` or `note`."""
    text: str


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves "LPG" alone."""
    return text[:1].upper() + text[1:]


def ppm_text(ppm: float | None, over_range: bool = False) -> str:
    if ppm is None:
        return "above the sensor's range" if over_range else "not known"
    return f"{'more than ' if over_range else 'about ' if ppm else ''}{number_text(ppm)} ppm"


def with_ppm_spelt_out(text: str) -> str:
    """For a message that is read by itself."""
    return text.replace(" ppm", " parts per million (ppm)", 1)


def duration_text(seconds: float) -> str:
    """In the two largest units, such as "3 min 20 s" or "2 days"."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    parts = [(days, "day" if days == 1 else "days"), (hour, "h"), (minute, "min"), (second, "s")]
    largest = list(dropwhile(lambda part: not part[0], parts))[:2]
    return " ".join(f"{count:,} {unit}" for count, unit in largest if count) or "0 s"


def clock_text(unix_time: float) -> str:
    return time.strftime("%H:%M on %d %b", time.localtime(unix_time))


def gas_label(gas: str) -> str:
    return capitalised(gas_name(gas))


def part_name(part: str) -> str:
    """A sensor, a type of sensor or a gas, such as "MQ-4 #2". Any other name stays as it is."""
    if sensor := _SENSOR.fullmatch(part):
        return f"MQ-{sensor[1]} #{sensor[2]}" if sensor[2] else f"MQ-{sensor[1]}"
    return FULL_GAS_NAMES.get(part, part)


def plain(text: str) -> str:
    """Text for a terminal, such as a refusal, with its codes and numbers spelled out."""
    text = _CODE.sub(lambda code: _CODES[code[0]], text)
    text = _SENSOR.sub(lambda sensor: part_name(sensor[0]), text)
    return _PPM.sub(lambda ppm: number_text(float(ppm[0])), text)


def alarm_title(gas: str, level: Level, test: bool = False) -> str:
    """Such as "Methane warning" or "Critical methane alarm"."""
    return alarms_title({}, {gas: level}) if test else alarms_title({gas: level})


def alarms_title(levels: Mapping[str, Level], in_test: Mapping[str, Level] | None = None) -> str:
    """Every gas that is given, worst first: "Critical methane alarm and LPG warning"."""
    tests = in_test and f"{_alarms_text(in_test)} in a gas test"
    return capitalised("; ".join(text for text in (_alarms_text(levels), tests) if text))


def _alarms_text(levels: Mapping[str, Level]) -> str:
    titles = []
    for level in reversed(LEVELS):
        if gases := listed(gas_name(gas) for gas, its in levels.items() if its == level):
            titles.append(f"critical {gases} alarm" if level == "critical" else f"{gases} {level}")
    return listed(titles)


def advice(gas: str, level: Level) -> str:
    """What to do. It is empty for `clear`."""
    return _ADVICE.get(gas, _OTHER_ADVICE).get(level, "")


@lru_cache(maxsize=256)
def fault_text(fault: str, place: Place = "terminal", source: SourceKind | None = None) -> str:
    """The fault and its remedy, in whole sentences."""
    return capitalised(describe(fault, place, source, part_name))


def fault_name(fault: str) -> str:
    """The fault without its remedy or a full stop, such as "MQ-4 #2 reads zero"."""
    return capitalised(headline(fault, part_name))


def standing(proof: Proof, last_test: LastTest | None) -> Standing:
    """A response check adds nothing to a proof that still holds, unless it was not passed."""
    return proof if proof == "tested" and last_test != "not_passed" else last_test or proof


def kind_of_test(ppm: float | None) -> str:
    return "gas test" if ppm else "response check"


def proof_text(gas: str, proof: Standing, place: Place = "terminal") -> str:
    """What is proven of a gas's sensors, and the next step if there is one."""
    step = _PROOF_STEPS.get(proof, "").format(**STEPS[place])
    return f"{gas_label(gas)}: {PROOF_WORDS[proof]}. {step}".rstrip()


def unproven_texts(proofs: Mapping[str, Standing], place: Place) -> list[str]:
    """As `proof_text`, for all the gases that have a next step, with like ones together."""
    return [
        proof_text(MIXTURE_JOINER.join(gas for gas in proofs if proofs[gas] == proof), proof, place)
        for proof in dict.fromkeys(proofs.values())
        if proof in _PROOF_STEPS
    ]


def confirm_air_text(sensors: Iterable[str], place: Place) -> str:
    """It is empty if there are no such sensors."""
    names = listed(map(part_name, sensors))
    return names and (
        f"At the first start, {names} read unusually high, so gas may have been in the room. "
        f"Air the room, and once you are sure that it is clean, {STEPS[place]['zero']}."
    )


def zero_due_text(sensors: Iterable[str]) -> str:
    """It is empty if there are no such sensors."""
    names = listed(map(part_name, sensors))
    return names and (
        f"What {names} took for clean air has risen for weeks, which may end in a warning. It may "
        f"be damp, age or a trace of gas. {AIR_OR_GAS}"
    )


def unproven_label(proofs: Mapping[str, Standing]) -> str:
    """A few words for a list of detectors. It is empty if no gas has a step left."""
    for pressing in ("not_passed", "overdue", "check_due"):
        if pressing in proofs.values():
            return capitalised(PROOF_WORDS[pressing])
    untested = [gas_name(gas) for gas, proof in proofs.items() if proof in _PROOF_STEPS]
    which = "gas" if len(untested) == len(proofs) else listed(untested)
    return f"Never tested with {which}" if untested else ""


def unwatched_label(gases: Iterable[str]) -> str:
    """For the gases that a board has no sensor for. It is empty if there are none."""
    names = " or ".join(map(gas_name, gases))
    return names and f"Does not watch {names}"


def mean_text(ppm: float | None, watched: float) -> str:
    """Time that was not watched adds nothing to a mean, though it may have held gas."""
    return ppm_text(ppm) if ppm is None or watched >= 1 else f"at least {number_text(ppm)} ppm"


def co_averages_text(twa_ppm: float | None, stel_ppm: float | None, watched: float) -> str:
    stel, twa = mean_text(stel_ppm, watched), mean_text(twa_ppm, watched)
    text = f"The average is {stel} over 15 minutes, and {twa} over 8 hours"
    if twa_ppm is not None and 0 <= watched < 1:
        text += f", of which {math.floor(100 * watched)}\u00a0% was watched"
    return f"{text}."


def event_text(event: AnyEvent) -> EventText:
    tone = "note"
    if isinstance(event, AlarmEvent):
        tone, text = event.level, "In a gas test: " * event.test + _alarm_text(event)
    elif isinstance(event, FaultEvent):
        tone = "fault" if event.active else "clear"
        text = "Over: " * (not event.active) + fault_name(event.fault)
    elif isinstance(event, CalibrationEvent):
        tone, text = "fault" if event.passed is False else "note", _calibration_text(event)
    else:
        text = _action_text(event)
    return EventText(event.id, event.time, tone, text)


def _alarm_text(event: AlarmEvent) -> str:
    if LEVELS.index(event.previous) > LEVELS.index(event.level) > 0:
        before, now = LEVEL_WORDS[event.previous], LEVEL_WORDS[event.level]
        return f"{gas_label(event.gas)} down from {before} to {now}"
    return f"{alarm_title(event.gas, event.level)}: {event.reason}"


def _calibration_text(event: CalibrationEvent) -> str:
    gas = gas_name(event.gas or UNKNOWN_GAS)
    gas = f"{number_text(event.ppm)} ppm {gas}" if event.ppm else gas
    result = _RESULT_WORDS[event.result or ("passed" if event.passed else "failed")]
    return {
        "zero": "Clean air stored",
        "span": f"Calibration stored: {gas}",
        "undo": f"Calibration undone: {gas}",
        "replace": f"Sensor replaced: {part_name(event.sensor or '')}",
        "gas-test": f"{capitalised(kind_of_test(event.ppm))} {result}: {gas}",
    }.get(event.action, f"Calibrated: {event.action}")


def _action_text(event: ActionEvent) -> str:
    if event.action == "hush_end":
        return f"The hush has ended: {plain(event.reason)}".removesuffix(": ")
    source = _SOURCES[event.source]
    if event.action == "hush":
        return f"Hushed {source}" + ", though it has no buzzer" * (not event.buzzer)
    return f"Buzzer tested {source}" if event.buzzer else f"Test message sent {source}"
