"""Folders laid out as the kernel's IIO drivers lay out theirs."""

import shutil

ADS1115 = {"name": "ads1015", "in_voltage0_raw": 8000, "in_voltage0_scale": "0.125000000"}
DHT22 = {"name": "dht11@4", "in_temp_input": 21500, "in_humidityrelative_input": 48200}


def iio_device(root, number, **files):
    """Makes it, or changes it. A file that is None fails to be read, as a driver's may."""
    folder = root / f"iio:device{number}"
    folder.mkdir(exist_ok=True)
    for name, value in files.items():
        if value is None:
            (folder / "new").symlink_to("/proc/self/mem")  # Its first byte gives EIO.
        else:
            (folder / "new").write_text(f"{value}\n")
        (folder / "new").replace(folder / name)
    return folder


class Sysfs:
    """A /sys in which each chip has its place on a bus, and links lead to it as the kernel's do."""

    def __init__(self, root):
        self.root = root
        self.listing = root / "bus/iio/devices"

    def boot(self, chips, absent=()):
        """Numbers the chips in their order. Each is a place, such as i2c/1-0048, and its files.

        `absent` has the place and the name of each chip that is declared and does not answer.
        """
        shutil.rmtree(self.root, ignore_errors=True)
        self.listing.mkdir(parents=True)
        for number, (place, files) in enumerate(chips.items()):
            chip = self.declare(place, files["name"])
            (chip / "driver").mkdir()
            folder = iio_device(chip, number, **files)
            (folder / "subsystem").symlink_to(self.listing.parent)
            (self.listing / folder.name).symlink_to(folder)
        for place, name in dict(absent).items():
            self.declare(place, name)

    def declare(self, place, name):
        chip = self.root / "devices/platform/soc" / place
        chip.mkdir(parents=True)
        (chip / "modalias").write_text(f"of:N{name}T(null)Cmaker,{name}\n")
        link = self.on_bus(place)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(chip)
        (chip / "subsystem").symlink_to(link.parent.parent)
        return chip

    def on_bus(self, place):
        bus, address = place.split("/")
        return self.root / "bus" / bus / "devices" / address
