"""Labelled rows as the core shows them to a model, gathered into arrays."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Layout
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.direct import channel_values
from gaswatch.core.model import MIXTURE_JOINER, NO_GAS, UNKNOWN_GAS, Observation
from gaswatch.core.physics import log_conductance
from gaswatch.core.playback import Row, observe
from gaswatch.errors import UserError
from gaswatch.recordings.reader import Recording, open_recording
from gaswatch.training.python_terms import in_python_terms

Opener = Callable[[Path], AbstractContextManager[Recording]]
TABLE = "DataFrame"
"""How the name of a recording starts if it came from Python, and had none."""
_SPIKES = 0.001


@dataclass(frozen=True)
class Labels:
    """What is known to be true of each row. A step is a stretch of rows with the same truth."""

    gases: tuple[str, ...]
    truth: Array
    sources: Array
    """The file of each row, as `source_names` calls it."""
    groups: Array
    runs: Array
    """As `run_of` names them."""
    steps: Array
    progress: Array
    """How much of its step has passed by the end of the row, up to 1."""
    time_s: Array

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def true_names(self) -> Array:
        patterns, pattern_of_row = np.unique(self.truth > 0, axis=0, return_inverse=True)
        names = [MIXTURE_JOINER.join(np.array(self.gases)[row]) or NO_GAS for row in patterns]
        return np.array(names, dtype=object)[pattern_of_row.ravel()]

    @cached_property
    def trials(self) -> Array:
        """A number for each run."""
        return np.asarray(np.unique(self.runs, return_inverse=True)[1])

    @property
    def settled(self) -> Array:
        """In the later half of a step, when the sensors have caught up with it."""
        return self.progress > 0.5

    def ppm_of(self, gas: str) -> Array:
        return self.truth[:, self.gases.index(gas)]

    def select(self, rows: Array) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        columns: dict[str, Any] = {k: v[rows] for k, v in values.items() if type(v) is np.ndarray}
        return replace(self, **columns)

    def in_groups(self, patterns: Sequence[str]) -> Array:
        """The rows of the groups that a name or a pattern such as B* picks. With none, all rows."""
        groups, chosen = sorted(set(self.groups)), []
        for pattern in patterns or ["*"]:
            if not (found := [it for it in groups if it == pattern or fnmatchcase(it, pattern)]):
                some = ", ".join(map(repr, groups[:5])) + ", …" * (len(groups) > 5)
                raise UserError(f"no group matches {pattern!r}. The groups are {some}.")
            chosen += found
        return np.isin(self.groups, chosen)

    def without_absent_gases(self) -> Self:
        present = np.flatnonzero(self.truth.any(axis=0))
        gases = tuple(self.gases[column] for column in present)
        return replace(self, gases=gases, truth=self.truth[:, present])


class LabelLog:
    """Gathers labels row by row. A gas that a recording has no column for is absent from it."""

    def __init__(self) -> None:
        self._steps: list[tuple[Mapping[str, float], str, str, str]] = []
        self._step_of_row, self._time_s = array("q"), array("d")

    def add(self, row: Row, source: str, *, stands_alone: bool) -> None:
        step = (row.truth, source, row.group or source, run_of(row, source))
        if stands_alone or not self._steps or step != self._steps[-1]:
            self._steps.append(step)
        self._step_of_row.append(len(self._steps) - 1)
        self._time_s.append(row.frame.time_s)

    def labels(self, also_gases: Iterable[str] = ()) -> Labels:
        if not self._steps:
            raise UserError(
                "no labelled rows. Each needs a value in every <gas>_ppm column, a reading from "
                "every type of sensor, and warm sensors: if they start warm, add --warm."
            )
        truths, sources, groups, runs = zip(*self._steps, strict=True)
        gases = sorted({gas for truth in truths for gas in truth if truth[gas]}.union(also_gases))
        if reserved := {NO_GAS, UNKNOWN_GAS}.intersection(gases):
            raise UserError(f"a gas cannot be called {min(reserved)}. Rename its column.")
        steps = np.array(self._step_of_row)
        lengths = np.bincount(steps)
        return Labels(
            tuple(gases),
            np.array([[truth.get(gas, 0.0) for gas in gases] for truth in truths])[steps],
            np.array(sources, dtype=object)[steps],
            np.array(groups, dtype=object)[steps],
            np.array(runs, dtype=object)[steps],
            steps,
            1 - (lengths.cumsum()[steps] - 1 - np.arange(len(steps))) / lengths[steps],
            np.array(self._time_s),
        )


@dataclass(frozen=True)
class Samples(Labels):
    """`responses` and `volts` have a column for each of the layout's channels, type by type."""

    layout: Layout
    files: tuple[str, ...]
    responses: Array
    volts: Array
    voted: Array
    past_gate: Array
    weather: Array
    """°C and % relative humidity; NaN where not known."""
    left_out: int
    """Labelled rows in which the sensors were not warm, or a type was missing."""

    @cached_property
    def columns(self) -> dict[str, tuple[int, ...]]:
        return self.layout.indices_by_type()

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def counts(self) -> dict[str, int]:
        return {kind: len(indices) for kind, indices in self.columns.items()}

    @property
    def names(self) -> Array:
        return self.true_names

    def voted_by(self, sensor_type: str) -> Array:
        return self.voted[:, self.types.index(sensor_type)]

    def observations(self) -> Iterator[Observation]:
        tables = self.responses, self.voted, self.volts, self.weather
        for responses, voted, volts, weather in zip(*(it.tolist() for it in tables), strict=True):
            temperature_c, humidity_pct = (None if math.isnan(it) else it for it in weather)
            yield Observation(
                responses=self._by_type(responses),
                voted=dict(zip(self.types, voted, strict=True)),
                volts=self._by_type(volts),
                past_gate=True,
                temperature_c=temperature_c,
                humidity_pct=humidity_pct,
            )

    def left_out_notes(self) -> list[str]:
        note = (
            f"{self.left_out:,} labelled rows were left out, since the sensors were warming up or "
            "missing. If they were warm from the start, add --warm."
        )
        return [note] if self.left_out else []

    def load_resistor_notes(self) -> list[str]:
        """The load of √(Rs_max × Rs_min) spreads the recorded resistances over the most volts."""
        if self.layout.raw:
            return []
        advice = []
        for kind, columns in self.columns.items():
            ends = np.quantile(self.volts[:, columns], [_SPIKES, 1 - _SPIKES]) / NOMINAL_SUPPLY_V
            highest, lowest = np.exp([-log_conductance(end, DEFAULT_LOAD_KOHM) for end in ends])
            advice.append(f"{kind} {np.sqrt(highest * lowest):.3g} kΩ")
        return [f"Load resistors for the widest swing: {', '.join(advice)}."]

    def _by_type(self, row: list[float]) -> dict[str, tuple[float, ...]]:
        return {kind: tuple(row[at[0] : at[-1] + 1]) for kind, at in self.columns.items()}


def run_of(row: Row, source: str) -> str:
    return f"{source}/{row.run}"


def is_labelled(row: Row, label_columns: int) -> bool:
    """With one label empty, nobody knows whether the row holds a mixture."""
    return len(row.truth) >= label_columns > 0


def source_names(paths: Sequence[Path]) -> list[str]:
    """The group of each file's rows that have none: its name, unless two files share one."""
    names = [path.name for path in paths]
    return names if len(set(names)) == len(names) else [str(path) for path in paths]


def load_samples(paths: Sequence[str | Path], *, warm: bool = False) -> Samples:
    """`read_samples` for a Python program, which has keywords and no flags."""
    try:
        return read_samples([*map(Path, paths)], open_recording, warm=warm)
    except UserError as error:
        raise UserError(in_python_terms(str(error))) from None


def read_samples(paths: Sequence[Path], opener: Opener, *, warm: bool) -> Samples:
    """Rows that lack a type of sensor are left out."""
    log, numbers, layout = LabelLog(), array("d"), None
    labelled = 0

    def counted(recording: Recording) -> Iterator[Row]:
        nonlocal labelled
        for row in recording:
            labelled += is_labelled(row, len(recording.gases))
            yield row

    for path, source in zip(paths, source_names(paths), strict=True):
        with opener(path) as recording:
            layout = layout or _type_by_type(recording.layout)
            _require_alike(layout, recording, paths[0])
            counts = {kind: len(indices) for kind, indices in layout.indices_by_type().items()}
            for row, seen in observe(recording.layout, counted(recording), warm=warm):
                if is_labelled(row, len(recording.gases)) and len(seen.voted) == len(counts):
                    log.add(row, source, stands_alone=layout.raw)
                    numbers.extend(channel_values(seen.responses, counts))
                    numbers.extend(channel_values(seen.volts, counts))
                    numbers.extend([seen.voted[kind] for kind in counts])
                    for value in (seen.temperature_c, seen.humidity_pct, seen.past_gate):
                        numbers.append(math.nan if value is None else value)
    labels = log.labels()
    assert layout is not None
    table, width = np.frombuffer(numbers).reshape(len(labels), -1), len(layout.channels)
    return Samples(
        **vars(labels),
        layout=layout,
        files=tuple(path.name for path in paths),
        responses=table[:, :width],
        volts=table[:, width : 2 * width],
        voted=table[:, 2 * width : -3],
        past_gate=table[:, -1] > 0,
        weather=table[:, -3:-1],
        left_out=labelled - len(labels),
    )


def _type_by_type(layout: Layout) -> Layout:
    order = [index for indices in layout.indices_by_type().values() for index in indices]
    return replace(layout, channels=tuple(layout.channels[index] for index in order))


def _require_alike(first: Layout, recording: Recording, first_path: Path) -> None:
    def describe(layout: Layout) -> str:
        kinds = ", ".join(sorted(layout.indices_by_type()))
        return f"{kinds} ({'raw values' if layout.raw else f'{layout.heater} heater'})"

    if describe(recording.layout) != describe(first):
        raise UserError(
            f"{recording.path} has {describe(recording.layout)}, but {first_path} has "
            f"{describe(first)}. Give recordings of one kind of board."
        )
