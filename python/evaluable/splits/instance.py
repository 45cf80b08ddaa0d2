"""`Instance`: the fixed splits of particular rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from evaluable import _core
from evaluable.data import roles
from evaluable.data.dataset import Dataset
from evaluable.data.layout import FEW_CLASSES
from evaluable.data.roles import Rows


@dataclass(eq=False)
class Instance:
    """Everything that determines the splits. Positions are computed on demand from the seed.

    A position counts among `row_ids`, whereas a row id counts among the rows of the original data.

    Attributes:
        key: The kind of resampling, such as "cv".
        keys: Each row's fold for "custom_cv", or its time for the splits that follow time.
        sets: The `(train, test)` positions of each iteration, if they were given.
    """

    key: str
    params: dict[str, Any]
    seed: int
    row_ids: Rows
    strata: Rows | None = None
    groups: Rows | None = None
    keys: Rows | None = None
    sets: Sequence[tuple[Rows, Rows]] | None = None

    def __post_init__(self) -> None:
        # Building the core's splits here raises at once if they are impossible.
        self.iters = self._splits.iterations if self.sets is None else len(self.sets)

    @cached_property
    def _splits(self) -> _core.Splits:
        key, params = self.key, self.params
        if key == "holdout" and self.keys is not None:
            test_size = _count_latest_times(self.keys, params["ratio"])
            key = "time_series"
            params = {"folds": 1, "test_size": test_size}
        columns = self.strata, self.groups, self.keys
        return _core.Splits(key, params, len(self.row_ids), self.seed, columns)

    @cached_property
    def _ids_are_positions(self) -> bool:
        ids = self.row_ids
        return not len(ids) or bool(ids[-1] == len(ids) - 1 and _is_rising(ids))

    def positions(self, iteration: int, test: bool) -> Rows:
        """Returns the positions of an iteration's test or training rows. Do not change them."""
        if self.sets is None:
            return self._splits.positions(iteration, test)
        train_positions, test_positions = self.sets[iteration]
        return test_positions if test else train_positions

    def ids(self, iteration: int, test: bool) -> Rows:
        """Returns the ids of an iteration's test or training rows. Do not change them."""
        positions = self.positions(iteration, test)
        return positions if self._ids_are_positions else self.row_ids[positions]

    def pairs(self) -> Iterator[tuple[Rows, Rows]]:
        """Yields the training and test positions of each iteration."""
        for iteration in range(self.iters):
            yield self.positions(iteration, test=False), self.positions(iteration, test=True)

    def as_dict(self) -> dict[str, Any]:
        """Returns the keywords with which `Instance` makes the same splits again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return self.as_dict() | {"iters": self.iters}


def _count_latest_times(times: Rows, ratio: float) -> int:
    """Returns how many distinct times to test, so that about `ratio` of the rows come earlier."""
    rows_up_to = np.unique(times, return_counts=True)[1].cumsum()
    if len(rows_up_to) < 2:
        raise ValueError("all rows have the same time, so none can be tested after the others")
    last_training_time = int(np.abs(rows_up_to[:-1] - ratio * len(times)).argmin())
    return len(rows_up_to) - 1 - last_training_time


def _is_rising(rows: Rows) -> bool:
    return bool((rows[1:] > rows[:-1]).all())


def has_repeats(rows: Rows) -> bool:
    return not _is_rising(rows) and bool(np.bincount(rows).max() > 1)


def groups_of(data: Dataset) -> Rows | None:
    """Returns each row's group, or `None`. Without groups, copies of a row form a group."""
    if data.roles.group is not None:
        return data.roles.group[data.rows]
    return data.rows if has_repeats(data.rows) else None


def times_of(data: Dataset) -> Rows | None:
    return None if data.roles.order is None else data.roles.order[data.rows]


def strata_of_labels(y: Any) -> Rows | None:
    """Returns each row's class code, or `None` if `y` does not look like one column of classes."""
    if y is None or (len(getattr(y, "shape", ())) > 1 and y.shape[1] > 1):
        return None
    target = roles.Target(y, "y")
    if target.evident_type == "regr":
        return None
    classes, codes = target.coding
    has_few_values = len(classes) <= max(FEW_CLASSES, math.isqrt(len(codes)))
    every_value_recurs = not has_few_values and np.bincount(codes).min() > 1
    return (
        codes if target.evident_type == "classif" or has_few_values or every_value_recurs else None
    )


def _as_positions(values: Any, rows: int, what: str) -> Rows:
    found = np.asarray(values)
    if found.dtype == bool and found.shape == (rows,):
        found = np.flatnonzero(found)
    if found.size == 0:
        raise ValueError(f"{what} is empty")
    if found.ndim != 1 or found.dtype.kind not in "iu":
        raise TypeError(f"{what} must be a list of whole numbers")
    return np.require(found, np.int64, ["C", "A"])


def checked_sets(pairs: Any, rows: int) -> list[tuple[Rows, Rows]]:
    """Validates `(train, test)` pairs of positions or masks, and returns copies as positions.

    The copies are not made read-only, since `np.take` would then copy them each time.
    """
    copies: list[tuple[Rows, Rows]] = []
    # One pair at a time, since a splitter may write its next pair into the same arrays.
    for at, (train, test) in enumerate(pairs):
        train_name, test_name = f"training set {at}", f"test set {at}"
        given = [_as_positions(train, rows, train_name), _as_positions(test, rows, test_name)]
        train, test = _core.copied_sets(given, rows)
        if train is None or test is None:
            name = train_name if train is None else test_name
            raise ValueError(f"{name} holds a position outside the {rows} rows")
        copies.append((train, test))
    if not copies:
        raise ValueError("there are no splits; a generator of them can be used only once")
    return copies
