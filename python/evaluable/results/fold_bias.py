"""The bias of a rank metric in small folds, which their mean keeps while its spread shrinks."""

import math
from collections.abc import Sequence

import numpy as np

from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.metrics.stream import Stream
from evaluable.results import averaging
from evaluable.results.folds import Part, taken
from evaluable.results.options import Interval, refused

# Means over pairs of rows, which have no bias at any size.
_UNBIASED = ("roc_auc", "binned_auc", "classif.auc", "classif.mauc")
# A part is halved several times, until about this many rows have been scored.
_ROWS_HALVED = 500
_MOST_HALVINGS = 8


def _has_bias(parts: Sequence[Part], measure: Measure) -> bool:
    """Whether these are several folds, scored by a metric of classes such as average precision."""
    if len(parts) < 2 or not isinstance(measure, BuiltInMeasure):
        return False
    if measure.name.startswith(_UNBIASED) and "max_fpr" not in measure.params:
        return False
    first = parts[0].rows
    return averaging.ranks_rows(measure) and first.classes is not None and first.truth.ndim == 1


def _gain_from_halving(part: Part, measure: Measure, rng: np.random.Generator) -> float:
    """How much higher halves of it score than it does, or NaN if halves cannot show that."""
    _, labels, sizes = np.unique(part.rows.truth, return_inverse=True, return_counts=True)
    whole = part.rows.values_and_reasons([measure])[0][measure.id]
    # Halves of a perfect fold are perfect too. Only a closed form allows for unseen mistakes.
    is_capped = whole == measure.range[1] and measure.name != "average_precision"
    if sizes.min() < 2 or is_capped:
        return math.nan
    count = len(labels)
    halvings = int(np.clip(_ROWS_HALVED // count, 1, _MOST_HALVINGS))
    # Rows in order of class go to the halves in turn, so each half has every class.
    orders = [np.argsort(labels + rng.random(count) / 2) for _ in range(halvings)]
    halves = 2 * np.arange(halvings).repeat(count) + np.tile(np.arange(count) % 2, halvings)
    rows = taken(part.rows, np.concatenate(orders))
    classes, positive, given = rows.scoring_arguments()
    stream = Stream([measure], classes, positive)
    stream.update(rows.truth, **given, by=halves)
    return float(stream.slice_values().columns[measure.id].mean() - whole)


def _bias_of(parts: Sequence[Part], measure: Measure, seed: int) -> float:
    """Returns a generous estimate of the bias of their mean, or NaN if most do not show it.

    A bias that falls as 1 / n equals the gain from halving. That of these metrics falls more
    slowly, and for a maximum such as KS in small folds it is up to three times the gain.
    """
    rng = np.random.default_rng(seed)
    gains = np.array([_gain_from_halving(part, measure, rng) for part in parts])
    shares, is_known = np.array([part.share for part in parts]), ~np.isnan(gains)
    if 2 * shares[is_known].sum() <= shares.sum():
        return math.nan
    return 3 * float(np.average(gains[is_known], weights=shares[is_known]))


def allowed_for(found: Interval, parts: Sequence[Part], measure: Measure, seed: int) -> Interval:
    """Returns the interval widened on one side by any bias, or refused if that is unknown."""
    if not _has_bias(parts, measure):
        return found
    if math.isnan(bias := _bias_of(parts, measure, seed)):
        return refused(found.estimate, "the metric is biased in folds this small; use fewer folds")
    widened = found.stretched(found.estimate - bias, measure.range)
    return widened._replace(method=f"{found.method}+bias")
