"""`gaswatch gas-test`."""

import argparse
import time
from contextlib import suppress
from pathlib import Path

from gaswatch.cli.confirm import agrees, read_ppm, with_confirmation
from gaswatch.cli.options import add_config_option, chosen_config
from gaswatch.errors import UserError
from gaswatch.fleet.gas_test_text import (
    BEFORE_A_TEST,
    before_a_check,
    conclusion,
    prompt_text,
    result_table,
)
from gaswatch.fleet.wording import capitalised
from gaswatch.formats.commands import (
    GasTestReport,
    GetGasTest,
    KeepGasTest,
    StartGasTest,
    StopGasTest,
)
from gaswatch.formats.words import listed
from gaswatch.recordings.labels import gas_name
from gaswatch.service.control import ask, ask_status, calibrate_daemon

EXIT_FAILED = 5
_POLL_S = 0.1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gas", metavar="NAME", help="such as ch4, lpg or co (default: the only one watched)"
    )
    parser.add_argument(
        "--ppm",
        metavar="N",
        help="from the label of a bottle of test gas, and never a guess. Without it, this is a "
        "response check, for a lighter or a can of CO tester",
    )
    parser.add_argument("--relay", action="store_true", help="let it work the buzzer and the relay")
    parser.add_argument("--span", action="store_true", help="keep a pass as a span, unasked")
    parser.add_argument(
        "--force", action="store_true", help="confirm a span that halves or doubles readings"
    )
    add_config_option(parser)
    parser.epilog = f"Exit code: 0 passed, {EXIT_FAILED} did not pass, 2 refused or stopped."


def run(args: argparse.Namespace) -> int:
    if args.span and args.ppm is None:
        raise UserError(
            "a span needs gas of a known strength. Give its --ppm, or leave --span out."
        )
    folder = chosen_config(args).state_path
    gas = _only_gas(folder) if args.gas is None else gas_name(args.gas)
    ppm = None if args.ppm is None else read_ppm(args.ppm)
    ask(folder, StartGasTest(gas, ppm, args.relay))
    try:
        print(*(BEFORE_A_TEST if ppm else before_a_check(gas)), sep="\n", flush=True)
        report = _follow(folder)
    except (KeyboardInterrupt, BrokenPipeError):
        with suppress(UserError):
            ask(folder, StopGasTest())
        raise
    if report.record is None:
        raise UserError(f"the test was stopped, because {report.why_stopped}.")
    rows = result_table(report.record, report.earlier)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(conclusion(report.record))
    if report.why_stopped:
        print(prompt_text(report.progress, report.why_stopped))
    question = "Keep this test as a span, so that the ppm is corrected too?"
    if args.span:  # Of a pass that cannot be kept, the daemon says why.
        kept = report.can_be_kept or report.record.passed
    else:
        kept = report.can_be_kept and agrees(question)
    if kept:
        done = with_confirmation(
            lambda force: calibrate_daemon(folder, KeepGasTest(force)),
            args.force,
        )
        print(f"{capitalised(done)}.")
    return 0 if report.record.passed or kept else EXIT_FAILED


def _only_gas(folder: Path) -> str:
    info = ask_status(folder).info
    watched = [gas for gas in info.gases if gas not in info.unwatched]
    if len(watched) != 1:
        raise UserError(f"say which gas, with --gas {listed(watched or info.gases, 'or')}.")
    return watched[0]


def _follow(folder: Path) -> GasTestReport:
    """Say what to do at each phase, until the test is over."""
    phase = None
    while True:
        report = ask(folder, GetGasTest()).gas_test
        assert report is not None
        if report.progress.phase in ("done", "stopped"):
            return report
        if report.progress.phase != phase:
            phase = report.progress.phase
            print(prompt_text(report.progress), flush=True)
        time.sleep(_POLL_S)
