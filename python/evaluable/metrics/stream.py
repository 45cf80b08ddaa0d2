"""Metrics over a stream of batches."""

import math
import os
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from evaluable import _core
from evaluable._checks import checked_confidence, checked_seed, whole_number
from evaluable.data import keys
from evaluable.data.layout import KINDS, Demands, Layout, LayoutName
from evaluable.metrics import intervals
from evaluable.metrics.custom import CustomState, read_batch
from evaluable.metrics.measure import (
    BuiltInMeasure,
    Measure,
    Metrics,
    PythonMeasure,
    as_measures,
    distinct_ids,
)
from evaluable.metrics.slices import Slices, column_of, warn_once
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas

# About how many values of resamples are held at once.
_REPLICATES_AT_ONCE = 1 << 22
# The id of a measure that tells the core which rows are ignored, if no other built-in one does.
_ROW_COUNT = ""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_core.note_fork)


class Stream:
    """The states of several metrics. The public `Accumulator` adds the report to this.

    Attributes:
        native: The states of the built-in metrics.
        custom: Those of the metrics written in Python.
    """

    __slots__ = ("_ids", "_ignored", "_lock", "custom", "native")

    def __init__(
        self,
        metrics: Metrics,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
        *,
        ignore: Any = None,
        layout: LayoutName | None = None,
        class_axis: int | None = None,
        n_resamples: int | None = None,
        seed: int | None = None,
    ) -> None:
        measures, resamples = as_measures(metrics), None
        if n_resamples is not None:
            resamples = whole_number(n_resamples, "n_resamples", 1, 100_000), checked_seed(seed)
        measures = [measure.ignoring(ignore) for measure in measures]
        natives = [measure.native for measure in measures if isinstance(measure, BuiltInMeasure)]
        is_built_in = len(natives) == len(measures)
        if ignore is not None and measures and not natives:
            natives = [_core.Measure("count", {"ignore": ignore}, _ROW_COUNT)]
        native = _core.Accumulator(natives, (classes, positive, layout, class_axis), resamples)
        if is_built_in:
            self._assemble(native, [], [])
            return
        for measure in measures:
            measure.require_predictions()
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
        self._assemble(native, custom, ids, ignore)

    def _assemble(
        self,
        native: _core.Accumulator,
        custom: list[CustomState],
        ids: list[str],
        ignore: Any = None,
    ) -> None:
        self._ignored = ignore
        self.native, self.custom, self._ids, self._lock = native, custom, ids, threading.RLock()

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
        if by is None and not self.custom:
            self.native.update(y_true, response, prob, logits, score, sample_weight, query)
            return
        columns = keys.Keys() if by is None else keys.read(by)
        predictions = dict(zip(KINDS, (response, prob, logits, score), strict=True))
        with self._lock:
            data, parts = (y_true, *predictions.values(), sample_weight, query), []
            if self.custom:
                demands = Demands(**self.native.demands)._replace(ignored=self._ignored)
                known, labels = Layout(*self.native.layout), self.custom[0].labels
                batch = read_batch(
                    y_true, predictions, sample_weight, columns, known, demands, labels
                )
                parts = [state.staged(batch) for state in self.custom]
            self.native.update_by(data, columns)
            if self.custom:
                # Their rows have been converted under this layout.
                self.native.keep_layout()
            for state, part in zip(self.custom, parts, strict=True):
                state.absorb(part)

    def merge(self, other: "Stream") -> None:
        """Adds the rows of `other`, which has the same metrics and classes and stays as it is."""
        if not isinstance(other, Stream):
            raise TypeError(f"only an Accumulator can be merged, not a {type(other).__name__}")
        if self.describe_custom() != other.describe_custom():
            raise ValueError("cannot merge accumulators: their metrics written in Python differ")
        pairs = list(zip(self.custom, other.copy_custom(), strict=True))
        with self._lock:
            for mine, theirs in pairs:
                mine.require_like(theirs)
            self.native.merge(other.native)
            for mine, theirs in pairs:
                mine.absorb(theirs)

    def describe_custom(self) -> list[tuple[str, Any]]:
        """Returns each metric written in Python, with the label that it leaves out."""
        return [(repr(state.measure), self._ignored) for state in self.custom]

    def copy_custom(self) -> list[CustomState]:
        """Returns copies of the states of the metrics written in Python."""
        with self._lock:
            return [state.snapshot() for state in self.custom]

    def result(self) -> dict[str, Any]:
        """The value of each metric over the rows so far. The stream can go on afterwards."""
        values, reasons = self.values_and_reasons()
        warn_undefined(reasons)
        return values

    def values_and_reasons(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The values, and the reason for each that is undefined."""
        if not self.custom:
            return self.native.result()
        with self._lock:
            values, reasons = self.native.result()
            for state in self.custom:
                values[state.measure.id] = math.nan if state.state is None else state.result()
                reasons |= {state.measure.id: "there are no rows"} if state.state is None else {}
        return self._in_order(values), {id: reasons[id] for id in self._ids if id in reasons}

    def _in_order(self, values: dict[str, Any]) -> dict[str, Any]:
        if self._ignored is not None:
            values.pop(_ROW_COUNT, None)
        return {id: values[id] for id in self._ids} | values

    def ci(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """The `estimate`, `lower` and `upper` of each metric that is one number.

        It needs `n_resamples`. The interval is for the score of these predictions' model on all
        data like the rows so far.
        """
        values, reasons = self.values_and_reasons()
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
        ids = [each.id for each in self.native.measures if isinstance(values[each.id], float)]
        replicates = (
            self.native.replicates(None) if self.rows else np.full(count * len(ids), np.nan)
        )
        replicates = replicates.reshape(count, len(ids))
        lower, upper = (end.tolist() for end in intervals.percentile(replicates, confidence))
        ends = dict(zip(ids, zip(lower, upper, strict=True), strict=True))
        return ends, intervals.doubts(ids, [values[id] for id in ids], replicates)

    def add_intervals(
        self, values: dict[str, Any], reasons: dict[str, str], confidence: float
    ) -> None:
        """Adds the ends to the values, and what is undefined to the reasons."""
        found, why = self._intervals(values, confidence)
        reasons.update(why | reasons)
        for id, (lower, upper) in found.items():
            values |= {f"{id}_lower": lower, f"{id}_upper": upper}

    def _require_resamples(self) -> int:
        if not self.native.resamples:
            raise ValueError(
                "intervals need resamples of the stream: make the Accumulator with n_resamples=1000"
            )
        return self.native.resamples

    def slices(self, confidence: float | None = None) -> "pandas.DataFrame":
        """A row for each value of `by`, with its number of `rows` and each metric.

        With `n_resamples`, a metric also has the columns `<id>_lower` and `<id>_upper`, at a
        `confidence` of 0.95 by default.
        """
        found = self.slice_values(confidence)
        warn_once(found.problems())
        return found.frame()

    def slice_values(self, confidence: float | None = None) -> Slices:
        with self._lock:
            if not (fields := self.native.fields):
                raise ValueError("there are no slices: no rows have been added with by=")
            labels, rows, (columns, reasons) = self.native.slices(None)
            for state in self.custom:
                parts = map(state.slices.get, zip(*labels, strict=True))
                values = [math.nan if part is None else part.result() for part in parts]
                columns[state.measure.id] = column_of(values)
            found = Slices(fields, labels, rows, self._in_order(columns), reasons)
            if confidence is not None or self.native.resamples:
                level = checked_confidence(0.95 if confidence is None else confidence)
                count = self._require_resamples()
                ids = [m.id for m in self.native.measures if isinstance(columns[m.id], np.ndarray)]
                step = max(1, _REPLICATES_AT_ONCE // (count * max(len(ids), 1)))
                for first in range(0, len(rows) if ids else 0, step):
                    replicates = self.native.replicates((first, min(first + step, len(rows))))
                    found.set_intervals(ids, first, replicates.reshape(-1, count, len(ids)), level)
        return found

    def reset(self) -> None:
        """Forgets all rows."""
        with self._lock:
            self.native.reset()
            for state in self.custom:
                state.reset()

    @property
    def rows(self) -> int:
        """How many rows of positive weight have been added."""
        return self.native.rows

    @property
    def classes(self) -> list[Any]:
        """The labels declared or met so far, in the order of results that go by class."""
        return self.native.classes

    @property
    def layout(self) -> LayoutName | None:
        """What the truth holds, if that was stated or had to be decided for a batch."""
        return cast("LayoutName | None", self.native.layout[0])

    def to_bytes(self) -> bytes:
        """Everything it holds, in a format that later releases read."""
        if self.custom:
            raise TypeError(
                "the bytes hold no code: pickle an accumulator with metrics written in Python"
            )
        return self.native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The accumulator that `to_bytes` wrote. No code in the bytes can run."""
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        stream = cls.__new__(cls)
        stream.__setstate__((data, [], []))
        return stream

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            return self.native.to_bytes(), self.copy_custom(), self._ids, self._ignored

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._assemble(_core.Accumulator.from_bytes(state[0]), *state[1:])

    def __repr__(self) -> str:
        ids = self._ids or [measure.id for measure in self.native.measures]
        return f"<Accumulator of {ids}: {self.rows} rows>"


def scored(
    measures: list[Measure], classes: Any, positive: Any, y_true: Any, **arguments: Any
) -> tuple[dict[str, Any], dict[str, str]]:
    """The values of one batch, and the reason for each that is undefined."""
    accumulator = Stream(measures, classes, positive)
    accumulator.update(y_true, **arguments)
    return accumulator.values_and_reasons()
