"""Metrics over a stream of batches."""

import math
import os
import threading
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evaluable import _core
from evaluable._checks import checked_confidence, checked_seed, whole_number
from evaluable.data import keys
from evaluable.metrics import intervals
from evaluable.metrics.custom import CustomState
from evaluable.metrics.measure import (
    KINDS,
    BuiltInMeasure,
    Measure,
    Metrics,
    PythonMeasure,
    as_measures,
    distinct_ids,
)
from evaluable.metrics.slices import Slices, column_of, warn_once

if TYPE_CHECKING:
    import pandas

# About how many values of resamples are held at once.
_REPLICATES_AT_ONCE = 1 << 22

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_core.note_fork)


def warn_undefined(reasons: Mapping[str, str], stacklevel: int = 3) -> None:
    for key, reason in reasons.items():
        subject = (
            f"the interval of {key} is in doubt"
            if isinstance(reason, intervals.Doubt)
            else f"{key} is undefined"
        )
        warnings.warn(f"{subject}: {reason}", _core.UndefinedMetricWarning, stacklevel=stacklevel)


class Accumulator:
    """Adds up batches for several metrics at once, which share their work.

    Args:
        metrics: Names, measures or metrics written in Python, in a list or in a dict whose keys
            name the results.
        classes: The labels, in the order of the columns of a matrix of predictions. Without it a
            matrix is for the labels 0 to K - 1.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        n_resamples: For intervals: how many Poisson resamples of the stream to keep, such as 1000.
        seed: Fixes those resamples.
    """

    __slots__ = ("_custom", "_ids", "_lock", "_native")

    def __init__(
        self,
        metrics: Metrics,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
        *,
        n_resamples: int | None = None,
        seed: int | None = None,
    ) -> None:
        measures, resamples = as_measures(metrics), None
        if n_resamples is not None:
            resamples = whole_number(n_resamples, "n_resamples", 1, 100_000), checked_seed(seed)
        natives = [measure.native for measure in measures if isinstance(measure, BuiltInMeasure)]
        native = _core.Accumulator(natives, classes, positive, resamples)
        if len(natives) == len(measures):
            self._assemble(native, [], [])
            return
        for measure in measures:
            measure._reads()  # refuses those that read no predictions
        if resamples:
            raise ValueError(
                "a stream has intervals only of built-in metrics; bootstrap() takes any"
            )
        ids = distinct_ids(measures)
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
        by: Any = None,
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
            by: What `slices` goes by: a column, a list or dict of columns, or a data frame.
            query: The query of each row, for the ranking metrics. A query may span batches.
        """
        if by is None and not self._custom:
            self._native.update(y_true, response, prob, logits, score, sample_weight, query)
            return
        columns = keys.Keys() if by is None else keys.read(by)
        predictions = dict(zip(KINDS, (response, prob, logits, score), strict=True))
        with self._lock:
            parts = [
                state.staged(y_true, predictions, sample_weight, columns) for state in self._custom
            ]
            self._native.update_by((y_true, *predictions.values(), sample_weight, query), columns)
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

    def ci(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """The `estimate`, `lower` and `upper` of each metric that is one number.

        It needs `n_resamples`. The interval is for the score of these predictions' model on all
        data like the rows so far.
        """
        values, reasons = self._result()
        found, undefined = self._intervals(values, confidence)
        warn_undefined(undefined | reasons)
        lower, upper = np.reshape(list(found.values()), (-1, 2)).T
        estimates = [values[id] for id in found]
        return intervals.interval_frame(
            list(found), {"estimate": estimates, "lower": lower, "upper": upper}
        )

    def _intervals(
        self, values: Mapping[str, Any], confidence: float
    ) -> tuple[dict[str, tuple[float, float]], dict[str, str]]:
        """The ends for those of its `values` that are numbers, and what is undefined."""
        confidence, count = checked_confidence(confidence), self._require_resamples()
        ids = [each.id for each in self._native.measures if isinstance(values[each.id], float)]
        replicates = (
            self._native.replicates(None) if self.rows else np.full(count * len(ids), np.nan)
        )
        replicates = replicates.reshape(count, len(ids))
        lower, upper = (end.tolist() for end in intervals.percentile(replicates, confidence))
        ends = dict(zip(ids, zip(lower, upper, strict=True), strict=True))
        return ends, intervals.doubts(ids, [values[id] for id in ids], replicates)

    def _add_intervals(
        self, values: dict[str, Any], reasons: dict[str, str], confidence: float
    ) -> None:
        """Adds the ends to the values, and what is undefined to the reasons."""
        found, why = self._intervals(values, confidence)
        reasons.update(why | reasons)
        for id, (lower, upper) in found.items():
            values |= {f"{id}_lower": lower, f"{id}_upper": upper}

    def _require_resamples(self) -> int:
        if not self._native.resamples:
            raise ValueError(
                "intervals need resamples of the stream: make the Accumulator with n_resamples=1000"
            )
        return self._native.resamples

    def slices(self, confidence: float | None = None) -> "pandas.DataFrame":
        """A row for each value of `by`, with its number of `rows` and each metric.

        With `n_resamples`, a metric also has the columns `<id>_lower` and `<id>_upper`, at a
        `confidence` of 0.95 by default.
        """
        found = self._slices(confidence)
        warn_once(found.problems())
        return found.frame()

    def _slices(self, confidence: float | None = None) -> Slices:
        with self._lock:
            if not (fields := self._native.fields):
                raise ValueError("there are no slices: no rows have been added with by=")
            labels, rows, (columns, reasons) = self._native.slices(None)
            for state in self._custom:
                values = [state.slices[key].result() for key in zip(*labels, strict=True)]
                columns[state.measure.id] = column_of(values)
            found = Slices(
                fields, labels, rows, {id: columns[id] for id in self._ids} | columns, reasons
            )
            if confidence is not None or self._native.resamples:
                level = checked_confidence(0.95 if confidence is None else confidence)
                count = self._require_resamples()
                ids = [m.id for m in self._native.measures if isinstance(columns[m.id], np.ndarray)]
                step = max(1, _REPLICATES_AT_ONCE // (count * max(len(ids), 1)))
                for first in range(0, len(rows) if ids else 0, step):
                    replicates = self._native.replicates((first, min(first + step, len(rows))))
                    found.set_intervals(ids, first, replicates.reshape(-1, count, len(ids)), level)
        return found

    def report(
        self, path: "str | os.PathLike[str]", title: str = "Evaluation", *, confidence: float = 0.95
    ) -> None:
        """Writes one HTML page with its results and slices, and the plots that its states allow."""
        from evaluable.plots.pages import write_stream

        write_stream(self, path, title, checked_confidence(confidence))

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
