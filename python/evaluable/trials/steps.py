"""The steps of one iteration. The Rust loop calls them, with the callbacks' stages in between."""

import time
from contextlib import ExitStack

import numpy as np

from evaluable._core import derive_seed
from evaluable._errors import SetupError
from evaluable.execution.recording import RecordedWarning
from evaluable.learners.learner import Learner
from evaluable.learners.prediction import Prediction
from evaluable.models import generators
from evaluable.models.training import TaskRows
from evaluable.sharing.fits import Candidate, Note, SharedFits
from evaluable.trials.bundling import obstacle_of
from evaluable.trials.context import ContextResample
from evaluable.trials.job import Failure, Iteration, Job

# The streams of a run's seed below this one belong to the repeats of the splits.
_FIRST_LEARNER_STREAM = 1 << 63


def _require_finite(prediction: Prediction) -> None:
    for values in (prediction.response, prediction.prob):
        if values is not None and values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("the predictions hold NaN or infinity")


class Steps:
    """It must be closed, since it may have borrowed the global generators."""

    def __init__(
        self,
        job: Job,
        number: int,
        crash: Failure | None,
        warnings: list[RecordedWarning],
        fits: SharedFits | str,
        may_change_model: bool,
    ) -> None:
        """Prepares one iteration.

        Args:
            job: What to run; and `number` is the iteration.
            crash: How this iteration ended a worker before, so that the fallback must serve.
            warnings: The list in which its warnings are being recorded.
            fits: Through which it shares work with its bundle, or else why it shares none.
            may_change_model: Whether a callback sees the model before it predicts.
        """
        self._job, self._number, self._crash, self._warnings = job, number, crash, warnings
        self._fits, self._may_change_model = fits, may_change_model
        self._candidate: Candidate | None = None
        self.context = ContextResample(job, number)
        self._rows: dict[str, TaskRows] = {}
        self._failures: list[Failure] = []
        self._borrowed: ExitStack | None = None
        if job.learner.specification.may_draw_globally:
            # From the start, so that no other iteration's callbacks draw during this one's fit.
            self._borrow_generators()

    def _borrow_generators(self) -> None:
        if self._borrowed is None:
            self._borrowed = ExitStack()
            self._borrowed.enter_context(generators.borrowed())

    def close(self) -> None:
        if self._borrowed is not None:
            self._borrowed.close()

    def describe(self) -> str:
        return self._job.describe(self._number)

    def split(self) -> None:
        data, splits = self._job.task.dataset, self._job.resampling.instance
        if isinstance(self._fits, SharedFits):
            train, test = self._fits.split.train, self._fits.split.test
        else:
            train, test = splits.ids(self._number, test=False), splits.ids(self._number, test=True)
        self._rows = {"train": TaskRows(data, train), "test": TaskRows(data, test)}

    def train(self) -> None:
        self.context.has_begun_training = True
        if self._crash is not None:
            self._fall_back(self._crash)
            return
        # A callback may have changed the learner.
        self._fits = obstacle_of(self.context.learner) or self._fits
        if isinstance(self._fits, SharedFits):
            self._candidate = self._fits.candidate(self._warnings)
        try:
            valid = self._train(self.context.learner, self._candidate)
        except Exception as error:
            if not self._can_fall_back(error):
                raise
            self._fall_back(Failure.of("train", error))
            return
        if valid is not None:
            self._rows["internal_valid"] = valid

    def predict(self) -> None:
        learner = self.context.learner
        if learner.substitute is None:
            started = time.perf_counter()
            try:
                predictions = self._predict(learner)
                for prediction in predictions.values() if self._job.fallback else ():
                    _require_finite(prediction)
            except Exception as error:
                if not self._can_fall_back(error):
                    raise
                self._fall_back(Failure.of("predict", error))
            else:
                learner.state["predict_time"] = time.perf_counter() - started
                self.context.pdatas = predictions
                return
        assert learner.substitute is not None
        self.context.pdatas = self._predict(learner.substitute)

    def _train(self, learner: Learner, candidate: Candidate | None = None) -> TaskRows | None:
        specification = learner.specification
        seed = derive_seed(self._job.seed, _FIRST_LEARNER_STREAM + self._number)
        if specification.may_draw_globally:
            self._borrow_generators()
            generators.seed_all(seed)
        use_weights = self._job.use_weights in ("both", "fit")
        train, test = self._rows["train"], self._rows["test"]
        shared_fit = candidate.fit if candidate else None
        return learner.train_on(specification, train, seed, use_weights, test.row_ids, shared_fit)

    def _predict(self, learner: Learner) -> dict[str, Prediction]:
        model, use_weights = learner.require_fitted(), self._job.use_weights in ("both", "score")
        predictions, shared = {}, self._candidate
        is_as_fitted = learner is self.context.learner and not self._may_change_model
        shared = shared if shared and shared.has_shared and is_as_fitted else None
        for probe in learner.probes(self.context.learner.predict_sets):
            if (rows := self._rows.get(probe.predict_set)) is not None:
                asked = (
                    shared.predicting(model, probe.predict_set, rows.row_ids) if shared else model
                )
                predictions[probe.predict_set] = probe(asked, rows, use_weights)
            elif not self._failures:
                raise SetupError("the predict set 'internal_valid' needs a learner with validate=")
        return predictions

    def _can_fall_back(self, error: Exception) -> bool:
        return self._job.fallback is not None and not isinstance(error, SetupError)

    def _fall_back(self, failure: Failure) -> None:
        assert self._job.fallback is not None
        self._failures.append(failure)
        substitute = self._job.fallback.clone()
        self._train(substitute)
        self.context.learner.substitute = substitute

    def outcome(self, discarded: list[str], keeps_model: bool) -> Iteration:
        """Returns what is kept of the iteration, once all its stages have run."""
        learner, predictions = self.context.learner, self.context.pdatas
        for name in learner.predict_sets:
            is_whole = isinstance(predictions, dict) and (
                name not in self._rows or isinstance(predictions.get(name), Prediction)
            )
            if not is_whole:
                raise TypeError(
                    f"in {self.describe()}, a callback left no Prediction in pdatas[{name!r}]"
                )
        predictor = (learner.substitute or learner).fitted
        unseen = predictor.unseen_classes(self._job.task.dataset) if predictor else []
        if not keeps_model:
            for model in filter(None, (learner.fitted, predictor)):
                model.discard()
        obstacle = self._fits if isinstance(self._fits, str) else ""
        return Iteration(
            self._number,
            learner,
            predictions or {},
            self.context.data_extra,
            self._failures,
            self._warnings,
            unseen,
            discarded,
            self._candidate.note if self._candidate else Note(obstacle=obstacle),
        )
