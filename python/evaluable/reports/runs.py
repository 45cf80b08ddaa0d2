"""The HTML page of a run."""

from typing import Any

import pandas

from evaluable import plots
from evaluable._checks import checked_confidence
from evaluable.metrics.defaults import default_metrics, is_usual_pair
from evaluable.metrics.measure import LearnerMeasure, Measure, Metrics, as_measures
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.summaries import height_for
from evaluable.reports import pages
from evaluable.results import frames
from evaluable.results.intervals import METHODS
from evaluable.results.options import Options
from evaluable.results.table import ResultTable, Tables, complete, prediction_of
from evaluable.storage.files import PathLike

_MOST_DETAILED = 8


def _has_prob(table: ResultTable) -> bool:
    return all(prediction_of([each]).prob is not None for each in table.iterations)


def _defaults(tables: list[ResultTable]) -> list[str]:
    if len({table.data.task_type for table in tables}) > 1:
        raise ValueError("the tasks are of both types, so name the metrics, or filter() first")
    first, *others = map(_defaults_of, tables)
    return [name for name in first if all(name in names for names in others)]


def _defaults_of(table: ResultTable) -> list[str]:
    data, kinds = table.data, ["response", "prob"] if _has_prob(table) else ["response"]
    if data.task_type == "regr":
        return default_metrics("quantities", kinds).names
    if data.has_several_targets:
        return default_metrics("multilabel", kinds, is_binary=True).names
    has_positive = data.positive is not None or is_usual_pair(data.classes.tolist())
    return default_metrics("classes", kinds, len(data.classes) == 2, has_positive).names


def _scores(
    page: pages.Page, tables: list[ResultTable], measures: list[Measure], level: float
) -> None:
    rows, refusals = [], dict[str, None]()
    for table, (_, means) in zip(
        tables, frames.aggregates(tables, measures).iterrows(), strict=True
    ):
        for measure in measures:
            found: dict[Any, Any] = {"estimate": means[measure.id]}
            try:
                interval, reasons = frames.ci_frame(table, [measure], Options(level))
            except ValueError as error:
                refusals[str(error)] = None
            else:
                found = interval.iloc[0].to_dict()
                warn_undefined(reasons)
            rows.append(table.ids | {"metric": measure.id} | found)
    page.text("Scores", "h2")
    page.text(
        f"The intervals are at {level * 100:g}%. The methods 'cor_t', 'con_z' and 'nested' allow "
        "for the choice of training and test rows. The others allow only for the choice of test "
        "rows, and are for the models that were fitted."
    )
    frame = pandas.DataFrame(rows)
    constant = [id for id in ("task_id", "resampling_id") if frame[id].nunique() == 1]
    page.table(frame.drop(columns=constant))
    for refusal in refusals:
        page.text(f"No interval: {refusal}.")
    whole, height = Tables(tables, is_benchmark=True), height_for(len(tables))
    for measure in measures:
        page.plot(measure.id, plots.scores, whole, measure, confidence=level, height=height)


def _comparison(
    page: pages.Page, tables: list[ResultTable], measure: Measure, level: float
) -> None:
    page.text(f"Differences in {measure.id}", "h2")
    try:
        page.table(frames.compared(tables, measure, None, level))
    except ValueError as error:
        page.text(f"No comparison: {error}.")
    whole = Tables(tables, is_benchmark=True)
    height = height_for(len({table.learner_id for table in tables}) + 2)
    page.plot("Ranks", plots.critical_difference, whole, measure, confidence=level, height=height)


def _predictions(page: pages.Page, tables: list[ResultTable]) -> None:
    """Adds the plots of one task."""
    data = tables[0].data
    if data.has_several_targets:
        return
    page.text(f"Predictions on {data.id}", "h2")
    classes = None if data.task_type == "regr" else len(data.classes)
    if classes == 2:
        page.curves(Tables(list(filter(_has_prob, tables)) or tables, is_benchmark=True))
    for table in tables[:_MOST_DETAILED]:
        result, name = Tables([table], is_benchmark=False), table.learner_id
        if classes is None:
            page.plot(f"Residuals of {name}", plots.residuals, result)
            continue
        page.plot(f"Confusion matrix of {name}", plots.confusion_matrix, result)
        if classes == 2:
            page.plot(f"{name} by threshold", plots.thresholds, result)
        elif classes <= 12:
            page.plot(f"ROC curves of {name}", plots.roc, result)


def _named(ids: list[str], plural: str) -> str:
    return ids[0] if len(ids) == 1 else f"{len(ids)} {plural}"


def write_report(
    tables: list[ResultTable], path: PathLike, metrics: Metrics | None, by: Any, confidence: float
) -> None:
    level, started, tables = checked_confidence(confidence), len(tables), complete(tables)
    measures = as_measures(_defaults(tables) if metrics is None else metrics)
    learners = list(dict.fromkeys(table.learner_id for table in tables))
    tasks = list(dict.fromkeys(table.data.id for table in tables))
    with pages.writing(path, f"{_named(learners, 'learners')} on {_named(tasks, 'tasks')}") as page:
        lines = (f"{t.data.id}: {len(t.data.rows):,} rows, {t.resampling!r}" for t in tables)
        for line in dict.fromkeys(lines):
            page.text(line)
        if dropped := started - len(tables):
            page.text(
                f"A race dropped {dropped} of {started} results, which are left out. The others "
                "were picked by these rows, which flatters their scores."
            )
        if failures := sum(len(each.failures) for table in tables for each in table.iterations):
            page.text(f"A fallback made up for {failures} errors, and its predictions are scored.")
        _scores(page, tables, measures, level)
        if len(learners) > 1 and measures:
            _comparison(page, tables, measures[0], level)
        if by is not None:
            sliced = [each for each in measures if not isinstance(each, LearnerMeasure)]
            has_intervals = all(table.kind in METHODS for table in tables)
            frame = frames.sliced(
                tables, len(tables) > 1, sliced, by, level if has_intervals else None
            )
            page.slices(frame, [each.id for each in sliced], len(tables))
        for id in tasks[:_MOST_DETAILED]:
            _predictions(page, [table for table in tables if table.data.id == id])
