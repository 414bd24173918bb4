"""Small recordings, models and observations for the tests of training and inference."""

import math

import numpy as np

from gaswatch.core.frames import STANDARD_CHANNELS, Layout
from gaswatch.core.model import Observation
from gaswatch.core.physics import fraction_of
from gaswatch.recordings.reader import open_recording
from gaswatch.recordings.writer import RecordingWriter
from gaswatch.simulation.scenarios import GASES
from gaswatch.training.options import Tuning
from gaswatch.training.samples import source_names
from gaswatch.training.scoring import Answers

QUICK = Tuning("pso", folds=3, particles=4, iterations=2)
_AIR_LEVELS = {"mq4": -3.5, "mq7": -4.5}


def write_rows(path, rows, heater="constant"):
    with path.open("w", encoding="utf-8") as stream:
        writer = RecordingWriter(
            stream, Layout(STANDARD_CHANNELS, heater), GASES, ("group", "trial")
        )
        for row in rows:
            writer.write(row)
    return path


def evaluate(paths, model, *, warm=False):
    answers = Answers(model.gases, None, warm)
    for path, source in zip(paths, source_names(paths), strict=True):
        with open_recording(path) as recording:
            answers.add(
                model, recording.layout, recording, labels=len(recording.gases), source=source
            )
    return answers.evaluation()


def evaluate_rows(layout, rows, model, memory=None, *, warm=False):
    """Any row with a truth is scored."""
    answers = Answers(model.gases, memory, warm)
    answers.add(model, layout, rows, labels=1, source="")
    return answers.evaluation()


def seeing(**responses):
    """An observation. A number stands for three sensors that agree; a tuple lists them."""
    rows = {kind: r if isinstance(r, tuple) else (r,) * 3 for kind, r in responses.items()}
    return Observation(
        rows,
        {kind: sorted(row)[len(row) // 2] for kind, row in rows.items()},
        {
            kind: tuple(5 * fraction_of(_AIR_LEVELS[kind] + response, 10) for response in row)
            for kind, row in rows.items()
        },
    )


def on_curves(model, **ppm):
    """What a board that is just like the model's curves sees in these gases."""
    return seeing(
        **{
            kind: model.curves[gas][kind].response(ppm.get(gas, 0))
            for gas, kind in model.main_type.items()
        }
    )


def lone_sensor_log_g(ppm, celsius=20.0, percent=60.0):
    """A made-up sensor, whose resistance in gas depends on the water in the air."""
    water = percent / 60 * math.exp(0.06 * (celsius - 20))
    return -4.5 + 0.4 * math.log1p(ppm / 300) + 0.35 * math.log(water)


def write_decays(path, climates=((20, 60),), *, air=0.0, part=0.0, weather=True, clean_rows=60):
    """One MQ-4 beside a reference instrument: in each climate, clean air and then a slow fall.

    `air` moves its log_g in clean air alone, and `part` moves it everywhere.
    """
    random = np.random.default_rng(0)
    lines = ["time_s,mq4_1_kohm,ch4_ppm" + ",temperature_c,humidity_pct" * weather]
    for climate in climates:
        for ppm in [0] * clean_rows + np.geomspace(8000, 400, 150).round().tolist():
            log_g = lone_sensor_log_g(ppm, *climate) + part + air * (not ppm)
            kohm = math.exp(-log_g + random.normal(0, 0.003))
            lines.append(",".join(map(str, [12 * len(lines), kohm, ppm, *climate * weather])))
    path.write_text("\n".join(lines) + "\n")
    return path
