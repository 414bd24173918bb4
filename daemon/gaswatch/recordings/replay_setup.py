"""What a replay starts from, for the command and the Python interface alike."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from gaswatch.core.alarms.settings import Settings
from gaswatch.core.calibration.measure import clean_air_baselines, summarise
from gaswatch.core.frames import Frame, Layout, pace_suggests_cycle
from gaswatch.core.heaters import cycle_question, may_cycle, sending_cool_phase
from gaswatch.core.memory import Memory, memory_key
from gaswatch.core.playback import Row
from gaswatch.errors import UserError
from gaswatch.recordings.reader import Recording

_BASELINE_ROWS = 600
_ROWS_FOR_PACE = 20


class Replay:
    """A recording, with the thresholds, the fuel, the maker and the heater of any `config`."""

    def __init__(self, recording: Recording, config: Path | None) -> None:
        self._rest = iter(recording)
        self._first = list(islice(self._rest, _ROWS_FOR_PACE))
        self.settings, self.layout = Settings(), recording.layout
        self._says_cycled = False
        if config is not None:
            from gaswatch.config.schema import load_config  # YAML is slow to import.

            loaded = load_config(config)
            self.settings, self._says_cycled = loaded.alarms, loaded.sensors.heater == "cycled"
            self.layout = replace(loaded.sensors, heater="constant").applied_to(self.layout)
        self.layout = self._with_heater(self.layout, self._first[0].frame)

    def rows(self) -> Iterator[Row]:
        """The recording's rows, which can be read once."""
        return chain(self._first, self._rest)

    @property
    def notes(self) -> list[str]:
        """What its owner should be asked."""
        names = [channel.name for channel in self.layout.channels if may_cycle(channel)]
        steps_s = [b.frame.time_s - a.frame.time_s for a, b in pairwise(self._first)]
        if self.layout.heater == "cycled" or self.layout.raw or not (names and steps_s):
            return []
        return [cycle_question(names)] if pace_suggests_cycle(median(steps_s)) else []

    def clean_air(self, baseline: Recording) -> Memory:
        """The end of `baseline`, as a zero of the recording's sensors."""
        frames = deque((row.frame for row in baseline), maxlen=_BASELINE_ROWS)
        own_layout = self._with_heater(baseline.layout, frames[0])
        baselines = clean_air_baselines(summarise(own_layout, frames))
        keys = [memory_key(channel, self.layout.heater) for channel in self.layout.channels]
        if not any(key in baselines for key in keys):
            raise UserError(
                "the baseline has none of the sensors of the recording. "
                "Give clean air from the same board."
            )
        return Memory(baselines)

    def _with_heater(self, layout: Layout, frame: Frame) -> Layout:
        """Frames that tell their phase are our sketch's, whatever the config says."""
        is_cycled = self._says_cycled or layout.heater == "cycled"
        return sending_cool_phase(layout) if is_cycled and frame.heater_phase_s is None else layout
