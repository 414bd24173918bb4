"""A published reason agrees with the ppm beside it."""

import re
from random import Random

from hypothesis import given

from tests.support.boards import examples, random_board, seeds
from tests.support.published import published
from tests.support.rig import HOUR, MINUTE, Rig
from tests.support.stories import log_uniform

THRESHOLDS_PPM = {"warning": 1000, "alarm": 2000, "critical": 4400}
AIR_PPM = {"ch4": (30, 20_000), "co": (10, 600), "alcohol": (20, 1000)}


def claimed_ppm(reason):
    """The N of a reason that says "reached N ppm" and does not qualify it, or None."""
    claim = re.fullmatch(r"reached (\d[\d,]*) ppm\.?", reason)
    return int(claim[1].replace(",", "")) if claim else None


def random_air(random):
    air = {"ch4": log_uniform(random, *AIR_PPM["ch4"])} if random.random() < 0.85 else {}
    for gas in ("co", "alcohol"):
        if random.random() < 0.2:
            air[gas] = log_uniform(random, *AIR_PPM[gas])
    return air


def test_a_plain_leak_gives_a_plain_claim():
    """Without this, other words for a reason would leave the property nothing to check."""
    rig = Rig().settle(HOUR).span(ch4=2500)
    rig.run(HOUR, 5 * MINUTE, ch4=3000)
    assert claimed_ppm(published(rig.alarms[-1]).reason) == 2000


@examples(40)
@given(seeds)
def test_a_reason_agrees_with_the_ppm_beside_it(seed):
    board, random = random_board(seed), Random(seed)
    rig = board.rig()
    for name in board.names:
        if random.random() < 0.2:
            rig.set(name, gain=random.choice([0, 0.3, 0.7]))
    for _ in range(5):
        air = random_air(random)
        if random.random() < 0.15:
            rig.set(random.choice(board.names), wiring=random.choice(["open", "stuck", "missing"]))
        states = rig.run(30 * board.pace_s, board.pace_s, **air)
        states += rig.run(random.choice([10 * MINUTE, 2 * HOUR]), 5 * MINUTE, **air)
        for state in map(published, states):
            level = state.alarms["ch4"]
            if level != "clear" and "ch4" not in state.alarm_basis:
                assert (state.ppm["ch4"] or 0) >= THRESHOLDS_PPM[level], (
                    f"{board} in {air}: {level} at {state.ppm['ch4']} ppm, with no basis"
                )
    for alarm in map(published, rig.alarms):
        assert (alarm.ppm or 0) >= (claimed_ppm(alarm.reason) or 0), f"{board}: {alarm}"
