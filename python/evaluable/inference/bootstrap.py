"""Bootstrap intervals of one model's metrics, or of their difference from another's."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable._checks import checked_confidence, checked_seed, one_of, whole_number
from evaluable._core import Design
from evaluable.data.layout import LayoutName
from evaluable.inference.estimates import Interval, by_closed_form, value_or_difference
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


class _Correction(NamedTuple):
    """Efron's BCa constants for each metric. Both are 0 for a statistic that never varies."""

    bias: Floats
    acceleration: Floats

    def adjusted(self, shares: Floats) -> Floats:
        """Returns the shares at which BCa reads the quantiles of the resamples."""
        from scipy.special import ndtr, ndtri

        shifted = self.bias + ndtri(shares)
        return np.asarray(ndtr(self.bias + shifted / (1 - self.acceleration * shifted)))


def _replicates(samples: list[Sample], design: Design) -> Floats:
    """Returns each metric in each resample. For two samples, it returns their difference."""
    return value_or_difference([sample.replicates(design) for sample in samples])


def _bca(
    estimates: Floats, replicates: Floats, samples: list[Sample], units: Units, seed: int
) -> _Correction:
    """Estimates the bias from the resamples, and the acceleration from a jackknife."""
    from scipy.special import ndtri

    design, strata = units.jackknife(seed)
    left_out = _replicates(samples, design)
    totals = np.zeros((strata.max() + 1, len(estimates)))
    np.add.at(totals, strata, left_out)
    size = np.bincount(strata)[strata, None]
    influence = (totals[strata] / size - left_out) * (size - 1) / size
    spread = (influence**2).sum(axis=0) ** 1.5
    acceleration = np.where(spread == 0, 0, (influence**3).sum(axis=0) / (6 * spread))
    return _Correction(ndtri(intervals.share_below(replicates, estimates)), acceleration)


def _p_values(
    differences: Floats, rounding: Floats, correction: _Correction | None, units: Units
) -> Floats:
    """Returns the level at which each interval just reaches zero: at least 2 / (resamples + 1)."""
    from scipy.special import ndtr, ndtri, stdtr

    count = len(differences)
    # As for the bounds, a tie or an undefined resample counts against both sides.
    against = np.array([(~(differences * side > rounding)).sum(axis=0) for side in (1, -1)])
    tails = (1 + against) / (count + 1)
    if correction is not None:
        bias, acceleration = correction
        for at, side in enumerate((1, -1)):
            shifted = side * ndtri(np.minimum(tails[at], count / (count + 1))) - bias
            tails[at] = ndtr(side * (shifted / (1 + acceleration * shifted) - bias))
    tail = stdtr(units.freedom, ndtri(tails.min(axis=0)) / units.shortfall)
    return np.asarray(np.clip(2 * tail, 2 / (count + 1), 1))


def _fallback_intervals(
    ids: list[str], samples: list[Sample], units: Units, replicates: Floats, confidence: float
) -> dict[str, Interval]:
    """Returns the intervals that replace the bootstrap's where it is of no use.

    A metric that is the same in all resamples gets its closed form, if it has one. A biased metric
    gets no interval.
    """
    # Strata can fix a value by design, such as the share of a class. Zero width is then correct.
    is_at_limit = (samples[0].estimates == samples[0].ranges).any(axis=0)
    may_vary = (len(units.strata) == 1) | is_at_limit
    constant = [ids[at] for at in np.flatnonzero(intervals.have_no_width(replicates) & may_vary)]
    closed = by_closed_form(samples, units.count, confidence) if constant else {}
    missing = Interval(np.nan, reason=intervals.Doubt(intervals.NO_WIDTH))
    found = {id: closed.get(id, missing) for id in constant}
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
    """Bootstraps one sample, or the difference of two.

    Returns:
        The result's columns, and the reason for each value or interval that is undefined.
    """
    if units.count < 2:
        raise ValueError(
            f"an interval needs two rows or groups or more, and there are {units.count}"
        )
    if units.freedom < 1:
        raise ValueError("an interval needs a stratum of two rows or groups or more")
    with np.errstate(all="ignore"):
        estimates = value_or_difference([sample.estimates for sample in samples])
        replicates = _replicates(samples, units.resamples(n_resamples, seed))
        reasons = intervals.doubts(ids, estimates, replicates)
        shares = np.array([[1 - confidence], [1 + confidence]]) / 2
        correction = None
        if method == "bca":
            correction = _bca(estimates, replicates, samples, units, seed)
            shares = correction.adjusted(shares)
            for at in np.flatnonzero(np.isnan(shares).any(axis=0)):
                reasons[ids[at]] = intervals.Doubt(
                    "BCa gives none, since the estimate lies outside all resamples or is undefined "
                    "without one of the rows; use method='percentile'"
                )
        quantiles = np.array(intervals.quantile_bounds(replicates, shares))
        bounds = units.widened(quantiles, estimates, confidence)
        if len(samples) == 1 and method == "percentile":
            are_maxima = [each.is_maximum for each in samples[0].measures]
            bounds[0] -= np.where(are_maxima, intervals.bias_of_maximum(replicates, estimates), 0)
        low, high = samples[0].ranges
        limits = (low, high) if len(samples) == 1 else (low - high, high - low)
        lower, upper = bounds.clip(*limits)
        columns = {"lower": lower, "upper": upper}
        if len(samples) == 2:
            rounding = 1e-14 * np.abs(samples[0].estimates)
            columns["p_value"] = _p_values(replicates, rounding, correction, units)
    for id, fallback in _fallback_intervals(ids, samples, units, replicates, confidence).items():
        for name, column in columns.items():
            column[ids.index(id)] = getattr(fallback, name)
        reasons.pop(id, None)
        if fallback.reason:
            reasons[id] = fallback.reason
    for column in columns.values():
        column[np.isnan(estimates)] = np.nan
    for sample in samples:
        reasons |= sample.reasons
    return {"estimate": estimates, **columns}, reasons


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
    """Computes each metric with a bootstrap confidence interval.

    The interval is for the score that this fitted model would get on all data like these rows.
    `ci` takes the same data and is faster, because it uses closed forms where it can.

    Args:
        metrics: One metric, a list or a dict. Each must have a single number as its value.
        y_true: The true labels or values.
        response: Predicted labels or values.
        prob: The probability of the positive class, or a column for each class.
        logits: The log-odds of the positive class, or a column for each class.
        score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. A resampled row keeps its weight.
        query: The query of each row, for ranking metrics. A query's rows are sampled together.
        group: The group of each row, if rows depend on each other, such as one patient's rows.
            A group's rows are sampled together.
        stratify: True to keep the size of each class in every resample, or a column of strata.
        baseline: Another model's predictions for the same rows: an array of the same kind, or a
            dict such as `{"prob": ...}`.
        classes: The labels, in the order of the predictions' columns.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous. See `Accumulator`.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.
        n_resamples: The number of bootstrap resamples.
        confidence: The level of the intervals.
        method: The kind of bootstrap: "percentile", or "bca" to correct for bias and skew.
        seed: Makes the resamples reproducible, for any number of threads.

    Returns:
        A row for each metric, with the columns `estimate`, `lower` and `upper`. With `baseline`,
        the estimate is the column `model` minus the column `baseline`, and `p_value` is a
        two-sided test of no difference.

    Raises:
        ValueError: If a metric is not one number, there are fewer than two rows or groups, or the
            rows cannot be scored.

    Example:
        >>> import evaluable as ev
        >>> ev.bootstrap("accuracy", [0, 1, 1, 0] * 25, [0, 1, 0, 0] * 25, seed=0).round(2)
                  estimate  lower  upper
        metric
        accuracy      0.75   0.67   0.83
    """
    method = checked_method(method)
    count = checked_count(n_resamples)
    level = checked_confidence(confidence)
    measures = as_measures(metrics)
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
    units = predictions.units()
    ids = distinct_ids(measures)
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
