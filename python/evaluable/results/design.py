"""What statistics need to know of a result's splits."""

import numpy as np

from evaluable.data.roles import Rows
from evaluable.results.table import ResultTable
from evaluable.splits.instance import has_repeats
from evaluable.trials.job import Iteration

# The sizes of random splits are averaged over this many.
_SPLITS_MEASURED = 100


def test_over_train(table: ResultTable) -> float:
    """Returns the size of a test set over that of a training set."""
    splits = table.resampling.instance
    if table.kind in ("cv", "loo"):
        return 1 / (len(table.iterations) - 1)
    if "folds" in splits.params:
        return float(1 / (splits.params["folds"] - 1))
    numbers = [each.number for each in table.primary()[:_SPLITS_MEASURED]]
    tested = sum(len(splits.positions(number, test=True)) for number in numbers)
    return tested / sum(len(splits.positions(number, test=False)) for number in numbers)


def repeats_of(table: ResultTable) -> list[list[Iteration]]:
    """Returns runs of iterations in which no row is tested twice."""
    rule, found = table.resampling, dict[int, list[Iteration]]()
    if rule.key not in ("custom", "paired_subsampling"):
        for each in table.primary():
            found.setdefault(rule.repeats(each.number), []).append(each)
        return list(found.values())
    is_single = table.kind in ("subsampling", "paired_subsampling")
    latest_repeat, repeat = np.full(table.data.total_rows, -1), 0
    for each in table.primary():
        rows = rule.test_set(each.number)
        if is_single or (latest_repeat[rows] == repeat).any():
            repeat += 1
        latest_repeat[rows] = repeat
        found.setdefault(repeat, []).append(each)
    return list(found.values())


def has_groups(table: ResultTable) -> bool:
    return table.data.roles.group is not None or has_repeats(table.data.rows)


def groups_at(table: ResultTable, row_ids: Rows) -> Rows | None:
    """Returns what these rows depend on each other by, or `None` if they do not."""
    groups = table.data.roles.group
    if groups is not None:
        return groups[row_ids]
    return row_ids if has_groups(table) else None
