"""The alarm rules, on true ppm."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.core.alarms.bounds import UNSEEN, Bounds
from gaswatch.core.alarms.exposure import ExposureAlarm
from gaswatch.core.alarms.settings import ExposureSettings, MethaneSettings
from gaswatch.core.alarms.threshold import ThresholdAlarm
from gaswatch.core.events import LEVELS

# ppm: (no alarm before, alarm before), in minutes.
WINDOWS = {
    "en50291": {30: (120, math.inf), 50: (60, 90), 100: (10, 40), 300: (0, 3)},
    "ul2034": {30: (30 * 24 * 60, math.inf), 70: (60, 240), 150: (10, 50), 400: (4, 15)},
}


def minutes_to_alarm(standard, ppm_at, limit_minutes, every=2.0):
    alarm = ExposureAlarm(ExposureSettings(standard=standard), sees_whiffs=True)
    for step in range(int(limit_minutes * 60 / every)):
        ppm = ppm_at(step * every / 60)
        alarm.update(Bounds.exactly(ppm), every if step else 0)
        if alarm.level == "alarm":
            return step * every / 60
    return math.inf


def levels(alarm, *stretches):
    """The level at the end of each (seconds, ppm)."""
    seen = []
    for seconds, ppm in stretches:
        for _ in range(seconds // 2):
            alarm.update(UNSEEN if ppm is None else Bounds.exactly(ppm), 2)
        seen.append(alarm.level)
    return seen


@pytest.mark.parametrize(
    ("standard", "ppm"), [(standard, ppm) for standard, rows in WINDOWS.items() for ppm in rows]
)
def test_co_alarms_inside_every_window(standard, ppm):
    earliest, latest = WINDOWS[standard][ppm]
    limit, every = (earliest + 60, 60) if latest == math.inf else (latest, 2)
    minutes = minutes_to_alarm(standard, lambda _: ppm, limit, every)
    assert minutes > earliest
    assert minutes < latest or latest == math.inf


@given(st.sampled_from(list(WINDOWS)), st.data())
def test_co_that_wanders_between_two_rows_alarms_between_their_windows(standard, data):
    rows = list(WINDOWS[standard].items())
    index = data.draw(st.integers(1, len(rows) - 2))
    (low, (_, latest)), (high, (earliest, _)) = rows[index], rows[index + 1]
    course = data.draw(st.lists(st.floats(low, high), min_size=1, max_size=12))
    minutes = minutes_to_alarm(standard, lambda m: course[int(m) % len(course)], latest, every=5)
    assert earliest < minutes < latest


@given(st.sampled_from(list(WINDOWS)), st.floats(60, 5000), st.floats(1, 3))
def test_more_co_never_alarms_later(standard, ppm, factor):
    less, more = (
        minutes_to_alarm(standard, lambda _, p=p: p, 300, 10) for p in (ppm, ppm * factor)
    )
    assert more <= less


def test_short_breaks_do_not_reset_co_exposure():
    assert minutes_to_alarm("en50291", lambda m: 100 if m % 5 < 4 else 0, 60) < 40


def test_co_exposure_fades_in_clean_air():
    assert minutes_to_alarm("en50291", lambda m: 100 if m % 480 < 9 else 0, 5000, 10) == math.inf


def test_co_warns_after_a_minute_above_35_ppm_and_clears_with_hysteresis():
    stretches = (56, 40), (2, 0), (56, 40), (8, 40), (600, 30), (70, 20)
    assert levels(ExposureAlarm(ExposureSettings()), *stretches) == [
        *["clear"] * 3,
        *["warning"] * 2,
        "clear",
    ]


def test_a_co_alarm_holds_until_the_air_is_clean():
    stretches = (180, 300), (600, 33), (600, None), (70, 0)
    assert levels(ExposureAlarm(ExposureSettings()), *stretches) == [
        "alarm",
        "alarm",
        "alarm",
        "clear",
    ]


def test_co_beyond_the_range_alarms_unless_it_is_a_whiff():
    alarm = ExposureAlarm(ExposureSettings(standard="ul2034"), sees_whiffs=True)
    assert levels(alarm, (10, 9000), (60, 0), (34, 9000)) == ["clear", "clear", "alarm"]
    assert alarm.over_range


def test_a_custom_exposure_curve_replaces_the_standard():
    alarm = ExposureAlarm(ExposureSettings(exposure=((10, 5), (20, 1))))
    assert levels(alarm, (56, 25), (10, 25)) == ["clear", "alarm"]


def test_methane_levels_rise_at_once_and_fall_with_hysteresis():
    rising = (2, 999), (2, 1000), (2, 2000), (2, 4400)
    falling = (60, 3600), (60, 3400), (60, 1650), (60, 1550), (10, 0), (10, 0)
    assert levels(ThresholdAlarm(MethaneSettings()), *rising, *falling) == [
        *LEVELS,
        *("critical", "alarm", "alarm", "warning", "warning", "clear"),
    ]


@given(st.lists(st.none() | st.floats(0, 20_000), max_size=80))
def test_methane_is_never_below_its_reading_and_never_falls_unseen(readings):
    alarm = ThresholdAlarm(MethaneSettings())
    for ppm in readings:
        before = LEVELS.index(alarm.level)
        alarm.update(UNSEEN if ppm is None else Bounds.exactly(ppm), 10)
        if ppm is None:
            assert LEVELS.index(alarm.level) == before
        else:
            assert LEVELS.index(alarm.level) >= sum(ppm >= at for at in (1000, 2000, 4400))
