"""Widens an interval by the bias that a rank metric has in small folds.

Averaging over more folds narrows an interval but does not reduce this bias, so the interval would
otherwise miss the true score too often.
"""

import math
from collections.abc import Sequence

import numpy as np

from evaluable.learners.prediction import scoring_arguments, values_and_reasons
from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.metrics.stream import Stream
from evaluable.results import averaging
from evaluable.results.folds import Part, taken
from evaluable.results.options import Interval, refused

# These metrics are means over pairs of rows, so they are unbiased at any size.
_UNBIASED = ("roc_auc", "binned_auc", "classif.auc", "classif.mauc")
# A part is halved several times, until about this many rows have been scored.
_ROWS_HALVED = 500
_MOST_HALVINGS = 8


def _has_bias(parts: Sequence[Part], measure: Measure) -> bool:
    """Returns whether there are several folds and the metric is biased, like average precision."""
    if len(parts) < 2 or not isinstance(measure, BuiltInMeasure):
        return False
    if measure.name.startswith(_UNBIASED) and "max_fpr" not in measure.params:
        return False
    first = parts[0].rows
    return averaging.ranks_rows(measure) and first.classes is not None and first.truth.ndim == 1


def _gain_from_halving(part: Part, measure: Measure, rng: np.random.Generator) -> float:
    """Returns how much higher random halves of a fold score than the whole fold.

    Returns NaN if the fold is too small or too well predicted for its halves to show a difference.
    """
    _, labels, sizes = np.unique(part.rows.truth, return_inverse=True, return_counts=True)
    whole = values_and_reasons(part.rows, [measure])[0][measure.id]
    # The halves of a perfect fold are perfect too, and show no bias. Average precision is exempt,
    # because its closed-form interval already allows for mistakes that were not seen.
    is_capped = whole == measure.range[1] and measure.name != "average_precision"
    if sizes.min() < 2 or is_capped:
        return math.nan
    count = len(labels)
    halvings = int(np.clip(_ROWS_HALVED // count, 1, _MOST_HALVINGS))
    # Shuffle within each class and deal the rows out in turn, so each half has every class.
    orders = [np.argsort(labels + rng.random(count) / 2) for _ in range(halvings)]
    halving_of_rows = np.arange(halvings).repeat(count)
    halves = 2 * halving_of_rows + np.tile(np.arange(count) % 2, halvings)
    rows = taken(part.rows, np.concatenate(orders))
    classes, positive, given = scoring_arguments(rows)
    stream = Stream([measure], classes, positive)
    stream.update(rows.truth, **given, by=halves)
    return float(stream.slice_values().columns[measure.id].mean() - whole)


def _bias_of(parts: Sequence[Part], measure: Measure, seed: int) -> float:
    """Returns a generous estimate of the bias of the mean score, or NaN if most folds hide it.

    If a bias falls as 1 / n, it equals the gain from halving. The bias of these metrics falls more
    slowly. For a maximum such as KS, it is up to three times the gain in small folds.
    """
    rng = np.random.default_rng(seed)
    gains = np.array([_gain_from_halving(part, measure, rng) for part in parts])
    shares = np.array([part.share for part in parts])
    is_known = ~np.isnan(gains)
    if 2 * shares[is_known].sum() <= shares.sum():
        return math.nan
    return 3 * float(np.average(gains[is_known], weights=shares[is_known]))


def widen_for_bias(
    interval: Interval, parts: Sequence[Part], measure: Measure, seed: int
) -> Interval:
    """Returns the interval widened on one side by the bias, or no bounds if that is unknown."""
    if not _has_bias(parts, measure):
        return interval
    if math.isnan(bias := _bias_of(parts, measure, seed)):
        return refused(
            interval.estimate, "the metric is biased in folds this small; use fewer folds"
        )
    widened = interval.stretched(interval.estimate - bias, measure.range)
    return widened._replace(method=f"{interval.method}+bias")
