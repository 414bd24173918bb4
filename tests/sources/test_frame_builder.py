"""Values that come one by one, at any pace, as frames."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.sources.frame_builder import FrameBuilder
from gaswatch.sources.pace import MIN_FRAME_S, Pace
from gaswatch.store.pace_file import StoredPace


def build(values, inputs=1, **pace):
    """`values` are (time, input, value). Returns the builder and its frames."""
    builder, frames = FrameBuilder({f"mq4_{n}": Pace(**pace) for n in range(inputs)}), []
    for now, index, value in sorted(values):
        if builder.due < now:
            frames.append(builder.take(builder.due))
        builder.add(index, value, now)
    frames.append(builder.take(builder.due))
    return builder, frames


def every(seconds, until, index=0, start=0.0, value=lambda _: 0.2):
    return [(start + n * seconds, index, value(n)) for n in range(round((until - start) / seconds))]


def test_a_hundred_lines_a_second_give_one_frame_and_no_spike():
    _, frames = build(every(0.01, 60, value=lambda n: 0.9 if n % 20 == 7 else 0.2))
    assert 59 <= len(frames) <= 62
    assert {frame.values for frame in frames} == {(0.2,)}


@pytest.mark.parametrize("seconds", [0.3, 2, 10, 60, 300])
def test_a_steady_pace_is_learned_and_is_never_silence(seconds):
    builder, frames = build(every(seconds, 20 * seconds))
    assert builder.interval_s == max(seconds, 2)
    assert not builder.silent(22 * seconds)
    assert builder.silent(19 * seconds + max(3.5 * seconds, 7) + 0.1) == [0]
    assert {frame.powered_s for frame in frames} == {None}


def test_an_outage_is_no_restart_and_teaches_nothing():
    builder, frames = build(every(2, 100) + every(2, 404, start=400))
    assert [frame.powered_s for frame in frames[-3:]] == [None] * 3
    assert builder.interval_s == 2


@pytest.mark.parametrize(("seconds", "offset"), [(2, 0.01), (2, 1), (2, 1.9), (10, 5), (60, 4)])
def test_topics_that_are_out_of_step_share_a_frame_and_no_value_counts_twice(seconds, offset):
    values = every(seconds, 30 * seconds, 0, value=float)
    _, frames = build(values + every(seconds, 30 * seconds + offset, 1, offset, float), inputs=2)
    for before, after in pairwise(frames[5:-1]):
        assert [b - a for a, b in zip(before.values, after.values, strict=True)] == [1, 1]


def test_a_dead_input_is_missing_and_a_slow_one_delays_no_other():
    builder, frames = build(every(2, 400) + every(2, 20, 1) + every(60, 420, 2), inputs=3)
    assert math.isnan(frames[-1].values[1])
    assert frames[-1].values[::2] == (0.2, 0.2)
    assert [frame.time_s for frame in frames[-3:]] == [394, 396, 398]
    assert (builder.silent(400), builder.interval_s) == ([1], 2)


def test_a_remembered_pace_holds_from_the_start_and_gives_way_to_a_quicker_one():
    builder = FrameBuilder({"mq4_1": Pace(stored=StoredPace(300))})
    assert (builder.interval_s, builder.silent(1000), builder.silent(1051)) == (300, [], [0])
    assert build(every(10, 20), stored=StoredPace(300))[0].interval_s == 10


@pytest.mark.parametrize(
    ("period_s", "may_pause", "is_expected"),
    [(152, True, True), (120, True, False), (150, False, False)],
)
def test_a_pause_in_each_heater_cycle_is_no_silence(period_s, may_pause, is_expected):
    values = [it for it in every(2, 4 * period_s) if it[0] % period_s >= 60]
    builder, _ = build(values, may_pause=may_pause)
    assert builder.silent(4 * period_s + 60) == ([] if is_expected else [0])
    assert builder.silent(4 * period_s + 120) == [0]
    steady = every(2, 1400, start=4 * period_s)
    assert build(values + steady, may_pause=may_pause)[0].interval_s == 2


@given(st.lists(st.tuples(st.floats(0, 500), st.integers(0, 2), st.floats(0, 1)), min_size=1))
def test_every_value_is_in_a_frame_soon_and_frames_keep_their_distance(values):
    times = [frame.time_s for frame in build(values, inputs=3)[1]]
    assert all(b - a >= MIN_FRAME_S - 1e-9 for a, b in pairwise(times))
    assert all(any(0 <= at - now <= 10 for at in times) for now, _, _ in values)
