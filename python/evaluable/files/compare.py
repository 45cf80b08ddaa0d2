"""`compare_files`: the paired differences between two models' predictions, slice by slice."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable import _core
from evaluable._checks import checked_confidence, whole_number
from evaluable._progress import Progress
from evaluable.data import keys
from evaluable.data.layout import LayoutName
from evaluable.data.slicing import SlicesArgument, named_in_order
from evaluable.files import baselines, worst_search
from evaluable.files.baselines import BaselineColumns
from evaluable.files.filters import Where
from evaluable.files.inputs import Inputs, named_inputs
from evaluable.files.jobs import Job
from evaluable.files.keywords import Names, new_request
from evaluable.files.outputs import with_declared_text
from evaluable.files.pieces import Dialect
from evaluable.files.preparing import prepared, rereadable
from evaluable.files.request import Request
from evaluable.files.sources import Sources, named_sources, without_empty
from evaluable.files.tallies import Tally
from evaluable.inference.predictions import Predictions
from evaluable.inference.sliced.comparison import SlicedComparison, keeps_rows
from evaluable.inference.sliced.records import PairedRows
from evaluable.inference.sliced.search import furthest_behind
from evaluable.metrics.measure import Metrics
from evaluable.reports.html_report import REPORT
from evaluable.storage.files import PathLike
from evaluable.storage.outputs import writable

if TYPE_CHECKING:
    import pandas


def _ranks_queries(request: Request) -> bool:
    """Returns whether a metric reads the queries. Otherwise they only group the rows."""
    return any(measure.reads_lists for measure in request.measures or ())


def _narrowed(truth: Any) -> Any:
    """Returns small whole numbers in one byte each, since the rows may be kept and copied."""
    is_whole = isinstance(truth, np.ndarray) and truth.dtype.kind == "i"
    return truth.astype(np.int8) if is_whole and -128 <= truth.min() <= truth.max() < 128 else truth


def _predictions(request: Request, arguments: dict[str, Any]) -> Predictions:
    """Returns both models' predictions, given what `Request.arguments` returns."""
    stated = request.stated_for_metrics
    return Predictions(
        truth=_narrowed(arguments["y_true"]),
        models=[{kind: arguments[kind] for kind in request.kinds}, arguments["baseline"]],
        weights=arguments.get("sample_weight"),
        query=arguments.get("query") if _ranks_queries(request) else None,
        group=None if _ranks_queries(request) else arguments.get("query"),
        stratify=False,
        classes=stated.pop("classes"),
        positive=stated.pop("positive"),
        reading=stated,
    )


def _validate(request: Request, arguments: dict[str, Any]) -> None:
    """Scores the batch for each model and drops the result, so that an error can name its row."""
    unread = ["by", "baseline"] if _ranks_queries(request) else ["by", "baseline", "query"]
    own = {role: each for role, each in arguments.items() if role not in unread}
    request.update(request.new_stream(0), own)
    names = {kind: [request.baseline[it] for it in request.columns[kind]] for kind in request.kinds}
    of_baseline = replace(request, columns=request.columns | names)
    of_baseline.update(request.new_stream(0), own | arguments["baseline"])


def _read(job: Job, progress: bool | None) -> tuple[SlicedComparison | None, Tally]:
    """Returns the comparison of all the job's rows, or `None` if it has none."""
    comparison = None
    rows = 0

    def take(request: Request, arguments: dict[str, Any]) -> None:
        nonlocal comparison, rows
        _validate(request, arguments)
        if comparison is None:
            slicings = [tuple(map(request.rules.index, each)) for each in request.slicings]
            comparison = SlicedComparison(slicings, request.measures or [])
        batch = PairedRows(_predictions(request, arguments), arguments.get("by", keys.Keys()))
        comparison.add(batch)
        rows += len(batch)
        bar.advance(rows)

    with closing(Progress(progress, None, "row")) as bar:
        _, tally = job.read_rows(take)
    return comparison, tally


def _table(job: Job, min_rows: int, confidence: float, progress: bool | None) -> "pandas.DataFrame":
    comparison, tally = job.run(lambda job: _read(job, progress))
    job.check(tally)
    if comparison is None:
        raise ValueError("there are no rows to score")

    def name_slices(fields: list[tuple[str, str]], labels: list[list[Any]]) -> dict[int, str]:
        return named_in_order(*with_declared_text(fields, labels, tally.spellings))

    table = comparison.table(min_rows, confidence, name_slices)
    table.attrs["notes"] = list(job.notes(tally))
    return table


def _worst(job: Job, ids: list[str], rows: int, min_rows: int, top: int) -> list[dict[Any, Any]]:
    searched = worst_search.searched_rows(job, worst_search.searched_rules(job, ids), rows)
    assert searched.request.measures
    paired = PairedRows(_predictions(searched.request, searched.arguments), searched.by)
    return furthest_behind(paired, searched.request.measures[0], min_rows, top).to_dict("records")


def _may_keep_rows(request: Request) -> bool:
    if request.measures is None:
        # The default metrics of scores and probabilities rank the rows.
        return request.kinds != ["response"]
    return keeps_rows(request.measures, "query" in request.columns)


def _is_column(baseline: Any, request: Request, inputs: Inputs) -> bool:
    sources = without_empty(inputs.predictions, inputs.allow_empty)
    return bool(sources) and baselines.names_columns(baseline, request, sources[0])


def compare_files(
    source: Sources,
    baseline: Sources = None,
    truth: Names = None,
    *,
    response: Names = None,
    prob: Names = None,
    logits: Names = None,
    score: Names = None,
    baseline_columns: BaselineColumns = None,
    labels: Sources = None,
    on: Names = None,
    slices: SlicesArgument | None = None,
    metrics: Metrics | None = None,
    min_rows: int = 100,
    confidence: float = 0.95,
    worst: int | None = None,
    report: PathLike | None = None,
    where: Where | None = None,
    weight: str | None = None,
    query: str | None = None,
    duplicates: str = "error",
    unmatched: str = "error",
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    ignore: Any = None,
    layout: LayoutName | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str = "utf-8",
    quotes: bool = True,
    text: Names = None,
    allow_duplicates: bool = False,
    allow_empty: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> "pandas.DataFrame":
    """Compares two models' predictions of the same rows, on all rows and in each slice.

    Pass the result to `gate` to decide on a release. `evaluable compare` does both in a shell. The
    arguments that are not listed here are those of `score_files`.

    Args:
        source: The model's predictions: files, folders, patterns, URLs or tables.
        baseline: The baseline's predictions: another such source, or a column of `source`.
        truth: The column of true labels or values.
        baseline_columns: The baseline's columns, if their names differ from the model's. Without
            `baseline` they are in `source`. For several kinds of prediction, pass a dict by kind.
        labels: A source with the truth and any other columns, if the predictions lack them.
        on: The columns of ids that match the rows. Without them, rows pair by position.
        slices: The slicings, such as `["region", "age:bins=25/50", ["region", "device"]]`.
        min_rows: Smaller slices get their scores, but are not judged.
        confidence: The level at which all intervals of one metric hold together.
        worst: Also searches the columns and their pairs for this many slices in which the model
            is furthest behind by the first metric. They are listed in `attrs["worst"]`.
        report: The path of an HTML report to write.
        query: The column that says which rows belong together, such as those of one search or
            one customer. Intervals count them as one.

    Returns:
        A row for each slice and metric, starting with the slice "all". The columns are `slice`,
        `metric`, `rows`, `model`, `baseline`, their `difference`, its `lower` and `upper` bounds,
        and `p_adjusted`. The last three allow for the number of slices. They are NaN where a slice
        is not judged, and `attrs["not_judged"]` says why.

    Raises:
        FileNotFoundError: If a path names no file.
        ValueError: If ids are repeated or unmatched, rows without ids do not line up, `baseline`
            is both a path and a column, a metric is not one number, or as for `score_files`.

    Example:
        >>> import evaluable as ev
        >>> import pandas as pd
        >>> new = pd.DataFrame({"id": [1, 2, 3, 4], "y": [5, 7, 6, 9], "p": [5, 8, 6, 8]})
        >>> old = pd.DataFrame({"id": [4, 3, 2, 1], "p": [6, 8, 5, 6]})
        >>> table = ev.compare_files(new, old, truth="y", response="p", on="id", metrics="mae")
        >>> table[["slice", "metric", "rows", "model", "baseline", "difference"]]
          slice metric  rows  model  baseline  difference
        0   all    mae     4    0.5       2.0        -1.5
    """
    from evaluable.execution import placement

    if truth is None or (baseline is None and baseline_columns is None):
        raise TypeError("a comparison needs truth=, and baseline= or baseline_columns=")
    request = new_request(
        truth,
        response=response,
        prob=prob,
        logits=logits,
        score=score,
        weight=weight,
        slices=slices,
        where=where,
        query=query,
        metrics=metrics,
        classes=classes,
        positive=positive,
        ignore=ignore,
        layout=layout,
        dialect=Dialect(delimiter, decimal, thousands, encoding, quotes),
        text=text,
        allow_duplicates=allow_duplicates,
        is_comparison=True,
    )
    if not request.kinds:
        raise TypeError("a comparison needs predictions; name their column, as in prob='p'")
    min_rows = whole_number(min_rows, "min_rows")
    confidence = checked_confidence(confidence)
    top = None if worst is None else whole_number(worst, "worst")
    threads = placement.Request(-1 if n_jobs is None else n_jobs, "auto").jobs(_core.thread_count())
    inputs = named_inputs(
        source,
        labels=labels,
        on=on,
        duplicates=duplicates,
        unmatched=unmatched,
        allow_duplicates=allow_duplicates,
        allow_empty=allow_empty,
        storage_options=storage_options,
    )
    with ExitStack() as stack:
        if isinstance(baseline, str) and baseline_columns is None:
            # Asking a pipe for its columns would use it up.
            inputs = replace(
                inputs, predictions=[rereadable(it, stack) for it in inputs.predictions]
            )
            if _is_column(baseline, request, inputs):
                baseline_columns = baseline
                baseline = None
        if baseline is not None:
            sources = named_sources(baseline, allow_duplicates, storage_options)
            inputs = replace(inputs, baseline=sources)
        if report is not None:
            writable(report, REPORT, inputs.paths)
        job = stack.enter_context(
            prepared(
                request,
                inputs,
                threads,
                baseline_columns=baseline_columns,
                keeps_rows=_may_keep_rows(request),
                reads_twice=top is not None,
            )
        )
        table = _table(job, min_rows, confidence, progress)
        if top is not None:
            table.attrs["worst"] = _worst(job, inputs.on, int(table["rows"][0]), min_rows, top)
    if report is not None:
        from evaluable.reports.comparison_page import report_of_comparison

        report_of_comparison(table, None, report, "Comparison")
    return table
