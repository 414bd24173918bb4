"""Feeds the serial decoder a million damaged lines. Exits with 1 if it lets too many through."""

import argparse
import random
import resource
import sys
import time
from collections.abc import Callable

from scipy.stats import poisson

from gaswatch.formats import wire

CRC_ODDS = 2**-16
MAX_GROWTH_KB = 1024
ENDLESS_LINE_MB = 100


def flip_bits(line: bytearray, rng: random.Random) -> None:
    for _ in range(rng.randint(1, 8)):
        line[rng.randrange(len(line))] ^= 1 << rng.randrange(8)


def drop_bytes(line: bytearray, rng: random.Random) -> None:
    start = rng.randrange(len(line))
    del line[start : start + rng.randint(1, 20)]


def insert_noise(line: bytearray, rng: random.Random) -> None:
    start = rng.randrange(len(line))
    line[start:start] = rng.randbytes(rng.choice((1, 3, 30, 1000)))


def repeat_bytes(line: bytearray, rng: random.Random) -> None:
    start = rng.randrange(len(line))
    line[start:start] = line[start : start + rng.randint(1, 20)]


def change_digits(line: bytearray, rng: random.Random) -> None:
    """The line stays well formed, so only the CRC can catch it."""
    digits = [index for index in range(len("$GW1,"), len(line)) if line[index] in b"0123456789"]
    for index in rng.sample(digits, 6):
        line[index] = rng.choice(b"12345")


MUTATIONS: tuple[Callable[[bytearray, random.Random], None], ...] = (
    flip_bits,
    drop_bytes,
    insert_noise,
    repeat_bytes,
    change_digits,
)


def random_reading(sequence: int, rng: random.Random) -> wire.Reading:
    counts = tuple(rng.randrange(wire.FULL_SCALE) for _ in range(6))
    uptime_ms = sequence * 2000 % wire.UPTIME_WRAP_MS
    phase_ms = rng.choice((None, uptime_ms % 150_000))
    return wire.Reading(
        sequence, uptime_ms, sequence * 2, rng.randint(4500, 5300), phase_ms, counts
    )


def fuzz(decoder: wire.Decoder, lines: int, rng: random.Random) -> tuple[int, int]:
    """Count the wrong messages accepted, and the whole lines lost right after a damaged one."""
    wrong = lost = 0
    for sequence in range(lines):
        victim, follower = random_reading(sequence, rng), random_reading(sequence + 1, rng)
        original = wire.encode(victim)
        damaged = bytearray(original)
        while damaged == original:
            rng.choice(MUTATIONS)(damaged, rng)
        stream = bytes(damaged) + wire.encode(follower)
        cut = rng.randrange(len(stream))
        received = decoder.feed(stream[:cut]) + decoder.feed(stream[cut:])
        wrong += sum(message not in (victim, follower) for message in received)
        lost += follower not in received
    return wrong, lost


def peak_kb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, decoder = random.Random(arguments.seed), wire.Decoder()

    fuzz(decoder, 1000, rng)
    before_kb, started = peak_kb(), time.perf_counter()
    wrong, lost = fuzz(decoder, arguments.lines, rng)
    for _ in range(ENDLESS_LINE_MB * 256):
        decoder.feed(b"$" + b"7" * 4095)
    growth_kb, seconds = peak_kb() - before_kb, time.perf_counter() - started

    expected = arguments.lines * CRC_ODDS
    checks = (
        ("wrong messages accepted", wrong, int(poisson.ppf(0.99, expected))),
        ("whole lines lost after a damaged one", lost, 0),
        ("growth of peak memory, kB", growth_kb, MAX_GROWTH_KB),
    )
    print(f"{arguments.lines:,} damaged lines and one of {ENDLESS_LINE_MB} MB, in {seconds:.0f} s")
    print(f"A 16-bit check alone would let {expected:.1f} through on average.")
    for name, found, limit in checks:
        print(f"{'ok  ' if found <= limit else 'FAIL'} {name}: {found} (limit {limit})")
    return int(any(found > limit for _, found, limit in checks))


if __name__ == "__main__":
    sys.exit(main())
