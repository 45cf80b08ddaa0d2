"""Builds the data frames that the methods of results return.

Some functions warn about undefined values. Their `stacklevel` assumes that a result's method calls
them directly.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas

from evaluable.data.slicing import SlicesArgument, require_one_form
from evaluable.inference.multiple import Ranking
from evaluable.metrics.gaps import Reference, add_gaps
from evaluable.metrics.intervals import interval_frame
from evaluable.metrics.measure import Measure, Metric, Metrics, as_measures, distinct_ids
from evaluable.metrics.slices import flat_table, flattened, warn_once
from evaluable.metrics.undefined import warn_undefined
from evaluable.results import comparison, intervals, parameters, scores
from evaluable.results.learner_scores import is_across_iterations
from evaluable.results.options import NO_METHOD, Options, reworded
from evaluable.results.scores import Reasons, Sets
from evaluable.results.slices import slices_of, slicings_of
from evaluable.results.table import IDS, TEST, ResultTable, complete, require_complete
from evaluable.trials.job import Failure

Tables = Sequence[ResultTable]


def errors(table: ResultTable) -> pandas.DataFrame:
    rows = [(each.number, *failure) for each in table.iterations for failure in each.failures]
    return pandas.DataFrame(rows, columns=["iteration", *Failure._fields])


def warnings(table: ResultTable) -> pandas.DataFrame:
    rows = [
        (each.number, warning.category.__name__, warning.message)
        for each in table.iterations
        for warning in each.warnings
    ]
    return pandas.DataFrame(rows, columns=["iteration", "type", "message"])


def score_frame(
    table: ResultTable, measures: list[Measure], sets: Sets, must_succeed: bool = True
) -> tuple[pandas.DataFrame, Reasons]:
    """Returns a row of scores for each iteration, and the reason for each undefined metric."""
    if across := [each.name for each in measures if is_across_iterations(each)]:
        raise ValueError(f"{across[0]} compares iterations, so only aggregate() has it")
    columns, reasons = scores.by_iteration(table.iterations, measures, sets, must_succeed)
    return pandas.DataFrame(columns, pandas.Index(table.numbers, name="iteration")), reasons


def ci_frame(
    table: ResultTable,
    measures: list[Measure],
    options: Options,
    method: str | None = None,
    within_range: bool = True,
) -> tuple[pandas.DataFrame, Reasons]:
    """Returns a row with the interval of each metric, and the reason for each undefined one."""
    columns: dict[str, list[Any]] = {"estimate": [], "lower": [], "upper": [], "method": []}
    reasons = Reasons()
    for measure in measures:
        interval = intervals.interval_of(table, measure, method, options)
        bounds = [interval.lower, interval.upper]
        lower, upper = np.clip(bounds, *measure.range) if within_range else bounds
        columns["estimate"].append(interval.estimate)
        columns["lower"].append(lower)
        columns["upper"].append(upper)
        columns["method"].append(interval.method)
        if interval.reason:
            reasons[measure.id] = interval.reason
    return interval_frame(distinct_ids(measures), columns), reasons


def stacked(tables: Tables, frames: Sequence[pandas.DataFrame]) -> pandas.DataFrame:
    """Concatenates one frame for each table. Every row starts with the ids of its table."""
    pairs = zip(tables, frames, strict=True)
    labelled = [frame.assign(**table.ids)[[*IDS, *frame]] for table, frame in pairs]
    with_rows = [frame for frame in labelled if len(frame)]
    return pandas.concat(with_rows or labelled[:1], ignore_index=True)


def stacked_with_params(tables: Tables, frames: Sequence[pandas.DataFrame]) -> pandas.DataFrame:
    """Concatenates like `stacked`, and adds the indexes and the varied parameters as columns."""
    whole = stacked(tables, [frame.reset_index() for frame in frames])
    return parameters.with_params(whole, tables, list(map(len, frames)))


def for_each[T](
    tables: Tables,
    metrics: Metrics | None,
    compute: Callable[[ResultTable, list[Measure], bool], tuple[T, Reasons]],
    is_by_iteration: bool = False,
) -> list[T]:
    """Calls `compute(table, measures, must_succeed)` for each table, and returns the values.

    If it raises for a table, it is called again with `must_succeed=False`, so that one learner that
    cannot be scored does not hide the others. The error is raised only if every table fails. Each
    undefined metric gives one warning. A learner that a race dropped has scores only by iteration,
    so it causes no warning unless `is_by_iteration`.
    """
    given = None if metrics is None else as_measures(metrics)
    values: list[T] = []
    reasons: dict[str, list[str]] = {}
    failures: list[Exception] = []
    for table in tables:
        try:
            value, undefined = compute(table, table.measures(given), True)
        except Exception as error:
            failures.append(error)
            value, undefined = compute(table, table.measures(given), False)
        values.append(value)
        if table.dropped and not is_by_iteration:
            continue
        for key, reason in undefined.items():
            located = f"for {table.learner_id!r} on {table.data.id!r} {reason}"
            reasons.setdefault(key, []).append(reworded(reason, located))
    scorable = [table for table in tables if is_by_iteration or not table.dropped]
    if failures and len(failures) == len(scorable):
        raise failures[0]
    for key, (first, *others) in reasons.items():
        more = f"; and for {len(others)} more results" if others else ""
        warn_undefined({key: reworded(first, first + more)}, stacklevel=5)
    return values


def aggregates(
    tables: Tables, metrics: Metrics | None, average: str | None = None, sets: Sets = TEST
) -> pandas.DataFrame:
    """Returns a row for each table, with its aggregate score for each metric."""

    def aggregate(table: ResultTable, measures: list[Measure], must_succeed: bool) -> Any:
        return scores.aggregated(table, measures, average, sets, must_succeed)

    pairs = zip(tables, for_each(tables, metrics, aggregate), strict=True)
    rows = [table.ids | {"iters": len(table.iterations)} | values for table, values in pairs]
    return parameters.with_params(with_dropped(pandas.DataFrame(rows), tables), tables)


def with_dropped(frame: pandas.DataFrame, tables: Tables) -> pandas.DataFrame:
    """Adds the column `dropped` to a frame with a row for each table, if a race dropped any."""
    marks = [bool(table.dropped) for table in tables]
    return frame.assign(dropped=marks) if any(marks) else frame


def one_measure(tables: Tables, metric: Metric | None) -> Measure:
    """Returns the metric as a measure, or for `None` the default of the first table's task."""
    (measure,) = tables[0].measures(None if metric is None else [metric])
    return measure


def ranks(tables: Tables, metric: Metric | None, average: str | None = None) -> pandas.DataFrame:
    """Returns the aggregates with each learner's rank on its task and resampling."""
    measure = one_measure(tables, metric)
    is_loss = scores.sign_of_loss(measure) > 0
    frame = aggregates(tables, measure, average)
    by_task = frame.groupby(["task_id", "resampling_id"])[measure.id]
    return frame.assign(rank=by_task.rank(ascending=is_loss))


def require_one_result_each(tables: Tables) -> None:
    """Raises `ValueError` if a learner has more than one result on a task."""
    seen = set()
    for table in tables:
        if (pair := (table.learner_id, table.data.id)) in seen:
            raise ValueError(
                f"{pair[0]!r} has several results on {pair[1]!r}; filter() to one resampling, or "
                "leave a repeated learner out before combine()"
            )
        seen.add(pair)


def count_tasks(tables: Tables) -> int:
    return len({table.data.id for table in tables})


def _comparable_ranks(tables: Tables, metric: Metric | None) -> pandas.DataFrame:
    """Returns `ranks`, after checking that the ranks can be compared across tasks."""
    require_one_result_each(tables)
    for table in tables:
        require_complete(table, "ranks over tasks need a run without race=")
    if len({(table.data.id, table.resampling.id) for table in tables}) > count_tasks(tables):
        raise ValueError("the learners of a task must share one resampling to be ranked")
    return ranks(tables, metric)


def ranking(tables: Tables, metric: Metric | None) -> tuple[list[str], Ranking]:
    """Returns the learners, and their mean ranks over the tasks."""
    return comparison.ranking_of(_comparable_ranks(tables, metric))


def compared(
    tables: Tables, metric: Metric | None, baseline: str | None, confidence: float
) -> pandas.DataFrame:
    """Returns the table of `BenchmarkResult.compare`."""
    options = Options(confidence)
    if count_tasks(tables) > 1:
        return comparison.across_tasks(
            _comparable_ranks(tables, metric), baseline, options.confidence
        )
    require_one_result_each(tables)
    finished = complete(tables)
    for table in tables:
        if table.learner_id == baseline or len(finished) == 1:
            require_complete(table, "only learners that ran on every fold can be compared")
    measure = one_measure(tables, metric)
    frame, reasons = comparison.on_one_task(finished, measure, baseline, options)
    warn_undefined(reasons, stacklevel=4)
    return frame


def sliced(
    tables: Tables,
    is_benchmark: bool,
    metrics: Metrics | None,
    by: Any,
    confidence: float | None,
    n_resamples: int | None = None,
    slices: SlicesArgument | None = None,
    reference: Reference | None = None,
) -> pandas.DataFrame:
    """Returns the table of `slices`. In a benchmark, each row starts with its result's ids."""
    if by is None and slices is None:
        raise TypeError(
            "slices needs by=: the name of a column, or a value for each row; or slices= for "
            "several slicings"
        )
    require_one_form(by, slices)
    options = None if confidence is None else Options(confidence, n_resamples=n_resamples)
    tables = complete(tables)
    parts, problems, methods = [], [], []
    for table in tables:
        slicings = [by] if slices is None else slicings_of(table.data, slices)
        results = [slices_of(table, table.measures(metrics), each, options) for each in slicings]
        add_gaps([result.slices for result in results], reference)
        own = [result.slices.frame() for result in results]
        parts.append(own[0] if slices is None else flat_table(own))
        prefix = f"for {table.learner_id!r} " if is_benchmark else ""
        problems += [prefix + line for result in results for line in result.slices.problems()]
        methods += [result.methods for result in results]
    frame = stacked(tables, [flattened(part, IDS) for part in parts]) if is_benchmark else parts[0]
    warn_once(problems, stacklevel=4)
    if options:
        frame.attrs["methods"] = _method_names(methods)
    return frame


def _method_names(methods_by_table: Sequence[dict[str, set[str]]]) -> dict[str, str]:
    """Returns, for each metric, the interval methods that were used in any slice of any table."""
    used: dict[str, set[str]] = {}
    for methods in methods_by_table:
        for id, names in methods.items():
            used.setdefault(id, set()).update(names - {NO_METHOD})
    return {id: ", ".join(sorted(names)) or NO_METHOD for id, names in used.items()}
