"""Home Assistant's device discovery message: see docs/home-assistant.md."""

import re
from collections.abc import Iterator
from typing import get_args

import msgspec

from gaswatch.core.catalog import CO
from gaswatch.core.events import LEVELS, Proof, Status
from gaswatch.core.frames import FRAME_INTERVAL_S
from gaswatch.core.model import PURE_GAS_PPM
from gaswatch.fleet.wording import gas_label
from gaswatch.formats.payloads import InfoPayload, topic

_Entity = dict[str, object]

# Longer than a board may be silent before the daemon says so.
_EXPIRE_AFTER_FRAMES = 10
_DIAGNOSTIC = {"entity_category": "diagnostic"}
_WATCHING = "value_json.status != 'fault'"
# It hears every subtopic, so that the last will turns it on as a fault does. `online` may be an
# old retained message, so it only means unknown until a state follows.
_PROBLEM = (
    "{% if value == 'offline' %}ON{% elif value == 'online' %}None"
    "{% elif value_json is defined and value_json is mapping and 'status' in value_json %}"
    "{{ 'ON' if value_json.get('faults') or value_json.status == 'fault' else 'OFF' }}{% endif %}"
)


def discovery_messages(prefix: str, name: str, info: InfoPayload) -> dict[str, object]:
    """Retained payloads, by topic."""
    device_id = f"gaswatch_{_escaped(name)}"
    device = {
        "identifiers": [device_id],
        "name": name,
        "manufacturer": "gaswatch",
        "model": f"Gas detector, {info.heater} heater",
        "sw_version": info.version + (f", firmware {info.firmware}" if info.firmware else ""),
    }
    entities = _Entities(name, info.interval_s)
    components = {
        key: {**entity, "unique_id": f"{device_id}-{key}"} for key, entity in entities.of(info)
    }
    # A bare platform makes no entity, and removes one that was made before.
    for gas in info.unwatched:
        for key, entity in entities.of_gas(gas, has_alarm=True):
            components[key] = {"platform": entity["platform"]}
    origin = {"name": "gaswatch", "sw_version": info.version}
    payload = {"device": device, "origin": origin, "components": components}
    return {f"{prefix}/device/{device_id}/config": payload}


class _Entities:
    def __init__(self, name: str, interval_s: float) -> None:
        self._name = name
        self._expire_after_s = round(_EXPIRE_AFTER_FRAMES * max(interval_s, FRAME_INTERVAL_S))
        self._online = {"topic": topic(name, "availability")}

    def of(self, info: InfoPayload) -> Iterator[tuple[str, _Entity]]:
        for gas in info.gases:
            yield from self.of_gas(gas, has_alarm=gas in info.thresholds)
        yield from self._detector()
        for sensor in info.sensors:
            yield from self._sensor(sensor)
        yield "hush", self._button("Hush", "hush") | {"icon": "mdi:volume-off"}
        yield "test", self._button("Test", "test") | {"icon": "mdi:bell-ring"}
        calibrate = self._button("Calibrate clean air", "calibrate")
        yield "calibrate", calibrate | {"entity_category": "config"}

    def _co_means(self) -> Iterator[tuple[str, _Entity]]:
        for key, span in (("twa", "8 hours"), ("stel", "15 minutes")):
            value = f"value_json.co_{key}_ppm"
            mean = self._measurement(f"CO over {span}, at least", value, "ppm", "true")
            # Home Assistant makes a slug of it. Automations know the id without "at least".
            entity_id = f"sensor.{self._name}_co_over_{span}"
            yield key, mean | {"device_class": "carbon_monoxide", "default_entity_id": entity_id}
        percent = "(value_json.co_watched * 100) | int"
        yield "twa-watched", self._measurement("CO watched in 8 hours", percent, "%", "true")

    def of_gas(self, gas: str, *, has_alarm: bool) -> Iterator[tuple[str, _Entity]]:
        # Entity ids are made from titles, and automations name `co`.
        key, title = _escaped(gas), "CO" if gas == CO else gas_label(gas)
        ppm, span = _entry("ppm", gas), f"({_entry('ppm_range', gas)} or [none, none])"
        high = f"({span}[1] if ({span}[1] or 0) < {PURE_GAS_PPM:.0f} else none)"
        # A null renders as `None`, which Home Assistant shows as unknown.
        reading = self._measurement(title, ppm, "ppm", _WATCHING) | {
            "json_attributes_topic": topic(self._name, "state"),
            "json_attributes_template": (
                f"{{{{ dict(low={span}[0], high={high}, over_range=value_json.over_range, "
                "calibration=value_json.calibration) | tojson }}"
            ),
        }
        reading |= {"device_class": "carbon_monoxide"} if gas == CO else {"icon": "mdi:fire"}
        yield f"{key}-ppm", reading
        proof = self._value(f"{title} proof", f"value_json.get('proof', {{}}).get({_quoted(gas)})")
        yield f"{key}-proof", proof | _choice(get_args(Proof)) | {"icon": "mdi:test-tube"}
        if gas == CO:
            percent = "(value_json.co_exposure * 100) | round | int"
            yield "exposure", self._measurement("CO exposure", percent, "%", _WATCHING)
            yield from self._co_means()
        if not has_alarm:
            return
        level = _entry("alarms", gas)
        lost = f"{ppm} is none and (value_json.faults or value_json.confirm_air)"
        # An alarm in force stays on show through any fault, but `clear` needs a working sensor.
        known = f"{level} in {list(LEVELS[1:])} or ({_WATCHING} and not ({lost}))"
        alarm = self._flag(f"{title} alarm", f"{level} in ['alarm', 'critical']", known)
        yield f"{key}-alarm", alarm | {"device_class": "carbon_monoxide" if gas == CO else "gas"}
        yield f"{key}-level", self._value(f"{title} level", level, known) | _choice(LEVELS)

    def _detector(self) -> Iterator[tuple[str, _Entity]]:
        # `unknown` is Home Assistant's word for having no value.
        blind = "value_json.ppm.values() | select('none') | list | count"
        gas = (
            "'unidentified' if value_json.gas == 'unknown' else none "
            f"if value_json.gas == 'none' and {blind} > value_json.unwatched | count "
            "else value_json.gas"
        )
        yield "gas", self._value("Gas", gas, _WATCHING) | {"icon": "mdi:molecule"}
        yield "status", self._value("Status", "value_json.status") | _choice(get_args(Status))
        faults = "(value_json.faults | join(', ') or 'none')[:255]"
        yield "faults", self._value("Faults", faults) | _DIAGNOSTIC
        minutes = "(value_json.warm_up_left_s / 60) | round(0, 'ceil') | int"
        warm_up = self._value("Warm-up left", minutes, _WATCHING) | _DIAGNOSTIC
        yield "warm-up", warm_up | {"device_class": "duration", "unit_of_measurement": "min"}
        problem = self._listener("binary_sensor", "Problem", "+", _PROBLEM)
        yield "problem", problem | {"device_class": "problem"}
        answer = self._listener(
            "sensor", "Last response", "response", "{{ value_json.message[:255] }}"
        )
        yield "response", answer | _DIAGNOSTIC | {"availability": [self._online]}

    def _sensor(self, name: str) -> Iterator[tuple[str, _Entity]]:
        key, present = _escaped(name), _entry("sensors", name)
        # Rounded, or noise alone would add a row to Home Assistant's database every 2 s.
        volts = f"({present} or {{}}).get('volts') | round(2, default=none)"
        voltage = self._measurement(f"{name} voltage", volts, "V", present) | _DIAGNOSTIC
        yield (
            f"{key}-volts",
            voltage
            | {
                "device_class": "voltage",
                "suggested_display_precision": 2,
                "enabled_by_default": False,
            },
        )
        faulty = f"value_json.faults | select('match', {_quoted(re.escape(name) + ':')}) | list"
        problem = self._flag(f"{name} problem", faulty, present) | _DIAGNOSTIC
        yield f"{key}-problem", problem | {"device_class": "problem"}

    def _measurement(self, title: str, expression: str, unit: str, available: str) -> _Entity:
        entity = self._value(title, expression, available)
        return entity | {"state_class": "measurement", "unit_of_measurement": unit}

    def _flag(self, title: str, condition: str, available: str) -> _Entity:
        entity = self._value(title, f"'ON' if {condition} else 'OFF'", available)
        return entity | {"platform": "binary_sensor"}

    def _value(self, title: str, expression: str, available: str | None = None) -> _Entity:
        """`expression` and `available` are Jinja, over the state as `value_json`."""
        availability = [self._online]
        if available:
            template = f"{{{{ 'online' if {available} else 'offline' }}}}"
            availability.append({"topic": topic(self._name, "state"), "value_template": template})
        return self._listener("sensor", title, "state", f"{{{{ {expression} }}}}") | {
            "availability": availability,
            "availability_mode": "all",
            "expire_after": self._expire_after_s,
        }

    def _listener(self, platform: str, title: str, subtopic: str, template: str) -> _Entity:
        return {
            "platform": platform,
            "name": title,
            "state_topic": topic(self._name, subtopic),
            "value_template": template,
        }

    def _button(self, title: str, action: str) -> _Entity:
        return {
            "platform": "button",
            "name": title,
            "command_topic": topic(self._name, "command"),
            "payload_press": msgspec.json.encode(
                {"id": "home-assistant", "action": action}
            ).decode(),
            "qos": 1,
            "availability": [self._online],
        }


def _choice(options: tuple[str, ...]) -> _Entity:
    return {"device_class": "enum", "options": options}


def _entry(section: str, key: str) -> str:
    return f"value_json.{section}.get({_quoted(key)})"


def _quoted(text: str) -> str:
    """As a Jinja string, so that a name from a board or a model stays text."""
    return msgspec.json.encode(text).decode()


def _escaped(text: str) -> str:
    """Fit for an id. No two texts give the same result, and none holds a hyphen."""
    return re.sub(r"[^A-Za-z0-9]", lambda match: f"_{ord(match[0]):x}_", text)
