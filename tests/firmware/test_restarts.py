"""Resets, hangs and power cuts, behind both real bootloaders."""

import pytest

from gaswatch.formats import wire
from tests.support.avr import BROWNOUT, RELAY, symbols

WDTCSR, WDE = 0x60, 0x08
MCUSR, WDRF = 0x54, 0x08
HARD_RESET_IS_SAFE = 18  # Its offset in `State`.
both_bootloaders = pytest.mark.parametrize("bootloader", ["optiboot", "old"])


def causes(board):
    return [hello.reset_cause for hello in board.sent(wire.Hello)]


@both_bootloaders
def test_powered_time_survives_a_reset_but_not_a_power_cut(power_up, bootloader):
    board = power_up(bootloader=bootloader)
    board.run(10)
    board.reset()
    reading = board.run_to_reading()
    assert (reading.sequence, reading.powered_s) == (0, 11)
    board.power_cycle()
    assert board.run_to_reading().powered_s == 0
    assert causes(board) == ["power", "external", "power"]


def test_damaged_ram_counts_as_a_power_cut(board):
    board.run(10)
    board.ram[symbols("constant")["savedState"][0] + 1] ^= 0x10
    board.reset()
    assert board.run_to_reading().powered_s == 0
    assert causes(board) == ["power", "power"]


def test_brownout_is_named_where_the_bootloader_leaves_its_flag(power_up):
    board = power_up(bootloader="old")
    board.run(4)
    board.reset(BROWNOUT)
    assert board.run_to_reading().powered_s == 0
    assert causes(board) == ["power", "brownout"]


@both_bootloaders
def test_hung_loop_is_restarted_once_with_its_alarm(power_up, bootloader):
    board = power_up(bootloader=bootloader)
    board.run(4)
    board.send(wire.Signal(methane="alarm"))
    board.hang()
    board.run(10)
    assert causes(board) == ["power", "watchdog"]
    assert [reading.powered_s for reading in board.sent(wire.Reading)[3:]] == [5, 7, 9, 11, 13]
    assert board.level(RELAY)
    board.reset()
    board.run_to_reading()
    assert causes(board)[2:] == ["external"]


def test_hang_with_interrupts_off_gets_a_hardware_reset(board):
    board.run(4)
    board.hang(interrupts_off=True)
    assert board.run_to_reading().powered_s == 5
    board.run(5)
    assert causes(board) == ["power", "external"]


def test_hardware_reset_is_never_armed_behind_the_old_bootloader(power_up):
    board = power_up(bootloader="old")
    for restart in (board.hang, board.reset, board.power_cycle):
        restart()
        board.run_to_reading()
        assert not board.ram[WDTCSR] & WDE


def test_a_hardware_reset_would_trap_the_old_bootloader(power_up):
    board = power_up(bootloader="old")
    board.rewrite_saved_state(HARD_RESET_IS_SAFE, b"\x01")
    board.run_to_reading()
    board.hang(interrupts_off=True)
    assert board.run(5) == []
    assert board.ram[MCUSR] & WDRF


def test_heater_cycle_goes_on_after_a_reset(power_up):
    board = power_up("cycled")
    board.run(10)
    board.reset()
    assert [board.run_to_reading().heater_phase_ms for _ in range(2)] == [10_000, 12_000]
