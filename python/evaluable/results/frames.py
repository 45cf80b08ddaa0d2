"""The data frames that the methods of results return.

Each function warns of what is undefined on behalf of the method that calls it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas

from evaluable.inference.multiple import Ranking
from evaluable.metrics.intervals import interval_frame
from evaluable.metrics.measure import Measure, Metric, Metrics, as_measures, distinct_ids
from evaluable.metrics.slices import flattened, warn_once
from evaluable.metrics.undefined import warn_undefined
from evaluable.results import comparison, intervals, parameters, scores
from evaluable.results.options import NO_METHOD, Options
from evaluable.results.scores import Reasons, Sets
from evaluable.results.slices import slices_of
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
    if across := [each.name for each in measures if scores.is_across_iterations(each)]:
        raise ValueError(f"{across[0]} compares iterations, so only aggregate has it")
    columns, reasons = scores.by_iteration(table.iterations, measures, sets, must_succeed)
    return pandas.DataFrame(columns, pandas.Index(table.numbers, name="iteration")), reasons


def ci_frame(
    table: ResultTable,
    measures: list[Measure],
    options: Options,
    method: str | None = None,
    within_range: bool = True,
) -> tuple[pandas.DataFrame, Reasons]:
    columns: dict[str, list[Any]] = {"estimate": [], "lower": [], "upper": [], "method": []}
    reasons = Reasons()
    for measure in measures:
        found = intervals.interval_of(table, measure, method, options)
        ends = [found.lower, found.upper]
        lower, upper = np.clip(ends, *measure.range) if within_range else ends
        for name, value in zip(columns, (found.estimate, lower, upper, found.method), strict=True):
            columns[name].append(value)
        if found.reason:
            reasons[measure.id] = found.reason
    return interval_frame(distinct_ids(measures), columns), reasons


def stacked(tables: Tables, frames: Sequence[pandas.DataFrame]) -> pandas.DataFrame:
    """Returns a frame for each table as one, whose rows start with their table's ids."""
    pairs = zip(tables, frames, strict=True)
    labelled = [frame.assign(**table.ids)[[*IDS, *frame]] for table, frame in pairs]
    with_rows = [frame for frame in labelled if len(frame)]
    return pandas.concat(with_rows or labelled[:1], ignore_index=True)


def stacked_with_params(tables: Tables, frames: Sequence[pandas.DataFrame]) -> pandas.DataFrame:
    """Returns them `stacked`, with their indexes and the varied parameters as columns."""
    whole = stacked(tables, [frame.reset_index() for frame in frames])
    return parameters.with_params(whole, tables, list(map(len, frames)))


def for_each[T](
    tables: Tables,
    metrics: Metrics | None,
    compute: Callable[[ResultTable, list[Measure], bool], tuple[T, Reasons]],
    is_by_iteration: bool = False,
) -> list[T]:
    """Returns what `compute` gives for each table. Its last argument says whether it may raise.

    A learner that no metric can score does not take the others with it. One that a race dropped has
    values only by iteration, and that it has no others is no cause for a warning.
    """
    given = None if metrics is None else as_measures(metrics)
    values, reasons, failures = [], dict[str, list[str]](), []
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
            reasons.setdefault(key, []).append(type(reason)(located))
    if failures and len(failures) == sum(is_by_iteration or not it.dropped for it in tables):
        raise failures[0]
    for key, (first, *others) in reasons.items():
        more = f"; and for {len(others)} more results" if others else ""
        warn_undefined({key: type(first)(first + more)}, stacklevel=5)
    return values


def aggregates(
    tables: Tables, metrics: Metrics | None, average: str | None = None, sets: Sets = TEST
) -> pandas.DataFrame:
    def aggregate(table: ResultTable, measures: list[Measure], may_raise: bool) -> Any:
        return scores.aggregated(table, measures, average, sets, may_raise)

    pairs = zip(tables, for_each(tables, metrics, aggregate), strict=True)
    rows = [table.ids | {"iters": len(table.iterations)} | values for table, values in pairs]
    return parameters.with_params(with_dropped(pandas.DataFrame(rows), tables), tables)


def with_dropped(frame: pandas.DataFrame, tables: Tables) -> pandas.DataFrame:
    """Marks, in a frame with a row for each table, those that a race dropped, if it dropped any."""
    marks = [bool(table.dropped) for table in tables]
    return frame.assign(dropped=marks) if any(marks) else frame


def one_measure(tables: Tables, metric: Metric | None) -> Measure:
    (measure,) = tables[0].measures(None if metric is None else [metric])
    return measure


def ranks(tables: Tables, metric: Metric | None, average: str | None = None) -> pandas.DataFrame:
    measure = one_measure(tables, metric)
    is_loss = scores.sign_of_loss(measure) > 0
    frame = aggregates(tables, measure, average)
    by_task = frame.groupby(["task_id", "resampling_id"])[measure.id]
    return frame.assign(rank=by_task.rank(ascending=is_loss))


def require_one_result_each(tables: Tables) -> None:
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


def _one_rank_each(tables: Tables, metric: Metric | None) -> pandas.DataFrame:
    require_one_result_each(tables)
    for table in tables:
        require_complete(table, "ranks over tasks need a run without race=")
    if len({(table.data.id, table.resampling.id) for table in tables}) > count_tasks(tables):
        raise ValueError("the learners of a task must share one resampling to be ranked")
    return ranks(tables, metric)


def ranking(tables: Tables, metric: Metric | None) -> tuple[list[str], Ranking]:
    """Returns the learners, and their mean ranks over the tasks."""
    return comparison.ranking_of(_one_rank_each(tables, metric))


def compared(
    tables: Tables, metric: Metric | None, baseline: str | None, confidence: float
) -> pandas.DataFrame:
    options = Options(confidence)
    if count_tasks(tables) > 1:
        return comparison.across_tasks(_one_rank_each(tables, metric), baseline, options.confidence)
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
) -> pandas.DataFrame:
    if by is None:
        raise TypeError("slices needs by=: a column's name, or its values")
    options = None if confidence is None else Options(confidence, n_resamples=n_resamples)
    tables = complete(tables)
    results = [slices_of(table, table.measures(metrics), by, options) for table in tables]
    found = [slices for slices, _ in results]
    if is_benchmark:
        pairs = zip(tables, found, strict=True)
        problems = [
            f"for {table.learner_id!r} {line}" for table, own in pairs for line in own.problems()
        ]
        frame = stacked(tables, [flattened(own.frame(), IDS) for own in found])
    else:
        problems, frame = found[0].problems(), found[0].frame()
    warn_once(problems, stacklevel=4)
    if options:
        frame.attrs["methods"] = _method_names([methods for _, methods in results])
    return frame


def _method_names(tables: Sequence[dict[str, set[str]]]) -> dict[str, str]:
    """For each metric, the methods that any slice of any table got."""
    used: dict[str, set[str]] = {}
    for methods in tables:
        for id, names in methods.items():
            used.setdefault(id, set()).update(names - {NO_METHOD})
    return {id: ", ".join(sorted(names)) or NO_METHOD for id, names in used.items()}
