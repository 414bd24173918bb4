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
from gaswatch.setup import announcements
from gaswatch.setup.devices import Device, Heard, on_port
from gaswatch.setup.kernel_adcs import adc_in
from gaswatch.setup.nodes import on_topics, read_topic
from gaswatch.setup.readings import Reading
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
    sender: str | None = None
    """The one that is wanted, of several devices on a port or a topic."""


class Search(Listener):
    """Sends nothing to any device. Opening a port resets an Arduino."""

    def __init__(
        self, places: Places, taken: Collection[tuple[str, ...]], tell: Callable[[str], None]
    ) -> None:
        """`taken` are the topics and files, with `from` and `sender`, that are read already.

        `tell` is given each reason why a place has no board, as soon as that is known.
        """
        self._tell = tell
        self._places, self._taken = places, taken
        self._messages: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_ENOUGH_LINES))
        self._lock, self._is_over, self._is_abandoned = Lock(), Event(), Event()
        self._only_retained: set[str] = set()
        self._announced = announcements.Announcements()
        self._wired: list[Device] = []
        self._refusals: list[str] = []

    def run(self, mqtt: MqttConfig, wait_s: float) -> Heard:
        """Until something is found, and others have had their turn to speak."""
        ports, topics, adcs, _ = self._places
        started_at = time.monotonic()
        owes_reason = bool(topics)
        for folder in adcs:
            self._note(partial(_on_adc, folder))
        wanted = [*announcements.TOPICS, *topics] if topics else []
        with ThreadPoolExecutor(len(ports) + 1) as pool, subscribed(mqtt, wanted, self):
            try:
                probes = [pool.submit(self._note, partial(self._probe, it)) for it in ports]
                while topics or not all(it.done() for it in probes):
                    seconds = time.monotonic() - started_at
                    if seconds > wait_s or self._has_heard_enough(seconds):
                        break
                    if seconds > _ALL_NODES_S and owes_reason:
                        self._tell_why_no_node()
                        owes_reason = False
                    self._is_over.wait(_POLL_S)
                self._is_over.set()
                for probe in probes:
                    probe.result()
            finally:
                self._is_abandoned.set()
        heard = self._heard()
        if owes_reason and not (heard.devices or heard.refusals):
            self._tell_why_no_node()
        return heard

    def received(self, topic: str, payload: bytes, retained: bool) -> None:
        with self._lock:
            if announcements.is_announcement(topic):
                self._announced.hear(payload)
            elif topic.isprintable() and len(self._messages) <= _MOST_TOPICS:
                # A retained value may be old, so it only stands in until a live one comes.
                if topic in self._only_retained:
                    self._only_retained.remove(topic)
                    self._messages[topic].clear()
                if retained and not self._messages[topic]:
                    self._only_retained.add(topic)
                self._messages[topic].append(payload.decode(errors="replace"))

    @property
    def _is_named(self) -> bool:
        return self._places.topics != NODE_TOPICS

    def _note(self, look: Callable[[], Heard]) -> None:
        try:
            devices, refusals = look()
        except UserError as problem:
            self._tell(str(problem))
        else:
            self._wired += devices
            self._refusals += refusals

    def _has_heard_enough(self, seconds: float) -> bool:
        ports, topics = self._places.ports, self._places.topics
        if seconds <= _ALL_NODES_S:
            if not self._is_named or len(ports) > 1:
                return False
            if topics and not self._shows_its_pace(topics[0]):
                return False
        devices, refusals = self._heard()
        if self._awaits_a_sender(devices):
            return False
        if self._is_named:
            return bool(devices or (topics and refusals))
        return any(it.seems_to_be_gas for it in devices)

    def _awaits_a_sender(self, devices: Sequence[Device]) -> bool:
        """Until one has come twice, the gas sensor may not have had its turn."""
        named = [it for it in devices if it.sender]
        if wanted := self._places.sender:
            return all(it.sender != wanted for it in named)
        return bool(named) and all(len(it.readings[0].numbers) < 2 for it in named)

    def _shows_its_pace(self, topic: str) -> bool:
        """Several devices may take turns on a topic that no known firmware has named."""
        enough = _ENOUGH_LINES if read_topic(topic).kind == "sketch" else 2
        with self._lock:
            return len(self._messages.get(topic, ())) >= enough

    def _heard(self) -> Heard:
        with self._lock:
            messages = {topic: list(it) for topic, it in self._messages.items()}
        if len(messages) > _MOST_TOPICS:
            raise UserError(
                f"the broker has over {_MOST_TOPICS:,} sensors' topics, which is too many to "
                "search. Give the node's with --topic."
            )
        nodes, refusals = on_topics(messages, self._announced, named=self._is_named)
        found = [*self._wired, *nodes]
        left = [it._replace(readings=list(filter(self._is_free, it.readings))) for it in found]
        return Heard([it for it in left if it.readings], [*self._refusals, *refusals])

    def _is_free(self, reading: Reading) -> bool:
        where = reading.where
        origin = where.get("topic") or where.get("file")
        return (origin, where.get("from", "").lower(), where.get("sender", "")) not in self._taken

    def _tell_why_no_node(self) -> None:
        for reason in self._heard().refusals or [self._why_no_node()]:
            self._tell(reason)

    def _why_no_node(self) -> str:
        if self._is_named and self._messages:
            topic, payloads = next(iter(self._messages.items()))
            return f"{topic} carries {shown(payloads)}, with no new sensor's count or voltage."
        return (
            "No new node has sent a gas sensor's voltage yet. ESPHome needs an mqtt: section and "
            "an adc sensor that sends volts, and Tasmota the command TelePeriod 10."
        )

    def _probe(self, port: str) -> Heard:
        """At the first rate that gives text."""
        if processes := holders(port):  # Opening it anyway would reset the board under them.
            raise UserError(held_by(port, processes))
        for baud in _USUAL_BAUD_RATES:
            serial = SerialConfig(port, baud, "text")
            lines, unended = self._lines_at(serial)
            found = on_port(serial, _clean(lines))
            if found.devices or found.refusals:
                return found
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
        lines = source.streams[None].samples

        def is_over(seconds: float) -> bool:
            if source.link and source.link.problem.text:
                raise UserError(source.link.problem.text)
            if self._is_abandoned.is_set():
                return True
            devices, refusals = on_port(serial, _clean(lines))
            if devices and self._awaits_a_sender(devices):
                return self._is_over.is_set()
            if devices or refusals:
                is_ours = any(it.kind == "gaswatch" for it in devices)
                # A second line shows the pace, and another device that takes turns with this one.
                enough_s = _EACH_BAUD_RATE_S if len(lines) > 1 else _ALL_NODES_S + _EACH_BAUD_RATE_S
                return is_ours or len(lines) >= _ENOUGH_LINES or seconds > enough_s
            is_wrong_rate = is_noise("".join([*lines, source.decoder.unended]))
            return seconds > _EACH_BAUD_RATE_S and (is_wrong_rate or self._is_over.is_set())

        collector.listen(source, is_over)
        return list(lines), source.decoder.unended


def _on_adc(folder: Path) -> Heard:
    return Heard([adc_in(folder)], [])


def _clean(lines: Collection[str]) -> list[str]:
    """None if most are noise, in which a digit is chance."""
    clean = [line for line in lines if not is_noise(line)]
    return clean if 2 * len(clean) > len(lines) else []
