"""The functions of the Python interface, which `import gaswatch` offers. See docs/research.md."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd
from msgspec.structs import replace

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Heater
from gaswatch.core.inference import TrainedModel
from gaswatch.errors import UserError
from gaswatch.formats.model_file import load_model, shipped_model
from gaswatch.recordings import checkpoints
from gaswatch.recordings.columns import ReadOptions
from gaswatch.recordings.reader import Recording, open_recording
from gaswatch.recordings.replay_setup import Replay
from gaswatch.recordings.times import DateOrder
from gaswatch.training import card
from gaswatch.training.data_frames import PathOrTable, as_files, recording_table, state_table
from gaswatch.training.options import DEFAULT_METHOD, INPUTS, METHODS, TUNINGS, Options
from gaswatch.training.python_terms import in_python_terms
from gaswatch.training.samples import read_samples
from gaswatch.training.scores import Scores

if TYPE_CHECKING:
    from gaswatch.training.comparison import LabelledData, Result

PathsOrTables = PathOrTable | Iterable[PathOrTable]
Groups = str | Sequence[str]
Inputs = Literal["volts", "responses"]


def read_recording(
    source: PathOrTable,
    *,
    mapping: Mapping[str, str] | None = None,
    interval_s: float | None = None,
    load_kohm: float = DEFAULT_LOAD_KOHM,
    supply_v: float = NOMINAL_SUPPLY_V,
    date_order: DateOrder | None = None,
) -> pd.DataFrame:
    """A recording or a log as a DataFrame, with each sensor in volts across 10 kΩ at 5 V.

    Raw values stay raw, and the counts of an ADC finer than 10 bits stay counts. The options are
    those of the commands: `mapping={"A0": "mq4_1_adc10"}` is `--map A0=mq4_1_adc10`.
    """
    if not min(load_kohm, supply_v, 1 if interval_s is None else interval_s) > 0:
        raise UserError("load_kohm, supply_v and interval_s must be above 0.")
    names = {str(column): name for column, name in (mapping or {}).items()}
    options = ReadOptions(load_kohm, supply_v, names, date_order, interval_s)
    with as_files([source]) as (path,), _open(path, options) as recording:
        return recording_table(recording)


def replay(
    source: PathOrTable,
    *,
    model: TrainedModel | str | Path | None = None,
    warm: bool = False,
    baseline: PathOrTable | None = None,
    config: str | Path | None = None,
) -> pd.DataFrame:
    """The detector's state after each row: status, gas, ch4_ppm, ch4_level and so on.

    `warm` says that the sensors are warm at the first row. `baseline` is a recording whose end is
    clean air. `config` gives the thresholds, the fuel and the heater. A DataFrame's index is kept.
    """
    with as_files([source]) as (path,), _open(path) as recording:
        setup = Replay(recording, None if config is None else Path(config))
        settings, layout = setup.settings, setup.layout
        memory = None
        if baseline is not None:
            with as_files([baseline]) as (clean_path,), _open(clean_path) as clean:
                memory = setup.clean_air(clean)
        chosen = _model(model, layout.heater)
        states = state_table(
            checkpoints.replay(layout, setup.rows(), chosen, settings, memory, warm=warm)
        )
        for note in setup.notes:
            warnings.warn(note, stacklevel=2)
        if not isinstance(source, pd.DataFrame):
            return states
        if len(states) != len(source):
            raise UserError(
                f"{len(source) - len(states)} of the rows cannot be used, so the states would not "
                "line up with them. Mend them, or drop them with gaswatch.read_recording(frame). "
                + " ".join(f"{note}." for note in recording.notes)
            )
    return states.set_axis(source.index)


def train(
    sources: PathsOrTables,
    *,
    method: str = DEFAULT_METHOD,
    tuning: str = "pso",
    inputs: Inputs = "volts",
    seed: int = 0,
    warm: bool = False,
    groups: Groups = (),
) -> TrainedModel:
    """Fit a model to labelled recordings, as `gaswatch train` does."""
    from gaswatch.training.fit import fit_model  # Replay needs no scikit-learn.

    options = _options(method, tuning, inputs, seed)
    with as_files(_listed(sources)) as paths:
        samples = read_samples(paths, _open, warm=warm)
        model = fit_model(samples.select(samples.in_groups(_patterns(groups))), options)
    for note in [*samples.left_out_notes(), *card.search_warnings(model)]:
        warnings.warn(in_python_terms(note), stacklevel=2)
    return model


def model_card(model: TrainedModel | str | Path) -> str:
    """What `gaswatch train` prints, as Markdown. For one gas it holds the model's equation."""
    if isinstance(model, TrainedModel):
        return in_python_terms(card.model_card(model, "The model"))
    return in_python_terms(card.model_card(load_model(model), Path(model).name))


def evaluate(
    sources: PathsOrTables,
    model: TrainedModel | str | Path | None = None,
    *,
    warm: bool = False,
    groups: Groups = (),
    report: str | Path | None = None,
) -> Scores:
    """Score a model, by default the shipped one. `report` is where to write the HTML report."""

    def score(data: "LabelledData") -> "Result":
        name = "the shipped model" if model is None else "the model"
        return data.score(name, _model(model, data.samples.layout.heater))

    return _scores(score, sources, warm, groups, report)


def cross_validate(
    sources: PathsOrTables,
    *,
    method: str = DEFAULT_METHOD,
    tuning: str = "pso",
    inputs: Inputs = "volts",
    seed: int = 0,
    warm: bool = False,
    groups: Groups = (),
    report: str | Path | None = None,
) -> Scores:
    """Score each group with a model that is trained on the other groups."""
    options = _options(method, tuning, inputs, seed)
    return _scores(
        lambda data: data.cross_validate(options.title, options), sources, warm, groups, report
    )


def _scores(
    score: Callable[["LabelledData"], "Result"],
    sources: PathsOrTables,
    warm: bool,
    groups: Groups,
    report: str | Path | None,
) -> Scores:
    from gaswatch.reports.evaluation.output import require_report_path, write_report
    from gaswatch.training.comparison import LabelledData

    with as_files(_listed(sources)) as paths:
        if report is not None:
            require_report_path(Path(report), paths)
        data = LabelledData(paths, _open, _patterns(groups), warm=warm)
        result = score(data)
    if report is not None:
        write_report(Path(report), [result], data.samples)
    return replace(result.scores, warnings=[*map(in_python_terms, result.scores.warnings)])


@contextmanager
def _open(path: Path, options: ReadOptions | None = None) -> Iterator[Recording]:
    with open_recording(path, options) as recording:
        yield recording
        for note in recording.notes:
            warnings.warn(in_python_terms(note.replace(str(path), path.name)), stacklevel=1)


def _model(model: TrainedModel | str | Path | None, heater: Heater) -> TrainedModel:
    if model is None:
        return shipped_model(heater)
    return model if isinstance(model, TrainedModel) else load_model(model)


def _options(method: str, tuning: str, inputs: Inputs, seed: int) -> Options:
    for chosen, choices in ((method, METHODS), (tuning, TUNINGS), (inputs, INPUTS)):
        if chosen not in choices:
            raise UserError(f"{chosen!r} is none of {', '.join(choices)}. Choose one of those.")
    return Options(method, TUNINGS[tuning], seed, inputs=inputs)


def _listed(sources: PathsOrTables) -> list[PathOrTable]:
    if isinstance(sources, TrainedModel):
        raise UserError("the recordings come first, and then the model.")
    if not (listed := [sources] if isinstance(sources, PathOrTable) else list(sources)):
        raise UserError("no recordings were given. Give a path or a DataFrame, or a list of them.")
    return listed


def _patterns(groups: Groups) -> list[str]:
    return [groups] if isinstance(groups, str) else [str(group) for group in groups]
