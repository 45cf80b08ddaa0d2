"""`Resampling`: a rule for splitting rows, which is fixed for a task by instantiating it."""

import copy
import warnings
from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np

from evaluable._checks import checked_seed, one_of, whole_number
from evaluable.data import roles, tables
from evaluable.data.task import Rows, Task
from evaluable.splits.instance import Instance, checked_sets, groups_of, strata_of_labels

_DEFAULTS: dict[str, dict[str, Any]] = {
    "cv": {"folds": 10},
    "repeated_cv": {"folds": 10, "repeats": 10},
    "holdout": {"ratio": 2 / 3},
    "subsampling": {"repeats": 30, "ratio": 2 / 3},
    "bootstrap": {"repeats": 30, "ratio": 1.0},
    "ncv": {"folds": 5, "repeats": 10},
    "paired_subsampling": {"repeats_in": 15, "repeats_out": 10, "ratio": 0.9},
    "loo": {},
    "insample": {},
    "time_series": {"folds": 5, "test_size": None, "gap": 0, "window": None},
    "custom": {},
    "custom_cv": {},
}
# What the custom kinds take, in `rsmp` or in `instantiate`.
_GIVEN = {"custom": ("train_sets", "test_sets"), "custom_cv": ("f", "col")}
_STRATIFIED = {
    "cv",
    "repeated_cv",
    "holdout",
    "subsampling",
    "bootstrap",
    "ncv",
    "paired_subsampling",
}


def _checked(key: str, name: str, value: Any) -> Any:
    if value is None and _DEFAULTS[key][name] is None:
        return None
    if name != "ratio":
        least = {"gap": 0, "folds": {"time_series": 1, "ncv": 3}.get(key, 2)}.get(name, 1)
        return whole_number(value, name, least)
    if isinstance(value, Real) and (0 < float(value) < 1 or (key == "bootstrap" and value == 1)):
        return float(value)
    raise ValueError(f"ratio must be a number between 0 and 1, not {value!r}")


class Resampling:
    """A rule for splitting rows, and a scikit-learn splitter. Make one with `rsmp`."""

    def __init__(
        self, key: str, stratify: bool | str = True, seed: int | None = None, **params: Any
    ) -> None:
        self.id = self._key = one_of(key, _DEFAULTS, "resampling")
        self._given = {name: params.pop(name) for name in _GIVEN.get(key, ()) if name in params}
        for name in params:
            one_of(
                name,
                [*_DEFAULTS[key], *_GIVEN.get(key, ()), "seed", "stratify"],
                f"parameter of {key}",
            )
        self._params = _DEFAULTS[key] | {name: _checked(key, name, v) for name, v in params.items()}
        self._stratify = one_of(stratify, (True, False, "quantile"), "stratify")
        self._seed = None if seed is None else checked_seed(seed)
        self._instance: Instance | None = None
        self._read_only = False

    @property
    def params(self) -> dict[str, Any]:
        """Its folds, repeats, ratio and the like."""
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
        if self._instance is not None or self._key in ("loo", *_GIVEN):
            return self._fixed().iters
        params = self._params
        if self._key == "paired_subsampling":
            return int(params["repeats_in"] * (1 + 2 * params["repeats_out"]))
        return int(params.get("folds", 1) ** (1 + (self._key == "ncv")) * params.get("repeats", 1))

    @property
    def is_instantiated(self) -> bool:
        return self._instance is not None

    def folds(self, iteration: int) -> int:
        """The place of an iteration within its repeat."""
        return self._number(iteration) % (self.iters // int(self._params.get("repeats", 1)))

    def repeats(self, iteration: int) -> int:
        """The repeat of an iteration."""
        return self._number(iteration) // (self.iters // int(self._params.get("repeats", 1)))

    def instantiate(
        self,
        task: Task,
        train_sets: Any = None,
        test_sets: Any = None,
        *,
        f: Any = None,
        col: Any = None,
    ) -> Self:
        """Fixes the splits for the rows that the task has in view.

        Args:
            task: The data.
            train_sets: For "custom": a list of row ids for each iteration.
            test_sets: The same for the test sets.
            f: For "custom_cv": each row's fold. A row with a missing label is in no set.
            col: In place of `f`, the column that holds it. A run leaves it out of the features.
        """
        if self._read_only:
            raise AttributeError("the resampling of a run is read-only")
        every = {"train_sets": train_sets, "test_sets": test_sets, "f": f, "col": col}
        if given := {name: value for name, value in every.items() if value is not None}:
            if foreign := sorted(given.keys() - _GIVEN.get(self._key, ())):
                raise ValueError(f"{self.id} takes no {foreign[0]}")
            self._given = given
        self._instance = self._fix_for(task, None)
        return self

    def train_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, trains on."""
        return self._fixed().ids(self._number(iteration), test=False)

    def test_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, tests on."""
        return self._fixed().ids(self._number(iteration), test=True)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of iterations."""
        if self._instance is None and self._key in ("loo", *_GIVEN) and X is not None:
            return self._fix_for_data(X, y, groups).iters
        if self._instance is None and "train_sets" in self._given:
            return len(self._given["train_sets"])
        if self._instance is None and "f" in self._given:
            return int(roles.read_levels(self._given["f"]).max(initial=-1)) + 1
        return self.iters

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """The training and test positions of each iteration, stratified if `y` holds classes.

        For "time_series", `groups` are the times. Once instantiated, it gives the fixed splits, as
        positions among the task's rows.
        """
        fixed = self._fix_for_data(X, y, groups)
        return ((fixed.positions(i, False), fixed.positions(i, True)) for i in range(fixed.iters))

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's routing for `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def _is_primary(self, iteration: int) -> bool:
        """Whether an iteration estimates the score, as opposed to only its variance."""
        if self._key == "ncv":
            return bool(iteration % self._params["folds"] ** 2 < self._params["folds"])
        return bool(iteration < self._params.get("repeats_in", iteration + 1))

    def _fixed(self) -> Instance:
        if self._instance is None:
            raise ValueError("the resampling has no splits yet; call instantiate(task) first")
        return self._instance

    def _number(self, iteration: int) -> int:
        return whole_number(iteration, "the iteration", 0, self.iters - 1)

    def _strata(self, y: Any, classes: Any) -> Rows | None:
        """`classes` is a function that gives the usual strata."""
        if not self._stratify or self._key not in _STRATIFIED:
            return None
        if self._stratify != "quantile":
            return classes()  # type: ignore[no-any-return]
        if y is None:
            raise ValueError("stratify='quantile' needs y")
        return roles.quantile_bins(roles.read_numbers(y, "a target that is stratified by quantile"))

    def _fix(
        self,
        table: Any,
        row_ids: Rows,
        seed: int | None,
        strata: Rows | None,
        groups: Rows | None,
        times: Rows | None,
    ) -> Instance:
        seed = checked_seed(seed if self._seed is None else self._seed)
        if self._key not in _GIVEN:
            times = times if self._key == "time_series" else None
            return Instance(self._key, self._params, seed, row_ids, strata, groups, times)
        if self._key == "custom":
            fixed = Instance(self._key, {}, seed, row_ids, groups=groups, sets=self._sets(row_ids))
        else:
            fixed = Instance(
                self._key, {}, seed, row_ids, groups=groups, keys=self._folds(table, row_ids)
            )
        if groups is not None and fixed.splits_a_group(groups):
            warnings.warn("these splits put rows of one group on both sides", stacklevel=4)
        return fixed

    def _sets(self, row_ids: Rows) -> list[tuple[Rows, Rows]]:
        train, test = (list(self._given.get(name, ())) for name in _GIVEN["custom"])
        if len(train) != len(test) or not train:
            raise ValueError("custom needs train_sets and test_sets, as many of each")
        place = np.full(row_ids.max(initial=0) + 1, -1)
        place[row_ids] = np.arange(len(row_ids))
        sets = checked_sets(zip(train, test, strict=True), len(place))
        for ids in (side for pair in sets for side in pair):
            if (place[ids] < 0).any():
                raise ValueError(f"the task has no row with the id {ids[place[ids].argmin()]}")
        return [(place[train], place[test]) for train, test in sets]

    def _folds(self, table: Any, row_ids: Rows) -> Rows:
        if len(self._given) != 1:
            raise ValueError("custom_cv needs either f or col")
        if "f" in self._given:
            return roles.read_levels(self._given["f"])
        name = one_of(self._given["col"], tables.column_names(table) or (), "column")
        return roles.read_levels(tables.take_rows(tables.get_column(table, name), row_ids))

    def _fix_for(self, task: Task, seed: int | None) -> Instance:
        def classes() -> Rows | None:
            if task._strata is not None:
                return task._strata[rows]
            return task._target.coding[1][rows] if task.task_type == "classif" else None

        rows = task.row_ids
        strata = self._strata(task.truth() if self._stratify == "quantile" else None, classes)
        times = None if task._times is None else task._times[rows]
        return self._fix(task._table, rows, seed, strata, groups_of(task), times)

    def _fix_for_data(self, X: Any, y: Any, groups: Any) -> Instance:
        rows, fixed = tables.row_count(X), self._instance
        keys = times = None
        if groups is not None and self._key == "time_series":
            times = roles.read_times(groups, "groups")
        elif groups is not None:
            keys = roles.read_keys(groups, "groups")
        if fixed is None:
            return self._fix(
                X, np.arange(rows), None, self._strata(y, lambda: strata_of_labels(y)), keys, times
            )
        if rows != len(fixed.row_ids):
            raise ValueError(
                f"the resampling was instantiated on {len(fixed.row_ids)} rows, not {rows}"
            )
        if keys is not None and fixed.groups is None:
            raise ValueError("the resampling was instantiated without groups")
        return fixed

    def _snapshot(self, task: Task, seed: int) -> Self:
        """The read-only, instantiated copy that a run uses."""
        snapshot, fixed, rows = copy.copy(self), self._instance, task.row_ids
        snapshot._read_only = True
        if fixed is None:
            snapshot._instance = self._fix_for(task, seed)
            return snapshot
        if not np.array_equal(fixed.row_ids, rows):
            raise ValueError("the resampling was instantiated on other rows than the task has")
        times = task._times if self._key == "time_series" else None
        for role, own, known in (
            ("groups", task._groups, fixed.groups),
            ("order", times, fixed.keys),
        ):
            if own is not None and not np.array_equal(np.asarray(known), own[rows]):
                raise ValueError(
                    f"the resampling was instantiated without the {role} that the task has"
                )
        return snapshot

    def __repr__(self) -> str:
        shown = {name: value for name, value in self._params.items() if value is not None}
        shown |= {} if self._stratify is True else {"stratify": self._stratify}
        shown |= {} if self.seed is None or self._key not in _STRATIFIED else {"seed": self.seed}
        return f"rsmp({', '.join([repr(self._key), *(f'{k}={v!r}' for k, v in shown.items())])})"


def rsmp(
    key: str, *, stratify: bool | str = True, seed: int | None = None, **params: Any
) -> Resampling:
    """A resampling. `ratio` is the share that is trained on.

    - "cv" (`folds=10`) and "repeated_cv" (`folds=10, repeats=10`)
    - "holdout" (`ratio=2/3`) and "subsampling" (`repeats=30, ratio=2/3`)
    - "bootstrap" (`repeats=30, ratio=1`), "loo" and "insample"
    - for intervals, "ncv" (`folds=5, repeats=10`) and "paired_subsampling" (`repeats_in=15,
      repeats_out=10, ratio=0.9`)
    - "time_series" (`folds=5, test_size=None, gap=0, window=None`), counted in distinct times
    - "custom" (`train_sets, test_sets`) and "custom_cv" (`f` or `col`); see `instantiate`

    Args:
        key: Which of these.
        stratify: Balance the task's strata, or else its classes, over the splits. "quantile"
            balances the deciles of a numeric target.
        seed: Fixes the splits, on every platform and in every release. By default, the run's seed.
        **params: As listed above.
    """
    return Resampling(key, stratify, seed, **params)
