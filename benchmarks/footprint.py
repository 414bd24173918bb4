"""The daemon beside mqtt-io (CPU, memory, start) and beside a bare relay (latency), in one run."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

from benchmarks.month import proc_number
from gaswatch.formats import wire
from gaswatch.simulation.air import Air
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.simulation.virtual_board import VirtualBoard, reading_for
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.processes import GASWATCH, DaemonProcess, LiveBoard
from tests.support.waiting import wait_until

STARTS, ALARMS = 9, 500

RELAY = """
import socket, sys, serial
from paho.mqtt.client import CallbackAPIVersion, Client
client = Client(CallbackAPIVersion.VERSION2)
client.connect("127.0.0.1", int(sys.argv[2]))
client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
client.loop_start()
port, pending = serial.Serial(sys.argv[1]), b""
while True:
    *lines, pending = (pending + port.read(max(port.in_waiting, 1))).split(b"\\n")
    for line in lines:
        client.publish("relay/lab/alarm/ch4", line, qos=1, retain=True)
"""


@contextmanager
def running(command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def new_folder(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def daemon_command(folder, broker, **settings):
    return [*GASWATCH, "run", "--config", DaemonProcess(folder, broker.port, **settings).config]


def mqtt_io_command(python, folder, broker, sensors=6):
    config = {
        "mqtt": {"host": "127.0.0.1", "port": broker.port, "topic_prefix": "peer"},
        "sensor_modules": [{"name": "mock", "module": "mock"}],
        "sensor_inputs": [
            {"name": f"s{n}", "module": "mock", "interval": 2} for n in range(sensors)
        ],
    }
    (folder / "peer.yaml").write_text(json.dumps(config))
    return [python, "-m", "mqtt_io", folder / "peer.yaml"]


def cpu_ms(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e6


def steady_state(stack, broker, peer, seconds):
    """Milliseconds of CPU a minute and resident MB: the peer, then clean air, then gas."""
    processes = [stack.enter_context(running(peer))]
    for name, ppm in (("clean", 0), ("gas", 3000)):
        folder = new_folder(stack)
        board = stack.enter_context(LiveBoard(folder, speed=30, lag_s=5))
        processes.append(stack.enter_context(running(daemon_command(folder, broker, name=name))))
        wait_until(lambda board=board: board.simulated.time_s > 20)
        board.release(ch4=ppm, co=ppm / 10)
        wait_until(lambda board=board: board.simulated.time_s > 200)
        board.port.speed = 1
    time.sleep(3)
    before = [cpu_ms(process) for process in processes]
    time.sleep(seconds)
    return [
        (
            (cpu_ms(process) - start) * 60 / seconds,
            proc_number(process.pid, "status", "VmRSS") / 1024,
        )
        for process, start in zip(processes, before, strict=True)
    ]


def start_s(subscriber, command, subtopic):
    subscriber.forget()
    started = time.monotonic()
    with running(command):
        return (
            wait_until(lambda: [it.at for it in subscriber.heard if it.topic.endswith(subtopic)])[0]
            - started
        )


def latencies_ms(folder, subscriber, command, prefix):
    """From the last byte of a frame that raises the alarm to its message at the subscriber."""
    board, sequence, found = SimulatedBoard(1, maker="hanwei", lag_s=1), iter(range(10**9)), []

    def send(ppm):
        line = wire.encode(reading_for(board.sample(Air({"ch4": ppm}), 20), next(sequence)))
        time.sleep(0.02)
        subscriber.forget()
        sent = time.monotonic()
        port._send(line)
        return sent

    with VirtualBoard(folder / "board", board.layout) as port, running(command):
        port._await_host()
        for _ in range(5):
            send(0)
        for _ in range(ALARMS):
            sent = send(3000)
            arrivals = wait_until(
                lambda: [it.at for it in subscriber.heard if it.topic == f"{prefix}/lab/alarm/ch4"]
            )
            found.append(1000 * (arrivals[0] - sent))
            send(3000)  # Or the detector would come to take these for spikes.
            for _ in range(5):  # To fall, and to stay down for long enough even after a glitch.
                send(0)
            port._listen(0)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default="build/mqtt-io/bin/python", help="has mqtt-io")
    parser.add_argument("--seconds", type=float, default=120)
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = new_folder(stack)
        broker = stack.enter_context(Mosquitto(folder))
        subscriber = stack.enter_context(Subscriber(broker.port))
        peer = mqtt_io_command(args.peer_python, folder, broker)
        with ExitStack() as inner:
            (peer_cpu, peer_mb), *ours = steady_state(inner, broker, peer, args.seconds)
        with LiveBoard(folder, speed=1):
            ours_command = daemon_command(folder, broker)
            starts = [
                (start_s(subscriber, peer, "sensor/s0"), start_s(subscriber, ours_command, "state"))
                for _ in range(STARTS)
            ]
        folder = new_folder(stack)
        relay = [sys.executable, "-c", RELAY, folder / "board", str(broker.port)]
        relay_ms = latencies_ms(folder, subscriber, relay, "relay")
        ours_ms = latencies_ms(folder, subscriber, daemon_command(folder, broker), "gaswatch")
    peer_start, our_start = map(median, zip(*starts, strict=True))
    relay_p99, our_p99 = (quantiles(it, n=100)[-1] for it in (relay_ms, ours_ms))
    rows = [
        ("CPU in clean air, ms a minute", peer_cpu, ours[0][0], 0.5 * peer_cpu),
        ("CPU in gas, ms a minute", peer_cpu, ours[1][0], 0.5 * peer_cpu),
        ("Resident memory, MB", peer_mb, max(mb for _, mb in ours), 1.4 * peer_mb),
        ("Start to first state, s", peer_start, our_start, 0.5 * peer_start),
        ("Frame to alarm, median ms", median(relay_ms), median(ours_ms), median(relay_ms) + 5),
        ("Frame to alarm, p99 ms", relay_p99, our_p99, relay_p99 + 5),
    ]
    print(f"{'':32}{'peer':>8}{'gaswatch':>10}{'ratio':>8}")
    for name, theirs, mine, limit in rows:
        print(f"{name:32}{theirs:8.2f}{mine:10.2f}{mine / theirs:8.2f}{'  OVER' * (mine > limit)}")
    return any(mine > limit for *_, mine, limit in rows)


if __name__ == "__main__":
    sys.exit(main())
