"""`ci`: confidence intervals for rows in memory, in closed form or else by the bootstrap."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable._checks import checked_confidence, checked_seed
from evaluable.data import keys, slicing
from evaluable.data.layout import KINDS, LayoutName
from evaluable.inference import bootstrap
from evaluable.inference.estimates import Interval, by_closed_form, value_or_difference
from evaluable.inference.predictions import Predictions
from evaluable.metrics import closed_form, intervals, remedies
from evaluable.metrics.measure import BuiltInMeasure, Measure, Metrics, as_measures, distinct_ids
from evaluable.metrics.slices import Slices, warn_once
from evaluable.metrics.stream import Stream
from evaluable.metrics.stream_intervals import DEFAULT_RESAMPLES, whole_intervals
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas

# The columns of the result. Each has a value for each metric, or such a row for each slice.
_Columns = dict[str, Any]


class _Options(NamedTuple):
    """How intervals are made. `resampling` holds further keywords for `bootstrap.resampled`."""

    confidence: float
    allows_closed_forms: bool
    resampling: dict[str, Any]


class _Table(NamedTuple):
    """The intervals of some rows, the reason for each undefined one, and the number of rows."""

    columns: _Columns
    reasons: dict[str, str]
    rows: int


def _stream_of(
    measures: list[Measure], given: Predictions, by: keys.Keys, options: _Options
) -> Stream:
    """Adds independent rows to a stream, which is faster than keeping the rows."""
    seed = options.resampling["seed"]
    stream = Stream(measures, given.classes, given.positive, **given.reading, ci=True, seed=seed)
    data = (given.truth, *map(given.models[0].get, KINDS), given.weights, None)
    try:
        stream.native.add_all(data, by)
    except ValueError as error:
        remedies.add_remedy(error, stream.native.measures)
        raise
    if not stream.rows:
        raise ValueError("there are no rows")
    return stream


def _require_numbers(ids: list[str], with_intervals: Iterable[str]) -> None:
    for id in ids:
        if id not in with_intervals:
            raise ValueError(f"{id} is not one number, so it has no interval")


def _of_stream(stream: Stream, ids: list[str], confidence: float) -> _Table:
    values, reasons, found = whole_intervals(stream.native, confidence)
    _require_numbers(ids, found)
    return _Table(intervals.columns_of(values, found), reasons, stream.rows)


def _of_sliced_stream(stream: Stream, ids: list[str], confidence: float) -> tuple[_Columns, Slices]:
    slices = stream.slice_values(confidence)
    _require_numbers(ids, slices.ends)
    lower, upper = np.stack([slices.ends[id] for id in ids], axis=-1)
    estimates = np.column_stack([slices.columns[id] for id in ids])
    methods = np.tile([slices.methods[id] for id in ids], (len(estimates), 1))
    return {"estimate": estimates, "lower": lower, "upper": upper, "method": methods}, slices


def _of_rows(measures: list[Measure], given: Predictions, options: _Options) -> _Table:
    """Computes the intervals from the rows themselves, for cases that a stream cannot handle."""
    units = None if given.are_independent else given.units()
    samples = given.samples(measures, units)
    if not (rows := samples[0].native.rows):
        return _Table({}, {}, 0)
    found = {}
    if options.allows_closed_forms:
        found = by_closed_form(samples, units.count if units else None, options.confidence)
    methods = dict.fromkeys(found, closed_form.METHOD)
    if rest := [each for each in measures if each.id not in found]:
        units = units or given.units()
        ids = [each.id for each in rest]
        own = given.samples(rest, units)
        if options.allows_closed_forms:
            units.use_t_correction()
        if units.count > len(units.strata):
            columns, reasons = bootstrap.resampled(
                ids, own, units, confidence=options.confidence, **options.resampling
            )
        else:
            columns = {"estimate": value_or_difference([each.estimates for each in own])}
            reasons = dict.fromkeys(ids, intervals.Doubt(closed_form.TOO_FEW)) | own[0].reasons
        for at, each in enumerate(rest):
            numbers = {name: column[at] for name, column in columns.items()}
            found[each.id] = Interval(**numbers, reason=reasons.get(each.id))
            methods[each.id] = "none" if each.is_biased else intervals.METHOD
    names = ["estimate", "lower", "upper"]
    if len(samples) == 2:
        names.append("p_value")
    table = {name: [getattr(found[each.id], name) for each in measures] for name in names}
    if len(samples) == 2:
        table |= {"model": list(samples[0].estimates), "baseline": list(samples[1].estimates)}
    table["method"] = [methods[each.id] for each in measures]
    return _Table(table, {id: each.reason for id, each in found.items() if each.reason}, rows)


def _of_sliced_rows(
    measures: list[Measure], given: Predictions, by: keys.Keys, options: _Options
) -> tuple[_Columns, Slices]:
    """Computes the intervals of each slice from its own rows. Empty slices are left out."""
    if by.rows != len(given.truth):
        raise ValueError(f"by has {by.rows} rows but y_true has {len(given.truth)}")
    given = given.settled(measures)
    numbers, labels = by.numbered()
    members = keys.rows_by_number(numbers, len(labels[0]))
    parts = [_of_rows(measures, given.take(rows), options) for rows in members]
    kept = [at for at, part in enumerate(parts) if part.rows]
    if not kept:
        raise ValueError("there are no rows")
    tables, reasons, sizes = zip(*(parts[at] for at in kept), strict=True)
    slices = Slices(by.fields, [[own[at] for at in kept] for own in labels], sizes, {}, {})
    for at, own in enumerate(reasons):
        for id, reason in own.items():
            is_of_interval = isinstance(reason, intervals.Doubt)
            slices.note(f"the interval of {id}" if is_of_interval else id, reason, [at])
    return {name: np.array([each[name] for each in tables]) for name in tables[0]}, slices


def _sliced_frame(ids: list[str], columns: _Columns, slices: Slices) -> "pandas.DataFrame":
    """Returns a row for each slice and metric, sorted by the slices' keys."""
    import pandas

    index = keys.index_of(slices.fields, slices.labels)
    order = keys.in_order(pandas.DataFrame({"at": range(len(index))}, index))["at"].to_numpy()
    table = {"rows": np.repeat(np.asarray(slices.rows)[order], len(ids))}
    table |= {name: column[order].ravel() for name, column in columns.items()}
    frame = pandas.DataFrame(table, index[order].repeat(len(ids)))
    return frame.set_index(pandas.Index(ids * len(order), name="metric"), append=True)


def ci(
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
    by: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    ignore: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
    n_resamples: int | None = None,
    confidence: float = 0.95,
    method: str | None = None,
    seed: int | None = None,
) -> "pandas.DataFrame":
    """Computes each metric with its confidence interval, at little more than the score's cost.

    The interval is for the score that this fitted model would get on all data like these rows. It
    comes from a closed form if the metric has one, and otherwise from 1,000 bootstrap resamples.
    Passing `n_resamples`, `method` or `stratify` asks for the bootstrap for every metric.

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
        by: A column, a list or dict of columns, or a data frame, for intervals in each slice.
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
        A row for each metric, or for each slice and metric, with the columns `estimate`, `lower`,
        `upper` and `method`. With `baseline`, the estimate is the column `model` minus the column
        `baseline`, and `p_value` is a two-sided test of no difference. If the rows cannot support
        an interval, its bounds are NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If a metric is not one number, there are no rows, or the rows cannot be scored.

    Example:
        >>> import evaluable as ev
        >>> ev.ci("accuracy", [0, 1, 1, 0, 1, 0], [0, 1, 1, 0, 1, 0]).round(2)
                  estimate  lower  upper       method
        metric
        accuracy       1.0   0.61    1.0  closed_form
    """
    given = Predictions.read(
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
    resampling = {
        "n_resamples": bootstrap.checked_count(
            DEFAULT_RESAMPLES if n_resamples is None else n_resamples
        ),
        "method": bootstrap.checked_method("percentile" if method is None else method),
        "seed": checked_seed(seed),
    }
    is_default = n_resamples is None and method is None and not given.is_stratified
    options = _Options(checked_confidence(confidence), is_default, resampling)
    measures = as_measures(metrics)
    slice_keys = keys.Keys() if by is None else slicing.keys_of_columns(by)
    if not (ids := distinct_ids(measures)):
        raise ValueError("metrics= names no metric")
    is_built_in = all(isinstance(each, BuiltInMeasure) for each in measures)
    stream = None
    if is_default and is_built_in and given.are_independent and baseline is None:
        stream = _stream_of(measures, given, slice_keys, options)
    if slice_keys:
        if stream:
            columns, slices = _of_sliced_stream(stream, ids, options.confidence)
        else:
            columns, slices = _of_sliced_rows(measures, given, slice_keys, options)
        warn_once(slices.problems())
        return _sliced_frame(ids, columns, slices)
    if stream:
        table = _of_stream(stream, ids, options.confidence)
    else:
        table = _of_rows(measures, given, options)
    if not table.rows:
        raise ValueError("there are no rows")
    warn_undefined(table.reasons)
    return intervals.interval_frame(ids, table.columns)
