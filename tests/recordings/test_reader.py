import gzip
import io
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gaswatch.core.frames import Channel, Frame, Layout
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.recordings.columns import ReadOptions
from gaswatch.recordings.reader import MAX_LINE_CHARS, open_recording
from gaswatch.recordings.writer import RecordingWriter

CLEAN = "time_s,mq4_1_v,mq7_1_v,ch4_ppm\n0,1.25,0.5,0\n2,2.5,0.5,\n4.5,3.75,1,1500\n"
EXPECTED = [(0, (0.25, 0.1), {"ch4": 0}), (2, (0.5, 0.1), {}), (4.5, (0.75, 0.2), {"ch4": 1500})]


def essentials(rows):
    return [(row.frame.time_s, row.frame.values, row.truth) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        "Kitchen, 3 March\n,,,\n\n" + CLEAN,
        ("Küche 20 °C\n" + CLEAN).encode("cp1252"),
        CLEAN.upper(),
        CLEAN.replace("ch4_ppm", "Methane (ppm)"),
        CLEAN.replace("time_s,mq4_1_v", "Time (s),MQ-4 1 (V)"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("0.5,\n", "0.5\n"),
        CLEAN.replace("0.5,\n", "0.5,N/A\n"),
        CLEAN.replace("1.25", '"1,25"'),
        CLEAN.replace("1500", "1\N{NO-BREAK SPACE}500"),
        CLEAN.replace("1.25", "\uff11\uff0e\uff12\uff15"),
        CLEAN.rstrip(),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, content):
    assert essentials(read(content)) == EXPECTED


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert essentials(read(packed, "run.csv.gz")) == EXPECTED
    with pytest.raises(UserError, match="gzip data is damaged"):
        read(packed[:-12], "run.csv.gz")


@pytest.mark.parametrize(
    "bad", ["6,1.2", "6,1.2,", "6,oops,1,\n", "6,99,1,\n", CLEAN.split()[0] + "\n"]
)
def test_a_garbled_or_cut_off_row_is_skipped_aloud(read, bad):
    assert essentials(read(CLEAN + bad)) == EXPECTED
    assert "skipped 1 row, first at line 5" in read.notes


@pytest.mark.parametrize(
    ("unit", "value", "options"),
    [
        ("adc10", 256, {}),
        ("adc12", 1024, {}),
        ("kohm", 30, {}),
        ("kohm", 3, {"load_kohm": 1}),
        ("v", 0.825, {"supply_v": 3.3}),
    ],
)
def test_units(read, unit, value, options):
    (row,) = read(f"time_s,mq4_1_{unit}\n0,{value}\n", **options)
    assert row.frame.values == pytest.approx((0.25,))


@pytest.mark.parametrize(
    ("unit", "cells", "share"),
    [("v", ["1.250"], 0.25), ("mv", ["812.500", "1.250"], 0.00025), ("mv", ["1250.000"], 0.25)],
)
def test_a_point_that_cannot_part_thousands_is_a_decimal_mark(read, unit, cells, share):
    rows = "".join(f"{second};{cell}\n" for second, cell in enumerate(cells))
    assert read(f"time_s;mq4_1_{unit}\n{rows}")[-1].frame.values == pytest.approx((share,))


def test_a_number_that_is_cut_short_is_skipped_aloud(read):
    assert len(read("time_s,mq4_1_kohm\n0,35.2\n60,3")) == 1
    assert "cut off" in read.notes


def test_an_empty_sensor_cell_is_missing_and_not_zero(read):
    assert math.isnan(read("time_s,mq4_1_v,mq7_1_v\n0,,1\n")[0].frame.values[0])


@pytest.mark.parametrize(
    ("first", "second", "order"),
    [
        ("2026-03-04T10:00:00Z", "2026-03-04T11:00:30+01:00", None),
        ("2026/03/04 10:00:00", "2026/03/04 10:00:30", None),
        ("04.03.2026 10:00:00", "04.03.2026 10:00:30", None),
        ("4 Mar 2026 10:00:00", "4 Mar 2026 10:00:30", None),
        ("3/4/2026 10:00:00 AM", "3/4/2026 10:00:30 AM", "mdy"),
        ("04/03/26 10:00", "04/03/26 10:00:30", "dmy"),
    ],
)
def test_dates(read, first, second, order):
    rows = read(f"time,mq4_1_v\n{first},1\n{second},1\n", date_order=order)
    assert [(row.frame.time_s, row.wall_time) for row in rows] == [
        (0, 1772618400),
        (30, 1772618430),
    ]


def test_other_column_names_are_mapped_as_the_error_shows(read):
    content = "time_s,MQ4,A1\n0,256,512\n"
    with pytest.raises(UserError, match="--map 'MQ4=mq4_1_adc10' --map 'A1=mq7_1_adc10'"):
        read(content)
    (row,) = read(content, mapping={"MQ4": "mq4_1_adc10", "a1": "mq7_1_adc10"})
    assert row.frame.values == (0.25, 0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("time_s,mq4_1_v\n", "no usable rows"),
        ("millis,mq4_1_v\n0,1\n", "line 1: no time_s"),
        ("time_s,mq4_1_v,MQ7\n0,1,1\n", "--map 'MQ7="),
        ("time_s,mq4_1_v,MQ4_1_ADC10\n0,1,1\n", "both mq4_1"),
        ("time_s,mq4_1_v,mq7_1_raw\n0,1,1\n", "cannot be mixed"),
        ("time_s,mq4_1_v\n0,339\n2,340\n4,339\n", "line 4: mq4_1_v '339' is not from"),
        ("time_s,mq4_1_adc10\n0,1.3\n2,1.3\n4,1.3\n", "looks like volts"),
        ("time_s,mq4_1_v\n0,1,25\n2,1,25\n4,1,25\n", "3 values where the header has 2"),
        ('time_s,mq4_1_v\n"1,200",1\n', "thousands"),
        ("time_s;mq4_1_v\n0;1,5\n1.200;1,5\n", "line 3.*thousands"),
        ("time_s;mq4_1_mv\n0;800\n2;3.900\n", "line 3.*thousands"),
        ("time_s\tmq4_1_ohm\n0\t12.500 ohm\n", "line 2.*thousands"),
        ("time_s,mq4_1_v\n10,1\n8,1\n", "line 3: time runs backward"),
        ("trial,time_s,mq4_1_v\na,0,1\nb,0,1\na,2,1\n", "line 4.*Sort by trial"),
        ("time,mq4_1_v\n03/04/2026 10:00,1\n", "--date-order"),
        ("time,mq4_1_v\n0001-01-01T00:00:00,1\n", "centuries"),
        ("time,mq4_1_v\n12.5,1\n", "--map 'time=time_s'"),
        ("format_version,time_s,mq4_1_v\n2,0,1\n", "format_version '2'"),
        (CLEAN + "1" * (MAX_LINE_CHARS + 1), "line 5: longer than"),
        ("time_s" + ",x" * 300 + "\n0" + ",1" * 300, "more than 256 columns"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_cannot_be_read_safely_is_refused_with_the_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text(',;\t\n"\0.-e19 infaé', max_size=6))
def test_any_damage_gives_sound_rows_or_a_message(read, at, cut, junk):
    try:
        rows = read(CLEAN[:at] + junk + CLEAN[at + cut :])
    except UserError as error:
        refusal = str(error)
    else:
        refusal = None
        assert all(0 <= v <= 1 or math.isnan(v) for row in rows for v in row.frame.values)
        times = [row.frame.time_s for row in rows]
        assert times == sorted(times)
    assert refusal is None or "run.csv" in refusal


def test_what_is_written_reads_back_with_labels_kept_as_text(read):
    stream = io.StringIO()
    layout = Layout((Channel("mq7_1", load_kohm=1),), "cycled")
    writer = RecordingWriter(stream, layout, ["co"], ["trial"])
    writer.write(Row(Frame(1234567.891, (0.1,), heater_phase_s=130), {"co": 50}, '=cmd("a,b")'))
    (row,) = read(stream.getvalue())
    assert (row.frame.time_s, row.frame.heater_phase_s, row.truth) == (1234567.891, 130, {"co": 50})
    assert row.frame.values == pytest.approx((10 / 19,), rel=1e-5)  # The same 9 kΩ, over 10 kΩ.
    assert row.trial == '\'=cmd("a,b")'
    assert read.layout.heater == "cycled"


@pytest.mark.parametrize(
    ("title", "name", "floor", "above"),
    [
        ("mq2_1_v", "mq2_1_v", 0.142, 0.14),
        ("mq2_1_v", "mq2_1_v", 0.134, 0.137),  # The second is 28 counts of an Uno.
        ("ANALOG.A1", "mq2_1_adc12", 165, 240),
        ("mq2_1_esp32", "mq2_1_esp32", 0, 30),
    ],
)
def test_a_log_knows_an_esp32s_floor(tmp_path, title, name, floor, above):
    (tmp_path / "log").write_text(f"time_s,{title}\n0,{floor}\n2,{above}\n")
    with open_recording(tmp_path / "log", ReadOptions(mapping={title: name})) as recording:
        (channel,) = recording.layout.channels
        assert [channel.may_be_floor(row.frame.values[0]) for row in recording] == [True, False]


def test_tasmotas_pinned_count_is_over_range_in_a_log_too(tmp_path):
    (tmp_path / "log").write_text("time_s,ANALOG.A1\n0,3700\n2,3820\n")
    options = ReadOptions(mapping={"ANALOG.A1": "mq2_1_adc12"})
    with open_recording(tmp_path / "log", options) as recording:
        assert [row.frame.values[0] for row in recording] == [pytest.approx(0.8945, abs=1e-3), 1]
