"""A replay told briefly, for people."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from gaswatch.core.events import LEVELS, Alarm, Event, FaultChange, Level, State
from gaswatch.core.faults import describe
from gaswatch.core.model import NO_GAS, UNKNOWN_GAS
from gaswatch.core.playback import Row
from gaswatch.fleet.readings import range_says_little, unbounded_text
from gaswatch.fleet.wording import zero_due_text
from gaswatch.formats.payloads import published_ppm
from gaswatch.formats.reason_text import reason_text
from gaswatch.formats.timestamps import iso_time
from gaswatch.recordings.times import EPOCH_FROM_S

# Alarms are always told. A gas that comes and goes would otherwise fill the screen.
_MOST_OTHER_LINES = 30


def duration(seconds: float) -> str:
    minutes, second = divmod(round(abs(seconds)), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{second:02}"


class TimeSummary:
    """The length and interval that a replay took, so that a wrong unit of time shows."""

    def __init__(self) -> None:
        self._steps: dict[float, int] = defaultdict(int)
        self._length_s = 0.0
        self._first: Row | None = None
        self._last: Row | None = None

    def note(self, row: Row) -> None:
        last, self._last = self._last, row
        if last is None:
            self._first = row
        elif (row.trial and row.run) == (last.trial and last.run) and (
            step_s := row.frame.time_s - last.frame.time_s
        ) >= 0:
            self._length_s += step_s
            if step_s not in self._steps:  # Most are whole, and rounding is slow.
                step_s = round(step_s, 6 if step_s < 0.01 else 2)
            self._steps[step_s] += 1

    def __str__(self) -> str:
        text = f"{round(self._length_s, 2):,.10g} s ({duration(self._length_s)})"
        if steps := sorted(self._steps):
            counted = accumulate(self._steps[step] for step in steps)
            usual = steps[bisect_left(list(counted), sum(self._steps.values()) / 2)]
            text += f", a row every {usual:,.10g} s" if usual else ", most rows sharing their time"
            if steps[-1] > 5 * usual:
                text += f", longest gap {steps[-1]:,.10g} s"
        if (
            self._first
            and (start := self._first.wall_time or self._first.frame.time_s) > EPOCH_FROM_S / 2
        ):
            text += f", from {iso_time(start)}"
        return f"Time:    {text}"


def timeline(results: Iterable[tuple[Row, list[Event]]]) -> Iterator[str]:
    summary, times, other_lines = _Summary(), TimeSummary(), 0
    for row, events in results:
        times.note(row)
        for event in events:
            for text in summary.note(event):
                other_lines += not isinstance(event, Alarm)
                if isinstance(event, Alarm) or other_lines <= _MOST_OTHER_LINES:
                    trial = f"{row.trial!r}  " if row.trial else ""
                    yield f"{trial}{duration(row.frame.time_s):>9}  {text}"
    if other_lines > _MOST_OTHER_LINES:
        yield f"({other_lines - _MOST_OTHER_LINES:,} more changes of gas or status: see --json)"
    yield ""
    yield str(times)
    yield from summary.lines()


class _Summary:
    def __init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._gases: Counter[str] = Counter()
        self._worst: dict[str, Level] = {}
        self._peaks: dict[str, tuple[float, State]] = {}
        self._last: State | None = None

    def note(self, event: Event) -> list[str]:
        """Count the event, and return what there is to say about it."""
        if isinstance(event, State):
            return self._note_state(event)
        if isinstance(event, FaultChange):
            return [f"fault: {describe(event.fault)}" if event.active else f"over: {event.fault}"]
        if isinstance(event, Alarm) and event.previous:
            worst = self._worst.get(event.gas, event.level)
            self._worst[event.gas] = max(worst, event.level, key=LEVELS.index)
            ppm = f" at {published_ppm(event.ppm):,g} ppm" if event.ppm else ""
            return [f"{event.gas} {event.level.upper()}{ppm} ({reason_text(event)})"]
        return []

    def _note_state(self, state: State) -> list[str]:
        last, self._last = self._last, state
        self._statuses[state.status] += 1
        told = [f"status {state.status}"] if last is None or state.status != last.status else []
        if state.gas != (last.gas if last else NO_GAS):
            told.append("clean air" if state.gas == NO_GAS else f"gas: {state.gas}")
        if state.gas != NO_GAS and state.status != "fault":
            self._gases[state.gas] += 1
            for gas, ppm in state.ppm.items():
                if ppm and (gas not in self._peaks or ppm > self._peaks[gas][0]):
                    self._peaks[gas] = ppm, state
        return told

    def lines(self) -> Iterator[str]:
        yield f"Rows:    {self._statuses.total():,} ({_counts(self._statuses)})"
        yield f"Gas:     {_counts(self._gases) or 'none detected'}"
        for gas, (ppm, state) in self._peaks.items():
            ends, trust = state.ppm_range[gas], unbounded_text(state.proof.get(gas))
            if ends and not range_says_little(ppm, ends[1], state.proof.get(gas)):
                trust = "90 % range " + " to ".join(f"{published_ppm(end):,}" for end in ends)
            over = ", over range" if gas in state.over_range else ""
            yield f"Peak:    {gas} {published_ppm(ppm):,} ppm{over} ({trust})"
        if self._peaks and self._gases[UNKNOWN_GAS]:
            yield "         Rows of unknown gas have no figure, and may have been higher."
        worst = ", ".join(f"{gas} reached {level}" for gas, level in self._worst.items())
        yield f"Alarms:  {worst or 'none'}"
        if self._peaks and self._last and self._last.calibration == "datasheet":
            yield "The ppm figures rest on datasheets, and are estimates until you calibrate."
        last = self._last
        if last and last.confirm_air:
            yield f"{', '.join(last.confirm_air)} conducted unusually well, perhaps in gas."
        if (
            last
            and last.sensors
            and "none" in map(last.proof.get, last.ppm.keys() - last.unwatched)
        ):
            yield "The first air was taken as clean. Confirm that with a zero, or give --baseline."
        if last and last.zero_due:
            yield zero_due_text(last.zero_due)
        if self._statuses.keys() == {"warming"}:
            yield "It ends within warm-up. If the sensors were already warm, add --warm."


def _counts(rows: Counter[str]) -> str:
    return ", ".join(f"{name} in {number:,}" for name, number in rows.most_common())
