"""What the daemon says to the broker and hears from it."""

import math
import time
from collections.abc import Callable, Collection, Iterable
from typing import Protocol

import msgspec
from paho.mqtt.client import Client

from gaswatch.config.schema import Config
from gaswatch.core.events import is_below
from gaswatch.core.frames import FRAME_INTERVAL_S
from gaswatch.formats.commands import MAX_PAYLOAD_BYTES
from gaswatch.formats.payloads import AlarmPayload, InfoPayload, StatePayload, topic
from gaswatch.inbox import Inbox
from gaswatch.mqtt.alarm_topics import AlarmTopics, Probe
from gaswatch.mqtt.connection import BrokerConnection, Listener
from gaswatch.mqtt.delivery import Delivery, DeliveryCheck
from gaswatch.mqtt.discovery import discovery_messages
from gaswatch.mqtt.outbox import Outbox
from gaswatch.store.outbox_file import PendingEvent

MOST_MESSAGES_A_SECOND = 20
"""From the broker, on each topic. The rest are dropped, so a flood cannot delay a frame."""
CONFIRM_WITHIN_S = 2.0
"""A message that is not confirmed by then is sent again."""

_ROUND_TRIP_EVERY_S = 300.0
_PROBE_ANSWERED_WITHIN_S = 1.0
_RECEIPT_WITHIN_S = 30.0


class _Topics:
    def __init__(self, config: Config, others: Collection[str]) -> None:
        self.root = root = topic(config.name, "")
        self.state, self.event, self.info = f"{root}state", f"{root}event", f"{root}info"
        self.command, self.response = f"{root}command", f"{root}response"
        self.availability, self.alarm_prefix = f"{root}availability", f"{root}alarm/"
        self.birth = f"{config.home_assistant.prefix}/status"
        self.others = others
        self.subscribed = [self.availability, self.alarm("+"), *others]
        if config.mqtt.protocol != "5":
            self.subscribed += [self.event, self.info]
        if config.home_assistant.discovery:
            self.subscribed.append(self.birth)

    def alarm(self, gas: str) -> str:
        return self.alarm_prefix + gas


class _RateLimit:
    def __init__(self) -> None:
        self._counts: dict[str, tuple[int, int]] = {}

    def admits(self, key: str) -> bool:
        second = int(time.monotonic())
        counted_in, count = self._counts.get(key, (second, 0))
        count = count + 1 if counted_in == second else 1
        self._counts[key] = second, count
        return count <= MOST_MESSAGES_A_SECOND


class _MessageHandler(Protocol):
    def __call__(self, topic: str, payload: bytes, retained: bool) -> None: ...


class Publisher(Listener):
    """The `Listener` methods are called from within paho, so they leave all sending for later."""

    def __init__(
        self,
        config: Config,
        inbox: Inbox,
        outbox: Outbox,
        *,
        other_topics: Collection[str],
        on_message: _MessageHandler,
        on_delivery: Callable[[], None],
        on_disconnect: Callable[[], None],
    ) -> None:
        self.outbox = outbox
        self.topics = topics = _Topics(config, other_topics)
        self.alarms = AlarmTopics()
        self.due = math.inf
        """When `tick` is next to be called."""
        self._config, self._inbox = config, inbox
        self._on_message, self._on_delivery = on_message, on_delivery
        self._on_disconnect = on_disconnect
        self._rate_limit = _RateLimit()
        self._check = DeliveryCheck()
        self._delivery: Delivery | None = None
        """None while there is no connection."""
        self._may_probe = True
        self._hold_until = -math.inf
        self._retained = {topics.availability: b"online"}
        self._last_state = b"", -math.inf
        """With its time."""
        # With one id, two detectors of one name would keep throwing each other off the broker.
        client_id = f"gaswatch-{config.name}-{self.alarms.run_id}"
        will = topics.availability, "offline"
        self.broker = BrokerConnection(
            config.mqtt,
            self,
            topics.subscribed,
            will=will,
            client_id=client_id,
            command_topic=topics.command,
        )

    @property
    def problem(self) -> str | None:
        return self.broker.problem.text or self._check.problem.text

    def state(self, payload: StatePayload) -> None:
        self._last_state = msgspec.json.encode(payload), time.monotonic()
        self._send_state()
        if delivery := self._delivery:
            for name in map(self.topics.alarm, self.alarms.drop_old_gases(payload)):
                self._retained.pop(name, None)
                delivery.forget(name)
                delivery.client.publish(name, b"", qos=1, retain=True)

    def alarm(self, gas: str, payload: AlarmPayload) -> None:
        if self.alarms.update(gas, payload):
            self._retain(self.topics.alarm(gas), msgspec.json.encode(payload))
            if self.alarms.clash:
                self._probe()

    def describe(self, info: InfoPayload) -> None:
        self.alarms.may_hold_old_gases = True
        self._retain(self.topics.info, msgspec.json.encode(info))
        settings = self._config.home_assistant
        if settings.discovery:
            for name, payload in discovery_messages(
                settings.prefix, self._config.name, info
            ).items():
                self._retain(name, msgspec.json.encode(payload))

    def event(self, event_id: str, event: PendingEvent) -> None:
        self.outbox.add(event_id, event)
        if delivery := self._delivery:
            if self._check.problem.text or self.topics.event in delivery.refusals:
                delivery.resend_events()  # Or it could overtake those that were dropped.
            else:
                delivery.send_events()
            self._await_confirmation()

    def respond(self, payload: object) -> None:
        if self._delivery:
            encoded = msgspec.json.encode(payload)
            self._delivery.client.publish(self.topics.response, encoded, qos=1)

    def round_trip(self, done: Callable[[], object] = lambda: None) -> None:
        """Test writing and reading now. `done` is called once `problem` holds the result."""
        if self._delivery is None:
            done()
            return
        self._check.when_finished(done)
        self._send_retained([self.topics.info])
        self._probe()

    def tick(self, now: float) -> None:
        self.due = now + _ROUND_TRIP_EVERY_S
        levels, had_clash = self.alarms.clash.levels(), bool(self.alarms.clash)
        self.alarms.clash.expire(now)
        if (delivery := self._delivery) is None:
            self.due = now + CONFIRM_WITHIN_S if self.alarms.clash else math.inf
            return
        if self._hold_until > -math.inf:
            self._end_hold()
        elif not delivery.missing and not had_clash:
            self.round_trip()
        elif delivery.missing and now - self._check.waiting_since >= CONFIRM_WITHIN_S:
            self._retry(delivery, now)
        if self.alarms.clash:
            self._probe()
        if self.alarms.clash.levels() != levels:
            self._correct_alarms()
        if delivery.missing:
            self._await_confirmation()

    def stop(self) -> None:
        """Returns at once, while the connection closes."""
        if self._delivery:
            self._delivery.client.publish(self.topics.availability, b"offline", qos=1, retain=True)
        self._delivery = None
        self._check.finish()
        self.broker.close()

    def connected(self, client: Client) -> None:
        self._inbox.post(self._use, client)

    def disconnected(self, client: Client) -> None:
        self._inbox.post(self._use, None)

    def acknowledged(self, client: Client, message_id: int, refusal: str | None) -> None:
        # paho also reports each state as it goes, which is no reason to wake the main loop.
        if (delivery := self._delivery) and delivery.receipts_due and delivery.client is client:
            self._inbox.post(self._note_confirmation, delivery.acknowledged, message_id, refusal)

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        if len(payload) > MAX_PAYLOAD_BYTES:
            return
        is_other = topic in self.topics.others
        if not (retained or is_other) and self._is_awaited(topic, payload):
            self._inbox.post(self._hear, topic, payload, retained)
            return
        is_alarm = topic.startswith(self.topics.alarm_prefix)
        if self._rate_limit.admits(self.topics.alarm_prefix if is_alarm else topic):
            self._inbox.post(self._on_message if is_other else self._hear, topic, payload, retained)

    def _is_awaited(self, topic: str, payload: bytes) -> bool:
        if topic == self.topics.event:
            return self.outbox.awaits(payload)
        delivery = self._delivery
        return delivery is not None and delivery.unconfirmed.get(topic) == (payload, True)

    def _use(self, client: Client | None) -> None:
        if self.broker.closed.is_set():
            return
        if (lost := self._delivery) is not None:
            # Some brokers hang up on what their ACL denies, so the next try goes without a probe.
            self._may_probe = self.topics.command not in lost.unconfirmed
        self._delivery = Delivery(client, self.outbox, self.topics.event) if client else None
        self._check.problem.clear()
        self.alarms.on_broker.clear()
        if self._delivery is None:
            self._check.finish()
            self._on_disconnect()
            return
        # Until we know that no other of our name is in alarm, `clear` must not be retained.
        self._check.waiting_since = now = time.monotonic()
        self.due = self._hold_until = now + _PROBE_ANSWERED_WITHIN_S
        self._probe()
        self._repeat()
        self._delivery.send_events()

    def _end_hold(self) -> None:
        self._hold_until = -math.inf
        clear = [self.topics.alarm(gas) for gas, it in self.alarms.ours.items() if it == "clear"]
        self._send_retained([*clear, self.topics.availability])

    def _repeat(self) -> None:
        """Say again all that holds now, which also corrects what the broker kept from before."""
        self._send_retained(self._retained)
        if time.monotonic() - self._last_state[1] < FRAME_INTERVAL_S:
            self._send_state()

    def _send_state(self) -> None:
        if self._delivery and not any(map(self.alarms.outranked, self.alarms.ours)):
            self._delivery.client.publish(self.topics.state, self._last_state[0])

    def _retain(self, name: str, payload: bytes) -> None:
        if self._retained.get(name) != payload:
            self._retained[name] = payload
            self._send_retained([name])

    def _send_retained(self, names: Iterable[str]) -> None:
        if (delivery := self._delivery) is None:
            return
        holding = self._hold_until > -math.inf
        # Availability goes last, so that `online` never vouches for an old alarm.
        for name in sorted(names, key=lambda name: name == self.topics.availability):
            gas, payload = name.removeprefix(self.topics.alarm_prefix), self._retained[name]
            vouches = name == self.topics.availability or self.alarms.ours.get(gas) == "clear"
            if (holding and vouches) or self.alarms.outranked(gas):
                delivery.forget(name)
                continue
            self.alarms.note_sent(gas, payload)
            echoes = not delivery.trusts_receipts and name.startswith(self.topics.root)
            delivery.send(name, payload, retain=True, needs_echo=echoes)
            self._await_confirmation()

    def _probe(self) -> None:
        if self._delivery and self._may_probe:
            payload = self.alarms.probe()
            self._delivery.send(self.topics.command, payload, retain=False, needs_echo=True)
            self._await_confirmation()

    def _await_confirmation(self) -> None:
        now = time.monotonic()
        self._check.waiting_since = min(self._check.waiting_since, now)
        self.due = min(self.due, now + CONFIRM_WITHIN_S)

    def _note_confirmation(self, note: Callable[..., None], *details: object) -> None:
        if (delivery := self._delivery) is None:
            return
        waiting, missing = len(self.outbox.pending), delivery.missing
        note(*details)
        if self.topics.command in delivery.refusals:  # Not every detector may write commands.
            delivery.forget(self.topics.command)
        if len(self.outbox.pending) < waiting:
            self._check.waiting_since = time.monotonic()
            self._on_delivery()
        if self._hold_until > -math.inf:
            answered = self.topics.command not in delivery.unconfirmed
            if answered and set(self.alarms.on_broker.values()) <= {"clear"}:
                self._end_hold()
        elif missing and not delivery.missing:
            self._all_confirmed(delivery)

    def _all_confirmed(self, delivery: Delivery) -> None:
        if not self.alarms.clash:
            self.due = time.monotonic() + _ROUND_TRIP_EVERY_S
        had_failed = self._check.problem.text is not None
        self._check.succeed()
        if had_failed and not delivery.trusts_receipts:
            self._repeat()  # Discovery has no echo, and may have been dropped.

    def _retry(self, delivery: Delivery, now: float) -> None:
        self._check.fail(f"{self.broker.where} {delivery.trouble(self.topics.root)}")
        if delivery.receipts_due:  # More would only queue behind them.
            if now - self._check.waiting_since > _RECEIPT_WITHIN_S:
                self.broker.reconnect()
            return
        self._check.waiting_since = now
        if self.topics.command in delivery.unconfirmed:
            self._probe()
        self._send_retained(delivery.unconfirmed.keys() & self._retained.keys())
        delivery.resend_events()

    def _hear(self, name: str, payload: bytes, retained: bool) -> None:
        if name.startswith(self.topics.alarm_prefix):
            self._hear_alarm(name.removeprefix(self.topics.alarm_prefix), payload, retained)
        if name == self.topics.birth and payload == b"online":
            self._repeat()
        elif retained:  # Such a command would fire at every start.
            return
        elif name == self.topics.availability and payload != b"online":
            self._send_retained([name])  # The will of another of our name, or of our last run.
        elif name == self.topics.command:
            self._hear_command(payload)
        elif self._delivery:
            self._note_confirmation(self._delivery.echoed, name, payload)

    def _hear_command(self, payload: bytes) -> None:
        try:
            probe = msgspec.json.decode(payload, type=Probe)
        except (ValueError, RecursionError):
            self._on_message(self.topics.command, payload, retained=False)
            return
        if probe.probe != self.alarms.run_id:
            self._hear_clash(probe)
        elif self._delivery:
            self._note_confirmation(self._delivery.echoed, self.topics.command, payload)

    def _hear_clash(self, probe: Probe) -> None:
        levels = self.alarms.clash.levels()
        if self.alarms.clash.hear(probe, time.monotonic()):
            self._probe()
        if self.alarms.clash.levels() != levels:
            self._correct_alarms()

    def _hear_alarm(self, gas: str, payload: bytes, retained: bool) -> None:
        level = self.alarms.hear(gas, payload, retained)
        if retained or not self.alarms.is_foreign(gas, payload):
            return
        if level:  # A detector of our name that sends no probes shows itself here.
            self._hear_clash(Probe(""))
        if level is None or is_below(level, self.alarms.ours[gas]):
            self._send_retained([self.topics.alarm(gas)])

    def _correct_alarms(self) -> None:
        self._send_retained(map(self.topics.alarm, self.alarms.wrong_on_broker()))
