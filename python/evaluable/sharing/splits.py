"""The rows that candidates are fitted to, and work that serves all their splits."""

import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evaluable.data.roles import Rows
from evaluable.libraries.base import Sample
from evaluable.splits.instance import Instance

# With more folds, putting a training set together from them costs more than reading it.
_MOST_FOLDS = 50


class Splits:
    """One table with its splits. The threads of one process may use it together.

    Attributes:
        sample_of: Returns a fresh copy of some rows, with their weights for fitting.
        target_of: Returns their target alone.
    """

    def __init__(
        self,
        instance: Instance,
        sample_of: Callable[[Rows], Sample],
        target_of: Callable[[Rows], Any],
    ) -> None:
        self.instance, self.sample_of, self.target_of = instance, sample_of, target_of
        self._lock = threading.Lock()
        self._kept: dict[Hashable, tuple[Hashable, Any]] = {}

    def once[T](self, key: Hashable, make: Callable[[], T], version: Hashable = None) -> T:
        """Returns what `make` does, which is kept until another `version` is asked for."""
        with self._lock:
            if key not in self._kept or self._kept[key][0] != version:
                self._kept[key] = version, make()
            return self._kept[key][1]  # type: ignore[no-any-return]

    @cached_property
    def rounds(self) -> dict[int, range]:
        """For each split of a K-fold cross-validation, the splits of its repeat."""
        instance, found, first = self.instance, dict[int, range](), 0
        tested = np.zeros(len(instance.row_ids), np.int64)
        for number in range(instance.iters):
            # A splitter may count from the end.
            train, test = (instance.positions(number, side) % len(tested) for side in (False, True))
            counts = np.bincount(test, minlength=len(tested))
            tested += counts
            is_rest = (counts + np.bincount(train, minlength=len(tested)) == 1).all()
            if not is_rest or tested.max() > 1 or number - first >= _MOST_FOLDS:
                break
            if tested.all():
                repeat = range(first, number + 1)
                found |= dict.fromkeys(repeat, repeat)
                first, tested[:] = number + 1, 0
        return found


class Split(NamedTuple):
    """One of the splits, with the ids of its rows."""

    splits: Splits
    number: int
    train: Rows
    test: Rows

    @classmethod
    def of(cls, splits: Splits, number: int) -> Split:
        ids = splits.instance.ids
        return cls(splits, number, ids(number, False), ids(number, True))
