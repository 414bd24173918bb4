"""The connection to the MQTT broker, made again for ever."""

import logging
import math
import os
import socket
import ssl
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread, Timer, current_thread
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from gaswatch.config.schema import MqttConfig
from gaswatch.errors import UserError
from gaswatch.files import read_password
from gaswatch.problem import Problem
from gaswatch.remedies import IN_CONTAINER

log = logging.getLogger(__name__)

_KEEPALIVE_S = 10
_IDLE_WAKE_S = 3.0  # A ping may be this late, and a broker allows half the keep-alive.
_RETRY_S = 1.0
_CONNECT_TIMEOUT_S = 3.0
_FLUSH_TIMEOUT_S = 2.0
_MAX_PACKET_BYTES = 65_536
_MOST_IN_FLIGHT = 10
_SUBSCRIBE_AGAIN_S = 5.0
_SESSION_LASTS_S = 30 * 86400


class Listener:
    """Called on the connection's threads. By itself it hears nothing."""

    def connected(self, client: paho.Client) -> None: ...

    def disconnected(self, client: paho.Client) -> None: ...

    def acknowledged(self, client: paho.Client, message_id: int, refusal: str | None) -> None: ...

    def received(self, topic: str, payload: bytes, retained: bool) -> None: ...


class _Client(paho.Client):
    def loop_forever(
        self, timeout: float = _IDLE_WAKE_S, retry_first_connection: bool = False
    ) -> MQTTErrorCode:
        """paho's default would wake its thread every second, only to look at the keep-alive."""
        return super().loop_forever(timeout, retry_first_connection)


class BrokerConnection:
    """Each attempt gets a new client, because paho would resend an old one's stale messages."""

    def __init__(
        self,
        config: MqttConfig,
        listener: Listener,
        topics: Collection[str] = (),
        *,
        will: tuple[str, str] | None = None,
        client_id: str | None = None,
        command_topic: str | None = None,
        keeps_session: bool = False,
    ) -> None:
        """Raises UserError for a password or certificate that cannot be read.

        A message counts as retained if the broker had stored it before we subscribed. On
        `command_topic` it does so whenever it was published with that flag. With `keeps_session`,
        the broker queues what comes on `topics` while this `client_id` is away.
        """
        self.problem = Problem(log, "connecting")
        self.tried = Event()
        """Set once the first attempt has ended, either way."""
        self._config, self._listener, self._topics, self._will = config, listener, topics, will
        self._client_id = client_id or f"gaswatch-{os.urandom(6).hex()}"
        self._command_topic, self._keeps_session = command_topic, keeps_session
        self._username, path = config.login
        self._password = read_password(Path(path), "mqtt.password_file") if path else None
        self._tls = _tls_context(config) if config.encrypted else None
        self.where = "the broker at {}:{}".format(*config.address)
        self.closed, self._flushed_by = Event(), -math.inf
        self._predecessor: BrokerConnection | None = None
        self._client: paho.Client | None = None
        self._refusal: str | None = None
        self._most_in_flight = _MOST_IN_FLIGHT
        self._connected_at = -_RETRY_S
        self._subscription_refused = self._reconnecting = False
        self.thread = Thread(target=self._run, name="mqtt", daemon=True)

    def start(self, after: "BrokerConnection | None" = None) -> None:
        """`after` is one that is closing, whose last words must not follow our first."""
        self._predecessor = after
        self.thread.start()

    def close(self) -> None:
        """Returns at once. What has been published is still sent."""
        self.closed.set()
        if self._client is not None and self._client.is_connected():
            self._flushed_by = time.monotonic() + _FLUSH_TIMEOUT_S
            self._client.disconnect()

    def wait_closed(self) -> None:
        if (left_s := self._flushed_by - time.monotonic()) > 0:
            self.thread.join(left_s)

    def stop(self) -> None:
        self.close()
        self.wait_closed()

    def reconnect(self) -> None:
        if self._client is not None:
            self._reconnecting = True
            self._client.disconnect()

    def _run(self) -> None:
        if self._predecessor:
            self._predecessor.wait_closed()
            self._predecessor = None
        while not self.closed.is_set():
            self._client, self._refusal = (client := self._new_client()), None
            self._subscription_refused = self._reconnecting = False
            try:
                self._connect(client)
                self._serve(client)
                problem = self._refusal or self._why_closed()
            except ssl.SSLError as error:
                problem = f"TLS with {self.where} failed ({error}). Check mqtt.ca_file and host."
            except socket.gaierror as error:
                remedy = mdns_remedy(self._config) or "Check the broker's name."
                problem = f"cannot reach {self.where} ({error}). {remedy}"
            except Exception as error:  # Whatever it is, this thread must try again.
                problem = f"cannot reach {self.where} ({error}). Check that it is running."
            if sock := client.socket():
                sock.close()
            self._listener.disconnected(client)
            if self._reconnecting:
                continue
            if not self.closed.is_set():
                self.problem.set(problem)
            self.tried.set()
            self.closed.wait(_RETRY_S)

    def _serve(self, client: paho.Client) -> None:
        """Until paho's thread ends, be it with the connection or by an exception."""
        threads: SimpleQueue[Thread] = SimpleQueue()

        def on_connect(*arguments: Any) -> None:
            threads.put(current_thread())
            self._on_connect(*arguments)

        client.on_connect = on_connect
        client.on_disconnect = lambda *_: threads.put(current_thread())
        client.loop_start()
        # paho itself gives up on a mute broker after the keep-alive, so by now its thread is dead.
        with suppress(Empty):
            threads.get(timeout=3 * _KEEPALIVE_S).join()

    def _subscribe_again(self, client: paho.Client) -> None:
        if client is self._client and client.is_connected():
            if self._command_topic:
                self._subscribe(client)
            else:  # Only the listener knows what it asked for.
                self.reconnect()

    def _why_closed(self) -> str:
        if time.monotonic() - self._connected_at < _RETRY_S:
            return f"{self.where} hung up just after the login. Check its ACL and its log."
        if self.problem.text is None:
            return f"lost {self.where}."
        return f"{self.where} hung up. Check mqtt.tls, mqtt.port and mqtt.protocol."

    def _new_client(self) -> paho.Client:
        protocol = paho.MQTTv5 if self._config.protocol == "5" else paho.MQTTv311
        client = _Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if protocol == paho.MQTTv5 else not self._keeps_session,
            protocol=protocol,
            reconnect_on_failure=False,
        )
        client.connect_timeout = _CONNECT_TIMEOUT_S
        client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.max_inflight_messages = self._most_in_flight
        client.on_publish = self._on_publish
        client.on_subscribe = self._on_subscribe
        client.on_message = lambda _client, _data, message: self._listener.received(
            message.topic, bytes(message.payload), message.retain
        )
        return client

    def _connect(self, client: paho.Client) -> None:
        options: dict[str, Any] = {}
        if client.protocol == paho.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = _MAX_PACKET_BYTES
            if self._keeps_session:
                properties.SessionExpiryInterval = _SESSION_LASTS_S
            options = {"properties": properties, "clean_start": not self._keeps_session}
        client.connect(*self._config.address, _KEEPALIVE_S, **options)
        sock: Any = client.socket()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _on_connect(
        self, client: paho.Client, _data: object, _flags: object, reason: ReasonCode, offer: object
    ) -> None:
        if reason.is_failure:
            keys = "mqtt.protocol" if "protocol" in str(reason) else "mqtt.username and password"
            self._refusal = f"{self.where} refused us ({reason}). Check {keys}."
            return
        if self.closed.is_set():  # It was closed while it connected.
            client.disconnect()
            return
        limit = getattr(offer, "ReceiveMaximum", _MOST_IN_FLIGHT)
        if 0 < limit < self._most_in_flight:  # paho takes a limit only before it connects.
            self._most_in_flight = limit
            self.reconnect()
            return
        log.info("connected to %s", self.where)
        self._connected_at = time.monotonic()
        self.problem.clear()
        self._subscribe(client)
        self._listener.connected(client)
        self.tried.set()

    def _subscribe(self, client: paho.Client) -> None:
        """At QoS 0, except for commands and in a kept session, since an echo needs no receipt."""
        topics: list[tuple[str, Any]] = [(it, int(self._keeps_session)) for it in self._topics]
        if self._command_topic:
            topics.append((self._command_topic, 1))
        if client.protocol == paho.MQTTv5:
            topics = [
                (it, SubscribeOptions(qos, retainAsPublished=it == self._command_topic))
                for it, qos in topics
            ]
        if topics:
            client.subscribe(topics)

    def _on_subscribe(
        self, client: paho.Client, _data: object, _id: int, reasons: list[ReasonCode], _: object
    ) -> None:
        refusal = next((reason for reason in reasons if reason.is_failure), None)
        if refusal is not None:
            self.problem.set(f"{self.where} refuses a subscription ({refusal}). Check its ACL.")
            retry = Timer(_SUBSCRIBE_AGAIN_S, self._subscribe_again, [client])
            retry.daemon = True
            retry.start()
        elif self._subscription_refused:
            self.problem.clear()
        self._subscription_refused = refusal is not None

    def _on_publish(
        self, client: paho.Client, _data: object, message_id: int, reason: ReasonCode, _: object
    ) -> None:
        self._listener.acknowledged(client, message_id, str(reason) if reason.is_failure else None)


def mdns_remedy(config: MqttConfig) -> str | None:
    """Returns why the broker's name may not be found, if it is one that only mDNS knows."""
    host, _ = config.address
    if not host.lower().rstrip(".").endswith(".local"):
        return None
    if IN_CONTAINER:
        return (
            "A name that ends in .local is found by mDNS, which a container does not have. Give "
            "the broker's IP address instead, or host.docker.internal if it is on this machine."
        )
    return (
        "A name that ends in .local is found by mDNS. Check that the broker's machine is on and on "
        "this network, and that libnss-mdns is installed here, or give its IP address instead."
    )


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    key, path = "ca_file", config.ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        # Python 3.13 turns this on, and it refuses a CA that is made as Mosquitto's manual says.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if config.cert_file:
            key, path = "cert_file", config.cert_file
            context.load_cert_chain(path, config.key_file)
    except OSError as error:
        raise UserError(
            f"mqtt.{key} is {path}, which cannot be used ({error.strerror}). Give a PEM file."
        ) from None
    return context
