"""Chooses the metrics that summarize results in a notebook or a report."""

import math
from typing import NamedTuple

import numpy as np

from evaluable.metrics.defaults import is_usual_pair
from evaluable.metrics.measure import as_measures
from evaluable.results import averaging, scores
from evaluable.results.table import TEST, ResultTable

# Classes are very unequal once the largest is this many times the size of the smallest. Of two
# such classes, always predicting the larger is already right 75% of the time.
_UNEQUAL_RATIO = 3


class _ClassBalance(NamedTuple):
    is_unequal: bool
    has_rare_positive: bool


def summary_metrics(tables: list[ResultTable]) -> list[str]:
    """Returns the names of the metrics that suit the tasks. The first one should lead.

    A metric is left out if it is undefined for a table, as log loss is without probabilities and
    ROC AUC is when a fold has one class. Tables that a race dropped do not count. Accuracy never
    leads where classes are very unequal. The list is never empty.

    Raises:
        ValueError: The tasks include both classification and regression.
    """
    suitable = _suitable_metrics(tables)
    usable = suitable
    for table in tables:
        # A table with no score at all, such as a dropped one, must not rule out every metric.
        if defined := scores_of(table, suitable):
            usable = [name for name in usable if name in defined]
    if usable in ([], ["accuracy"]) and "balanced_accuracy" in suitable:
        return ["balanced_accuracy", "accuracy"]
    return usable or suitable[:1]


def _suitable_metrics(tables: list[ResultTable]) -> list[str]:
    """Returns the metrics that suit the tasks, best first, whatever the learners predict."""
    task_types = {table.data.task_type for table in tables}
    if len(task_types) > 1:
        raise ValueError("the tasks are of both types, so name the metrics, or filter() first")
    if task_types == {"regr"}:
        return ["rmse", "mae", "r2"]
    if any(table.data.has_several_targets for table in tables):
        return ["f1_micro", "roc_auc", "log_loss", "hamming_loss", "accuracy"]
    balances = [_class_balance(table) for table in tables]
    if all(balance.has_rare_positive for balance in balances):
        return ["average_precision", "roc_auc", "balanced_accuracy", "log_loss", "accuracy"]
    if not any(balance.is_unequal for balance in balances):
        return ["accuracy", "roc_auc", "log_loss", "f1_macro"]
    if all(len(table.data.classes) == 2 for table in tables):
        return ["roc_auc", "balanced_accuracy", "f1_macro", "log_loss", "accuracy"]
    return ["balanced_accuracy", "f1_macro", "roc_auc", "log_loss", "accuracy"]


def _class_balance(table: ResultTable) -> _ClassBalance:
    """Compares the sizes of the classes as the scores see them, which may be by weight."""
    data = table.data
    all_labels, codes = data.roles.target.coding
    weights = None
    if data.roles.weights_measure is not None and table.job.use_weights in ("both", "score"):
        weights = data.roles.weights_measure[data.rows]
    totals = np.bincount(codes[data.rows], weights, minlength=len(all_labels))
    labels = zip(all_labels.tolist(), totals.tolist(), strict=True)
    sizes = {label: size for label, size in labels if size > 0}
    if len(sizes) < 2 or max(sizes.values()) < _UNEQUAL_RATIO * min(sizes.values()):
        return _ClassBalance(is_unequal=False, has_rare_positive=False)
    positive = data.positive
    if positive is None and is_usual_pair(list(sizes)):
        positive = 1
    is_rare = len(sizes) == 2 and sizes.get(positive) == min(sizes.values())
    return _ClassBalance(is_unequal=True, has_rare_positive=is_rare)


def scores_of(table: ResultTable, names: list[str]) -> dict[str, float]:
    """Returns the aggregate score of each named metric that has a finite one. Never warns."""
    measures = as_measures(names)
    if averaging.has_one_row_each(table.primary()):
        # One row cannot be ranked, and finding that out in every iteration would be slow.
        measures = [measure for measure in measures if not averaging.ranks_rows(measure)]
    with np.errstate(all="ignore"):
        values, _ = scores.aggregated(table, measures, None, TEST, must_succeed=False)
    return {name: value for name, value in values.items() if math.isfinite(value)}
