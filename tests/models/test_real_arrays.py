"""Real sensors, on a board or block left out of training. benchmarks/accuracy.py does them all."""

import numpy as np

from benchmarks.accuracy import FOUR_GASES, PLATEAU_S, at, leave_each_group_out
from gaswatch.training.options import Options
from tests.support.training import QUICK


def first_left_out(path, gases=None):
    return next(leave_each_group_out(path, Options(tuning=QUICK), gases))[2]


def test_four_gases_on_another_board(recordings):
    answers = at(first_left_out(recordings / "twin-arrays.csv"), PLATEAU_S, FOUR_GASES)
    assert answers.accuracy >= 0.96
    for gas in ("ch4", "co"):
        score = answers.gas_score(gas)
        assert score.mean_error < min(score.power_law_error, 0.25)


def test_a_gas_left_out_of_training_is_unknown(recordings):
    answers = first_left_out(recordings / "twin-arrays.csv", ("ch4", "co", "ethylene"))
    assert np.mean(at(answers, PLATEAU_S, ["ethanol"]).names == "unknown") >= 0.8


def test_mixtures_of_raw_values(recordings):
    answers = first_left_out(recordings / "mixture-steps.csv")
    assert answers.accuracy >= 0.94
    assert answers.gas_score("ch4").r2 > 0.9
