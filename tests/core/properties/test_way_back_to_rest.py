"""After any history, clean air and sound sensors lead back to rest."""

from random import Random

from hypothesis import example, given

from tests.support.boards import examples, gas_of, kind_of, random_board, seeds
from tests.support.rig import DAY, HOUR, MINUTE

ENDED_BY_A_GAS_TEST = ("failed", "numb", "disagrees", "weak")
DAMAGE = (
    *({"wiring": it} for it in ("open", "shorted", "missing", "stuck", "noisy")),
    {"heater_on": False},
    {"gain": 0.1},
    {"shift": 1.5},
    {"shift": -1.5},
)
SOUND = {"wiring": None, "heater_on": True, "gain": 1.0, "shift": 0.0}
AIRS = (
    {},
    {},
    *({"ch4": ppm} for ppm in (100, 3000, 50_000)),
    *({"co": ppm} for ppm in (15, 80, 3000)),
    {"alcohol": 500},
    {"ch4": 6000, "co": 200},
)
DURATIONS_S = (0, 0, HOUR, 8 * HOUR, 3 * DAY)
SPARSE_S = 15 * MINUTE


def live_an_episode(rig, board, random):
    """Something happens, and some air follows. Returns both, to be told."""
    name = random.choice([*board.names, kind_of(board.names[0])])
    what = random.choice(["damage"] * 4 + ["mend", "supply", "cut", "restart", "silence"])
    if what == "damage":
        rig.set(name, **(what := random.choice(DAMAGE)))
    elif what == "mend":
        rig.set(name, **SOUND)
    elif what == "supply":
        rig.supply_v = what = random.choice([4.0, 5.25])
    elif what == "cut":
        rig.cut_power(random.choice([10, HOUR]))
    elif what == "restart":
        rig.restart()
    else:
        rig.detector.tick(HOUR)
        rig.sample(HOUR, {})
    air, seconds = random.choice(AIRS), random.choice(DURATIONS_S)
    # Air that steps up by much more than this and stays is for the owner to judge.
    rig.weather = random.uniform(-0.2, 0.4)
    rig.run(40 * board.pace_s, board.pace_s, **air)
    rig.run(seconds, SPARSE_S, **air)
    return name, what, air, seconds


def is_at_rest(state, names):
    """As far as it can be without a gas test. A type that needs one throughout clears nothing."""
    faults = set(state.faults)
    need_a_test = {it for it in names for kind in ENDED_BY_A_GAS_TEST if f"{it}:{kind}" in faults}
    trusted_types = {kind_of(name) for name in names if name not in need_a_test}
    lost_types = {kind_of(name) for name in names} - trusted_types
    excused = {f"{name}:{kind}" for name in need_a_test for kind in ENDED_BY_A_GAS_TEST}
    excused |= {f"{kind}:lost" for kind in lost_types}
    raised = {gas for gas, level in state.alarms.items() if level != "clear"}
    if not faults <= excused or not raised <= {gas_of(kind) for kind in lost_types}:
        return False
    return bool(lost_types) or (state.gas, state.status) == ("none", "degraded" if faults else "ok")


def has_learned_a_fall(history):
    """Whether a sensor read far too low for days, which makes that its usual air."""
    fallen_s = None
    for _, what, _, seconds in history:
        if what == {"shift": -1.5} and fallen_s is None:
            fallen_s = 0
        if fallen_s is not None:
            fallen_s += seconds
    return fallen_s is not None and fallen_s >= DAY


@examples(30)
@example(25)  # Two sensors are noisy for days at a slow pace, and one has fallen as well.
@given(seeds)
def test_clean_air_and_sound_sensors_lead_back_to_rest(seed):
    board, random = random_board(seed), Random(seed)
    rig = board.rig()
    rig.supply_v = 4.7
    rig.run(DAY, SPARSE_S)
    history = [live_an_episode(rig, board, random) for _ in range(random.randint(1, 5))]
    rig.set("mq", **SOUND)
    rig.weather, rig.supply_v = 0.0, 4.7
    for seconds in (HOUR, 6 * HOUR, DAY, 7 * DAY):
        rig.run(seconds, SPARSE_S)
        states = rig.run(80 * board.pace_s, board.pace_s)
        if all(is_at_rest(state, board.names) for state in states[-10:]):
            return
    if has_learned_a_fall(history) and any(it.endswith(":risen") for it in rig.state.faults):
        # To the detector the air has stepped up and stayed, so it asks for a zero.
        assert is_at_rest(rig.zero(force=True).run(HOUR, 30)[-1], board.names), history
        return
    state = rig.state
    raise AssertionError(f"{board} after {history}: {state.gas}, {state.alarms}, {state.faults}")
