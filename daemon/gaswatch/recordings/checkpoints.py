"""A detector's memory in a recording, so that a replay goes on from where the detector was."""

import base64
import dataclasses
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from statistics import median
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core import playback
from gaswatch.core.alarms.settings import Settings
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.conditioning.usual_air import SAMPLES_A_DAY
from gaswatch.core.detector import Detector
from gaswatch.core.events import CalibrationChange, Event
from gaswatch.core.frames import Frame, Layout
from gaswatch.core.heaters import sending_cool_phase, sends_cool_phase
from gaswatch.core.memory import Memory, StoredBaseline
from gaswatch.core.model import Model
from gaswatch.core.physics import across_load
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.formats.old_memory import format_2_to_3, format_3_to_4

COLUMN = "detector_memory"
_MIGRATIONS = (format_2_to_3, format_3_to_4)
"""Of its memory. The first leads from version 1 to 2."""
FORMAT_VERSION = len(_MIGRATIONS) + 1
_MOST_BYTES = 1_000_000
_REMEDY = f"Export the frames again, or do without their calibration: --map {COLUMN}=ignore"

Cause = Literal["start", "calibration", "minute"]
"""A replay makes a new detector at a `start`, and keeps the one it has at a `calibration`."""


class Checkpoint(Struct, frozen=True):
    """The detector just before a frame."""

    cause: Cause
    layout: Layout
    memory: Memory
    warm: bool


class CheckpointRow(Row, frozen=True):
    checkpoint: Checkpoint | None = None


def encode(checkpoint: Checkpoint) -> str:
    """Text that needs no quotes and is no formula. What cannot change a reading is left out."""
    memory = checkpoint.memory
    tests = {
        (it.gas, not it.ppm, *((key, own.outcome) for key, own in it.results.items())): it
        for it in memory.gas_tests
    }.values()
    memory = replace(
        memory,
        baselines={key: _in_brief(air) for key, air in memory.baselines.items()},
        # A detector that ran on would soon have the same, and it is most of a checkpoint's size.
        moment=memory.moment if checkpoint.cause == "start" else None,
        gas_tests=tuple(sorted(tests, key=lambda it: it.run_s)),
        co_minutes=tuple((round(ppm_s, 1), round(s, 1)) for ppm_s, s in memory.co_minutes),
    )
    packed = zlib.compress(msgspec.json.encode(replace(checkpoint, memory=memory)))
    return f"v{FORMAT_VERSION}_{base64.urlsafe_b64encode(packed).decode()}"


def _in_brief(air: StoredBaseline) -> StoredBaseline:
    """For the hours that a replay covers, all that counts of the older samples is their median."""
    older, last_day = air.quiet_air[:-SAMPLES_A_DAY], air.quiet_air[-SAMPLES_A_DAY:]
    if len(older) <= len(last_day):
        return air
    return replace(air, quiet_air=(median(air.quiet_air),) * len(older) + last_day)


def decode(text: str) -> Checkpoint:
    prefix, _, packed = text.strip().partition("_")
    numbered = re.fullmatch(r"v([0-9]{1,9})", prefix)
    version = int(numbered[1]) if numbered else FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise UserError("is from a newer gaswatch. Upgrade gaswatch")
    try:
        unpacker = zlib.decompressobj()
        data = unpacker.decompress(base64.urlsafe_b64decode(packed), _MOST_BYTES)
        if unpacker.eof:  # Only then has the checksum been checked.
            fields = msgspec.json.decode(data)
            for migrate in _MIGRATIONS[version - 1 :]:
                fields["memory"] = migrate(fields["memory"])
            return msgspec.convert(fields, Checkpoint)
    except (ValueError, zlib.error, RecursionError, AttributeError, LookupError, TypeError):
        pass
    raise UserError(f"is damaged. {_REMEDY}")


def replay(
    layout: Layout,
    rows: Iterable[Row],
    model: Model,
    settings: Settings | None = None,
    memory: Memory | None = None,
    *,
    warm: bool = False,
) -> Iterator[tuple[Row, list[Event]]]:
    """As `playback.replay`, but the rows' checkpoints are used unless a `memory` is given."""
    starts = 0

    def stretch_of(row: Row) -> int:
        nonlocal starts
        if memory is None and isinstance(row, CheckpointRow) and row.checkpoint:
            starts += row.checkpoint.cause == "start" or not starts
        return starts

    for number, stretch in groupby(rows, stretch_of):
        if number:
            yield from _resume(layout, stretch, model, settings)
        else:
            yield from playback.replay(layout, stretch, model, settings, memory, warm=warm)


def _resume(
    layout: Layout, rows: Iterable[Row], model: Model, settings: Settings | None
) -> Iterator[tuple[Row, list[Event]]]:
    detector: Detector | None = None
    for row in rows:
        if isinstance(row, CheckpointRow) and (checkpoint := row.checkpoint):
            if detector is None:
                board = _as_built(layout, checkpoint.layout)
                detector = Detector(board, model, settings, checkpoint.memory, warm=checkpoint.warm)
            else:
                detector.adopt(_Recalled("zero", memory=checkpoint.memory))
            detector.wall_time = checkpoint.memory.time
        assert detector
        yield row, detector.feed(_across_loads(row.frame, layout, detector.layout))


class _Recalled(Calibration, frozen=True):
    """Any calibration, given by its result."""

    memory: Memory = msgspec.field(default_factory=Memory)

    def apply(
        self, memory: Memory, time_s: float = 0.0, date: float | None = None
    ) -> tuple[Memory, CalibrationChange]:
        return self.memory, super().apply(memory, time_s, date)[1]


def _as_built(recorded: Layout, board: Layout) -> Layout:
    """The recording's sensors, with what its columns cannot say: loads, ADC, fuel and maker."""
    known = {channel.name: channel for channel in board.channels}
    channels = tuple(known.get(channel.name, channel) for channel in recorded.channels)
    built = dataclasses.replace(board, channels=channels, heater=recorded.heater, raw=recorded.raw)
    return sending_cool_phase(built) if sends_cool_phase(recorded) else built


def _across_loads(frame: Frame, recorded: Layout, board: Layout) -> Frame:
    """Recordings have volts across 10 kΩ, but rails and noise are those of the real load."""
    loads = ([channel.load_kohm for channel in it.channels] for it in (recorded, board))
    values = tuple(map(across_load, frame.values, *loads))
    return frame if recorded.raw else replace(frame, values=values)
