"""The questions on which device has the sensors, and what its numbers mean."""

from collections.abc import Sequence

from gaswatch.core.catalog import sensor_type
from gaswatch.core.frames import Channel, Heater
from gaswatch.core.heaters import may_cycle
from gaswatch.errors import UserError
from gaswatch.fleet.wording import part_name
from gaswatch.formats.adcs import ESP32_COUNTS
from gaswatch.setup import prompts
from gaswatch.setup.boards import BOARDS, Board, boards_for
from gaswatch.setup.devices import REMEDIES, Device
from gaswatch.setup.readings import Reading
from gaswatch.setup.sensors import Sensors

_WHICH_DEVICE_FLAGS = "--port, --topic, --adc or --sender, to choose among those that were heard"
_NONE_OF_THESE = "None of these: its number is ppm, a percentage, a ratio or a filter's output"


def ask_board(devices: Sequence[Device], key: str | None, load_kohm: float | None) -> Board:
    """Which device, and what it is, are one question. Only among several nodes are they two."""
    boards = [it for device in devices for it in boards_for(device)]
    if not boards:
        _require_one_source(devices[0].readings[0])
        raise UserError(_refusal(devices[0], "from no known board"))
    if key and key not in (it.key for it in boards):
        raise UserError(f"--board {key} does not fit what was heard. Give one of {_keys(boards)}.")
    if key or load_kohm or not prompts.has_terminal():
        chosen = {(it.device.title, it.key): it for it in boards if key in (None, it.key)}
        boards = [it._replace(load_kohm=load_kohm) for it in chosen.values()]
    return _choose_among(boards)


def _choose_among(boards: list[Board]) -> Board:
    if len(boards) == 1:
        print(f"The board is: {boards[0].title}.")
        return boards[0]
    by_device: dict[str, list[Board]] = {}
    for board in boards:
        by_device.setdefault(board.device.title, []).append(board)
    nodes = [
        title for title, (it, *_) in by_device.items() if it.device.is_node or it.device.sender
    ]
    options: dict[str, Board | list[Board] | Device] = {}
    doubted = None
    for title, own in by_device.items():
        device = own[0].device
        if len(nodes) > 1 and title in nodes:
            options[device.summary] = own
            continue
        prefix = f"{title}: " if len(by_device) > 1 else ""
        options |= {prefix + it.title: it for it in [it for it in own if it.is_likely] or own}
        if device.kind in ("sketch", "esphome"):
            doubted = doubted or device
    if doubted:
        options[_NONE_OF_THESE] = doubted
    question = "Which node is it?" if 1 < len(nodes) == len(by_device) else "Which board is it?"
    flag = _WHICH_DEVICE_FLAGS if len(by_device) > 1 else f"--board, with one of {_keys(boards)}"
    answer = prompts.choose(question, flag, options)
    if isinstance(answer, Device):
        raise UserError(_refusal(answer, "no sensor's own output"))
    return answer if isinstance(answer, Board) else _choose_among(answer)


def _keys(boards: Sequence[Board]) -> str:
    return ", ".join(dict.fromkeys(it.key for it in boards))


def _refusal(device: Device, what: str) -> str:
    return f"{device.summary} is {what}, so no config was written. {REMEDIES.get(device.kind, '')}"


def require_usable(board: Board, sensors: Sensors) -> None:
    """Only now is it known which of the device's numbers matter."""
    for reading in sensors.readings.values():
        if not board.fits(reading):
            raise UserError(
                f"{reading.label} = {reading.value} cannot be from this board: {board.title}. "
                "Choose another board, or leave that reading out."
            )
        # Read as an ESP32's count, a whole percentage scale would be no more than a whiff of gas.
        if BOARDS[board.key].unit == ESP32_COUNTS and reading.may_be_percentage:
            raise UserError(
                f"{reading.label} = {reading.value} may be a percentage, and is very low for an "
                "ESP32's count. If it is one, fit a load resistor of 10 kΩ or more, or have the "
                "sketch print it as raw: NUMBER."
            )
        _require_one_source(reading)


def _require_one_source(reading: Reading) -> None:
    if reading.takes_turns:
        raise UserError(
            f"{reading.label} leaps between {min(reading.numbers):g} and "
            f"{max(reading.numbers):g}, as when several devices or sensors take turns. Give "
            "each a topic or a label of its own. If there is only one, mend its contact."
        )


def ask_heater(device: Device, sensors: Sensors, given: Heater | None) -> Heater:
    heater = _heater_of(device, sensors, given)
    channels = [Channel(name) for name in sensors.readings]
    if heater == "cycled" and not any(map(may_cycle, channels)):
        raise UserError("only an MQ-7 or an MQ-9 has a cycled heater. Leave out --heater.")
    if heater == "cycled" and any(sensor_type(it.sensor_type).when_cool for it in channels):
        print("Read at the end of its cool phase, an MQ-9 watches for CO, and not for fuel gas.")
    return heater


def _heater_of(device: Device, sensors: Sensors, given: Heater | None) -> Heater:
    """A board that cycles a heater sends once in 150 s, so only a slow one is asked about."""
    if given == "cycled" and device.kind == "gaswatch":
        raise UserError("gaswatch's sketch tells of its own heater. Leave out --heater.")
    slow = [
        part_name(Channel(name).sensor_type)
        for name, it in sensors.readings.items()
        if may_cycle(Channel(name)) and len(it.numbers) == 1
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
