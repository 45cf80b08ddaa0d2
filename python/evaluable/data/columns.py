"""Turns any column or matrix into what the core reads: a native NumPy array, or coded labels.

No data frame library is imported here. An object's own module says which one it is from.
"""

import sys
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded, code_objects, code_records

type Column = NDArray[Any] | Coded


def library_of(value: Any) -> str:
    """Returns the name of the package that the value's class comes from, such as "pandas".

    A subclass of a known data library's class counts as that library's.
    """
    kind: Any = type(value)
    return _library(kind)


@lru_cache(256)
def _library(kind: Any) -> str:
    packages: list[str] = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((name for name in packages if name in _READERS), packages[0])


def as_column(values: Any, name: str) -> Column:
    """Returns the values as a NumPy array or as coded labels, copying them only if needed.

    A missing value becomes NaN, or the code -1. `name` is for error messages.
    """
    if isinstance(values, Coded):
        return values
    if type(values) is not np.ndarray:
        values = _READERS.get(library_of(values), _from_sequence)(values, name)
        if isinstance(values, Coded):
            return values
    column = _from_numpy(values, name)
    if numbers_of(column).ndim == 0:
        raise ValueError(f"{name} must hold a value for each row, but it has no dimensions")
    return column


def as_array(column: Column) -> NDArray[Any]:
    """Returns the column as an array, with labels in place of codes. A missing one is `None`."""
    if not isinstance(column, Coded):
        return column
    missing = [None] if (column.codes < 0).any() else []
    return np.asarray(np.array(column.labels + missing)[column.codes])


def numbers_of(column: Any) -> NDArray[Any]:
    """Returns the array behind a column: its numbers, or the codes of its labels."""
    return column.codes if isinstance(column, Coded) else np.asarray(column)


def _from_numpy(array: NDArray[Any], name: str) -> Column:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if kind in "biu" or (kind == "f" and size in (4, 8)):
        return array
    if kind == "f" or array.dtype.name == "bfloat16":
        return array.astype(np.float32 if size == 2 else np.float64)
    if kind in "US" and size > 0:
        coded = code_records(
            np.ascontiguousarray(array).reshape(-1).view(np.uint8), size, kind == "U"
        )
        return coded.with_codes(coded.codes.reshape(array.shape))
    if kind in "OTUS":
        column = _from_objects(array.ravel().tolist(), name)
        if isinstance(column, Coded):
            return column.with_codes(column.codes.reshape(array.shape))
        return column.reshape(array.shape + column.shape[1:])
    raise TypeError(f"{name} must hold numbers, bools or strings, not {array.dtype}")


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType"


def _from_objects(values: list[Any], name: str) -> Column:
    if values and isinstance(values[0], str | bytes):
        return code_objects(values, name)
    try:
        array = np.array(values)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    if array.dtype.kind not in "OUS":
        return _from_numpy(array, name)
    if array.ndim > 1:
        return _from_numpy(np.array(values, dtype=object), name)
    if any(isinstance(value, str | bytes) for value in values):
        return code_objects(values, name)
    try:
        return np.array([np.nan if _is_missing(value) else value for value in values], np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must hold numbers, bools or strings: {error}") from error


def _from_sequence(values: Any, name: str) -> Column:
    if isinstance(values, list | tuple):
        return _from_objects(list(values) if isinstance(values, tuple) else values, name)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        if values.dtype.kind in "biuf":
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.array(values.tolist(), dtype=object)
    if hasattr(values, "toarray"):
        return np.asarray(values.toarray())
    array = np.asarray(values)
    if array.ndim == 0:
        raise TypeError(
            f"{name} must hold a value for each row, but it is a {type(values).__name__}"
        )
    return array


def _categorical(codes: NDArray[Any], categories: list[Any], name: str) -> Column:
    """Reads a categorical column. Numeric categories become numbers, which any metric can read."""
    if not any(isinstance(category, int | float) for category in categories):
        # Categories such as intervals and dates are labelled by their text.
        labels = [each if isinstance(each, bytes) else str(each) for each in categories]
        return Coded(codes, labels, name)
    # The code -1 of a missing value picks the last item.
    numbers = [*categories, np.nan] if (codes < 0).any() else categories
    return _from_numpy(np.array(numbers, object), name)[codes]


def _from_pandas(values: Any, name: str) -> Column:
    if values.ndim == 2:
        return _from_pandas(values.iloc[:, 0], name) if values.shape[1] == 1 else np.asarray(values)
    if isinstance(values.dtype, np.dtype):
        return values.values if hasattr(values, "iloc") else np.asarray(values)
    array = getattr(values, "array", values)
    if values.dtype.name == "category":
        return _categorical(array.codes, array.categories.tolist(), name)
    if getattr(values.dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), name)
    return np.asarray(array)


def _from_polars(values: Any, name: str) -> Column:
    polars = sys.modules["polars"]
    if isinstance(values, polars.DataFrame) and values.width == 1:
        values = values.to_series()
    if not isinstance(values, polars.Series | polars.DataFrame):
        raise TypeError(f"{name} must be a Series or a DataFrame, not a {type(values).__name__}")
    if isinstance(values, polars.Series):
        if values.dtype in (polars.String, polars.Categorical):
            values = values.cast(polars.Enum(values.unique().drop_nulls().cast(polars.String)))
        if values.dtype == polars.Enum:
            codes = values.to_physical()
            codes = codes.cast(polars.Int64).fill_null(-1) if codes.has_nulls() else codes
            return Coded(codes.to_numpy(), values.dtype.categories.to_list(), name)
    return np.asarray(values.to_numpy())


def _from_arrow(values: Any, name: str) -> Column:
    import pyarrow as pa

    if isinstance(values, pa.Table | pa.RecordBatch):
        if values.num_columns != 1:
            return np.asarray(values)
        values = values.column(0)
    if values.type in (pa.string(), pa.large_string(), pa.string_view()):
        values = values.dictionary_encode()
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        codes = values.indices
        codes = codes.cast(pa.int64()).fill_null(-1) if codes.null_count else codes
        return _categorical(codes.to_numpy(), values.dictionary.to_pylist(), name)
    if pa.types.is_fixed_size_list(values.type) and not values.null_count:
        return np.asarray(values.flatten()).reshape(len(values), values.type.list_size)
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _from_torch(tensor: Any, name: str) -> Column:
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.detach().float()
    return np.asarray(tensor.numpy(force=True))


_READERS = {
    "pandas": _from_pandas,
    "polars": _from_polars,
    "pyarrow": _from_arrow,
    "torch": _from_torch,
}
