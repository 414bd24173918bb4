"""What a detector is in the middle of: its waits, its last samples, a rise that it is following.

A brief restart takes all of this up again, and so is no more than a gap between two frames. After a
longer one it means nothing, and only the rest of `Memory` counts. Nothing here needs a migration:
a moment that does not fit is passed over.
"""

from zlib import crc32

import msgspec
from msgspec import Struct

from gaswatch.core.alarm_set import AlarmsMoment
from gaswatch.core.assessment.assessor import AssessorMoment
from gaswatch.core.conditioning.conditioner import BoardMoment
from gaswatch.core.fault_list import FaultList, UnwatchedShare
from gaswatch.core.frames import Frame

_BRIEF_S = 300.0  # A Pi reboots in less, and no air is much changed by then.
_VERSION = 1
"""Raise it when a field of any part changes its meaning."""
_CHECKSUM_BYTES = 4


class Moment(Struct, gc=False, kw_only=True):
    setup: str
    """The sensors and the gases that it is for."""
    wall_time: float | None
    """The date of the last frame."""
    pace_s: float
    board: BoardMoment
    assessor: AssessorMoment
    alarms: AlarmsMoment
    faults: FaultList
    unwatched: UnwatchedShare

    def pack(self) -> bytes:
        content = msgspec.msgpack.encode(self)
        return _checksum(content) + content

    def brief_gap_s(self, frame: Frame, wall_time: float | None, interval_s: float) -> float | None:
        """The time from this moment to `frame`, if that is known and brief.

        The board's time with power and the date can each show it. Neither may say otherwise.
        `interval_s` is the board's usual time between frames.
        """
        gaps_s = []
        powered_s = self.board.surroundings.powered_s
        if frame.powered_s is not None and powered_s is not None:
            gaps_s.append(frame.powered_s - powered_s)
        if wall_time is not None and self.wall_time is not None:
            gaps_s.append(wall_time - self.wall_time)
        if not gaps_s or not all(0 <= gap_s <= _BRIEF_S + self.pace_s for gap_s in gaps_s):
            return None
        # A date is only as good as the clock, and a board sends no quicker for a restart.
        return max(gaps_s[0], min(self.pace_s, interval_s))


def unpack(packed: bytes | None, setup: str) -> Moment | None:
    """None unless there is a whole moment, of this version and for this `setup`."""
    if packed is None:
        return None
    checksum, content = packed[:_CHECKSUM_BYTES], packed[_CHECKSUM_BYTES:]
    if checksum != _checksum(content):
        return None
    try:
        moment = msgspec.msgpack.decode(content, type=Moment)
    except msgspec.DecodeError:
        return None
    return moment if moment.setup == setup else None


def _checksum(content: bytes) -> bytes:
    """It covers the version too."""
    return crc32(content, _VERSION).to_bytes(_CHECKSUM_BYTES)
