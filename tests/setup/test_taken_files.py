"""Setup knows an ADC's channel that a detector reads, however its config names the chip."""

from gaswatch.install.host import Host
from gaswatch.setup.folder import Folder
from gaswatch.setup.kernel_adcs import adc_in
from tests.support.kernel import ADS1115, Sysfs


def test_a_channel_that_is_named_by_an_old_number_is_taken(tmp_path):
    sysfs = Sysfs(tmp_path / "sys")
    sysfs.boot({"i2c/1-0048": ADS1115 | {"in_voltage1_raw": 10, "in_voltage1_scale": 0.125}})
    old = sysfs.listing / "iio:device1/in_voltage0_raw"
    (tmp_path / "shed.yaml").write_text(f"sensors: {{inputs: {{mq4_1: {{file: '{old}'}}}}}}")
    taken = Folder(Host(tmp_path.parents[-1], False), tmp_path, None).taken_inputs()
    readings = adc_in(sysfs.listing / "iio:device0").readings
    assert [(it.where["file"], "", "") in taken for it in readings] == [True, False]
