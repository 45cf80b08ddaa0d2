"""Runs all iterations of some work, and gathers what comes of them."""

from typing import Any

from evaluable import _core
from evaluable._checks import whole_number
from evaluable._progress import Progress
from evaluable.execution.threads import run_here
from evaluable.execution.work import Work


def job_count(n_jobs: Any) -> int:
    """As in scikit-learn, -1 is every core, -2 all but one, and so on."""
    jobs = whole_number(n_jobs, "n_jobs", least=-1024)
    if jobs == 0:
        raise ValueError("n_jobs must be positive, or -1 for every core")
    return jobs if jobs > 0 else max(1, _core.thread_count() + 1 + jobs)


def execute(work: Work, workers: int, progress: bool | None) -> list[Any]:
    """The outcome of each iteration, in order."""
    outcomes: dict[int, Any] = {}
    bar = Progress(progress, work.count, "fit")

    def deliver(number: int, outcome: Any) -> None:
        outcomes[number] = outcome
        bar.advance(len(outcomes))

    try:
        run_here(work, range(work.count), deliver, workers)
    finally:
        bar.close()
    return [outcomes[number] for number in range(work.count)]
