"""Recordings and the detector's states as pandas tables."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import pandas as pd

from gaswatch.core.events import Event, State
from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Channel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.physics import across_load
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.recordings.columns import CONDITIONS
from gaswatch.recordings.reader import Recording
from gaswatch.training.python_terms import in_python_terms
from gaswatch.training.samples import TABLE

PathOrTable = str | Path | pd.DataFrame

_USUAL_ADC_STEP = Channel("").adc_step


@contextmanager
def as_files(sources: Sequence[PathOrTable]) -> Iterator[list[Path]]:
    """A table becomes a file for a while, so that one reader checks both.

    An error in the block names the table, and keywords in place of flags.
    """
    with TemporaryDirectory() as folder:
        paths = []
        for number, source in enumerate(sources, start=1):
            if isinstance(source, pd.DataFrame):
                paths.append(Path(folder, f"{TABLE} {number}"))
                _with_index_as_columns(source).to_csv(paths[-1], index=False)
            else:
                paths.append(Path(source))
        try:
            yield paths
        except UserError as error:
            raise UserError(in_python_terms(str(error).replace(folder + os.sep, ""))) from None


def _with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    if isinstance(table.index, pd.DatetimeIndex):
        table = table.rename_axis("time")
    elif isinstance(table.index, pd.TimedeltaIndex):
        table = table.set_axis(table.index.total_seconds()).rename_axis("time_s")
    named = [name for name in table.index.names if name and name not in table.columns]
    return table.reset_index(named) if named else table


def recording_table(recording: Recording) -> pd.DataFrame:
    """In the recording format, and on the usual circuit, so that it needs no options."""
    rows = list(recording)
    columns = _identities(rows)
    values = np.array([row.frame.values for row in rows]).T
    for channel, fractions in zip(recording.layout.channels, values, strict=True):
        unit, numbers = ("raw", fractions) if recording.layout.raw else _in_unit(channel, fractions)
        columns[f"{channel.name}_{unit}"] = numbers
    for name in CONDITIONS:
        column = np.array([getattr(r.frame, name) for r in rows], float)
        # An empty phase still says that the heater is cycled.
        tells_heater = name == "heater_phase_s" and recording.layout.heater == "cycled"
        if tells_heater or np.isfinite(column).any():
            columns[name] = column
    for gas in recording.gases:
        columns[f"{gas}_ppm"] = [row.truth.get(gas, math.nan) for row in rows]
    return pd.DataFrame(columns)


def _in_unit(channel: Channel, fractions: Array) -> tuple[str, Array]:
    if channel.load_kohm != DEFAULT_LOAD_KOHM:
        fractions = np.vectorize(across_load)(fractions, channel.load_kohm, DEFAULT_LOAD_KOHM)
    elif channel.adc_step != _USUAL_ADC_STEP:  # The gate allows for the size of a count.
        return f"adc{-round(math.log2(channel.adc_step))}", fractions / channel.adc_step
    return "v", NOMINAL_SUPPLY_V * fractions


def state_table(results: Iterable[tuple[Row, list[Event]]]) -> pd.DataFrame:
    """A figure that is not known is NaN."""
    rows, states = zip(*((row, cast("State", events[-1])) for row, events in results), strict=True)
    columns = _identities(rows)
    columns["status"] = [state.status for state in states]
    columns["gas"] = [state.gas for state in states]
    for gas in states[0].ppm:
        columns[f"{gas}_ppm"] = np.array([state.ppm[gas] for state in states], float)
        ranges = np.array([state.ppm_range[gas] or (None, None) for state in states], float)
        columns[f"{gas}_low"], columns[f"{gas}_high"] = ranges.T
        columns[f"{gas}_over_range"] = [gas in state.over_range for state in states]
        if gas in states[0].alarms:
            columns[f"{gas}_level"] = [state.alarms[gas] for state in states]
    columns["co_exposure"] = [state.co_exposure for state in states]
    columns["faults"] = [" ".join(state.faults) for state in states]
    for index, sensor in enumerate(states[0].sensors):
        responses = [state.sensors[index].response for state in states]
        columns[f"{sensor.name}_response"] = np.array(responses, float)
    return pd.DataFrame(columns)


def _identities(rows: Sequence[Row]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name in ("group", "trial"):
        if any(labels := [getattr(row, name) for row in rows]):
            columns[name] = labels
    if rows[0].wall_time is not None:
        seconds = np.array([row.wall_time for row in rows], float)
        columns["time"] = pd.to_datetime((seconds * 1e6).round(), unit="us", utc=True)
    columns["time_s"] = [row.frame.time_s for row in rows]
    return columns
