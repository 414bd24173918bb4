"""`gaswatch web` as users run it, and what detectors would send to it."""

import signal
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import msgspec
import yaml
from msgspec.structs import replace

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.faults import describe
from gaswatch.core.frames import STANDARD_CHANNELS
from gaswatch.formats.payloads import (
    AlarmPayload,
    FaultEvent,
    InfoPayload,
    SensorPayload,
    StatePayload,
)
from gaswatch.formats.timestamps import iso_time
from gaswatch.store.history_file import FILE_NAME, GasMinute, Minute, append_history, open_history
from tests.support.processes import GASWATCH

SENSORS = tuple(channel.name for channel in STANDARD_CHANNELS)
_THRESHOLDS = {gas: msgspec.to_builtins(Settings().of(gas)) for gas in ("ch4", "co")}
INFO = msgspec.json.encode(
    InfoPayload("0.1.0", "1.0.0", "constant", SENSORS, ("ch4", "co"), _THRESHOLDS)
)


def state(ch4=0, level="clear", **changes):
    """A working detector's state, encoded."""
    response = 2.0 if ch4 else 0.0
    usual = StatePayload(
        time=iso_time(time.time()),
        status="ok",
        gas="ch4" if ch4 else "none",
        ppm={"ch4": ch4, "co": 0},
        ppm_range={"ch4": (ch4 // 2, ch4 * 2 or 30), "co": (0, 5)},
        over_range=False,
        calibration="datasheet",
        faults=(),
        sensors={name: SensorPayload(1 + response, response, 0.3, None) for name in SENSORS},
        alarms={"ch4": level, "co": "clear"},
        co_exposure=0.0,
        warm_up_left_s=0,
    )
    return msgspec.json.encode(replace(usual, **changes))


def alarm(level, reason="reached 2,000 ppm", ago_s=0):
    return msgspec.json.encode(AlarmPayload(level, None, iso_time(time.time() - ago_s), reason))


def fault_event(number, fault="mq4_1:open"):
    event = FaultEvent(f"{number:032}", iso_time(time.time()), fault, True, describe(fault))
    return msgspec.json.encode(event)


def minute(start, ch4=0.0, level="clear", status="ok", faults="", **changes):
    """`changes` are to its reading of methane."""
    volts = msgspec.json.encode(dict.fromkeys(SENSORS, 1.234)).decode()
    methane = replace(GasMinute("ch4", ch4, ch4, level, False, 0 if ch4 is None else 60), **changes)
    co = GasMinute("co", 0.0, 0.0, "clear", False, 60)
    return Minute(start, status, "none", faults, volts, (methane, co))


def store_history(state_dir, records):
    state_dir.mkdir(exist_ok=True)
    with closing(open_history(state_dir / FILE_NAME, writable=True)) as database:
        append_history(database, records)


def write_config(folder, broker_port):
    """For a detector called `lab` on this machine."""
    config = folder / "web.yaml"
    mqtt = {"host": "127.0.0.1", "port": broker_port}
    config.write_text(yaml.safe_dump({"name": "lab", "mqtt": mqtt, "state_dir": "state"}))
    return config


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class DashboardProcess:
    """A second `start` uses the same port."""

    def __init__(self, config, *options):
        self.state_dir = config.with_name("dashboard")
        self._command = [*GASWATCH, "web", "--config", config, "--state-dir", self.state_dir]
        self._command += options
        self._log = config.with_suffix(".web.log")
        self.port = 0

    def start(self):
        with self._log.open("a") as log:
            command = [*self._command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout as output:
            announcement = output.readline()
        assert announcement, self._log.read_text()
        self.address = announcement.split()[-1]
        self.port = int(self.address.rstrip("/").rpartition(":")[2])
        return self

    def page_of(self, name, **more):
        return f"{self.address}#{urlencode({'detector': name, **more})}"

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self._log.read_text(), self._log.read_text()
