"""`gaswatch replay`."""

import argparse
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import msgspec

from gaswatch.cli.recording_options import add_recording_options, read_recording
from gaswatch.core.events import Event
from gaswatch.core.playback import Row
from gaswatch.formats.model_file import load_model, shipped_model
from gaswatch.formats.payloads import Payload, messages_for, topic
from gaswatch.recordings.checkpoints import replay
from gaswatch.recordings.replay_setup import Replay
from gaswatch.recordings.timeline import TimeSummary, timeline


class _Line(msgspec.Struct, gc=False):
    time_s: float
    trial: str | None
    topic: str
    payload: Payload


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    parser.add_argument("--model", type=Path, metavar="M", help="default: the shipped model")
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="CLEAN_AIR_FILE",
        help="a recording whose end stands for a stored clean-air calibration",
    )
    parser.add_argument("--warm", action="store_true", help="the sensors are already warm")
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="take its alarm thresholds, fuel, maker and heater",
    )
    parser.add_argument("--json", action="store_true", help="print every message, one a line")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the run: .png, .svg or .pdf"
    )
    add_recording_options(parser)


def run(args: argparse.Namespace) -> int:
    with read_recording(args.file, args) as recording:
        setup = Replay(recording, args.config)
        settings, layout = setup.settings, setup.layout
        model = load_model(args.model) if args.model else shipped_model(layout.heater)
        memory = None
        if args.baseline:
            with read_recording(args.baseline, args) as baseline:
                memory = setup.clean_air(baseline)
        results = replay(layout, setup.rows(), model, settings, memory, warm=args.warm)
        if args.plot:
            from gaswatch.reports.evaluation.run_plot import RunPlot  # Needs Matplotlib.

            results = RunPlot(args.plot, layout, model, settings).draw(results, args.file.name)
        if args.json:
            _print_messages(results)
        else:
            for line in timeline(results):
                print(line)
        for note in setup.notes:
            print(f"gaswatch: {note}", file=sys.stderr)
    return 0


def _print_messages(results: Iterable[tuple[Row, list[Event]]]) -> None:
    encode = msgspec.json.Encoder().encode
    new_id = map("replay-{}".format, count(1)).__next__
    times = TimeSummary()
    # Buffered even where Python is told not to be, which would cost a system call a line.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        for row, events in results:
            times.note(row)
            time_s = row.frame.time_s
            wall_time = time_s if row.wall_time is None else row.wall_time
            for event in events:
                for subtopic, payload in messages_for(event, wall_time, new_id):
                    line = _Line(time_s, row.trial, topic("replay", subtopic), payload)
                    output.write(encode(line) + b"\n")
    print(times, file=sys.stderr)
