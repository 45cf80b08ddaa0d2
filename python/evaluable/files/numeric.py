"""Turns Arrow columns into numbers.

Each value is read on its own, so a column means the same whatever type a file gave it.
"""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from evaluable._errors import RowError
from evaluable.files.pieces import Dialect, is_text
from evaluable.files.spellings import MISSING_WORDS

# From this size on, a float64 cannot tell neighbouring whole numbers apart.
MAX_EXACT_FLOAT = 2**53
_NUMBER = r"^-?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_HAS_DECIMAL_COMMA = r"^\s*[-+]?[\d.]*,\d+([eE][-+]?\d+)?\s*$"
_MAY_HAVE_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"


def is_number(text: str) -> bool:
    """Returns whether the text spells a number, with either decimal mark, or true or false."""
    return bool(re.fullmatch(f"{_NUMBER}|true|false", text.strip().replace(",", ".").lower()))


def decimal_mark(columns: list[Any], dialect: Dialect) -> str:
    """Returns the decimal mark of these text columns: a comma if a value allows nothing else.

    `1,234` does not count, since its comma may separate thousands.
    """

    def any_matches(pattern: str, unless: str) -> bool:
        matches = (
            pc.and_not(*(pc.match_substring_regex(column, each) for each in (pattern, unless)))
            for column in columns
        )
        return any(pc.any(each).as_py() for each in matches)

    if dialect.thousands in (".", ","):
        return "," if dialect.thousands == "." else "."
    if any_matches(_HAS_DECIMAL_COMMA, unless=_MAY_HAVE_THOUSANDS):
        return ","
    # Files with semicolons often come from countries where a point separates thousands.
    if (
        dialect.delimiter == ";"
        and any_matches(_MAY_HAVE_THOUSANDS, unless=",")
        and not any_matches(r"\.", unless=_MAY_HAVE_THOUSANDS)
    ):
        raise ValueError(
            "a point, as in 1.200, may mark decimals or thousands in this file; "
            "pass decimal='.' or thousands='.'"
        )
    return "."


def as_numpy(column: Any) -> NDArray[Any]:
    """Returns a numeric column as an array, with NaN for null.

    It avoids Arrow's own conversion where it can, which imports pandas and so takes 0.3 s.
    """
    if column.type == pa.bool_() and not column.null_count:
        column = column.cast(pa.uint8())
    if pa.types.is_decimal(column.type):
        # Arrow's direct cast can miss the nearest float, but its text parser never does.
        column = column.cast(pa.string()).cast(pa.float64())
    if column.null_count or not len(column):
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    if pa.types.is_floating(column.type):
        kind = "f"
    elif pa.types.is_signed_integer(column.type):
        kind = "i"
    else:
        kind = "u"
    size = column.type.byte_width
    return np.frombuffer(column.buffers()[1], f"{kind}{size}", len(column), column.offset * size)


def first_true(mask: Any) -> int:
    """Returns the position of the first true value, or -1."""
    return int(pc.index(mask.fill_null(False), True).as_py())


def _parse_floats(column: Any, name: str, dialect: Dialect) -> Any:
    """Returns a text column as floats, with null for words that mean a missing value."""
    column = column.cast(pa.string())
    decimal = dialect.decimal or "."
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
    if decimal == ",":
        # A point is an error beside decimal commas, so it becomes something that fails to parse.
        words = pc.replace_substring(words, ".", "?")
        words = pc.replace_substring(words, ",", ".")
    words = pc.replace_substring(words, "\N{MINUS SIGN}", "-")
    for word, number in (("true", "1"), ("false", "0")):
        words = pc.if_else(pc.equal(words, word), number, words)
    words = pc.if_else(pc.is_in(words, pa.array(MISSING_WORDS)), None, pc.utf8_ltrim(words, "+"))
    with suppress(pa.ArrowInvalid):
        return words.cast(pa.float64())
    row = max(first_true(pc.invert(pc.match_substring_regex(words, _NUMBER))), 0)
    raise RowError(name, row, _why_not_a_number(column[row].as_py(), name, decimal))


def _why_not_a_number(text: str, name: str, decimal: str) -> str:
    """Returns the error message for a cell of the column `name`, with the likely remedy."""
    hint = ""
    if text.strip() == name:
        hint = "; the header is repeated here, so remove this row"
    elif re.fullmatch(r"\s*[-+]?[\d.,]+\s*%\s*", text):
        hint = "; write a share as a fraction, such as 0.25"
    elif text.lstrip().startswith("["):
        hint = "; in a text file, each value of a list needs a column of its own"
    elif re.search(r"\d[.,'\s]\d", text):
        hint = f" with the decimal mark {decimal!r}; check decimal= and thousands="
    return f"{text[:60]!r} is not a number{hint}"


def numbers(column: Any, name: str, dialect: Dialect) -> NDArray[Any]:
    """Returns a column as a vector of numbers, or a column of lists as a matrix.

    Missing values become NaN. Raises `RowError` for a value that is not a number.
    """
    kind = column.type
    if pa.types.is_dictionary(kind):
        return numbers(column.dictionary_decode(), name, dialect)
    if pa.types.is_struct(kind) and kind.names == ["type", "size", "indices", "values"]:
        # Spark's vector, whose type is 0 if it is sparse.
        if (row := first_true(pc.equal(column.field("type"), 0))) >= 0:
            raise RowError(name, row, "the vector is sparse; save it with vector_to_array")
        return numbers(column.flatten()[3], name, dialect)
    if hasattr(column, "value_lengths") and pa.types.is_nested(kind) and not pa.types.is_map(kind):
        lengths = column.value_lengths().fill_null(0)
        if (row := first_true(pc.not_equal(lengths, lengths[0]))) >= 0:
            raise RowError(
                name, row, f"the list has {lengths[row]} values, but others have {lengths[0]}"
            )
        width = lengths[0].as_py()
        try:
            return numbers(column.flatten(), name, dialect).reshape(len(column), width)
        except RowError as error:
            raise RowError(name, error.row // width, error.problem) from None
    if is_text(column):
        column = _parse_floats(column, name, dialect)
    elif not (
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or kind in (pa.bool_(), pa.null())
        or pa.types.is_decimal(kind)
    ):
        raise ValueError(f"the column {name!r} holds {kind}, not numbers")
    return as_numpy(column)
