"""Divides the cores among workers. All that is assumed of threadpoolctl is here."""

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
    """Finding them takes milliseconds, and only an import can have loaded more."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)


def _libraries(per_thread: bool) -> list[Any]:
    """Those whose limit belongs to the thread that sets it, or those that have one in all."""
    return [
        each
        for each in _native_libraries(len(sys.modules))
        if per_thread
        == (each.user_api == "openmp" or each.internal_api == "mkl" or _runs_on_openmp(each))
    ]


def _runs_on_openmp(library: Any) -> bool:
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
    return max(1, (thread_budget.get() or _core.thread_count()) // workers)


@contextmanager
def within_budget(threads: int) -> Iterator[None]:
    """Limits BLAS, OpenMP and learners' own threads."""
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
