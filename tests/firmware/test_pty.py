"""The sketch behind a serial port, as the daemon meets it."""

import serial

from gaswatch.formats import wire
from tests.support.avr_pty import AvrOnPty


def read_until(port, wanted):
    decoder = wire.Decoder()
    for _ in range(500):
        line = port.readline()
        assert line, "the board fell silent"
        for message in decoder.feed(line):
            if wanted(message):
                return message
    raise AssertionError("the board never sent what was wanted")


def is_reading(message):
    return isinstance(message, wire.Reading)


def test_warm_board_answers_and_follows_its_pins(tmp_path):
    with AvrOnPty(tmp_path / "board", speed=20, powered_s=3600) as board:
        with serial.Serial(str(board.link), wire.BAUD_RATE, timeout=30) as port:
            assert 3600 <= read_until(port, is_reading).powered_s < 3700
            board.set_volts([5] * 6)
            read_until(port, lambda message: is_reading(message) and min(message.counts) > 65000)
            port.write(wire.encode(wire.Query()))
            hello = read_until(port, lambda message: isinstance(message, wire.Hello))
        assert hello.reset_cause == "external"
