"""Reads JSON Lines."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import json as arrow_json

from evaluable._errors import RowError
from evaluable.files.numeric import MAX_EXACT_FLOAT
from evaluable.files.pieces import Batch, Dialect, Piece, WantedColumns, batch_from_arrow
from evaluable.files.spellings import loose_key
from evaluable.files.text_blocks import blocks

_TYPES = {bool: pa.bool_(), str: pa.string(), float: pa.float64(), list: pa.list_(pa.float64())}
_LINES_HINT = 'write one object per line, as to_json(orient="records", lines=True) does'


def _records(block: bytes) -> Iterator[dict[str, Any]]:
    """Yields the object on each line that is not blank."""
    for row, line in enumerate(filter(bytes.strip, block.splitlines())):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise RowError("", row, f"expected one JSON object on each line ({error})") from None
        if not isinstance(record, dict):
            raise RowError("", row, f"expected one JSON object on each line; {_LINES_HINT}")
        yield record


def _first_records(block: bytes) -> list[dict[str, Any]]:
    """Returns up to 100 records from the start of the block."""
    end = block.find(b"\n", 1 << 14) + 1 or len(block)
    return list(islice(_records(block[:end]), 100))


def _parsed_by_arrow(
    block: bytes, names: list[str], wanted: WantedColumns, dialect: Dialect
) -> Batch | None:
    """Parses a block quickly, with the types of its first rows.

    Returns `None` if those types cannot hold every value exactly.
    """
    first = _first_records(block)
    must_be_exact = {*wanted.keys, *wanted.labels}
    fields = []
    for name in names:
        kinds = [type(each[name]) for each in first if each.get(name) is not None] or [str]
        is_whole = name in must_be_exact and float not in kinds
        fields.append((name, _TYPES.get(kinds[0], pa.int64() if is_whole else pa.float64())))
    try:
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(
                explicit_schema=pa.schema(fields), unexpected_field_behavior="ignore"
            ),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    floats = (
        table[name] for name, kind in fields if name in must_be_exact and kind == pa.float64()
    )
    if any((pc.max(pc.abs(each)).as_py() or 0) >= MAX_EXACT_FLOAT for each in floats):
        return None
    # A field that is null throughout has no type.
    nulls = frozenset(name for name in names if table[name].null_count == table.num_rows)
    return batch_from_arrow(table, dialect)._replace(untyped=nulls)


def _as_text(value: Any) -> str | None:
    """Returns a JSON value as a CSV file would spell it, or `None` for null."""
    if isinstance(value, str | None):
        return value
    key = loose_key(value)
    return None if key is None else str(key)


def _parsed_by_row(block: bytes, names: list[str], dialect: Dialect) -> Batch:
    """Parses a block slowly in Python, which copes with types that change from row to row."""
    records = list(_records(block))
    columns = {}
    untyped = set()
    mixed = {}
    for name in names:
        found = [record.get(name) for record in records]
        # The first row in which each type occurs.
        first_rows = {type(found[row]): row for row in reversed(range(len(found)))}
        if dict in first_rows:
            raise RowError(name, first_rows[dict], f"the value is an object; {_LINES_HINT}")
        if list in first_rows:
            columns[name] = pa.array(found, _TYPES[list])
            continue
        columns[name] = pa.array(list(map(_as_text, found)), pa.string())
        others = [first_rows[kind] for kind in (bool, int, float) if kind in first_rows]
        if str not in first_rows:
            untyped.add(name)
        elif others:
            mixed[name] = max(first_rows[str], min(others))
    # JSON numbers that became text have a decimal point, whatever the caller's dialect says.
    dialect = Dialect() if untyped else dialect
    return Batch(columns, len(records), dialect, untyped=frozenset(untyped), mixed=mixed)


def _batches(
    block: bytes, names: list[str], wanted: WantedColumns, dialect: Dialect
) -> Iterator[Batch]:
    batch = _parsed_by_arrow(block, names, wanted, dialect) or _parsed_by_row(block, names, dialect)
    yield batch._replace(options=("encoding",))


def json_lines_pieces(
    stream: Any, bytes_read: Callable[[], int], wanted: WantedColumns, dialect: Dialect
) -> Iterator[Piece]:
    """Yields a piece for each block of lines. `bytes_read` tells how far the file has been read."""
    names = None
    for block in filter(bytes.strip, blocks(stream)):
        if names is None:
            first = _first_records(block)
            is_one_line = len(first) == 1 and b"\n" not in block.strip()
            if is_one_line and all(isinstance(each, list) for each in first[0].values()):
                raise ValueError(f"the file is one object of lists; {_LINES_HINT}")
            # A field may be absent from the first records, and occur later in the block.
            seen = first if set(wanted.required) <= set().union(*first) else _records(block)
            names = wanted.select_from(
                list(dict.fromkeys(name for record in seen for name in record))
            )
        yield Piece(partial(_batches, block, names, wanted, dialect), bytes_read())
