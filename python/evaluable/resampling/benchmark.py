"""Runs several learners on several tasks, as one flat list of iterations."""

import copy
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, Literal, NamedTuple

from evaluable.data.task import Task, dataset_of
from evaluable.learners.learner import Learner, as_learner
from evaluable.metrics.measure import Metric, as_measures
from evaluable.resampling.benchmark_result import BenchmarkResult
from evaluable.resampling.launch import Callbacks, Options, launch
from evaluable.resampling.param_values import ParamValues, with_settings
from evaluable.resampling.resample_result import ResampleResult
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike


class Entry(NamedTuple):
    """One row of a design."""

    task: Task
    learner: Learner
    resampling: Resampling

    def __repr__(self) -> str:
        ids = f"task={self.task.id!r}, learner={self.learner.id!r}"
        return f"Entry({ids}, resampling={self.resampling!r})"


def _with_ids(
    given: Any, make_copy: Callable[[Any], Any], *, is_one: bool, number_repeats: bool
) -> list[Any]:
    """Copies one item, a list or a dict of items, and gives each copy a unique id.

    A repeated id gets a number if `number_repeats`. Otherwise it raises `ValueError`.
    """
    if is_one:
        originals = [given]
    elif isinstance(given, Mapping):
        originals = list(given.values())
    else:
        originals = list(given)
    items = [make_copy(original) for original in originals]
    ids = list(map(str, given)) if isinstance(given, Mapping) else [item.id for item in items]
    for index, (item, id) in enumerate(zip(items, ids, strict=True)):
        if ids.count(id) == 1:
            item.id = id
        elif number_repeats:
            item.id = f"{id}_{ids[:index].count(id)}"
        else:
            raise ValueError(f"two learners are both called {id!r}; name them with a dict")
    return items


def _is_one_resampling(given: Any) -> bool:
    """Returns whether `given` is one resampling. A list of (train, test) pairs counts as one."""
    if isinstance(given, list | tuple):
        first = given[0] if given else None
        # A pair that starts with a tuple is a list of two splits, and not one (train, test).
        return (
            isinstance(first, list | tuple) and len(first) == 2 and not isinstance(first[0], tuple)
        )
    return not isinstance(given, Mapping)


def benchmark_grid(
    tasks: Any,
    learners: Any,
    resamplings: Any,
    param_values: ParamValues | None = None,
    paired: bool = False,
) -> list[Entry]:
    """Lists every combination of tasks, learners and resamplings, as a design for `benchmark`.

    All learners of a task and resampling will see the same splits. Each of the first three
    arguments is one item, a list, or a dict whose keys become the ids.

    Args:
        tasks: The tasks.
        learners: Learners from `lrn`, or scikit-learn style estimators.
        resamplings: The resamplings, in any form that `resample` takes.
        param_values: Parameter settings to try, as a `ParameterGrid`, a `ParameterSampler` or a
            list of dicts. With several learners, give each its own, in a list or in a dict by id.
            Each setting gets its own result, and each parameter a column in tables of scores.
        paired: Whether to use the first resampling only for the first task, and so on.

    Returns:
        A list of `(task, learner, resampling)`, ordered by task, then learner, then resampling.

    Raises:
        TypeError: A setting in `param_values` is not a dict.
        ValueError: Two learners have the same id, `param_values` does not match the learners, or
            `paired` is set and the numbers of tasks and resamplings differ.

    Example:
        >>> import evaluable as ev
        >>> depths = [{"maxdepth": 1}, {"maxdepth": 3}]
        >>> design = ev.benchmark_grid(ev.tsk("iris"), {"tree": ev.lrn("classif.rpart")}, 5, depths)
        >>> [row.learner.id for row in design]
        ['tree(maxdepth=1)', 'tree(maxdepth=3)']
    """
    task_list = _with_ids(
        tasks,
        lambda task: Task(dataset_of(task)),
        is_one=not isinstance(tasks, Iterable),
        number_repeats=True,
    )
    resampling_list = _with_ids(
        resamplings,
        lambda resampling: copy.copy(as_resampling(resampling)),
        is_one=_is_one_resampling(resamplings),
        number_repeats=True,
    )
    learner_list = _with_ids(
        learners,
        as_learner,
        is_one=isinstance(learners, Learner) or hasattr(learners, "fit"),
        number_repeats=False,
    )
    if param_values is not None:
        learner_list = with_settings(learner_list, param_values)
    if not paired:
        return [Entry(*row) for row in product(task_list, learner_list, resampling_list)]
    if len(task_list) != len(resampling_list):
        raise ValueError(f"paired needs a resampling for each of the {len(task_list)} tasks")
    return [
        Entry(task, learner, resampling)
        for task, resampling in zip(task_list, resampling_list, strict=True)
        for learner in learner_list
    ]


def benchmark(
    design: Iterable[tuple[Any, Any, Any]],
    callbacks: Callbacks = None,
    *,
    race: Metric | Literal[False] | None = None,
    seed: int | None = None,
    store_models: bool = False,
    n_jobs: int | None = None,
    backend: Any = "auto",
    fallback: Any = None,
    timeout: float | None = None,
    store: PathLike | None = None,
    progress: bool | None = None,
    use_weights: str = "both",
    predict_sets: str | Iterable[str] | None = None,
    share: bool = True,
) -> BenchmarkResult:
    """Resamples every (task, learner, resampling) of a design.

    The arguments from `seed` on are described in more detail under `resample`.

    Args:
        design: The combinations to run, usually from `benchmark_grid`.
        callbacks: One callback or several, which run in every iteration.
        race: A metric to race by. The learners of each task and resampling then run one fold at a
            time, and those that are clearly behind are dropped. A dropped learner keeps its folds
            in `score`, but has NaN in `aggregate`, `ranks` and `ci`.
        seed: Fixes the splits and the learners' random numbers. `None` draws a seed.
        store_models: Whether to keep the fitted models.
        n_jobs: The number of workers, or -1 for one on each core.
        backend: "auto", "threads", "processes", a `concurrent.futures.Executor` or a Dask client.
        fallback: A learner that predicts when another fails, or `True` for the featureless one.
        timeout: The seconds after which an iteration is stopped and counts as an error.
        store: A folder that keeps each finished iteration, so that a run can resume.
        progress: Whether to show a progress bar.
        use_weights: Where the tasks' weights apply: "both", "fit" or "score".
        predict_sets: Overrides the learners' sets: any of "train", "test" and "internal_valid".
        share: Whether work that several fits have in common is done only once.

    Returns:
        A result for each row of the design, in order.

    Raises:
        ValueError: The design is empty, the splits leak, a learner cannot take its task's weights
            or groups, or `race` has no direction or does not suit the splits.
        Exception: Whatever a learner or callback raises, with a note of the iteration and stage.

    Example:
        >>> import evaluable as ev
        >>> learners = [ev.lrn("classif.rpart"), ev.lrn("classif.featureless")]
        >>> design = ev.benchmark_grid(ev.tsk("iris"), learners, ev.rsmp("cv", folds=5))
        >>> ev.benchmark(design, race="accuracy", seed=1).aggregate()["iters"].tolist()
        [5, 1]
    """
    rows = list(design)
    if not rows or not all(isinstance(row, tuple | list) and len(row) == 3 for row in rows):
        raise ValueError(
            "a design is a list of one or more (task, learner, resampling); see benchmark_grid"
        )
    options = Options(
        callbacks,
        seed,
        store_models,
        n_jobs,
        backend,
        fallback,
        timeout,
        store,
        progress,
        use_weights,
        predict_sets,
        share,
    )
    if race is True:  # type: ignore[comparison-overlap]
        raise ValueError('race= names the metric to race by, as in race="log_loss"')
    race_measure = None if race is None or race is False else as_measures([race])[0]
    tables = launch(rows, options, is_benchmark=True, race=race_measure)
    return BenchmarkResult(map(ResampleResult, tables))
