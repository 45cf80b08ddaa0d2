"""`partition`: one split of a task into training, test and validation rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaluable._checks import checked_seed
from evaluable._core import derive_seed
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.data.task import Task, dataset_of
from evaluable.splits.resampling import rsmp, splits_of


@dataclass(frozen=True, eq=False)
class Partition:
    """The row ids of one split, as `partition` returns them.

    It unpacks as `train, test`, or as `train, test, validation` if there are validation rows.

    Attributes:
        train: The ids of the training rows.
        test: The ids of the test rows.
        validation: The ids of the validation rows. It is empty unless two ratios were given.

    Example:
        >>> import evaluable as ev
        >>> split = ev.partition(ev.tsk("iris"), [0.6, 0.2], seed=0)
        >>> len(split.train), len(split.test), len(split.validation)
        (90, 30, 30)
    """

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
    """Splits a task once, keeping its classes or strata balanced and its groups together.

    If the task has an `order`, the earliest rows are for training and the latest for testing.

    Args:
        task: The data.
        ratio: The share of rows for training. Or two shares, for training and for testing, which
            leave the rest for validation.
        seed: Fixes the split.
        stratify: Whether to balance the classes or strata, as for `rsmp`.
        allow_leak: Shuffle the rows even if the task has an `order`.

    Returns:
        The row ids of each part.

    Raises:
        ValueError: A ratio is out of range, or leaves a part empty.

    Example:
        >>> import evaluable as ev
        >>> train, test = ev.partition(ev.tsk("iris"), 0.8, seed=0)
        >>> len(train), len(test)
        (120, 30)
    """

    def holdout(data: Dataset, ratio: float, seed: int) -> tuple[Rows, Rows]:
        rule = rsmp("holdout", ratio=ratio, stratify=stratify, allow_leak=allow_leak)
        splits = splits_of(rule, data, seed)
        return splits.ids(0, test=False), splits.ids(0, test=True)

    data = dataset_of(task)
    ratios = np.ravel(ratio).tolist()
    seed = checked_seed(seed)
    if len(ratios) not in (1, 2) or (len(ratios) == 2 and not sum(ratios) < 1):
        raise ValueError(f"ratio must be one share, or two whose sum is below 1, not {ratio!r}")
    train, rest = holdout(data, ratios[0], seed)
    if len(ratios) == 1:
        return Partition(train, rest, rest[:0])
    test_share = ratios[1] / (1 - ratios[0])
    if data.roles.order is None or allow_leak:
        test, validation = holdout(data.with_rows(rest), test_share, derive_seed(seed, 0))
    else:
        # The validation rows come before the test rows in time.
        validation, test = holdout(data.with_rows(rest), 1 - test_share, seed)
    return Partition(train, test, validation)
