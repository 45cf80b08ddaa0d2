"""Holds batches as Arrow tables, so that rows of different files can be cut and reordered.

A field's metadata says whether its text is untyped or mixed, as `Batch` does.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from evaluable.files.joining.ids import is_own_key
from evaluable.files.numeric import as_numpy, first_true
from evaluable.files.pieces import Batch, Dialect, batch_from_arrow, is_text

_UNTYPED = {b"text": b"untyped"}
_MIXED = {b"text": b"mixed"}
_NUMBER_WITH_MARKS = r"^\s*[-+\x{2212}]?[\d.,'\s\x{a0}\x{202f}]+([eE][-+]?\d+)?\s*$"
# Each slice of a column carries its whole dictionary, so a longer one is decoded.
_LONGEST_DICTIONARY = 1 << 12


def _decimal_mark(dialect: Dialect) -> str:
    return dialect.decimal or ("," if dialect.thousands == "." else ".")


def _with_marks_swapped(column: Any) -> Any:
    """Returns text whose numbers have a point for each comma, and a comma for each point."""
    swapped = column
    for old, new in ((".", "?"), (",", "."), ("?", ",")):
        swapped = pc.replace_substring(swapped, old, new)
    return pc.if_else(pc.match_substring_regex(column, _NUMBER_WITH_MARKS), swapped, column)


def _has_short_dictionary(column: Any) -> bool:
    """Returns whether an array has a dictionary that is cheap, and possible, to merge."""
    if not pa.types.is_dictionary(column.type):
        return False
    return len(column.dictionary) <= _LONGEST_DICTIONARY and not column.dictionary.null_count


def taken(table: Any, rows: NDArray[np.integer]) -> Any:
    """Returns the given rows of a table."""
    for at, field in enumerate(table.schema):
        # Arrow first joins the chunks, and 32-bit offsets reach only this far.
        if field.type == pa.string() and table.column(at).nbytes >= 2**31:
            wide = field.with_type(pa.large_string())
            table = table.set_column(at, wide, table.column(at).cast(wide.type))
    table = table.take(arrow_rows(rows))
    for at, field in enumerate(table.schema):
        column = table.column(at)
        if pa.types.is_dictionary(field.type) and not _has_short_dictionary(column.chunk(0)):
            plain = field.with_type(field.type.value_type)
            table = table.set_column(at, plain, column.cast(plain.type))
    return table


def decoded(column: Any) -> Any:
    """Returns a column without dictionary encoding."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def table_of(batch: Batch, names: list[str], keys: list[str], dialect: Dialect) -> Any:
    """Returns columns of a batch as a table, whose numbers in text are written in `dialect`.

    Each file may have its own decimal mark, but a joined batch has only one.
    """
    fields, columns = [], []
    for name in names:
        column = batch.columns[name]
        if name in batch.untyped or not _has_short_dictionary(column):
            column = decoded(column)
        else:
            # The dictionaries of several files may together outgrow a narrow index.
            column = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
        if column.type == pa.string_view():
            column = column.cast(pa.large_string())  # Arrow cannot reorder views.
        metadata = _MIXED if name in batch.mixed else None
        if name in batch.untyped:
            metadata = _UNTYPED
            if name not in keys and _decimal_mark(batch.dialect) != _decimal_mark(dialect):
                column = _with_marks_swapped(column)
        fields.append(pa.field(name, column.type, metadata=metadata))
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _first_mixed_row(column: Any) -> int:
    """Returns the first row that has a number after a word or a word after a number, or 0."""
    is_number = pc.match_substring_regex(column, _NUMBER_WITH_MARKS)
    return max(first_true(is_number), first_true(pc.invert(is_number)), 0)


def batch_of(table: Any, dialect: Dialect) -> Batch:
    """Returns a table as a batch, undoing `table_of`."""
    return batch_from_arrow(table, dialect)._replace(
        dialect=Dialect(decimal=_decimal_mark(dialect), thousands=dialect.thousands),
        untyped=frozenset(field.name for field in table.schema if field.metadata == _UNTYPED),
        mixed={
            field.name: _first_mixed_row(table[field.name])
            for field in table.schema
            if field.metadata == _MIXED
        },
    )


def _in_one_type(parts: list[tuple[Any, Any]], dialect: Dialect) -> tuple[Any, list[Any]]:
    """Returns the field and the chunks of a column whose `(field, array)` parts differ in type."""
    name = parts[0][0].name
    parts = [(field, decoded(array)) for field, array in parts]
    known = [(field, array) for field, array in parts if array.null_count < len(array)] or parts[:1]
    untyped = [array for field, array in known if field.metadata == _UNTYPED]
    typed = [array for field, array in known if field.metadata != _UNTYPED]
    texts = list(filter(is_text, typed))
    if texts and not all(pc.all(is_own_key(array)).as_py() for array in untyped):
        raise ValueError(
            f"{name!r} is text in one file, so it could be text in the others too; pass "
            f"text={name!r} if it is, or give the column one type"
        )
    if texts:
        is_mixed = len(texts) < len(typed) or any(field.metadata == _MIXED for field, _ in known)
        common = pa.field(name, pa.large_string(), metadata=_MIXED if is_mixed else None)
    elif untyped:
        common = pa.field(name, pa.string(), metadata=_UNTYPED)
    else:
        kinds = [pa.int8() if array.type == pa.bool_() else array.type for array in typed]
        schemas = [pa.schema([(name, kind)]) for kind in kinds]
        common = pa.unify_schemas(schemas, promote_options="permissive").field(0)

    def converted(array: Any) -> Any:
        if array.null_count == len(array):
            return pa.nulls(len(array), common.type)
        if untyped and not is_text(array) and _decimal_mark(dialect) == ",":
            return _with_marks_swapped(array.cast(common.type))
        return array.cast(common.type)

    return common, [converted(array) for _, array in parts]


def concatenated(tables: list[Any], dialect: Dialect) -> Any:
    """Returns the rows of the tables as one table, with one type for each column."""
    fields, columns = [], []
    for at, field in enumerate(tables[0].schema):
        parts = [(table.field(at), chunk) for table in tables for chunk in table.column(at).chunks]
        common, chunks = field, [chunk for _, chunk in parts]
        if not all(field.equals(other, check_metadata=True) for other, _ in parts):
            try:
                common, chunks = _in_one_type(parts, dialect)
            except pa.ArrowException as error:
                raise ValueError(
                    f"the files give {field.name!r} types that do not fit together ({error}); "
                    "give the column one type"
                ) from None
        fields.append(common)
        columns.append(pa.chunked_array(chunks, common.type))
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def recut(tables: Iterable[Any], rows: int, dialect: Dialect) -> Iterator[Any]:
    """Yields the same rows in tables of `rows` rows. Only the last may be shorter."""
    pending = []
    missing = rows
    for table in tables:
        start = 0
        while start < len(table):
            pending.append(table.slice(start, missing))
            start += len(pending[-1])
            missing -= len(pending[-1])
            if not missing:
                yield concatenated(pending, dialect)
                pending = []
                missing = rows
    if pending:
        yield concatenated(pending, dialect)


def arrow_rows(rows: NDArray[np.integer]) -> Any:
    """Returns row numbers as an Arrow array. `pa.array` would import pandas."""
    data = np.ascontiguousarray(rows, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(data), [None, pa.py_buffer(data)])


def numpy_rows(column: Any) -> NDArray[np.int64]:
    """Returns a table's column of integers as an array."""
    return as_numpy(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())
