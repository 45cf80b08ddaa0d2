"""Measures how often the search for the worst slices reports noise, and how often it finds a cause.

Usage: python benches/worst_slices.py [RUNS]
"""

import sys
from functools import partial

import numpy as np

import evaluable as ev
from evaluable.data import keys
from evaluable.inference.worst import Predictions, Search, worst_slices
from evaluable.metrics.stream import Stream

ROWS = 10_000
# The number of values of each column. Their pairs give about 500 slices, most of them small.
LEVELS = (2, 3, 5, 8, 10, 12, 80)
PLANTED = {"nothing": None, "pair": "c1=0, c2=0", "value": "c2=0"}


def classes(rng, is_bad, shift=0.0):
    """Returns calibrated probabilities, but gives a third of the bad rows the wrong label."""
    prob = 1 / (1 + np.exp(-1.5 * rng.normal(size=ROWS) - shift))
    truth = (rng.random(ROWS) < prob).astype(int)
    return {"y_true": truth ^ (is_bad & (rng.random(ROWS) < 1 / 3)), "prob": prob}


def rare_ranked(rng, is_bad):
    """Returns scores for a rare class, which rank the bad rows in reverse."""
    truth = rng.random(ROWS) < 0.02
    return {"y_true": truth, "score": (rng.normal(size=ROWS) + 1.5 * truth) * (1 - 2 * is_bad)}


def skewed(rng, is_bad, sigma=1.0):
    errors = rng.lognormal(0, sigma, ROWS) * np.where(is_bad, 4, 1)
    return {"y_true": errors, "response": np.zeros(ROWS)}


def weighted(rng, is_bad):
    return classes(rng, is_bad) | {"sample_weight": rng.lognormal(0, 1, ROWS)}


rare = partial(classes, shift=-5.0)
CASES = {
    "log loss": ("log_loss", classes),
    "log loss, 2% positive": ("log_loss", rare),
    "log loss, skewed weights": ("log_loss", weighted),
    "accuracy": ("accuracy", classes),
    "accuracy, 2% positive": ("accuracy", rare),
    "accuracy, skewed weights": ("accuracy", weighted),
    "ROC AUC": ("roc_auc", classes),
    "ROC AUC, 2% positive": ("roc_auc", rare_ranked),
    "RMSE, lognormal errors": ("rmse", skewed),
    "RMSE, mildly skewed errors": ("rmse", partial(skewed, sigma=0.25)),
    "RMSE, uneven groups": ("rmse", None),
}


def found_in_one_run(metric, draw, planted, seed):
    """Returns the names of the slices that one search lists."""
    rng = np.random.default_rng(seed)
    columns = {f"c{at}": rng.integers(0, count, ROWS) for at, count in enumerate(LEVELS)}
    groups = None
    if draw is None:
        # Groups share the size of their errors, and their value in every second column.
        sizes = rng.lognormal(0, 1, 1000)
        groups = rng.choice(len(sizes), ROWS, p=sizes / sizes.sum())
        columns |= {name: columns[name][groups] for name in list(columns)[::2]}
    is_bad = (columns["c2"] == 0) & (planted != "nothing")
    is_bad &= (columns["c1"] == 0) | (planted != "pair")
    arguments = (draw or skewed)(rng, is_bad)
    if groups is not None:
        arguments["y_true"] = rng.lognormal(0, 0.5, ROWS)[groups] * np.where(is_bad, 4, 1)
    predictions = Predictions(partial(Stream, metric, ci=True, seed=0), arguments, groups)
    found = worst_slices(Search(ev.msr(metric), 100, 10), predictions, keys.read(columns), ROWS)
    return found.table["slice"].tolist()


def main(runs):
    print("| Case | Noise is listed | Planted pair is first | Planted value is first | and alone |")
    print("|---|---|---|---|---|")
    for title, (metric, draw) in CASES.items():
        run = partial(found_in_one_run, metric, draw)
        pairs, values = (
            [run(planted, seed) for seed in range(runs // 10)] for planted in ("pair", "value")
        )
        shares = [
            np.mean([bool(run("nothing", seed)) for seed in range(runs)]),
            np.mean([found[:1] == [PLANTED["pair"]] for found in pairs]),
            np.mean([found[:1] == [PLANTED["value"]] for found in values]),
            np.mean([found == [PLANTED["value"]] for found in values]),
        ]
        print(f"| {title} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
