"""Reads the columns that rows are sliced by, and turns slices back into a pandas index.

The core knows each value only by a label, which is a whole number or a text. A column's kind, such
as "times", says how to convert its labels back into values.
"""

import datetime
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data import roles, tables
from evaluable.data.columns import Column, as_column, library_of

if TYPE_CHECKING:
    import pandas


# The kind of a column from a file, whose real type is inferred once all its labels are known.
INFERRED = "values from files"
# The kind of an ordered categorical column is this, followed by its categories as JSON.
_ORDERED = "the ordered categories "
# The core holds whole numbers in 128 bits.
_WIDEST_LABEL = 1e38
_FINER_THAN_PANDAS = ("ps", "fs", "as")


class Key(NamedTuple):
    """One column to slice by.

    Attributes:
        kind: What the labels stand for, such as "numbers", "text" or "times". It is empty if all
            values are missing.
    """

    name: str
    kind: str
    column: Column


class Keys(list[Key]):
    """The columns to slice by, as `read` returns them."""

    @property
    def rows(self) -> int:
        return len(self[0].column)

    @property
    def fields(self) -> list[tuple[str, str]]:
        """The name and the kind of each column."""
        return [(key.name, key.kind) for key in self]

    def take(self, rows: Any) -> "Keys":
        return Keys(key._replace(column=key.column[rows]) for key in self)

    def numbered(self) -> tuple[NDArray[np.int64], list[list[Any]]]:
        """Returns each row's slice number, and for each column the label of each slice."""
        codes, labels = [], []
        for key in self:
            column = key.column
            if np.ndim(column.codes if isinstance(column, Coded) else column) != 1:
                raise ValueError("by must hold one value for each row")
            if isinstance(column, Coded):
                # Equal labels get one code. The code -1 of a missing value picks the `None`.
                code_of: dict[Any, int] = {}
                recoded = [
                    code_of.setdefault(each, len(code_of)) for each in [*column.labels, None]
                ]
                codes.append(np.array(recoded)[column.codes])
                labels.append(list(code_of))
            else:
                distinct, row_codes = np.unique(column, return_inverse=True)
                codes.append(row_codes)
                labels.append([int(each) for each in distinct.tolist()])
        _, first_rows, slice_numbers = np.unique(
            roles.combine_keys(codes), return_index=True, return_inverse=True
        )
        slice_labels = [
            [column_labels[code] for code in column_codes[first_rows].tolist()]
            for column_labels, column_codes in zip(labels, codes, strict=True)
        ]
        return slice_numbers, slice_labels


def rows_by_number(numbers: NDArray[np.int64], count: int) -> Iterator[NDArray[np.int64]]:
    """Returns the positions at which each number from 0 to `count - 1` occurs, in that order."""
    order = np.argsort(numbers, kind="stable")
    return iter(np.split(order, np.bincount(numbers, minlength=count).cumsum()[:-1]))


def number_label(value: Any) -> int | str | None:
    """Returns a label that is the same for equal numbers of any type, or `None` for NaN.

    A `Decimal` such as 0.1 gets the label of the float that is written the same way.
    """
    if value != value:
        return None
    if value in (math.inf, -math.inf):
        return repr(float(value))
    if int(value) == value and abs(int(value)) < _WIDEST_LABEL:
        return int(value)
    if isinstance(value, float):
        return repr(float(value))
    exact = Fraction(int(value)) if int(value) == value else Fraction(*value.as_integer_ratio())
    with suppress(OverflowError):
        nearest = float(exact)
        if exact in (nearest, Fraction(repr(nearest))):
            return repr(nearest)
    if isinstance(value, Decimal) and exact.denominator > 1:
        return f"{value:f}".rstrip("0")
    return str(exact)


def _time_of_day(nanoseconds: int) -> str:
    microseconds, rest = divmod(nanoseconds, 1000)
    time = (datetime.datetime.min + datetime.timedelta(microseconds=microseconds)).time()
    return f"{time.isoformat('microseconds')}{rest:03}" if rest else str(time)


def arrow_values(array: Any) -> list[Any]:
    """Returns an Arrow array as a list. Times of day in nanoseconds become text, to stay exact."""
    if str(array.type) != "time64[ns]":
        return list(array.to_pylist())
    return [
        each if each is None else _time_of_day(each) for each in array.cast("int64").to_pylist()
    ]


def _polars_values(series: Any) -> Any:
    """Returns a Polars series in a form that keeps large whole numbers and nanoseconds exact."""
    import pandas

    kind = type(series.dtype).__name__
    if kind == "Time":
        return [each if each is None else _time_of_day(each) for each in series.to_physical()]
    if kind == "Datetime" and series.dtype.time_zone:
        return pandas.DatetimeIndex(series.to_numpy(), tz="UTC")
    is_exact = kind in ("Datetime", "Duration") or not series.has_nulls()
    return series.to_numpy() if is_exact else series.to_list()


def _kind_and_label(value: Any) -> tuple[str, Any]:
    """Returns a value's `(kind, label)`. The label of a missing value is `None`."""
    if isinstance(value, bool | np.bool_):
        return "booleans", int(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        import pandas

        return "durations", str(pandas.Timedelta(value))
    if isinstance(value, Real | Decimal):
        return "numbers", number_label(value)
    if isinstance(value, datetime.date | np.datetime64):
        import pandas

        time = pandas.Timestamp(value)
        return "times", (time.tz_convert("UTC") if time.tz else time).isoformat()
    return "text", value if isinstance(value, bytes) else str(value)


def _distinct(values: Any) -> tuple[NDArray[Any], list[Any]]:
    """Returns `(codes, distinct_values)`. A missing value has the code -1."""
    if library_of(values) == "pyarrow":
        values = values.combine_chunks() if hasattr(values, "chunks") else values
        coded = values.dictionary_encode()
        return coded.indices.cast("int64").fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
    import pandas

    if library_of(values) == "polars":
        values = _polars_values(values)
    if isinstance(values, np.ma.MaskedArray):
        values = np.array(values.tolist(), object)
    elif isinstance(values, list | tuple):
        values = np.array(values, object)
    elif library_of(values) != "pandas":
        values = np.asarray(values)
    codes, distinct = pandas.factorize(
        values.reshape(-1) if isinstance(values, np.ndarray) else values
    )
    return codes.reshape(values.shape), list(distinct)


def _read_key(name: Any, values: Any) -> Key:
    """Reads one column to slice by."""
    name = str(name)
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"by must hold a value for each row, not {values!r}")
    if str(getattr(getattr(values, "dtype", None), "pyarrow_dtype", "")) == "time64[ns]":
        values = getattr(values, "array", values).__arrow_array__()
    if library_of(values) == "pyarrow" and str(getattr(values, "type", "")) == "time64[ns]":
        values = arrow_values(values)
    column = None
    with suppress(TypeError):
        column = as_column(values, "by")
    holds_times = isinstance(values, np.ndarray) and values.dtype.kind in "mM"
    if holds_times and np.datetime_data(values.dtype)[0] in _FINER_THAN_PANDAS:
        raise ValueError(f"{name} is finer than nanoseconds; slice by its astype('int64')")
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
        return Key(name, "booleans" if column.dtype.kind == "b" else "numbers", column)
    if isinstance(column, Coded) and set(map(type, labels := column.labels)) <= {str}:
        dtype = getattr(values, "dtype", None)
        is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
        if is_ordered:
            return Key(name, _ORDERED + json.dumps(labels), column)
        return Key(name, "text" if labels else "", column)
    codes, distinct = _distinct(column if library_of(values) == "torch" else values)
    described = [_kind_and_label(value) for value in distinct]
    kinds = sorted({kind for kind, label in described if label is not None})
    if len(kinds) > 1:
        raise ValueError(
            f"{name} mixes {' and '.join(kinds)}, so rows cannot be sliced by it; "
            "convert it to one type"
        )
    if kinds == ["text"] and len({label for _, label in described}) < len(described):
        raise ValueError(f"{name} holds distinct values that print alike; slice by text or numbers")
    places = [-1 if label is None else at for at, (_, label) in enumerate(described)]
    codes = np.array([*places, -1])[codes] if -1 in places else codes
    labels = [0 if label is None else label for _, label in described]
    return Key(name, "".join(kinds), Coded(codes, labels, name))


def read(by: Any) -> Keys:
    """Reads `by=`, which is one column, a list or dict of columns, or a data frame."""
    if isinstance(by, Keys):
        return by
    by = by.to_frame() if getattr(by, "nlevels", 1) > 1 else by
    named: list[tuple[Any, Any]]
    if isinstance(by, Mapping):
        named = list(by.items())
    elif library_of(by) != "numpy" and (names := tables.column_names(by)) is not None:
        named = [(name, tables.get_column(by, name)) for name in names]
    else:
        is_several = (
            isinstance(by, list | tuple) and by and (isinstance(by[0], list) or np.ndim(by[0]) > 0)
        )
        columns = by if is_several else [by]
        named = [
            (getattr(each, "name", None) or (f"by_{at}" if is_several else "by"), each)
            for at, each in enumerate(columns)
        ]
    if not named:
        raise ValueError("by holds no column")
    return Keys(_read_key(*pair) for pair in named)


def is_plain_number(label: int | str) -> bool:
    """Returns whether the label survives conversion to a float, unlike "1.10" or "007"."""
    with suppress(ValueError, OverflowError):
        if isinstance(label, int):
            return float(label) == label
        return label != "nan" and repr(float(label)) == label
    return False


def _inferred_kind(labels: list[Any]) -> tuple[str, list[Any]]:
    """Returns `(kind, labels)` for the most specific kind that keeps the labels distinct."""
    known = [label for label in labels if label is not None]
    if str not in set(map(type, known)):
        return "numbers", labels
    if set(known) <= {"true", "false"}:
        return "booleans", [label and label == "true" for label in labels]
    if all(map(is_plain_number, known)) and len(set(map(float, known))) == len(set(known)):
        return "numbers", labels
    return "text", [None if label is None else str(label) for label in labels]


def _exact_number(label: int | str | None) -> Any:
    if not isinstance(label, str):
        return label
    return Fraction(label) if "/" in label else Decimal(label)


def _index_level(name: str, kind: str, labels: list[Any]) -> "pandas.Index[Any]":
    """Returns the values that one column's labels stand for, as an index."""
    import pandas

    if kind == INFERRED:
        kind, labels = _inferred_kind(labels)
    if kind.startswith(_ORDERED):
        categories = json.loads(kind.removeprefix(_ORDERED))
        return pandas.CategoricalIndex(labels, categories, ordered=True, name=name)
    if kind == "durations":
        return pandas.TimedeltaIndex(labels, name=name)
    if kind == "times":
        zoned = {label.endswith("+00:00") for label in labels if label}
        if len(zoned) > 1:
            raise ValueError(f"{name} mixes times with and without a zone")
        is_zoned = True in zoned
        return pandas.DatetimeIndex(
            pandas.to_datetime(labels, format="ISO8601", utc=is_zoned), name=name
        )
    if kind == "numbers" and str in set(map(type, labels)):
        if all(each is None or is_plain_number(each) for each in labels):
            floats = [math.nan if each is None else float(each) for each in labels]
            return pandas.Index(floats, name=name)
        exact: pandas.Index[Any] = pandas.Index(list(map(_exact_number, labels)), dtype="object")
        return exact.rename(name)
    if kind == "booleans":
        labels = [None if each is None else bool(each) for each in labels]
    has_gaps = kind in ("numbers", "booleans") and None in labels
    level: pandas.Index[Any] = pandas.Index(pandas.array(labels) if has_gaps else labels, name=name)
    return level


def index_of(fields: Sequence[tuple[str, str]], labels: list[list[Any]]) -> "pandas.Index[Any]":
    """Returns the index of a table of slices, given `Keys.fields` and each column's labels."""
    import pandas

    levels = [
        _index_level(name, kind, column_labels)
        for (name, kind), column_labels in zip(fields, labels, strict=True)
    ]
    return levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)


def name_of(key: Any) -> str:
    """Returns a slice's name for people, given its entry in an index from `index_of`."""
    import pandas

    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join("(missing)" if pandas.isna(part) else str(part) for part in parts)


def in_order(frame: "pandas.DataFrame") -> "pandas.DataFrame":
    """Sorts a table of slices by its index, with missing keys last, which `sort_index` may not."""
    import pandas

    index = frame.index
    levels = pandas.DataFrame({str(at): index.get_level_values(at) for at in range(index.nlevels)})
    return frame.iloc[levels.sort_values(list(levels.columns)).index]
