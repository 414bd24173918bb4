"""What each column of a recording holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gaswatch.core.frames import DEFAULT_LOAD_KOHM, HEATER_CYCLE_S, NOMINAL_SUPPLY_V
from gaswatch.errors import UserError
from gaswatch.formats.adcs import UNITS
from gaswatch.formats.text_lines import normalise
from gaswatch.recordings import checkpoints
from gaswatch.recordings.labels import GAS_ALIASES
from gaswatch.recordings.times import TIME_NAMES, DateOrder

MAX_COLUMNS = 256
IGNORE = "ignore"
CONDITIONS = {
    "powered_s": (0.0, 1e12),
    "heater_phase_s": (0.0, HEATER_CYCLE_S),
    "temperature_c": (-60.0, 100.0),
    "humidity_pct": (0.0, 100.0),
}

SENSOR = re.compile(rf"([a-z][a-z0-9]*_[0-9]+)_({'|'.join(UNITS)}|raw)")
_TRUTH = re.compile(r"([a-z][a-z0-9_]*)_ppm")
_BARE_SENSOR = re.compile(r"mq_?(4|7)(?![0-9]).*|a[0-5]")
_NAMED = (*TIME_NAMES, *CONDITIONS, "date", "trial", "group", "format_version", checkpoints.COLUMN)


@dataclass(frozen=True)
class ReadOptions:
    load_kohm: float = DEFAULT_LOAD_KOHM
    supply_v: float = NOMINAL_SUPPLY_V
    mapping: Mapping[str, str] = field(default_factory=dict)
    """A column's title, label or number from 1: the name that it stands for."""
    date_order: DateOrder | None = None
    interval_s: float | None = None
    """The seconds between rows, for a file with no time."""


def is_column_name(name: str) -> bool:
    return name in (*_NAMED, IGNORE) or bool(SENSOR.fullmatch(name) or _TRUTH.fullmatch(name))


class Columns:
    """Positions in a row, by meaning. The serial monitor's time follows the last title's cell."""

    def __init__(
        self, titles: Sequence[str], mapping: Mapping[str, str], has_truth: bool, stamped: bool
    ) -> None:
        if len(titles) > MAX_COLUMNS:
            raise UserError(f"more than {MAX_COLUMNS} columns. Remove those that are not needed")
        self.titles, self._plain = titles, [normalise(title) for title in titles]
        self._keys = {at: key for key in mapping for at in self.chosen_by(key)}
        self.mapped = {at: normalise(mapping[key]) for at, key in self._keys.items()}
        self.sensors: dict[str, int] = {}
        self.units: dict[int, str] = {}
        self.truths: dict[str, int] = {}
        self.named: dict[str, int] = {}
        self.unknown: list[int] = []
        given = set(self.mapped.values())
        for at, title in enumerate(self._plain):
            counts = title not in given and (has_truth or not _TRUTH.fullmatch(title))
            self._add(at, self.mapped.get(at, title if counts else ""))
        self.used = [*self.sensors.values(), *self.truths.values(), *self.named.values()]
        times = [name for name in TIME_NAMES if name in self.named]
        self.time = min(times, key=lambda name: name not in given, default=None)
        self.time_at = self.named[self.time] if self.time else len(titles) if stamped else None
        bare = any(_BARE_SENSOR.fullmatch(self._plain[at]) for at in self.unknown)
        self.lacks_sensors = not self.sensors or (bare and not self.mapped.keys() & self.units)
        """There are none, or some look like sensors and the user has not yet picked any."""

    @property
    def starts_with_name(self) -> bool:
        """Whether a row's first cell may be any text, because no time or value is read from it."""
        return 0 not in self.used or 0 in (self.named.get("trial"), self.named.get("group"))

    def key(self, position: int) -> str:
        """What `--map` calls a column, safe between a shell's single quotes."""
        title = self.titles[position]
        is_plain = re.fullmatch(r"[^\W\d][\w ()./%-]{0,40}", title)
        own = title if is_plain and self.chosen_by(title) == [position] else str(position + 1)
        return self._keys.get(position, own).replace("'", " ")

    def chosen_by(self, key: str) -> list[int]:
        plain = normalise(key)
        titled = [at for at, title in enumerate(self._plain) if plain and title == plain]
        return titled or [at for at in range(len(self.titles)) if plain == str(at + 1)]

    def title(self, position: int) -> str:
        return [*self.titles, "time"][position] or f"column {position + 1}"

    def _add(self, position: int, name: str) -> None:
        if sensor := SENSOR.fullmatch(name):
            places, name, self.units[position] = self.sensors, sensor[1], sensor[2]
        elif truth := _TRUTH.fullmatch(name):
            places, name = self.truths, GAS_ALIASES.get(truth[1], truth[1])
        elif name in _NAMED:
            places = self.named
        else:
            self.unknown += [position] * (name != IGNORE)
            return
        if places.setdefault(name, position) != position:
            raise UserError(f"two columns are both {name}. Rename or remove one")
