"""A buzzer on a pin of the Pi. It plays the patterns of our sketch, from firmware's panel.h."""

import logging
import time
from threading import Event, Thread

from gaswatch.errors import UserError
from gaswatch.formats.wire import Signal
from gaswatch.problem import Problem
from gaswatch.service.output_pin import OutputPin, output_pin

log = logging.getLogger(__name__)

BUZZER_UNUSABLE = "buzzer:unusable"
BEAT_S, BEATS_PER_BAR, BARS_BETWEEN_REMINDERS = 0.128, 32, 8

# A pattern is one bar, played from its highest bit.
_LONG_TONES, _LONGER_TONES = 0xFF00FF00, 0xFFFCFFFC
_FOUR_PIPS, _FOUR_PIPS_TWICE, _ONE_PIP = 0xAA000000, 0xAA00AA00, 0x80000000
_FUEL = {"alarm": _LONG_TONES, "critical": _LONGER_TONES}
_CO = {"alarm": _FOUR_PIPS, "critical": _FOUR_PIPS_TWICE}
_RETRY_S = 5.0


def sounds(signal: Signal, beat: int) -> bool:
    bar, beat = divmod(beat, BEATS_PER_BAR)
    return bool(_pattern(signal, bar) & (_ONE_PIP >> beat))


def _pattern(signal: Signal, bar: int) -> int:
    if alarms := [it for it in (_FUEL.get(signal.methane), _CO.get(signal.co)) if it]:
        return 0 if signal.hushed else alarms[bar % len(alarms)]
    if signal.testing:
        return _FOUR_PIPS if bar % 2 else _LONG_TONES
    warning = _FOUR_PIPS if signal.co == "warning" else _LONG_TONES * (signal.methane == "warning")
    reminders = {0: _ONE_PIP * signal.fault, 1: warning}
    return 0 if signal.hushed else reminders.get(bar % BARS_BETWEEN_REMINDERS, 0)


class Buzzer:
    """Only its own thread touches the pin, so the main loop never waits for it."""

    def __init__(self, gpio: int) -> None:
        self.problem = Problem(log, None)
        self.thread = Thread(target=self._run, name="buzzer", daemon=True)
        self._gpio, self._signal = gpio, Signal()
        self._changed, self._stopping = Event(), Event()

    def signal(self, signal: Signal) -> None:
        if signal != self._signal:
            self._signal = signal
            self._changed.set()

    def stop(self) -> None:
        """gpiozero also frees the pin at exit, should the thread not get there."""
        self._stopping.set()
        self._changed.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with output_pin(self._gpio, "the buzzer") as pin:
                    self.problem.clear()
                    self._play(pin)
            except UserError as error:
                self.problem.set(str(error))
                self._stopping.wait(_RETRY_S)

    def _play(self, pin: OutputPin) -> None:
        while True:
            self._changed.clear()
            if self._stopping.is_set():
                pin.off()
                return
            beat, into_s = divmod(time.monotonic(), BEAT_S)
            signal = self._signal
            pin.value = sounds(signal, int(beat))
            self._changed.wait(None if signal == Signal() else BEAT_S - into_s)
