"""A detector's memory in a recording's cell."""

import math
import random

import pytest
from msgspec.structs import replace

from gaswatch.core.frames import STANDARD_CHANNELS, Layout
from gaswatch.core.memory import GasTestRecord, Memory, SensorResult, Span, StoredBaseline
from gaswatch.errors import UserError
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.checkpoints import Checkpoint, decode, encode, replay
from gaswatch.recordings.columns import ReadOptions
from gaswatch.recordings.reader import MAX_LINE_CHARS, open_recording

LAYOUT = Layout(STANDARD_CHANNELS)
CLEAN = StoredBaseline.at(-math.log(40), zeroed=True, noise=0.01)
CELL = encode(Checkpoint("start", LAYOUT, Memory({"mq4_1": CLEAN}), warm=True))


@pytest.fixture
def run(tmp_path):
    def run(cell, memory=None, **options):
        rows = [f"{2 * n},4,{cell * (n == 0)}" for n in range(20)]
        (tmp_path / "run").write_text("\n".join(["time_s,mq4_1_kohm,detector_memory", *rows, ""]))
        with open_recording(tmp_path / "run", ReadOptions(**options)) as it:
            *_, (_, events) = replay(it.layout, it, shipped_model("constant"), None, memory)
            return events[-1].alarms["ch4"], " ".join(it.notes)

    return run


def test_a_checkpoint_is_used_unless_the_user_says_otherwise(run):
    level, notes = run(CELL)
    assert (level in ("alarm", "critical"), notes) == (True, "")
    without, notes = run("")
    assert without != level
    assert "uncalibrated" in notes
    assert run(CELL, mapping={"detector_memory": "ignore"})[0] == without
    assert run(CELL, Memory())[0] == without


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(CELL[:-8], "damaged"), (CELL.lower(), "damaged"), ("é", "damaged"), ("v4_x", "newer")],
    ids=["cut", "lower case", "text", "newer"],
)
def test_a_checkpoint_that_cannot_be_read_stops_the_replay(run, cell, cause):
    with pytest.raises(UserError, match=f"line 2: detector_memory .*{cause}"):
        run(cell)


def test_years_of_calibration_fit_in_a_line():
    draw, names = random.Random(1).random, [channel.name for channel in STANDARD_CHANNELS]
    results = {name: SensorResult(draw(), draw(), draw(), "pass") for name in names}
    memory = Memory(
        dict.fromkeys(names, CLEAN),
        tuple(Span("ch4", 2500, {it: draw() for it in names}, draw(), draw()) for _ in range(40)),
        gas_tests=tuple(GasTestRecord("co", 100, results, n) for n in range(40)),
        co_minutes=tuple((6000 * draw(), 60 * draw()) for _ in range(480)),
    )
    cell = encode(Checkpoint("start", LAYOUT, memory, warm=True))
    assert len(cell) < MAX_LINE_CHARS - 1000
    assert replace(decode(cell).memory, co_minutes=()) == replace(
        memory, gas_tests=memory.gas_tests[-1:], co_minutes=()
    )
