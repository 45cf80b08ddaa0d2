"""What statistics need to know of a result's splits."""

from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.resampling.job import Iteration
from evaluable.splits.instance import groups_of, has_repeats

if TYPE_CHECKING:
    from evaluable.resampling.result import ResampleResult

_OF_SKLEARN = {
    "RepeatedKFold": "repeated_cv",
    "RepeatedStratifiedKFold": "repeated_cv",
    "ShuffleSplit": "subsampling",
    "StratifiedShuffleSplit": "subsampling",
    "GroupShuffleSplit": "subsampling",
    "TimeSeriesSplit": "time_series",
}


def kind_of(result: "ResampleResult") -> str:
    """The key of the resampling that its splits amount to."""
    rule = result.resampling
    kind = _OF_SKLEARN.get(rule.id, "custom") if rule._key == "custom" else rule._key
    if kind in ("subsampling", "repeated_cv") and rule.iters == 1:
        return "holdout"
    if kind != "custom":
        return "cv" if kind == "custom_cv" else kind
    fixed = rule._fixed()
    tested = np.concatenate([fixed.positions(at, True) for at in range(rule.iters)])
    for at in range(rule.iters):
        both = np.concatenate([fixed.positions(at, test) for test in (False, True)])
        if has_repeats(both) or (
            rule.iters > 1 and not np.array_equal(np.sort(both), np.sort(tested))
        ):
            return "custom"
    return "holdout" if rule.iters == 1 else "cv"


def test_over_train(result: "ResampleResult") -> float:
    """The size of a test set over that of a training set."""
    fixed, first = result.resampling._fixed(), result._primary()[:100]
    if kind_of(result) in ("cv", "loo"):
        return 1 / (result.iters - 1)
    if "folds" in fixed.params:
        return float(1 / (fixed.params["folds"] - 1))
    test, train = (
        sum(len(fixed.positions(i.number, side)) for i in first) for side in (True, False)
    )
    return test / train


def repeats_of(result: "ResampleResult") -> list[list[Iteration]]:
    """Runs of iterations in which no row is tested twice."""
    rule, found = result.resampling, dict[int, list[Iteration]]()
    if rule._key not in ("custom", "paired_subsampling"):
        for each in result._primary():
            found.setdefault(rule.repeats(each.number), []).append(each)
        return list(found.values())
    is_single = kind_of(result) in ("subsampling", "paired_subsampling")
    latest, repeat = np.full(result.task._total, -1), 0
    for each in result._primary():
        rows = rule.test_set(each.number)
        repeat += is_single or bool((latest[rows] == repeat).any())
        latest[rows] = repeat
        found.setdefault(repeat, []).append(each)
    return list(found.values())


def groups_at(result: "ResampleResult", row_ids: Any) -> Any:
    """What these rows depend on each other by, or `None` if they do not."""
    task = result.task
    if task._groups is not None:
        return task._groups[row_ids]
    return None if groups_of(task) is None else row_ids
