"""Finds the files that paths name, and the reader for each."""

import codecs
import glob
import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from evaluable._progress import logger
from evaluable.files import columnar, states
from evaluable.files.delimited import of_delimited
from evaluable.files.json_lines import of_json_lines
from evaluable.files.pieces import Dialect, Piece, Wanted
from evaluable.storage.files import PathLike

STANDARD_INPUT = "-"
_ENDS = 1 << 20


def _is_data(name: str) -> bool:
    """As opposed to a job's own files and folders, such as _SUCCESS and .crc."""
    return not name.startswith(("_", ".")) or "=" in name


def _inside(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name in ("_delta_log", ".hoodie"):
            raise ValueError(
                f"{folder} is a Delta or Hudi table, which keeps files of deleted rows; name its "
                "current files, or export it"
            )
        if _is_data(entry.name):
            yield from _inside(entry.path) if entry.is_dir() else [entry.path]


def expanded(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """The files that paths, folders and patterns name. None may be named twice."""
    found = dict[str, str]()
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)
        matches = [path]
        if path != STANDARD_INPUT and not os.path.exists(path):
            named = set(PurePath(path).parts)
            matches = [
                each
                for each in glob.glob(path, recursive=True)
                if all(map(_is_data, set(PurePath(each).parts) - named))
            ]
        files = sorted(
            {
                file
                for each in matches
                for file in (_inside(each) if os.path.isdir(each) else [each])
            }
        )
        if not files:
            raise FileNotFoundError(f"no file matches {path}")
        for file in files:
            if (real := os.path.realpath(file)) in found:
                raise ValueError(f"{file} is named twice, so its rows would count twice")
            found[real] = file
    if not found:
        raise ValueError("no files were named")
    return list(found.values())


def partition_of(path: str) -> dict[str, str | None]:
    """The columns that folders such as `day=3` stand for."""
    pairs = (
        part.split("=", 1) for part in PurePath(os.path.abspath(path)).parent.parts if "=" in part
    )
    return {unquote(k): None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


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
        if is_packed := start.startswith(b"\x1f\x8b"):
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
            return columnar.of_arrow(data, False, wanted, dialect)
        if start.startswith(b"\xff\xff\xff\xff"):
            return columnar.of_arrow(stream, True, wanted, dialect)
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


def usable(sources: list[Source]) -> list[Source]:
    """Without the empty parts that some jobs write. It warns of those, and of copies."""
    sizes, digests = Counter(source.size for source in sources), dict[str, str]()
    found = [each for each in sources if each.size or not os.path.isfile(each.path)] or sources
    if len(found) < len(sources):
        logger().warning("%d files of no bytes were left out", len(sources) - len(found))
    for source in (each for each in found if each.size and sizes[each.size] > 1):
        if (first := digests.setdefault(source.digest(), source.name)) != source.name:
            logger().warning("%s is a copy of %s, so its rows count twice", source.name, first)
    return found
