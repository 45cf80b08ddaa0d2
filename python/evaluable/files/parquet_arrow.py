"""Reads Parquet files, Arrow files and Arrow streams."""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from evaluable.files.columns import flattened, names_of, paths_in, selected_paths, top_level_names
from evaluable.files.pieces import Batch, Dialect, Piece, Reader, WantedColumns, batch_from_arrow

# Few enough rows that a batch stays in the CPU cache between decoding and scoring.
_BATCH_ROWS = 1 << 16
_PIECE_ROWS = 1 << 19
_SCAN_BYTES = 1 << 22
_CONCATENATED = "these are several files joined end to end; name them one by one, or by a pattern"


def require_one_file(data: Any, end: int) -> None:
    """Raises `ValueError` if several files were concatenated, since Arrow would read only one.

    It looks for a seam, where one file's last marker meets the next one's first, before byte `end`.
    """
    seam = b"PAR1" * 2 if data.read_at(4, 0) == b"PAR1" else b"ARROW1" * 2
    for start in range(0, end, _SCAN_BYTES):
        if seam in data.read_at(min(_SCAN_BYTES + len(seam), end - start), start):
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


def _require_one_arrow_file(data: Any) -> None:
    """Calls `require_one_file` on only as many bytes as the footer does not describe."""
    # The last 10 bytes are the length of the footer and "ARROW1".
    footer_end = data.size() - 10
    (footer_length,) = struct.unpack("<i", data.read_at(4, footer_end))
    footer_start = footer_end - footer_length
    footer = data.read_at(footer_length, footer_start)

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
    require_one_file(data, footer_start - used + len(b"ARROW1"))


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


def parquet_reader(data: Any, size: int, dialect: Dialect, is_remote: bool) -> Reader:
    """Returns a reader of a Parquet file. `data` is a pyarrow file, which threads may share."""
    from pyarrow import parquet  # The import takes 30 ms, which other formats are spared.

    whole = parquet.ParquetFile(data, pre_buffer=False)
    require_one_file(data, _unused_bytes(whole.metadata, data.size()))
    # Each read of a remote file is a request, so it fetches much more at once.
    buffer_size = 1 << 23 if is_remote else 1 << 16
    reopen = partial(
        parquet.ParquetFile,
        data,
        metadata=whole.metadata,
        pre_buffer=False,
        buffer_size=buffer_size,
    )
    return Reader(
        lambda _: names_of(paths_in(whole.schema_arrow)),
        partial(_parquet_pieces, whole, reopen, size, dialect),
    )


def _parquet_pieces(
    whole: Any, reopen: Callable[..., Any], size: int, dialect: Dialect, wanted: WantedColumns
) -> Iterator[Piece]:
    """Yields a piece for each run of row groups. `reopen` opens the file for one thread."""
    metadata = whole.metadata
    selected = selected_paths(paths_in(whole.schema_arrow), wanted)
    names = list(selected)
    no_rows = pa.Table.from_batches([], whole.schema_arrow)
    types = flattened(no_rows, selected).schema.types
    texts = [
        name
        for name, kind in zip(names, types, strict=True)
        if kind in (pa.string(), pa.large_string())
        and len(selected[name]) == 1
        and name not in wanted.ids
    ]
    widest = max(map(_values_per_row, types))

    def read(groups: range) -> Iterator[Batch]:
        file = reopen(read_dictionary=texts)
        rows = max(256, _BATCH_ROWS * 8 // max(8, widest, len(names)))
        for batch in file.iter_batches(rows, list(groups), names, use_threads=False):
            yield batch_from_arrow(flattened(batch, selected), dialect)

    count = metadata.num_row_groups
    for groups in _runs_of_row_groups([metadata.row_group(at).num_rows for at in range(count)]):
        yield Piece(partial(read, groups), size * groups.stop // count)


def arrow_reader(data: Any, dialect: Dialect, is_stream: bool) -> Reader:
    """Returns a reader of an Arrow (Feather) file, or of an Arrow stream."""
    reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(data)
    return Reader(
        lambda _: names_of(paths_in(reader.schema)),
        partial(_arrow_pieces, data, reader, is_stream, dialect),
    )


def _arrow_pieces(
    data: Any, reader: Any, is_stream: bool, dialect: Dialect, wanted: WantedColumns
) -> Iterator[Piece]:
    """Yields a piece for each run of record batches."""
    selected = selected_paths(paths_in(reader.schema), wanted)
    names = top_level_names(selected)
    fields = [at for at, name in enumerate(reader.schema.names) if name in names]
    if is_stream:
        batches = (batch.select(fields) for batch in reader)
    else:
        _require_one_arrow_file(data)
        reader = pa.ipc.open_file(data, options=pa.ipc.IpcReadOptions(included_fields=fields))
        batches = (reader.get_batch(at) for at in range(reader.num_record_batches))

    def read(pending: list[Any]) -> Iterator[Batch]:
        for batch in pending:
            batch.validate(full=True)
            yield batch_from_arrow(flattened(batch, selected), dialect)

    pending = []
    rows = 0
    for batch in batches:
        pending.append(batch)
        rows += batch.num_rows
        if rows >= _BATCH_ROWS:
            yield Piece(partial(read, pending), 0)
            pending = []
            rows = 0
    if is_stream and data.read(1):
        raise ValueError(_CONCATENATED)
    yield Piece(partial(read, pending), 0)
