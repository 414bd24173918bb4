"""Missed leaks and nuisance over the stories of tests/support/stories.py, beside power laws."""

import argparse
import sys
from collections import Counter
from typing import NamedTuple

from joblib import Parallel, delayed

from benchmarks.power_law import R0_CHOICES, PowerLaw
from tests.support.node_stories import NodeStory
from tests.support.rig import DAY
from tests.support.stories import WORST_FIRST, Story, worst_of

POWER_LAWS = {f"power law (R0 {r0})": r0 for r0 in R0_CHOICES}
SENSORS = ("tested", "untested", "untested and duller")
UNREPORTED = ("missed", "unknowable")


class Result(NamedTuple):
    seed: int
    sensors: str
    worst: dict
    """By detector, its worst outcome, or None if the story reached no deadline."""
    nuisance: Counter
    clean_s: float
    told: list


def play(seed, nodes):
    if nodes:  # A power law needs the time since power-up, which a node does not give.
        story = NodeStory(seed, longest_clean_s=120 * DAY)
    else:
        # They warn at gaswatch's own levels, after the same wait for CO.
        peers = {
            name: PowerLaw({"ch4": 1000, "co": 35}, debounce_s={"ch4": 20, "co": 60}, r0=r0)
            for name, r0 in POWER_LAWS.items()
        }
        story = Story(seed, peers, longest_clean_s=120 * DAY)
    story.play()
    outcomes = {"gaswatch": story.outcomes, **story.peer_outcomes}
    return Result(
        seed=seed,
        sensors=story.sensors,
        worst={name: worst_of(counts) for name, counts in outcomes.items()},
        nuisance=story.nuisance,
        clean_s=story.clean_s,
        told=story.told,
    )


def print_outcomes(results, detectors):
    print(f"Simulated: {len(results):,} stories, each by its worst moment past a deadline")
    for sensors in SENSORS:
        for name in detectors:
            counts = Counter(it.worst[name] for it in results if it.sensors == sensors)
            print(
                f"  {sensors}, {name}: " + ", ".join(f"{k} {counts[k]}" for k in WORST_FIRST[::-1])
            )


def print_unreported(results, detectors):
    leaks = [it for it in results if it.worst["gaswatch"]]
    print(f"Unreported (missed or unknowable), of {len(leaks):,} leaks")
    for name in detectors:
        print(f"  {name}: {sum(it.worst[name] in UNREPORTED for it in leaks)}")


def print_lost_to_power_laws(results):
    print("Unreported by gaswatch, but reported throughout by")
    unreported = [it for it in results if it.worst["gaswatch"] in UNREPORTED]
    for name in POWER_LAWS:
        seeds = [str(it.seed) for it in unreported if it.worst[name] == "warned"]
        listed = f" (seeds {', '.join(seeds)})" if seeds else ""
        print(f"  {name}: {len(seeds)}{listed}")


def print_nuisance(results, detectors):
    years = sum(it.clean_s for it in results) / (365 * DAY)
    print(f"Warnings in {years:.1f} years of clean air")
    for name in detectors:
        print(f"  {name}: {sum(it.nuisance[name] for it in results)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--nodes", action="store_true", help="send each reading through a node")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.stories)
    plays = (delayed(play)(seed, args.nodes) for seed in seeds)
    results, misses = [], 0
    for result in Parallel(args.jobs, return_as="generator")(plays):
        results.append(result)
        if result.worst["gaswatch"] == "missed" and result.sensors != "untested and duller":
            misses += 1
            print(f"story {result.seed}: {'; '.join(result.told)}", flush=True)
    detectors = ["gaswatch"] if args.nodes else ["gaswatch", *POWER_LAWS]
    print_outcomes(results, detectors)
    print_unreported(results, detectors)
    if not args.nodes:
        print_lost_to_power_laws(results)
    print_nuisance(results, detectors)
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
