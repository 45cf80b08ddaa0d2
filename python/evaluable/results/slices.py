"""A result's scores by slice. A slice pools the folds of a repeat, and averages the repeats."""

from dataclasses import replace
from typing import Any

import numpy as np

from evaluable._checks import one_of
from evaluable._core import derive_seed
from evaluable.data import keys, tables
from evaluable.data.dataset import Dataset
from evaluable.inference.samples import Units
from evaluable.learners.prediction import Prediction, pooled
from evaluable.metrics.measure import Measure, msr
from evaluable.metrics.slices import Slices
from evaluable.metrics.stream import Stream
from evaluable.results import design
from evaluable.results.intervals import Options, require_valid_splits, sample_of
from evaluable.results.table import ResultTable, prediction_of

# Metrics that are NaN only in a resample with no rows.
_ALWAYS_DEFINED = {"classif": "accuracy", "regr": "mae"}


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


def _taken(prediction: Prediction, rows: Any) -> Prediction:
    arrays = {name: value for name, value in vars(prediction).items() if name != "classes"}
    return replace(
        prediction, **{k: v[rows] for k, v in arrays.items() if isinstance(v, np.ndarray)}
    )


def _scored(prediction: Prediction, measures: list[Measure], of_rows: Any) -> Slices:
    classes, positive, given = prediction.scoring_arguments()
    stream = Stream(measures, classes, positive)
    stream.update(prediction.truth, **given, by=of_rows[prediction.row_ids])
    return stream.slice_values()


def _average(found: Slices, parts: list[Slices]) -> list[str]:
    """Fills in the mean over the repeats that have each slice. Returns the keys that have none."""
    counts = np.bincount(np.concatenate([part.labels[0] for part in parts]))
    for id, first in parts[0].columns.items():
        found.columns[id] = total = np.zeros(len(counts))
        for part in parts if isinstance(first, np.ndarray) else ():
            total[part.labels[0]] += part.columns[id] / counts[part.labels[0]]
    _note_reasons(
        found,
        parts,
        {id for id, first in parts[0].columns.items() if isinstance(first, np.ndarray)},
    )
    return [id for id, first in parts[0].columns.items() if not isinstance(first, np.ndarray)]


def _note_reasons(found: Slices, parts: list[Slices], ids: Any) -> None:
    places: dict[tuple[str, str], set[int]] = {}
    for part in parts:
        for id in ids:
            for reason, own in part.reasons.get(id, {}).items():
                places.setdefault((id, reason), set()).update(part.labels[0][at] for at in own)
    for (id, reason), numbers in places.items():
        found.note(id, reason, sorted(numbers))


def _add_intervals(
    found: Slices,
    table: ResultTable,
    repeats: list[Prediction],
    measures: list[Measure],
    of_rows: Any,
    options: Options,
) -> None:
    """A row is drawn once for all repeats, so they add no certainty that is not there."""
    counted = [*measures, msr(_ALWAYS_DEFINED[table.data.task_type], id="")]
    members = [keys.rows_by_number(of_rows[each.row_ids], len(found.rows)) for each in repeats]
    for number, rows in enumerate(zip(*members, strict=True)):
        parts = [_taken(each, own) for each, own in zip(repeats, rows, strict=True) if len(own)]
        row_ids = np.unique(np.concatenate([part.row_ids for part in parts]))
        units = Units(len(row_ids), groups=design.groups_at(table, row_ids))
        draws = units.resamples(options.n_resamples, derive_seed(table.job.seed, number))
        samples = [
            sample_of(p, counted, units.of_rows[row_ids.searchsorted(p.row_ids)]) for p in parts
        ]
        replicates = np.array([sample.replicates(draws) for sample in samples])
        # A repeat of which no row was drawn drops out, as one that lacks the slice does.
        is_drawn = ~np.isnan(replicates[:, :, -1:])
        means = np.where(is_drawn, replicates[:, :, :-1], 0).sum(axis=0) / is_drawn.sum(axis=0)
        estimates = np.array([found.columns[each.id][number] for each in measures])
        # One row or group is the same in every resample, which says nothing of its spread.
        means = (
            units.widened(means, estimates, options.confidence)
            if units.count > 1
            else means * np.nan
        )
        means = means.clip(*samples[0].ranges[:, :-1])
        found.set_intervals([each.id for each in measures], number, means[None], options.confidence)


def slices_of(
    table: ResultTable, measures: list[Measure], by: Any, options: Options | None
) -> Slices:
    if odd := [each.id for each in measures if each.predict_sets not in (None, ("test",))]:
        raise ValueError(f"slices are of the test predictions, and {odd[0]} is of others")
    if options:
        require_valid_splits(table)
    repeats = [prediction_of(each) for each in design.repeats_of(table)]
    repeats = [p if p.weights is None else _taken(p, p.weights > 0) for p in repeats]
    if not (repeats := [each for each in repeats if len(each)]):
        raise ValueError("there are no rows to slice")
    tested = np.unique(np.concatenate([each.row_ids for each in repeats]))
    of_rows, found = _numbered(table.data, by, tested)
    if unaveraged := _average(found, [_scored(each, measures, of_rows) for each in repeats]):
        whole = _scored(pooled(repeats), [m for m in measures if m.id in unaveraged], of_rows)
        _note_reasons(found, [whole], unaveraged)
        order = np.argsort(whole.labels[0])
        found.columns |= {id: [whole.columns[id][at] for at in order] for id in unaveraged}
    if options and (numbers := [each for each in measures if each.id not in unaveraged]):
        _add_intervals(found, table, repeats, numbers, of_rows, options)
    return found
