"""Scores in plain words. The worst finding sets the grade, so a good one cannot hide it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from gaswatch.core.catalog import GAS_NAMES
from gaswatch.fleet.wording import capitalised
from gaswatch.formats.words import listed
from gaswatch.training.scores import Grade, Scores, percent
from gaswatch.training.scoring import GasScore

# For each kind of fault: up to this much is good, and up to that much is rough.
_ERROR, _MISNAMED, _MISSED, _FALSE, _OUTSIDE_RANGE = (
    (0.2, 0.5),
    (0.05, 0.2),
    (0.01, 0.05),
    (0.02, 0.1),
    (0.25, 1.0),
)
_GRADES: tuple[Grade, ...] = ("good", "rough", "poor")
_OPENINGS = ("Good on this data", "Only a rough guide", "Do not rely on it")
_LOPSIDED, _WIDE_RANGE = 1.25, 10


class _Finding(NamedTuple):
    badness: int
    brief: str
    sentence: str


def graded(scores: Scores) -> Scores:
    findings = sorted(_findings(scores), key=lambda finding: -finding.badness)
    worst = findings[0].badness if findings else 0
    grade, opening = _GRADES[worst], _OPENINGS[worst]
    if not (scores.gases or worst):
        grade, opening = "untested", "Not tested"
    briefs = [it.brief for it in findings if it.badness == worst and it.brief]
    verdict = f"{opening}: {listed(briefs or ['these rows hold none of its gases'])}."
    gaps = [_word(gas) for gas in scores.untested] + ["clean air"] * (not scores.clean_air.rows)
    if gaps:
        verdict += f" It was not tested on {listed(gaps, 'or')}."
    said = set(map(_sentence, briefs))
    others = [it.sentence for it in findings if it.sentence not in said]
    return replace(scores, grade=grade, verdict=verdict, findings=others)


def _findings(scores: Scores) -> Iterator[_Finding]:
    for gas, score in scores.gases.items():
        yield from _of_gas(_word(gas), score)
    if scores.gas_named.rows:
        right, missed = scores.gas_named.right, scores.missed
        brief = f"it names the gas right in {percent(right)} of rows"
        yield _Finding(_badness(1 - right, _MISNAMED), brief * (right < 0.95), _sentence(brief))
        if missed:
            brief = f"it takes gas for clean air in {percent(missed)} of rows"
            badness = _badness(missed, _MISSED)
            yield _Finding(badness, brief * bool(badness), _sentence(brief))
    if scores.clean_air.rows:
        false = 1 - scores.clean_air.right
        brief = f"it reports gas in {percent(false)} of the rows in clean air"
        sentence = _sentence(brief) if false else "It reads all clean air as clean."
        badness = _badness(false, _FALSE)
        yield _Finding(badness, brief * bool(badness), sentence)
    if scores.other_gas.rows:
        right = scores.other_gas.right
        brief = f"it calls gases that it lacks unknown in {percent(right)} of their rows"
        badness = min(_badness(1 - right, _MISNAMED), 1)
        yield _Finding(badness, brief * bool(badness), _sentence(brief))


def _of_gas(gas: str, score: GasScore) -> Iterator[_Finding]:
    brief = f"{gas} is off by {percent(score.mean_error)} on average"
    sentence = _sentence(brief)
    if score.median_ratio > _LOPSIDED:
        sentence += f" It reads high, typically {score.median_ratio:,.1f} times the truth."
    elif score.median_ratio < 1 / _LOPSIDED:
        sentence += f" It reads low, typically {score.median_ratio:.2f} times the truth."
    if score.power_law_error < score.mean_error:
        sentence += f" A plain power law does better, at {percent(score.power_law_error)}."
    yield _Finding(_badness(score.mean_error, _ERROR), brief, sentence)
    if badness := _badness(1 - score.coverage, _OUTSIDE_RANGE):
        brief = f"its range holds the true {gas} in only {percent(score.coverage)} of rows"
        yield _Finding(badness, brief, _sentence(f"{brief}, where 90 % is promised"))
    elif not score.range_ratio < _WIDE_RANGE:  # NaN is a range that starts at 0.
        yield _Finding(0, "", f"Its range for {gas} holds the truth, but is too wide to say much.")


def _badness(share: float, limits: tuple[float, float]) -> int:
    return sum(share > limit for limit in limits)


def _word(gas: str) -> str:
    return GAS_NAMES.get(gas, gas)


def _sentence(clause: str) -> str:
    return f"{capitalised(clause)}."
