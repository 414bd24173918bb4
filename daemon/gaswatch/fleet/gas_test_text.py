"""A gas test or a response check in words, for the terminal, the dashboard and the report."""

from gaswatch.core.catalog import CO
from gaswatch.core.events import TestPhase, TestResult
from gaswatch.core.memory import GasTestRecord, Outcome, SensorResult
from gaswatch.fleet.wording import kind_of_test, plain
from gaswatch.formats.payloads import GasTestPayload
from gaswatch.formats.timestamps import iso_time
from gaswatch.formats.words import gas_name, listed, number_text

_EARLIER_SHOWN = 3

_WITH_A_LIGHTER = (
    "You need a gas lighter with a wheel, since one that clicks always sparks.",
    "Air the room, and put out every flame. Hold the lighter 10 cm above the sensors, and no "
    "nearer. Press its lever when you are told to, and never turn the wheel.",
)
_WITH_A_CAN = (
    "You need a spray can of carbon monoxide for testing alarms, and a cup. Never use exhaust, "
    "smoke or a flame.",
    "Air the room. Spray into the cup as you hold it over the sensors, so that no liquid reaches "
    "them, and do not breathe the gas.",
)
BEFORE_A_TEST = (
    "The ppm must come from the label of a bottle of test gas. Never guess it: a pass turns the "
    "early warning off. With a lighter or a spray can, make a response check, which takes no ppm.",
    "Air the room, and put out every flame. Feed the gas into a loose cup over all the sensors. "
    "Bottled gas is dry, which can fail a good sensor, so lay a damp paper towel in the cup, clear "
    "of the sensors.",
)

_PROMPTS: dict[TestPhase, str] = {
    "waiting": "Waiting for clean, steady air. Do not apply the gas yet.",
    "apply": "Apply the {gas} now, and let it flow gently over the sensors.",
    "measuring": "The sensors respond. Keep the gas flowing until they are steady.",
    "clearing": "Take the gas away, and air the sensors. Gas that stays will alarm for real.",
    "done": "The test is over.",
    "stopped": "The test was stopped, because {why}.",
}
_CHECK_PROMPTS = _PROMPTS | {
    "apply": "Apply a puff of {gas} now, for a second or two. Give another every ten seconds.",
    "measuring": "The sensors begin to answer. Go on with a short puff every ten seconds.",
}

_OUTCOMES: dict[Outcome, str] = {
    "pass": "pass",
    "fail": "FAIL",
    "swapped": "FAIL, swapped",
    "high": "too high",
    "other_gas": "wrong gas",
    "unclear": "inconclusive",
    "reached": "enough to alarm",
    "answered": "TOO WEAK to alarm",
    "silent": "NO ANSWER",
    "unread": "not tested",
}
_WHAT_TO_CHECK = "Check that the gas reaches each sensor, and that the heaters get a full 5 V"
_UNTIL_A_PASS = "They go on watching, but do not count as tested until they pass."


def before_a_check(gas: str) -> tuple[str, ...]:
    return _WITH_A_CAN if gas == CO else _WITH_A_LIGHTER


def title(test: GasTestRecord | GasTestPayload) -> str:
    if test.ppm is None:
        return f"Response check for {gas_name(test.gas)}"
    return f"Gas test with {_gas_text(test)}"


def running_label(progress: GasTestPayload) -> str:
    gas = f"with {_gas_text(progress)}" if progress.ppm else f"for {gas_name(progress.gas)}"
    return f"A {kind_of_test(progress.ppm)} is running, {gas}"


def prompt_text(progress: GasTestPayload, why_stopped: str = "") -> str:
    if progress.phase == "done" and why_stopped:
        return f"The test has ended, because {why_stopped}. Treat any alarm as real."
    prompts = _PROMPTS if progress.ppm else _CHECK_PROMPTS
    return prompts[progress.phase].format(gas=_gas_text(progress), why=why_stopped)


def result_table(record: GasTestRecord, earlier: tuple[GasTestRecord, ...]) -> list[list[str]]:
    """The headings, then a row for each sensor, with the latest earlier tests beside this one."""
    shown = earlier[: -_EARLIER_SHOWN - 1 : -1]
    dates = [
        (iso_time(it.time)[:10] if it.time else "Earlier")
        + (f", {number_text(it.ppm)} ppm" if it.ppm else "")
        for it in shown
    ]
    headings = ["Reads", "Response, rise time"] if record.ppm else ["Response"]
    rows = [["Sensor", "Result", *headings, *dates]]
    for key, result in record.results.items():
        reads = [_reading(result)] if record.ppm else []
        figures = [_figures(test.results.get(key)) for test in (record, *shown)]
        rows.append([key.partition("@")[0], _OUTCOMES[result.outcome], *reads, *figures])
    return rows


def conclusion(record: GasTestRecord) -> str:
    text = (_test_conclusion if record.ppm else _check_conclusion)(record)
    if unread := _named(record, "unread"):
        text += f" Not tested: {unread}, which gave no usable reading or has been replaced since."
    return text


def tone(result: TestResult) -> str:
    """Only a whole pass is shown as good news."""
    return {"passed": "clear", "partial": "warning", "inconclusive": "warning"}.get(result, "fault")


def _test_conclusion(record: GasTestRecord) -> str:
    gas = gas_name(record.gas)
    match record.result:
        case "passed":
            return f"Passed: every sensor reads at least half of the {gas}."
        case "partial":
            return f"Passed in part: {_named(record, 'pass')} read at least half of the {gas}."
        case "too_high":
            return (
                f"Not passed: {_named(record, 'high')} read far more {gas} than the test gas "
                "holds. Rule out a leak, and check the ppm against the bottle's label. If that is "
                "right, the alarm would come too early, and a span corrects it."
            )
        case "inconclusive":
            return (
                "Inconclusive: the gas did not stay steady for long enough to be measured. Nothing "
                "has changed. Test again, and keep it flowing until you are told to take it away."
            )
        case "no_response":
            return (
                "No response: either the gas did not arrive, or the sensors are dead. "
                f"{_UNTIL_A_PASS} {_WHAT_TO_CHECK}, and test again. If they still do not respond, "
                "replace them."
            )
        case "other_gas":
            return f"{_looks_like(record)} {_UNTIL_A_PASS}"
    if swapped := _named(record, "swapped"):
        return (
            f"Failed: {swapped} seem to be in each other's places. With the power off, swap them "
            "back and run gaswatch calibrate replace for each. Then test again."
        )
    failed = f"Failed: {_named(record, 'fail')} read less than half of the {gas}"
    if _named(record, "pass"):
        return (
            f"{failed}, though others passed. Check the heater and test again, or fit a new part."
        )
    return (
        f"{failed}, so the alarm may come late. The gas may have been too weak or too dry: check "
        f"the bottle's label, and lay a damp paper towel in the cup. {_WHAT_TO_CHECK}, and test "
        "again. If it fails again, replace what failed, or correct it with a span."
    )


def _check_conclusion(record: GasTestRecord) -> str:
    if record.passed:
        return (
            f"Response check passed{' in part' * (record.result == 'partial')}: "
            f"{_named(record, 'reached')} answered strongly enough to alarm. That does not show "
            "how much gas it takes, which only a test with bottled gas can."
        )
    if record.result == "other_gas":
        return f"{_looks_like(record)} Or they are dead, and may never alarm."
    weak, silent = _named(record, "answered"), _named(record, "silent")
    found = [weak and f"{weak} answered only weakly", silent and f"{silent} did not answer"]
    return (
        f"Response check not passed: {', and '.join(filter(None, found))}. Such a sensor may never "
        f"alarm. {_WHAT_TO_CHECK}. Then try again, with a cup over the sensors to hold the gas. If "
        "it is no better, replace the sensor."
    )


def _looks_like(record: GasTestRecord) -> str:
    gas, other = gas_name(record.gas), gas_name(record.looks_like or "")
    return (
        f"This looks like {other}, not {gas}. Check which gas you gave, and test again. If it was "
        f"the right one, the sensors for {gas} may be swapped with those for {other}."
    )


def _named(record: GasTestRecord, outcome: Outcome) -> str:
    keys = (key for key, result in record.results.items() if result.outcome == outcome)
    return plain(listed(key.partition("@")[0] for key in keys))


def _gas_text(test: GasTestRecord | GasTestPayload) -> str:
    if test.ppm is None:
        return "the spray" if test.gas == CO else "unlit gas"
    return f"{number_text(test.ppm)} ppm {gas_name(test.gas)}"


def _reading(result: SensorResult) -> str:
    if result.ppm is None or result.outcome in ("unclear", "other_gas"):
        return ""
    return f"{number_text(float(f'{round(result.ppm):.2g}'))} ppm"


def _figures(result: SensorResult | None) -> str:
    if result is None or result.outcome == "unread":
        return ""
    rise = "" if result.rise_s is None else f", {result.rise_s:.0f} s"
    return f"{max(result.response, 0.0):.2f}{rise}"
