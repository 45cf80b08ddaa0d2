"""The states of metrics that are written in Python."""

import copy
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import RowError
from evaluable.data.columns import as_array, as_column, numbers_of
from evaluable.data.keys import Keys, rows_by_number
from evaluable.data.layout import KINDS, PADDING, Demands, Layout, decide
from evaluable.data.rows import as_rows
from evaluable.libraries.scikit_learn.metrics import adapted, is_sklearn_metric
from evaluable.metrics.signature import Signature

# For each kind of prediction, the kinds that it can be derived from, best first.
_SOURCES = {
    None: KINDS,
    "response": ("response", "prob", "logits"),
    "prob": ("prob", "logits"),
    "logits": ("logits",),
    "score": ("score", "logits", "prob"),
}
_NAMES = ("y_true", *KINDS, "sample_weight", "query")


class CustomMetric(Protocol):
    """The attributes of a `PythonMeasure` that its state uses."""

    id: str
    metric: Any
    keywords: dict[str, Any]
    signature: Signature
    predict_type: str | None
    is_streaming: bool


class CustomBatch(NamedTuple):
    """The arguments of an update, as metrics written in Python read them.

    Attributes:
        kept: Whether each row is scored. Ignored rows and rows of weight zero are not.
        weights: The weights of the kept rows.
    """

    truth: Any
    predictions: dict[str, Any]
    kept: NDArray[np.bool_]
    weights: NDArray[np.float64] | None
    by: Keys
    layout: Layout


def read_batch(
    y_true: Any,
    predictions: dict[str, Any],
    weights: Any,
    by: Keys,
    known: Layout,
    demands: Demands,
    labels: tuple[list[Any], Any],
) -> CustomBatch:
    """Reads and checks the arguments of an update.

    The batch keeps its shape, unless single cells may be ignored or have their own weights. Then
    each cell becomes a row. `labels` holds the declared classes and the positive class.
    """
    truth = as_column(y_true, "y_true")
    ignored = demands.ignored
    given = {kind: as_column(it, kind) for kind, it in predictions.items() if it is not None}
    if not (weights is None or np.isscalar(weights)):
        weights = as_column(weights, "sample_weight")
    layout = decide(truth, given, weights, known, demands, labels[0])
    if ignored is not None or np.shape(weights)[1:] not in ((), (1,)):
        others = [*map(given.get, KINDS), weights, None]
        batch = (truth, others, [key.column for key in by], _NAMES)
        rows = as_rows(batch, layout, demands._asdict(), labels)
        truth = rows.truth
        weights = rows.others[len(KINDS)]
        given = {kind: it for kind, it in zip(KINDS, rows.others, strict=False) if it is not None}
        by = Keys(key._replace(column=it) for key, it in zip(by, rows.keys, strict=True))
        layout = Layout("multilabel" if layout.truth == "multilabel" else "classes")
    kept = np.ones(len(truth), bool)
    if weights is not None:
        weights = np.full(len(kept), weights) if np.isscalar(weights) else weights
        weights = _checked_rows(weights, "sample_weight", kept).astype(np.float64).reshape(-1)
        kept = weights > 0
    if ignored is not None:
        masked = np.reshape(as_array(truth) == ignored, (len(kept), -1 if len(kept) else 0))
        kept &= ~masked.all(axis=1)
        if (partial := masked.any(axis=1) & kept).any():
            problem = "a metric written in Python cannot ignore only some labels of a row"
            raise RowError("y_true", int(partial.argmax()), problem)
    if by and by.rows != len(kept):
        raise ValueError(f"by has {by.rows} rows but y_true has {len(kept)}")
    return CustomBatch(truth, given, kept, None if weights is None else weights[kept], by, layout)


def _checked_rows(column: Any, name: str, kept: NDArray[np.bool_]) -> NDArray[Any]:
    """Returns a copy of the kept rows. Like the core, it raises for a missing value."""
    if len(column) != len(kept):
        raise ValueError(f"{name} has {len(column)} rows but y_true has {len(kept)}")
    values = numbers_of(column)
    # A coded column marks a missing value with a negative code.
    missing = np.isnan(values) if values is column else values < 0
    missing = missing.any(axis=tuple(range(1, missing.ndim))) & kept
    if missing.any():
        raise RowError(name, int(missing.argmax()), "found NaN or a missing value")
    return as_array(column[kept])


def _joined(parts: tuple[NDArray[Any], ...]) -> Any:
    """Returns the batches as one array, or as a list of rows if their padded lengths differ."""
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    return [sample for part in parts for sample in part]


class _AllRows:
    """The state of a plain function: all rows, kept for one call at the end."""

    def __init__(self) -> None:
        self.batches: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]] = []

    def merge(self, other: "_AllRows") -> None:
        self.batches += other.batches

    def joined(self) -> tuple[Any, Any, NDArray[Any] | None]:
        """Returns the truth, the predictions and any weights of all batches."""
        truths, predictions, weights = zip(*self.batches, strict=True)
        all_weights = None
        if any(each is not None for each in weights):
            pairs = zip(truths, weights, strict=True)
            filled = [np.ones(len(truth)) if given is None else given for truth, given in pairs]
            all_weights = np.concatenate(filled)
        return _joined(truths), _joined(predictions), all_weights


class CustomState:
    """The state of one metric written in Python. The user's own object is never changed.

    Attributes:
        state: A copy of the user's streaming metric, or the rows for a plain function. It is
            `None` until there are rows.
        kind: The kind of prediction that the batches have supplied.
        slices: The state of each slice, by its keys.
    """

    def __init__(self, measure: CustomMetric, classes: list[Any], positive: Any) -> None:
        """Makes an empty state. `classes` is empty unless the user declared them."""
        self.measure = measure
        self._classes = classes
        self._positive = positive
        first_class = classes[0] if classes else 0
        positive_class = 1 if positive is None else positive
        self._positive_column = 0 if first_class == positive_class else 1
        self._blank = copy.deepcopy(measure.metric) if measure.is_streaming else None
        self.reset()

    @property
    def labels(self) -> tuple[list[Any], Any]:
        """The declared classes, and the positive one if it was given."""
        return self._classes, self._positive

    def reset(self) -> None:
        self.state: Any = None
        self.kind: str | None = None
        self.slices: dict[tuple[Any, ...], CustomState] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 0.1.0 kept only the column of the positive class.
        classes = state["_classes"]
        positive = classes[state["_positive_column"]] if len(classes) == 2 else None
        vars(self).update({"slices": {}, "_positive": positive} | state)

    def staged(self, batch: CustomBatch) -> "CustomState":
        """Returns a new state of this batch alone, so that a failure changes nothing."""
        measure = self.measure
        weights = batch.weights
        part = copy.copy(self)
        kinds = _SOURCES[measure.predict_type]
        if not measure.predict_type and measure.signature.kind:
            kinds = (*_SOURCES[measure.signature.kind], *KINDS[1:], "response")
        part.reset()
        part.kind = next((kind for kind in kinds if kind in batch.predictions), None)
        if part.kind is None:
            raise ValueError(f"{measure.id} needs {' or '.join(kinds)}")
        self.require_same_kind(part)
        if weights is not None and not measure.signature.weights:
            raise ValueError(
                f"the rows have weights, but {measure.id} takes no sample_weight; add that "
                "parameter to it"
            )
        truth = _checked_rows(batch.truth, "y_true", batch.kept)
        predicted = _checked_rows(batch.predictions[part.kind], part.kind, batch.kept)
        layout = batch.layout
        has_two_columns = layout.truth == "one_hot" and truth.shape[1:] == (2,)
        if has_two_columns and self._positive is not None and is_sklearn_metric(measure.metric):
            # scikit-learn would read the columns as two labels, of which neither is positive.
            classes = np.array(self._classes or [0, 1])
            layout = Layout("classes")
            truth = classes[truth.argmax(axis=1)]
            if part.kind == "response" and predicted.shape[1:] == (2,):
                predicted = classes[predicted.argmax(axis=1)]
        predicted = self._converted(truth, predicted, part.kind, layout)
        if len(truth):
            if batch.by:
                numbers, labels = batch.by.take(batch.kept).numbered()
                members = rows_by_number(numbers, len(labels[0]))
                for key, rows in zip(zip(*labels, strict=True), members, strict=True):
                    part.slices[key] = twin = copy.copy(part)
                    twin.slices = {}
                    twin.start(
                        truth[rows], predicted[rows], None if weights is None else weights[rows]
                    )
            part.start(truth, predicted, weights)
        return part

    def start(self, truth: NDArray[Any], predicted: NDArray[Any], weights: Any) -> None:
        """Replaces the state by one that holds only these rows."""
        measure = self.measure
        if measure.is_streaming:
            self.state = copy.deepcopy(self._blank)
            measure.signature.call(self.state.update, truth, predicted, weights, measure.keywords)
        else:
            self.state = _AllRows()
            self.state.batches.append((truth, predicted, weights))

    def _wanted(self, kind: str) -> str:
        """Returns the kind of prediction that the metric asks for, or else `kind`."""
        return self.measure.predict_type or self.measure.signature.kind or kind

    def _converted(
        self, truth: NDArray[Any], values: NDArray[Any], kind: str, layout: Layout
    ) -> NDArray[Any]:
        """Converts predictions of `kind` to the kind that the metric asks for."""
        wanted = self._wanted(kind)
        column = self._positive_column
        if kind == "response":
            return values
        axis = -1 if layout.class_axis is None else layout.class_axis
        is_one_hot = layout.truth in ("one_hot", "soft") and truth.ndim > 1
        by_class = values.size > truth.size or (is_one_hot and values.shape == truth.shape)
        if kind == "logits" and wanted == "prob":
            from scipy.special import expit, softmax

            values = softmax(values, axis=axis) if by_class else expit(values)
        if is_one_hot and by_class:
            if wanted != "response":
                return values
            one_hot = np.zeros(values.shape, np.int64)
            np.put_along_axis(one_hot, values.argmax(axis, keepdims=True), 1, axis)
            return one_hot
        if by_class and values.shape[axis] == 2 and wanted != "logits":
            # Keep only the positive class. Of two logits, the score is their difference.
            other = values.take(1 - column, axis) if kind == "logits" and wanted != "prob" else 0
            values = values.take(column, axis) - other
            by_class = False
        if wanted != "response":
            return values
        labels = np.array(self._classes or range(values.shape[axis] if by_class else 2))
        if layout.truth == "multilabel":
            labels = np.arange(2)
            column = 1
        elif self._classes == [] and not np.isin(truth[truth != PADDING], labels).all():
            raise ValueError(f"{self.measure.id} needs classes= to turn {kind} into labels")
        if by_class:
            return np.asarray(labels[values.argmax(axis=axis)]).reshape(truth.shape)
        is_positive = values.reshape(truth.shape) > (0.5 if kind == "prob" else 0)
        return np.asarray(labels[np.where(is_positive, column, 1 - column)])

    def require_same_kind(self, other: "CustomState") -> None:
        """Raises if the two states hold different kinds of prediction."""
        if self.kind and other.kind and self.kind != other.kind:
            raise ValueError(
                f"{self.measure.id} has read {self.kind} so far, and cannot add {other.kind}"
            )

    def absorb(self, other: "CustomState") -> None:
        """Adds the rows of `other`, which must not be used afterwards."""
        if other.state is not None:
            merged = other.state if self.state is None else self.state.merge(other.state)
            # A user's `merge` either works in place or returns the sum.
            if merged is not None:
                self.state = merged
            self.kind = other.kind
        for key, theirs in other.slices.items():
            if (mine := self.slices.setdefault(key, theirs)) is not theirs:
                mine.absorb(theirs)

    def snapshot(self) -> "CustomState":
        """Returns a copy that later updates do not change. Kept rows are shared, not copied."""
        twin = copy.copy(self)
        twin.slices = {key: each.snapshot() for key, each in self.slices.items()}
        if isinstance(self.state, _AllRows):
            twin.state = _AllRows()
            twin.state.merge(self.state)
        else:
            twin.state = copy.deepcopy(self.state)
        return twin

    def result(self) -> Any:
        """Returns the metric's value. The state must hold some rows."""
        measure = self.measure
        if measure.is_streaming:
            value = self.state.result()
        else:
            assert self.kind is not None
            truth, predicted, weights = self.state.joined()
            takes_labels = "response" in (self.kind, self._wanted(self.kind))
            truth, predicted, keywords = adapted(
                measure.metric, (truth, predicted), measure.keywords, self.labels, takes_labels
            )
            value = measure.signature.call(measure.metric, truth, predicted, weights, keywords)
        return value.item() if isinstance(value, np.generic) else value
