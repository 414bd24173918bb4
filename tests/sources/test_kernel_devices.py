"""A chip is found after the kernel has numbered it anew, and no other chip stands in for it."""

import re
from itertools import permutations
from pathlib import Path

import pytest

from gaswatch.errors import UserError
from gaswatch.setup import kernel_adcs
from gaswatch.sources.kernel_devices import advice, identity
from gaswatch.sources.kernel_files import adc_of, measure, read_number, read_text
from tests.support.kernel import ADS1115, DHT22, Sysfs

RAW, TEMPERATURE = "in_voltage0_raw", "in_temp_input"
ADC, OTHER_ADC = "i2c/1-0048", "i2c/1-0049"
THERMOMETER, OTHER_THERMOMETER = "platform/dht11@4", "i2c/1-0076"
HYGROMETER_WITH_VOLTS, THERMOMETER_WITH_VOLTS = "i2c/1-0040", "i2c/1-0020"
CHIPS = {
    ADC: ADS1115,
    OTHER_ADC: ADS1115 | {RAW: 16000},
    THERMOMETER: DHT22,
    OTHER_THERMOMETER: DHT22 | {"name": "bme280", TEMPERATURE: 5000},
    HYGROMETER_WITH_VOLTS: DHT22 | {"name": "damp", RAW: 3000, "in_voltage_scale": 1},
    THERMOMETER_WITH_VOLTS: {"name": "warm", TEMPERATURE: 50000, RAW: 3000, "in_voltage_scale": 1},
}


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    sysfs = Sysfs(tmp_path / "sys")
    monkeypatch.setattr(kernel_adcs, "IIO_DEVICES", sysfs.listing)
    return sysfs


def chips(*places):
    return {place: CHIPS[place] for place in places}


def test_what_setup_writes_finds_each_chip_in_any_order(sysfs):
    places = (THERMOMETER, ADC, OTHER_ADC, OTHER_THERMOMETER)
    sysfs.boot(chips(*places))
    first, second = map(kernel_adcs.adc_in, kernel_adcs.folders())
    files = [device.readings[0].where["file"] for device in (first, second)]
    assert files[0] == f"{sysfs.on_bus(ADC)}/iio:device*/{RAW}"
    files += first.climate.values()
    for order in permutations(places):
        sysfs.boot(chips(*order))
        assert [measure(Path(file)).value for file in files] == [1, 2, 21.5, 48.2]


def test_setup_does_not_offer_a_hygrometer_as_an_adc(sysfs):
    sysfs.boot(chips(HYGROMETER_WITH_VOLTS, ADC))
    assert kernel_adcs.folders() == [sysfs.listing / "iio:device1"]


@pytest.mark.parametrize("folder", ["iio:device*", "iio:device1"])
def test_a_path_by_bus_follows_its_own_chip_and_no_other(sysfs, folder):
    path = sysfs.on_bus(ADC) / folder / RAW
    sysfs.boot(chips(ADC, OTHER_ADC))
    assert (measure(path).value, read_text(path), adc_of(path).counts) == (1, "8000", 32768)
    sysfs.boot(chips(THERMOMETER, OTHER_ADC), absent={ADC: "ads1115"})
    with pytest.raises(UserError, match=r"1-0048.*cannot be read.*wires"):
        measure(path)


@pytest.mark.parametrize(
    ("present", "absent"),
    [
        ([THERMOMETER, ADC], {}),
        ([ADC, THERMOMETER], {}),
        ([ADC], {}),
        ([ADC], {OTHER_THERMOMETER: "bme280"}),
        ([ADC, HYGROMETER_WITH_VOLTS], {}),
    ],
)
def test_a_number_alone_finds_the_only_adc(sysfs, present, absent):
    sysfs.boot(chips(*present), absent)
    assert measure(sysfs.listing / "iio:device1" / RAW).value == 1


@pytest.mark.parametrize("present", [[THERMOMETER], [THERMOMETER, ADC], [HYGROMETER_WITH_VOLTS]])
def test_a_number_alone_finds_the_only_thermometer(sysfs, present):
    sysfs.boot(chips(*present), absent={OTHER_ADC: "ads1115"})
    assert measure(sysfs.listing / "iio:device1" / TEMPERATURE).value == 21.5


@pytest.mark.parametrize(
    ("name", "present", "absent", "cause"),
    [
        (RAW, [OTHER_ADC], {ADC: "ads1115"}, "1-0048, which did not answer"),
        (RAW, [HYGROMETER_WITH_VOLTS], {}, "a thermometer's, and the ADC is not there"),
        (RAW, [THERMOMETER_WITH_VOLTS], {}, "could be an ADC or a thermometer"),
        (RAW, [THERMOMETER], {}, "dtoverlay"),
        (TEMPERATURE, [THERMOMETER], {OTHER_THERMOMETER: "bme280"}, "did not answer"),
        (TEMPERATURE, [THERMOMETER_WITH_VOLTS], {}, "could be an ADC or a thermometer"),
    ],
)
@pytest.mark.parametrize("read", [measure, read_text, read_number])
def test_a_number_that_may_be_another_chips_is_not_read(sysfs, read, name, present, absent, cause):
    sysfs.boot(chips(*present), absent)
    with pytest.raises(UserError, match=cause):
        read(sysfs.listing / "iio:device0" / name)


def test_among_two_adcs_a_number_is_followed_and_the_lasting_path_is_advised(sysfs):
    sysfs.boot(chips(ADC, OTHER_ADC))
    path = sysfs.listing / "iio:device1" / RAW
    (advised,) = re.findall(r"\S+\*/\w+", advice(path))
    assert measure(path).value == 2
    sysfs.boot(chips(OTHER_ADC, ADC))
    assert (measure(Path(advised)).value, advice(Path(advised))) == (2, None)


def offered_instead_of(path):
    with pytest.raises(UserError) as refusal:
        measure(path)
    return map(Path, re.findall(r"\S+\*/\w+", str(refusal.value)))


def test_the_paths_that_the_refusal_offers_can_be_read(sysfs):
    sysfs.boot(chips(ADC, THERMOMETER_WITH_VOLTS))
    offered = offered_instead_of(sysfs.listing / "iio:device2" / RAW)
    assert [measure(path).value for path in offered] == [1, 3]


def test_a_hwmon_thermometer_is_not_mixed_up_with_the_processors(sysfs):
    (listing := sysfs.root / "class/hwmon").mkdir(parents=True)
    for number, (place, value) in enumerate({"platform/cpu": 55000, "i2c/1-0044": 21500}.items()):
        folder = sysfs.declare(place, "any") / f"hwmon/hwmon{number}"
        folder.mkdir(parents=True)
        (folder / "temp1_input").write_text(f"{value}\n")
        (listing / folder.name).symlink_to(folder)
    _, room = offered_instead_of(listing / "hwmon2/temp1_input")
    folder.rename(folder.with_name("hwmon7"))
    assert measure(room).value == 21.5


def test_all_the_paths_to_one_file_have_one_identity(sysfs):
    sysfs.boot(chips(ADC, THERMOMETER))
    lasting = str(sysfs.on_bus(ADC) / "iio:device*" / RAW)
    for folder in (sysfs.listing, sysfs.on_bus(ADC)):
        assert identity(str(folder / "iio:device1" / RAW)) == lasting
    for other in (lasting, lasting.replace("1-0048", "1-0049"), "/run/co", ""):
        assert identity(other) == other
