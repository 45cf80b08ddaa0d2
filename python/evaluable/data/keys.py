"""The columns that rows are sliced by.

The core holds a key as a whole number or a text. The column's kind says what that stands for.
"""

import datetime
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data import roles, tables
from evaluable.data.columns import Column, as_column, library_of

if TYPE_CHECKING:
    import pandas


# The kind of keys from files: whole numbers and text, whose type shows only once all are known.
INFERRED = "values from files"


_ORDERED = "the ordered categories "


class Key(NamedTuple):
    """`kind` is such as "numbers", "text" or "times", or empty if all values are missing."""

    name: str
    kind: str
    column: Column


class Keys(list[Key]):
    """Columns that have been read."""

    @property
    def rows(self) -> int:
        return len(self[0].column)

    @property
    def fields(self) -> list[tuple[str, str]]:
        return [(key.name, key.kind) for key in self]

    def take(self, rows: Any) -> "Keys":
        return Keys(key._replace(column=key.column[rows]) for key in self)

    def numbered(self) -> tuple[NDArray[np.int64], list[list[Any]]]:
        """The number of each row's slice, and for each column the label of each slice."""
        codes, labels = [], []
        for key in self:
            column = key.column
            if np.ndim(column.codes if isinstance(column, Coded) else column) != 1:
                raise ValueError("by must hold one value for each row")
            if isinstance(column, Coded):
                places: dict[Any, int] = {}
                same = [places.setdefault(each, len(places)) for each in [*column.labels, None]]
                codes.append(np.array(same)[column.codes])
                labels.append(list(places))
            else:
                distinct, places_of_rows = np.unique(column, return_inverse=True)
                codes.append(places_of_rows)
                labels.append([int(each) for each in distinct.tolist()])
        _, firsts, numbers = np.unique(
            roles.combine_keys(codes), return_index=True, return_inverse=True
        )
        return numbers, [
            [own[at] for at in column[firsts].tolist()]
            for own, column in zip(labels, codes, strict=True)
        ]


def rows_by_number(numbers: NDArray[np.int64], count: int) -> Iterator[NDArray[np.int64]]:
    """The positions that hold each number below `count`."""
    order = np.argsort(numbers, kind="stable")
    return iter(np.split(order, np.bincount(numbers, minlength=count).cumsum()[:-1]))


def _label(value: Any) -> tuple[str, Any]:
    """A value's kind and its label, which is `None` if it is missing."""
    if isinstance(value, bool | np.bool_):
        return "booleans", int(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        import pandas

        return "durations", str(pandas.Timedelta(value))
    if isinstance(value, Real | Decimal):
        number = float(value)
        is_whole = math.isfinite(number) and abs(number) < 1e38 and int(value) == value  # type: ignore[arg-type]
        return "numbers", None if math.isnan(number) else int(value) if is_whole else repr(number)  # type: ignore[arg-type]
    if isinstance(value, datetime.date | np.datetime64):
        import pandas

        time = pandas.Timestamp(value)
        return "times", (time.tz_convert("UTC") if time.tz else time).isoformat()
    return "text", value if isinstance(value, bytes) else str(value)


def _distinct(values: Any) -> tuple[NDArray[Any], list[Any]]:
    """Each value's place among the distinct ones, or -1 if it is missing, and those."""
    if library_of(values) == "pyarrow":
        values = values.combine_chunks() if hasattr(values, "chunks") else values
        coded = values.dictionary_encode()
        return coded.indices.cast("int64").fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
    import pandas

    if library_of(values) == "polars":
        # As floats, large whole numbers beside a missing one would run together.
        values = values.to_list() if values.has_nulls() else values.to_numpy()
    if library_of(values) != "pandas":
        is_loose = isinstance(values, list | tuple | np.ma.MaskedArray)
        values = (
            np.array(getattr(values, "tolist", lambda: values)(), object)
            if is_loose
            else np.asarray(values)
        )
    codes, distinct = pandas.factorize(
        values.reshape(-1) if isinstance(values, np.ndarray) else values
    )
    return codes.reshape(values.shape), list(distinct)


def _key(name: Any, values: Any) -> Key:
    name, column = str(name), None
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"by must hold a value for each row, not {values!r}")
    with suppress(TypeError):
        column = as_column(values, "by")
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
        return Key(name, "booleans" if column.dtype.kind == "b" else "numbers", column)
    if isinstance(column, Coded) and set(map(type, labels := column.labels)) <= {str}:
        dtype = getattr(values, "dtype", None)
        is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
        return Key(
            name, _ORDERED + json.dumps(labels) if is_ordered else "text" if labels else "", column
        )
    codes, distinct = _distinct(column if library_of(values) == "torch" else values)
    described = [_label(value) for value in distinct]
    kinds = sorted({kind for kind, label in described if label is not None})
    if len(kinds) > 1:
        raise ValueError(f"{name} mixes {' and '.join(kinds)}, so rows cannot be sliced by it")
    places = [-1 if label is None else at for at, (_, label) in enumerate(described)]
    codes = np.array([*places, -1])[codes] if -1 in places else codes
    labels = [0 if label is None else label for _, label in described]
    return Key(name, "".join(kinds), Coded(codes, labels, name))


def read(by: Any) -> Keys:
    """From one column, a list or dict of columns, or a data frame."""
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
    return Keys(_key(*pair) for pair in named)


def _is_plain_number(label: int | str) -> bool:
    """Whether a float shows it as it is written, unlike "1.10" or "007"."""
    with suppress(ValueError):
        return (
            float(label) == label
            if isinstance(label, int)
            else repr(float(label)) == label != "nan"
        )
    return False


def _inferred(labels: list[Any]) -> tuple[str, list[Any]]:
    """The narrowest kind that keeps them apart, and their labels as that kind."""
    known = [label for label in labels if label is not None]
    if str not in set(map(type, known)):
        return "numbers", labels
    if set(known) <= {"true", "false"}:
        return "booleans", [label and label == "true" for label in labels]
    if all(map(_is_plain_number, known)):
        return "numbers", labels
    return "text", [None if label is None else str(label) for label in labels]


def _level(name: str, kind: str, labels: list[Any]) -> "pandas.Index[Any]":
    import pandas

    if kind == INFERRED:
        kind, labels = _inferred(labels)
    if kind.startswith(_ORDERED):
        return pandas.CategoricalIndex(
            labels, json.loads(kind.removeprefix(_ORDERED)), True, name=name
        )
    if kind == "durations":
        return pandas.TimedeltaIndex(labels, name=name)
    if kind == "times":
        is_zoned = any(label and label.endswith("+00:00") for label in labels)
        return pandas.DatetimeIndex(
            pandas.to_datetime(labels, format="ISO8601", utc=is_zoned), name=name
        )
    if kind == "numbers" and str in set(map(type, labels)):
        return pandas.Index(
            [math.nan if each is None else float(each) for each in labels], name=name
        )
    if kind == "booleans":
        labels = [None if each is None else bool(each) for each in labels]
    has_gaps = kind in ("numbers", "booleans") and None in labels
    level: pandas.Index[Any] = pandas.Index(pandas.array(labels) if has_gaps else labels, name=name)
    return level


def index_of(fields: Sequence[tuple[str, str]], labels: list[list[Any]]) -> "pandas.Index[Any]":
    """The values that the labels of some slices stand for."""
    import pandas

    levels = [_level(*field, own) for field, own in zip(fields, labels, strict=True)]
    return levels[0] if len(levels) == 1 else pandas.MultiIndex.from_arrays(levels)


def name_of(key: Any) -> str:
    """A slice's, from its entry in such an index."""
    import pandas

    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join("(missing)" if pandas.isna(part) else str(part) for part in parts)


def in_order(frame: "pandas.DataFrame") -> "pandas.DataFrame":
    """Sorted by such an index, with missing keys last, which `sort_index` does not ensure."""
    import pandas

    index = frame.index
    levels = pandas.DataFrame({str(at): index.get_level_values(at) for at in range(index.nlevels)})
    return frame.iloc[levels.sort_values(list(levels.columns)).index]
