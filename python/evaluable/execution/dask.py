"""Sends batches to the workers of a Dask cluster. All assumptions about Dask are here."""

import os
import queue
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evaluable._progress import logger
from evaluable.execution import shipping
from evaluable.execution.batches import Batch
from evaluable.execution.remote import WAIT_SECONDS
from evaluable.execution.shipping import Package, Reply

_SECONDS_BETWEEN_COUNTS = 0.5
_SECONDS_BETWEEN_WARNINGS = 60


def is_client(backend: object) -> bool:
    """Returns whether `backend` is a Dask client, without importing Dask."""
    return "distributed" in sys.modules and isinstance(backend, sys.modules["distributed"].Client)


@dataclass(repr=False)
class _Opaque:
    """A value that Dask does not search for tasks."""

    value: Any


def _identity(parts: _Opaque) -> _Opaque:
    return parts


def _run_batch(
    token: str, parts: _Opaque | None, items: _Opaque, mark: str | None
) -> bytes | str | None:
    """Runs on a worker. Returns the pickled reply, or the worker's address if it lacks the work.

    `mark` names a Dask event that is set while the batch runs. If it is already set, an earlier
    attempt has crashed, and the function returns `None`. Dask would otherwise let the batch kill
    several workers, and a local cluster does not replace all workers that die in quick succession.
    """
    distributed = sys.modules["distributed"]
    has_begun = None if mark is None or shipping.is_served_here(token) else distributed.Event(mark)
    if has_begun is not None:
        if has_begun.is_set():
            has_begun.clear()
            return None
        has_begun.set()
    source = None if parts is None else parts.value
    reply = shipping.run_batch(token, source, items.value, threads=1)
    if has_begun is not None:
        has_begun.clear()
    return distributed.get_worker().address if reply is None else reply


class DaskTransport:
    """A `Transport` to a Dask cluster.

    It submits tasks even if there are no workers, so that an adaptive cluster starts some.

    Args:
        client: The Dask client.
        package: The work to run.
        workers_to_use: A function from the number of available workers to the number to use.
        survives_crashes: Whether the work continues after an item has killed its worker.
    """

    batch_seconds = 0.25

    def __init__(
        self,
        client: Any,
        package: Package,
        workers_to_use: Callable[[int], int],
        survives_crashes: bool,
    ) -> None:
        self._marks_batches = survives_crashes
        self._empty_since: float | None = None
        self._client = client
        self._package = package
        self._workers_to_use = workers_to_use
        package.serve_here()
        self._work_future: Any = None
        self._running: dict[Any, Batch] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # Dask blames every task that was on a worker when it died. So each such batch runs again
        # in isolation, and counts as the cause only if it kills its worker again.
        self._suspects: list[Batch] = []
        self._isolated: Batch | None = None
        self._count_workers()

    def _count_workers(self) -> None:
        threads = sum(self._client.nthreads().values())
        if threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
        elif time.monotonic() - self._empty_since > _SECONDS_BETWEEN_WARNINGS:
            self._empty_since = time.monotonic()
            logger().warning("the run is waiting, since the Dask cluster has no workers")
        available = max(1, threads)
        self.size = self._workers_to_use(available)
        self._counted_at = time.monotonic()
        # With all workers in use, a second batch is queued for each, to hide the round trip.
        self._max_running = self.size * (2 if self.size >= available else 1)

    def has_room(self, waiting: int) -> bool:
        is_isolating = bool(self._suspects) or self._isolated is not None
        return len(self._running) < self._max_running and not is_isolating

    def submit(self, batch: Batch) -> None:
        self._submit(batch, None)

    def _submit(self, batch: Batch, work: Any, **options: Any) -> None:
        mark = f"evaluable-{os.urandom(8).hex()}" if self._marks_batches else None
        arguments = self._package.token, work, _Opaque(batch.items), mark
        future = self._client.submit(_run_batch, *arguments, pure=False, **options)
        self._running[future] = batch
        future.add_done_callback(self._finished.put)

    def _work_on_cluster(self) -> Any:
        """Returns the future of the pickled work. Unlike scattered data, it outlives workers."""
        if self._work_future is None or self._work_future.status in ("cancelled", "error"):
            parts = _Opaque(self._package.as_bytes())
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._work_future = self._client.submit(_identity, parts, pure=False)
        return self._work_future

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_workers()
        if self._suspects and not self._running:
            self._isolated = self._suspects.pop()
            self.submit(self._isolated)
        try:
            future = self._finished.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            return None
        batch = self._running.pop(future)
        try:
            answer = future.result()
        except sys.modules["distributed"].KilledWorker:
            answer = None
        except CancelledError as error:
            raise RuntimeError("the cluster has cancelled the run, or was closed") from error
        if isinstance(answer, str):
            # The worker at this address lacks the work, so the batch goes again with it.
            self._submit(batch, self._work_on_cluster(), workers=[answer], allow_other_workers=True)
            return None
        if answer is None and len(batch.items) == 1 and batch is not self._isolated:
            self._suspects.append(batch)
            return None
        if batch is self._isolated:
            self._isolated = None
        if answer is None:
            return batch, RuntimeError("the iteration kept killing its worker")
        return batch, self._package.reply_from(answer)

    def close(self) -> None:
        # The cluster may be gone, and the run's own error then says more.
        with suppress(Exception):
            self._client.cancel(list(self._running))
            self._client.run(shipping.forget, self._package.token, on_error="ignore")
