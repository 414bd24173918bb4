"""Recorded rows through the same pipeline as live frames."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.conditioning.conditioner import Conditioner, start_of
from gaswatch.core.conditioning.gauge import SensorCalibration
from gaswatch.core.conditioning.pace import Clock
from gaswatch.core.detector import Detector
from gaswatch.core.events import Event
from gaswatch.core.frames import FRAME_INTERVAL_S, Frame, Layout
from gaswatch.core.memory import Memory, memory_key
from gaswatch.core.model import Model, Observation


class Row(Struct, frozen=True):
    frame: Frame
    truth: Mapping[str, float] = {}
    """The true ppm of each gas for which it is known."""
    trial: str | None = None
    group: str | None = None
    wall_time: float | None = None
    """Seconds since 1970, where the recording has dates."""

    @property
    def run(self) -> tuple[str | None, str | None]:
        """Rows of one run share this. Two groups may use the same names for their trials."""
        return self.trial, self.trial and self.group


def trials(rows: Iterable[Row]) -> Iterator[tuple[bool, Iterator[Row]]]:
    """Each run of rows, and whether it is a trial: one that starts warm and in clean air."""
    for (trial, _), run in groupby(rows, attrgetter("run")):
        yield trial is not None, run


class EndToEndClock:
    """One time line from 0 for a recording's runs, each a frame's interval after the last."""

    def __init__(self) -> None:
        self._previous: Row | None = None
        self._shift_s = 0.0

    def time_of(self, row: Row) -> float:
        previous, self._previous = self._previous, row
        if previous is None:
            self._shift_s = -row.frame.time_s
        elif row.run != previous.run:
            self._shift_s += previous.frame.time_s + FRAME_INTERVAL_S - row.frame.time_s
        return row.frame.time_s + self._shift_s


def replay(
    layout: Layout,
    rows: Iterable[Row],
    model: Model,
    settings: Settings | None = None,
    memory: Memory | None = None,
    *,
    warm: bool = False,
) -> Iterator[tuple[Row, list[Event]]]:
    """Each row with the events that it gives, of which the last is its state."""
    for is_trial, run in trials(rows):
        detector = Detector(layout, model, settings, memory, warm=warm, starts_clean=is_trial)
        for row in run:
            yield row, detector.feed(row.frame)


def observe(
    layout: Layout, rows: Iterable[Row], *, warm: bool = False
) -> Iterator[tuple[Row, Observation]]:
    """What a model would be shown for each labelled row, on either side of the gate."""
    kinds = layout.indices_by_type()
    ungated = SensorCalibration(gate_floor=0.0)
    calibrations = {memory_key(channel, layout.heater): ungated for channel in layout.channels}
    for is_trial, run in trials(rows):
        start = start_of(warm=warm, starts_clean=is_trial)
        conditioner = Conditioner(layout, Memory(), calibrations, in_use=kinds, start=start)
        clock = Clock()
        for row in run:
            step = clock.step_to(row.frame.time_s, layout.silence_s)
            board = conditioner.update(row.frame, step)
            if row.truth and not board.warm_up_left_s and not board.blind:
                yield row, board.observation()
