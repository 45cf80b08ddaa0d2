"""The steps of one iteration. The Rust loop calls them, with the callbacks' stages in between."""

import time
from contextlib import ExitStack

import numpy as np

from evaluable._core import derive_seed
from evaluable._errors import SetupError
from evaluable.execution.recording import RecordedWarning
from evaluable.learners.learner import Learner, probes_of, require_fitted, train_on
from evaluable.learners.prediction import Prediction
from evaluable.models import generators
from evaluable.models.training import TaskRows
from evaluable.sharing.fits import Candidate, Note, SharedFits
from evaluable.trials.bundling import obstacle_of
from evaluable.trials.context import ContextResample
from evaluable.trials.job import Failure, Iteration, Job

# A run's seed yields numbered random streams. The splits use those below this number.
_FIRST_LEARNER_STREAM = 1 << 63


def _require_finite(prediction: Prediction) -> None:
    for values in (prediction.response, prediction.prob):
        if values is not None and values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError("the predictions hold NaN or infinity")


class Steps:
    """The steps of one iteration: `split`, `train` and `predict`.

    It must be closed, since it may have borrowed the global random generators.

    Args:
        job: The job to run.
        number: The number of the iteration.
        crash: The failure, if this iteration crashed a worker before. The fallback then predicts.
        warnings: The list in which the iteration's warnings are being recorded.
        fits: The work that the iteration shares with its bundle, or the reason why it shares none.
        may_change_model: Whether a callback sees the model before it predicts.
    """

    def __init__(
        self,
        job: Job,
        number: int,
        crash: Failure | None,
        warnings: list[RecordedWarning],
        fits: SharedFits | str,
        may_change_model: bool,
    ) -> None:
        self._job = job
        self._number = number
        self._crash = crash
        self._warnings = warnings
        self._fits = fits
        self._may_change_model = may_change_model
        self._candidate: Candidate | None = None
        self.context = ContextResample(job, number)
        self._rows: dict[str, TaskRows] = {}
        self._failures: list[Failure] = []
        self._borrowed: ExitStack | None = None
        if job.learner.specification.may_draw_globally:
            # Borrow them now, so that no other iteration's callbacks draw during this one's fit.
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
        """Looks up the training and test rows."""
        data = self._job.task.dataset
        splits = self._job.resampling.instance
        if isinstance(self._fits, SharedFits):
            train, test = self._fits.split.train, self._fits.split.test
        else:
            train, test = splits.ids(self._number, test=False), splits.ids(self._number, test=True)
        self._rows = {"train": TaskRows(data, train), "test": TaskRows(data, test)}

    def train(self) -> None:
        """Trains the learner, or the fallback if the learner fails."""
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
        """Fills `context.pdatas` with the learner's predictions, or the fallback's if it fails."""
        learner = self.context.learner
        if learner.substitute is None:
            started = time.perf_counter()
            try:
                predictions = self._predict(learner)
                if self._job.fallback:
                    for prediction in predictions.values():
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
        """Trains a learner, and returns the rows that it held out for validation, if any."""
        specification = learner.specification
        seed = derive_seed(self._job.seed, _FIRST_LEARNER_STREAM + self._number)
        if specification.may_draw_globally:
            self._borrow_generators()
            generators.seed_all(seed)
        use_weights = self._job.use_weights in ("both", "fit")
        train, test = self._rows["train"], self._rows["test"]
        shared_fit = candidate.fit if candidate else None
        return train_on(learner, specification, train, seed, use_weights, test.row_ids, shared_fit)

    def _predict(self, learner: Learner) -> dict[str, Prediction]:
        model = require_fitted(learner)
        use_weights = self._job.use_weights in ("both", "score")
        # Shared work can predict only for the learner's own model, exactly as it was fitted.
        is_as_fitted = learner is self.context.learner and not self._may_change_model
        candidate = self._candidate
        shared = candidate if candidate and candidate.has_shared and is_as_fitted else None
        predictions = {}
        for probe in probes_of(learner, self.context.learner.predict_sets):
            name = probe.predict_set
            if (rows := self._rows.get(name)) is not None:
                predictor = shared.predicting(model, name, rows.row_ids) if shared else model
                predictions[name] = probe(predictor, rows, use_weights)
            elif not self._failures:
                raise SetupError("the predict set 'internal_valid' needs a learner with validate=")
        return predictions

    def _can_fall_back(self, error: Exception) -> bool:
        return self._job.fallback is not None and not isinstance(error, SetupError)

    def _fall_back(self, failure: Failure) -> None:
        """Records the failure, and trains the fallback to predict in place of the learner."""
        assert self._job.fallback is not None
        self._failures.append(failure)
        substitute = self._job.fallback.clone()
        self._train(substitute)
        self.context.learner.substitute = substitute

    def outcome(self, discarded: list[str], keeps_model: bool) -> Iteration:
        """Returns the record of the iteration. Call it once all stages have run."""
        learner = self.context.learner
        predictions = self.context.pdatas
        for name in learner.predict_sets:
            is_intact = isinstance(predictions, dict) and (
                name not in self._rows or isinstance(predictions.get(name), Prediction)
            )
            if not is_intact:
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
