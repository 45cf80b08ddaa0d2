"""Searches the columns of a result's task for the slices in which the model is worst."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas

from evaluable._checks import one_of
from evaluable.data import keys, slicing, tables
from evaluable.data.candidates import require_small_search, searched_key
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.inference.worst import CONFIDENCE, Predictions, Search, Worst, worst_slices
from evaluable.learners.prediction import Prediction, pooled, scoring_arguments
from evaluable.metrics.measure import Measure, Metric
from evaluable.metrics.stream import TaskStream
from evaluable.results import design, scores
from evaluable.results.folds import distinct_rows, folds_of
from evaluable.results.intervals import require_valid_splits
from evaluable.results.options import Options
from evaluable.results.slices import require_test_metrics, slices_of
from evaluable.results.table import TEST, ResultTable

type Columns = str | Sequence[Any] | None


def _all_columns(data: Dataset) -> list[Any]:
    """Returns the names of the table's columns, or the positions of a matrix's."""
    if (names := None if data.table is None else tables.column_names(data.table)) is not None:
        return names
    if isinstance(data.table, np.ndarray) and data.table.ndim == 2:
        return list(range(data.table.shape[1]))
    raise ValueError(
        "the task has no columns to search: its data is not a data frame or a dense matrix, or "
        "was discarded or not saved; score slices of your own values with slices(by=)"
    )


def _rules(data: Dataset, columns: Columns) -> list[slicing.Rule]:
    known = _all_columns(data)
    if columns is None:
        return list(map(slicing.Rule, data.feature_names))
    names = [columns] if isinstance(columns, str | int) else columns
    rules = list(dict.fromkeys(slicing.parse_rule(name, known) for name in names))
    for rule in rules:
        one_of(rule.column, known, "column")
    return rules


def _keys(
    data: Dataset, rules: Sequence[slicing.Rule], row_ids: Rows, are_named: bool
) -> keys.Keys:
    """Returns the keys of these rows. A column of lists, say, is left out unless it is named."""
    is_matrix = isinstance(data.table, np.ndarray)
    found = keys.Keys()
    for rule in rules:
        with suppress(*(() if are_named else (TypeError, ValueError, NotImplementedError))):
            if is_matrix:
                values = data.table[row_ids, rule.column]
            else:
                column = tables.select_columns(data.table, [rule.column])
                values = tables.get_column(tables.take_rows(column, row_ids), rule.column)
            if (key := searched_key(rule, values)) is not None:
                found.append(key)
    return found


def _predictions(
    table: ResultTable, tested: Prediction, row_ids: Rows, measure: Measure
) -> Predictions:
    """Returns the test predictions, in which the repeats of a row count as one group."""
    classes, positive, given = scoring_arguments(tested)
    rows = row_ids.searchsorted(tested.row_ids)
    groups = design.groups_at(table, tested.row_ids)
    if groups is not None:
        groups = pandas.factorize(groups)[0]
    elif len(rows) > len(row_ids):
        groups = rows
    new_stream = partial(TaskStream, [measure], classes, positive, ci=True, seed=0)
    return Predictions(new_stream, {"y_true": tested.truth, **given}, groups, rows)


def _overall(table: ResultTable, measure: Measure) -> float:
    values, reasons = scores.aggregated(table, [measure], None, TEST, must_succeed=False)
    if isinstance(value := values[measure.id], float) and math.isnan(value):
        reason = reasons.get(measure.id, "it is undefined")
        raise ValueError(f"no slice can be compared with the {measure.id} of all rows: {reason}")
    return float(value)


def _scored_by_fold(table: ResultTable, found: Worst, row_ids: Rows, measure: Measure) -> Worst:
    """Gives the slices the scores of `slices`, in place of those of the pooled folds."""
    overall = _overall(table, measure)
    scored = np.empty((len(found.table), 3))
    for at, mask in enumerate(found.masks()):
        is_inside = np.zeros(table.data.total_rows, bool)
        is_inside[row_ids] = mask
        by = keys.read(is_inside)
        result = slices_of(table, [measure], by, Options(CONFIDENCE)).slices
        place = result.labels[0].index(1)
        scored[at] = result.columns[measure.id][place], *result.ends[measure.id][:, place]
    rescored = found.table.assign(score=scored[:, 0], lower=scored[:, 1], upper=scored[:, 2])
    # A slice may have looked bad only because the predictions of different folds were pooled.
    is_no_worse = scored[:, 0] <= overall if measure.minimize else scored[:, 0] >= overall
    return found._replace(table=rescored[~is_no_worse], overall=overall)


def worst_of(
    table: ResultTable, metric: Metric | None, columns: Columns, min_rows: int, top: int
) -> pandas.DataFrame:
    """Returns the table of `ResampleResult.worst_slices`, which describes the arguments."""
    measure, *others = table.measures(metric)
    if others:
        raise ValueError("the worst slices are found by one metric; pass only one")
    search = Search(measure, min_rows, top)
    require_test_metrics([measure])
    require_valid_splits(table)
    rules = _rules(table.data, columns)
    if not (folds := folds_of(table)):
        raise ValueError("there are no rows to slice")
    require_small_search(len(rules), sum(len(fold.rows) for fold in folds), "columns")
    tested = pooled([fold.rows for fold in folds])
    row_ids = distinct_rows([tested])
    by = _keys(table.data, rules, row_ids, are_named=columns is not None)
    found = worst_slices(search, _predictions(table, tested, row_ids, measure), by, len(row_ids))
    return _scored_by_fold(table, found, row_ids, measure).frame(measure.id)
