"""Reads the predictions that a plot is given: arrays, a `Prediction`, or a result."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.data.columns import as_array, as_column
from evaluable.data.layout import KINDS
from evaluable.data.slicing import keys_of_columns
from evaluable.learners.prediction import Prediction, scoring_arguments
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.metrics.stream import Stream
from evaluable.results import frames
from evaluable.results.slices import keys_at
from evaluable.results.table import Result, complete, prediction_of


class Rows(NamedTuple):
    """The predictions of one fold, or of all rows if there are no folds.

    Attributes:
        keywords: The predictions, weights and slices, as keywords of `Accumulator.update`.
    """

    truth: Any
    keywords: dict[str, Any]
    classes: list[Any] | None
    positive: Any

    def with_first_of(self, kinds: tuple[str, ...]) -> "Rows":
        """Returns the rows with one kind of prediction: the first of `kinds` that they have."""
        for kind in kinds:
            if self.keywords.get(kind) is not None:
                return self._replace(keywords=self._other_keywords() | {kind: self.keywords[kind]})
        raise ValueError(f"this plot needs {' or '.join(kinds)}, and there is none")

    def for_counting(self) -> "Rows":
        """Returns the rows with only their weights and slices, for the metric "count"."""
        return Rows(np.zeros(len(self.truth)), self._other_keywords(), None, None)

    def one_against_rest(self) -> Iterator[tuple[str, "Rows"]]:
        """Yields each class's name and its two-class rows. Two classes yield just one item."""
        (kind,) = self.keywords.keys() & set(KINDS)
        matrix = as_column(self.keywords[kind], kind)
        if not isinstance(matrix, np.ndarray) or matrix.shape[1:] <= (2,):
            yield "", self
            return
        truth = as_array(as_column(self.truth, "y_true"))
        count = matrix.shape[1]
        is_numbered = np.isin(truth, np.arange(count)).all()
        classes = self.classes or (range(count) if is_numbered else np.unique(truth).tolist())
        if len(classes) != count or truth.ndim > 1 or not np.isin(truth, list(classes)).all():
            raise ValueError(f"pass classes= to say which class each column of {kind} stands for")
        if kind == "logits":
            from scipy.special import softmax

            kind = "prob"
            matrix = softmax(matrix, axis=1)
        for label, column in zip(classes, matrix.T, strict=True):
            keywords = self._other_keywords() | {kind: column}
            yield str(label), Rows(truth == label, keywords, None, None)

    def _other_keywords(self) -> dict[str, Any]:
        return {name: value for name, value in self.keywords.items() if name not in KINDS}


def _test_predictions(result: Result) -> dict[str, list[Prediction]]:
    """Returns each learner's predictions by fold, leaving out learners that a race dropped."""
    if frames.count_tasks(result.tables) > 1:
        raise ValueError("predictions are drawn for one task; filter() to it first")
    frames.require_one_result_each(result.tables)
    tables = complete(result.tables) if result.is_benchmark else result.tables
    return {
        table.learner_id: [prediction_of([each]) for each in table.primary()] for table in tables
    }


def _rows_of_prediction(prediction: Prediction, by: Any, positive: Any) -> Rows:
    classes, task_positive, keywords = scoring_arguments(prediction)
    if by is not None:
        keywords["by"] = by
    if positive is None:
        positive = task_positive
    if positive is None and classes is not None and len(classes) == 2:
        # The plot's title names this class, so the choice is not hidden.
        positive = classes[1]
    return Rows(prediction.truth, keywords, classes, positive)


def folds_by_model(data: Any, keywords: dict[str, Any]) -> dict[str, list[Rows]]:
    """Returns the folds of each model by its name, which is "" for a model that has none."""
    keywords = {name: value for name, value in keywords.items() if value is not None}
    label = keywords.pop("label", None)
    positive = keywords.pop("positive", None)
    classes = keywords.pop("classes", None)
    if "by" in keywords and not isinstance(data, Result):
        keywords["by"] = keys_of_columns(keywords["by"])
    if not isinstance(data, Prediction | Result):
        for name in keywords:
            one_of(name, (*KINDS, "sample_weight", "by"), "argument")
        classes = None if classes is None else list(classes)
        return {label or "": [Rows(data, keywords, classes, positive)]}
    by = keywords.pop("by", None)
    if keywords:
        raise TypeError(f"a result has its own predictions, so it takes no {min(keywords)}=")
    if isinstance(data, Prediction):
        return {label or "": [_rows_of_prediction(data, by, positive)]}

    def rows(fold: Prediction) -> Rows:
        keys = None if by is None else keys_at(data.tables[0].data, by, fold.row_ids)
        return _rows_of_prediction(fold, keys, positive)

    learners = _test_predictions(data)
    if label and len(learners) > 1:
        raise ValueError("label= names one learner, and the benchmark has several; leave it out")
    return {label or name: list(map(rows, folds)) for name, folds in learners.items()}


def accumulated(folds: list[Rows], measures: list[BuiltInMeasure]) -> Stream:
    """Returns a stream of these measures that holds the rows of all the folds."""
    stream = Stream(measures, folds[0].classes, folds[0].positive)
    for rows in folds:
        stream.update(rows.truth, **rows.keywords)
    return stream
