"""A result's scores by slice.

A slice is scored as the whole is: in each fold, and then averaged. A fold counts by the share of
its weight that is in the slice. A small slice pools the folds of a repeat instead, unless the
metric ranks rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable._core import derive_seed
from evaluable.data import keys, tables
from evaluable.data.dataset import Dataset
from evaluable.learners.prediction import Prediction, pooled
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure, distinct_ids
from evaluable.metrics.slices import Slices
from evaluable.metrics.stream import Stream
from evaluable.results import averaging, row_intervals, scores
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


class _Scored(NamedTuple):
    """The scores of a fold or a repeat by slice, and how much it counts for every slice."""

    slices: Slices
    shares: Floats


def _named(data: Dataset, name: Any, row_ids: Any) -> keys.Keys:
    known = None if data.table is None else tables.column_names(data.table)
    if known is None:
        raise ValueError(f"the task has no named columns, so pass the values of {name!r} as by=")
    return keys.read({name: tables.get_column(data.table, one_of(name, known, "column"))}).take(
        row_ids
    )


def keys_at(data: Dataset, by: Any, row_ids: Any) -> keys.Keys:
    """The columns that `by` names or holds, for these rows."""
    names = () if data.table is None else tables.column_names(data.table) or ()

    def is_name(item: Any) -> bool:
        is_plain = isinstance(item, tuple) and all(isinstance(part, str | int) for part in item)
        return isinstance(item, str) or (is_plain and item in names)

    items = [by] if is_name(by) else by
    is_short = isinstance(items, list | tuple) and len(items) not in (
        data.total_rows,
        len(data.rows),
    )
    if is_name(by) or (is_short and any(map(is_name, items))):
        parts = (
            _named(data, each, row_ids) if is_name(each) else keys_at(data, each, row_ids)
            for each in items
        )
        return keys.Keys(key for part in parts for key in part)
    columns = keys.read(by)
    for key in columns:
        if len(key.column) != columns.rows or columns.rows not in (data.total_rows, len(data.rows)):
            raise ValueError(f"by has {len(key.column)} rows but the task has {len(data.rows)}")
    if len(data.rows) == data.total_rows and (data.rows != np.arange(len(data.rows))).any():
        raise ValueError(
            "the task has its data's rows in another order, so by= could follow either; name a "
            "column"
        )
    if columns.rows == data.total_rows:
        return columns.take(row_ids)
    order = np.argsort(data.rows)
    return columns.take(order[data.rows.searchsorted(row_ids, sorter=order)])


def _numbered(data: Dataset, by: Any, row_ids: Any) -> tuple[Any, Slices]:
    """The slice of each row id, and the slices that `row_ids` are in, with nothing in them."""
    columns = keys_at(data, by, row_ids)
    numbers, labels = columns.numbered()
    of_rows = np.zeros(data.total_rows, np.int64)
    of_rows[row_ids] = numbers
    return of_rows, Slices(columns.fields, labels, np.bincount(numbers), {}, {})


def _scored(prediction: Prediction, measures: list[Measure], of_rows: Any) -> Slices:
    classes, positive, given = prediction.scoring_arguments()
    stream = Stream(measures, classes, positive)
    stream.update(prediction.truth, **given, by=of_rows[prediction.row_ids])
    return stream.slice_values()


def _scored_rows(
    rows: Prediction, kept: Any, measures: list[Measure], of_rows: Any, shares: Floats
) -> list[_Scored]:
    """Scores those of the rows that are `kept`, if there are any."""
    if not (measures and kept.any()):
        return []
    return [_Scored(_scored(rows if kept.all() else taken(rows, kept), measures, of_rows), shares)]


def _shares(fold: Fold, of_rows: Any, count: int) -> Floats:
    weights = np.bincount(of_rows[fold.rows.row_ids], weights_of(fold.rows), count)
    return np.asarray(weights / fold.whole_weight, np.float64)


def _are_small(folds: Sequence[Fold], of_rows: Any, count: int) -> NDArray[np.bool_]:
    """Whether each slice has few rows in the folds that have it, and at most half of all rows."""
    rows, folds_with_rows = np.zeros((2, count), np.int64)
    for fold in folds:
        in_fold = np.bincount(of_rows[fold.rows.row_ids], minlength=count)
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


def _set_mean(found: Slices, id: str, parts: list[_Scored], divisor: int | None = None) -> bool:
    """Fills in the mean over the parts that define each slice, or their sum over `divisor`.

    Returns whether the values have a mean.
    """
    columns = [_as_numbers(part.slices.columns[id]) for part in parts]
    arrays = [column for column in columns if column is not None]
    if len(arrays) < len(parts) or len({each.shape[1:] for each in arrays}) > 1:
        return False
    total, weight = np.zeros((2, len(found.rows), *(arrays[0].shape[1:] if arrays else ())))
    for part, values in zip(parts, arrays, strict=True):
        numbers = part.slices.labels[0]
        shares = np.where(np.isnan(values.T), 0, part.shares[numbers]).T
        total[numbers] += np.where(shares > 0, values, 0) * shares
        weight[numbers] += shares
    with np.errstate(invalid="ignore"):
        means = np.where(weight > 0, total / (divisor or weight), np.nan)
    found.columns[id] = means if means.ndim == 1 else list(means)
    _note_reasons(found, id, [part.slices for part in parts], means)
    return True


def _note_reasons(found: Slices, id: str, parts: list[Slices], means: Floats) -> None:
    """Gives each slice that is undefined the first reason that a part has for it."""
    unexplained = set(np.flatnonzero(np.isnan(means).reshape(len(means), -1).any(axis=1)).tolist())
    for part in parts:
        for reason, places in part.reasons.get(id, {}).items():
            explained = unexplained & {part.labels[0][at] for at in places}
            found.note(id, reason, sorted(explained))
            unexplained -= explained


def _set_pooled(found: Slices, whole: Slices) -> None:
    numbers, order = whole.labels[0], np.argsort(whole.labels[0])
    for id, column in whole.columns.items():
        is_plain = isinstance(column, np.ndarray)
        found.columns[id] = column[order] if is_plain else [column[at] for at in order]
        for reason, places in whole.reasons.get(id, {}).items():
            found.note(id, reason, sorted(numbers[at] for at in places))


def _add_ranked(
    found: Slices, table: ResultTable, folds: list[Fold], measures: list[Measure], of_rows: Any
) -> None:
    """Adds the metrics that rank rows, which never pool folds."""
    parts, is_ranked = list[_Scored](), np.zeros(len(found.rows), bool)
    for fold in () if averaging.has_one_row_each(table.primary()) else folds:
        numbers = of_rows[fold.rows.row_ids]
        kept = can_be_ranked(fold.rows, numbers)
        is_ranked[numbers[kept]] = True
        shares = _shares(fold, of_rows, len(found.rows))
        parts += _scored_rows(fold.rows, kept, measures, of_rows, shares)
    for measure in measures:
        if _set_mean(found, measure.id, parts):
            found.note(measure.id, _NO_FOLD_RANKS, np.flatnonzero(~is_ranked).tolist())
        else:
            found.columns[measure.id] = [np.nan] * len(found.rows)
            found.note(measure.id, _NO_MEAN, range(len(found.rows)))


def _add_unranked(
    found: Slices, table: ResultTable, folds: list[Fold], measures: list[Measure], of_rows: Any
) -> None:
    """Adds the other metrics. Those with no mean, and matrices of counts, pool all folds."""
    count = len(found.rows)
    is_small, ones = _are_small(folds, of_rows, count), np.ones(count)
    unaveraged = [each for each in measures if each.name.endswith("confusion_matrix")]
    totals = [each for each in measures if averaging.is_total(each) and each not in unaveraged]
    others = [each for each in measures if each not in totals + unaveraged]
    sums, parts = list[_Scored](), list[_Scored]()
    for rows in pooled_by_repeat(folds) if totals or is_small.any() else ():
        sums += _scored_rows(rows, np.ones(len(rows), bool), totals, of_rows, ones)
        parts += _scored_rows(rows, is_small[of_rows[rows.row_ids]], others, of_rows, ones)
    for fold in folds:
        kept = ~is_small[of_rows[fold.rows.row_ids]]
        parts += _scored_rows(fold.rows, kept, others, of_rows, _shares(fold, of_rows, count))
    iterations = len(table.primary())
    unaveraged += [each for each in totals if not _set_mean(found, each.id, sums, iterations)]
    unaveraged += [each for each in others if not _set_mean(found, each.id, parts)]
    if unaveraged:
        _set_pooled(found, _scored(pooled([fold.rows for fold in folds]), unaveraged, of_rows))


def _numeric(found: Slices, measures: list[Measure]) -> list[Measure]:
    return [each for each in measures if isinstance(found.columns[each.id], np.ndarray)]


def _set_aggregates(found: Slices, table: ResultTable, measures: list[Measure]) -> None:
    """Makes the one slice of all rows NaN where any fold is, as `aggregate` is."""
    values, reasons = scores.aggregated(table, measures, None, TEST, must_succeed=False)
    for measure in measures:
        found.columns[measure.id] = np.array([values[measure.id]], np.float64)
        found.reasons[measure.id] = {reasons[measure.id]: [0]} if measure.id in reasons else {}


def _add_intervals(
    found: Slices,
    table: ResultTable,
    folds: list[Fold],
    measures: list[Measure],
    of_rows: Any,
    options: Options,
) -> dict[str, set[str]]:
    """Returns the methods that each metric got."""
    count = len(found.rows)
    is_small = _are_small(folds, of_rows, count)
    ends = {each.id: np.full((2, count), np.nan) for each in measures}
    methods: dict[str, set[str]] = {each.id: set() for each in measures}
    members = [keys.rows_by_number(of_rows[fold.rows.row_ids], count) for fold in folds]
    for number, places in enumerate(zip(*members, strict=True)):
        own = [
            fold._replace(rows=taken(fold.rows, rows))
            for fold, rows in zip(folds, places, strict=True)
            if len(rows)
        ]
        seed = derive_seed(table.job.seed, number)
        for measure in measures:
            if np.isnan(estimate := found.columns[measure.id][number]):
                continue
            parts = parts_of(table, own, measure, is_small[number])
            interval = row_intervals.of_estimate(table, parts, measure, estimate, options, seed)
            ends[measure.id][:, number] = interval.lower, interval.upper
            methods[measure.id].add(interval.method)
            if interval.reason:
                found.note(f"the interval of {measure.id}", interval.reason, [number])
    found.ends |= ends
    return methods


def slices_of(
    table: ResultTable, measures: list[Measure], by: Any, options: Options | None
) -> tuple[Slices, dict[str, set[str]]]:
    """Returns the slices, and with `options` the method of each metric's intervals."""
    if odd := [each.id for each in measures if each.predict_sets not in (None, ("test",))]:
        raise ValueError(f"slices are of the test predictions, and {odd[0]} is of others")
    for measure in measures:
        measure.require_predictions()
    if options:
        require_valid_splits(table)
    if not (folds := folds_of(table)):
        raise ValueError("there are no rows to slice")
    tested = distinct_rows([fold.rows for fold in folds])
    of_rows, found = _numbered(table.data, by, tested)
    found.columns = dict.fromkeys(distinct_ids(measures))
    ranked = [each for each in measures if averaging.ranks_rows(each)]
    others = [each for each in measures if each not in ranked]
    if len(table.primary()) == 1:
        _set_pooled(found, _scored(folds[0].rows, measures, of_rows))
    else:
        if ranked:
            _add_ranked(found, table, folds, ranked, of_rows)
        if others:
            _add_unranked(found, table, folds, others, of_rows)
        if len(found.rows) == 1:
            _set_aggregates(found, table, _numeric(found, measures))
    if options is None:
        return found, {}
    return found, _add_intervals(found, table, folds, _numeric(found, measures), of_rows, options)
