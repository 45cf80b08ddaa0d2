"""What statistics need to know about a result's splits: their sizes, repeats and groups."""

import numpy as np

from evaluable.data.roles import Rows
from evaluable.results.table import ResultTable
from evaluable.splits.instance import has_repeats
from evaluable.trials.job import Iteration

# The sizes of random splits are averaged over at most this many splits.
_SPLITS_MEASURED = 100


def test_to_train_ratio(table: ResultTable) -> float:
    """Returns the size of a test set divided by the size of a training set."""
    splits = table.resampling.instance
    if table.kind in ("cv", "loo"):
        return 1 / (len(table.iterations) - 1)
    if "folds" in splits.params:
        return float(1 / (splits.params["folds"] - 1))
    numbers = [each.number for each in table.primary()[:_SPLITS_MEASURED]]
    tested = sum(len(splits.positions(number, test=True)) for number in numbers)
    return tested / sum(len(splits.positions(number, test=False)) for number in numbers)


def repeats_of(table: ResultTable) -> list[list[Iteration]]:
    """Groups the iterations into repeats. Within a repeat, no row is tested twice."""
    resampling = table.resampling
    repeats: dict[int, list[Iteration]] = {}
    if resampling.key not in ("custom", "paired_subsampling"):
        for iteration in table.primary():
            repeats.setdefault(resampling.repeats(iteration.number), []).append(iteration)
        return list(repeats.values())
    # These resamplings do not number their repeats, so start a new one when a row comes again.
    has_one_split_per_repeat = table.kind in ("subsampling", "paired_subsampling")
    last_tested_in = np.full(table.data.total_rows, -1)
    repeat = 0
    for iteration in table.primary():
        rows = resampling.test_set(iteration.number)
        if has_one_split_per_repeat or (last_tested_in[rows] == repeat).any():
            repeat += 1
        last_tested_in[rows] = repeat
        repeats.setdefault(repeat, []).append(iteration)
    return list(repeats.values())


def has_groups(table: ResultTable) -> bool:
    """Returns whether some rows depend on each other: the task has groups or repeats a row."""
    return table.data.roles.group is not None or has_repeats(table.data.rows)


def groups_at(table: ResultTable, row_ids: Rows) -> Rows | None:
    """Returns the group of each of these rows, or `None` if all rows are independent.

    In a task that repeats rows and has no groups, the copies of a row form a group.
    """
    groups = table.data.roles.group
    if groups is not None:
        return groups[row_ids]
    return row_ids if has_groups(table) else None
