"""Bootstrap intervals of one model's metrics, or of their difference from another's."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._checks import checked_confidence, checked_seed, one_of, whole_number
from evaluable._core import Design
from evaluable.data.layout import LayoutName
from evaluable.inference.estimates import Interval, by_closed_form
from evaluable.inference.predictions import Predictions
from evaluable.inference.samples import Sample, Units
from evaluable.metrics import intervals
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Metrics, as_measures, distinct_ids
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas


def checked_method(method: Any) -> str:
    return one_of(str(method).lower(), ("percentile", "bca"), "method")


def checked_count(n_resamples: Any) -> int:
    return whole_number(n_resamples, "n_resamples", 1, 1_000_000)


def _bca(
    estimates: Floats,
    replicates: Floats,
    statistic: Callable[[Design], Floats],
    units: Units,
    seed: int,
) -> tuple[Floats, Floats]:
    """Efron's bias and acceleration. Both are 0 for a statistic that never varies."""
    from scipy.special import ndtri

    design, strata = units.jackknife(seed)
    left_out = statistic(design)
    sizes, totals = np.bincount(strata), np.zeros((strata.max() + 1, len(estimates)))
    np.add.at(totals, strata, left_out)
    size = sizes[strata, None]
    influence = (totals[strata] / size - left_out) * (size - 1) / size
    spread = (influence**2).sum(axis=0) ** 1.5
    below = intervals.share_below(replicates, estimates)
    return ndtri(below), np.where(spread == 0, 0, (influence**3).sum(axis=0) / (6 * spread))


def _p_values(
    differences: Floats, rounding: Floats, correction: tuple[Floats, Floats] | None, units: Units
) -> Floats:
    """The level at which each interval just reaches zero. It is never below 2 / (resamples + 1)."""
    from scipy.special import ndtr, ndtri, stdtr

    count = len(differences)
    # As for the ends, a tie or an undefined resample counts against each side.
    tails = (1 + np.array([(~(differences * side > rounding)).sum(axis=0) for side in (1, -1)])) / (
        count + 1
    )
    if correction is not None:
        bias, acceleration = correction
        for at, side in enumerate((1, -1)):
            shifted = side * ndtri(np.minimum(tails[at], count / (count + 1))) - bias
            tails[at] = ndtr(side * (shifted / (1 + acceleration * shifted) - bias))
    tail = stdtr(units.freedom, ndtri(tails.min(axis=0)) / units.shortfall)
    return np.asarray(np.clip(2 * tail, 2 / (count + 1), 1))


def _in_place_of_resamples(
    samples: list[Sample], units: Units, flat: list[str], confidence: float
) -> dict[str, Interval]:
    """For the metrics that are biased, and those that are `flat`: alike in all resamples."""
    closed = by_closed_form(samples, units.count, confidence) if flat else {}
    without = Interval(np.nan, reason=intervals.Doubt(intervals.NO_WIDTH))
    found = {id: closed.get(id, without) for id in flat}
    for measure in samples[0].measures:
        if reason := intervals.refusal(measure):
            found[measure.id] = Interval(np.nan, reason=reason)
    return found


def resampled(
    ids: list[str],
    samples: list[Sample],
    units: Units,
    *,
    n_resamples: int,
    confidence: float,
    seed: int,
    method: str = "percentile",
) -> tuple[dict[str, Floats], dict[str, str]]:
    """The columns of the result, and what is undefined. Of two samples, for their difference."""
    from scipy.special import ndtr, ndtri

    def combined(values: list[Floats]) -> Floats:
        return values[0] if len(values) == 1 else values[0] - values[1]

    def statistic(design: Design) -> Floats:
        return combined([sample.replicates(design) for sample in samples])

    if units.count < 2:
        raise ValueError(
            f"an interval needs two rows or groups or more, and there are {units.count}"
        )
    if units.freedom < 1:
        raise ValueError("an interval needs a stratum of two rows or groups or more")
    with np.errstate(all="ignore"):
        estimates = combined([sample.estimates for sample in samples])
        replicates = statistic(units.resamples(n_resamples, seed))
        reasons = intervals.doubts(ids, estimates, replicates)
        shares, correction = np.array([[1 - confidence], [1 + confidence]]) / 2, None
        if method == "bca":
            bias, acceleration = correction = _bca(estimates, replicates, statistic, units, seed)
            shifted = bias + ndtri(shares)
            shares = ndtr(bias + shifted / (1 - acceleration * shifted))
            for at in np.flatnonzero(np.isnan(shares).any(axis=0)):
                reasons[ids[at]] = intervals.Doubt(
                    "BCa gives none, since the estimate lies outside all resamples or needs some "
                    "row; use method='percentile'"
                )
        low, high = samples[0].ranges
        ends = units.widened(np.array(intervals.ends(replicates, shares)), estimates, confidence)
        if len(samples) == 1 and method == "percentile":
            are_maxima = [each.is_maximum for each in samples[0].measures]
            ends[0] -= np.where(are_maxima, intervals.bias_of_maximum(replicates, estimates), 0)
        ends = ends.clip(low, high) if len(samples) == 1 else ends.clip(low - high, high - low)
        columns = {"lower": ends[0], "upper": ends[1]}
        if len(samples) == 2:
            rounding = 1e-14 * np.abs(samples[0].estimates)
            columns["p_value"] = _p_values(replicates, rounding, correction, units)
    # Strata may fix a value by design, as they do the share of a class.
    may_vary = (len(units.strata) == 1) | (samples[0].estimates == samples[0].ranges).any(axis=0)
    flat = [ids[at] for at in np.flatnonzero(intervals.have_no_width(replicates) & may_vary)]
    for id, instead in _in_place_of_resamples(samples, units, flat, confidence).items():
        for name, column in columns.items():
            column[ids.index(id)] = getattr(instead, name)
        reasons.pop(id, None)
        reasons |= {id: instead.reason} if instead.reason else {}
    known = {
        name: np.where(np.isnan(estimates), np.nan, column) for name, column in columns.items()
    }
    for sample in samples:
        reasons |= sample.reasons
    return {"estimate": estimates, **known}, reasons


def bootstrap(
    metrics: Metrics,
    y_true: Any,
    response: Any = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    sample_weight: Any = None,
    *,
    query: Any = None,
    group: Any = None,
    stratify: Any = False,
    baseline: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    ignore: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    method: str = "percentile",
    seed: int | None = None,
) -> "pandas.DataFrame":
    """The `estimate`, `lower` and `upper` of each metric, from resamples of the rows.

    The interval is for the score of this fitted model on all data like these rows. The predictions,
    `sample_weight`, `classes`, `positive`, `ignore`, `layout` and `class_axis` are as for
    `Accumulator`. A row keeps its weight.

    Args:
        metrics: Any that are one number.
        query: The query of each row. Queries are drawn whole.
        group: Rows that depend on each other, such as one patient's. Groups are drawn whole.
        stratify: True to keep the size of each class, or a column whose values keep theirs.
        baseline: Another model's predictions for the same rows: an array of the same kind, or a
            dict such as {"prob": ...}. The estimate is then this `model` less that `baseline`,
            with a two-sided `p_value`.
        n_resamples: How many resamples to draw.
        confidence: The level of the interval.
        method: "percentile", or "bca" to correct for bias and skew.
        seed: Fixes the resamples, for any number of threads.
    """
    method, count = checked_method(method), checked_count(n_resamples)
    level, measures = checked_confidence(confidence), as_measures(metrics)
    predictions = Predictions.read(
        y_true,
        (response, prob, logits, score),
        baseline,
        sample_weight,
        query=query,
        group=group,
        stratify=stratify,
        classes=classes,
        positive=positive,
        reading={"ignore": ignore, "layout": layout, "class_axis": class_axis},
    )
    units, ids = predictions.units(), distinct_ids(measures)
    samples = predictions.samples(measures, units)
    columns, reasons = resampled(
        ids,
        samples,
        units,
        n_resamples=count,
        confidence=level,
        seed=checked_seed(seed),
        method=method,
    )
    if baseline is not None:
        columns |= {"model": samples[0].estimates, "baseline": samples[1].estimates}
    warn_undefined(reasons)
    return intervals.interval_frame(ids, columns)
