"""A job (one learner on the splits of one task), and the record of each of its iterations."""

import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple

from evaluable.data.task import ReadOnlyTask
from evaluable.execution.recording import RecordedWarning
from evaluable.learners.learner import Learner
from evaluable.learners.prediction import Prediction
from evaluable.sharing.fits import Note
from evaluable.splits.resampling import Resampling


class Job(NamedTuple):
    """One learner on the splits of one task.

    It holds copies of the user's arguments, so nothing outside the run can change it.

    Attributes:
        use_weights: Where weights apply: "both", "fit", "score" or "none".
        position: The job's position in a benchmark, or `None` in `resample`.
    """

    task: ReadOnlyTask
    learner: Learner
    resampling: Resampling
    seed: int
    use_weights: str
    fallback: Learner | None = None
    position: int | None = None

    def describe(self, iteration: int) -> str:
        """Returns the name of an iteration, for messages."""
        if self.position is None:
            return f"iteration {iteration}"
        return f"iteration {iteration} of {self.learner.id!r} on {self.task.id!r}"


class Failure(NamedTuple):
    """An error after which the fallback learner predicted."""

    stage: str
    type: str
    message: str
    traceback: str

    @classmethod
    def of(cls, stage: str, error: BaseException) -> "Failure":
        trace = "".join(traceback.format_exception(error)) if error.__traceback__ else ""
        return cls(stage, type(error).__name__, str(error), trace)


class Iteration(NamedTuple):
    """The outcome of one trial.

    Attributes:
        predictions: The prediction of each predict set.
        unseen_classes: The task's classes that the training rows lacked.
        discarded: The ids of the callbacks whose writes to their own state were lost.
        note: The work that this fit shared with other fits.
    """

    number: int
    learner: Learner
    predictions: dict[str, Prediction]
    data_extra: dict[str, Any]
    failures: Sequence[Failure] = ()
    warnings: Sequence[RecordedWarning] = ()
    unseen_classes: Sequence[Any] = ()
    discarded: Sequence[str] = ()
    note: Note = Note()
