"""An ADC and a thermometer on the Pi, through the kernel's files."""

import os
import time

import pytest

from gaswatch.config.schema import ClimateConfig, InputConfig, SensorsConfig, load_config
from gaswatch.errors import UserError
from gaswatch.inbox import Inbox
from gaswatch.service.control import ask_frames, ask_status
from gaswatch.sources.climate import Climate
from gaswatch.sources.kernel_files import STALE_AFTER_S, measure, read_number
from gaswatch.sources.text_input import TextInput
from tests.sources.test_other_boards import doctor, is_alarm, past_switch_on
from tests.support.kernel import ADS1115, DHT22, iio_device
from tests.support.processes import DaemonProcess
from tests.support.waiting import wait_until

RAW = "in_voltage0_raw"


@pytest.mark.parametrize(
    ("files", "volts", "top"),
    [
        (ADS1115, 1.0, 4.096),
        ({"name": "ads1015", RAW: 500, "in_voltage0_scale": 2}, 1.0, 4.096),
        ({"name": "mcp3008", RAW: 512, "in_voltage_scale": "4.882812500"}, 2.5, 5.0),
        ({"name": "mcp3008", RAW: 512, "in_voltage_scale": None}, 1.65, 3.3),
        ({"name": "mcp3202", RAW: 1024, "in_voltage_scale": None}, 0.825, 3.3),
        ({RAW: 1100, "in_voltage_offset": -100, "in_voltage_scale": 2}, 2.0, None),
        ({RAW: 1000, "in_voltage0_scale": 1, "in_voltage_scale": 2}, 1.0, None),
    ],
)
def test_the_kernels_scale_gives_volts(tmp_path, files, volts, top):
    assert measure(iio_device(tmp_path, 0, **files) / RAW) == pytest.approx((volts, top))


@pytest.mark.parametrize(("raw", "share"), [(16384, 0.3072), (32500, 0.6094), (32767, 1), (-3, 0)])
def test_a_chip_at_its_end_is_over_range_and_a_low_end_is_noted(tmp_path, raw, share):
    file = iio_device(tmp_path, 0, **ADS1115 | {RAW: raw, "in_voltage0_scale": 0.0625}) / RAW
    sensors = SensorsConfig(inputs={"mq4_1": InputConfig(file=str(file), scale=1.5)})
    sensor = TextInput("mq4_1", sensors)
    assert sensor.value(measure(file)) == pytest.approx(share, abs=1e-4)
    assert "ends at 3.1 V" in sensor.notes[0]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "dtoverlay"),
        ({RAW: None}, r"Input/output error\). Check the chip's wires"),
        ({RAW: 5}, "no scale"),
        ({**ADS1115, "in_voltage0_scale": None}, "in_voltage0_scale cannot be read"),
        ({RAW: ""}, "not one number"),
        ({RAW: "1 2"}, "not one number"),
        ({RAW: "nan"}, "not one number"),
        ({RAW: "1" * 5000}, "more than 4,096 bytes"),
    ],
)
def test_a_file_that_gives_no_number_says_why(tmp_path, files, words):
    with pytest.raises(UserError, match=words):
        measure(iio_device(tmp_path, 0, **files) / RAW)


@pytest.mark.parametrize("text", ["1.25", "\ufeff1.25\r\n", " 1,25 \n\n", "1.25 V"])
def test_a_file_of_ones_own_is_read_as_it_was_saved_until_it_is_stale(tmp_path, text):
    (file := tmp_path / "co").write_text(text)
    os.utime(file, (0, time.time() - STALE_AFTER_S + 60))
    assert read_number(file) == 1.25
    os.utime(file, (0, time.time() - STALE_AFTER_S - 60))
    with pytest.raises(UserError, match="has not been written"):
        read_number(file)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"in_temp_input": -5300, "in_humidityrelative_input": 48200}, [-5.3, 48.2]),
        ({"in_temp_input": 100, "in_humidityrelative_input": "48.200000000"}, [0.1, 48.2]),
        ({"temperature": 21500, "humidity": 48.2}, [21.5, 48.2]),
        ({"in_temp_raw": 3000, "rh": 48, "in_temp_offset": -1000, "in_temp_scale": 10}, [20, 48]),
    ],
)
def test_climate_files_are_read_again_after_a_failure(tmp_path, files, expected):
    folder, inbox = iio_device(tmp_path, 0, **dict.fromkeys(files)), Inbox()
    temperature, humidity = (str(folder / name) for name in list(files)[:2])
    climate = Climate(ClimateConfig(temperature_file=temperature, humidity_file=humidity), inbox)
    climate.tick(now := time.monotonic())
    wait_until(lambda: all("Input/output error" in it.problem for it in climate.statuses(now)))
    assert climate.fresh(now) == [None, None]
    iio_device(tmp_path, 0, **files)
    later = iter(range(3, 10**6, 3))

    def has_both():
        climate.tick(time.monotonic() + next(later))
        inbox.run_waiting(0.1)
        return None not in climate.fresh(time.monotonic())

    wait_until(has_both)
    assert climate.fresh(time.monotonic()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sensors: {inputs: {mq4_1: {file: /run/co}}}", "needs a unit"),
        ("sensors: {inputs: {mq4_1: {file: a_raw, topic: b}}}", "both a topic and a file"),
        ("sensors: {inputs: {mq4_1: {file: a_raw}, mq7_1: {file: a_raw}}}", "the same value"),
        ("sensors: {inputs: {mq4_1: {file: a_raw}, mq7_1: {from: A1}}}", "no topic or file"),
        ("climate: {humidity_file: a, humidity_topic: b}", "Keep one"),
        ("buzzer: {gpio: 28}", "from 0 up to 27"),
    ],
)
def test_a_config_that_cannot_work_is_refused(tmp_path, text, words):
    (tmp_path / "config").write_text(text)
    with pytest.raises(UserError, match=words):
        load_config(tmp_path / "config")


def test_a_leak_alarms_while_other_reads_hang_or_fail(tmp_path, broker, subscriber):
    adc, dht = iio_device(tmp_path, 0, **ADS1115), iio_device(tmp_path, 1, **DHT22)
    iio_device(tmp_path, 1, in_humidityrelative_input=None)
    os.mkfifo(tmp_path / "hangs")
    (tmp_path / "counts").write_text("205\n")
    inputs = {
        "mq4_1": {"file": str(adc / RAW)},
        "mq7_1": {"file": "hangs", "unit": "adc10"},
        "mq135_1": {"file": "counts", "unit": "adc10"},
    }
    climate = {
        "temperature_file": str(dht / "in_temp_input"),
        "humidity_file": str(dht / "in_humidityrelative_input"),
    }
    daemon = DaemonProcess(tmp_path, broker.port, sensors={"inputs": inputs}, climate=climate)
    past_switch_on(tmp_path)
    alone = doctor(daemon.config, speed=8)
    with daemon.start(speed=8):
        state = subscriber.wait_for("lab/state", lambda it: "mq7_1:missing" in it["faults"])
        wait_until(lambda: ask_frames(daemon.state_dir).frames[-1].temperature_c == 21.5)
        wait_until(lambda: "does not end" in ask_status(daemon.state_dir).input_problem)
        through_daemon = doctor(daemon.config)
        iio_device(tmp_path, 0, in_voltage0_raw=32000)
        subscriber.wait_for("alarm/ch4", is_alarm)
    assert [round(state["sensors"][name]["volts"], 2) for name in ("mq4_1", "mq135_1")] == [1, 1]
    for findings in (alone, through_daemon):
        assert ("ok", "climate", "temperature 21.5 °C") in findings
        report = "\n".join(text for grade, _, text in findings if grade != "ok")
        assert "hangs does not end" in report
        assert "in_humidityrelative_input cannot be read" in report
