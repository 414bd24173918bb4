"""An ADC's floor and top are known by how a value behaves there, though no config names them."""

import json
import math
from random import Random

import pytest

from tests.support.feed import PORT, Feed, has, is_raised
from tests.support.rig import HOUR, MINUTE

NODE = {"topic": "loft/mq2", "unit": "v", "scale": 1.5}
SKETCH = {"from": "1", "unit": "v"}


def fed(keys, text, seconds):
    feed = Feed({"inputs": {"mq2_1": keys}})
    feed.repeat(keys.get("topic", PORT), text, seconds)
    return feed


def noisy(volts, floor=0.0, noise=0.003):
    random = Random(1)
    return lambda _: f"{max(random.gauss(volts, noise), floor):.3f}"


def climbing(began, start, end, tau_s, top=5.0):
    return lambda now: f"{min(end + (start - end) * math.exp((began - now) / tau_s), top):.3f}"


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (NODE, "0.128"),
        (NODE, "0.13"),
        (NODE, "0.163"),
        (NODE, noisy(0.132, floor=0.135)),
        ({**NODE, "scale": 5, "adc_v": 1.1}, "0.063"),
        ({**NODE, "unit": "adc12", "from": "ANALOG.A1"}, '{"ANALOG": {"A1": 167}}'),
        ({**SKETCH, "unit": "mv"}, "134"),
        ({**SKETCH, "unit": "esp32", "scale": 1.5}, "0"),
    ],
)
def test_any_chips_floor_is_a_fault(keys, text):
    assert fed(keys, text, 10 * MINUTE).first(has("mq2_1:floor")) < 6 * MINUTE


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (NODE, noisy(0.165)),
        (NODE, "0.190"),
        ({**NODE, "scale": 5, "adc_v": 1}, "0.135"),
        ({**NODE, "scale": 2, "adc_v": 2.5}, "0.160"),
        (SKETCH, "0.15"),
        (SKETCH, "0.151"),
    ],
)
def test_a_low_value_that_is_measured_is_no_floor(keys, text):
    assert fed(keys, text, 2 * HOUR).first(has("mq2_1:floor")) is None


@pytest.mark.parametrize(
    ("top", "tau_s", "within_s"),
    [(2.048, 0.1, 90), (2.048, 900, 420), (2.137, 30, 90), (2.137, 0.1, 700), (2.137, 900, 1100)],
)
def test_a_quiet_value_that_rose_and_is_pinned_warns(top, tau_s, within_s):
    feed = fed(SKETCH, "1.450", HOUR)
    began = feed.repeat(PORT, climbing(feed.now, 1.45, 4.5, tau_s, top), HOUR)
    assert feed.first(is_raised, began) <= within_s
    assert feed.state.alarm_basis == {"ch4": "adc_limit"}
    feed.repeat(PORT, "1.450", 5 * MINUTE)
    assert (feed.state.status, is_raised(feed.state)) == ("ok", False)


def test_air_that_drifts_to_another_adcs_top_is_believed_where_the_config_names_the_adc():
    feed = fed({**NODE, "adc_v": 3.3}, "0.75", HOUR)
    feed.repeat(NODE["topic"], lambda now: f"{min(0.75 + (now - HOUR) / 5000, 1.1):.2f}", 2 * HOUR)
    assert feed.first(has("mq2_1:stuck")) is None


def test_a_coarse_slow_value_that_steps_up_and_stays_a_while_is_believed():
    feed = Feed({"inputs": {"mq7_1": SKETCH}})
    for text, minutes in [("0.32", 60), ("0.33", 1), ("0.47", 25), ("0.33", 20)]:
        feed.repeat(PORT, text, minutes * MINUTE, MINUTE)
    assert feed.first(lambda it: is_raised(it) or it.faults) is None


def test_a_count_that_is_pinned_at_a_narrower_adcs_top_warns():
    feed = fed({**SKETCH, "unit": "adc12"}, "700", HOUR)
    assert feed.first(is_raised, feed.repeat(PORT, "1023", 3 * MINUTE)) < 90


@pytest.mark.parametrize("tau_s", [5, 30, 120])
def test_steam_that_rises_as_far_and_levels_off_for_a_while_does_not(tau_s):
    feed = fed(SKETCH, "1.450", HOUR)
    feed.repeat(PORT, climbing(feed.now, 1.45, 2.0, tau_s), 8 * MINUTE)
    feed.repeat(PORT, climbing(feed.now, 2.0, 1.45, 300), 30 * MINUTE)
    assert feed.first(lambda it: is_raised(it) or it.faults) is None


def after_a_rise(*volts):
    """Sensors that stood at 0.7 V go to `volts` for ten minutes.

    Their ESP32 ends at 1.1 V, which is too small a rise for an early warning.
    """
    names = [f"mq4_{number}" for number in range(1, len(volts) + 1)]
    feed = Feed({"inputs": {it: {"topic": "loft", "from": it, "unit": "v"} for it in names}})
    random = Random(2)

    def message(levels):
        noisy_levels = [round(min(random.gauss(it, 0.003), 1.1), 3) for it in levels]
        return json.dumps(dict(zip(names, noisy_levels, strict=True)))

    feed.repeat("loft", lambda _: message([0.7] * len(volts)), HOUR)
    feed.repeat("loft", lambda _: message(volts), 10 * MINUTE)
    return feed.state


@pytest.mark.parametrize("volts", [(3, 3, 0.7), (3, 0.7), (3, 3, 0.8), (3, 3, 1), (3, 1)])
def test_one_poisoned_sensor_does_not_overrule_those_that_rose_and_are_pinned(volts):
    state = after_a_rise(*volts)
    assert (state.alarms["ch4"], state.alarm_basis) == ("warning", {"ch4": "adc_limit"})


def test_steam_that_pins_two_sensors_of_three_warns_since_it_looks_like_a_leak():
    assert after_a_rise(1.2, 1.2, 0.92).alarms["ch4"] == "warning"


@pytest.mark.parametrize("volts", [(3, 0.7, 0.7), (1.2, 0.92, 0.92)])
def test_a_pinned_sensor_gives_no_warning_if_outnumbered_by_those_that_measure(volts):
    state = after_a_rise(*volts)
    assert (state.alarms["ch4"], "mq4_1:stuck" in state.faults) == ("clear", True)


def after_leaving_the_floor(rise_of_third, seconds):
    """Two sensors rise from an ESP32's floor by a half, over `seconds`. A third can measure."""
    names = ["mq4_1", "mq4_2", "mq4_3"]
    feed = Feed({"inputs": {it: {**NODE, "from": it} for it in names}})
    random = Random(3)

    def message(share):
        levels = [0.135 * (1 + 0.6 * share)] * 2 + [0.45 * (1 + rise_of_third * share)]
        noisy_levels = [round(max(random.gauss(it, 0.001), 0.142), 3) for it in levels]
        return json.dumps(dict(zip(names, noisy_levels, strict=True)))

    feed.repeat(NODE["topic"], lambda _: message(0), HOUR)
    began = feed.now
    feed.repeat(NODE["topic"], lambda now: message(min((now - began) / seconds, 1)), seconds + HOUR)
    assert {"mq4_1:floor", "mq4_2:floor"} <= set(feed.state.faults)
    return feed


def test_weather_that_lifts_sensors_off_the_floor_gives_no_warning_if_another_shows_it_too():
    assert after_leaving_the_floor(0.6, 6 * HOUR).first(is_raised) is None


def test_one_poisoned_sensor_does_not_overrule_those_that_rose_from_the_floor():
    state = after_leaving_the_floor(0, MINUTE).state
    assert (state.alarms["ch4"], state.alarm_basis) == ("warning", {"ch4": "adc_limit"})


def after_a_leak(clean_v, then_v):
    """One sensor on an ESP32 alarms, and then drops to `then_v` for half an hour."""
    feed = fed(NODE, noisy(clean_v, noise=0.001), HOUR)
    feed.repeat(NODE["topic"], noisy(2.2), 5 * MINUTE)
    assert feed.state.alarms["ch4"] in ("alarm", "critical")
    return feed, feed.repeat(NODE["topic"], then_v, 30 * MINUTE)


@pytest.mark.parametrize("clean_v", [0.18, 0.25, 0.35, 0.6])
@pytest.mark.parametrize("floor", ["0.142", "0.128"])
def test_a_heater_that_dies_in_gas_does_not_clear_the_alarm_from_the_floor(clean_v, floor):
    feed, died = after_a_leak(clean_v, floor)
    assert feed.first(lambda it: not is_raised(it), died) is None
    assert {"mq2_1:floor", "mq2_1:cold"} & set(feed.state.faults)


@pytest.mark.parametrize(
    ("clean_v", "within_s"), [(0.165, 3 * MINUTE), (0.18, 3 * MINUTE), (0.25, 15 * MINUTE)]
)
def test_clean_air_that_is_measured_just_above_the_floor_clears_the_alarm(clean_v, within_s):
    feed, aired = after_a_leak(clean_v, noisy(0.165))
    assert feed.first(lambda it: not is_raised(it), aired) < within_s
    assert not is_raised(feed.state)
