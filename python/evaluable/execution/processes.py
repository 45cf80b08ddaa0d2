"""Reaches worker processes of our own, which loky starts and which are kept between runs.

Each has its own pipe, so its death names its batch, and it can be killed alone.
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
from evaluable.execution.process_main import Message, Surroundings
from evaluable.execution.remote import WAIT_SECONDS
from evaluable.execution.shipping import Package, Reply


class WorkerDied(RuntimeError):
    """A worker process crashed or was killed."""


class Worker:
    """One process.

    Attributes:
        threads: How many threads each of its native libraries may use.
        is_reused: Whether it served an earlier run, and so may have ended for being idle.
    """

    def __init__(self, threads: int) -> None:
        self.threads, self.is_reused, self._sent = threads, False, 0
        self.connection, theirs = Pipe()
        self.process = get_context("loky").Process(
            target=process_main.serve,
            args=(theirs, os.getpid()),
            name="evaluable-worker",
            env=dict.fromkeys(process_main.THREAD_VARIABLES, str(threads)),
        )
        with _pool.lock, theirs:
            self.process.start()
            _pool.every.add(self)

    def send(self, token: str, **contents: Any) -> None:
        """Sends a `Message`. A worker that has died shows it on `receive`."""
        self._sent += 1
        with suppress(OSError):
            self.connection.send(Message(self._sent, token, **contents))

    def receive(self) -> list[bytes | None]:
        """Returns a list with the answer to the latest message, which is empty until that comes."""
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
        """Ends it, with any process that it has started."""
        with _pool.lock:
            if self not in _pool.every:
                return
            _pool.every.remove(self)
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.terminate()
        self.process.join()
        process_main.remove_openmp_marker(self.process.pid)
        self.connection.close()


class _Pool:
    """The workers of this process."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.every: set[Worker] = set()
        self._idle: list[Worker] = []
        self._is_closed = False

    def acquire(self, threads: int) -> Worker:
        """Returns an idle worker or a new one, for which an idle one of another size makes way."""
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
        worker.send(token)
        worker.is_reused = True
        with self.lock:
            self._idle.append(worker)

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self.every):
            worker.kill()

    def forget(self) -> None:
        """In a forked child: leaves the parent's workers alone."""
        # Otherwise the child would try to join them when it exits. There is no public way.
        children = vars(multiprocessing.process)["_children"]
        for worker in self.every:
            children.discard(worker.process)
            worker.connection.close()
        self.lock, self.every, self._idle = threading.Lock(), set(), []


_pool = _Pool()
atexit.register(_pool.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)


class ProcessTransport:
    """A worker is loading the work, ready, or running one batch."""

    def __init__(self, package: Package, size: int, timeout: float | None) -> None:
        self._package, self.size, self._timeout = package, size, timeout or math.inf
        # A time limit is for one item.
        self.batch_seconds = 0.05 if timeout is None else 0.0
        self._loading: list[Worker] = []
        self._ready: list[Worker] = []
        self._running: dict[Worker, tuple[Batch, float]] = {}

    def has_room(self, waiting: int) -> bool:
        while len(self._loading) + len(self._ready) < min(waiting, self.size - len(self._running)):
            source = self._package.as_memory_file()
            self._loading.append(worker := _pool.acquire(share_of_cores(self.size)))
            self._load(worker, source)
        return bool(self._ready)

    def _load(self, worker: Worker, source: shipping.Source) -> None:
        worker.send(self._package.token, surroundings=Surroundings.current(), source=source)

    def submit(self, batch: Batch) -> None:
        worker = self._ready.pop()
        self._running[worker] = batch, time.monotonic() + self._timeout
        worker.send(self._package.token, items=batch.items)

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        busy = [*self._running, *self._loading]
        has_news = wait([worker.connection for worker in busy], WAIT_SECONDS)
        for worker in list(self._loading):
            self._follow_loading(worker)
        for worker, (batch, deadline) in self._running.items():
            if has_news and worker.connection not in has_news and time.monotonic() < deadline:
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

    def _follow_loading(self, worker: Worker) -> None:
        try:
            answers = worker.receive()
        except WorkerDied as error:
            self._loading.remove(worker)
            worker.kill()
            if worker.is_reused:
                return
            error.add_note("raised while a worker loaded the work")
            raise
        for answer in answers:
            if answer is None:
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
