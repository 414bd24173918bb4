"""A look at the board: through the daemon if one runs, or else by listening to it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from gaswatch.config.schema import AUTO_PORT, Config
from gaswatch.core.faults import BOARD_OUTDATED, BOARD_SILENT, describe
from gaswatch.core.frames import FRAME_INTERVAL_S, HEATER_CYCLE_S, SILENCE_S, Channel, Frame, Layout
from gaswatch.doctor.collector import READINGS, FrameCollector, subscribed
from gaswatch.doctor.status import board_problem
from gaswatch.errors import UserError
from gaswatch.formats.commands import Snapshot
from gaswatch.service.board_session import layout_for
from gaswatch.service.control import ask_frames
from gaswatch.sources.ports import candidate_ports, held_by, holders
from gaswatch.sources.sketch_source import SketchSource
from gaswatch.sources.source import Source
from gaswatch.sources.text_source import TextSource

_ENOUGH_S = 8.0
"""Then whatever has come will do."""
_SECOND_READING_S = 12.0  # Tasmota's shortest period is 10.
PATIENCE_S = 15.0
QUICKER_PACE = (
    "Have the board send every 2 s: in ESPHome set update_interval, and in Tasmota give the "
    "command TelePeriod 10."
)


@dataclass(frozen=True, slots=True)
class BoardView:
    port: str
    """Or the topics."""
    firmware: str | None
    layout: Layout
    frames: tuple[Frame, ...]
    """The latest few."""
    input_problem: str | None = None
    notes: tuple[str, ...] = ()


def view_through_daemon(config: Config, snapshot: Snapshot) -> BoardView:
    """Raises UserError with the reason why there is no board to see."""
    if snapshot.state and BOARD_OUTDATED in snapshot.state.faults:
        raise UserError(describe(BOARD_OUTDATED))
    if snapshot.board_problem or not snapshot.port:
        raise UserError(board_problem(config, snapshot) or describe(BOARD_SILENT))
    if snapshot.state is None and snapshot.info.interval_s > SILENCE_S:
        layout = Layout(
            tuple(map(Channel, snapshot.info.sensors)), interval_s=snapshot.info.interval_s
        )
        return BoardView(snapshot.port, None, layout, (), notes=("no reading is due yet.",))
    latest = ask_frames(config.state_path)
    frames, firmware = latest.frames[-READINGS:], snapshot.info.firmware
    return BoardView(
        snapshot.port, firmware, latest.layout, frames, snapshot.input_problem, snapshot.input_notes
    )


def view_directly(config: Config, patience_s: float) -> BoardView:
    """Raises UserError with what is wrong with each port that could be the board."""
    if not config.uses_serial_port:
        return _listen_to_text(config, patience_s)
    problems = []
    for port in candidate_ports(config.serial.port):
        try:
            if processes := holders(port):  # Opening it anyway would reset the board under them.
                raise UserError(held_by(port, processes))
            at_port = replace(config, serial=replace(config.serial, port=port))
            if config.uses_our_sketch:
                return _listen_to_sketch(at_port, guessed=config.serial.port == AUTO_PORT)
            return _listen_to_text(at_port, patience_s)
        except UserError as problem:
            problems.append(str(problem))
    raise UserError(
        "\n".join(problems) or "no Arduino is plugged in. Use a data cable, or set serial.port."
    )


def _view_of(config: Config, source: Source, frames: Sequence[Frame]) -> BoardView:
    assert source.board
    layout, place = layout_for(config, source.board), source.place or ""
    return BoardView(
        place, source.board.firmware, layout, tuple(frames), source.input_problem, source.notes
    )


def _listen_to_sketch(config: Config, guessed: bool) -> BoardView:
    collector = FrameCollector()
    source = SketchSource(config, collector.inbox, collector, guessed=guessed)
    searching = source.problem
    collector.listen(source, lambda _: source.faults or source.problem not in (None, searching))
    if source.faults:
        raise UserError(describe(BOARD_OUTDATED))
    if len(collector.frames) < READINGS:
        raise UserError(source.problem)
    return _view_of(config, source, collector.frames)


def _listen_to_text(config: Config, patience_s: float) -> BoardView:
    is_cycled = config.sensors.heater == "cycled"
    patience_s += config.sensors.interval_s or (HEATER_CYCLE_S if is_cycled else 0)
    collector = FrameCollector()
    collector.source = source = TextSource(config, collector.inbox, collector)

    streams = source.streams.values()
    first_at_s: float | None = None

    def is_over(seconds: float) -> object:
        nonlocal first_at_s
        if broker and broker.problem.text and broker.tried.is_set():
            raise UserError(f"the readings come through the broker: {broker.problem.text}")
        if source.link and source.link.problem.text and not source.topics:
            return True
        if first_at_s is None and (collector.frames or collector.held):
            first_at_s = seconds
        if first_at_s is not None and not (is_cycled or _knows_pace(source)):
            return seconds > first_at_s + _SECOND_READING_S
        has_come = first_at_s is not None or any(len(it.samples) >= READINGS for it in streams)
        return seconds > (_ENOUGH_S if has_come else patience_s)

    with subscribed(config.mqtt, source.topics, collector) as broker:
        collector.listen(source, is_over)
    if frames := collector.frames or list(filter(None, [collector.held])):
        view = _view_of(config, source, frames)
        return view if is_cycled or _knows_pace(source) else _with_unknown_pace(view)
    has_heard = source.decoder.unended or any(it.samples for it in streams)
    problem = source.problem
    failed = source.pollers or (source.link and source.link.problem.text)
    if not (has_heard or failed or is_cycled):
        problem = (
            f"{problem or 'nothing has come.'} If it sends less often than every {patience_s:g} s, "
            f"an alarm may be as late. {QUICKER_PACE}"
        )
    raise UserError(problem or describe(BOARD_SILENT))


def _knows_pace(source: TextSource) -> bool:
    return any(it.pace.is_known for it in source.inputs)


def _with_unknown_pace(view: BoardView) -> BoardView:
    """Until a second reading comes, a source's pace is only the default of its firmware."""
    note = (
        f"no second reading came within {_SECOND_READING_S:g} s. Unless the board sends each "
        f"change at once, an alarm may be as late as its next reading. {QUICKER_PACE}"
    )
    layout = dataclasses.replace(view.layout, interval_s=FRAME_INTERVAL_S)
    return dataclasses.replace(view, layout=layout, notes=(*view.notes, note))
