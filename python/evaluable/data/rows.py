"""Turns a batch of any layout into what the core reads: vectors and matrices with a row each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data.columns import Column, numbers_of
from evaluable.data.layout import (
    IGNORED,
    KINDS,
    NO_SHARES,
    Demands,
    Layout,
    classes_along,
    decide,
    misfit,
    spread,
    squeezed,
    without,
)


class Rows(NamedTuple):
    """A batch with a row for each cell.

    Attributes:
        others: The four kinds of prediction, the weights and the queries.
        keys: The columns to slice or resample by.
        shares: Soft labels, whose largest share is then the class in `truth`.
        is_of_cells: Whether a sample has become several rows.
    """

    truth: Column
    others: list[Column | None]
    keys: list[Column]
    shares: NDArray[Any] | None
    layout: Layout
    is_of_cells: bool


def as_rows(
    batch: tuple[Column, Sequence[Any], Sequence[Column], Sequence[str]],
    known: tuple[str | None, int | None],
    demanded: Mapping[str, Any],
    labels: tuple[list[Any], Any],
) -> Rows:
    """Returns the rows of a batch, in the layout that `decide` finds for it.

    Args:
        batch: The truth, the `others` and the `keys` of `Rows`, and the names of the first seven.
        known: The `Layout` so far.
        demanded: The fields of `Demands`.
        labels: The declared classes, and the positive one.
    """
    (truth, others, keys, names), demands = batch, Demands(**demanded)
    predictions = {kind: it for kind, it in zip(KINDS, others, strict=False) if it is not None}
    layout = decide(truth, predictions, others[4], Layout(*known), demands, labels[0])
    values, axis = numbers_of(truth), layout.class_axis
    has_columns = layout.truth not in ("classes", "cells") and values.ndim > 1 and axis is not None
    cells = without(values.shape, axis or 0) if has_columns else values.shape

    def flat(column: Any, name: str) -> Any:
        return _like(column, spread(numbers_of(column), cells, name).reshape(-1))

    def predicted(column: Any, name: str) -> Any:
        return _like(column, _prediction_rows(numbers_of(column), cells, axis, name))

    readers = [predicted] * 4 + [flat] * 2
    given = zip(readers, others, names[1:], strict=True)
    rows = [None if column is None else read(column, name) for read, column, name in given]
    truth, shares = predicted(truth, names[0]), None
    if layout.truth in ("one_hot", "soft"):
        if isinstance(truth, Coded):
            raise ValueError(f"with layout={layout.truth!r} the truth must hold numbers, not text")
        reader = _OneHot(labels, demands.ignored, rows[4], is_soft=layout.truth == "soft")
        shares = truth if reader.is_soft else None
        truth = reader.labels_of(truth, names[0])
        if isinstance(rows[0], np.ndarray) and rows[0].shape[1:] > (1,):
            rows[0] = reader.labels_of(rows[0], names[1])
    keys = [flat(column, "by") for column in keys]
    return Rows(truth, rows, keys, shares, layout, len(truth) != len(values))


def _like(column: Any, array: NDArray[Any]) -> Column:
    return column.with_codes(array) if isinstance(column, Coded) else array


def _prediction_rows(
    array: NDArray[Any], cells: tuple[int, ...], axis: int | None, name: str
) -> NDArray[Any]:
    """Returns a row for each cell, with a column for each class if the array has those."""
    if array.ndim <= 2 and len(cells) == 1 and axis in (None, 1, -1):
        return array
    if squeezed(array.shape) == squeezed(cells):
        return array.reshape(-1)
    axis = -1 if axis is None and array.ndim == 2 and squeezed(cells) == cells[:1] else axis
    if axis is None or squeezed(without(array.shape, axis)) != squeezed(cells):
        raise misfit(name, array.shape, cells, "" if axis is None else f" with class_axis={axis}")
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


class _OneHot:
    """Turns the one-hot rows or the shares of one batch into labels."""

    def __init__(
        self, labels: tuple[list[Any], Any], ignored: Any, weights: Any, is_soft: bool
    ) -> None:
        self.classes, self.positive = labels
        self.ignored, self.is_soft = ignored, is_soft
        self.counts = np.bool_(True) if weights is None else numbers_of(weights) != 0

    def labels_of(self, shares: NDArray[Any], name: str) -> Column:
        if shares.size == len(shares):
            shares = self._both_columns(shares.reshape(-1))
        classes = self.classes or list(range(shares.shape[1]))
        if len(classes) != shares.shape[1]:
            raise ValueError(
                f"{name} has {shares.shape[1]} columns but classes names {len(classes)}"
            )
        codes, are_whole = classes_along(shares, -1, self.ignored)
        is_bad = (codes == NO_SHARES if self.is_soft else ~are_whole) & self.counts
        if is_bad.any():
            expected = "shares from 0 to 1 that sum to 1" if self.is_soft else "a one-hot row"
            raise RowError(
                name,
                int(is_bad.argmax()),
                f"expected {expected}, as layout= or the first batch said; for several labels in a "
                "row pass layout='multilabel', and for shares of classes layout='soft'. Give a row "
                "of zeros the weight 0, and divide rounded shares by their sum",
            )
        self.counts = self.counts & (codes != IGNORED)
        if self.ignored is not None:
            classes = list(dict.fromkeys([*classes, self.ignored]))
            codes[codes == IGNORED] = classes.index(self.ignored)
        return Coded(codes, classes, name) if self.classes or self.ignored is not None else codes

    def _both_columns(self, shares: NDArray[Any]) -> NDArray[Any]:
        """From the share of the positive class alone."""
        others = np.where(shares == self.ignored, shares, 1 - shares.astype(np.float64))
        positive = 1 if self.positive is None else self.positive
        is_first = (self.classes or [0])[0] == positive
        return np.column_stack([shares, others] if is_first else [others, shares])
