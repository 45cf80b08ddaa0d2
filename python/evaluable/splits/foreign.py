"""A scikit-learn splitter, or a list of index pairs, as a `Resampling`."""

import copy
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from evaluable._checks import checked_seed
from evaluable._core import derive_seed
from evaluable.data.task import Task
from evaluable.splits.instance import Instance, checked_sets, groups_of
from evaluable.splits.resampling import Resampling


def takes_groups(splitter: Any) -> bool:
    """Of scikit-learn's own splitters, only some do."""
    kind = type(splitter)
    return not kind.__module__.startswith("sklearn.") or "Group" in kind.__name__


def is_leave_one_out(splitter: Any) -> bool:
    return type(splitter).__name__ == "LeaveOneOut" and not takes_groups(splitter)


class _Foreign(Resampling):
    """Its index arrays are kept, since it can only give them in turn."""

    def __init__(self, source: Any) -> None:
        super().__init__("custom")
        self._is_splitter = hasattr(source, "split")
        self._source: Any = source if self._is_splitter else list(source)
        self.id = type(source).__name__ if self._is_splitter else "custom"

    def _fix_for(self, task: Task, seed: int | None) -> Instance:
        seed, groups, rows = checked_seed(seed), groups_of(task), task.row_ids
        sets = (
            self._split(task, groups, seed)
            if self._is_splitter
            else checked_sets(self._source, len(rows))
        )
        fixed = Instance("custom", {}, seed, rows, groups=groups, sets=sets)
        if groups is not None and fixed.splits_a_group(groups):
            if self._is_splitter:
                raise ValueError(
                    f"{self.id} puts rows of one group on both sides; use rsmp(), or a splitter "
                    "for groups"
                )
            warnings.warn("these splits put rows of one group on both sides", stacklevel=5)
        return fixed

    def _split(self, task: Task, groups: Any, seed: int) -> Any:
        splitter, rows = copy.deepcopy(self._source), task.row_ids
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = derive_seed(seed, 0)
        order = np.arange(len(rows))
        if task._times is not None and self.id == "TimeSeriesSplit":
            order = np.argsort(task._times[rows], kind="stable")
        given = {"groups": groups[order]} if groups is not None and takes_groups(splitter) else {}
        is_sklearn = type(splitter).__module__.startswith("sklearn.")
        features = order if is_sklearn else task._features(rows[order])
        sets = checked_sets(
            splitter.split(features, task._target.values[rows[order]], **given), len(rows)
        )
        return [(order[train], order[test]) for train, test in sets]

    def __repr__(self) -> str:
        return repr(self._source) if self._is_splitter else f"<{len(self._source)} given splits>"


def as_resampling(source: Any) -> Resampling:
    if isinstance(source, Resampling):
        return source
    if is_leave_one_out(source):
        return Resampling("loo")
    if isinstance(source, str | type) or not (
        hasattr(source, "split") or isinstance(source, Iterable)
    ):
        raise TypeError(
            "expected a Resampling from rsmp, a scikit-learn splitter or a list of (train, test) "
            f"positions, not {source!r}"
        )
    return _Foreign(source)
