"""Holds the metrics of one evaluation. Metrics that read the same inputs share an accumulator."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable.data import keys
from evaluable.data.columns import as_column, numbers_of
from evaluable.data.layout import KINDS, Demands, Layout, LayoutName, decide_for_all_rows
from evaluable.evaluation import selection
from evaluable.evaluation.batches import LabelKeys
from evaluable.evaluation.metric_spec import MetricSpec, Specs, as_specs
from evaluable.evaluation.model_adapter import ModelAdapter
from evaluable.evaluation.selection import FEATURES, LABELS, OUTPUT, Selection, value_at
from evaluable.evaluation.slicer import Slicer
from evaluable.evaluation.token_alignment import Alignment, TokenAligner
from evaluable.metrics.defaults import defaults_for_batch
from evaluable.metrics.gaps import Reference, add_gaps
from evaluable.metrics.measure import Measure, msr
from evaluable.metrics.slices import Slices, flat_table
from evaluable.metrics.stream import Stream

if TYPE_CHECKING:
    import pandas


# The digests of stored scores include the module, name and fields of `Extras` and `Reading`.
class Extras(NamedTuple):
    """What to compute besides the value of each metric.

    Attributes:
        by: Gives the slice keys of each batch.
        ci: Whether to compute confidence intervals. The other fields are as for `Evaluator`.
    """

    by: Slicer | None = None
    ci: bool = False
    n_resamples: int | None = None
    confidence: float = 0.95
    seed: int | None = None


class Reading(NamedTuple):
    """How to read the labels and the outputs. The fields are the arguments of `Evaluator`.

    Attributes:
        output: The kind of each output by its key. A single, unnamed output has the key `None`.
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


class MetricGroup(NamedTuple):
    """The accumulators of the metrics that read the same inputs, and where those inputs are.

    There is an accumulator for each slicing, or one if there is none. Each sees all rows.
    """

    accumulators: list[Stream]
    reads: Selection

    @property
    def accumulator(self) -> Stream:
        """The accumulator that gives the values of all rows."""
        return self.accumulators[0]


class _GroupKey(NamedTuple):
    """What metrics must have in common to share an accumulator."""

    reads: Selection
    layout: Layout
    classes: tuple[Any, ...] | None
    positive: Any
    ignored: Any


def _side_by_side(found: list[Slices]) -> "pandas.DataFrame":
    """Returns one table with the metrics of several groups, which were sliced alike."""
    import pandas

    frames = [each.frame() for each in found]
    joined = pandas.concat([frame.drop(columns="rows") for frame in frames], axis=1)
    counts = [frame["rows"] for frame in frames]
    joined.insert(0, "rows", pandas.concat(counts, axis=1).max(axis=1).astype(np.int64))
    joined = keys.in_order(joined)
    if methods := {id: method for each in found for id, method in each.methods.items()}:
        joined.attrs["methods"] = methods
    return joined


class Scoring:
    """The metrics of one evaluation. They are set up by `prepare`, from the first batch.

    Args:
        model: The model to score.
        specs: The metrics, or `None` for the defaults.
        reading: How to read the labels and the outputs.
        labels: The labels of all rows, or `None` if they arrive in batches.
        extras: The slices and intervals to compute.

    Attributes:
        ids: The keys of the metrics in the result.
        groups: The accumulators. The list is empty before the first batch.
        predict: A function that computes the outputs that the metrics read.
        predict_all: A function that computes all of a classifier's outputs, or `None` if
            `predict` already does.
        bare_kind: The kind of a single, unnamed output.
        aligner: Lines up the labels of texts with the outputs.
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
        measures = [measure for _, measure in specs or ()]
        self.model = model
        self.extras = extras
        self.ids = [measure.id for measure in measures]
        self.uses_defaults = specs is None
        self.groups: list[MetricGroup] = []
        self.label_keys = reading.label_keys(specs)
        self._specs = specs
        self._labels = labels
        self._reading = reading
        self._alignments: list[Alignment] = []
        self._stated_kinds = (
            {None: "response", **reading.output} if model.task_type else reading.output
        )
        self.bare_kind = self._stated_kinds.get(None, "response")
        self._positive = model.positive if reading.positive is None else reading.positive

        ignored = [reading.ignore, *(measure.ignored for measure in measures)]
        ignored = [label for label in ignored if label is not None]
        reads_only_values = bool(measures) and all(measure.reads_values for measure in measures)
        self.classes = reading.classes
        if self.classes is None and model.has_classes and not reads_only_values:
            self.classes = model.classes_with(labels, ignored)

        wanted = set(KINDS)
        if specs is not None:
            wanted = {
                selection.KIND_OF_KEY.get(spec.prediction_key) or measure.prediction_kind
                for spec, measure in specs
            }
        self.predict = model.predict_function(wanted, self.classes)
        self.predict_all: Callable[..., Any] | None = None
        if model.task_type == "classif" and wanted != set(KINDS):
            self.predict_all = model.predict_function(KINDS, self.classes)

        module = model.runner.inner if model.runner else None
        padding = ignored[0] if ignored else None
        self.aligner = TokenAligner(module, reading.shift_labels, padding, reading.feature_key)

    @property
    def rows(self) -> int:
        """The largest number of rows that any metric has counted."""
        return max((group.accumulator.rows for group in self.groups), default=0)

    @property
    def version(self) -> int:
        """A number that changes whenever a result may have changed."""
        return sum(group.accumulator.rows for group in self.groups)

    def result(self, with_intervals: bool = False) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the value of each metric, and the reason for each value that is undefined."""
        values = dict.fromkeys(self.ids, math.nan)
        reasons: dict[str, str] = {}
        for group in self.groups:
            if with_intervals:
                found, why = group.accumulator.values_with_ends(self.extras.confidence)
            else:
                found, why = group.accumulator.values_and_reasons()
            values |= found
            reasons |= why
        return values, reasons

    def slices(self, reference: Reference | None = None) -> tuple["pandas.DataFrame", list[str]]:
        """Returns the table of slices, and a message for each kind of undefined value in it."""
        if not self.groups:
            raise ValueError("slices need metrics; pass at least one, or leave out by= and slices=")
        confidence = self.extras.confidence if self.extras.ci else None
        by_group = [
            [accumulator.slice_values(confidence) for accumulator in group.accumulators]
            for group in self.groups
        ]
        for slicings in by_group:
            add_gaps(slicings, reference)
        by_slicing = list(map(list, zip(*by_group, strict=True)))
        frames = list(map(_side_by_side, by_slicing))
        problems = [line for found in by_slicing for each in found for line in each.problems()]
        is_flat = self.extras.by is not None and self.extras.by.is_flat
        return flat_table(frames) if is_flat else frames[0], problems

    def merge(self, groups: list[MetricGroup], ids: list[str]) -> None:
        """Merges in the metrics' states from another shard of the data."""
        if not self.groups:
            self.groups = groups
            self.ids = ids or self.ids
        elif groups:
            if ids != self.ids or len(groups) != len(self.groups):
                raise ValueError(
                    f"the shards have different metrics, {self.ids} and {ids}; "
                    "name them with metrics="
                )
            for mine, theirs in zip(self.groups, groups, strict=True):
                for total, part in zip(mine.accumulators, theirs.accumulators, strict=True):
                    total.merge(part)

    def prepare(self, *step: Any) -> Any:
        """Sets up the accumulators from the first batch's `(features, labels, output)`.

        Returns:
            What the Rust loop gives each batch to (its `Sink`). In the usual case of one plain
            accumulator, that is the accumulator and the paths of its arguments in the output.
            Otherwise it is a Python function.
        """
        specs = self._default_specs(step) if self._specs is None else self._specs
        self.ids = [measure.id for _, measure in specs]
        alignments: dict[tuple[Selection, Layout], Alignment] = {}
        measures_by_key: dict[_GroupKey, list[Measure]] = {}
        for spec, measure in specs:
            reads = selection.select(
                spec, step, self._stated_kinds, self.model.is_estimator, self.extras.ci
            )
            layout = self._stated_layout(spec)
            if (reads, layout) not in alignments:
                alignments[reads, layout] = self._alignment(step, reads, layout)
            alignment = alignments[reads, layout]
            if self._should_ignore_padding(measure, alignment, value_at(reads.truth, step)):
                measure = measure.ignoring(self.aligner.padding)
            classes = self.classes if spec.classes is None else spec.classes
            positive = self._positive if spec.positive is None else spec.positive
            key = _GroupKey(
                reads,
                layout,
                None if classes is None else tuple(classes),
                positive,
                measure.ignored,
            )
            measures_by_key.setdefault(key, []).append(measure)

        shifts = [
            alignment.is_shifted
            for (reads, _), alignment in alignments.items()
            if reads.truth[0] == LABELS
        ]
        if self._reading.shift_labels and shifts and not any(shifts):
            raise ValueError("shift_labels=True needs labels with a row of tokens for each text")
        self._alignments = [alignments[key.reads, key.layout] for key in measures_by_key]
        self.groups = [
            self._new_group(step, key, measures, alignments[key.reads, key.layout])
            for key, measures in measures_by_key.items()
        ]

        if len(self.groups) == 1 and not self.extras.by and not hasattr(step[OUTPUT], "_fields"):
            (accumulator,), (truth, arguments) = self.groups[0]
            is_plain = truth == (LABELS,) and all(path[0] == OUTPUT for path in arguments if path)
            if is_plain and not (accumulator.custom or self._alignments[0].is_needed):
                return accumulator.native, [path and path[1:] for path in arguments]
        return self._update

    def _new_group(
        self, step: tuple[Any, ...], key: _GroupKey, measures: list[Measure], alignment: Alignment
    ) -> MetricGroup:
        def new_stream(layout: Layout) -> Stream:
            options: dict[str, Any] = {
                "layout": layout.truth,
                "class_axis": layout.class_axis,
                "n_resamples": self.extras.n_resamples,
                "seed": self.extras.seed,
                "ci": self.extras.ci,
                "ignore": self._reading.ignore,
            }
            return Stream(measures, key.classes, key.positive, **options)

        reads = key.reads
        stated = self._with_class_axis(key.layout, alignment)
        layout = stated
        if self._labels is not None and not alignment.is_by_token and reads.truth[0] == LABELS:
            # All labels are known, so they are read as a function of `ev.metrics` would read them.
            paths = zip(selection.ARGUMENTS, reads.arguments, strict=True)
            given = {name: value_at(path, step) for name, path in paths if path}
            demands = Demands(**new_stream(stated).native.demands)
            decided = decide_for_all_rows(self._labels, given, stated, demands, key.classes)
            layout = stated if decided is None else decided
        count = self.extras.by.count if self.extras.by else 1
        return MetricGroup([new_stream(layout) for _ in range(count)], reads)

    def _alignment(self, step: tuple[Any, ...], reads: Selection, stated: Layout) -> Alignment:
        if reads.truth[0] != LABELS or (self.model.is_estimator and not self._reading.shift_labels):
            return Alignment()
        predictions = [value_at(path, step) for path in reads.arguments[: len(KINDS)] if path]
        return self.aligner.find_alignment(step, value_at(reads.truth, step), predictions, stated)

    @property
    def _is_hugging_face(self) -> bool:
        return self.model.runner is not None and self.model.runner.is_hugging_face

    def _should_ignore_padding(self, measure: Measure, alignment: Alignment, truth: Any) -> bool:
        """Returns whether to leave out padding without being asked, as the model's loss does."""
        is_language = alignment.is_shifted or self._is_hugging_face
        if not (alignment.is_masked or (is_language and not measure.reads_values)):
            return False
        labels = as_column(truth, "y")
        if not isinstance(labels, np.ndarray) or measure.ignored is not None:
            return False
        # A multilabel truth has no padding.
        return alignment.is_by_token is not None or bool((labels == self.aligner.padding).any())

    def _stated_layout(self, spec: MetricSpec | None) -> Layout:
        """Returns the layout as far as the spec, the evaluator or the model states it."""
        truth: str | None = (spec and spec.layout) or self._reading.layout
        if truth is None and self.model.is_multilabel:
            truth = "multilabel"
        if spec is None or spec.class_axis is None:
            return Layout(truth, self._reading.class_axis)
        return Layout(truth, spec.class_axis)

    def _with_class_axis(self, stated: Layout, alignment: Alignment) -> Layout:
        """Returns the layout with a language model's class axis filled in.

        The axis is then known even if there are as many classes as tokens.
        """
        if stated.class_axis is None and (alignment.is_shifted or self._is_hugging_face):
            return stated._replace(class_axis=alignment.class_axis)
        return stated

    def _update(self, *step: Any) -> None:
        slicer = self.extras.by
        slicings = slicer.keys_of_next(step[FEATURES]) if slicer else [None]
        for (accumulators, reads), alignment in zip(self.groups, self._alignments, strict=True):
            truth, arguments = reads
            given: list[Any] = [path and value_at(path, step) for path in (truth, *arguments)]
            given = self.aligner.align(alignment, step[FEATURES], given)
            *columns, query = given
            for accumulator, by in zip(accumulators, slicings, strict=True):
                accumulator.update(*columns, by=by, query=query)  # type: ignore[misc]

    def _default_specs(self, step: tuple[Any, ...]) -> Specs:
        """Returns the default metrics for the labels and outputs of the first batch."""
        labels_path = selection.labels_path(None, step[LABELS])
        paths = selection.prediction_paths(None, step[OUTPUT], self._stated_kinds)
        outputs = {kind: value_at(path, step) for kind, path in paths.items()}
        if None in outputs:
            outputs = {selection.infer_kind(None, outputs[None], False): outputs[None]}
        reads = Selection(labels_path, tuple(paths[k] for k in (None, *KINDS) if k in paths))
        alignment = self._alignment(step, reads, self._stated_layout(None))
        stated = self._with_class_axis(self._stated_layout(None), alignment)
        labels, *predictions = self.aligner.align(
            alignment, step[FEATURES], [value_at(labels_path, step), *map(outputs.get, KINDS)]
        )
        pairs = zip(KINDS, predictions, strict=True)
        given = {kind: as_column(values, kind) for kind, values in pairs if values is not None}
        truth = as_column(labels, "y")
        if self.model.task_type == "regr":
            stated = stated._replace(truth=stated.truth or "quantities")
        ignore = self._reading.ignore
        prediction_axes = max(numbers_of(prediction).ndim for prediction in given.values())
        is_by_cell = prediction_axes > max(2, numbers_of(truth).ndim)
        has_padding = alignment.is_masked or alignment.is_shifted or is_by_cell
        is_numeric = truth is numbers_of(truth)
        if ignore is None and has_padding and is_numeric:
            ignore = self.aligner.padding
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
        layout_options: dict[str, Any] = {"layout": layout.truth, "class_axis": layout.class_axis}
        return as_specs(
            {
                id: MetricSpec(msr(name, ignore=ignore), **layout_options)
                for id, name in names.items()
            }
        )
