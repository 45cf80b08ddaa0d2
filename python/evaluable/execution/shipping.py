"""Pickles work for other processes, loads and runs it there, and pickles the outcomes back.

Each batch comes with a token that identifies its work. A worker that does not know the token says
so. It is then sent the work itself, which it keeps for later batches.
"""

import mmap
import os
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from types import ModuleType
from typing import IO, Any, NamedTuple

from evaluable import _core, _pickling
from evaluable.execution.native_threads import within_budget
from evaluable.execution.recording import recording
from evaluable.execution.settings import Settings
from evaluable.execution.work import Work
from evaluable.libraries.registry import patched_functions

_ALIGNMENT = 64
# A worker that the user runs may serve several runs at once, and is not always told of their end.
_KEPT_WORKS = 2


class CannotSend(TypeError):
    """The work cannot be sent to another process exactly as it is in this one."""


class RemoteTraceback(Exception):
    """The traceback of an exception from another process, attached to it as its cause."""


class Reply(NamedTuple):
    """The outcomes that a batch produced, how long it took, and any error that ended it."""

    outcomes: list[Any]
    seconds: float
    error: BaseException | None = None
    trace: str = ""

    def raise_error(self) -> None:
        if self.error is None:
            return
        if self.trace:
            raise self.error from RemoteTraceback(f"\n{self.trace}")
        raise self.error


class MemoryFile(NamedTuple):
    """A file that holds the pickled work, and the `(start, length)` of each part in it."""

    path: str
    spans: list[tuple[int, int]]


# Where a worker gets the pickled work: from a file to map, from the parts themselves, or nowhere.
Source = MemoryFile | list[bytearray] | None


def _nameless_file() -> IO[bytes]:
    # Python from conda-forge is built without `memfd_create`.
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("evaluable"), "wb")
    return tempfile.TemporaryFile()


class Package:
    """The work as the calling process holds it. It is pickled once, when first needed."""

    def __init__(self, work: Work[Any, Any]) -> None:
        self.token = os.urandom(8).hex()
        self._work = work
        self._parts: list[memoryview] | None = None
        self._file: tuple[IO[bytes], MemoryFile] | None = None
        self._shared: list[object] = []

    def pickled(self) -> list[memoryview]:
        """Returns the pickle and the memory of its arrays, or raises `CannotSend`."""
        if self._parts is None:
            self._shared = self._work.shared_objects()
            try:
                if patched := patched_functions():
                    raise TypeError(f"{patched[0]} has been replaced")
                contents = self._work, Settings.current(), _pickling.own_modules()
                self._parts = _pickling.dump_with_code(contents)
            except Exception as error:
                raise CannotSend(
                    "the learners, callbacks or data cannot be sent to another process as they are "
                    f"here ({error}); backend='threads' needs no pickling"
                ) from error
        return self._parts

    def as_bytes(self) -> list[bytearray]:
        """Returns a copy of the pickled parts, for a worker that cannot map them."""
        return list(map(bytearray, self.pickled()))

    def as_memory_file(self) -> MemoryFile | None:
        """Returns a file that local workers can map, or `None` on systems other than Linux.

        The file has no name, so a crash cannot leave it behind.
        """
        parts = self.pickled()
        if self._file is None and sys.platform == "linux":
            file = _nameless_file()
            spans = []
            file.write(self.token.encode())
            for part in parts:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                spans.append((file.tell(), file.write(part)))
            file.flush()
            self._file = file, MemoryFile(f"/proc/{os.getpid()}/fd/{file.fileno()}", spans)
        return self._file and self._file[1]

    def serve_here(self) -> "LoadedWork":
        """Lets workers that are threads of this process run the work itself, and not a copy."""
        self._shared = self._work.shared_objects()
        _served[self.token] = LoadedWork(self._work, Settings.current())
        return _served[self.token]

    def reply_from(self, data: bytes) -> Reply:
        """Unpickles a reply, linking it to this process's own shared objects."""
        reply: Reply = _pickling.loads(data, self._shared.__getitem__)
        return reply

    def close(self) -> None:
        _served.pop(self.token, None)
        if self._file is not None:
            self._file[0].close()


class LoadedWork:
    """The work as the process that runs it holds it.

    Args:
        work: The work.
        settings: The caller's settings of other libraries.
        unsent: The user's modules that were not sent. They must not be imported from disk here.

    Attributes:
        undo: Reverts what loading the work has changed in this process.
    """

    def __init__(
        self, work: Work[Any, Any], settings: Settings, unsent: frozenset[str] = frozenset()
    ) -> None:
        self._work = work
        self._settings = settings
        self._unsent = unsent
        self._shared_index = {id(each): index for index, each in enumerate(work.shared_objects())}
        self.undo = ExitStack()

    def run(self, items: Sequence[Any]) -> Reply:
        """Runs the items in order. An error ends the batch, and is returned in the reply."""
        outcomes: list[Any] = []

        def keep(position: int, outcome: Any) -> None:
            self._require_no_own_imports()
            outcomes.append(outcome)

        started = time.perf_counter()
        try:
            with self._settings.on_this_thread(), recording():
                _core.map_items(self._work.run, items, keep, 1, None)
        except BaseException as error:
            return Reply(outcomes, 0, error)
        return Reply(outcomes, time.perf_counter() - started)

    def _require_no_own_imports(self) -> None:
        if imported := [name for name in self._unsent if name in sys.modules]:
            for name in imported:
                del sys.modules[name]
            raise CannotSend(
                f"a worker imported {min(imported)} from the disk, where it may differ from the "
                "loaded one; import it with an import statement, or use backend='threads'"
            )

    def pickled(self, reply: Reply, items: Sequence[Any]) -> bytes:
        """Pickles a reply, with references in place of the objects that the caller has too."""
        try:
            return _pickling.dumps(
                _portable(reply), lambda value: self._shared_index.get(id(value))
            )
        except Exception as error:
            first = self._work.describe(items[0])
            message = f"the outcomes from {first} on cannot be sent back ({error})"
            return _pickling.dumps(Reply([], 0, TypeError(f"{message}; use backend='threads'")))


def _portable(reply: Reply) -> Reply:
    """Returns the reply with its traceback as text, and an error that can be unpickled."""
    if (error := reply.error) is None:
        return reply
    trace = "".join(traceback.format_exception(error))
    try:
        _pickling.loads(_pickling.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    return reply._replace(error=error, trace=trace)


# By token, the work that began in this process and is run by its own threads.
_served: dict[str, LoadedWork] = {}
# By token, the work that was sent from another process.
_loaded: dict[str, LoadedWork] = {}
_loading = threading.RLock()


def _parts_from(source: Source, token: str) -> Sequence[Any] | None:
    """Returns the parts of the pickled work, or `None` if they cannot be reached from here."""
    if not isinstance(source, MemoryFile):
        return source
    with suppress(OSError):
        # On another machine the path is that of some other file, or of none.
        if os.path.isfile(source.path):
            with open(source.path, "rb") as file:
                if file.read(len(token)) == token.encode():
                    # All processes read the same memory, and their writes stay private.
                    whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
                    return [whole[start : start + length] for start, length in source.spans]
    return None


@contextmanager
def _installed_modules(modules: dict[str, ModuleType]) -> Iterator[None]:
    """Puts these modules in `sys.modules` inside the block."""
    hidden = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def _drop_own_modules(kept: set[str]) -> None:
    """Forgets the user's modules that a work imported, whose files may change before the next."""
    for name in _pickling.own_modules() - kept:
        sys.modules.pop(name, None)


def _load(parts: Sequence[Any]) -> LoadedWork:
    present = set(sys.modules)
    (work, settings, own_modules), modules = _pickling.load_with_code(parts)
    loaded = LoadedWork(work, settings, own_modules - present - modules.keys())
    loaded.undo.callback(_drop_own_modules, present)
    loaded.undo.enter_context(_installed_modules(modules))
    loaded.undo.enter_context(settings.in_this_process())
    return loaded


def run_batch(
    token: str, source: Source, items: Sequence[Any], threads: int | None = None
) -> bytes | None:
    """Runs items in a worker. Returns the pickled `Reply`, or `None` to ask for the work itself.

    `threads` limits native libraries, for a worker that was not started with such limits.
    """
    with _loading:
        loaded = _served.get(token) or _loaded.get(token)
        if loaded is None:
            if (parts := _parts_from(source, token)) is None:
                return None
            while len(_loaded) >= _KEPT_WORKS:
                oldest = next(iter(_loaded))
                forget(oldest)
            try:
                loaded = _loaded[token] = _load(parts)
            except Exception as error:
                error.add_note("raised while a worker loaded the work")
                return _pickling.dumps(_portable(Reply([], 0, error)))
    with nullcontext() if threads is None else within_budget(threads):
        return loaded.pickled(loaded.run(items), items)


def is_served_here(token: str) -> bool:
    """Returns whether this is the process that the work came from."""
    return token in _served


def forget(token: str) -> None:
    """Drops a work from this worker, and reverts what loading it has changed."""
    with _loading:
        if (loaded := _loaded.pop(token, None)) is not None:
            loaded.undo.close()
