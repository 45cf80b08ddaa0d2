"""What `resample` and `benchmark` share: from their arguments to their results."""

import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._checks import checked_seed, one_of
from evaluable._progress import logger
from evaluable.data.task import Task
from evaluable.execution import notices
from evaluable.execution.execute import execute, job_count
from evaluable.metrics.measure import checked_predict_sets
from evaluable.models.learner import Learner, as_learner, warn_of_unseen_classes
from evaluable.models.registry import lrn
from evaluable.resampling.callbacks import CallbackResample
from evaluable.resampling.job import Iteration, Job
from evaluable.resampling.result import ResampleResult
from evaluable.resampling.run import Run
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling

Callbacks = CallbackResample | Iterable[CallbackResample] | None


class Options(NamedTuple):
    """As `resample` describes them."""

    callbacks: Callbacks
    seed: int | None
    store_models: bool
    n_jobs: int | None
    backend: Any
    fallback: Any
    progress: bool | None
    use_weights: str
    predict_sets: str | Iterable[str] | None


def _listed(callbacks: Any) -> list[CallbackResample]:
    listed = (
        list(callbacks)
        if isinstance(callbacks, Iterable)
        else [callbacks] * (callbacks is not None)
    )
    for callback in listed:
        if not isinstance(callback, CallbackResample):
            raise TypeError(
                f"a callback must come from callback_resample() or clbk(), not be {callback!r}"
            )
    return listed


def _weights_in_use(task: Task, wanted: str) -> str:
    fits = task._fit_weights is not None and wanted != "score"
    scores = task._score_weights is not None and wanted != "fit"
    return ("none", "score", "fit", "both")[2 * fits + scores]


def _task_for(task: Task, learners: Iterable[Learner], resampling: Resampling) -> Task:
    """The snapshot that these learners share, less any column that names the folds."""
    kinds = {learner.task_type for learner in learners} - {None}
    if len(kinds) > 1:
        raise ValueError(f"the learners of {task.id!r} mix classification and regression")
    if "col" in resampling._given and resampling._given["col"] in task.feature_names:
        task = task.clone()
        task.select(name for name in task.feature_names if name != resampling._given["col"])
    return task._snapshot(next(iter(kinds), None))


def _jobs(
    design: Sequence[tuple[Any, Any, Any]], options: Options, is_benchmark: bool
) -> list[Job]:
    one_of(options.use_weights, ("both", "fit", "score"), "use_weights")
    seed, learners = checked_seed(options.seed), [as_learner(row[1]) for row in design]
    sets = None if options.predict_sets is None else checked_predict_sets(options.predict_sets)
    shared: dict[tuple[int, int], tuple[Task, Resampling]] = {}
    jobs = []
    for nr, ((task, _, given), learner) in enumerate(zip(design, learners, strict=True)):
        if not isinstance(task, Task):
            raise TypeError(f"expected a Task from Task or tsk, not a {type(task).__name__}")
        if (key := (id(task), id(given))) not in shared:
            rule = as_resampling(given)
            snapshot = _task_for(
                task,
                (each for row, each in zip(design, learners, strict=True) if row[0] is task),
                rule,
            )
            shared[key] = snapshot, rule._snapshot(snapshot, seed)
        task, resampling = shared[key]
        learner.predict_sets = checked_predict_sets(learner.predict_sets) if sets is None else sets
        fallback = None
        if options.fallback is not None and options.fallback is not False:
            featureless = options.fallback is True
            fallback = as_learner(
                lrn(f"{task.task_type}.featureless") if featureless else options.fallback
            )
            task._snapshot(fallback.task_type)
        weights = _weights_in_use(task, options.use_weights)
        jobs.append(
            Job(task, learner, resampling, seed, weights, fallback, nr if is_benchmark else None)
        )
    return jobs


def _tell(run: Run, iterations: list[Iteration]) -> None:
    """Says once what went wrong in any iteration."""
    notices.show_once(notice for each in iterations for notice in each.notices)
    if discarded := sorted({id for each in iterations for id in each.discarded}):
        warnings.warn(
            f"with several jobs each iteration has its own copy of callback.state, so what "
            f"{discarded} wrote there was discarded; use context.data_extra or n_jobs=1",
            stacklevel=4,
        )
    if failed := [number for number, each in enumerate(iterations) if each.failures]:
        first = iterations[failed[0]].failures[0]
        warnings.warn(
            f"{len(failed)} of {len(iterations)} iterations failed and were predicted by the "
            f"fallback; see errors. In {run.describe(failed[0])}: {first.type}: {first.message}",
            stacklevel=4,
        )
    lacking = [each.unseen_classes for each in iterations if each.unseen_classes]
    where = f"in {len(lacking)} of {len(iterations)} iterations the training rows"
    warn_of_unseen_classes(
        list(dict.fromkeys(label for labels in lacking for label in labels)), where
    )


def launch(
    design: Sequence[tuple[Any, Any, Any]], options: Options, is_benchmark: bool
) -> list[ResampleResult]:
    one_of(options.backend, ("auto", "threads"), "backend")
    run = Run(
        _jobs(design, options, is_benchmark), _listed(options.callbacks), options.store_models
    )
    n_jobs = options.n_jobs
    if n_jobs is None:
        helps = (
            not run.callbacks
            and not _core.is_worker()
            and all(job.learner._gains_from_threads(job.task) for job in run.jobs)
        )
        n_jobs = -1 if helps or options.backend == "threads" else 1
    workers = job_count(n_jobs)
    run.is_isolated = workers > 1
    log, started = (
        logger().info if "logging" in sys.modules else lambda *_: None,
        time.perf_counter(),
    )
    log(
        "running %d iterations of %d learners with the seed %d",
        run.count,
        len(run.jobs),
        run.jobs[0].seed,
    )
    iterations = execute(run, workers, options.progress)
    log("finished %d iterations in %.3g s", run.count, time.perf_counter() - started)
    _tell(run, iterations)
    spans = zip(run.jobs, run.firsts, run.firsts[1:], strict=False)
    return [ResampleResult(job, iterations[first:end]) for job, first, end in spans]
