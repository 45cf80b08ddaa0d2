"""A study, which each worker receives once, and the small bundles of trials that follow it."""

import logging
from functools import cached_property
from typing import NamedTuple

from evaluable import _core
from evaluable._progress import logger
from evaluable._state import differ
from evaluable.data.task import Task
from evaluable.execution import recording
from evaluable.execution.work import Traits, Work
from evaluable.learners.learner import Learner
from evaluable.sharing.fits import SharedFits
from evaluable.trials.bundling import Bundling, Trial
from evaluable.trials.callbacks import CallbackResample
from evaluable.trials.job import Failure, Iteration, Job
from evaluable.trials.steps import Steps


class Bundle(NamedTuple):
    """Trials of one split, which one worker runs in order.

    Attributes:
        crash: The failure, if the bundle crashed a worker before. The fallback then predicts.
        is_apart: Whether this is a single trial that shares no work, to find the cause of a crash.
    """

    trials: tuple[Trial, ...]
    crash: Failure | None = None
    is_apart: bool = False


class Study(Work[Bundle, list[Iteration]]):
    """The tasks, splits, learners, callbacks and seed of a run.

    Attributes:
        copies_callbacks: Whether each iteration gets its own copy of the callbacks' states.
        obstacle: Why no job may share work, or "" if they may.
    """

    def __init__(
        self,
        jobs: list[Job],
        callbacks: list[CallbackResample],
        store_models: bool,
        copies_callbacks: bool,
        obstacle: str,
    ) -> None:
        self.jobs = jobs
        self.callbacks = callbacks
        self.store_models = store_models
        self.copies_callbacks = copies_callbacks
        self.obstacle = obstacle
        self._logs_iterations = logger().isEnabledFor(logging.DEBUG)
        self.traits = self._traits()

    @cached_property
    def bundling(self) -> Bundling:
        are_models_seen = self.store_models or bool(self.callbacks)
        return Bundling(self.jobs, are_models_seen, self.obstacle)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "bundling"}

    def _learners(self) -> list[Learner]:
        """Returns every learner and fallback."""
        return [each for job in self.jobs for each in (job.learner, job.fallback) if each]

    def _traits(self) -> Traits:
        """Returns the facts from which `execution` decides where the study runs."""
        pairs = [(job.learner.specification, job.task.dataset) for job in self.jobs]
        draws_globally = any(each.specification.may_draw_globally for each in self._learners())
        return Traits(
            gains_from_threads=all(
                specification.gains_from_threads(len(data.rows), data.cells)
                for specification, data in pairs
            ),
            is_trivial=not self.callbacks and all(each.is_trivial for each, _ in pairs),
            has_user_code=draws_globally or bool(self.callbacks),
            takes_turns=draws_globally or any(each.seeds_the_process for each, _ in pairs),
            has_callbacks=bool(self.callbacks),
            has_fallback=any(job.fallback for job in self.jobs),
            cells=sum(job.task.dataset.cells * job.resampling.iters for job in self.jobs),
        )

    def trials(self) -> list[Trial]:
        """Returns every trial, by job and then by iteration."""
        return [
            Trial(position, iteration)
            for position, job in enumerate(self.jobs)
            for iteration in range(job.resampling.iters)
        ]

    def run(self, item: Bundle) -> list[Iteration]:
        if not item.trials:
            return []
        fits = None if item.is_apart or item.crash else self.bundling.fits_for(item.trials[0])
        return [self.run_trial(trial, item.crash, fits) for trial in item.trials]

    def run_trial(self, trial: Trial, crash: Failure | None, fits: SharedFits | None) -> Iteration:
        """Runs one iteration, with the stages of its callbacks."""
        job = self.jobs[trial.job]
        warnings = recording.start()
        if self._logs_iterations:
            logger().debug("starting %s", job.describe(trial.iteration))
        callbacks = self.callbacks
        if self.copies_callbacks:
            callbacks = [callback.with_own_state() for callback in callbacks]
        # A job that could share has no `fits` only when it runs again after a crash.
        obstacle = self.bundling.obstacles.get(trial.job, "a worker was lost")
        may_change = any("on_resample_before_predict" in each.stages for each in callbacks)
        steps = Steps(job, trial.iteration, crash, warnings, fits or obstacle, may_change)
        try:
            _core.run_stages(steps, steps.context, callbacks)
        finally:
            steps.close()
        discarded = [
            given.id
            for given, used in zip(self.callbacks, callbacks, strict=True)
            if differ(vars(given.state), vars(used.state))
        ]
        return steps.outcome(discarded, self.store_models)

    def describe(self, item: Bundle) -> str:
        if not item.trials:
            return ""
        first = item.trials[0]
        return self.jobs[first.job].describe(first.iteration)

    def kind_of(self, item: Bundle) -> tuple[int, ...]:
        return tuple(trial.job for trial in item.trials)

    def shared_objects(self) -> list[object]:
        shared: list[object] = []
        for job in self.jobs:
            shared += job.task, job.task.dataset, job.resampling
        for learner in self._learners():
            shared.append(learner.specification)
            if isinstance(learner.validate, Task):
                shared += learner.validate, learner.validate.dataset
        return shared

    def after_crash(self, item: Bundle, error: Exception) -> Bundle | None:
        if len(item.trials) != 1:
            # Any trial may be the cause. An empty bundle reports all as lost, to be run singly.
            return Bundle(()) if item.trials else None
        if item.crash is not None or self.jobs[item.trials[0].job].fallback is None:
            return None
        return item._replace(crash=Failure("process", type(error).__name__, str(error), ""))
