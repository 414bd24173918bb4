"""One frame through a model, beside the same SVM, SVR and forest called through scikit-learn.

Our side is all of `estimate`: features, the check for an unknown gas, the curves and the ranges.
scikit-learn's side is only its `predict` calls, on features that are handed to it ready.
"""

import tempfile
import timeit
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC, SVR

from gaswatch.cli import main as gaswatch
from gaswatch.core.model import Observation
from gaswatch.formats.model_file import shipped_model
from gaswatch.training.fit import fit_model
from gaswatch.training.options import TUNINGS, Options
from gaswatch.training.samples import load_samples

PAIRINGS = 9
ROUNDS, CALLS = 30, 50


def observation(model, **ppm):
    voted = {
        kind: model.curves[gas][kind].response(ppm.get(gas, 0))
        for gas, kind in model.main_type.items()
    }
    responses = {kind: (r - 0.03, r, r + 0.04) for kind, r in voted.items()}
    volts = {kind: tuple(5 / (1 + 5 / np.exp(row))) for kind, row in responses.items()}
    return Observation(responses, voted, volts)


def svm_like(estimator, kernels, targets):
    """A fitted estimator of the same size. On targets like these, every row is a support vector."""
    fitted = estimator(gamma=kernels.gamma, C=1e-3).fit(kernels.vectors, targets)
    assert len(fitted.support_) >= 0.9 * len(kernels.vectors)
    return fitted


def svr_call(svr):
    fitted = svm_like(SVR, svr, np.arange(len(svr.vectors)) % 2)
    return fitted.predict, svr.vectors[:1]


def default_calls(model, gases):
    svc = svm_like(SVC, model.svc, np.arange(len(model.svc.vectors)) % model.svc.classes)
    pairs = np.resize(model.svc.vectors, (PAIRINGS, model.svc.inputs))
    return [(svc.predict, pairs), *(svr_call(model.quantifiers[gas].svr) for gas in gases)]


def forest_model_and_calls():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.csv"
        gaswatch(["simulate", "--scenario", "training", "--boards", "6", "--output", str(path)])
        samples = load_samples([path])
    model = fit_model(samples, Options("pca-forest", TUNINGS["none"]))
    components = model.projection.apply(samples.volts)
    forest = RandomForestClassifier(random_state=0).fit(components, samples.names)
    return model, [(forest.predict, components[:1]), svr_call(model.regressors["ch4"]["ch4"].svr)]


def compare(title, model, seen, calls):
    sides = (lambda: model.estimate(seen), lambda: [predict(rows) for predict, rows in calls])
    # In turns, so that a busy moment of the machine falls on both.
    rounds = [[timeit.timeit(side, number=CALLS) for side in sides] for _ in range(ROUNDS)]
    ours, theirs = np.min(rounds, axis=0) / CALLS * 1e6
    print(f"| {title} | {ours:.1f} µs | {theirs:.0f} µs | {theirs / ours:.1f} × |")


def main():
    print("| One frame | gaswatch | scikit-learn | Faster by |\n|---|---|---|---|")
    model = shipped_model("constant")
    for ppm in ({"ch4": 2000}, {"ch4": 2000, "co": 300}):
        seen = observation(model, **ppm)
        assert list(model.estimate(seen).ppm) == list(ppm)
        compare(f"Shipped model, {'+'.join(ppm)}", model, seen, default_calls(model, ppm))
    forest, calls = forest_model_and_calls()
    seen = observation(model, ch4=2000)
    assert forest.estimate(seen).gas == "ch4"
    compare("PCA + forest, ch4", forest, seen, calls)


if __name__ == "__main__":
    main()
