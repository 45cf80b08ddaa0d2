"""The main function of a worker process. It receives some work once, and then iteration numbers."""

import gc
import importlib
import os
import socket
import sys
import time
import traceback
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._process import is_installed, thread_budget
from evaluable.execution import notices
from evaluable.execution.shipping import Loaded, mapped

IDLE_SECONDS = 300
THREAD_VARIABLES = (
    "BLIS_NUM_THREADS",
    "EVALUABLE_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Surroundings(NamedTuple):
    """What may have changed in the parent since the worker started."""

    path: list[str]
    folder: str
    environment: dict[str, str]
    filters: list[tuple[Any, ...]]

    @classmethod
    def here(cls) -> "Surroundings":
        filters = [
            (action, message, (kind.__module__, kind.__qualname__), module, line)
            for action, message, kind, module, line in notices.plain_filters()
        ]
        return cls(list(sys.path), os.getcwd(), dict(os.environ), filters)

    def enter(self) -> None:
        limits = {name: os.environ[name] for name in THREAD_VARIABLES}
        sys.path[:] = self.path
        os.chdir(self.folder)
        importlib.invalidate_caches()
        if os.environ != self.environment | limits:
            os.environ.clear()
            os.environ.update(self.environment | limits)

    def filter_warnings(self) -> None:
        """A category that the work has not imported is one that it does not raise."""
        warnings.resetwarnings()
        for action, message, (home, name), module, line in self.filters:
            if kind := getattr(sys.modules.get(home), name, None):
                warnings.filterwarnings(action, message, kind, module, line, append=True)


class _Sources:
    """The user's own modules in this process, which go stale when their files change."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._count, self._noted_at = 0, time.time()

    def have_changed(self) -> bool:
        if self._count != len(sys.modules):
            for module in list(sys.modules.values()):
                path = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(path, str) and not is_installed(path):
                    self._since.setdefault(path, self._noted_at)
        self._count, self._noted_at = len(sys.modules), time.time()
        return any(
            os.path.exists(path) and since < os.path.getmtime(path) <= self._noted_at
            for path, since in self._since.items()
        )


def _received_parts(connection: Any, layout: Any) -> Any:
    if sys.platform == "win32":
        return layout
    with socket.socket(fileno=os.dup(connection.fileno())) as channel:
        (descriptor,) = socket.recv_fds(channel, 1, 1)[1]
    try:
        return mapped(descriptor, layout)
    finally:
        os.close(descriptor)


def remove_openmp_marker(process: int) -> None:
    """LLVM's OpenMP runtime leaves this file behind if its process is killed."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.remove(f"/dev/shm/__KMP_REGISTERED_LIB_{process}_{os.getuid()}")


def serve(connection: Any, parent: int) -> None:
    """Answers each message with its number and a body."""
    if sys.platform != "win32":
        # A group of its own, which Ctrl-C does not reach and which can be killed whole.
        os.setsid()
        _core.end_with_parent(parent)
    thread_budget.set(_core.thread_count())
    sources, loaded = _Sources(), None
    with suppress(EOFError, OSError):
        while connection.poll(None if loaded else IDLE_SECONDS):
            kind, number, *body = connection.recv()
            if kind == "run" and loaded:
                reply = loaded.pickled(loaded.run(*body))
                for stream in (sys.stdout, sys.stderr):
                    with suppress(AttributeError, OSError, ValueError):
                        stream.flush()
                remove_openmp_marker(os.getpid())
                connection.send((number, reply))
                continue
            loaded = None
            if kind == "load":
                surroundings, parts = body[0], _received_parts(connection, body[1])
                if sources.have_changed():
                    return
                try:
                    surroundings.enter()
                    loaded, problem = Loaded.of(parts), None
                    surroundings.filter_warnings()
                except Exception:
                    problem = traceback.format_exc()
                del parts
                connection.send((number, problem))
            else:
                gc.collect(1)
