"""A detector's alarms, one for each gas: their levels, and the events that tell of them."""

from msgspec import Struct
from msgspec.structs import replace

from gaswatch.core.alarms.averages import Averages, Minute
from gaswatch.core.alarms.dose import Intake
from gaswatch.core.alarms.exposure import ExposureAlarm
from gaswatch.core.alarms.settings import ExposureSettings, Settings, ThresholdSettings
from gaswatch.core.alarms.threshold import ThresholdAlarm
from gaswatch.core.assessment.coverage import Coverage
from gaswatch.core.assessment.gas_reading import Assessment
from gaswatch.core.catalog import CO
from gaswatch.core.events import Alarm, Basis, CoAverages, Event, Level, Reason
from gaswatch.core.memory import Memory
from gaswatch.core.model import PURE_GAS_PPM
from gaswatch.core.reasons import GasAlarm, basis_of, reason_for
from gaswatch.core.timer import Timers

_NO_AVERAGES = CoAverages(None, None, 0.0)


class AlarmsMoment(Struct, gc=False):
    """What the alarms are in the middle of."""

    timers: dict[str, Timers]
    co: tuple[Intake, Minute] | None


class _GasTest(Struct, frozen=True):
    gas: str
    exposure_before: float


class AlarmSet:
    """With `sees_whiffs`, the CO sensors also answer to a moment of alcohol."""

    def __init__(
        self, coverage: Coverage, settings: Settings, memory: Memory, *, sees_whiffs: bool
    ) -> None:
        self._alarms: dict[str, GasAlarm] = {}
        self._co: ExposureAlarm | None = None
        for gas in coverage.gases:
            # Once its last sensor has been taken out, nothing could ever clear a gas's alarm.
            stored = Memory() if gas in coverage.unwatched else memory
            level, was_over = stored.alarms.get(gas, "clear"), gas in stored.over_range
            match settings.of(gas):
                case ThresholdSettings() as own:
                    self._alarms[gas] = ThresholdAlarm(own, level, was_over_range=was_over)
                case ExposureSettings() as own:
                    self._alarms[gas] = self._co = ExposureAlarm(
                        own,
                        level,
                        was_over_range=was_over,
                        exposure=stored.co_exposure,
                        sees_whiffs=sees_whiffs,
                        averages=Averages(stored.co_minutes),
                    )
        self._told = self.levels
        """By gas, the level that subscribers last heard."""
        self._unannounced = set(self._alarms)
        """The gases of which they have heard nothing since the start."""
        self._test: _GasTest | None = None

    @property
    def levels(self) -> dict[str, Level]:
        return {gas: alarm.level for gas, alarm in self._alarms.items()}

    @property
    def raised(self) -> list[str]:
        """The gases that are at a warning or worse."""
        return [gas for gas, alarm in self._alarms.items() if alarm.level != "clear"]

    @property
    def over_range(self) -> tuple[str, ...]:
        return tuple([gas for gas, alarm in self._alarms.items() if alarm.over_range])

    @property
    def test_gas(self) -> str | None:
        """The gas whose alarms are only a test just now."""
        return self._test.gas if self._test else None

    @property
    def co_exposure(self) -> float:
        return self._co.dose.share if self._co else 0.0

    @property
    def co_averages(self) -> CoAverages:
        return self._co.averages.latest if self._co else _NO_AVERAGES

    def update(self, assessment: Assessment, step_s: float) -> None:
        for gas, alarm in self._alarms.items():
            alarm.update(assessment.readings[gas].bounds, step_s)

    def add_to_averages(self, assessment: Assessment | None, seconds: float) -> None:
        """None is time that was not watched. Test gas was not in the air that people breathe."""
        if self._co:
            ppm = assessment.readings[CO].ppm if assessment and self.test_gas != CO else None
            self._co.averages.add(ppm, seconds)

    def shown(self, assessment: Assessment) -> Assessment:
        """`assessment` as it is published: with no figure for a whiff, and none past the range."""
        if self._co and not self._co.dose.intake.is_steady:
            assessment = assessment.without_name(CO)
        for gas, alarm in self._alarms.items():
            reading, top = assessment.readings[gas], alarm.settings.range_ppm
            is_past = reading.ppm is not None and reading.ppm > top
            if not (is_past or alarm.was_over_range):
                continue
            if is_past:  # The sensor only says "more than this", and only once the alarm agrees.
                reading = replace(reading, ppm=top) if alarm.over_range else reading.withheld()
            if reading.range:
                # Keener parts get here with far less gas, and a starved one with far more.
                reading = replace(reading, range=(min(reading.range[0], top), PURE_GAS_PPM))
            assessment = assessment.with_reading(gas, reading)
        return assessment

    def bases(self, assessment: Assessment) -> dict[str, Basis]:
        """The basis of each level that is higher than its ppm."""
        bases = {}
        for gas, alarm in self._alarms.items():
            if alarm.level != "clear" and (basis := basis_of(alarm, assessment.readings[gas])):
                bases[gas] = basis
        return bases

    def tell(self, assessment: Assessment, now: float) -> list[Event]:
        """An event for each level that has changed. After a start, each is also announced once."""
        events: list[Event] = []
        for gas, alarm in self._alarms.items():
            before, reading = self._told[gas], assessment.readings[gas]
            has_changed = alarm.level != before
            if not (has_changed or gas in self._unannounced):
                continue
            if has_changed:
                reason = reason_for(alarm, gas, assessment)
            elif alarm.level != "clear":
                reason = Reason("restart")
            elif reading.bounds.at_most < alarm.settings.warning_ppm:
                reason = alarm.reason()
            else:
                continue  # `clear` is announced only on evidence.
            event = Alarm(
                time_s=now,
                gas=gas,
                level=alarm.level,
                previous=before if has_changed else None,
                ppm=reading.ppm,
                reason=reason,
                test=has_changed and gas == self.test_gas,
            )
            events.append(event)
            self._told[gas] = alarm.level
            self._unannounced.discard(gas)
        return events

    def begin_test(self, gas: str) -> None:
        """Mark this gas's alarms as a test from now on. A real alarm never becomes one."""
        if gas not in self.raised:
            self._test = _GasTest(gas, self.co_exposure)

    def end_test(self, assessment: Assessment, now: float) -> list[Event]:
        """Gas that is still there alarms for real. Test gas that has gone was no exposure."""
        test, self._test = self._test, None
        if test is None:
            return []
        if test.gas not in self.raised:
            if self._co and test.gas == CO:
                self._co.dose.share = min(self._co.dose.share, test.exposure_before)
            return []
        alarm = self._alarms[test.gas]
        reason = replace(reason_for(alarm, test.gas, assessment), after_test=True)
        real = Alarm(
            time_s=now, gas=test.gas, level=alarm.level, previous="clear", ppm=None, reason=reason
        )
        return [real]

    def remember(self, memory: Memory) -> Memory:
        over_range = tuple(gas for gas, alarm in self._alarms.items() if alarm.was_over_range)
        memory = replace(memory, alarms=memory.alarms | self.levels, over_range=over_range)
        if self._co is None:
            return memory
        minutes = tuple(self._co.averages.minutes)
        return replace(memory, co_exposure=self.co_exposure, co_minutes=minutes)

    def moment(self) -> AlarmsMoment:
        timers = {gas: alarm.timers for gas, alarm in self._alarms.items()}
        co = (self._co.dose.intake, self._co.averages.minute) if self._co else None
        return AlarmsMoment(timers, co)

    def resume(self, moment: AlarmsMoment) -> None:
        for gas, alarm in self._alarms.items():
            alarm.timers = moment.timers.get(gas, Timers())
        if self._co and moment.co:
            self._co.dose.intake, self._co.averages.minute = moment.co
