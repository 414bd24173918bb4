"""Other boards' logs, a broker for `setup` to search, and file inputs: as usual, and ten times."""

import json
import random
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from benchmarks.data_commands import measure
from benchmarks.footprint import cpu_ms
from tests.support.kernel import ADS1115, iio_device
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.processes import GASWATCH

ROWS_A_DAY, WATCHED_S = 8640, 30


def readings(rows):
    """A node's time and counts, every 10 s."""
    for row in range(rows):
        yield (
            (datetime(2026, 3, 1) + timedelta(seconds=10 * row)).isoformat(),
            random.randint(120, 124),
        )


def logs(folder, days):
    export, console, rows = folder / "export.csv", folder / "console.log", days * ROWS_A_DAY
    export.write_text(
        "entity_id,state,last_changed\n"
        + "".join(
            f"sensor.{name},{counts / 200},{when}.000Z\n"
            for name in ("mq4", "mq7")
            for when, counts in readings(rows)
        )
    )
    maps = "--map", "sensor.mq4=mq4_1_v", "--map", "sensor.mq7=mq7_1_v"
    measure("replay, Home Assistant's export", f"{2 * rows:,} lines", "replay", export, *maps)
    console.write_text(
        "".join(
            f"{when[11:]}.000 MQT: tele/node/{topic} = {json.dumps({'Time': when, **fields})}\n"
            for when, counts in readings(rows)
            for topic, fields in (("STATE", {"Heap": 25}), ("SENSOR", {"ANALOG": {"A0": counts}}))
        )
    )
    maps = "--map", "ANALOG.A0=mq2_1_adc10"
    measure("replay, Tasmota's console", f"{2 * rows:,} lines", "replay", console, *maps)


def search(folder, topics):
    with Mosquitto(folder) as broker, Subscriber(broker.port, "nothing") as publisher:
        for number in range(topics):
            publisher.publish(f"room{number}/sensor/temperature/state", 21.5, retain=True)
        publisher.publish("shed/sensor/mq2/state", 0.5, retain=True)
        began = time.perf_counter()
        answers = "--board=esp32", "--sensors=mq2,lpg", "--no-notify", "--no-service", "--wait=20"
        places = f"--broker=127.0.0.1:{broker.port}", f"--folder={folder}"
        command = [*GASWATCH, "setup", *answers, *places]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as setup:
            while setup.poll() is None:
                publisher.publish("shed/sensor/mq2/state", random.uniform(0.49, 0.51))
                time.sleep(2)
        assert (folder / "shed.yaml").exists()
        print(f"| setup | {topics:,} other topics | {time.perf_counter() - began:.0f} s |")


def files(folder, detectors):
    with Mosquitto(folder) as broker:
        configs = [folder / f"pi{number}.yaml" for number in range(detectors)]
        for number, path in enumerate(configs):
            (chip := folder / f"chip{number}").mkdir()
            file = iio_device(chip, number, **ADS1115) / "in_voltage0_raw"
            config = {
                "name": path.stem,
                "mqtt": {"host": "127.0.0.1", "port": broker.port},
                "state_dir": str(folder / path.stem),
                "sensors": {"inputs": {"mq2_1": {"file": str(file)}}},
            }
            path.write_text(yaml.safe_dump(config))
        command = [*GASWATCH, "run", "--config", *configs]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            time.sleep(5)
            before = cpu_ms(daemon)
            time.sleep(WATCHED_S)
            spent = (cpu_ms(daemon) - before) * 60 / WATCHED_S
            daemon.terminate()
        print(f"| run, with a file input each | {detectors} detectors | {spent:.0f} ms a minute |")


def main():
    random.seed(0)
    for job, usual in ((logs, 1), (search, 300), (files, 1)):
        for size in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as name:
                job(Path(name), size)


if __name__ == "__main__":
    main()
