"""Gives candidates the rows of their splits, and caches the work that serves all splits."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evaluable.data.roles import Rows
from evaluable.libraries.base import Sample
from evaluable.sharing.cache import LatestValue
from evaluable.splits.instance import Instance

# With more folds than this, merging their summaries costs more than reading the training rows.
_MAX_FOLDS = 50


class Splits:
    """One table with its splits. The threads of one process may use it together.

    Attributes:
        instance: The row ids of each split.
        sample_of: Returns a new copy of some rows, with their weights for fitting.
        target_of: Returns only the target of some rows.
    """

    def __init__(
        self,
        instance: Instance,
        sample_of: Callable[[Rows], Sample],
        target_of: Callable[[Rows], Any],
    ) -> None:
        self.instance = instance
        self.sample_of = sample_of
        self.target_of = target_of
        self._lock = threading.Lock()
        self._caches: dict[Hashable, LatestValue] = defaultdict(LatestValue)

    def once[T](self, key: Hashable, make: Callable[[], T], version: Hashable = None) -> T:
        """Returns `make()`, cached under `key` until another `version` is asked for."""
        with self._lock:
            return self._caches[key].get(version, make)

    @cached_property
    def kfold_repeats(self) -> dict[int, range]:
        """For each split of a K-fold cross-validation, the numbers of all splits of its repeat.

        Such a split trains on exactly the test rows of the others. Any other split is absent.
        """
        instance = self.instance
        rows = len(instance.row_ids)
        repeats: dict[int, range] = {}
        first = 0
        times_tested = np.zeros(rows, np.int64)
        for number in range(instance.iters):
            # A splitter may give negative positions, which count from the end.
            train, test = (instance.positions(number, side) % rows for side in (False, True))
            in_test = np.bincount(test, minlength=rows)
            times_tested += in_test
            trains_on_the_rest = (in_test + np.bincount(train, minlength=rows) == 1).all()
            if not trains_on_the_rest or times_tested.max() > 1 or number - first >= _MAX_FOLDS:
                break
            if times_tested.all():
                repeat = range(first, number + 1)
                repeats |= dict.fromkeys(repeat, repeat)
                first = number + 1
                times_tested[:] = 0
        return repeats


class Split(NamedTuple):
    """One of the splits, with the ids of its training and test rows."""

    splits: Splits
    number: int
    train: Rows
    test: Rows

    @classmethod
    def of(cls, splits: Splits, number: int) -> Split:
        """Returns the split with this number."""
        ids = splits.instance.ids
        return cls(splits, number, ids(number, False), ids(number, True))
