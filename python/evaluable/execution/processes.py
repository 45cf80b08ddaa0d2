"""Sends batches to our own worker processes, which loky starts and which persist between runs.

Each worker has its own pipe, so a death identifies its batch, and one worker can be killed alone.
"""

import atexit
import math
import multiprocessing.util
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait
from typing import Any

from loky.backend import get_context

from evaluable.execution import process_main, shipping
from evaluable.execution.batches import Batch
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.process_main import Message, ParentState
from evaluable.execution.remote import WAIT_SECONDS
from evaluable.execution.shipping import Package, Reply


class WorkerDied(RuntimeError):
    """A worker process crashed or was killed."""


class Worker:
    """One worker process.

    Attributes:
        threads: How many threads each of its native libraries may use.
        is_reused: Whether it served an earlier run, and so may have exited while idle.
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.is_reused = False
        self._sent = 0
        self.connection, child_end = Pipe()
        self.process = get_context("loky").Process(
            target=process_main.serve,
            args=(child_end, os.getpid()),
            name="evaluable-worker",
            env=dict.fromkeys(process_main.THREAD_VARIABLES, str(threads)),
        )
        with _pool.lock, child_end:
            self.process.start()
            _pool.workers.add(self)

    def send(self, token: str, **contents: Any) -> None:
        """Sends a `Message`. If the worker has died, `receive` reports it."""
        self._sent += 1
        with suppress(OSError):
            self.connection.send(Message(self._sent, token, **contents))

    def receive(self) -> list[bytes | None]:
        """Returns `[answer]` for the latest message, or `[]` if the answer has not arrived yet.

        Raises:
            WorkerDied: If the process has ended.
        """
        with suppress(EOFError, OSError):
            is_alive = self.process.is_alive()
            while self.connection.poll():
                number, answer = self.connection.recv()
                if number == self._sent:
                    return [answer]
            # A child of a learner may hold the pipe open after the worker has died.
            if is_alive:
                return []
        self.process.join(1)
        code = self.process.exitcode or 0
        if -code in set(signal.Signals):
            raise WorkerDied(f"the worker process died of {signal.Signals(-code).name}")
        raise WorkerDied(f"the worker process died with the exit code {code}")

    def kill(self) -> None:
        """Kills the worker, and any process that it has started."""
        with _pool.lock:
            if self not in _pool.workers:
                return
            _pool.workers.remove(self)
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.terminate()
        self.process.join()
        process_main.remove_openmp_marker(self.process.pid)
        self.connection.close()


class _Pool:
    """All the worker processes that this process has started."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._is_closed = False

    def acquire(self, threads: int) -> Worker:
        """Returns an idle worker with this thread limit, or else a new one.

        A new worker replaces an idle one that has another limit, so the pool does not grow.
        """
        if self._is_closed:
            raise RuntimeError("no worker can be started while the interpreter exits")
        with self.lock:
            found = min(self._idle, key=lambda each: each.threads != threads, default=None)
            if found is not None:
                self._idle.remove(found)
        if found is not None and found.threads == threads:
            return found
        if found is not None:
            found.kill()
        return Worker(threads)

    def release(self, worker: Worker, token: str) -> None:
        """Tells a worker to drop the work, and keeps the worker for a later run."""
        worker.send(token)
        worker.is_reused = True
        with self.lock:
            self._idle.append(worker)

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self.workers):
            worker.kill()

    def forget(self) -> None:
        """Drops the parent's workers in a forked child, without stopping them."""
        # Otherwise the child would try to join them when it exits. There is no public way.
        children = vars(multiprocessing.process)["_children"]
        for worker in self.workers:
            children.discard(worker.process)
            worker.connection.close()
        self.lock = threading.Lock()
        self.workers = set()
        self._idle = []


_pool = _Pool()
atexit.register(_pool.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)


class ProcessTransport:
    """A `Transport` to worker processes. Each is loading the work, ready, or running a batch."""

    def __init__(self, package: Package, size: int, timeout: float | None) -> None:
        self._package = package
        self.size = size
        self._timeout = timeout or math.inf
        # A timeout applies to each item, so with one the items are sent alone.
        self.batch_seconds = 0.05 if timeout is None else 0.0
        self._loading: list[Worker] = []
        self._ready: list[Worker] = []
        self._running: dict[Worker, tuple[Batch, float]] = {}

    def has_room(self, waiting: int) -> bool:
        while len(self._loading) + len(self._ready) < min(waiting, self.size - len(self._running)):
            source = self._package.as_memory_file()
            worker = _pool.acquire(share_of_cores(self.size))
            self._loading.append(worker)
            self._load(worker, source)
        return bool(self._ready)

    def _load(self, worker: Worker, source: shipping.Source) -> None:
        worker.send(self._package.token, parent_state=ParentState.current(), source=source)

    def submit(self, batch: Batch) -> None:
        worker = self._ready.pop()
        self._running[worker] = batch, time.monotonic() + self._timeout
        worker.send(self._package.token, items=batch.items)

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        busy = [*self._running, *self._loading]
        readable = wait([worker.connection for worker in busy], WAIT_SECONDS)
        for worker in list(self._loading):
            self._check_loading(worker)
        for worker, (batch, deadline) in self._running.items():
            if readable and worker.connection not in readable and time.monotonic() < deadline:
                continue
            try:
                answers = worker.receive()
                if not answers and time.monotonic() > deadline:
                    raise TimeoutError(f"the iteration took more than {self._timeout:g} s")
            except (WorkerDied, TimeoutError) as error:
                del self._running[worker]
                worker.kill()
                return batch, error
            for answer in filter(None, answers):
                del self._running[worker]
                self._ready.append(worker)
                return batch, self._package.reply_from(answer)
        return None

    def _check_loading(self, worker: Worker) -> None:
        """Marks a worker as ready once it has loaded the work."""
        try:
            answers = worker.receive()
        except WorkerDied as error:
            self._loading.remove(worker)
            worker.kill()
            if worker.is_reused:
                # It may have exited while idle. `has_room` starts another.
                return
            error.add_note("raised while a worker loaded the work")
            raise
        for answer in answers:
            if answer is None:
                # The worker could not map the work from memory.
                self._load(worker, self._package.as_bytes())
            else:
                self._package.reply_from(answer).raise_error()
                self._loading.remove(worker)
                self._ready.append(worker)

    def close(self) -> None:
        for worker in self._running:
            worker.kill()
        for worker in (*self._ready, *self._loading):
            _pool.release(worker, self._package.token)
