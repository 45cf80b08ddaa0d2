"""Which columns are scored, and by which metrics."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evaluable._core import Coded
from evaluable.data.columns import Column, as_array
from evaluable.data.keys import INFERRED, Key, Keys
from evaluable.data.roles import FEW_CLASSES
from evaluable.files import values
from evaluable.files.pieces import BadRow, Batch, Dialect, Wanted
from evaluable.metrics.measure import Measure, as_measures
from evaluable.metrics.signature import KINDS
from evaluable.metrics.stream import Stream

_NO_AND_YES = (("false", "true"), ("no", "yes"), ("neg", "pos"), ("negative", "positive"))


@dataclass(frozen=True)
class Request:
    """`columns` has the names for each keyword of `Accumulator.update`."""

    columns: dict[str, list[str]]
    measures: list[Measure] | None
    classes: list[Any] | None
    positive: Any
    dialect: Dialect
    n_resamples: int | None

    def wanted(self, supplied: Iterable[str]) -> Wanted:
        """Of a file whose folders supply some columns."""
        names = dict.fromkeys(name for names in self.columns.values() for name in names)
        optional = [name for name in supplied if name in names]
        keys = [*self.columns.get("by", ()), *self.columns.get("query", ())]
        return Wanted([name for name in names if name not in optional], optional, keys)

    @cached_property
    def _named_labels(self) -> tuple[list[Any], frozenset[str]]:
        """The classes and then the positive one as files hold them, and their set if text."""
        keys = [values.key_of(label) for label in [*(self.classes or ()), self.positive]]
        named = [key for key in keys if key is not None]
        if all(isinstance(key, int) or key in ("true", "false") for key in named):
            return [
                int(key == "true") if isinstance(key, str) else key for key in keys
            ], frozenset()
        return [key if key is None else str(key) for key in keys], frozenset(map(str, named))

    def accumulator(self, seed: int) -> Stream:
        *classes, positive = self._named_labels[0]
        return Stream(
            self.measures or (), classes or None, positive, n_resamples=self.n_resamples, seed=seed
        )

    def _column(self, role: str, name: str, batch: Batch) -> Column:
        column, of_values = (
            batch.columns[name],
            self.measures and all(m.reads_values for m in self.measures),
        )
        if role in ("by", "query"):
            return (values.keys if role == "by" else values.queries)(column, name)
        if role in ("y_true", "response") and len(self.columns[role]) == 1 and not of_values:
            return values.labels(column, name, batch.dialect, self._named_labels[1])
        return values.numbers(column, name, batch.dialect)

    def arguments(self, batch: Batch) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for role, names in self.columns.items():
            columns: list[Any] = [self._column(role, name, batch) for name in names]
            if role == "by":
                found[role] = Keys(
                    Key(name, INFERRED, each) for name, each in zip(names, columns, strict=True)
                )
            else:
                found[role] = (
                    columns[0] if len(columns) == 1 else np.vstack([each.T for each in columns]).T
                )
        return found

    def update(self, stream: Stream, batch: Batch) -> None:
        arguments = self.arguments(batch)
        try:
            stream.update(**arguments)
        except ValueError as error:
            if not (found := re.fullmatch(r"(\w+), row (\d+): (.*)", str(error), re.DOTALL)):
                raise
            hint = ", or for quantities pass metrics=" * ("is not a class label" in found[3])
            raise BadRow(
                int(found[2]), ", ".join(self.columns[found[1]]), found[3] + hint
            ) from None

    def settled(self, first: Batch) -> "Request":
        """With the metrics and classes that follow from the first rows, where none were given."""
        given, request = self.arguments(first), self
        kind = next((kind for kind in KINDS[1:] if kind in given), None)
        if (
            kind
            and self.classes is None
            and len(self.columns[kind]) > 1
            and len(self.columns["y_true"]) == 1
        ):
            request = replace(request, classes=_classes_named(self.columns[kind], given["y_true"]))
        return replace(
            request,
            measures=as_measures(_default_metrics(given))
            if self.measures is None
            else self.measures,
        )


def _classes_named(columns: Sequence[str], truth: Column) -> list[Any] | None:
    """The classes that columns such as `p_cat` and `p_dog`, or `p1` to `p3`, are named for."""
    before, after = (
        os.path.commonprefix([name[::step] for name in columns])[::step]  # noqa: RUF071
        for step in (1, -1)
    )

    def cut(start: int, end: int) -> list[str]:
        return [name[start : len(name) - end] for name in columns]

    cuts = [cut(start, end) for end in range(len(after) + 1) for start in range(len(before) + 1)]
    if not isinstance(truth, Coded):
        for words in ([each.lower() for each in names] for names in cuts):
            if all(map(re.compile(r"-?\d+(\.0)?").fullmatch, words)):
                return [int(word.removesuffix(".0")) for word in words]
            for pair in (each for each in _NO_AND_YES if sorted(words) == list(each)):
                return list(map(pair.index, words))
        return None
    for names in cuts:
        if set(truth.labels) <= set(names):
            return names
    raise ValueError(
        f"the names {list(columns)} do not say which class each is for; pass classes= in their "
        "order"
    )


def _default_metrics(given: dict[str, Any]) -> list[str]:
    kind, truth = next((kind for kind in KINDS[1:] if kind in given), "response"), given["y_true"]
    if "query" in given:
        return ["ndcg", "mrr"]
    if kind not in given:
        return ["mean"]
    is_wide = isinstance(truth, np.ndarray) and truth.shape[1:] > (1,)
    if kind == "response":
        both = [each for each in (truth, given[kind]) if not isinstance(each, Coded)]
        if any((np.nan_to_num(each.astype(np.float64)) % 1).any() for each in both):
            return ["rmse", "mae", "r2"]
        if both and (count := len(np.unique(as_array(truth)))) > FEW_CLASSES:
            raise ValueError(
                f"the truth holds {count} distinct whole numbers, which could be classes or "
                "quantities; pass metrics="
            )
        return ["accuracy", "f1_macro"]
    if kind == "score":
        return ["roc_auc", "average_precision"]
    if is_wide:
        return ["accuracy", "f1_micro", "roc_auc"]
    if np.shape(given[kind])[1:] > (2,):
        return ["accuracy", "f1_macro", "log_loss"]
    return (
        ["accuracy", "roc_auc", "average_precision", "log_loss"]
        if np.ndim(given[kind]) == 1
        else ["accuracy", "roc_auc", "log_loss"]
    )
