"""While gas is steady, losing a sensor never lowers a level."""

from random import Random

import pytest
from hypothesis import given

from tests.support.boards import examples, gas_of, random_board, seeds
from tests.support.published import rank
from tests.support.rig import HOUR, MINUTE
from tests.support.stories import log_uniform

LOSSES = {
    "open wire": {"wiring": "open"},
    "missing value": {"wiring": "missing"},
    "dead heater": {"heater_on": False},
}
LEAK_PPM = {"ch4": (1200, 12_000), "co": (45, 1000)}


@pytest.mark.parametrize("loss", LOSSES)
@examples(14)
@given(seeds)
def test_losing_a_sensor_never_lowers_a_level(loss, seed):
    board, random = random_board(f"{loss}/{seed}"), Random(f"{loss}/{seed}")
    rig, lost = board.rig(), random.choice(board.names)
    # The loss matters most where the others see less than it did.
    poisoned = [name for name in board.names if name != lost and random.random() < 0.5]
    for name in poisoned:
        rig.set(name, gain=random.choice([0, 0.3, 0.7]))
    gas = gas_of(lost) if random.random() < 0.8 else random.choice(board.gases)
    air = {gas: log_uniform(random, *LEAK_PPM[gas])}
    every = max(board.pace_s, 5)
    before = rig.run(12 * MINUTE, every, **air)[-1]
    twin = rig.fork()
    rig.set(lost, **LOSSES[loss])
    for seconds, step_s in ((5 * MINUTE, every), (2 * HOUR, 5 * MINUTE)):
        states, whole_states = (it.run(seconds, step_s, **air) for it in (rig, twin))
        for state, whole in zip(states, whole_states, strict=True):
            for name, level in state.alarms.items():
                least = min(before.alarms[name], whole.alarms[name], key=rank)
                assert rank(level) >= rank(least), (
                    f"{board} in {air}, with {poisoned} poisoned: {name} fell from {least} to "
                    f"{level}, {state.time_s - before.time_s:.0f} s after {lost} was lost"
                )
