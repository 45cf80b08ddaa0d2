"""Reads a column of a batch as one number or one time for each row, for rules and filters."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evaluable.data import periods
from evaluable.files import numeric
from evaluable.files.pieces import Batch, is_text
from evaluable.files.spellings import MISSING_WORDS


def decoded(column: Any) -> Any:
    """Returns an Arrow array without a dictionary."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def holds_times(kind: Any) -> bool:
    """Returns whether an Arrow type is one of dates or of timestamps."""
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def numbers(batch: Batch, name: str) -> NDArray[Any]:
    """Returns a column as numbers, with NaN where one is missing."""
    values = numeric.numbers(batch.columns[name], name, batch.dialect)
    if values.ndim > 1:
        raise ValueError(f"the column {name!r} holds a list in each row, not one number")
    if batch.columns[name].type == pa.float32():
        # Nulls widen the column, which would move the value 0.7 to just below the number 0.7.
        return values.astype(np.float32, copy=False)
    return values


def _parsed_times(column: Any, name: str) -> NDArray[Any]:
    """Returns ISO 8601 text as times. Arrow is quick, but takes only cells that are all alike."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return np.asarray(column.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False))
    coded = column.dictionary_encode()
    distinct = coded.dictionary.to_pylist()
    texts = [None if text.strip().lower() in [*MISSING_WORDS, "nat"] else text for text in distinct]
    return periods.times_of_distinct(name, numeric.as_numpy(coded.indices.fill_null(-1)), texts)


def times(batch: Batch, name: str) -> NDArray[Any]:
    """Returns a column as times without a zone, as `data.periods` reads them."""
    column = decoded(batch.columns[name])
    if holds_times(column.type):
        return np.asarray(column.to_numpy(zero_copy_only=False), periods.TIME_TYPE)
    if is_text(column) or column.null_count == len(column):
        return _parsed_times(column.cast(pa.string()), name)
    raise ValueError(
        f"the column {name!r} holds {column.type}, not times; give it a type of dates or times"
    )
