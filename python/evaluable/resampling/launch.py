"""The code that `resample` and `benchmark` share: turns their arguments into result tables."""

import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, NamedTuple

from evaluable._checks import checked_seed, one_of
from evaluable._progress import logger
from evaluable.data.dataset import Dataset
from evaluable.data.task import ReadOnlyTask, dataset_of
from evaluable.execution import recording
from evaluable.execution.placement import Request
from evaluable.learners.learner import Learner, as_learner
from evaluable.learners.registry import lrn
from evaluable.metrics.measure import Measure, checked_predict_sets
from evaluable.metrics.undefined import warn_undefined
from evaluable.models.fitted import warn_of_unseen_classes
from evaluable.results.race_schedule import RaceSchedule
from evaluable.results.table import ResultTable
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling, for_run
from evaluable.storage.files import PathLike
from evaluable.trials.callbacks import CallbackResample
from evaluable.trials.job import Job
from evaluable.trials.rounds import run_study
from evaluable.trials.store import Store, StoredStudy
from evaluable.trials.study import Study

type Callbacks = CallbackResample | Iterable[CallbackResample] | None
type Design = Sequence[tuple[Any, Any, Any]]


class Options(NamedTuple):
    """The keyword arguments of `resample` and `benchmark`, which `resample` describes."""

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
    share: bool


def _checked_callbacks(callbacks: Callbacks) -> list[CallbackResample]:
    if callbacks is None:
        return []
    listed = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in listed:
        if not isinstance(callback, CallbackResample):
            raise TypeError(
                f"a callback must come from callback_resample() or clbk(), but got {callback!r}"
            )
    return listed


def _weights_in_use(data: Dataset, wanted: str) -> str:
    """Returns where weights apply, given the weights that the task has and `use_weights`."""
    in_fit = data.roles.weights_learner is not None and wanted != "score"
    in_score = data.roles.weights_measure is not None and wanted != "fit"
    if in_fit:
        return "both" if in_score else "fit"
    return "score" if in_score else "none"


def _task_for(data: Dataset, learners: list[Learner], resampling: Resampling) -> ReadOnlyTask:
    """Returns the task that these learners share, without the column that names the folds."""
    task_types = {learner.task_type for learner in learners} - {None}
    if len(task_types) > 1:
        raise ValueError(f"the learners of {data.id!r} mix classification and regression")
    columns = data.columns
    if resampling.fold_column is not None and resampling.fold_column in data.feature_names:
        columns = [name for name in data.feature_names if name != resampling.fold_column]
    # The copy also drops the cached features, so this run reads the user's table as it is now.
    return ReadOnlyTask(replace(data, columns=columns).as_type(next(iter(task_types), None)))


def _fallback_for(data: Dataset, fallback: Any) -> Learner | None:
    if fallback is None or fallback is False:
        return None
    learner = as_learner(lrn(f"{data.task_type}.featureless") if fallback is True else fallback)
    data.as_type(learner.task_type)  # Raises if the fallback is for the other task type.
    return learner


def _jobs(design: Design, options: Options, seed: int, is_benchmark: bool) -> list[Job]:
    """Returns a job for each row of the design."""
    one_of(options.use_weights, ("both", "fit", "score"), "use_weights")
    learners = [as_learner(learner) for _, learner, _ in design]
    learners_by_task: dict[int, list[Learner]] = {}
    for (task, _, _), learner in zip(design, learners, strict=True):
        learners_by_task.setdefault(id(task), []).append(learner)
    # The learners of one task and resampling share its splits.
    shared: dict[tuple[int, int], tuple[ReadOnlyTask, Resampling]] = {}
    jobs = []
    for position, (given_task, _, given_resampling) in enumerate(design):
        key = (id(given_task), id(given_resampling))
        if key not in shared:
            data = dataset_of(given_task)
            resampling = as_resampling(given_resampling)
            task = _task_for(data, learners_by_task[id(given_task)], resampling)
            shared[key] = task, for_run(resampling, task.dataset, seed)
        task, resampling = shared[key]
        learner = learners[position]
        sets = learner.predict_sets if options.predict_sets is None else options.predict_sets
        learner.predict_sets = checked_predict_sets(sets)
        job = Job(
            task,
            learner,
            resampling,
            seed,
            use_weights=_weights_in_use(task.dataset, options.use_weights),
            fallback=_fallback_for(task.dataset, options.fallback),
            position=position if is_benchmark else None,
        )
        jobs.append(job)
    return jobs


def _warn_of_problems(tables: list[ResultTable]) -> None:
    """Gives one warning for each kind of problem, however many iterations had it."""
    iterations = [each for table in tables for each in table.iterations]
    recording.show_once(warning for each in iterations for warning in each.warnings)
    if discarded := sorted({id for each in iterations for id in each.discarded}):
        warnings.warn(
            "with several jobs or a store each iteration has its own copy of callback.state, so "
            f"what {discarded} wrote there was discarded; use context.data_extra",
            stacklevel=4,
        )
    failed = [(table.job, each) for table in tables for each in table.iterations if each.failures]
    if failed:
        job, first = failed[0]
        warnings.warn(
            f"{len(failed)} of {len(iterations)} iterations failed and were predicted by the "
            f"fallback; see errors. In {job.describe(first.number)}: {first.failures[0].type}: "
            f"{first.failures[0].message}",
            stacklevel=4,
        )
    lacking = [each.unseen_classes for each in iterations if each.unseen_classes]
    labels = list(dict.fromkeys(label for unseen in lacking for label in unseen))
    where = f"in {len(lacking)} of {len(iterations)} iterations the training rows"
    warn_of_unseen_classes(labels, where)


def _obstacle_to_sharing(share: bool, request: Request) -> str:
    """Returns why no job of the run may share work, or "" if they may."""
    if not one_of(share, (True, False), "share"):
        return "share=False"
    return "" if request.timeout is None else "timeout= limits each fit on its own"


def launch(
    design: Design, options: Options, is_benchmark: bool, race: Measure | None = None
) -> list[ResultTable]:
    """Runs each (task, learner, resampling) of a design, and returns a table for each."""
    request = Request(options.n_jobs, options.backend, options.timeout)
    store = None if options.store is None else Store(options.store)
    seed = store.seed if store and options.seed is None else checked_seed(options.seed)
    if isinstance(options.predict_sets, Iterable) and not isinstance(options.predict_sets, str):
        # Every job reads it, and it may be a generator.
        options = options._replace(predict_sets=list(options.predict_sets))
    jobs = _jobs(design, options, seed, is_benchmark)
    schedule = None
    if race is not None:
        schedule = RaceSchedule(jobs, [id(task) for task, _, _ in design], race)
    # With a store, what one iteration wrote for the next would be missing when a run resumes.
    copies_callbacks = store is not None or not request.is_one_job_here
    obstacle = _obstacle_to_sharing(options.share, request)
    callbacks = _checked_callbacks(options.callbacks)
    study = Study(jobs, callbacks, options.store_models, copies_callbacks, obstacle)
    planned = sum(job.resampling.iters for job in jobs)
    started = time.perf_counter()
    logger().info("running %d iterations of %d learners with the seed %d", planned, len(jobs), seed)
    with ExitStack() as stack:
        stored = None
        if store is not None:
            stored = stack.enter_context(closing(StoredStudy(store, study, request.timeout)))
        iterations = run_study(study, request, stored, options.progress, schedule)
    finished = sum(map(len, iterations))
    logger().info("finished %d iterations in %.3g s", finished, time.perf_counter() - started)
    dropped = schedule.dropped if schedule else {}
    tables = [
        ResultTable(job, iterations[position], dropped.get(position))
        for position, job in enumerate(jobs)
    ]
    if schedule:
        warn_undefined(schedule.undefined, stacklevel=4)
    _warn_of_problems(tables)
    return tables
