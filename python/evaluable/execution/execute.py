"""Chooses where some work runs, runs it, and gathers what comes of it."""

import sys
from collections.abc import Sequence
from typing import Any

from evaluable import _core
from evaluable._checks import one_of, seconds, whole_number
from evaluable._progress import Progress
from evaluable.execution.processes import run_in_processes
from evaluable.execution.threads import run_on_threads, share_of_cores
from evaluable.execution.work import Deliver, Work

# With callbacks, work of this many iterations, or this many cells over all, goes to processes.
_ITERATIONS_WORTH_PROCESSES = 500
_CELLS_WORTH_PROCESSES = 10_000_000


class Placement:
    """The arguments `n_jobs`, `backend` and `timeout` of `resample`, checked.

    Attributes:
        jobs: The number of workers, or `None` for all that the backend has.
    """

    def __init__(
        self, n_jobs: int | None, backend: Any = "auto", timeout: float | None = None
    ) -> None:
        if isinstance(backend, str):
            one_of(backend, ("auto", "threads", "processes"), "backend")
        else:
            from evaluable.execution.executors import is_executor

            if not is_executor(backend):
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
        self.jobs = (
            (1 if backend == "auto" else None)
            if n_jobs is None
            else whole_number(n_jobs, "n_jobs", least=-1024)
        )
        if self.jobs == 0:
            raise ValueError("n_jobs must be positive, or -1 for every core")

    def workers(self, available: int) -> int:
        """As in scikit-learn, -1 is all that are available, -2 all but one, and so on."""
        jobs = self.jobs or -1
        return jobs if jobs > 0 else max(1, available + 1 + jobs)


def _automatic(work: Work) -> str:
    """Threads, processes, or "mixed": this process at once, and workers when they are ready."""
    traits, has_gil = work.traits, getattr(sys, "_is_gil_enabled", lambda: True)()
    if traits.gains_from_threads or _core.is_worker() or not (has_gil or traits.uses_generators):
        return "threads"
    if not traits.has_callbacks:
        return "mixed"
    if work.count < _ITERATIONS_WORTH_PROCESSES and traits.cells < _CELLS_WORTH_PROCESSES:
        return "threads"
    from evaluable.execution.shipping import packed

    try:
        packed(work, only_exact=True)
    except TypeError:
        return "threads"
    return "processes"


def _run(work: Work, numbers: Sequence[int], deliver: Deliver, placement: Placement) -> None:
    backend = placement.backend
    if not isinstance(backend, str):
        from evaluable.execution.executors import run_on_executor, size_of

        work.is_isolated, size = True, size_of(backend)
        slots = placement.workers(size)
        run_on_executor(work, numbers, deliver, backend, slots, spare=slots * (slots >= size))
        return
    jobs = placement.workers(share_of_cores(1))
    work.is_isolated |= jobs > 1 or backend == "processes"
    workers = min(jobs, len(numbers))
    if backend == "auto":
        backend = _automatic(work) if jobs > 1 else "threads"
    if backend == "threads":
        run_on_threads(work, numbers, deliver, workers)
    else:
        run_in_processes(work, numbers, deliver, workers, placement.timeout, backend == "mixed")


def execute(
    work: Work,
    placement: Placement,
    progress: bool | None,
    known: dict[int, Any] | None = None,
    keep: Deliver | None = None,
) -> list[Any]:
    """The outcome of each iteration, in order. Those `known` do not run; `keep` gets the others."""
    outcomes = dict(known or {})
    numbers = [n for n in range(work.count) if n not in outcomes] if outcomes else range(work.count)
    bar = Progress(progress, work.count, "it")

    def deliver(number: int, outcome: Any) -> None:
        outcomes[number] = outcome
        if keep is not None:
            keep(number, outcome)
        bar.advance(len(outcomes))

    try:
        if numbers:
            _run(work, numbers, deliver, placement)
    finally:
        bar.close()
    return [outcomes[number] for number in range(work.count)]
