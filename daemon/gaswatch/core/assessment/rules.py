"""The rules by which a level is raised beyond what the voted ppm says.

Every rule sees every frame. Each is a condition that must hold for some time. It begins at one
value and, while a level is `raised`, holds down to a lower one, so that one episode is one warning.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from msgspec import Struct

from gaswatch.core.alarms.settings import AlarmSettings, ThresholdSettings
from gaswatch.core.conditioning.clean_air import SAME_AIR, WEATHER
from gaswatch.core.conditioning.evidence import Evidence
from gaswatch.core.conditioning.reading import Reading
from gaswatch.core.events import Basis
from gaswatch.core.frames import HEATER_SETTLED_S
from gaswatch.core.model import Curve
from gaswatch.core.timer import Timers

Cause = Literal["own", "none", "unknown", "other", "explained"]
"""What a response is put down to: the watcher's `own` gas; no gas; an `unknown` one; an `other`
gas, under which its own could hide; or something that has `explained` it, which is no alarm."""

FAR_PAST_WEATHER = 1.2
"""A part that is three times duller than its datasheet gives 1.35 at the alarm for methane."""

_HOLDS_TO = 2 / 3  # Of where a warning began. For a fuel that is just above the gate.
_ONE_SENSOR_WARNS_AFTER_S = 60.0  # A slow part trails a quick one for this long.
_ONE_SENSOR_ALARMS_AFTER_S = 300.0
_OUTLASTS_A_SWING_S = HEATER_SETTLED_S  # A cool phase lasts 90 s, and its swing a little longer.
_QUICKEST_DOSE_S = 100.0  # From the first reading of thick CO to its alarm.


class Situation(Struct, frozen=True, gc=False, kw_only=True):
    """One frame, as the rules of one gas and one type of sensor see it."""

    evidence: Evidence | None
    """None while the sensors are blind. A rule's wait then neither runs on nor starts again."""
    cause: Cause
    raised: bool
    """This gas is at a warning or worse."""
    tested: bool
    may_be_swing: bool
    """A rise may be the cool phase of a heater cycle that has yet to be found."""
    step_s: float
    timers: Timers

    def lasted(self, name: str, seconds: float, *, holds: bool) -> bool:
        seen = None if self.evidence is None else holds
        return self.timers.lasted(name, seconds, self.step_s, holds=seen)


class WarningRule(Protocol):
    def warns(self, now: Situation) -> Basis | None:
        """Why the gas is a warning by this rule, if it is."""


class AdcLimit:
    """The value rose and stands dead still, or rose from an ADC's floor: this much gas, or more.

    Sensors that can still measure overrule it if they are the majority. Fewer may be poisoned,
    and can only explain a rise from the floor, by rising as far.
    """

    def warns(self, now: Situation) -> Basis | None:
        if now.evidence is None:
            return None
        limited = [it for it in now.evidence.readers if it.fault in ("stuck", "floor")]
        if not limited:
            return None
        others = [it for it in now.evidence.voters if it.health.trust != "raises"]
        margin = _HOLDS_TO * SAME_AIR if now.raised else SAME_AIR
        risen = [it for it in limited if _unexplained_rise(it, others) >= margin]
        return "adc_limit" if risen and len(risen) >= len(others) else None


class EarlyWarning:
    """A lasting response that clean air never gives, on parts that may be far duller than most."""

    def __init__(self, rise: float, lasting_s: float) -> None:
        self._rise, self._lasting_s = rise, lasting_s
        self._name = f"rise of {rise:g}"
        # Above its usual air, a sensor has first to leave all weather behind.
        self._weather = max(FAR_PAST_WEATHER - rise, 0.0)

    def warns(self, now: Situation) -> Basis | None:
        voted = alone = 0.0
        evidence = now.evidence
        if evidence and not now.tested and now.cause != "explained":
            voted = max(evidence.sudden_rise, evidence.above_usual - self._weather)
            alone = evidence.sudden_rise_alone
        risen = max(voted, alone)
        begins = risen >= self._rise and now.cause != "other"
        wait_s = max(self._lasting_s, _OUTLASTS_A_SWING_S) if now.may_be_swing else self._lasting_s
        has_lasted = now.lasted(self._name, wait_s, holds=begins)
        if not (has_lasted or (now.raised and risen >= _HOLDS_TO * self._rise)):
            return None
        return "untested" if voted >= _HOLDS_TO * self._rise else "one_sensor"


class OneSensorWarning:
    """One sensor shows a warning's worth of gas, and the others may be poisoned."""

    def __init__(self, curve: Curve, settings: AlarmSettings) -> None:
        self._begins = curve.response(settings.warning_ppm)
        self._holds = curve.response(settings.warning_ppm * (1 - settings.hysteresis))

    def warns(self, now: Situation) -> Basis | None:
        shows = _outvoted_response(now) >= (self._holds if now.raised else self._begins)
        has_lasted = now.lasted("one warns", _ONE_SENSOR_WARNS_AFTER_S, holds=shows)
        return "one_sensor" if has_lasted else None


class OneSensorAlarm:
    """One sensor has shown an alarm's worth of gas for five minutes."""

    def __init__(self, curve: Curve, settings: AlarmSettings) -> None:
        self._curve, self._settings = curve, settings

    def at_least(self, now: Situation) -> float:
        """The ppm that the alarm must go by, or 0."""
        settings = self._settings
        response = _outvoted_response(now)
        ppm = self._curve.ppm(response) if response and not _may_be_weather(now) else 0.0
        if not isinstance(settings, ThresholdSettings):
            # Once it has warned, the dose goes by this sensor.
            wait_s = _ONE_SENSOR_ALARMS_AFTER_S - _QUICKEST_DOSE_S
            has_lasted = now.lasted("one alarms", wait_s, holds=ppm >= settings.warning_ppm)
            return ppm if has_lasted else 0.0
        shows = ppm >= settings.alarm_ppm
        has_lasted = now.lasted("one alarms", _ONE_SENSOR_ALARMS_AFTER_S, holds=shows)
        # It may be that sensor's fault, and a critical alarm could not be hushed.
        return settings.alarm_ppm if has_lasted else 0.0


def _unexplained_rise(limited: Reading, others: Sequence[Reading]) -> float:
    """How far a sensor at its ADC's limit has risen, for all that the `others` show."""
    if limited.fault == "stuck":  # Its true rise may be any size, so theirs explains nothing.
        return limited.rise
    # It has learned no weather since it left the floor, so what they have learned counts too.
    rises = [it.rise + it.gauge.air.today - it.gauge.air.lowest for it in others]
    return limited.rise - max([0.0, *rises])


def _outvoted_response(now: Situation) -> float:
    """What one sensor shows beyond the vote, or 0."""
    evidence = now.evidence
    if evidence is None or now.cause == "explained" or evidence.alone <= evidence.response:
        return 0.0
    return evidence.alone


def _may_be_weather(now: Situation) -> bool:
    """Whether the keenest sensor has only crept up, and by no more than weather can take it."""
    assert now.evidence
    keenest = max(now.evidence.calm_readers, key=lambda it: it.response)
    return keenest.plain > keenest.quick and keenest.above_usual < WEATHER
