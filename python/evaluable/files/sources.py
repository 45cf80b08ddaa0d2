"""Opens the files to score, and picks the reader for each."""

import codecs
import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from typing import Any

import pyarrow as pa

from evaluable.files import parquet_arrow, states
from evaluable.files.delimited import delimited_pieces
from evaluable.files.json_lines import json_lines_pieces
from evaluable.files.paths import STANDARD_INPUT, partition_of
from evaluable.files.pieces import Dialect, Piece, WantedColumns
from evaluable.files.spellings import loose_key
from evaluable.storage.copies import GZIP, copies_among
from evaluable.storage.table_formats import require_outside_tables

# A digest covers this many bytes at each end of a file.
_DIGEST_BYTES = 1 << 20
# Spark writes an empty file for a part without rows in these formats, but never in Parquet.
_SPARK_TEXT_PARTS = ("part-*.csv", "part-*.json", "part-*.csv.gz", "part-*.json.gz")
_LONGEST_BLANK = 256

# The first bytes of each format.
_PARQUET = b"PAR1"
_ARROW_FILE = b"ARROW1"
_ARROW_STREAM = b"\xff\xff\xff\xff"
# Zip (which includes .xlsx), .xls, Zstandard, bzip2 and xz.
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd", b"BZh9", b"\xfd7zXZ")


class _RewoundStream(io.RawIOBase):
    """Gives back the bytes `start`, which were read to detect the format, and then the rest.

    It counts the bytes in `size`. With `keeps_ends` it keeps the first and the last for a digest.
    """

    def __init__(self, start: bytes, rest: Any, keeps_ends: bool = False) -> None:
        self._start = start
        self._rest = rest
        self._keeps_ends = keeps_ends
        self.size = 0
        self.head = bytearray()
        self.tail = bytearray()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        wanted = len(self._start) if size < 0 else size
        data, self._start = self._start[:wanted], self._start[wanted:]
        data += self._rest.read(size if size < 0 else size - len(data))
        self.size += len(data)
        if self._keeps_ends:
            self.head += data[: _DIGEST_BYTES - len(self.head)]
            self.tail += data[-_DIGEST_BYTES:]
            del self.tail[:-_DIGEST_BYTES]
        return bytes(data)


class Source:
    """One file, or standard input. Its first bytes decide its format, whatever its name is.

    Attributes:
        name: What messages call it.
        size: Its length in bytes, or 0 for a pipe.
        partition: The value of each column that its folders supply, as `day=3` does.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.is_regular_file = path != STANDARD_INPUT and os.path.isfile(path)
        self.size = os.path.getsize(path) if self.is_regular_file else 0
        self.partition = {} if path == STANDARD_INPUT else partition_of(path)
        self._piped: _RewoundStream | None = None
        self._unpacked_digest: str | None = None

    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        """Returns the pieces of the file, which can be read for as long as `files` is open."""
        is_named = self.path != STANDARD_INPUT
        raw = files.enter_context(open(self.path, "rb")) if is_named else sys.stdin.buffer  # noqa: SIM115
        start = raw.read(6)
        counted = _RewoundStream(start, raw, keeps_ends=not self.size)
        self._piped = None if self.size else counted
        stream: Any = counted
        if is_packed := start.startswith(GZIP):
            unpacked = files.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            start = unpacked.read(6)
            stream = _RewoundStream(start, unpacked, keeps_ends=True)
            files.callback(self._note_unpacked, stream)
        if start.startswith((_PARQUET, _ARROW_FILE)):
            # These formats are read from their end, so a pipe or a gzipped file needs a copy.
            path = _temporary_copy(stream, files) if is_packed or not self.size else self.path
            data = files.enter_context(pa.OSFile(path))
            if start.startswith(_PARQUET):
                return parquet_arrow.parquet_pieces(data, path, self.size, wanted, dialect)
            return parquet_arrow.arrow_pieces(data, path, wanted, dialect)
        if start.startswith(_ARROW_STREAM):
            return parquet_arrow.arrow_pieces(stream, None, wanted, dialect)
        if start.startswith(_ARCHIVES):
            raise ValueError("this is a workbook or an archive; save it as CSV, or unpack it")
        if codecs.lookup(dialect.encoding).name not in ("utf-8", "utf-8-sig"):
            stream = pa.transcoding_input_stream(pa.input_stream(stream), dialect.encoding, "utf-8")
        start = stream.read(4096).removeprefix(codecs.BOM_UTF8)
        if start.startswith(states.MAGIC):
            raise ValueError("this is a saved state, not predictions; read it with merge_states()")
        is_json = start.lstrip(b"[ \t\r\n").startswith(b"{")
        reader = json_lines_pieces if is_json else delimited_pieces
        return reader(_RewoundStream(start, stream), lambda: counted.size, wanted, dialect)

    def digest(self, unpacked: bool = False) -> str:
        """Returns a digest that the file shares with its copies.

        With `unpacked`, the digest of a gzipped file is that of its content. Such a file, and a
        pipe, must have been read first.
        """
        if unpacked and self._unpacked_digest:
            return self._unpacked_digest
        if self._piped is not None:
            return self._digest_of(self._piped.size, self._piped.head + self._piped.tail)
        with open(self.path, "rb") as file:
            head = file.read(_DIGEST_BYTES)
            file.seek(max(self.size - _DIGEST_BYTES, 0))
            return self._digest_of(self.size, head + file.read())

    def _note_unpacked(self, stream: _RewoundStream) -> None:
        self._unpacked_digest = self._digest_of(stream.size, stream.head + stream.tail)

    def _digest_of(self, size: int, ends: bytes | bytearray) -> str:
        about = repr((size, sorted(self.partition.items()))).encode()
        return hashlib.sha256(about + ends).hexdigest()


def _temporary_copy(stream: Any, files: ExitStack) -> str:
    """Writes a stream of Parquet or Arrow to a file that `files` deletes, and returns its path."""
    path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "input")
    with open(path, "wb") as copy:
        shutil.copyfileobj(stream, copy)
    parquet_arrow.require_one_file(path)
    return path


def _is_blank(path: str) -> bool:
    """Returns whether the file holds only white space, gzipped or not.

    The size does not tell: pandas writes empty JSON Lines as a line break, and gzip adds a header.
    """
    with open(path, "rb") as file:
        start = file.read(_LONGEST_BLANK)
    if start.startswith(GZIP):
        # A damaged file is reported later, by its reader.
        with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) as unpacked:
            start = unpacked.read(_LONGEST_BLANK)
    return len(start) < _LONGEST_BLANK and not start.removeprefix(codecs.BOM_UTF8).strip()


def nonempty_sources(files: list[str], allow_empty: bool) -> list[Source]:
    """Returns a source for each file that is not empty.

    Raises:
        ValueError: If a file is inside a Delta, Iceberg or Hudi table, or is empty without
            `allow_empty`, since its writer may have failed.
    """
    require_outside_tables(file for file in files if file != STANDARD_INPUT)
    found = []
    for source in map(Source, files):
        if not (source.is_regular_file and _is_blank(source.path)):
            found.append(source)
            continue
        name = os.path.basename(source.path)
        if not (allow_empty or any(fnmatch(name, pattern) for pattern in _SPARK_TEXT_PARTS)):
            raise ValueError(
                f"{source.name}: the file is empty, so its writer may have failed; if it is meant "
                "to hold no rows, pass allow_empty=True"
            )
    return found


def identical_files(sources: list[Source]) -> Iterator[tuple[Source, Source]]:
    """Yields `(first, copy)` for files with the same bytes.

    Files under folders such as `day=1` and `day=2` hold different rows, so they are not copies.
    """
    by_path = {source.path: source for source in sources if source.size}
    for paths in copies_among(list(by_path)):
        alike = [by_path[path] for path in paths]
        shared = set.intersection(*(set(source.partition) for source in alike))
        firsts: dict[tuple[str | None, ...], Source] = {}
        for source in alike:
            first = firsts.setdefault(tuple(source.partition[name] for name in shared), source)
            if first is not source:
                yield first, source


def text_partition_columns(sources: list[Source]) -> set[str]:
    """Returns the columns that must be read as text to keep folders such as v=1 and v=1.0 apart."""
    pairs = {pair for source in sources for pair in source.partition.items()}
    counts = Counter((name, loose_key(text)) for name, text in pairs)
    return {name for (name, _), count in counts.items() if count > 1}
