"""Reads JSON Lines."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from evaluable.files.blocks import blocks
from evaluable.files.pieces import BadRow, Batch, Dialect, Piece, Wanted, batch_of

_TYPES = {bool: pa.bool_(), str: pa.string(), float: pa.float64(), list: pa.list_(pa.float64())}

_BY_ROW = 'each row needs a line, as to_json(orient="records", lines=True) writes'


def _records(block: bytes) -> Iterator[dict[str, Any]]:
    for row, line in enumerate(filter(bytes.strip, block.splitlines())):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise BadRow(row, None, f"expected one JSON object on each line ({error})") from None
        if not isinstance(record, dict):
            raise BadRow(row, None, f"expected one JSON object on each line; {_BY_ROW}")
        yield record


def _first_records(block: bytes) -> list[dict[str, Any]]:
    return list(islice(_records(block[: block.find(b"\n", 1 << 14) + 1 or None]), 100))


def _batches(block: bytes, names: list[str], keys: list[str], dialect: Dialect) -> Iterator[Batch]:
    first, fields = _first_records(block), []
    for name in names:
        kind = next((type(each[name]) for each in first if each.get(name) is not None), str)
        fields.append((name, _TYPES.get(kind, pa.int64() if name in keys else pa.float64())))
    with suppress(pa.ArrowInvalid):
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(
                explicit_schema=pa.schema(fields), unexpected_field_behavior="ignore"
            ),
        )
        table.validate(full=True)
        yield batch_of(table, dialect)
        return
    # A field has changed its type. As text, its values are read as those of a CSV file are.
    records, columns = list(_records(block)), {}
    for name in names:
        found = [record.get(name) for record in records]
        for row in (at for at, value in enumerate(found) if isinstance(value, dict)):
            raise BadRow(row, name, f"the value is an object; {_BY_ROW}")
        if any(isinstance(value, list) for value in found):
            columns[name] = pa.array(found, _TYPES[list])
        else:
            columns[name] = pa.array(
                [v if isinstance(v, str | None) else json.dumps(v) for v in found], pa.string()
            )
    yield Batch(columns, len(records), dialect)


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
        yield Piece(partial(_batches, block, names, wanted.keys, dialect), reached())
