"""The steps of an iteration, which the Rust loop calls in order."""

import copy
import sys
import time
from bisect import bisect_right
from itertools import accumulate

import numpy as np

from evaluable._core import derive_seed
from evaluable._process import seed_generators
from evaluable._progress import logger
from evaluable._state import differ
from evaluable.data.task import Rows, Task
from evaluable.execution import notices
from evaluable.execution.work import Call, Failure, Traits, Work, failure_of
from evaluable.models.inspection import SetupError
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.resampling.callbacks import STAGES, CallbackResample
from evaluable.resampling.context import ContextResample
from evaluable.resampling.job import Iteration, Job

# The generator's streams below this one belong to the repeats of the splits.
_LEARNER_STREAMS = 1 << 63


def _require_complete(prediction: Prediction) -> None:
    for values in (prediction.response, prediction.prob):
        if values is not None and values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("the predictions hold NaN or infinity")


class Run(Work):
    """The iterations of all jobs, as one list."""

    def __init__(
        self, jobs: list[Job], callbacks: list[CallbackResample], store_models: bool
    ) -> None:
        self.jobs, self.callbacks, self.store_models = jobs, callbacks, store_models
        self.firsts = [0, *accumulate(job.resampling.iters for job in jobs)]
        self.count = self.firsts[-1]
        self._presumed: Failure | None = None
        learners = (each for job in jobs for each in (job.learner, job.fallback) if each)
        self.traits = Traits(
            all(job.learner._gains_from_threads(job.task) for job in jobs),
            bool(callbacks),
            sum(job.task._cells() * job.resampling.iters for job in jobs),
            any(each._recipe and each._recipe.is_foreign for each in learners),
        )
        self._is_logged = "logging" in sys.modules and logger().isEnabledFor(10)

    def locate(self, number: int) -> tuple[Job, int]:
        at = bisect_right(self.firsts, number) - 1
        return self.jobs[at], number - self.firsts[at]

    def describe(self, number: int) -> str:
        job, iteration = self.locate(number)
        return f"iteration {iteration}" + (
            "" if job.nr is None else f" of {job.learner.id!r} on {job.task.id!r}"
        )

    def end_of_kind(self, number: int) -> int:
        return self.firsts[bisect_right(self.firsts, number)]

    def shared(self) -> list[object]:
        learners = [each for job in self.jobs for each in (job.learner, job.fallback) if each]
        parts = (
            part for each in learners for part in (each._recipe, each._estimator, each.validate)
        )
        return [
            *(each for job in self.jobs for each in (job.task, job.resampling)),
            *(p for p in parts if not isinstance(p, float | str | None)),
        ]

    def after(self, failure: Failure) -> Work | None:
        twin = copy.copy(self)
        twin._presumed = failure
        return None if self.jobs[0].fallback is None else twin

    def calls(self, stage: str) -> list[Call]:
        if stage not in STAGES:
            return [(getattr(self, stage), None)]
        return [
            (each.stages[stage], at)
            for at, each in enumerate(self.callbacks)
            if stage in each.stages
        ]

    def start(self, number: int) -> tuple[ContextResample, list[CallbackResample]]:
        if self._is_logged:
            logger().debug("starting %s", self.describe(number))
        context = ContextResample(*self.locate(number), notices.start())
        if self.is_isolated:
            return context, [callback._with_own_state() for callback in self.callbacks]
        return context, self.callbacks

    def split(self, context: ContextResample) -> None:
        fixed, iteration = context._job.resampling._fixed(), context._iteration
        context._sets = fixed.ids(iteration, False), fixed.ids(iteration, True)

    def train(self, context: ContextResample) -> None:
        context._is_trained = True
        if self._presumed is not None:
            self._fall_back(context, self._presumed)
            return
        try:
            context._valid = self._train(context._learner, context)
        except Exception as error:
            if context._job.fallback is None or isinstance(error, SetupError):
                raise
            self._fall_back(context, failure_of("train", error))

    def predict(self, context: ContextResample) -> None:
        learner, started = context._learner, time.perf_counter()
        try:
            if learner._stand_in is None:
                context.pdatas = self._predict(learner, context)
                for prediction in context.pdatas.values() if context._job.fallback else ():
                    _require_complete(prediction)
                learner.state.__dict__["predict_time"] = time.perf_counter() - started
                return
        except Exception as error:
            if context._job.fallback is None or isinstance(error, SetupError):
                raise
            self._fall_back(context, failure_of("predict", error))
        assert learner._stand_in is not None
        context.pdatas = self._predict(learner._stand_in, context)

    def finish(self, context: ContextResample, callbacks: list[CallbackResample]) -> Iteration:
        learner, pdatas = context._learner, context.pdatas
        discarded = []
        if callbacks:
            for name in learner.predict_sets:
                is_due = name != "internal_valid" or context._valid is not None
                if not isinstance(pdatas, dict) or (
                    is_due and not isinstance(pdatas.get(name), Prediction)
                ):
                    raise TypeError(
                        f"in iteration {context.iteration}, a callback left no Prediction in "
                        f"pdatas[{name!r}]"
                    )
            pairs = zip(callbacks, self.callbacks, strict=True)
            discarded = [
                given.id for used, given in pairs if differ(vars(given.state), vars(used.state))
            ]
        unseen = (learner._stand_in or learner)._unseen_classes(context._job.task)
        if not self.store_models:
            for each in filter(None, (learner, learner._stand_in)):
                each.model = each._reference_rows = None
        return Iteration(
            context._iteration,
            learner,
            pdatas or {},
            context._data_extra,
            context._failures,
            context._notices,
            unseen,
            discarded,
        )

    def _train(self, learner: Learner, context: ContextResample) -> tuple[Task, Rows] | None:
        job, (train, test) = context._job, context._sets
        seed = derive_seed(job.seed, _LEARNER_STREAMS + context._iteration)
        if learner._recipe is None or learner._recipe.is_foreign:
            seed_generators(seed)
        return learner._train(job.task, train, seed, job.use_weights in ("both", "fit"), test)

    def _predict(self, learner: Learner, context: ContextResample) -> dict[str, Prediction]:
        task, weighted = context._job.task, context._job.use_weights in ("both", "score")
        found = {}
        for name in context._learner.predict_sets:
            if name != "internal_valid":
                found[name] = learner._predict(task, context._sets[name == "test"], weighted)
            elif context._valid is not None:
                found[name] = learner._predict(*context._valid, weighted)
            elif not context._failures:
                raise SetupError("the predict set 'internal_valid' needs a learner with validate=")
        return found

    def _fall_back(self, context: ContextResample, failure: Failure) -> None:
        assert context._job.fallback is not None
        context._failures.append(failure)
        stand_in = context._job.fallback.clone()
        self._train(stand_in, context)
        context._learner._stand_in = stand_in
