"""Chooses the metrics that summarize results in a notebook or a report."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable.metrics.defaults import is_usual_pair
from evaluable.metrics.measure import as_measures
from evaluable.results import averaging, scores
from evaluable.results.table import TEST, ResultTable

# Classes are very unequal once the largest is this many times the size of the smallest. Of two
# such classes, always predicting the larger is already right 75% of the time.
_UNEQUAL_RATIO = 3


class _ClassBalance(NamedTuple):
    is_binary: bool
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
    if any(map(count_folds_lacking_a_class, tables)):
        # A fold of one class gives these a perfect score for always predicting that class.
        usable = [name for name in suitable if name not in ("balanced_accuracy", "f1_macro")]
    for table in tables:
        # A table with no score at all, such as a dropped one, must not rule out every metric.
        if defined := scores_of(table, suitable):
            usable = [name for name in usable if name in defined]
    if usable in ([], ["accuracy"]) and "balanced_accuracy" in suitable:
        return ["balanced_accuracy", "accuracy"]
    return usable or suitable[:1]


def count_folds_lacking_a_class(table: ResultTable) -> int:
    """Returns how many test sets lack a class. Those of leave-one-out are scored together."""
    data = table.data
    if data.task_type == "regr" or data.has_several_targets:
        return 0
    if averaging.has_one_row_each(table.primary()):
        return 0
    codes = data.roles.target.coding[1]
    tested = [each.predictions["test"] for each in table.primary() if "test" in each.predictions]
    present = [len(np.flatnonzero(np.bincount(codes[rows.row_ids]))) for rows in tested]
    return sum(count < len(data.classes) for count in present)


def _suitable_metrics(tables: list[ResultTable]) -> list[str]:
    """Returns the metrics that suit the tasks, best first, whatever the learners predict."""
    task_types = {table.data.task_type for table in tables}
    if len(task_types) > 1:
        raise ValueError("the tasks are of both types, so name the metrics, or filter() first")
    if task_types == {"regr"}:
        return ["rmse", "mae", "r2"]
    if any(table.data.has_several_targets for table in tables):
        return ["f1_micro", "roc_auc", "log_loss", "hamming_loss", "accuracy"]
    return _metrics_for_balances(
        [_class_balance(_class_sizes(table), table.data.positive) for table in tables]
    )


def metrics_for_classes(sizes: Mapping[Any, float], positive: object) -> list[str]:
    """Returns the metrics that suit classes of these sizes, best first, for any prediction."""
    return _metrics_for_balances([_class_balance(sizes, positive)])


def _metrics_for_balances(balances: list[_ClassBalance]) -> list[str]:
    if all(balance.has_rare_positive for balance in balances):
        return ["average_precision", "roc_auc", "balanced_accuracy", "log_loss", "accuracy"]
    if not any(balance.is_unequal for balance in balances):
        return ["accuracy", "roc_auc", "log_loss", "f1_macro"]
    if all(balance.is_binary for balance in balances):
        return ["roc_auc", "balanced_accuracy", "f1_macro", "log_loss", "accuracy"]
    return ["balanced_accuracy", "f1_macro", "roc_auc", "log_loss", "accuracy"]


def _class_sizes(table: ResultTable) -> dict[Any, float]:
    """Returns the size of each class as the scores see it: its rows, or their total weight."""
    data = table.data
    labels, codes = data.roles.target.coding
    weights = None
    if data.roles.weights_measure is not None and table.job.use_weights in ("both", "score"):
        weights = data.roles.weights_measure[data.rows]
    totals = np.bincount(codes[data.rows], weights, minlength=len(labels))
    return dict(zip(labels.tolist(), totals.tolist(), strict=True))


def _class_balance(sizes: Mapping[Any, float], positive: object) -> _ClassBalance:
    sizes = {label: size for label, size in sizes.items() if size > 0}
    is_binary = len(sizes) == 2
    if len(sizes) < 2 or max(sizes.values()) < _UNEQUAL_RATIO * min(sizes.values()):
        return _ClassBalance(is_binary, is_unequal=False, has_rare_positive=False)
    if positive is None and is_usual_pair(list(sizes)):
        positive = 1
    is_rare = is_binary and sizes.get(positive) == min(sizes.values())
    return _ClassBalance(is_binary, is_unequal=True, has_rare_positive=is_rare)


def scores_of(table: ResultTable, names: list[str]) -> dict[str, float]:
    """Returns the aggregate score of each named metric that has a finite one. Never warns."""
    measures = as_measures(names)
    if averaging.has_one_row_each(table.primary()):
        # One row cannot be ranked, and finding that out in every iteration would be slow.
        measures = [measure for measure in measures if not averaging.ranks_rows(measure)]
    with np.errstate(all="ignore"):
        values, _ = scores.aggregated(table, measures, None, TEST, must_succeed=False)
    return {name: value for name, value in values.items() if math.isfinite(value)}
