"""Hands a calibration to the daemon, or stores it for a daemon that is not running."""

import os
from contextlib import suppress
from pathlib import Path

from gaswatch.core.memory import Calibration, Memory
from gaswatch.errors import UserError
from gaswatch.formats import memory_file
from gaswatch.formats.commands import Command
from gaswatch.service import control


def present_memory(state_dir: Path) -> Memory:
    with suppress(control.NotRunningError):
        control.ask(state_dir, Command("flush"))
    return memory_file.load_memory(state_dir / memory_file.FILE_NAME)


def calibrate_daemon(state_dir: Path, command: Command) -> str:
    """A daemon carries on when its disk fails, so its word alone does not mean "stored"."""
    path = state_dir / memory_file.FILE_NAME
    before = _edition(path)
    done = control.ask(state_dir, command).message
    if _edition(path) == before:
        raise UserError(
            f"the daemon uses the new calibration, but has not written {path}, so a restart "
            "would lose it. Check the disk with gaswatch doctor."
        )
    return done


def _edition(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        if path.is_file():
            return path.stat().st_ino, path.stat().st_mtime_ns
    return None


def hand_over(state_dir: Path, calibration: Calibration) -> str:
    """Returns what was done, in words."""
    with suppress(control.NotRunningError):
        return calibrate_daemon(state_dir, Command("calibrate", measured=calibration))
    path = state_dir / memory_file.FILE_NAME
    with control.owning(state_dir):
        memory, change = calibration.apply(memory_file.load_memory(path), 0.0)
        memory_file.save_memory(path, memory)
        # Under sudo a first file would be root's, and the service might not be able to read it.
        owner = state_dir.stat()
        with suppress(PermissionError):
            os.lchown(path, owner.st_uid, owner.st_gid)
    return f"{change.summary}; the daemon will use that when it starts"
