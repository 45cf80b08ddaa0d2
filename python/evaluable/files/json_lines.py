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
from evaluable.files.blocks import blocks
from evaluable.files.pieces import Batch, Dialect, Piece, Wanted, batch_of
from evaluable.files.spellings import loose_key
from evaluable.files.values import EXACT_IN_FLOATS

_TYPES = {bool: pa.bool_(), str: pa.string(), float: pa.float64(), list: pa.list_(pa.float64())}
_BY_ROW = 'each row needs a line, as to_json(orient="records", lines=True) writes'


def _records(block: bytes) -> Iterator[dict[str, Any]]:
    for row, line in enumerate(filter(bytes.strip, block.splitlines())):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise RowError("", row, f"expected one JSON object on each line ({error})") from None
        if not isinstance(record, dict):
            raise RowError("", row, f"expected one JSON object on each line; {_BY_ROW}")
        yield record


def _first_records(block: bytes) -> list[dict[str, Any]]:
    return list(islice(_records(block[: block.find(b"\n", 1 << 14) + 1 or None]), 100))


def _parsed_by_arrow(
    block: bytes, names: list[str], wanted: Wanted, dialect: Dialect
) -> Batch | None:
    """Returns `None` if the types of the first rows do not hold all values exactly."""
    first, fields, exact = _first_records(block), [], {*wanted.keys, *wanted.labels}
    for name in names:
        kinds = [type(each[name]) for each in first if each.get(name) is not None] or [str]
        is_whole = name in exact and float not in kinds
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
    floats = (table[name] for name, kind in fields if name in exact and kind == pa.float64())
    if any((pc.max(pc.abs(each)).as_py() or 0) >= EXACT_IN_FLOATS for each in floats):
        return None
    # A field that is null throughout has no type.
    nulls = frozenset(name for name in names if table[name].null_count == table.num_rows)
    return batch_of(table, dialect)._replace(untyped=nulls)


def _spelled(value: Any) -> str | None:
    """A string as it is, and anything else as a CSV file would have it."""
    if isinstance(value, str | None):
        return value
    key = loose_key(value)
    return None if key is None else str(key)


def _parsed_by_row(block: bytes, names: list[str], dialect: Dialect) -> Batch:
    records, columns, untyped, mixed = list(_records(block)), {}, set(), {}
    for name in names:
        found = [record.get(name) for record in records]
        first_rows = {type(found[row]): row for row in reversed(range(len(found)))}
        if dict in first_rows:
            raise RowError(name, first_rows[dict], f"the value is an object; {_BY_ROW}")
        if list in first_rows:
            columns[name] = pa.array(found, _TYPES[list])
            continue
        columns[name] = pa.array(list(map(_spelled, found)), pa.string())
        others = [first_rows[kind] for kind in (bool, int, float) if kind in first_rows]
        if str not in first_rows:
            untyped.add(name)
        elif others:
            mixed[name] = max(first_rows[str], min(others))
    # JSON has a decimal point, and so has what was spelled here.
    dialect = Dialect() if untyped else dialect
    return Batch(columns, len(records), dialect, untyped=frozenset(untyped), mixed=mixed)


def _batches(block: bytes, names: list[str], wanted: Wanted, dialect: Dialect) -> Iterator[Batch]:
    batch = _parsed_by_arrow(block, names, wanted, dialect) or _parsed_by_row(block, names, dialect)
    yield batch._replace(options=("encoding",))


def of_json_lines(
    stream: Any, reached: Callable[[], int], wanted: Wanted, dialect: Dialect
) -> Iterator[Piece]:
    names = None
    for block in filter(bytes.strip, blocks(stream)):
        if names is None:
            first = _first_records(block)
            if (
                len(first) == 1
                and all(isinstance(each, list) for each in first[0].values())
                and b"\n" not in block.strip()
            ):
                raise ValueError(f"this is one object of lists; {_BY_ROW}")
            seen = first if set(wanted.required) <= set().union(*first) else _records(block)
            names = wanted.among(list(dict.fromkeys(name for record in seen for name in record)))
        yield Piece(partial(_batches, block, names, wanted, dialect), reached())
