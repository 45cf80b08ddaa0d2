"""Metrics over a stream of batches."""

import math
import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from evaluable import _core
from evaluable._checks import checked_confidence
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
from evaluable.metrics.stream_intervals import intervals_of, resamples_for, whole_intervals
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas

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
        ci: bool = False,
        n_resamples: int | None = None,
        seed: int | None = None,
    ) -> None:
        measures, resamples = as_measures(metrics), resamples_for(ci, n_resamples, seed)
        self._require_use_for(measures, classes=classes, positive=positive)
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
            raise ValueError("a stream has intervals only of built-in metrics; ci() takes any")
        ids = distinct_ids(measures)
        custom = [
            CustomState(m, native.classes, positive)
            for m in measures
            if isinstance(m, PythonMeasure)
        ]
        self._assemble(native, custom, ids, ignore)

    def _require_use_for(self, measures: list[Measure], **labels: Any) -> None:
        """The other interfaces give their classes to every stream, whatever it reads."""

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

        Unless `n_resamples` has asked for the bootstrap, `method` says how each was made.
        The interval is for the score of these predictions' model on all data like the rows so far.
        Raises `ValueError` unless the accumulator was made with `ci=True` or `n_resamples`.
        """
        values, reasons, found = whole_intervals(self.native, self._checked_level(confidence))
        warn_undefined(reasons)
        frame = intervals.interval_frame(list(found), intervals.columns_of(values, found))
        return frame if self.native.uses_closed_forms else frame.drop(columns="method")

    def values_with_ends(self, confidence: float) -> tuple[dict[str, Any], dict[str, str]]:
        """As `values_and_reasons`, with the ends and the methods of any intervals."""
        if not self.native.has_intervals:
            return self.values_and_reasons()
        values, reasons, found = whole_intervals(self.native, confidence)
        for id, each in found.items():
            values |= {f"{id}_lower": float(each.lower[0]), f"{id}_upper": float(each.upper[0])}
            if self.native.uses_closed_forms:
                values[f"{id}_method"] = each.method
        return values, reasons

    def _checked_level(self, confidence: float) -> float:
        if not self.native.has_intervals:
            raise ValueError("intervals must be asked for first: make the Accumulator with ci=True")
        return checked_confidence(confidence)

    def slices(self, confidence: float | None = None) -> "pandas.DataFrame":
        """A row for each value of `by`, with its number of `rows` and each metric.

        With `ci` or `n_resamples`, a metric also has the columns `<id>_lower` and `<id>_upper`, at
        a `confidence` of 0.95 by default, and `attrs["methods"]` says how each was made.
        """
        found = self.slice_values(confidence)
        warn_once(found.problems())
        return found.frame()

    def slice_values(self, confidence: float | None = None) -> Slices:
        with self._lock:
            if not (fields := self.native.fields):
                raise ValueError("there are no slices: no rows have been added with by=")
            labels, rows, (columns, reasons), spreads = self.native.slices(None)
            for state in self.custom:
                parts = map(state.slices.get, zip(*labels, strict=True))
                values = [math.nan if part is None else part.result() for part in parts]
                columns[state.measure.id] = column_of(values)
            found = Slices(fields, labels, rows, self._in_order(columns), reasons)
            if confidence is not None or self.native.has_intervals:
                level = self._checked_level(0.95 if confidence is None else confidence)
                ids = [m.id for m in self.native.measures if isinstance(columns[m.id], np.ndarray)]
                numbers = {id: columns[id] for id in ids}
                for id, ends in intervals_of(self.native, numbers, spreads, True, level).items():
                    found.set_ends(id, ends)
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
