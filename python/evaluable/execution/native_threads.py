"""Divides the cores among workers. All assumptions about threadpoolctl are here."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from evaluable import _core
from evaluable._process import thread_budget
from evaluable.execution.shared_context import SharedContext


@lru_cache(1)
def _native_libraries(module_count: int) -> list[Any]:
    """Returns threadpoolctl's controller for each loaded library.

    The search takes milliseconds, so it is cached until an import changes `module_count`.
    """
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)


def _libraries(per_thread: bool) -> list[Any]:
    """Returns the libraries that have a limit for each thread, or those with one per process."""
    libraries = _native_libraries(len(sys.modules))
    return [library for library in libraries if _has_limit_per_thread(library) == per_thread]


def _has_limit_per_thread(library: Any) -> bool:
    if library.user_api == "openmp" or library.internal_api == "mkl":
        return True
    return bool(library.internal_api == "openblas" and library.threading_layer == "openmp")


def _set_limit(library: Any, threads: int) -> None:
    library.set_num_threads(threads)
    # threadpoolctl would ignore any other thread from now on, even the one that is to restore it.
    if library.internal_api == "openblas":
        library.clear_controlling_thread()


@contextmanager
def _limited(per_thread: bool, threads: int) -> Iterator[None]:
    with ExitStack() as restore:
        for library in _libraries(per_thread):
            restore.callback(_set_limit, library, library.num_threads)
            _set_limit(library, min(threads, library.num_threads))
        yield


_limited_in_process = SharedContext(_limited)


def share_of_cores(workers: int) -> int:
    """Returns how many cores each of `workers` may use, within this thread's own budget."""
    return max(1, (thread_budget.get() or _core.thread_count()) // workers)


@contextmanager
def within_budget(threads: int) -> Iterator[None]:
    """Limits BLAS, OpenMP and the learners' own threads to `threads` inside the block."""
    token = thread_budget.set(threads)
    try:
        with _limited_in_process(False, threads), _limited(True, threads):
            yield
    finally:
        thread_budget.reset(token)


def limiter_for_new_threads() -> Callable[[], None]:
    """Returns a function that keeps the thread that calls it within the current budget."""
    libraries, threads = _libraries(per_thread=True), thread_budget.get() or 1

    def limit() -> None:
        for library in libraries:
            library.set_num_threads(threads)

    return limit
