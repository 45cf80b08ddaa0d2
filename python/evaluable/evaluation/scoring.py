"""The metrics of one call of `evaluate`, in an accumulator for each thing that they read."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable.data import keys, tables
from evaluable.data.columns import as_array, as_column
from evaluable.evaluation import selection
from evaluable.evaluation.adapter import Adapter
from evaluable.evaluation.defaults import default_metrics
from evaluable.evaluation.metric_spec import Specs, as_specs
from evaluable.evaluation.selection import FEATURES, LABELS, OUTPUT, Selection, follow
from evaluable.metrics.measure import Measure
from evaluable.metrics.signature import KINDS
from evaluable.metrics.stream import Stream

if TYPE_CHECKING:
    import pandas


class Extras(NamedTuple):
    """What is wanted beside the values.

    Attributes:
        by: The names of features to slice by, or the columns for all rows.
        n_resamples: For intervals; and so `confidence` and `seed`.
    """

    by: list[Any] | keys.Keys | None = None
    n_resamples: int | None = None
    confidence: float = 0.95
    seed: int | None = None


class Head(NamedTuple):
    accumulator: Stream
    reads: Selection
    by_cells: bool


def _cells(values: Any) -> Any:
    return (
        None if values is None else as_array(as_column(values, "a multilabel matrix")).reshape(-1)
    )


class Scoring:
    """What to compute is settled by the first batch, which shows what the model gives.

    Attributes:
        predict: The model, giving what the metrics read.
        predict_all: For a classifier that has more to give, the model giving all of it.
        bare_kind: What an output that is one array is called.
    """

    def __init__(
        self,
        model: Adapter,
        specs: Specs | None,
        stated: Mapping[Any, str],
        classes: list[Any] | None,
        positive: Any,
        labels: Any,
        extras: Extras,
    ) -> None:
        """`stated` gives the kinds of outputs by key. `labels` are those of all rows, if known."""
        self.model, self.classes, self.extras, self._seen = model, classes, extras, 0
        self.ids, self.has_defaults = [measure.id for _, measure in specs or ()], specs is None
        self._specs, self._labels, self.heads = specs, labels, list[Head]()
        self._stated = {None: "response", **stated} if model.task_type else stated
        self.bare_kind = self._stated.get(None, "response")
        self._positive = model.positive if positive is None else positive
        if (
            classes is None
            and model.has_classes
            and not (specs and all(m.reads_values for _, m in specs))
        ):
            self.classes = model.classes_with(labels)
        wanted = set(KINDS)
        if specs is not None:
            wanted = {
                selection.KIND_OF_KEY.get(s.prediction_key) or m.prediction_kind for s, m in specs
            }
        self.predict = model.function(wanted, self.classes)
        self.predict_all: Callable[..., Any] | None = None
        if model.task_type == "classif" and wanted != set(KINDS):
            self.predict_all = lambda features: model.function(KINDS, self.classes)(features)

    @property
    def rows(self) -> int:
        """The most rows that any metric has counted."""
        return max((head.accumulator.rows for head in self.heads if not head.by_cells), default=0)

    @property
    def version(self) -> int:
        """A number that changes whenever a result may have."""
        return sum(head.accumulator.rows for head in self.heads)

    def result(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The values, and the reason for each that is undefined."""
        values, reasons = dict.fromkeys(self.ids, math.nan), dict[str, str]()
        for head in self.heads:
            found, why = head.accumulator.values_and_reasons()
            values |= found
            reasons |= why
        return values, reasons

    def slices(self) -> tuple["pandas.DataFrame", list[str]]:
        """Their table, and what is undefined in it."""
        import pandas

        confidence = self.extras.confidence if self.extras.n_resamples else None
        heads = sorted(self.heads, key=lambda head: head.by_cells)
        found = [head.accumulator.slice_values(confidence) for head in heads]
        if not found:
            raise ValueError("slices need metrics")
        frames = [each.frame() for each in found]
        joined = pandas.concat([frame.drop(columns="rows") for frame in frames], axis=1)
        counts = [
            frame["rows"] for frame, head in zip(frames, heads, strict=True) if not head.by_cells
        ]
        joined.insert(0, "rows", pandas.concat(counts, axis=1).max(axis=1).astype(np.int64))
        return keys.in_order(joined), [line for each in found for line in each.problems()]

    def merge(self, heads: list[Head], ids: list[str]) -> None:
        """Adds what the metrics hold of another part of the data."""
        if not self.heads:
            self.heads, self.ids = heads, ids or self.ids
        elif heads:
            if ids != self.ids or len(heads) != len(self.heads):
                raise ValueError(
                    f"the shards have different metrics, {self.ids} and {ids}; name them"
                )
            for mine, theirs in zip(self.heads, heads, strict=True):
                mine.accumulator.merge(theirs.accumulator)

    def prepare(self, *step: Any) -> Any:
        """From the first step, what takes the batches; see `Sink` in Rust."""
        specs, by_cells = (
            (self._specs, set[str]()) if self._specs is not None else self._defaults(step)
        )
        self.ids = [measure.id for _, measure in specs]
        groups: dict[Any, list[Measure]] = {}
        for spec, measure in specs:
            reads = selection.select(spec, step, self._stated, self.model.is_estimator)
            classes = self.classes if spec.classes is None else spec.classes
            positive = self._positive if spec.positive is None else spec.positive
            rows = measure.id in by_cells, measure.rows_read
            groups.setdefault(
                (reads, None if classes is None else tuple(classes), positive, rows), []
            ).append(measure)
        if by_cells and self.extras.n_resamples:
            raise ValueError(
                "the default loss of a multilabel model has no interval; name the metrics"
            )
        resamples = {"n_resamples": self.extras.n_resamples, "seed": self.extras.seed}
        self.heads = [
            Head(Stream(measures, classes, positive, **resamples), reads, rows[0])
            for (reads, classes, positive, rows), measures in groups.items()
        ]
        if len(self.heads) == 1 and not self.extras.by and not hasattr(step[OUTPUT], "_fields"):
            accumulator, (truth, arguments), _ = self.heads[0]
            is_plain = truth == (LABELS,) and all(path[0] == OUTPUT for path in arguments if path)
            if is_plain and not accumulator.custom:
                return accumulator.native, [path and path[1:] for path in arguments]
        return self._update

    def _keys(self, step: tuple[Any, ...]) -> keys.Keys | None:
        by = self.extras.by
        if not isinstance(by, keys.Keys):
            return by and keys.read({name: follow((FEATURES, name), step) for name in by})  # type: ignore[return-value]
        first, self._seen = self._seen, self._seen + tables.row_count(step[FEATURES])
        return by.take(slice(first, self._seen))

    def _update(self, *step: Any) -> None:
        by = self._keys(step)
        for accumulator, (truth, arguments), by_cells in self.heads:
            given: list[Any] = [path and follow(path, step) for path in (truth, *arguments)]
            own = by
            if by_cells:
                given = list(map(_cells, given))
                own = by and by.take(np.arange(by.rows).repeat(np.size(given[0]) // by.rows))
            given.insert(-1, own)
            accumulator.update(*given)

    def _defaults(self, step: tuple[Any, ...]) -> tuple[Specs, set[str]]:
        labels = follow(selection.labels_path(None, step[LABELS]), step)
        paths = selection.prediction_paths(None, step[OUTPUT], self._stated)
        outputs = {kind: follow(path, step) for kind, path in paths.items()}
        if None in outputs:
            outputs = {selection.unnamed_kind(None, outputs[None], False): outputs[None]}
        task_type = self.model.task_type or ("classif" if self.classes else None)
        metrics, by_cells = default_metrics(
            labels if self._labels is None else self._labels, outputs, task_type
        )
        return as_specs(metrics), by_cells
