"""The real gpiozero opens a pin through a stand-in for lgpio. No test touches a real pin."""

import sys
from importlib import import_module
from unittest.mock import Mock

import pytest
from gpiozero import Device
from gpiozero.pins import local, native
from gpiozero.pins.mock import MockFactory

from gaswatch.errors import UserError
from gaswatch.service import output_pin as module
from gaswatch.service.output_pin import output_pin
from tests.support.lgpio import Lgpio

PI_3, PI_4, PI_5 = 0xA02082, 0xC03111, 0xD04170
NOT_THE_HEADER = "gpio-brcmstb@107d508500"


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Gives a function that makes this machine seem a Pi with those chips."""
    lgpio = Lgpio()
    monkeypatch.setitem(sys.modules, "lgpio", lgpio)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    monkeypatch.setattr(Device, "pin_factory", None)
    monkeypatch.setattr(module, "DEVICES", tmp_path)
    monkeypatch.setattr(native, "NativeFactory", Mock(side_effect=OSError("no /dev/gpiomem")))

    def pi(revision, labels):
        monkeypatch.setattr(local, "get_pi_revision", lambda: revision)
        lgpio.labels = labels
        for number in labels:
            (tmp_path / f"gpiochip{number}").touch()
        return lgpio

    yield pi
    if Device.pin_factory:
        Device.pin_factory.close()
    sys.modules.pop("gpiozero.pins.lgpio", None)  # It holds on to this test's stand-in.


def refusal():
    with pytest.raises(UserError) as error, output_pin(18, "the fan"):
        pass
    return str(error.value)


@pytest.mark.parametrize(
    ("revision", "labels", "chip"),
    [
        (PI_3, {0: "pinctrl-bcm2835", 1: "brcmvirt-gpio"}, 0),
        (PI_4, {0: "raspberrypi-exp-gpio", 1: "pinctrl-bcm2711"}, 1),
        (PI_5, {0: NOT_THE_HEADER, 4: "pinctrl-rp1"}, 4),
        (PI_5, {0: "pinctrl-rp1", 10: NOT_THE_HEADER}, 0),
        (PI_5, {0: NOT_THE_HEADER, 4: NOT_THE_HEADER, 11: None, 15: "pinctrl-rp1"}, 15),
    ],
)
def test_the_pin_is_on_the_chip_with_the_headers_label(pi, revision, labels, chip):
    lgpio = pi(revision, labels)
    with output_pin(18, "the fan") as fan, output_pin(23, "the valve"):
        fan.value = True
        assert lgpio.levels == {(chip, 18): True, (chip, 23): False}
        assert list(lgpio.open_chips.values()) == [chip]
    assert lgpio.levels == {}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({}, "has no gpiochip"),
        ({0: NOT_THE_HEADER}, f"gpiochip0 is {NOT_THE_HEADER}"),
        ({15: None}, "gpiochip15 gives can not open gpiochip"),
    ],
)
def test_without_that_chip_each_cause_is_shown_and_the_next_try_may_work(pi, labels, cause):
    lgpio = pi(PI_5, labels)
    said = refusal()
    assert said.startswith("GPIO 18 cannot be used for the fan")
    assert cause in said
    assert "no /dev/gpiomem" in said
    assert not lgpio.open_chips
    pi(PI_5, {15: "pinctrl-rp1"})
    with output_pin(18, "the fan"):
        assert lgpio.levels == {(15, 18): False}


def test_a_pin_that_another_program_has_is_reported_in_the_librarys_words(pi):
    pi(PI_5, {15: "pinctrl-rp1"}).busy.add(18)
    assert "(GPIO busy)" in refusal()


def test_a_gpiozero_that_ignores_the_chip_drives_no_pin(pi, monkeypatch):
    lgpio = pi(PI_5, {4: NOT_THE_HEADER, 15: "pinctrl-rp1"})
    pins = import_module("gpiozero.pins.lgpio")
    factory = pins.LGPIOFactory
    monkeypatch.setattr(pins, "LGPIOFactory", lambda _chip: factory(4))
    assert "too old to open gpiochip15" in refusal()
    assert not lgpio.open_chips


def test_without_lgpio_a_pi_4_uses_gpiozeros_own_driver(pi, monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", None)
    monkeypatch.setattr(native, "NativeFactory", lambda: MockFactory(f"{PI_4:x}"))
    with output_pin(18, "the fan") as fan:
        fan.value = True
        assert Device.pin_factory.pin(18).state


def test_without_lgpio_a_pi_5_is_refused(pi, monkeypatch):
    monkeypatch.setitem(sys.modules, "lgpio", None)
    monkeypatch.setattr(native, "NativeFactory", lambda: MockFactory(f"{PI_5:x}"))
    assert "BCM2712 cannot be driven" in refusal()
