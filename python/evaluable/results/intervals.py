"""The interval of a resampled score, by a method that is valid for its splits."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import checked_confidence, one_of, whole_number
from evaluable.inference import standard_errors
from evaluable.inference.bootstrap import resampled
from evaluable.inference.samples import Sample, Units
from evaluable.inference.standard_errors import Estimate
from evaluable.learners.prediction import Prediction
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import LearnerMeasure, Measure
from evaluable.results import design, scores
from evaluable.results.table import TEST, ResultTable, prediction_of

# The valid methods for each kind of splits, best first.
METHODS = {
    "holdout": ("holdout", "bootstrap"),
    "cv": ("wald_cv", "cor_t"),
    "loo": ("wald_cv",),
    "repeated_cv": ("cor_t",),
    "subsampling": ("cor_t",),
    "paired_subsampling": ("con_z",),
    "ncv": ("ncv", "cor_t"),
}
_OF_ROW_LOSSES = ("holdout", "wald_cv", "ncv")


@dataclass
class Options:
    """See `ResampleResult.ci`."""

    confidence: float = 0.95
    variance: str = "all-pairs"
    bias: bool = True
    n_resamples: int = 1000

    def __post_init__(self) -> None:
        self.confidence = checked_confidence(self.confidence)
        one_of(self.variance, ("all-pairs", "within-fold"), "variance")
        self.n_resamples = whole_number(self.n_resamples, "n_resamples", 1, 1_000_000)


class Interval(NamedTuple):
    """`p_value` tests whether the true value is zero. `reason` says why any of it is undefined."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    reason: str | None


def require_valid_splits(table: ResultTable) -> str:
    """Their kind."""
    if (kind := table.kind) not in METHODS:
        raise ValueError(
            f"no interval is known to be valid for the splits of {table.resampling!r}; use "
            f"{', '.join(METHODS)}"
        )
    return kind


def valid_methods(table: ResultTable, measure: Measure) -> list[str]:
    """Those that suit its splits and this measure, best first. There is at least one."""
    kind, rule = require_valid_splits(table), table.resampling
    if sorted(table.numbers) != list(range(rule.iters)):
        raise ValueError("an interval needs all iterations, and some have been filtered out")
    if isinstance(measure, LearnerMeasure) or measure.predict_sets not in (None, ("test",)):
        raise ValueError(f"{measure.id} is no score of the test predictions, so it has no interval")
    has_row_losses = measure.pooling != "other" and not table.data.has_several_targets
    refused = set() if has_row_losses else set(_OF_ROW_LOSSES)
    if kind == "ncv" and not _is_plain(table):
        refused.add("ncv")
    if not (methods := [method for method in METHODS[kind] if method not in refused]):
        raise ValueError(
            f"with {rule.id}, only a mean of the rows' losses has an interval, and {measure.id} is "
            "none"
        )
    return methods


def _is_plain(table: ResultTable) -> bool:
    first = table.iterations[0].predictions.get("test")
    return not design.has_groups(table) and (first is None or first.weights is None)


def scores_of(table: ResultTable, measure: Measure) -> tuple[Floats, str | None]:
    """Each iteration's, in the order of their numbers, and why any is undefined."""
    columns, reasons = scores.by_iteration(table.in_order(), [measure], TEST)
    if not all(isinstance(value, int | float) for value in columns[measure.id]):
        raise ValueError(f"{measure.id} is not one number, so it has no interval")
    return np.array(columns[measure.id], np.float64), reasons.get(measure.id)


def sample_of(prediction: Prediction, measures: list[Measure], units: Any) -> Sample:
    classes, positive, given = prediction.scoring_arguments()
    return Sample(measures, prediction.truth, given, units, classes, positive)


def by_bootstrap(tables: list[ResultTable], measure: Measure, options: Options) -> Interval:
    """From resamples of the one test set. Of two tables, for their difference."""
    predictions = [prediction_of(each.iterations) for each in tables]
    first = predictions[0]
    units = Units(len(first), first.weights, design.groups_at(tables[0], first.row_ids))
    columns, reasons = resampled(
        [measure.id],
        [sample_of(each, [measure], units.of_rows) for each in predictions],
        units,
        n_resamples=options.n_resamples,
        confidence=options.confidence,
        seed=tables[0].job.seed,
    )
    values = [float(columns.get(name, np.full(1, np.nan))[0]) for name in Interval._fields[:4]]
    return Interval(values[0], values[1], values[2], values[3], reasons.get(measure.id))


def by_scores(
    table: ResultTable, values: Floats, reason: str | None, method: str, options: Options
) -> Interval:
    """`values` are the scores of each iteration, or are differences of those."""
    with np.errstate(invalid="ignore"):
        if method == "con_z":
            found = standard_errors.conservative_z(values, table.resampling.params["repeats_in"])
        else:
            primary = [each.number for each in table.primary()]
            found = standard_errors.corrected_t(values[primary], design.test_over_train(table))
    return _concluded(found, reason, options)


def by_loss_differences(tables: list[ResultTable], measure: Measure, options: Options) -> Interval:
    """Of two results on one holdout."""
    first, second = (prediction_of(each.iterations) for each in tables)
    with np.errstate(invalid="ignore"):
        gaps = first.losses(measure) - second.losses(measure)
        found = standard_errors.wald(
            gaps, first.weights, design.groups_at(tables[0], first.row_ids), True
        )
    return _concluded(found, None, options)


def _by_row_losses(table: ResultTable, measure: Measure, method: str, options: Options) -> Interval:
    def losses_by_iteration() -> list[Floats]:
        return [prediction_of([each]).losses(measure) for each in table.in_order()]

    with np.errstate(invalid="ignore"):
        if method == "ncv":
            folds = table.resampling.params["folds"]
            found = standard_errors.nested(losses_by_iteration(), folds, options.bias)
        elif method == "wald_cv" and options.variance == "within-fold":
            if not _is_plain(table):
                raise ValueError("variance='within-fold' takes no groups or weights")
            found = standard_errors.wald_within_folds(losses_by_iteration())
        else:
            pooled = prediction_of(table.iterations)
            groups = design.groups_at(table, pooled.row_ids)
            found = standard_errors.wald(
                pooled.losses(measure), pooled.weights, groups, method == "holdout"
            )
    return _concluded(found.root() if measure.pooling == "root" else found, None, options)


def _concluded(found: Estimate, reason: str | None, options: Options) -> Interval:
    if not math.isfinite(found.value + found.error):
        reason = reason or "a loss is undefined or infinite"
    return Interval(found.value, *found.interval(options.confidence), found.p_value(), reason)


def interval_of(
    table: ResultTable, measure: Measure, method: str | None, options: Options
) -> tuple[Interval, str]:
    """The interval, and the method that made it."""
    valid = valid_methods(table, measure)
    if method is not None and (method := method.removeprefix("ci.")) not in valid:
        raise ValueError(
            f"{method!r} is not valid for {measure.id} under {table.resampling.id}; use "
            f"{' or '.join(valid)}"
        )
    method = method or valid[0]
    if method == "bootstrap":
        return by_bootstrap([table], measure, options), method
    if method in _OF_ROW_LOSSES:
        return _by_row_losses(table, measure, method, options), method
    return by_scores(table, *scores_of(table, measure), method, options), method
