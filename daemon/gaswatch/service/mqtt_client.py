"""paho's client, made safe to publish on directly while another thread reads.

paho's own thread costs a hand-over for every message, and can die unseen. Here the caller writes
to the non-blocking socket itself, and `serve` does the rest on a thread that its owner watches.
"""

import select
from threading import RLock
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion

_KEEPALIVE_CHECK_S = 2.5


class SharedClient(paho.Client):
    def __init__(self, client_id: str, protocol: MQTTProtocolVersion) -> None:
        super().__init__(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
        self._turn = RLock()

    def publish(
        self,
        topic: str,
        payload: Any = None,
        qos: int = 0,
        retain: bool = False,
        properties: Any = None,
    ) -> paho.MQTTMessageInfo:
        with self._turn:
            # Nothing acknowledges QoS 0, and paho's make-believe receipt is dearer than the send.
            on_publish, self.on_publish = self.on_publish, self.on_publish if qos else None
            try:
                return super().publish(topic, payload, qos, retain, properties)
            finally:
                self.on_publish = on_publish

    def leave(self) -> None:
        with self._turn:
            self.disconnect()

    def serve(self) -> None:
        """Until the connection ends."""
        sock: Any = self.socket()
        result = MQTTErrorCode.MQTT_ERR_SUCCESS
        while result == MQTTErrorCode.MQTT_ERR_SUCCESS and self.socket():
            # TLS may hold bytes that it has already taken from the socket.
            buffered = hasattr(sock, "pending") and sock.pending()
            writers = [sock] if self.want_write() else []
            readable, *_ = select.select([sock], writers, [], 0 if buffered else _KEEPALIVE_CHECK_S)
            with self._turn:
                if readable or buffered:
                    result = self.loop_read()
                result = result or self.loop_write() or self.loop_misc()
