"""Turns Arrow columns into class labels, and into the keys of slices and queries.

A value that has a type, as in Parquet, keeps it. A CSV cell or a folder's name has no type, so its
spelling decides what it is.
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
from evaluable.files import numeric
from evaluable.files.pieces import Batch, Dialect, is_text
from evaluable.files.spellings import MISSING_WORDS, Spellings, exact_key, loose_key

# Matches text that is meant as a number, whether or not it can be parsed as one.
_LOOKS_NUMERIC = (
    r"^[-+\x{2212}]?([.,]?\d[\d.,'\s\x{a0}\x{202f}]*(e[-+]?\d+)?%?|inf|infinity)$|^true$|^false$"
)
_WHOLE_NUMBER = re.compile(r"\s*([-+]?\d{1,100})(?:[.,]0+)?\s*", re.ASCII)
_REPEATED_HEADER = (
    "the header is repeated here; remove this row, or if it is a class, pass classes="
)
# The number that replaces an ignored word, such as "unk", in a column of numbers.
IGNORED_WORD = -(2**31)


class StatedLabels(NamedTuple):
    """The labels in the caller's `classes` and `positive`.

    `texts` has all of them if they are text, and then every label in the files is read as text.
    """

    classes: list[Any] | None
    positive: Any
    texts: frozenset[str]


def stated_labels(classes: list[Any] | None, positive: Any, has_text_truth: bool) -> StatedLabels:
    """Returns the caller's labels as a file's labels are read: all as integers, or all as text.

    The command line gives even numbers as text, so "1" becomes 1 unless the truth is typed as text.
    """
    keys: list[Any] = [*(classes or ()), positive]
    if not has_text_truth:
        keys = list(map(loose_key, keys))
    are_integers = all(isinstance(key, int) or key in (None, "true", "false") for key in keys)
    if are_integers and not has_text_truth:
        keys = [int(key == "true") if isinstance(key, str) else key for key in keys]
        texts = frozenset[str]()
    else:
        keys = [None if key is None else str(key) for key in keys]
        texts = frozenset(key for key in keys if key is not None)
    return StatedLabels(None if classes is None else keys[:-1], keys[-1], texts)


def with_text_columns(batch: Batch, text: frozenset[str], classes: list[Any] | None) -> Batch:
    """Returns the batch with the untyped columns among `text` typed as text.

    Only a blank cell is missing in these columns. Raises `RowError` for a repeated header.
    """
    columns = dict(batch.columns)
    for name in text & batch.untyped:
        column = columns[name]
        if (row := numeric.first_true(pc.equal(column, name))) >= 0 and name not in (classes or ()):
            raise RowError(name, row, _REPEATED_HEADER)
        columns[name] = pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)
    return batch._replace(columns=columns, untyped=batch.untyped - text)


def _untyped_cells(batch: Batch, name: str) -> Any:
    """Returns the cells of a column that may hold both words and numbers, or else `None`."""
    column = batch.columns[name]
    if is_text(column) and (name in batch.untyped or name in batch.mixed):
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    return None


def has_numbers_beside(word: str, batch: Batch, name: str) -> bool:
    """Returns whether the first cell of the column that is not this word is a number."""
    if (cells := _untyped_cells(batch, name)) is None:
        return not is_text(batch.columns[name])
    row = numeric.first_true(pc.not_equal(cells, word))
    return row >= 0 and numeric.is_number(cells[row].as_py())


def with_word_as_number(word: str, batch: Batch, truth: str, response: list[str]) -> Batch:
    """Returns the batch with `IGNORED_WORD` as truth and response wherever the truth is `word`."""
    if (cells := _untyped_cells(batch, truth)) is None:
        return batch
    is_ignored = pc.equal(cells, word).fill_null(False)
    changed = {
        name: pc.if_else(is_ignored, str(IGNORED_WORD), spelled)
        for name in (truth, *response)
        if (spelled := _untyped_cells(batch, name)) is not None
    }
    return batch._replace(
        columns=batch.columns | changed,
        untyped=batch.untyped.union(changed),
        mixed={name: row for name, row in batch.mixed.items() if name not in changed},
    )


def _coded(column: Any, name: str, label_of: Callable[[Any], Any]) -> Coded:
    """Returns the column as codes into its distinct labels.

    `label_of` gives the label of a distinct value, or `None` if that value means missing.
    """
    is_uuid = getattr(column.type, "extension_name", None) == "arrow.uuid"
    column = column.storage if isinstance(column, pa.ExtensionArray) else column
    if pa.types.is_nested(column.type):
        raise ValueError(f"the column {name!r} holds {column.type}, not one label in each row")
    coded = column.dictionary_encode()
    distinct = coded.dictionary
    if distinct.type == pa.float32():
        # Going through text gives 0.1, as in a CSV file, and not 0.10000000149.
        distinct = distinct.cast(pa.string()).cast(pa.float64())
    cells = arrow_values(distinct)
    if is_uuid:
        cells = [str(uuid.UUID(bytes=each)) for each in cells]
    codes: dict[Any, int] = {}
    renumbered = [
        -1 if label is None else codes.setdefault(label, len(codes))
        for label in map(label_of, cells)
    ]
    indices = numeric.as_numpy(
        coded.indices.cast(pa.int32()).fill_null(-1) if coded.null_count else coded.indices
    )
    if len(codes) < len(renumbered):
        # Some values are missing or share a label. The last entry serves the index -1.
        indices = np.array([*renumbered, -1], np.int32)[indices]
    return Coded(indices, codes, name)


def query_keys(batch: Batch, name: str, spellings: Spellings) -> Coded:
    """Returns a column of keys. Only an empty cell is missing, since "NA" may be a country."""
    column = batch.columns[name]
    if name in batch.untyped:
        return _coded(column, name, spellings.read_loosely)
    spellings.is_text |= is_text(column)
    return _coded(column, name, spellings.read_exactly)


def slice_keys(batch: Batch, name: str, spellings: Spellings) -> Column:
    """Returns a column of keys, as `query_keys` does, but leaves integers uncoded for speed."""
    column = batch.columns[name]
    if pa.types.is_integer(column.type) and not column.null_count:
        return numeric.as_numpy(column)
    return query_keys(batch, name, spellings)


def class_labels(batch: Batch, name: str, stated: StatedLabels, spellings: Spellings) -> Column:
    """Returns a column of true or predicted labels. Raises `RowError` for an ambiguous label."""
    column = batch.columns[name]
    if name in batch.mixed and stated.classes is None:
        raise RowError(
            name,
            batch.mixed[name],
            "the labels mix text and numbers; if all are classes, pass classes=",
        )
    if batch.is_typed_text(name):
        if stated.classes is not None and not stated.texts:
            return _coded(column, name, exact_key)  # The caller listed the classes as numbers.
        return _coded(column, name, lambda value: _typed_text(value, spellings))
    if stated.texts:
        return _as_text(column, name, stated.texts)
    if name in batch.untyped:
        # If the caller listed the classes as numbers, 01 is 1, so spellings need no tracking.
        return _by_spelling(
            column, name, batch.dialect, Spellings() if stated.classes else spellings
        )
    return _typed_numbers(column, name, batch.dialect)


def _typed_text(value: str | bytes | None, spellings: Spellings) -> str | None:
    return None if value is None else str(spellings.read_exactly(value))


def _typed_numbers(column: Any, name: str, dialect: Dialect) -> NDArray[Any]:
    """Returns a numeric column, with whole decimals as integers so that large ones stay exact."""
    if pa.types.is_decimal(column.type):
        for kind in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return numeric.as_numpy(column.cast(kind))
    return numeric.numbers(column, name, dialect)


def _as_text(column: Any, name: str, texts: frozenset[str]) -> Coded:
    """Returns every label as text. A word such as "NA" is missing, unless it is among `texts`."""

    def text_of(value: Any) -> str | None:
        if value in texts:
            return str(value)
        key = loose_key(value) if isinstance(value, str) else exact_key(value)
        text = "" if key is None else str(key)
        if text == name and text not in texts:
            row = numeric.first_true(pc.equal(column.cast(pa.string()), str(value)))
            raise RowError(name, row, _REPEATED_HEADER)
        return None if text.lower() in MISSING_WORDS and text not in texts else text

    return _coded(column, name, text_of)


def _single_digits(column: Any) -> NDArray[np.uint8] | None:
    """Returns the labels if each is one digit, or else `None`. This usual case needs no coding."""
    if column.type != pa.string() or column.null_count:
        return None
    with suppress(pa.ArrowInvalid):
        cells = column.cast(pa.binary(1))
        digits = np.frombuffer(cells.buffers()[1], np.uint8, len(cells), cells.offset) - ord("0")
        return digits if digits.max() <= 9 else None
    return None


def _by_spelling(column: Any, name: str, dialect: Dialect, spellings: Spellings) -> Column:
    """Returns untyped labels as numbers or as text. Raises `RowError` if they mix the two."""
    if (digits := _single_digits(column)) is not None:
        for digit in map(str, np.flatnonzero(np.bincount(digits))):
            spellings.note(digit, digit)
        return digits
    coded = column.dictionary_encode()
    with suppress(RowError):
        numbers = numeric.numbers(coded.dictionary, name, dialect)
        if not coded.null_count:
            numbers = _note_whole_numbers(numbers, coded.dictionary, spellings)
            return np.asarray(numbers.take(numeric.as_numpy(coded.indices)))
    words = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary))
    is_numeric = pc.match_substring_regex(words, _LOOKS_NUMERIC)
    is_word = pc.invert(pc.or_(is_numeric, pc.is_in(words, pa.array(MISSING_WORDS))))

    def first_row(mask: Any) -> int:
        return numeric.first_true(mask.take(coded.indices)) if pc.any(mask).as_py() else -1

    word_row = first_row(is_word)
    number_row = first_row(is_numeric)
    if word_row < 0:
        return numeric.numbers(column, name, dialect)
    found = _as_text(coded, name, frozenset())
    if number_row >= 0:
        word, number = (column[row].as_py()[:60] for row in (word_row, number_row))
        raise RowError(
            name,
            max(word_row, number_row),
            f"{word!r} is text but {number!r} is a number; if both are classes, pass classes=, "
            "or name the columns in text=",
        )
    return found


def _note_whole_numbers(numbers: NDArray[Any], distinct: Any, spellings: Spellings) -> NDArray[Any]:
    """Records how the `distinct` cells spell whole `numbers`, and returns the numbers.

    They come back as integers if some are too large to be exact as floats.
    """
    known = numbers[np.isfinite(numbers)]
    if (known % 1).any():
        return numbers  # Fractions are quantities, whose spelling does not matter.
    written = [_WHOLE_NUMBER.fullmatch(text or "") for text in distinct.to_pylist()]
    for match in filter(None, written):
        # 7 and 7.0 are one number to any reader, but 007 and +7 may be codes.
        spellings.note(str(int(match[1])), match[1])
    spellings.may_be_codes = True
    if all(written) and (np.abs(known) >= numeric.MAX_EXACT_FLOAT).any():
        for kind in (np.int64, np.uint64):
            with suppress(OverflowError):
                return np.array([int(match[1]) for match in filter(None, written)], kind)
    return numbers


def require_same_spelling(truth: Column, response: Column | None) -> None:
    """Raises `ValueError` if predicted labels match the true ones only when case is ignored."""
    if not (isinstance(truth, Coded) and isinstance(response, Coded)):
        return
    if set(truth.labels).isdisjoint(response.labels):
        true_labels = {str(label).casefold(): label for label in truth.labels}
        for label in response.labels:
            if (alike := true_labels.get(str(label).casefold())) not in (None, label):
                raise ValueError(
                    f"no predicted label is a true one: {label!r} differs from {alike!r}, so every "
                    "row would count as wrong; spell the labels alike"
                )
