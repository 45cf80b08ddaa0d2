"""Reaches the workers of a `concurrent.futures.Executor`."""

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
from evaluable.execution.shipping import Loaded, Package, Reply


def _run_here(loaded: Loaded, batch: Batch) -> Reply:
    with within_budget(1):
        return loaded.run(batch.items)


class ExecutorTransport:
    batch_seconds = 0.25

    def __init__(self, executor: Executor, package: Package, jobs: Callable[[int], int]) -> None:
        """`jobs` gives the number of workers to use, from the number that there are."""
        self._executor, self._package = executor, package
        self._loaded = package.serve_here() if isinstance(executor, ThreadPoolExecutor) else None
        # No executor says in public how large it is.
        available = int(getattr(executor, "_max_workers", None) or _core.thread_count())
        self.size = jobs(available)
        # With all workers in use, a second batch waits for each, to hide the way there and back.
        self._most_running = self.size * (2 if self.size >= available else 1)
        self._running: dict[Future[Any], Batch] = {}
        self._ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    def has_room(self, waiting: int) -> bool:
        return len(self._running) < self._most_running

    def submit(self, batch: Batch) -> None:
        if self._loaded is None:
            self._send(batch, self._package.as_memory_file())
        else:
            self._watch(
                self._executor.submit(copy_context().run, _run_here, self._loaded, batch), batch
            )

    def _send(self, batch: Batch, source: shipping.Source) -> None:
        arguments = self._package.token, source, batch.items, 1
        self._watch(self._executor.submit(shipping.run_batch, *arguments), batch)

    def _watch(self, future: Future[Any], batch: Batch) -> None:
        self._running[future] = batch
        future.add_done_callback(self._ended.put)

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        try:
            future = self._ended.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            return None
        batch = self._running.pop(future)
        try:
            answer = future.result()
        except BrokenExecutor as error:
            error.add_note("an executor ends with any of its workers; backend='processes' goes on")
            raise
        if answer is None:
            self._send(batch, self._package.as_bytes())
            return None
        return batch, answer if isinstance(answer, Reply) else self._package.reply_from(answer)

    def close(self) -> None:
        for future in self._running:
            future.cancel()
        if self._loaded is not None:
            # A batch that ran on would change this process's warning filters and generators.
            wait(self._running)
