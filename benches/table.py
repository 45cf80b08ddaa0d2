"""A table of targets: each row is measured beside its peer in one run."""

import sys
from functools import cache

import numpy as np
from sklearn.datasets import load_breast_cancer

import evaluable as ev
from timing import best_times, machine, shown

FIVE = {
    "accuracy": "accuracy",
    "f1": "f1",
    "roc_auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
}
ROWS = []


def row(title):
    return lambda function: ROWS.append((title, function))


def race(ours, peers, target, tolerance=1e-9, seconds=1.0):
    if tolerance is not None:
        for name, peer in peers.items():
            np.testing.assert_allclose(ours(), peer(), rtol=tolerance, err_msg=name)
    times = best_times({"ours": ours, **peers}, seconds)
    peer = min(peers, key=times.get)
    ratio = times[peer] / times["ours"]
    return times["ours"], peer, times[peer], f"{ratio:.1f}x", f"{target}x", ratio >= target


@cache
def binary(rows):
    rng = np.random.default_rng(0)
    truth = (rng.random(rows) < 0.3).astype(np.int64)
    return truth, 1 / (1 + np.exp(-(rng.normal(size=rows) + truth - 0.5)))


def cancer():
    features, truth = load_breast_cancer(return_X_y=True)
    resampling = ev.rsmp("repeated_cv", folds=10, repeats=10, seed=0)
    return features, truth, resampling, list(resampling.split(features, truth))


def main():
    print(f"{machine()}\n\n| Work | evaluable | Fastest peer | Its time | Result | Target |")
    print("|---" * 6 + "|")
    for title, measure in ROWS:
        if not sys.argv[1:] or any(word in title for word in sys.argv[1:]):
            mine, peer, other, result, target, met = measure()
            verdict = target if met else f"{target}, MISSED"
            print(
                f"| {title} | {shown(mine)} | {peer} | {shown(other)} | {result} | {verdict} |",
                flush=True,
            )
