"""Scores a result by slice.

A slice is scored like the whole result: in each fold, and then averaged. Each fold counts by the
share of its weight that is in the slice. A small slice pools the folds of a repeat instead, unless
the metric ranks rows.

Slices are numbered from 0, and `slice_of_row` maps a row id to its slice. The functions `_add_*`
and `_set_*` fill in the `Slices` that they are given.
"""

from collections.abc import Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable._core import derive_seed
from evaluable.data import keys, slicing, tables
from evaluable.data.dataset import Dataset
from evaluable.learners.prediction import Prediction, pooled, scoring_arguments
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure, distinct_ids
from evaluable.metrics.slices import Slices
from evaluable.metrics.stream import TaskStream
from evaluable.results import averaging, design, row_intervals, scores
from evaluable.results.folds import (
    Fold,
    can_be_ranked,
    distinct_rows,
    folds_of,
    parts_of,
    pooled_by_repeat,
    taken,
    weights_of,
)
from evaluable.results.intervals import require_valid_splits
from evaluable.results.options import Options
from evaluable.results.table import TEST, ResultTable

_NO_FOLD_RANKS = (
    "no fold has rows that differ in their truth, and the predictions of different folds are not "
    "ranked together"
)
_NO_MEAN = (
    "it has no mean over folds, and the predictions of different folds are not ranked together"
)


class SlicedScores(NamedTuple):
    """The scores of each slice, and for each metric the methods that gave its intervals."""

    slices: Slices
    methods: dict[str, set[str]]


class _ScoredPart(NamedTuple):
    """The scores of a fold or a repeat by slice, and the weight of that part in each slice."""

    slices: Slices
    shares: Floats


def _column_keys(data: Dataset, name: Any, row_ids: Any) -> keys.Keys:
    """Returns the keys of these rows for the name of a column, which may have a rule.

    The edges of bins follow from all rows of the task, so every fold and learner has the same.
    """
    known = None if data.table is None else tables.column_names(data.table)
    if known is None:
        text = str(name) if isinstance(name, slicing.Rule) else name
        raise ValueError(f"the task has no named columns, so pass the values of {text!r} as by=")
    rule = name if isinstance(name, slicing.Rule) else slicing.parse_rule(name, known)
    column = tables.get_column(data.table, one_of(rule.column, known, "column"))
    return keys.Keys([slicing.key_of(rule, column, data.rows)]).take(row_ids)


def _given_keys(data: Dataset, by: Any) -> keys.Keys:
    """Returns the keys of columns of values, which are for all rows of the data or of the task."""
    columns = keys.Keys()
    for name, values in keys.named_columns(by):
        has_all_rows = isinstance(values, Sized) and len(values) == data.total_rows
        rows = data.rows if has_all_rows else slice(None)
        columns.append(slicing.key_of(slicing.Rule(name), values, rows))
    return columns


def slicings_of(data: Dataset, slices: slicing.SlicesArgument) -> list[slicing.Slicing]:
    """Returns the slicings of `slices=`, each of which can be passed as `by`."""
    names = () if data.table is None else tables.column_names(data.table) or ()
    return slicing.parse_slices(slices, names)


def keys_at(data: Dataset, by: Any, row_ids: Any) -> keys.Keys:
    """Returns the values that define the slices of these rows.

    `by` is a column's name, a list of names, a slicing, or values. Values may be given for every
    row of the task's data, as `Keys` must be, or only for the rows that the task has in view.
    """
    if isinstance(by, keys.Keys):
        return by.take(row_ids)
    if isinstance(by, tuple) and by and isinstance(by[0], slicing.Rule):
        return keys.Keys(key for rule in by for key in _column_keys(data, rule, row_ids))
    names = () if data.table is None else tables.column_names(data.table) or ()

    def is_name(item: Any) -> bool:
        is_plain = isinstance(item, tuple) and all(isinstance(part, str | int) for part in item)
        return isinstance(item, str) or (is_plain and item in names)

    items = [by] if is_name(by) else by
    row_counts = (data.total_rows, len(data.rows))
    # A list with an item for each row holds values, even if they are strings.
    is_short = isinstance(items, list | tuple) and len(items) not in row_counts
    if is_name(by) or (is_short and any(map(is_name, items))):
        parts = (
            _column_keys(data, each, row_ids) if is_name(each) else keys_at(data, each, row_ids)
            for each in items
        )
        return keys.Keys(key for part in parts for key in part)
    columns = _given_keys(data, by)
    for key in columns:
        if len(key.column) != columns.rows or columns.rows not in row_counts:
            raise ValueError(f"by has {len(key.column)} rows but the task has {len(data.rows)}")
    if len(data.rows) == data.total_rows and (data.rows != np.arange(len(data.rows))).any():
        raise ValueError(
            "the task has its rows in another order than its data, so it is unclear which order "
            "by= follows; pass the name of a column"
        )
    if columns.rows == data.total_rows:
        return columns.take(row_ids)
    order = np.argsort(data.rows)
    return columns.take(order[data.rows.searchsorted(row_ids, sorter=order)])


def _empty_slices(data: Dataset, by: Any, row_ids: Any) -> tuple[Any, Slices]:
    """Returns the slice of each row id, and the slices of `row_ids`, still without scores."""
    columns = keys_at(data, by, row_ids)
    numbers, labels = columns.numbered()
    slice_of_row = np.zeros(data.total_rows, np.int64)
    slice_of_row[row_ids] = numbers
    return slice_of_row, Slices(columns.fields, labels, np.bincount(numbers), {}, {})


def _score_by_slice(prediction: Prediction, measures: list[Measure], slice_of_row: Any) -> Slices:
    classes, positive, given = scoring_arguments(prediction)
    stream = TaskStream(measures, classes, positive)
    stream.update(prediction.truth, **given, by=slice_of_row[prediction.row_ids])
    return stream.slice_values()


def _score_kept_rows(
    rows: Prediction, kept: Any, measures: list[Measure], slice_of_row: Any, shares: Floats
) -> list[_ScoredPart]:
    """Returns a list with the scores of the rows in the mask `kept`. It is empty if none are."""
    if not (measures and kept.any()):
        return []
    return [
        _ScoredPart(
            _score_by_slice(rows if kept.all() else taken(rows, kept), measures, slice_of_row),
            shares,
        )
    ]


def _shares(fold: Fold, slice_of_row: Any, count: int) -> Floats:
    """Returns the share of a fold's weight that is in each slice."""
    weights = np.bincount(slice_of_row[fold.rows.row_ids], weights_of(fold.rows), count)
    return np.asarray(weights / fold.whole_weight, np.float64)


def _are_small(folds: Sequence[Fold], slice_of_row: Any, count: int) -> NDArray[np.bool_]:
    """Returns whether each slice is small: it has few rows per fold, and at most half of all.

    Only the folds that have rows in the slice count.
    """
    rows, folds_with_rows = np.zeros((2, count), np.int64)
    for fold in folds:
        in_fold = np.bincount(slice_of_row[fold.rows.row_ids], minlength=count)
        rows += in_fold
        folds_with_rows += in_fold > 0
    return np.asarray((rows < averaging.FEW_ROWS * folds_with_rows) & (2 * rows <= rows.sum()))


def _as_numbers(column: Any) -> Floats | None:
    """Returns a metric's values as an array by slice, or `None` if they are curves or tables."""
    first = column[0]
    if isinstance(first, dict) or (isinstance(first, tuple) and np.ndim(first[0])):
        return None
    try:
        return np.asarray(column, np.float64)
    except TypeError, ValueError:
        return None


def _set_mean(
    result: Slices, id: str, parts: list[_ScoredPart], divisor: int | None = None
) -> bool:
    """Sets a metric to its mean over the parts that define it, or to their sum over `divisor`.

    Returns `False`, and sets nothing, if the values have no mean, as curves do not.
    """
    columns = [_as_numbers(part.slices.columns[id]) for part in parts]
    arrays = [column for column in columns if column is not None]
    if len(arrays) < len(parts) or len({each.shape[1:] for each in arrays}) > 1:
        return False
    value_shape = arrays[0].shape[1:] if arrays else ()
    total, weight = np.zeros((2, len(result.rows), *value_shape))
    for part, values in zip(parts, arrays, strict=True):
        numbers = part.slices.labels[0]
        shares = np.where(np.isnan(values.T), 0, part.shares[numbers]).T
        total[numbers] += np.where(shares > 0, values, 0) * shares
        weight[numbers] += shares
    with np.errstate(invalid="ignore"):
        means = np.where(weight > 0, total / (divisor or weight), np.nan)
    result.columns[id] = means if means.ndim == 1 else list(means)
    _note_reasons(result, id, [part.slices for part in parts], means)
    return True


def _note_reasons(result: Slices, id: str, parts: list[Slices], means: Floats) -> None:
    """Gives each undefined slice the first reason that any part has for it."""
    unexplained = set(np.flatnonzero(np.isnan(means).reshape(len(means), -1).any(axis=1)).tolist())
    for part in parts:
        for reason, indexes in part.reasons.get(id, {}).items():
            explained = unexplained & {part.labels[0][index] for index in indexes}
            result.note(id, reason, sorted(explained))
            unexplained -= explained


def _set_pooled(result: Slices, whole: Slices) -> None:
    """Copies the scores and reasons of `whole`, which was scored in one pass, in slice order."""
    numbers = whole.labels[0]
    order = np.argsort(numbers)
    for id, column in whole.columns.items():
        is_plain = isinstance(column, np.ndarray)
        result.columns[id] = column[order] if is_plain else [column[index] for index in order]
        for reason, indexes in whole.reasons.get(id, {}).items():
            result.note(id, reason, sorted(numbers[index] for index in indexes))


def _add_ranked(
    result: Slices,
    table: ResultTable,
    folds: list[Fold],
    measures: list[Measure],
    slice_of_row: Any,
) -> None:
    """Adds the metrics that rank rows. They never pool folds."""
    parts: list[_ScoredPart] = []
    is_ranked = np.zeros(len(result.rows), bool)
    if averaging.has_one_row_each(table.primary()):
        # That one fold pools the predictions of many models, which must not be ranked together.
        folds = []
    for fold in folds:
        numbers = slice_of_row[fold.rows.row_ids]
        kept = can_be_ranked(fold.rows, numbers)
        is_ranked[numbers[kept]] = True
        shares = _shares(fold, slice_of_row, len(result.rows))
        parts += _score_kept_rows(fold.rows, kept, measures, slice_of_row, shares)
    for measure in measures:
        if _set_mean(result, measure.id, parts):
            result.note(measure.id, _NO_FOLD_RANKS, np.flatnonzero(~is_ranked).tolist())
        else:
            result.columns[measure.id] = [np.nan] * len(result.rows)
            result.note(measure.id, _NO_MEAN, range(len(result.rows)))


def _add_unranked(
    result: Slices,
    table: ResultTable,
    folds: list[Fold],
    measures: list[Measure],
    slice_of_row: Any,
) -> None:
    """Adds the metrics that do not rank rows.

    Confusion matrices, and other values that have no mean, pool all folds.
    """
    count = len(result.rows)
    is_small = _are_small(folds, slice_of_row, count)
    ones = np.ones(count)
    unaveraged = [each for each in measures if each.name.endswith("confusion_matrix")]
    totals = [each for each in measures if each.is_total and each not in unaveraged]
    others = [each for each in measures if each not in totals + unaveraged]
    sums: list[_ScoredPart] = []
    parts: list[_ScoredPart] = []
    # Totals and small slices are scored by repeat, and everything else by fold.
    repeats = pooled_by_repeat(folds) if totals or is_small.any() else []
    for rows in repeats:
        sums += _score_kept_rows(rows, np.ones(len(rows), bool), totals, slice_of_row, ones)
        parts += _score_kept_rows(
            rows, is_small[slice_of_row[rows.row_ids]], others, slice_of_row, ones
        )
    for fold in folds:
        kept = ~is_small[slice_of_row[fold.rows.row_ids]]
        parts += _score_kept_rows(
            fold.rows, kept, others, slice_of_row, _shares(fold, slice_of_row, count)
        )
    iterations = len(table.primary())
    for measure in totals:
        if not _set_mean(result, measure.id, sums, iterations):
            unaveraged.append(measure)
    for measure in others:
        if not _set_mean(result, measure.id, parts):
            unaveraged.append(measure)
    if unaveraged:
        _set_pooled(
            result, _score_by_slice(pooled([fold.rows for fold in folds]), unaveraged, slice_of_row)
        )


def _numeric_measures(result: Slices, measures: list[Measure]) -> list[Measure]:
    return [each for each in measures if isinstance(result.columns[each.id], np.ndarray)]


def _set_aggregates(result: Slices, table: ResultTable, measures: list[Measure]) -> None:
    """Gives a slice of all rows the scores of `aggregate`, which are NaN if any fold's is."""
    values, reasons = scores.aggregated(table, measures, None, TEST, must_succeed=False)
    for measure in measures:
        result.columns[measure.id] = np.array([values[measure.id]], np.float64)
        result.reasons[measure.id] = {reasons[measure.id]: [0]} if measure.id in reasons else {}


def _add_intervals(
    result: Slices,
    table: ResultTable,
    folds: list[Fold],
    measures: list[Measure],
    slice_of_row: Any,
    options: Options,
) -> dict[str, set[str]]:
    """Adds the bounds of each metric in each slice, and returns the methods used by metric."""
    count = len(result.rows)
    is_small = _are_small(folds, slice_of_row, count)
    bounds = {each.id: np.full((2, count), np.nan) for each in measures}
    methods: dict[str, set[str]] = {each.id: set() for each in measures}
    members = [keys.rows_by_number(slice_of_row[fold.rows.row_ids], count) for fold in folds]
    for number, indexes in enumerate(zip(*members, strict=True)):
        slice_folds = [
            fold._replace(rows=taken(fold.rows, rows))
            for fold, rows in zip(folds, indexes, strict=True)
            if len(rows)
        ]
        seed = derive_seed(table.job.seed, number)
        for measure in measures:
            if np.isnan(estimate := result.columns[measure.id][number]):
                continue
            parts = parts_of(table, slice_folds, measure, is_small[number])
            interval = row_intervals.of_estimate(table, parts, measure, estimate, options, seed)
            bounds[measure.id][:, number] = interval.lower, interval.upper
            methods[measure.id].add(interval.method)
            if interval.reason:
                result.note(f"the interval of {measure.id}", interval.reason, [number])
    result.ends |= bounds
    return methods


def _share_a_group(table: ResultTable, row_ids: Any, slice_of_row: Any) -> bool:
    """Returns whether some group has rows in two slices."""
    if (groups := design.groups_at(table, row_ids)) is None:
        return False
    order = np.argsort(groups)
    is_same_group = np.diff(groups[order]) == 0
    return bool(np.diff(slice_of_row[row_ids[order]])[is_same_group].any())


def require_test_metrics(measures: list[Measure]) -> None:
    """Raises `ValueError` unless all the metrics score the test predictions."""
    for measure in measures:
        if measure.predict_sets not in (None, TEST):
            raise ValueError(
                f"slices score only the test predictions, but {measure.id} has other predict_sets"
            )
    for measure in measures:
        measure.require_predictions()


def slices_of(
    table: ResultTable, measures: list[Measure], by: Any, options: Options | None
) -> SlicedScores:
    """Scores a table by slice. With `options`, adds confidence intervals."""
    require_test_metrics(measures)
    if options:
        require_valid_splits(table)
    if not (folds := folds_of(table)):
        raise ValueError("there are no rows to slice")
    tested = distinct_rows([fold.rows for fold in folds])
    slice_of_row, result = _empty_slices(table.data, by, tested)
    result.columns = dict.fromkeys(distinct_ids(measures))
    ranked = [each for each in measures if averaging.ranks_rows(each)]
    others = [each for each in measures if each not in ranked]
    if len(table.primary()) == 1:
        _set_pooled(result, _score_by_slice(folds[0].rows, measures, slice_of_row))
    else:
        if ranked:
            _add_ranked(result, table, folds, ranked, slice_of_row)
        if others:
            _add_unranked(result, table, folds, others, slice_of_row)
        if len(result.rows) == 1:
            _set_aggregates(result, table, _numeric_measures(result, measures))
    if options is None:
        return SlicedScores(result, {})
    result.are_dependent = _share_a_group(table, tested, slice_of_row)
    numeric = _numeric_measures(result, measures)
    methods = _add_intervals(result, table, folds, numeric, slice_of_row, options)
    return SlicedScores(result, methods)
