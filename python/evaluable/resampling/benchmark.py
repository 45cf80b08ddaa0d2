"""Several learners on several tasks, as one flat list of iterations."""

import copy
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, Literal, NamedTuple

from evaluable.data.task import Task, dataset_of
from evaluable.learners.learner import Learner, as_learner
from evaluable.metrics.measure import Metric, as_measures
from evaluable.resampling.benchmark_result import BenchmarkResult
from evaluable.resampling.launch import Callbacks, Options, launch
from evaluable.resampling.resample_result import ResampleResult
from evaluable.resampling.settings import ParamValues, with_settings
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike


class Entry(NamedTuple):
    """One row of a design."""

    task: Task
    learner: Learner
    resampling: Resampling


def _named(given: Any, own: Any, is_one: bool, number_repeats: bool) -> list[Any]:
    """Copies with distinct ids, from one, a list, or a dict whose keys are the ids."""
    items = list(
        map(own, [given] if is_one else given.values() if isinstance(given, Mapping) else given)
    )
    ids = list(map(str, given)) if isinstance(given, Mapping) else [item.id for item in items]
    for at, (item, id) in enumerate(zip(items, ids, strict=True)):
        if ids.count(id) > 1 and not number_repeats:
            raise ValueError(f"two learners are both called {id!r}; name them with a dict")
        item.id = f"{id}_{ids[:at].count(id)}" if ids.count(id) > 1 else id
    return items


def _is_one_resampling(given: Any) -> bool:
    """A list of index pairs is one."""
    if isinstance(given, list | tuple):
        first = given[0] if given else None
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
    """Every combination, by task, then learner, then resampling. All learners see the same splits.

    Args:
        tasks: One, a list, or a dict whose keys are their ids; and so for the next two.
        learners: Learners or estimators.
        resamplings: Anything that `resample` takes.
        param_values: The settings of each learner, in their order or by id, or those of the only
            one. They are a `ParameterGrid`, a `ParameterSampler` or a list of dicts of parameters.
            Each setting has a result of its own, and each parameter a column in tables of scores.
        paired: Use the first resampling for the first task alone, and so on.
    """
    every_task = _named(
        tasks, lambda task: Task(dataset_of(task)), not isinstance(tasks, Iterable), True
    )
    rules = _named(
        resamplings,
        lambda each: copy.copy(as_resampling(each)),
        _is_one_resampling(resamplings),
        True,
    )
    is_one = isinstance(learners, Learner) or hasattr(learners, "fit")
    models = _named(learners, as_learner, is_one, False)
    if param_values is not None:
        models = with_settings(models, param_values)
    if not paired:
        return [Entry(*row) for row in product(every_task, models, rules)]
    if len(every_task) != len(rules):
        raise ValueError(f"paired needs a resampling for each of the {len(every_task)} tasks")
    return [
        Entry(task, model, rule)
        for task, rule in zip(every_task, rules, strict=True)
        for model in models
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
    """Resamples each (task, learner, resampling) of a design, such as one from `benchmark_grid`.

    With a metric as `race`, the learners of each task and resampling run one fold at a time, and
    those that are clearly behind by it are dropped. They keep their folds in `score`, but have NaN
    in `aggregate`, `ranks` and `ci`. The other arguments are those of `resample`.

    Returns:
        A result for each row of the design, in order.

    Raises:
        ValueError: The design is empty, or `race` has no direction or does not suit the splits.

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
    measure = None if race is None or race is False else as_measures([race])[0]
    tables = launch(rows, options, is_benchmark=True, race=measure)
    return BenchmarkResult(map(ResampleResult, tables))
