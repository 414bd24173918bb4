"""What this kind of board can and cannot do with the sensors that the config gives it."""

from collections.abc import Iterator

from gaswatch.config.schema import UNUSED_HEATER, Config
from gaswatch.core.catalog import CO, GAS_NAMES, sensor_type
from gaswatch.core.conditioning.pace import DESPIKE_WITHIN_S
from gaswatch.core.faults import NOTHING_WATCHED, describe
from gaswatch.core.frames import STANDARD_CHANNELS, pace_suggests_cycle
from gaswatch.core.heaters import cycle_question, may_cycle
from gaswatch.core.memory import Memory
from gaswatch.doctor.board_view import QUICKER_PACE, BoardView
from gaswatch.doctor.findings import Finding
from gaswatch.errors import UserError
from gaswatch.formats import wire
from gaswatch.service.board_session import BoardSession, unused_thresholds
from gaswatch.sources.sketch_source import misplaced, pins_of, takes_roles
from gaswatch.sources.source import Board
from gaswatch.sources.text_input import TextInput
from gaswatch.store.pace_file import load_paces

_LEAST_HEATER_V = 4.5


def check_sketch(config: Config, view: BoardView) -> Iterator[Finding]:
    if config.ignores_heater:
        yield Finding("warn", "heater", f"{UNUSED_HEATER}.")
    heater = view.layout.heater
    text = f"{view.firmware}, {heater} heater"
    if view.firmware == wire.FIRMWARE_VERSION:
        yield Finding("ok", "firmware", text)
        return
    text += f"; this gaswatch has {wire.FIRMWARE_VERSION}."
    if not takes_roles(view.firmware or "") and (names := _misplaced_sensors(config)):
        text += (
            " While the daemon is silent, this firmware takes A0, A2 and A4 for fuel gas and the "
            f"other pins for CO, so it ignores or mistakes {', '.join(names)}."
        )
    remedy = f"Stop the daemon and run: gaswatch flash --heater {heater}"
    yield Finding("warn", "firmware", f"{text} {remedy}")


def _misplaced_sensors(config: Config) -> list[str]:
    pins = pins_of(config.sensors.inputs, [channel.name for channel in STANDARD_CHANNELS])
    watched = {name: sensor_type(name.rpartition("_")[0]).watches for name in pins}
    wrong = misplaced(
        {
            pin: "co" if CO in watched[name] else "fuel"
            for name, pin in pins.items()
            if pin is not None and watched[name]
        }
    )
    return [name for name, pin in pins.items() if pin in wrong]


def check_other_board(config: Config, view: BoardView) -> Iterator[Finding]:
    gpio = config.buzzer.gpio
    buzzer = "there is no buzzer" if gpio is None else f"the buzzer is on GPIO {gpio}"
    text = f"not gaswatch's sketch, so nothing alarms while the daemon is down; {buzzer}"
    yield Finding("ok", "firmware", text)
    yield from _check_heater(config, view)
    interval_s = view.layout.interval_s
    # A node that sends one reading in a cycle must not be told to send more.
    is_cycle = pace_suggests_cycle(interval_s) and all(map(may_cycle, view.layout.channels))
    if interval_s > DESPIKE_WITHIN_S and not (is_cycle and config.sensors.heater == "cycled"):
        text = (
            f"a reading comes only every {interval_s:g} s. A warning may be that late and an alarm "
            "twice as late, one bad reading can raise them, and a dead board is noticed only "
            f"after {view.layout.silence_s / 60:.1f} minutes. {QUICKER_PACE}"
        )
        yield Finding("warn", "inputs", text)
    if config.sensors.supply_v < _LEAST_HEATER_V:
        text = (
            f"sensors.supply_v is {config.sensors.supply_v:g}. A heater needs 5 V even on a 3.3 V "
            "board, or the sensor hardly answers gas. Check what feeds the heaters."
        )
        yield Finding("warn", "supply", text)


def _check_heater(config: Config, view: BoardView) -> Iterator[Finding]:
    names = [channel.name for channel in view.layout.channels if may_cycle(channel)]
    if config.sensors.heater == "constant":
        paces_s = _paces_s(config)
        slow = [it for it in names if pace_suggests_cycle(paces_s.get(it, view.layout.interval_s))]
        if slow:
            yield Finding("warn", "heater", cycle_question(slow))
    elif names:
        text = f"cycled: each reading of {', '.join(names)} is taken for the end of a cool phase"
        yield Finding("ok", "heater", text)
    else:
        text = "sensors.heater is cycled, and there is no MQ-7 or MQ-9 to cycle. Remove it."
        yield Finding("warn", "heater", text)


def _paces_s(config: Config) -> dict[str, float]:
    """By input, as the daemon has learned them. Frames come at the quickest one's alone."""
    stored = load_paces(config.state_path)
    inputs = [TextInput(name, config.sensors) for name in config.sensors.inputs]
    return {it.name: stored[it.key].interval_s for it in inputs if it.key in stored}


def check_watched(config: Config, view: BoardView) -> Iterator[Finding]:
    layout = view.layout
    try:
        session = BoardSession(config, Memory(), Board(layout.channels, layout.heater))
    except UserError:  # The model's own check says why.
        return
    coverage = session.detector.coverage
    yield from (Finding("warn", "gases", it) for it in unused_thresholds(config, coverage.gases))
    if coverage.unwatched == coverage.gases:
        yield Finding("fail", "gases", describe(NOTHING_WATCHED))
        return
    parts, used = [], set()
    for gas in coverage.gases:
        kinds = coverage.types_watching(gas)
        names = [it.name for it in layout.channels if it.sensor_type in kinds]
        used.update(names)
        name = GAS_NAMES.get(gas, gas)
        parts.append(
            f"watches {name} with {', '.join(names)}" if names else f"does not watch {name}"
        )
    for channel in layout.channels:
        if sensor_type(channel.sensor_type).shows_vapour:
            parts.append(f"{channel.name} is a witness for alcohol")
        elif channel.name not in used:
            parts.append(f"{channel.name} is only recorded")
    yield Finding("ok", "gases", "; ".join(parts))
