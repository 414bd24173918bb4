"""`--help`, `status` and `replay` as users run them: wall time and peak memory.

A day's replay is timed beside an earlier release in the same run, so that its pass mark holds on
any machine. That release comes from git, so this needs a clone with its history.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from benchmarks.data_commands import measure
from gaswatch.core.frames import Channel, Layout
from gaswatch.recordings.writer import RecordingWriter
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.simulation.scenarios import Step, play
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.processes import GASWATCH, DaemonProcess, LiveBoard

DAY = 86400
REPOSITORY = Path(__file__).resolve().parents[1]
RELEASE = "baafb0c"
MOST_TIMES_AS_LONG = 1.5
RUNS = 5

# The top-level folders that are installed inside the package.
PACKAGED_FOLDERS = ("firmware", "models", "systemd")
PRINT_ORIGINS = """
import sys, gaswatch.cli.replay, gaswatch.models
for name, module in sys.modules.items():
    if name.partition(".")[0] == "gaswatch":
        print(module.__file__)
"""


def write_recording(path, layout, rows):
    with path.open("w") as stream:
        writer = RecordingWriter(stream, layout)
        for row in rows:
            writer.write(row)
    return path


def record(path, *steps):
    board = SimulatedBoard("speed", maker="hanwei")
    return write_recording(path, board.layout, play(board, steps))


def record_one_mq2(path):
    """Record a clean day. The simulator has no MQ-2, and in clean air an MQ-4 can stand for one."""
    board = SimulatedBoard("speed", maker="hanwei")
    rows = []
    for row in play(board, [Step(DAY)]):
        frame = replace(row.frame, values=row.frame.values[:1])
        rows.append(replace(row, frame=frame))
    return write_recording(path, Layout((Channel("mq2_1"),)), rows)


def output_of(command, **options):
    result = subprocess.run(command, capture_output=True, **options)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed: {result.stderr.decode()}")
    return result.stdout


def unpack_release(folder):
    """Lay the release out as pip would, and return the folder to import it from."""
    folder.mkdir()
    archive = output_of(["git", "archive", RELEASE, "daemon", *PACKAGED_FOLDERS], cwd=REPOSITORY)
    output_of(["tar", "-x"], input=archive, cwd=folder)
    source = folder / "daemon"
    for name in PACKAGED_FOLDERS:  # Or an editable install would supply its own.
        (folder / name).rename(source / "gaswatch" / name)
    return source


def environment_for(source):
    return {**os.environ, "PYTHONPATH": str(source)}


def require_imports_from(source):
    """Stop unless all of gaswatch comes from `source`, and none from the installed copy."""
    origins = output_of([sys.executable, "-c", PRINT_ORIGINS], env=environment_for(source))
    for origin in origins.decode().splitlines():
        if not Path(origin).resolve().is_relative_to(source.resolve()):
            raise SystemExit(f"Python imports {origin}, which is not in {source}.")


def replay_s(source, words):
    began = time.perf_counter()
    result = subprocess.run(
        [*GASWATCH, "replay", *words],
        env=environment_for(source),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    seconds = time.perf_counter() - began
    if result.returncode:
        raise SystemExit(result.stderr)
    return seconds


def compare_replays(folder):
    """Print the best times of the release and of this checkout, and return their ratios."""
    release = unpack_release(folder / "release")
    current = REPOSITORY / "daemon"
    for source in (release, current):
        compileall.compile_dir(source, quiet=1)
    require_imports_from(release)

    clean = record(folder / "day.csv", Step(DAY))
    gas = record(folder / "gas.csv", Step(60), Step(DAY - 60, {"ch4": 1500, "co": 100}))
    cases = {
        "a day of clean air": [clean],
        "the same, with --json": [clean, "--json"],
        "a day in gas": [gas, "--warm"],
        "a clean day of one MQ-2": [record_one_mq2(folder / "mq2.csv")],
    }
    print(f"\n| replay, best of {RUNS} | {RELEASE} | Now | Ratio |", flush=True)
    ratios = []
    for title, words in cases.items():
        release_s, current_s = [], []
        for _ in range(RUNS):  # In turns, so that a busy spell slows both.
            release_s.append(replay_s(release, words))
            current_s.append(replay_s(current, words))
        ratio = min(current_s) / min(release_s)
        ratios.append(ratio)
        times = f"{min(release_s):.2f} s | {min(current_s):.2f} s"
        verdict = " OVER" if ratio > MOST_TIMES_AS_LONG else ""
        print(f"| {title} | {times} | {ratio:.2f}{verdict} |", flush=True)
    return ratios


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("--help", "", "--help")
        with (
            Mosquitto(folder) as broker,
            Subscriber(broker.port) as subscriber,
            LiveBoard(folder, speed=1),
            DaemonProcess(folder, broker.port) as daemon,
        ):
            subscriber.wait_for("state")
            measure("status", "", "status", "--config", daemon.config)
        measure("replay", "ten days", "replay", record(folder / "ten.csv", Step(10 * DAY)))
        ratios = compare_replays(folder)
    return max(ratios) > MOST_TIMES_AS_LONG


if __name__ == "__main__":
    sys.exit(main())
