"""Turns Arrow columns into class labels, and into the keys of slices and queries.

A value that has a type keeps it. A cell of delimited text or a folder has none, so its spelling
says what it is.
"""

import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data.columns import Column
from evaluable.data.keys import arrow_values
from evaluable.files import values
from evaluable.files.pieces import Batch, Dialect, is_text
from evaluable.files.spellings import MISSING, Spellings, exact_key, loose_key

# Meant as a number, whether or not it can be read as one.
_NUMERIC = (
    r"^[-+\x{2212}]?([.,]?\d[\d.,'\s\x{a0}\x{202f}]*(e[-+]?\d+)?%?|inf|infinity)$|^true$|^false$"
)
_DIGITS = re.compile(r"\s*([-+]?\d{1,100})(?:[.,]0+)?\s*", re.ASCII)
_REPEATED_HEADER = "the header is repeated here; if it is a class, pass classes="
# Stands for an ignored word, such as "unk", among numbers.
IGNORED_WORD = -(2**31)


class Named(NamedTuple):
    """The labels that the caller named. If there are `texts`, all labels are text."""

    classes: list[Any] | None
    positive: Any
    texts: frozenset[str]


def named(classes: list[Any] | None, positive: Any, has_text_truth: bool) -> Named:
    """Returns these as a file holds them. The command gives even numbers as text."""
    given = [*(classes or ()), positive]
    keys: list[Any] = given if has_text_truth else list(map(loose_key, given))
    known = [key for key in keys if key is not None]
    if not has_text_truth and all(
        isinstance(key, int) or key in ("true", "false") for key in known
    ):
        keys, known = [int(key == "true") if isinstance(key, str) else key for key in keys], []
    else:
        keys = [key if key is None else str(key) for key in keys]
    return Named(None if classes is None else keys[:-1], keys[-1], frozenset(map(str, known)))


def as_written(batch: Batch, text: frozenset[str], classes: list[Any] | None) -> Batch:
    """Returns it with the untyped columns among `text` as text, where only nothing is missing."""
    columns = dict(batch.columns)
    for name in text & batch.untyped:
        column = columns[name]
        if (row := values.first(pc.equal(column, name))) >= 0 and name not in (classes or ()):
            raise RowError(name, row, _REPEATED_HEADER)
        columns[name] = pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)
    return batch._replace(columns=columns, untyped=batch.untyped - text)


def _spelled(batch: Batch, name: str) -> Any:
    """Returns the cells of a column that may hold both words and numbers, or else `None`."""
    column = batch.columns[name]
    if is_text(column) and (name in batch.untyped or name in batch.mixed):
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    return None


def has_numbers_beside(word: str, batch: Batch, name: str) -> bool:
    """Returns whether the first cell of the column that is not this word is a number."""
    if (cells := _spelled(batch, name)) is None:
        return not is_text(batch.columns[name])
    row = values.first(pc.not_equal(cells, word))
    return row >= 0 and values.is_number(cells[row].as_py())


def with_word_as_number(word: str, batch: Batch, truth: str, response: list[str]) -> Batch:
    """Returns it with `IGNORED_WORD` in these columns, in the rows whose truth is this word."""
    if (cells := _spelled(batch, truth)) is None:
        return batch
    is_ignored = pc.equal(cells, word).fill_null(False)
    changed = {
        name: pc.if_else(is_ignored, str(IGNORED_WORD), spelled)
        for name in (truth, *response)
        if (spelled := _spelled(batch, name)) is not None
    }
    return batch._replace(
        columns=batch.columns | changed,
        untyped=batch.untyped.union(changed),
        mixed={name: row for name, row in batch.mixed.items() if name not in changed},
    )


def _coded(column: Any, name: str, label_of: Callable[[Any], Any]) -> Coded:
    """`label_of` gives `None` for a value that is missing."""
    is_uuid = getattr(column.type, "extension_name", None) == "arrow.uuid"
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    if pa.types.is_nested(column.type):
        raise ValueError(f"the column {name!r} holds {column.type}, not one label in each row")
    coded, places = column.dictionary_encode(), dict[Any, int]()
    distinct = coded.dictionary
    if distinct.type == pa.float32():
        distinct = distinct.cast(pa.string()).cast(pa.float64())  # 0.1, as a text file has it
    cells = arrow_values(distinct)
    found = map(label_of, [str(uuid.UUID(bytes=each)) for each in cells] if is_uuid else cells)
    renumbered = [-1 if label is None else places.setdefault(label, len(places)) for label in found]
    indices = values.as_numpy(
        coded.indices.cast(pa.int32()).fill_null(-1) if coded.null_count else coded.indices
    )
    is_same = len(places) == len(renumbered)
    return Coded(
        indices if is_same else np.array([*renumbered, -1], np.int32)[indices], places, name
    )


def queries(batch: Batch, name: str, spellings: Spellings) -> Coded:
    """Returns keys. Without a type only an empty cell is missing, since "NA" may be a country."""
    column = batch.columns[name]
    if name in batch.untyped:
        return _coded(column, name, spellings.read_loosely)
    spellings.is_text |= is_text(column)
    return _coded(column, name, spellings.read_exactly)


def keys(batch: Batch, name: str, spellings: Spellings) -> Column:
    """Returns those of slices, which may also be plain whole numbers."""
    column = batch.columns[name]
    if pa.types.is_integer(column.type) and not column.null_count:
        return values.as_numpy(column)
    return queries(batch, name, spellings)


def labels(batch: Batch, name: str, stated: Named, spellings: Spellings) -> Column:
    """Returns true or predicted classes or values. Raises `RowError` for one that is unclear."""
    column = batch.columns[name]
    if name in batch.mixed and stated.classes is None:
        raise RowError(
            name,
            batch.mixed[name],
            "the labels mix text and numbers; if all are classes, pass classes=",
        )
    if batch.is_typed_text(name):
        are_numbers = stated.classes is not None and not stated.texts
        return _coded(column, name, exact_key if are_numbers else lambda v: _text(v, spellings))
    if stated.texts:
        return _as_text(column, name, stated.texts)
    if name in batch.untyped:
        # Classes that are listed as numbers settle that 01 is 1.
        return _by_spelling(
            column, name, batch.dialect, Spellings() if stated.classes else spellings
        )
    return _whole_or_not(column, name, batch.dialect)


def _text(value: str | bytes | None, spellings: Spellings) -> str | None:
    return None if value is None else str(spellings.read_exactly(value))


def _whole_or_not(column: Any, name: str, dialect: Dialect) -> NDArray[Any]:
    """Whole decimals become integers, since floats cannot tell large ones apart."""
    if pa.types.is_decimal(column.type):
        for kind in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return values.as_numpy(column.cast(kind))
    return values.numbers(column, name, dialect)


def _as_text(column: Any, name: str, texts: frozenset[str]) -> Coded:
    def text_of(value: Any) -> str | None:
        if value in texts:
            return str(value)
        key = loose_key(value) if isinstance(value, str) else exact_key(value)
        text = "" if key is None else str(key)
        if text == name and text not in texts:
            row = values.first(pc.equal(column.cast(pa.string()), str(value)))
            raise RowError(name, row, _REPEATED_HEADER)
        return None if text.lower() in MISSING and text not in texts else text

    return _coded(column, name, text_of)


def _single_digits(column: Any) -> NDArray[np.uint8] | None:
    """The usual labels, which need no dictionary. `None` if any cell is something else."""
    if column.type != pa.string() or column.null_count:
        return None
    with suppress(pa.ArrowInvalid):
        cells = column.cast(pa.binary(1))
        digits = np.frombuffer(cells.buffers()[1], np.uint8, len(cells), cells.offset) - ord("0")
        return digits if digits.max() <= 9 else None
    return None


def _by_spelling(column: Any, name: str, dialect: Dialect, spellings: Spellings) -> Column:
    """Numbers if all are, and otherwise text."""
    if (digits := _single_digits(column)) is not None:
        for digit in map(str, np.flatnonzero(np.bincount(digits))):
            spellings.note(digit, digit)
        return digits
    coded = column.dictionary_encode()
    with suppress(RowError):
        numbers = values.numbers(coded.dictionary, name, dialect)
        if not coded.null_count:
            return np.asarray(
                _noted(numbers, coded.dictionary, spellings).take(values.as_numpy(coded.indices))
            )
    words = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary))
    is_numeric = pc.match_substring_regex(words, _NUMERIC)
    is_word = pc.invert(pc.or_(is_numeric, pc.is_in(words, pa.array(MISSING))))
    word, number = (
        values.first(mask.take(coded.indices)) if pc.any(mask).as_py() else -1
        for mask in (is_word, is_numeric)
    )
    if word < 0:
        return values.numbers(column, name, dialect)
    found = _as_text(coded, name, frozenset())
    if number >= 0:
        shown = [repr(column[row].as_py()[:60]) for row in (word, number)]
        raise RowError(
            name,
            max(word, number),
            f"{shown[0]} is text but {shown[1]} is a number; if both are classes, pass classes=, "
            "or name the columns in text=",
        )
    return found


def _noted(numbers: NDArray[Any], distinct: Any, spellings: Spellings) -> NDArray[Any]:
    """Notes how whole numbers are spelled, and returns them with the large ones exact."""
    known = numbers[np.isfinite(numbers)]
    if (known % 1).any():
        return numbers  # These are quantities.
    written = [_DIGITS.fullmatch(text or "") for text in distinct.to_pylist()]
    for match in filter(None, written):
        # 7 and 7.0 are one number to any reader, but 007 and +7 may be codes.
        spellings.note(str(int(match[1])), match[1])
    spellings.may_be_codes = True
    if all(written) and (np.abs(known) >= values.EXACT_IN_FLOATS).any():
        for kind in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array([int(match[1]) for match in filter(None, written)], kind)
    return numbers
