"""Nodes as they really are, with simulated sensors, through the real daemon and a real broker."""

import json
import math

import pytest

from gaswatch.store import state_file
from tests.sources.test_other_boards import doctor
from tests.support.node import SteppedDaemon
from tests.support.node_stories import NodeStory
from tests.support.rig import DAY, HOUR, MINUTE, Rig

SPAN_PPM = {"ch4": 2500, "lpg": 1000, "co": 200}


class Node:
    """`adc` turns a sensor's volts into what is sent. The rig's own detector gets every frame."""

    def __init__(self, folder, broker, rig, adc="{:.3f}".format, topic="{}", known=True, **keys):
        self.rig, self.adc, self._topic = rig, adc, topic
        inputs = {name: {"topic": topic.format(name), "unit": "v", **keys} for name in rig.parts}
        sensors = {"inputs": inputs, "fuel": rig.layout.fuel}
        self.daemon = SteppedDaemon(folder, broker, sensors=sensors)
        if known:
            self.daemon.state_dir.mkdir()
            state_file.save_memory(self.daemon.state_dir / "state.json", rig.detector.memory())
        self.if_whole = []

    def run(self, seconds, every=2, lost=lambda name, now: False, **ppm):
        daemon, began = self.daemon, self.daemon.now
        for _ in range(math.ceil(seconds / every)):
            self.if_whole.append((daemon.now + every, self.rig.step(every, ppm)))
            messages = {
                self._topic.format(name): self.adc(5 * part.fraction)
                for name, part in self.rig.parts.items()
                if not lost(name, daemon.now)
            }
            daemon.step(every, messages)
        return began


def with_proof(gas, *names):
    rig = Rig(names=names, fuel="lpg" if gas == "lpg" else "ch4")
    return rig.settle(HOUR).zero().span(**{gas: SPAN_PPM[gas]})


def reaches(gas, *levels):
    return lambda state: state["alarms"][gas] in (levels or ("warning", "alarm", "critical"))


def has(fault):
    return lambda state: fault in state["faults"]


def tasmota(top=4095):
    return lambda volts, scale=1.5: json.dumps(
        {"ANALOG": {"A1": min(int(max(volts / scale, 0.142) / 3.3 * 4095), top)}}
    )


TASMOTA = {"topic": "tele/{}/SENSOR", "from": "ANALOG.A1", "unit": "adc12"}


@pytest.mark.parametrize(("gas", "name", "ppm"), [("co", "mq7_1", 200), ("lpg", "mq2_1", 2000)])
def test_drops_and_restarts_leave_a_sensor_warm(tmp_path, broker, gas, name, ppm):
    def lost(_, now):
        return now % 120 >= 110

    node = Node(tmp_path, broker, with_proof(gas, name))
    with node.daemon as daemon:
        node.run(130, lost=lost)
        daemon.restart_broker()
        node.run(MINUTE, lost=lambda *_: True)
        node.run(14)
        daemon.stop()
        daemon.start()
        began = node.run(3 * MINUTE, lost=lost, **{gas: ppm})
    level = "warning" if gas == "co" else "critical"
    if_whole = next(at for at, state in node.if_whole if state.alarms[gas] == level) - began
    assert daemon.first(reaches(gas, level), began) <= if_whole + MINUTE
    assert daemon.first(has("board:silent"))
    assert daemon.first(lambda it: it["status"] == "warming") is None
    low, high = daemon.state["ppm_range"][gas]
    assert low == 0 if gas == "co" else ppm / 4 < low < ppm  # What reads as CO may be hydrogen.
    assert ppm < high < 4 * ppm


def test_an_input_that_drops_out_hides_nothing_from_another(tmp_path, broker):
    def lost(name, now):
        return name == "mq7_1" and now % 40 >= 26

    node = Node(tmp_path, broker, with_proof("ch4", "mq4_1", "mq7_1"))
    with node.daemon as daemon:
        node.run(2 * MINUTE, lost=lost)
        began = node.run(MINUTE, lost=lost, ch4=2500)
    assert daemon.first(has("mq7_1:missing"))
    assert daemon.first(reaches("ch4", "alarm"), began) <= 40


def test_a_node_that_keeps_losing_power_gets_a_fault(tmp_path, broker):
    node = Node(tmp_path, broker, with_proof("ch4", "mq4_1"))
    with node.daemon as daemon:
        for _ in range(7):
            node.run(12 * MINUTE, 30)
            node.run(3 * MINUTE, 30, lost=lambda *_: True)
            node.rig.set("mq", heated_s=0)
        node.run(2 * MINUTE, 30)
    assert daemon.first(has("board:patchy")) > HOUR
    assert (daemon.state["status"], daemon.first(reaches("ch4"))) == ("degraded", None)


@pytest.mark.parametrize(
    ("adc", "keys"),
    [
        (lambda volts: f"{max(volts / 1.5, 0.142):.2f}", {}),
        (tasmota(), TASMOTA),
    ],
    ids=["esphome", "tasmota"],
)
def test_an_adcs_floor_is_a_fault_and_a_rise_from_it_is_gas(tmp_path, broker, adc, keys):
    rig = Rig(names=["mq7_1"])
    rig.set("mq7", clean_log_g=-math.log(800))  # As 80 kΩ is on a breakout with 1 kΩ.
    node = Node(tmp_path, broker, rig, adc, known=False, scale=1.5, **keys)
    with node.daemon as daemon:
        node.run(4 * MINUTE, 10)
        assert daemon.first(has("mq7_1:floor")) < 3 * MINUTE
        node.run(35 * MINUTE, 60)
        assert daemon.first(lambda it: it["status"] == "ok" or reaches("co")(it)) is None
        began = node.run(3 * MINUTE, 10, co=400)
        node.run(6 * HOUR, 10 * MINUTE, co=400)
    warned = daemon.first(reaches("co"), began)
    assert warned <= 1.5 * MINUTE
    assert daemon.first(reaches("co", "clear"), began + warned) is None


@pytest.mark.parametrize("decimals", [3, 2])
def test_a_ceiling_that_nobody_expected_warns(tmp_path, broker, decimals):
    rig = Rig(names=["mq2_1"])
    rig.set("mq2", clean_log_g=-math.log(35))

    def adc(volts):
        return f"{min(volts / 1.5, 1.1):.{decimals}f}"

    node = Node(tmp_path, broker, rig.settle(HOUR).zero(), adc, scale=1.5)
    with node.daemon as daemon:
        node.run(3 * MINUTE, 4)
        began = node.run(4 * MINUTE, 4, ch4=10_000)
    assert daemon.first(reaches("ch4")) - began < 3 * MINUTE
    assert daemon.state["alarm_basis"] == {"ch4": "adc_limit"}


def test_clean_air_that_is_past_such_a_ceiling_is_a_fault(tmp_path, broker):
    node = Node(tmp_path, broker, Rig(names=["mq2_1"]), lambda _: "1.08", known=False, scale=1.5)
    with node.daemon as daemon:
        node.run(65 * MINUTE, 60)
    assert 30 * MINUTE < daemon.first(has("mq2_1:stuck")) < 63 * MINUTE
    assert daemon.first(reaches("ch4")) is None


@pytest.mark.parametrize(
    ("adc", "top", "keys"),
    [
        (lambda volts: tasmota()(volts, 2), None, {**TASMOTA, "scale": 2, "adc_v": 2.5}),
        (tasmota(), '{"ANALOG": {"A1": 3820}}', {**TASMOTA, "scale": 1.5}),
        (lambda volts: round(volts * 8000), 32767, {"unit": "adc16", "adc_v": 4.096}),
    ],
    ids=["tasmota on a c3", "tasmota", "ads1115"],
)
def test_counts_read_true_and_their_top_is_over_range(tmp_path, broker, adc, top, keys):
    node = Node(tmp_path, broker, with_proof("ch4", "mq4_1"), adc, **keys)
    with node.daemon as daemon:
        node.run(30, 10)
        node.run(2 * MINUTE, 10, ch4=5000)
        assert daemon.state["ppm"]["ch4"] == pytest.approx(5000, rel=0.15)
        node.adc = lambda _: top or adc(5)
        node.run(40, 10, ch4=5000)
    assert daemon.state["over_range_gases"] == ["ch4"]


def test_tasmotas_default_period_is_remembered_and_its_first_reading_in_gas_warns(tmp_path, broker):
    rig = Rig(names=["mq2_1"]).settle(HOUR).zero()
    node = Node(tmp_path, broker, rig, tasmota(), scale=1.5, **TASMOTA)
    with node.daemon as daemon:
        node.run(20 * MINUTE, 300)
        daemon.stop()
        restarted = daemon.start().now
        daemon.step(200)
        findings = doctor(daemon.config)
        node.run(100, 100, ch4=1500)
    assert daemon.first(lambda it: it["status"] != "ok", restarted) is None
    assert daemon.first(reaches("ch4"), restarted) == 300
    assert [text for grade, _, text in findings if grade == "fail"] == []
    assert any("every 300 s" in text and "TelePeriod 10" in text for _, _, text in findings)


@pytest.mark.parametrize("prints_while_hot", [True, False])
def test_a_sketch_that_cycles_its_mq7_shows_co_only_when_there_is_some(
    tmp_path, broker, prints_while_hot
):
    def adc(volts):
        phase_s = node.daemon.now % 150
        cool = -math.expm1(-(phase_s - 60) / 25) if phase_s > 60 else math.exp(-phase_s / 6)
        return f"{5 / (1 + (5 / volts - 1) * math.exp(-cool)):.3f}"

    def lost(_, now):
        return not prints_while_hot and now % 150 < 60

    node = Node(tmp_path, broker, Rig(names=["mq7_1"]), adc, known=False)
    with node.daemon as daemon:
        node.run(45 * MINUTE, 10, lost)
        clean = [state for at, state in daemon.states if at > 40 * MINUTE]
        assert daemon.first(lambda it: it["faults"], 10 * MINUTE) is None
        assert daemon.first(reaches("co")) is None
        began = node.run(6 * MINUTE, 10, lost, co=200)
        findings = doctor(daemon.config)
    assert {(state["status"], state["ppm"]["co"]) for state in clean} == {("ok", 0)}
    assert daemon.first(reaches("co"), began) <= 5 * MINUTE
    assert any("cycles mq7_1's heater" in text for _, _, text in findings) != prints_while_hot


def test_counts_that_are_labelled_ppm_are_read_and_the_doctor_says_so(tmp_path, broker):
    rig = with_proof("ch4", "mq4_1")
    node = Node(tmp_path, broker, rig, lambda v: f"Gas: {v * 1024 / 5:.0f} ppm", unit="adc10")
    with node.daemon as daemon:
        node.run(14)
        node.run(40, ch4=3000)
        findings = doctor(daemon.config)
    assert daemon.state["alarms"]["ch4"] in ("alarm", "critical")
    assert any("labels mq4_1's number ppm" in text for _, _, text in findings)


@pytest.mark.parametrize("seed", [1, 2, 3, 4, 199])
def test_no_story_misses_a_leak_behind_a_node(seed):
    story = NodeStory(seed, dullest=3, longest_clean_s=2 * DAY).play()
    assert story.outcomes
    assert story.worst != "missed", story.told
    assert not story.nuisance["gaswatch"], story.told
