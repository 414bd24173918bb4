"""Shows what a board sent that the config does not read."""

from collections.abc import Sequence

from gaswatch.formats.text_lines import parse_line

_SHOWN_CHARS = 200
REMEDY = "Stop the detector, and run: gaswatch setup --redo NAME"


def is_noise(text: str) -> bool:
    """As bytes look at the wrong baud rate."""
    odd = sum(c == "\ufffd" or not (c.isprintable() or c in "\t\r\n") for c in text)
    return 5 * odd > len(text)


def shown(lines: Sequence[str]) -> str:
    """The latest line that has values, or else the latest. Control characters are spelled out."""
    line = next((line for line in reversed(lines) if parse_line(line)), lines[-1])
    return repr(line[:_SHOWN_CHARS])


def serial_advice(port: str, baud: int, lines: Sequence[str]) -> str:
    if is_noise("".join(lines)):
        return f"{port} sends only noise at {baud} baud. {REMEDY}"
    if any(line.startswith("$GW") for line in lines):
        return f"{port} runs gaswatch's own sketch. Remove serial.format from the config."
    return f"{port} sends lines such as {shown(lines)}. {REMEDY}"


def topic_advice(topic: str, payloads: Sequence[str]) -> str:
    return f"{topic} carries messages such as {shown(payloads)}. {REMEDY}"
