"""One split of a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaluable._checks import checked_seed
from evaluable._core import derive_seed
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.data.task import Task, dataset_of
from evaluable.splits.resampling import rsmp


@dataclass(frozen=True, eq=False)
class Partition:
    """Row ids. It unpacks as `train, test`, followed by `validation` unless that is empty."""

    train: Rows
    test: Rows
    validation: Rows

    def __iter__(self) -> Iterator[Rows]:
        return (rows for rows in (self.train, self.test, self.validation) if len(rows))


def partition(
    task: Task,
    ratio: float | Sequence[float] = 0.67,
    seed: int | None = None,
    *,
    stratify: bool | str = True,
    allow_leak: bool = False,
) -> Partition:
    """Splits a task once, by strata and groups, and returns the row ids of each part.

    With an `order`, the earliest rows are for training and the latest for testing.

    Args:
        task: The data.
        ratio: The share for training. Two ratios are those for training and for testing, and the
            rest is for validation.
        seed: Fixes the split.
        stratify: As for `rsmp`.
        allow_leak: Shuffle the rows even if the task has an `order`.

    Raises:
        ValueError: The ratios leave a part empty.

    Example:
        >>> import evaluable as ev
        >>> [len(rows) for rows in ev.partition(ev.tsk("iris"), 0.8, seed=0)]
        [120, 30]
    """

    def holdout(data: Dataset, ratio: float, seed: int) -> tuple[Rows, Rows]:
        rule = rsmp("holdout", ratio=ratio, stratify=stratify, allow_leak=allow_leak)
        fixed = rule.splits_of(data, seed)
        return fixed.ids(0, test=False), fixed.ids(0, test=True)

    data, ratios, seed = dataset_of(task), np.ravel(ratio).tolist(), checked_seed(seed)
    if len(ratios) not in (1, 2) or (len(ratios) == 2 and not sum(ratios) < 1):
        raise ValueError(f"ratio must be one share, or two whose sum is below 1, not {ratio!r}")
    train, rest = holdout(data, ratios[0], seed)
    if len(ratios) == 1:
        return Partition(train, rest, rest[:0])
    test_share = ratios[1] / (1 - ratios[0])
    if data.roles.order is None or allow_leak:
        test, validation = holdout(data.with_rows(rest), test_share, derive_seed(seed, 0))
    else:
        validation, test = holdout(data.with_rows(rest), 1 - test_share, seed)
    return Partition(train, test, validation)
