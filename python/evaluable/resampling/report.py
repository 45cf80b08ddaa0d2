"""The HTML page of a run."""

from typing import Any

import pandas

from evaluable import plots
from evaluable._checks import checked_confidence
from evaluable.metrics.measure import LearnerMeasure, Measure, Metrics, as_measures
from evaluable.plots import pages
from evaluable.plots.summaries import height_for
from evaluable.resampling import design
from evaluable.resampling.benchmark_result import BenchmarkResult, ids_of
from evaluable.resampling.intervals import METHODS
from evaluable.resampling.result import ResampleResult
from evaluable.storage.files import PathLike

_MOST_DETAILED = 8


def _defaults(results: list[ResampleResult]) -> list[str]:
    if len({each.task_type for each in results}) > 1:
        raise ValueError("the tasks are of both types, so name the metrics, or filter() first")
    if results[0].task_type == "regr":
        return ["rmse", "mae", "r2"]
    has_prob = all(p.prob is not None for each in results for p in each.predictions())
    return ["accuracy", "balanced_accuracy", *(["roc_auc", "log_loss"] if has_prob else [])]


def _scores(
    page: pages.Page, whole: BenchmarkResult, measures: list[Measure], level: float
) -> None:
    rows, refusals = [], dict[str, None]()
    for each, (_, means) in zip(whole, whole.aggregate(measures).iterrows(), strict=True):
        for measure in measures:
            found: dict[Any, Any] = {"estimate": means[measure.id]}
            try:
                found = each.ci(measure, level).iloc[0].to_dict()
            except ValueError as error:
                refusals[str(error)] = None
            rows.append(ids_of(each) | {"metric": measure.id} | found)
    page.text("Scores", "h2")
    page.text(
        f"The intervals are at {level * 100:g}%. The method 'holdout' or 'bootstrap' allows only "
        "for the "
        "choice of test rows, 'wald_cv' is for the models of these folds, and the others allow for "
        "the choice of training rows too."
    )
    table = pandas.DataFrame(rows)
    page.table(
        table.drop(columns=[id for id in ("task_id", "resampling_id") if table[id].nunique() == 1])
    )
    for refusal in refusals:
        page.text(f"No interval: {refusal}.")
    for measure in measures:
        page.plot(
            measure.id,
            plots.scores,
            whole,
            measure,
            confidence=level,
            height=height_for(len(whole)),
        )


def _comparison(page: pages.Page, whole: BenchmarkResult, measure: Measure, level: float) -> None:
    page.text(f"Differences in {measure.id}", "h2")
    try:
        page.table(whole.compare(measure, confidence=level))
    except ValueError as error:
        page.text(f"No comparison: {error}.")
    height = height_for(len(whole.learners) + 2)
    page.plot("Ranks", plots.critical_difference, whole, measure, confidence=level, height=height)


def _predictions(page: pages.Page, results: list[ResampleResult]) -> None:
    """Of one task."""
    page.text(f"Predictions on {results[0].task.id}", "h2")
    is_regression = results[0].task_type == "regr"
    if not is_regression and len(results[0].task.classes) == 2:
        page.curves(
            BenchmarkResult(
                [each for each in results if each.predictions()[0].prob is not None] or results
            )
        )
    for each in results[:_MOST_DETAILED]:
        if is_regression:
            page.plot(f"Residuals of {each.learner.id}", plots.residuals, each)
            continue
        page.plot(f"Confusion matrix of {each.learner.id}", plots.confusion_matrix, each)
        if len(each.task.classes) == 2:
            page.plot(f"{each.learner.id} by threshold", plots.thresholds, each)
        elif len(each.task.classes) <= 12:
            page.plot(f"ROC curves of {each.learner.id}", plots.roc, each)


def write(
    results: list[ResampleResult],
    path: PathLike,
    metrics: Metrics | None,
    by: Any,
    confidence: float,
) -> None:
    whole, level = BenchmarkResult(results), checked_confidence(confidence)
    measures, first = as_measures(_defaults(results) if metrics is None else metrics), results[0]
    learners = first.learner.id if len(whole.learners) == 1 else f"{len(whole.learners)} learners"
    tasks = first.task.id if len(whole.tasks) == 1 else f"{len(whole.tasks)} tasks"
    with pages.writing(path, f"{learners} on {tasks}") as page:
        for line in dict.fromkeys(
            f"{each.task.id}: {each.task.nrow:,} rows, {each.resampling!r}" for each in whole
        ):
            page.text(line)
        if failures := len(whole.errors):
            page.text(f"A fallback made up for {failures} errors, and its predictions are scored.")
        _scores(page, whole, measures, level)
        if len(whole.learners) > 1 and measures:
            _comparison(page, whole, measures[0], level)
        if by is not None:
            source, sliced = (
                first if len(results) == 1 else whole,
                [m for m in measures if not isinstance(m, LearnerMeasure)],
            )
            is_valid = all(design.kind_of(each) in METHODS for each in results)
            page.slices(
                source.slices(sliced, by, level if is_valid else None),
                [each.id for each in sliced],
                len(results),
            )
        for id in list(whole.tasks)[:_MOST_DETAILED]:
            _predictions(page, [each for each in results if each.task.id == id])
