"""Computes the confidence interval of a resampled score, by a method that suits the splits."""

import math
from dataclasses import replace

import numpy as np

from evaluable.inference import standard_errors
from evaluable.inference.standard_errors import Estimate
from evaluable.learners.prediction import row_losses
from evaluable.metrics.intervals import Floats, refusal
from evaluable.metrics.measure import BuiltInMeasure, LearnerMeasure, Measure
from evaluable.results import averaging, design, fold_bias, row_intervals, scores
from evaluable.results.folds import folds_of, parts_of
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import TEST, ResultTable, prediction_of

# The methods that can be named for each kind of splits.
METHODS = {
    "holdout": ("holdout", "bootstrap"),
    "cv": ("wald_cv", "cor_t", "bootstrap"),
    "loo": ("wald_cv", "bootstrap"),
    "repeated_cv": ("cor_t", "bootstrap"),
    "subsampling": ("cor_t", "bootstrap"),
    "paired_subsampling": ("con_z", "bootstrap"),
    "ncv": ("ncv", "cor_t", "bootstrap"),
}
# These methods need a loss for each row.
_ROW_LOSS_METHODS = ("holdout", "wald_cv", "ncv")
# These kinds of splits test a row at most once, so their default interval comes from the rows.
_TESTED_ONCE = ("holdout", "cv", "loo")


def require_valid_splits(table: ResultTable) -> str:
    """Returns the kind of the splits. Raises `ValueError` if no interval is valid for them."""
    if (kind := table.kind) not in METHODS:
        remedy = f"use {', '.join(METHODS)}"
        if kind == "time_series":
            remedy = "use holdout on a task with order=, which also tests on the latest rows"
        raise ValueError(
            f"no interval is known to be valid for the splits of {table.resampling!r}; {remedy}"
        )
    return kind


def valid_methods(table: ResultTable, measure: Measure) -> list[str]:
    """Returns the methods that suit the splits and the metric, the preferred one first.

    Raises:
        ValueError: There is no interval for these splits or this metric.
    """
    kind = require_valid_splits(table)
    if sorted(table.numbers) != list(range(table.resampling.iters)):
        raise ValueError("an interval needs all iterations, and some have been filtered out")
    if isinstance(measure, LearnerMeasure) or measure.predict_sets not in (None, ("test",)):
        raise ValueError(f"{measure.id} does not score the test predictions, so it has no interval")
    has_row_losses = measure.pooling != "other" and not table.data.has_several_targets
    invalid = set() if has_row_losses else set(_ROW_LOSS_METHODS)
    if kind == "ncv" and not _has_plain_rows(table):
        invalid.add("ncv")
    return [method for method in METHODS[kind] if method not in invalid]


def _has_plain_rows(table: ResultTable) -> bool:
    """Returns whether the test rows have neither groups nor weights."""
    first = table.iterations[0].predictions.get("test")
    return not design.has_groups(table) and (first is None or first.weights is None)


def scores_of(table: ResultTable, measure: Measure) -> tuple[Floats, str | None]:
    """Returns each iteration's score, ordered by number, and why any score is undefined."""
    columns, reasons = scores.by_iteration(table.in_order(), [measure], TEST)
    if not all(isinstance(value, int | float) for value in columns[measure.id]):
        raise ValueError(f"{measure.id} is not one number, so it has no interval")
    return np.array(columns[measure.id], np.float64), reasons.get(measure.id)


def estimate_of(table: ResultTable, measure: Measure) -> tuple[float, str | None]:
    """Returns the score that `aggregate` gives, and the reason if it is undefined."""
    try:
        values, reasons = scores.aggregated(table, [measure], None, TEST)
    except scores.NoMeanError:
        values = {}
    if not isinstance(estimate := values.get(measure.id), int | float):
        raise ValueError(f"{measure.id} is not one number, so it has no interval")
    return float(estimate), reasons.get(measure.id)


def scores_vary(values: Floats) -> bool:
    """Returns whether scores differ beyond rounding. Equal ones give an interval of no width."""
    return not np.allclose(values, values[0], rtol=1e-13, atol=0)


def by_scores(
    table: ResultTable, values: Floats, reason: str | None, method: str, options: Options
) -> Interval:
    """Returns the "con_z" or "cor_t" interval of the iterations' scores, or of differences."""
    with np.errstate(invalid="ignore"):
        if method == "con_z":
            found = standard_errors.conservative_z(values, table.resampling.params["repeats_in"])
        else:
            primary = [each.number for each in table.primary()]
            found = standard_errors.corrected_t(values[primary], design.test_to_train_ratio(table))
    return _to_interval(found, method, reason, options)


def _by_row_losses(table: ResultTable, measure: Measure, method: str, options: Options) -> Interval:
    """Returns the "holdout", "wald_cv" or "ncv" interval, which read the loss of each row."""

    def losses_by_iteration() -> list[Floats]:
        return [row_losses(prediction_of([each]), measure) for each in table.in_order()]

    with np.errstate(invalid="ignore"):
        if method == "ncv":
            folds = table.resampling.params["folds"]
            found = standard_errors.nested(losses_by_iteration(), folds, options.bias)
        elif method == "wald_cv" and options.variance == "within-fold":
            if not _has_plain_rows(table):
                raise ValueError("variance='within-fold' does not support groups or weights")
            found = standard_errors.wald_within_folds(losses_by_iteration())
        else:
            pooled = prediction_of(table.iterations)
            groups = design.groups_at(table, pooled.row_ids)
            found = standard_errors.wald(
                row_losses(pooled, measure), pooled.weights, groups, method == "holdout"
            )
    return _to_interval(found.root() if measure.pooling == "root" else found, method, None, options)


def _to_interval(found: Estimate, method: str, reason: str | None, options: Options) -> Interval:
    """Turns an estimate and its standard error into an interval."""
    if not math.isfinite(found.value + found.error):
        reason = reason or "a loss is undefined or infinite"
    lower, upper = found.interval(options.confidence)
    return Interval(found.value, lower, upper, found.p_value(), method, reason)


def _across_training_sets(
    table: ResultTable, measure: Measure, estimate: float, method: str, options: Options
) -> Interval | None:
    """Returns the default interval from the iterations' scores, or `None` if all are equal."""
    values, reason = scores_of(table, measure)
    if not scores_vary(values[[each.number for each in table.primary()]]):
        return None
    if method != "ncv":
        return by_scores(table, values, reason, method, options)._replace(estimate=estimate)
    # Nested CV corrects its estimate for bias, so its bounds may exclude the mean of the folds.
    found = _by_row_losses(table, measure, method, options)
    lower, upper = min(found.lower, estimate), max(found.upper, estimate)
    return found._replace(estimate=estimate, lower=lower, upper=upper, method="nested")


def _default_uses_rows(table: ResultTable, measure: Measure) -> bool:
    """Returns whether the default interval comes from the rows, not the iterations' scores."""
    if averaging.has_one_row_each(table.primary()):
        return True
    if table.kind == "cv" and not isinstance(measure, BuiltInMeasure):
        # A bootstrap would call a metric written in Python a thousand times in each fold.
        return False
    return table.kind in _TESTED_ONCE


def _of_aggregate(table: ResultTable, measure: Measure, options: Options) -> Interval:
    """Returns the default interval or the bootstrap. Its estimate is that of `aggregate`."""
    estimate, reason = estimate_of(table, measure)
    if not math.isfinite(estimate):
        return refused(estimate, reason or "a loss is undefined or infinite")
    if reason := refusal(measure):
        return refused(estimate, reason)
    parts = parts_of(table, folds_of(table), measure)
    if options.n_resamples is None and not _default_uses_rows(table, measure):
        method = valid_methods(table, measure)[0]
        if found := _across_training_sets(table, measure, estimate, method, options):
            return fold_bias.widen_for_bias(found, parts, measure, table.job.seed)
    return row_intervals.of_estimate(table, parts, measure, estimate, options, table.job.seed)


def _implied_method(valid: list[str], options: Options) -> str | None:
    """Returns the method that `variance=` or `bias=` implies, if the caller set either."""
    if options.variance != "all-pairs" and "wald_cv" in valid:
        return "wald_cv"
    return "ncv" if not options.bias and "ncv" in valid else None


def interval_of(
    table: ResultTable, measure: Measure, method: str | None, options: Options
) -> Interval:
    """Returns the interval by the named method, or by the default method for `None`."""
    if table.dropped:
        return refused(math.nan, f"the learner was {table.dropped}")
    valid = valid_methods(table, measure)
    if method is not None:
        method = method.removeprefix("ci.")
    if method is not None and method not in valid:
        raise ValueError(
            f"{method!r} is not valid for {measure.id} under {table.resampling.id}; use "
            f"{' or '.join(valid)}, or name no method"
        )
    method = method or _implied_method(valid, options)
    if method == "bootstrap":
        options = replace(options, n_resamples=options.n_resamples or row_intervals.RESAMPLES)
    if method is None or method == "bootstrap":
        return _of_aggregate(table, measure, options)
    if method in _ROW_LOSS_METHODS:
        return _by_row_losses(table, measure, method, options)
    values, reason = scores_of(table, measure)
    return by_scores(table, values, reason, method, options)
