"""Trains and tests a learner on every split of a task."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from evaluable import _core
from evaluable._checks import checked_seed, one_of, whole_number
from evaluable.data.task import Task
from evaluable.models.learner import as_learner, warn_of_unseen_classes
from evaluable.resampling.callbacks import CallbackResample
from evaluable.resampling.job import Iteration, Job
from evaluable.resampling.result import ResampleResult
from evaluable.resampling.splitters import Resampling
from evaluable.resampling.threads import sharing_the_process


def resample(
    task: Task,
    learner: Any,
    resampling: Resampling,
    callbacks: CallbackResample | Iterable[CallbackResample] | None = None,
    *,
    seed: int | None = None,
    store_models: bool = False,
    n_jobs: int | None = None,
    backend: str = "auto",
    use_weights: str = "both",
) -> ResampleResult:
    """Trains and tests a learner on every split of a task. None of the three is changed.

    Args:
        task: The data.
        learner: A learner from `lrn`, or any scikit-learn style estimator or pipeline.
        resampling: The splits, from `rsmp`.
        callbacks: One callback or several, which run in order within each stage.
        seed: Fixes the splits and every unset `random_state`. `None` draws one; see `result.seed`.
        store_models: Keep each fitted model in `result.learners`.
        n_jobs: The number of threads, or -1 for one on each core. `None` uses every core where
            that is known to help and no callback runs, and otherwise one.
        backend: "auto", or "threads" to use every core unless `n_jobs` says otherwise.
        use_weights: Where the task's weights apply: "both", "fit" or "score".
    """
    for given, kind, maker in ((task, Task, "Task or tsk"), (resampling, Resampling, "rsmp")):
        if not isinstance(given, kind):
            raise TypeError(
                f"expected a {kind.__name__} from {maker}, not a {type(given).__name__}"
            )
    one_of(backend, ("auto", "threads"), "backend")
    one_of(use_weights, ("both", "fit", "score"), "use_weights")
    listed = _as_list(callbacks)
    learner, seed = as_learner(learner), checked_seed(seed)
    task = task._snapshot(learner.task_type)
    resampling = resampling._snapshot(task, seed)

    if n_jobs is None:
        helps = not listed and not _core.is_worker() and learner._gains_from_threads(task)
        n_jobs = -1 if helps or backend == "threads" else 1
    jobs = _job_count(n_jobs)
    workers = min(jobs, resampling.iters)
    job = Job(
        task,
        learner,
        resampling,
        listed,
        seed=seed,
        store_models=store_models,
        use_weights="none" if task._weights is None else use_weights,
        isolated=jobs > 1,
    )
    with sharing_the_process() if workers > 1 else nullcontext():
        iterations: list[Iteration] = _core.run_iterations(job, resampling.iters, workers)

    if job.discarded:
        warnings.warn(
            f"with several jobs each iteration has its own copy of callback.state, so what "
            f"{sorted(job.discarded)} wrote there was discarded; "
            "use context.data_extra or n_jobs=1",
            stacklevel=2,
        )
    lacking = [iteration.unseen_classes for iteration in iterations if iteration.unseen_classes]
    where = f"in {len(lacking)} of {len(iterations)} iterations the training rows"
    warn_of_unseen_classes(sorted({label for labels in lacking for label in labels}), where)
    return ResampleResult(job, iterations)


def _as_list(callbacks: Any) -> list[CallbackResample]:
    listed = (
        []
        if callbacks is None
        else list(callbacks)
        if isinstance(callbacks, Iterable)
        else [callbacks]
    )
    for callback in listed:
        if not isinstance(callback, CallbackResample):
            raise TypeError(f"a callback must come from callback_resample(), not be {callback!r}")
    return listed


def _job_count(n_jobs: Any) -> int:
    """As in scikit-learn, -1 is every core, -2 all but one, and so on."""
    jobs = whole_number(n_jobs, "n_jobs", least=-1024)
    if jobs == 0:
        raise ValueError("n_jobs must be positive, or -1 for every core")
    return jobs if jobs > 0 else max(1, _core.thread_count() + 1 + jobs)
