"""`Learner`: an estimator that trains on a task and predicts its rows."""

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

type Validate = float | str | Task | None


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
    """A scikit-learn style estimator, with the settings for training and predicting it.

    `resample` and `benchmark` wrap a plain estimator themselves, so make a `Learner` to give it a
    name or settings, or to train it by hand. It keeps an unfitted copy of the estimator, so later
    changes to yours do not affect it. `lrn` makes the built-in learners.

    Args:
        estimator: Any object with `fit` and `predict`.
        id: The learner's name in results and messages. The default is the name of the estimator's
            class, or for a pipeline that of its last step.
        predict_type: "prob" also keeps probabilities and scores, if the model has them. "response"
            keeps only the predicted labels or values.
        predict_sets: Which rows a run predicts: any of "train", "test" and "internal_valid".
        validate: The rows for early stopping: a share of the training rows, "test" for the test
            rows of each iteration, or a `Task`.
        fit_params: Further keywords for the estimator's `fit`.

    Attributes:
        state: Free-form values. Training adds `train_time`, and a run `predict_time`, in seconds.
        task_type: "classif" or "regr", or `None` if the estimator does not say.
        varied_params: The parameters that `benchmark_grid` set, which results show as columns.
        fitted: The fitted estimator with facts about its training, or `None` before training.
            `model` is the estimator alone.
        substitute: The trained fallback learner, if this learner failed in a run.

    Raises:
        TypeError: The estimator has no `fit` or no `predict`.
        ValueError: A setting is invalid, or the estimator is fitted and has no `get_params`.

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
        """An immutable snapshot of the unfitted estimator, which copies of the learner share."""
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
        """Returns the estimator's parameters.

        Args:
            deep: Also list the parameters of nested estimators, such as the steps of a pipeline.

        Returns:
            The value of each parameter, by its name.

        Example:
            >>> import evaluable as ev
            >>> ev.lrn("regr.featureless").get_params()
            {'robust': False}
        """
        return dict(self.estimator.get_params(deep=deep))

    def set_params(self, **params: Any) -> Self:
        """Sets the estimator's parameters for the next training.

        Args:
            **params: The new values, named as for scikit-learn's `set_params`.

        Returns:
            This learner.

        Raises:
            ValueError: The estimator has no such parameter.

        Example:
            >>> import evaluable as ev
            >>> ev.lrn("classif.rpart").set_params(max_depth=3).get_params()["max_depth"]
            3
        """
        aliases = self._specification.aliases
        self.estimator.set_params(**{aliases.get(name, name): params[name] for name in params})
        if self.varied_params:
            varied = self.varied_params.items()
            self.varied_params = {name: params.get(name, value) for name, value in varied}
        return self

    def clone(self) -> Self:
        """Copies the learner, without its model.

        Returns:
            An untrained learner with the same settings and its own copy of `state`.

        Example:
            >>> import evaluable as ev
            >>> ev.lrn("classif.rpart").train(ev.tsk("iris")).clone()
            <Learner 'classif.rpart': untrained>
        """
        twin = copy.copy(self)
        twin.specification = self.specification
        twin.state = copied(self.state)
        twin.fit_params = dict(self.fit_params)
        twin.fitted = twin.substitute = None
        return twin

    def train(self, task: Task, row_ids: Any = None, *, seed: int | None = None) -> Self:
        """Fits a new model, which replaces any earlier one.

        Args:
            task: The data. Its weights, groups and order reach the estimator.
            row_ids: The rows to train on, as ids or as a bool for each row. The default is all.
            seed: Fixes every unset `random_state`, and the global random generators during the fit.

        Returns:
            This learner.

        Raises:
            TypeError: `task` is not a `Task`.
            ValueError: The learner does not suit the task, or cannot take its weights or groups.

        Example:
            >>> import evaluable as ev
            >>> ev.lrn("classif.rpart").train(ev.tsk("iris"), range(0, 150, 2), seed=0)
            <Learner 'classif.rpart': trained>
        """
        data = dataset_of(task).as_type(self.task_type)
        specification = self.specification
        rows = TaskRows(data, data.row_ids(row_ids))
        seed = checked_seed(seed)
        with ExitStack() as stack:
            if specification.may_draw_globally:
                stack.enter_context(generators.borrowed())
                generators.seed_all(seed)
            train_on(self, specification, rows, seed, use_weights=True)
        return self

    def predict(self, task: Task | Any, row_ids: Any = None) -> Prediction:
        """Predicts rows of a task, or of a plain table.

        Args:
            task: A `Task`, or a table of features. Columns of a data frame that were not features
                in training are ignored.
            row_ids: The task's rows to predict, as ids or as a bool for each row. The default is
                all.

        Returns:
            The predictions. For a plain table they have no `truth`, and cannot be scored.

        Raises:
            TypeError: `row_ids` is passed with a plain table.
            ValueError: The learner has no model, or a feature that it was trained on is missing.

        Example:
            >>> import evaluable as ev
            >>> task = ev.tsk("iris")
            >>> learner = ev.lrn("classif.rpart").train(task, seed=0)
            >>> learner.predict(task, [0, 100]).response.tolist()
            ['setosa', 'virginica']
        """
        if self.substitute is not None:
            return self.substitute.predict(task, row_ids)
        model = require_fitted(self)
        if not isinstance(task, Task):
            if row_ids is not None:
                raise TypeError(
                    "row_ids are for a Task; pass only the rows of the table to predict"
                )
            prediction = predict_table(model, task, _wanted_outputs(self))
            return with_frame_index(prediction, FrameIndex.of_table(task))
        data = task.dataset.as_type(model.task_type)
        rows = TaskRows(data, data.row_ids(row_ids))
        prediction = Predict("test", _wanted_outputs(self))(model, rows, use_weights=True)
        warn_of_unseen_classes(model.unseen_classes(data), "the training rows")
        return with_frame_index(
            prediction, FrameIndex.of_task(data, rows.row_ids, prediction.truth)
        )

    def importance(self) -> dict[Any, float]:
        """Returns how important each feature is, according to the model itself.

        In a pipeline, the features are those that reach the last step.

        Returns:
            The importance of each feature, or the absolute value of its coefficient, largest first.

        Raises:
            TypeError: The model has neither importances nor coefficients.
            ValueError: The learner has no model.

        Example:
            >>> import evaluable as ev
            >>> stump = ev.lrn("regr.rpart", maxdepth=1).train(ev.tsk("diabetes"))
            >>> list(stump.importance().items())[:2]
            [('s5', 1.0), ('age', 0.0)]
        """
        model = require_fitted(self)
        return importance.importance(model.estimator, model.feature_names)

    def selected_features(self) -> list[Any]:
        """Returns the features that the model uses.

        Returns:
            The features that a tree splits on, or whose coefficient or importance is not zero.

        Raises:
            TypeError: The model does not say which features it uses.
            ValueError: The learner has no model.

        Example:
            >>> import evaluable as ev
            >>> ev.lrn("regr.rpart", maxdepth=2).train(ev.tsk("diabetes")).selected_features()
            ['bmi', 's5']
        """
        model = require_fitted(self)
        return importance.selected(model.estimator, model.feature_names)

    def __copy__(self) -> Self:
        # A run copies the learner for each iteration, and the default takes ten times as long.
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_migrated(state) if "_trained_as" in state else state)

    def __repr__(self) -> str:
        return f"<Learner {self.id!r}: {'untrained' if self.model is None else 'trained'}>"


def train_on(
    learner: Learner,
    specification: Specification,
    rows: TaskRows,
    seed: int,
    use_weights: bool,
    test: Rows | None = None,
    shared_fit: training.SharedFit | None = None,
) -> TaskRows | None:
    """Trains the learner, for `Learner.train` and for a run.

    `test` holds the test rows of a run's iteration, which `validate="test"` needs.

    Returns:
        The validation rows, or `None` if the learner has no `validate`.
    """
    started = time.perf_counter()
    learner.fitted = learner.substitute = None
    validation = for_early_stopping = None
    if learner.validate is not None:
        rows, validation = _split_for_validation(learner.validate, rows, seed, test)
        # A model that cannot stop early may still be scored on the validation rows.
        is_scored = "internal_valid" in learner.predict_sets
        if not is_scored or training.takes_validation(specification):
            for_early_stopping = validation
    learner.fitted = training.train(
        specification, rows, seed, use_weights, learner.fit_params, for_early_stopping, shared_fit
    )
    if for_early_stopping is not None:
        learner.state.update(training.validation_results(learner.fitted))
    learner.state["train_time"] = time.perf_counter() - started
    return validation


def _split_for_validation(
    validate: Validate, rows: TaskRows, seed: int, test: Rows | None
) -> tuple[TaskRows, TaskRows]:
    """Returns `(training_rows, validation_rows)`."""
    validate = _checked_validate(validate)
    if isinstance(validate, Task):
        return rows, TaskRows(validate.dataset.as_type(rows.data.task_type), validate.row_ids)
    if not isinstance(validate, str):
        assert validate is not None
        return training.held_back(rows, validate, seed)
    if test is None:
        raise SetupError(
            "validate='test' works only inside resample and benchmark; elsewhere, pass a share "
            "such as validate=0.2, or a Task"
        )
    return rows, TaskRows(rows.data, test)


def probes_of(learner: Learner, predict_sets: Iterable[str]) -> list[Probe]:
    """Returns the probes with which a run has the learner's model predict these sets."""
    return [Predict(name, _wanted_outputs(learner)) for name in predict_sets]


def _wanted_outputs(learner: Learner) -> tuple[str, ...]:
    return ALL_OUTPUTS if learner.predict_type == "prob" else ("response",)


def require_fitted(learner: Learner) -> FittedModel:
    """Returns the learner's fitted model. Raises `ValueError` if it has none."""
    if isinstance(learner.model, NotLoaded):
        raise learner.model.refusal()
    if learner.fitted is not None and learner.model is not None:
        return learner.fitted
    if learner.substitute:
        raise ValueError(f"{learner.id} has no model: its training failed")
    raise ValueError(f"{learner.id} has no model: train it, or resample with store_models=True")


def lightened(learner: Learner, data: Dataset | None, keeps_model: bool) -> Learner:
    """Returns a copy of the learner that holds less memory.

    The copy refers to `data` in place of its training data, and drops the fitted estimator unless
    `keeps_model` is set.
    """
    twin = copy.copy(learner)
    if learner.fitted is not None:
        twin.fitted = replace(learner.fitted, trained_on=data or learner.fitted.trained_on)
        if not keeps_model:
            twin.fitted.discard()
    if learner.substitute is not None:
        twin.substitute = lightened(learner.substitute, data, keeps_model)
    return twin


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
    """Returns a new, untrained learner for an estimator or a learner, independent of it."""
    return learner.clone() if isinstance(learner, Learner) else Learner(learner)
