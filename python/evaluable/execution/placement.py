"""Decides where work runs, once and before it starts."""

import sys
from concurrent.futures import Executor
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._checks import one_of, seconds, whole_number
from evaluable.execution import dask
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.shipping import CannotSend, Package
from evaluable.execution.work import Traits

# Work with callbacks stays in this process below these sizes, so that side effects are visible.
_ITEMS_WORTH_PROCESSES = 500
_CELLS_WORTH_PROCESSES = 10_000_000


class Request:
    """The user's `n_jobs`, `backend` and `timeout`, validated."""

    def __init__(
        self, n_jobs: int | None, backend: Any = "auto", timeout: float | None = None
    ) -> None:
        if isinstance(backend, str):
            one_of(backend, ("auto", "threads", "processes"), "backend")
        elif not (isinstance(backend, Executor) or dask.is_client(backend)):
            raise TypeError(
                "backend must be a name, a concurrent.futures.Executor or a Dask client, not "
                f"{backend!r}"
            )
        self.timeout = None if timeout is None else seconds(timeout, "timeout")
        if timeout is not None and (backend not in ("auto", "processes") or timeout == 0):
            raise ValueError(
                "timeout must be above 0, and needs backend='processes' or 'auto': only a process "
                "can be ended"
            )
        self.backend = "processes" if timeout is not None else backend
        self.n_jobs = None if n_jobs is None else whole_number(n_jobs, "n_jobs", least=-1024)
        if self.n_jobs == 0:
            raise ValueError("n_jobs must be positive, or -1 for every core")
        if self.n_jobs is None and backend == "auto" and timeout is not None:
            self.n_jobs = 1

    def jobs(self, available: int) -> int:
        """Returns the number of workers. As in scikit-learn, -2 is all but one, and so on."""
        if self.n_jobs is None:
            return 1 if self.backend == "auto" else available
        return self.n_jobs if self.n_jobs > 0 else max(1, available + 1 + self.n_jobs)

    @property
    def is_one_job_here(self) -> bool:
        """Whether the items are to run one after another in this process."""
        return self.backend in ("auto", "threads") and self.jobs(share_of_cores(1)) == 1


class Placement(NamedTuple):
    """Where work runs.

    Attributes:
        backend: "threads", "processes", an executor or a Dask client.
        workers: The number of threads or processes. An executor or client has its own size.
    """

    backend: Any
    workers: int = 0


def place(request: Request, traits: Traits, count: int, package: Package) -> Placement:
    """Decides where `count` items run. The decision never depends on timing or earlier runs."""
    if not isinstance(request.backend, str):
        return Placement(request.backend)
    cores = share_of_cores(1)
    workers = max(1, min(request.jobs(cores), count))
    if request.backend == "processes" and _is_daemonic():
        needs = "backend='processes'" if request.timeout is None else "timeout="
        raise ValueError(
            f"{needs} needs worker processes, but this process is daemonic, as a worker of "
            "multiprocessing.Pool, Dask or Celery is, and may not start any; leave it out here"
        )
    if request.backend != "auto":
        return Placement(request.backend, workers)
    if request.n_jobs is None:
        # Nobody asked for parallelism, so it is used only where it is known to be safe.
        is_safe = traits.gains_from_threads and not (traits.has_user_code or _core.is_worker())
        return Placement("threads", min(cores, count) if is_safe else 1)
    if traits.gains_from_threads or workers == 1:
        return Placement("threads", workers)
    if traits.is_trivial:
        return Placement("threads", 1)
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    is_small = count < _ITEMS_WORTH_PROCESSES and traits.cells < _CELLS_WORTH_PROCESSES
    threads_run_in_parallel = not has_gil and not traits.takes_turns
    if threads_run_in_parallel or (traits.has_callbacks and is_small):
        return Placement("threads", workers)
    if _core.is_worker() or _is_daemonic():
        return Placement("threads", workers)
    try:
        package.pickled()
    except CannotSend:
        return Placement("threads", workers)
    return Placement("processes", workers)


def _is_daemonic() -> bool:
    """Returns whether this is a daemonic process, which may not start others."""
    multiprocessing = sys.modules.get("multiprocessing")
    return multiprocessing is not None and bool(multiprocessing.current_process().daemon)
