"""One gas's reading in words. Each sentence rests on a fact in the state, not on a lack of one."""

import math

from msgspec import Struct

from gaswatch.core.catalog import CO
from gaswatch.core.events import Basis, Level, Proof
from gaswatch.core.faults import STEPS
from gaswatch.core.model import NO_GAS, PURE_GAS_PPM
from gaswatch.fleet.wording import (
    PROOF_WORDS,
    Standing,
    capitalised,
    co_averages_text,
    gas_label,
    ppm_text,
    standing,
)
from gaswatch.formats.payloads import SpanPayload, StatePayload
from gaswatch.formats.words import gas_name, number_text

WORN_SENSOR = "A worn sensor can read 0 in gas."

_BASES: dict[Basis, str] = {
    "held": "The reading has fallen, which does not yet prove that the gas has gone.",
    "forecast": "The reading is still rising, so the level is for where it is heading.",
    "clean_air_doubt": "What was taken for clean air may hold gas, so there may be more than the "
    "sensors show.",
    "untested": "Something is in the air. It may be gas, smoke or a cleaning product. {doubt}",
    "one_sensor": "One sensor sees more than the others, and it may be right.",
    "adc_limit": "The board cannot measure how far the reading rose, so there may be much gas.",
}
_NO_FIGURE = "It cannot be measured now, so it may be as high as before, or higher."
_DOUBTS: dict[Proof | None, str] = {
    "tested": "Check the room.",
    "overdue": "These sensors' gas test is overdue, so check the room.",
}
_NOT_CALIBRATED = "These sensors are not calibrated, so check the room."
_CALIBRATIONS = {
    "datasheet": "estimated from the makers' data until you calibrate with a known gas",
    "span": "estimated, and corrected with a known gas",
    "trained": "estimated by a model that was trained on your own recordings",
}
_USELESS_RANGE_RATIO = 10


class Figure(Struct, frozen=True, gc=False):
    gas: str
    label: str
    ppm: float | None
    range: tuple[float, float] | None
    """None where its top would say nothing."""
    over_range: bool
    amount: str
    """Such as "roughly 200 ppm"."""
    text: str
    """With its doubt, such as "roughly 200 ppm, not calibrated"."""


class GasDetail(Struct, frozen=True):
    gas: str
    label: str
    notes: list[str]
    """What to know beside its figure."""
    proof: str | None = None
    spans: list[SpanPayload] | None = None
    """None where they are not known."""
    range_text: str = "Not known"
    shows_range: bool = False
    dose: str = "not known"


def range_says_little(ppm: float, high: float, proof: Proof | None) -> bool:
    """The top of an unproven sensor's range only says that the sensor might be deaf."""
    unproven = proof not in (None, "tested")
    return high >= PURE_GAS_PPM or (unproven and high > _USELESS_RANGE_RATIO * ppm)


def bounded_range(state: StatePayload, gas: str) -> tuple[float, float] | None:
    ppm, ends = state.ppm.get(gas), state.ppm_range.get(gas)
    if ppm is None or ends is None or range_says_little(ppm, ends[1], state.proof.get(gas)):
        return None
    return ends


def unbounded_text(proof: Standing | None) -> str:
    """What stands in place of a range that has no top."""
    if proof == "tested":
        return "there may be more"
    return PROOF_WORDS[proof] if proof == "overdue" else "not calibrated"


def figure_of(state: StatePayload, gas: str) -> Figure:
    ppm, ends, over = state.ppm.get(gas), bounded_range(state, gas), gas in state.over_range_gases
    amount = text = ppm_text(ppm, over)
    if ppm is not None and not ends and not over:
        amount = _rough_text(ppm)
        text = f"{amount}, {unbounded_text(state.proof.get(gas))}"
    return Figure(gas, gas_label(gas), ppm, ends, over, amount, text)


def with_range(figure: Figure) -> str:
    """For a terminal, which has no room for a sentence about the range."""
    if not (figure.ppm and figure.range):
        return figure.text
    return "{} ({} to {})".format(figure.text, *map(number_text, figure.range))


def stored_text(ppm: float | None, over_range: bool, proof: Proof | None) -> str:
    """A figure from the history, which keeps no range and has not always kept the proof."""
    if ppm is None or over_range or proof == "tested":
        return ppm_text(ppm, over_range)
    return f"{_rough_text(ppm)}, {unbounded_text(proof) if proof else 'calibration not recorded'}"


def _rough_text(ppm: float) -> str:
    return f"{'roughly ' * bool(ppm)}{number_text(float(f'{ppm:.1g}'))} ppm"


def basis_of(state: StatePayload, gas: str, level: Level) -> Basis | None:
    """The alarm's topic may be ahead of the state, whose basis is then for another level."""
    return state.alarm_basis.get(gas) if state.alarms.get(gas) == level else None


def basis_text(state: StatePayload, gas: str, level: Level) -> str:
    """Why a level is higher than the figure beside it."""
    basis = basis_of(state, gas, level)
    if basis in (None, "held") and state.ppm.get(gas) is None:
        return _NO_FIGURE
    doubt = _DOUBTS.get(state.proof.get(gas), _NOT_CALIBRATED)
    return _BASES[basis].format(doubt=doubt) if basis else ""


def unknown_text(state: StatePayload, gas: str) -> str:
    """Why a gas that has a sensor has no figure."""
    label = gas_label(gas)
    if not any(sensor.volts is not None for sensor in state.sensors.values()):
        return f"{label} is not being watched: its sensor gives no reading."
    if f"{gas}:masked" in state.faults:
        return f"{label} cannot be measured: alcohol or solvent vapour hides it."
    lost = sum(fault.endswith(":lost") for fault in state.faults)
    unknown = sum(ppm is None for it, ppm in state.ppm.items() if it not in state.unwatched)
    if state.status == "fault" or lost >= unknown:
        return f"{label} is not being watched: its sensor gives no reading that can be trusted."
    if lost:  # It may be another gas's sensor that is lost.
        return f"{label} cannot be measured now."
    if state.warm_up_left_s:
        return f"{label} cannot be measured until its sensor is warm."
    if state.gas != NO_GAS:
        return f"{label} cannot be told apart from what else is in the air."
    if state.confirm_air:
        return f"{label} cannot be measured until someone confirms that the air is clean."
    return f"{label} cannot be measured now."


def gas_detail(state: StatePayload | None, gas: str) -> GasDetail:
    if state is None:
        return GasDetail(gas, gas_label(gas), ["There is no live reading."])
    figure, proof, spans = figure_of(state, gas), state.proof.get(gas), state.spans.get(gas, [])
    notes = [unknown_text(state, gas)] if figure.ppm is None else []
    calm = state.gas == NO_GAS and all(level == "clear" for level in state.alarms.values())
    tried = proof and standing(proof, state.last_test.get(gas))
    if calm and figure.ppm is not None and not figure.range and proof != "tested":
        step = f" To check these, {STEPS['page']['response_check']}."
        notes.append(WORN_SENSOR + step * (tried != "responded"))
    if gas == CO:
        notes += co_notes(state)
    calibration = "datasheet" if state.calibration == "span" and not spans else state.calibration
    notes.append(unit_text(calibration))
    words = tried and capitalised(PROOF_WORDS[tried])
    range_text, dose = _range_text(figure, proof), dose_text(state)
    return GasDetail(gas, figure.label, notes, words, spans, range_text, bool(figure.range), dose)


def unit_text(calibration: str) -> str:
    return f"Figures are in parts per million (ppm), {_CALIBRATIONS[calibration]}."


def dose_text(state: StatePayload) -> str:
    """Of carbon monoxide. Rounded down, so that only the alarm itself is 100 %."""
    measured, share = state.ppm.get(CO) is not None, min(max(state.co_exposure, 0), 1)
    text = f"{math.floor(round(100 * share, 1))} % of what sets off the alarm"
    return text if measured else f"at least {text}" if share else "not known"


def co_notes(state: StatePayload) -> list[str]:
    notes, ppm = [], state.ppm.get(CO)
    if state.co_exposure >= 0.01 and ppm is None:
        notes.append("The dose may be higher, since what cannot be measured is not counted.")
    elif state.co_exposure >= 0.01 and ppm == 0:
        notes.append(
            f"The dose is left over from earlier {gas_name(CO)}. It fades in clean air, and until "
            "then more of the gas raises the alarm sooner."
        )
    if state.co_twa_ppm is not None:
        notes.append(co_averages_text(state.co_twa_ppm, state.co_stel_ppm, state.co_watched))
    return notes


def _range_text(figure: Figure, proof: Proof | None) -> str:
    if figure.over_range:
        return "Above the sensor's range"
    if figure.ppm is None:
        return "Not known"
    if figure.range is None:
        return capitalised(unbounded_text(proof))
    low, high = map(number_text, figure.range)
    return f"Probably {low} to {high} ppm" if figure.ppm else f"Up to {high} ppm could go unseen"
