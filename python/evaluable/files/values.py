"""Turns Arrow columns into numbers, class labels and keys.

Each value is read on its own, so a column means the same whatever type a file gave it.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from evaluable._core import Coded
from evaluable.data.columns import Column
from evaluable.files.pieces import BadRow, Dialect

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"]
_MISSING += ["#div/0!", "#value!", "#ref!", "#name?", "#num!"]
_NUMBER = r"^-?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# Meant as a number, whether or not it can be read as one.
_NUMERIC = (
    r"^[-+\x{2212}]?([.,]?\d[\d.,'\s\x{a0}\x{202f}]*(e[-+]?\d+)?%?|inf|infinity)$|^true$|^false$"
)
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,30})([.,](?!000$)0+)?", re.ASCII)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+|(\.\d*[1-9])0*)?", re.ASCII)
_FRACTION = r"^\s*[-+]?[\d.]*,\d+([eE][-+]?\d+)?\s*$"
_GROUPED = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"


def is_number(text: str) -> bool:
    return bool(re.fullmatch(f"{_NUMBER}|true|false", text.strip().replace(",", ".").lower()))


def decimal_mark(columns: list[Any], dialect: Dialect) -> str:
    """A comma if some value can only be read with one. `1,234` does not settle it."""

    def has(pattern: str, unless: str) -> bool:
        matches = (
            pc.and_not(*(pc.match_substring_regex(column, each) for each in (pattern, unless)))
            for column in columns
        )
        return any(pc.any(each).as_py() for each in matches)

    if dialect.thousands in (".", ","):
        return "," if dialect.thousands == "." else "."
    if has(_FRACTION, _GROUPED):
        return ","
    if dialect.delimiter == ";" and has(_GROUPED, ",") and not has(r"\.", _GROUPED):
        raise ValueError(
            "a point, as in 1.200, may mark decimals or thousands here; pass decimal= or thousands="
        )
    return "."


def _is_text(column: Any) -> bool:
    return column.type in (
        pa.string(),
        pa.large_string(),
        pa.string_view(),
        pa.binary(),
        pa.large_binary(),
    )


def _array(column: Any) -> NDArray[Any]:
    """Numbers, with NaN for null. Arrow's own conversion imports pandas, which takes 0.3 s."""
    if column.type == pa.bool_() and not column.null_count:
        column = column.cast(pa.uint8())
    if column.null_count or not len(column) or pa.types.is_decimal(column.type):
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    kind = (
        "f"
        if pa.types.is_floating(column.type)
        else "i"
        if pa.types.is_signed_integer(column.type)
        else "u"
    )
    size = column.type.byte_width
    return np.frombuffer(column.buffers()[1], f"{kind}{size}", len(column), column.offset * size)


def _first(mask: Any) -> int:
    return int(pc.index(mask.fill_null(False), True).as_py())


def _parsed(column: Any, name: str, dialect: Dialect) -> Any:
    """Text as floats, or null where it stands for a missing value."""
    column, decimal = column.cast(pa.string()), dialect.decimal or "."
    if decimal == "." and dialect.thousands is None:
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    words = pc.utf8_lower(pc.utf8_trim_whitespace(column))
    if dialect.thousands is not None:
        mark, point = (f"\\x{{{ord(each):x}}}" for each in (dialect.thousands, decimal))
        is_grouped = pc.match_substring_regex(
            words, rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+({point}\d*)?$"
        )
        words = pc.if_else(is_grouped, pc.replace_substring(words, dialect.thousands, ""), words)
    # With a decimal comma, a point is no part of a number.
    changes = [(".", "?"), (",", ".")] if decimal == "," else []
    for old, new in (*changes, ("\N{MINUS SIGN}", "-")):
        words = pc.replace_substring(words, old, new)
    for word, number in (("true", "1"), ("false", "0")):
        words = pc.if_else(pc.equal(words, word), number, words)
    words = pc.if_else(pc.is_in(words, pa.array(_MISSING)), None, pc.utf8_ltrim(words, "+"))
    with suppress(pa.ArrowInvalid):
        return words.cast(pa.float64())
    row = max(_first(pc.invert(pc.match_substring_regex(words, _NUMBER))), 0)
    text, hint = column[row].as_py(), ""
    if text.strip() == name:
        hint = "; the header is repeated here"
    elif re.fullmatch(r"\s*[-+]?[\d.,]+\s*%\s*", text):
        hint = "; write a share as a fraction, such as 0.25"
    elif text.lstrip().startswith("["):
        hint = "; in a text file, each value of a list needs a column of its own"
    elif re.search(r"\d[.,'\s]\d", text):
        hint = f" with the decimal mark {decimal!r}; check decimal= and thousands="
    raise BadRow(row, name, f"{text[:60]!r} is not a number{hint}")


def numbers(column: Any, name: str, dialect: Dialect) -> NDArray[Any]:
    """A vector, or a matrix from lists. What is missing is NaN."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return numbers(column.dictionary_decode(), name, dialect)
    if pa.types.is_struct(kind) and kind.names == ["type", "size", "indices", "values"]:
        # Spark's vector, whose type is 0 if it is sparse.
        if (row := _first(pc.equal(column.field("type"), 0))) >= 0:
            raise BadRow(row, name, "the vector is sparse; save it with vector_to_array")
        return numbers(column.flatten()[3], name, dialect)
    if hasattr(column, "value_lengths") and pa.types.is_nested(kind) and not pa.types.is_map(kind):
        lengths = column.value_lengths().fill_null(0)
        if (row := _first(pc.not_equal(lengths, lengths[0]))) >= 0:
            raise BadRow(
                row, name, f"the list has {lengths[row]} values, but others have {lengths[0]}"
            )
        return numbers(column.flatten(), name, dialect).reshape(len(column), lengths[0].as_py())
    if _is_text(column):
        column = _parsed(column, name, dialect)
    elif not (
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or kind in (pa.bool_(), pa.null())
        or pa.types.is_decimal(kind)
    ):
        raise ValueError(f"the column {name!r} holds {kind}, not numbers")
    return _array(column)


def key_of(value: Any) -> int | str | None:
    """One form for all spellings of a value: 7 for "7" and 7.0, but "007" as it is."""
    if isinstance(value, float):
        return (
            None
            if math.isnan(value)
            else int(value)
            if value.is_integer() and abs(value) < 1e31
            else repr(value)
        )
    text = (
        ""
        if value is None
        else (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    )
    text = unicodedata.normalize("NFC", text)
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if time := _TIME.fullmatch(text):
        return f"{time[1]} {time[2]}{time[3] or ''}".removesuffix(" 00:00:00")
    return text.lower() if text.lower() in ("true", "false") else text or None


def _coded(column: Any, name: str, label_of: Callable[[Any], Any]) -> Coded:
    """`label_of` gives `None` for a value that is missing."""
    if pa.types.is_nested(column.type):
        raise ValueError(f"the column {name!r} holds {column.type}, not one label in each row")
    coded, places = column.dictionary_encode(), dict[Any, int]()
    distinct = coded.dictionary
    if distinct.type == pa.float32():
        distinct = distinct.cast(pa.string()).cast(pa.float64())  # 0.1, as a text file has it
    labels = map(label_of, distinct.to_pylist())
    renumbered = [
        -1 if label is None else places.setdefault(label, len(places)) for label in labels
    ]
    indices = _array(
        coded.indices.cast(pa.int32()).fill_null(-1) if coded.null_count else coded.indices
    )
    is_same = len(places) == len(renumbered)
    return Coded(
        indices if is_same else np.array([*renumbered, -1], np.int32)[indices], places, name
    )


def keys(column: Any, name: str) -> Column:
    """Of slices. Only an empty value is missing, since "NA" may be a country."""
    if pa.types.is_integer(column.type) and not column.null_count:
        return _array(column)
    return _coded(column, name, key_of)


def queries(column: Any, name: str) -> Coded:
    return _coded(column, name, key_of)


def labels(column: Any, name: str, dialect: Dialect, texts: frozenset[str]) -> Column:
    """True or predicted classes or values. If the caller named `texts` as classes, all are text."""

    def text_of(value: Any) -> str | None:
        text = str(key_of(value) if key_of(value) is not None else "")
        if text == name and text not in texts:
            row = _first(pc.equal(column.cast(pa.string()), value))
            if row >= 0:
                raise BadRow(
                    row, name, "the header is repeated here; if it is a class, pass classes="
                )
        return None if text.lower() in _MISSING and text not in texts else text

    if texts:
        return _coded(column, name, text_of)
    if _is_text(column) and (dialect.decimal, dialect.thousands) in ((".", None), (None, None)):
        with suppress(pa.ArrowInvalid):
            return _array(column.cast(pa.float64()))
    if not (
        _is_text(column) or (pa.types.is_dictionary(column.type) and _is_text(column.dictionary))
    ):
        return numbers(column, name, dialect)
    coded = column.dictionary_encode()
    words = pc.utf8_lower(pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string())))
    is_numeric = pc.match_substring_regex(words, _NUMERIC)
    is_word = pc.invert(pc.or_(is_numeric, pc.is_in(words, pa.array(_MISSING))))
    word, number = (
        _first(mask.take(coded.indices)) if pc.any(mask).as_py() else -1
        for mask in (is_word, is_numeric)
    )
    if word < 0:
        with suppress(BadRow):
            return _array(_parsed(coded.dictionary, name, dialect).take(coded.indices))
        return numbers(column, name, dialect)
    found = _coded(coded, name, text_of)
    if number >= 0:
        shown = [repr(column[row].as_py()[:60]) for row in (word, number)]
        raise BadRow(
            max(word, number),
            name,
            f"{shown[0]} is text but {shown[1]} is a number; if both are classes, pass classes=",
        )
    return found
