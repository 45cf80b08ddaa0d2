"""Several learners on several tasks, as one flat list of iterations."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from evaluable._checks import one_of
from evaluable.data.task import Task, dataset_of
from evaluable.learners.learner import Learner, as_learner
from evaluable.resampling.launch import Callbacks, Options, launch
from evaluable.resampling.results import BenchmarkResult, ResampleResult
from evaluable.splits.foreign import as_resampling
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

Settings = Sequence[Mapping[str, Any]] | Mapping[str, Any]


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


def _with_settings(learner: Learner, settings: Settings) -> list[Learner]:
    variants = []
    for setting in [settings] if isinstance(settings, Mapping) else settings or [{}]:
        variant = learner.clone()
        if setting:
            variant.set_params(**setting)
            variant.id += f"({', '.join(f'{k}={v!r}' for k, v in setting.items())})"
        variants.append(variant)
    return variants


def benchmark_grid(
    tasks: Any,
    learners: Any,
    resamplings: Any,
    param_values: Sequence[Settings] | Mapping[str, Settings] | None = None,
    paired: bool = False,
) -> list[Entry]:
    """Every combination, by task, then learner, then resampling. All learners see the same splits.

    Args:
        tasks: One, a list, or a dict whose keys are their ids; and so for the next two.
        learners: Learners or estimators.
        resamplings: Anything that `resample` takes.
        param_values: A list of settings for each learner, in their order or by id. Each setting is
            a dict of parameters, and has a result of its own.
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
    if isinstance(param_values, Mapping):
        known = [learner.id for learner in models]
        by_id = {one_of(id, known, "learner"): each for id, each in param_values.items()}
        param_values = [by_id.get(id, ()) for id in known]
    if param_values is not None:
        if len(param_values) != len(models):
            raise ValueError(
                f"param_values needs a list of settings for each of the {len(models)} learners"
            )
        models = [
            v for pair in zip(models, param_values, strict=True) for v in _with_settings(*pair)
        ]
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

    The other arguments are those of `resample`.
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
    return BenchmarkResult(map(ResampleResult, launch(rows, options, is_benchmark=True)))
