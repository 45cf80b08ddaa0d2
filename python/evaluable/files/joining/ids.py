"""Turns a column of ids into keys that are equal exactly where `spellings` gives one key.

The keys are 64-bit integers where they can be, and otherwise text. The usual spellings are
converted by Arrow, and only the others one by one.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from evaluable._errors import RowError
from evaluable.data.keys import arrow_values
from evaluable.files.numeric import first_true
from evaluable.files.pieces import Batch
from evaluable.files.spellings import MISSING_WORDS, Spellings, SpellingsByColumn, exact_key

TEXT = pa.large_string()
INTEGER = r"^(0|-?[1-9]\d*)$"
_POINT_ZERO = r"^(0|-?[1-9]\d{0,30})\.0$"
_VISIBLE_ASCII = r"^[!-~]([ -~]*[!-~])?$"
_MAY_BE_RESPELLED = r"^(-?\d+[.,]0+|\d{4}-\d\d-\d\d[T ].*|(?i:true|false))$"
_MISSING = "the id is missing; give every row an id, or remove this row"


def is_own_key(cells: Any) -> Any:
    """Returns a mask of the untyped cells that are certain to be spelled as their keys are."""
    return pc.and_not(
        pc.match_substring_regex(cells, _VISIBLE_ASCII),
        pc.match_substring_regex(cells, _MAY_BE_RESPELLED),
    )


def _as_integers(cells: Any) -> Any:
    """Returns text as integers if every cell is the plain spelling of one, or else `None`."""
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.int64())  # Arrow would go through all cells before it fails.
        integers = cells.cast(pa.int64())
        if integers.cast(cells.type).equals(cells):
            return integers
    return None


def _text_of(keys: Any) -> Any:
    return pa.array([None if key is None else str(key) for key in keys], TEXT)


def _uuid_text(column: Any) -> Any:
    """Returns 16-byte values as `str(UUID)` spells them."""
    data = column.buffers()[1].slice(16 * column.offset, 16 * len(column))
    digits = np.frombuffer(data.to_pybytes().hex().encode(), np.uint8).reshape(-1, 32)
    spelled = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    cells = pa.Array.from_buffers(pa.binary(36), len(column), [None, pa.py_buffer(spelled)])
    return pc.if_else(column.is_valid(), cells, None).cast(pa.large_binary()).cast(TEXT)


def typed_keys(column: Any, name: str) -> Any:
    """Returns the keys of values that have a type."""
    if getattr(column.type, "extension_name", None) == "arrow.uuid":
        return _uuid_text(column.storage)
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"the column {name!r} holds {kind}, not one id in each row")
    if kind in (pa.string(), TEXT, pa.string_view()):
        return column.cast(TEXT)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if pa.types.is_integer(kind):
        return column.cast(TEXT)
    if kind == pa.float32():
        # Going through text gives 0.1, as in a CSV file, and not 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    coded = column.dictionary_encode()
    return _text_of(map(exact_key, arrow_values(coded.dictionary))).take(coded.indices)


def untyped_keys(cells: Any, spellings: Spellings) -> Any:
    """Returns the keys of cells that have no type, and records any that are spelled otherwise."""
    cells = cells.cast(TEXT)
    if (integers := _as_integers(cells)) is not None:
        return integers
    if pc.all(pc.match_substring_regex(cells, _POINT_ZERO), skip_nulls=False).as_py():
        spellings.read_loosely(cells[0].as_py())
        return untyped_keys(pc.utf8_slice_codeunits(cells, 0, -2), spellings)
    is_unusual = pc.invert(is_own_key(cells)).fill_null(False)
    if not is_unusual.true_count:
        return cells
    coded = cells.filter(is_unusual).dictionary_encode()
    keys = _text_of(map(spellings.read_loosely, coded.dictionary.to_pylist()))
    spellings.first.clear()  # It would grow to hold every id.
    return pc.replace_with_mask(cells, is_unusual, keys.take(coded.indices))


def _require_exact(column: Any, name: str) -> None:
    """Raises `RowError` for a float so large that it may have been rounded from another id."""
    bits = np.finfo(f"f{column.type.byte_width}").nmant + 1
    row = first_true(pc.greater_equal(pc.abs(column.cast(pa.float64())), float(2**bits)))
    if row >= 0:
        raise RowError(
            name,
            row,
            f"the id {column[row]} is a float too large to be exact; save ids as integers or text",
        )


@dataclass
class IdColumn:
    """One column of `on`, and what the files of all sides have shown about it so far.

    Attributes:
        has_text_keys: Whether some keys are text, so that all must be compared as text.
        is_all_text: Whether every file declares the column to be text.
    """

    name: str
    has_text_keys: bool = False
    is_all_text: bool = True
    _spellings: Spellings = field(default_factory=Spellings)
    _plain_integer: str | None = None
    _integer_with_point: str | None = None
    _has_codes: bool = False

    def keys(self, batch: Batch) -> Any:
        """Returns the keys of a batch. Raises `RowError` for an id that is missing or inexact."""
        column = batch.columns[self.name]
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if pa.types.is_floating(column.type):
            _require_exact(column, self.name)
        is_text = batch.is_typed_text(self.name)
        self._spellings.is_text |= is_text
        self.is_all_text &= is_text
        if self.name in batch.untyped:
            keys = untyped_keys(column, self._spellings)
            self._note_untyped(column, keys)
        else:
            keys = typed_keys(column, self.name)
        if keys.null_count:
            raise RowError(self.name, first_true(keys.is_null()), _MISSING)
        if keys.type != TEXT:
            return keys
        if pc.min(pc.binary_length(keys)).as_py() == 0:
            raise RowError(self.name, first_true(pc.equal(keys, "")), _MISSING)
        if (integers := _as_integers(keys)) is not None:
            return integers
        self.has_text_keys = True
        return keys

    def _note_untyped(self, cells: Any, keys: Any) -> None:
        """Records how integers are spelled. Raises `RowError` for a word such as NA among them."""
        if keys.type == TEXT:
            is_integer = pc.match_substring_regex(keys, INTEGER)
            others = keys.filter(pc.invert(is_integer))
            if len(others) and is_integer.true_count:
                words = pa.array(MISSING_WORDS, TEXT)
                if pc.all(pc.is_in(pc.utf8_lower(others), words)).as_py():
                    raise RowError(self.name, first_true(pc.invert(is_integer)), _MISSING)
            self._has_codes |= len(others) > 0
            cells = cells.filter(is_integer)
        has_point = pc.match_substring_regex(cells, "[.,]")
        if has_point.true_count:
            self._integer_with_point = cells.filter(has_point)[0].as_py()
        if has_point.false_count:
            self._plain_integer = cells.filter(pc.invert(has_point))[0].as_py()

    def require_unambiguous(self) -> None:
        """Raises `ValueError` if the spellings leave open which ids are the same."""
        spellings = Spellings(is_text=self._spellings.is_text, loosened=self._spellings.loosened)
        SpellingsByColumn().merge(SpellingsByColumn({self.name: spellings}))
        if self._has_codes and self._plain_integer and self._integer_with_point:
            raise ValueError(
                f"{self.name!r} holds ids such as {self._plain_integer!r} and "
                f"{self._integer_with_point!r} among others that are not whole numbers, so 1 and "
                f"1.0 could be two ids or one; pass text={self.name!r} to keep them apart, or "
                "spell them alike"
            )
