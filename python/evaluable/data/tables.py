"""Rows and columns of a table of features, which stays the kind of table that the user gave."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of


def as_table(data: Any, name: str) -> Any:
    """The data itself if its rows can be picked by position, or else the nearest such form."""
    if hasattr(data, "tocsr"):
        return data.tocsr()
    if isinstance(data, list | tuple):
        numeric = len(data) > 0 and isinstance(data[0], list | tuple | np.ndarray | int | float)
        try:
            array = np.asarray(data) if numeric else None
        except ValueError:
            array = None
        return array if array is not None and array.dtype.kind in "biuf" else list(data)
    if len(getattr(data, "shape", ())) == 0 and library_of(data) != "pyarrow":
        raise TypeError(
            f"{name} must be an array, a data frame or a list, not a {type(data).__name__}"
        )
    return data


def detached(table: Any) -> Any:
    """A table over the same memory, which adding, dropping or sorting in the original spares."""
    library = library_of(table)
    if library == "pandas":
        return table.copy(deep=False)
    if library == "pyarrow" and hasattr(table, "num_columns"):
        return sys.modules["pyarrow"].table(table)
    return table.clone() if library == "polars" else table


def row_count(table: Any) -> int:
    if isinstance(table, Mapping):
        return row_count(next(iter(table.values())))
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def row_width(table: Any) -> int:
    """About how many values a row holds."""
    if hasattr(table, "nnz"):
        return int(table.nnz // max(table.shape[0], 1))
    return math.prod(getattr(table, "shape", ())[1:])


def _frame(table: Any) -> Any:
    """The narwhals view of a data frame, or `None` for anything else."""
    if isinstance(table, np.ndarray | list) or hasattr(table, "tocsr"):
        return None
    import narwhals

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame) else None


def column_names(table: Any) -> list[Any] | None:
    """The names of a data frame's columns, or `None` if the table has none."""
    frame = _frame(table)
    return None if frame is None else list(frame.columns)


def get_column(table: Any, name: Any) -> Any:
    return _frame(table).get_column(name).to_native()


def select_columns(table: Any, columns: Sequence[Any]) -> Any:
    """Columns by name for a data frame, and by position otherwise."""
    if library_of(table) == "pandas":
        return table[list(columns)]
    frame = _frame(table)
    return table[:, list(columns)] if frame is None else frame[:, list(columns)].to_native()


def without(table: Any, names: Sequence[Any]) -> Any:
    """A dict or data frame less these columns. Anything else is returned as it is."""
    if isinstance(table, Mapping):
        return {key: part for key, part in table.items() if key not in names}
    columns = column_names(table)
    return (
        table if columns is None else select_columns(table, [c for c in columns if c not in names])
    )


def take_rows(table: Any, rows: NDArray[np.int64]) -> Any:
    """A copy of these rows."""
    if isinstance(table, np.ndarray):
        # `take` is quicker, but would first copy the whole of any other layout.
        return table.take(rows, axis=0) if table.flags.c_contiguous else table[rows]
    if isinstance(table, list):
        return [table[row] for row in rows.tolist()]
    return table.take(rows) if library_of(table) in ("pandas", "pyarrow") else table[rows]


def sliceable(table: Any) -> Any:
    """Something whose `[start:stop]` gives rows of the table by position."""
    return table.iloc if library_of(table) == "pandas" and hasattr(table, "iloc") else table
