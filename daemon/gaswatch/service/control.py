"""The daemon's local socket. Only root and the daemon's own user and group can use it."""

import fcntl
import hashlib
import logging
import os
import pwd
import socket
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import msgspec
from msgspec.structs import replace

from gaswatch.config.schema import ACCOUNT
from gaswatch.errors import NeedsConfirmationError, UserError
from gaswatch.formats.commands import (
    Calibrate,
    Command,
    Flush,
    Frames,
    GetFrames,
    GetStatus,
    NoAnswerError,
    Response,
    Snapshot,
    read_command,
)
from gaswatch.problem import Problem
from gaswatch.remedies import START_DETECTOR
from gaswatch.store import state_file

log = logging.getLogger(__name__)

SOCKET_NAME = "control.sock"
TIMEOUT_S = 10.0
_ANSWER_TAKES_S = 5.0  # A calibration waits this long for the disk.
_STRANGER_TIMEOUT_S = 0.1
_ACCEPT_AGAIN_S = 0.5
_MAX_REQUEST_BYTES = 65_536


class NotRunningError(UserError):
    pass


def ask(state_dir: Path, command: Command) -> Response:
    """Send a command to the daemon that owns the folder. A refusal raises UserError."""
    command = replace(command, expires=time.time() + TIMEOUT_S - _ANSWER_TAKES_S)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(TIMEOUT_S)
            _connect(connection, state_dir)
            connection.sendall(msgspec.msgpack.encode(command))
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as stream:
                response = msgspec.msgpack.decode(stream.read(), type=Response)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        raise NotRunningError(f"no daemon is running in {state_dir}. {START_DETECTOR}") from None
    except PermissionError:
        raise UserError(_no_permission(state_dir)) from None
    except (OSError, msgspec.DecodeError):
        raise NoAnswerError(f"the daemon in {state_dir} does not answer. See its log.") from None
    if not response.ok:
        raise (NeedsConfirmationError if response.needs_force else UserError)(response.message)
    return response


def _no_permission(state_dir: Path) -> str:
    return f"no permission for {state_dir}. Use sudo, or join the gaswatch group."


def _connect(connection: socket.socket, state_dir: Path) -> None:
    try:
        with _opened(state_dir) as folder:
            connection.connect(_address(folder))
    except OSError:
        if connection.connect_ex(_spare_address(state_dir)):
            raise
        # Anyone can take such an address, and a stranger must not be able to say that all is well.
        owners = {0, os.geteuid()}
        with suppress(OSError):
            owners.add(state_dir.stat().st_uid)
        with suppress(KeyError):
            owners.add(pwd.getpwnam(ACCOUNT).pw_uid)
        if _peer(connection)[0] not in owners:
            raise


def ask_status(state_dir: Path, round_trip: bool = False) -> Snapshot:
    """With `round_trip`, the daemon first tests that the broker delivers."""
    snapshot = ask(state_dir, GetStatus(round_trip=round_trip)).snapshot
    assert snapshot is not None
    return snapshot


def ask_frames(state_dir: Path) -> Frames:
    frames = ask(state_dir, GetFrames()).frames
    assert frames is not None
    return frames


def flush(state_dir: Path) -> None:
    """Have the daemon write all that it holds, if one is running."""
    with suppress(NotRunningError):
        ask(state_dir, Flush())


def calibrate_daemon(state_dir: Path, command: Calibrate) -> str:
    """A daemon carries on when its disk fails, so its word alone does not mean "stored"."""
    path = state_dir / state_file.FILE_NAME
    before = _file_identity(path)
    done = ask(state_dir, command).message
    if _file_identity(path) == before and not command.dry_run:
        raise UserError(
            f"the daemon uses the new calibration, but has not written {path}, so a restart "
            "would lose it. Check the disk with gaswatch doctor."
        )
    return done


def _file_identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        if path.is_file():
            return path.stat().st_ino, path.stat().st_mtime_ns
    return None


@contextmanager
def owning(state_dir: Path) -> Iterator[int]:
    """Lock the folder against other writers, and give its file descriptor."""
    state_dir.mkdir(parents=True, exist_ok=True)
    with _opened(state_dir) as folder:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"another gaswatch is using {state_dir}. Stop it, or give this one its own name "
                "and state_dir."
            ) from None
        yield folder


@contextmanager
def serving(state_dir: Path, answer: Callable[[Command], Response]) -> Iterator[Thread]:
    """Own the folder and answer commands, on the socket's own thread.

    If the folder cannot hold the socket, it gets an address outside the file system.
    """
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            address = Path(_address(stack.enter_context(owning(state_dir))))
            address.unlink(missing_ok=True)
            listener.bind(str(address))
            stack.callback(_quietly, address.unlink)
            address.chmod(0o660)
        except OSError as error:
            log.error("cannot use %s (%s)", state_dir, error.strerror)
            _quietly(lambda: listener.bind(_spare_address(state_dir)))
        stopping = Event()
        arguments = listener, stopping, state_dir, answer
        thread = Thread(target=_serve, args=arguments, name="control", daemon=True)
        if listener.getsockname():
            listener.listen()
            stack.callback(_quietly, lambda: listener.shutdown(socket.SHUT_RDWR))
            stack.callback(stopping.set)
            thread.start()
        yield thread


def _quietly(job: Callable[[], object]) -> None:
    with suppress(OSError):
        job()


def _serve(
    listener: socket.socket, stopping: Event, state_dir: Path, answer: Callable[[Command], Response]
) -> None:
    problem = Problem(log, None)
    while not stopping.is_set():
        try:
            connection, _ = listener.accept()
        except OSError as error:  # Such as a lack of file descriptors, which passes.
            if not stopping.wait(_ACCEPT_AGAIN_S):
                problem.set(f"the socket in {state_dir} cannot take commands ({error.strerror})")
            continue
        problem.clear()
        try:
            with connection:
                _answer_one(connection, state_dir, answer)
        except (OSError, ValueError, RecursionError) as error:
            log.warning("dropped a local command: %s", error)


def _answer_one(
    connection: socket.socket, state_dir: Path, answer: Callable[[Command], Response]
) -> None:
    guarded_by_folder = isinstance(connection.getsockname(), str)
    allowed = guarded_by_folder or _is_of_our_group(connection)
    connection.settimeout(TIMEOUT_S if allowed else _STRANGER_TIMEOUT_S)
    with connection.makefile("rb") as stream:
        command = read_command(msgspec.msgpack.decode(stream.read(_MAX_REQUEST_BYTES)), "local")
    refusal = Response(command.id, ok=False, message=_no_permission(state_dir))
    connection.sendall(msgspec.msgpack.encode(answer(command) if allowed else refusal))


def _peer(connection: socket.socket) -> tuple[int, int]:
    """The user and group at the other end."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    _, user, group = struct.unpack("iII", credentials)
    return user, group


def _is_of_our_group(connection: socket.socket) -> bool:
    """Those whom the socket's mode would let in, if it had one."""
    user, group = _peer(connection)
    groups = [group]
    with suppress(KeyError):
        groups = os.getgrouplist(pwd.getpwuid(user).pw_name, group)
    return user in (0, os.geteuid()) or os.getegid() in groups


def _spare_address(state_dir: Path) -> bytes:
    digest = hashlib.sha256(os.fsencode(os.path.realpath(state_dir))).hexdigest()
    return f"\0gaswatch-{digest}".encode()


@contextmanager
def _opened(state_dir: Path) -> Iterator[int]:
    folder = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield folder
    finally:
        os.close(folder)


def _address(folder: int) -> str:
    """A socket's path may only be 107 bytes long. This one is short wherever the folder is."""
    return f"/proc/self/fd/{folder}/{SOCKET_NAME}"
