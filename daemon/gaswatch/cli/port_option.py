"""The --port option of the commands that serve the dashboard."""

import argparse


def add_port_option(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--port",
        type=_port,
        default=default,
        metavar="N",
        help=f"of the dashboard (default: {default or 'a free one'})",
    )


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
