"""Resamplings: rules for splitting rows into training and test sets."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from evaluable import _core
from evaluable._checks import checked_seed, one_of, whole_number
from evaluable.data import roles, tables
from evaluable.data.task import Rows, Task

_DEFAULTS: dict[str, dict[str, Any]] = {
    "cv": {"folds": 10},
    "repeated_cv": {"folds": 10, "repeats": 10},
    "holdout": {"ratio": 2 / 3},
}


@dataclass(eq=False)
class _Instance:
    """What fixes the splits of some rows. Index arrays are made on demand."""

    scheme: int | float
    repeats: int
    seed: int
    row_ids: Rows
    strata: Rows | None
    groups: Rows | None

    @cached_property
    def splits(self) -> _core.Splits:
        rows = len(self.row_ids)
        return _core.Splits(self.scheme, self.repeats, rows, self.seed, self.strata, self.groups)

    @cached_property
    def ids_are_positions(self) -> bool:
        return np.array_equal(self.row_ids, np.arange(len(self.row_ids)))

    def ids(self, iteration: int, test: bool) -> Rows:
        positions = self.splits.positions(iteration, test)
        return positions if self.ids_are_positions else self.row_ids[positions]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "splits"}


def _groups_of(task: Task) -> Rows | None:
    rows = task.row_ids
    if task._groups is not None:
        return task._groups[rows]
    # A row that is in view twice must not be on both sides.
    is_rising = bool((rows[1:] > rows[:-1]).all())
    return None if is_rising or np.bincount(rows).max() == 1 else rows


def _strata_of_labels(y: Any) -> Rows | None:
    """The classes in `y`, or `None` if it holds quantities."""
    if y is None or (len(getattr(y, "shape", ())) > 1 and y.shape[1] > 1):
        return None
    target = roles.Target(y, "y")
    if target.evident_type == "regr":
        return None
    classes, codes = target.coding
    is_few = len(classes) <= max(roles.FEW_CLASSES, math.isqrt(len(codes)))
    recurs = len(codes) > 0 and np.bincount(codes).min() > 1
    return codes if target.evident_type == "classif" or is_few or recurs else None


class Resampling:
    """A rule for splitting rows, and a scikit-learn splitter. Make one with `rsmp`."""

    def __init__(
        self, key: str, stratify: bool = True, seed: int | None = None, **params: Any
    ) -> None:
        self.id = one_of(key, _DEFAULTS, "resampling")
        for name, value in params.items():
            one_of(name, _DEFAULTS[key], f"parameter of {key}")
            if name != "ratio":
                params[name] = whole_number(value, name, least=2 if name == "folds" else 1)
            elif isinstance(value, Real) and 0 < float(value) < 1:
                params[name] = float(value)
            else:
                raise ValueError(f"ratio must be a number between 0 and 1, not {value!r}")
        self._params = _DEFAULTS[key] | params
        self._stratify = stratify
        self._seed = None if seed is None else checked_seed(seed)
        self._instance: _Instance | None = None
        self._read_only = False

    @property
    def params(self) -> dict[str, Any]:
        """Its folds, repeats or ratio."""
        return dict(self._params)

    @property
    def seed(self) -> int | None:
        """The seed of the fixed splits, or else the one given."""
        return self._seed if self._instance is None else self._instance.seed

    @property
    def random_state(self) -> int | None:
        """The seed under scikit-learn's name, by which a run fixes it inside a search."""
        return self.seed

    @random_state.setter
    def random_state(self, seed: int) -> None:
        self._seed = checked_seed(seed)

    @property
    def iters(self) -> int:
        """The number of iterations. Folds vary faster than repeats."""
        return int(self._params.get("folds", 1) * self._params.get("repeats", 1))

    @property
    def is_instantiated(self) -> bool:
        return self._instance is not None

    def _fix(
        self, row_ids: Rows, strata: Rows | None, groups: Rows | None, seed: int | None
    ) -> _Instance:
        scheme = self._params.get("folds") or self._params["ratio"]
        seed = checked_seed(seed if self._seed is None else self._seed)
        instance = _Instance(scheme, self._params.get("repeats", 1), seed, row_ids, strata, groups)
        instance.splits  # noqa: B018 - refuses an impossible split at once
        return instance

    def _fix_for(self, task: Task, seed: int | None) -> _Instance:
        strata = task._strata if self._stratify else None
        if self._stratify and strata is None and task.task_type == "classif":
            strata = task._target.coding[1]
        rows = task.row_ids
        return self._fix(rows, None if strata is None else strata[rows], _groups_of(task), seed)

    def instantiate(self, task: Task) -> Self:
        """Fixes the splits for the rows that the task has in view."""
        if self._read_only:
            raise AttributeError("the resampling of a run is read-only")
        self._instance = self._fix_for(task, None)
        return self

    def _snapshot(self, task: Task, seed: int) -> Self:
        """The read-only, instantiated copy that a run uses."""
        snapshot, instance = copy.copy(self), self._instance
        snapshot._read_only = True
        if instance is None:
            snapshot._instance = self._fix_for(task, seed)
        elif not np.array_equal(instance.row_ids, task.row_ids):
            raise ValueError("the resampling was instantiated on other rows than the task has")
        elif task._groups is not None and not np.array_equal(
            np.asarray(instance.groups), task._groups[task.row_ids]
        ):
            raise ValueError("the resampling was instantiated without the groups that the task has")
        return snapshot

    def _ids(self, iteration: int, test: bool) -> Rows:
        if self._instance is None:
            raise ValueError("the resampling has no splits yet; call instantiate(task) first")
        return self._instance.ids(whole_number(iteration, "the iteration", 0, self.iters - 1), test)

    def train_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, trains on."""
        return self._ids(iteration, test=False)

    def test_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, tests on."""
        return self._ids(iteration, test=True)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of iterations."""
        return self.iters

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """The training and test positions of each iteration, stratified if `y` holds classes.

        Once instantiated, it gives the fixed splits, as positions among the task's rows.
        """
        rows, instance = tables.row_count(X), self._instance
        keys = None if groups is None else roles.read_keys(groups, "groups")
        if instance is None:
            strata = _strata_of_labels(y) if self._stratify else None
            instance = self._fix(np.arange(rows), strata, keys, None)
        elif rows != len(instance.row_ids):
            raise ValueError(
                f"the resampling was instantiated on {len(instance.row_ids)} rows, not {rows}"
            )
        elif keys is not None and instance.groups is None:
            raise ValueError("the resampling was instantiated without groups")
        splits = instance.splits
        return ((splits.positions(i, False), splits.positions(i, True)) for i in range(self.iters))

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's routing for `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def __repr__(self) -> str:
        shown = self._params | ({} if self._stratify else {"stratify": False})
        shown |= {} if self.seed is None else {"seed": self.seed}
        return f"rsmp({self.id!r}, {', '.join(f'{key}={value!r}' for key, value in shown.items())})"


def rsmp(key: str, *, stratify: bool = True, seed: int | None = None, **params: Any) -> Resampling:
    """A resampling: "cv" (`folds=10`), "repeated_cv" (`folds=10, repeats=10`) or "holdout"
    (`ratio=2/3`, the share that is trained on).

    Args:
        key: Which of these.
        stratify: Balance the task's strata, or else its classes, over the splits.
        seed: Fixes the splits, on every platform and in every release. By default, the run's seed.
        **params: As listed above.
    """
    return Resampling(key, stratify, seed, **params)


class Partition(NamedTuple):
    """The row ids of a training set and a test set."""

    train: Rows
    test: Rows


def partition(
    task: Task, ratio: float = 0.67, seed: int | None = None, *, stratify: bool = True
) -> Partition:
    """Splits a task once, with `ratio` of its rows for training, by strata and groups."""
    holdout = rsmp("holdout", ratio=ratio, stratify=stratify, seed=seed).instantiate(task)
    return Partition(holdout.train_set(0), holdout.test_set(0))
