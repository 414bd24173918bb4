"""Temperature and humidity, from other devices' MQTT topics or from the kernel's files."""

import logging
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gaswatch.config.schema import ClimateConfig
from gaswatch.formats.commands import ClimateStatus
from gaswatch.inbox import Inbox
from gaswatch.problem import Problem
from gaswatch.sources import kernel_files
from gaswatch.sources.poller import Poller

log = logging.getLogger(__name__)

_READ_EVERY_S = 10.0
_RETRY_S = 2.5  # A DHT22 fails many of its reads, and needs 2 s between two.


class _Range(NamedTuple):
    name: str
    low: float
    high: float
    unit: str


_TEMPERATURE, _HUMIDITY = _Range("temperature", -30, 60, "°C"), _Range("humidity", 0, 100, "%")


class Quantity:
    def __init__(
        self,
        kind: _Range,
        *,
        topic: str | None,
        key: str,
        file: str | None,
        max_age_s: float,
        inbox: Inbox,
    ) -> None:
        self.kind, self.topic, self.place = kind, topic, topic or file
        self._key, self._max_age_s = key, max_age_s
        self._value, self._heard_at, self._started_at = 0.0, -math.inf, time.monotonic()
        self._refusal: str | None = None
        self._logged = Problem(log, None)
        self._poller: Poller[float] | None = None
        if file:
            self._poller = Poller(Path(file), self._read, _RETRY_S, inbox, self._take)

    def fresh(self, now: float) -> float | None:
        return self._value if now - self._heard_at <= self._max_age_s else None

    @property
    def problem(self) -> str:
        """Why there may be no fresh value, with the remedy."""
        return (
            (self._poller and self._poller.failure)
            or self._refusal
            or f"no {self.kind.name} has come from {self.place} lately. Check its spelling, and "
            "that the sensor is running. A retained value is not used."
        )

    def tick(self, now: float) -> None:
        if self._poller and now - self._heard_at >= min(_READ_EVERY_S, self._max_age_s / 2):
            self._poller.tick(now)
        if self.place and now - max(self._heard_at, self._started_at) > self._max_age_s:
            self._logged.set(self.problem)

    def hear(self, payload: bytes, now: float) -> None:
        """A bare number, or JSON with the number at a dotted key."""
        try:
            found: Any = msgspec.json.decode(payload)
            for part in self._key.split(".") if isinstance(found, dict) else ():
                found = found[part]
            value = msgspec.convert(found, float, strict=False)
        except (ValueError, KeyError, TypeError, RecursionError):
            value = math.nan
        self._take(value, now)

    def _read(self, path: Path) -> float:
        """Drivers write thousandths. A script, or the BME680's driver for humidity, may not."""
        if not kernel_files.is_kernels(path):
            number = kernel_files.read_number(path, self._max_age_s)
            return number / 1000 if abs(number) > 100 else number
        value = kernel_files.measure(path).value
        return 1000 * value if self.kind is _HUMIDITY and value <= 0.1 else value

    def _take(self, value: float, now: float | None = None) -> None:
        name, low, high, unit = self.kind
        if low <= value <= high:
            self._value, self._refusal = value, None
            self._heard_at = time.monotonic() if now is None else now
        else:
            what = self._key if self.topic else name
            self._refusal = (
                f"{self.place} gave no {what} from {low:g} to {high:g} {unit}, and is ignored. "
                f"Check climate.{name}_{'key' if self.topic else 'file'}."
            )
            self._logged.set(self._refusal)


class Climate:
    def __init__(self, config: ClimateConfig, inbox: Inbox) -> None:
        self._both = (
            Quantity(
                _TEMPERATURE,
                topic=config.temperature_topic,
                key=config.temperature_key,
                file=config.temperature_file,
                max_age_s=config.max_age_s,
                inbox=inbox,
            ),
            Quantity(
                _HUMIDITY,
                topic=config.humidity_topic,
                key=config.humidity_key,
                file=config.humidity_file,
                max_age_s=config.max_age_s,
                inbox=inbox,
            ),
        )
        self.quantities = [quantity for quantity in self._both if quantity.place]
        """Those that the config asks for."""
        self.topics = config.topics

    def hear(self, topic: str, payload: bytes, now: float) -> None:
        for quantity in self.quantities:
            if quantity.topic == topic:
                quantity.hear(payload, now)

    def tick(self, now: float) -> None:
        """Every few seconds."""
        for quantity in self.quantities:
            quantity.tick(now)

    def statuses(self, now: float) -> tuple[ClimateStatus, ...]:
        return tuple(
            ClimateStatus(it.kind.name, it.kind.unit, it.fresh(now), it.problem)
            for it in self.quantities
        )

    def fresh(self, now: float) -> list[float | None]:
        """Temperature and humidity, each None if stale."""
        return [quantity.fresh(now) for quantity in self._both]
