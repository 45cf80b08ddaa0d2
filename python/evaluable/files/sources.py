"""The files to score, and the reader for each."""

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

from evaluable.files import columnar, states
from evaluable.files.delimited import of_delimited
from evaluable.files.json_lines import of_json_lines
from evaluable.files.paths import STANDARD_INPUT, partition_of
from evaluable.files.pieces import Dialect, Piece, Wanted
from evaluable.files.spellings import loose_key
from evaluable.storage.copies import GZIP, copies_among
from evaluable.storage.lakes import require_outside_tables

_ENDS = 1 << 20
# Spark writes a part of no rows in these formats as no bytes. A Parquet file always has a footer.
_TEXT_PARTS = ("part-*.csv", "part-*.json", "part-*.csv.gz", "part-*.json.gz")
_LONGEST_BLANK = 256


class _Resumed(io.RawIOBase):
    """A stream whose `start` has been read already. It counts its bytes, and may keep its ends."""

    def __init__(self, start: bytes, rest: Any, keeps_ends: bool = False) -> None:
        self._start, self._rest, self._keeps_ends = start, rest, keeps_ends
        self.size, self.head, self.tail = 0, bytearray(), bytearray()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        wanted = len(self._start) if size < 0 else size
        data, self._start = self._start[:wanted], self._start[wanted:]
        data += self._rest.read(size if size < 0 else size - len(data))
        self.size += len(data)
        if self._keeps_ends:
            self.head += data[: _ENDS - len(self.head)]
            self.tail += data[-_ENDS:]
            del self.tail[:-_ENDS]
        return bytes(data)


class Source:
    """One file, or standard input. What it is follows from its first bytes, whatever its name."""

    def __init__(self, path: str) -> None:
        self.path, self.name = path, "standard input" if path == STANDARD_INPUT else path
        self.size = os.path.getsize(path) if path != STANDARD_INPUT and os.path.isfile(path) else 0
        self.partition = {} if path == STANDARD_INPUT else partition_of(path)
        self._piped: _Resumed | None = None
        self._unpacked_digest: str | None = None

    def pieces(self, wanted: Wanted, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        """They can be read for as long as `files` is open."""
        is_named = self.path != STANDARD_INPUT
        raw = files.enter_context(open(self.path, "rb")) if is_named else sys.stdin.buffer  # noqa: SIM115
        start = raw.read(6)
        stream: Any = _Resumed(start, raw, keeps_ends=not self.size)
        self._piped, counted = None if self.size else stream, stream
        if is_packed := start.startswith(GZIP):
            unpacked = files.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            stream = _Resumed(start := unpacked.read(6), unpacked, keeps_ends=True)
            files.callback(self._note_unpacked, stream)
        if start.startswith((b"PAR1", b"ARROW1")):
            path = self.path
            if is_packed or not self.size:
                # These are read from their end.
                path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "input")
                with open(path, "wb") as copy:
                    shutil.copyfileobj(stream, copy)
                columnar.require_one_file(path)
            data = files.enter_context(pa.OSFile(path))
            if start.startswith(b"PAR1"):
                return columnar.of_parquet(data, path, self.size, wanted, dialect)
            return columnar.of_arrow(data, path, wanted, dialect)
        if start.startswith(b"\xff\xff\xff\xff"):
            return columnar.of_arrow(stream, None, wanted, dialect)
        if start.startswith(
            (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd", b"BZh9", b"\xfd7zXZ")
        ):
            raise ValueError(
                "this is a workbook or an archive; save it as CSV, or unpack it into a pipe"
            )
        if codecs.lookup(dialect.encoding).name not in ("utf-8", "utf-8-sig"):
            stream = pa.transcoding_input_stream(pa.input_stream(stream), dialect.encoding, "utf-8")
        start = stream.read(4096).removeprefix(codecs.BOM_UTF8)
        if start.startswith(states.MAGIC):
            raise ValueError("this is a saved state, which `evaluable merge` reads")
        is_json = start.lstrip(b"[ \t\r\n").startswith(b"{")
        return (of_json_lines if is_json else of_delimited)(
            _Resumed(start, stream), lambda: counted.size, wanted, dialect
        )

    def digest(self, unpacked: bool = False) -> str:
        """The same for a copy of it. A pipe, or a file that is `unpacked`, must have been read."""
        if unpacked and self._unpacked_digest:
            return self._unpacked_digest
        if self._piped is not None:
            return self._digest_of(self._piped.size, self._piped.head + self._piped.tail)
        with open(self.path, "rb") as file:
            head = file.read(_ENDS)
            file.seek(max(self.size - _ENDS, 0))
            return self._digest_of(self.size, head + file.read())

    def _note_unpacked(self, stream: _Resumed) -> None:
        self._unpacked_digest = self._digest_of(stream.size, stream.head + stream.tail)

    def _digest_of(self, size: int, ends: bytes | bytearray) -> str:
        about = repr((size, sorted(self.partition.items()))).encode()
        return hashlib.sha256(about + ends).hexdigest()


def _is_blank(path: str) -> bool:
    """pandas writes no rows of JSON Lines as one line end, and gzip gives even nothing a header."""
    with open(path, "rb") as file:
        start = file.read(_LONGEST_BLANK)
    if start.startswith(GZIP):
        # Whoever reads a damaged file says so.
        with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.open(path) as unpacked:
            start = unpacked.read(_LONGEST_BLANK)
    return len(start) < _LONGEST_BLANK and not start.removeprefix(codecs.BOM_UTF8).strip()


def sources_of(files: list[str], allow_empty: bool) -> list[Source]:
    """Returns those to read, which leaves out any that is empty.

    Raises:
        ValueError: For a file inside a Delta, Iceberg or Hudi table, and unless it is allowed for
            an empty one, whose writer may have failed.
    """
    require_outside_tables(file for file in files if file != STANDARD_INPUT)
    found = []
    for source in map(Source, files):
        is_regular = source.path != STANDARD_INPUT and os.path.isfile(source.path)
        if not (is_regular and _is_blank(source.path)):
            found.append(source)
            continue
        name = os.path.basename(source.path)
        if not (allow_empty or any(fnmatch(name, pattern) for pattern in _TEXT_PARTS)):
            raise ValueError(
                f"{source.name}: the file is empty, so its writer may have failed; if it is meant "
                "to hold no rows, pass allow_empty=True"
            )
    return found


def copies(sources: list[Source]) -> Iterator[tuple[Source, Source]]:
    """Yields pairs of files with the same bytes, unless folders give a column two values."""
    by_path = {source.path: source for source in sources if source.size}
    for paths in copies_among(list(by_path)):
        alike = [by_path[path] for path in paths]
        shared = set.intersection(*(set(source.partition) for source in alike))
        firsts: dict[tuple[str | None, ...], Source] = {}
        for source in alike:
            first = firsts.setdefault(tuple(source.partition[name] for name in shared), source)
            if first is not source:
                yield first, source


def folders_of_text(sources: list[Source]) -> set[str]:
    """Returns the columns whose folders only their spelling tells apart, as v=1 and v=1.0."""
    pairs = {pair for source in sources for pair in source.partition.items()}
    counts = Counter((name, loose_key(text)) for name, text in pairs)
    return {name for (name, _), count in counts.items() if count > 1}
