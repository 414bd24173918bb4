import re

import pytest

from gaswatch.core.catalog import GAS_NAMES
from gaswatch.core.events import LEVELS
from gaswatch.core.faults import MEANINGS
from gaswatch.fleet import wording


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "unknown gas, read as ch4: reached 2000 ppm",
            "unknown gas, read as methane: reached 2,000 ppm",
        ),
        (
            "the span at 1e+06 ppm co is stored.",
            "the span at 1,000,000 ppm carbon monoxide is stored.",
        ),
        (
            "mq4_2 and every mq7, at 2,500 ppm or 0.5 ppm",
            "MQ-4 #2 and every MQ-7, at 2,500 ppm or 0.5 ppm",
        ),
        (
            "run it with --gas ch4, see /etc/co/co.yaml",
            "run it with --gas ch4, see /etc/co/co.yaml",
        ),
    ],
)
def test_a_daemons_words_lose_their_codes(said, shown):
    assert wording.plain(said) == shown


@pytest.mark.parametrize("gas", [*GAS_NAMES, "ethanol"])
def test_every_gas_has_advice_for_every_raised_level(gas):
    assert [bool(wording.advice(gas, level)) for level in LEVELS] == [False, True, True, True]


@pytest.mark.parametrize("kind", [*MEANINGS, "novel"])
def test_every_fault_has_a_short_name_without_codes(kind):
    name = wording.fault_name(f"mq4_2:{kind}")
    assert not re.search(r"mq4|\w:\w|\.$", name)
    assert wording.fault_text(f"mq4_2:{kind}").startswith(name)


def test_proof_comes_with_the_next_step():
    assert wording.proof_text("co", "tested") == "Carbon monoxide: tested with gas."
    assert wording.proof_text("ch4", "none").endswith("run gaswatch gas-test.")
