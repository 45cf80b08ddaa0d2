"""Work on its way to another process, and outcomes on their way back."""

import contextlib
import importlib.machinery
import io
import mmap
import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
import types
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import cloudpickle

from evaluable._process import is_installed
from evaluable.execution.dealer import Batch
from evaluable.execution.threads import run_in_turn
from evaluable.execution.work import Work

Layout = list[tuple[int, int]]

_ALIGNMENT = 64
_registry_lock = threading.RLock()


class RemoteTraceback(Exception):
    """The cause of an exception that was raised in another process."""


def _is_importable(name: str) -> bool:
    """Whether importing that name anew would find the file that it came from."""
    if not (path := getattr(sys.modules[name], "__file__", None)) or is_installed(path):
        return True
    top, *rest = name.split(".")
    specs = (finder.find_spec(top, None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    for part in rest:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
    return spec is not None and os.path.realpath(spec.origin or "") == os.path.realpath(path)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Code from a module that another process could not import goes by value."""

    def __init__(self, file: IO[bytes], buffers: Any, undo: contextlib.ExitStack) -> None:
        super().__init__(file, 5, buffers)
        self._seen, self._undo = {"__main__"}, undo

    def reducer_override(self, value: Any) -> Any:
        name = value.__module__ if isinstance(value, type | types.FunctionType) else None
        if name in sys.modules and name not in self._seen:
            self._seen.add(name)
            if not _is_importable(name) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self._undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return super().reducer_override(value)


def packed(work: Work) -> list[memoryview]:
    """Its pickle, then the memory of its arrays, which is not copied."""
    file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    config = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None
    try:
        with _registry_lock, contextlib.ExitStack() as undo:
            _Pickler(file, buffers.append, undo).dump((work, config))
    except Exception as error:
        raise TypeError(
            f"the learners, callbacks or data cannot be sent to another process ({error}); "
            "backend='threads' needs no pickling"
        ) from error
    return [file.getbuffer(), *(buffer.raw() for buffer in buffers)]


def in_memory_file(parts: Sequence[memoryview], name: str) -> tuple[IO[bytes], Layout]:
    """A file with no path, which goes with the last process that has it open."""
    file: IO[bytes] = (
        os.fdopen(os.memfd_create(name), "wb+")
        if hasattr(os, "memfd_create")
        else tempfile.TemporaryFile()  # noqa: SIM115
    )
    layout = []
    for part in parts:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        layout.append((file.tell(), file.write(part)))
    file.flush()
    return file, layout


def mapped(descriptor: int, layout: Layout) -> list[memoryview]:
    """The parts in such a file. All processes read the same memory, and writes stay private."""
    whole = memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY))
    return [whole[start : start + length] for start, length in layout]


class Reply(NamedTuple):
    """What a batch finished, how long it took, and the error that ended it, if any."""

    outcomes: list[tuple[int, Any]]
    seconds: float
    error: BaseException | None = None
    trace: str = ""

    def raised(self) -> BaseException:
        assert self.error is not None
        if self.trace:
            self.error.__cause__ = RemoteTraceback(f"\n{self.trace}")
        return self.error


class Loaded:
    """Work in the process that runs it."""

    def __init__(self, work: Work, config: dict[str, Any] | None) -> None:
        self.work, self._config = work, config
        self._places = {id(each): at for at, each in enumerate(work.shared())}

    @classmethod
    def of(cls, parts: Sequence[Any]) -> "Loaded":
        return cls(*pickle.loads(parts[0], buffers=parts[1:]))

    def run(self, batch: Batch) -> Reply:
        work = self.work if batch.failure is None else self.work.after(batch.failure)
        outcomes, started = list[tuple[int, Any]](), time.perf_counter()
        assert work is not None
        try:
            with (
                importlib.import_module("sklearn").config_context(**self._config)
                if self._config
                else contextlib.nullcontext()
            ):
                run_in_turn(work, batch.numbers, lambda *done: outcomes.append(done))
        except BaseException as error:
            return Reply(outcomes, 0, error)
        return Reply(outcomes, time.perf_counter() - started)

    def pickled(self, reply: Reply) -> bytes:
        if reply.error is not None:
            reply = reply._replace(
                error=_portable(reply.error), trace="".join(traceback.format_exception(reply.error))
            )
        file = io.BytesIO()
        pickler = cloudpickle.Pickler(file)
        pickler.persistent_id = lambda value: self._places.get(id(value))
        try:
            pickler.dump(reply)
        except Exception as error:
            first = self.work.describe(reply.outcomes[0][0])
            message = f"the outcomes from {first} on cannot be sent back ({error})"
            return pickle.dumps(Reply([], 0, TypeError(message)))
        return file.getvalue()


def _portable(error: BaseException) -> BaseException:
    try:
        cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def unpickled(data: bytes, shared: list[object]) -> Reply:
    """`shared` is `Work.shared()` in this process."""

    class Reader(pickle.Unpickler):
        persistent_load: Any = staticmethod(shared.__getitem__)

    reply: Reply = Reader(io.BytesIO(data)).load()
    return reply
