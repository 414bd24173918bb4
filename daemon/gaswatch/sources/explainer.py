"""Says why the inputs of a stream have no values, or wrong ones, and what to do about it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gaswatch.core.frames import SILENCE_S
from gaswatch.sources import unread
from gaswatch.sources.kernel_files import Measurement
from gaswatch.sources.line_decoder import LineDecoder
from gaswatch.sources.poller import Poller
from gaswatch.sources.serial_link import SerialLink
from gaswatch.sources.stream import Stream


@dataclass(frozen=True, kw_only=True)
class Explainer:
    link: SerialLink[list[str]] | None
    decoder: LineDecoder
    pollers: Mapping[str, Poller[str | Measurement]]
    online: Mapping[str, bool | None]
    """What each status topic has said, if anything."""

    def is_sending(self, stream: Stream) -> bool:
        """Whether text went on coming after the last value of one of its inputs."""
        heard_at = min((it.pace.heard_at for it in stream.inputs.values()), default=-math.inf)
        return stream.sampled_at > heard_at + SILENCE_S / 2

    def explain(self, stream: Stream, silent: Collection[int]) -> str | None:
        """None if all is well. `silent` are the inputs that have no value."""
        missing = [it.name for index, it in stream.inputs.items() if index in silent]
        reasons = [text for it in stream.inputs.values() for text in it.problems.values()]
        if missing or not stream.inputs:
            if cause := self._why_no_text(stream):
                return cause
            reasons = reasons or [f"no value is found for {name}" for name in missing]
            reasons = reasons or ["sensors.inputs names no sensor"]
        return f"{'; '.join(reasons)}. {self._advice(stream)}" if reasons else None

    def _why_no_text(self, stream: Stream) -> str | None:
        origin = stream.origin
        if origin is None and self.link and self.link.problem.text:
            return self.link.problem.text
        poller = self.pollers.get(origin or "")
        if poller and poller.failure:
            return poller.failure
        if self.is_sending(stream):
            return None
        if poller:
            return f"{origin} has not been read yet."
        return self._why_no_message(stream) if origin else self._why_no_line(stream)

    def _advice(self, stream: Stream) -> str:
        origin, lines = stream.origin, list(stream.samples)
        if not lines:
            return unread.REMEDY
        if origin in self.pollers:
            return f"{origin} holds {lines[-1][:60]!r}. Check the input's unit and scale."
        if origin:
            return unread.topic_advice(origin, lines)
        assert self.link
        return unread.serial_advice(self.link.path, self.link.baud, lines)

    def _why_no_message(self, stream: Stream) -> str:
        topic = stream.origin
        status = next((it.config.online_topic for it in stream.inputs.values()), None)
        online = self.online.get(status or "")
        if online:
            return (
                f"{status} says that the node is online, but {topic} has no new value. Check that "
                "the node still uses that topic. One that sends only changes must retain them."
            )
        if online is not None:
            return f"{status} says that the node is offline. Check its power and its network."
        if stream.samples:
            return (
                f"{topic} fell silent. Check the node's power, its network and the broker. If it "
                "sends only changes, its input needs an online_topic that says online."
            )
        if stream.has_retained:
            return (
                f"{topic} holds only a retained value, which may be old and is not used. Check "
                "that the node is running, and that it sends a value every few seconds."
            )
        return (
            f"nothing has come on {topic}. Check its spelling, that the node uses this "
            "broker, and that the broker's ACL lets us read it."
        )

    def _why_no_line(self, stream: Stream) -> str:
        port = self.link.path if self.link else None
        if stream.samples:
            return f"{port} fell silent. Check its cable."
        if unended := self.decoder.unended[-60:]:
            return (
                f"{port} sends {unended!r} and ends no line. Check "
                "serial.baud, and that the sketch prints with Serial.println."
            )
        return f"{port} sends nothing. Check that its sketch prints the readings."
