"""The main function of a worker process."""

import gc
import importlib
import os
import sys
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._process import thread_budget
from evaluable.execution import recording, shipping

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


class ParentState(NamedTuple):
    """The state of the parent process that may have changed since the worker started."""

    path: list[str]
    folder: str
    environment: dict[str, str]
    filters: list[tuple[Any, ...]]

    @classmethod
    def current(cls) -> "ParentState":
        filters = [
            (action, message, (kind.__module__, kind.__qualname__), module, line)
            for action, message, kind, module, line in recording.plain_filters()
        ]
        return cls(list(sys.path), os.getcwd(), dict(os.environ), filters)

    def apply(self) -> None:
        """Copies the parent's import path, folder and environment, except for thread limits."""
        limits = {name: os.environ[name] for name in THREAD_VARIABLES}
        sys.path[:] = self.path
        os.chdir(self.folder)
        importlib.invalidate_caches()
        if os.environ != self.environment | limits:
            os.environ.clear()
            os.environ.update(self.environment | limits)

    def filter_warnings(self) -> None:
        """Sets the parent's warning filters, except for categories that are not imported here."""
        warnings.resetwarnings()
        for action, message, (home, name), module, line in self.filters:
            if kind := getattr(sys.modules.get(home), name, None):
                warnings.filterwarnings(action, message, kind, module, line, append=True)


class Message(NamedTuple):
    """A request to a worker: to load the work, to run items, or with neither to drop the work.

    Attributes:
        number: A serial number, which the answer repeats. The parent may never have read the
            answer to an earlier message.
        token: The id of the work.
        items: The items to run.
        parent_state: The state to take on before loading the work.
        source: The pickled work to load.
    """

    number: int
    token: str
    items: Any = None
    parent_state: ParentState | None = None
    source: shipping.Source = None


def remove_openmp_marker(process: int) -> None:
    """Removes the file that LLVM's OpenMP runtime leaves behind if its process is killed."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.remove(f"/dev/shm/__KMP_REGISTERED_LIB_{process}_{os.getuid()}")


def _answer(message: Message) -> bytes | None:
    if message.parent_state is not None:
        message.parent_state.apply()
        reply = shipping.run_batch(message.token, message.source, ())
        message.parent_state.filter_warnings()
        return reply
    reply = shipping.run_batch(message.token, None, message.items)
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
    remove_openmp_marker(os.getpid())
    return reply


def serve(connection: Connection, parent: int) -> None:
    """Answers messages until the parent exits, or until it has been idle for a long time."""
    if sys.platform != "win32":
        # Ctrl-C does not reach a separate process group, and the group can be killed as a whole.
        os.setsid()
        _core.end_with_parent(parent)
    thread_budget.set(_core.thread_count())
    is_idle = True
    with suppress(EOFError, OSError):
        while connection.poll(IDLE_SECONDS if is_idle else None):
            message = connection.recv()
            is_idle = message.items is None and message.parent_state is None
            if is_idle:
                shipping.forget(message.token)
                gc.collect(1)
            else:
                connection.send((message.number, _answer(message)))
