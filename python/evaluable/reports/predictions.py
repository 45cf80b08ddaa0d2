"""What a report says and shows about the predictions themselves, apart from their scores."""

from collections.abc import Sequence

import numpy as np

from evaluable import _text, plots
from evaluable.data.description import quoted
from evaluable.learners.prediction import Prediction, pooled, values_and_reasons
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.reports.pages import Page
from evaluable.results.folds import weights_of
from evaluable.results.table import ResultTable, Tables, prediction_of

# Only the best learners are drawn, since more lines or figures cannot be told apart.
_MOST_CURVES = 6
_MOST_DETAILED = 4
_MOST_CLASS_CURVES = 12
# A regression's rows are cut into this many parts by their prediction, if it has enough rows.
_PARTS = 5
_FEWEST_ROWS_OF_PART = 10
_OWN_RULE = "each row gets the label that the model itself predicts"


def _quantity(value: float, detail: float = np.nan) -> str:
    return _text.number(value, _text.decimals_for(value, has_unit=True, detail=detail))


def _confusion_counts(prediction: Prediction) -> Floats:
    values, _ = values_and_reasons(prediction, [BuiltInMeasure("confusion_matrix", {})])
    return np.asarray(values["confusion_matrix"])


def weakest_class(recalls: Floats, classes: Sequence[object], is_weighted: bool) -> str | None:
    """Returns a sentence about the class with the lowest recall. An absent class has NaN."""
    present = np.flatnonzero(~np.isnan(recalls))
    recalls = recalls[present]
    if len(present) < 2 or recalls.min() == 1:
        return None
    # Rounding must not turn "nearly all" into "all".
    share = min(recalls.min(), 0.99)
    label = quoted(classes[int(present[recalls.argmin()])])
    whole = "the weight" if is_weighted else "the rows"
    return f"It is weakest on the class {label}, where it labels {share:.0%} of {whole} correctly."


def _weakest_range(prediction: Prediction) -> str | None:
    """Returns a sentence about the range of predictions with the largest errors."""
    predicted = np.asarray(prediction.response, np.float64)
    if len(predicted) < _PARTS * _FEWEST_ROWS_OF_PART or not np.isfinite(predicted).all():
        return None
    weights = weights_of(prediction)
    errors = np.abs(prediction.truth - predicted) * weights
    edges = np.quantile(predicted[weights > 0], np.arange(_PARTS + 1) / _PARTS)
    parts = edges[1:-1].searchsorted(predicted)
    totals = np.bincount(parts, weights, _PARTS)
    if np.count_nonzero(totals) < 2 or not errors.any():
        return None
    mean_errors = np.bincount(parts, errors, _PARTS) / np.where(totals > 0, totals, np.inf)
    worst = int(mean_errors.argmax())
    low, high = edges[worst : worst + 2]
    return (
        f"It is weakest where it predicts {_quantity(low, high - low)} to "
        f"{_quantity(high, high - low)}: there it is off by {_quantity(mean_errors[worst])} on "
        f"average, against {_quantity(errors.sum() / weights.sum())} on all rows."
    )


def _weakest_target(prediction: Prediction, names: Sequence[object]) -> str | None:
    """Returns a sentence about the one of several targets that is predicted worst."""
    if prediction.classes is None:
        name, measure = "R²", BuiltInMeasure("r2", {"multioutput": "raw_values"})
    else:
        name, measure = "F1", BuiltInMeasure("f1", {"average": None})
    values, _ = values_and_reasons(prediction, [measure])
    by_target = values[measure.id]
    if np.isnan(by_target).all():
        return None
    worst = int(np.nanargmin(by_target))
    target = quoted(names[worst]) if len(names) == len(by_target) else f"in column {worst}"
    return f"It is weakest on the target {target}, where its {name} is {by_target[worst]:.3f}."


def weakest_part(table: ResultTable) -> str | None:
    """Returns a sentence about the class, target or range of values with the worst errors."""
    prediction = prediction_of(table.primary())
    if table.data.has_several_targets:
        return _weakest_target(prediction, table.data.role_columns.get("target", ()))
    if prediction.classes is None:
        return _weakest_range(prediction)
    values, _ = values_and_reasons(prediction, [BuiltInMeasure("recall", {"average": None})])
    is_weighted = prediction.weights is not None
    return weakest_class(values["recall"], prediction.classes.tolist(), is_weighted)


def _simplest_between(low: float, high: float) -> float:
    """Returns a number with few decimals that is at least `low` and below `high`."""
    if low <= 0.5 < high:
        return 0.5
    middle = (low + high) / 2
    rounded = (round(middle, decimals) for decimals in range(1, 17))
    return next((each for each in rounded if low <= each < high), low)


def _rule_of_labels(prediction: Prediction) -> str:
    """Returns how the predicted labels follow from the probabilities, as the predictions show."""
    assert prediction.classes is not None
    prob = prediction.prob
    response = prediction.response
    classes = prediction.classes
    if prob is None:
        return _OWN_RULE
    if response.ndim == 2:
        is_at_half = np.array_equal(response, prob > 0.5)
        return "a label is given where its probability is above 0.5" if is_at_half else _OWN_RULE
    if len(classes) != 2:
        chosen = prob[np.arange(len(prob)), classes.searchsorted(response)]
        is_likeliest = np.array_equal(chosen, prob.max(axis=1))
        return "each row gets its most probable class" if is_likeliest else _OWN_RULE
    positive = 0 if prediction.positive == classes[0] else 1
    is_called = response == classes[positive]
    highest_not_called = prob[~is_called, positive].max(initial=0)
    lowest_called = prob[is_called, positive].min(initial=1)
    if highest_not_called > lowest_called:
        return _OWN_RULE
    threshold = _simplest_between(float(highest_not_called), float(lowest_called))
    label = quoted(classes[positive])
    return f"a row is called {label} where its probability is above the threshold {threshold:g}"


def describe_thresholds(tables: Sequence[ResultTable]) -> str:
    """Returns a sentence on how the learners of a classification choose their labels."""
    predictions = [prediction_of(table.primary()) for table in tables]
    # Together they show the threshold best, since a tree may have only a few probabilities.
    learners_by_rule = {_rule_of_labels(pooled(predictions)): [tables[0].learner_id]}
    if _OWN_RULE in learners_by_rule:
        learners_by_rule = {}
        for table, prediction in zip(tables, predictions, strict=True):
            learners_by_rule.setdefault(_rule_of_labels(prediction), []).append(table.learner_id)
    if len(learners_by_rule) == 1:
        return f"For metrics of labels, such as accuracy, {next(iter(learners_by_rule))}."
    rules = [f"for {_text.in_words(names)}, {rule}" for rule, names in learners_by_rule.items()]
    return f"Metrics of labels, such as accuracy, use these rules: {'; '.join(rules)}."


def _has_prob(table: ResultTable) -> bool:
    return all(prediction_of([each]).prob is not None for each in table.iterations)


def _unit_of_counts(prediction: Prediction) -> str:
    """Returns a note on what the cells of a confusion matrix add up, unless that is just rows."""
    notes = []
    if prediction.weights is not None:
        notes.append("The cells are sums of weights.")
    if np.bincount(prediction.row_ids).max() > 1:
        notes.append("A row counts each time that it was tested.")
    return " ".join(notes)


def add_predictions(page: Page, tables: list[ResultTable], confidence: float) -> None:
    """Adds plots of the predictions of learners on one task, which are sorted best first."""
    data = tables[0].data
    leader = Tables(tables[:1], is_benchmark=False)
    leader_id = tables[0].learner_id
    if data.task_type == "regr":
        for table in tables[:_MOST_DETAILED]:
            caption = f"Predicted against actual: {table.learner_id}"
            note = "On the diagonal, the prediction is exact."
            result = Tables([table], is_benchmark=False)
            page.add_plot(
                caption, plots.predicted_against_actual, result, note, has_long_labels=True
            )
        note = "A pattern shows what the model misses."
        page.add_plot(
            f"Residuals: {leader_id}", plots.residuals, leader, note, has_long_labels=True
        )
        return
    if len(data.classes) == 2:
        drawn = list(filter(_has_prob, tables)) or tables
        page.add_curves(Tables(drawn[:_MOST_CURVES], is_benchmark=True), confidence)
        note = "A higher threshold calls fewer rows positive."
        page.add_plot(f"Metrics by threshold: {leader_id}", plots.thresholds, leader, note)
    elif len(data.classes) <= _MOST_CLASS_CURVES:
        page.add_plot(f"ROC curves: {leader_id}", plots.roc, leader, "Each class against the rest.")
    for table in tables[:_MOST_DETAILED]:
        prediction = prediction_of(table.primary())
        assert prediction.classes is not None
        counts = _confusion_counts(prediction)
        caption = f"Confusion matrix: {table.learner_id}"
        page.add_confusion_matrix(
            caption, counts, prediction.classes.tolist(), prediction, _unit_of_counts(prediction)
        )
