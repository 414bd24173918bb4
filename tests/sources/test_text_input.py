"""What other sketches print, as values."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.config.schema import InputConfig, SensorsConfig
from gaswatch.core.physics import RAIL_FRACTION
from gaswatch.formats.adcs import ADCS
from gaswatch.formats.text_lines import Field, parse_line
from gaswatch.sources.line_decoder import LineSplitter
from gaswatch.sources.text_input import TextInput
from gaswatch.sources.unread import serial_advice
from gaswatch.sources.usual_line import UsualLine


def shares(numbers, **keys):
    sensor = TextInput("mq4_1", SensorsConfig(inputs={"mq4_1": InputConfig(**keys)}))
    return [sensor.value(Field("", str(number))) for number in numbers]


@pytest.mark.parametrize(
    ("number", "keys"),
    [
        (1.1, {"unit": "v", "scale": 1.5}),
        (1100, {"unit": "mv", "scale": 1.5}),
        (1365, {"unit": "adc12", "scale": 1.5}),
        (2048, {"unit": "adc12", "adc_v": 3.3}),
        (338, {"unit": "adc10"}),
        (338, {"unit": "adc10", "scale": 5, "adc_v": 1}),
        (20.3, {"unit": "kohm"}),
        (1365, {"unit": "adc12", "place": "ANALOG.A1", "scale": 1.5}),
        (1024, {"unit": "adc12", "place": "ANALOG.A1", "scale": 2, "adc_v": 2.5}),
        (2048, {"unit": "adc12", "place": "ANALOG.A1"}),
        (13200, {"unit": "adc16", "adc_v": 4.096}),
        (8800, {"unit": "adc16", "place": "ADS1115.A0"}),
        (1189, {"unit": "esp32", "scale": 1.5}),
        (1871, {"unit": "esp32", "place": "ANALOG.A1"}),
        (21845, {"unit": "adc16", "scale": 1.5}),
    ],
)
def test_every_unit_gives_the_sensors_own_output(number, keys):
    assert 5 * shares([number], **keys)[0] == pytest.approx(1.65, abs=0.002)


@pytest.mark.parametrize(
    ("top", "keys"),
    [
        (4095, {"unit": "adc12"}),
        (4095, {"unit": "esp32", "scale": 1.1}),
        (3820, {"unit": "adc12", "place": "ANALOG.A1", "scale": 1.5}),
        (3100, {"unit": "adc12", "place": "ANALOG.A1", "scale": 1.5, "adc_v": 2.5}),
        (32767, {"unit": "adc16", "adc_v": 4.096}),
        (4095, {"unit": "adc12", "scale": 1.1}),
        (1024, {"unit": "adc10"}),
        (1024, {"unit": "adc10", "scale": 3.3, "adc_v": 1}),
        (3.12, {"unit": "v", "scale": 1.1}),
        (2.45, {"unit": "v", "adc_v": 2.5}),
        (3.3, {"unit": "v"}),
        (3300, {"unit": "mv"}),
        (3.139, {"unit": "v", "topic": "a"}),
        (1.0, {"unit": "v", "scale": 3.3}),
    ],
)
def test_an_adc_at_its_end_is_the_rail(top, keys):
    low, high = round(top / 3, 0 if top > 5 else 2), top
    *_, first, less, again = shares([low, high, high, high, low, high], **keys)
    assert min(first, again) >= RAIL_FRACTION > 0.5 > less


def test_just_inside_its_ends_an_adc_is_believed():
    assert shares([3780], unit="adc12", place="ANALOG.A1") == [pytest.approx(0.609, abs=1e-3)]
    assert shares([-1, -40, 32500], unit="adc16", adc_v=4.096) == [0, 0, 0.8125]


@pytest.mark.parametrize("adc", [it for it in ADCS.values() if it.unit], ids=lambda it: it.title)
def test_each_known_board_reads_nearly_the_whole_output(adc):
    it = InputConfig("ANALOG.A1", unit=adc.unit, scale=adc.scale, adc_v=adc.adc_v)
    sensor = TextInput("mq4_1", SensorsConfig(inputs={"mq4_1": it}))
    per_volt = {"v": 1, "adc10": 1024 / adc.adc_v, "adc16": 32768 / adc.adc_v}
    volts = 4.5 / adc.scale - 0.142 * (adc.unit == "esp32")
    number = round(volts * per_volt.get(adc.unit, 4095 / 3.3), 3 if adc.unit == "v" else None)
    assert (sensor.value(Field("", str(number))), sensor.notes) == (pytest.approx(0.9, 0.01), [])


def test_an_adc_that_has_read_higher_or_is_said_to_is_believed():
    assert shares([3.6, 3.3, 3.3, 3.3], unit="v")[-1] == pytest.approx(0.66)
    assert shares([3.3] * 4, unit="v", adc_v=5)[-1] == pytest.approx(0.66)


@pytest.mark.parametrize(
    ("text", "unit", "share"),
    [("312", "v", 1), ("2900", "adc10", 1), ("1250 mV", "v", 1), ("1.52", "adc10", math.nan)],
)
def test_a_number_of_another_unit_is_a_fault_and_a_high_one_is_gas(text, unit, share):
    sensor = TextInput("mq4_1", SensorsConfig(inputs={"mq4_1": InputConfig(unit=unit)}))
    (field,) = parse_line(text).fields
    assert (sensor.value(field), sensor.problems) == (pytest.approx(share, nan_ok=True), {})
    sensor.value(field)
    assert f"unit is {unit}, but its number {field.text}" in sensor.problems["unit"]
    sensor.value(Field("", "2"))
    assert not sensor.problems
    assert "the unit may be wrong" in sensor.notes[0]


def test_a_marker_is_a_failed_reading_unless_the_value_was_on_its_way_up():
    assert math.isnan(shares([3000, 65535], unit="adc14")[-1])
    assert shares([3000, 12000, 65535, 65535], unit="adc14")[-2:] == [1, 1]


@pytest.mark.parametrize(
    ("keys", "is_noted"),
    [({"scale": 1.5}, True), ({}, False), ({"scale": 1.5, "place": "ANALOG.A1"}, False)],
)
def test_a_count_that_may_be_an_esp32s_is_noted(keys, is_noted):
    sensor = TextInput("mq4_1", SensorsConfig(inputs={"mq4_1": InputConfig(unit="adc12", **keys)}))
    assert any("unit to esp32" in it for it in sensor.notes) == is_noted


@pytest.mark.parametrize(("label", "is_noted"), [("ppm", True), ("counts", False), ("", False)])
def test_the_configs_unit_wins_over_a_label_and_that_is_noted(label, is_noted):
    sensor = TextInput("mq4_1", SensorsConfig(inputs={"mq4_1": InputConfig(unit="adc10")}))
    assert sensor.value(parse_line(f"Gas: 256 {label}").fields[0]) == 0.25
    assert bool(sensor.notes) == is_noted


@pytest.mark.parametrize(
    ("width", "lines", "taken"),
    [
        (2, ["Ro = 9.8", "5", "312,208", "Uptime: 9", "313,208,1"], ["312,208", "313,208,1"]),
        (1, [*["Warm-up: 20"] * 9, *["Gas: 312"] * 3], ["Gas: 312"]),
        (1, ["MQ4: 312", "MQ7: 208"] * 9, []),
        (1, ["Gas: 1"] * 12 + ["Gas: 9", *["Beep: 1"] * 4] * 2, ["Gas: 1"] * 10 + ["Gas: 9"] * 2),
        (2, ["312,208", "31", "312,208", *["312,"] * 3, "1,2"], ["312,208"] * 2 + ["312,", "1,2"]),
    ],
)
def test_positions_count_only_on_the_usual_line(width, lines, taken):
    usual = UsualLine(width)
    assert [text for text in lines if usual.fits(parse_line(text))] == taken


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 5000))
def test_lines_are_whole_however_they_are_cut(ending, size):
    data, splitter = (
        ending.join([b"12,208", b"312,208", b"7" * 9000, b"313,209", b"31"]),
        LineSplitter(),
    )
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert [line for chunk in chunks for line in splitter.feed(chunk)] == ["312,208", "313,209"]


@given(st.lists(st.text(max_size=30) | st.text("0123456789,.:= MQ", max_size=30), min_size=1))
def test_no_line_breaks_the_advice_or_reaches_the_terminal(lines):
    assert serial_advice("/dev/a", 9600, lines).isprintable()
