"""`Resampling`: a rule for splitting rows, which is fixed for a task by instantiating it."""

import copy
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, Self

import numpy as np

from evaluable._checks import checked_seed, one_of, whole_number
from evaluable.data import roles, tables
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.data.task import Task, dataset_of
from evaluable.libraries.scikit_learn.routing import request_for
from evaluable.splits.instance import Instance, checked_sets, groups_of, strata_of_labels, times_of
from evaluable.splits.leaks import leak_in, rows_lost_to_groups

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
_MOST_REPEATS = 1_000_000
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
        return whole_number(value, name, least, _MOST_REPEATS if "repeats" in name else 2**32)
    if isinstance(value, Real) and (0 < float(value) < 1 or (key == "bootstrap" and value == 1)):
        return float(value)
    raise ValueError(f"ratio must be a number between 0 and 1, not {value!r}")


class Resampling:
    """A rule for splitting rows, and a scikit-learn splitter. Make one with `rsmp`."""

    allow_leak = False

    def __init__(
        self,
        key: str,
        stratify: bool | str = True,
        seed: int | None = None,
        allow_leak: bool = False,
        **params: Any,
    ) -> None:
        self.id = self._key = one_of(key, _DEFAULTS, "resampling")
        self._given = {name: params.pop(name) for name in _GIVEN.get(key, ()) if name in params}
        for name in params:
            one_of(
                name,
                [*_DEFAULTS[key], *_GIVEN.get(key, ()), "seed", "stratify", "allow_leak"],
                f"parameter of {key}",
            )
        self._params = _DEFAULTS[key] | {name: _checked(key, name, v) for name, v in params.items()}
        self._stratify = one_of(stratify, (True, False, "quantile"), "stratify")
        self._seed = None if seed is None else checked_seed(seed)
        self._instance: Instance | None = None
        self._read_only = False
        self.allow_leak = one_of(allow_leak, (False, True), "allow_leak")

    @property
    def key(self) -> str:
        """Its kind, such as "cv"."""
        return self._key

    @property
    def stratify(self) -> bool | str:
        return self._stratify

    @property
    def instance(self) -> Instance:
        """The fixed splits."""
        if self._instance is None:
            raise ValueError("the resampling has no splits yet; call instantiate(task) first")
        return self._instance

    @property
    def fold_column(self) -> Any:
        """The column that names each row's fold, if there is one."""
        return self._given.get("col")

    @property
    def is_for_particular_rows(self) -> bool:
        """Whether its splits are fixed or given, so that it cannot split other rows."""
        return self.is_instantiated or bool(self._given)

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
            return self.instance.iters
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
        self._instance = self.splits_of(dataset_of(task), None)
        return self

    def train_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, trains on."""
        return self.instance.ids(self._number(iteration), test=False).copy()

    def test_set(self, iteration: int) -> Rows:
        """The row ids that this iteration, counted from 0, tests on."""
        return self.instance.ids(self._number(iteration), test=True).copy()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of iterations."""
        if self._instance is None and self._key in ("loo", *_GIVEN) and X is not None:
            return self.splits_of_arrays(X, y, groups).iters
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
        fixed = self.splits_of_arrays(X, y, groups)
        if fixed.sets is None:
            return fixed.pairs()
        return ((train.copy(), test.copy()) for train, test in fixed.pairs())

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's routing for `groups`."""
        return request_for(self, split=["groups"])

    def is_primary(self, iteration: int) -> bool:
        """Whether an iteration estimates the score, as opposed to only its variance."""
        if self._key == "ncv":
            return bool(iteration % self._params["folds"] ** 2 < self._params["folds"])
        return bool(iteration < self._params.get("repeats_in", iteration + 1))

    def _number(self, iteration: int) -> int:
        return whole_number(iteration, "the iteration", 0, self.iters - 1)

    def _strata(self, y: Any, classes: Callable[[], Rows | None]) -> Rows | None:
        """`classes` is a function that gives the usual strata."""
        if not self._stratify or self._key not in _STRATIFIED:
            return None
        if self._stratify != "quantile":
            return classes()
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
        if self._key == "custom":
            return Instance(self._key, {}, seed, row_ids, groups=groups, sets=self._sets(row_ids))
        if self._key == "custom_cv":
            folds = self._folds(table, row_ids)
            return Instance(self._key, {}, seed, row_ids, groups=groups, keys=folds)
        if times is not None and self._goes_forward():
            return Instance(self._key, self._params, seed, row_ids, groups=groups, keys=times)
        return Instance(self._key, self._params, seed, row_ids, strata, groups)

    def _goes_forward(self) -> bool:
        """Returns whether it splits by time, given times."""
        return self._key == "time_series" or (self._key == "holdout" and not self.allow_leak)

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

    def splits_of(self, data: Dataset, seed: int | None) -> Instance:
        """Returns new splits of the rows in view. Its own seed, if it has one, replaces `seed`.

        Raises:
            ValueError: The rows cannot be split so, or the splits leak.
        """
        return self._without_leak(self._split(data, seed), data)

    def _split(self, data: Dataset, seed: int | None) -> Instance:
        target, rows = data.roles.target, data.rows

        def classes() -> Rows | None:
            if data.roles.strata is not None:
                return data.roles.strata[rows]
            if data.has_several_targets or data.task_type != "classif":
                return None
            return target.coding[1][rows]

        strata = self._strata(
            target.values[rows] if self._stratify == "quantile" else None, classes
        )
        return self._fix(data.table, rows, seed, strata, groups_of(data), times_of(data))

    def _without_leak(self, splits: Instance, data: Dataset) -> Instance:
        if lost := rows_lost_to_groups(splits):
            raise ValueError(
                "the task's groups overlap in time, so testing on later rows of other groups "
                f"leaves only {lost[0]} of the {lost[1]} earlier rows to train on; leave out "
                "group= to test on later rows, or order= to test on other groups"
            )
        if not self.allow_leak and (leak := leak_in(splits, data)):
            given = ", train_sets=..., test_sets=..." if self._key == "custom" else ""
            raise ValueError(
                f"{self.id} would give scores that are too good: {leak}. If that is meant, use "
                f"rsmp({self._key!r}{given}, allow_leak=True)"
            )
        return splits

    def splits_of_arrays(self, X: Any, y: Any, groups: Any) -> Instance:
        """Returns the splits for scikit-learn's arguments. As there, none is checked for leaks."""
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

    def for_run(self, data: Dataset, seed: int) -> Self:
        """Returns the read-only, instantiated copy that a run uses."""
        fixed = self._instance
        if fixed is None:
            return self.fixed_to(self.splits_of(data, seed))
        if not np.array_equal(fixed.row_ids, data.rows):
            raise ValueError("the resampling was instantiated on other rows than the task has")
        for role, own, known in (
            ("groups", data.roles.group, fixed.groups),
            ("order", data.roles.order if self._goes_forward() else None, fixed.keys),
        ):
            if own is not None and not np.array_equal(np.asarray(known), own[data.rows]):
                raise ValueError(
                    f"the resampling was instantiated without the {role} that the task has"
                )
        return self.fixed_to(self._without_leak(fixed, data))

    def fixed_to(self, splits: Instance) -> Self:
        """Returns a read-only copy with these splits."""
        twin = copy.copy(self)
        vars(twin).update(_instance=splits, _read_only=True)
        return twin

    def __repr__(self) -> str:
        shown = {name: value for name, value in self._params.items() if value is not None}
        shown |= {} if self._stratify is True else {"stratify": self._stratify}
        shown |= {"allow_leak": True} if self.allow_leak else {}
        shown |= {} if self.seed is None or self._key not in _STRATIFIED else {"seed": self.seed}
        return f"rsmp({', '.join([repr(self._key), *(f'{k}={v!r}' for k, v in shown.items())])})"


def rsmp(
    key: str,
    *,
    stratify: bool | str = True,
    seed: int | None = None,
    allow_leak: bool = False,
    **params: Any,
) -> Resampling:
    """Returns a resampling. `ratio` is the share that is trained on.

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
        allow_leak: Accept splits that test rows or groups which they train on, or that train on
            later rows of a task with an `order`. "holdout" is then shuffled for such a task too.
        **params: As listed above.

    Raises:
        ValueError: The key or a parameter is unknown, or a value is out of range.

    Example:
        >>> import evaluable as ev
        >>> ev.rsmp("cv", folds=5, seed=0).instantiate(ev.tsk("iris")).iters
        5
    """
    return Resampling(key, stratify, seed, allow_leak, **params)
