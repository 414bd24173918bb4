"""The daemon's settings: see docs/configuration.md."""

import dataclasses
import os
import socket
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr, replace

from gaswatch.config.typed_yaml import read_typed_yaml
from gaswatch.core.alarms.settings import Settings
from gaswatch.core.catalog import FUELS, METHANE
from gaswatch.core.frames import DEFAULT_LOAD_KOHM, NOMINAL_SUPPLY_V, Fuel, Heater, Layout, Maker
from gaswatch.core.heaters import sending_cool_phase
from gaswatch.errors import UserError
from gaswatch.formats.wire import BAUD_RATE

CONFIG_DIR = Path("/etc/gaswatch")
STATE_ROOT = Path("/var/lib/gaswatch")
ACCOUNT = "gaswatch"
"""The user and group of the installed services."""
AUTO_PORT = "auto"
MAX_INPUTS = 16
OPEN_BROKER_SETTINGS = Path("/etc/mosquitto/conf.d/gaswatch.conf")
OPEN_BROKER_PASSWORD = CONFIG_DIR / "broker.password"
OPEN_BROKER_USER = "gaswatch"
BUNDLED_BROKER = "gaswatch-broker"
"""The host name of the broker in compose.yaml."""

Name = Annotated[
    str,
    Meta(
        pattern=r"^\w[\w\u0300-\u036f .-]{0,63}\Z",
        description="up to 64 letters, digits, spaces, dots, hyphens and underscores",
    ),
]
_Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,1024}\Z", description="one line of text")]
_Topic = Annotated[
    str, Meta(pattern=r"^[^+#\x00-\x1f]{1,256}\Z", description="an MQTT topic without + or #")
]
_Kohm = Annotated[float, Meta(ge=0.1, le=500)]
_Sensor = Annotated[
    str,
    Meta(
        pattern=r"^[a-z][a-z0-9]{0,23}_[0-9]{1,3}\Z",
        description="a sensor's type and a number, such as mq4_1",
    ),
]
Unit = Literal["v", "mv", "adc10", "adc12", "adc14", "adc16", "esp32", "kohm", "ohm"]
UNUSED_HEATER = (
    "sensors.heater is not for gaswatch's sketch, which tells its own heater. Remove it, and use "
    "gaswatch flash --heater cycled. For a sketch of your own, set serial.format to text"
)
_TEXT_BAUD_RATE = 9600  # That of nearly every example sketch.


class SerialConfig(Struct, frozen=True):
    port: _Text = AUTO_PORT
    baud: Annotated[int, Meta(ge=50, le=4_000_000)] | None = None
    format: Literal["gaswatch", "text"] = "gaswatch"

    def __post_init__(self) -> None:
        if self.port.lower() == AUTO_PORT:
            force_setattr(self, "port", AUTO_PORT)

    @property
    def baud_rate(self) -> int:
        return self.baud or (_TEXT_BAUD_RATE if self.format == "text" else BAUD_RATE)


class MqttConfig(Struct, frozen=True):
    host: Annotated[
        str, Meta(pattern=r"^[\w.:%-]{1,253}\Z", description="a host name or address alone")
    ] = "localhost"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: _Text | None = None
    password_file: _Text | None = None
    tls: bool = False
    ca_file: _Text | None = None
    cert_file: _Text | None = None
    key_file: _Text | None = None
    protocol: Literal["5", "3.1.1"] = "5"

    def __post_init__(self) -> None:
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if self.host.count(":") == 1:
            raise ValueError(f"host {self.host!r} holds a port; give that as port")

    @property
    def encrypted(self) -> bool:
        """A certificate says that TLS is wanted; ignoring it would send the password in clear."""
        return self.tls or bool(self.ca_file or self.cert_file)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.encrypted else 1883)

    @property
    def login(self) -> tuple[str | None, str | None]:
        """The user and the password file. A broker that gaswatch set up needs neither."""
        is_local = self.address in [(it, 1883) for it in ("localhost", "127.0.0.1", BUNDLED_BROKER)]
        files = OPEN_BROKER_SETTINGS, OPEN_BROKER_PASSWORD
        if is_local and not self.username and all(os.access(it, os.R_OK) for it in files):
            return OPEN_BROKER_USER, str(OPEN_BROKER_PASSWORD)
        return self.username, self.password_file


class InputConfig(Struct, frozen=True):
    """Where one sensor's value is found."""

    place: (
        Annotated[
            str,
            Meta(
                pattern=r"^(?!-?0+\Z|-[0-9])[^\x00-\x1f]{1,128}\Z",
                description="a position counted from 1, a pin such as A0, or a label",
            ),
        ]
        | None
    ) = field(default=None, name="from")
    topic: _Topic | None = None
    file: _Text | None = None
    unit: Unit | None = None
    scale: Annotated[float, Meta(ge=0.001, le=1000)] = 1
    adc_v: Annotated[float, Meta(ge=0.1, le=24)] | None = None
    sender: _Text | None = None
    online_topic: _Topic | None = None

    def __post_init__(self) -> None:
        if self.topic and self.file:
            raise ValueError("it has both a topic and a file. Keep one of them")
        if self.online_topic and self.topic in (None, self.online_topic):
            raise ValueError("online_topic needs another topic beside it, for the readings")

    def selector(self, name: str) -> int | str:
        """A position from 1, or a label. It is empty for the only number of a topic or a file."""
        if self.place is None:
            return "" if self.topic or self.file else name
        return int(self.place) if self.place.isdecimal() else self.place.lower()


class SensorsConfig(Struct, frozen=True):
    load_kohm: _Kohm = DEFAULT_LOAD_KOHM
    load_kohm_of: dict[_Sensor, _Kohm] = {}
    fuel: Fuel | None = None
    """`Config` fills it in."""
    maker: Maker | None = None
    heater: Heater = "constant"
    """`cycled` if another sketch or a node sends only the end of each cool phase."""
    supply_v: Annotated[float, Meta(ge=1, le=24)] = NOMINAL_SUPPLY_V
    interval_s: Annotated[float, Meta(gt=0, le=3600)] | None = None
    inputs: dict[_Sensor, InputConfig] = {}

    def __post_init__(self) -> None:
        if len(self.inputs) > MAX_INPUTS:
            raise ValueError(f"inputs has more than {MAX_INPUTS} sensors; use a second config")
        taken: dict[object, str] = {}
        for name, it in self.inputs.items():
            value = it.topic, it.file, it.sender, it.selector(name)
            if (other := taken.setdefault(value, name)) != name:
                raise ValueError(
                    f"{other} and {name} read the same value; correct `from`, topic or file"
                )

    @property
    def topics(self) -> set[str]:
        return {it.topic for it in self.inputs.values() if it.topic} | self.online_topics

    @property
    def online_topics(self) -> set[str]:
        return {it.online_topic for it in self.inputs.values() if it.online_topic}

    @property
    def has_topics_or_files(self) -> bool:
        return any(it.topic or it.file for it in self.inputs.values())

    def load_of(self, name: str) -> float:
        return self.load_kohm_of.get(name, self.load_kohm)

    def applied_to(self, layout: Layout) -> Layout:
        """The layout of a board or a recording, with what only the config knows."""
        if self.heater == "cycled":
            layout = sending_cool_phase(layout)
        return dataclasses.replace(layout, fuel=self.fuel or layout.fuel, maker=self.maker)


class ClimateConfig(Struct, frozen=True):
    temperature_topic: _Topic | None = None
    temperature_key: _Text = "temperature"
    humidity_topic: _Topic | None = None
    humidity_key: _Text = "humidity"
    max_age_s: Annotated[float, Meta(gt=0, le=86400)] = 900
    temperature_file: _Text | None = None
    humidity_file: _Text | None = None

    def __post_init__(self) -> None:
        for name in ("temperature", "humidity"):
            if getattr(self, f"{name}_topic") and getattr(self, f"{name}_file"):
                raise ValueError(f"it has both {name}_topic and {name}_file. Keep one of them")

    @property
    def topics(self) -> set[str]:
        return {topic for topic in (self.temperature_topic, self.humidity_topic) if topic}


class BuzzerConfig(Struct, frozen=True):
    gpio: Annotated[int, Meta(ge=0, le=27)] | None = None


class HomeAssistantConfig(Struct, frozen=True):
    discovery: bool = True
    prefix: _Topic = "homeassistant"


class GasTestConfig(Struct, frozen=True):
    every_days: Annotated[float, Meta(gt=0, le=3650)] = 180


class NotifyConfig(Struct, frozen=True):
    urls: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^\w+://[^\x00-\x1f]{0,2048}\Z")], ...],
        Meta(description="a list of Apprise URLs, such as [ntfy://HOST/TOPIC]"),
    ] = ()
    urls_file: _Text | None = None
    heartbeat_url: (
        Annotated[str, Meta(pattern=r"^https?://\S{1,2048}\Z", description="an http or https URL")]
        | None
    ) = None
    repeat_s: Annotated[float, Meta(ge=1, le=3600)] = 300


class Config(Struct, frozen=True):
    name: Name = field(default_factory=socket.gethostname)
    serial: SerialConfig = SerialConfig()
    mqtt: MqttConfig = MqttConfig()
    state_dir: _Text | None = None
    model: _Text | None = None
    sensors: SensorsConfig = field(default_factory=SensorsConfig)
    alarms: Settings = field(default_factory=Settings)
    climate: ClimateConfig = ClimateConfig()
    home_assistant: HomeAssistantConfig = HomeAssistantConfig()
    notify: NotifyConfig = NotifyConfig()
    gas_test: GasTestConfig = GasTestConfig()
    buzzer: BuzzerConfig = BuzzerConfig()

    def __post_init__(self) -> None:
        self._choose_fuel()
        for name, it in self.sensors.inputs.items():
            if problem := self._input_problem(it):
                raise ValueError(f"sensors.inputs.{name} {problem}")
        # A config with no inputs may be meant for the replay of another board's log.
        if self.sensors.inputs and self.ignores_heater:
            raise ValueError(UNUSED_HEATER)

    def _input_problem(self, it: InputConfig) -> str | None:
        if it.file and not it.place and it.file.endswith(("_raw", "_input")):
            return None  # The kernel gives its scale.
        if it.topic or it.file or self.serial.format == "text":
            units = "adc10 for an Arduino's analogRead, or v for volts"
            return None if it.unit else f"needs a unit, such as {units}"
        if self.sensors.has_topics_or_files:
            return (
                "has no topic or file, though others have. Give it one, or set serial.format to "
                "text. A board with gaswatch's sketch needs a config of its own"
            )
        if it.scale != 1 or it.adc_v or it.unit not in (None, "adc10"):
            return (
                "has a unit, scale or adc_v that gaswatch's sketch has no use for. Remove it or, "
                "for a sketch of your own, set serial.format to text"
            )
        return None

    def _choose_fuel(self) -> None:
        """Whoever gives thresholds for LPG means to watch for it."""
        if self.sensors.fuel is None:
            given = self.fuels_with_thresholds
            if len(given) > 1 and self.model is None:
                raise ValueError(
                    "alarms has both ch4 and lpg, and the sensors cannot tell them apart. "
                    "Set sensors.fuel to the one that you use"
                )
            fuel = given[0] if len(given) == 1 else METHANE
            force_setattr(self, "sensors", replace(self.sensors, fuel=fuel))

    @property
    def fuels_with_thresholds(self) -> list[str]:
        """Those whose section is in the file, even if it only repeats the defaults."""
        unset = Settings()
        return [gas for gas in FUELS if self.alarms.of(gas) is not unset.of(gas)]

    @property
    def uses_our_sketch(self) -> bool:
        return self.serial.format == "gaswatch" and not self.sensors.has_topics_or_files

    @property
    def ignores_heater(self) -> bool:
        return self.sensors.heater == "cycled" and self.uses_our_sketch

    @property
    def board_sensors(self) -> SensorsConfig:
        """`sensors` as they apply to this config's own board."""
        return replace(self.sensors, heater="constant") if self.ignores_heater else self.sensors

    @property
    def uses_serial_port(self) -> bool:
        inputs = self.sensors.inputs
        return not inputs or any(not (it.topic or it.file) for it in inputs.values())

    @property
    def state_path(self) -> Path:
        return Path(self.state_dir) if self.state_dir else STATE_ROOT / self.name


PATH_KEYS = (
    *("state_dir", "model", "password_file", "ca_file", "cert_file", "key_file", "urls_file"),
    *("file", "temperature_file", "humidity_file"),
)


def load_config(path: Path) -> Config:
    """A relative path in the file is relative to the file."""
    return read_typed_yaml(path, Config, PATH_KEYS)


def installed_configs() -> list[Path]:
    return sorted(CONFIG_DIR.glob("*.yaml"))


def find_config(path: Path | None) -> Path:
    """`path`, or else the machine's only installed config."""
    if path:
        return path
    found = installed_configs()
    if len(found) != 1:
        listing = ", ".join(config.name for config in found) or "no config"
        raise UserError(f"{CONFIG_DIR} holds {listing}. Name one with --config FILE.")
    return found[0]
