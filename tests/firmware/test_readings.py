"""What the compiled sketch measures and sends."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from gaswatch.core import frames
from gaswatch.formats import wire
from tests.support.avr import CONVERSION, HEATER, RELAY

CHANNELS = tuple(channel.name for channel in frames.STANDARD_CHANNELS)
BANDGAP_INPUT = 14


def test_hello_comes_first_and_describes_the_board(board):
    _, first = board.timed_messages[0]
    assert first == wire.Hello(wire.FIRMWARE_VERSION, "power", "constant", CHANNELS)


@pytest.mark.parametrize("heater", ["constant", "cycled"])
def test_python_encodes_the_same_bytes(power_up, heater):
    board = power_up(heater, volts=(0, 0.01, 1, 2.5, 4.99, 5))
    board.run(40)
    board.press()
    assert b"".join(wire.encode(message) for _, message in board.timed_messages) == board.output


@pytest.mark.parametrize("supply_v", [4.4, 5.0, 5.25])
def test_counts_and_supply_follow_the_pins(board, supply_v):
    volts = (0.0, 0.4, 1.3, 2.2, 3.1, supply_v)
    board.set_supply(supply_v)
    board.set_volts(volts)
    reading = board.run_to_reading()
    fractions = [count / wire.FULL_SCALE for count in reading.counts]
    assert fractions == pytest.approx([v / supply_v for v in volts], abs=2 / 1024)
    assert reading.supply_mv == pytest.approx(supply_v * 1000, rel=0.006)
    assert reading.heater_phase_ms is None


def test_oversampling_resolves_less_than_one_step(board):
    board.run(1.8)
    for step in range(400):
        board.set_volts([1.0 + 0.005 * (step % 2)] * 6)
        board.run(0.0007)
    assert all(204 * 64 < count < 205 * 64 for count in board.sent(wire.Reading)[1].counts)


def test_first_conversion_after_a_switch_is_dropped(board):
    board.trace(CONVERSION)
    conversions = board.changes[CONVERSION]
    board.set_volts([5.0] * 6)
    board.run(1.9)
    while sum(pin == 3 for _, pin in conversions) < 2:
        board.run(1e-6)
    board.set_volts([0.0] * 6)
    assert board.run_to_reading().counts == (65472, 65472, 65472, 0, 0, 0)
    per_input = Counter(pin for _, pin in conversions)
    assert per_input.pop(BANDGAP_INPUT) > 64
    assert per_input == dict.fromkeys(range(6), 65)


def test_frames_keep_time_across_the_millis_wrap(board):
    board.power_cycle()
    board.timed_messages.clear()
    board.start_millis_at(wire.UPTIME_WRAP_MS - 61_000)
    board.run(121)
    times, readings = zip(*board.timed_messages[2:], strict=True)
    assert [reading.sequence for reading in readings] == list(range(1, 61))
    assert [reading.powered_s for reading in readings] == list(range(2, 121, 2))
    steps = Counter(after.uptime_ms - before.uptime_ms for before, after in pairwise(readings))
    assert steps == {2000: 58, 2000 - wire.UPTIME_WRAP_MS: 1}
    # Simulated time. A longer line takes a little longer to send, but nothing adds up.
    assert [time - times[0] for time in times] == pytest.approx(range(0, 120, 2), abs=0.004)


def test_query_repeats_the_hello_and_latest_reading(board):
    latest = board.run_to_reading()
    board.send(wire.Query())
    assert board.run(0.05) == [board.sent(wire.Hello)[0], latest]


def test_junk_changes_nothing_and_the_next_command_works(board):
    alarm = wire.encode(wire.Signal(methane="alarm"))
    board.send(b"AT\r\nAT+GCAP\r\n~\x00\xff$" + b"9" * 300 + b"\n$\n$*FFFF\n")
    board.send(random.Random(1).randbytes(3000))
    for position in range(len(alarm) - 2):
        board.send(alarm[:position] + bytes([alarm[position] ^ 1]) + alarm[position + 1 :])
        board.send(alarm[:position] + b"\r\n")
    board.run(0.3)
    assert not board.changes[RELAY]
    assert len(board.sent(wire.Hello)) == 1
    board.send(b"noise$GW" + alarm)
    board.run(0.3)
    assert board.level(RELAY)


def test_commands_sent_during_sampling_are_not_lost(board):
    board.run(1.9)
    board.send(wire.encode(wire.Thresholds((60000,) * 6)) * 12)
    board.send(wire.Signal(co="alarm"))
    board.send(wire.encode(wire.Thresholds((60000,) * 6)) * 12)
    board.run(0.3)
    assert board.level(RELAY)


def test_a_flood_of_queries_delays_no_frame(board):
    board.send(wire.encode(wire.Query()) * 3300)
    assert {reading.sequence for reading in board.sent(wire.Reading)} == {0, 1, 2}
    assert {hello.reset_cause for hello in board.sent(wire.Hello)} == {"power"}


def test_constant_build_holds_a_fitted_mosfet_on(board):
    board.reset()
    board.run(0.5)
    board.trace(HEATER)
    board.run(70)
    assert [level for _, level in board.changes[HEATER]] == [1]


def test_cycled_heater_follows_the_datasheet_and_sampling_avoids_its_edges(power_up):
    board = power_up("cycled")
    board.trace(HEATER, CONVERSION)
    board.run(frames.HEATER_CYCLE_S + 5)
    assert board.sent(wire.Hello)[0].heater == "cycled"
    phases = [reading.heater_phase_ms for reading in board.sent(wire.Reading)]
    assert phases == [*range(0, 150_000, 2000), 0, 2000, 4000]

    edges = [(time, level) for time, level in board.changes[HEATER] if time > 5]
    assert edges[0][0] == pytest.approx(frames.HEATER_HIGH_S, abs=0.1)
    assert edges[-1] == (pytest.approx(frames.HEATER_CYCLE_S, abs=0.1), 1)
    on_s = sum(end - start for (start, level), (end, _) in pairwise(edges) if level)
    assert 5 * (on_s / 90) ** 0.5 == pytest.approx(1.4, abs=0.01)

    starts = [(time, None) for time, _ in board.changes[CONVERSION] if 61 < time < 149]
    assert len(starts) > 44 * 6 * 64
    timeline = sorted(edges + starts, key=lambda event: event[0])
    for (before_s, before), (after_s, after) in pairwise(timeline):
        if (before is None) != (after is None):
            assert after_s - before_s > 0.0004
            assert before != 1
