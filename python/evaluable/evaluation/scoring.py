"""The metrics of one call of `evaluate`, in an accumulator for each thing that they read."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable.data import keys, tables
from evaluable.data.columns import as_column, numbers_of
from evaluable.data.layout import KINDS, Demands, Layout, LayoutName, decide_for_all_rows
from evaluable.evaluation import selection
from evaluable.evaluation.batches import LabelKeys
from evaluable.evaluation.metric_spec import MetricSpec, Specs, as_specs
from evaluable.evaluation.model_adapter import ModelAdapter
from evaluable.evaluation.selection import FEATURES, LABELS, OUTPUT, Selection, follow
from evaluable.evaluation.token_alignment import Alignment, Tokens
from evaluable.metrics.defaults import defaults_for_batch
from evaluable.metrics.measure import Measure, msr
from evaluable.metrics.stream import Stream

if TYPE_CHECKING:
    import pandas


class Extras(NamedTuple):
    """What is wanted beside the values.

    Attributes:
        by: The names of features to slice by, or the columns for all rows.
        ci: Whether there are intervals. The rest is as for `Evaluator`.
    """

    by: list[Any] | keys.Keys | None = None
    ci: bool = False
    n_resamples: int | None = None
    confidence: float = 0.95
    seed: int | None = None


class Reading(NamedTuple):
    """How the labels and the outputs are to be read. The fields are those of `Evaluator`.

    Attributes:
        output: The kind of each output by its key, and of a bare output under `None`.
    """

    output: Mapping[Any, str]
    classes: list[Any] | None = None
    positive: Any = None
    ignore: Any = None
    layout: LayoutName | None = None
    class_axis: int | None = None
    shift_labels: bool | None = None
    label_key: Any = None
    feature_key: Any = None

    def label_keys(self, specs: Specs | None) -> LabelKeys:
        keys = (spec.label_key for spec, _ in specs or ())
        return LabelKeys(self.label_key, [key for key in keys if key is not None])


class Head(NamedTuple):
    accumulator: Stream
    reads: Selection


class Scoring:
    """What to compute is settled by the first batch, which shows what the model gives.

    Attributes:
        predict: The model, giving what the metrics read.
        predict_all: For a classifier that has more to give, the model giving all of it.
        bare_kind: What an output that is one array is called.
        tokens: What lines up the labels of texts with the outputs.
    """

    def __init__(
        self,
        model: ModelAdapter,
        specs: Specs | None,
        reading: Reading,
        labels: Any,
        extras: Extras,
    ) -> None:
        """`labels` are those of all rows, if known."""
        self.model, self.classes, self.extras, self._seen = model, reading.classes, extras, 0
        self.ids, self.has_defaults = [measure.id for _, measure in specs or ()], specs is None
        self._specs, self._labels, self.heads = specs, labels, list[Head]()
        self._reading, self.label_keys = reading, reading.label_keys(specs)
        self._stated = {None: "response", **reading.output} if model.task_type else reading.output
        self.bare_kind = self._stated.get(None, "response")
        self._positive = model.positive if reading.positive is None else reading.positive
        given = (reading.ignore, *(measure.ignored for _, measure in specs or ()))
        ignored = [label for label in given if label is not None]
        reads_classes = not (specs and all(measure.reads_values for _, measure in specs))
        if self.classes is None and model.has_classes and reads_classes:
            self.classes = model.classes_with(labels, ignored)
        wanted = set(KINDS)
        if specs is not None:
            wanted = {
                selection.KIND_OF_KEY.get(s.prediction_key) or m.prediction_kind for s, m in specs
            }
        self.predict = model.function(wanted, self.classes)
        self.predict_all: Callable[..., Any] | None = None
        if model.task_type == "classif" and wanted != set(KINDS):
            self.predict_all = lambda features: model.function(KINDS, self.classes)(features)
        module = model.runner.inner if model.runner else None
        padding = next(iter(ignored), None)
        self.tokens = Tokens(module, reading.shift_labels, padding, reading.feature_key)
        self._alignments: list[Alignment] = []

    @property
    def rows(self) -> int:
        """The most rows that any metric has counted."""
        return max((head.accumulator.rows for head in self.heads), default=0)

    @property
    def version(self) -> int:
        """A number that changes whenever a result may have."""
        return sum(head.accumulator.rows for head in self.heads)

    def result(self, with_ends: bool = False) -> tuple[dict[str, Any], dict[str, str]]:
        """The values, perhaps with any intervals, and the reason for each that is undefined."""
        values, reasons = dict.fromkeys(self.ids, math.nan), dict[str, str]()
        for head in self.heads:
            if with_ends:
                found, why = head.accumulator.values_with_ends(self.extras.confidence)
            else:
                found, why = head.accumulator.values_and_reasons()
            values |= found
            reasons |= why
        return values, reasons

    def slices(self) -> tuple["pandas.DataFrame", list[str]]:
        """Their table, and what is undefined in it."""
        import pandas

        confidence = self.extras.confidence if self.extras.ci else None
        found = [head.accumulator.slice_values(confidence) for head in self.heads]
        if not found:
            raise ValueError("slices need metrics")
        frames = [each.frame() for each in found]
        joined = pandas.concat([frame.drop(columns="rows") for frame in frames], axis=1)
        counts = [frame["rows"] for frame in frames]
        joined.insert(0, "rows", pandas.concat(counts, axis=1).max(axis=1).astype(np.int64))
        joined = keys.in_order(joined)
        if self.extras.ci:
            joined.attrs["methods"] = {id: m for each in found for id, m in each.methods.items()}
        return joined, [line for each in found for line in each.problems()]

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
        groups: dict[Any, list[Measure]] = {}
        specs = self._defaults(step) if self._specs is None else self._specs
        self.ids = [measure.id for _, measure in specs]
        is_resampled = self.extras.ci
        settled: dict[Any, Alignment] = {}
        for spec, measure in specs:
            reads = selection.select(
                spec, step, self._stated, self.model.is_estimator, is_resampled
            )
            source = reads, self._stated_layout(spec)
            if source not in settled:
                settled[source] = self._alignment(step, *source)
            alignment = settled[source]
            if self._has_padding(measure, alignment, follow(reads.truth, step)):
                measure = measure.ignoring(self.tokens.padding)
            classes = self.classes if spec.classes is None else spec.classes
            positive = self._positive if spec.positive is None else spec.positive
            labels = None if classes is None else tuple(classes), positive
            groups.setdefault((source, labels, measure.ignored), []).append(measure)
        has_shift = [
            it.is_shifted for (reads, _), it in settled.items() if reads.truth[0] == LABELS
        ]
        if self._reading.shift_labels and has_shift and not any(has_shift):
            raise ValueError("shift_labels=True needs labels with a row of tokens for each text")
        self._alignments = [settled[source] for source, *_ in groups]
        self.heads = [
            self._head(step, measures, labels, reads, stated, settled[reads, stated])
            for ((reads, stated), labels, _), measures in groups.items()
        ]
        if len(self.heads) == 1 and not self.extras.by and not hasattr(step[OUTPUT], "_fields"):
            accumulator, (truth, arguments) = self.heads[0]
            is_plain = truth == (LABELS,) and all(path[0] == OUTPUT for path in arguments if path)
            if is_plain and not (accumulator.custom or self._alignments[0].is_needed):
                return accumulator.native, [path and path[1:] for path in arguments]
        return self._update

    def _head(
        self,
        step: tuple[Any, ...],
        measures: list[Measure],
        labels: tuple[Any, Any],
        reads: Selection,
        stated: Layout,
        alignment: Alignment,
    ) -> Head:
        def stream(layout: Layout) -> Stream:
            shared: dict[str, Any] = {"layout": layout.truth, "class_axis": layout.class_axis}
            shared |= {"n_resamples": self.extras.n_resamples, "seed": self.extras.seed}
            shared |= {"ci": self.extras.ci, "ignore": self._reading.ignore}
            return Stream(measures, *labels, **shared)

        stated = self._with_class_axis(stated, alignment)
        accumulator = stream(stated)
        if self._labels is None or alignment.is_by_token or reads.truth[0] != LABELS:
            return Head(accumulator, reads)
        # All labels are known, so they are read as a function of `ev.metrics` would read them.
        paths = zip(selection.ARGUMENTS, reads.arguments, strict=True)
        given = {name: follow(path, step) for name, path in paths if path}
        demands = Demands(**accumulator.native.demands)
        layout = decide_for_all_rows(self._labels, given, stated, demands, labels[0])
        return Head(accumulator if layout is None else stream(layout), reads)

    def _alignment(self, step: tuple[Any, ...], reads: Selection, stated: Layout) -> Alignment:
        if reads.truth[0] != LABELS or (self.model.is_estimator and not self._reading.shift_labels):
            return Alignment()
        predictions = [follow(path, step) for path in reads.arguments[: len(KINDS)] if path]
        return self.tokens.settle(step, follow(reads.truth, step), predictions, stated)

    @property
    def _is_hugging_face(self) -> bool:
        return self.model.runner is not None and self.model.runner.is_hugging_face

    def _has_padding(self, measure: Measure, alignment: Alignment, truth: Any) -> bool:
        """Whether a measure leaves out padding unasked, as the model's own loss does."""
        is_language = alignment.is_shifted or self._is_hugging_face
        if not (alignment.is_masked or (is_language and not measure.reads_values)):
            return False
        labels = as_column(truth, "y")
        if not isinstance(labels, np.ndarray) or measure.ignored is not None:
            return False
        # A multilabel truth has no padding.
        return alignment.is_by_token is not None or bool((labels == self.tokens.padding).any())

    def _stated_layout(self, spec: MetricSpec | None) -> Layout:
        """As far as the spec, the evaluator or the model states it."""
        truth: str | None = (spec and spec.layout) or self._reading.layout
        if truth is None and self.model.is_multilabel:
            truth = "multilabel"
        axis = (
            self._reading.class_axis if spec is None or spec.class_axis is None else spec.class_axis
        )
        return Layout(truth, axis)

    def _with_class_axis(self, stated: Layout, alignment: Alignment) -> Layout:
        """A language model's classes are last, even if there are as many as tokens."""
        if stated.class_axis is None and (alignment.is_shifted or self._is_hugging_face):
            return stated._replace(class_axis=alignment.class_axis)
        return stated

    def _keys(self, step: tuple[Any, ...]) -> keys.Keys | None:
        by = self.extras.by
        if not isinstance(by, keys.Keys):
            return by and keys.read({name: follow((FEATURES, name), step) for name in by})  # type: ignore[return-value]
        first, self._seen = self._seen, self._seen + tables.row_count(step[FEATURES])
        return by.take(slice(first, self._seen))

    def _update(self, *step: Any) -> None:
        by = self._keys(step)
        for (accumulator, (truth, arguments)), alignment in zip(
            self.heads, self._alignments, strict=True
        ):
            given: list[Any] = [path and follow(path, step) for path in (truth, *arguments)]
            given = self.tokens.aligned(alignment, step[FEATURES], given)
            given.insert(-1, by)
            accumulator.update(*given)

    def _defaults(self, step: tuple[Any, ...]) -> Specs:
        labels_path = selection.labels_path(None, step[LABELS])
        paths = selection.prediction_paths(None, step[OUTPUT], self._stated)
        outputs = {kind: follow(path, step) for kind, path in paths.items()}
        if None in outputs:
            outputs = {selection.unnamed_kind(None, outputs[None], False): outputs[None]}
        reads = Selection(labels_path, tuple(paths[k] for k in (None, *KINDS) if k in paths))
        alignment = self._alignment(step, reads, self._stated_layout(None))
        stated = self._with_class_axis(self._stated_layout(None), alignment)
        labels, *predictions = self.tokens.aligned(
            alignment, step[FEATURES], [follow(labels_path, step), *map(outputs.get, KINDS)]
        )
        pairs = zip(KINDS, predictions, strict=True)
        given = {kind: as_column(it, kind) for kind, it in pairs if it is not None}
        truth = as_column(labels, "y")
        if self.model.task_type == "regr":
            stated = stated._replace(truth=stated.truth or "quantities")
        ignore = self._reading.ignore
        is_by_cell = max(numbers_of(it).ndim for it in given.values()) > max(
            2, numbers_of(truth).ndim
        )
        has_padding = alignment.is_masked or alignment.is_shifted or is_by_cell
        if ignore is None and has_padding and truth is numbers_of(truth):
            ignore = self.tokens.padding
        defaults, layout = defaults_for_batch(
            truth,
            given,
            stated,
            whole_truth=None if alignment.is_shifted else self._labels,
            classes=self.classes,
            positive=self._positive,
            ignore=ignore,
        )
        names = {"loss": defaults.loss} if defaults.loss else {}
        names |= {name: name for name in defaults.names}
        where: dict[str, Any] = {"layout": layout.truth, "class_axis": layout.class_axis}
        return as_specs(
            {id: MetricSpec(msr(name, ignore=ignore), **where) for id, name in names.items()}
        )
