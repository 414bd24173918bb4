"""What a span calibration gains, with one level and with two, on boards left out of training."""

import argparse
import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
from msgspec.structs import replace

from gaswatch.core.calibration.recorded import RecordedCalibration
from gaswatch.core.memory import Memory
from gaswatch.errors import UserError
from gaswatch.formats.model_file import shipped_model
from gaswatch.recordings.reader import open_recording
from gaswatch.simulation.board import SimulatedBoard
from gaswatch.simulation.datasheets import MAKERS
from gaswatch.simulation.scenarios import Step, play
from gaswatch.training.options import Options
from tests.support.held_out import PLATEAU_S, TWO_GASES, at, join, leave_each_group_out
from tests.support.recordings import add_recordings_option
from tests.support.training import evaluate_rows

PLANS = ("no span", "one level", "two levels")
TWIN_SPANS = ((), (125,), (50, 200))
TWIN_LEVELS = [ppm for levels in TWIN_SPANS for ppm in levels]
SIMULATED_SPANS = {"ch4": ((), (1000,), (500, 4000)), "co": ((), (100,), (50, 300))}
SIMULATED_LEVELS = {"ch4": (300, 700, 1500, 3000, 6000), "co": (30, 70, 150, 400, 800)}
# Three heater cycles.
STEP_S = 450


class Tally:
    def __init__(self):
        self.answers, self.refused = defaultdict(list), Counter()

    def calibrate(self, key, layout, rows, model, gas, levels):
        """A span that is refused leaves the board as it was, and the board is still scored."""
        memory = Memory()
        for ppm in levels:
            try:
                recorded = RecordedCalibration(layout, rows, model, memory, warm=True)
                span = recorded.span(gas, ppm, force=True)  # Its owner confirms a large change.
                memory, _ = span.apply(memory, 0.0)
            except UserError:
                self.refused[key] += 1
        return memory

    def print(self, title):
        print(f"| {title} | Span | Mean error | Worst case | Named right | In range | Refused |")
        print("|---" * 7 + "|")
        for (case, gas, plan), boards in self.answers.items():
            score = (answers := join(boards)).gas_score(gas)
            worst = max(board.gas_score(gas).mean_error for board in boards)
            width = "from 0" if math.isnan(score.range_ratio) else f"×{score.range_ratio:.2f}"
            spans = PLANS.index(plan) * len(boards)
            print(
                f"| {gas}{case} | {plan} | {score.mean_error:.1%} | {worst:.1%} "
                f"| {answers.accuracy:.1%} | {score.coverage:.0%}, {width} "
                f"| {self.refused[case, gas, plan]} of {spans} |"
            )
        print()


def twin_arrays(path):
    """A span on each day of each board, scored at other levels on that day and on the others."""
    with open_recording(path) as recording:
        layout, rows = recording.layout, list(recording)
    tally = Tally()
    for samples, model, _ in leave_each_group_out(path, Options(), TWO_GASES):
        own = [row for row in rows if row.group == samples.groups[0]]
        for gas, day in product(TWO_GASES, sorted({day_of(row) for row in own})):
            same = [row for row in own if day_of(row) == day]
            if not {row.truth.get(gas) for row in same} >= set(TWIN_LEVELS):
                continue  # The copy of the data lacks a few trials.
            cases = {", same day": same, ", other days": [r for r in own if day_of(r) != day]}
            for (case, test), (plan, levels) in product(
                cases.items(), zip(PLANS, TWIN_SPANS, strict=True)
            ):
                memory = tally.calibrate((case, gas, plan), layout, same, model, gas, levels)
                answers = at(evaluate_rows(layout, test, model, memory), PLATEAU_S, [gas])
                unused = ~np.isin(answers.ppm_of(gas), TWIN_LEVELS)
                tally.answers[case, gas, plan].append(answers.select(unused))
    tally.print("Real sensors")


def day_of(row):
    return row.trial.rpartition("_")[2]


def staircase(board, gas, levels):
    steps = [Step(STEP_S), *(Step(STEP_S, {gas: ppm}) for ppm in levels), Step(STEP_S)]
    return [replace(row, trial=str(levels)) for row in play(board, steps)]


def simulated_boards(count):
    """Each is scored at other levels than it was calibrated at, on the last row of each step."""
    tally = Tally()
    cases = [("ch4", f", {maker.title()}", maker, "constant") for maker in MAKERS]
    cases += [("co", f", {heater} heater", None, heater) for heater in ("constant", "cycled")]
    for gas, case, maker, heater in cases:
        model = shipped_model(heater)
        for number in range(count):
            board = SimulatedBoard(f"span/{number}", heater, maker=maker)
            spans = [staircase(board, gas, levels) for levels in SIMULATED_SPANS[gas]]
            test = staircase(board, gas, SIMULATED_LEVELS[gas])
            for plan, levels, rows in zip(PLANS, SIMULATED_SPANS[gas], spans, strict=True):
                memory = tally.calibrate((case, gas, plan), board.layout, rows, model, gas, levels)
                answers = evaluate_rows(board.layout, test, model, memory)
                ends = np.logical_and(answers.progress == 1, answers.ppm_of(gas))
                tally.answers[case, gas, plan].append(answers.select(ends))
    tally.print(f"Simulated, {count} boards each")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_recordings_option(parser)
    parser.add_argument("--boards", type=int, default=20)
    args = parser.parse_args()
    twin_arrays(args.recordings / "twin-arrays.csv")
    simulated_boards(args.boards)


if __name__ == "__main__":
    main()
