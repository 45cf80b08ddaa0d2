"""Sends batches to the workers of a `concurrent.futures.Executor`."""

import queue
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any

from evaluable import _core
from evaluable.execution import shipping
from evaluable.execution.batches import Batch
from evaluable.execution.native_threads import within_budget
from evaluable.execution.remote import WAIT_SECONDS
from evaluable.execution.shipping import LoadedWork, Package, Reply


def _run_on_thread(loaded: LoadedWork, batch: Batch) -> Reply:
    with within_budget(1):
        return loaded.run(batch.items)


class ExecutorTransport:
    """A `Transport` to an executor. A thread pool runs the work itself, and not a copy.

    `workers_to_use` maps the number of available workers to the number to use.
    """

    batch_seconds = 0.25

    def __init__(
        self, executor: Executor, package: Package, workers_to_use: Callable[[int], int]
    ) -> None:
        self._executor = executor
        self._package = package
        self._loaded = package.serve_here() if isinstance(executor, ThreadPoolExecutor) else None
        # Executors have no public attribute for their size.
        available = int(getattr(executor, "_max_workers", None) or _core.thread_count())
        self.size = workers_to_use(available)
        # With all workers in use, a second batch is queued for each, to hide the round trip.
        self._max_running = self.size * (2 if self.size >= available else 1)
        self._running: dict[Future[Any], Batch] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    def has_room(self, waiting: int) -> bool:
        return len(self._running) < self._max_running

    def submit(self, batch: Batch) -> None:
        if self._loaded is None:
            self._send(batch, self._package.as_memory_file())
        else:
            future = self._executor.submit(copy_context().run, _run_on_thread, self._loaded, batch)
            self._watch(future, batch)

    def _send(self, batch: Batch, source: shipping.Source) -> None:
        token = self._package.token
        future = self._executor.submit(shipping.run_batch, token, source, batch.items, 1)
        self._watch(future, batch)

    def _watch(self, future: Future[Any], batch: Batch) -> None:
        self._running[future] = batch
        future.add_done_callback(self._finished.put)

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        try:
            future = self._finished.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            return None
        batch = self._running.pop(future)
        try:
            answer = future.result()
        except BrokenExecutor as error:
            error.add_note(
                "an executor breaks when any of its workers dies; backend='processes' can continue"
            )
            raise
        if answer is None:
            # The worker could not map the work from memory, so the batch goes again with it.
            self._send(batch, self._package.as_bytes())
            return None
        return batch, answer if isinstance(answer, Reply) else self._package.reply_from(answer)

    def close(self) -> None:
        for future in self._running:
            future.cancel()
        if self._loaded is not None:
            # A batch left running would change this process's warning filters and generators.
            wait(self._running)
