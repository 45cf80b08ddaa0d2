"""The featureless baseline of a run: what can be predicted from the training targets alone."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evaluable.data.description import quoted
from evaluable.learners.prediction import Prediction
from evaluable.learners.registry import lrn
from evaluable.metrics.measure import Measure
from evaluable.models.featureless import Featureless
from evaluable.results import averaging
from evaluable.results.table import ResultTable, prediction_of
from evaluable.trials.job import Iteration

BASELINE_ID = "featureless baseline"
# The median, and not the mean, is the best constant for these.
_OF_ABSOLUTE_ERRORS = ("mae", "median_absolute_error", "d2_absolute_error")
_MOST_CLASSES_TRIED = 10


def is_featureless(table: ResultTable) -> bool:
    return isinstance(table.job.learner.specification.estimator, Featureless)


class Baseline(NamedTuple):
    """A featureless result, and what it predicts in words."""

    table: ResultTable
    predicts: str


def _constant_prediction(tested: Prediction, model: Any) -> Prediction:
    """Returns the rows of `tested` with the predictions of a fitted featureless model."""
    no_features = np.empty((len(tested), 0))
    response = model.predict(no_features)
    if tested.classes is None:
        return replace(tested, response=response)
    prob = model.predict_proba(no_features)
    if response.ndim == 1:
        # A class that the training rows lacked has the probability 0.
        of_all_classes = np.zeros((len(tested), len(tested.classes)))
        of_all_classes[:, tested.classes.searchsorted(model.classes_)] = prob
        prob = of_all_classes
    return replace(tested, response=response, prob=prob, decision=None)


def _featureless(table: ResultTable, uses_median: bool) -> ResultTable:
    """Returns the result of the featureless learner on the table's splits and weights.

    It reads no features, so it also serves a result that was loaded from a file.
    """
    data = table.data
    learner = lrn(f"{data.task_type}.featureless", id=BASELINE_ID)
    if uses_median:
        learner.set_params(robust=True)
    model = learner.estimator
    weights = data.roles.weights_learner if table.job.use_weights in ("both", "fit") else None
    # Leaving out one row moves the constant away from that row, which would make the baseline
    # worse than guessing. So under leave-one-out it is fitted once, to all rows.
    fits_once = averaging.has_one_row_each(table.primary())
    if fits_once:
        model.fit(data, data.rows, 0, weights)
    iterations = []
    for each in table.iterations:
        if not fits_once:
            model.fit(data, table.resampling.train_set(each.number), 0, weights)
        prediction = _constant_prediction(prediction_of([each]), model)
        iterations.append(Iteration(each.number, learner, {"test": prediction}, {}))
    return ResultTable(table.job._replace(learner=learner, fallback=None), iterations)


def _always(table: ResultTable, label: Any) -> ResultTable:
    """Returns the table with this label as every response."""
    iterations = []
    for each in table.iterations:
        tested = prediction_of([each])
        prediction = replace(tested, response=np.full_like(tested.response, label, label.dtype))
        iterations.append(each._replace(predictions={"test": prediction}))
    return replace(table, iterations=iterations)


def baselines_of(table: ResultTable, lead: Measure) -> list[Baseline]:
    """Returns the featureless results of which the best one is the baseline, the usual one first.

    For a metric such as F1, always predicting a rare class beats predicting the most frequent.
    """
    data = table.data
    if data.task_type == "regr":
        uses_median = lead.name in _OF_ABSOLUTE_ERRORS
        centre = "median" if uses_median else "mean"
        return [Baseline(_featureless(table, uses_median), f"the {centre} of the training rows")]
    usual = _featureless(table, uses_median=False)
    shares = "with the shares of the classes in the training rows as probabilities"
    baselines = [Baseline(usual, f"the most frequent class, {shares}")]
    has_few_classes = not data.has_several_targets and len(data.classes) <= _MOST_CLASSES_TRIED
    if has_few_classes and lead.prediction_kind == "response" and lead.name != "accuracy":
        for label in data.classes:
            predicts = f"the class {quoted(label)}, which scores best, {shares}"
            baselines.append(Baseline(_always(usual, label), predicts))
    return baselines
