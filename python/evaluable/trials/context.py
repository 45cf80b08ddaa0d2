"""What the callbacks of one iteration see."""

from collections.abc import Mapping
from typing import Any

from evaluable.data.task import Task
from evaluable.learners.learner import Learner, as_learner
from evaluable.learners.prediction import Prediction
from evaluable.splits.resampling import Resampling
from evaluable.trials.job import Job


class ContextResample:
    """One iteration. Its callbacks share it, and no other iteration sees it.

    Attributes:
        pdatas: `None` until the last stage, then a `Prediction` for each predict set. What a
            callback leaves here is what is stored and scored.
        has_begun_training: From then on, the learner cannot be replaced.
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
        """The instantiated resampling, read-only."""
        return self._job.resampling

    @property
    def iteration(self) -> int:
        """The number of this iteration, from 0."""
        return self._iteration

    @property
    def result_name(self) -> str | None:
        """In a benchmark, the position, task and learner of this iteration's result."""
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
            raise AttributeError("the learner cannot be replaced once it is trained")
        fresh = as_learner(learner)
        if fresh.task_type is not None:
            self.task.dataset.as_type(fresh.task_type)  # refuses a learner of the other type
        if not isinstance(learner, Learner):
            fresh.predict_sets = self._learner.predict_sets
        vars(fresh.state).update(vars(self._learner.state) | vars(fresh.state))
        self._learner = fresh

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
