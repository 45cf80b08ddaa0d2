"""Runs iterations in this process, on the Rust loop's threads."""

import contextvars
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from typing import Any

from evaluable import _core
from evaluable.execution import notices
from evaluable.execution.shared import Shared
from evaluable.execution.work import Deliver, Work


@lru_cache(1)
def _native_libraries(module_count: int) -> list[Any]:
    """Finding them takes milliseconds, and only an import can have loaded more."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().lib_controllers)


def _libraries(api: str) -> list[Any]:
    return [each for each in _native_libraries(len(sys.modules)) if each.user_api == api]


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    with ExitStack() as restore:
        for library in _libraries("blas"):
            restore.callback(library.set_num_threads, library.num_threads)
            library.set_num_threads(1)
        yield


_limited_blas = Shared(_one_blas_thread)


def _inheritance() -> Callable[[], None]:
    """Gives a worker the caller's context variables and scikit-learn settings."""
    variables, sklearn = contextvars.copy_context(), sys.modules.get("sklearn")
    config, openmp = sklearn.get_config() if sklearn else {}, _libraries("openmp")

    def enter() -> None:
        for variable, value in variables.items():
            variable.set(value)
        if sklearn:
            sklearn.set_config(**config)
        # OpenMP's limit belongs to the thread, and ends with it.
        for library in openmp:
            library.set_num_threads(1)

    return enter


def run_here(work: Work, numbers: Sequence[int], deliver: Deliver, workers: int) -> None:
    """One worker is the calling thread."""
    are_several = min(workers, len(numbers)) > 1
    with notices.recording(), _limited_blas() if are_several else nullcontext():
        _core.run_iterations(
            work, numbers, deliver, workers, _inheritance() if are_several else None
        )
