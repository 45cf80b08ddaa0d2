"""Measures how often the 95% intervals of `reference=` cover the true gap and ratio.

Usage: python benches/gap_coverage.py [RUNS]
"""

import sys
import warnings

import numpy as np
from scipy.special import ndtr

import evaluable as ev


def selections(rng, rows, rate):
    return {"y_true": np.arange(rows) % 2, "response": (rng.random(rows) < rate).astype(int)}


def scores(rng, rows, distance):
    truth = np.arange(rows) % 5 == 0
    return {"y_true": truth, "score": rng.normal(size=rows) + distance * truth}


def errors(rng, rows, scale):
    return {"y_true": rng.exponential(scale, rows), "response": np.zeros(rows)}


# For each metric: how to draw a slice, the settings of two slices, and a setting's true score.
CASES = {
    "selection_rate": (selections, (0.1, 0.3), lambda rate: rate),
    "roc_auc": (scores, (1.0, 2.0), lambda distance: ndtr(distance / 2**0.5)),
    "mae": (errors, (2.0, 1.0), lambda scale: scale),
    "rmse": (errors, (2.0, 1.0), lambda scale: scale * 2**0.5),
}


def coverage(metric, rows, runs):
    """Returns the shares of runs in which the gap and the ratio are covered."""
    draw, settings, true_score = CASES[metric]
    first, second = map(true_score, settings)
    truths = {f"{metric}_gap": first - second, f"{metric}_ratio": first / second}
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(runs):
        stream = ev.Accumulator(metric, ci=True)
        for number, setting in enumerate(settings):
            stream.update(**draw(rng, rows, setting), by=np.full(rows, number))
        row = stream.slices(reference="by=1").loc[0]
        covered.append(
            [row[f"{name}_lower"] <= true <= row[f"{name}_upper"] for name, true in truths.items()]
        )
    return np.mean(covered, axis=0)


def main(runs):
    warnings.simplefilter("ignore", ev.UndefinedMetricWarning)
    print("| Metric | Rows in each slice | Gap | Ratio |\n|---|---|---|---|")
    for metric in CASES:
        for rows in (50, 1000):
            gap, ratio = coverage(metric, rows, runs)
            print(f"| {metric} | {rows:,} | {gap:.1%} | {ratio:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
