"""Random boards for the property tests: their sensors, heaters, parts, spans and pace."""

from dataclasses import dataclass
from random import Random

from hypothesis import Phase, settings
from hypothesis import strategies as st

from tests.support.rig import HOUR, Rig

STANDARD_SIX = ("mq4_1", "mq7_1", "mq4_2", "mq7_2", "mq4_3", "mq7_3")
SENSOR_SETS = (
    ("mq4_1",),
    ("mq2_1",),
    ("mq7_1",),
    ("mq4_1", "mq7_1"),
    ("mq4_1", "mq2_1"),
    ("mq4_1", "mq5_1", "mq7_1"),
    STANDARD_SIX,
    STANDARD_SIX,
)
FUEL_KEENNESS, CO_KEENNESS = (1, 1, 0.3, 0.1, 0.03), (1, 1, 0.5, 0.33, 0.15)
PACES_S = (2, 2, 10, 60, 300)
SPAN_PPM = {"ch4": 2500, "co": 150}


def kind_of(name):
    return name.partition("_")[0]


def gas_of(name):
    """The gas that a sensor, or a type of sensor, is there for."""
    return "co" if kind_of(name) == "mq7" else "ch4"


@dataclass(frozen=True)
class Board:
    seed: int
    names: tuple
    keenness: dict
    heater: str
    spanned: bool
    pace_s: float

    @property
    def gases(self):
        return sorted({gas_of(name) for name in self.names})

    def rig(self):
        """In clean air, and with its zero and spans if it is `spanned`."""
        rig = Rig(
            self.seed,
            names=self.names,
            keenness=self.keenness,
            heater=self.heater,
            interval_s=self.pace_s,
        ).settle(HOUR)
        if self.spanned:
            rig.zero()
            for gas in self.gases:
                rig.span(**{gas: SPAN_PPM[gas]})
        rig.run(4 * self.pace_s, self.pace_s)
        return rig


def random_board(seed):
    random = Random(f"board/{seed}")
    names = random.choice(SENSOR_SETS)
    keenness = {
        kind: random.choice(CO_KEENNESS if kind == "mq7" else FUEL_KEENNESS)
        for kind in sorted({kind_of(name) for name in names})
    }
    is_cycled = "mq7" in keenness and random.random() < 0.35
    return Board(
        seed=seed,
        names=names,
        keenness=keenness,
        heater="cycled" if is_cycled else "constant",
        spanned=random.random() < 0.65,
        pace_s=2 if is_cycled else random.choice(PACES_S),  # Only our own sketch tells its phase.
    )


seeds = st.integers(0, 10**6)
"""An example is one seed, which spreads a few dozen of them far better than separate draws do."""


def examples(count):
    """Settings for a property whose examples are seeds. A smaller seed is no simpler."""
    return settings(max_examples=count, phases=[Phase.explicit, Phase.generate])
