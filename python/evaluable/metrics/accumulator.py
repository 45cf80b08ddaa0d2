"""Metrics over a stream of batches."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from evaluable import _core
from evaluable.metrics.measure import Metrics, as_measures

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
        metrics: Names or measures, in a list or in a dict whose keys name the results.
        classes: The labels, in the order of the columns of a matrix of predictions. Without it a
            matrix is for the labels 0 to K - 1.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
    """

    __slots__ = ("_native",)

    def __init__(
        self, metrics: Metrics, classes: Iterable[Any] | None = None, positive: Any = None
    ) -> None:
        natives = [measure._native for measure in as_measures(metrics)]
        self._native = _core.Accumulator(natives, classes, positive)

    def update(
        self,
        y_true: Any,
        response: Any = None,
        prob: Any = None,
        logits: Any = None,
        score: Any = None,
        sample_weight: Any = None,
    ) -> None:
        """Adds a batch, whose rows pair by position. If it fails, nothing has changed.

        Args:
            y_true: The true labels or values.
            response: Predicted labels or values. Labels follow from `prob` or `logits` if absent.
            prob: The probability of the positive class, or a column for each class.
            logits: The log-odds of the positive class, or a column for each class.
            score: Anything that is higher for the positive class, or a column for each class.
            sample_weight: The weight of each row. A row of weight zero is as if absent.
        """
        self._native.update(y_true, response, prob, logits, score, sample_weight)

    def merge(self, other: "Accumulator") -> None:
        """Adds the rows of `other`, which has the same metrics and classes and stays as it is."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"only an Accumulator can be merged, not a {type(other).__name__}")
        self._native.merge(other._native)

    def result(self) -> dict[str, Any]:
        """The value of each metric over the rows so far. The stream can go on afterwards."""
        values, reasons = self._native.result()
        warn_undefined(reasons)
        return values

    def reset(self) -> None:
        """Forgets all rows."""
        self._native.reset()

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
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The accumulator that `to_bytes` wrote. No code in the bytes can run."""
        accumulator = cls.__new__(cls)
        accumulator._native = _core.Accumulator.from_bytes(
            data if isinstance(data, bytes) else memoryview(data).tobytes()
        )
        return accumulator

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        ids = [measure.id for measure in self._native.measures]
        return f"<Accumulator of {ids}: {self.rows} rows>"
