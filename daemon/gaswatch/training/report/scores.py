"""An evaluation as tables, for the terminal and the page alike."""

import math
from dataclasses import dataclass

import numpy as np

from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.base import gases_in
from gaswatch.core.model import NO_GAS, UNKNOWN_GAS
from gaswatch.training.scoring import Evaluation

_MOST_GROUPS = 12
_NO_FIGURE = "–"


@dataclass(frozen=True)
class Table:
    title: str
    heads: list[str]
    rows: list[list[str]]
    note: str

    def as_text(self) -> str:
        lines = [[_printable(cell) for cell in row] for row in [self.heads, *self.rows]]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, figures, widths)])
            for name, *figures in lines
        )


def score_tables(evaluation: Evaluation, model: TrainedModel) -> list[Table]:
    settled = evaluation.select(evaluation.settled)
    tables = [_naming(evaluation, model), _ppm(settled, model), _groups(settled, model)]
    return [table for table in tables if table.rows]


def _naming(evaluation: Evaluation, model: TrainedModel) -> Table:
    clean, known = evaluation.true_names == NO_GAS, _holds_known_gas(evaluation, model)
    right = evaluation.names == evaluation.true_names
    kinds = [
        ("Gas, named right", known, right),
        ("Clean air, read as clean", clean, right),
        ("Other gas, named unknown", ~clean & ~known, evaluation.names == UNKNOWN_GAS),
    ]
    return Table(
        "Naming the gas",
        ["Air", "Settled rows", "Right", "All rows", "Right"],
        [
            [title, *_tally(passed[rows & evaluation.settled]), *_tally(passed[rows])]
            for title, rows, passed in kinds
            if rows.any()
        ],
        "A row is settled in the later half of a stretch with one label, when the sensors have "
        "caught up. Everything below is of settled rows.",
    )


def _ppm(settled: Evaluation, model: TrainedModel) -> Table:
    rows = []
    for name in sorted(set(settled.true_names), key=lambda name: (len(gases_in(name)), name)):
        part = settled.select(settled.true_names == name)
        for gas in filter(model.gases.__contains__, gases_in(name)):
            score = part.gas_score(gas)
            rows.append(
                [
                    gas if gas == name else f"{gas} in {name}",
                    f"{score.rows:,}",
                    _percent(score.mean_error),
                    _percent(score.power_law_error),
                    _figure(score.r2, "{:,.3f}"),
                    _figure(score.power_law_r2, "{:,.3f}"),
                    _percent(score.coverage),
                    _figure(score.range_ratio, "×{:.2f}"),
                ]
            )
    return Table(
        "Estimating the ppm",
        ["Gas", "Rows", "Mean error", "Power law", "R²", "Power law", "In range", "Range width"],
        rows,
        "A gas with no figure, as when missed or misnamed, counts as 0 ppm. "
        "The power law is what MQ libraries do, fitted "
        "to the model's training data and told which gas it is; raw values have none. In range is "
        "how often ppm_range holds the truth, which should be about 90 %. Its width is the upper "
        "end over the lower.",
    )


def _groups(settled: Evaluation, model: TrainedModel) -> Table:
    in_gas = settled.select(_holds_known_gas(settled, model))
    gases = [gas for gas in model.gases if in_gas.ppm_of(gas).any()]
    parts = {group: in_gas.select(in_gas.groups == group) for group in sorted(set(in_gas.groups))}
    rows = []
    for group in sorted(parts, key=lambda group: parts[group].accuracy)[:_MOST_GROUPS]:
        part = parts[group]
        scores = map(part.gas_score, gases)
        errors = [
            _percent(e) for score in scores for e in (score.mean_error, score.power_law_error)
        ]
        rows.append([group, *_tally(part.names == part.true_names), *errors])
    heads = [head for gas in gases for head in (f"{gas} error", "Power law")]
    return Table(
        "By group",
        ["Group", "Rows in gas", "Named right", *heads],
        rows if len(parts) > 1 else [],
        f"{len(rows)} of {len(parts)} groups, worst named first.",
    )


def _holds_known_gas(evaluation: Evaluation, model: TrainedModel) -> Array:
    present, known = evaluation.truth > 0, np.isin(evaluation.gases, model.gases)
    return np.asarray(present.any(axis=1) & ~present[:, ~known].any(axis=1))


def _tally(passed: Array) -> list[str]:
    share = passed.mean() if len(passed) else math.nan
    # One miss must not round to a perfect score.
    return [f"{len(passed):,}", _percent(share if passed.all() else min(share, 0.999))]


def _percent(share: float) -> str:
    return _figure(100 * share, "{:,.1f} %")


def _figure(value: float, form: str) -> str:
    return form.format(value) if math.isfinite(value) else _NO_FIGURE


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text)
