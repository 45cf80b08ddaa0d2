"""`Measure`, a metric with its parameters set, and `msr`, which makes one."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable._checks import one_of
from evaluable.data.columns import as_array, as_column, numbers_of
from evaluable.data.keys import Keys
from evaluable.data.layout import KINDS, Demands, Layout, LayoutName
from evaluable.metrics import _functions, remedies
from evaluable.metrics.custom import CustomState, read_batch
from evaluable.metrics.signature import Signature
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    from evaluable.models.scorer import Scorer

_TOTALS = (
    "count",
    "sse",
    "sae",
    "true_positives",
    "true_negatives",
    "false_positives",
    "false_negatives",
)


class _LearnerMetric(NamedTuple):
    """The declaration of a measure of learners. `minimize` is `None` if the user must say."""

    minimize: bool | None
    parameters: tuple[str, ...] = ()


_LEARNER_METRICS = {
    "time_train": _LearnerMetric(minimize=True),
    "time_predict": _LearnerMetric(minimize=True),
    "time_both": _LearnerMetric(minimize=True),
    "selected_features": _LearnerMetric(minimize=True, parameters=("normalize",)),
    "sim.jaccard": _LearnerMetric(minimize=False),
    "sim.phi": _LearnerMetric(minimize=False),
    "oob_error": _LearnerMetric(minimize=True),
    "internal_valid_score": _LearnerMetric(minimize=None, parameters=("select", "minimize")),
}


def checked_predict_sets(sets: str | Iterable[str]) -> tuple[str, ...]:
    """Returns the names of the predict sets without repeats, and raises for an unknown name."""
    listed = dict.fromkeys([sets] if isinstance(sets, str) else sets)
    return tuple(
        one_of(name, ("train", "test", "internal_valid"), "predict set") for name in listed
    )


@runtime_checkable
class StreamingMetric(Protocol):
    """A metric written in Python that keeps its own state."""

    def update(self, y_true: Any, y_pred: Any, /) -> object:
        """Adds a batch. To support weighted rows, the method must also take `sample_weight`."""

    def merge(self, other: Any, /) -> object:
        """Adds the rows of another such metric, either in place or by returning the sum."""

    def result(self) -> Any:
        """Returns the value over the rows so far."""


class Measure:
    """A metric with its parameters set. Make one with `msr`.

    Attributes:
        id: The key under which results list its value.
        name: The metric's main name.
        predict_sets: Which predictions of a resampling it scores, or `None` for the default.

    Example:
        >>> import evaluable as ev
        >>> measure = ev.msr("fbeta", beta=2, id="f2")
        >>> measure.id, measure.name, measure.range, measure.minimize
        ('f2', 'fbeta', (0.0, 1.0), False)
    """

    id: str
    name: str
    predict_sets: tuple[str, ...] | None = None

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        raise NotImplementedError

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest possible value."""
        return -math.inf, math.inf

    @property
    def is_biased(self) -> bool:
        """Whether the metric is too biased, at usual sample sizes, for a confidence interval."""
        return False

    @property
    def is_maximum(self) -> bool:
        """Whether the value is the best of many, so that its intervals must allow for a bias."""
        return False

    @property
    def minimize(self) -> bool | None:
        """Whether lower is better, or `None` if neither direction is known to be better."""
        raise NotImplementedError

    def obs_loss(
        self,
        y_true: Any,
        response: Any = None,
        prob: Any = None,
        logits: Any = None,
        score: Any = None,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
        *,
        layout: LayoutName | None = None,
        class_axis: int | None = None,
    ) -> NDArray[np.float64]:
        """Computes the loss of each row on its own.

        Args:
            y_true: The true labels or values.
            response: Predicted labels or values.
            prob: The probability of the positive class, or a column for each class.
            logits: The log-odds of the positive class, or a column for each class.
            score: A score that is higher for the positive class, or a column for each class.
            classes: The labels, in the order of the predictions' columns.
            positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
            layout: What `y_true` holds, if its shape is ambiguous. See `Accumulator`.
            class_axis: The axis that holds the classes, if the shapes are ambiguous.

        Returns:
            One loss for each row, which is NaN if the measure ignores the row's label.

        Raises:
            ValueError: If the metric has no per-row loss, or the rows cannot be scored.

        Example:
            >>> import evaluable as ev
            >>> ev.msr("mae").obs_loss([1.0, 2.0, 3.0], [1.5, 2.0, 1.0]).tolist()
            [0.5, 0.0, 2.0]
        """
        if not isinstance(self, BuiltInMeasure):
            raise ValueError(
                f"{self.id} has no value for a single row; use a metric that has, such as "
                "log_loss or mse"
            )
        data = (y_true, response, prob, logits, score)
        try:
            losses = _core.row_losses(self.native, data, (classes, positive, layout, class_axis))
        except ValueError as error:
            ignore = f"Pass ignore= to the metric, as in ev.msr({self.name!r}, ignore=...)."
            remedies.add_remedy(error, [self.native], {"ignore": ignore})
            raise
        return losses if self.ignored is None else _with_ignored_rows(losses, y_true, self.ignored)

    def scorer(self, positive: Any = None) -> "Scorer":
        """Wraps the measure for scikit-learn's `scoring=`.

        Args:
            positive: The positive class. Inside a learner, it defaults to the task's.

        Returns:
            A function of `(estimator, X, y)`. As in scikit-learn, higher is better, so a loss is
            negated.

        Raises:
            ValueError: If it is not known whether higher or lower values are better.

        Example:
            >>> import evaluable as ev
            >>> from sklearn.dummy import DummyRegressor
            >>> X, y = [[0], [1]], [1.0, 3.0]
            >>> ev.msr("mae").scorer()(DummyRegressor().fit(X, y), X, y)
            -1.0
        """
        from evaluable.models.scorer import Scorer

        return Scorer(self, positive)

    def renamed(self, id: str) -> "Measure":
        """Copies the measure under another id.

        Args:
            id: The key under which results list the copy's value.

        Returns:
            The copy.

        Example:
            >>> import evaluable as ev
            >>> ev.msr("mae").renamed("error")
            msr('mae', id='error')
        """
        twin = copy.copy(self)
        twin.id = id
        return twin

    @property
    def has_row_loss(self) -> bool:
        """Whether `obs_loss` can compute a loss for each row."""
        return False

    @property
    def is_total(self) -> bool:
        """Whether the metric is a sum over rows, so that it grows with their number."""
        return False

    @property
    def pooling(self) -> str:
        """How the value follows from the rows' losses: their "mean", its "root", or "other"."""
        return "other"

    @property
    def prediction_kind(self) -> str:
        """The kind of prediction that the metric prefers, such as "response" or "prob"."""
        raise NotImplementedError

    @property
    def reads_values(self) -> bool:
        """Whether the metric is known to read quantities and not classes."""
        return False

    @property
    def reads_lists(self) -> bool:
        """Whether the metric ranks the rows of each query."""
        return False

    @property
    def ignored(self) -> Any:
        """The true label that the measure leaves out, or `None`."""
        return None

    def ignoring(self, label: Any) -> "Measure":
        """Copies the measure with `ignore=label`.

        Args:
            label: The true label to leave out, or `None`.

        Returns:
            The copy. The measure itself is returned if `label` is `None` or the metric is written
            in Python, in which case the accumulator leaves out the rows.

        Raises:
            ValueError: If the measure already ignores another label.

        Example:
            >>> import evaluable as ev
            >>> ev.msr("accuracy").ignoring(-100)
            msr('accuracy', ignore=-100)
        """
        if label is None or not isinstance(self, BuiltInMeasure):
            return self
        if self.ignored not in (None, label):
            raise ValueError(
                f"ignore={label!r} is set, but {self.id} has ignore={self.ignored!r}; set only one"
            )
        return BuiltInMeasure(self.name, self.params | {"ignore": label}, self.id)

    @property
    def takes_weights(self) -> bool:
        """Whether the metric can score weighted rows."""
        return True

    def require_predictions(self) -> None:
        """Raises unless the measure scores predictions.

        Raises:
            ValueError: If it measures learners, as "time_train" does.

        Example:
            >>> import evaluable as ev
            >>> ev.msr("time_train").require_predictions()
            Traceback (most recent call last):
            ValueError: time_train is a measure of the result of resample or benchmark...
        """

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any:
        """Scores one batch of a model's outputs, as a scorer does.

        Args:
            y_true: The true labels or values. Several columns of labels are read as multilabel.
            outputs: The predictions by kind: "response", "prob", "logits" or "score".
            weights: The weight of each row, or `None`.
            classes: The labels, in the order of the predictions' columns, or `None`.
            positive: The positive class, or `None`.

        Returns:
            The metric's value. An undefined value is NaN, with an `UndefinedMetricWarning`.

        Raises:
            ValueError: If the rows cannot be scored.

        Example:
            >>> import evaluable as ev
            >>> ev.msr("accuracy").value_of([0, 1], {"response": [1, 1]}, None, None, None)
            0.5
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        keywords = dict(self.params)
        if self.id != self.name:
            keywords["id"] = self.id
        if self.predict_sets:
            keywords["predict_sets"] = self.predict_sets
        arguments = [repr(self.name), *(f"{name}={value!r}" for name, value in keywords.items())]
        return f"msr({', '.join(arguments)})"


def _with_ignored_rows(
    losses: NDArray[np.float64], y_true: Any, ignored: Any
) -> NDArray[np.float64]:
    """Returns the losses with NaN inserted for each row that has the ignored label."""
    kept = as_array(as_column(y_true, "y_true")) != ignored
    # There is a loss either for each cell of a matrix, or for each of its rows.
    kept = kept.reshape(-1) if kept.sum() == len(losses) else kept.any(axis=-1).reshape(-1)
    all_losses = np.full(len(kept), np.nan)
    all_losses[kept] = losses
    return all_losses


def _layout_of_targets(y_true: Any, measure: Measure) -> Layout:
    """Returns the layout of an estimator's targets. Several are multilabel, even if one-hot."""
    has_several = numbers_of(as_column(y_true, "y_true")).shape[1:] > (1,)
    return Layout("multilabel" if has_several and not measure.reads_values else None)


class BuiltInMeasure(Measure):
    """A metric from the core's catalogue. `native` is the core's own measure."""

    def __init__(self, key: str, parameters: dict[str, Any], id: str | None = None) -> None:
        self.native = _core.Measure(key, parameters, id)
        self.id, self.name = self.native.id, self.native.name

    @property
    def params(self) -> dict[str, Any]:
        return self.native.parameters

    @property
    def range(self) -> tuple[float, float]:
        low, high = self.native.declaration["range"]
        if self.name == "balanced_accuracy" and not self.params.get("adjusted"):
            low = 0.0
        is_total = self.params.get("normalize") is False
        return low, math.inf if is_total else high

    @property
    def is_biased(self) -> bool:
        return bool(self.native.declaration["is_biased"])

    @property
    def is_maximum(self) -> bool:
        return bool(self.native.declaration["is_maximum"])

    @property
    def minimize(self) -> bool | None:
        return {"lower": True, "higher": False}.get(self.native.declaration["direction"])

    def renamed(self, id: str) -> Measure:
        twin = BuiltInMeasure(self.name, self.params, id)
        twin.predict_sets = self.predict_sets
        return twin

    @property
    def has_row_loss(self) -> bool:
        return bool(self.native.declaration["has_row_loss"])

    @property
    def is_total(self) -> bool:
        return self.name in _TOTALS or self.params.get("normalize") is False

    @property
    def pooling(self) -> str:
        is_plain = self.has_row_loss and not self.params.keys() & {"normalize", "ignore"}
        return str(self.native.declaration["pooling"]) if is_plain else "other"

    @property
    def prediction_kind(self) -> str:
        inputs = self.native.inputs
        if inputs == "probabilities" or self.params.keys() & {"threshold", "thresholds"}:
            return "prob"
        if inputs == "scores":
            # Thresholds are easier to read as probabilities, and mlr3's measures use those too.
            has_thresholds = self.name.endswith(("_curve", "threshold", "thresholds"))
            return "prob" if has_thresholds or self.name.startswith("classif.") else "score"
        return "score" if inputs == "lists" else "response"

    @property
    def reads_values(self) -> bool:
        return self.native.inputs in ("values", "truth")

    @property
    def reads_lists(self) -> bool:
        return self.native.inputs == "lists"

    @property
    def ignored(self) -> Any:
        return self.params.get("ignore")

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any:
        stated = (classes, positive, _layout_of_targets(y_true, self).truth, None)
        response, prob, logits, score = map(outputs.get, KINDS)
        try:
            accumulator = _core.Accumulator([self.native], stated, None)
            accumulator.update(y_true, response, prob, logits, score, weights, None)
            values, reasons = accumulator.result()
        except ValueError as error:
            remedies.add_remedy(error, [self.native], remedies.FOR_SCORER)
            raise
        warn_undefined(reasons, stacklevel=4)
        return values[self.id]

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            BuiltInMeasure,
            (self.name, self.params, self.id),
            {"predict_sets": self.predict_sets},
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            self.native.require_complete()
        except ValueError:
            # In pickles from release 0.1.0, the rows of a cost matrix are the predicted classes.
            self.native = _core.Measure(self.name, self.params | {"rows": "predicted"}, self.id)
        vars(self).update(state)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BuiltInMeasure) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class PythonMeasure(Measure):
    """A metric written in Python: a function of `(y_true, y_pred)`, or a `StreamingMetric`.

    A streaming metric must hold no rows yet.
    """

    def __init__(
        self,
        metric: Any,
        keywords: dict[str, Any],
        id: str | None,
        predict_type: str | None,
        minimize: bool | None,
    ) -> None:
        self.is_streaming = isinstance(metric, StreamingMetric)
        if isinstance(metric, type) or not (self.is_streaming or callable(metric)):
            raise TypeError(
                "a metric must be a name, come from msr(), be a function of (y_true, y_pred) or be "
                f"an object with update, merge and result; got {metric!r}"
            )
        self.metric = metric
        self.keywords = keywords
        self._minimize = minimize
        self.signature = Signature(metric.update if self.is_streaming else metric, keywords)
        self.predict_type = predict_type and one_of(predict_type, KINDS, "predict_type")
        unwrapped = getattr(metric, "func", metric)  # A partial has no name of its own.
        self.name = getattr(unwrapped, "__name__", type(metric).__name__)
        self.id = id or self.name

    @property
    def params(self) -> dict[str, Any]:
        return self.keywords | ({"predict_type": self.predict_type} if self.predict_type else {})

    @property
    def minimize(self) -> bool | None:
        return self._minimize

    @property
    def prediction_kind(self) -> str:
        return self.predict_type or self.signature.kind or "response"

    @property
    def takes_weights(self) -> bool:
        return bool(self.signature.weights)

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any:
        state = CustomState(self, classes or [], positive)
        layout = _layout_of_targets(y_true, self)
        batch = read_batch(y_true, outputs, weights, Keys(), layout, Demands(), state.labels)
        state = state.staged(batch)
        if state.state is None:
            warn_undefined({self.id: "there are no rows"}, stacklevel=4)
            return math.nan
        return state.result()


class LearnerMeasure(Measure):
    """A measure of the fitted learners, such as their training time, and not of predictions."""

    def __init__(self, key: str, parameters: dict[str, Any], id: str | None) -> None:
        self.name = key
        self.id = id or key
        self._params = {
            one_of(name, _LEARNER_METRICS[key].parameters, f"parameter of {key}"): value
            for name, value in parameters.items()
        }

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._params)

    @property
    def minimize(self) -> bool | None:
        return self._params.get("minimize", _LEARNER_METRICS[self.name].minimize)

    @property
    def prediction_kind(self) -> str:
        raise self._refusal()

    def require_predictions(self) -> None:
        raise self._refusal()

    def _refusal(self) -> ValueError:
        return ValueError(
            f"{self.name} is a measure of the result of resample or benchmark; pass it to that "
            "result's score() or aggregate()"
        )


type Metric = str | Measure | StreamingMetric | Callable[..., Any]
type Metrics = Metric | Iterable[Metric] | Mapping[str, Metric]


def msr(
    key: str | StreamingMetric | Callable[..., Any],
    *,
    id: str | None = None,
    predict_sets: str | Iterable[str] | None = None,
    **params: Any,
) -> Measure:
    """Makes a metric with its parameters set, which every interface takes in place of a name.

    Arguments that describe the labels, such as `positive` and `classes`, are not parameters of a
    metric. Pass them to the `Task`, `Accumulator` or `Evaluator`.

    Args:
        key: A built-in metric's name or function, an mlr3 key such as "classif.auc", or a metric
            written in Python.
        id: The key under which results list the value. It defaults to the name as given.
        predict_sets: Which predictions of a resampling to score: "train", "test" or
            "internal_valid", or several of them.
        **params: The metric's parameters. A metric written in Python also takes `predict_type`
            ("response", "prob", "logits" or "score") and `minimize`, and is called with the rest.

    Returns:
        The measure.

    Raises:
        ValueError: If the name is unknown, or a parameter is unknown, missing or out of range.
        TypeError: If `key` is not a metric.

    Example:
        >>> import evaluable as ev
        >>> accumulator = ev.Accumulator(ev.msr("recall", threshold=0.3, id="recall_at_30"))
        >>> accumulator.update([0, 1, 1], prob=[0.1, 0.4, 0.2])
        >>> accumulator.result()
        {'recall_at_30': 0.5}
    """
    if predict_sets is not None:
        measure = msr(key, id=id, **params)
        measure.predict_sets = checked_predict_sets(predict_sets)
        return measure
    if isinstance(key, str):
        if key in _LEARNER_METRICS:
            return LearnerMeasure(key, params, id)
        return _built_in(key, params, id)
    function: Any = key
    bound = {}
    if isinstance(key, partial) and not key.args:
        function, bound = key.func, key.keywords
    if getattr(function, "__module__", None) == _functions.__name__:
        return _built_in(function.__name__, bound | params, id)
    predict_type = params.pop("predict_type", None)
    minimize = params.pop("minimize", None)
    return PythonMeasure(key, params, id, predict_type, minimize)


def _built_in(key: str, parameters: dict[str, Any], id: str | None) -> Measure:
    remedies.refuse_misplaced_arguments(parameters)
    measure = BuiltInMeasure(key, parameters, id)
    measure.native.require_complete()
    return measure


def _as_measure(metric: Metric) -> Measure:
    return metric if isinstance(metric, Measure) else msr(metric)


def distinct_ids(measures: Iterable[Measure]) -> list[str]:
    """Returns the measures' ids, and raises if two are the same."""
    ids = [measure.id for measure in measures]
    if len(set(ids)) < len(ids):
        repeated = next(id for id in ids if ids.count(id) > 1)
        raise ValueError(f"two metrics are both called {repeated!r}; name them with a dict")
    return ids


def as_measures(metrics: Metrics) -> list[Measure]:
    """Returns a measure for each metric. The keys of a dict become the measures' ids."""
    if isinstance(metrics, Mapping):
        return [_as_measure(metric).renamed(key) for key, metric in metrics.items()]
    if isinstance(metrics, Iterable) and not isinstance(metrics, str):
        return [_as_measure(metric) for metric in metrics]
    return [_as_measure(metrics)]
