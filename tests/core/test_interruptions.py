"""What must survive a blind spell, a restart or a change of config, and what must not."""

import dataclasses

import pytest
from msgspec.structs import replace

from gaswatch.core.calibration.measure import measure_zero, require_safe
from gaswatch.core.detector import Detector
from gaswatch.errors import UserError
from tests.support.rig import CYCLE_S, DAY, HOUR, MINUTE, Rig


def restart(rig, seconds, **ppm):
    """The board runs on while nobody listens."""
    rig.restart()
    rig.sample(seconds - 2, ppm)


def test_a_whiff_before_a_blind_spell_and_one_after_it_are_not_one_lasting_rise():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    rig.set("mq4", lag_s=1)
    rig.run(10, ch4=300)
    rig.set("mq4", wiring="missing")
    rig.run(2 * MINUTE)
    rig.set("mq4", wiring=None)
    rig.run(10, ch4=300)
    rig.run(5 * MINUTE)
    assert rig.alarms == []
    assert rig.seconds_to("ch4", "warning", ch4=300) < MINUTE


def test_a_restart_keeps_the_fault_of_a_sensor_that_has_risen():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    rig.set("mq4", shift=1.4)
    assert "mq4_1:risen" in rig.settle(2 * DAY).state.faults
    restart(rig, 4)
    assert all("mq4_1:risen" in state.faults for state in rig.run(10 * MINUTE))


def on_supply(rig, volts, seconds):
    rig.supply_v = volts
    return rig.run(seconds)[-1]


def test_two_frames_of_a_high_supply_do_not_make_the_usual_one_low():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    on_supply(rig, 4.7, 10 * MINUTE)
    on_supply(rig, 5.25, 4)
    assert on_supply(rig, 4.7, 20 * MINUTE).faults == ()


def test_a_supply_that_sags_by_as_much_is_low_until_it_is_back():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    on_supply(rig, 5.25, 30 * MINUTE)
    assert on_supply(rig, 4.6, MINUTE).faults == ("supply:low",)
    assert on_supply(rig, 5.25, 5 * MINUTE).faults == ()


@pytest.mark.parametrize("restart_after_s", [20, 100])
def test_a_restart_delays_a_cycled_heaters_alarm_by_no_more_than_its_length(restart_after_s):
    rig = Rig(heater="cycled").settle(HOUR).zero().span(co=150)
    rig.run(CYCLE_S - rig.heater_phase_s + CYCLE_S)
    unbroken_s = rig.fork().seconds_to("co", co=300)
    assert restart_after_s < unbroken_s < 4 * MINUTE
    rig.run(restart_after_s, co=300)
    restart(rig, 4, co=300)
    assert restart_after_s + 2 + rig.seconds_to("co", co=300) <= unbroken_s + 4 + 2


def after_a_warning_of_methane_with_the_fuel_changed_to_lpg():
    rig = Rig(names=("mq4_1",)).settle(HOUR)
    assert rig.run(5 * MINUTE, ch4=1400)[-1].alarms["ch4"] == "warning"
    rig.layout = dataclasses.replace(rig.layout, fuel="lpg")
    rig.restart()
    return rig


def test_the_level_of_a_gas_that_is_no_longer_watched_does_not_refuse_a_zero():
    rig = after_a_warning_of_methane_with_the_fuel_changed_to_lpg()
    assert set(rig.run(HOUR, 10)[-1].alarms.values()) == {"clear"}
    require_safe(measure_zero(rig.detector, rig.frames), rig.detector.memory(), rig.detector)


def test_the_level_of_the_gas_that_is_watched_in_its_place_does():
    rig = after_a_warning_of_methane_with_the_fuel_changed_to_lpg()
    rig.run(HOUR, 10, lpg=1000)
    zero = measure_zero(rig.detector, rig.frames, force=True)
    with pytest.raises(UserError, match="gas is detected"):
        require_safe(zero, rig.detector.memory(), rig.detector)


def seconds_to_co_warning_after(interrupt):
    """The warning's minute is half over when `interrupt` is given the rig."""
    rig = Rig(names=("mq7_1",)).settle(HOUR)
    rig.set("mq7", lag_s=1)
    rig.run(36, co=80)
    interrupt(rig)
    return rig.seconds_to("co", "warning", co=80)


def damage_the_moment(rig):
    memory = rig.detector.memory()
    damaged = memory.moment[:-1] + bytes([memory.moment[-1] ^ 1])
    rig.detector = Detector(rig.layout, rig.model, memory=replace(memory, moment=damaged))


def test_a_wait_goes_on_after_a_brief_restart_and_begins_anew_after_any_other():
    assert seconds_to_co_warning_after(lambda rig: restart(rig, 4, co=80)) < 30
    assert 60 <= seconds_to_co_warning_after(lambda rig: restart(rig, HOUR, co=80)) < 70
    assert 60 <= seconds_to_co_warning_after(damage_the_moment) < 70
