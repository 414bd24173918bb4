"""Breaks something around a live daemon, at random, each time that a simulated leak comes or goes.

Fails if an event is lost or out of order, if readings take over 5 s to return after a fault ends,
or if a silent board takes over 10 s to be published as a fault.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from random import Random

from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.processes import DaemonProcess, LiveBoard
from tests.support.waiting import wait_until

RIGS = 4
SPEED = 60
BACK_WITHIN_S, SILENCE_WITHIN_S = 5, 10


class Rig:
    def __init__(self, stack, seed):
        self.folder = folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.random = Random(seed)
        lasting = f"allow_anonymous true\npersistence true\npersistence_location {folder}/"
        self.broker = stack.enter_context(Mosquitto(folder, lasting))
        self.subscriber = stack.enter_context(Subscriber(self.broker.port, client_id="keeper"))
        self.board = stack.enter_context(LiveBoard(folder, SPEED, seed, lag_s=5))
        self.set_clock(0)
        self.environment = os.environ | {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(folder / "clock"),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        self.daemon = DaemonProcess(folder, self.broker.port)
        stack.enter_context(self.daemon.start(env=self.environment))
        self.subscriber.wait_for("alarm/ch4")
        self.leaking = False
        self.recoveries, self.silences, self.changes = defaultdict(list), [], 0

    def set_clock(self, offset_s):
        self.clock_offset_s = offset_s
        (self.folder / "draft").write_text(f"{offset_s:+d}")
        (self.folder / "draft").replace(self.folder / "clock")

    def pause(self, longest_s=3):
        time.sleep(self.random.uniform(0.2, longest_s))

    def broker_restart(self):
        self.broker.stop()
        self.pause()
        self.broker.start()

    def stalled_connection(self):
        """Sometimes for longer than the keep-alive, so that the daemon gives the connection up."""
        self.broker.process.send_signal(signal.SIGSTOP)
        self.pause(self.random.choice([3, 3, 3, 30]))
        self.broker.process.send_signal(signal.SIGCONT)

    def unplugged_port(self):
        self.board.unplug()
        since = time.monotonic()
        self.silences.append(self.next_state(since, lambda it: it["status"] == "fault") - since)
        self.board.plug_in()

    def renamed_port(self):
        """The old pseudo-terminal's number is kept busy, so the link leads to a new device."""
        self.board.unplug()
        squatter = os.openpty()
        self.pause(1)
        self.board.plug_in()
        for end in squatter:
            os.close(end)

    def corrupt_bytes(self):
        for _ in range(self.random.randint(5, 100)):
            self.board.port._send(self.random.randbytes(self.random.randint(1, 3000)))
            time.sleep(0.01)

    def kill_9(self):
        self.pause(0.6)  # Often just as the alarm changes.
        self.daemon.stop(signal.SIGKILL)
        self.pause(1)
        self.daemon.start(env=self.environment)

    def clock_step(self):
        self.set_clock(self.random.randint(-400, 400) * 86400 + self.random.randint(0, 86399))

    FAULTS = (
        broker_restart,
        stalled_connection,
        unplugged_port,
        renamed_port,
        corrupt_bytes,
        kill_9,
        clock_step,
    )

    def next_state(self, since, condition):
        """When the first such state arrived that was also stamped after `since`."""
        stamp = time.time() - (time.monotonic() - since) + self.clock_offset_s

        def arrivals():
            return [
                it.at
                for it in self.subscriber.heard[-300:]
                if it.topic.endswith("/state")
                and it.at > since
                and 0 <= datetime.fromisoformat(it.payload["time"]).timestamp() - stamp < 60
                and condition(it.payload)
            ]

        return wait_until(arrivals, "a fresh state")[0]

    def round(self):
        fault = self.random.choice(self.FAULTS)
        self.leaking = not self.leaking
        self.board.release(ch4=3000 * self.leaking)
        fault(self)
        ended = time.monotonic()
        back = self.next_state(ended, lambda it: it["status"] == "ok")
        self.recoveries[fault.__name__.replace("_", " ")].append(back - ended)
        wanted = ("alarm", "critical") if self.leaking else ("clear",)
        self.next_state(ended, lambda it: it["alarms"]["ch4"] in wanted)
        self.changes += 1

    def audit(self):
        """How many events arrived, and what is wrong with them."""
        self.subscriber.publish("gaswatch/lab/command", {"action": "test"})
        time.sleep(2)
        arrived = list({it["id"]: it for it in self.subscriber.payloads("event")}.values())
        lines = self.daemon.log.read_text().splitlines()
        logged = [json.loads(line[5:])["id"] for line in lines if line.startswith('INFO {"')]
        ids = [it["id"] for it in arrived]
        problems = [f"lost event {it}" for it in logged if it not in ids]
        if [it for it in ids if it in logged] != [it for it in logged if it in ids]:
            problems.append("events out of order")
        levels = [it["level"] for it in arrived if it["kind"] == "alarm"]
        ends = [level != "clear" for level in levels if level != "warning"]
        seen = sum(now != before for before, now in zip([False, *ends], ends, strict=False))
        if seen != self.changes:
            problems.append(f"{self.changes} leaks began or ended, and the events tell of {seen}")
        return len(arrived), problems


def run_rig(seed, rounds):
    with ExitStack() as stack:
        rig = Rig(stack, seed)
        for _ in range(rounds):
            rig.round()
        return rig, *rig.audit()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    with ThreadPoolExecutor(RIGS) as pool:
        results = list(pool.map(run_rig, range(RIGS), [rounds // RIGS] * RIGS))
    problems = [problem for *_, some in results for problem in some]
    print(f"{rounds} rounds, {sum(count for _, count, _ in results)} events")
    for name in sorted({name for rig, *_ in results for name in rig.recoveries}):
        times = [seconds for rig, *_ in results for seconds in rig.recoveries[name]]
        print(f"  {name}: {len(times)} times, back within {max(times):.1f} s")
        problems += [f"slow after {name}"] * (max(times) > BACK_WITHIN_S)
    silence_s = max((seconds for rig, *_ in results for seconds in rig.silences), default=0)
    print(f"  a silent board was a published fault within {silence_s:.1f} s")
    problems += ["silence noticed late"] * (silence_s > SILENCE_WITHIN_S)
    print("\n".join(problems) or "No event was lost or out of order.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
