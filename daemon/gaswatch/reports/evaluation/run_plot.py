"""A replay as a picture: the sensors above, and each gas with its alarms below."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.assessment.coverage import coverage_of
from gaswatch.core.events import LEVELS, Event, State
from gaswatch.core.frames import Layout
from gaswatch.core.inference.arrays import Array
from gaswatch.core.model import PURE_GAS_PPM, UNKNOWN_GAS, Model
from gaswatch.core.playback import EndToEndClock, Row
from gaswatch.errors import UserError
from gaswatch.files import binary_output
from gaswatch.reports.evaluation.style import COLOURS, GREY, INK, Palette, chart_style

FORMATS = ("png", "svg", "pdf")

_LEAST_POINTS = 1000
_GAP_IN_STEPS, _LEAST_GAP_S = 10, 300.0
_TIME_UNITS = ((86_400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds"))
_LEVEL_COLOURS = {"warning": "#f0c419", "alarm": "#e8702a", "critical": "#a3123a"}
_EACH_GAS = ("ppm", "negated low", "high", "truth", "level")


class _Peaks:
    """Each column's highest over equal runs of rows. The runs grow; their number cannot."""

    def __init__(self) -> None:
        self._peaks: list[Array] = []
        self._pending: list[list[float | None]] = []
        self._run = 1

    def add(self, row: list[float | None]) -> None:
        self._pending.append(row)
        if len(self._pending) == self._run:
            self._close_run()
            if len(self._peaks) == 2 * _LEAST_POINTS:
                self._peaks = list(np.fmax(self._peaks[::2], self._peaks[1::2]))
                self._run *= 2

    def table(self) -> Array:
        if self._pending:
            self._close_run()
        return np.array(self._peaks)

    def _close_run(self) -> None:
        self._peaks.append(np.fmax.reduce(np.array(self._pending, float)))
        self._pending = []


class RunPlot:
    """Trials are laid end to end."""

    def __init__(self, path: Path, layout: Layout, model: Model, settings: Settings) -> None:
        self._path, self._format = path, path.suffix.lower().removeprefix(".")
        if self._format not in FORMATS:
            raise UserError(f"{path} names no picture format. End it in .{', .'.join(FORMATS)}.")
        coverage = coverage_of(layout, model)
        self._raw, self._gases = layout.raw, coverage.gases
        self._sensors = [c for c in layout.channels if c.sensor_type in coverage.gate_floor]
        self._indices = [layout.channels.index(channel) for channel in self._sensors]
        fitted = layout.indices_by_type()
        self._gates = {kind: floor for kind, floor in model.gate_floor.items() if kind in fitted}
        self._settings = settings
        self._peaks = _Peaks()

    def draw(
        self, results: Iterable[tuple[Row, list[Event]]], title: str
    ) -> Iterator[tuple[Row, list[Event]]]:
        """Pass the results on, and write the picture after the last."""
        clock = EndToEndClock()
        for row, events in results:
            time_s = clock.time_of(row)
            self._peaks.add([time_s, *self._figures(row, cast("State", events[-1]))])
            yield row, events
        self._save(title)

    def _figures(self, row: Row, state: State) -> list[float | None]:
        figures: list[float | None] = [
            state.status == "warming",
            state.gas == UNKNOWN_GAS and state.status != "warming",
            bool(state.faults),
        ]
        for gas in self._gases:
            low, high = state.ppm_range[gas] or (math.nan, math.nan)
            if high >= PURE_GAS_PPM:  # A range with no top is not drawn.
                low = high = math.nan
            level = LEVELS.index(state.alarms.get(gas, "clear"))
            figures += (state.ppm[gas], -low, high, row.truth.get(gas), level)
        if self._raw:
            return figures + [row.frame.values[index] for index in self._indices]
        return figures + [sensor.response for sensor in state.sensors]

    def _save(self, title: str) -> None:
        times, warming, unknown, faulty, *columns = _broken_at_gaps(self._peaks.table()).T
        unit_s, unit = next((u for u in _TIME_UNITS if np.ptp(times) >= 4 * u[0]), _TIME_UNITS[-1])
        times = times / unit_s
        with chart_style():
            figure = Figure((10, 2.8 + 2.1 * len(self._gases)), layout="constrained")
            top, *below = figure.subplots(1 + len(self._gases), sharex=True)
            self._draw_sensors(top, times, columns[-len(self._sensors) :])
            _shade(top, times, warming, "warming", GREY)
            _shade(top, times, faulty, "fault", COLOURS[3])
            top.set_title(title)
            for number, (gas, axes) in enumerate(zip(self._gases, below, strict=True)):
                self._draw_gas(axes, gas, times, columns[number * len(_EACH_GAS) :])
                _shade(axes, times, unknown, "unknown gas", INK, height=0.04, alpha=0.7)
            for axes in figure.axes:
                axes.margins(x=0)
                axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
            below[-1].set_xlabel(unit)
            with binary_output(self._path) as stream:
                figure.savefig(stream, format=self._format, dpi=130)

    def _draw_sensors(self, axes: Axes, times: Array, columns: list[Array]) -> None:
        types = [channel.sensor_type for channel in self._sensors]
        colours = Palette(types).colours
        for number, (kind, values) in enumerate(zip(types, columns, strict=True)):
            label = kind if types.index(kind) == number else None
            axes.plot(times, values, color=colours[kind], linewidth=0.9, label=label)
        for number, (kind, floor) in enumerate(self._gates.items()):
            label = None if number else "least gate"
            axes.axhline(floor, color=colours[kind], linestyle=":", linewidth=1, label=label)
        axes.set_ylabel("raw value" if self._raw else "response, ln(R_air / R)")

    def _draw_gas(self, axes: Axes, gas: str, times: Array, columns: list[Array]) -> None:
        ppm, negated_low, high, truth, level = columns[: len(_EACH_GAS)]
        colour = COLOURS[0]
        axes.plot(times, ppm, color=colour, linewidth=1.3, label="estimate", zorder=3)
        axes.fill_between(
            times, -negated_low, high, color=colour, alpha=0.18, linewidth=0, label="90 % range"
        )
        if np.isfinite(truth).any():
            axes.plot(times, truth, ".", color=INK, markersize=2, label="truth", zorder=4)
        settings = self._settings.of(gas)
        highest = np.nanmax([*ppm, *truth, settings.warning_ppm if settings else 1.0])
        for name, tint in _LEVEL_COLOURS.items():
            if threshold := getattr(settings, f"{name}_ppm", None):  # CO's alarms go by dose.
                axes.axhline(threshold, color=tint, linestyle="--", linewidth=0.9)
            at_level = level == LEVELS.index(name)
            _shade(axes, times, at_level, name, tint, bottom=0.93, height=0.07, alpha=1.0)
        axes.set(ylabel=f"{gas}, ppm", ylim=(-0.07 * highest, 1.3 * highest))


def _broken_at_gaps(table: Array) -> Array:
    """In order of time, with a blank line in each gap: no reading must not look like 0 ppm."""
    table = table[table[:, 0].argsort(kind="stable")]
    steps = np.diff(table[:, 0], prepend=table[0, 0])
    gaps = np.flatnonzero(steps > max(_GAP_IN_STEPS * np.median(steps), _LEAST_GAP_S))
    blanks = np.full((len(gaps), table.shape[1]), math.nan)
    blanks[:, 0] = table[gaps - 1, 0]
    return np.insert(table, gaps, blanks, axis=0)


def _shade(
    axes: Axes,
    times: Array,
    flags: Array,
    label: str,
    colour: str,
    *,
    bottom: float = 0.0,
    height: float = 1.0,
    alpha: float = 0.18,
) -> None:
    """From each flagged point to the next point. Heights are shares of the panel's."""
    changes = np.flatnonzero(np.diff(flags > 0, prepend=False, append=False))
    if len(changes):
        edges = times[changes.clip(max=len(times) - 1)].reshape(-1, 2)
        axes.broken_barh(
            [(start, end - start) for start, end in edges],
            (bottom, height),
            transform=axes.get_xaxis_transform(),
            color=colour,
            alpha=alpha,
            linewidth=0.6 if height < 1 else 0,  # So that a brief alarm still shows.
            label=label,
        )
