"""Converts a number of folds, a scikit-learn splitter or a list of pairs to a `Resampling`."""

import copy
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from evaluable._checks import checked_seed
from evaluable._core import derive_seed
from evaluable.data import tables
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.libraries.scikit_learn import splitters
from evaluable.splits.instance import Instance, checked_sets, groups_of, times_of
from evaluable.splits.resampling import Resampling


class _Foreign(Resampling):
    """A scikit-learn splitter, or a list of `(train, test)` positions, as a resampling.

    All positions are stored, since a splitter can only yield its splits one after another.
    """

    def __init__(self, source: Any, allow_leak: bool) -> None:
        super().__init__("custom", allow_leak=allow_leak)
        self._is_splitter = hasattr(source, "split")
        self._source: Any = source if self._is_splitter else list(source)
        self.id = type(source).__name__ if self._is_splitter else "custom"

    def _split(self, data: Dataset, seed: int | None) -> Instance:
        seed = checked_seed(seed)
        groups = groups_of(data)
        if self._is_splitter:
            sets = self._ask_splitter(data, groups, seed)
        else:
            sets = checked_sets(self._source, len(data.rows))
        return Instance("custom", {}, seed, data.rows, groups=groups, sets=sets)

    def _ask_splitter(
        self, data: Dataset, groups: Rows | None, seed: int
    ) -> list[tuple[Rows, Rows]]:
        """Returns the splits of a seeded copy of the splitter, as positions among the rows."""
        splitter = copy.deepcopy(self._source)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = derive_seed(seed, 0)
        times = times_of(data) if splitters.expects_rows_in_time_order(splitter) else None
        order = None if times is None else np.argsort(times, kind="stable")
        rows = data.rows if order is None else data.rows[order]
        keywords = {}
        if groups is not None and splitters.takes_groups(splitter):
            keywords["groups"] = groups
        # A splitter that only counts the rows is spared the copy of the features.
        features = rows
        if splitters.reads_features(splitter):
            features = tables.take_rows(data.feature_table, rows)
        pairs = splitter.split(features, data.roles.target.values[rows], **keywords)
        sets = checked_sets(pairs, len(rows))
        return sets if order is None else [(order[train], order[test]) for train, test in sets]

    def __repr__(self) -> str:
        return repr(self._source) if self._is_splitter else f"<{len(self._source)} given splits>"


def as_resampling(source: object, allow_leak: bool = False) -> Resampling:
    """Returns any form of splits as a `Resampling`, which gets `allow_leak` if it is new."""
    if isinstance(source, Resampling):
        return source
    if isinstance(source, Integral):
        return Resampling("cv", allow_leak=allow_leak, folds=source)
    if splitters.is_leave_one_out(source):
        return Resampling("loo", allow_leak=allow_leak)
    has_splits = hasattr(source, "split") or isinstance(source, Iterable)
    if isinstance(source, str | type) or not has_splits:
        raise TypeError(
            "expected a Resampling from rsmp, a number of folds, a scikit-learn splitter or a list "
            f"of (train, test) positions, not {source!r}"
        )
    return _Foreign(source, allow_leak)
