"""Puts a backup in place. The machine and the given config decide where; the backup never does."""

import os
import pwd
import shutil
import sqlite3
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from gaswatch.backup import archive
from gaswatch.backup.archive import CONFIG, HISTORY, NAMED_FILES, STATE, URLS, NamedFile
from gaswatch.backup.config_text import secrets_in, valid_part
from gaswatch.backup.services import enable_services
from gaswatch.config import schema as configs
from gaswatch.config.editing import Key, with_values
from gaswatch.config.schema import ACCOUNT, Config, load_config
from gaswatch.core.memory import Memory
from gaswatch.errors import UserError
from gaswatch.files import replacing, require_apart
from gaswatch.formats.timestamps import iso_time
from gaswatch.notify import settings as notify_settings
from gaswatch.remedies import STOP_DETECTOR
from gaswatch.service import control
from gaswatch.store import history_file, state_file


class _Access(NamedTuple):
    user: int
    group: int
    mode: int

    def give(self, descriptor: int) -> None:
        with suppress(PermissionError):  # Only root can give a file away.
            os.fchown(descriptor, self.user, self.group)
        os.fchmod(descriptor, self.mode)


def restore(path: Path, config_path: Path) -> list[str]:
    """Returns what the user should know. If it raises, the detector is as it was."""
    require_apart(config_path, [path])
    if config_path.is_dir():
        raise UserError(f"{config_path} is a folder. Give --config the name of a file in it.")
    with TemporaryDirectory(prefix="gaswatch-") as temporary:
        manifest = archive.unpack(path, Path(temporary))
        return _Restore(Path(temporary), manifest, config_path.absolute()).carry_out()


class _Restore:
    def __init__(self, unpacked: Path, manifest: archive.Manifest, config_path: Path) -> None:
        self._unpacked, self._manifest, self._config_path = unpacked, manifest, config_path
        self._folder = config_path.parent
        self._notes: list[str] = []
        self._values: dict[Key, object] = {}
        """What has to change in the backup's config."""
        self._files: dict[Path, tuple[Path, _Access]] = {}
        """For each file to write, its source."""
        self._saved = load_config(unpacked / CONFIG)
        self._old: Config | None = None
        self._old_is_whole = True
        if config_path.exists():
            try:
                self._old = load_config(config_path)
            except UserError:
                self._old, self._old_is_whole = valid_part(config_path, unpacked), False
                self._notes.append(f"{config_path} was not valid. Check what its copy still holds.")
        self._installed = self._folder.resolve() == configs.CONFIG_DIR.resolve()
        self._state_dir = self._choose_state_dir()
        self._service = self._service_owner()
        user, group = _owner_of(self._folder)
        self._public = _Access(user, group, 0o644)
        self._secret = _Access(user, self._service[1], 0o600 if user == self._service[0] else 0o640)

    def carry_out(self) -> list[str]:
        self._plan_config()
        self._require_stopped()
        _make_folder(self._folder, self._public._replace(mode=0o755))
        _make_folder(self._state_dir, _Access(*self._service, 0o750))
        with control.owning(self._state_dir):  # No daemon can start meanwhile.
            self._plan_state()
            # The config goes last, so that it never names a file that is not there yet.
            self._files[self._config_path] = self._files.pop(self._config_path)
            kept = _put_in_place(self._files)
        manifest = self._manifest
        return [
            f"Restored {manifest.name}, as it was at {iso_time(manifest.time)}, "
            f"to {self._config_path} and {self._state_dir}.",
            *(f"What was there before is kept as {path}" for path in kept),
            *self._notes,
            *(enable_services(self._config_path, manifest) if self._installed else ()),
        ]

    def _choose_state_dir(self) -> Path:
        if self._old and (self._old_is_whole or self._old.state_dir):
            return self._here(self._old.state_path)
        if self._installed:  # The one folder that its systemd unit may write in.
            return configs.STATE_ROOT / self._config_path.stem
        return self._folder / f"{self._config_path.stem}-state"

    def _service_owner(self) -> tuple[int, int]:
        if not (self._installed and os.geteuid() == 0):
            return _owner_of(self._state_dir)
        try:
            account = pwd.getpwnam(ACCOUNT)
        except KeyError:
            raise UserError(
                f"there is no user {ACCOUNT} to give the files to. Run gaswatch install first."
            ) from None
        return account.pw_uid, account.pw_gid

    def _require_stopped(self) -> None:
        """A running daemon would go on with the calibration it has, and write that back."""
        with suppress(control.NotRunningError):
            control.ask_status(self._state_dir)
            how = (
                f" with: {STOP_DETECTOR.replace('NAME', self._config_path.stem)}" * self._installed
            )
            raise UserError(
                f"a daemon is running in {self._state_dir}, so nothing was changed. Stop it{how}, "
                "restore, and start it again."
            )

    def _plan_config(self) -> None:
        saved, old, name = self._saved, self._old, self._manifest.name
        if saved.name != name:
            self._values["name",] = name
        if old and self._old_is_whole and old.name != name:
            self._notes.append(
                f"The detector was {old.name}, and is now {name}. If these are not {name}'s "
                "sensors, run gaswatch calibrate replace for each."
            )
        state_dir = self._here(Path(saved.state_dir)) if saved.state_dir else None
        if (state_dir or configs.STATE_ROOT / name) != self._state_dir:
            self._set_path(("state_dir",), self._state_dir)
        secrets = (secrets_in(old) if old else {}) | secrets_in(saved)
        self._values |= {key: it for key, it in secrets.items() if key not in secrets_in(saved)}
        for key in ("urls", "heartbeat_url"):
            if f"notify.{key}" in self._manifest.left_out and ("notify", key) not in secrets:
                self._notes.append(f"notify.{key} is a secret that was left out. Set it again.")
        if old and old.mqtt.address == saved.mqtt.address:
            self._keep_login(old)
        for file in NAMED_FILES:
            if file.member in self._manifest.members:
                self._plan_file(file)
            else:
                self._plan_without(file)
        source = self._unpacked / CONFIG
        source.write_bytes(with_values(source.read_bytes(), self._values))
        load_config(source)
        access = self._secret if secrets else self._public
        if old and self._old_is_whole and (secrets_in(old) or not secrets):
            found = self._config_path.stat()
            access = _Access(found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode) & 0o777)
        self._files[self._config_path] = source, access

    def _keep_login(self, old: Config) -> None:
        """The broker may have come to need one since the backup was made."""
        for public, secret in (("username", "password_file"), ("cert_file", "key_file")):
            if getattr(old.mqtt, secret) and not getattr(self._saved.mqtt, secret):
                for key in (public, secret):
                    value = getattr(old.mqtt, key)
                    is_path = key in configs.PATH_KEYS
                    self._values["mqtt", key] = str(self._here(Path(value))) if is_path else value

    def _plan_file(self, file: NamedFile) -> None:
        """None is ever replaced, since another detector may share it. An equal one is used."""
        source, named = self._unpacked / file.member, self._named(file, self._saved)
        content = source.read_bytes()
        known = [named, self._named(file, self._old)]
        place = next((path for path in known if path and _holds(path, content)), None)
        if place is None:
            free = (
                it for it in self._places(file) if _holds(it, content) or not os.path.lexists(it)
            )
            place = next(free)
        if not place.exists():
            secret = archive.is_secret(file, content)
            self._files[place] = source, self._secret if secret else self._public
        if place != (named or notify_settings.URLS_FILE):
            self._set_path(file.key, place)

    def _places(self, file: NamedFile) -> Iterator[Path]:
        member = Path(file.member)
        stem = member.stem if file is URLS else f"{self._config_path.stem}-{member.stem}"
        yield self._folder / f"{stem}{member.suffix}"
        yield from (self._folder / f"{stem}-{n}{member.suffix}" for n in count(2))

    def _plan_without(self, file: NamedFile) -> None:
        """A secret that the backup lacks is taken from the config that it replaces."""
        named, old = self._named(file, self._saved), self._named(file, self._old)
        key = ".".join(file.key)
        if old and old != named and (named or file is URLS):
            self._set_path(file.key, old)
        needed = (old or named) if named else None
        if file is URLS and key in self._manifest.left_out:
            needed = old or named or notify_settings.URLS_FILE
        if needed and not os.access(needed, os.F_OK):
            self._notes.append(f"The backup does not hold {key}. Put that file at {needed}")

    def _named(self, file: NamedFile, config: Config | None) -> Path | None:
        path = file.path_in(config) if config else None
        return self._here(path) if path else None

    def _here(self, path: Path) -> Path:
        """Where a path leads from the given config, if it was read in the temporary folder."""
        inside = path.is_relative_to(self._unpacked)
        return self._folder / path.relative_to(self._unpacked) if inside else path

    def _set_path(self, key: Key, path: Path) -> None:
        self._values[key] = path.name if path.parent == self._folder else str(path)

    def _plan_state(self) -> None:
        access, members = _Access(*self._service, 0o640), self._manifest.members
        if STATE in members:
            self._bring_state_up_to_date(source := self._unpacked / STATE)
            for path in (first := self._state_dir / STATE, state_file.spare_of(first)):
                self._files[path] = source, access
        history, source = self._state_dir / HISTORY, self._unpacked / HISTORY
        if HISTORY in members and _continues(history, source):
            self._notes.append("The history here goes on from the backup's, so it stays.")
        elif HISTORY in members:
            self._files[history] = source, access

    def _bring_state_up_to_date(self, source: Path) -> None:
        """The backup knows the sensors. Only this detector knows the air, and faults since."""
        saved, now = state_file.load_memory(source), Memory()
        with suppress(UserError):
            now = state_file.sound_memory(self._state_dir)
        memory = replace(
            now,
            baselines=saved.baselines,
            spans=saved.spans,
            gas_tests=saved.gas_tests,
            run_s=saved.run_s,
            moment=None,
            lasting_faults=saved.lasting_faults | now.lasting_faults,
        )
        state_file.save_memory(source, memory)


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size == len(content):
            return path.read_bytes() == content
    return False


def _continues(history: Path, saved: Path) -> bool:
    """Whether `history` is sound, and has the last minute and the last event of `saved`."""
    with (
        suppress(UserError, OSError, sqlite3.Error),
        history_file.reading_history(history) as here,
        history_file.reading_history(saved) as there,
    ):
        archive.require_sound(here, history)
        for rows in ("rowid, time, volts FROM minutes", "rowid, time, payload FROM events"):
            for last in there.execute(f"SELECT {rows} ORDER BY rowid DESC LIMIT 1").fetchall():
                if here.execute(f"SELECT {rows} WHERE rowid = ?", last[:1]).fetchall() != [last]:
                    return False
        return True
    return False


def _owner_of(path: Path) -> tuple[int, int]:
    """Of the folder, or else of the nearest one above it. Others than root own what they make."""
    if os.geteuid():
        return os.geteuid(), path.stat().st_gid if path.exists() else os.getegid()
    found = next(folder for folder in (path, *path.parents) if folder.exists()).stat()
    return found.st_uid, found.st_gid


def _make_folder(folder: Path, access: _Access) -> None:
    if not folder.exists():
        _make_folder(folder.parent, _Access(*_owner_of(folder.parent), 0o755))
        folder.mkdir()
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            access.give(descriptor)
        finally:
            os.close(descriptor)


def _put_in_place(files: dict[Path, tuple[Path, _Access]]) -> list[Path]:
    """All of them or none. Returns the new names of the files that were in the way.

    If this is killed, each file is the old one or the new one, and another restore completes it.
    """
    drafts = {path: path.with_name(f".{path.name}.restoring") for path in files}
    ending, kept = f".before-restore-{time.time_ns()}", []
    with ExitStack() as tidy, ExitStack() as undo:
        for path, (source, access) in files.items():
            tidy.callback(drafts[path].unlink, missing_ok=True)
            with source.open("rb") as content, replacing(drafts[path], private=True) as stream:
                access.give(stream.fileno())
                shutil.copyfileobj(content, stream)
        for path, draft in drafts.items():
            if os.path.lexists(f"{path}-journal"):  # SQLite would apply it to the new history.
                for suffix in ("", "-journal"):
                    old, new = Path(f"{path}{suffix}"), Path(f"{path}{ending}{suffix}")
                    if os.path.lexists(old):
                        kept.append(old.rename(new))
                        undo.callback(new.replace, old)
            if os.path.lexists(path):  # It gets a second name, so its own is never without a file.
                os.link(path, former := Path(f"{path}{ending}"), follow_symlinks=False)
                kept.append(former)
                undo.callback(former.unlink, missing_ok=True)  # Renaming leaves it if both are one.
                undo.callback(former.replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
            draft.rename(path)
        undo.pop_all()
    os.sync()
    return kept
