"""The questions, each of which a flag can answer. None of them writes anything."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gaswatch.config.schema import BUNDLED_BROKER, Config, MqttConfig
from gaswatch.core.catalog import sensor_type
from gaswatch.core.frames import Heater
from gaswatch.doctor.host_checks import check_broker, check_services
from gaswatch.errors import UserError
from gaswatch.files import read_password
from gaswatch.install.options import broker_settings
from gaswatch.notify import settings
from gaswatch.notify.services import services_for
from gaswatch.remedies import IN_CONTAINER
from gaswatch.setup import prompts
from gaswatch.setup.boards import Board, boards_for
from gaswatch.setup.devices import REMEDIES, Device
from gaswatch.setup.sensors import Sensors, evident_types, read_sensors, usual_answers

URL_FLAGS = "--notify-urls-file FILE or --no-notify"
_WHICH_DEVICE_FLAGS = "--port, --topic, --adc or --sender, to choose among those that were heard"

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


def ask_board(devices: Sequence[Device], key: str | None, load_kohm: float | None) -> Board:
    """Among several nodes, the node is asked for first. Otherwise one question settles both."""
    boards = [it for device in devices for it in boards_for(device)]
    if not boards:
        raise UserError(_none_of_them(devices[0], "from no known board"))
    if key and key not in (it.key for it in boards):
        raise UserError(f"--board {key} does not fit what was heard. Give one of {_keys(boards)}.")
    boards = _of_one_node([it for it in boards if key in (None, it.key)])
    flag = f"--board, with one of {_keys(boards)}"
    if len({it.device.title for it in boards}) > 1:
        flag = _WHICH_DEVICE_FLAGS
    if key or load_kohm or not prompts.has_terminal():
        chosen = {(it.device.title, it.key): it for it in boards}
        boards = [it._replace(load_kohm=load_kohm) for it in chosen.values()]
    if len(boards) == 1:
        print(f"The board is: {boards[0].title}.")
        return boards[0]
    boards = [it for it in boards if it.is_likely] or boards
    is_one = len({it.device.title for it in boards}) == 1
    titles: dict[str, Board | None] = {
        it.title if is_one and len(devices) == 1 else f"{it.device.title}: {it.title}": it
        for it in boards
    }
    doubted = next((it.device for it in boards if it.device.kind in ("sketch", "esphome")), None)
    if doubted:
        titles["None of these: its number is ppm, a percentage or a filter's output"] = None
    if board := prompts.choose("Which board is it?", flag, titles):
        return board
    assert doubted
    raise UserError(_none_of_them(doubted, "no sensor's own output"))


def _of_one_node(boards: list[Board]) -> list[Board]:
    devices = {it.device.title: it.device for it in boards}
    if sum(it.is_node or bool(it.sender) for it in devices.values()) < 2:
        return boards
    titles = {it.summary: title for title, it in devices.items()}
    title = prompts.choose("Which node has the gas sensor?", _WHICH_DEVICE_FLAGS, titles)
    return [it for it in boards if it.device.title == title]


def _keys(boards: Sequence[Board]) -> str:
    return ", ".join(dict.fromkeys(it.key for it in boards))


def _none_of_them(device: Device, what: str) -> str:
    remedy = REMEDIES.get(device.kind, "")
    return f"{device.summary} is {what}, so no config was written. {remedy}"


def require_usable(board: Board, sensors: Sensors) -> None:
    """Only now is it known which of the device's numbers matter."""
    for reading in sensors.readings.values():
        if not board.fits(reading):
            raise UserError(
                f"{reading.label} = {reading.value} cannot be from this board: {board.title}. "
                "Choose another board, or leave that reading out."
            )
        if reading.takes_turns:
            raise UserError(
                f"{reading.label} leaps between {min(reading.numbers):g} and "
                f"{max(reading.numbers):g}, as when several devices or sensors take turns. Give "
                "each a topic or a label of its own. If there is only one, mend its contact."
            )


def ask_heater(device: Device, sensors: Sensors, given: Heater | None) -> Heater:
    """A board that cycles a heater sends once in 150 s, so only a slow one is asked about."""
    if given and device.kind == "gaswatch":
        raise UserError("gaswatch's sketch tells of its own heater. Leave out --heater.")
    slow = [
        name.rpartition("_")[0].upper().replace("MQ", "MQ-")
        for name, it in sensors.readings.items()
        if sensor_type(name.rpartition("_")[0]).cycles and len(it.numbers) == 1
    ]
    if given or not slow or device.kind == "tasmota":
        return given or "constant"
    if not prompts.has_terminal():
        print(
            f"The {slow[0]}'s readings come slowly. If the board cycles its heater, and sends one "
            "for each cycle, CO will read far too high: run this again with --heater cycled."
        )
        return "constant"
    answers: dict[str, Heater] = {
        "No: it is on 5 V all the time, as on a plain breakout": "constant",
        "Yes: a transistor switches it, and one reading comes every 150 s": "cycled",
    }
    return prompts.choose(f"Does the board cycle the {slow[0]}'s heater?", "--heater", answers)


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
