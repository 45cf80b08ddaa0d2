"""Reshapes a batch of any layout into what the core reads: one row for each prediction."""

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
    shape_error,
    spread,
    squeezed,
    without_axis,
)

# Positions in `Rows.others`.
_RESPONSE, _WEIGHTS = 0, len(KINDS)


class Rows(NamedTuple):
    """A batch with a row for each cell. A cell is a sample, or one of its pixels or tokens.

    Attributes:
        others: The response, prob, logits, score, weights and queries, or `None` where absent.
        keys: The columns to slice or resample by.
        shares: The soft labels, if there are any. `truth` then has the class with the largest
            share.
        is_of_cells: Whether each sample has become several rows.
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
    """Decides the layout of a batch, and reshapes the batch into rows. The core calls this.

    Args:
        batch: `(truth, others, keys, names)`. The first three are as in `Rows`, and `names` has the
            names of the truth and of each of `others`, for error messages.
        known: The fields of the `Layout` that was stated, or decided for an earlier batch.
        demanded: The fields of `Demands`.
        labels: `(classes, positive)`, as far as the user declared them.
    """
    truth, others, keys, names = batch
    classes, positive = labels
    demands = Demands(**demanded)
    by_kind = zip(KINDS, others, strict=False)
    predictions = {kind: column for kind, column in by_kind if column is not None}
    layout = decide(truth, predictions, others[_WEIGHTS], Layout(*known), demands, classes)
    values = numbers_of(truth)
    axis = layout.class_axis
    cells = values.shape
    if layout.truth not in ("classes", "cells") and values.ndim > 1 and axis is not None:
        cells = without_axis(values.shape, axis)

    def as_vector(column: Any, name: str) -> Any:
        return _like(column, spread(numbers_of(column), cells, name).reshape(-1))

    def with_class_columns(column: Any, name: str) -> Any:
        return _like(column, _prediction_rows(numbers_of(column), cells, axis, name))

    readers = [with_class_columns] * len(KINDS) + [as_vector, as_vector]
    given = zip(readers, others, names[1:], strict=True)
    rows = [None if column is None else read(column, name) for read, column, name in given]
    truth = with_class_columns(truth, names[0])
    shares = None
    if layout.truth in ("one_hot", "soft"):
        if isinstance(truth, Coded):
            raise ValueError(f"with layout={layout.truth!r} the truth must hold numbers, not text")
        is_soft = layout.truth == "soft"
        reader = _OneHot(classes, positive, demands.ignored, rows[_WEIGHTS], is_soft)
        shares = truth if is_soft else None
        truth = reader.labels_of(truth, names[0])
        response = rows[_RESPONSE]
        if isinstance(response, np.ndarray) and response.shape[1:] > (1,):
            rows[_RESPONSE] = reader.labels_of(response, names[1])
    keys = [as_vector(column, "by") for column in keys]
    return Rows(truth, rows, keys, shares, layout, is_of_cells=len(truth) != len(values))


def _like(column: Any, array: NDArray[Any]) -> Column:
    """Returns the array in place of the column's numbers, keeping the column's labels if any."""
    return column.with_codes(array) if isinstance(column, Coded) else array


def _prediction_rows(
    array: NDArray[Any], cells: tuple[int, ...], axis: int | None, name: str
) -> NDArray[Any]:
    """Returns a row for each cell, with a column for each class if the array has those."""
    if array.ndim <= 2 and len(cells) == 1 and axis in (None, 1, -1):
        return array
    if squeezed(array.shape) == squeezed(cells):
        return array.reshape(-1)
    if axis is None and array.ndim == 2 and squeezed(cells) == cells[:1]:
        axis = -1
    if axis is None or squeezed(without_axis(array.shape, axis)) != squeezed(cells):
        raise shape_error(
            name, array.shape, cells, "" if axis is None else f" with class_axis={axis}"
        )
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


class _OneHot:
    """Converts the one-hot rows or the soft labels of one batch to class labels."""

    def __init__(
        self, classes: list[Any], positive: Any, ignored: Any, weights: Any, is_soft: bool
    ) -> None:
        self.classes = classes
        self.positive = positive
        self.ignored = ignored
        self.is_soft = is_soft
        # Rows of weight zero, and rows that are ignored, need not be valid.
        self.is_counted = np.bool_(True) if weights is None else numbers_of(weights) != 0

    def labels_of(self, shares: NDArray[Any], name: str) -> Column:
        """Returns the class with the largest share in each row. Raises for an invalid row."""
        if shares.size == len(shares):
            shares = self._both_columns(shares.reshape(-1))
        classes = self.classes or list(range(shares.shape[1]))
        if len(classes) != shares.shape[1]:
            raise ValueError(
                f"{name} has {shares.shape[1]} columns but classes names {len(classes)}"
            )
        codes, is_one_hot = classes_along(shares, -1, self.ignored)
        is_bad = (codes == NO_SHARES if self.is_soft else ~is_one_hot) & self.is_counted
        if is_bad.any():
            expected = "shares from 0 to 1 that sum to 1" if self.is_soft else "a one-hot row"
            raise RowError(
                name,
                int(is_bad.argmax()),
                f"expected {expected}, as layout= or the first batch said. For several labels in a "
                "row pass layout='multilabel', and for shares of classes layout='soft'. Give a row "
                "of zeros the weight 0, and divide rounded shares by their sum",
            )
        self.is_counted = self.is_counted & (codes != IGNORED)
        if self.ignored is not None:
            classes = list(dict.fromkeys([*classes, self.ignored]))
            codes[codes == IGNORED] = classes.index(self.ignored)
        return Coded(codes, classes, name) if self.classes or self.ignored is not None else codes

    def _both_columns(self, shares: NDArray[Any]) -> NDArray[Any]:
        """Returns the shares of both classes, given those of the positive class."""
        others = np.where(shares == self.ignored, shares, 1 - shares.astype(np.float64))
        positive = 1 if self.positive is None else self.positive
        is_positive_first = (self.classes or [0])[0] == positive
        return np.column_stack([shares, others] if is_positive_first else [others, shares])
