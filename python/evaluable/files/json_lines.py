"""Reads JSON Lines, and a JSON array of objects, which it first turns into lines."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import json as arrow_json

from evaluable._errors import RowError
from evaluable.files.columns import FieldPath, flattened, names_of, selected_paths
from evaluable.files.numeric import MAX_EXACT_FLOAT
from evaluable.files.pieces import Batch, Dialect, Piece, Reader, WantedColumns, batch_from_arrow
from evaluable.files.spellings import loose_key
from evaluable.files.text_blocks import BLOCK_BYTES, MAX_ROW_BYTES, blocks

_TYPES = {bool: pa.bool_(), str: pa.string(), float: pa.float64(), list: pa.list_(pa.float64())}
_LINES_HINT = 'write one object per line, as to_json(orient="records", lines=True) does'
_SEPARATOR = re.compile(r"\s*([,\]])\s*")


def _lines_of_array(stream: Any) -> Iterator[bytes]:
    """Yields the objects of a JSON array as blocks of lines, without holding the whole array."""
    decode = codecs.getincrementaldecoder("utf-8")().decode
    parse = json.JSONDecoder().raw_decode
    text = decode(stream.read(BLOCK_BYTES)).lstrip().removeprefix("[").lstrip()
    is_closed = text.startswith("]")
    at = int(is_closed)
    rows = 0
    while not is_closed:
        lines = []
        problem = "a comma or the closing bracket is missing"
        try:
            while not is_closed and (after := _SEPARATOR.match(text, parse(text, at)[1])):
                # Within an object, a line break can only be white space.
                lines.append(text[at : after.start()].replace("\n", " ").replace("\r", " "))
                at = after.end()
                is_closed = after[1] == "]"
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", str(error))  # More text may complete the object.
        rows += len(lines)
        yield "\n".join(lines).encode()
        more = stream.read(max(BLOCK_BYTES, len(text) - at))
        if not is_closed and (not more or len(text) - at > MAX_ROW_BYTES):
            raise RowError("", rows, f"the JSON array is damaged or cut short ({problem})")
        text = (text[at:] + decode(more)).lstrip()
        at = 0
    if text[at:].strip() or any(map(bytes.strip, blocks(stream))):
        raise ValueError("more text follows the JSON array; save each array as a file of its own")


def _paths_of(record: dict[str, Any]) -> Iterator[FieldPath]:
    for name, value in record.items():
        yield (name,)
        if isinstance(value, dict):
            yield from ((name, *path) for path in _paths_of(value))


def _paths_among(records: Iterable[dict[str, Any]]) -> list[FieldPath]:
    """Returns the path of each field that some record has, nested or not."""
    try:
        return list(dict.fromkeys(path for record in records for path in _paths_of(record)))
    except RecursionError:
        raise ValueError("the objects are nested too deeply") from None


def _values_at(path: FieldPath, records: list[dict[str, Any]]) -> list[Any]:
    """Returns the value of a field in each record, or `None` where it is absent."""
    values: list[Any] = [record.get(path[0]) for record in records]
    for depth, name in enumerate(path[1:], 1):
        for row, value in enumerate(values):
            if not isinstance(value, dict | None):
                problem = f"the value is not an object, so it has no field {name!r}"
                raise RowError(".".join(path[:depth]), row, problem)
            values[row] = None if value is None else value.get(name)
    return values


def _nested_fields(types: dict[FieldPath, Any]) -> list[tuple[str, Any]]:
    """Returns the fields of an Arrow schema that has these types at these paths."""
    fields = []
    for name in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == name}
        fields.append((name, inner[()] if () in inner else pa.struct(_nested_fields(inner))))
    return fields


def _records(block: bytes) -> Iterator[dict[str, Any]]:
    """Yields the object on each line that is not blank."""
    for row, line in enumerate(filter(bytes.strip, block.splitlines())):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            problem = f"expected one JSON object on each line ({error}); {_LINES_HINT}"
            raise RowError("", row, problem) from None
        if not isinstance(record, dict):
            raise RowError("", row, f"expected one JSON object on each line; {_LINES_HINT}")
        yield record


def _first_records(block: bytes) -> list[dict[str, Any]]:
    """Returns up to 100 records from the start of the block."""
    end = block.find(b"\n", 1 << 14) + 1 or len(block)
    return list(islice(_records(block[:end]), 100))


def _parsed_by_arrow(
    block: bytes, selected: dict[str, FieldPath], wanted: WantedColumns, dialect: Dialect
) -> Batch | None:
    """Parses a block quickly, with the types of its first rows.

    Returns `None` if those types cannot hold every value exactly.
    """
    first = _first_records(block)
    must_be_exact = {*wanted.keys, *wanted.labels}
    fields = []
    for name, path in selected.items():
        kinds = [type(each) for each in _values_at(path, first) if each is not None] or [str]
        is_whole = name in must_be_exact and float not in kinds
        fields.append((name, _TYPES.get(kinds[0], pa.int64() if is_whole else pa.float64())))
    schema = pa.schema(_nested_fields({selected[name]: kind for name, kind in fields}))
    try:
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
        table = flattened(table, selected)
    except pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError:
        return None
    floats = (
        table[name] for name, kind in fields if name in must_be_exact and kind == pa.float64()
    )
    if any((pc.max(pc.abs(each)).as_py() or 0) >= MAX_EXACT_FLOAT for each in floats):
        return None
    # A field that is null throughout has no type.
    nulls = frozenset(name for name in selected if table[name].null_count == table.num_rows)
    return batch_from_arrow(table, dialect)._replace(untyped=nulls)


def _as_text(value: Any) -> str | None:
    """Returns a JSON value as a CSV file would spell it, or `None` for null."""
    if isinstance(value, str | None):
        return value
    key = loose_key(value)
    return None if key is None else str(key)


def _parsed_by_row(
    block: bytes, selected: dict[str, FieldPath], wanted: WantedColumns, dialect: Dialect
) -> Batch:
    """Parses a block slowly in Python, which copes with types that change from row to row."""
    records = list(_records(block))
    columns = {}
    untyped = set()
    mixed = {}
    for name, path in selected.items():
        found = _values_at(path, records)
        # The first row in which each type occurs.
        first_rows = {type(found[row]): row for row in reversed(range(len(found)))}
        nested = [found[first_rows[kind]] for kind in (dict, list) if kind in first_rows]
        if nested and name in wanted.keys:
            # Only the type matters: as in other formats, it is refused if it is used as a key.
            fields = pa.struct(dict.fromkeys(nested[0], pa.null())) if dict in first_rows else None
            columns[name] = pa.nulls(len(found), pa.list_(pa.null()) if fields is None else fields)
            continue
        if dict in first_rows:
            row = first_rows[dict]
            field = f"{name}.{next(iter(found[row]), 'field')}"
            problem = f"the value is an object; name a field, such as {field!r}, or {_LINES_HINT}"
            raise RowError(name, row, problem)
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
    block: bytes, selected: dict[str, FieldPath], wanted: WantedColumns, dialect: Dialect
) -> Iterator[Batch]:
    batch = _parsed_by_arrow(block, selected, wanted, dialect)
    batch = batch or _parsed_by_row(block, selected, wanted, dialect)
    yield batch._replace(options=("encoding",))


def _selected_in(block: bytes, wanted: WantedColumns) -> dict[str, FieldPath]:
    """Returns the path of each wanted field, as the first block of a file shows it."""
    first = _first_records(block)
    if len(first) == 1 and b"\n" not in block.strip():
        if all(isinstance(each, list) for each in first[0].values()):
            raise ValueError(f"the file is one object of lists; {_LINES_HINT}")
        is_of_objects = all(isinstance(each, dict | list) for each in first[0].values())
        if is_of_objects and not set(wanted.required) <= set(names_of(_paths_among(first))):
            raise ValueError(f"the file is one object without the named fields; {_LINES_HINT}")
    paths = _paths_among(first)
    if not {(name,) for name in wanted.required} <= set(paths):
        # A field may be absent from the first records, and occur later in the block.
        paths = _paths_among(_records(block))
    return selected_paths(paths, wanted)


def json_reader(
    stream: Any, bytes_read: Callable[[], int], dialect: Dialect, is_array: bool
) -> Reader:
    """Returns a reader of JSON objects. `bytes_read` tells how far the file has been read."""
    lines = filter(bytes.strip, _lines_of_array(stream) if is_array else blocks(stream))

    def column_names(_expected: list[str]) -> list[str]:
        return names_of(_paths_among(_records(next(lines, b""))))

    def pieces(wanted: WantedColumns) -> Iterator[Piece]:
        selected = None
        for block in lines:
            selected = selected or _selected_in(block, wanted)
            yield Piece(partial(_batches, block, selected, wanted, dialect), bytes_read())

    return Reader(column_names, pieces)
