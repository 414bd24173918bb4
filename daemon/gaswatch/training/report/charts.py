"""The report's charts of the data, the estimates and the tuning."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.direct import DirectModel
from gaswatch.training.report.style import COLOURS, GREY, INK, Palette, some_of
from gaswatch.training.samples import Samples
from gaswatch.training.scoring import Evaluation

_MOST_COMPONENTS = 8
# Estimates further than this from any truth are drawn at the edge.
_REACH = 4.0


def pca_chart(samples: Samples, model: TrainedModel, palette: Palette) -> Figure | None:
    """None if there is only one sensor, or nothing varies."""
    values = samples.volts if isinstance(model, DirectModel) else samples.responses
    values = values[:, np.ptp(values, axis=0) > 0]
    if values.shape[1] < 2:
        return None
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    variances, directions = np.linalg.eigh(values.T @ values)
    percents, directions = 100 * variances[::-1] / variances.sum(), directions[:, ::-1][:, :2]
    directions *= np.where(directions.sum(axis=0) < 0, -1, 1)  # So that more gas is to the right.
    figure = Figure((8.6, 3.9), layout="constrained")
    plane, shares = figure.subplots(1, 2, width_ratios=(2.2, 1))
    scores = values @ directions
    palette.scatter(plane, scores[:, 0], scores[:, 1], samples.true_names)
    plane.set(
        xlabel=f"component 1 ({percents[0]:.1f} %)", ylabel=f"component 2 ({percents[1]:.1f} %)"
    )
    held = percents.cumsum()[:_MOST_COMPONENTS]
    shares.plot(range(1, len(held) + 1), held, "o-", color=INK, markersize=4)
    shares.axhline(99, color=GREY, linestyle="--", linewidth=1)
    shares.set(xlabel="components", ylabel="variance held, %", xticks=range(1, len(held) + 1))
    figure.legend(loc="outside upper left", ncols=6, markerscale=1.6)
    return figure


def estimate_chart(settled: Evaluation, model: TrainedModel, palette: Palette) -> Figure | None:
    """None if no row holds a gas that the model knows."""
    gases = [gas for gas in model.gases if settled.ppm_of(gas).any()]
    if not gases:
        return None
    figure, panels = _panels(gases, 2, (4.2, 3.8))
    for gas, axes in zip(gases, panels, strict=True):
        part = settled.select(some_of(np.flatnonzero(settled.ppm_of(gas) > 0)))
        column, truth = part.gases.index(gas), part.ppm_of(gas)
        ends = truth.min() / _REACH, truth.max() * _REACH
        estimate, power_law = part.estimate[:, column], part.power_law[:, column].clip(*ends)
        axes.plot(ends, ends, color=INK, linewidth=0.8)
        if np.isfinite(power_law).any():
            axes.plot(truth, power_law, "+", color=GREY, alpha=0.5, label="power law")
        named, colour = estimate > 0, palette.colours[gas]
        shown = truth[named], estimate[named].clip(*ends)
        axes.plot(*shown, "o", color=colour, markersize=3.5, mew=0, alpha=0.7, label="model")
        if not named.all():
            missed = truth[~named], np.full((~named).sum(), ends[0])
            axes.plot(*missed, "x", color=INK, markersize=5, label="no figure")
        axes.set(xscale="log", yscale="log", xlabel="true ppm", ylabel="estimated ppm")
        axes.set_xlim(truth.min() / 1.5, truth.max() * 1.5)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ends[1] < 300 * ends[0] else (1,)))
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.legend(loc="upper left")
    return figure


def convergence_chart(model: TrainedModel) -> Figure | None:
    """None if the model was not tuned step by step."""
    searches = [search for search in model.training.searches if len(search.history) > 1]
    if not searches:
        return None
    figure, panels = _panels([search.label for search in searches], 3, (3.2, 2.3))
    for search, axes in zip(searches, panels, strict=True):
        steps = range(1, len(search.history) + 1)
        axes.plot(steps, search.history, "o-", color=COLOURS[0], markersize=3.5)
        axes.set(xlabel="iteration", ylabel="held-out loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    return figure


def _panels(
    titles: Sequence[str], most_columns: int, inches: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    columns = min(len(titles), most_columns)
    lines = math.ceil(len(titles) / columns)
    figure = Figure((columns * inches[0], lines * inches[1]), layout="constrained")
    return figure, [
        figure.add_subplot(lines, columns, number, title=title)
        for number, title in enumerate(titles, start=1)
    ]
