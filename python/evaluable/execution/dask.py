"""Reaches the workers of a Dask cluster. All that is assumed of Dask is here."""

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
    """Returns the pickled reply, or the address of this worker if it needs the work.

    With a `mark` it returns `None` if it has begun before. Dask would let a crashing batch end
    several workers, and a local cluster does not replace all that end in quick succession.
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
    """It submits tasks even if there is no worker, so that an adaptive cluster starts some."""

    batch_seconds = 0.25

    def __init__(
        self, client: Any, package: Package, jobs: Callable[[int], int], survives_crashes: bool
    ) -> None:
        """`jobs` gives the number of workers to use, from the number that there are."""
        self._marks_batches = survives_crashes
        self._empty_since: float | None = None
        self._client, self._package, self._jobs = client, package, jobs
        package.serve_here()
        self._work: Any = None
        self._running: dict[Any, Batch] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # Dask blames every task that was on a worker when it died. So each of those runs again
        # with no other beside it, and is the cause only if its workers then die too.
        self._suspects: list[Batch] = []
        self._on_trial: Batch | None = None
        self._count_workers()

    def _count_workers(self) -> None:
        threads = sum(self._client.nthreads().values())
        if threads or self._empty_since is None:
            self._empty_since = None if threads else time.monotonic()
        elif time.monotonic() - self._empty_since > _SECONDS_BETWEEN_WARNINGS:
            self._empty_since = time.monotonic()
            logger().warning("the run is waiting, since the Dask cluster has no workers")
        available = max(1, threads)
        self.size, self._counted_at = self._jobs(available), time.monotonic()
        # With all workers in use, a second batch waits for each, to hide the way there and back.
        self._most_running = self.size * (2 if self.size >= available else 1)

    def has_room(self, waiting: int) -> bool:
        is_searching = bool(self._suspects) or self._on_trial is not None
        return len(self._running) < self._most_running and not is_searching

    def submit(self, batch: Batch) -> None:
        self._submit(batch, None)

    def _submit(self, batch: Batch, work: Any, **options: Any) -> None:
        mark = f"evaluable-{os.urandom(8).hex()}" if self._marks_batches else None
        arguments = self._package.token, work, _Opaque(batch.items), mark
        future = self._client.submit(_run_batch, *arguments, pure=False, **options)
        self._running[future] = batch
        future.add_done_callback(self._ended.put)

    def _work_on_cluster(self) -> Any:
        """Returns the future of the pickled work. Unlike scattered data, it outlives workers."""
        if self._work is None or self._work.status in ("cancelled", "error"):
            parts = _Opaque(self._package.as_bytes())
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._work = self._client.submit(_identity, parts, pure=False)
        return self._work

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._count_workers()
        if self._suspects and not self._running:
            self._on_trial = self._suspects.pop()
            self.submit(self._on_trial)
        try:
            future = self._ended.get(timeout=WAIT_SECONDS)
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
            self._submit(batch, self._work_on_cluster(), workers=[answer], allow_other_workers=True)
            return None
        if answer is None and len(batch.items) == 1 and batch is not self._on_trial:
            self._suspects.append(batch)
            return None
        if batch is self._on_trial:
            self._on_trial = None
        if answer is None:
            return batch, RuntimeError("the iteration kept killing its worker")
        return batch, self._package.reply_from(answer)

    def close(self) -> None:
        # The cluster may be gone, and the run's own error then says more.
        with suppress(Exception):
            self._client.cancel(list(self._running))
            self._client.run(shipping.forget, self._package.token, on_error="ignore")
