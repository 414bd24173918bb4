"""Gases, lists and numbers as they stand within a sentence."""

from collections.abc import Iterable

from gaswatch.core.catalog import CO, GAS_NAMES, VAPOUR
from gaswatch.core.model import MIXTURE_JOINER, UNKNOWN_GAS

FULL_GAS_NAMES = GAS_NAMES | {
    CO: "carbon monoxide",
    UNKNOWN_GAS: "unknown gas",
    VAPOUR: "alcohol or solvent vapour",
}
STANDARD_NAMES = {"en50291": "EN 50291", "ul2034": "UL 2034"}


def listed(names: Iterable[str], joiner: str = "and") -> str:
    """Such as "a, b and c"."""
    *others, last = [*names] or [""]
    return f"{', '.join(others)} {joiner} {last}" if others else last


def number_text(value: float) -> str:
    """With commas, and never with an exponent."""
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def gas_name(gas: str) -> str:
    """A gas that the catalog lacks goes by its own name."""
    return listed(FULL_GAS_NAMES.get(part, part) for part in gas.split(MIXTURE_JOINER))
