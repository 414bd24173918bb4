"""An alarm's reason in words. Only this place words it, and everyone shows it as it is."""

from gaswatch.core.catalog import VAPOUR, Lookalike
from gaswatch.core.events import Alarm, Basis, Reason, Trigger
from gaswatch.core.model import UNKNOWN_GAS
from gaswatch.formats.words import STANDARD_NAMES, gas_name, listed, number_text

_TRIGGERS: dict[Trigger, str] = {
    "below": "below {ppm} ppm",
    "threshold": "reached {ppm} ppm",
    "lasted": "above {ppm} ppm for {seconds} s",
    "over_range": "above the sensor's range of {ppm} ppm",
    "dose": "exposure limit reached ({standard})",
    "stel": "above the limit of {ppm} ppm over 15 minutes",
    "twa": "above the limit of {ppm} ppm over 8 hours",
    "restart": "in force before a restart",
}
_IN_PLACE_OF_A_TRIGGER: dict[Basis | None, str] = {
    "held": "held until the gas is shown to have fallen further",
    "forecast": "heading for {ppm} ppm, allowing for the sensors' lag",
    "untested": "something is in the air, which may be gas, smoke or a cleaning product. These "
    "sensors have no recent gas test, so check the room",
    "adc_limit": "the reading rose, and the board cannot measure how far",
    "one_sensor": "one sensor sees gas that the others do not, and it may be right",
}
_LOOKALIKES: dict[Lookalike, str] = {
    "hydrogen": "hydrogen from a charging battery",
    "vapour": gas_name(VAPOUR),
    "smoke": "smoke",
    "fuel": "fuel gas",
}
_SLOW = "It rose slowly, which damp air or an ageing sensor can also cause"
_SLOW_WARNING = f"{_SLOW}. Air the room, and suspect gas if the reading falls"
_SLOW_ALARM = f"{_SLOW}, but take it for gas until the room has been aired"


def reason_text(alarm: Alarm) -> str:
    """A phrase with no capital and no full stop, though it may hold further sentences."""
    reason = alarm.reason
    text = _preamble(reason, alarm.gas) + _cause(reason)
    if reason.lookalikes and reason.basis != "untested":  # That one has its own.
        text += f"; it may also be {listed((_LOOKALIKES[it] for it in reason.lookalikes), 'or')}"
    if reason.slow:
        text += f". {_SLOW_WARNING if alarm.level == 'warning' else _SLOW_ALARM}"
    return text


def _cause(reason: Reason) -> str:
    template = _IN_PLACE_OF_A_TRIGGER.get(reason.basis, _TRIGGERS[reason.trigger])
    return template.format(
        ppm=number_text(reason.limit_ppm or 0),
        seconds=number_text(reason.seconds or 0),
        standard=STANDARD_NAMES[reason.standard] if reason.standard else "your own curve",
    )


def _preamble(reason: Reason, gas: str) -> str:
    if reason.after_test:
        return "still there after the gas test: "
    if reason.warming:
        return "more than warm-up explains: "
    if reason.named is None or reason.basis in ("held", "untested", "adc_limit", "one_sensor"):
        return ""
    if reason.named == UNKNOWN_GAS:
        return f"unknown gas, read as {gas_name(gas)}: "
    return f"named {gas_name(reason.named)}, which could hide {gas_name(gas)}: "
