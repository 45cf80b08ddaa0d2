"""One split of a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evaluable._checks import checked_seed
from evaluable._core import derive_seed
from evaluable.data.task import Rows, Task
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
) -> Partition:
    """Splits a task once, by strata and groups.

    `ratio` is the share for training. Two ratios are those for training and for testing, and the
    rest is for validation.
    """

    def holdout(task: Task, ratio: float, seed: int) -> tuple[Rows, Rows]:
        fixed = rsmp("holdout", ratio=ratio, stratify=stratify, seed=seed).instantiate(task)
        return fixed.train_set(0), fixed.test_set(0)

    ratios, seed = np.ravel(ratio).tolist(), checked_seed(seed)
    if len(ratios) not in (1, 2) or (len(ratios) == 2 and not sum(ratios) < 1):
        raise ValueError(f"ratio must be one share, or two whose sum is below 1, not {ratio!r}")
    train, rest = holdout(task, ratios[0], seed)
    if len(ratios) == 1:
        return Partition(train, rest, rest[:0])
    return Partition(
        train, *holdout(task._view(rest), ratios[1] / (1 - ratios[0]), derive_seed(seed, 0))
    )
