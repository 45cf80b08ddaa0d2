"""Finds splits that let a model see what it is tested on."""

import numpy as np

from evaluable._core import first_overlap
from evaluable.data.dataset import Dataset
from evaluable.splits.instance import Instance, groups_of, times_of


def rows_lost_to_groups(splits: Instance) -> tuple[int, int] | None:
    """Returns how many earlier rows a holdout by time keeps, and of how many, if under half."""
    if splits.key != "holdout" or splits.keys is None or splits.groups is None:
        return None
    earlier = len(splits.row_ids) - len(splits.positions(0, test=True))
    left = len(splits.positions(0, test=False))
    return (left, earlier) if 2 * left < earlier else None


def leak_in(splits: Instance, data: Dataset) -> str | None:
    """Returns what leaks in the first split that does, or `None`."""
    is_given = splits.key in ("custom", "custom_cv")
    goes_forward = splits.key in ("holdout", "time_series") and splits.keys is not None
    # "insample" says by its name that the test rows are trained on.
    times = None if goes_forward or splits.key == "insample" else times_of(data)
    groups = groups_of(data) if is_given else None
    if splits.sets and (number := first_overlap(splits.sets, len(data.rows))) is not None:
        return f"split {number} tests rows that it also trains on"
    if times is None and groups is None:
        return None
    for number, (train, test) in enumerate(splits.pairs()):
        if groups is not None and np.isin(groups[test], groups[train]).any():
            return f"split {number} puts rows of one group on both sides"
        if times is not None and times[train].max() > times[test].min():
            return (
                f"the task has an order, and split {number} trains on rows that are later than "
                "some it tests, which rsmp('time_series') and rsmp('holdout') never do"
            )
    return None
