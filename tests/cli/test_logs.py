"""Other people's logs through `gaswatch replay`, with each hint pasted as it is printed."""

import json
import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gaswatch.cli import main
from tests.support.processes import gaswatch

START = datetime(2026, 5, 3, 23, 59, 30, tzinfo=UTC)
# Three seconds apart: a whiff, which is a CO alarm only if its time is stretched.
COUNTS = [(190 + n % 2, 820 if 5 <= n < 12 else 120 + n % 2) for n in range(21)]
TASMOTA = '{clock}.2 MQT: tele/shed/SENSOR = {{"Time":"{day}T{clock}","ANALOG":{{"A0":{a}}}}}'
AS_TAKEN = "Time:    60 s (0:01:00), a row every 3 s"


def written(form):
    return lambda s: (START + timedelta(seconds=s)).strftime(form)


TIMES = {
    "seconds": [("Seconds", str), ("elapsed", str), ("time", str), ("time_s", str)],
    "counted": [
        ("millis", lambda s: str(700 + 1000 * s)),
        ("Time", lambda s: str(700 + 1000 * s)),
        ("micros", lambda s: str(10**6 * s)),
        ("Time (min)", lambda s: str(s / 60)),
        ("when", lambda s: f"{START.timestamp() + s:.0f}"),
        ("time_s", lambda s: f"{(START.timestamp() + s) * 1000:.0f}"),
        ("time", lambda s: f"{0.5 + s / 86400:.9f}"),
        ("time", lambda s: f"{46145.5 + s / 86400:.9f}"),
    ],
    "written": [
        ("created_at", written("%Y-%m-%dT%H:%M:%SZ")),
        ("Date", written("%Y/%m/%d %H:%M:%S")),
        ("Timestamp", written("%m/%d/%Y %I:%M:%S %p")),
        ("time", written("%d/%m/%Y %H:%M:%S")),
        ("time", written("%y/%m/%d %H:%M:%S")),
        ("stamp", written("%Y%m%d%H%M%S")),
        ("Uhrzeit", written("%H:%M:%S")),
        ("Aika", written("%H.%M.%S")),
        ("Tid", written("%d.%m.%Y %H.%M.%S")),
        ("Time", written("%M:%S.4")),
        ("Time", written("%M:%S")),
    ],
}
UNITS = [str, lambda count: str(count * 4 + 1024), lambda count: f"{count / 204.8:.3f}"]
TITLES = [("MQ4", "MQ7"), ("A0", "A1"), ("MQ-4 value", "MQ-7 value"), ("gas", "Bob's $(co)")]


def table(mark, header=True):
    return lambda titles, rows: [mark.join(row) for row in [titles] * header + rows]


def labelled(form, mark):
    return lambda titles, rows: [mark.join(map(form.format, titles, row)) for row in rows]


def as_json(titles, rows):
    return [json.dumps({"node": dict(zip(titles, row, strict=True))}) for row in rows]


FORMS = [
    *map(table, ",;\t|"),
    table(",", header=False),
    table(" ", header=False),
    labelled("{}: {}", ", "),
    labelled("{}={}", " "),
    labelled("{}: {}", "\n"),
    as_json,
]


@pytest.fixture
def replay(tmp_path, capsys):
    def replay(lines, *options, paste=False):
        (tmp_path / "log").write_text("\n".join(lines) + "\n")
        words = ["replay", str(tmp_path / "log"), "--warm", *options]
        code, said = main(words), capsys.readouterr()
        if code and paste:
            assert "Add:" in said.err
            words += shlex.split(said.err.partition("Add:")[2])
            code, said = main(words), capsys.readouterr()
        return code, said.out + said.err

    return replay


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from([time for kind in TIMES.values() for time in kind]),
    st.sampled_from(TITLES),
    st.sampled_from(UNITS),
    st.sampled_from(FORMS),
    st.sampled_from([[], ["Gas logger v2", "Warming up for 20 seconds"]]),
)
def test_every_hint_works_when_pasted(replay, time, titles, unit, form, banner):
    title, spell = time
    rows = [[spell(3 * n), *map(unit, counts)] for n, counts in enumerate(COUNTS)]
    lines = form([title, *titles], rows)
    code, said = replay(banner + lines, paste=True)
    assert code == 0, said
    assert "Rows:    21 " in said
    if "min" not in title or "min" in lines[0]:  # Only its title tells that it is minutes.
        assert AS_TAKEN in said
        assert "Alarms:  none" in said


def test_a_hint_survives_a_real_shell(tmp_path):
    (tmp_path / "log").write_text("t (ms),MQ-4 (raw),MQ7 `pwd`'s\n0,190,120\n3000,191,121\n")
    hint = gaswatch("replay", tmp_path / "log").stderr.splitlines()[-1]
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {hint}"], text=True).splitlines()
    done = gaswatch("replay", tmp_path / "log", "--json", *words)
    assert (done.returncode, done.stderr) == (0, "Time:    3 s (0:00:03), a row every 3 s\n")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("millis,mq4_1_adc10", "{ms},{a}", ["--map", "millis=time_s"]),
        ("time_s,mq4_1_v", "{s},{a}", []),
        ("time_s,A0", "{s},{a}", ["--map", "2=mq4_1_v"]),
        ("time_s,mq4_1_adc10,MQ7", "{s},{a},{b}", []),
        ("Date,Time,mq4_1_adc10", "{day},{clock},{a}", []),
        ("Datum;Zeit;Wert", "{day};{clock};{a},5", []),
        ("", "{day},{clock},{a},{b}", []),
        ("", "{a},{b}", ["--interval", "3"]),
        ("", "{a}", ["--interval", "3"]),
        ("", "{clock}.120 -> {a},{b}", []),
        ("", "{clock}.120 -> Reading {n}: {a}.5 kOhm", []),
        ("", "{clock}.120 -> *****\n{clock}.120 -> MQ4: {a}\n{clock}.130 -> MQ7: {b}", []),
        ("Ro = 9.8 kOhm", "{clock} MQ4 raw: {a} | MQ4 volts: 0.93 | CO ppm: -4", []),
        ("23:59:28.000 -> MQ4,MQ7", "{clock}.000 -> {a},{b}", []),
        ("", "{clock}:250;{a} mV;21,5 °C", []),
        ("created_at,entry_id,field1,status", "{day} {clock} UTC,{n},{a},", []),
        ("entity_id,state,last_changed", "sensor.mq4,0.{a},{day}T{clock}.000Z", []),
        ("|ADC_In | Equation | Volts |", "|{a}|v = ADC*5.00/1023|0.93|", ["--interval", "3"]),
        ("", "|{a}.00| v = ADC*5/1023 | 7.1 | Rs/R0 |", ["--interval", "3"]),
        ("", '{clock}.1 STATE = {{"Time":"{day}T{clock}","Heap":9}}\n' + TASMOTA, []),
        ("time,mq4_1_adc10", "{day} {clock} AEST,{a}", []),
        ("time_s,mq4_1_adc10,note,1", "{s},{a},,", []),
        ("Hour,Minute,MQ4", "9,{n},{a}", ["--interval", "3"]),
        ("time_s mq4_1_adc10", "{s} {a}", []),
        ("n,Time,Gas,State", "{n},{clock},{a},all is well", []),
        ("Time,MQ4\n(ms),(counts)", "{ms},{a}", []),
    ],
)
def test_logs_of_other_kinds(replay, header, row, options):
    day, clock = written("%Y-%m-%d"), written("%H:%M:%S")
    rows = [
        row.format(n=n, s=3 * n, ms=3000 * n, day=day(3 * n), clock=clock(3 * n), a=a, b=b)
        for n, (a, b) in enumerate(COUNTS)
    ]
    code, said = replay([header, *rows], *options, paste=True)
    assert code == 0, said
    assert AS_TAKEN in said
    assert "Rows:    21 " in said


@pytest.mark.parametrize(
    ("lines", "options", "taken"),
    [
        ("Date,Time,mq4_1_v 2026-05-01,7:00,1 2026-05-03,7:01,1", "", "172,860 s"),
        ("time,mq4_1_v 07:00,1 07:02,1", "--map time=time_hh_mm", "120 s"),
        ("time,mq4_1_v 46143.75,1 46143.875,1", "--map 1=time_days", "from 2026-05-01T18:00"),
        ("t,mq4_1_v 1777658400000,1", "--map t=time_ms", "from 2026-05-01T18:00"),
        ("time,mq4_1_v 24:59:59,1 25:00:01,1", "", "every 2 s"),
        ("time_s,mq4_1_v 0,1 2,1 4,1 900,1", "", "every 2 s, longest gap 896 s"),
        ("time_s,mq4_1_v 0,1 9,1", "--interval 2", "is not used"),
        ("time_s,mq4_1_v 9,1 0,1", "--interval 2 --map time_s=ignore", "every 2 s"),
        ("time_ms,mq4_1_v 0,1 2000,1 900000,1 0,2 2000,2", "", "904 s"),
        ("time,mq4_1_v 23:59:59,1 00:00:01,2 23:59:59,1 00:00:01,2 00:00:03,1", "", " 4 s"),
    ],
)
def test_replay_says_what_time_it_took(replay, lines, options, taken):
    code, said = replay(lines.split(), *options.split())
    assert code == 0
    assert taken in said


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("time,mq4_1_v 07:00,1 07:02,1", "hours and minutes, or minutes and seconds"),
        ("date,time,mq4_1_v 2026-05-01,07:00.5,1", "lost its hours"),
        ("time,mq4_1_v 12:59:59,1 01:00:01,1", "backward"),
        ("time_ms,mq4_1_v 0,1 4000,1 2000,1 8000,1 6000,1", "backward"),
        ("time_s,mq4_1_v,ch4_ppm 0,1,0 2,1,0 0,2,900", "name each run in a trial column"),
        ("date,time,mq4_1_v 13/05/2026,7:00,1 05/14/2026,7:00,1", "not in the order dmy"),
        ("time_ms;mq4_1_adc10 1.500;200 3.500;200", "thousands"),
        ("date;time;mq4_1_v 13/05/2026;18.61.00;1", "is not a date and time"),
        ("date;time;mq4_1_v 2026-05-13;18.00;1 2026-05-13;18.05;1", "nothing gives its unit"),
        ("time;mq4_1_v 2026-05-13T18.00;1 2026-05-13T18.05;1", "needs a colon"),
        ("time_s,state,ppm 0,on,12", "2 'state' ('on'), 3 'ppm' ('12'). Which is which?"),
        ("date,time,mq4_1_v 46143,7:00:00,1", "Save that column as dates"),
        ("time_s,MQ4_ppm 0,12 2,13", "own ppm cannot be replayed"),
    ],
)
def test_what_is_in_doubt_is_refused(replay, lines, cause):
    code, said = replay(lines.split())
    assert code == 2
    assert cause in said


@pytest.mark.parametrize("form", ["{day};{clock}", "{clock};{day}"])
def test_a_dotted_date_and_a_dotted_clock_are_told_apart_in_the_hint(replay, form):
    rows = [form.format(day="14.05.25", clock=f"12.05.{10 + n}") + ";200" for n in range(5)]
    code, said = replay([form.format(day="Pvm", clock="Aika") + ";MQ4", *rows], paste=True)
    assert code == 0
    assert "every 1 s, from 2025-05-14T12:05:10" in said


def test_repeats_markers_and_a_restarted_sketch_do_not_stop_a_log(replay):
    rows = [f"{n},{-9999 if 3 <= n < 8 else 200 + n}" for n in range(14)]
    restart = ["Gas logger", "Heating", "Ready", "time_s,mq4_1_adc10"]
    code, said = replay([restart[-1], *rows[:10], *rows[6:10], *restart, *rows[10:]])
    assert code == 0
    assert re.search("Rows:    14 .*skipped 5 rows.*over 3 lines.*missing in 5 rows", said, re.S)


def test_a_clock_that_steps_back_is_noted_and_the_leak_after_it_alarms(replay):
    clock = written("%Y-%m-%d %H:%M:%S")
    rows = [
        f"{clock(10 * n - 3600 * (n > 20))},{900 if n > 40 else 200 + n % 3}" for n in range(60)
    ]
    code, said = replay(["time,mq4_1_adc10", *rows])
    assert code == 0
    assert re.search(r"590 s .*ch4 reached critical.*steps back: line 23 \(3590 s\)", said, re.S)


def test_the_first_number_of_a_table_between_bars_is_the_first_column(replay):
    rows = [f"|{900 if n > 20 else 200 + n % 3}.00| n*5/1023 | 0.9 |" for n in range(40)]
    code, said = replay(["|n | rule | V |", *rows], "--interval", "2", "--map", "1=mq2_1_adc10")
    assert code == 0
    assert "ch4 reached critical" in said


def test_a_table_with_bars_may_leave_its_first_cell_empty(replay):
    assert "every 2 s" in replay(["trial|time_s|mq4_1_v|ch4_ppm", "|0|1|", "|2|1|"])[1]


@pytest.mark.parametrize("mark", ",;")
def test_home_assistants_entities_are_columns_whose_states_stand(replay, mark):
    at = written("%Y-%m-%dT%H:%M:%S.120Z")
    rows = [("sensor.hall_mq7", 0.4 + n % 3 / 100, at(10 * n)) for n in range(12)]
    rows += [("sensor.hall_mq4", 4 if n > 40 else 0.6 + n % 3 / 100, at(2 * n)) for n in range(60)]
    rows += [("binary_sensor.door", "off", at(0))]
    lines = [mark.join(map(str, row)) for row in [("entity_id", "state", "last_changed"), *rows]]
    assert "'sensor.hall_mq4=mq4_1_v' --map 'sensor.hall_mq7=mq7_1_v'" in replay(lines)[1]
    assert replay(lines, "--map", "state=mq4_1_v")[0] == 2
    code, said = replay(lines, paste=True)
    assert code == 0
    assert re.search("Rows:    60 .*Alarms:  ch4 reached critical\n", said, re.S)
    assert "missing" not in said


def test_one_entity_may_be_read_as_a_plain_table(replay):
    lines = ["entity_id,state,last_changed", *(f"sensor.a,1,2026-05-01T10:00:0{n}Z" for n in "03")]
    assert "every 3 s" in replay(lines, "--map", "state=mq4_1_v", "--map", "3=time")[1]
