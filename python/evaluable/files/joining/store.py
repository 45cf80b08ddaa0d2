"""Keeps tables in memory up to a limit, and any further ones in a temporary file."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import IO, Any

import pyarrow as pa

# A function that gives a stored table back.
type Stored = Callable[[], Any]


class Store:
    """A place for tables, which can be read back for as long as `files` is open."""

    def __init__(self, files: ExitStack, memory_bytes: float) -> None:
        self._files = files
        self._free_bytes = memory_bytes
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    @property
    def has_spilled(self) -> bool:
        return self._file is not None

    def lift_limit(self) -> None:
        """Keeps all further tables in memory."""
        self._free_bytes = float("inf")

    def put(self, table: Any) -> Stored:
        """Stores a table, and returns the function that gives it back."""
        sink = pa.BufferOutputStream()
        with self._lock:
            self._free_bytes -= table.nbytes
            if self._free_bytes >= 0:
                return lambda: table
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            if self._file is None:
                self._file = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            start = self._file.seek(0, 2)
            return partial(self._read, self._file, start, self._file.write(sink.getvalue()))

    def _read(self, file: IO[bytes], start: int, size: int) -> Any:
        with self._lock:
            file.seek(start)
            data = file.read(size)
        return pa.ipc.open_stream(data).read_all()
