"""`gaswatch calibrate`."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gaswatch.cli.confirm import read_ppm, with_confirmation
from gaswatch.cli.options import add_config_option, chosen_config
from gaswatch.cli.recording_options import add_recording_options, read_recording
from gaswatch.config.schema import Config
from gaswatch.core.calibration.measure import WarmingError
from gaswatch.core.calibration.recorded import RecordedCalibration
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.frames import Layout
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.fleet.wording import capitalised
from gaswatch.formats.commands import Adopt, ForcedZero, MeasureSpan, Replace, Undo, Zero
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.labels import gas_name
from gaswatch.recordings.reader import Recording
from gaswatch.service import control
from gaswatch.service.board_session import configured_model
from gaswatch.service.control import ask_status, calibrate_daemon
from gaswatch.service.offline_calibration import apply_calibration, present_memory

_OPTIONS = ("force", "gas", "ppm", "recording", "sensor")
_OPTIONS_OF = {
    "zero": ("force", "recording"),
    "span": ("force", "gas", "ppm", "recording"),
    "undo": ("gas", "ppm"),
    "replace": ("force", "sensor"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind",
        choices=_OPTIONS_OF,
        help="store the last five minutes as clean air, correct each sensor from a known gas, "
        "take back a span, or forget a sensor that has been replaced",
    )
    parser.add_argument(
        "--force",
        action="store_true",
        help="zero or replace although the sensors may see gas, or confirm a span that halves or "
        "doubles the readings",
    )
    parser.add_argument("--gas", metavar="NAME", help="the span's gas, such as ch4 or co")
    parser.add_argument("--ppm", metavar="N", help="its true concentration")
    parser.add_argument("--sensor", metavar="NAME", help="the one replaced, such as mq4_2")
    parser.add_argument("--undo", action="store_true", help="span --undo is the same as undo")
    parser.add_argument("--recording", type=Path, metavar="FILE", help="instead of live readings")
    parser.add_argument("--warm", action="store_true", help="the recording starts warm")
    parser.add_argument("--group", metavar="NAME", help="use only this group of the recording")
    add_config_option(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> int:
    kind = _checked_kind(args)
    config, gas, ppm = (
        chosen_config(args),
        args.gas and gas_name(args.gas),
        args.ppm and read_ppm(args.ppm),
    )
    folder = config.state_path

    def calibrate(force: bool) -> str:
        if kind == "undo":
            return apply_calibration(folder, Undo(gas, ppm))
        if kind == "replace":
            return apply_calibration(folder, Replace(args.sensor.lower(), force))
        if args.recording:
            measured = _from_recording(args, config, gas, ppm, force)
            return apply_calibration(folder, Adopt(measured, force))
        if kind == "zero":
            return calibrate_daemon(folder, ForcedZero() if force else Zero())
        state = ask_status(folder).state
        done = calibrate_daemon(folder, MeasureSpan(gas, ppm, force))
        if before := state and state.ppm.get(gas):
            done += f". It read {before:,g} ppm before. If in doubt, run gaswatch calibrate undo"
        return done

    print(f"{capitalised(with_confirmation(calibrate, args.force))}.")
    return 0


def _checked_kind(args: argparse.Namespace) -> str:
    if args.undo and args.kind in ("zero", "replace"):
        raise UserError(f"a {args.kind} cannot be undone. Calibrate zero again in clean air.")
    kind: str = "undo" if args.undo else args.kind
    for name in _OPTIONS:
        if getattr(args, name) and name not in _OPTIONS_OF[kind]:
            raise UserError(f"{kind} takes no --{name}. Leave it out.")
    if kind == "span" and not (args.gas and args.ppm):
        raise UserError("a span needs its gas and level, such as --gas ch4 --ppm 1000.")
    if kind == "replace" and not args.sensor:
        raise UserError("say which sensor is new, such as --sensor mq4_2.")
    return kind


def _from_recording(
    args: argparse.Namespace, config: Config, gas: str, ppm: float, force: bool
) -> Calibration:
    memory = present_memory(config.state_path)
    with read_recording(args.recording, args) as recording:
        layout = config.board_sensors.applied_to(recording.layout)
        _require_same_board(config.state_path, layout)
        model = configured_model(config) or shipped_model(layout.heater)
        rows = _rows_of_group(recording, args.group)
        source = RecordedCalibration(layout, rows, model, memory, warm=args.warm)
        try:
            return source.span(gas, ppm, force=force) if gas else source.zero(force=force)
        except WarmingError:
            raise UserError(
                f"{args.recording}: those rows are within the warm-up. "
                "If the sensors were warm at the start, add --warm."
            ) from None


def _rows_of_group(recording: Recording, group: str | None) -> Iterator[Row]:
    found = False
    for row in recording:
        if group in (None, row.group):
            found = True
            yield row
    if not found:
        raise UserError(f"{recording.path} has no group {group!r}. Check its group column.")


def _require_same_board(folder: Path, layout: Layout) -> None:
    with suppress(control.NotRunningError):
        info = ask_status(folder).info
        names = [channel.name for channel in layout.channels]
        if info.firmware and (info.heater != layout.heater or set(info.sensors).isdisjoint(names)):
            raise UserError(
                f"the recording has {', '.join(names)} with a {layout.heater} heater, and the "
                f"board has {', '.join(info.sensors)} with a {info.heater} one. Record this board."
            )
