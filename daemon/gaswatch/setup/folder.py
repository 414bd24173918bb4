"""The folder of configs: what its detectors use already, and adding one more."""

import os
import re
import socket
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

import msgspec

from gaswatch.config.editing import Key, with_values
from gaswatch.config.schema import (
    ACCOUNT,
    AUTO_PORT,
    CONFIG_DIR,
    STATE_ROOT,
    Config,
    MqttConfig,
)
from gaswatch.errors import UserError
from gaswatch.install.host import Host
from gaswatch.install.options import installed_detectors, password_path, require_service_name
from gaswatch.notify import settings
from gaswatch.setup.devices import Device
from gaswatch.sources import ports
from gaswatch.sources.kernel_devices import identity
from gaswatch.store import port_file

SERIAL_LINKS = Path("/dev/serial")

_HEAD = b"# Written by gaswatch setup. docs/configuration.md lists every key.\n"


class Folder:
    """The installed services read CONFIG_DIR. Any other also holds its detectors' data."""

    def __init__(self, host: Host, folder: Path | None, redo: str | None) -> None:
        self._host, self._redo = host, redo
        self._folder = folder.resolve() if folder else CONFIG_DIR
        self.path, self.is_installed = host.path(self._folder), self._folder == CONFIG_DIR
        nearest = next(it for it in (self.path, *self.path.parents) if it.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise UserError(
                f"no config can be written in {self.path}. Run this with sudo, or give --folder "
                "DIR for a folder of your own."
            )
        self._all = installed_detectors(host, self._folder)
        if redo is not None and redo not in self._all:
            names = ", ".join(self._all) or "none"
            raise UserError(f"{self.path} has no detector {redo}. It has: {names}.")
        self._others = {name: it for name, it in self._all.items() if name != redo}
        self._notifying = settings.chosen(self._all) if self._all else None
        self.urls_file = self.path / settings.URLS_FILE.name

    @property
    def mqtt(self) -> MqttConfig | None:
        """The broker that the notifier hears."""
        return self._notifying.mqtt if self._notifying else None

    def require_one_broker(self, mqtt: MqttConfig) -> None:
        if self._others and self.mqtt and self.mqtt.address != mqtt.address:
            raise UserError(
                "the detectors here use the broker {}:{}, and the notifier hears only one. "
                "Leave out --broker, or give another --folder.".format(*self.mqtt.address)
            )

    def urls(self) -> dict[str, str]:
        """Those that the notifier has already, each with where it stands."""
        if self._notifying and (self._notifying.notify.urls or self._notifying.notify.urls_file):
            return settings.configured_urls(self._notifying.notify)
        return settings.read_urls(self.urls_file) if self.urls_file.exists() else {}

    @property
    def takes_urls(self) -> bool:
        """False where a config has its own, since the notifier would then not read our file."""
        if self._notifying is None:
            return True
        notify = self._notifying.notify
        return notify.urls_file == str(self.urls_file) or not (notify.urls or notify.urls_file)

    def taken_inputs(self) -> set[tuple[str, ...]]:
        inputs = (it for config in self._others.values() for it in config.sensors.inputs.values())
        return {
            (it.topic or identity(it.file or ""), (it.place or "").lower(), it.sender or "")
            for it in inputs
        }

    def user_of(self, port: str) -> str | None:
        for name, config in self._others.items():
            path = _port_of(config)
            if path and os.path.realpath(path) == os.path.realpath(port):
                return name
        return None

    def require_free(self, name: str) -> None:
        require_service_name(name)
        if self._is_taken(name):
            raise UserError(
                f"there is a detector {name} already. Give another --name, or --redo {name} to "
                "choose its board again."
            )

    def free_name(self, device: Device) -> str:
        """One that has no data either, which would be another sensor's calibration."""
        wanted = device.place if device.is_node else socket.gethostname().partition(".")[0]
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", wanted).lstrip(".-")[:60] or "gaswatch"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(it for it in names if not (self._is_taken(it) or self._state_of(it).exists()))

    def write(
        self,
        name: str,
        values: Mapping[Key, object],
        mqtt: MqttConfig,
        password: str | None,
        urls: list[str],
    ) -> Path:
        """All of it or none. Returns the config's path."""
        head: dict[Key, object] = {}
        if not self._redo:
            head[("name",)] = name
            if not self.is_installed:
                head[("state_dir",)] = self._state_of(name).name
        with self._host.all_or_nothing():
            if password is not None:
                self._write_secret(password_path(name).name, f"{password}\n")
                mqtt = msgspec.structs.replace(mqtt, password_file=password_path(name).name)
            if mqtt.ca_file and mqtt.ca_file != (self.mqtt and self.mqtt.ca_file):
                copy = self._folder / f"{name}.ca.pem"  # The service cannot see /home.
                self._host.write(copy, Path(mqtt.ca_file).read_bytes())
                mqtt = msgspec.structs.replace(mqtt, ca_file=copy.name)
            if mqtt != (self._all[name].mqtt if self._redo else MqttConfig()):
                head[("mqtt",)] = dict(self._settings_of(mqtt))
            if urls:
                exists = self.urls_file.exists()
                lines = self.urls_file.read_text("utf-8-sig").splitlines() if exists else []
                lines += [url for url in urls if url not in lines]
                self._write_secret(self.urls_file.name, "\n".join([*lines, ""]))
            values = {**head, **values}
            if not self.is_installed and self.takes_urls and self.urls_file.exists():
                section = self._notify_section()
                for other in (key for key, it in self._others.items() if not it.notify.urls_file):
                    self._change(other, section)
                values |= section
            if values.get(("serial",)):
                self._fix_searching_ports()
            path = self._change(name, values)
            settings.chosen(installed_detectors(self._host, self._folder))  # They must all load.
        return path

    def _notify_section(self) -> dict[Key, object]:
        """The same as in the other configs, since any of them may be given to the notifier."""
        notify = msgspec.structs.asdict(self._notifying.notify) if self._notifying else {}
        usual = msgspec.structs.asdict(Config().notify)
        section = {key: it for key, it in notify.items() if it != usual[key]}
        section["urls_file"] = self.urls_file.name
        return {("notify", key): it for key, it in section.items()}

    def _fix_searching_ports(self) -> None:
        """A detector that searches could take the new board, and read it with its calibration."""
        for name, config in self._others.items():
            if config.uses_serial_port and config.serial.port == AUTO_PORT:
                if not (port := _port_of(config)):
                    raise UserError(
                        f"the detector {name} searches for its board, and could take this one. If "
                        f"this is its board, give --redo {name}. Otherwise plug its own in."
                    )
                self._change(name, {("serial", "port"): lasting_path(port)})

    def _change(self, name: str, values: Mapping[Key, object]) -> Path:
        path = self.path / f"{name}.yaml"
        if not path.exists():
            self._host.write(self._folder / path.name, with_values(_HEAD, values))
        else:
            mode, data = path.stat().st_mode & 0o777, with_values(path.read_bytes(), values)
            self._host.write(self._folder / path.name, data, mode, keeps_owner=True)
        return path

    def _write_secret(self, name: str, text: str) -> None:
        if self.is_installed and os.geteuid() == 0:
            self._host.write(self._folder / name, text, 0o640, ACCOUNT)
        else:
            self._host.write(self._folder / name, text, 0o600)

    def _settings_of(self, mqtt: MqttConfig) -> Iterator[tuple[str, object]]:
        usual = msgspec.structs.asdict(MqttConfig())
        for key, value in msgspec.structs.asdict(mqtt).items():
            if value != usual[key]:
                yield key, value.removeprefix(f"{self.path}/") if key.endswith("_file") else value

    def _is_taken(self, name: str) -> bool:
        return name in self._all or any(it.name == name for it in self._all.values())

    def _state_of(self, name: str) -> Path:
        return (
            self._host.path(STATE_ROOT / name) if self.is_installed else self.path / f"{name}.state"
        )


def _port_of(config: Config) -> str | None:
    """For one that searches, where its board is now."""
    if not config.uses_serial_port:
        return None
    if config.serial.port != AUTO_PORT:
        return config.serial.port
    known = port_file.load_device(config.state_path)
    return next((it.path for it in ports.usb_ports() if known and it.usb_id == known), None)


def lasting_path(port: str) -> str:
    """ttyUSB0 may be ttyUSB1 after a boot. Clones share one id, so they go by their socket."""
    device = next((it for it in ports.usb_ports() if it.path == port), None)
    if device is None:
        return port if "://" in port else str(Path(port).absolute())
    is_unique = not re.search(r":(None|0001)@", device.usb_id or "")
    for kind in ("by-id", "by-path") if is_unique else ("by-path",):
        for link in sorted((SERIAL_LINKS / kind).glob("*")):
            if link.resolve() == Path(port).resolve():
                return str(link)
    return port
