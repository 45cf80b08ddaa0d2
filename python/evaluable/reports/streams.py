"""The report of an `Accumulator`, or of scored files."""

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from evaluable import _text, plots
from evaluable._checks import checked_confidence, one_of
from evaluable.data.description import quoted
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.metrics.stream import Stream
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.errors import counts_of
from evaluable.reports.html_report import HtmlReport
from evaluable.reports.pages import Page, build_report, describe_methods
from evaluable.reports.predictions import weakest_class
from evaluable.reports.scores import Score, as_loss, metric_heading, metric_name
from evaluable.reports.slices import SliceColumn, add_slices, weakest_slice
from evaluable.reports.tables import Column, facts_table, scores_table
from evaluable.results.summary import metrics_for_classes
from evaluable.storage.files import PathLike

_MOST_SLICE_CURVES = 10


def _measures_of(stream: Stream) -> dict[str, Measure]:
    native = stream.native.measures
    measures: list[Measure] = [BuiltInMeasure(m.name, m.parameters, m.id) for m in native]
    measures += [state.measure for state in stream.custom]
    return {measure.id: measure for measure in measures}


class _Classes(NamedTuple):
    """What a stream happens to know of its classes.

    Attributes:
        sizes: The total weight of each class. It is empty if the stream does not keep that.
        recalls: The recall of each class, if some metric counts predicted labels.
    """

    sizes: dict[object, float]
    recalls: Floats | None = None


def _classes_of(stream: Stream) -> _Classes:
    by_class = BuiltInMeasure("precision_recall_fscore_support", {})
    if (counted := stream.native.curve(by_class.native)) is not None:
        _, recalls, _, sizes = counted
        return _Classes(dict(zip(stream.classes, sizes.tolist(), strict=True)), recalls)
    by_threshold = BuiltInMeasure("confusion_matrix_at_thresholds", {"resolution": 1})
    if (curve := stream.native.curve(by_threshold.native)) is None or len(stream.classes) != 2:
        return _Classes({})
    _, negatives, _, positives, _ = curve
    positive = stream.native.positive
    totals = [positives[-1] if label == positive else negatives[-1] for label in stream.classes]
    return _Classes(dict(zip(stream.classes, map(float, totals), strict=True)))


def _baseline_scores(
    stream: Stream, measures: list[Measure], sizes: dict[object, float]
) -> dict[str, Score]:
    """Returns the scores of predicting the shares of the classes, for the metrics that allow it."""
    weights = np.array(list(sizes.values()))
    scores = {}
    for measure in measures if sizes else ():
        if isinstance(measure, BuiltInMeasure) and not measure.reads_lists:
            # One weighted row stands for all rows of a class, since all get the same prediction.
            baseline = Stream([measure], list(sizes), stream.native.positive)
            prob = np.tile(weights / weights.sum(), (len(weights), 1))
            try:
                baseline.update(list(sizes), prob=prob, sample_weight=weights)
                scores[measure.id] = Score(baseline.values_and_reasons()[0][measure.id])
            except ValueError:
                continue
    return scores


def _leading_first(
    measures: list[Measure], sizes: dict[object, float], lead: str | None, positive: object
) -> list[Measure]:
    """Returns the measures with the named one first, or else the one that suits the classes."""
    by_id = {measure.id: measure for measure in measures}
    if lead is None:
        suitable = metrics_for_classes(sizes, positive) if sizes else ["rmse"]
        with_direction = [measure.id for measure in measures if measure.minimize is not None]
        lead = next(id for id in [*suitable, *with_direction, *by_id] if id in by_id)
    return [by_id.pop(one_of(lead, by_id, "metric")), *by_id.values()]


def _about_baseline(score: Score, baseline: Score | None, measure: Measure) -> list[str]:
    if baseline is None or measure.minimize is None or math.isnan(score.value + baseline.value):
        return []
    loss = as_loss(score, measure)
    baseline_loss = as_loss(baseline, measure).value
    if loss.lower <= baseline_loss <= loss.upper or loss.value == baseline_loss:
        finding = "cannot be told from it"
    else:
        finding = "is better" if loss.value < baseline_loss else "is worse"
        finding += ", by more than noise" if score.has_interval else ""
    return [f"A featureless baseline scores {baseline.text(measure)}. The model {finding}."]


def _about_r2(scores: dict[str, Score]) -> list[str]:
    """Returns the comparison of a regression with its baseline, which is what R² measures."""
    r2 = scores.get("r2", Score(math.nan)).value
    if not math.isfinite(r2):
        return []
    change = f"{abs(r2):,.1%} {'lower' if r2 >= 0 else 'higher'}"
    return [f"Its squared error is {change} than that of always predicting the mean."]


def _data_facts(stream: Stream, sizes: dict[object, float]) -> dict[str, str]:
    facts = {"rows": f"{stream.rows:,}"}
    if sizes:
        total = sum(sizes.values())
        shares = [f"{quoted(label)}: {size / total:.1%}" for label, size in sizes.items()]
        facts["classes"] = _text.in_words(shares, most=8)
        if len(sizes) == 2 and stream.native.positive is not None:
            facts["positive class"] = quoted(stream.native.positive)
    return facts


def _add_scores(
    page: Page, measures: list[Measure], scores: dict[str, Score], baseline: dict[str, Score]
) -> None:
    page.add_heading("Scores")
    rows = [("Model", scores), *([("Featureless baseline", baseline)] if baseline else [])]
    columns = [
        Column(metric_heading(measure), [own.get(measure.id, "") for _, own in rows], measure)
        for measure in measures
    ]
    page.add_html(scores_table(Column("", [name for name, _ in rows]), columns, [False, True]))


def _describe_thresholds(measures: list[Measure]) -> str:
    own = [f"{m.id} uses {m.params['threshold']}" for m in measures if "threshold" in m.params]
    return (
        "Metrics of labels, such as accuracy, use the predicted labels if those were given. "
        "Otherwise a row gets its most probable class, which for two classes is a threshold of 0.5"
        + (f", except that {_text.in_words(own)}." if own else ".")
    )


def _add_plots(page: Page, stream: Stream, confidence: float) -> None:
    page.add_curves(stream, confidence, by=False)
    note = "A higher threshold calls fewer rows positive."
    page.add_plot("Metrics by threshold", plots.thresholds, stream, note, by=False)
    with suppress(ValueError):
        page.add_confusion_matrix("Confusion matrix", counts_of(stream), stream.classes, stream)
    if stream.native.fields and len(stream.slice_values().rows) <= _MOST_SLICE_CURVES:
        page.add_plot("ROC curve by slice", plots.roc, stream)


def _fill(
    page: Page, stream: Stream, lead: str | None, confidence: float, slices: DataFrame | None
) -> None:
    values, reasons = stream.values_with_ends(confidence)
    warn_undefined(reasons)
    numbers = [id for id, value in values.items() if isinstance(value, int | float)]
    measures = [measure for id, measure in _measures_of(stream).items() if id in numbers]
    classes = _classes_of(stream)
    if measures:
        measures = _leading_first(measures, classes.sizes, lead, stream.native.positive)
        _add_numbers(page, stream, measures, values, classes, confidence, slices)
    else:
        rows = _text.counted(stream.rows, "row")
        page.add_verdict([f"The model was scored on {rows}, by no metric that is one number."])
    if stream.classes:
        page.head_next_figures("Predictions")
        _add_plots(page, stream, confidence)


def _add_numbers(
    page: Page,
    stream: Stream,
    measures: list[Measure],
    values: dict[str, object],
    classes: _Classes,
    confidence: float,
    slices: DataFrame | None,
) -> None:
    """Adds the verdict, the scores, the data and the slices."""
    lead = measures[0]
    scores = {measure.id: Score.from_columns(values, measure.id) for measure in measures}
    baseline = _baseline_scores(stream, measures, classes.sizes)
    has_intervals = stream.native.has_intervals
    by_slice = []
    if stream.native.fields:
        frame = stream.slices(confidence if has_intervals else None) if slices is None else slices
        by_slice = [SliceColumn(metric_heading(measure), frame, measure) for measure in measures]
    weakness = weakest_slice(by_slice[0], scores[lead.id].value, confidence) if by_slice else None
    if weakness is None and classes.recalls is not None:
        weakness = weakest_class(classes.recalls, stream.classes)
    rows = _text.counted(stream.rows, "row")
    verdict = [f"The model's {metric_name(lead)} is {scores[lead.id].text(lead)} on {rows}."]
    verdict += _about_baseline(scores[lead.id], baseline.get(lead.id), lead) + _about_r2(scores)
    page.add_verdict([*verdict, weakness] if weakness else verdict)

    _add_scores(page, measures, scores, baseline)
    if classes.recalls is not None:
        page.add_note(_describe_thresholds(measures))
    page.add_heading("Data")
    page.add_html(facts_table(_data_facts(stream, classes.sizes)))
    if by_slice:
        page.add_heading("Slices")
        add_slices(page, by_slice)
    if has_intervals:
        methods = [str(values.get(f"{measure.id}_method", "bootstrap")) for measure in measures]
        page.add_footnote(
            f"Intervals are at {confidence * 100:g}%, and are for this model's score on all data "
            f"like these rows. They come from {describe_methods(methods) or 'the rows'}."
        )
    if baseline:
        page.add_footnote(
            "The baseline gives every row the shares of the classes in these rows as probabilities."
        )


def report_of_stream(
    stream: Stream,
    path: PathLike | None,
    title: str,
    confidence: float,
    lead: str | None = None,
    slices: DataFrame | None = None,
) -> HtmlReport:
    """Returns the report, and writes it to `path` if there is one. See `Accumulator.report`.

    `slices` is a table to show in place of the stream's own slices.
    """
    level = checked_confidence(confidence)
    fill = partial(_fill, stream=stream, lead=lead, confidence=level, slices=slices)
    return build_report(title, path, fill)
