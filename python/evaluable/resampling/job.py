"""One learner on the splits of one task, and what is kept of each iteration."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evaluable.data.task import Task
from evaluable.execution.notices import Notice
from evaluable.execution.work import Failure
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.splits.resampling import Resampling


class Job(NamedTuple):
    """Snapshots, which nothing outside the run can change.

    Attributes:
        use_weights: Where weights apply: "both", "fit", "score" or "none".
        nr: Its place in a benchmark.
    """

    task: Task
    learner: Learner
    resampling: Resampling
    seed: int
    use_weights: str
    fallback: Learner | None = None
    nr: int | None = None


class Iteration(NamedTuple):
    """`discarded` are the ids of callbacks whose writes to their own state were lost."""

    number: int
    learner: Learner
    predictions: dict[str, Prediction]
    data_extra: dict[str, Any]
    failures: Sequence[Failure] = ()
    notices: Sequence[Notice] = ()
    unseen_classes: Sequence[Any] = ()
    discarded: Sequence[str] = ()
