"""Says which columns are scored by which metrics, and turns a batch into their arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data.columns import Column
from evaluable.data.keys import Keys
from evaluable.data.layout import KINDS, Layout, LayoutName
from evaluable.data.slicing import Rule, Slicing, distinct_rules, keys_by_slicing
from evaluable.files import class_columns, labels, numeric, slice_keys
from evaluable.files.batches import Reading
from evaluable.files.filters import Condition, kept_rows
from evaluable.files.pieces import Batch, Dialect, Source, is_text
from evaluable.files.spellings import SpellingsByColumn
from evaluable.files.states import Scored
from evaluable.files.tallies import Tally
from evaluable.metrics.defaults import defaults_for_batch
from evaluable.metrics.measure import BuiltInMeasure, Measure, as_measures
from evaluable.metrics.stream import Stream


@dataclass(frozen=True)
class Request:
    """What the caller asked for. `settled` adds what follows from the first rows.

    Attributes that are not listed here are the keywords of `score_files`.

    Attributes:
        columns: The column names for each role. A role is a keyword of `Accumulator.update`.
        measures: The metrics, or `None` until the first rows have chosen the defaults.
        text: The columns of delimited files and of folders to read as text, exactly as written.
        slices: The names in each slicing of `slices=`, or `None` if that was not given.
        slicings: The parsed slicings of `by=` or `slices=`. `with_slicings` sets them.
        conditions: The conditions of `where=`.
        baseline: The baseline's column for each column of predictions, if there is a baseline.
        is_comparison: Whether it is for two models, whose differences always get intervals.
        is_settled: Whether this is the result of `settled`.
        has_text_truth: Whether the first file declares the truth to be text.
        ignores_word: Whether `ignore` is a word while the other true labels are numbers.
    """

    columns: dict[str, list[str]]
    measures: list[Measure] | None
    classes: list[Any] | None
    positive: Any
    dialect: Dialect
    ci: bool
    n_resamples: int | None
    text: frozenset[str] = frozenset()
    allow_duplicates: bool = False
    ignore: Any = None
    layout: LayoutName | None = None
    slices: list[list[str]] | None = None
    slicings: list[Slicing] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    baseline: dict[str, str] = field(default_factory=dict)
    is_comparison: bool = False
    is_settled: bool = False
    has_text_truth: bool = False
    ignores_word: bool = False

    @cached_property
    def _reads_values(self) -> bool:
        """Whether the truth holds quantities, and not classes, for every metric."""
        if not self.measures:
            return self.layout == "quantities"
        return all(each.reads_values for each in self.measures)

    def _holds_labels(self, role: str) -> bool:
        """Returns whether the role is one column of true or predicted classes."""
        is_one_column = len(self.columns.get(role, ())) == 1
        return role in ("y_true", "response") and is_one_column and not self._reads_values

    @property
    def label_columns(self) -> list[str]:
        own = [names[0] for role, names in self.columns.items() if self._holds_labels(role)]
        return own + [self.baseline[name] for name in own if name in self.baseline]

    @cached_property
    def key_columns(self) -> list[str]:
        """The columns whose text need not be numbers, other than those of labels."""
        sliced = [rule.column for rule in self.rules if not rule.reads_numbers]
        roles = [role for role in self.columns if role != "by"]
        scored = {name for role in roles for name in self.columns[role]}
        compared = [each.column for each in self.conditions if not each.reads_numbers]
        filtered = [name for name in compared if name not in scored]
        return [*sliced, *self.columns.get("query", ()), *filtered]

    @property
    def prediction_columns(self) -> list[str]:
        return [name for kind in self.kinds for name in self.columns[kind]]

    @property
    def slice_names(self) -> list[list[str]]:
        """The names in each slicing, as the caller gave them. It serves until they are parsed."""
        return self.slices or ([self.columns["by"]] if "by" in self.columns else [])

    @cached_property
    def rules(self) -> list[Rule]:
        """The distinct rules of the slicings, in the order of the keys that `arguments` gives."""
        return distinct_rules(self.slicings)

    def with_slicings(self, slicings: list[Slicing]) -> Request:
        """Returns a copy that has these slicings, and reads their columns."""
        names = list(dict.fromkeys(rule.column for rule in distinct_rules(slicings)))
        return replace(self, slicings=slicings, columns=self.columns | {"by": names})

    @property
    def kinds(self) -> list[str]:
        """The kinds of prediction that were given, such as "prob"."""
        return [kind for kind in KINDS if kind in self.columns]

    @cached_property
    def reading(self) -> Reading:
        """Which columns to read, and how."""
        names = [name for names in self.columns.values() for name in names]
        names += [*self.baseline.values(), *(condition.column for condition in self.conditions)]
        return Reading(
            names, self.key_columns, self.label_columns, self.dialect, self.text, self.classes
        )

    @cached_property
    def _stated(self) -> labels.StatedLabels:
        return labels.stated_labels(self.classes, self.positive, self.has_text_truth)

    @cached_property
    def _ignored(self) -> Any:
        """The ignored label, in the type in which the file's labels are read."""
        if self.ignores_word:
            return labels.IGNORED_WORD
        labels_are_text = bool(self._stated.texts) or (self.has_text_truth and self.classes is None)
        as_text = labels_are_text and not self._reads_values
        # The ignored label is converted just as a positive class would be.
        return labels.stated_labels(None, self.ignore, as_text).positive

    @property
    def stated_for_metrics(self) -> dict[str, Any]:
        """The keywords that say how to read the labels, in the type that the files have them."""
        return {
            "classes": self._stated.classes,
            "positive": self._stated.positive,
            "ignore": self._ignored,
            "layout": self.layout,
        }

    def new_stream(self, seed: int) -> Stream:
        """Returns an empty stream of the metrics. `seed` fixes its bootstrap resamples."""
        return Stream(
            self.measures or (),
            **self.stated_for_metrics,
            ci=self.ci,
            n_resamples=self.n_resamples,
            seed=seed if self.ci else None,
        )

    def new_scored(self, seed: int) -> Scored:
        """Returns an empty result, with a stream for each slicing."""
        streams = [self.new_stream(seed) for _ in range(max(len(self.slicings), 1))]
        # A slice for each value is the same slicing however it was asked for.
        slicings = [
            [str(replace(rule, keeps_values=False)) for rule in each] for each in self.slicings
        ]
        return Scored(streams, self.columns, slicings, is_flat=self.slices is not None)

    def _column(self, role: str, name: str, batch: Batch, spellings: SpellingsByColumn) -> Column:
        """Returns one column of the batch as keys, labels or numbers, as its role requires."""
        if role == "query":
            return labels.query_keys(batch, name, spellings[name])
        if self._holds_labels(role):
            return labels.class_labels(batch, name, self._stated, spellings[spellings.LABELS])
        column = numeric.numbers(batch.columns[name], name, batch.dialect)
        if column.shape[1:] > (1,) and len(self.columns[role]) > 1:
            raise ValueError(f"{name!r} holds a list in each row, so it must be the only column")
        return column

    def _without_ignored_word(self, batch: Batch) -> Batch:
        if not self.ignores_word:
            return batch
        truth = self.columns["y_true"][0]
        response = self.columns.get("response", [])
        response = response + [self.baseline[name] for name in response if name in self.baseline]
        return labels.with_word_as_number(self.ignore, batch, truth, response)

    def _argument(
        self, role: str, names: list[str], batch: Batch, spellings: SpellingsByColumn
    ) -> Any:
        if role == "by":
            return Keys(slice_keys.key_of(rule, batch, spellings) for rule in self.rules)
        columns: list[Any] = [self._column(role, name, batch, spellings) for name in names]
        return columns[0] if len(columns) == 1 else np.vstack([each.T for each in columns]).T

    def arguments(self, batch: Batch, spellings: SpellingsByColumn) -> dict[str, Any]:
        """Returns a batch as arguments of `Accumulator.update`, and records its `spellings`.

        "by" has a key for each of `rules`. With a baseline, "baseline" has its predictions by kind.
        Raises `RowError`, with the column's name, for a value that cannot be read.
        """
        batch = self._without_ignored_word(batch)
        found = {
            role: self._argument(role, names, batch, spellings)
            for role, names in self.columns.items()
        }
        if self.baseline:
            found["baseline"] = {
                kind: self._argument(
                    kind, [self.baseline[name] for name in self.columns[kind]], batch, spellings
                )
                for kind in self.kinds
            }
        for predictions in (found, found.get("baseline", {})):
            labels.require_same_spelling(found["y_true"], predictions.get("response"))
        return found

    @contextmanager
    def reading_of(self, batch: Batch, source: Source, tally: Tally) -> Iterator[dict[str, Any]]:
        """Gives the `arguments` of the rows that `where` keeps, which are empty if it keeps none.

        A `RowError` gets its row in the whole batch. The batch is counted once the context ends.
        """
        with kept_rows(self.conditions, batch, tally.matches) as kept:
            arguments = self.arguments(kept, tally.spellings) if kept.rows else {}
            if "by" in arguments:
                tally.numeric_keys.add(self.rules, arguments["by"], kept)
            yield arguments
        tally.rows += batch.rows
        tally.skipped += batch.skipped
        tally.options_used |= self.options_used(batch)
        for name in source.partition.keys() & self.key_columns:
            # Two folders such as v=1 and v=1.0 are meant to differ.
            tally.spellings[name].may_be_codes = True

    def update_all(self, streams: list[Stream], arguments: dict[str, Any]) -> None:
        """Adds a batch to the stream of each slicing."""
        by_slicing = keys_by_slicing(self.slicings, arguments["by"]) if self.slicings else [None]
        for stream, by in zip(streams, by_slicing, strict=True):
            self.update(stream, arguments | {"by": by})

    def update(self, stream: Stream, arguments: dict[str, Any]) -> None:
        """Adds a batch to the stream. A `RowError` names the file's column, not the role."""
        try:
            stream.update(**arguments)
        except RowError as error:
            problem = error.problem
            column = arguments.get(error.argument)
            is_label = self._holds_labels(error.argument) and isinstance(column, np.ndarray)
            if is_label and (np.nan_to_num(np.asarray(column)[error.row]) % 1).any():
                # A fractional label suggests that the task is regression.
                problem += ", or for quantities pass metrics="
            names = self.columns.get(error.argument, [error.argument])
            raise RowError(", ".join(names), error.row, problem) from None

    def options_used(self, batch: Batch) -> set[str]:
        """Returns the fields of `Dialect` that affect how this batch is read."""
        used = set(batch.options)
        for name, column in batch.columns.items():
            if name not in self.key_columns and is_text(column):
                used |= {"decimal", "thousands"}
        return used

    @property
    def needs_rows(self) -> bool:
        """Whether the first rows are needed, because `settled` may change or refuse something."""
        has_matrix = any(len(self.columns[role]) > 1 for role in ("y_true", *self.kinds))
        names_labels = any(it is not None for it in (self.classes, self.positive, self.ignore))
        is_open = self.measures is None or has_matrix or names_labels or len(self.kinds) > 1
        return is_open and not self.is_settled

    @property
    def looks_for_first_match(self) -> bool:
        """Whether it is settled by the first rows that `where` keeps, in a pass of its own."""
        return bool(self.conditions) and self.needs_rows

    def settled(self, first: Batch) -> Request:
        """Returns a copy with the metrics, classes and layout that follow from the first rows.

        Raises:
            ValueError: If the rows leave the classes open, or show that an argument has no effect.
        """
        # Neither slices nor a baseline have a say in this.
        own = {role: names for role, names in self.columns.items() if role != "by"}
        plain = replace(self, columns=own, baseline={}).settled_for_metrics(first)
        return replace(
            plain, columns=self.columns | plain.columns, baseline=self.baseline, is_settled=True
        )

    def settled_for_metrics(self, first: Batch) -> Request:
        """Does the work of `settled`, for a request that has neither slices nor a baseline."""
        request = self._with_type_of_truth(first)
        given = request.arguments(first, SpellingsByColumn())
        has_matrix = isinstance(given["y_true"], np.ndarray) and given["y_true"].shape[1:] > (1,)
        if has_matrix:
            request = replace(request, columns=self._paired_columns())
            given = request.arguments(first, SpellingsByColumn())
        elif self.classes is None and not self._reads_values:
            request = replace(request, classes=request.classes_of_columns(given))
        if self.measures is None:
            request = request.with_defaults(given)
        request.require_all_used()
        if has_matrix:
            # Pieces are scored independently, so they must all be told the first one's layout.
            stream = replace(request, ci=False, n_resamples=None).new_stream(0)
            request.update(stream, request.arguments(first, SpellingsByColumn()))
            request = replace(request, layout=stream.layout)
        if len(self.kinds) > 1:
            request.require_predictions_read(request.arguments(first, SpellingsByColumn()))
        return request

    def _with_type_of_truth(self, first: Batch) -> Request:
        """Returns a copy with `has_text_truth` and `ignores_word` as the first rows show them."""
        name, *others = self.columns["y_true"]
        ignore_is_word = bool(labels.stated_labels(None, self.ignore, has_text_truth=False).texts)
        may_be_numbers = ignore_is_word and not others and not self._stated.texts
        ignores_word = may_be_numbers and labels.has_numbers_beside(self.ignore, first, name)
        has_text_truth = first.is_typed_text(name) and not ignores_word
        return replace(self, has_text_truth=has_text_truth, ignores_word=ignores_word)

    def with_defaults(self, given: dict[str, Any]) -> Request:
        """Returns a copy with the default metrics for the arguments of the first batch."""
        columns = {role: given[role] for role in (*KINDS, "query") if role in given}
        if "response" in columns:
            columns["response"] = _as_integers(columns["response"])
        defaults, _ = defaults_for_batch(
            given["y_true"],
            columns,
            Layout(self.layout),
            classes=self._stated.classes,
            positive=self._stated.positive,
            ignore=self._ignored,
        )
        return replace(self, measures=as_measures(defaults.names))

    def _paired_columns(self) -> dict[str, list[str]]:
        """Returns the columns, reordered so that each label's truth and prediction line up."""
        columns = dict(self.columns)
        if any(len(columns[kind]) == 1 for kind in self.kinds):
            columns["y_true"] = class_columns.sorted_by_number(columns["y_true"])
        for kind in self.kinds:
            truth = columns["y_true"]
            names = columns[kind]
            if len(truth) == 1:
                columns[kind] = class_columns.sorted_by_number(names)
            elif len(names) > 1:
                columns[kind] = class_columns.in_order_of_truth(truth, names)
        if columns != self.columns and self.classes is not None:
            raise ValueError(
                "by their names, the columns of the truth and the predictions are in different "
                "orders; list both in the order of classes="
            )
        return columns

    def classes_of_columns(self, given: dict[str, Any]) -> list[Any] | None:
        """Returns the classes that the names of several columns of predictions give."""
        truth = given["y_true"]
        found = [
            class_columns.classes_of(self.columns[kind], kind, truth, given[kind], self._ignored)
            for kind in KINDS[1:]
            if len(self.columns.get(kind, ())) > 1
        ]
        if any(each != found[0] for each in found):
            raise ValueError(
                "the kinds of prediction do not name the same classes in the same order; "
                "list the columns of each in one order"
            )
        return found[0] if found else None

    def require_all_used(self) -> None:
        """Raises `ValueError` for an argument that none of the metrics could use."""
        if not self.measures:
            return
        inputs = {
            m.native.inputs if isinstance(m, BuiltInMeasure) else "any" for m in self.measures
        }
        unused = self.kinds if inputs == {"truth"} else []
        # Intervals resample whole queries, so they use the column whatever the metric.
        if (
            "query" in self.columns
            and "lists" not in inputs
            and not (self.ci or self.is_comparison)
        ):
            unused.append("query")
        if self._reads_values:
            stated = {"classes": self.classes, "positive": self.positive}
            unused += [name for name, value in stated.items() if value is not None]
        if unused:
            raise _unused_argument_error(unused[0])

    def require_predictions_read(self, given: dict[str, Any]) -> None:
        """Raises `ValueError` for a kind of prediction that no metric reads.

        Each kind is replaced by NaN in turn. If no metric refuses the NaN, none reads that kind.
        """
        given = {role: each for role, each in given.items() if role != "sample_weight"}
        plain = replace(self, ci=False, n_resamples=None)
        for kind in self.kinds:
            shape = len(given[kind]) if isinstance(given[kind], Coded) else given[kind].shape
            try:
                plain.new_stream(0).update(**given | {kind: np.full(shape, np.nan)})
            except ValueError:
                continue
            raise _unused_argument_error(kind)


def _unused_argument_error(argument: str) -> ValueError:
    return ValueError(f"no metric uses {argument}=; leave it out, or add a metric that does")


def _as_integers(column: Column) -> Column:
    """Returns a column of whole floats as integers, and any other column unchanged.

    Floats in a file need not be quantities: text has no types, and Spark writes labels as floats.
    """
    if isinstance(column, Coded) or column.dtype.kind != "f":
        return column
    with np.errstate(invalid="ignore"):
        whole = np.nan_to_num(column).astype(np.int64)
    return whole if ((whole == column) | np.isnan(column)).all() else column
