"""Opens a pin of the Pi's header as an output."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

from gaswatch.errors import UserError

DEVICES = Path("/dev")

# The labels of the chip that has the header's pins. Its number differs from kernel to kernel.
_HEADER_LABELS = (
    "pinctrl-bcm2835",  # Up to the Pi 3, and the Zeros.
    "pinctrl-bcm2711",  # The Pi 4.
    "pinctrl-rp1",  # The Pi 5.
)
_REMEDY = (
    "Check that this is a Pi, that gaswatch is installed with its extra [pi], that the user is in "
    "the group gpio, and that no other program or detector has the pin."
)

_opening = Lock()  # All of a process's pins share one factory, and each has a thread of its own.


class OutputPin(Protocol):
    value: bool

    def off(self) -> None: ...


@contextmanager
def output_pin(gpio: int, purpose: str) -> Iterator[OutputPin]:
    """Holds the pin as an output, which starts low. It is an input again afterwards, or at exit.

    Any failure while the pin is opened or used is a UserError with the library's own words.
    `purpose` is for that error, such as "the buzzer".
    """
    try:
        with _open(gpio) as pin:
            yield pin
    except Exception as error:  # Each pin library has errors of its own.
        raise UserError(f"GPIO {gpio} cannot be used for {purpose} ({error}). {_REMEDY}") from None


def _open(gpio: int) -> Any:
    from gpiozero import Device, OutputDevice  # Slow to import, and few detectors need it.

    with _opening:
        if Device.pin_factory is None and "GPIOZERO_PIN_FACTORY" not in os.environ:
            # At exit gpiozero frees the pins of this factory, and of no other.
            Device.pin_factory = _pin_factory()
        return OutputDevice(gpio)


def _pin_factory() -> Any:
    """Chooses the pin library. Left to itself, gpiozero guesses the chip and hides each failure."""
    try:
        return _lgpio_factory()
    except Exception as lgpio_error:
        try:
            return _native_factory()
        except Exception as native_error:
            raise UserError(f"with lgpio: {lgpio_error}; without it: {native_error}") from None


def _lgpio_factory() -> Any:
    from gpiozero.pins.lgpio import LGPIOFactory

    chip = _header_chip()
    factory = LGPIOFactory(chip)
    if factory.chip != chip:  # Its pins would be some other part of the board.
        factory.close()
        raise UserError(f"this gpiozero is too old to open gpiochip{chip}, so upgrade it")
    return factory


def _native_factory() -> Any:
    """Returns gpiozero's own driver, which needs no library but knows no Pi after the 4."""
    from gpiozero.pins.native import GPIOMemory, NativeFactory

    factory = NativeFactory()
    processor = factory.board_info.soc
    if processor not in GPIOMemory.PERI_BASE_OFFSET:  # It would write to the wrong registers.
        factory.close()
        raise UserError(f"the pins of a {processor} cannot be driven")
    return factory


def _header_chip() -> int:
    """Returns the number of the gpiochip that has the header's pins."""
    import lgpio

    others = []
    for number in _chip_numbers():
        try:
            label = _label_of(number)
        except lgpio.error as error:
            others.append(f"gpiochip{number} gives {error}")
            continue
        if label in _HEADER_LABELS:
            return number
        others.append(f"gpiochip{number} is {label}")
    found = ", ".join(others) or f"{DEVICES} has no gpiochip"
    raise UserError(f"no chip with a Pi's pins was found, as {found}")


def _chip_numbers() -> list[int]:
    endings = (path.name.removeprefix("gpiochip") for path in DEVICES.glob("gpiochip*"))
    return sorted(int(ending) for ending in endings if ending.isdecimal())


def _label_of(chip: int) -> str:
    import lgpio

    handle = lgpio.gpiochip_open(chip)
    try:
        _status, _lines, _name, label = lgpio.gpio_get_chip_info(handle)
    finally:
        lgpio.gpiochip_close(handle)
    return str(label)
