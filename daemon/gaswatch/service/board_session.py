"""Gives a board the detector and the model that fit it, and works out its fallback alarm."""

import logging
import os
import time
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import msgspec

from gaswatch import __version__
from gaswatch.config.schema import UNUSED_HEATER, Config
from gaswatch.core.assessment.coverage import coverage_of, require_fit
from gaswatch.core.catalog import CO, GAS_NAMES, GASES
from gaswatch.core.conditioning.clean_air import DAY_S
from gaswatch.core.detector import Detector
from gaswatch.core.faults import SourceKind
from gaswatch.core.frames import HEATER_CYCLE_S, STANDARD_CHANNELS, Channel, Layout
from gaswatch.core.heaters import CoolPhaseChannel
from gaswatch.core.memory import Memory
from gaswatch.core.model import Model
from gaswatch.errors import UserError
from gaswatch.formats import wire
from gaswatch.formats.model_file import load_model, shipped_model
from gaswatch.formats.payloads import InfoPayload
from gaswatch.service.digests import model_digest
from gaswatch.sources.source import Board, Fallback

log = logging.getLogger(__name__)

MODEL_UNFIT = "model:unfit"

_CLOCK_IS_SET_S = 300.0  # After a power cut, a Pi's date goes on from where it had stopped.


def configured_model(config: Config) -> Model | None:
    if config.model is None:
        return None
    try:
        return _shared_model(os.path.realpath(config.model), model_digest(config))
    except OSError as error:
        raise UserError(
            f"model is {config.model}, which cannot be read ({error.strerror}). "
            "Correct the path, or remove the key to use the shipped model."
        ) from None


@lru_cache(maxsize=4)
def _shared_model(path: str, _digest: str) -> Model:
    """Detectors in one process that name the same file share one copy."""
    return load_model(path)


def layout_for(config: Config, board: Board) -> Layout:
    sensors = config.board_sensors
    channels = (replace(it, load_kohm=sensors.load_of(it.name)) for it in board.channels)
    layout = sensors.applied_to(Layout(tuple(channels), board.heater, interval_s=board.interval_s))
    if all(isinstance(it, CoolPhaseChannel) for it in layout.channels):
        # Such a board is silent for most of a cycle, even before its pace has been learned.
        return replace(layout, interval_s=max(layout.interval_s, HEATER_CYCLE_S))
    return layout


def unused_thresholds(config: Config, gases: Collection[str]) -> list[str]:
    """In words, each fuel that has thresholds in the config and is not among the `gases`."""
    return [
        f"alarms.{gas} is not used, since this detector does not watch {GAS_NAMES[gas]}. "
        "Correct sensors.fuel, or remove the section."
        for gas in config.fuels_with_thresholds
        if gas not in gases
    ]


def _untrained(layout: Layout, model: Model, shipped: Model) -> list[str]:
    """The gases that these sensors are there for, and that the model would never alarm on."""
    fitted = layout.indices_by_type()
    return [
        f"{gas}:untrained"
        for gas, kind in shipped.main_type.items()
        if kind in fitted and gas not in model.gases
    ]


def _require_known_gases(config: Config, model: Model | None) -> None:
    """A misspelt gas would leave its thresholds silently unused."""
    for gas in config.alarms.others:
        if model is None or gas not in model.gases:
            known = dict.fromkeys([*GASES, *(model.gases if model else ())])
            raise UserError(
                f"alarms.{gas} is for a gas that the model does not know. "
                f"Use one of: {', '.join(known)}."
            )


class BoardSession:
    """Until a board says what it is, it is taken to have the config's sensors, or the usual six."""

    def __init__(self, config: Config, memory: Memory, board: Board | None = None) -> None:
        self.faults: list[str] = []
        self.accepts_readings = False
        self._config = config
        self._own_model = configured_model(config)
        _require_known_gases(config, self._own_model)
        self._board: Board | None = None
        expected = Board(tuple(map(Channel, config.sensors.inputs)) or STANDARD_CHANNELS)
        self._layout = layout_for(config, expected)
        self.detector = self._new_detector(shipped_model(self._layout.heater), memory)
        if config.ignores_heater:
            log.warning("%s.", UNUSED_HEATER)
        if board:
            self.greet(board)

    @property
    def has_buzzer(self) -> bool:
        return self._config.uses_our_sketch or self._config.buzzer.gpio is not None

    @property
    def source_kind(self) -> SourceKind:
        config = self._config
        return "serial" if config.uses_serial_port else "mqtt" if config.sensors.topics else "files"

    def greet(self, board: Board) -> None:
        """A board that is only reset keeps its detector, and with it warmth and exposure."""
        layout = layout_for(self._config, board)
        known = self._board and layout == replace(self._layout, interval_s=layout.interval_s)
        self._board, self._layout = board, layout
        if known:
            if self.detector.layout.interval_s != layout.interval_s:
                self.detector.layout = replace(self.detector.layout, interval_s=layout.interval_s)
            return
        if board.firmware:
            log.info("found a board: firmware %s, %s heater", board.firmware, board.heater)
        self.faults, self.accepts_readings = [], False
        shipped = shipped_model(layout.heater)
        # The shipped model is the fallback, since watching with it beats not watching.
        for model in filter(None, (self._own_model, shipped)):
            try:
                require_fit(layout, model)
            except UserError as error:
                log.error("%s", error)
                self.faults = [MODEL_UNFIT]
            else:
                self.detector = self._new_detector(model, self.detector.memory())
                self.accepts_readings = True
                self.faults += _untrained(layout, model, shipped)
                for text in unused_thresholds(self._config, self.detector.coverage.gases):
                    log.warning("%s", text)
                return

    def date_next_frame(self) -> None:
        self.detector.wall_time = time.time()

    def _new_detector(self, model: Model, memory: Memory) -> Detector:
        if time.monotonic() < _CLOCK_IS_SET_S:  # A long power cut could look like a brief restart.
            memory = msgspec.structs.replace(memory, moment=None)
        lasts_s = self._config.gas_test.every_days * DAY_S
        return Detector(self._layout, model, self._config.alarms, memory, proof_lasts_s=lasts_s)

    def info(self) -> InfoPayload:
        detector, config = self.detector, self._config
        layout, coverage = detector.layout, detector.coverage
        if self._board is None and not config.sensors.inputs and not self._own_model:
            # Or each start would offer the sensors and gases of a board that is not there.
            names = {key.partition("@")[0] for key in detector.memory().baselines}
            layout = replace(layout, channels=tuple(map(Channel, sorted(names))) or layout.channels)
            coverage = coverage_of(layout, detector.model)
        return InfoPayload(
            __version__,
            self._board.firmware if self._board else None,
            layout.heater,
            tuple(channel.name for channel in layout.channels),
            coverage.gases,
            {
                gas: msgspec.to_builtins(settings)
                for gas in coverage.gases
                if (settings := detector.settings.of(gas))
            },
            layout.interval_s,
            coverage.unwatched,
            self.source_kind,
            self.has_buzzer,
            config.buzzer.gpio,
        )

    def fallback(self) -> Fallback:
        detector, board = self.detector, self.detector.evidence
        by_type: dict[str, wire.Role] = {
            kind: "co" if gas == CO else "fuel"
            for gas, kind in detector.coverage.watching
            if gas in GASES
        }
        roles = [by_type.get(channel.sensor_type) for channel in detector.layout.channels]
        shares = detector.board_thresholds()
        in_doubt = board.warm_up_left_s or board.blind or not any(shares)
        return Fallback(roles, None if in_doubt and by_type else shares)
