"""The states of metrics that are written in Python."""

import copy
import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data.columns import as_column
from evaluable.metrics.measure import KINDS, PythonMeasure


def _as_array(values: Any, name: str, kept: NDArray[np.bool_] | None) -> NDArray[Any]:
    """A copy of the rows that count, checked as the built-in metrics' input is."""
    column = as_column(values, name)
    array = column.codes if isinstance(column, Coded) else column
    if array.dtype.kind == "f" or isinstance(column, Coded):
        missing = (
            (array < 0 if isinstance(column, Coded) else np.isnan(array))
            .reshape(len(array), -1)
            .any(axis=1)
        )
        missing = missing if kept is None else missing & kept
        if missing.any():
            raise ValueError(f"{name}, row {missing.argmax()}: found NaN or a missing value")
    array = array.copy() if kept is None else array[kept]
    return np.array(column.labels)[array] if isinstance(column, Coded) else array


class _AllRows:
    """Makes a plain function streaming, by keeping the rows for one call over all of them."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.batches: list[tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]] = []

    def update(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        self.batches.append((y_true, y_pred, sample_weight))

    def merge(self, other: "_AllRows") -> None:
        self.batches += other.batches

    def result(self, **keywords: Any) -> Any:
        truths, predictions, weights = zip(*self.batches, strict=True)
        if any(each is not None for each in weights):
            filled = [
                np.ones(len(t)) if w is None else w for t, w in zip(truths, weights, strict=True)
            ]
            keywords["sample_weight"] = np.concatenate(filled)
        return self.function(np.concatenate(truths), np.concatenate(predictions), **keywords)


class CustomState:
    """One measure's rows so far. The user's own object is copied, and never changed."""

    def __init__(self, measure: PythonMeasure, positive_column: int) -> None:
        self.measure, self._positive_column = measure, positive_column
        self._blank = copy.deepcopy(measure.metric) if measure.is_streaming else None
        self.reset()

    def reset(self) -> None:
        self.state: Any = None
        self.kind: str | None = None

    def staged(self, y_true: Any, predictions: dict[str, Any], weights: Any) -> "CustomState":
        """A state of this batch alone, so that a failure leaves this one as it was."""
        measure, part = self.measure, copy.copy(self)
        kinds = {None: KINDS, "score": ("score", "logits", "prob")}.get(
            measure.predict_type, (measure._reads(),)
        )
        part.state, part.kind = (
            None,
            next((kind for kind in kinds if predictions[kind] is not None), None),
        )
        if part.kind is None:
            raise ValueError(f"{measure.id} needs {' or '.join(kinds)}")
        self.require_like(part)
        kept, keywords = None, dict(measure.keywords) if measure.is_streaming else {}
        if weights is not None:
            self._require_weights()
            weights = np.broadcast_to(np.asarray(weights, np.float64).reshape(-1), len(y_true))
            kept = weights > 0
            keywords["sample_weight"] = weights[kept]
        truth, predicted = (
            _as_array(y_true, "y_true", kept),
            _as_array(predictions[part.kind], part.kind, kept),
        )
        if part.kind in ("prob", "score") and truth.ndim == 1 and predicted.shape[1:] == (2,):
            predicted = predicted[:, self._positive_column]
        if len(truth) != len(predicted):
            raise ValueError(f"{part.kind} has {len(predicted)} rows but y_true has {len(truth)}")
        if len(truth):
            part.state = (
                copy.deepcopy(self._blank) if measure.is_streaming else _AllRows(measure.metric)
            )
            part.state.update(truth, predicted, **keywords)
        return part

    def _require_weights(self) -> None:
        metric = self.measure.metric
        parameters = inspect.signature(
            metric.update if self.measure.is_streaming else metric
        ).parameters
        if "sample_weight" not in parameters and all(
            p.kind is not p.VAR_KEYWORD for p in parameters.values()
        ):
            raise ValueError(f"the rows have weights, but {self.measure.id} takes no sample_weight")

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

    def snapshot(self) -> "CustomState":
        twin = copy.copy(self)
        if isinstance(self.state, _AllRows):
            twin.state = _AllRows(self.state.function)
            twin.state.merge(self.state)
        else:
            twin.state = copy.deepcopy(self.state)
        return twin

    def result(self) -> Any:
        value = self.state.result(**{} if self.measure.is_streaming else self.measure.keywords)
        return value.item() if isinstance(value, np.generic) else value
