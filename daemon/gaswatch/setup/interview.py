"""The questions, each of which a flag can answer. None of them writes anything."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gaswatch.config.schema import BUNDLED_BROKER, Config, MqttConfig
from gaswatch.doctor.host_checks import check_broker, check_services
from gaswatch.errors import UserError
from gaswatch.files import read_password
from gaswatch.install.options import broker_settings
from gaswatch.notify import settings
from gaswatch.notify.services import services_for
from gaswatch.remedies import IN_CONTAINER
from gaswatch.setup import prompts
from gaswatch.setup.devices import Device
from gaswatch.setup.sensors import Sensors, evident_types, read_sensors, usual_answers

URL_FLAGS = "--notify-urls-file FILE or --no-notify"

# There is no config yet, so a remedy names the flags.
_KEY = re.compile(r"\bmqtt\.(ca_file|protocol|tls, mqtt\.port)\b")
_FLAGS = {"ca_file": "--ca-file", "protocol": "--protocol"}


class Broker(NamedTuple):
    mqtt: MqttConfig
    password: str | None = None
    """One that is not stored yet."""
    is_running: bool = True
    """False for one that the installer is still to bring."""

    @contextmanager
    def login(self) -> Iterator[MqttConfig]:
        if self.password is None:
            yield self.mqtt
            return
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as private:
            print(self.password, file=private, flush=True)
            yield replace(self.mqtt, password_file=private.name)

    def problem(self) -> str | None:
        with self.login() as mqtt:
            finding = check_broker(Config("setup", mqtt=mqtt), round_trip=False)
        return None if finding.grade == "ok" else finding.text


def ask_broker() -> Broker:
    usual = "the bundled one" if IN_CONTAINER else "one on this machine"
    question = f"Which MQTT broker? Type USER@HOST or HOST, or press Enter for {usual}:"
    if answer := prompts.text(question, "--broker [USER@]HOST[:PORT]"):
        return given_broker(answer, None)
    if IN_CONTAINER:
        return given_broker(BUNDLED_BROKER, None)
    local = known_broker(MqttConfig())
    return given_broker(local.mqtt.host, None) if local.is_running else local


def known_broker(mqtt: MqttConfig) -> Broker:
    """Any fault but the lack of this machine's own is left for the checks to show."""
    problem = Broker(mqtt).problem() if mqtt == MqttConfig() else None
    return Broker(mqtt, is_running=not (problem or "").startswith("cannot reach"))


def given_broker(text: str, password_file: Path | None, **more: object) -> Broker:
    scheme, mark, rest = text.rpartition("://")
    user, _, address = rest.rpartition("@")
    if ":" in user:
        raise UserError("leave the password out of the address. It is asked for, or read, next.")
    keys = broker_settings(scheme + mark + address) | {"username": user or None} | more
    try:
        mqtt = msgspec.convert(keys, MqttConfig)
    except msgspec.ValidationError:
        raise UserError("the broker's name or its user holds an odd character.") from None
    password = None
    if password_file:
        if not mqtt.username:
            raise UserError("--password-file needs a user. Give --broker as USER@HOST.")
        password = read_password(password_file, "--password-file", shortest=1)
    elif mqtt.username:
        question = f"What is {mqtt.username}'s password on the broker?"
        password = prompts.secret(question, "--password-file FILE") or None
    # With its port spelled out, the installer knows that the broker is there.
    broker = Broker(replace(mqtt, port=mqtt.address[1]), password)
    if problem := broker.problem():
        remedy = "Check the user and its password" if mqtt.username else "It needs USER@HOST"
        cause, _, _ = problem.partition(". Check mqtt.username")
        problem = f"{cause}. {remedy}." if cause != problem else problem
        raise UserError(_KEY.sub(lambda key: _FLAGS.get(key[1], "--broker"), problem))
    return broker


def ask_sensors(device: Device, given: str | None) -> Sensors:
    readings, flag = device.readings, "--sensors, such as mq2,methane or mq4,mq7,lpg"
    if given is not None:
        return read_sensors(given, readings)
    if len(readings) == 1:
        answers = usual_answers(readings[0])
        return read_sensors(prompts.choose("Which sensor, for which gas?", flag, answers), readings)
    evident = evident_types(device)
    usual = f"{evident} methane" if evident else ""
    question = (
        f"Which sensors give {', '.join(it.label for it in readings)}, and for which gas?\n"
        "  Name them in order, with - to skip one, then methane or lpg. For example: mq2 lpg\n"
    )
    question += f"  Enter alone means: {usual}\n " if usual else " "
    return prompts.until_it_works(
        lambda: read_sensors(prompts.text(question, flag) or usual, readings)
    )


def ask_urls(name: str) -> list[str]:
    question = (
        "Where should alarms go? Subscribe to a topic that nobody can guess in the ntfy app, and\n"
        "  paste ntfys://ntfy.sh/TOPIC, or any other Apprise URL. Enter alone means nowhere:"
    )
    url = prompts.secret(question, URL_FLAGS).strip().strip("\"'")
    if url and not settings.is_url(url):
        raise UserError("that is not one URL with no spaces, such as ntfys://ntfy.sh/TOPIC.")
    return tested(name, {url: "your URL"}) if url else []


def tested(name: str, urls: dict[str, str]) -> list[str]:
    """A URL is only stored once it has taken a message."""
    for finding in check_services(name, services_for(urls)):
        if finding.grade != "ok":
            raise UserError(f"the test through {finding.subject} failed: {finding.text}.")
        print(f"A test was sent through {finding.subject}: {finding.text}.")
    return list(urls)
