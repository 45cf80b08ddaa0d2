"""The splits of some particular rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evaluable import _core
from evaluable.data import roles
from evaluable.data.task import Rows, Task


@dataclass(eq=False)
class Instance:
    """What fixes the splits. Index arrays are made on demand, unless they were given as `sets`."""

    key: str
    params: dict[str, Any]
    seed: int
    row_ids: Rows
    strata: Rows | None = None
    groups: Rows | None = None
    keys: Rows | None = None
    sets: Sequence[tuple[Rows, Rows]] | None = None

    def __post_init__(self) -> None:
        # This refuses an impossible split at once.
        self.iters = self._splits.iterations if self.sets is None else len(self.sets)

    @cached_property
    def _splits(self) -> _core.Splits:
        known = self.strata, self.groups, self.keys
        return _core.Splits(self.key, self.params, len(self.row_ids), self.seed, known)

    @cached_property
    def _ids_are_positions(self) -> bool:
        return np.array_equal(self.row_ids, np.arange(len(self.row_ids)))

    def positions(self, iteration: int, test: bool) -> Rows:
        if self.sets is None:
            return self._splits.positions(iteration, test)
        return self.sets[iteration][test].copy()

    def ids(self, iteration: int, test: bool) -> Rows:
        positions = self.positions(iteration, test)
        return positions if self._ids_are_positions else self.row_ids[positions]

    def splits_a_group(self, groups: Rows) -> bool:
        sides = ((self.positions(i, False), self.positions(i, True)) for i in range(self.iters))
        return any(np.isin(groups[test], groups[train]).any() for train, test in sides)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).copy().items() if not name.startswith("_")
        }


def has_repeats(rows: Rows) -> bool:
    return not (rows[1:] > rows[:-1]).all() and bool(np.bincount(rows).max() > 1)


def groups_of(task: Task) -> Rows | None:
    """A row that is in view twice must not be on both sides either."""
    rows = task.row_ids
    return task._groups[rows] if task._groups is not None else rows if has_repeats(rows) else None


def strata_of_labels(y: Any) -> Rows | None:
    """The classes in `y`, or `None` if it holds quantities."""
    if y is None or (len(getattr(y, "shape", ())) > 1 and y.shape[1] > 1):
        return None
    target = roles.Target(y, "y")
    if target.evident_type == "regr":
        return None
    classes, codes = target.coding
    is_few = len(classes) <= max(roles.FEW_CLASSES, math.isqrt(len(codes)))
    recurs = not is_few and np.bincount(codes).min() > 1
    return codes if target.evident_type == "classif" or is_few or recurs else None


def checked_sets(pairs: Any, rows: int) -> list[tuple[Rows, Rows]]:
    """Pairs of positions or masks, as positions."""

    def side(values: Any, what: str) -> Rows:
        found = np.asarray(values)
        if found.dtype == bool and found.shape == (rows,):
            found = np.flatnonzero(found)
        if found.size == 0:
            raise ValueError(f"{what} is empty")
        if found.ndim != 1 or found.dtype.kind not in "iu":
            raise TypeError(f"{what} must be a list of whole numbers")
        if not 0 <= found.min() <= found.max() < rows:
            raise ValueError(f"{what} holds a position outside the {rows} rows")
        return found.astype(np.int64)

    sets = [
        (side(train, f"training set {at}"), side(test, f"test set {at}"))
        for at, (train, test) in enumerate(pairs)
    ]
    if not sets:
        raise ValueError("there are no splits; a generator of them can be used only once")
    return sets
