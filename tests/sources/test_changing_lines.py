"""Numbers that leave their range, lines that change their words, and streams that are shared."""

import json

import pytest

from tests.support.feed import PORT, Feed, has, is_alarm, is_raised

TOPIC = "gateway/in"


def settled(lines, topic=PORT, every=2, **keys):
    keys = {"unit": "adc10", **({"topic": topic} if topic else {}), **keys}
    feed = Feed({"inputs": {"mq2_1": keys}})
    feed.repeat(topic, lines, 40 * 60, every)
    return feed


def test_a_number_above_its_range_alarms_with_a_fault_that_names_the_unit():
    feed = settled("raw: 3000", unit="adc14", **{"from": "raw"})
    began = feed.repeat(PORT, "raw: 48000", 30)
    assert feed.first(is_alarm, began) < 10
    assert feed.state.faults == ("mq2_1:unit",)
    assert "unit is adc14, but its number 48000" in feed.problem
    feed.repeat(PORT, "raw: 3000", 120)
    assert (feed.state.status, is_raised(feed.state)) == ("ok", False)


def test_one_garbled_number_is_neither_gas_nor_a_fault():
    feed = settled("160", **{"from": "1"})
    began = feed.repeat(PORT, "160160", 2)
    feed.repeat(PORT, "160", 30)
    assert feed.first(lambda it: is_raised(it) or it.faults, began) is None


@pytest.mark.parametrize("every", [0.25, 2, 20])
@pytest.mark.parametrize("by_label", [True, False])
@pytest.mark.parametrize(
    ("label", "usual", "in_gas"),
    [
        ("Air is normal", "Air is normal: 160", "Gas detected! Level: 800"),
        ("Luft gut", "Luft gut: 160", "Achtung: 800"),
        ("All fine", "All fine!160.00", "Open a window!800.00"),
        ("Gas", "Gas: 160 Pressure: 1013", "ALARM: 800 Pressure: 1013"),
    ],
)
def test_a_line_that_changes_its_words_is_still_read(label, usual, in_gas, by_label, every):
    feed = Feed({"inputs": {"mq2_1": {"unit": "adc10", "from": label if by_label else "1"}}})
    feed.repeat(PORT, usual, 300, every)
    began = feed.repeat(PORT, in_gas, 200, every)
    assert feed.first(is_alarm, began) <= 10 + 3 * every
    assert feed.frames[-1].values == (800 / 1024,)
    feed.repeat(PORT, usual, 200, every)
    assert not is_raised(feed.state)
    assert feed.first(has("board:silent"), began) is None


@pytest.mark.parametrize(
    "words",
    [
        "!!! GAS LEAK !!!",
        "Smoke!",
        "Gas level above threshold!",
        "Gas leak! Not safe. Turn off the valve",
        "Gas detected! Starting fan. Level: 800",
        "Threshold exceeded 800",
        "Gas detected: 2400 ppm",
        '{"alert": "gas leak"}',
    ],
)
def test_words_about_gas_are_gas(words):
    feed = settled("Gas: 160", **{"from": "Gas"})
    began = feed.repeat(PORT, words, 30)
    assert feed.first(is_alarm, began) < 20
    assert "mq2_1:reworded" in feed.state.faults
    feed.repeat(PORT, "Gas: 160", 120)
    assert (feed.state.status, is_raised(feed.state)) == ("ok", False)


@pytest.mark.parametrize(
    "other",
    ["Light: 900", "Uptime: 90000", "No gas detected", "Alarm threshold: 400", "Warming up: 900"],
)
def test_the_other_lines_of_a_sketch_never_stand_in_for_a_reading_that_has_stopped(other):
    feed = settled(f"Gas: 160\n{other}", **{"from": "Gas"})
    feed.repeat(PORT, other, 60)
    assert feed.first(is_raised) is None
    assert "board:silent" in feed.state.faults


@pytest.mark.parametrize(
    "news",
    [
        "[5321] Connecting to example.org:80",
        "WARNING: WiFi disconnected",
        "Failed to detect DHT sensor!",
        "Warning: SD card missing",
        "Detecting gas...",
        "Gas sensor not found",
        "load:0x40078000,len:13964",
        "HTTP Response code: 200",
        "Gas alarm warming up",
    ],
)
def test_a_boards_own_troubles_are_no_gas(news):
    feed = settled("Gas: 160", **{"from": "Gas"})
    feed.repeat(PORT, news, 60)
    assert feed.first(is_raised) is None
    assert "board:silent" in feed.state.faults


def test_a_start_during_other_words_reads_them():
    memory = settled("Gas: 160", **{"from": "Gas"}).session.detector.memory()
    feed = Feed({"inputs": {"mq2_1": {"unit": "adc10", "from": "Gas"}}}, memory)
    feed.repeat(PORT, "Smoke: 800", 180)
    assert is_alarm(feed.state)


def test_a_thermometers_id_is_not_the_nodes():
    def message(now):
        return json.dumps({"DS18B20": {"Id": f"0{now % 4:.0f}"}, "ANALOG": {"A0": 160}})

    assert settled(message, TOPIC, **{"from": "ANALOG.A0"}).state.status == "ok"


def test_a_title_and_a_sketchs_own_alarm_beside_the_reading_are_not_gas():
    feed = settled("Gas: 160\nGas detected!", **{"from": "Gas"})
    feed.wait(20)
    feed.send(PORT, "Gas leak alarm")
    feed.wait(20)
    feed.repeat(PORT, "Gas: 160", 60)
    assert feed.first(is_raised) is None


def test_a_lower_number_under_other_words_does_not_end_an_alarm():
    feed = settled("Gas: 160", **{"from": "Gas"})
    feed.repeat(PORT, "Gas: 800", 30)
    feed.repeat(PORT, "Beeps: 160", 120)
    assert is_alarm(feed.state)


def domoticz(gas):
    def message(now):
        idx, value = (4, gas) if now % 2 < 1 else (9, 19.5)
        return json.dumps({"idx": idx, "nvalue": 0, "svalue": str(value)})

    return message


def mysensors(gas):
    return lambda now: f"3;0;1;0;37;{gas}\n3;255;3;0;0;87" if now % 2 < 1 else "8;1;1;0;0;19.5"


@pytest.mark.parametrize("is_chosen", [True, False])
@pytest.mark.parametrize(
    ("topic", "lines", "place", "sender"),
    [(TOPIC, domoticz, "svalue", "4"), (PORT, mysensors, "6", "3/0/37")],
)
def test_a_shared_stream_alarms_and_is_a_fault_until_a_device_is_chosen(
    topic, lines, place, sender, is_chosen
):
    feed = settled(lines(160), topic, 1, **{"from": place, "sender": sender if is_chosen else None})
    assert feed.first(is_raised) is None
    assert feed.state.faults == (() if is_chosen else ("mq2_1:mixed",))
    began = feed.repeat(topic, lines(800), 30, 1)
    assert feed.first(is_alarm, began) < 15


def test_an_id_that_counts_the_messages_is_no_device():
    feed = settled(lambda now: f'{{"id": {now:.0f}, "gas": 160}}', TOPIC, **{"from": "gas"})
    assert feed.state.status == "ok"
