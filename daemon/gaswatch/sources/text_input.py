"""One configured input: from the number that a board printed to a share of the supply."""

import logging
import math
import re
from collections.abc import Mapping
from pathlib import Path

from gaswatch.config.schema import SensorsConfig
from gaswatch.core.frames import FRAME_INTERVAL_S, HEATER_CYCLE_S, Channel
from gaswatch.core.heaters import may_cycle
from gaswatch.formats.adcs import COUNTS, ESP32, PER_VOLT, is_tasmota
from gaswatch.formats.scaling import RAIL, OutOfRangeError, Scaling
from gaswatch.formats.text_lines import Field
from gaswatch.sources import kernel_devices
from gaswatch.sources.kernel_files import Measurement
from gaswatch.sources.pace import ESPHOME_DEFAULT_S, TASMOTA_DEFAULT_S, Pace
from gaswatch.sources.picker import Picker
from gaswatch.store.pace_file import StoredPace

log = logging.getLogger(__name__)

_TOPS_V = {"line": [(3.29, 3.31)], "topic": [(3.29, 3.31), (3.08, 3.2)]}
_PINNED_AFTER = 3
_ENOUGH_OF_THE_SUPPLY = 0.9
_MISFITS_FOR_A_FAULT = 2  # One may be a garbled line.
_HIGH_SHARE = 0.5


class TextInput:
    def __init__(
        self, name: str, sensors: SensorsConfig, paces: Mapping[str, StoredPace] = {}
    ) -> None:
        it = self.config = sensors.inputs[name]
        self.name, self.origin, self.selector = name, it.topic or it.file, it.selector(name)
        self._unit, self._supply_v = it.unit or "v", sensors.supply_v
        scaling = Scaling(
            it.unit,
            self.selector,
            load_kohm=sensors.load_of(name),
            supply_v=sensors.supply_v,
            scale=it.scale,
            adc_v=it.adc_v,
            node=bool(it.topic),
        )
        self._scaling, self._top_v = scaling, scaling.top_v
        self.channel = scaling.channel(name)
        self.key = f"{name} {self.origin or 'serial'}"
        """Of its pace, which another node would not share."""
        self.may_be_cycled = may_cycle(self.channel)
        is_tasmotas = (it.topic or "").endswith("/SENSOR")
        self.pace = Pace(
            sensors.interval_s or (FRAME_INTERVAL_S if it.file else None),
            paces.get(self.key),
            TASMOTA_DEFAULT_S if is_tasmotas else ESPHOME_DEFAULT_S,
            any(may_cycle(Channel(other)) for other in sensors.inputs),
            is_periodic=is_tasmotas,
        )
        self.picker = Picker(self.selector, it.sender, self.pace)
        self._per_volt = PER_VOLT.get(self._unit)
        self._other_label: str | None = None
        self._tops = [] if it.adc_v else _TOPS_V["topic" if it.topic else "line"]
        self._highest, self._repeats, self._was_pinned = 0.0, 0, False
        self._last_share = 0.0
        self._misfits_running = 0
        self._misfit: str | None = None
        """The latest number that did not fit the unit, in words."""
        self._was_wrong = False

    @property
    def problems(self) -> dict[str, str]:
        """What is wrong with its latest numbers, by the kind of fault."""
        problems = {}
        if self._misfit and self._misfits_running >= _MISFITS_FOR_A_FAULT:
            problems["unit"] = self._misfit
        if self.picker.is_reworded:
            problems["reworded"] = f"{self.name}'s usual line has given way to other words"
        if senders := self.picker.mixed_senders:
            problems["mixed"] = f"{self.name} is read in turn from devices {', '.join(senders)}"
        return problems

    @property
    def notes(self) -> list[str]:
        """What the doctor should mention."""
        notes = []
        if self._was_wrong and "unit" not in self.problems:
            notes.append(f"{self._misfit}. Its numbers fit again, but the unit may be wrong.")
        if self.config.file and (advice := kernel_devices.advice(Path(self.config.file))):
            notes.append(advice)
        if self._may_be_raw_esp32():
            notes.append(
                f"{self.name} is read as a count that starts at 0 V. If it is from an ESP32's "
                "analogRead, that reads gas several times too high: set its unit to esp32."
            )
        if self._other_label:
            notes.append(
                f"the board labels {self.name}'s number {self._other_label}, and it is read as "
                f"{self._unit}, as the config says. Check that the sketch does not convert it."
            )
        if self.pace.pause_s and self.may_be_cycled:
            notes.append(
                f"the board sends nothing for {self.pace.pause_s:g} s in every "
                f"{HEATER_CYCLE_S:g} s, as when a sketch cycles {self.name}'s heater. A leak is "
                "seen that much later. Have the sketch print every 2 s throughout."
            )
        if self._top_v and self._top_v < _ENOUGH_OF_THE_SUPPLY * self._supply_v:
            notes.append(
                f"{self.name}'s ADC ends at {self._top_v:.1f} V of the sensor's "
                f"{self._supply_v:g} V. Anything more is a critical alarm, even a cold start. "
                "Divide its output further, and correct its scale."
            )
        return notes

    def value(self, given: Field | Measurement) -> float:
        """NaN for a failed reading. A number above the unit's range is gas, and so the rail."""
        if isinstance(given, Measurement):
            if given.top:
                self._top_v = min(given.top, self.config.adc_v or given.top) * self.config.scale
            share = RAIL if given.is_at_top else self._share_of(given.value)
        else:
            if given.unit and not _fits_unit(given.unit, self._unit):
                self._other_label = given.unit
            share = self._share_of(given.number)
        if not math.isnan(share):
            self._last_share = share
        return share

    def _share_of(self, number: float) -> float:
        try:
            share = self._scaling.share(number)
        except OutOfRangeError as error:
            return self._take_misfit(number, str(error))
        # 65535 marks a failed reading, but it is also where a wider ADC ends up in thick gas.
        if self._last_share > _HIGH_SHARE and self._scaling.is_too_high(number):
            return self._take_misfit(number, "is beyond its range")
        self._misfits_running = 0
        if self._per_volt and not math.isnan(share) and self._is_pinned(number / self._per_volt):
            return RAIL
        return share

    def _take_misfit(self, number: float, why: str) -> float:
        self._misfit = f"{self.name}'s unit is {self._unit}, but its number {number:g} {why}"
        self._misfits_running += 1
        if self._misfits_running == _MISFITS_FOR_A_FAULT and not self._was_wrong:
            self._was_wrong = True
            log.warning("%s. Correct the unit, or what the board sends.", self._misfit)
        return RAIL if self._scaling.is_too_high(number) else math.nan

    def _may_be_raw_esp32(self) -> bool:
        it = self.config
        if it.unit != "adc12" or it.file or is_tasmota(self.selector):
            return False
        return it.adc_v == ESP32.adc_v or (it.adc_v is None and it.scale > 1)

    def _is_pinned(self, volts: float) -> bool:
        """Whether it rests at the highest that it has read, just where a 3.3 V ADC ends."""
        if volts < self._highest:
            self._repeats = 0
            return False
        self._repeats = self._repeats + 1 if volts == self._highest else 1
        self._highest = volts
        if self._repeats < (1 if self._was_pinned else _PINNED_AFTER):
            return False
        pinned = any(
            low <= it <= high
            for low, high in self._tops
            for it in (volts, volts * self.config.scale)
        )
        if pinned and not self._was_pinned:
            log.warning(
                "%s rests at %g V, where a 3.3 V ADC ends, and counts as over-range. Divide its "
                "output and set its scale. If its ADC does read higher, set its adc_v.",
                self.name,
                volts,
            )
        self._was_pinned = pinned
        return pinned


def _fits_unit(printed: str, unit: str) -> bool:
    """Whether a number that was printed with a unit, such as `V` or `ppm`, can be one of `unit`."""
    word = re.sub(r"olts?$|s$", "", printed.lower()).replace("ω", "ohm")
    return unit in COUNTS if word == "count" else unit.startswith({"k": "kohm"}.get(word, word))
