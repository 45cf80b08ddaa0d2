"""Opens a file or a pipe, and picks the reader for it."""

import codecs
import hashlib
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import ExitStack, suppress
from typing import Any

import pyarrow as pa

from evaluable.files import formats, parquet_arrow
from evaluable.files.delimited import delimited_reader
from evaluable.files.json_lines import json_reader
from evaluable.files.paths import STANDARD_INPUT, partition_of
from evaluable.files.pieces import Dialect, Piece, Reader, Source, WantedColumns

# A digest covers this many bytes at each end of a file.
_DIGEST_BYTES = 1 << 20
_LONGEST_BLANK = 256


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


class FileSource(Source):
    """One file, or standard input. Its first bytes decide its format, whatever its name is.

    Attributes:
        path: Where the file is.
        is_regular_file: Whether it can be opened again, and read in any order, unlike a pipe.
    """

    is_remote = False
    _piped: _RewoundStream | None = None
    _unpacked_digest: str | None = None

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_regular_file = path != STANDARD_INPUT and os.path.isfile(path)
        if path == STANDARD_INPUT:
            super().__init__("standard input")
        else:
            size = os.path.getsize(path) if self.is_regular_file else 0
            super().__init__(path, size, partition_of(os.path.abspath(path)))

    def _open(self, files: ExitStack) -> Any:
        """Returns the bytes of the file as a binary stream, which `files` closes."""
        if self.path == STANDARD_INPUT:
            return sys.stdin.buffer
        return files.enter_context(open(self.path, "rb"))

    def _open_for_arrow(self, files: ExitStack) -> Any:
        """Returns a regular file as a pyarrow file, which `files` closes."""
        return files.enter_context(pa.OSFile(self.path))

    def _reader(self, dialect: Dialect, files: ExitStack) -> Reader:
        raw = self._open(files)
        start = raw.read(formats.START_BYTES)
        counted = _RewoundStream(start, raw, keeps_ends=not self.size)
        self._piped = None if self.size else counted
        stream: Any = counted
        if (unpacked := formats.unpacked(start, stream)) is not None:
            start = files.enter_context(unpacked).read(formats.START_BYTES)
            stream = _RewoundStream(start, unpacked, keeps_ends=True)
            files.callback(self._note_unpacked, stream)
        if start.startswith((formats.PARQUET, formats.ARROW_FILE)):
            # These formats are read from their end, so a pipe or a compressed file needs a copy.
            is_in_place = unpacked is None and self.size > 0
            if is_in_place:
                data = self._open_for_arrow(files)
            else:
                data = files.enter_context(pa.OSFile(_temporary_copy(stream, files)))
                parquet_arrow.require_one_file(data, data.size())
            if start.startswith(formats.PARQUET):
                is_remote = is_in_place and self.is_remote
                return parquet_arrow.parquet_reader(data, self.size, dialect, is_remote)
            return parquet_arrow.arrow_reader(data, dialect, is_stream=False)
        if start.startswith(formats.ARROW_STREAM):
            return parquet_arrow.arrow_reader(stream, dialect, is_stream=True)
        formats.require_readable(start)
        if codecs.lookup(dialect.encoding).name not in ("utf-8", "utf-8-sig"):
            stream = pa.transcoding_input_stream(pa.input_stream(stream), dialect.encoding, "utf-8")
        start = stream.read(4096).removeprefix(codecs.BOM_UTF8)
        stream = _RewoundStream(start, stream)
        if re.match(rb"\s*\[\s*\[", start):
            raise ValueError(
                "this is a JSON array of arrays, which has no names of columns; write an object "
                'for each row, as to_json(orient="records") does'
            )
        is_array = bool(re.match(rb"\s*\[\s*(\{|\]\s*$)", start))
        if is_array or start.lstrip().startswith(b"{"):
            return json_reader(stream, lambda: counted.size, dialect, is_array)
        return delimited_reader(stream, lambda: counted.size, dialect)

    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        return self._reader(dialect, files).pieces(wanted)

    def column_names(self, expected: list[str], dialect: Dialect) -> list[str]:
        with ExitStack() as files:
            in_file = [name for name in expected if name not in self.partition]
            names = self._reader(dialect, files).column_names(in_file)
        return names + [name for name in self.partition if name not in names]

    @property
    def can_be_reread(self) -> bool:
        return self.is_regular_file

    def rereadable(self, files: ExitStack) -> Source:
        if self.is_regular_file:
            return self
        copy = FileSource(_temporary_copy(self._open(files), files))
        copy.name = self.name
        copy.partition = self.partition
        return copy

    def for_workers(self) -> Source:
        if not self.is_regular_file:
            raise ValueError(
                f"workers cannot read {self.name}, which is a pipe; leave out backend="
            )
        return FileSource(os.path.abspath(self.path))

    def is_blank(self) -> bool:
        """Returns whether this is a regular file of only white space, compressed or not.

        Its size does not tell: pandas writes a line break for no rows, and gzip adds a header.
        """
        if not self.is_regular_file:
            return False
        with ExitStack() as files:
            file = self._open(files)
            start = file.read(_LONGEST_BLANK)
            if (unpacked := formats.unpacked(start, _RewoundStream(start, file))) is not None:
                # A damaged file is reported later, by its reader.
                with suppress(OSError, EOFError, zlib.error, ZstdError), unpacked:
                    start = unpacked.read(_LONGEST_BLANK)
        return len(start) < _LONGEST_BLANK and not start.removeprefix(codecs.BOM_UTF8).strip()

    def digest(self, unpacked: bool = False) -> str:
        if unpacked and self._unpacked_digest:
            return self._unpacked_digest
        if self._piped is not None:
            return self._digest_of(self._piped.size, self._piped.head + self._piped.tail)
        with ExitStack() as files:
            file = self._open(files)
            head = file.read(_DIGEST_BYTES)
            file.seek(max(self.size - _DIGEST_BYTES, 0))
            return self._digest_of(self.size, head + file.read())

    def _note_unpacked(self, stream: _RewoundStream) -> None:
        self._unpacked_digest = self._digest_of(stream.size, stream.head + stream.tail)

    def _digest_of(self, size: int, ends: bytes | bytearray) -> str:
        about = repr((size, sorted(self.partition.items()))).encode()
        return hashlib.sha256(about + ends).hexdigest()


def _temporary_copy(stream: Any, files: ExitStack) -> str:
    """Writes a stream to a file that `files` deletes, and returns its path."""
    path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "input")
    with open(path, "wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path
