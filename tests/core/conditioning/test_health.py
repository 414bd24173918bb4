"""Three sensors vote, and one that fails is named and left out."""

import pytest

from gaswatch.core.calibration.measure import measure_zero
from tests.support.bench import MINUTE, Bench

LEAKS = {"mq4_2": ("ch4", 4000), "mq7_2": ("co", 400)}
MQ4S, MQ7S = ("mq4_1", "mq4_2", "mq4_3"), ("mq7_1", "mq7_2", "mq7_3")


@pytest.mark.parametrize("failure", ["open", "shorted", "stuck", "noisy"])
@pytest.mark.parametrize("name", LEAKS)
def test_one_failed_sensor_raises_no_alarm_hides_no_leak_and_is_taken_back(name, failure):
    gas, ppm = LEAKS[name]
    bench = Bench()
    bench.board.fail(name, failure)
    bench.run(15 * MINUTE)
    assert bench.alarms == []
    assert bench.seconds_to(gas, limit=4 * MINUTE, **{gas: ppm})
    state = bench.run(3 * MINUTE, **{gas: ppm})[-1]
    assert state.faults == (f"{name}:{failure}",)
    assert state.status == "degraded"
    assert ppm / 2 < state.ppm[gas] < ppm * 2
    bench.board.fail(name, None)
    assert bench.run(4 * MINUTE, **{gas: ppm})[-1].faults == ()


@pytest.mark.parametrize("name", LEAKS)
def test_one_sensor_that_reads_high_alone_warns_and_alarms_only_after_five_minutes(name):
    bench = Bench()
    bench.board.fail(name, "high")
    bench.run(4 * MINUTE)
    assert [(it.gas, it.level) for it in bench.alarms] == [(LEAKS[name][0], "warning")]
    state = bench.run(11 * MINUTE)[-1]
    assert [it.level for it in bench.alarms] == ["warning", "alarm"]
    assert state.faults == (f"{name}:disagrees",)
    assert state.alarm_basis == {LEAKS[name][0]: "one_sensor"}


@pytest.mark.parametrize("failure", ["numb", "stuck"])
def test_a_sensor_that_fails_unnoticed_just_before_a_leak_does_not_hide_it(failure):
    bench = Bench()
    bench.board.fail("mq4_1", failure)
    assert bench.seconds_to("ch4", limit=2 * MINUTE, ch4=4000)


def test_a_numb_sensor_is_forgiven_by_a_span_and_by_nothing_less():
    bench = Bench()
    bench.board.fail("mq4_1", "numb")
    bench.run(3 * MINUTE, ch4=1000)
    bench.run(20 * MINUTE)
    bench.restart()
    assert bench.run(MINUTE)[-1].faults == ("mq4_1:numb",)
    bench.board.fail("mq4_1", None)
    assert bench.run(5 * MINUTE, ch4=1000)[-1].faults == ("mq4_1:numb",)
    bench.run(15 * MINUTE)
    bench.detector.adopt(measure_zero(bench.detector, bench.frames, force=True))
    assert bench.run(MINUTE)[-1].faults == ("mq4_1:numb",)
    assert bench.span(ch4=1000).state.faults == ()


@pytest.mark.parametrize("maker", ["hanwei", "winsen"])
@pytest.mark.parametrize("seed", range(8))
def test_healthy_sensors_are_never_accused(seed, maker):
    bench = Bench(seed, maker=maker)
    for ppm in ({"ch4": 9000}, {}, {"co": 1500}, {}, {"ch4": 300, "co": 40}, {}):
        bench.run(6 * MINUTE, **ppm)
    assert {state.faults for state in bench.states} == {()}


@pytest.mark.parametrize(
    ("lost", "blind_to", "gas", "ppm"), [(MQ4S, "ch4", "co", 400), (MQ7S, "co", "ch4", 4000)]
)
def test_losing_a_type_leaves_the_other_at_work(lost, blind_to, gas, ppm):
    bench = Bench()
    for name in lost:
        bench.board.fail(name, "open")
    state = bench.run(MINUTE)[-1]
    assert (state.status, state.ppm[blind_to], state.ppm[gas]) == ("degraded", None, 0)
    assert bench.seconds_to(gas, limit=4 * MINUTE, **{gas: ppm})


def test_with_all_lost_an_alarm_stays_in_force():
    bench = Bench()
    bench.run(3 * MINUTE, ch4=3000)
    for name in MQ4S + MQ7S:
        bench.board.fail(name, "open")
    state = bench.run(60 * MINUTE)[-1]
    assert (state.status, state.alarms["ch4"], state.ppm["ch4"]) == ("fault", "alarm", None)


@pytest.mark.parametrize("failure", ["open", "shorted"])
def test_a_sensor_that_is_dead_from_the_first_start_joins_when_mended(failure):
    bench = Bench(warm=False)
    bench.board.fail("mq4_3", failure)
    assert bench.run(40 * MINUTE)[-1].faults == (f"mq4_3:{failure}",)
    bench.board.fail("mq4_3", None)
    bench.run(5 * MINUTE)
    assert bench.alarms == []
    assert bench.run(5 * MINUTE, ch4=3000)[-1].faults == ()


def test_low_supply_is_a_fault():
    bench = Bench()
    bench.board.supply_v = 4.3
    assert bench.run(10)[-1].faults == ("supply:low",)
    bench.board.supply_v = 4.9
    assert bench.run(2 * MINUTE)[-1].faults == ()


def test_usb_on_a_chip_that_reads_low_is_no_fault_but_its_sag_is():
    bench = Bench()
    bench.board.supply_v = 4.6 * 1.1 / 1.15
    bench.restart(keep_memory=False)
    assert bench.run(MINUTE)[-1].faults == ()
    bench.board.supply_v = 4.3 * 1.1 / 1.15
    assert bench.run(10)[-1].faults == ("supply:low",)


def test_a_silent_board_keeps_its_sensors_faults():
    bench = Bench()
    bench.board.fail("mq4_1", "open")
    bench.run(MINUTE)
    *changes, state = bench.detector.tick(8)
    assert [(it.fault, it.active) for it in changes] == [("board:silent", True)]
    assert state.faults == ("board:silent", "mq4_1:open")
