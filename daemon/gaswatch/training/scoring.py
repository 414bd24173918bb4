"""A model's answers to labelled rows, through the daemon's own detector, and their scores."""

import math
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np

from gaswatch.core.conditioning.vote import vote
from gaswatch.core.events import State
from gaswatch.core.frames import Layout
from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.memory import Memory
from gaswatch.core.playback import EndToEndClock, Row, replay
from gaswatch.training.samples import LabelLog, Labels, is_labelled, run_of

Moment = tuple[str, float]
"""A row's run and its time."""

_MOST_RUNS, _MOST_POINTS = 10, 1500


@dataclass(frozen=True)
class GasScore:
    """Over the rows that hold the gas. What cannot be worked out is NaN."""

    rows: int
    mean_error: float
    """The mean of |estimate − truth| / truth."""
    median_ratio: float
    """Of estimate over truth, in the rows that have an estimate."""
    r2: float
    power_law_error: float
    power_law_r2: float
    coverage: float
    """The share of rows whose truth is inside the range."""
    range_ratio: float
    """The median of the range's upper end over its lower end."""


@dataclass(frozen=True)
class Evaluation(Labels):
    """All but `names` have a column for each gas. A gas that was not named is estimated at 0."""

    names: Array
    estimate: Array
    low: Array
    high: Array
    power_law: Array
    """Told which gas it is, since it cannot name one."""

    @property
    def accuracy(self) -> float:
        return mean_of(self.names == self.true_names)

    def confusion(self) -> tuple[list[str], Array]:
        """Counts with a row for each truth and a column for each answer."""
        labels, codes = np.unique(np.stack([self.true_names, self.names]), return_inverse=True)
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
        return labels.tolist(), counts

    def gas_score(self, gas: str) -> GasScore:
        rows, column = self.ppm_of(gas) > 0, self.gases.index(gas)
        truth, estimate, low, high, power_law = (
            table[rows, column]
            for table in (self.truth, self.estimate, self.low, self.high, self.power_law)
        )
        ratios = high[low > 0] / low[low > 0]
        return GasScore(
            rows=len(truth),
            mean_error=mean_of(np.abs(estimate / truth - 1)),
            median_ratio=_median((estimate / truth)[estimate > 0]),
            r2=r_squared(estimate, truth),
            power_law_error=mean_of(np.abs(power_law / truth - 1)),
            power_law_r2=r_squared(power_law, truth),
            coverage=mean_of((low <= truth) & (truth <= high)),
            range_ratio=_median(ratios),
        )


def r_squared(estimate: Array, truth: Array) -> float:
    if not (len(truth) and np.ptp(truth)):
        return math.nan
    return float(1 - np.mean((estimate - truth) ** 2) / truth.var())


def mean_of(values: Array) -> float:
    return float(values.mean()) if len(values) else math.nan


def _median(values: Array) -> float:
    return float(np.median(values)) if len(values) else math.nan


class Answers:
    """Gathers what one model, or one for each fold, says of these gases."""

    def __init__(self, gases: tuple[str, ...], memory: Memory | None, warm: bool) -> None:
        self.trace = Trace()
        self._gases, self._memory, self._warm = gases, memory, warm
        self._log, self._numbers = LabelLog(), array("d")
        self._names: list[str] = []

    def add(
        self,
        model: TrainedModel,
        layout: Layout,
        rows: Iterable[Row],
        *,
        labels: int,
        source: str,
        groups: Collection[str] | None = None,
        moments: Collection[Moment] | None = None,
    ) -> None:
        """Scores the rows in `groups` and `moments` that have this many labels, once warm."""

        def chosen(row: Row) -> bool:
            return groups is None or (row.group or source) in groups

        # Outside trials, the rows of other groups are the history that clean air is learned from.
        needed = (row for row in rows if chosen(row) or not (row.trial or layout.raw))
        for row, events in replay(layout, needed, model, memory=self._memory, warm=self._warm):
            state = cast("State", events[-1])
            self.trace.add(source, layout, row, state)
            if moments is not None and (run_of(row, source), row.frame.time_s) not in moments:
                continue
            if is_labelled(row, labels) and state.status != "warming" and chosen(row):
                self._log.add(row, source, stands_alone=layout.raw)
                self._names.append(state.gas)
                for gas in self._gases:
                    low, high = state.ppm_range.get(gas) or (math.nan, math.nan)
                    ppm = state.ppm.get(gas) or 0.0
                    self._numbers.extend((ppm, low, high, _by_power_law(model, gas, state)))

    def evaluation(self) -> Evaluation:
        labels, known = self._log.labels(self._gases), self._gases
        tables = np.full((len(labels), len(labels.gases), 4), (0.0, math.nan, math.nan, math.nan))
        columns = [labels.gases.index(gas) for gas in known]
        tables[:, columns] = np.frombuffer(self._numbers).reshape(len(labels), len(known), 4)
        estimate, low, high, power_law = tables.transpose(2, 0, 1)
        return Evaluation(
            **vars(labels),
            names=np.array(self._names, dtype=object),
            estimate=estimate,
            low=low,
            high=high,
            power_law=power_law,
        )


def _by_power_law(model: TrainedModel, gas: str, state: State) -> float:
    if (law := model.training.power_laws.get(gas)) is None:
        return math.nan
    responses = [
        sensor.response
        for sensor in state.sensors
        if sensor.name.rpartition("_")[0] == law.sensor_type and sensor.response is not None
    ]
    return law.ppm(vote(responses)) if responses else 0.0


class Trace:
    """The first runs of the first file as the gate saw them, for the report's chart of voltages.

    The longer they are, the fewer of their rows are kept.
    """

    def __init__(self) -> None:
        self.source = ""
        self.points: list[tuple[float, Row, State]] = []
        """Each row with its time, trials being laid end to end."""
        self.layout: Layout | None = None
        self._clock = EndToEndClock()
        self._runs: set[object] = set()
        self._rows, self._stride = 0, 1

    def add(self, source: str, layout: Layout, row: Row, state: State) -> None:
        if self.layout is None:
            self.source, self.layout = source, layout
        if layout is not self.layout or len(self._runs) > _MOST_RUNS:
            return
        self._runs.add(row.run)
        time_s = self._clock.time_of(row)
        if len(self._runs) <= _MOST_RUNS and self._rows % self._stride == 0:
            self.points.append((time_s, row, state))
            if len(self.points) > _MOST_POINTS:
                self.points, self._stride = self.points[::2], 2 * self._stride
        self._rows += 1
