"""`Learner`: something that trains on a task and predicts its rows."""

import copy
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from numbers import Real
from typing import Any, Self

from evaluable._checks import checked_seed, one_of
from evaluable._errors import SetupError
from evaluable._state import NotLoaded, State, copied
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.data.task import Task, dataset_of
from evaluable.learners.frame_index import FrameIndex
from evaluable.learners.prediction import Prediction, with_frame_index
from evaluable.learners.probes import Predict, Probe, predict_table
from evaluable.libraries import registry
from evaluable.libraries.base import name_of
from evaluable.metrics.measure import checked_predict_sets
from evaluable.models import generators, importance, training
from evaluable.models.fitted import (
    ALL_OUTPUTS,
    FittedModel,
    knows_only_numbers,
    warn_of_unseen_classes,
)
from evaluable.models.specification import Specification, require_estimator
from evaluable.models.training import TaskRows

Validate = float | str | Task | None


def _checked_validate(validate: Any) -> Validate:
    is_share = isinstance(validate, Real) and 0 < float(validate) < 1
    if not (validate is None or is_share or isinstance(validate, Task) or validate == "test"):
        raise ValueError(
            f"validate must be a share between 0 and 1, 'test' or a Task, not {validate!r}"
        )
    return validate  # type: ignore[no-any-return]


def _default_id(estimator: Any) -> str:
    is_pipeline = registry.is_pipeline(estimator)
    return name_of(registry.final_estimator(estimator) if is_pipeline else estimator)


class Learner:
    """A scikit-learn style estimator as `resample` sees it. `lrn` makes the built-in ones.

    It keeps an unfitted copy of the estimator, so later changes to yours do not reach it.

    Attributes:
        id: A name for results and messages.
        state: Free-form values, and after use `train_time` and `predict_time` in seconds.
        task_type: "classif" or "regr", or `None` if the estimator does not say.
        predict_type: "prob" keeps probabilities and scores where the model has them; "response"
            does not ask for them.
        predict_sets: What a run predicts: any of "train", "test" and "internal_valid".
        validate: The rows for early stopping: a share of the training rows, "test", or a `Task`.
        fit_params: Further keywords of the estimator's `fit`.
        varied_params: The setting that `benchmark_grid` gave it, which results show as columns.
        fitted: What training made, or `None` before it. `model` is its estimator.
        substitute: The trained fallback that predicts for a learner that failed in a run.

    Raises:
        TypeError: The estimator has no `fit` or no `predict`.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.naive_bayes import GaussianNB
        >>> task = ev.tsk("iris")
        >>> ev.Learner(GaussianNB()).train(task).predict(task.features([0])).response.tolist()
        ['setosa']
    """

    varied_params: Mapping[str, Any] = {}

    def __init__(
        self,
        estimator: Any,
        id: str | None = None,
        predict_type: str = "prob",
        *,
        predict_sets: str | Iterable[str] = "test",
        validate: Validate = None,
        fit_params: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(estimator, Specification):
            require_estimator(estimator)
            estimator = Specification.of(estimator)
        self.specification = estimator
        self.id = id or _default_id(estimator.estimator)
        self.task_type = estimator.task_type
        self.predict_type = one_of(predict_type, ("prob", "response"), "predict_type")
        self.predict_sets = checked_predict_sets(predict_sets)
        self.validate = _checked_validate(validate)
        self.fit_params = dict(fit_params or {})
        self.state = State()
        self.fitted: FittedModel | None = None
        self.substitute: Learner | None = None

    @property
    def specification(self) -> Specification:
        """The unfitted estimator as it is now, in the form that copies of the learner share."""
        if self._own_estimator is None:
            return self._specification
        return Specification.of(self._own_estimator, self._specification.aliases)

    @specification.setter
    def specification(self, specification: Specification) -> None:
        self._specification = specification
        self._own_estimator: Any = None

    @property
    def estimator(self) -> Any:
        """This learner's own unfitted estimator. Changes to it affect the next training."""
        if self._own_estimator is None:
            self._own_estimator = self._specification.unfitted_copy()
        return self._own_estimator

    @property
    def model(self) -> Any:
        """The fitted estimator, or `None` before training and once it has been discarded."""
        return None if self.fitted is None else self.fitted.estimator

    @model.setter
    def model(self, estimator: Any) -> None:
        if self.fitted is not None:
            self.fitted = replace(self.fitted, estimator=estimator)
        elif estimator is not None:
            raise AttributeError("a model can be replaced only once the learner has been trained")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the estimator's parameters."""
        return dict(self.estimator.get_params(deep=deep))

    def set_params(self, **params: Any) -> Self:
        """Sets the estimator's parameters for the next training, and returns the learner."""
        aliases = self._specification.aliases
        self.estimator.set_params(**{aliases.get(name, name): v for name, v in params.items()})
        if self.varied_params:
            self.varied_params = {k: params.get(k, v) for k, v in self.varied_params.items()}
        return self

    def clone(self) -> Self:
        """Returns an untrained copy with its own state."""
        twin = copy.copy(self)
        twin.specification = self.specification
        twin.state, twin.fit_params = copied(self.state), dict(self.fit_params)
        twin.fitted = twin.substitute = None
        return twin

    def train(self, task: Task, row_ids: Any = None, *, seed: int | None = None) -> Self:
        """Fits a new model to these rows, or to all, and returns the learner.

        `seed` fixes every unset `random_state`, and what the fit draws from global generators.

        Raises:
            ValueError: The learner does not suit the task, or cannot take its weights or groups.
        """
        data, specification = dataset_of(task).as_type(self.task_type), self.specification
        rows, seed = TaskRows(data, data.row_ids(row_ids)), checked_seed(seed)
        with ExitStack() as turn:
            if specification.may_draw_globally:
                turn.enter_context(generators.borrowed())
                generators.seed_all(seed)
            self.train_on(specification, rows, seed, use_weights=True)
        return self

    def train_on(
        self,
        specification: Specification,
        rows: TaskRows,
        seed: int,
        use_weights: bool,
        test: Rows | None = None,
        shared_fit: training.SharedFit | None = None,
    ) -> TaskRows | None:
        """Does the work of `train`, also for a run, and returns the rows that it validated on."""
        started = time.perf_counter()
        self.fitted = self.substitute = None
        valid = given = None
        if self.validate is not None:
            rows, valid = self._split_for_validation(rows, seed, test)
            # A model that cannot stop early may still be scored on the held-back rows.
            is_needed = "internal_valid" not in self.predict_sets
            given = valid if is_needed or training.takes_validation(specification) else None
        self.fitted = training.train(
            specification, rows, seed, use_weights, self.fit_params, given, shared_fit
        )
        if given is not None:
            self.state.update(training.validation_results(self.fitted))
        self.state["train_time"] = time.perf_counter() - started
        return valid

    def _split_for_validation(
        self, rows: TaskRows, seed: int, test: Rows | None
    ) -> tuple[TaskRows, TaskRows]:
        validate = _checked_validate(self.validate)
        if isinstance(validate, Task):
            return rows, TaskRows(validate.dataset.as_type(rows.data.task_type), validate.row_ids)
        if not isinstance(validate, str):
            assert validate is not None
            return training.held_back(rows, validate, seed)
        if test is None:
            raise SetupError("validate='test' works only inside resample and benchmark")
        return rows, TaskRows(rows.data, test)

    def probes(self, predict_sets: Iterable[str]) -> list[Probe]:
        """Returns what a run asks of its model."""
        return [Predict(name, self._wanted()) for name in predict_sets]

    def _wanted(self) -> tuple[str, ...]:
        return ALL_OUTPUTS if self.predict_type == "prob" else ("response",)

    def predict(self, task: Any, row_ids: Any = None) -> Prediction:
        """Returns the model's predictions for these rows of a task, or for all.

        In place of a task it takes a plain table, whose prediction has no `truth`. Columns of a
        data frame that were not features in training are left out.

        Raises:
            ValueError: The learner has no model.
        """
        if self.substitute is not None:
            return self.substitute.predict(task, row_ids)
        model = self.require_fitted()
        if not isinstance(task, Task):
            if row_ids is not None:
                raise TypeError(
                    "row_ids are for a Task; pass only the rows of the table to predict"
                )
            prediction = predict_table(model, task, self._wanted())
            return with_frame_index(prediction, FrameIndex.of_table(task))
        data = task.dataset.as_type(model.task_type)
        rows = TaskRows(data, data.row_ids(row_ids))
        prediction = Predict("test", self._wanted())(model, rows, use_weights=True)
        warn_of_unseen_classes(model.unseen_classes(data), "the training rows")
        return with_frame_index(
            prediction, FrameIndex.of_task(data, rows.row_ids, prediction.truth)
        )

    def importance(self) -> dict[Any, float]:
        """Returns each feature's importance, or the size of its coefficient, from the largest down.

        In a pipeline, the features are those that reach the last step.

        Raises:
            TypeError: The model does not say.
        """
        model = self.require_fitted()
        return importance.importance(model.estimator, model.feature_names)

    def selected_features(self) -> list[Any]:
        """Returns the features that a tree splits on, or that have a coefficient or importance.

        Raises:
            TypeError: The model does not say.
        """
        model = self.require_fitted()
        return importance.selected(model.estimator, model.feature_names)

    def require_fitted(self) -> FittedModel:
        """Returns `fitted`, or raises `ValueError` if there is no model to use."""
        if isinstance(self.model, NotLoaded):
            raise self.model.refusal()
        if self.fitted is None or self.model is None:
            advice = "train it, or resample with store_models=True"
            raise ValueError(
                f"{self.id} has no model: {'its training failed' if self.substitute else advice}"
            )
        return self.fitted

    def lightened(self, data: Dataset | None, keeps_model: bool) -> Self:
        """Returns a copy that refers to `data` as what it was trained on, or that has no model."""
        twin = copy.copy(self)
        if self.fitted is not None:
            twin.fitted = replace(self.fitted, trained_on=data or self.fitted.trained_on)
            if not keeps_model:
                twin.fitted.discard()
        twin.substitute = self.substitute and self.substitute.lightened(data, keeps_model)
        return twin

    def __copy__(self) -> Self:
        # A run copies the learner for each iteration, and the general way takes ten times as long.
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_migrated(state) if "_trained_as" in state else state)

    def __repr__(self) -> str:
        return f"<Learner {self.id!r}: {'untrained' if self.model is None else 'trained'}>"


def _migrated(old: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes of a learner that release 0.1.0 pickled."""
    fitted = None
    if old["_trained_as"] is not None:
        fitted = FittedModel(
            old["model"],
            old["_trained_as"],
            old["_classes"],
            is_numbered=knows_only_numbers(old["model"], old["_classes"]),
            positive=old["_positive"],
            trained_on=getattr(old["_trained_on"], "dataset", None),
            reference_rows=old["_reference_rows"],
            offset_keyword=old["_offset_keyword"],
        )
    public = {name: value for name, value in old.items() if name[0] != "_" and name != "model"}
    return public | {
        "_specification": Specification(old["_estimator"], old["_param_names"]),
        "_own_estimator": None,
        "fitted": fitted,
        "substitute": old["_stand_in"],
    }


def as_learner(learner: object) -> Learner:
    """Returns an untrained learner that shares nothing changeable with the one given."""
    return learner.clone() if isinstance(learner, Learner) else Learner(learner)
