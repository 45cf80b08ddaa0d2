"""What the callbacks of one iteration see."""

from collections.abc import Mapping
from typing import Any

from evaluable.data.task import Task
from evaluable.learners.learner import Learner, as_learner
from evaluable.learners.prediction import Prediction
from evaluable.splits.resampling import Resampling
from evaluable.trials.job import Job


class ContextResample:
    """The state of one iteration, which a callback gets as its second argument.

    All callbacks of the iteration share it, and no other iteration sees it.

    Attributes:
        pdatas: `None` until the last stage, then a `Prediction` for each predict set. Whatever a
            callback leaves here is stored and scored.
        has_begun_training: Whether training has begun. From then on the learner cannot be replaced.

    Example:
        >>> import evaluable as ev
        >>> def show(callback, context):
        ...     print(context.iteration, context.learner.id, len(context.pdatas["test"]))
        >>> callback = ev.callback_resample("show", on_resample_end=show)
        >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 2, callback)
        0 classif.rpart 75
        1 classif.rpart 75
    """

    __slots__ = ("_data_extra", "_iteration", "_job", "_learner", "has_begun_training", "pdatas")

    def __init__(self, job: Job, iteration: int) -> None:
        self._job = job
        self._iteration = iteration
        self._learner = job.learner.clone()
        self._data_extra: dict[str, Any] = {}
        self.has_begun_training = False
        self.pdatas: dict[str, Prediction] | None = None

    @property
    def task(self) -> Task:
        """The whole task, read-only."""
        return self._job.task

    @property
    def resampling(self) -> Resampling:
        """The resampling with its splits, read-only."""
        return self._job.resampling

    @property
    def iteration(self) -> int:
        """The number of this iteration, from 0."""
        return self._iteration

    @property
    def result_name(self) -> str | None:
        """A name such as "0-iris-tree" (position, task, learner), or `None` outside a benchmark."""
        job = self._job
        return None if job.position is None else f"{job.position}-{job.task.id}-{job.learner.id}"

    @property
    def learner(self) -> Learner:
        """This iteration's copy of the learner. It may be changed or replaced until training."""
        return self._learner

    @learner.setter
    def learner(self, learner: Any) -> None:
        if learner is self._learner:
            return
        if self.has_begun_training:
            raise AttributeError(
                "the learner cannot be replaced once it is trained; "
                "replace it in on_resample_before_train"
            )
        replacement = as_learner(learner)
        if replacement.task_type is not None:
            # Raises if the learner is for the other task type.
            self.task.dataset.as_type(replacement.task_type)
        if not isinstance(learner, Learner):
            replacement.predict_sets = self._learner.predict_sets
        # Keep what earlier callbacks wrote to the state, unless the new learner sets it too.
        vars(replacement.state).update(vars(self._learner.state) | vars(replacement.state))
        self._learner = replacement

    @property
    def data_extra(self) -> dict[str, Any]:
        """Values that come back in the result. Assigning a dict adds its keys to those present."""
        return self._data_extra

    @data_extra.setter
    def data_extra(self, values: Mapping[str, Any]) -> None:
        if not isinstance(values, Mapping):
            raise TypeError(f"data_extra takes a dict, not a {type(values).__name__}")
        self._data_extra.update(values)

    def __repr__(self) -> str:
        return f"<ContextResample: iteration {self._iteration} of {self._learner.id!r}>"
