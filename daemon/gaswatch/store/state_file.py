"""A detector's baselines, calibration and alarms on disk."""

from pathlib import Path

from gaswatch.core.memory import Memory
from gaswatch.formats.old_memory import format_1_to_2, format_2_to_3, format_3_to_4
from gaswatch.store.json_file import JsonFormat
from gaswatch.store.versions import DamagedError

FILE_NAME = "state.json"
MAX_BYTES = 1_000_000


FORMAT = JsonFormat(
    Memory, "memory", migrations=[format_1_to_2, format_2_to_3, format_3_to_4], most_bytes=MAX_BYTES
)


def load_memory(path: Path) -> Memory:
    """An empty memory if there is no file yet."""
    return FORMAT.load(path) or Memory()


def spare_of(path: Path) -> Path:
    return path.with_suffix(".spare")


def save_memory(path: Path, memory: Memory) -> None:
    """Twice, because a detector that loses its baselines in a leak takes the leak for clean air."""
    for copy in (path, spare_of(path)):
        FORMAT.save(copy, memory)


def sound_copy(state_dir: Path) -> Path | None:
    """The state file, or its spare where the daemon would take that."""
    first = state_dir / FILE_NAME
    copies = [path for path in (first, spare_of(first)) if path.exists()]
    for path in copies:
        try:
            load_memory(path)
        except DamagedError:
            if path == copies[-1]:
                raise
        else:
            return path
    return None


def sound_memory(state_dir: Path) -> Memory:
    path = sound_copy(state_dir)
    return load_memory(path) if path else Memory()
