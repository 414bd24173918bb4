"""What can be wrong with a sensor, and how far it is then trusted.

Most faults are not stored, since each sample shows them anew. The *lasting* ones are verdicts that
nothing would show again, and `TRANSITIONS` says how each begins and ends.
"""

from functools import cache
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from gaswatch.core.memory import LastingFault

WireFault = Literal["missing", "open", "shorted", "floor", "noisy", "stuck", "spiky"]
"""What a sensor's samples show by themselves."""
Fault = WireFault | LastingFault | Literal["cold", "risen", "drifted"]

Trust = Literal["blind", "raises", "clears", "sound"]
"""A `blind` sensor gives no reading. Where none is `sound`, any other may raise an alarm, but only
one that `clears` can show that there is no gas. Only sound sensors judge each other."""

TRUST: dict[Fault, Trust] = {
    "missing": "blind",
    "open": "blind",
    "shorted": "blind",
    "cold": "blind",
    "floor": "raises",
    "noisy": "clears",
    "stuck": "raises",
    "failed": "raises",
    "numb": "raises",
    "disagrees": "raises",
    "weak": "clears",
    "shifted": "clears",
    "risen": "sound",
    "drifted": "sound",
    "spiky": "sound",
}
"""A sensor may have several faults. The first here is the worst, and the least trust counts."""

Sign = Literal[
    # Against its own clean air.
    "rose_in_gas", "back_at_air",
    # Against the others of its type.
    "ignored_gas", "saw_gas_alone",
    # What a person has done.
    "zeroed", "passed_test", "failed_test", "all_read_low", "uneven_gas",
]  # fmt: skip


class Transition(NamedTuple):
    begins: Sign
    ends: tuple[Sign, ...]


TRANSITIONS: dict[LastingFault, Transition] = {
    "failed": Transition("failed_test", ("passed_test",)),
    "numb": Transition("ignored_gas", ("passed_test", "uneven_gas")),
    "disagrees": Transition("saw_gas_alone", ("passed_test", "uneven_gas")),
    "weak": Transition("all_read_low", ("passed_test",)),
    "shifted": Transition("rose_in_gas", ("back_at_air", "zeroed")),
}


def after(faults: tuple[LastingFault, ...], sign: Sign) -> tuple[LastingFault, ...]:
    """The lasting faults once `sign` has been seen, worst first."""
    return tuple(
        fault
        for fault, rule in TRANSITIONS.items()
        if sign == rule.begins or (fault in faults and sign not in rule.ends)
    )


class Health(Struct, frozen=True, gc=False):
    faults: tuple[Fault, ...]
    fault: Fault | None
    """The worst."""
    trust: Trust

    @property
    def published(self) -> tuple[Fault, ...]:
        """The worst. A verdict does not hide `risen`, whose remedy alone ends a standing level."""
        if self.fault in TRANSITIONS and "risen" in self.faults:
            return self.faults[0], "risen"
        return self.faults[:1]


@cache
def health_of(*found: Fault | None) -> Health:
    """From all the faults that a sensor has, in any order. There are few such sets."""
    faults = tuple(fault for fault in TRUST if fault in found)
    if not faults:
        return Health((), None, "sound")
    trust = min((TRUST[fault] for fault in faults), key=get_args(Trust).index)
    return Health(faults, faults[0], trust)
