"""Two types of sensor against each other, over the regions in which a model names each gas."""

from itertools import combinations

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.direct import DirectModel
from gaswatch.core.model import NO_GAS, UNKNOWN_GAS, Observation
from gaswatch.training.report.style import GREY, Palette, some_of
from gaswatch.training.samples import Samples

_GRID = 120
_MARGIN = 0.08
_MOST_ANCHORS = 1500


def pairing_plot(samples: Samples, model: TrainedModel, palette: Palette) -> Figure | None:
    """In the values that the model reads. None without two types of sensor."""
    types = [kind for kind in samples.types if kind in model.sensor_types]
    if len(types) < 2:
        return None
    direct = isinstance(model, DirectModel)
    values = samples.volts if direct else samples.responses
    by_type = {kind: values[:, samples.columns[kind]] for kind in types}
    if not _reads_pairings(model):
        by_type = {kind: each.mean(axis=1, keepdims=True) for kind, each in by_type.items()}
    pair = _telling_pair(by_type, samples.true_names)
    across, up = (by_type[kind] for kind in pair)
    xs, ys = _grid_line(across), _grid_line(up)
    answers = _answers(samples, model, pair, xs, ys, direct)

    figure = Figure((8.4, 5.6), layout="constrained")
    axes = figure.add_subplot()
    names, codes = np.unique(answers, return_inverse=True)
    tints = np.array([_tint(palette, name) for name in names])
    codes = codes.reshape(answers.shape)
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    axes.imshow(
        tints[codes], origin="lower", extent=extent, aspect="auto", interpolation="bilinear"
    )
    for code in range(len(names)) if len(names) > 1 else ():
        axes.contour(xs, ys, _blurred(codes == code), [0.5], colors=GREY, linewidths=0.7, zorder=1)
    pairings = across.shape[1] * up.shape[1]
    palette.scatter(
        axes,
        across.repeat(up.shape[1], axis=1).ravel(),
        np.tile(up, across.shape[1]).ravel(),
        samples.true_names.repeat(pairings),
    )
    unit = "raw value" if model.raw else "volts" if direct else "response, ln(R_air / R)"
    unit = unit if _reads_pairings(model) else f"mean {unit}"
    axes.set_title("A point for each pairing" if _reads_pairings(model) else "A point for each row")
    axes.set(xlabel=f"{pair[0]} {unit}", ylabel=f"{pair[1]} {unit}")
    axes.grid(visible=False)
    figure.legend(loc="outside right upper", markerscale=1.6)
    return figure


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
    samples: Samples, model: TrainedModel, pair: tuple[str, str], xs: Array, ys: Array, direct: bool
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
    volts = {kind: each[:1] for kind, each in near.volts.items()}
    return model.estimate(Observation(responses, voted, volts)).gas


def _moved(values: tuple[float, ...], mean: float) -> tuple[float, ...]:
    shift = mean - sum(values) / len(values)
    return tuple([value + shift for value in values])


def _tint(palette: Palette, name: str) -> tuple[float, float, float, float]:
    return to_rgba(palette.colours.get(name, GREY), 0.0 if name == UNKNOWN_GAS else 0.16)
