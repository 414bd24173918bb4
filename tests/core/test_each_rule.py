"""Each rule has a leak that only it catches, so breaking any of them fails a test."""

import pytest
from msgspec.structs import replace

from gaswatch.core.alarms.bounds import Bounds
from gaswatch.core.alarms.exposure import ExposureAlarm
from gaswatch.core.alarms.threshold import ThresholdAlarm
from gaswatch.core.assessment import rules
from gaswatch.core.assessment.lag import Forecast
from gaswatch.core.conditioning.clean_air import CleanAir
from gaswatch.core.conditioning.fall import Fall
from gaswatch.core.conditioning.warmup import WarmUp
from tests.support.lag import calibrated
from tests.support.rig import DAY, HOUR, MINUTE, Rig
from tests.support.stories import Story


def spanned(**options):
    return Rig(**options).settle(HOUR).span(ch4=2500)


def a_leak_after_a_trace_alarms():
    rig = spanned(names=("mq4_1",)).settle(2 * DAY, ch4=25)
    rig.settle(3 * DAY, ch4=120)
    return rig.seconds_to("ch4", limit=3 * MINUTE, ch4=2700) < DAY


def a_dull_part_warns():
    return Rig(keenness=0.03).settle(HOUR).seconds_to("ch4", "warning", MINUTE, ch4=7000) < DAY


def one_good_sensor():
    rig = spanned()
    rig.set("mq4_2", gain=0)
    rig.set("mq4_3", gain=0)
    return rig


def one_good_sensor_warns():
    return one_good_sensor().seconds_to("ch4", "warning", 3 * MINUTE, ch4=4000) < DAY


def one_good_sensor_alarms():
    return one_good_sensor().seconds_to("ch4", "alarm", 6 * MINUTE, ch4=4000) < DAY


def a_pinned_adc_warns():
    rig = spanned(names=("mq4_1",), noise=0.01)
    rig.run(10 * MINUTE)
    ceiling = 1.5 * rig.frames[-1].values[0]
    rig.sent = lambda frame: replace(frame, values=(min(frame.values[0], ceiling),))
    return rig.seconds_to("ch4", "warning", 3 * MINUTE, ch4=4000) < DAY


def a_slow_part_alarms_early():
    return calibrated(20).fork().seconds_to("ch4", ch4=3000) < 30


def a_starved_sensor_holds_its_alarm():
    rig = spanned()
    rig.run(2 * MINUTE, ch4=60_000)
    rig.set("mq", gain=0.25)
    return rig.run(10 * MINUTE, ch4=250_000)[-1].alarms["ch4"] == "critical"


def a_new_part_alarms():
    rig = spanned()
    rig.set("mq4", shift=-2)
    rig.run(10 * MINUTE, 10)
    return rig.seconds_to("ch4", limit=5 * MINUTE, ch4=5000) < DAY


def heaters_that_stayed_warm_hide_nothing():
    rig = spanned()
    rig.cut_power(1, heaters_too=False)
    return rig.seconds_to("ch4", limit=3 * MINUTE, ch4=2600) < DAY


def stories_are_warned_of(gas):
    stories = (Story(seed, dullest=1, longest_clean_s=HOUR) for seed in range(8))
    return all(it.play().worst != "missed" for it in stories if it.gas == gas)


@pytest.mark.parametrize(
    ("owner", "method", "broken", "holds"),
    [
        (CleanAir, "plain", 0.0, a_leak_after_a_trace_alarms),
        (rules.EarlyWarning, "warns", None, a_dull_part_warns),
        (rules.OneSensorWarning, "warns", None, one_good_sensor_warns),
        (rules.OneSensorAlarm, "at_least", 0.0, one_good_sensor_alarms),
        (rules.AdcLimit, "warns", None, a_pinned_adc_warns),
        (Forecast, "response", 0.0, a_slow_part_alarms_early),
        (Bounds, "nearly_clean", True, a_starved_sensor_holds_its_alarm),
        (Fall, "follow", None, a_new_part_alarms),
        (WarmUp, "_is_unlike_warming", False, heaters_that_stayed_warm_hide_nothing),
        (ThresholdAlarm, "update", None, lambda: stories_are_warned_of("ch4")),
        (ExposureAlarm, "update", None, lambda: stories_are_warned_of("co")),
    ],
    ids=lambda it: getattr(it, "__name__", ""),
)
def test_a_leak_is_caught_with_the_rule_and_not_without(monkeypatch, owner, method, broken, holds):
    assert holds()
    monkeypatch.setattr(owner, method, lambda *_: broken)
    assert not holds()
