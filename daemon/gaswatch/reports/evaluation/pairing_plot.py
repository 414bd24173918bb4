"""Two types of sensor against each other, over the regions in which a model names each gas."""

from itertools import combinations

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V
from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.direct import DirectModel
from gaswatch.core.inference.quantifier import clean_log_g
from gaswatch.core.model import NO_GAS, UNKNOWN_GAS, Observation
from gaswatch.core.physics import fraction_of
from gaswatch.reports.evaluation.style import (
    GREY,
    Palette,
    add_legend,
    class_title,
    new_chart,
    some_of,
)
from gaswatch.training.samples import Samples
from gaswatch.training.selection import gate_is_open, step_peaks

_GRID = 90
_MARGIN = 0.08
_MOST_ANCHORS = 1500


def reads_volts(model: TrainedModel) -> bool:
    return isinstance(model, DirectModel) and (model.raw or model.inputs == "volts")


def sds_charts(samples: Samples, model: TrainedModel, palette: Palette) -> list[Figure]:
    """The pairings that pass FDS, and those that SDS keeps. None without two types of sensor."""
    kinds = _types_read(samples, model)
    in_gas = samples.select((samples.true_names != NO_GAS) & gate_is_open(samples, model))
    if len(kinds) < 2 or not len(in_gas):
        return []
    pair = _telling_pair({k: in_gas.volts[:, in_gas.columns[k]] for k in kinds}, in_gas.true_names)
    across, up = _pairings(*(in_gas.volts[:, in_gas.columns[kind]] for kind in pair))
    names = in_gas.true_names.repeat(len(across) // len(in_gas))
    peaks = step_peaks(np.column_stack([across, up]), in_gas.steps)
    unit, figures = "raw value" if model.raw else "volts", []
    for title, rows in (("Before SDS", np.arange(len(across))), ("After SDS", peaks)):
        figure, axes = new_chart(f"{title}: {len(rows):,} points", *(f"{k} {unit}" for k in pair))
        palette.scatter(axes, across[rows], up[rows], names[rows])
        axes.set(xlim=_grid_line(across)[[0, -1]], ylim=_grid_line(up)[[0, -1]])
        add_legend(axes)
        figures.append(figure)
    return figures


def pairing_plot(samples: Samples, model: TrainedModel, palette: Palette) -> Figure | None:
    """In the values that the model reads. None without two types of sensor."""
    types = _types_read(samples, model)
    if len(types) < 2:
        return None
    direct = reads_volts(model)
    values = samples.volts if direct else samples.responses
    by_type = {kind: values[:, samples.columns[kind]] for kind in types}
    if not _reads_pairings(model):
        by_type = {kind: each.mean(axis=1, keepdims=True) for kind, each in by_type.items()}
    pair = _telling_pair(by_type, samples.true_names)
    across, up = _pairings(*(by_type[kind] for kind in pair))
    xs, ys = _grid_line(across), _grid_line(up)
    answers = _answers(samples, model, pair, xs=xs, ys=ys, direct=direct)

    unit = "raw value" if model.raw else "volts" if direct else "response"
    unit = unit if _reads_pairings(model) else f"mean {unit}"
    title = "A point for each pairing" if _reads_pairings(model) else "A point for each row"
    figure, axes = new_chart(title, *(f"{kind} {unit}" for kind in pair))
    names, codes = np.unique(answers, return_inverse=True)
    tints = [_tint(palette, name) for name in names]
    codes = codes.reshape(answers.shape)
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    pixels = np.array(tints)[codes]
    axes.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="bilinear")
    for code in range(len(names)) if len(names) > 1 else ():
        axes.contour(xs, ys, _blurred(codes == code), [0.5], colors=GREY, linewidths=0.7, zorder=1)
    palette.scatter(axes, across, up, samples.true_names.repeat(len(across) // len(samples)))
    axes.grid(visible=False)
    regions = [
        Patch(facecolor=tint, edgecolor=GREY, label=f"says {class_title(name)}")
        for name, tint in zip(names, tints, strict=True)
    ]
    add_legend(axes, regions)
    return figure


def _types_read(samples: Samples, model: TrainedModel) -> list[str]:
    return [kind for kind in samples.types if kind in model.sensor_types]


def _pairings(across: Array, up: Array) -> tuple[Array, Array]:
    """Each sensor of one type with each of the other, row by row."""
    return across.repeat(up.shape[1], axis=1).ravel(), np.tile(up, across.shape[1]).ravel()


def _reads_pairings(model: TrainedModel) -> bool:
    return model.paired if isinstance(model, DirectModel) else True


def _blurred(region: Array) -> Array:
    """So that its outline does not show the grid's steps."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(region, 1, "edge"), (3, 3))
    return np.asarray(windows.mean(axis=(2, 3)))


def _telling_pair(by_type: dict[str, Array], names: Array) -> tuple[str, str]:
    """The two types in whose plane the classes lie furthest apart, for their own spread."""
    means = {kind: values.mean(axis=1) for kind, values in by_type.items()}
    classes = np.unique(names, return_inverse=True)[1]

    def overlap(pair: tuple[str, str]) -> float:  # Wilks' lambda.
        points = np.column_stack([means[kind] for kind in pair])
        sums = np.column_stack([np.bincount(classes, column) for column in points.T])
        within = points - (sums / np.bincount(classes)[:, np.newaxis])[classes]
        total = points - points.mean(axis=0)
        whole = np.linalg.det(total.T @ total)
        return float(np.linalg.det(within.T @ within) / whole) if whole > 0 else 1.0

    return min(combinations(by_type, 2), key=overlap)


def _grid_line(values: Array) -> Array:
    margin = _MARGIN * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - margin, values.max() + margin, _GRID)


def _answers(
    samples: Samples,
    model: TrainedModel,
    pair: tuple[str, str],
    *,
    xs: Array,
    ys: Array,
    direct: bool,
) -> Array:
    """The model's name for each point of the grid, with all else as in the row nearest to it."""
    anchors = samples.select(some_of(np.arange(len(samples)), _MOST_ANCHORS))
    seen = list(anchors.observations())
    values = anchors.volts if direct else anchors.responses
    x_of, y_of = (values[:, anchors.columns[kind]].mean(axis=1) for kind in pair)
    across = ((xs[:, np.newaxis] - x_of) / np.ptp(xs)) ** 2
    answers = np.empty((len(ys), len(xs)), object)
    for line, y in enumerate(ys.tolist()):
        nearest = (across + ((y - y_of) / np.ptp(ys)) ** 2).argmin(axis=1)
        for column, x in enumerate(xs.tolist()):
            point = dict(zip(pair, (x, y), strict=True))
            answers[line, column] = _answer(model, seen[nearest[column]], point, direct)
    return answers


def _answer(model: TrainedModel, near: Observation, point: dict[str, float], direct: bool) -> str:
    if direct:
        volts = {
            kind: (to,) if _reads_pairings(model) else _moved(near.volts[kind], to)
            for kind, to in point.items()
        }
        return model.estimate(Observation(near.responses, near.voted, {**near.volts, **volts})).gas
    voted = {**near.voted, **point}
    if all(voted[kind] < floor for kind, floor in model.gate_floor.items() if kind in voted):
        return NO_GAS
    responses = {kind: (response,) for kind, response in voted.items()}
    volts = {  # Clean air stays where it is in the nearest row.
        kind: (NOMINAL_SUPPLY_V * fraction_of(clean_log_g(near, kind) + r, DEFAULT_LOAD_KOHM),)
        for kind, r in voted.items()
    }
    return model.estimate(Observation(responses, voted, volts)).gas


def _moved(values: tuple[float, ...], mean: float) -> tuple[float, ...]:
    shift = mean - sum(values) / len(values)
    return tuple([value + shift for value in values])


def _tint(palette: Palette, name: str) -> tuple[float, float, float, float]:
    return to_rgba(palette.colours.get(name, GREY), 0.0 if name == UNKNOWN_GAS else 0.16)
