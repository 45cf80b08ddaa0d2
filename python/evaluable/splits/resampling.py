"""`Resampling`: a rule for splitting rows, which is fixed for a task by instantiating it."""

# The functions below the class are the library's own way into a `Resampling`. They read its private
# attributes, so that users see only the methods that are meant for them.
# ruff: noqa: SLF001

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
from evaluable.splits.leaks import leak_in, require_enough_earlier_rows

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
_RENEW = "pass a new one from rsmp()"
# The arguments in which the custom kinds are given their splits, in `rsmp` or in `instantiate`.
_GIVEN_SPLITS = {"custom": ("train_sets", "test_sets"), "custom_cv": ("f", "col")}
_STRATIFIED = {
    "cv",
    "repeated_cv",
    "holdout",
    "subsampling",
    "bootstrap",
    "ncv",
    "paired_subsampling",
}


def _checked_parameter(key: str, name: str, value: Any) -> Any:
    if value is None and _DEFAULTS[key][name] is None:
        return None
    if name != "ratio":
        fewest_folds = {"time_series": 1, "ncv": 3}.get(key, 2)
        least = {"gap": 0, "folds": fewest_folds}.get(name, 1)
        most = _MOST_REPEATS if "repeats" in name else 2**32
        return whole_number(value, name, least, most)
    if isinstance(value, Real) and (0 < float(value) < 1 or (key == "bootstrap" and value == 1)):
        return float(value)
    raise ValueError(f"ratio must be a number between 0 and 1, not {value!r}")


class Resampling:
    """A rule for splitting rows into training and test sets. Make one with `rsmp`.

    `resample` and `benchmark` apply the rule themselves. `instantiate` fixes the splits ahead of
    that, to inspect or reuse them. A resampling also works as `cv=` in scikit-learn.

    Attributes:
        id: The resampling's name in results and messages.
        allow_leak: Whether splits that leak are accepted, as described for `rsmp`.

    Example:
        >>> import evaluable as ev
        >>> cv = ev.rsmp("cv", folds=3, seed=0).instantiate(ev.tsk("iris"))
        >>> cv.iters, len(cv.train_set(0)), len(cv.test_set(0))
        (3, 100, 50)
    """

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
        given_names = _GIVEN_SPLITS.get(key, ())
        self._given = {name: params.pop(name) for name in given_names if name in params}
        known = [*_DEFAULTS[key], *given_names, "seed", "stratify", "allow_leak"]
        for name in params:
            one_of(name, known, f"parameter of {key}")
        checked = {name: _checked_parameter(key, name, value) for name, value in params.items()}
        self._params = _DEFAULTS[key] | checked
        self._stratify = one_of(stratify, (True, False, "quantile"), "stratify")
        self._seed = None if seed is None else checked_seed(seed)
        self._instance: Instance | None = None
        self._read_only = False
        self.allow_leak = one_of(allow_leak, (False, True), "allow_leak")

    @property
    def key(self) -> str:
        """The kind of resampling, such as "cv"."""
        return self._key

    @property
    def stratify(self) -> bool | str:
        """Whether the splits are stratified: `True`, `False` or "quantile"."""
        return self._stratify

    @property
    def instance(self) -> Instance:
        """The fixed splits. Raises `ValueError` before `instantiate`."""
        if self._instance is None:
            raise ValueError("the resampling has no splits yet; call instantiate(task) first")
        return self._instance

    @property
    def fold_column(self) -> Any:
        """The column that names each row's fold, if there is one."""
        return self._given.get("col")

    @property
    def is_for_particular_rows(self) -> bool:
        """Whether the splits are fixed or were given, so that other rows cannot be split."""
        return self.is_instantiated or bool(self._given)

    @property
    def params(self) -> dict[str, Any]:
        """The parameters, such as `folds`, `repeats` and `ratio`."""
        return dict(self._params)

    @property
    def seed(self) -> int | None:
        """The seed of the fixed splits, or before `instantiate` the seed that was given, if any."""
        return self._seed if self._instance is None else self._instance.seed

    @property
    def random_state(self) -> int | None:
        """The seed under scikit-learn's name. A run sets it for a resampling inside a search."""
        return self.seed

    @random_state.setter
    def random_state(self, seed: int) -> None:
        self._seed = checked_seed(seed)

    @property
    def iters(self) -> int:
        """The number of iterations. All folds of one repeat come before the next repeat."""
        if self._instance is not None or self._key in ("loo", *_GIVEN_SPLITS):
            return self.instance.iters
        params = self._params
        if self._key == "paired_subsampling":
            return int(params["repeats_in"] * (1 + 2 * params["repeats_out"]))
        folds = params.get("folds", 1)
        per_repeat = folds**2 if self._key == "ncv" else folds
        return int(per_repeat * params.get("repeats", 1))

    @property
    def _iterations_per_repeat(self) -> int:
        return self.iters // int(self._params.get("repeats", 1))

    @property
    def is_instantiated(self) -> bool:
        """Whether the splits have been fixed."""
        return self._instance is not None

    def folds(self, iteration: int) -> int:
        """Returns which fold of its repeat an iteration is.

        Args:
            iteration: The iteration, counted from 0.

        Returns:
            The fold, counted from 0.

        Raises:
            ValueError: There is no such iteration.

        Example:
            >>> import evaluable as ev
            >>> ev.rsmp("repeated_cv", folds=5, repeats=2).folds(7)
            2
        """
        return self._checked_iteration(iteration) % self._iterations_per_repeat

    def repeats(self, iteration: int) -> int:
        """Returns which repeat an iteration belongs to.

        Args:
            iteration: The iteration, counted from 0.

        Returns:
            The repeat, counted from 0.

        Raises:
            ValueError: There is no such iteration.

        Example:
            >>> import evaluable as ev
            >>> ev.rsmp("repeated_cv", folds=5, repeats=2).repeats(7)
            1
        """
        return self._checked_iteration(iteration) // self._iterations_per_repeat

    def instantiate(
        self,
        task: Task,
        train_sets: Any = None,
        test_sets: Any = None,
        *,
        f: Any = None,
        col: Any = None,
    ) -> Self:
        """Fixes the splits for the rows of a task, in place.

        Args:
            task: The data.
            train_sets: For "custom": the ids of the training rows of each iteration.
            test_sets: For "custom": the ids of the test rows of each iteration.
            f: For "custom_cv": each row's fold. A row whose fold is missing is in no set.
            col: In place of `f`, the column with the folds. A run leaves it out of the features.

        Returns:
            This resampling.

        Raises:
            ValueError: The rows cannot be split that way, the splits leak, or an argument is not
                for this kind of resampling.
            AttributeError: The resampling belongs to a run, and is read-only.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["a", "b", "a", "b"])
            >>> cv = ev.rsmp("custom_cv").instantiate(task, f=["may", "may", "june", "june"])
            >>> cv.iters, cv.test_set(0).tolist()
            (2, [2, 3])
        """
        if self._read_only:
            raise AttributeError("the resampling of a run is read-only; make a new one with rsmp()")
        arguments = {"train_sets": train_sets, "test_sets": test_sets, "f": f, "col": col}
        if given := {name: value for name, value in arguments.items() if value is not None}:
            if unexpected := sorted(given.keys() - _GIVEN_SPLITS.get(self._key, ())):
                raise ValueError(f"{self.id} takes no {unexpected[0]}")
            self._given = given
        self._instance = splits_of(self, dataset_of(task), None)
        return self

    def train_set(self, iteration: int) -> Rows:
        """Returns the rows that an iteration trains on.

        Args:
            iteration: The iteration, counted from 0.

        Returns:
            A new array of row ids.

        Raises:
            ValueError: The resampling is not instantiated, or there is no such iteration.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["a", "b", "a", "b"])
            >>> ev.rsmp("time_series", folds=2).instantiate(task).train_set(1).tolist()
            [0, 1, 2]
        """
        return self.instance.ids(self._checked_iteration(iteration), test=False).copy()

    def test_set(self, iteration: int) -> Rows:
        """Returns the rows that an iteration tests on.

        Args:
            iteration: The iteration, counted from 0.

        Returns:
            A new array of row ids.

        Raises:
            ValueError: The resampling is not instantiated, or there is no such iteration.

        Example:
            >>> import evaluable as ev
            >>> task = ev.Task([[0], [1], [2], [3]], ["a", "b", "a", "b"])
            >>> ev.rsmp("time_series", folds=2).instantiate(task).test_set(1).tolist()
            [3]
        """
        return self.instance.ids(self._checked_iteration(iteration), test=True).copy()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Counts the iterations, as scikit-learn's splitters do.

        Args:
            X: The features. They are needed only where the count depends on them, as for "loo".
            y: The target, as for `split`.
            groups: The groups, as for `split`.

        Returns:
            The number of splits that `split` yields.

        Raises:
            ValueError: The count depends on the rows, and `X` is missing.

        Example:
            >>> import evaluable as ev
            >>> ev.rsmp("loo").get_n_splits([[0], [1], [2]])
            3
        """
        if self._instance is None and self._key in ("loo", *_GIVEN_SPLITS) and X is not None:
            return splits_of_arrays(self, X, y, groups).iters
        if self._instance is None and "train_sets" in self._given:
            return len(self._given["train_sets"])
        if self._instance is None and "f" in self._given:
            return int(roles.read_levels(self._given["f"]).max(initial=-1)) + 1
        return self.iters

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Rows, Rows]]:
        """Splits arrays, as scikit-learn's splitters do.

        An instantiated resampling gives its fixed splits, as positions among the task's rows.

        Args:
            X: The features.
            y: The target. If it holds classes, the splits are stratified by them.
            groups: The group of each row, or for "time_series" the time of each row.

        Returns:
            An iterator over the `(train, test)` positions of each iteration.

        Raises:
            ValueError: The rows cannot be split that way, or do not match the fixed splits.

        Example:
            >>> import evaluable as ev
            >>> for train, test in ev.rsmp("time_series", folds=2).split([[0], [1], [2], [3]]):
            ...     print(train, test)
            [0 1] [2]
            [0 1 2] [3]
        """
        splits = splits_of_arrays(self, X, y, groups)
        if splits.sets is None:
            return splits.pairs()
        return ((train.copy(), test.copy()) for train, test in splits.pairs())

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn's metadata routing that `split` takes `groups`.

        Returns:
            A scikit-learn `MetadataRequest`.

        Example:
            >>> import evaluable as ev
            >>> ev.rsmp("cv").get_metadata_routing().consumes("split", ["groups", "other"])
            {'groups'}
        """
        return request_for(self, split=["groups"])

    def is_primary(self, iteration: int) -> bool:
        """Returns whether an iteration counts towards the estimated score.

        Args:
            iteration: The iteration, counted from 0.

        Returns:
            `False` for the extra iterations of "ncv" and "paired_subsampling", which serve only to
            estimate the score's variance, and `True` for all others.

        Example:
            >>> import evaluable as ev
            >>> nested = ev.rsmp("ncv", folds=3, repeats=1)
            >>> [number for number in range(nested.iters) if nested.is_primary(number)]
            [0, 1, 2]
        """
        if self._key == "ncv":
            folds = self._params["folds"]
            return bool(iteration % folds**2 < folds)
        if self._key == "paired_subsampling":
            return bool(iteration < self._params["repeats_in"])
        return True

    def _checked_iteration(self, iteration: int) -> int:
        return whole_number(iteration, "the iteration", 0, self.iters - 1)

    def _strata(self, y: Any, default_strata: Callable[[], Rows | None]) -> Rows | None:
        """Returns each row's stratum, or `None` if the splits are not stratified."""
        if not self._stratify or self._key not in _STRATIFIED:
            return None
        if self._stratify != "quantile":
            return default_strata()
        if y is None:
            raise ValueError("stratify='quantile' needs y")
        return roles.quantile_bins(roles.read_numbers(y, "a target that is stratified by quantile"))

    def _split(self, data: Dataset, seed: int | None) -> Instance:
        """Returns new splits of a task's rows, without checking them for leaks."""
        target, rows = data.roles.target, data.rows

        def default_strata() -> Rows | None:
            if data.roles.strata is not None:
                return data.roles.strata[rows]
            if data.has_several_targets or data.task_type != "classif":
                return None
            return target.coding[1][rows]

        y = target.values[rows] if self._stratify == "quantile" else None
        strata = self._strata(y, default_strata)
        return self._new_instance(data.table, rows, seed, strata, groups_of(data), times_of(data))

    def _new_instance(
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
            sets = self._given_sets(row_ids)
            return Instance(self._key, {}, seed, row_ids, groups=groups, sets=sets)
        if self._key == "custom_cv":
            folds = self._given_folds(table, row_ids)
            return Instance(self._key, {}, seed, row_ids, groups=groups, keys=folds)
        if times is not None and self._follows_time():
            return Instance(self._key, self._params, seed, row_ids, groups=groups, keys=times)
        return Instance(self._key, self._params, seed, row_ids, strata, groups)

    def _follows_time(self) -> bool:
        """Returns whether rows that have times are split into earlier and later ones."""
        return self._key == "time_series" or (self._key == "holdout" and not self.allow_leak)

    def _given_sets(self, row_ids: Rows) -> list[tuple[Rows, Rows]]:
        """Returns the user's training and test sets, converted from row ids to positions."""
        train_sets = list(self._given.get("train_sets", ()))
        test_sets = list(self._given.get("test_sets", ()))
        if len(train_sets) != len(test_sets) or not train_sets:
            raise ValueError("custom needs train_sets and test_sets, as many of each")
        position_of = np.full(row_ids.max(initial=0) + 1, -1)
        position_of[row_ids] = np.arange(len(row_ids))
        sets = checked_sets(zip(train_sets, test_sets, strict=True), len(position_of))
        for ids in (side for pair in sets for side in pair):
            if (unknown := ids[position_of[ids] < 0]).size:
                raise ValueError(f"the task has no row with the id {unknown[0]}")
        return [(position_of[train], position_of[test]) for train, test in sets]

    def _given_folds(self, table: Any, row_ids: Rows) -> Rows:
        """Returns the number of each row's fold, from `f` or from the column `col`."""
        if len(self._given) != 1:
            raise ValueError("custom_cv needs either f or col")
        if "f" in self._given:
            return roles.read_levels(self._given["f"])
        name = one_of(self._given["col"], tables.column_names(table) or (), "column")
        return roles.read_levels(tables.take_rows(tables.get_column(table, name), row_ids))

    def _require_no_leak(self, splits: Instance, data: Dataset) -> None:
        require_enough_earlier_rows(splits)
        if not self.allow_leak and (leak := leak_in(splits, data)):
            given = ", train_sets=..., test_sets=..." if self._key == "custom" else ""
            raise ValueError(
                f"{self.id} would give scores that are too good: {leak}. If that is meant, use "
                f"rsmp({self._key!r}{given}, allow_leak=True)"
            )

    def __repr__(self) -> str:
        shown = {name: value for name, value in self._params.items() if value is not None}
        if self._stratify is not True:
            shown["stratify"] = self._stratify
        if self.allow_leak:
            shown["allow_leak"] = True
        if self.seed is not None and self._key in _STRATIFIED:
            shown["seed"] = self.seed
        arguments = [repr(self._key), *(f"{name}={value!r}" for name, value in shown.items())]
        return f"rsmp({', '.join(arguments)})"


def splits_of(resampling: Resampling, data: Dataset, seed: int | None) -> Instance:
    """Returns new splits of a task's rows. The resampling's own seed, if any, overrides `seed`.

    Raises:
        ValueError: The rows cannot be split that way, or the splits leak.
    """
    splits = resampling._split(data, seed)
    resampling._require_no_leak(splits, data)
    return splits


def splits_of_arrays(resampling: Resampling, X: Any, y: Any, groups: Any) -> Instance:
    """Returns the splits for scikit-learn's arguments. Like scikit-learn, it ignores leaks."""
    rows = tables.row_count(X)
    group_keys = times = None
    if groups is not None and resampling.key == "time_series":
        times = roles.read_times(groups, "groups")
    elif groups is not None:
        group_keys = roles.read_keys(groups, "groups")
    if not resampling.is_instantiated:
        strata = resampling._strata(y, lambda: strata_of_labels(y))
        return resampling._new_instance(X, np.arange(rows), None, strata, group_keys, times)
    splits = resampling.instance
    if rows != len(splits.row_ids):
        raise ValueError(
            f"the resampling was instantiated on {len(splits.row_ids)} rows, not {rows}; {_RENEW}"
        )
    if group_keys is not None and splits.groups is None:
        raise ValueError(f"the resampling was instantiated without groups; {_RENEW}")
    return splits


def for_run(resampling: Resampling, data: Dataset, seed: int) -> Resampling:
    """Returns the read-only, instantiated copy that a run uses.

    Raises:
        ValueError: The splits leak, or they were fixed for other rows, groups or times.
    """
    if not resampling.is_instantiated:
        return fixed_to(resampling, splits_of(resampling, data, seed))
    splits = resampling.instance
    if not np.array_equal(splits.row_ids, data.rows):
        raise ValueError(
            f"the resampling was instantiated on other rows than the task has; {_RENEW}"
        )
    for role, of_task, of_splits in (
        ("groups", data.roles.group, splits.groups),
        ("order", data.roles.order if resampling._follows_time() else None, splits.keys),
    ):
        if of_task is not None and not np.array_equal(np.asarray(of_splits), of_task[data.rows]):
            raise ValueError(
                f"the resampling was instantiated without the {role} that the task has; {_RENEW}"
            )
    resampling._require_no_leak(splits, data)
    return fixed_to(resampling, splits)


def fixed_to(resampling: Resampling, splits: Instance) -> Resampling:
    """Returns a read-only copy of the resampling that has these splits."""
    twin = copy.copy(resampling)
    twin._instance = splits
    twin._read_only = True
    return twin


def rsmp(
    key: str,
    *,
    stratify: bool | str = True,
    seed: int | None = None,
    allow_leak: bool = False,
    **params: Any,
) -> Resampling:
    """Makes a resampling, which is a rule for splitting rows into training and test sets.

    These are the kinds, with their parameters and defaults. `ratio` is the share for training.

    - "cv" (`folds=10`) and "repeated_cv" (`folds=10, repeats=10`): cross-validation.
    - "holdout" (`ratio=2/3`): one split. "subsampling" (`repeats=30, ratio=2/3`): several.
    - "bootstrap" (`repeats=30, ratio=1`): trains on rows drawn with replacement.
    - "loo": leaves one row or group out at a time. "insample": trains and tests on all rows.
    - "ncv" (`folds=5, repeats=10`) and "paired_subsampling" (`repeats_in=15, repeats_out=10,
      ratio=0.9`): have extra iterations for confidence intervals.
    - "time_series" (`folds=5, test_size=None, gap=0, window=None`): tests on later rows. Sizes are
      counted in distinct times.
    - "custom" (`train_sets, test_sets`) and "custom_cv" (`f` or `col`): your own splits, as
      described for `Resampling.instantiate`.

    Args:
        key: The kind of resampling.
        stratify: Balance the task's strata, or else its classes, over the splits. "quantile"
            balances the deciles of a numeric target.
        seed: Fixes the splits, on every platform and in every release. The default is the run's
            seed.
        allow_leak: Accept splits that test rows or groups which they also train on, or that train
            on later rows of a task with an `order`. "holdout" then shuffles such a task too.
        **params: The parameters of that kind.

    Returns:
        A resampling that is not yet instantiated.

    Raises:
        ValueError: The key or a parameter is unknown, or a value is out of range.

    Example:
        >>> import evaluable as ev
        >>> ev.rsmp("cv", folds=5, seed=0).instantiate(ev.tsk("iris")).iters
        5
    """
    return Resampling(key, stratify, seed, allow_leak, **params)
