"""Every check of one detector, in the order in which a reading travels."""

from collections.abc import Generator, Iterator

from gaswatch import __version__
from gaswatch.config.schema import Config
from gaswatch.core.faults import BOARD_OUTDATED, BOARD_SILENT, NOTHING_WATCHED, SUPPLY_LOW
from gaswatch.doctor.board_checks import check_board
from gaswatch.doctor.board_view import PATIENCE_S, BoardView, view_directly, view_through_daemon
from gaswatch.doctor.climate_checks import check_climate
from gaswatch.doctor.findings import Finding
from gaswatch.doctor.host_checks import (
    check_broker,
    check_disk,
    check_model,
    check_notifier,
    check_open_broker,
    check_rivals,
)
from gaswatch.doctor.source_checks import check_watched
from gaswatch.doctor.status import alarm_lines
from gaswatch.errors import UserError
from gaswatch.fleet.wording import fault_text
from gaswatch.formats.commands import Snapshot
from gaswatch.formats.payloads import StatePayload
from gaswatch.remedies import RELOAD, START_DETECTOR
from gaswatch.service.control import NotRunningError, ask_status
from gaswatch.service.digests import config_digest, model_digest
from gaswatch.sources.ports import held_by, holders

NOT_RUNNING = f"not running, so nothing watches the air. {START_DETECTOR}"


def diagnose(config: Config, patience_s: float = PATIENCE_S) -> Iterator[Finding]:
    """`patience_s` is how long another board's first reading is waited for."""
    snapshot = view = None
    try:
        snapshot = ask_status(config.state_path, round_trip=True)
    except NotRunningError:
        yield Finding("warn", "daemon", NOT_RUNNING)
        view = yield from _port(config, None, patience_s)
    except UserError as error:  # A daemon may be at work, so its port is left alone.
        yield Finding("fail", "daemon", str(error))
    if snapshot:
        yield Finding("ok", "daemon", f"{snapshot.info.version} is running as {config.name}")
        yield from _outdated(config, snapshot)
        view = yield from _port(config, snapshot, patience_s)
    state = snapshot.state if snapshot else None
    if view:
        settled = state is not None and not state.warm_up_left_s and state.gas == "none"
        yield from check_board(config, view, state.faults if state else (), settled)
        yield from check_watched(config, view)
    yield from check_climate(config, snapshot)
    if state:
        yield from _detector(state, view)
    yield check_model(config, view.layout if view else None)
    broker = check_broker(config, round_trip=snapshot is None)
    if broker.grade == "ok" and snapshot and snapshot.broker_problem:
        text = f"the login works, but the daemon says: {snapshot.broker_problem}"
        broker = Finding("fail", "broker", text)
    yield broker
    yield from check_open_broker()
    yield from check_notifier(config)
    yield check_disk(config, snapshot is not None)


def _outdated(config: Config, snapshot: Snapshot) -> Iterator[Finding]:
    if snapshot.reload_problem:
        yield Finding("warn", "daemon", snapshot.reload_problem)
    if snapshot.info.version != __version__:
        yield Finding("warn", "daemon", f"this gaswatch is {__version__}. Restart the daemon.")
        return
    if snapshot.config_digest != config_digest(config):
        yield Finding("warn", "daemon", f"it runs other settings than this config's. {RELOAD}")
    if snapshot.model_digest != model_digest(config):
        yield Finding("warn", "model", f"the daemon runs an older model than this. {RELOAD}")


def _port(
    config: Config, snapshot: Snapshot | None, patience_s: float
) -> Generator[Finding, None, BoardView | None]:
    view, subject = None, "topics" if config.sensors.topics else "files"
    subject = "port" if config.uses_serial_port else subject
    try:
        view = (
            view_through_daemon(config, snapshot) if snapshot else view_directly(config, patience_s)
        )
    except UserError as problem:
        yield Finding("fail", subject, str(problem))
    else:
        daemon = snapshot.pid if snapshot else None
        if others := {pid: name for pid, name in holders(view.port).items() if pid != daemon}:
            yield Finding("fail", "port", held_by(view.port, others))
        else:
            yield Finding("ok", subject, view.port)
    if config.uses_serial_port:
        yield from check_rivals(view is not None)
    return view


def _detector(state: StatePayload, view: BoardView | None) -> Iterator[Finding]:
    """What the daemon knows, beyond the faults that the other checks have shown."""
    sensors = {channel.name for channel in view.layout.channels} if view else set()
    shown = (SUPPLY_LOW, NOTHING_WATCHED) if view else (BOARD_SILENT, BOARD_OUTDATED)
    for fault in state.faults:
        if fault not in shown and fault.partition(":")[0] not in sensors:
            yield Finding("fail", "detector", fault_text(fault))
    yield from (Finding("fail", "air", line) for line in alarm_lines(state))
    if state.status == "warming":
        text = f"warming up. Readings come within {state.warm_up_left_s / 60:.0f} minutes."
        yield Finding("warn", "detector", text)
