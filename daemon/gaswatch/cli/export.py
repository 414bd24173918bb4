"""`gaswatch export`."""

import argparse
import sys
from pathlib import Path

from gaswatch.cli.history_options import add_period_options, current_history
from gaswatch.cli.options import add_config_option, chosen_config
from gaswatch.files import text_output
from gaswatch.store.history_export import TABLES, export_history


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        nargs="?",
        choices=TABLES,
        default="minutes",
        help="one-minute summaries (the default), events, or the frames around events",
    )
    add_period_options(parser)
    parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    config = chosen_config(args)
    path = current_history(config, args)
    with text_output(args.output) as stream:
        rows = export_history(
            path, config.name, args.table, stream, since=args.since, until=args.until
        )
    if args.output or not rows:
        print(f"Wrote {rows:,} rows of {args.table}.", file=sys.stderr)
    return 0
