"""`Stream`, which accumulates metrics over batches for every interface."""

import math
import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from evaluable import _core
from evaluable._checks import checked_confidence, one_of
from evaluable.data import keys
from evaluable.data.layout import KINDS, Demands, Layout, LayoutName
from evaluable.metrics import confusion, intervals, remedies
from evaluable.metrics.custom import CustomState, read_batch
from evaluable.metrics.gaps import add_gaps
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

# The id of a hidden measure. If all metrics are written in Python, it tells the core which label
# to ignore.
_ROW_COUNT = ""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_core.note_fork)


class Stream:
    """The states of several metrics. The public `Accumulator` is a stream with a report.

    Attributes:
        native: The core's accumulator, which holds the states of the built-in metrics.
        custom: The states of the metrics written in Python.
    """

    __slots__ = ("_ids", "_ignored", "_lock", "custom", "native")

    # Where the user can pass the arguments that an error names.
    _REMEDIES: ClassVar[remedies.Remedies] = {}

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
        measures = as_measures(metrics)
        resamples = resamples_for(ci, n_resamples, seed)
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
            raise ValueError(
                "a stream has intervals only of built-in metrics; for a metric written in Python, "
                "pass all rows to ev.ci()"
            )
        ids = distinct_ids(measures)
        custom = [
            CustomState(measure, native.classes, positive)
            for measure in measures
            if isinstance(measure, PythonMeasure)
        ]
        self._assemble(native, custom, ids, ignore)

    def _require_use_for(self, measures: list[Measure], **labels: Any) -> None:
        """Lets `Accumulator` refuse unused arguments. Other interfaces always pass their labels."""

    def _assemble(
        self,
        native: _core.Accumulator,
        custom: list[CustomState],
        ids: list[str],
        ignore: Any = None,
    ) -> None:
        self.native = native
        self.custom = custom
        # The order of the results. It is empty if all metrics are built in.
        self._ids = ids
        self._ignored = ignore
        self._lock = threading.RLock()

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
        """Adds a batch of rows. If this raises, the accumulator is left as it was.

        The rows of the arguments are paired by position.

        Args:
            y_true: The true labels or values.
            response: Predicted labels or values. Without it, labels follow from `prob` or `logits`.
            prob: The probability of the positive class, or a column for each class.
            logits: The log-odds of the positive class, or a column for each class.
            score: A score that is higher for the positive class, or a column for each class.
            sample_weight: The weight of each row. Rows of weight zero are left out.
            by: The keys that `slices` groups by: a column, a list or dict of columns, or a data
                frame.
            query: The query of each row, for the ranking metrics. A query may span batches.

        Raises:
            ValueError: If the arguments differ in length or hold missing values, a metric lacks
                the kind of prediction that it needs, or the labels do not suit a metric.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("accuracy")
            >>> accumulator.update([0, 1], [0, 1])
            >>> accumulator.update([1, 1], [0, 1])
            >>> accumulator.result()
            {'accuracy': 0.75}
        """
        try:
            if by is None and not self.custom:
                self.native.update(y_true, response, prob, logits, score, sample_weight, query)
            else:
                predictions = dict(zip(KINDS, (response, prob, logits, score), strict=True))
                self._update_all(y_true, predictions, sample_weight, by, query)
        except ValueError as error:
            remedies.add_remedy(error, self.native.measures, self._REMEDIES)
            raise

    def _update_all(
        self, y_true: Any, predictions: dict[str, Any], weights: Any, by: Any, query: Any
    ) -> None:
        """Adds a batch that has slices, or that metrics written in Python must see too."""
        columns = keys.Keys() if by is None else keys.read(by)
        with self._lock:
            staged = []
            if self.custom:
                demands = Demands(**self.native.demands)._replace(ignored=self._ignored)
                layout = Layout(*self.native.layout)
                labels = self.custom[0].labels
                batch = read_batch(y_true, predictions, weights, columns, layout, demands, labels)
                staged = [state.staged(batch) for state in self.custom]
            self.native.update_by((y_true, *predictions.values(), weights, query), columns)
            if self.custom:
                # The staged rows were converted under this layout, so later batches must keep it.
                self.native.keep_layout()
            for state, addition in zip(self.custom, staged, strict=True):
                state.absorb(addition)

    def merge(self, other: "Stream") -> None:
        """Adds the rows of another accumulator, which is left as it is.

        Args:
            other: An accumulator that was made with the same metrics and arguments.

        Raises:
            TypeError: If `other` is not an accumulator.
            ValueError: If the metrics, the classes or the other arguments differ.

        Example:
            >>> import evaluable as ev
            >>> first, second = ev.Accumulator("mae"), ev.Accumulator("mae")
            >>> first.update([1.0], [2.0])
            >>> second.update([1.0], [4.0])
            >>> first.merge(second)
            >>> first.result()
            {'mae': 2.0}
        """
        if not isinstance(other, Stream):
            raise TypeError(f"only an Accumulator can be merged, not a {type(other).__name__}")
        if Stream._describe_custom(self) != Stream._describe_custom(other):
            raise ValueError("cannot merge accumulators: their metrics written in Python differ")
        pairs = list(zip(self.custom, Stream._copy_custom(other), strict=True))
        with self._lock:
            for mine, theirs in pairs:
                mine.require_same_kind(theirs)
            self.native.merge(other.native)
            for mine, theirs in pairs:
                mine.absorb(theirs)

    def _describe_custom(self) -> list[tuple[str, Any]]:
        """Returns each metric written in Python, with the label that it leaves out."""
        return [(repr(state.measure), self._ignored) for state in self.custom]

    def _copy_custom(self) -> list[CustomState]:
        """Returns copies of the states of the metrics written in Python."""
        with self._lock:
            return [state.snapshot() for state in self.custom]

    def result(self) -> dict[str, Any]:
        """Computes each metric over the rows so far. More rows can be added afterwards.

        Returns:
            The value of each metric, by id. An undefined value is NaN, with an
            `UndefinedMetricWarning` that says why.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator(["mae", "max_error"])
            >>> accumulator.update([1.0, 2.0], [1.5, 4.0])
            >>> accumulator.result()
            {'mae': 1.25, 'max_error': 2.0}
        """
        values, reasons = self.values_and_reasons()
        warn_undefined(reasons)
        return values

    def values_and_reasons(self) -> tuple[dict[str, Any], dict[str, str]]:
        """Computes the metrics as `result` does, but returns its warnings as text.

        Returns:
            `(values, reasons)`, both by id. `reasons` says why each undefined value is undefined.

        Example:
            >>> import evaluable as ev
            >>> ev.Accumulator("mae").values_and_reasons()
            ({'mae': nan}, {'mae': 'there are no rows'})
        """
        if not self.custom:
            return self.native.result()
        with self._lock:
            values, reasons = self.native.result()
            for state in self.custom:
                if state.state is None:
                    values[state.measure.id] = math.nan
                    reasons[state.measure.id] = "there are no rows"
                else:
                    values[state.measure.id] = state.result()
        return self._in_order(values), {id: reasons[id] for id in self._ids if id in reasons}

    def _in_order(self, values: dict[str, Any]) -> dict[str, Any]:
        """Returns the values in the order in which the user listed the metrics."""
        if self._ignored is not None:
            values.pop(_ROW_COUNT, None)
        return {id: values[id] for id in self._ids} | values

    def confusion_matrix(self, id: str | None = None) -> "pandas.DataFrame":
        """Labels the result of the accumulator's metric "confusion_matrix".

        Args:
            id: The id of the confusion matrix, if the accumulator has several. The default is the
                first.

        Returns:
            A DataFrame with a row for each true class, named "truth", and a column for each
            predicted class, named "response".

        Raises:
            ValueError: If "confusion_matrix" is not among the metrics, or has another id.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator(["accuracy", "confusion_matrix"])
            >>> accumulator.update(["cat", "dog", "dog"], ["cat", "cat", "dog"])
            >>> accumulator.confusion_matrix()
            response  cat  dog
            truth
            cat         1    0
            dog         1    1
        """
        matrices = {it.id: it for it in self.native.measures if it.name == "confusion_matrix"}
        if not matrices:
            raise ValueError(
                "the accumulator has no confusion matrix; list 'confusion_matrix' among its metrics"
            )
        chosen = next(iter(matrices)) if id is None else one_of(id, matrices, "confusion matrix")
        return confusion.frame_of(self.native, matrices[chosen], stacklevel=4)

    def ci(self, confidence: float = 0.95) -> "pandas.DataFrame":
        """Computes a confidence interval for each metric whose value is one number.

        The interval is for the score that the model behind these predictions would get on all data
        like the rows so far.

        Args:
            confidence: The level of the intervals.

        Returns:
            A row for each metric, with the columns `estimate`, `lower` and `upper`. The column
            `method` says how each interval was made, unless `n_resamples` asked for the bootstrap.

        Raises:
            ValueError: If the accumulator was made without `ci=True` or `n_resamples`, or
                `confidence` is not between 0 and 1.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("accuracy", ci=True)
            >>> accumulator.update([0, 1, 1, 0] * 25, [0, 1, 0, 0] * 25)
            >>> accumulator.ci().round(2)
                      estimate  lower  upper       method
            metric
            accuracy      0.75   0.66   0.82  closed_form
        """
        values, reasons, found = whole_intervals(self.native, self._checked_level(confidence))
        warn_undefined(reasons)
        frame = intervals.interval_frame(list(found), intervals.columns_of(values, found))
        return frame if self.native.uses_closed_forms else frame.drop(columns="method")

    def values_with_ends(self, confidence: float) -> tuple[dict[str, Any], dict[str, str]]:
        """Computes the metrics as `values_and_reasons` does, and adds any confidence intervals.

        Args:
            confidence: The level of the intervals.

        Returns:
            `(values, reasons)`. If the accumulator keeps intervals, `values` also has the keys
            `<id>_lower`, `<id>_upper` and, unless `n_resamples` was given, `<id>_method`.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("mae", ci=True)
            >>> accumulator.update([1.0, 2.0, 3.0], [1.5, 4.0, 3.0])
            >>> values, reasons = accumulator.values_with_ends(0.95)
            >>> list(values)
            ['mae', 'mae_lower', 'mae_upper', 'mae_method']
        """
        if not self.native.has_intervals:
            return self.values_and_reasons()
        values, reasons, found = whole_intervals(self.native, confidence)
        for id, bounds in found.items():
            values[f"{id}_lower"] = float(bounds.lower[0])
            values[f"{id}_upper"] = float(bounds.upper[0])
            if self.native.uses_closed_forms:
                values[f"{id}_method"] = bounds.method
        return values, reasons

    def _checked_level(self, confidence: float) -> float:
        if not self.native.has_intervals:
            raise ValueError("intervals must be asked for first: make the Accumulator with ci=True")
        return checked_confidence(confidence)

    def slices(
        self, confidence: float | None = None, *, reference: str | None = None
    ) -> "pandas.DataFrame":
        """Computes each metric for each value of the `by` that was passed to `update`.

        Args:
            confidence: The level of the intervals, if the accumulator keeps them. The default is
                0.95.
            reference: The name of a slice, such as "region=north". It adds each slice's gap and
                ratio to that one, as `<id>_gap` and `<id>_ratio`, with any intervals.

        Returns:
            A row for each slice, with its number of `rows` and a column for each metric. With `ci`
            or `n_resamples`, a metric also has the columns `<id>_lower` and `<id>_upper`, and
            `attrs["methods"]` says how each interval was made.

        Raises:
            ValueError: If no rows were added with `by`, `confidence` is given but the
                accumulator keeps no intervals, or `reference` names no slice.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("accuracy")
            >>> accumulator.update([0, 1, 1], [0, 0, 1], by={"region": ["east", "east", "west"]})
            >>> accumulator.slices()
                    rows  accuracy
            region
            east       2       0.5
            west       1       1.0
        """
        found = self.slice_values(confidence)
        add_gaps([found], reference)
        warn_once(found.problems())
        return found.frame()

    def slice_values(self, confidence: float | None = None) -> Slices:
        """Computes the metrics as `slices` does, but without a DataFrame, sorting or warnings.

        Args:
            confidence: As for `slices`.

        Returns:
            A record whose `labels`, `rows` and `columns` list the slices in the same order.

        Raises:
            ValueError: As for `slices`.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("accuracy")
            >>> accumulator.update([0, 1], [0, 0], by=["east", "east"])
            >>> found = accumulator.slice_values()
            >>> found.labels, found.columns
            ([['east']], {'accuracy': array([0.5])})
        """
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
                ids = [measure.id for measure in self.native.measures]
                numbers = {id: columns[id] for id in ids if isinstance(columns[id], np.ndarray)}
                bounds = intervals_of(
                    self.native, numbers, spreads, is_sliced=True, confidence=level
                )
                for id, each in bounds.items():
                    found.set_bounds(id, each)
                found.are_dependent = self.native.slices_share_a_query()
        return found

    def reset(self) -> None:
        """Forgets all rows, and keeps the metrics and their arguments.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("accuracy")
            >>> accumulator.update([0, 1], [0, 1])
            >>> accumulator.reset()
            >>> accumulator.rows
            0
        """
        with self._lock:
            self.native.reset()
            for state in self.custom:
                state.reset()

    @property
    def rows(self) -> int:
        """The number of rows that have been added, not counting rows of weight zero."""
        return self.native.rows

    @property
    def classes(self) -> list[Any]:
        """The labels that were declared or have occurred, in the order of per-class results."""
        return self.native.classes

    @property
    def layout(self) -> LayoutName | None:
        """What `y_true` holds, if that was stated or had to be decided for a batch."""
        return cast("LayoutName | None", self.native.layout[0])

    def to_bytes(self) -> bytes:
        """Serializes the accumulator, in a format that later releases can read.

        Returns:
            The bytes for `from_bytes`.

        Raises:
            TypeError: If a metric is written in Python. Pickle such an accumulator.

        Example:
            >>> import evaluable as ev
            >>> ev.Accumulator.from_bytes(ev.Accumulator("mae").to_bytes())
            <Accumulator of ['mae']: 0 rows>
        """
        if self.custom:
            raise TypeError(
                "to_bytes cannot store metrics written in Python; pickle the accumulator instead"
            )
        return self.native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """Restores an accumulator. Unlike unpickling, this cannot run code from the bytes.

        Args:
            data: The bytes that `to_bytes` returned.

        Returns:
            An accumulator that can be read, updated and merged like the original.

        Raises:
            ValueError: If the bytes are damaged or do not hold an accumulator.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("mae")
            >>> accumulator.update([1.0, 2.0], [1.5, 4.0])
            >>> ev.Accumulator.from_bytes(accumulator.to_bytes()).result()
            {'mae': 1.25}
        """
        data = data if isinstance(data, bytes) else memoryview(data).tobytes()
        stream = cls.__new__(cls)
        stream.__setstate__((data, [], []))
        return stream

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            return self.native.to_bytes(), self._copy_custom(), self._ids, self._ignored

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._assemble(_core.Accumulator.from_bytes(state[0]), *state[1:])

    def __repr__(self) -> str:
        ids = self._ids or [measure.id for measure in self.native.measures]
        return f"<Accumulator of {ids}: {self.rows} rows>"


class TaskStream(Stream):
    """A stream of a task's predictions, whose errors say which argument of the task to set."""

    __slots__ = ()

    _REMEDIES = remedies.FOR_TASK


def scored(
    measures: list[Measure], classes: Any, positive: Any, y_true: Any, **arguments: Any
) -> tuple[dict[str, Any], dict[str, str]]:
    """Scores a task's predictions, and returns `(values, reasons)` as `values_and_reasons` does."""
    stream = TaskStream(measures, classes, positive)
    stream.update(y_true, **arguments)
    return stream.values_and_reasons()
