"""The steps of an iteration, which the Rust loop calls in order."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from evaluable._core import derive_seed
from evaluable._state import differ
from evaluable.data.task import Task
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.resampling.callbacks import STAGES, CallbackResample
from evaluable.resampling.context import ContextResample
from evaluable.resampling.splitters import Resampling
from evaluable.resampling.threads import Inheritance

# The generator's streams below this one belong to the repeats of the splits.
_LEARNER_STREAMS = 1 << 63


class Iteration(NamedTuple):
    """What is kept of an iteration."""

    learner: Learner
    prediction: Prediction
    data_extra: dict[str, Any]
    unseen_classes: list[Any]


class Job:
    """One learner on the splits of one task."""

    def __init__(
        self,
        task: Task,
        learner: Learner,
        resampling: Resampling,
        callbacks: list[CallbackResample],
        *,
        seed: int,
        store_models: bool,
        use_weights: str,
        isolated: bool,
    ) -> None:
        self.task, self.learner, self.resampling, self.callbacks = (
            task,
            learner,
            resampling,
            callbacks,
        )
        self.seed, self.store_models, self.use_weights = seed, store_models, use_weights
        self.discarded: set[str] = set()
        self._isolated = isolated
        self.enter_worker = Inheritance().apply if isolated else None

    def calls(self, stage: str) -> list[tuple[Callable[..., object], int | None]]:
        """The functions of a stage, each with the position of its callback if it has one."""
        if stage not in STAGES:
            return [(getattr(self, stage), None)]
        return [
            (each.stages[stage], at)
            for at, each in enumerate(self.callbacks)
            if stage in each.stages
        ]

    def start(self, iteration: int) -> tuple[ContextResample, list[CallbackResample]]:
        context = ContextResample(self.task, self.learner.clone(), self.resampling, iteration)
        if self._isolated:
            return context, [callback._with_own_state() for callback in self.callbacks]
        return context, self.callbacks

    def split(self, context: ContextResample) -> None:
        instance, iteration = self.resampling._instance, context.iteration
        assert instance is not None
        context._sets = instance.ids(iteration, False), instance.ids(iteration, True)

    def train(self, context: ContextResample) -> None:
        seed = derive_seed(self.seed, _LEARNER_STREAMS + context.iteration)
        context._is_trained = True
        context.learner._train(
            self.task, context._sets[0], seed, self.use_weights in ("both", "fit")
        )

    def predict(self, context: ContextResample) -> None:
        learner, started = context.learner, time.perf_counter()
        weighted = self.use_weights in ("both", "score")
        context.pdatas = {"test": learner._predict(self.task, context._sets[1], weighted)}
        learner.state["predict_time"] = time.perf_counter() - started

    def finish(self, context: ContextResample, callbacks: list[CallbackResample]) -> Iteration:
        prediction = context.pdatas.get("test") if isinstance(context.pdatas, dict) else None
        if not isinstance(prediction, Prediction):
            raise TypeError(
                f"in iteration {context.iteration}, a callback left no Prediction in pdatas['test']"
            )
        for used, given in zip(callbacks, self.callbacks, strict=True):
            if given.id not in self.discarded and differ(vars(given.state), vars(used.state)):
                self.discarded.add(given.id)
        learner = context.learner
        unseen = learner._unseen_classes(self.task)
        if not self.store_models:
            learner.model = None
        return Iteration(learner, prediction, context.data_extra, unseen)
