"""What is made of a board's lines, a broker's messages and the answer about the sensors."""

import re
from argparse import ArgumentParser

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from gaswatch.cli import setup
from gaswatch.config.schema import SensorsConfig, SerialConfig
from gaswatch.errors import UserError
from gaswatch.formats.text_lines import parse_line
from gaswatch.setup.announcements import Announcements
from gaswatch.setup.boards import Board, boards_for
from gaswatch.setup.devices import on_port
from gaswatch.setup.nodes import on_topics
from gaswatch.setup.readings import Reading
from gaswatch.setup.search import NODE_TOPICS
from gaswatch.setup.sensors import evident_types, read_sensors
from gaswatch.sources.text_input import TextInput
from tests.support.doc_examples import DOCS, example

SERIAL = SerialConfig("/dev/a", 9600, "text")
THREE = [Reading(label, "1", {"from": label}) for label in "abc"]


def nodes(messages, *, named):
    return on_topics(messages, Announcements(), named=named).devices


def volts(device, key, lines):
    """Of each sensor's output, as the daemon would read them with that board's config."""
    assert key in [it.key for it in boards_for(device)]
    found = []
    for reading in device.readings:
        keys = Board(device, key).input_for(reading, None)
        it = TextInput("mq2_1", msgspec.convert({"inputs": {"mq2_1": keys}}, SensorsConfig))
        fields = (parse_line(line).find(it.selector or 1) for line in lines)
        found += [5 * it.value(field) for field in fields if field]
    return pytest.approx(found, abs=0.002)


@pytest.mark.parametrize(
    ("lines", "key", "expected", "types"),
    [
        (["256,512"], "uno", [1.25, 2.5], ""),
        (["256"], "sketch-esp32", [0.522], ""),
        (["2048"], "sketch-esp32", [2.689], ""),
        (["2048"], "sketch-12-bit", [2.475], ""),
        (["512"], "sketch-esp32-mv", [0.768], ""),
        (["MQ2 raw: 16384"], "pico", [1.238], "mq2"),
        (["4096"], "uno-r4", [1.25], ""),
        (["256"], "sketch-esp8266", [1.25], ""),
        (["MQ-2: 256", "MQ135 = 512"], "uno", [1.25, 2.5], "mq2 mq135"),
        (['{"gas": {"a0": 1.25}, "temp": 21.5}'], "direct", [1.25], ""),
        (["MQ7 voltage: 1250 mV, CO: 12 ppm"], "sketch-esp32-volts", [1.875], "mq7"),
        (["Rs: 30.0 kOhm"], "direct", [1.25], ""),
    ],
)
def test_a_sketchs_lines(lines, key, expected, types):
    (device,) = on_port(SERIAL, ["Ro = 9.8", *lines * 3]).devices
    assert (expected, evident_types(device)) == (volts(device, key, lines), types)


@pytest.mark.parametrize(
    ("topic", "payload", "key", "expected"),
    [
        ("home/shed/sensor/gas/state", "1", "esp32", 1.5),
        ("shed/sensor/pin/state", "0.25", "esp8266", 1.25),
        ("tele/shed/SENSOR", '{"ANALOG":{"A0":256},"DS":{"Temp":2.5}}', "tasmota-esp8266", 1.25),
        ("shed/tele/SENSOR", '{"ANALOG":{"A2":819}}', "tasmota-esp32", 0.99),
        ("shed/tele/SENSOR", '{"ANALOG":{"A2":819}}', "tasmota-esp32-old", 1.203),
        ("tele/shed/SENSOR", '{"ADS1115-49":{"A0":4000}}', "tasmota-ads1115", 0.75),
    ],
)
def test_a_nodes_messages(topic, payload, key, expected):
    (device,) = nodes({topic: [payload]}, named=False)
    assert (device.place, [expected]) == ("shed", volts(device, key, [payload]))


def test_what_is_no_sensors_voltage_is_not_offered_unless_its_topic_is_named():
    others = {
        "a/sensor/mq2_ppm/state": ["2.5"],
        "a/sensor/gas_meter/state": ["812"],
        "a/sensor/mq2/state": ["nan"],
        "tele/plug/SENSOR": ['{"ENERGY":{"Voltage":230,"Current":0.2}}'],
    }
    assert nodes(others, named=False) == []
    (device,) = nodes({"shed/mq": ["256"]}, named=True)
    assert volts(device, "uno", ["256"]) == [1.25]


@given(st.lists(st.text(max_size=30) | st.text("0123456789,.:= MQ", max_size=30), min_size=1))
def test_any_lines_give_a_valid_config_or_none_and_reach_no_terminal(lines):
    for device in [*on_port(SERIAL, lines).devices, *nodes({"a": lines}, named=True)]:
        for board in boards_for(device):
            inputs = {f"mq2_{n}": board.input_for(it, None) for n, it in enumerate(device.readings)}
            msgspec.convert({"inputs": inputs}, SensorsConfig)
        assert all((it.label + it.value).isprintable() for it in device.readings)


@pytest.mark.parametrize(
    ("text", "labels", "fuel"),
    [
        ("mq2,lpg", {"mq2_1": "a"}, "lpg"),
        (" MQ-4; MQ 4, none  natural gas", {"mq4_1": "a", "mq4_2": "b"}, "ch4"),
        ("- mq7 mq135", {"mq7_1": "b", "mq135_1": "c"}, None),
        ("propane butane mq6", {"mq6_1": "a"}, "lpg"),
    ],
)
def test_sensors_as_people_type_them(text, labels, fuel):
    sensors = read_sensors(text, THREE)
    assert ({name: it.label for name, it in sensors.readings.items()}, sensors.fuel) == (
        labels,
        fuel,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "nothing could raise"),
        ("mq135 lpg", "nothing could raise"),
        ("mq2", "one gas"),
        ("mq2 lpg methane", "one gas"),
        ("qm2 lpg", "no type"),
        ("mq2 mq2 mq2 mq2 lpg", "more sensors than"),
    ],
)
def test_an_answer_that_would_not_watch_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        read_sensors(text, THREE)


def test_the_manuals_node_and_the_example_are_found():
    whole = yaml.load((DOCS.parent / "examples/esphome-node.yaml").read_text(), yaml.BaseLoader)
    (shown,) = yaml.load(example("node.md", "yaml"), yaml.BaseLoader)["sensor"]
    assert shown.items() <= whole["sensor"][0].items()
    topic = f"{whole['esphome']['name']}/sensor/{shown['name']}/state"
    assert any(topic_matches_sub(it, topic) for it in NODE_TOPICS)
    (device,) = nodes({topic: ["0.412"]}, named=False)
    assert (device.place, evident_types(device)) == (whole["substitutions"]["detector"], "mq2")


def test_the_manual_names_every_flag():
    setup.add_arguments(parser := ArgumentParser(add_help=False))
    flags = set(re.findall(r"--[a-z-]+", parser.format_usage()))
    assert flags <= set(re.findall(r"--[a-z-]+", (DOCS / "install.md").read_text()))
