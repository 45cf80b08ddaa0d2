"""Finds splits that let a model see what it is tested on."""

import numpy as np

from evaluable._core import first_overlap
from evaluable.data.dataset import Dataset
from evaluable.splits.instance import Instance, groups_of, times_of


def require_enough_earlier_rows(splits: Instance) -> None:
    """Raises if a holdout by time loses over half of its training rows to the tested groups."""
    if splits.key != "holdout" or splits.keys is None or splits.groups is None:
        return
    earlier = len(splits.row_ids) - len(splits.positions(0, test=True))
    left = len(splits.positions(0, test=False))
    if 2 * left < earlier:
        raise ValueError(
            "the task's groups overlap in time, so testing on later rows of other groups "
            f"leaves only {left} of the {earlier} earlier rows to train on; leave out "
            "group= to test on later rows, or order= to test on other groups"
        )


def leak_in(splits: Instance, data: Dataset) -> str | None:
    """Returns a description of the first leak in the splits, or `None` if there is none."""
    is_given = splits.key in ("custom", "custom_cv")
    follows_time = splits.key in ("holdout", "time_series") and splits.keys is not None
    # Whoever asks for "insample" knows that the test rows are trained on.
    times = None if follows_time or splits.key == "insample" else times_of(data)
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
