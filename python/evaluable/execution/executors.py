"""Runs iterations on a `concurrent.futures.Executor` or a Dask client."""

import os
import queue
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext, suppress
from contextvars import copy_context
from typing import Any

from evaluable import _core
from evaluable.execution import shipping
from evaluable.execution.dealer import Batch, Dealer
from evaluable.execution.shipping import Loaded, Reply
from evaluable.execution.threads import within_budget
from evaluable.execution.work import Deliver, Work

_BATCH_SECONDS = 0.25
_KEPT_WORKS = 2
_MOST_RESENDS = 3

# In a worker: the latest works by token.
_loaded: dict[str, Loaded] = {}
_loading, _drawing = threading.Lock(), threading.RLock()


def is_dask(backend: Any) -> bool:
    return "distributed" in sys.modules and isinstance(backend, sys.modules["distributed"].Client)


def is_executor(backend: Any) -> bool:
    return isinstance(backend, Executor) or is_dask(backend)


def size_of(backend: Any) -> int:
    """How many tasks it can run at once, as far as it says."""
    if is_dask(backend):
        return max(1, sum(backend.nthreads().values()))
    return int(getattr(backend, "_max_workers", None) or _core.thread_count())


def _run(loaded: Loaded, batch: Batch) -> Reply:
    """Other batches in this process must not draw from its generators meanwhile."""
    with within_budget(1), _drawing if loaded.work.traits.uses_generators else nullcontext():
        return loaded.run(batch)


def _parts_from(token: str, source: Any) -> Any:
    """`source` is the parts, or where a process on the same machine finds them."""
    if not isinstance(source, tuple):
        return source
    path, layout = source
    with suppress(OSError):
        if token in os.readlink(path):
            with open(path, "rb") as file:
                return shipping.mapped(file.fileno(), layout)
    return None


def run_batch(token: str, source: Any, batch: Batch) -> bytes | None:
    """In a worker. `None` asks for the work itself."""
    with _loading:
        if token not in _loaded:
            if (parts := _parts_from(token, source)) is None:
                return None
            for old in list(_loaded)[: 1 - _KEPT_WORKS]:
                del _loaded[old]
            _loaded[token] = Loaded.of(parts)
        loaded = _loaded[token]
    return loaded.pickled(_run(loaded, batch))


def forget(token: str) -> None:
    _loaded.pop(token, None)


class _Sender:
    """Submits batches, so that the work reaches each worker once."""

    def __init__(self, backend: Any, work: Work, cleanup: ExitStack) -> None:
        self._backend, self._token, self._sent = backend, os.urandom(8).hex(), 0
        self._source: Any = None
        if isinstance(backend, ThreadPoolExecutor):
            self._source = Loaded(work, shipping.Settings.here())
            return
        self._parts = shipping.packed(work)
        if is_dask(backend):
            self.scatter()
            cleanup.callback(self._forget)
        elif hasattr(os, "memfd_create"):
            file, layout = shipping.in_memory_file(self._parts, self._token)
            self._source = f"/proc/{os.getpid()}/fd/{cleanup.enter_context(file).fileno()}", layout

    def scatter(self) -> None:
        self._sent += 1
        if self._sent > _MOST_RESENDS:
            raise RuntimeError("the cluster keeps losing the data, or cancelling the run")
        self._backend.wait_for_workers(1)
        (self._source,) = self._backend.scatter(
            [list(map(bytes, self._parts))], broadcast=True, hash=False
        )

    def submit(self, batch: Batch, with_work: bool = False) -> Any:
        if isinstance(self._source, Loaded):
            return self._backend.submit(copy_context().run, _run, self._source, batch)
        if is_dask(self._backend):
            if self._source.status not in ("finished", "pending"):
                self.scatter()
            return self._backend.submit(
                run_batch, self._token, self._source, _Opaque(batch), pure=False
            )
        source = list(map(bytes, self._parts)) if with_work else self._source
        return self._backend.submit(run_batch, self._token, source, batch)

    def _forget(self) -> None:
        with suppress(Exception):
            self._backend.run(forget, self._token, on_error="ignore")


class _Opaque:
    """A batch that Dask does not search for tasks."""

    def __init__(self, batch: Batch) -> None:
        self.numbers, self.failure = batch


def run_on_executor(
    work: Work, numbers: Sequence[int], deliver: Deliver, backend: Any, slots: int, spare: int
) -> None:
    """`spare` more batches wait in its queue, to hide the way there and back."""
    dealer, shared = Dealer(work, numbers, slots, _BATCH_SECONDS), work.shared()
    running: dict[Any, Batch] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    with ExitStack() as cleanup:
        sender = _Sender(backend, work, cleanup)
        if isinstance(backend, ThreadPoolExecutor):
            # A batch that ran on would change this process's warning filters and generators.
            cleanup.callback(wait, running)
        cleanup.callback(lambda: [future.cancel() for future in running])

        def submit(batch: Batch, with_work: bool = False) -> None:
            running[future := sender.submit(batch, with_work)] = batch
            future.add_done_callback(ended.put)

        while running or not dealer.is_empty:
            while len(running) < slots + spare and (batch := dealer.take()):
                submit(batch)
            _core.check_interrupt()
            try:
                future = ended.get(timeout=0.1)
            except queue.Empty:
                continue
            batch = running.pop(future)
            try:
                found = future.result()
            except BrokenExecutor as error:
                error.add_note(
                    "an executor ends with any of its workers; backend='processes' goes on"
                )
                raise
            except Exception as error:
                if type(error).__name__ == "KilledWorker":
                    dealer.blame(
                        batch, RuntimeError(f"the iteration kept killing its worker: {error}")
                    )
                elif (
                    is_dask(backend)
                    and isinstance(error, CancelledError)
                    and backend.status == "running"
                ):
                    dealer.give_back(batch)
                else:
                    raise
                continue
            if found is None:
                submit(batch, with_work=True)
                continue
            reply = found if isinstance(found, Reply) else shipping.unpickled(found, shared)
            for number, outcome in reply.outcomes:
                deliver(number, outcome)
            if reply.error is not None:
                raise reply.raised()
            dealer.finish(batch, reply.seconds)
