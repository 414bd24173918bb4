import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.formats.adcs import UNITS
from gaswatch.formats.scaling import OutOfRangeError, Scaling
from gaswatch.formats.text_lines import parse_line


def numbers(line):
    return [field.number for field in parse_line(line).fields]


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"312{mark}208"
            for mark in (",", ", ", ";", "\t", " ", "   ", "|", " | ", ":", "/", " - ")
        ),
        "312,208,\r\n",
        "<312,208>",
        "[312, 208]",
        "| 312 | 208 |",
        "$GAS,312,208",
        "312,208,OK",
        "312 208 Gas detected!",
        "3.12e2,+208.0",
        "9:05:01.250 -> 312,208",
        "[2026-05-01 09:05:01] 312 208",
        "Sensor 1: 312 Sensor 2: 208",
        "MQ 4: 312, MQ 7: 208",
        "A0=312 A1=208",
    ],
)
def test_values_by_position(line):
    assert numbers(line) == [312, 208]


@pytest.mark.parametrize(
    ("line", "label", "value"),
    [
        ("MQ4: 312 MQ7: 208", "MQ7", 208),
        ("MQ4:312,MQ7:208", "mq4", 312),
        ("MQ4=312&MQ7=208", "MQ7", 208),
        ("MQ-4 : 312\tMQ-7 : 208", "MQ7", 208),
        ("MQ 4: 312", "MQ4", 312),
        ("MQ4 312 MQ7 208", "MQ7", 208),
        ("MQ4,312,MQ7,208", "MQ7", 208),
        ("MQ4 -> 312", "MQ4", 312),
        ("[MQ4] raw: 312", "MQ4 raw", 312),
        ("Gas sensor value is 312", "Gas sensor value is", 312),
        ("sensor_volt = 1.52V", "sensor_volt", 1.52),
        ("Rs = 48.5 kΩ  Ratio = 4.4", "Ratio", 4.4),
        ("raw: 312 V: 1.52", "V", 1.52),
        ("Output (V): 1,52 V", "Output (V)", 1.52),
        ("Level (0-1023): 312", "Level (0-1023)", 312),
        ("Temp: -3.5 °C, Gas level: 312", "gas level", 312),
        ("Dust: 12 ug/m3 MQ7: 208", "MQ7", 208),
        ("MQ4: raw=312, v=1.52", "MQ4 raw", 312),
        ("Reading 17: 48.5 kOhm", "Reading", 48.5),
        ("Sensor 1: 312 Sensor 2: 208", "Sensor 2", 208),
        ("Status: OK MQ4: 312", "MQ4", 312),
        ("Status: FIRE MQ4: 912", "MQ4", 912),
        ("ALERT! MQ4: 912", "MQ4", 912),
        ("MQ4: 912 ALARM MQ7: 208", "MQ7", 208),
        ("MQ4: 912 (too high) MQ7: 208", "MQ7", 208),
        ("MQ4: 912 - open a window", "MQ4", 912),
        (
            "[09:05:01][D][sensor:094]: 'Shed MQ4': Sending state 0.41 V with 2 decimals",
            "Shed MQ4",
            0.41,
        ),
        ("MQ4: 312.", "MQ4", 312),
        ("All is well!312.00", "All is well", 312),
        ("Too much smoke! 912", "Too much smoke", 912),
        ("gas value312", "gas value", 312),
        ('{"id": "shed", "gas": {"a0": 312, "a1": "208"}}', "gas.a1", 208),
        ('12:00:01 tele/shed/SENSOR = {"ANALOG":{"A0":312}}', "ANALOG.A0", 312),
        ('{"t": nan, "adc": [312, 208]}', "adc.1", 208),
    ],
)
def test_values_by_label(line, label, value):
    assert parse_line(line).find(label).number == value


@pytest.mark.parametrize(
    "line",
    [
        "",
        "----------",
        "MQ-7 gas sensor started",
        "MQ4,MQ7",
        "Warming up for 20 seconds...",
        "MQ-4 warming up 20",
        "Countdown 19",
        "Warming up...19",
        "Board ESP8266",
        "sensor12",
        "2 sensors found",
        "Gas monitor v1.2",
        "IP address: 192.168.1.20",
        "ets Jun  8 2016 00:22:57",
        "3\ufffd2,208",
        '{"gas": 31',
        '{"a":' * 3000 + "1" + "}" * 3000,
        "1," * 9000,
    ],
    ids=lambda line: line[:30],
)
def test_a_banner_or_noise_has_no_values(line):
    assert not parse_line(line)


@pytest.mark.parametrize("failed", ["", "nan", "ovf", "ERR", "inf", "failed"])
def test_a_failed_reading_keeps_its_place(failed):
    line = parse_line(f"312,{failed},208")
    assert math.isnan(line.find(2).number)
    assert (line.find(3).number, line.find(4)) == (208, None)


@pytest.mark.parametrize(
    "formula", ["v = ADC*5.00/1023.00", "((5.00*RL)/V) - RL", "Ratio = RS/R0", "pow(10, (r-b)/a)"]
)
def test_a_formula_between_bars_keeps_its_place(formula):
    line = parse_line(f"|312.00| {formula} |  1.52  |Rs/R0: 4.4|")
    assert repr([field.number for field in line.fields]) == "[312.0, nan, 1.52, 4.4]"


def test_a_label_is_never_taken_for_a_similar_one():
    assert parse_line("MQ4 ppm: 12").find("MQ4") is None
    assert parse_line("Ro MQ4: 12").find("MQ4") is None
    assert parse_line("Sensor 1: 312 Sensor 2: 208").find("Sensor") is None


def test_lines_of_one_kind_have_one_shape():
    assert parse_line("Reading 7: 312").shape == parse_line("Reading 8: 400").shape
    assert parse_line("Ro: 9.8").shape != parse_line("312").shape


@given(st.text('0123456789 ,;:=.-{}[]"\tMQaeV/>!\0é') | st.text())
def test_no_line_raises(text):
    assert not any(math.isinf(number) for number in numbers(text))


@given(
    st.lists(
        st.integers(0, 4095) | st.floats(0, 5).map(lambda v: round(v, 3)), min_size=1, max_size=6
    ),
    st.sampled_from([",", ", ", ";", "\t", " ", " | "]),
    st.sampled_from(["{1}", "MQ{0}: {1}", "a{0}={1}", "Gas sensor {0} = {1} mV", "MQ-{0} raw:{1}"]),
)
def test_what_a_sketch_prints_comes_back(values, mark, form):
    assert numbers(mark.join(form.format(*pair) for pair in enumerate(values, 2))) == values


@pytest.mark.parametrize(
    ("unit", "number", "options"),
    [
        ("mv", 1250, {}),
        ("adc16", 16384, {}),
        ("ohm", 3000, {"load_kohm": 1}),
        ("v", 0.625, {"scale": 2}),
        ("v", 0.825, {"supply_v": 3.3}),
        ("adc12", 2048, {"scale": 0.5}),
    ],
)
def test_units(unit, number, options):
    assert Scaling(unit, **options).share(number) == pytest.approx(0.25)


@pytest.mark.parametrize("unit", UNITS)
def test_a_marker_is_missing_and_another_impossible_number_is_refused(unit):
    assert math.isnan(Scaling(unit).share(-999))
    with pytest.raises(OutOfRangeError):
        Scaling(unit).share(-500)


def test_an_adc_may_count_to_its_power_of_two_and_no_further():
    assert Scaling("adc10").share(1024) == 1
    with pytest.raises(OutOfRangeError):
        Scaling("adc10").share(1025)


@given(
    st.sampled_from(UNITS),
    st.sampled_from(["", "ANALOG.A1", "ADS1115.A0"]),
    st.sampled_from([0.5, 1, 1.5]),
    st.sampled_from([None, 1.1, 3.3, 4.096]),
    st.floats(0, 0.999),
)
def test_the_linear_range_gives_what_share_does(unit, label, scale, adc_v, place):
    scaling = Scaling(unit, label, scale=scale, adc_v=adc_v)
    low, high, full = scaling.linear
    if low < high:
        number = low + place * (high - low)
        assert scaling.share(number) == number / full
    else:
        assert unit in ("ohm", "kohm", "esp32")


def test_a_channel_knows_its_adc():
    steps = [Scaling(it).channel("mq4_1").adc_step for it in ("adc12", "adc10", "v", "kohm")]
    assert steps == [1 / 4096, 1 / 1024, 1 / 1024, 1 / 1024]
