"""Whatever a board sends, setup refuses it with the cause, or a leak then gives a warning."""

import json
import math
import re
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import pytest

from gaswatch.config.schema import SerialConfig
from gaswatch.errors import UserError
from gaswatch.setup import board_questions, interview, prompts
from gaswatch.setup.announcements import Announcements
from gaswatch.setup.devices import on_port
from gaswatch.setup.nodes import on_topics
from tests.support.feed import PORT, Feed, has, is_raised

CAUSES = r"ppm|a percentage|more than a sensor can give|no sensor's own output|take turns|scaled"


class Chip(NamedTuple):
    """`title` is how its owner knows it in setup's list."""

    title: str
    divider: float
    top_v: float
    counts: float
    floor_v: float = 0.0
    zero_v: float = 0.0
    """Where its counts begin."""


ESP32_RAW = {"divider": 1.5, "top_v": 3.44, "counts": 4095, "floor_v": 0.142, "zero_v": 0.142}
CHIPS = {
    "sketch": [
        Chip("Uno or Nano", 1, 5.0, 1023),
        Chip("ESP32 that prints analogRead,", **ESP32_RAW),
        Chip("ESP8266", 5, 1.0, 1024),
        Chip("MicroPython", 1.5, 3.3, 65535),
        Chip("16,383", 1, 5.0, 16383),
        Chip("ADS1115", 1, 6.144, 32767),
    ],
    "esphome": [
        Chip("attenuation of 12 dB", 1.5, 3.13, 4095, floor_v=0.135),
        Chip("default of 0 dB", 5, 1.08, 4095, floor_v=0.07),
        Chip("ESP8266", 5, 1.0, 1024),
        Chip("Pico", 1.5, 3.3, 4095),
    ],
    "tasmota": [
        Chip("13.2 or later", 1.5, 3.13, 3884, floor_v=0.142),
        Chip("13.1 or earlier", **ESP32_RAW),
        Chip("ESP8266", 5, 1.0, 1024),
        Chip("ADS1115 on 5 V", 1, 6.144, 32767),
    ],
}
UNITS = {
    "sketch": ["count", "count", "count", "V", "mV", "%", "ppm"],
    "esphome": ["V", "V", "V", "V", "count", "%", "ppm"],
    "tasmota": ["count", "count", "count", "ppm"],
}
FILTERS = {
    "sketch": [None, None, "average"],
    "esphome": [None, "average", "delta", "multiply: 100", "multiply: 3.3", "multiply: 1000"],
    "tasmota": [None],
}
SHAPES = [
    "{n}",
    "MQ2: {n} {unit}",
    "Temp: 21.5 C, Gas: {n}",
    '{{"gas": {n}, "rssi": -61}}',
    ("Gas level normal: {n}", "Gas detected! Level: {n}"),
    ("air is fine!{n}", "smoke and gas!{n}"),
    ("Reading: {n}", "GAS LEAK!"),
    '{{"idx": 12, "nvalue": 0, "svalue": "{n}"}}\n{{"idx": 13, "nvalue": 0, "svalue": "21.5"}}',
    "5;0;1;0;37;{n}\n7;1;1;0;0;21.5",
    "{n}\n21.5",
]


class Board:
    """An MQ-2 on a board that is drawn at random."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.firmware = firmware = random.choice(["sketch", "sketch", "esphome", "tasmota"])
        self.chip, self.unit = random.choice(CHIPS[firmware]), random.choice(UNITS[firmware])
        self.filter, self.shape = random.choice(FILTERS[firmware]), random.choice(SHAPES)
        self.topic = {
            "sketch": random.choice([PORT, "ha/shed/gas"]),
            "esphome": "shed/sensor/mq2_gas/state",
            "tasmota": "tele/shed/SENSOR",
        }[firmware]
        self.every_s = 10 if firmware == "tasmota" else random.choice([1, 2, 10])
        self.clean_kohm, self.noise = random.uniform(25, 90), random.choice([0, 0.01])
        self.response, self._mean, self._sent = 0.0, None, None

    def __repr__(self):
        return repr({key: it for key, it in vars(self).items() if key != "random"})

    @property
    def is_converted(self):
        return self.unit in ("%", "ppm") or "multiply" in (self.filter or "")

    def messages(self):
        number = self._filtered(self._number())
        if number is None:
            return []
        decimals = 3 if self.unit == "V" else 1 if self.is_converted else 0
        text = f"{number:.{decimals}f}"
        if self.firmware == "esphome":
            return [text]
        if self.firmware == "tasmota":
            return [json.dumps({"Time": "2026-01-01T10:00:00", **self._tasmota(float(text))})]
        shape = self.shape if isinstance(self.shape, str) else self.shape[self.response > 0.5]
        return shape.format(n=text, unit=self.unit.replace("count", "")).splitlines()

    def _number(self):
        chip, log_g = self.chip, self.response + self.random.gauss(0, self.noise)
        volts = 5 / (1 + self.clean_kohm / 10 / math.exp(log_g)) / chip.divider
        volts = min(max(volts, chip.floor_v), chip.top_v)
        share = (volts - chip.zero_v) / (chip.top_v - chip.zero_v)
        return {
            "count": round(share * chip.counts),
            "V": volts,
            "mV": 1000 * volts,
            "%": 100 * share,
            "ppm": 3 * math.exp(log_g / 0.4),
        }[self.unit]

    def _filtered(self, number):
        if self.filter == "average":
            self._mean = number if self._mean is None else 0.7 * self._mean + 0.3 * number
            return self._mean
        if self.filter == "delta":
            if self._sent is not None and abs(number - self._sent) < 0.05:
                return None
            self._sent = number
        if self.filter and "multiply" in self.filter:
            return number * float(self.filter.partition(": ")[2])
        return number

    def _tasmota(self, number):
        if self.unit == "ppm":
            return {"ANALOG": {"MQ2_0": number}}
        if "ADS1115" in self.chip.title:
            return {"ADS1115": {"A0": int(number), "A1": 3}}
        return {"ANALOG": {"A0" if "ESP8266" in self.chip.title else "A1": int(number)}}


class Owner:
    """Knows which board it is. Half of all owners do not know what their sketch prints."""

    def __init__(self, board):
        self._board, self._knows_sketch = board, board.random.random() < 0.5

    def choose(self, question, _flag, options):
        board, titles = self._board, list(options)
        if "Which node" in question:
            return options[titles[0]]
        wanted = "None of these" if board.is_converted and self._knows_sketch else board.chip.title
        boards = [it for it in titles if "None of these" not in it]
        known = [it for it in titles if wanted in it]
        return options[known[0] if known else board.random.choice(boards)]


def set_up(board, heard):
    """Setup's own steps, from what was heard to the config's section."""
    if board.topic is PORT:
        devices, refusals = on_port(SerialConfig("/dev/a", 9600, "text"), heard)
    else:
        devices, refusals = on_topics({board.topic: heard}, Announcements(), named=True)
    if not devices:
        raise UserError(" ".join(refusals))
    with patch.multiple(prompts, choose=Owner(board).choose, has_terminal=lambda: True):
        chosen = board_questions.ask_board(devices, None, None)
        sensors = interview.ask_sensors(chosen.device, "mq2,methane")
        board_questions.require_usable(chosen, sensors)
    return {"inputs": {name: chosen.input_for(it, None) for name, it in sensors.readings.items()}}


def play(board, feed, seconds, response):
    for _ in range(seconds // board.every_s):
        board.response += (response - board.response) * -math.expm1(-board.every_s / 8)
        for text in board.messages():
            feed.send(board.topic, text)
        feed.wait(board.every_s)


def outcome(seed):
    board = Board(seed)
    heard = [text for _ in range(8) for text in board.messages()][:8]
    sensors = refusal = None
    try:
        sensors = set_up(board, heard)
    except UserError as error:
        refusal = str(error)
    if refusal is not None:
        assert re.search(CAUSES, refusal), (board, refusal)
        is_plain = not board.is_converted and board.shape != "{n}\n21.5"
        assert not is_plain or (board.firmware, board.unit) == ("esphome", "count"), board
        return "refused"
    feed = Feed(sensors)
    if status := sensors["inputs"]["mq2_1"].get("online_topic"):
        feed.send(status, "online", retained=True)
        feed.send(board.topic, heard[-1], retained=True)
    play(board, feed, 40 * 60, response=0)
    assert board.is_converted or feed.first(is_raised) is None, (board, sensors)
    began = feed.now
    play(board, feed, 180, response=2.5)
    assert is_raised(feed.state), (board, sensors)
    assert feed.first(has("board:silent"), began + 60) is None, (board, sensors)
    return "warned"


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_it_ends_in_a_refusal_that_names_the_cause_or_in_a_warning(first):
    outcomes = [outcome(seed) for seed in range(first, first + 40)]
    assert {"refused", "warned"} == set(outcomes)
