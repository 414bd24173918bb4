"""The notifier's main loop: the fleet in, notifications out."""

import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import partial

from gaswatch.config.schema import Config, MqttConfig
from gaswatch.fleet.fleet import Fleet
from gaswatch.fleet.remote_detector import EVENT_DECODER
from gaswatch.fleet.verdict import Verdict
from gaswatch.formats.payloads import topic
from gaswatch.inbox import Inbox
from gaswatch.mqtt.connection import BrokerConnection, Listener
from gaswatch.mqtt.fleet_client import FleetClient
from gaswatch.notify.heartbeat import Heartbeat, all_watching
from gaswatch.notify.policy import SILENT_FOR_S, Policy, last_alarms
from gaswatch.notify.sender import Sender
from gaswatch.notify.services import Service
from gaswatch.notify.settings import state_folder
from gaswatch.notify.troubles import Trouble
from gaswatch.service import control, sd_notify
from gaswatch.store import notifier_file
from gaswatch.store.json_file import JsonFile
from gaswatch.store.notifier_file import Notification, NotifierFile

_LOOK_EVERY_S = 0.5
_LOOKS_APART_S = 0.02  # So that a burst of messages costs one look.
_SAVE_EVERY_S = 10.0
_SERVICE_FAILS_FOR_S = 600.0
_MOST_EVENT_BYTES = 1024


class _Events(Listener):
    """Hands events and removals to the main loop, on a connection for which the broker queues them.

    It is not the fleet's, since some brokers would then queue old states too.
    """

    def __init__(self, notifier: "Notifier") -> None:
        self._notifier = notifier

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        name, _, subtopic = topic.partition("/")[2].partition("/")
        if subtopic == "event" and not retained and len(payload) <= _MOST_EVENT_BYTES:
            self._notifier.inbox.post(self._notifier.hear, name, payload)
        elif subtopic == "availability" and not payload:
            self._notifier.inbox.post(self._notifier.fleet.drop_recalled, name)


class _Client(FleetClient):
    """Wakes the main loop for an alarm. Its copy of each event covers for a refused session."""

    def __init__(self, config: MqttConfig, fleet: Fleet, notifier: "Notifier") -> None:
        super().__init__(config, fleet)
        self._notifier, self.events = notifier, _Events(notifier)

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        super().received(topic, payload, retained)
        self.events.received(topic, payload, retained)
        if "/alarm/" in topic:
            self._notifier.inbox.post(self._notifier.look_soon)


class Notifier:
    def __init__(self, config: Config, services: Sequence[Service], local: Collection[str]) -> None:
        """`local` names the detectors that must be there, even if the broker knows none."""
        self.inbox = Inbox()
        self._config, self._services = config, services
        path = state_folder(config) / notifier_file.FILE_NAME
        self._file = JsonFile(path, notifier_file.FORMAT, "A restart would repeat old news.")
        self.fleet = Fleet(local, time.monotonic(), "terminal")
        self._client = _Client(config.mqtt, self.fleet, self)
        self._broker = self._client.broker
        url = config.notify.heartbeat_url
        self._heartbeat = Heartbeat(url) if url else None
        self._saved: NotifierFile | None = None
        self._look_at = self._looked_at = self._save_at = 0.0
        self._running = True

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self.inbox.post(self._leave_loop)

    def _leave_loop(self) -> None:
        self._running = False

    def run(self) -> None:
        with ExitStack() as stack:
            self._stored = stored = self._load(stack)
            self._disk = stack.enter_context(ThreadPoolExecutor(1, "disk"))
            self._policy = Policy(stored.told, self._config.notify.repeat_s)
            self.fleet.recall(last_alarms(stored.told), time.monotonic())
            self._senders = self._new_senders(stored.unsent)
            events = BrokerConnection(
                self._config.mqtt,
                self._client.events,
                [topic("+", "event"), topic("+", "availability")],
                client_id=stored.client_id,
                keeps_session=True,
            )
            threads = [self._broker.thread, events.thread, *(it.thread for it in self._senders)]
            for thread in threads:
                thread.start()
            sd_notify.notify("READY=1")
            while self._running:
                self.inbox.run_next(self._look_at - time.monotonic())
                if time.monotonic() >= self._look_at:
                    self._look()
                if not all(thread.is_alive() for thread in threads):
                    raise RuntimeError("one of the notifier's threads has died")
            self._broker.stop()
            events.stop()
            self.inbox.run_waiting(0)  # The broker will not send those events again.
            self._save()

    def look_soon(self) -> None:
        self._look_at = min(self._look_at, self._looked_at + _LOOKS_APART_S)

    def hear(self, name: str, payload: bytes) -> None:
        try:
            event = EVENT_DECODER.decode(payload)
        except (ValueError, RecursionError):
            return
        if name not in self.fleet:  # A queued event comes before the retained messages.
            self.fleet.hear(name, "event", payload, retained=False, now=time.monotonic())
        if name in self.fleet:
            self._send(self._policy.hear(name, event, time.time()))
            self._save_at = 0.0
            self.look_soon()

    def _new_senders(self, unsent: Mapping[str, list[Notification]]) -> list[Sender]:
        """A URL that is new, as one that was corrected is, takes over from those that are gone."""
        keys = {service.key for service in self._services}
        left = [message for key in unsent.keys() - keys for message in unsent[key]]
        on_tried = partial(self.inbox.post, self._save)
        return [Sender(it, unsent.get(it.key, left), on_tried) for it in self._services]

    def _look(self) -> None:
        now = time.monotonic()
        verdicts, lost = self.fleet.verdicts(now), self._client.problem(now)
        troubles = self._own_troubles(verdicts, lost)
        self._send(self._policy.look(verdicts, troubles, not lost, time.time()))
        mute = bool(self._senders) and all(sender.problem.text for sender in self._senders)
        if self._heartbeat and not lost and not mute and all_watching(verdicts):
            self._heartbeat.beat()
        if now >= self._save_at:
            self._save()
            sd_notify.notify("WATCHDOG=1")
            self._save_at = now + _SAVE_EVERY_S
        self._looked_at = time.monotonic()
        self._look_at = self._looked_at + _LOOK_EVERY_S

    def _own_troubles(
        self, verdicts: Mapping[str, Verdict], lost: str | None
    ) -> dict[str, Trouble]:
        troubles = {}
        if lost:
            text = f"No alarm can be passed on. The technical cause: {lost}"
            troubles["broker"] = Trouble("No connection to the detectors", text, SILENT_FOR_S)
        elif not verdicts:
            text = f"Check that one is running, and that {self._broker.where} lets us read it."
            troubles["empty"] = Trouble("No detector found", text)
        if self.fleet.overflowed:
            text = "Some are not followed. Spread them over several brokers."
            troubles["overflow"] = Trouble("Too many detectors", text)
        for sender in self._senders:
            others = len(self._senders) > 1 or any(it.reached for it in sender.unsent())
            if (problem := sender.problem.text) and others:
                name = f"{sender.service.name} fails"
                troubles[sender.service.key] = Trouble(name, problem, _SERVICE_FAILS_FOR_S)
        if self._heartbeat and (problem := self._heartbeat.problem.text):
            text = f"Nobody would notice if this computer stopped. {problem}"
            troubles["heartbeat"] = Trouble("Heartbeat fails", text, _SERVICE_FAILS_FOR_S)
        return troubles

    def _send(self, notifications: list[Notification]) -> None:
        for message in notifications:
            for sender in self._senders:
                sender.add(message)
        if notifications:
            self._save()

    def _load(self, stack: ExitStack) -> NotifierFile:
        """Telling old news again is better than telling nothing, so no disk fault is fatal."""
        with suppress(OSError):  # The first save reports it.
            stack.enter_context(control.owning(state_folder(self._config)))
        return self._file.load() or NotifierFile()

    def _save(self) -> None:
        self._stored.unsent = {it.service.key: it.unsent() for it in self._senders}
        if self._stored != self._saved:
            self._saved = deepcopy(self._stored)
            self._disk.submit(self._write, self._saved)

    def _write(self, content: NotifierFile) -> None:
        is_latest = content is self._saved
        if is_latest and not self._file.save(content):
            self._saved = None
