"""Work on its way to another process, and outcomes on their way back."""

import contextlib
import importlib
import io
import mmap
import os
import pickle
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import cloudpickle
import numpy as np

from evaluable import _pickling
from evaluable._process import sklearn_config
from evaluable.execution.dealer import Batch
from evaluable.execution.threads import run_in_turn
from evaluable.execution.work import Work

Layout = list[tuple[int, int]]

_ALIGNMENT = 64


class RemoteTraceback(Exception):
    """The cause of an exception that was raised in another process."""


class Settings(NamedTuple):
    """What the calling thread has told scikit-learn and NumPy."""

    sklearn: dict[str, Any]
    errors: Any

    @classmethod
    def here(cls) -> "Settings":
        return cls(sklearn_config(), np.geterr())

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(np.errstate(**self.errors))
            if self.sklearn:
                sklearn = importlib.import_module("sklearn")
                stack.enter_context(sklearn.config_context(**self.sklearn))
            yield


def packed(work: Work, only_exact: bool = False) -> list[memoryview]:
    """Failing an exact copy, and unless one is needed, workers import the user's modules."""
    for is_exact in (True,) if only_exact or work.is_stored else (True, False):
        try:
            return _pickling.dumps((work, Settings.here()), is_exact)
        except Exception as error:
            cause = error
    raise TypeError(
        f"the learners, callbacks or data cannot be sent to another process ({cause}); "
        "backend='threads' needs no pickling"
    ) from cause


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

    def __init__(self, work: Work, settings: Settings) -> None:
        self.work, self._settings = work, settings
        self._places = {id(each): at for at, each in enumerate(work.shared())}

    @classmethod
    def of(cls, parts: Sequence[Any]) -> "Loaded":
        return cls(*pickle.loads(parts[0], buffers=parts[1:]))

    def run(self, batch: Batch) -> Reply:
        work = self.work if batch.failure is None else self.work.after(batch.failure)
        outcomes, started = list[tuple[int, Any]](), time.perf_counter()
        assert work is not None
        try:
            with self._settings.applied():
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
        pickler = _pickling.Pickler(file)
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
        _pickling.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error


def unpickled(data: bytes, shared: list[object]) -> Reply:
    """`shared` is `Work.shared()` in this process."""
    reply: Reply = _pickling.loads(data, shared.__getitem__)
    return reply
