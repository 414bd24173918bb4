"""A stand-in for the module lgpio, with the calls that an output pin needs."""

from itertools import count

_IS_OUTPUT = 2


class LgpioError(Exception):
    pass


class Lgpio:
    error = LgpioError
    SET_PULL_NONE, RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 128, 1, 2, 3

    def __init__(self):
        self.labels = {}
        """Each chip's label by its number, or None for a chip that may not be opened."""
        self.levels = {}
        """Each output's level, by its chip and its pin."""
        self.busy = set()
        self.open_chips = {}
        self._handles = count()

    def gpiochip_open(self, chip):
        if self.labels.get(chip) is None:
            raise LgpioError("can not open gpiochip")
        handle = next(self._handles)
        self.open_chips[handle] = chip
        return handle

    def gpiochip_close(self, handle):
        del self.open_chips[handle]

    def gpio_get_chip_info(self, handle):
        chip = self.open_chips[handle]
        return [0, 54, f"gpiochip{chip}", self.labels[chip]]

    def gpio_claim_input(self, handle, gpio, flags=0):
        if gpio in self.busy:
            raise LgpioError("GPIO busy")
        self.gpio_free(handle, gpio)

    def gpio_free(self, handle, gpio):
        self.levels.pop((self.open_chips[handle], gpio), None)

    def gpio_claim_output(self, handle, gpio):
        self.gpio_write(handle, gpio, False)

    def gpio_get_mode(self, handle, gpio):
        return _IS_OUTPUT if (self.open_chips[handle], gpio) in self.levels else 0

    def gpio_write(self, handle, gpio, level):
        self.levels[self.open_chips[handle], gpio] = level
