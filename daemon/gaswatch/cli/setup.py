"""`gaswatch setup`."""

import argparse
import logging
import os
import shlex
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from gaswatch.cli import install
from gaswatch.cli.options import positive_number
from gaswatch.config.editing import Key
from gaswatch.config.schema import AUTO_PORT, CONFIG_DIR, MqttConfig, load_config
from gaswatch.core.frames import DEFAULT_LOAD_KOHM, Heater
from gaswatch.doctor.diagnosis import NOT_RUNNING, diagnose
from gaswatch.doctor.findings import as_line
from gaswatch.doctor.host_checks import check_services
from gaswatch.errors import UserError
from gaswatch.install import installation, open_broker
from gaswatch.install.host import Host
from gaswatch.install.options import InstallOptions
from gaswatch.notify import settings
from gaswatch.notify.services import services_for
from gaswatch.remedies import COMPOSE_UP, IN_CONTAINER
from gaswatch.setup import board_questions, interview, kernel_adcs, prompts, search
from gaswatch.setup.boards import BOARDS, Board
from gaswatch.setup.devices import Device
from gaswatch.setup.folder import Folder, lasting_path
from gaswatch.setup.interview import Broker
from gaswatch.setup.sensors import Sensors
from gaswatch.sources import ports

_SERVICE_FLAGS = "--service or --no-service"
_MOST_REFUSALS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--broker", metavar="[USER@]HOST[:PORT]", help="mqtts:// in front means TLS")
    add("--password-file", type=Path, metavar="FILE", help="the broker's password, to copy")
    add("--ca-file", type=Path, metavar="FILE", help="the broker's own authority, to copy")
    add("--protocol", choices=("5", "3.1.1"), help="of MQTT (default: 5)")
    add("--open-broker", action="store_true", help="run a broker here that nodes can reach")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--port", metavar="PATH", help="look only at this serial port")
    where("--topic", help="look only at this MQTT topic")
    where(
        "--adc",
        type=Path,
        metavar="DIR",
        help=f"look only at this one of {kernel_adcs.IIO_DEVICES}",
    )
    add("--sender", metavar="ID", help="the one to read, of several devices on a port or a topic")
    add("--wait", type=positive_number, default=75, metavar="S", help="for a reading (default: 75)")
    add("--board", choices=BOARDS, metavar="BOARD", help=f"one of {', '.join(BOARDS)}")
    add("--scale", type=positive_number, metavar="N", help="what your own divider divides by")
    add("--load-kohm", type=positive_number, metavar="N", help="the load resistor (default: 10)")
    add("--sensors", metavar="LIST", help="each reading's type or none, then the gas: mq2,lpg")
    add("--heater", choices=("constant", "cycled"), help="of an MQ-7 or MQ-9 on another board")
    phone = parser.add_mutually_exclusive_group().add_argument
    phone("--notify-urls-file", type=Path, metavar="FILE", help="Apprise URLs, one on each line")
    phone("--no-notify", action="store_true", help="ask for no URL, and send no test")
    add("--service", action=argparse.BooleanOptionalAction, help="install and start the services")
    add("--open-dashboard", action="store_true", help="to other machines, with a password")
    naming = parser.add_mutually_exclusive_group().add_argument
    naming("--name", help="default: the node's name, or the host name")
    naming("--redo", metavar="NAME", help="choose this detector's board again, and keep the rest")
    add("--folder", type=Path, metavar="DIR", help=f"for configs and data (default: {CONFIG_DIR})")
    parser.epilog = "Exit code: 1 if the config was written but a check fails, otherwise 0."


def run(args: argparse.Namespace) -> int:
    logging.getLogger("gaswatch").addHandler(logging.NullHandler())  # The findings say it all.
    os.umask(0o022)  # The service user must be able to read what root writes.
    _require_consistent(args)
    host = Host(Path("/"), live=True)
    folder = Folder(host, args.folder, args.redo)
    can_install = folder.is_installed and install.obstacle() is None
    urls = _check_flags(args, folder, can_install)
    broker = _broker(args, host, folder)
    board = board_questions.ask_board(_devices(args, folder, broker), args.board, args.load_kohm)
    sensors = interview.ask_sensors(board.device, args.sensors)
    board_questions.require_usable(board, sensors)
    heater = board_questions.ask_heater(board.device, sensors, args.heater)
    name = args.redo or args.name or folder.free_name(board.device)
    former_urls = {} if args.no_notify else folder.urls()
    if urls:
        new_urls = interview.tested(name, urls)
    elif args.no_notify or former_urls:
        new_urls = []
    else:
        new_urls = prompts.until_it_works(lambda: interview.ask_urls(name))
    values = dict(_values(args, board, sensors, heater))
    path = folder.write(name, values, broker.mqtt, broker.password, new_urls)
    print(f"\nWrote {path}. Checking it...", flush=True)
    passed = _check(path, args.wait, broker, {} if urls else former_urls)
    if not folder.urls():
        print("No alarm will reach a phone until you add a URL with --notify-urls-file.")
    question = "Start it now, and at every boot, as a service?"
    if can_install and (
        prompts.agree(question, _SERVICE_FLAGS) if args.service is None else args.service
    ):
        options = InstallOptions(open_dashboard=args.open_dashboard)
        install.carry_out(host, installation.Installation(host, options))
    else:
        print(f"\nIt is not in use yet. To start it: {_how_to_start(folder, path, can_install)}")
    return 0 if passed else 1


def _require_consistent(args: argparse.Namespace) -> None:
    if args.open_broker and args.broker:
        raise UserError("--open-broker is for this machine's Mosquitto. Leave out it or --broker.")
    if args.open_dashboard and args.service is False:
        raise UserError("--open-dashboard is for the service. Leave out it or --no-service.")
    if (args.password_file or args.ca_file or args.protocol) and not args.broker:
        raise UserError("--password-file, --ca-file and --protocol need --broker USER@HOST.")
    if args.port in ("", AUTO_PORT):
        raise UserError("--port takes a path. Leave it out to have every USB port tried.")
    if args.topic is not None and not (args.topic and set(args.topic).isdisjoint("+#")):
        raise UserError("--topic takes one whole topic, without + or #.")


def _check_flags(args: argparse.Namespace, folder: Folder, can_install: bool) -> dict[str, str]:
    """Before any waiting. Returns the URLs to add."""
    if args.name is not None:
        folder.require_free(args.name)
    if (args.service or args.open_broker or args.open_dashboard) and not can_install:
        raise UserError(install.obstacle() or f"the services read {CONFIG_DIR}. Omit --folder.")
    if args.notify_urls_file and not folder.takes_urls:
        raise UserError("a config already sets notify.urls or notify.urls_file. Add URLs there.")
    if not (args.notify_urls_file or args.no_notify or folder.urls()):
        prompts.require_terminal(interview.URL_FLAGS)
    if can_install and args.service is None:
        prompts.require_terminal(_SERVICE_FLAGS)
    return settings.read_urls(args.notify_urls_file) if args.notify_urls_file else {}


def _broker(args: argparse.Namespace, host: Host, folder: Folder) -> Broker:
    if args.open_broker:
        folder.require_one_broker(MqttConfig())
        installation.open_own_broker(host)
        print(f"{open_broker.HOW_TO_LOG_IN}. Give that to your node.")
        return Broker(MqttConfig())
    if args.broker is not None:
        ca_file = args.ca_file and str(args.ca_file.absolute())
        more = {"ca_file": ca_file, "protocol": args.protocol or MqttConfig().protocol}
        broker = interview.given_broker(args.broker, args.password_file, **more)
        folder.require_one_broker(broker.mqtt)
        return broker
    if folder.mqtt:
        return interview.known_broker(folder.mqtt)
    return prompts.until_it_works(interview.ask_broker)


def _devices(args: argparse.Namespace, folder: Folder, broker: Broker) -> list[Device]:
    if args.port and (user := folder.user_of(args.port)):
        raise UserError(f"{args.port} is the detector {user}'s. To change it, give --redo {user}.")
    if args.port or args.topic or args.adc:
        adcs = [kernel_adcs.IIO_DEVICES / args.adc] if args.adc else []
        places = search.Places([args.port] * bool(args.port), [args.topic] * bool(args.topic), adcs)
    else:
        free = [it for it in ports.candidate_ports() if not folder.user_of(it)]
        topics = search.NODE_TOPICS if broker.is_running else ()
        places = search.Places(free, topics, kernel_adcs.folders())
    places = places._replace(sender=args.sender and args.sender.lower())
    print(f"Listening for a board, for up to {args.wait:g} s...", flush=True)
    looking = search.Search(places, folder.taken_inputs(), lambda it: print(f"  {it}", flush=True))
    with broker.login() as mqtt:
        devices, refusals = looking.run(mqtt, args.wait)
    if args.board and not args.topic:  # Nobody is asked, so a battery must not pass for a sensor.
        devices = [it for it in devices if it.seems_to_be_gas]
    if refusals and not devices:
        raise UserError(f"no config was written. {' '.join(refusals[:_MOST_REFUSALS])}")
    if not devices:
        where = "" if broker.is_running else " For a node, name its broker or give --open-broker."
        raise UserError(
            "no new board was found, and no config was written. For one on USB, use a data cable, "
            f"or give --port. For an unusual topic, give --topic.{where}"
        )
    for line in (*(it.summary for it in devices), *refusals[:_MOST_REFUSALS]):
        print(f"  {line}")
    if places.sender:
        devices = [it for it in devices if it.sender == places.sender]
    if not devices:
        raise UserError(
            f"the sender {args.sender} was not heard. Check it, or give a longer --wait."
        )
    return devices


def _values(
    args: argparse.Namespace, board: Board, sensors: Sensors, heater: Heater
) -> Iterator[tuple[Key, object]]:
    section: dict[str, object] = {}
    if serial := board.device.serial:
        section["port"] = lasting_path(serial.port)
        if serial.format == "text":
            section |= {"baud": serial.baud, "format": serial.format}
    if section or args.redo:
        yield ("serial",), section
    if sensors.fuel:
        yield ("sensors", "fuel"), sensors.fuel
    if board.load_kohm not in (None, DEFAULT_LOAD_KOHM) or args.redo:
        yield ("sensors", "load_kohm"), board.load_kohm or DEFAULT_LOAD_KOHM
    if heater != "constant" or args.redo:
        yield ("sensors", "heater"), heater
    inputs = {name: board.input_for(it, args.scale) for name, it in sensors.readings.items()}
    yield ("sensors", "inputs"), inputs
    if board.device.climate and not args.redo:
        yield ("climate",), board.device.climate


def _check(path: Path, wait_s: float, broker: Broker, untested_urls: dict[str, str]) -> bool:
    """The doctor's checks, but for the services that have not been started yet."""
    config, passed = load_config(path), True
    to_come = {"notifications", *["broker"] * (not broker.is_running)}
    found = diagnose(config, wait_s)
    findings = (it for it in found if it.subject not in to_come and it.text != NOT_RUNNING)
    for finding in chain(findings, check_services(config.name, services_for(untested_urls))):
        print(as_line(finding), flush=True)
        passed &= finding.grade != "fail"
    if not broker.is_running:
        print("No broker runs on this machine yet. The service brings Debian's Mosquitto.")
    return passed


def _how_to_start(folder: Folder, path: Path, can_install: bool) -> str:
    if IN_CONTAINER:
        return COMPOSE_UP
    if can_install:
        return "make install, or sudo gaswatch install"
    programs = ("run", "notify") if folder.urls() else ("run",)
    return ", and beside it ".join(
        shlex.join(["gaswatch", it, "--config", str(path)]) for it in programs
    )
