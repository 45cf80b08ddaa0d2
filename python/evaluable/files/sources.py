"""The files to score, and the reader for each."""

import codecs
import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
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
_TEXT_PARTS = ("part-*.csv", "part-*.json")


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

    def pieces(self, wanted: Wanted, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        """They can be read for as long as `files` is open."""
        is_named = self.path != STANDARD_INPUT
        raw = files.enter_context(open(self.path, "rb")) if is_named else sys.stdin.buffer  # noqa: SIM115
        start = raw.read(6)
        stream: Any = _Resumed(start, raw, keeps_ends=not self.size)
        self._piped, counted = None if self.size else stream, stream
        if is_packed := start.startswith(GZIP):
            unpacked = files.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            stream = _Resumed(start := unpacked.read(6), unpacked)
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

    def digest(self) -> str:
        """The same for a copy of it. A pipe must have been read."""
        if self._piped is not None:
            size, ends = self._piped.size, [bytes(self._piped.head), bytes(self._piped.tail)]
        else:
            with open(self.path, "rb") as file:
                size, ends = self.size, [file.read(_ENDS)]
                file.seek(max(size - _ENDS, 0))
                ends.append(file.read())
        return hashlib.sha256(
            b"".join([repr((size, sorted(self.partition.items()))).encode(), *ends])
        ).hexdigest()


def sources_of(files: list[str], allow_empty: bool) -> list[Source]:
    """Returns those to read, which leaves out any of no bytes.

    Raises:
        ValueError: For a file inside a Delta, Iceberg or Hudi table, and unless it is allowed for
            one of no bytes, whose writer may have failed.
    """
    require_outside_tables(file for file in files if file != STANDARD_INPUT)
    found = []
    for source in map(Source, files):
        if source.size or source.path == STANDARD_INPUT or not os.path.isfile(source.path):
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
    """Yields pairs of files with the same bytes, under folders that stand for the same columns."""
    by_partition = defaultdict[frozenset[Any], dict[str, Source]](dict)
    for source in (each for each in sources if each.size):
        by_partition[frozenset(source.partition.items())][source.path] = source
    for by_path in by_partition.values():
        for first, second, *_ in copies_among(list(by_path)):
            yield by_path[first], by_path[second]


def folders_of_text(sources: list[Source]) -> set[str]:
    """Returns the columns whose folders only their spelling tells apart, as v=1 and v=1.0."""
    pairs = {pair for source in sources for pair in source.partition.items()}
    counts = Counter((name, loose_key(text)) for name, text in pairs)
    return {name for (name, _), count in counts.items() if count > 1}
