"""The states of metrics that are written in Python."""

import copy
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data.columns import as_array, as_column
from evaluable.data.keys import Keys, rows_by_number
from evaluable.metrics.signature import KINDS, Signature

# The kinds of prediction from which each follows, best first.
_SOURCES = {
    None: KINDS,
    "response": ("response", "prob", "logits"),
    "prob": ("prob", "logits"),
    "logits": ("logits",),
    "score": ("score", "logits", "prob"),
}


class CustomMetric(Protocol):
    """What a state reads of a `PythonMeasure`."""

    id: str
    metric: Any
    keywords: dict[str, Any]
    signature: Signature
    predict_type: str | None
    is_streaming: bool


def _checked_rows(values: Any, name: str, kept: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy of the rows that count, checked as the built-in metrics' input is."""
    column = as_column(values, name)
    if len(column) != len(kept):
        raise ValueError(f"{name} has {len(column)} rows but y_true has {len(kept)}")
    missing = column.codes < 0 if isinstance(column, Coded) else np.isnan(column)
    missing = missing.any(axis=tuple(range(1, missing.ndim))) & kept
    if missing.any():
        raise RowError(name, missing.argmax(), "found NaN or a missing value")
    return as_array(column[kept])


class _AllRows:
    """Makes a plain function streaming, by keeping the rows for one call over all of them."""

    def __init__(self) -> None:
        self.batches: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]] = []

    def merge(self, other: "_AllRows") -> None:
        self.batches += other.batches

    def joined(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
        truths, predictions, weights = zip(*self.batches, strict=True)
        filled = [np.ones(len(t)) if w is None else w for t, w in zip(truths, weights, strict=True)]
        is_weighted = any(each is not None for each in weights)
        return (
            np.concatenate(truths),
            np.concatenate(predictions),
            np.concatenate(filled) if is_weighted else None,
        )


class CustomState:
    """One measure's rows so far. The user's own object is copied, and never changed."""

    def __init__(self, measure: CustomMetric, classes: list[Any], positive: Any) -> None:
        """`classes` are those declared, if any."""
        self.measure, self._classes = measure, classes
        self._positive_column = int((classes or [0])[0] != (1 if positive is None else positive))
        self._blank = copy.deepcopy(measure.metric) if measure.is_streaming else None
        self.reset()

    def reset(self) -> None:
        self.state: Any = None
        self.kind: str | None = None
        self.slices: dict[tuple[Any, ...], CustomState] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"slices": {}} | state)

    def staged(
        self, y_true: Any, predictions: dict[str, Any], weights: Any, by: Keys
    ) -> "CustomState":
        """A state of this batch alone, so that a failure leaves this one as it was."""
        measure, part = self.measure, copy.copy(self)
        kinds = _SOURCES[measure.predict_type]
        if not measure.predict_type and measure.signature.kind:
            kinds = (*_SOURCES[measure.signature.kind], *KINDS[1:], "response")
        part.reset()
        part.kind = next((kind for kind in kinds if predictions[kind] is not None), None)
        if part.kind is None:
            raise ValueError(f"{measure.id} needs {' or '.join(kinds)}")
        self.require_like(part)
        y_true = as_column(y_true, "y_true")
        kept = np.ones(len(y_true), bool)
        if weights is not None:
            if not measure.signature.weights:
                raise ValueError(f"the rows have weights, but {measure.id} takes no sample_weight")
            weights = np.full(len(kept), weights) if np.isscalar(weights) else weights
            weights = _checked_rows(weights, "sample_weight", kept).astype(np.float64).reshape(-1)
            kept = weights > 0
            weights = weights[kept]
        truth = _checked_rows(y_true, "y_true", kept)
        predicted = self._converted(
            truth, _checked_rows(predictions[part.kind], part.kind, kept), part.kind
        )
        if by and by.rows != len(kept):
            raise ValueError(f"by has {by.rows} rows but y_true has {len(kept)}")
        if len(truth):
            if by:
                numbers, labels = by.take(kept).numbered()
                each = rows_by_number(numbers, len(labels[0]))
                for key, rows in zip(zip(*labels, strict=True), each, strict=True):
                    part.slices[key] = twin = copy.copy(part)
                    twin.slices = {}
                    twin.start(
                        truth[rows], predicted[rows], None if weights is None else weights[rows]
                    )
            part.start(truth, predicted, weights)
        return part

    def start(self, truth: NDArray[Any], predicted: NDArray[Any], weights: Any) -> None:
        measure = self.measure
        if measure.is_streaming:
            self.state = copy.deepcopy(self._blank)
            measure.signature.call(self.state.update, truth, predicted, weights, measure.keywords)
        else:
            self.state = _AllRows()
            self.state.batches.append((truth, predicted, weights))

    def _converted(self, truth: NDArray[Any], values: NDArray[Any], kind: str) -> NDArray[Any]:
        """Predictions of one kind as the kind that the measure reads."""
        wanted, column = (
            self.measure.predict_type or self.measure.signature.kind or kind,
            self._positive_column,
        )
        if kind == "response":
            return values
        by_class = values.ndim > truth.ndim and values.shape[-1] > 1
        if kind == "logits" and wanted == "prob":
            from scipy.special import expit, softmax

            values = softmax(values, axis=-1) if by_class else expit(values)
        if by_class and values.shape[-1] == 2 and wanted != "logits":
            other = values[..., 1 - column] if kind == "logits" and wanted != "prob" else 0
            values, by_class = values[..., column] - other, False
        if wanted != "response":
            return values
        labels = np.array(self._classes or range(values.shape[-1] if by_class else 2))
        if not np.isin(truth, labels).all():
            raise ValueError(f"{self.measure.id} needs classes= to turn {kind} into labels")
        if by_class:
            return np.asarray(labels[values.argmax(axis=-1)])
        is_positive = values.reshape(truth.shape) > (0.5 if kind == "prob" else 0)
        return np.asarray(labels[np.where(is_positive, column, 1 - column)])

    def require_like(self, other: "CustomState") -> None:
        if self.kind and other.kind and self.kind != other.kind:
            raise ValueError(
                f"{self.measure.id} has read {self.kind} so far, and cannot add {other.kind}"
            )

    def absorb(self, other: "CustomState") -> None:
        """Adds the rows of `other`, which may not be used again."""
        if other.state is not None:
            merged = other.state if self.state is None else self.state.merge(other.state)
            self.state, self.kind = self.state if merged is None else merged, other.kind
        for key, theirs in other.slices.items():
            if (mine := self.slices.setdefault(key, theirs)) is not theirs:
                mine.absorb(theirs)

    def snapshot(self) -> "CustomState":
        twin = copy.copy(self)
        twin.slices = {key: each.snapshot() for key, each in self.slices.items()}
        if isinstance(self.state, _AllRows):
            twin.state = _AllRows()
            twin.state.merge(self.state)
        else:
            twin.state = copy.deepcopy(self.state)
        return twin

    def result(self) -> Any:
        measure = self.measure
        if measure.is_streaming:
            value = self.state.result()
        else:
            truth, predicted, weights = self.state.joined()
            value = measure.signature.call(
                measure.metric, truth, predicted, weights, measure.keywords
            )
        return value.item() if isinstance(value, np.generic) else value
