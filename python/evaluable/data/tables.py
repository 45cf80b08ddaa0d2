"""Picks rows and columns of a feature table, keeping the kind of table that the user gave."""

import copy
import math
import sys
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of

_IMMUTABLE = {bool, bytes, float, int, str, type(None)}


def as_table(data: Any, name: str) -> Any:
    """Returns the data in a form whose rows can be picked by position, converted if needed."""
    if hasattr(data, "tocsr"):
        return data.tocsr()
    if isinstance(data, list | tuple):
        may_be_numeric = len(data) > 0 and isinstance(
            data[0], list | tuple | np.ndarray | int | float
        )
        try:
            array = np.asarray(data) if may_be_numeric else None
        except ValueError:
            array = None
        return array if array is not None and array.dtype.kind in "biuf" else list(data)
    if len(getattr(data, "shape", ())) == 0 and library_of(data) != "pyarrow":
        raise TypeError(
            f"{name} must be an array, a data frame or a list, not a {type(data).__name__}"
        )
    return data


def detached(table: Any) -> Any:
    """Returns a table over the same memory, unaffected by later edits to the original's structure.

    Such edits are adding or dropping columns, and sorting rows.
    """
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
    """Returns about how many values a row holds. A sparse matrix counts only those it stores."""
    if hasattr(table, "nnz"):
        return int(table.nnz // max(table.shape[0], 1))
    return math.prod(getattr(table, "shape", ())[1:])


def _as_narwhals(table: Any) -> Any:
    """Returns a narwhals view of a data frame, or `None` for any other table."""
    if isinstance(table, np.ndarray | list) or hasattr(table, "tocsr"):
        return None
    import narwhals

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame) else None


def column_names(table: Any) -> list[Any] | None:
    """Returns the names of a data frame's columns, or `None` for any other table."""
    if library_of(table) == "pandas" and hasattr(table, "columns"):
        if not table.columns.is_unique:
            repeated = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"two columns are both called {repeated!r}; rename one")
        return list(table.columns)
    frame = _as_narwhals(table)
    return None if frame is None else list(frame.columns)


def get_column(table: Any, name: Any) -> Any:
    if library_of(table) == "pandas":
        return table[name]
    return _as_narwhals(table).get_column(name).to_native()


def select_columns(table: Any, columns: Sequence[Any]) -> Any:
    """Returns these columns: by name for a data frame, and by position for any other table."""
    if library_of(table) == "pandas":
        return table[list(columns)]
    frame = _as_narwhals(table)
    return table[:, list(columns)] if frame is None else frame[:, list(columns)].to_native()


def without(table: Any, names: Sequence[Any]) -> Any:
    """Returns a dict or data frame without these columns, and any other table unchanged."""
    if isinstance(table, Mapping):
        return {key: part for key, part in table.items() if key not in names}
    columns = column_names(table)
    if columns is None:
        return table
    return select_columns(table, [column for column in columns if column not in names])


def take_rows(table: Any, rows: NDArray[np.int64]) -> Any:
    """Returns a copy of these rows, which a model may change."""
    if isinstance(table, np.ndarray):
        # `take` is quicker, but it would first copy an array that is not C-contiguous.
        return table.take(rows, axis=0) if table.flags.c_contiguous else table[rows]
    if isinstance(table, list):
        return copied([table[row] for row in rows.tolist()])
    library = library_of(table)
    if library == "pandas" and len(rows) == len(table):
        # For all rows in order, pandas shares the memory, and scikit-learn would write to it.
        return table.take(rows).copy()
    return table.take(rows) if library in ("pandas", "pyarrow") else table[rows]


def _matrix_of(table: Any) -> NDArray[Any] | None:
    """Returns a pandas frame's memory as a matrix with a row for each column, without a copy.

    Returns `None` unless the frame is stored as a single contiguous matrix of numbers.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or type(table) is not pandas.DataFrame or table.attrs or table.empty:
        return None
    dtype = table.dtypes.iloc[0]
    is_numeric = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    first_row = table.iloc[:1]
    # Two conversions share memory only if neither copied, so only if the frame is one matrix.
    if not (is_numeric and np.shares_memory(first_row.to_numpy(), first_row.to_numpy())):
        return None
    by_column: NDArray[Any] = table.to_numpy().T
    return by_column if by_column.flags.c_contiguous else None


def row_taker(table: Any) -> Callable[[NDArray[np.int64]], Any]:
    """Returns `take_rows` bound to one table, with a fast path for frames of a single type."""
    if (by_column := _matrix_of(table)) is None:
        return partial(take_rows, table)
    pandas = sys.modules["pandas"]
    index = table.index
    has_default_index = index.identical(pandas.RangeIndex(len(table)))

    def take(rows: NDArray[np.int64]) -> Any:
        labels = pandas.Index(rows, copy=True) if has_default_index else index.take(rows)
        return pandas.DataFrame(by_column.take(rows, axis=1).T, labels, table.columns, copy=False)

    return take


def copied(value: Any) -> Any:
    """Returns a copy of a table or batch that a model may change. Unknown objects are shared."""
    kind = type(value)
    if kind is np.ndarray:
        return value.copy("K")
    if kind is list and set(map(type, value)) <= _IMMUTABLE:
        return list(value)
    if kind in (list, tuple):
        return kind(map(copied, value))
    if isinstance(value, MutableMapping):
        twin = copy.copy(value)
        twin.update({key: copied(part) for key, part in value.items()})
        return twin
    library = library_of(value)
    if library in ("numpy", "pandas", "scipy"):
        return value.copy()
    return value.clone() if library in ("polars", "torch") else value


def sliceable(table: Any) -> Any:
    """Returns an object whose `[start:stop]` picks rows of the table by position."""
    return table.iloc if library_of(table) == "pandas" and hasattr(table, "iloc") else table
