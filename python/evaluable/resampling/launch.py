"""What `resample` and `benchmark` share: from their arguments to their results."""

import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._checks import checked_seed, one_of
from evaluable._progress import logger
from evaluable.data.task import Task
from evaluable.execution import notices
from evaluable.execution.execute import Placement, execute
from evaluable.metrics.measure import checked_predict_sets
from evaluable.models.learner import Learner, as_learner, warn_of_unseen_classes
from evaluable.models.registry import lrn
from evaluable.resampling.callbacks import CallbackResample
from evaluable.resampling.job import Iteration, Job
from evaluable.resampling.result import ResampleResult
from evaluable.resampling.run import Run
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

Callbacks = CallbackResample | Iterable[CallbackResample] | None


class Options(NamedTuple):
    """As `resample` describes them."""

    callbacks: Callbacks
    seed: int | None
    store_models: bool
    n_jobs: int | None
    backend: Any
    fallback: Any
    timeout: float | None
    store: PathLike | None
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
            "with several jobs or a store each iteration has its own copy of callback.state, so "
            f"what {discarded} wrote there was discarded; use context.data_extra",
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
    placement, store = Placement(options.n_jobs, options.backend, options.timeout), None
    if options.store is not None:
        from evaluable.resampling.store import Store

        store = Store(options.store, placement.timeout)
        options = options._replace(seed=store.seed() if options.seed is None else options.seed)
    run = Run(
        _jobs(design, options, is_benchmark), _listed(options.callbacks), options.store_models
    )
    # What one iteration wrote for the next would be missing when a run resumes.
    run.is_isolated = run.is_stored = store is not None
    is_built_in = not (run.callbacks or run.traits.uses_generators)
    if (
        options.n_jobs is None
        and placement.backend == "auto"
        and is_built_in
        and run.traits.gains_from_threads
        and not _core.is_worker()
    ):
        placement = Placement(None, "threads")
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
    with store.serving(run) if store else nullcontext(()) as stored:
        iterations = execute(run, placement, options.progress, *stored)
    log("finished %d iterations in %.3g s", run.count, time.perf_counter() - started)
    _tell(run, iterations)
    spans = zip(run.jobs, run.firsts, run.firsts[1:], strict=False)
    return [ResampleResult(job, iterations[first:end]) for job, first, end in spans]
