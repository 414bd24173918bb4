"""A node that sends one reading in each heater cycle, through the real daemon and a real broker."""

import pytest

import gaswatch
from gaswatch.cli import main
from gaswatch.service.control import ask_status
from tests.sources.test_nodes import reaches
from tests.sources.test_other_boards import doctor
from tests.support.cycled import Element
from tests.support.node import SteppedDaemon
from tests.support.rig import MINUTE


def node(folder, broker, names, **keys):
    inputs = {name: {"topic": name, "unit": "v", "adc_v": 5} for name in names}
    return SteppedDaemon(folder, broker, sensors={"inputs": inputs, **keys})


def send(daemon, elements, seconds, every_s, **ppm):
    """A cycled sensor is sent at the end of each cycle, and any other at each step."""
    began = daemon.now
    for _ in range(seconds // every_s):
        is_end = (daemon.now + every_s) % 150 == 0
        volts = {
            name: 5 * it.share(148, ppm) for name, it in elements.items() if is_end or not it.cycles
        }
        daemon.step(every_s, {name: f"{it:.3f}" for name, it in volts.items()})
    return began


@pytest.mark.parametrize(
    ("names", "every_s"), [(["mq7_1"], 75), (["mq9_1"], 75), (["mq7_1", "mq4_1"], 10)]
)
def test_co_is_read_true_and_alarms_and_so_does_its_export(tmp_path, broker, names, every_s):
    elements = {name: Element(name[:3]) for name in names}
    with node(tmp_path, broker, names, heater="cycled") as daemon:
        send(daemon, elements, 35 * MINUTE, every_s)
        send(daemon, elements, 10 * MINUTE, every_s, co=15)
        assert daemon.state["ppm"]["co"] == pytest.approx(15, rel=0.2)
        assert daemon.first(reaches("co")) is None
        assert daemon.first(lambda it: it["faults"], MINUTE * (len(names) > 1)) is None
        began = send(daemon, elements, 5 * MINUTE, every_s, co=330)
        info, findings = ask_status(daemon.state_dir).info, doctor(daemon.config)
    assert daemon.first(reaches("co", "alarm"), began) <= 3 * MINUTE
    assert (info.heater, "ch4" in info.unwatched) == ("cycled", "mq4_1" not in names)
    assert [grade for grade, subject, _ in findings if subject == "heater"] == ["ok"]
    assert any(f"watches CO with {names[0]}" in text for _, _, text in findings)
    assert not any("every 2 s" in text for _, _, text in findings)

    export = tmp_path / "frames.csv"
    assert main(["export", "frames", "--config", str(daemon.config), "--output", str(export)]) == 0
    replayed = gaswatch.replay(export).iloc[-1]
    assert replayed.co_level == "alarm"
    assert replayed.co_ppm == pytest.approx(daemon.state["ppm"]["co"], rel=0.1)


@pytest.mark.parametrize(("names", "every_s"), [(["mq7_1"], 150), (["mq9_1", "mq4_1"], 10)])
def test_without_the_key_the_doctor_asks(tmp_path, broker, names, every_s):
    with node(tmp_path, broker, names) as daemon:
        send(daemon, {name: Element(name[:3]) for name in names}, 10 * MINUTE, every_s)
        findings = doctor(daemon.config)
    ((grade, text),) = [(grade, text) for grade, subject, text in findings if subject == "heater"]
    assert (grade, names[0] in text, "sensors.heater" in text) == ("warn", True, True)
