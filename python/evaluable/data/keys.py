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
from evaluable.data import tables
from evaluable.data.columns import Column, as_column, library_of, numbers_of

if TYPE_CHECKING:
    import pandas


# The kind of a column from a file, whose real type is inferred once all its labels are known.
INFERRED = "values from files"
# What a slice of missing values is called.
MISSING = "(missing)"
# The kind of an ordered categorical column is this, followed by its categories as JSON.
_ORDERED = "the ordered categories "
# The core holds whole numbers in 128 bits.
_WIDEST_LABEL = 1e38
_FINER_THAN_PANDAS = ("ps", "fs", "as")
_SMALL_TABLE = 1 << 16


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
        numbers = np.zeros(0, np.int64)
        slice_labels: list[list[Any]] = []
        for key in self:
            codes, labels = _codes_and_labels(key.column)
            count = len(slice_labels[0]) if slice_labels else 1
            if slice_labels:
                codes = numbers * len(labels) + codes
            numbers, used = _renumbered(codes, count * len(labels))
            earlier, own = (each.tolist() for each in np.divmod(used, max(len(labels), 1)))
            slice_labels = [[column[at] for at in earlier] for column in slice_labels]
            slice_labels.append([labels[at] for at in own])
        return numbers, slice_labels


def ordered_kind(categories: Sequence[str]) -> str:
    """Returns the kind of a column of text whose slices come in the order of `categories`."""
    return _ORDERED + json.dumps(list(categories))


def _fits_table(size: int, rows: int) -> bool:
    """Returns whether a table with `size` entries is cheaper than sorting the rows."""
    return size <= max(rows, _SMALL_TABLE)


def _renumbered(
    codes: NDArray[np.int64], bound: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Returns `(numbers, used)`, where `used[numbers]` is `codes`, which are below `bound`."""
    if not _fits_table(bound, len(codes)):
        used, numbers = np.unique(codes, return_inverse=True)
        return numbers, used
    is_used = np.bincount(codes, minlength=bound) > 0
    used = np.flatnonzero(is_used)
    has_no_gaps = is_used[: len(used)].all()
    return codes if has_no_gaps else (is_used.cumsum() - 1)[codes], used


def _codes_and_labels(column: Column) -> tuple[NDArray[np.int64], list[Any]]:
    """Returns a code for each row, and the distinct label of each code. `None` is missing."""
    if numbers_of(column).ndim != 1:
        raise ValueError("by must hold one value for each row")
    if isinstance(column, Coded):
        # Equal labels get one code. The code -1 of a missing value picks the `None`.
        code_of: dict[Any, int] = {}
        recoded = [code_of.setdefault(each, len(code_of)) for each in [*column.labels, None]]
        return np.array(recoded, np.int64)[column.codes], list(code_of)
    if len(column) and column.dtype.kind in "biu":
        low, high = int(column.min()), int(column.max())
        if _fits_table(high - low + 1, len(column)) and high <= np.iinfo(np.int64).max:
            codes, used = _renumbered(np.subtract(column, low, dtype=np.int64), high - low + 1)
            return codes, (used + low).tolist()
    distinct, codes = np.unique(column, return_inverse=True)
    return codes, [int(each) for each in distinct.tolist()]


def rows_by_number(numbers: NDArray[np.int64], count: int) -> Iterator[NDArray[np.int64]]:
    """Returns the positions at which each number from 0 to `count - 1` occurs, in that order."""
    # NumPy's stable sort is a radix sort for integers of up to 16 bits.
    order = np.argsort(numbers.astype(np.min_scalar_type(max(count - 1, 0))), kind="stable")
    return iter(np.split(order, np.bincount(numbers, minlength=count).cumsum()[:-1]))


def concatenated_column(parts: Sequence[Column], name: str) -> Column:
    """Returns one column of keys or labels with the rows of all parts, which may be coded apart.

    Parts that are arrays of whole numbers may come among coded ones. `name` is for error messages.
    """
    arrays = [part for part in parts if not isinstance(part, Coded)]
    # NumPy would turn signed and unsigned 64-bit integers into floats.
    is_exact = not {"int64", "uint64"} <= {array.dtype.name for array in arrays}
    if len(arrays) == len(parts) and is_exact:
        return np.concatenate(arrays)
    code_of: dict[Any, int] = {}
    recodings = []
    for part in parts:
        if isinstance(part, Coded):
            codes, labels = part.codes, part.labels
        else:
            codes, labels = _codes_and_labels(part)
        recoded = [code_of.setdefault(label, len(code_of)) for label in labels]
        recodings.append((codes, [*recoded, -1]))
    narrowest = np.min_scalar_type(-len(code_of) - 1)
    joined = np.concatenate([np.array(recoded, narrowest)[codes] for codes, recoded in recodings])
    return Coded(joined, code_of, name)


def concatenated(batches: Sequence[Keys]) -> Keys:
    """Returns the keys of all rows of the batches, which must have the same columns."""
    joined = Keys()
    for parts in zip(*batches, strict=True):
        name = parts[0].name
        kinds = sorted({part.kind for part in parts if part.kind})
        if len(kinds) > 1:
            raise _mixed_kinds_error(name, kinds)
        column = concatenated_column([part.column for part in parts], name)
        joined.append(Key(name, "".join(kinds), column))
    return joined


def _mixed_kinds_error(name: str, kinds: list[str]) -> ValueError:
    return ValueError(
        f"{name} mixes {' and '.join(kinds)}, so rows cannot be sliced by it; "
        "convert it to one type"
    )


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


def distinct_values(values: Any) -> tuple[NDArray[Any], list[Any]]:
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


def read_key(name: Any, values: Any) -> Key:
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
            return Key(name, ordered_kind(labels), column)
        return Key(name, "text" if labels else "", column)
    codes, distinct = distinct_values(column if library_of(values) == "torch" else values)
    described = [_kind_and_label(value) for value in distinct]
    kinds = sorted({kind for kind, label in described if label is not None})
    if len(kinds) > 1:
        raise _mixed_kinds_error(name, kinds)
    if kinds == ["text"] and len({label for _, label in described}) < len(described):
        raise ValueError(f"{name} holds distinct values that print alike; slice by text or numbers")
    places = [-1 if label is None else at for at, (_, label) in enumerate(described)]
    codes = np.array([*places, -1])[codes] if -1 in places else codes
    labels = [0 if label is None else label for _, label in described]
    return Key(name, "".join(kinds), Coded(codes, labels, name))


def named_columns(by: Any) -> list[tuple[Any, Any]]:
    """Returns `(name, values)` for one column, a list or dict of columns, or a data frame."""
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
    return named


def read(by: Any) -> Keys:
    """Reads `by=`, which is one column, a list or dict of columns, or a data frame."""
    if isinstance(by, Keys):
        return by
    return Keys(read_key(*pair) for pair in named_columns(by))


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
    return ", ".join(MISSING if pandas.isna(part) else str(part) for part in parts)


def in_order(frame: "pandas.DataFrame") -> "pandas.DataFrame":
    """Sorts a table of slices by its index, with missing keys last, which `sort_index` may not."""
    import pandas

    index = frame.index
    levels = pandas.DataFrame({str(at): index.get_level_values(at) for at in range(index.nlevels)})
    return frame.iloc[levels.sort_values(list(levels.columns)).index]
