"""Each kind of board, from the questions on a terminal to an alarm on the phone."""

import json
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from gaswatch.config.schema import InputConfig, load_config
from gaswatch.core.conditioning.warmup import SWITCH_ON_S, WARM_UP_S
from tests.sources.test_other_boards import is_alarm, node
from tests.support.kernel import ADS1115, DHT22, iio_device
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.ntfy import Ntfy
from tests.support.processes import LiveBoard
from tests.support.terminal import Pick, converse
from tests.support.text_board import TextBoard
from tests.support.waiting import wait_until

PASSWORD = "pass wörd #1"
PRETEND = Path(__file__).parents[1] / "support/pretend_machine.py"
ESPHOME, TASMOTA = "garage/sensor/mq2/state", "tele/cellar/SENSOR"
NODES = "garage", "cellar"
ANSWERS = {
    "garage": ("ESP32 with ESPHome, at an attenuation of 12", Pick("MQ-2, for LPG")),
    "cellar": ("ESP32 with Tasmota 13.2", Pick("MQ-5, for methane")),
    "own": ("Arduino Uno or Nano, 1 kΩ", "MQ-4, mq7 methane"),
    "pi": ("ADS1115", "- mq2 lpg"),
    "ours": ("gaswatch's sketch", ""),
}


def on(root, *words, speed=3):
    return [sys.executable, PRETEND, root, str(speed), *words]


def tasmota(counts):
    return json.dumps({"Time": "2026-01-01T10:00:00", "ANALOG": {"A1": counts}, "TempUnit": "C"})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Five machines with one broker and one phone. Each has had its first setup."""
    folder = tmp_path_factory.mktemp("home")
    (logins := folder / "logins").write_text(f"me:{PASSWORD}\n")
    subprocess.run(["mosquitto_passwd", "-U", logins], check=True)
    it = SimpleNamespace(roots={name: folder / name for name in ANSWERS})
    for root in it.roots.values():
        (root / "iio").mkdir(parents=True)
    iio_device(it.roots["pi"] / "iio", 0, **DHT22)
    second = {"in_voltage1_raw": 4000, "in_voltage1_scale": 0.125}
    iio_device(it.roots["pi"] / "iio", 1, **ADS1115, **second)
    (it.roots["ours"] / "ttyUSB0").symlink_to("board")
    with ExitStack() as stack:
        start = stack.enter_context
        broker, it.phone = start(Mosquitto(folder, f"password_file {logins}")), start(Ntfy(folder))
        it.broker = f"me@127.0.0.1:{broker.port}"
        it.client = start(
            Subscriber(
                broker.port, "gaswatch/#", prepare=lambda c: c.username_pw_set("me", PASSWORD)
            )
        )
        others = {"garage/sensor/wifi/state": "-61", "hall/sensor/battery/state": "3.9"}
        it.nodes = start(node(it.client, {ESPHOME: "0.512", TASMOTA: tasmota(620), **others}))
        it.own = start(TextBoard(it.roots["own"] / "ttyUSB0", "33,35\r\n", baud=115200))
        it.ours = start(LiveBoard(it.roots["ours"], speed=20))

        def set_up(name):
            board, sensors = ANSWERS[name]
            answers = [
                ("Which MQTT broker?", it.broker),
                ("password", PASSWORD),
                *[("Which node", Pick(name))] * (name in NODES),
                ("Which board", Pick(board)),
                ("Which sensor", sensors),
                ("means nowhere", it.phone.url),
                ("as a service?", "n"),
            ]
            naming = [] if name in NODES else ["--name", name]
            return converse(on(it.roots[name], "setup", *naming), answers)

        with ThreadPoolExecutor(len(ANSWERS)) as pool:
            it.talks = dict(zip(ANSWERS, pool.map(set_up, ANSWERS), strict=True))
        it.configs = {name: root / f"etc/{name}.yaml" for name, root in it.roots.items()}
        yield it


@pytest.mark.parametrize("name", ANSWERS)
def test_six_questions_give_a_short_config_a_test_and_no_secret(home, name):
    code, shown, questions = home.talks[name]
    assert (code, questions) == (0, 6 + (name in NODES)), shown  # The broker has two nodes.
    assert "ok   gases" in shown
    assert "battery" not in shown
    assert "300 s" not in shown
    assert f"Test from gaswatch on {name}" in home.phone.titles()
    config = home.configs[name].read_text()
    assert len(config.splitlines()) < 25
    for secret in (PASSWORD, Ntfy.TOPIC):
        assert secret not in shown + config
    for path in set(home.configs[name].parent.iterdir()) - {home.configs[name]}:
        assert not path.stat().st_mode & stat.S_IRWXO


def test_known_boards_bring_their_divider_and_their_ends(home):
    configs = {name: load_config(path) for name, path in home.configs.items()}
    esp32 = {"scale": 1.5, "adc_v": 3.3}
    garage, cellar = {"online_topic": "garage/status"}, {"online_topic": "tele/cellar/LWT"}
    channel = str(home.roots["pi"] / "iio/iio:device1/in_voltage1_raw")
    assert {name: (it.sensors.fuel, it.sensors.inputs) for name, it in configs.items()} == {
        "garage": ("lpg", {"mq2_1": InputConfig(None, ESPHOME, unit="v", **esp32, **garage)}),
        "cellar": (
            "ch4",
            {"mq5_1": InputConfig("ANALOG.A1", TASMOTA, unit="adc12", **esp32, **cellar)},
        ),
        "own": ("ch4", {f"mq{t}_1": InputConfig(n, unit="adc10") for t, n in ("41", "72")}),
        "pi": ("lpg", {"mq2_1": InputConfig(file=channel, scale=1.5)}),
        "ours": ("ch4", {f"mq{'47'[n % 2]}_{n // 2 + 1}": InputConfig(f"A{n}") for n in range(6)}),
    }
    assert (configs["own"].serial.baud, configs["own"].sensors.load_kohm) == (115200, 1)
    assert configs["pi"].climate.humidity_file.endswith("device0/in_humidityrelative_input")
    assert home.own.written_to == b""


def test_run_again_it_adds_a_detector_and_loses_nothing(home, tmp_path):
    shutil.copytree(home.configs["garage"].parent, tmp_path / "etc")
    before = {path: path.read_bytes() for path in (tmp_path / "etc").iterdir()}
    answers = [
        ("Which board", Pick("ESP32-C3")),
        ("Which sensor", Pick("MQ-7")),
        ("as a service?", "n"),
    ]
    code, shown, questions = converse(on(tmp_path, "setup", speed=8), answers)
    assert (code, questions) == (0, 3), shown
    assert "garage:" not in shown
    assert {path: path.read_bytes() for path in before} == before
    first, second = (load_config(tmp_path / f"etc/{it}.yaml") for it in ("garage", "cellar"))
    assert second.mqtt == first.mqtt
    assert home.phone.titles().count("Test from gaswatch on cellar") == 2


def test_a_slip_costs_one_answer_and_ctrl_c_leaves_nothing(home, tmp_path):
    answers = [
        ("Which MQTT broker?", home.broker.removeprefix("me@")),
        ("Which MQTT broker?", home.broker),
        ("password", "wrong"),
        ("Which MQTT broker?", home.broker),
        ("password", PASSWORD),
        ("Which board", ""),
        ("Which sensor", ""),
        ("means nowhere", "s3cret"),
        ("means nowhere", "nosuchservice://s3cret"),
        ("means nowhere", "\x03"),
    ]
    code, shown, _ = converse(on(tmp_path, "setup", "--topic", ESPHOME), answers)
    assert (code, list(tmp_path.iterdir())) == (130, [])
    for words in ("It needs USER@HOST", "user and its password", "not one URL", "Apprise can use"):
        assert words in shown
    assert "s3cret" not in shown


def test_each_written_config_alarms_on_the_phone(home):
    root = home.roots["garage"]
    daemon = on(root, "run", "--config", *home.configs.values(), speed=25)
    with ExitStack() as stack:
        for command in (daemon, on(root, "notify", speed=1)):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
        for name in ANSWERS:
            state = home.client.wait_for(
                f"{name}/state",
                lambda it: it["sensors"] and it["warm_up_left_s"] < WARM_UP_S - SWITCH_ON_S - 70,
            )
            assert set(state["alarms"].values()) <= {"clear", None}
        home.nodes.update({ESPHOME: "2.9", TASMOTA: tasmota(3600)})
        home.own.text = "700,36\r\n"
        iio_device(home.roots["pi"] / "iio", 1, in_voltage1_raw=24000)
        home.ours.release(ch4=9000)
        for name, config in home.configs.items():
            fuel = load_config(config).sensors.fuel
            home.client.wait_for(f"{name}/alarm/{fuel}", is_alarm)
            wait_until(lambda name=name: any(told(it, name) for it in home.phone.titles()), name)


def told(title, name):
    return name in title and "alarm" in title.lower()
