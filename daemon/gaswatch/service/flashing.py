"""Builds the packaged sketch and uploads it, with whichever Arduino tools are installed."""

import shutil
import subprocess
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from gaswatch.core.frames import Heater
from gaswatch.errors import UserError

SKETCH = "gaswatch"
DEBIAN_HARDWARE = Path("/usr/share/arduino/hardware")

_DEBIAN_PACKAGES = "arduino-builder arduino-core-avr gcc-avr avr-libc avrdude"
_BUILD_TIMEOUT_S = 600
_UPLOAD_TIMEOUT_S = 120
_QUOTED_LINES = 8


@dataclass(frozen=True, slots=True)
class Board:
    fqbn: str
    upload_baud: int


BOARDS = {
    "uno": Board("arduino:avr:uno", 115200),
    "nano": Board("arduino:avr:nano:cpu=atmega328", 115200),
    "nano-old": Board("arduino:avr:nano:cpu=atmega328old", 57600),
}


def build(board: Board, heater: Heater, folder: Path) -> Path:
    """Compile in `folder` and return the Intel HEX file. The ELF file lies beside it."""
    sketch, output = folder.resolve() / SKETCH, folder.resolve() / "build"
    output.mkdir(parents=True)
    with resources.as_file(resources.files("gaswatch.firmware")) as packaged:
        shutil.copytree(packaged / SKETCH, sketch)
    flags = f"compiler.cpp.extra_flags=-DCYCLED_HEATER={int(heater == 'cycled')}"
    if _has_debian_tools():
        command = [
            *("arduino-builder", "-compile", "-fqbn", board.fqbn, "-tools", "/usr/bin"),
            *("-hardware", str(DEBIAN_HARDWARE), "-hardware", "/usr/share/arduino-builder"),
            # Debian's core uses a macro that Debian's compiler does not define for C++.
            *("-prefs", f"{flags} -DDECIMAL_DIG=__DECIMAL_DIG__"),
            *("-build-path", str(output), str(sketch / f"{SKETCH}.ino")),
        ]
        remedy = f"Repair the tools with: sudo apt install --reinstall {_DEBIAN_PACKAGES}"
    elif shutil.which("arduino-cli"):
        command = [
            *("arduino-cli", "compile", "--fqbn", board.fqbn, "--build-property", flags),
            *("--build-path", str(output), str(sketch)),
        ]
        remedy = "If the AVR core is missing, run: arduino-cli core install arduino:avr"
    else:
        raise UserError(
            f"the Arduino tools are not installed. Run: sudo apt install {_DEBIAN_PACKAGES} "
            "(or install arduino-cli and run: arduino-cli core install arduino:avr)"
        )
    _run(command, _BUILD_TIMEOUT_S, "the sketch did not compile", remedy)
    return output / f"{SKETCH}.ino.hex"


def upload(board: Board, image: Path, port: str) -> None:
    """Write a file from `build` through the board's bootloader, and read it back to check."""
    if _has_debian_tools():
        command = [
            *("avrdude", "-q", "-p", "atmega328p", "-c", "arduino", "-D", "-x", "attempts=3"),
            *("-P", port, "-b", str(board.upload_baud), "-U", f"flash:w:{image}:i"),
        ]
    else:
        command = [
            *("arduino-cli", "upload", "--verify", "--fqbn", board.fqbn),
            *("--port", port, "--input-file", str(image)),
        ]
    remedy = (
        "Check the cable and --board: many Nanos have the old bootloader and need "
        "--board nano-old. Then flash again; a failed upload does the board no harm."
    )
    _run(command, _UPLOAD_TIMEOUT_S, f"the upload to {port} failed", remedy)


def _has_debian_tools() -> bool:
    programs = ("arduino-builder", "avr-g++", "avrdude")
    return all(map(shutil.which, programs)) and (DEBIAN_HARDWARE / "arduino/avr").is_dir()


def _run(command: list[str], timeout_s: int, fault: str, remedy: str) -> None:
    try:
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=timeout_s,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{fault}: {command[0]} took over {timeout_s} s. {remedy}") from None
    except subprocess.CalledProcessError as error:
        said = [f"  {line}" for line in error.stdout.splitlines() if line.strip()]
        lines = [f"{fault}. {command[0]} said:", *said[-_QUOTED_LINES:], remedy]
        raise UserError("\n".join(lines)) from None
