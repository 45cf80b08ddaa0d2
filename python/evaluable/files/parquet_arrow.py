"""Reads Parquet files, Arrow files and Arrow streams."""

import mmap
import os
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from evaluable.files.pieces import Batch, Dialect, Piece, WantedColumns, batch_from_arrow

# Few enough rows that a batch stays in the CPU cache between decoding and scoring.
_BATCH_ROWS = 1 << 16
_PIECE_ROWS = 1 << 19
_CONCATENATED = "these are several files joined end to end; name them one by one, or by a pattern"


def require_one_file(path: str, end: int | None = None) -> None:
    """Raises `ValueError` if several files were concatenated, since Arrow would read only one.

    It looks for a seam, where one file's last marker meets the next one's first, before byte `end`.
    """
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        seam = b"PAR1" * 2 if data[:4] == b"PAR1" else b"ARROW1" * 2
        if data.rfind(seam, 0, end or len(data)) >= 0:
            raise ValueError(_CONCATENATED)


def _unused_bytes(metadata: Any, size: int) -> int:
    """Returns an upper bound on the bytes of a Parquet file that its footer does not describe."""
    used = 0
    if metadata.num_row_groups:
        last_group = metadata.row_group(metadata.num_row_groups - 1)
        if last_group.num_columns:
            chunk = last_group.column(last_group.num_columns - 1)
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            used = start + chunk.total_compressed_size
    return int(size - metadata.serialized_size - used)


def _require_one_arrow_file(path: str) -> None:
    """Calls `require_one_file` on only as many bytes as the footer does not describe."""
    with open(path, "rb") as file:
        # The last 10 bytes are the length of the footer and "ARROW1".
        footer_end = file.seek(-10, os.SEEK_END)
        (footer_length,) = struct.unpack("<i", file.read(4))
        footer_start = file.seek(footer_end - footer_length)
        footer = file.read()

    def integer_at(offset: int, layout: str) -> int:
        return int(struct.unpack_from(layout, footer, offset)[0])

    # The footer is the flatbuffer `Footer` of Arrow's File.fbs. Its fourth field lists the batches,
    # each as an offset, a length of metadata and a length of body.
    used = 0
    table = integer_at(0, "<I")
    vtable = table - integer_at(table, "<i")
    if integer_at(vtable, "<H") > 10 and (field := integer_at(vtable + 10, "<H")):
        blocks = table + field + integer_at(table + field, "<I")
        if count := integer_at(blocks, "<I"):
            used = sum(struct.unpack_from("<qi4xq", footer, blocks + 4 + 24 * (count - 1)))
    require_one_file(path, max(footer_start - used + len(b"ARROW1"), 1))


def _runs_of_row_groups(sizes: list[int]) -> Iterator[range]:
    """Yields runs of consecutive row groups, each with enough rows to be worth a piece."""
    first = rows = 0
    for at, size in enumerate(sizes, 1):
        rows += size
        if rows >= _PIECE_ROWS or at == len(sizes):
            yield range(first, at)
            first = at
            rows = 0


def _values_per_row(kind: Any) -> int:
    """Returns how many values a row of this Arrow type holds. It guesses for lists that vary."""
    if pa.types.is_fixed_size_list(kind):
        return int(kind.list_size)
    return 16 if pa.types.is_nested(kind) else 1


def parquet_pieces(
    data: Any, path: str, size: int, wanted: WantedColumns, dialect: Dialect
) -> Iterator[Piece]:
    """Yields the pieces of a Parquet file. `data` is a pyarrow file, which threads may share."""
    from pyarrow import parquet  # The import takes 30 ms, which other formats are spared.

    whole = parquet.ParquetFile(data)
    schema = whole.schema_arrow
    metadata = whole.metadata
    require_one_file(path, max(_unused_bytes(metadata, data.size()), 1))
    names = wanted.select_from(schema.names)
    texts = [name for name in names if schema.field(name).type in (pa.string(), pa.large_string())]
    widest = max(_values_per_row(schema.field(name).type) for name in names)

    def read(groups: range) -> Iterator[Batch]:
        file = parquet.ParquetFile(
            data, metadata=metadata, read_dictionary=texts, pre_buffer=False, buffer_size=1 << 16
        )
        rows = max(256, _BATCH_ROWS * 8 // max(8, widest, len(names)))
        for batch in file.iter_batches(rows, list(groups), names, use_threads=False):
            yield batch_from_arrow(batch, dialect)

    count = metadata.num_row_groups
    for groups in _runs_of_row_groups([metadata.row_group(at).num_rows for at in range(count)]):
        yield Piece(partial(read, groups), size * groups.stop // count)


def arrow_pieces(
    data: Any, path: str | None, wanted: WantedColumns, dialect: Dialect
) -> Iterator[Piece]:
    """Yields the pieces of an Arrow (Feather) file, or of an Arrow stream if `path` is `None`."""
    is_stream = path is None
    reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(data)
    names = wanted.select_from(reader.schema.names)
    batches = reader
    if path is not None:
        _require_one_arrow_file(path)
        fields = sorted(map(reader.schema.get_field_index, names))
        reader = pa.ipc.open_file(data, options=pa.ipc.IpcReadOptions(included_fields=fields))
        batches = map(reader.get_batch, range(reader.num_record_batches))

    def read(pending: list[Any]) -> Iterator[Batch]:
        for batch in pending:
            batch.validate(full=True)
            yield batch_from_arrow(batch, dialect)

    pending = []
    rows = 0
    for batch in batches:
        pending.append(batch.select(names))
        rows += batch.num_rows
        if rows >= _BATCH_ROWS:
            yield Piece(partial(read, pending), 0)
            pending = []
            rows = 0
    if is_stream and data.read(1):
        raise ValueError(_CONCATENATED)
    yield Piece(partial(read, pending), 0)
