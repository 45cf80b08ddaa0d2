"""Turns images and batches of tokens into rows, one for each cell of the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data.columns import Column


def _array(column: Any) -> NDArray[Any]:
    return column.codes if isinstance(column, Coded) else np.asarray(column)


def _like(column: Any, array: NDArray[Any]) -> Column:
    return column.with_codes(array) if isinstance(column, Coded) else array


def _prediction_rows(array: NDArray[Any], cells: tuple[int, ...], name: str) -> NDArray[Any]:
    """A row for each cell. The classes are on the last axis or, as in PyTorch, the second."""
    if array.shape == cells:
        return array.reshape(-1)
    is_last, is_second = array.shape[:-1] == cells, array.shape[:1] + array.shape[2:] == cells
    if is_last and is_second and len(cells) > 2:
        raise ValueError(
            f"either axis of {name}, of shape {array.shape}, could be the classes; flatten it first"
        )
    if not (is_last or is_second):
        raise ValueError(
            f"{name} has the shape {array.shape}, which does not fit the truth's {cells}"
        )
    array = array if is_last else np.moveaxis(array, 1, -1)
    return array.reshape(-1, array.shape[-1])


def _spread(array: NDArray[Any], cells: tuple[int, ...], name: str) -> NDArray[Any]:
    """One value for each cell, from one for all, for each sample or for each cell."""
    leading = array.reshape(array.shape + (1,) * (len(cells) - array.ndim))
    try:
        return np.broadcast_to(leading, cells).reshape(-1)
    except ValueError:
        raise ValueError(
            f"{name} has the shape {array.shape}, which does not fit the truth's {cells}"
        ) from None


def as_rows(
    truth: Column, others: list[Any], keys: list[Column], names: list[str], by_cells: bool
) -> tuple[tuple[Column, list[Column | None]], list[Column]]:
    """`others` are the four kinds of prediction, the weights and the queries, named by `names[1:]`.

    Without `by_cells` the rows stay as they are, and one weight is repeated for each.
    """
    cells = _array(truth).shape
    if not by_cells:
        weights = _spread(np.asarray(others[4]), cells[:1], names[5])
        return (truth, [*others[:4], weights, others[5]]), keys
    flat: list[Column | None] = []
    for at, (column, name) in enumerate(zip(others, names[1:], strict=True)):
        reshape = _prediction_rows if at < 4 else _spread
        flat.append(None if column is None else _like(column, reshape(_array(column), cells, name)))
    keys = [_like(column, _spread(_array(column), cells, "by")) for column in keys]
    return (_like(truth, _array(truth).reshape(-1)), flat), keys
