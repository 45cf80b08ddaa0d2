"""Runs items in this process, on the Rust loop's threads."""

import contextvars
from collections.abc import Callable, Sequence

from evaluable import _core
from evaluable.execution import native_threads
from evaluable.execution.recording import recording
from evaluable.execution.work import Work
from evaluable.libraries.scikit_learn import estimators as scikit_learn


def _thread_initializer() -> Callable[[], None]:
    """Returns a function that gives a new thread this one's context, settings and limits."""
    variables = contextvars.copy_context()
    config = scikit_learn.current_config()
    limit_native_threads = native_threads.limiter_for_new_threads()

    def inherit() -> None:
        for variable, value in variables.items():
            variable.set(value)
        scikit_learn.set_config(config)
        limit_native_threads()

    return inherit


class ThreadWorkers[Item, Outcome]:
    """`Workers` that are threads. With a count of 1, the calling thread does the work."""

    def __init__(self, work: Work[Item, Outcome], count: int) -> None:
        self._work = work
        self.size = count

    def run_round(self, items: Sequence[Item], deliver: Callable[[int, Outcome], object]) -> None:
        with recording():
            if self.size == 1:
                _core.map_items(self._work.run, items, deliver, 1, None)
                return
            with native_threads.within_budget(native_threads.share_of_cores(self.size)):
                _core.map_items(self._work.run, items, deliver, self.size, _thread_initializer())
