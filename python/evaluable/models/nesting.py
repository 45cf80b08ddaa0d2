"""Brings a task's groups, strata and times to the splits inside an estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from evaluable._core import derive_seed
from evaluable.data.task import Task
from evaluable.models.inspection import is_pipeline, sklearn_name
from evaluable.splits.foreign import as_resampling, takes_groups
from evaluable.splits.instance import groups_of
from evaluable.splits.resampling import Resampling


def _on_training_rows(estimator: Any) -> Iterator[Any]:
    """The parts with a `cv` that are fitted to exactly the rows that the whole is."""
    name = sklearn_name(estimator)
    if name == "TargetEncoder":
        return
    if hasattr(estimator, "cv"):
        yield estimator
    elif is_pipeline(estimator):
        for _, step in estimator.steps:
            if hasattr(step, "fit_resample"):
                return
            yield from _on_training_rows(step)
    elif name == "TransformedTargetRegressor":
        yield from _on_training_rows(estimator.regressor)
    elif name in ("ColumnTransformer", "FeatureUnion", "VotingClassifier", "VotingRegressor"):
        holder = next(
            key
            for key in ("transformers", "transformer_list", "estimators")
            if hasattr(estimator, key)
        )
        for entry in getattr(estimator, holder):
            yield from _on_training_rows(entry[1])


def _rule(part: Any, task: Task, has_groups: bool) -> Resampling | None:
    """The splits to use in place of the part's own, if the task has something to tell them."""
    cv = part.cv
    if isinstance(cv, Resampling):
        return None if cv.is_instantiated or cv._given else cv
    if hasattr(cv, "get_n_splits"):
        is_timed = type(cv).__name__ == "TimeSeriesSplit" and task._times is not None
        return as_resampling(cv) if is_timed or (has_groups and takes_groups(cv)) else None
    # To ridge regression, `None` means its closed form.
    is_default = cv is None and "Ridge" not in type(part).__name__
    if has_groups and (is_default or isinstance(cv, Integral)):
        return Resampling("cv", folds=5 if cv is None else cv)
    return None


@contextmanager
def inner_splits(model: Any, task: Task, seed: int) -> Iterator[None]:
    """While it lasts, the model's `cv` are lists of splits of the rows that `task` has in view."""
    has_groups, replaced = groups_of(task) is not None, []
    try:
        for place, part in enumerate(_on_training_rows(model)):
            if rule := _rule(part, task, has_groups):
                fixed = rule._fix_for(task, derive_seed(seed, ~place % 2**64))
                replaced.append((part, part.cv))
                part.cv = [
                    (fixed.positions(i, False), fixed.positions(i, True))
                    for i in range(fixed.iters)
                ]
        yield
    finally:
        for part, cv in replaced:
            part.cv = cv
