"""Setup goes by what a source says of itself, and asks where only its owner can know."""

import json

import pytest

from gaswatch.config.schema import SerialConfig
from gaswatch.errors import UserError
from gaswatch.setup import board_questions, prompts
from gaswatch.setup.announcements import Announcements
from gaswatch.setup.boards import boards_for
from gaswatch.setup.devices import on_port
from gaswatch.setup.nodes import on_topics, read_topic
from gaswatch.setup.sensors import read_sensors

SERIAL = SerialConfig("/dev/a", 9600, "text")
ESPHOME, TASMOTA = "loft/sensor/mq2/state", "tele/loft/SENSOR"


def heard(topic, payloads, announcement=None, *, named=False):
    announced = Announcements()
    announced.hear(json.dumps(announcement).encode())
    if topic is None:
        return on_port(SERIAL, payloads)
    return on_topics({topic: payloads}, announced, named=named or topic not in (ESPHOME, TASMOTA))


def keys(device):
    return list(dict.fromkeys(it.key for it in boards_for(device)))


@pytest.fixture
def asked(monkeypatch):
    """The options of each question. The first is always chosen."""
    questions = []

    def choose(_question, _flag, options):
        questions.append(list(options))
        return next(iter(options.values()))

    monkeypatch.setattr(prompts, "choose", choose)
    monkeypatch.setattr(prompts, "has_terminal", lambda: True)
    return questions


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("topic", "payload", "announcement", "words"),
    [
        (ESPHOME, "52.3", None, "remove the filter"),
        (ESPHOME, "640", None, "raw: true"),
        (ESPHOME, "0.8", {"stat_t": ESPHOME, "unit_of_meas": "ppm"}, "which is ppm"),
        (ESPHOME, "2", {"~": "loft", "stat_t": "~/sensor/mq2/state", "unit_of_meas": "%"}, "perc"),
        (TASMOTA, '{"ANALOG":{"MQ7_0":2.1}}', None, "ADC Input"),
        (TASMOTA, '{"ANALOG":{"Range1":40}}', None, "ADC Input"),
        ("a/b", '{"gas": 140}', {"state_topic": "a/b", "value_template": "{{ value_json.gas }}",
                                 "unit_of_measurement": "ppm"}, "which is ppm"),
        (None, "Gas: 14 %", None, "a percentage"),
        (None, "Gas percentage: 14", None, "a percentage"),
        (None, "LPG: 3 ppm", None, "analogRead"),
        (None, "Resistance: 57.3", None, "a resistance with no unit"),
        (None, "Rs/R0 = 4.4", None, "a ratio"),
        (None, "Gas: 48.2 V", None, "more than a sensor can give in V"),
    ],
)  # fmt: skip
def test_what_is_not_the_sensors_output_is_refused(topic, payload, announcement, words, named):
    devices, (refusal,) = heard(topic, [payload] * 3, announcement, named=named)
    assert devices == []
    assert words in refusal


def test_a_node_that_sends_the_voltage_too_is_not_refused_and_no_battery_stands_in_for_it():
    messages = {"loft/sensor/mq2_ppm/state": ["3"], "loft/sensor/battery/state": ["3.1"]}
    devices, refusals = on_topics(messages, Announcements(), named=False)
    assert (devices, len(refusals)) == ([], 1)
    (device,), refusals = on_topics(messages | {ESPHOME: ["0.5"]}, Announcements(), named=False)
    assert ([it.label for it in device.readings], refusals) == (["mq2"], [])


@pytest.mark.parametrize(
    ("topic", "payload", "announcement", "expected"),
    [
        (ESPHOME, "1.6", None, ["esp32", "esp32-6db", "esp32-c3", "esphome-pico", "direct"]),
        (ESPHOME, "0.2", {"stat_t": ESPHOME, "dev": {"mdl": "d1_mini"}}, ["esp8266", "direct"]),
        (ESPHOME, "0.2", {"stat_t": ESPHOME, "dev": {"mdl": "lolin_c3"}}, ["esp32-c3", "direct"]),
        (ESPHOME, "48.5", {"stat_t": ESPHOME, "unit_of_meas": "kΩ"}, ["direct"]),
        (TASMOTA, '{"ADS1115":{"A0":3000}}', None, ["tasmota-ads1115", "tasmota-ads1115-3v3"]),
        (TASMOTA, '{"ANALOG":{"A1":600}}', {"t": "loft", "sw": "12.5.0"},
         ["tasmota-esp32-old", "tasmota-esp32-c3", "direct"]),
        (TASMOTA, '{"ANALOG":{"A1":600}}', {"t": "loft", "sw": "13.2.0"},
         ["tasmota-esp32", "tasmota-esp32-c3", "direct"]),
        (None, "raw: 9000", None, ["pico", "uno-r4", "sketch-ads1115", "sketch-16-bit"]),
        (None, "raw: 40000", None, ["pico", "sketch-16-bit"]),
    ],
)  # fmt: skip
def test_only_boards_that_fit_are_offered(topic, payload, announcement, expected):
    (device,), _ = heard(topic, [payload] * 3, announcement)
    assert keys(device) == expected


def test_a_width_is_never_guessed_without_a_terminal():
    devices, _ = heard(None, ["9000"] * 3)
    with pytest.raises(UserError, match="--board, with one of pico, uno-r4"):
        board_questions.ask_board(devices, None, None)
    with pytest.raises(UserError, match="does not fit"):
        board_questions.ask_board(devices, "uno", None)


@pytest.mark.parametrize("junk", [b"", b"[1]", b'{"stat_t": 5}', b"\xff", b"[" * 100_000])
def test_an_announcement_that_cannot_be_read_says_nothing(junk):
    announced = Announcements()
    announced.hear(junk)
    assert announced.of(ESPHOME) == Announcements().of(ESPHOME)


@pytest.mark.parametrize(
    ("topic", "name", "online_topic"),
    [
        ("ha/loft/mq2", "loft", None),
        ("villa/loft/gas/raw", "loft", None),
        ("ha/sensor/loft_gas/state", "loft_gas", "ha/status"),
        ("esphome/loft/sensor/pin/state", "loft", "esphome/loft/status"),
        ("loft/tele/SENSOR", "loft", "loft/tele/LWT"),
    ],
)
def test_a_topic_gives_a_name_and_where_its_node_says_online(topic, name, online_topic):
    assert (read_topic(topic).node, read_topic(topic).online_topic) == (name, online_topic)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['{"idx":4,"nvalue":0,"svalue":"160"}', '{"idx":9,"nvalue":0,"svalue":"19.5"}'],
         [("4", "svalue"), ("9", "svalue")]),
        (["3;0;1;0;37;160", "3;255;3;0;0;87", "8;1;1;0;0;19.5"], [("3/0/37", "6")]),
        (["Node: 1, Gas: 160", "Node: 2, Gas: 240"], [("1", "Gas"), ("2", "Gas")]),
        (['{"id": "loft", "gas": 160}', '{"id": "shed", "gas": 90}'] * 2,
         [("loft", "gas"), ("shed", "gas")]),
        ([f'{{"id": {n}, "gas": 160}}' for n in range(4)], [(None, "gas")]),
    ],
)  # fmt: skip
@pytest.mark.parametrize("topic", [None, "gateway/in"])
def test_devices_on_one_stream_are_told_apart(topic, lines, expected):
    devices, _ = heard(topic, lines)
    assert [(it.sender, *(r.where["from"] for r in it.readings)) for it in devices] == expected
    assert {it.readings[0].where.get("topic") for it in devices} == {topic}


@pytest.mark.parametrize(
    ("numbers", "is_refused"),
    [
        ([160, 22, 161, 22] * 2, True),
        ([160, 161, 400, 160], False),
        ([150, 170, 130, 160], False),
    ],
)
def test_devices_that_take_turns_and_have_no_names_are_refused(numbers, is_refused):
    (device,), _ = heard(None, [str(it) for it in numbers])
    assert device.readings[0].takes_turns == is_refused


def test_a_clock_is_no_reading_and_a_wide_count_that_happens_to_climb_is():
    (device,), _ = heard(None, ["2004,16010", "4005,16090", "6007,16310", "8008,16370"])
    assert [it.where["from"] for it in device.readings] == ["2"]


def test_among_several_nodes_the_node_is_asked_for_first(asked):
    messages = {f"{it}/sensor/mq2/state": ["0.5"] for it in ("barn", "loft", "shed")}
    devices, _ = on_topics(messages, Announcements(), named=False)
    assert board_questions.ask_board(devices, None, None).device.place == "barn"
    assert [len(it) for it in asked] == [3, 9]


@pytest.mark.parametrize(
    ("payloads", "kind", "is_asked"),
    [(["0.5"], "mq7", True), (["0.5"], "mq9 lpg", True), (["0.5"], "mq2 lpg", False),
     (["0.5", "0.5"], "mq7", False)],
)  # fmt: skip
def test_the_heater_is_asked_about_only_where_the_pace_suggests_it(asked, payloads, kind, is_asked):
    (device,), _ = heard(ESPHOME, payloads)
    board_questions.ask_heater(device, read_sensors(kind, device.readings), None)
    assert bool(asked) == is_asked
