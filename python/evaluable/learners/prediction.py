"""`Prediction`: what a learner predicted for some rows, beside their true values."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable._text import counted
from evaluable.data.description import quoted
from evaluable.learners.frame_index import FrameIndex
from evaluable.metrics import remedies
from evaluable.metrics.confusion import as_labelled_frame
from evaluable.metrics.defaults import Defaults, default_metrics
from evaluable.metrics.measure import Measure, Metrics, as_measures, msr
from evaluable.metrics.stream import scored
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas

_ROWS_SHOWN = 6
_COLUMNS_SHOWN = 16


@dataclass(eq=False, repr=False)
class Prediction:
    """A model's predictions for some rows, beside their true labels or values.

    `Learner.predict` and `ResampleResult.prediction` return one.

    Attributes:
        row_ids: The rows, as positions in the task's original data.
        truth: The true labels or values, or `None` if a plain table was predicted.
        response: The predicted labels or values.
        prob: A column of probabilities for each of `classes`, if the model has them.
        decision: A column of the decision function for each of `classes`, if the model has one.
        weights: The weight of each row in scoring, if the task has weights.
        classes: The sorted labels, or `None` for regression.
        positive: The task's positive class.
        row_names: The name of each row, if the task has the role `name`.

    Example:
        >>> import evaluable as ev
        >>> task = ev.tsk("iris")
        >>> learner = ev.lrn("classif.rpart", predict_type="response").train(task, seed=0)
        >>> learner.predict(task, [0, 50])
        <Prediction of 2 rows>
         row_ids      truth   response
               0     setosa     setosa
              50 versicolor versicolor
    """

    row_ids: NDArray[np.int64]
    truth: Any
    response: NDArray[Any]
    prob: NDArray[Any] | None = None
    decision: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None
    positive: Any = None
    row_names: NDArray[Any] | None = None

    # Not a field, so that it is neither stored nor carried over to copies with other rows.
    _frame_index = FrameIndex()

    def score(self, metrics: Metrics | None = None) -> dict[str, Any]:
        """Scores the predictions, with their weights if they have any.

        Args:
            metrics: One metric or several. The default is accuracy, or MSE for regression.

        Returns:
            Each metric's value, by its id. An undefined value is NaN, with a warning.

        Raises:
            ValueError: There is no truth, a metric is unknown, or a metric needs an output that
                the model does not have, such as probabilities.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["no", "no", "no", "yes"])
            >>> ev.lrn("classif.featureless").train(task).predict(task).score()
            {'accuracy': 0.75}
        """
        measures = measures_for(metrics, self.classes is not None)
        values, reasons = values_and_reasons(self, measures)
        warn_undefined(reasons)
        return values

    def confusion_matrix(
        self, normalize: Literal["true", "pred", "all"] | None = None
    ) -> "pandas.DataFrame":
        """Counts the rows of each true class by their predicted class.

        With weights, each cell holds the sum of its rows' weights.

        Args:
            normalize: Divide by the total of each row ("true"), of each column ("pred") or of
                all cells ("all").

        Returns:
            A table with a row for each true class and a column for each predicted class, both in
            the order of `classes`.

        Raises:
            ValueError: There is no truth, or the task is not classification with one target.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["no", "no", "no", "yes"])
            >>> ev.lrn("classif.featureless").train(task).predict(task).confusion_matrix()
            response  no  yes
            truth
            no         3    0
            yes        1    0
        """

        if self.classes is None:
            raise ValueError(
                "a confusion matrix needs classes, but these are regression predictions"
            )
        if self.response.ndim == 2:
            raise ValueError(
                "a confusion matrix is for one target, but these predictions have several; pass "
                "one column of truth and of response to metrics.confusion_matrix"
            )
        options: dict[str, Any] = {} if normalize is None else {"normalize": normalize}
        values, reasons = values_and_reasons(self, [msr("confusion_matrix", **options)])
        warn_undefined(reasons)
        (counts,) = values.values()
        return as_labelled_frame(counts, self.classes.tolist())

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first", seed: int = 0
    ) -> Self:
        """Predicts the classes again from the probabilities, and replaces `response` in place.

        Args:
            threshold: For two classes, the probability above which a row is positive. Or a dict
                with a threshold for each class; then the class with the largest ratio of
                probability to threshold wins.
            ties_method: With a dict, which of several tied classes wins: "first", "last" or
                "random".
            seed: The seed for breaking ties at random.

        Returns:
            This prediction.

        Raises:
            ValueError: There are no probabilities, there are several targets, a threshold is
                missing or outside 0 to 1, or a single threshold has no positive class to apply to.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["no", "no", "no", "yes"], positive="yes")
            >>> prediction = ev.lrn("classif.featureless").train(task).predict(task)
            >>> prediction.set_threshold(0.2).response.tolist()
            ['yes', 'yes', 'yes', 'yes']
        """
        one_of(ties_method, ("first", "last", "random"), "ties_method")
        if self.prob is None or self.classes is None:
            raise ValueError("a threshold needs probabilities, and these predictions have none")
        if self.response.ndim == 2:
            raise ValueError(
                "set_threshold is for one target; for several, compare `prob` with the thresholds"
            )
        labels = self.classes.tolist()
        thresholds = _checked_thresholds(threshold, labels)
        if isinstance(threshold, Mapping):
            columns = _columns_of_largest_ratio(self.prob, thresholds, ties_method, seed)
        else:
            positive = _column_of_positive(labels, self.positive)
            columns = np.where(self.prob[:, positive] > thresholds[0], positive, 1 - positive)
        self.response = np.asarray(self.classes[columns])
        return self

    def obs_loss(self, metrics: Metrics | None = None) -> "pandas.DataFrame":
        """Computes the loss of each row, without its weight.

        Args:
            metrics: One metric or several. The default is the error rate, or MSE for regression.

        Returns:
            The table of `to_frame()`, with a further column for each metric. The column is NaN
            for a metric that has no loss per row, such as ROC AUC.

        Raises:
            ValueError: There is no truth, or a metric is unknown.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1]], [1.5, 2.5])
            >>> ev.lrn("regr.featureless").train(task).predict(task).obs_loss("mae")
               row_ids  truth  response  mae
            0        0    1.5       2.0  0.5
            1        1    2.5       2.0  0.5
        """
        frame = self.to_frame()
        default = _defaults(self.classes is not None).loss or ()
        for measure in as_measures(default if metrics is None else metrics):
            frame[measure.id] = row_losses(self, measure) if measure.has_row_loss else np.nan
        return frame

    def to_frame(self, *, index: bool = False) -> "pandas.DataFrame":
        """Returns the predictions as a pandas data frame.

        Args:
            index: Label each row as it is labelled in the pandas frame that was predicted, so
                that `frame.join(...)` lines up. A row that was predicted several times, as in
                repeated cross-validation, appears that often.

        Returns:
            A row for each prediction, with the columns `row_ids`, `name`, `truth`, `response`,
            `prob.<class>` and `weights`, as far as they apply. Several targets get the columns
            `truth.0`, `truth.1` and so on.

        Raises:
            ValueError: `index` is set, but the data was no pandas frame, its index has repeated
                labels, or it is gone after `discard(backends=True)` or `load`.

        Example:
            >>> import evaluable as ev
            >>> import pandas as pd
            >>> frame = pd.DataFrame({"rooms": [2, 5], "rent": [1.5, 2.5]}, index=["ann", "bob"])
            >>> task = ev.Task(frame, target="rent")
            >>> prediction = ev.lrn("regr.featureless").train(task).predict(task, [1, 0])
            >>> frame.join(prediction.to_frame(index=True))
                 rooms  rent  row_ids  truth  response
            ann      2   1.5        0    1.5       2.0
            bob      5   2.5        1    2.5       2.0
        """
        import pandas

        labels = self._frame_index.take(self.row_ids) if index else None
        return pandas.DataFrame(self._columns(), index=labels)

    def _columns(self) -> dict[str, Any]:
        """Returns the columns of `to_frame` by name, without copying them."""
        columns: dict[str, Any] = {"row_ids": self.row_ids}
        if self.row_names is not None:
            columns["name"] = self.row_names
        for name, values in (("truth", self.truth), ("response", self.response)):
            if np.ndim(values) == 2:
                columns |= {f"{name}.{at}": column for at, column in enumerate(values.T)}
            elif values is not None:
                columns[name] = values
        if self.prob is not None and self.classes is not None:
            columns |= {f"prob.{label}": self.prob[:, at] for at, label in enumerate(self.classes)}
        if self.weights is not None:
            columns["weights"] = self.weights
        return columns

    def __len__(self) -> int:
        return len(self.row_ids)

    def _first_and_last_rows(self) -> "pandas.DataFrame":
        """Returns just enough rows that pandas prints them as it would print the whole frame."""
        import pandas

        at_each_end = _ROWS_SHOWN // 2 + 1
        rows = slice(None) if len(self) <= 2 * at_each_end else np.r_[:at_each_end, -at_each_end:0]
        columns = self._columns().items()
        return pandas.DataFrame({name: np.asarray(values)[rows] for name, values in columns})

    def __repr__(self) -> str:
        table = self._first_and_last_rows().to_string(
            max_rows=_ROWS_SHOWN, max_cols=_COLUMNS_SHOWN, index=False
        )
        return f"<Prediction of {counted(len(self), 'row')}>\n{table}"

    def _repr_html_(self) -> str:
        facts = [f"Prediction of {counted(len(self), 'row')}"]
        if self.classes is not None:
            is_multilabel = np.ndim(self.response) == 2
            nouns = ("label", "labels") if is_multilabel else ("class", "classes")
            facts.append(counted(len(self.classes), *nouns))
        if self.positive is not None:
            facts.append(f"positive class {quoted(self.positive)}")
        table = self._first_and_last_rows().to_html(
            max_rows=_ROWS_SHOWN, max_cols=_COLUMNS_SHOWN, index=False
        )
        return f"<p>{html.escape(', '.join(facts))}</p>{table}"


class ScoringArguments(NamedTuple):
    """What an `Accumulator` needs to score a prediction. `keywords` are for its `update`."""

    classes: list[Any] | None
    positive: Any
    keywords: dict[str, Any]


def scoring_arguments(prediction: Prediction) -> ScoringArguments:
    """Returns the prediction's classes, outputs and weights in the form that metrics take."""
    classes = None if prediction.classes is None else prediction.classes.tolist()
    has_positive = classes is not None and prediction.positive in classes
    prob, score = prediction.prob, prediction.decision
    if prob is not None and np.shape(prob)[1:] == (2,) and np.ndim(prediction.truth) != 2:
        # Losses read only the second column, as scikit-learn's scorers do. That matters where
        # the second column is so near 1 that the first is not exactly its complement.
        score = prob if score is None else score
        prob = np.array(prob, np.float64)
        prob[:, 0] = 1 - prob[:, 1]
    keywords = {
        "response": prediction.response,
        "prob": prob,
        "score": score,
        "sample_weight": prediction.weights,
    }
    return ScoringArguments(classes, prediction.positive if has_positive else None, keywords)


def values_and_reasons(
    prediction: Prediction, measures: list[Measure]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns each measure's value, and the reason for each value that is undefined."""
    classes, positive, keywords = scoring_arguments(prediction)
    return scored(measures, classes, positive, _require_truth(prediction), **keywords)


def row_losses(prediction: Prediction, measure: Measure) -> NDArray[np.float64]:
    """Returns each row's loss, without its weight."""
    classes, positive, keywords = scoring_arguments(prediction)
    del keywords["sample_weight"]
    truth = _require_truth(prediction)
    try:
        return measure.obs_loss(truth, **keywords, classes=classes, positive=positive)
    except ValueError as error:
        remedies.add_remedy(error, remedies=remedies.FOR_TASK)
        raise


def _require_truth(prediction: Prediction) -> Any:
    if prediction.truth is None:
        raise ValueError(
            "these predictions have no truth, since they are for a plain table; to score them, "
            "pass a Task to predict"
        )
    return prediction.truth


def with_frame_index(prediction: Prediction, index: FrameIndex) -> Prediction:
    """Returns a shallow copy whose `to_frame(index=True)` takes its labels from this index."""
    indexed = replace(prediction)
    indexed._frame_index = index  # noqa: SLF001
    return indexed


def _checked_thresholds(
    threshold: float | Mapping[Any, float], labels: list[Any]
) -> NDArray[np.float64]:
    """Returns the single threshold, or the threshold of each label, as an array."""
    if not isinstance(threshold, Mapping):
        thresholds = np.array([threshold], np.float64)
    elif set(threshold) == set(labels):
        thresholds = np.array([threshold[label] for label in labels], np.float64)
    else:
        raise ValueError(f"threshold needs a value for each of the classes {labels}")
    if thresholds.ndim != 1 or not ((thresholds >= 0) & (thresholds <= 1)).all():
        raise ValueError(f"a threshold is a number from 0 to 1, not {threshold!r}")
    return thresholds


def _column_of_positive(labels: list[Any], positive: Any) -> int:
    if positive is None and labels in ([0, 1], [-1, 1]):
        positive = 1
    if len(labels) != 2 or positive not in labels:
        remedy = "pass positive= to Task, or " if len(labels) == 2 else ""
        raise ValueError(
            "one threshold needs two classes of which one is positive; "
            f"{remedy}pass a dict with a threshold for each class"
        )
    return labels.index(positive)


def _columns_of_largest_ratio(
    prob: NDArray[Any], thresholds: NDArray[np.float64], ties_method: str, seed: int
) -> NDArray[np.intp]:
    """Returns for each row the column with the largest ratio of probability to threshold."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(prob > 0, prob / thresholds, 0)
    priority: NDArray[Any]
    if ties_method == "random":
        priority = np.random.default_rng(seed).random(ratios.shape)
    elif ties_method == "first":
        priority = -np.arange(len(thresholds))
    else:
        priority = np.arange(len(thresholds))
    is_largest = ratios == ratios.max(axis=1, keepdims=True)
    return np.asarray(np.where(is_largest, priority, -np.inf).argmax(axis=1))


def _defaults(has_classes: bool) -> Defaults:
    """Returns the default metrics that need only a response, which every learner predicts."""
    return default_metrics("classes" if has_classes else "quantities", ["response"])


def measures_for(metrics: Metrics | None, has_classes: bool) -> list[Measure]:
    """Returns the metrics as measures. `None` stands for accuracy, or MSE for regression."""
    default = _defaults(has_classes).names[0]
    return as_measures(default if metrics is None else metrics)


def pooled(parts: Sequence[Prediction]) -> Prediction:
    """Returns one prediction with the rows of all parts, in order."""

    def joined(field: str) -> Any:
        arrays = [getattr(part, field) for part in parts]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    fields = {
        name: joined(name)
        for name in ("row_ids", "truth", "response", "prob", "weights", "row_names")
    }
    # The decision functions of different models need not share a scale, so probabilities are
    # preferred for ranking the pooled rows.
    keeps_decision = fields["prob"] is None or len(parts) == 1
    return replace(parts[0], **fields, decision=joined("decision") if keeps_decision else None)
