"""With no terminal, on a machine under a temporary root whose services are stand-ins."""
# ruff: noqa: F811

import os
import stat

import pytest

from gaswatch.cli import install, main, setup
from gaswatch.config.schema import MqttConfig, load_config
from gaswatch.install import installation
from gaswatch.install.host import Host
from gaswatch.install.options import InstallOptions
from gaswatch.setup import folder, interview, prompts, search
from gaswatch.sources import ports
from gaswatch.store import port_file
from tests.install.test_install import commands, contents, root  # noqa: F401
from tests.notify.conftest import web  # noqa: F401
from tests.service.test_lifecycle import secured  # noqa: F401
from tests.sources.test_other_boards import node
from tests.support.mosquitto import Mosquitto, Subscriber, free_port
from tests.support.text_board import TextBoard

TOPIC = "shed/sensor/mq2/state"
NODE = {"--topic": TOPIC, "--board": "esp32", "--sensors": "mq2,lpg"}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    messages = {TOPIC: "0.5", "attic/sensor/mq2/state": "0.142", "words": "on"}
    messages["hall/sensor/battery/state"] = "3.9"
    with (
        Mosquitto(tmp_path_factory.mktemp("broker")) as broker,
        Subscriber(broker.port, "nothing") as client,
        node(client, messages),
    ):
        yield f"127.0.0.1:{broker.port}"


@pytest.fixture
def etc(root, commands, monkeypatch):
    (root / "etc/gaswatch").mkdir(parents=True)
    monkeypatch.setattr(setup, "Host", lambda *_, live: Host(root, live))
    monkeypatch.setattr(install, "obstacle", lambda: None)
    monkeypatch.setattr(ports, "usb_ports", list)
    monkeypatch.setattr("gaswatch.doctor.collector.READINGS", 1)  # Each takes a second.
    return root / "etc/gaswatch"


@pytest.fixture
def set_up(etc, address):
    """A flag's value is True if it takes none, and None to leave it out."""

    def run(changes=()):
        usual = {"--broker": address, **NODE, "--no-notify": True, "--no-service": True}
        flags = {flag: it for flag, it in (usual | dict(changes)).items() if it is not None}
        return main(
            ["setup", *(flag if it is True else f"{flag}={it}" for flag, it in flags.items())]
        )

    return run


@pytest.fixture
def phone(web, tmp_path):
    (tmp_path / "urls").write_text(f"json://{web.address}/s3cret\n")
    return {"--no-notify": None, "--notify-urls-file": tmp_path / "urls"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        *(({flag: None}, flag) for flag in ("--broker", "--board", "--sensors")),
        ({"--no-notify": None}, "--notify-urls-file"),
        ({"--no-service": None}, "--service"),
        ({"--broker": "me@127.0.0.1"}, "--password-file"),
        ({"--broker": "me:s3cret@127.0.0.1"}, "leave the password out"),
        ({"--board": "uno"}, "one of esp32,"),
        ({"--scale": "1e6"}, "scale"),
        ({"--name": "../up"}, "cannot name"),
        ({"--redo": "shed"}, "no detector shed"),
        ({"--topic": "shed/#"}, "without + or #"),
        ({"--topic": "words", "--wait": 0.5}, "carries 'on'"),
        ({"--topic": None, "--port": "/dev/no such"}, "does not exist"),
        ({"--topic": None, "--adc": "/no such"}, "config.txt"),
    ],
)
def test_it_names_what_is_missing_or_wrong_and_writes_nothing(set_up, etc, capsys, changes, words):
    assert set_up(changes) == 2
    error = "".join(capsys.readouterr())
    assert words in error
    assert "s3cret" not in error
    assert list(etc.iterdir()) == []


def test_a_broker_may_have_its_own_authority_and_the_old_protocol(
    set_up, etc, secured, tmp_path, capsys
):
    def log_in(client):
        client.username_pw_set("pi", "s3cret")
        client.tls_set(tmp_path / "broker.pem")

    port = secured["port"]
    flags = {"--broker": f"mqtts://pi@127.0.0.1:{port}", "--password-file": tmp_path / "right"}
    assert set_up(flags) == 2
    assert "Check --ca-file" in capsys.readouterr().err
    with Subscriber(port, "nothing", prepare=log_in) as client, node(client, {TOPIC: "0.5"}):
        assert set_up(flags | {"--ca-file": tmp_path / "broker.pem", "--protocol": "3.1.1"}) == 0
    mqtt = load_config(etc / "shed.yaml").mqtt
    assert (mqtt.ca_file, mqtt.protocol) == (str(etc / "shed.ca.pem"), "3.1.1")


def test_it_installs_the_services_and_gives_them_the_secrets(
    set_up,
    etc,
    address,
    phone,
    commands,
    tmp_path,
    capsys,
):
    (tmp_path / "password").write_text("s3cret\r\n")
    login = {"--broker": f"me@{address}", "--password-file": tmp_path / "password"}
    assert set_up(phone | login | {"--no-service": None, "--service": True}) == 0
    done = commands.read_text()
    for unit in ("gaswatch@shed", "gaswatch-notify"):
        assert f"systemctl restart {unit}.service" in done
    assert "mosquitto" not in done
    assert "s3cret" not in str(capsys.readouterr()) + (etc / "shed.yaml").read_text()
    group = int((etc.parent / "group").read_text().partition("gaswatch:x:")[2].split(":")[0])
    for name in ("notify.urls", "shed.mqtt-password"):
        status = (etc / name).stat()
        expected = (0o640, group) if os.geteuid() == 0 else (0o600, os.getegid())
        assert (stat.S_IMODE(status.st_mode), status.st_gid) == expected


def test_a_url_that_takes_no_message_is_not_stored(set_up, etc, phone):
    phone["--notify-urls-file"].write_text(f"json://127.0.0.1:{free_port()}/s3cret\n")
    assert (set_up(phone), list(etc.iterdir())) == (2, [])


def test_clean_air_at_the_floor_of_an_esp32_fails_the_check(set_up, etc, capsys):
    assert set_up({"--topic": "attic/sensor/mq2/state"}) == 1
    assert "load resistor of 10 kΩ" in capsys.readouterr().out
    assert (etc / "attic.yaml").exists()


def test_a_second_run_takes_nothing_from_the_first(set_up, etc, address, capsys):
    assert set_up() == 0
    before = contents(etc)
    for changes, words in [
        ({"--wait": 0.5}, "no new board"),
        ({"--name": "shed"}, "--redo shed"),
        ({"--broker": address.replace("127.0.0.1", "localhost")}, "hears only one"),
    ]:
        assert set_up(changes) == 2
        assert words in capsys.readouterr().err
    assert contents(etc) == before


def test_a_script_gets_a_battery_for_a_sensor_only_by_naming_it(set_up, monkeypatch, capsys):
    monkeypatch.setattr(search, "NODE_TOPICS", ("hall/#",))
    assert set_up({"--topic": None, "--wait": 0.5}) == 2
    assert "give --topic" in capsys.readouterr().err
    assert set_up({"--topic": "hall/sensor/battery/state", "--board": "direct"}) == 0


def test_a_broker_with_too_many_topics_to_search_is_said_to_be(set_up, monkeypatch, capsys):
    monkeypatch.setattr(search, "_MOST_TOPICS", 2)
    monkeypatch.setattr(search, "_ALL_NODES_S", 0)
    assert set_up({"--topic": None}) == 2
    assert "too many to search" in capsys.readouterr().err


def test_redo_changes_the_board_and_keeps_the_rest(set_up, etc, address):
    host, port = address.split(":")
    kept = f"# Mine.\nname: Old shed\nmqtt: {{host: {host}, port: {port}}}\n"
    kept += "alarms:\n  lpg: {warning_ppm: 300}  # Low.\n"
    (etc / "old.yaml").write_text(f"{kept}serial: {{port: /dev/gone, format: text}}\n")
    (etc / "old.yaml").chmod(0o640)
    assert set_up({"--redo": "old", "--broker": None, "--scale": 2, "--load-kohm": 4.7}) == 0
    config = load_config(etc / "old.yaml")
    assert (config.sensors.inputs["mq2_1"].scale, config.sensors.load_kohm) == (2, 4.7)
    assert not config.uses_serial_port
    assert set(kept.splitlines()) <= set((etc / "old.yaml").read_text().splitlines())
    assert stat.S_IMODE((etc / "old.yaml").stat().st_mode) == 0o640


def test_a_folder_of_ones_own_holds_everything(set_up, phone, tmp_path):
    mine = {"--folder": tmp_path / "my gas", "--no-service": None}
    assert set_up(mine) == 0
    assert set_up(mine | phone | {"--topic": "attic/sensor/mq2/state", "--broker": None}) == 1
    place = setup.Host(live=True).path(tmp_path / "my gas")
    for name in ("shed", "attic"):
        config = load_config(place / f"{name}.yaml")
        assert (config.state_path.parent, config.notify.urls_file) == (
            place,
            f"{place}/notify.urls",
        )
    assert stat.S_IMODE((place / "notify.urls").stat().st_mode) == 0o600


def test_a_detector_that_searches_is_tied_to_its_board_before_another_comes(
    set_up, etc, address, tmp_path, monkeypatch, capsys
):
    host, port = address.split(":")
    (etc / "first.yaml").write_text(
        f"state_dir: {tmp_path}\nmqtt: {{host: {host}, port: {port}}}\n"
    )
    plugged = [
        ports.Port(str(tmp_path / f"tty{n}"), f"1:2:{it}@{n}") for n, it in enumerate(("A7", None))
    ]
    links = [tmp_path / name for name in ("by-id/first", "by-id/clone", "by-path/second")]
    for link, target in zip(links, ("tty0", "tty1", "tty1"), strict=True):
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(tmp_path / target)
    monkeypatch.setattr(ports, "usb_ports", lambda: plugged)
    monkeypatch.setattr(folder, "SERIAL_LINKS", tmp_path)
    second = {"--topic": None, "--port": plugged[1].path, "--board": "uno", "--name": "second"}
    with TextBoard(tmp_path / "tty1", "205\n", every_s=0.03):
        before = contents(etc)
        assert (set_up(second), contents(etc)) == (2, before)
        assert "--redo first" in capsys.readouterr().err
        port_file.save_device(tmp_path, plugged[0].usb_id)
        assert set_up(second) == 0
    found = [load_config(etc / f"{name}.yaml").serial.port for name in ("first", "second")]
    assert found == [str(links[0]), str(links[2])]


def test_with_no_broker_the_installer_brings_one_even_later(etc, root, commands, monkeypatch):
    monkeypatch.setattr(prompts, "text", lambda *_: "")
    monkeypatch.setattr(interview.Broker, "problem", lambda _: "cannot reach the broker")
    broker = interview.ask_broker()
    assert (broker.mqtt, broker.is_running) == (MqttConfig(), False)
    host = Host(root, live=True)
    folder.Folder(host, None, None).write("lab", {}, broker.mqtt, None, [])
    for _ in range(2):
        installation.Installation(host, InstallOptions()).carry_out(print)
    assert commands.read_text().count("apt-get install --yes mosquitto") == 1


def test_a_broker_is_opened_before_any_node_can_be_heard(set_up, etc, commands, monkeypatch):
    monkeypatch.setattr(search.Search, "run", lambda *_: ([], []))
    assert set_up({"--broker": None, "--open-broker": True}) == 2
    assert "systemctl restart mosquitto" in commands.read_text()
    assert [path.name for path in etc.iterdir()] == ["broker.password"]


@pytest.mark.parametrize(
    ("words", "installed", "leads"),
    [(["--open-dashboard"], False, True), ([], True, False), (["--name=lab"], False, False)],
)
def test_install_leads_a_newcomer_into_setup(etc, root, monkeypatch, words, installed, leads):
    started = []
    if installed:
        (etc / "lab.yaml").touch()
    monkeypatch.setattr(install, "Host", lambda *_, live: Host(root, live))
    monkeypatch.setattr(install, "_agreed", lambda *_: False)
    monkeypatch.setattr("os.execv", lambda _, command: started.append(command[4:]))
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    main(["install", *words])
    assert started == [["setup", *words]] * leads
