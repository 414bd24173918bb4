"""Checks of what lies around the board: rivals for its port, model, broker, notifier and disk."""

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from paho.mqtt.client import Client

from gaswatch.config.schema import OPEN_BROKER_SETTINGS, STATE_ROOT, Config
from gaswatch.core.assessment.coverage import coverage_of, require_fit
from gaswatch.core.frames import Layout
from gaswatch.doctor.findings import Finding, Grade
from gaswatch.errors import UserError
from gaswatch.formats.model_file import shipped_model
from gaswatch.formats.payloads import topic
from gaswatch.install.installation import UDEV_RULE
from gaswatch.mqtt.connection import BrokerConnection, Listener, mdns_remedy
from gaswatch.notify import settings
from gaswatch.remedies import START_NOTIFIER
from gaswatch.service.board_session import configured_model
from gaswatch.sources.ports import holders
from gaswatch.store import notifier_file, state_file

if TYPE_CHECKING:
    from gaswatch.notify.services import Service

_BROKER_TIMEOUT_S, _ROUND_TRIP_S = 15, 3
_FULL_MB, _SCARCE_MB = 5, 200


def check_rivals(board_found: bool) -> Iterator[Finding]:
    """These two take a port for a moment, or take its driver away, so no holder shows."""
    running = set()
    for name_file in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):
            running.add(name_file.read_text(errors="replace").strip())
    if "brltty" in running and not board_found:
        text = (
            "brltty is running, and can take a USB serial adapter for a braille display. "
            "If nobody here uses one: sudo apt remove brltty, then plug the board in again."
        )
        yield Finding("warn", "port", text)
    if "ModemManager" in running and not UDEV_RULE.exists():
        text = "ModemManager may probe the board. gaswatch install adds a rule to keep it off."
        yield Finding("warn", "port", text)


def check_model(config: Config, layout: Layout | None) -> Finding:
    try:
        model = configured_model(config) or shipped_model(layout.heater if layout else "constant")
        if layout:
            require_fit(layout, model)
    except UserError as error:
        return Finding("fail", "model", str(error))
    if not config.model:  # It knows gases that this board may have no sensor for.
        return Finding("ok", "model", f"shipped, for a {model.heater} heater")
    gases = coverage_of(layout, model).gases if layout else model.gases
    text = f"{config.model}, for {', '.join(gases)} with a {model.heater} heater"
    return Finding("ok", "model", text)


class _RoundTrip(Listener):
    """Sends one message to a topic that nothing else listens to, and waits for it to come back."""

    def __init__(self, name: str) -> None:
        self.topic, self.returned = topic(name, "doctor"), Event()

    def connected(self, client: Client) -> None:
        client.publish(self.topic, b"{}", qos=1)

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        self.returned.set()


def check_broker(config: Config, round_trip: bool) -> Finding:
    """Logs in under an id of its own. A daemon that runs makes the round trip itself."""
    where, trip = "{}:{}".format(*config.mqtt.address), _RoundTrip(config.name)
    try:
        listener, topics = (trip, [trip.topic]) if round_trip else (Listener(), [])
        broker = BrokerConnection(config.mqtt, listener, topics)
    except UserError as error:
        return Finding("fail", "broker", str(error))
    broker.start()
    problem = None
    if not broker.tried.wait(_BROKER_TIMEOUT_S):
        problem = f"{where} does not answer as a broker. Check mqtt.host, mqtt.port and mqtt.tls."
        if remedy := mdns_remedy(config.mqtt):  # A look-up can take longer than this to fail.
            problem = f"{problem} {remedy}"
    elif round_trip and not broker.problem.text and not trip.returned.wait(_ROUND_TRIP_S):
        problem = (
            f"{where} takes the login, but does not deliver our messages. "
            f"In its ACL, let this user read and write {topic(config.name, '#')}."
        )
    problem = problem or broker.problem.text
    broker.stop()
    if problem:
        return Finding("fail", "broker", problem)
    user, _ = config.mqtt.login
    login = f"as {user}" if user else "without a password"
    return Finding("ok", "broker", f"{where}, {login}{', over TLS' * config.mqtt.encrypted}")


def check_open_broker() -> Iterator[Finding]:
    with suppress(OSError):
        if "\nper_listener_settings true" in OPEN_BROKER_SETTINGS.read_text(errors="replace"):
            text = (
                f"with {OPEN_BROKER_SETTINGS} as it is, Mosquitto 2.0.21 keeps no events for a "
                "subscriber that is away. Run: sudo gaswatch install --open-broker"
            )
            yield Finding("warn", "broker", text)


def check_heartbeat(config: Config) -> Iterator[Finding]:
    if (url := config.notify.heartbeat_url) and find_spec("requests"):
        from gaswatch.notify.heartbeat import call

        cause = call(url)
        period = "it took the call. Set the monitor's period to 1 minute, with 5 minutes of grace"
        yield Finding("fail" if cause else "ok", "heartbeat", f"{cause or period}.")


def check_services(name: str, services: Sequence["Service"]) -> Iterator[Finding]:
    """Sends each a test that is as urgent as an alarm."""
    title = f"Test from gaswatch on {name}"
    body = "This is only a test. A real alarm will be as loud as this."
    with ThreadPoolExecutor(len(services) + 1) as pool:
        failures = pool.map(lambda it: it.send("alarm", title, body), services)
        for service, failure in zip(services, failures, strict=True):
            grade: Grade = "fail" if failure or service.loses_priority else "ok"
            yield Finding(grade, service.name, failure.cause if failure else service.alarm_text)


def check_notifier(config: Config) -> Iterator[Finding]:
    """Whether the notifier, if it is set up, can reach anyone. No finding holds a URL."""
    try:
        urls = settings.configured_urls(config.notify)
        if urls and find_spec("apprise"):
            from gaswatch.notify.services import services_for

            services_for(urls)
    except UserError as error:
        yield Finding("fail", "notifications", str(error))
        return
    if not (urls or config.notify.heartbeat_url):
        return
    yield from check_heartbeat(config)
    folder, waiting = settings.state_folder(config), 0
    with suppress(OSError, UserError):
        stored = notifier_file.FORMAT.load(folder / notifier_file.FILE_NAME)
        waiting = sum(map(len, stored.unsent.values())) if stored else 0
    if not holders(str(folder)):
        yield Finding("warn", "notifications", f"the notifier is not running. {START_NOTIFIER}")
    elif waiting:
        text = f"{waiting} could not be sent yet. Run gaswatch notify --test to see why."
        yield Finding("fail", "notifications", text)
    else:
        yield Finding(
            "ok", "notifications", "the notifier is running, and nothing waits to be sent"
        )


def check_disk(config: Config, daemon_runs: bool) -> Finding:
    folder = config.state_path
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir():
            raise UserError(f"{nearest} is not a folder. Correct state_dir.")
        state_file.load_memory(folder / state_file.FILE_NAME)
    except UserError as error:
        return Finding("fail", "disk", str(error))
    except OSError as error:
        text = f"{folder} cannot be read ({error.strerror}). Use sudo, or join the gaswatch group."
        return Finding("fail", "disk", text)
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        text = f"{nearest} is on a read-only disk, as a failing SD card becomes. See dmesg."
        return Finding("fail", "disk", text)
    # The service has its own user, and systemd makes its folder.
    if not (daemon_runs or folder.is_relative_to(STATE_ROOT) or os.access(nearest, os.W_OK)):
        return Finding("fail", "disk", f"this user cannot write to {nearest}. Correct state_dir.")
    free_mb = shutil.disk_usage(nearest).free // 10**6
    text = f"{free_mb:,} MB free for {folder}"
    if free_mb < _SCARCE_MB:
        text = f"only {text}. Make room, or history and events cannot be saved."
        return Finding("fail" if free_mb < _FULL_MB else "warn", "disk", text)
    return Finding("ok", "disk", text)
