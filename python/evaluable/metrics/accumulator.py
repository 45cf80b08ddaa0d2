"""Metrics over a stream of batches."""

import math
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from evaluable import _core
from evaluable.metrics.custom import CustomState
from evaluable.metrics.measure import (
    KINDS,
    BuiltInMeasure,
    Measure,
    Metrics,
    PythonMeasure,
    as_measures,
)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_core.note_fork)


def warn_undefined(reasons: Mapping[str, str], stacklevel: int = 3) -> None:
    for key, reason in reasons.items():
        warnings.warn(
            f"{key} is undefined: {reason}", _core.UndefinedMetricWarning, stacklevel=stacklevel
        )


class Accumulator:
    """Adds up batches for several metrics at once, which share their work.

    Args:
        metrics: Names, measures or metrics written in Python, in a list or in a dict whose keys
            name the results.
        classes: The labels, in the order of the columns of a matrix of predictions. Without it a
            matrix is for the labels 0 to K - 1.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
    """

    __slots__ = ("_custom", "_ids", "_lock", "_native")

    def __init__(
        self, metrics: Metrics, classes: Iterable[Any] | None = None, positive: Any = None
    ) -> None:
        measures = as_measures(metrics)
        natives = [measure.native for measure in measures if isinstance(measure, BuiltInMeasure)]
        native = _core.Accumulator(natives, classes, positive)
        if len(natives) == len(measures):
            self._assemble(native, [], [])
            return
        for measure in measures:
            measure._reads()  # refuses those that read no predictions
        ids = [measure.id for measure in measures]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ValueError(f"two metrics are both called {repeated[0]!r}; name them with a dict")
        custom = [
            CustomState(m, native.classes, positive)
            for m in measures
            if isinstance(m, PythonMeasure)
        ]
        self._assemble(native, custom, ids)

    def _assemble(
        self, native: _core.Accumulator, custom: list[CustomState], ids: list[str]
    ) -> Self:
        self._native, self._custom, self._ids, self._lock = native, custom, ids, threading.RLock()
        return self

    def update(
        self,
        y_true: Any,
        response: Any = None,
        prob: Any = None,
        logits: Any = None,
        score: Any = None,
        sample_weight: Any = None,
        *,
        query: Any = None,
    ) -> None:
        """Adds a batch, whose rows pair by position. If it fails, nothing has changed.

        Args:
            y_true: The true labels or values.
            response: Predicted labels or values. Labels follow from `prob` or `logits` if absent.
            prob: The probability of the positive class, or a column for each class.
            logits: The log-odds of the positive class, or a column for each class.
            score: Anything that is higher for the positive class, or a column for each class.
            sample_weight: The weight of each row. A row of weight zero is as if absent.
            query: The query of each row, for the ranking metrics. A query may span batches.
        """
        if not self._custom:
            self._native.update(y_true, response, prob, logits, score, sample_weight, query)
            return
        predictions = dict(zip(KINDS, (response, prob, logits, score), strict=True))
        with self._lock:
            parts = [state.staged(y_true, predictions, sample_weight) for state in self._custom]
            self._native.update(y_true, response, prob, logits, score, sample_weight, query)
            for state, part in zip(self._custom, parts, strict=True):
                state.absorb(part)

    def merge(self, other: "Accumulator") -> None:
        """Adds the rows of `other`, which has the same metrics and classes and stays as it is."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"only an Accumulator can be merged, not a {type(other).__name__}")
        if [repr(state.measure) for state in self._custom] != [
            repr(state.measure) for state in other._custom
        ]:
            raise ValueError("cannot merge accumulators: their metrics written in Python differ")
        with other._lock:
            pairs = [
                (mine, theirs.snapshot())
                for mine, theirs in zip(self._custom, other._custom, strict=True)
            ]
        with self._lock:
            for mine, theirs in pairs:
                mine.require_like(theirs)
            self._native.merge(other._native)
            for mine, theirs in pairs:
                mine.absorb(theirs)

    def result(self) -> dict[str, Any]:
        """The value of each metric over the rows so far. The stream can go on afterwards."""
        values, reasons = self._result()
        warn_undefined(reasons)
        return values

    def _result(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The values, and the reason for each that is undefined."""
        if not self._custom:
            return self._native.result()
        with self._lock:
            values, reasons = self._native.result()
            for state in self._custom:
                values[state.measure.id] = math.nan if state.state is None else state.result()
                reasons |= {state.measure.id: "there are no rows"} if state.state is None else {}
        return {id: values[id] for id in self._ids} | values, reasons

    def reset(self) -> None:
        """Forgets all rows."""
        with self._lock:
            self._native.reset()
            for state in self._custom:
                state.reset()

    @property
    def rows(self) -> int:
        """How many rows of positive weight have been added."""
        return self._native.rows

    @property
    def classes(self) -> list[Any]:
        """The labels declared or met so far, in the order of results that go by class."""
        return self._native.classes

    def to_bytes(self) -> bytes:
        """Everything it holds, in a format that later releases read."""
        if self._custom:
            raise TypeError(
                "the bytes hold no code: pickle an accumulator with metrics written in Python"
            )
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The accumulator that `to_bytes` wrote. No code in the bytes can run."""
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        return cls.__new__(cls)._assemble(_core.Accumulator.from_bytes(data), [], [])

    def __getstate__(self) -> tuple[bytes, list[CustomState], list[str]]:
        with self._lock:
            return self._native.to_bytes(), [state.snapshot() for state in self._custom], self._ids

    def __setstate__(self, state: tuple[bytes, list[CustomState], list[str]]) -> None:
        self._assemble(_core.Accumulator.from_bytes(state[0]), state[1], state[2])

    def __repr__(self) -> str:
        ids = self._ids or [measure.id for measure in self._native.measures]
        return f"<Accumulator of {ids}: {self.rows} rows>"


def scored(
    measures: list[Measure], classes: Any, positive: Any, y_true: Any, **arguments: Any
) -> tuple[dict[str, Any], dict[str, str]]:
    """The values of one batch, and the reason for each that is undefined."""
    accumulator = Accumulator(measures, classes, positive)
    accumulator.update(y_true, **arguments)
    return accumulator._result()
