"""Runs iterations in this process, on the Rust loop's threads."""

import contextvars
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from evaluable import _core
from evaluable._process import generator_states, owning_generators, sklearn_config, thread_budget
from evaluable._progress import logger
from evaluable.execution import notices
from evaluable.execution.shared import Shared
from evaluable.execution.work import Deliver, Work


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


_limited_in_process = Shared(_limited)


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


def inheritance(computes: bool = True) -> Callable[[], None]:
    """Gives a worker the caller's context and settings, and if it `computes`, its limits."""
    variables, config = contextvars.copy_context(), sklearn_config()
    libraries = _libraries(per_thread=True) if computes else []

    def enter() -> None:
        for variable, value in variables.items():
            variable.set(value)
        if config:
            sys.modules["sklearn"].set_config(**config)
        # These limits end with the thread.
        for library in libraries:
            library.set_num_threads(thread_budget.get() or 1)

    return enter


def run_in_turn(work: Work, numbers: Sequence[int], deliver: Deliver) -> None:
    """On this thread."""
    with notices.recording(), owning_generators(work.traits.uses_generators):
        _core.run_iterations(work, numbers, deliver, 1, None)


class _GeneratorMoved(Exception):
    pass


def run_on_threads(work: Work, numbers: Sequence[int], deliver: Deliver, workers: int) -> None:
    """Threads cannot each seed a global generator: once one is drawn from, they take turns."""
    if workers == 1:
        run_in_turn(work, numbers, deliver)
        return
    left, states = (
        set(numbers) if work.traits.uses_generators else set(),
        generator_states() if work.traits.uses_generators else None,
    )

    def checked(number: int, outcome: Any) -> None:
        # Importing PyTorch adds a state, which is no draw.
        if any(
            old not in (new, None)
            for old, new in zip(states or (), generator_states(), strict=True)
        ):
            raise _GeneratorMoved
        deliver(number, outcome)
        left.remove(number)

    try:
        with (
            notices.recording(),
            within_budget(share_of_cores(workers)),
            # The generators are put back afterwards, but no thread may seed them.
            owning_generators(work.traits.uses_generators),
            owning_generators(False),
        ):
            _core.run_iterations(
                work, numbers, checked if states else deliver, workers, inheritance()
            )
    except _GeneratorMoved:
        logger().info("a learner draws from a global generator, so its iterations take turns")
        run_in_turn(work, sorted(left), deliver)
