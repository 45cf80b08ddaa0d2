"""A metric with its parameters, and the forms in which callers list metrics."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable._checks import one_of
from evaluable.data.columns import as_array, as_column, numbers_of
from evaluable.data.keys import Keys
from evaluable.data.layout import KINDS, Demands, Layout
from evaluable.metrics import _functions
from evaluable.metrics.custom import CustomState, read_batch
from evaluable.metrics.signature import Signature
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    from evaluable.models.scorer import Scorer

# Measures of a run's learners, each with whether lower is better and its parameters.
_OF_LEARNERS: dict[str, tuple[bool | None, tuple[str, ...]]] = {
    "time_train": (True, ()),
    "time_predict": (True, ()),
    "time_both": (True, ()),
    "selected_features": (True, ("normalize",)),
    "sim.jaccard": (False, ()),
    "sim.phi": (False, ()),
    "oob_error": (True, ()),
    "internal_valid_score": (None, ("select", "minimize")),
}


def checked_predict_sets(sets: str | Iterable[str]) -> tuple[str, ...]:
    listed = dict.fromkeys([sets] if isinstance(sets, str) else sets)
    return tuple(
        one_of(name, ("train", "test", "internal_valid"), "predict set") for name in listed
    )


@runtime_checkable
class StreamingMetric(Protocol):
    """A metric written in Python that keeps its own state."""

    def update(self, y_true: Any, y_pred: Any, /) -> object:
        """Adds a batch. To serve weighted rows, it also takes `sample_weight`."""

    def merge(self, other: Any, /) -> object:
        """Adds the rows of another of its kind, in place or by returning the sum."""

    def result(self) -> Any:
        """The value over the rows so far."""


class Measure:
    """A metric with its parameters set. Make one with `msr`.

    Attributes:
        id: The key of its result.
        name: The metric's main name.
        predict_sets: The predictions of a run that it scores, if not the usual ones.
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
        """Its lowest and highest possible value."""
        return -math.inf, math.inf

    @property
    def is_biased(self) -> bool:
        """Whether samples of any usual size are so far off on average that it has no interval."""
        return False

    @property
    def is_maximum(self) -> bool:
        """Whether it is the best of many values, so that its intervals allow for a bias."""
        return False

    @property
    def minimize(self) -> bool | None:
        """Whether lower is better, or `None` if neither way is known to be."""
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
    ) -> NDArray[np.float64]:
        """Each row's own loss, or NaN if it is ignored. Arguments are as for `Accumulator`."""
        raise ValueError(f"{self.id} has no value for a single row")

    def scorer(self, positive: Any = None) -> "Scorer":
        """Returns this measure for scikit-learn's `scoring=`. As there, a loss is negated.

        Inside a learner, it takes the task's positive class unless `positive` is given.
        """
        from evaluable.models.scorer import Scorer

        return Scorer(self, positive)

    def renamed(self, id: str) -> "Measure":
        twin = copy.copy(self)
        twin.id = id
        return twin

    @property
    def has_row_loss(self) -> bool:
        return False

    @property
    def pooling(self) -> str:
        """Whether it is the "mean" of its rows' losses, the "root" of that, or "other"."""
        return "other"

    @property
    def prediction_kind(self) -> str:
        """The kind of prediction that it would rather have."""
        raise NotImplementedError

    @property
    def reads_values(self) -> bool:
        """Whether it is known to read numbers, and no classes."""
        return False

    @property
    def reads_lists(self) -> bool:
        """Whether it ranks the rows of each query."""
        return False

    @property
    def ignored(self) -> Any:
        """The true label that it leaves out, if it has one of its own."""
        return None

    def ignoring(self, label: Any) -> "Measure":
        """Returns it with `ignore=label`, where a measure holds that itself."""
        return self

    @property
    def takes_weights(self) -> bool:
        return True

    def require_predictions(self) -> None:
        """Raises `ValueError` if it is no measure of predictions."""

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any:
        """Returns its value on one batch of predictions by kind, and warns if it is undefined."""
        raise NotImplementedError

    def __repr__(self) -> str:
        named = {**self.params, "id": self.id} if self.id != self.name else self.params
        named = named | ({"predict_sets": self.predict_sets} if self.predict_sets else {})
        return f"msr({', '.join([repr(self.name), *(f'{k}={v!r}' for k, v in named.items())])})"


def _layout_of_targets(y_true: Any, measure: Measure) -> Layout:
    """An estimator with several targets is multilabel, even on rows that look one-hot."""
    has_several = numbers_of(as_column(y_true, "y_true")).shape[1:] > (1,)
    return Layout("multilabel" if has_several and not measure.reads_values else None)


class BuiltInMeasure(Measure):
    """A metric of the catalogue."""

    def __init__(self, key: str, parameters: dict[str, Any], id: str | None = None) -> None:
        self.native = _core.Measure(key, parameters, id)
        self.id, self.name = self.native.id, self.native.name

    @property
    def params(self) -> dict[str, Any]:
        return self.native.parameters

    @property
    def range(self) -> tuple[float, float]:
        low, high = self.native.declaration["range"]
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

    def obs_loss(
        self,
        y_true: Any,
        response: Any = None,
        prob: Any = None,
        logits: Any = None,
        score: Any = None,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
    ) -> NDArray[np.float64]:
        data = (y_true, response, prob, logits, score)
        losses = _core.row_losses(self.native, data, (classes, positive, None, None))
        if self.ignored is None:
            return losses
        kept = as_array(as_column(y_true, "y_true")) != self.ignored
        # Each cell has a loss, or else each row of a matrix does.
        kept = kept.reshape(-1) if kept.sum() == len(losses) else kept.any(axis=-1).reshape(-1)
        placed = np.full(len(kept), np.nan)
        placed[kept] = losses
        return placed

    def renamed(self, id: str) -> Measure:
        twin = BuiltInMeasure(self.name, self.params, id)
        twin.predict_sets = self.predict_sets
        return twin

    @property
    def has_row_loss(self) -> bool:
        return bool(self.native.declaration["has_row_loss"])

    @property
    def pooling(self) -> str:
        is_plain = self.has_row_loss and not self.params.keys() & {"normalize", "ignore"}
        return str(self.native.declaration["pooling"]) if is_plain else "other"

    @property
    def prediction_kind(self) -> str:
        by_prob = self.name.endswith(("_curve", "threshold", "thresholds")) or self.name.startswith(
            "classif."
        )
        if self.params.keys() & {"threshold", "thresholds"} or (
            by_prob and self.native.inputs == "scores"
        ):
            return "prob"
        return {"probabilities": "prob", "scores": "score", "lists": "score"}.get(
            self.native.inputs, "response"
        )

    @property
    def reads_values(self) -> bool:
        return self.native.inputs in ("values", "truth")

    @property
    def reads_lists(self) -> bool:
        return self.native.inputs == "lists"

    @property
    def ignored(self) -> Any:
        return self.params.get("ignore")

    def ignoring(self, label: Any) -> Measure:
        if label is None:
            return self
        if self.ignored not in (None, label):
            raise ValueError(f"ignore={label!r} is set, but {self.id} has ignore={self.ignored!r}")
        return BuiltInMeasure(self.name, self.params | {"ignore": label}, self.id)

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any:
        stated = (classes, positive, _layout_of_targets(y_true, self).truth, None)
        state = _core.Accumulator([self.native], stated, None)
        response, prob, logits, score = map(outputs.get, KINDS)
        state.update(y_true, response, prob, logits, score, weights, None)
        values, reasons = state.result()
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
            # Release 0.1.0 knew one orientation of a matrix of costs, and did not name it.
            self.native = _core.Measure(self.name, self.params | {"rows": "predicted"}, self.id)
        vars(self).update(state)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BuiltInMeasure) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class PythonMeasure(Measure):
    """A function of `(y_true, y_pred)`, or a `StreamingMetric` with no rows."""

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
        self.metric, self.keywords, self._minimize = metric, keywords, minimize
        self.signature = Signature(metric.update if self.is_streaming else metric, keywords)
        self.predict_type = predict_type and one_of(predict_type, KINDS, "predict_type")
        self.name = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__)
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
        state, layout = CustomState(self, classes or [], positive), _layout_of_targets(y_true, self)
        batch = read_batch(y_true, outputs, weights, Keys(), layout, Demands(), state.labels)
        state = state.staged(batch)
        if state.state is None:
            warn_undefined({self.id: "there are no rows"}, stacklevel=4)
            return math.nan
        return state.result()


class LearnerMeasure(Measure):
    """A measure of what a run's learners did, as opposed to what they predicted."""

    def __init__(self, key: str, parameters: dict[str, Any], id: str | None) -> None:
        self.name, self.id = key, id or key
        self._params = {
            one_of(name, _OF_LEARNERS[key][1], f"parameter of {key}"): value
            for name, value in parameters.items()
        }

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._params)

    @property
    def minimize(self) -> bool | None:
        return self._params.get("minimize", _OF_LEARNERS[self.name][0])

    @property
    def prediction_kind(self) -> str:
        raise self._refusal()

    def require_predictions(self) -> None:
        raise self._refusal()

    def _refusal(self) -> ValueError:
        return ValueError(f"{self.name} is a measure of the result of resample or benchmark")


type Metric = str | Measure | StreamingMetric | Callable[..., Any]
type Metrics = Metric | Iterable[Metric] | Mapping[str, Metric]


def msr(
    key: str | StreamingMetric | Callable[..., Any],
    *,
    id: str | None = None,
    predict_sets: str | Iterable[str] | None = None,
    **params: Any,
) -> Measure:
    """A metric with these parameters. Its result is keyed by `id`, or else by its name as given.

    `key` is a name or function from the catalogue, mlr3's key, or a metric written in Python.
    That takes `predict_type` ("response", "prob", "logits" or "score") and `minimize`, and is
    passed the rest. `predict_sets` says which predictions of a run it scores.
    """
    if predict_sets is not None:
        measure = msr(key, id=id, **params)
        measure.predict_sets = checked_predict_sets(predict_sets)
        return measure
    if isinstance(key, str):
        return (LearnerMeasure if key in _OF_LEARNERS else _built_in)(key, params, id)
    function, bound = (
        (key.func, key.keywords) if isinstance(key, partial) and not key.args else (key, {})
    )
    if getattr(function, "__module__", None) == _functions.__name__:
        if stated := (bound | params).keys() & {"classes", "positive", "layout", "class_axis"}:
            raise ValueError(
                f"{min(stated)}= belongs to the Accumulator, Evaluator, MetricSpec or Task, not to "
                "a metric"
            )
        return _built_in(getattr(function, "__name__", ""), bound | params, id)
    predict_type, minimize = params.pop("predict_type", None), params.pop("minimize", None)
    return PythonMeasure(key, params, id, predict_type, minimize)


def _built_in(key: str, parameters: dict[str, Any], id: str | None) -> Measure:
    measure = BuiltInMeasure(key, parameters, id)
    measure.native.require_complete()
    return measure


def _as_measure(metric: Metric) -> Measure:
    return metric if isinstance(metric, Measure) else msr(metric)


def distinct_ids(measures: Iterable[Measure]) -> list[str]:
    """The keys of their results, which must differ."""
    ids = [measure.id for measure in measures]
    if len(set(ids)) < len(ids):
        repeated = next(id for id in ids if ids.count(id) > 1)
        raise ValueError(f"two metrics are both called {repeated!r}; name them with a dict")
    return ids


def as_measures(metrics: Metrics) -> list[Measure]:
    """One metric, a list of them, or a dict whose keys name their results."""
    if isinstance(metrics, Mapping):
        return [_as_measure(metric).renamed(key) for key, metric in metrics.items()]
    if isinstance(metrics, Iterable) and not isinstance(metrics, str):
        return [_as_measure(metric) for metric in metrics]
    return [_as_measure(metrics)]
