"""Finds the first row in which two sides disagree about a column that both have."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from evaluable._errors import RowError
from evaluable.files import numeric
from evaluable.files.joining.ids import TEXT, typed_keys, untyped_keys
from evaluable.files.joining.tables import decoded
from evaluable.files.pieces import Batch
from evaluable.files.spellings import MISSING_WORDS, Spellings

# Tools round the last digits of a float when they write it as text.
_TOLERANCE = 1e-9


def _keys(batch: Batch, name: str) -> Any:
    column = decoded(batch.columns[name])
    keys = untyped_keys(column, Spellings()) if name in batch.untyped else typed_keys(column, name)
    return keys.cast(TEXT).fill_null("")


def _same_numbers(first: Batch, second: Batch, name: str, rows: Any) -> Any:
    """Returns a mask of the given rows whose numbers are equal, as 0.50 and 0.5 are."""
    columns = [decoded(batch.columns[name]).take(rows) for batch in (first, second)]
    a, b = (numeric.numbers(column, name, first.dialect).astype(float) for column in columns)
    if a.shape != b.shape:
        return np.zeros(len(rows), bool)
    if any(pa.float32() in (it.type, getattr(it.type, "value_type", None)) for it in columns):
        a, b = a.astype(np.float32), b.astype(np.float32)
    # Whole numbers may be ids, which must be the same to the last digit.
    with np.errstate(invalid="ignore"):
        is_close = (a % 1 != 0) & np.isclose(a, b, rtol=_TOLERANCE, atol=0, equal_nan=True)
    is_same = is_close | ((a == b) & ((np.abs(a) < numeric.MAX_EXACT_FLOAT) | (a.ndim > 1)))
    return is_same.reshape(len(rows), -1).all(axis=1)


def first_difference(first: Batch, second: Batch, name: str) -> int:
    """Returns the first row in which the batches have different values of a column, or -1."""
    a, b = (decoded(batch.columns[name]) for batch in (first, second))
    if a.equals(b):
        return -1
    if pa.types.is_nested(a.type) or pa.types.is_nested(b.type):
        # Unlike the values, their text is the same for two NaN.
        pairs = enumerate(zip(a.to_pylist(), b.to_pylist(), strict=True))
        differing = [row for row, (x, y) in pairs if x != y and repr(x) != repr(y)]
        rows = pa.array(differing, pa.int64())
    else:
        keys = [_keys(first, name), _keys(second, name)]
        words = pa.array(MISSING_WORDS, TEXT)
        are_missing = pc.and_(*(pc.is_in(pc.utf8_lower(each), words) for each in keys))
        rows = pc.indices_nonzero(pc.and_not(pc.not_equal(*keys), are_missing))
    if len(rows) and not (first.is_typed_text(name) and second.is_typed_text(name)):
        with suppress(RowError, ValueError):
            rows = rows.filter(pa.array(~_same_numbers(first, second, name, rows)))
    return int(rows[0].as_py()) if len(rows) else -1
