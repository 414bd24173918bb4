"""Scores models, and methods by cross-validation, on the chosen groups of some recordings."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gaswatch.core.assessment.coverage import coverage_of
from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.base import Provenance
from gaswatch.errors import UserError
from gaswatch.training.card import search_warnings
from gaswatch.training.grading import graded
from gaswatch.training.options import Options
from gaswatch.training.samples import TABLE, Opener, Samples, read_samples, source_names
from gaswatch.training.scores import Scores, summarise
from gaswatch.training.scoring import Answers, Evaluation, Moment, Trace
from gaswatch.training.selection import TooLittleDataError, split

MOST_FOLDS = 10
_FOLDS_WITHIN_GROUPS = 5  # The first paper's 4:1 split.
_WITHIN_GROUPS = (
    "no gas is in two groups, so {}s were left out instead, and these scores say nothing of "
    "another board or day. For that, give a file for each, or name them in a group column."
)


@dataclass(frozen=True)
class Result:
    scores: Scores
    evaluation: Evaluation
    trace: Trace
    model: TrainedModel
    folds: Sequence[str] = ()
    """In cross-validation, what each left out. `model` is then the first fold's."""


@dataclass(frozen=True)
class _Fold:
    title: str
    held_out: Array
    groups: Sequence[str] | None
    moments: Collection[Moment] | None = None


class LabelledData:
    """The recordings are read once for their labels, and again for each model."""

    def __init__(
        self, paths: Sequence[Path], opener: Opener, groups: Sequence[str], *, warm: bool
    ) -> None:
        if pipe := next(filter(Path.is_fifo, paths), None):
            raise UserError(f"{pipe} is a pipe, and has to be read twice. Save it to a file first.")
        self._paths = dict(zip(source_names(paths), paths, strict=True))
        self._opener, self._warm = opener, warm
        samples = read_samples(paths, opener, warm=warm)
        self._chosen = sorted(set(samples.groups[samples.in_groups(groups)])) if groups else None
        self.samples = samples.select(samples.in_groups(groups))

    def score(self, name: str, model: TrainedModel) -> Result:
        unseen = self._unseen_gases(model)
        known = tuple(gas for gas in model.gases if gas not in unseen)
        answers = Answers(known, None, self._warm)
        self._answer(answers, model, self._chosen)
        warnings = [*self._overlap_warnings(model.training), *self.samples.left_out_notes()]
        warnings += [f"it has no sensor here for {gas}, so that is not scored." for gas in unseen]
        evaluation = answers.evaluation()
        scores = graded(summarise(name, evaluation, known, warnings))
        return Result(scores, evaluation, answers.trace, model)

    def cross_validate(self, name: str, options: Options) -> Result:
        """Each row is scored by a model that was trained and tuned without its fold."""
        from gaswatch.training.fit import fit_model  # scikit-learn is slow to import.

        samples = self.samples.without_absent_gases()
        warnings = samples.left_out_notes()
        if any(len(set(samples.groups[samples.ppm_of(gas) > 0])) > 1 for gas in samples.gases):
            folds = _folds_of_groups(samples)
        else:
            folds, unit = _folds_within_groups(samples, self._chosen)
            warnings.append(_WITHIN_GROUPS.format(unit))
        answers, models = Answers(samples.gases, None, self._warm), []
        for fold in folds:
            try:
                models.append(fit_model(samples.select(~fold.held_out), options))
            except UserError as error:
                raise UserError(f"{name}, with {fold.title} left out: {error}") from None
            self._answer(answers, models[-1], fold.groups, fold.moments)
        at_edge = Counter(text for model in models for text in search_warnings(model))
        warnings += [f"{name}, in {n} of {len(folds)} folds: {it}" for it, n in at_edge.items()]
        evaluation = answers.evaluation()
        scores = graded(summarise(name, evaluation, samples.gases, warnings))
        return Result(scores, evaluation, answers.trace, models[0], [it.title for it in folds])

    def _unseen_gases(self, model: TrainedModel) -> list[str]:
        """Those in the rows for which the board has no sensor. They would score 100 % off."""
        layout = self.samples.layout
        coverage = coverage_of(layout, model)
        if coverage.unwatched == coverage.gases:
            raise UserError(
                f"the model does not fit these sensors: it reads {', '.join(model.sensor_types)}, "
                f"and they are {', '.join(self.samples.types)}. To score a method on them, "
                "add --cross-validate, or make a model with gaswatch train."
            )
        present = self.samples.without_absent_gases().gases
        return [gas for gas in coverage.unwatched if gas in present]

    def _answer(
        self,
        answers: Answers,
        model: TrainedModel,
        groups: Sequence[str] | None,
        moments: Collection[Moment] | None = None,
    ) -> None:
        paths: Mapping[str, Path] = self._paths
        if groups:
            holding = set(self.samples.sources[np.isin(self.samples.groups, groups)])
            paths = {source: path for source, path in paths.items() if source in holding}
        for source, path in paths.items():
            with self._opener(path) as recording:
                labels = len(recording.gases)
                answers.add(
                    model,
                    recording.layout,
                    recording,
                    labels=labels,
                    source=source,
                    groups=groups,
                    moments=moments,
                )

    def _overlap_warnings(self, training: Provenance) -> Iterator[str]:
        remedy = "so these scores would flatter it. Score it on another board or day."
        files = {self._paths[source].name for source in set(self.samples.sources)}
        shared = sorted(it for it in files.intersection(training.files) if not it.startswith(TABLE))
        others = training.group_names and set(self.samples.groups).isdisjoint(training.group_names)
        if shared and not others:
            yield f"the model was trained on a file named {shared[0]}, {remedy}"
        elif _looks_alike(training, self.samples):
            yield f"this looks like the model's training data under another name, {remedy}"


def _folds_of_groups(samples: Samples) -> list[_Fold]:
    groups = sorted(set(samples.groups))
    parts = [groups[first::MOST_FOLDS] for first in range(min(len(groups), MOST_FOLDS))]
    return [_Fold(", ".join(part), np.isin(samples.groups, part), part) for part in parts]


def _folds_within_groups(samples: Samples, groups: Sequence[str] | None) -> tuple[list[_Fold], str]:
    """For one board with one run of each gas, as in the first paper. Steps stay whole."""
    in_gas = np.asarray(samples.truth.any(axis=1))
    if not in_gas.any():
        raise TooLittleDataError("the labelled rows hold only clean air")
    parts, folds = split(samples.select(in_gas), _FOLDS_WITHIN_GROUPS), []
    clean_turns = np.unique(np.where(in_gas, -1, samples.steps), return_inverse=True)[1]
    for number, part in enumerate(parts.held_out):
        out = clean_turns % len(parts.held_out) == number
        out[in_gas] = part
        moments = set(zip(samples.runs[out], samples.time_s[out].tolist(), strict=True))
        folds.append(_Fold(f"part {number + 1} of the {parts.unit}s", out, groups, moments))
    return folds, parts.unit


def _looks_alike(training: Provenance, samples: Samples) -> bool:
    """As many rows and groups, and the same range of resistances, which the advice sums up."""
    sizes = len(samples), len(set(samples.groups))
    advice = set(samples.load_resistor_notes())
    return (training.rows, training.groups) == sizes and advice <= set(training.notes)
