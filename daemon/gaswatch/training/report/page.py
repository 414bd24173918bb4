"""The report as one HTML file that needs nothing else and runs no script."""

import io
from base64 import b64encode
from collections.abc import Sequence
from html import escape

from matplotlib.figure import Figure

from gaswatch import __version__
from gaswatch.core.inference import TrainedModel
from gaswatch.training.card import model_card
from gaswatch.training.report.charts import convergence_chart, estimate_chart, pca_chart
from gaswatch.training.report.pairing_plot import pairing_plot
from gaswatch.training.report.scores import Table
from gaswatch.training.report.style import Palette, chart_style, class_title
from gaswatch.training.samples import Samples
from gaswatch.training.scoring import Evaluation

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2530; background: #fff;
  max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; margin: 0; }
h2 { font-size: 1.15rem; margin: 2.2rem 0 0.2rem; padding-top: 1rem;
  border-top: 1px solid #e6e9ed; }
p { margin: 0.3rem 0 0.8rem; color: #515c69; }
.warning { padding: 0.7rem 1rem; border-left: 4px solid #d55e00;
  background: #fdf1e7; color: inherit; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: 0.35rem 0.8rem; text-align: right; border-bottom: 1px solid #e6e9ed; }
th:first-child { text-align: left; padding-left: 0; }
thead th { color: #515c69; font-size: 0.85rem; white-space: normal; vertical-align: bottom; }
img { max-width: 100%; }
pre { white-space: pre-wrap; font-size: 0.85rem; background: #f5f6f8; padding: 1rem; }
</style>
"""
_PAIRING_NOTE = (
    "Each point has the colour of its true gas. The background is the model's answer, "
    "and white is unknown."
)
_SLICE_NOTE = " The other sensors are held as in the nearest row, so this is a slice of the model."
_RIGHT_RGB, _WRONG_RGB = "0 114 178", "213 94 0"


def report_page(
    model: TrainedModel,
    model_name: str,
    evaluation: Evaluation,
    samples: Samples,
    tables: Sequence[Table],
    warnings: Sequence[str],
) -> str:
    settled, seen = evaluation.select(evaluation.settled), samples.select(samples.settled)
    palette = Palette([*model.gases, *settled.true_names, *settled.names, *seen.true_names])
    with chart_style():
        charts = [
            _section(
                "Estimate against truth",
                "The line is a perfect estimate. Points beyond the axes are drawn at the edge.",
                _image(estimate_chart(settled, model, palette), "no row holds a gas of the model"),
            ),
            _section(
                "Pairing plot and decision boundary",
                _PAIRING_NOTE + _SLICE_NOTE * (len(model.sensor_types) > 2),
                _image(pairing_plot(seen, model, palette), "it needs two types of sensor"),
            ),
            _section(
                "Principal components",
                "Of these rows, with each sensor scaled to a variance of 1. The dashes mark 99 %.",
                _image(pca_chart(seen, model, palette), "it needs two sensors that vary"),
            ),
            _section(
                "PSO convergence",
                "The swarm's best loss on held-out folds in training, as it sought C and γ.",
                _image(convergence_chart(model), "this model was not tuned by a swarm"),
            ),
        ]
    return "\n".join(
        [
            f"{_HEAD}<title>Evaluation of {escape(model_name)}</title>",
            f"<h1>Evaluation of {escape(model_name)}</h1>",
            f"<p>On {len(evaluation):,} labelled rows of {escape(', '.join(samples.files))}, "
            f"through the detector of gaswatch {__version__}.</p>",
            *(f'<p class="warning"><b>Warning:</b> {escape(text)}</p>' for text in warnings),
            *(_section(table.title, table.note, _score_table(table)) for table in tables),
            _section("Confusion matrix", "Each column is an answer.", _confusion(settled)),
            *charts,
            f"<h2>The model</h2>\n<pre>{escape(model_card(model, model_name))}</pre>\n",
        ]
    )


def _section(title: str, note: str, body: str) -> str:
    return f"<h2>{escape(title)}</h2>\n<p>{escape(note)}</p>\n{body}"


def _image(figure: Figure | None, why_not: str) -> str:
    if figure is None:
        return f"<p><i>Not drawn: {why_not}.</i></p>"
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    data = b64encode(drawing.getvalue()).decode()
    return f'<img alt="The chart described above" src="data:image/svg+xml;base64,{data}">'


def _score_table(table: Table) -> str:
    rows = [(name, [f"<td>{escape(cell)}</td>" for cell in cells]) for name, *cells in table.rows]
    return _table(table.heads, rows)


def _confusion(settled: Evaluation) -> str:
    labels, counts = settled.confusion()
    rows = []
    for truth, line in zip(labels, counts, strict=True):
        if line.any():
            shares = zip(labels, line, line / line.sum(), strict=True)
            cells = [_count(count, share, answer == truth) for answer, count, share in shares]
            rows.append((class_title(truth), cells))
    return _table(["True gas", *map(class_title, labels)], rows)


def _count(count: int, share: float, right: bool) -> str:
    shade = f"{_RIGHT_RGB if right else _WRONG_RGB} / {0.08 + 0.35 * share if count else 0:.2f}"
    return f'<td style="background: rgb({shade})">{count:,}</td>'


def _table(heads: Sequence[str], rows: Sequence[tuple[str, list[str]]]) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in heads)
    body = "".join(f"<tr><th>{escape(name)}</th>{''.join(cells)}</tr>\n" for name, cells in rows)
    return f'<div class="wide"><table><thead><tr>{head}</tr></thead>\n{body}</table></div>'
