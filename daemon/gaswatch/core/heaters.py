"""Which of a board's sensors are read at the end of a heater cycle's cool phase.

Our sketch cycles its MQ-7s, and tells the phase with each frame. A node may cycle an MQ-7 or an
MQ-9 and send only the end of each cool phase, which nothing but its config can tell.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from gaswatch.core.catalog import sensor_type
from gaswatch.core.frames import HEATER_CYCLE_S, Channel, Heater, Layout


@dataclass(frozen=True, slots=True)
class CoolPhaseChannel(Channel):
    """A sensor whose node sends only the end of each cool phase.

    It is stored as a plain channel. In a recording it shows by a cycled heater with no phase.
    """


def may_cycle(channel: Channel) -> bool:
    return sensor_type(channel.sensor_type).cycles


def is_read_cool(channel: Channel, heater: Heater) -> bool:
    """Whether a board with such a `heater` reads this sensor in the cool phase alone."""
    if isinstance(channel, CoolPhaseChannel):
        return True
    # A type that is there for fuel is read hot wherever it can be.
    return heater == "cycled" and may_cycle(channel) and not _is_another_when_cool(channel)


def types_read_cool(layout: Layout) -> set[str]:
    return {it.sensor_type for it in layout.channels if is_read_cool(it, layout.heater)}


def sending_cool_phase(layout: Layout) -> Layout:
    """The layout of a node that cycles every heater that can be cycled."""
    channels = [CoolPhaseChannel(**asdict(it)) if may_cycle(it) else it for it in layout.channels]
    return replace(layout, channels=tuple(channels), heater="cycled")


def sends_cool_phase(layout: Layout) -> bool:
    return any(isinstance(channel, CoolPhaseChannel) for channel in layout.channels)


def cycle_question(names: Sequence[str]) -> str:
    """What to ask the owner of sensors whose pace suggests a cycle."""
    return (
        f"a reading of {', '.join(names)} comes about every {HEATER_CYCLE_S:g} s. Does the board "
        "cycle the heater, and send only the end of each cool phase? If so, set sensors.heater to "
        "cycled in the config. Without that, CO reads far too high or is taken for fuel gas."
    )


def _is_another_when_cool(channel: Channel) -> bool:
    return sensor_type(channel.sensor_type).when_cool is not None
