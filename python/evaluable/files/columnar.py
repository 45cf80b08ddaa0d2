"""Reads Parquet and Arrow."""

import mmap
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from evaluable.files.pieces import Batch, Dialect, Piece, Wanted, batch_of

# A batch stays in cache between being decoded and being scored.
_BATCH_ROWS = 1 << 16
_PIECE_ROWS = 1 << 19
_JOINED = "these are several files joined end to end; name them one by one, or by a pattern"


def require_one_file(path: str, end: int | None = None) -> None:
    """Of several that were joined, as by `cat`, Arrow would read one. A seam ends before `end`."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        seam = b"PAR1" * 2 if data[:4] == b"PAR1" else b"ARROW1" * 2
        if data.rfind(seam, 0, end or len(data)) >= 0:
            raise ValueError(_JOINED)


def _unused_bytes(metadata: Any, size: int) -> int:
    """At least those of a Parquet file that its footer does not account for."""
    last = [metadata.row_group(at) for at in range(metadata.num_row_groups)[-1:]]
    chunks = [group.column(at) for group in last for at in range(group.num_columns)[-1:]]
    starts = [(each.dictionary_page_offset or each.data_page_offset, each) for each in chunks]
    used = sum(start + each.total_compressed_size for start, each in starts)
    return int(size - metadata.serialized_size - used)


def _require_one_arrow_file(path: str) -> None:
    """Looks for a seam only in as many bytes as the footer does not account for."""
    with open(path, "rb") as file:
        size = file.seek(-10, 2) + 10
        file.seek(size - 10 - struct.unpack("<i", file.read(4))[0])
        footer = file.read()

    def at(place: int, form: str) -> int:
        return int(struct.unpack_from(form, footer, place)[0])

    # The footer is the flatbuffer `Footer` of Arrow's File.fbs. Its fourth field lists the batches,
    # each as an offset, a length of metadata and a length of body.
    table, used = at(0, "<I"), 0
    fields = table - at(table, "<i")
    if at(fields, "<H") > 10 and (field := at(fields + 10, "<H")):
        blocks = table + field + at(table + field, "<I")
        if count := at(blocks, "<I"):
            used = sum(struct.unpack_from("<qi4xq", footer, blocks + 4 + 24 * (count - 1)))
    require_one_file(path, max(size - len(footer) - used + len(b"ARROW1"), 1))


def _grouped(sizes: list[int]) -> Iterator[range]:
    """Runs of row groups that are worth a task of their own."""
    first = rows = 0
    for at, size in enumerate(sizes, 1):
        rows += size
        if rows >= _PIECE_ROWS or at == len(sizes):
            yield range(first, at)
            first, rows = at, 0


def of_parquet(
    data: Any, path: str, size: int, wanted: Wanted, dialect: Dialect
) -> Iterator[Piece]:
    """`data` is an Arrow file, which threads may share."""
    from pyarrow import parquet  # 30 ms, which other formats need not pay

    whole = parquet.ParquetFile(data)
    schema, metadata = whole.schema_arrow, whole.metadata
    require_one_file(path, max(_unused_bytes(metadata, data.size()), 1))
    names = wanted.among(schema.names)
    texts = [name for name in names if schema.field(name).type in (pa.string(), pa.large_string())]
    widest = max(
        getattr(
            schema.field(name).type,
            "list_size",
            16 if pa.types.is_nested(schema.field(name).type) else 1,
        )
        for name in names
    )

    def read(groups: range) -> Iterator[Batch]:
        file = parquet.ParquetFile(
            data, metadata=metadata, read_dictionary=texts, pre_buffer=False, buffer_size=1 << 16
        )
        rows = max(256, _BATCH_ROWS * 8 // max(8, widest, len(names)))
        for batch in file.iter_batches(rows, list(groups), names, use_threads=False):
            yield batch_of(batch, dialect)

    count = metadata.num_row_groups
    for groups in _grouped([metadata.row_group(at).num_rows for at in range(count)]):
        yield Piece(partial(read, groups), size * groups.stop // count)


def of_arrow(data: Any, path: str | None, wanted: Wanted, dialect: Dialect) -> Iterator[Piece]:
    """Of the file format, which is Feather, or without a `path` of the stream format."""
    is_stream = path is None
    reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(data)
    names, batches = wanted.among(reader.schema.names), reader
    if path is not None:
        _require_one_arrow_file(path)
        fields = sorted(map(reader.schema.get_field_index, names))
        reader = pa.ipc.open_file(data, options=pa.ipc.IpcReadOptions(included_fields=fields))
        batches = map(reader.get_batch, range(reader.num_record_batches))

    def read(held: list[Any]) -> Iterator[Batch]:
        for batch in held:
            batch.validate(full=True)
            yield batch_of(batch, dialect)

    held, rows = [], 0
    for batch in batches:
        held.append(batch.select(names))
        if (rows := rows + batch.num_rows) >= _BATCH_ROWS:
            yield Piece(partial(read, held), 0)
            held, rows = [], 0
    if is_stream and data.read(1):
        raise ValueError(_JOINED)
    yield Piece(partial(read, held), 0)
