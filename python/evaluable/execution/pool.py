"""Worker processes, which loky starts and which are kept between runs."""

import atexit
import multiprocessing.util
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import IO, Any

from evaluable import _core
from evaluable.execution import worker

_LOOK_SECONDS = 0.01


class WorkerDied(RuntimeError):
    """A worker process crashed or was killed."""


class Worker:
    """One process, whose native libraries may each use `threads` threads."""

    def __init__(self, threads: int) -> None:
        from joblib.externals.loky.backend.process import LokyProcess

        self.threads, self._sent = threads, 0
        self._connection, theirs = Pipe()
        limits = dict.fromkeys(worker.THREAD_VARIABLES, str(threads))
        self._process = LokyProcess(
            target=worker.serve, args=(theirs, os.getpid()), name="evaluable-worker", env=limits
        )
        with _lock, theirs:
            self._process.start()
            _every.add(self)

    def send(self, kind: str, *body: Any, file: IO[bytes] | None = None) -> None:
        """A worker that has died shows it on `receive`."""
        # Numbered, since the answer to an earlier message may never have been read.
        self._sent += 1
        with suppress(OSError):
            self._connection.send((kind, self._sent, *body))
            if file is not None:
                with socket.socket(fileno=os.dup(self._connection.fileno())) as channel:
                    socket.send_fds(channel, [b"f"], [file.fileno()])

    def receive(self, timeout: float | None = None, is_moot: Callable[[], bool] = bool) -> Any:
        """The answer to the latest message, or `NotImplemented` once that `is_moot`."""
        started = time.monotonic()
        while not is_moot():
            _core.check_interrupt()
            try:
                if self._connection.poll(_LOOK_SECONDS):
                    answered, body = self._connection.recv()
                    if answered == self._sent:
                        return body
                # A child of a learner may hold the pipe open.
                elif not self._process.is_alive() and not self._connection.poll():
                    raise EOFError
            except (EOFError, OSError):
                self._process.join(1)
                code = self._process.exitcode or 0
                cause = (
                    f"of {signal.Signals(-code).name}"
                    if -code in set(signal.Signals)
                    else f"with the exit code {code}"
                )
                raise WorkerDied(f"the worker process died {cause}") from None
            if timeout is not None and time.monotonic() - started > timeout:
                raise TimeoutError(f"the iteration took more than {timeout:g} s")
        return NotImplemented

    def kill(self) -> None:
        """Ends it, with any process that it has started."""
        with _lock:
            if self not in _every:
                return
            _every.remove(self)
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.terminate()
        self._process.join()
        worker.remove_openmp_marker(self._process.pid)
        self._connection.close()


_lock = threading.Lock()
_every: set[Worker] = set()
_idle: list[Worker] = []


def has_idle(threads: int) -> bool:
    return any(each.threads == threads for each in _idle)


def acquire(threads: int) -> Worker:
    """An idle worker of another size makes way for the new one."""
    with _lock:
        found = min(_idle, key=lambda each: each.threads != threads, default=None)
        if found is not None:
            _idle.remove(found)
    if found is not None and found.threads != threads:
        found.kill()
    return found if found is not None and found.threads == threads else Worker(threads)


def release(used: Worker) -> None:
    used.send("release")
    with _lock:
        _idle.append(used)


def shut_down() -> None:
    """Ends every worker. The next run starts new ones."""
    _idle.clear()
    for each in list(_every):
        each.kill()


def _forget() -> None:
    """A forked child leaves its parent's workers alone."""
    global _lock
    _lock = threading.Lock()
    children: Any = vars(multiprocessing.process)["_children"]
    for each in _every:
        children.discard(each._process)
        each._connection.close()
    _every.clear()
    _idle.clear()


atexit.register(shut_down)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
