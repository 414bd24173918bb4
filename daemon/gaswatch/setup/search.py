"""Looks for boards on the serial ports, on the broker and among the kernel's ADCs, all at once."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

from gaswatch.config.schema import Config, MqttConfig, SerialConfig
from gaswatch.doctor.collector import FrameCollector, subscribed
from gaswatch.errors import UserError
from gaswatch.mqtt.connection import Listener
from gaswatch.setup.devices import Device, Reading, on_port, on_topics
from gaswatch.setup.kernel_adcs import adc_in
from gaswatch.sources.ports import held_by, holders
from gaswatch.sources.text_source import TextSource
from gaswatch.sources.unread import is_noise, shown

NODE_TOPICS = ("+/sensor/+/state", "+/+/sensor/+/state", "tele/+/SENSOR", "+/tele/SENSOR")

_USUAL_BAUD_RATES = (9600, 115200, 57600, 38400, 19200, 74880, 4800)
_EACH_BAUD_RATE_S = 5.0  # An Arduino takes two of them to restart.
_ALL_NODES_S = 11.0  # Tasmota's shortest period is 10.
_ENOUGH_LINES, _MOST_TOPICS, _POLL_S = 8, 10_000, 0.2


class Places(NamedTuple):
    ports: Sequence[str]
    topics: Sequence[str]
    adcs: Sequence[Path]


class Search(Listener):
    """Sends nothing to any device. Opening a port resets an Arduino."""

    def __init__(
        self, places: Places, taken: Collection[tuple[str, str]], tell: Callable[[str], None]
    ) -> None:
        """`taken` are the topics and files, each with its `from`, that a detector reads already.

        `tell` is given each reason why a place has no board, as soon as that is known.
        """
        self._tell = tell
        self._places, self._taken = places, taken
        self._messages: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_ENOUGH_LINES))
        self._lock, self._is_over, self._is_abandoned = Lock(), Event(), Event()
        self._wired: list[Device] = []

    def run(self, mqtt: MqttConfig, wait_s: float) -> list[Device]:
        """Until something is found, and others have had their turn to speak."""
        ports, topics, adcs = self._places
        started_at = time.monotonic()
        least_s = _ALL_NODES_S if topics == NODE_TOPICS or len(ports) > 1 else 0
        owes_reason = bool(topics)
        for folder in adcs:
            self._note(partial(adc_in, folder))
        with ThreadPoolExecutor(len(ports) + 1) as pool, subscribed(mqtt, topics, self):
            try:
                probes = [pool.submit(self._note, partial(self._probe, it)) for it in ports]
                while topics or not all(it.done() for it in probes):
                    seconds = time.monotonic() - started_at
                    if seconds > wait_s or (seconds > least_s and self._has_found()):
                        break
                    if seconds > _ALL_NODES_S and owes_reason:
                        self._tell(self._why_no_node())
                        owes_reason = False
                    self._is_over.wait(_POLL_S)
                self._is_over.set()
                for probe in probes:
                    probe.result()
            finally:
                self._is_abandoned.set()
        devices = self._devices()
        if owes_reason and not devices:
            self._tell(self._why_no_node())
        return devices

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        with self._lock:
            if topic.isprintable() and len(self._messages) <= _MOST_TOPICS:
                self._messages[topic].append(payload.decode(errors="replace"))

    def _note(self, look: Callable[[], Device]) -> None:
        try:
            self._wired.append(look())
        except UserError as problem:
            self._tell(str(problem))

    def _has_found(self) -> bool:
        named = self._places.topics != NODE_TOPICS
        return any(named or it.seems_to_be_gas for it in self._devices())

    def _devices(self) -> list[Device]:
        with self._lock:
            messages = {topic: list(it) for topic, it in self._messages.items()}
        if len(messages) > _MOST_TOPICS:
            raise UserError(
                f"the broker has over {_MOST_TOPICS:,} sensors' topics, which is too many to "
                "search. Give the node's with --topic."
            )
        found = [*self._wired, *on_topics(messages, self._places.topics != NODE_TOPICS)]
        left = [it._replace(readings=list(filter(self._is_free, it.readings))) for it in found]
        return [it for it in left if it.readings]

    def _is_free(self, reading: Reading) -> bool:
        where = reading.where
        origin = where.get("topic") or where.get("file")
        return (origin, where.get("from", "").lower()) not in self._taken

    def _why_no_node(self) -> str:
        if self._places.topics != NODE_TOPICS and self._messages:
            topic, payloads = next(iter(self._messages.items()))
            return f"{topic} carries {shown(payloads)}, with no new sensor's count or voltage."
        return (
            "No new node has sent a gas sensor's voltage yet. ESPHome needs an mqtt: section and "
            "an adc sensor that sends volts, and Tasmota the command TelePeriod 10."
        )

    def _probe(self, port: str) -> Device:
        """At the first rate that gives text."""
        if processes := holders(port):  # Opening it anyway would reset the board under them.
            raise UserError(held_by(port, processes))
        for baud in _USUAL_BAUD_RATES:
            serial = SerialConfig(port, baud, "text")
            lines, unended = self._lines_at(serial)
            if device := on_port(serial, _clean(lines)):
                return device
            if not is_noise("".join([*lines, unended])):
                heard = [*lines, unended] if unended else lines
                raise UserError(
                    f"{port} sends {shown(heard) if heard else 'nothing'}. Have its sketch print "
                    "each sensor's count or voltage, not ppm, with Serial.println, or upload "
                    "ours with gaswatch flash."
                )
        raise UserError(f"{port} sends only noise. Put Serial.begin(9600) in its sketch.")

    def _lines_at(self, serial: SerialConfig) -> tuple[list[str], str]:
        """Silence and banners are waited out, since many sketches first let the sensor warm."""
        collector = FrameCollector()
        source = TextSource(Config(serial=serial), collector.inbox, collector)
        lines = source.samples[None]

        def is_over(seconds: float) -> bool:
            if source.link and source.link.problem.text:
                raise UserError(source.link.problem.text)
            if self._is_abandoned.is_set():
                return True
            if device := on_port(serial, _clean(lines)):
                is_clear = device.kind == "gaswatch" or len(lines) >= _ENOUGH_LINES
                return is_clear or seconds > _EACH_BAUD_RATE_S
            is_wrong_rate = is_noise("".join([*lines, source.decoder.unended]))
            return seconds > _EACH_BAUD_RATE_S and (is_wrong_rate or self._is_over.is_set())

        collector.listen(source, is_over)
        return list(lines), source.decoder.unended


def _clean(lines: Collection[str]) -> list[str]:
    """None if most are noise, in which a digit is chance."""
    clean = [line for line in lines if not is_noise(line)]
    return clean if 2 * len(clean) > len(lines) else []
