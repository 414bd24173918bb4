"""Sends over one connection, and knows which messages have reached the broker.

MQTT 5 says in its acknowledgement whether a message was taken. MQTT 3.1.1 acknowledges even what
its access rules drop, so there the only confirmation is the *echo*: the message coming back to us.
"""

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTv5

from gaswatch.mqtt.outbox import Outbox
from gaswatch.problem import Problem

log = logging.getLogger(__name__)


class _Message(NamedTuple):
    payload: bytes
    needs_echo: bool


class Delivery:
    def __init__(self, client: Client, outbox: Outbox, event_topic: str) -> None:
        self.client = client
        self.trusts_receipts = client.protocol == MQTTv5
        self.unconfirmed: dict[str, _Message] = {}
        """The latest message on each topic, until it is confirmed. Events are in the outbox."""
        self.refusals: dict[str, str] = {}
        """By topic, the broker's reason."""
        self.receipts_due = 0
        self._outbox, self._event_topic = outbox, event_topic
        self._sent: dict[int, tuple[str, bytes]] = {}
        self._hears_echoes = False
        outbox.start_over()

    @property
    def missing(self) -> list[str]:
        """The topics on which something is not confirmed."""
        return [*self.unconfirmed, *([self._event_topic] if self._outbox.pending else [])]

    def trouble(self, own_root: str) -> str:
        """What the broker does to something that is `missing`, and the remedy."""
        name, *_ = sorted(self.missing, key=lambda name: name not in self.refusals)
        if name in self.refusals:
            fault = f"refuses our messages on {name} ({self.refusals[name]})"
        else:
            fault = f"does not deliver our messages on {name}"
        rule = f"{own_root}#" if name.startswith(own_root) else name
        return f"{fault}. In its ACL, let this user read and write {rule}."

    def send(self, topic: str, payload: bytes, *, retain: bool, needs_echo: bool) -> None:
        self.unconfirmed[topic] = _Message(payload, needs_echo)
        self._publish(topic, payload, retain=retain)

    def send_events(self) -> None:
        self._outbox.send(lambda payload: self._publish(self._event_topic, payload, retain=False))

    def resend_events(self) -> None:
        """Not if we may write but not read, since each event would then repeat without end."""
        if self.trusts_receipts or self._hears_echoes:
            self._outbox.start_over()
        self.send_events()

    def acknowledged(self, message_id: int, refusal: str | None) -> None:
        if (sent := self._sent.pop(message_id, None)) is None:
            return
        self.receipts_due -= 1
        topic, payload = sent
        if refusal:
            self.refusals[topic] = refusal
            return
        self.refusals.pop(topic, None)
        if topic != self._event_topic:
            if self.unconfirmed.get(topic) == (payload, False):
                del self.unconfirmed[topic]
        elif self.trusts_receipts:
            self._outbox.confirm(payload)
        elif not self._hears_echoes:
            self._outbox.pass_over(payload)
        self.send_events()

    def echoed(self, topic: str, payload: bytes) -> None:
        self._hears_echoes = True
        if topic == self._event_topic:
            self._outbox.confirm(payload)
            self.send_events()
        elif self.unconfirmed.get(topic) == (payload, True):
            del self.unconfirmed[topic]

    def forget(self, topic: str) -> None:
        self.unconfirmed.pop(topic, None)
        self.refusals.pop(topic, None)

    def _publish(self, topic: str, payload: bytes, *, retain: bool) -> None:
        self.receipts_due += 1
        self._sent[self.client.publish(topic, payload, qos=1, retain=retain).mid] = topic, payload


class DeliveryCheck:
    """Whether the broker delivers, and who waits to know. It outlasts a connection."""

    def __init__(self) -> None:
        self.problem = Problem(log, None)
        self.waiting_since = math.inf
        """For the next confirmation."""
        self._callbacks: list[Callable[[], object]] = []

    def when_finished(self, callback: Callable[[], object]) -> None:
        self._callbacks.append(callback)

    def succeed(self) -> None:
        if self.problem.text:
            log.info("the broker delivers our messages again")
        self.waiting_since = math.inf
        self.problem.clear()
        self.finish()

    def fail(self, problem: str) -> None:
        self.problem.set(problem)
        self.finish()

    def finish(self) -> None:
        while self._callbacks:
            self._callbacks.pop()()
