"""Replaces a file whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is at `path` stays until the block has ended well. Its owner and mode carry over."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)  # Process ids come round again after a power cut.
        stream = draft.open("xb")  # Follows no link, since root may write in the service's folder.
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with stream:
            _take_over(path, stream.fileno())
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


def _take_over(path: Path, draft: int) -> None:
    with suppress(OSError):  # There is no old file, or it is not ours to give away.
        old = path.stat()
        os.fchmod(draft, stat.S_IMODE(old.st_mode) & 0o777)
        os.fchown(draft, old.st_uid, old.st_gid)
