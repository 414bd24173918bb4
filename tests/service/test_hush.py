"""When the buzzer may be hushed, and when a hush ends."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.core.events import LEVELS, State
from gaswatch.errors import UserError
from gaswatch.service.annunciator import HUSH_S, Annunciator


def state(ch4="clear", co="clear", co_ppm=0, faults=()):
    ppm, levels = {"ch4": 0, "co": co_ppm}, {"ch4": ch4, "co": co}
    return State(
        time_s=0,
        status="ok",
        gas="none",
        ppm=ppm,
        ppm_range={},
        over_range=(),
        calibration="datasheet",
        faults=faults,
        sensors=(),
        alarms=levels,
        co_exposure=0,
        warm_up_left_s=0,
    )


def sounding(**details):
    annunciator = Annunciator({})
    annunciator.note(state(**details), now=0)
    return annunciator


@pytest.mark.parametrize("ppm", [201, 5000, None])
@pytest.mark.parametrize("level", ["warning", "alarm"])
def test_thick_or_unmeasured_co_cannot_be_hushed(level, ppm):
    with pytest.raises(UserError, match="200 ppm or less"):
        sounding(co=level, co_ppm=ppm).hush(now=0)


def test_each_co_alarm_can_be_hushed_once():
    alarm = {"co": "alarm", "co_ppm": 200}
    annunciator = sounding(**alarm)
    annunciator.hush(now=0)
    assert annunciator.note(state(**alarm), now=HUSH_S) == "its time is up"
    with pytest.raises(UserError, match="only once"):
        annunciator.hush(now=HUSH_S)
    annunciator.note(state(), now=400)
    annunciator.note(state(**alarm), now=500)
    annunciator.hush(now=500)
    assert annunciator.hush_left_s(now=510) == HUSH_S - 10


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({"ch4": "warning"}, {"ch4": "alarm"}, "the gas has risen"),
        ({"ch4": "alarm"}, {"ch4": "warning"}, None),
        ({"ch4": "alarm"}, {}, "its cause is gone"),
        ({"faults": ("a:open",)}, {}, "its cause is gone"),
        ({"faults": ("a:open",)}, {"faults": ("b:open",)}, "there is a new fault"),
        ({"ch4": "alarm"}, {"faults": ("b:open",)}, "there is a new fault"),
        ({"co": "alarm"}, {"co": "alarm", "co_ppm": 210}, "CO may be above 200 ppm"),
    ],
)
def test_what_ends_a_hush(before, after, reason):
    annunciator = sounding(**before)
    annunciator.hush(now=0)
    assert annunciator.note(state(**after), now=2) == reason
    assert annunciator.signal(now=2).hushed == (reason is None)


STATES = st.builds(
    state,
    st.sampled_from(LEVELS),
    st.sampled_from(LEVELS[:3]),
    st.sampled_from([0, 150, 900, None]),
    st.sampled_from([(), ("a:open",), ("a:open", "b:open")]),
)


@given(st.lists(st.tuples(STATES, st.booleans(), st.sampled_from([2, 200]))))
def test_every_hush_has_one_end_and_covers_nothing_grave(course):
    annunciator, now, open_hushes = Annunciator({}), 0, 0
    for present, pressed, step_s in course:
        now += step_s
        open_hushes -= annunciator.note(present, now) is not None
        if pressed:
            try:
                annunciator.hush(now)
                open_hushes += 1
            except UserError:
                pass
        signal = annunciator.signal(now)
        assert open_hushes == signal.hushed
        if signal.hushed:
            assert signal.methane != "critical"
            assert signal.co == "clear" or present.ppm["co"] in (0, 150)
