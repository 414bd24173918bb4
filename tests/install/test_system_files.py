"""The units, the udev rule and the example config, each given to what will read it."""

import re
import subprocess

import msgspec
import pytest
import yaml

from gaswatch.config.schema import Config, load_config
from gaswatch.install.templates import config_text, packaged
from gaswatch.sources.ports import USB_VENDORS
from tests.support.processes import GASWATCH

UNITS = ["gaswatch@.service", "gaswatch-web.service", "gaswatch-notify.service"]
COMMAND = "/opt/gaswatch/current/bin/gaswatch"


def analyse(*words):
    return subprocess.run(["systemd-analyze", *words], capture_output=True, text=True)


def instance_of(unit, folder):
    """With a command that exists here, since `verify` looks for it."""
    (folder / unit).write_text(packaged(unit).replace(COMMAND, GASWATCH[0]))
    return folder / unit.replace("@", "@lab")


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_verifies_the_unit(tmp_path, unit):
    result = analyse("verify", instance_of(unit, tmp_path))
    assert result.returncode == 0
    assert "gaswatch" not in result.stderr


@pytest.mark.parametrize("unit", UNITS)
def test_its_exposure_is_low(tmp_path, unit):
    result = analyse("security", "--offline=true", instance_of(unit, tmp_path))
    assert float(re.search(r"exposure level for .*: (\S+)", result.stdout)[1]) <= 2.5


def test_the_sandbox_leaves_serial_and_pin_access():
    lines = packaged("gaswatch@.service").splitlines()
    needed = [
        "DeviceAllow=char-ttyACM rw",
        "DeviceAllow=char-ttyUSB rw",
        "DeviceAllow=char-gpiochip rw",
        "SupplementaryGroups=dialout",
    ]
    assert set(needed) <= set(lines)
    assert not any(line.startswith(("PrivateDevices", "PrivateUsers")) for line in lines)


def keys_of(tree, prefix=""):
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from keys_of(value, f"{prefix}{key}.")
        elif key != "others":
            yield prefix + key


def test_the_example_config_shows_every_key_with_its_default(tmp_path):
    uncommented = re.sub(r"(?m)^( *)#(\w+:)", r"\1\2", packaged("example.yaml"))
    shown, defaults = yaml.safe_load(uncommented), msgspec.to_builtins(Config())
    assert sorted(keys_of(shown)) == sorted(keys_of(defaults))
    for text in (uncommented, packaged("example.yaml")):
        (tmp_path / "config.yaml").write_text(text)
        assert load_config(tmp_path / "config.yaml") == Config()


def test_what_is_written_into_a_config_stays_text(tmp_path):
    user = 'a: "b" #c \\ é'
    settings = {"name": "01", "mqtt.username": user, "mqtt.port": 1885, "mqtt.tls": True}
    (tmp_path / "config.yaml").write_text(config_text(settings))
    config = load_config(tmp_path / "config.yaml")
    assert (config.name, config.mqtt.username, config.mqtt.port) == ("01", user, 1885)
    assert (config.mqtt.tls, config.serial.port) == (True, "auto")


def test_a_setting_takes_the_place_of_its_commented_line():
    expected = packaged("example.yaml").replace("#name:", 'name: "lab"')
    expected = expected.replace("#port:\n", "port: 1885\n").replace("#tls: false", "tls: true")
    assert config_text({"name": "lab", "mqtt.port": 1885, "mqtt.tls": True}) == expected


def udev_verdict(folder, subsystem, **properties):
    """udev's own run of the rule alone, on a made-up device in a private mount namespace."""
    device = folder / "sys/devices/ttyUSB0"
    for path in (device, folder / f"sys/class/{subsystem}", folder / "rules"):
        path.mkdir(parents=True)
    (device / "subsystem").symlink_to(f"../../class/{subsystem}")
    properties |= {"MAJOR": 188, "MINOR": 0, "DEVNAME": "ttyUSB0"}
    (device / "uevent").write_text("".join(f"{key}={it}\n" for key, it in properties.items()))
    (folder / "rules/99-gaswatch.rules").write_text(packaged("99-gaswatch.rules"))
    script = """
        mount --bind sys /sys; mount --bind rules /usr/lib/udev/rules.d
        for hidden in /etc/udev /run /dev; do mount -t tmpfs none $hidden; done
        SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test /sys/devices/ttyUSB0
    """
    command = ["unshare", "--mount", "--map-root-user", "sh", "-ec", script]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return dict(re.findall(r"(?m)^(\w+)=(.*)", result.stdout))


@pytest.mark.parametrize(
    ("vendor", "product", "serial", "ours"),
    [
        ("2341", "0043", "Arduino__www.arduino.cc__0043_7573", True),
        ("1a86", "7523", "1a86_USB_Serial", True),
        ("0403", "6001", "FTDI_FT232R_USB_UART_A5028", True),
        ("10c4", "ea60", "Silicon_Labs_CP2102_USB_to_UART_Bridge_Controller_0001", True),
        ("10c4", "ea60", "ITead_Sonoff_Zigbee_3.0_USB_Dongle_Plus_1c", False),
        ("10c4", "ea60", "Nabu_Casa_SkyConnect_v1.0_9e", False),
        ("1a86", "55d4", "1a86_USB_Single_Serial_5434", False),
        ("12d1", "1506", "HUAWEI_Mobile", False),
    ],
)
def test_udev_links_boards_and_no_other_adapter(tmp_path, vendor, product, serial, ours):
    found = udev_verdict(
        tmp_path, "tty", ID_VENDOR_ID=vendor, ID_MODEL_ID=product, ID_SERIAL=serial
    )
    assert (found.get("DEVLINKS") == "/dev/gaswatch") == ours
    assert (found.get("ID_MM_DEVICE_IGNORE") == "1") == ours


@pytest.mark.parametrize(("product", "started"), [("1a86/7523/264", False), ("904/2000/1", True)])
def test_udev_keeps_brltty_off_a_ch340_alone(tmp_path, product, started):
    asked = {"BRLTTY_BRAILLE_DRIVER": "bm", "SYSTEMD_WANTS": "brltty-udev.service"}
    found = udev_verdict(tmp_path, "usb", PRODUCT=product, **asked)
    assert bool(found.get("SYSTEMD_WANTS")) == started


def test_udev_and_the_daemon_know_the_same_vendors():
    listed = re.findall(r'ID_VENDOR_ID}=="(.*?)"', packaged("99-gaswatch.rules"))
    assert {int(vendor, 16) for vendor in "|".join(listed).split("|")} == set(USB_VENDORS)
