"""CO over 8 hours and over 15 minutes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.core.alarms.averages import Averages
from gaswatch.core.alarms.settings import ExposureSettings, Settings
from gaswatch.formats.reason_text import reason_text
from tests.support.rig import HOUR, MINUTE, Rig


@given(st.lists(st.tuples(st.none() | st.integers(0, 500), st.integers(1, 200)), max_size=8))
def test_each_is_the_dose_that_was_seen_over_its_whole_window(stretches):
    averages, minutes = Averages(), []
    for ppm, count in stretches:
        averages.add(ppm, 60 * count)
        minutes += [ppm] * count
    for mean, window in ((averages.latest.twa_ppm, 480), (averages.latest.stel_ppm, 15)):
        known = [ppm for ppm in minutes[-window:] if ppm is not None]
        assert mean == (pytest.approx(sum(known) / window) if known else None)
    assert averages.latest.watched == sum(ppm is not None for ppm in minutes[-480:]) / 480


def test_a_shift_at_25_ppm_shows_and_passes_a_limit_that_is_set():
    rig = Rig(settings=Settings(co=ExposureSettings(twa_ppm=20))).settle(HOUR).span(co=100)
    assert rig.run(5 * HOUR, MINUTE, co=25)[-1].alarms["co"] == "clear"
    rig.restart()
    state = rig.run(3 * HOUR + MINUTE, MINUTE, co=25)[-1]
    assert state.co_averages.twa_ppm == pytest.approx(25, rel=0.15)
    assert [(it.level, "over 8 hours" in reason_text(it)) for it in rig.alarms] == [
        ("warning", True)
    ]


def test_time_without_sensors_or_power_adds_nothing_and_is_not_called_watched():
    rig = Rig().settle(HOUR)
    rig.run(8 * HOUR, MINUTE, co=20)
    before = rig.state.co_averages
    rig.set("mq7", wiring="open")
    after = rig.run(2 * HOUR, MINUTE)[-1].co_averages
    assert after.twa_ppm == pytest.approx(0.75 * before.twa_ppm, rel=0.03)
    assert (after.stel_ppm, after.watched) == (None, pytest.approx(0.75, abs=0.01))
    rig.detector.wall_time = 1e9
    rig.restart()
    rig.detector.wall_time = 1e9 + 4 * HOUR
    assert rig.run(2 * MINUTE)[-1].co_averages.watched == pytest.approx(0.25, abs=0.01)
