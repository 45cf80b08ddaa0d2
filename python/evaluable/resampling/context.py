"""What the callbacks of one iteration see."""

from collections.abc import Mapping
from typing import Any

from evaluable.data.task import Rows, Task
from evaluable.execution.notices import Notice
from evaluable.execution.work import Failure
from evaluable.models.learner import Learner, as_learner
from evaluable.models.prediction import Prediction
from evaluable.resampling.job import Job
from evaluable.splits.resampling import Resampling


class ContextResample:
    """One iteration. Its callbacks share it, and no other iteration sees it.

    Attributes:
        pdatas: `None` until the last stage, then a `Prediction` for each predict set. What a
            callback leaves here is what is stored and scored.
    """

    __slots__ = (
        "_data_extra",
        "_failures",
        "_is_trained",
        "_iteration",
        "_job",
        "_learner",
        "_notices",
        "_sets",
        "_valid",
        "pdatas",
    )
    _sets: tuple[Rows, Rows]

    def __init__(self, job: Job, iteration: int, notices: list[Notice]) -> None:
        self._job, self._learner, self._iteration = job, job.learner.clone(), iteration
        self._data_extra: dict[str, Any] = {}
        self._is_trained = False
        self._valid: tuple[Task, Rows] | None = None
        self._failures: list[Failure] = []
        self._notices = notices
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
    def learner(self) -> Learner:
        """This iteration's copy of the learner. It may be changed or replaced until training."""
        return self._learner

    @learner.setter
    def learner(self, learner: Any) -> None:
        if learner is self._learner:
            return
        if self._is_trained:
            raise AttributeError("the learner cannot be replaced once it is trained")
        fresh = as_learner(learner)
        self.task._snapshot(fresh.task_type)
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
