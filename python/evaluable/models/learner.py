"""A learner: something that trains on a task and predicts its rows."""

import inspect
import time
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import checked_seed, one_of
from evaluable._state import NotLoaded, State, copied
from evaluable.data import tables
from evaluable.data.task import Rows, Task
from evaluable.metrics.measure import checked_predict_sets
from evaluable.models import features, fitting, inspection, nesting, outputs, validation
from evaluable.models.inspection import SetupError
from evaluable.models.prediction import Prediction
from evaluable.models.validation import Sample
from evaluable.models.weights import fit_weighted


class Learner:
    """A scikit-learn style estimator as `resample` sees it. `lrn` makes the built-in ones.

    Attributes:
        id: A name for results and messages.
        model: The fitted estimator, or `None` before training and once it has been discarded.
        state: Free-form values, and after use `train_time` and `predict_time` in seconds.
        task_type: "classif" or "regr", or `None` if the estimator does not say.
        predict_type: "prob" keeps probabilities and scores where the model has them; "response"
            does not ask for them.
        predict_sets: What a run predicts: any of "train", "test" and "internal_valid".
        validate: The rows for early stopping: a share of the training rows, "test", or a `Task`.
        fit_params: Further keywords of the estimator's `fit`.
    """

    def __init__(
        self,
        estimator: Any,
        id: str | None = None,
        predict_type: str = "prob",
        *,
        predict_sets: str | Iterable[str] = "test",
        validate: float | str | Task | None = None,
        fit_params: Mapping[str, Any] | None = None,
    ) -> None:
        fitting.require_estimator(estimator)
        self.id = (
            id
            or type(
                inspection.last_step(estimator) if inspection.is_pipeline(estimator) else estimator
            ).__name__
        )
        self.model: Any = None
        self.state = State()
        self.task_type = inspection.task_type_of(estimator)
        self.predict_type = one_of(predict_type, ("prob", "response"), "predict_type")
        self.predict_sets = checked_predict_sets(predict_sets)
        self.validate = validation.checked(validate)
        self.fit_params = dict(fit_params or {})
        self._estimator = estimator
        self._param_names: Mapping[str, str] = {}
        self._is_pairwise = inspection.is_pairwise(estimator)
        # Copies share the unfitted estimator, and a run's recipe, until one of them hands it out.
        self._is_shared = True
        self._recipe: fitting.Recipe | None = None
        self._trained_as: str | None = None
        self._trained_on: Task | None = None
        self._positive: Any = None
        self._classes: NDArray[Any] | None = None
        self._reference_rows: Rows | None = None
        self._offset_keyword: str | None = None
        # The trained learner that predicts in place of one that failed.
        self._stand_in: Learner | None = None

    @property
    def estimator(self) -> Any:
        """This learner's own unfitted estimator. Changes to it affect the next training."""
        if self._is_shared:
            self._estimator, self._is_shared = fitting.unfitted_copy(self._estimator), False
            self._recipe = None
        return self._estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters."""
        return dict(self.estimator.get_params(deep=deep))

    def set_params(self, **params: Any) -> Self:
        """Sets the estimator's parameters for the next training."""
        self.estimator.set_params(**{self._param_names.get(k, k): v for k, v in params.items()})
        return self

    def clone(self) -> Self:
        """An untrained copy with its own state."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin.model = twin._stand_in = None
        twin.state, twin.fit_params, twin._is_shared = (
            copied(self.state),
            dict(self.fit_params),
            True,
        )
        if not self._is_shared:
            twin._estimator = fitting.unfitted_copy(self._estimator)
        return twin

    def train(self, task: Task, row_ids: Any = None, *, seed: int | None = None) -> Self:
        """Fits a new model to these rows, or to all. `seed` fixes every unset `random_state`."""
        task = task._snapshot(self.task_type)
        self._train(task, task._ids(row_ids), checked_seed(seed), weighted=True)
        return self

    def predict(self, task: Task, row_ids: Any = None) -> Prediction:
        """The model's predictions for these rows of a task, or for all."""
        if self._stand_in is not None:
            return self._stand_in.predict(task, row_ids)
        self._require_model()
        task = task._snapshot(self._trained_as)
        prediction = self._predict(task, task._ids(row_ids), weighted=True)
        warn_of_unseen_classes(self._unseen_classes(task), "the training rows")
        return prediction

    def importance(self) -> dict[Any, float]:
        """Each feature's importance, or the size of its coefficient, from the largest down.

        In a pipeline, the features are those that reach the last step.
        """
        return features.importance(self._require_model(), self._feature_names())

    def selected_features(self) -> list[Any]:
        """The features that a tree splits on, or that have a coefficient or importance."""
        return features.selected(self._require_model(), self._feature_names())

    def _feature_names(self) -> list[Any]:
        return [] if self._trained_on is None else self._trained_on.feature_names

    def _require_model(self) -> Any:
        if isinstance(self.model, NotLoaded):
            raise self.model.refusal()
        if self.model is None:
            advice = (
                "its training failed"
                if self._stand_in
                else "train it, or resample with store_models=True"
            )
            raise ValueError(f"{self.id} has no model: {advice}")
        return self.model

    def _train(
        self, task: Task, rows: Rows, seed: int, weighted: bool, test: Rows | None = None
    ) -> tuple[Task, Rows] | None:
        """Returns the rows that it validated on."""
        started, self.model, self._stand_in = time.perf_counter(), None, None
        valid = None
        if self.validate is not None:
            rows, valid = self._validation(task, rows, seed, test)
        self._trained_as, self._trained_on, self._positive = task.task_type, task, task.positive
        self._classes = None
        self.model = self._fit(task, rows, seed, weighted, valid)
        if self._classes is None and self._trained_as == "classif":
            known = getattr(self.model, "classes_", None)
            self._classes = (
                np.unique(task._target.values[rows]) if known is None else np.asarray(known)
            )
        self.state.__dict__["train_time"] = time.perf_counter() - started
        return valid

    def _validation(
        self, task: Task, rows: Rows, seed: int, test: Rows | None
    ) -> tuple[Rows, tuple[Task, Rows]]:
        validate, last = validation.checked(self.validate), self._estimator
        while inspection.is_pipeline(last):
            last = last.steps[-1][1]
        if "internal_valid" not in self.predict_sets and not validation.keywords_for(
            last, Sample(0, 0, None)
        ):
            raise SetupError(
                f"validate is set, but {type(last).__name__}.fit takes no validation rows"
            )
        if isinstance(validate, Task):
            return rows, (validate._snapshot(task.task_type), validate.row_ids)
        if validate != "test":
            rows, test = validation.held_back(task, rows, validate, seed)
        if test is None:
            raise SetupError("validate='test' works only inside resample and benchmark")
        return rows, (task, test)

    def _fit(
        self, task: Task, rows: Rows, seed: int, weighted: bool, valid: tuple[Task, Rows] | None
    ) -> Any:
        def sample(task: Task, rows: Rows) -> Sample:
            target, weights = task._target.values[rows], task._fit_weights if weighted else None
            if self._classes is not None:
                target = np.searchsorted(self._classes, target)
            return Sample(
                self._model_input(task, rows), target, None if weights is None else weights[rows]
            )

        recipe = self._recipe or fitting.Recipe(self._estimator)
        model, more = recipe.seeded_copy(seed), self.fit_params
        self._reference_rows = rows if self._is_pairwise else None
        # XGBoost takes only the labels 0 to K - 1, and so does LightGBM for validation.
        needs_codes = recipe.library == "xgboost" or (recipe.library == "lightgbm" and valid)
        if needs_codes and task.task_type == "classif":
            self._classes = np.unique(task._target.values[rows])
        self._offset_keyword = None if task._offsets is None else self._keyword_for_offsets(valid)
        more = (more and fitting.unfitted_copy(more)) | self._offsets(task, rows)
        nested = (
            nesting.inner_splits(model, task._view(rows), seed)
            if recipe.has_inner_splits
            else nullcontext()
        )
        with recipe.turn(), nested:
            if valid is None:
                fit_weighted(model, *sample(task, rows), more)
                return model
            held, held_rows = valid
            if self._classes is not None:
                held_rows = held_rows[np.isin(held._target.values[held_rows], self._classes)]
            validation.fit_validated(model, sample(task, rows), sample(held, held_rows), more)
        self.state.__dict__.update(validation.findings(inspection.last_step(model)))
        return model

    def _keyword_for_offsets(self, valid: object) -> str:
        names = inspect.signature(self._estimator.fit).parameters
        keyword = next((name for name in ("offset", "base_margin") if name in names), None)
        if keyword is None or valid is not None:
            reason = (
                "it cannot be used with validate" if keyword else f"the fit of {self.id} takes none"
            )
            raise SetupError(f"the task has an offset, but {reason}")
        return keyword

    def _offsets(self, task: Task, rows: Rows) -> dict[str, Any]:
        if self._offset_keyword is None:
            return {}
        if task._offsets is None:
            raise SetupError(f"{self.id} was trained with an offset, and this task has none")
        return {self._offset_keyword: task._offsets[rows]}

    def _predict(self, task: Task, rows: Rows, weighted: bool) -> Prediction:
        classes = None
        if task.task_type == "classif":
            assert self._trained_on is not None
            known = self._trained_on.classes
            classes = known if known is task.classes else np.union1d(known, task.classes)
        wanted = outputs.ALL_OUTPUTS if self.predict_type == "prob" else ("response",)
        found = self._outputs(task, rows, classes, wanted)
        response = found["response"]
        if response.shape not in ((len(rows),), (len(rows), 1)):
            raise ValueError(f"{self.id} predicted the shape {response.shape} for {len(rows)} rows")
        return Prediction(
            rows,
            task._target.values[rows],
            response.reshape(-1),
            found.get("prob"),
            found.get("score"),
            task._score_weights[rows] if weighted and task._score_weights is not None else None,
            classes,
            task.positive,
            None if task._names is None else task._names[rows],
        )

    def _outputs(
        self, task: Task, rows: Rows, classes: NDArray[Any] | None, wanted: Collection[str]
    ) -> dict[str, Any]:
        given, more = self._model_input(task, rows), self._offsets(task, rows)
        if classes is None or self._classes is None:
            return {"response": np.asarray(self.model.predict(given, **more))}
        return outputs.classifier_outputs(self.model, given, self._classes, classes, wanted, **more)

    def _model_input(self, task: Task, rows: Rows) -> Any:
        given = task._features(rows)
        if self._reference_rows is None:
            return given
        names = task.feature_names
        if len(names) != task._total:
            raise ValueError(
                f"{self.id} needs a square matrix with a column for each row of the data"
            )
        return tables.select_columns(given, [names[row] for row in self._reference_rows])

    def _unseen_classes(self, task: Task) -> list[Any]:
        if self._classes is None or task.task_type != "classif":
            return []
        if task is self._trained_on and len(self._classes) == len(task.classes):
            return []
        seen = set(self._classes.tolist())
        return [label for label in task.classes.tolist() if label not in seen]

    def _gains_from_threads(self, task: Task) -> bool:
        return self._recipe is not None and self._recipe.gains_from_threads(task._cells())

    def __repr__(self) -> str:
        return f"<Learner {self.id!r}: {'untrained' if self.model is None else 'trained'}>"


def as_learner(learner: Any) -> Learner:
    """An untrained learner that shares nothing changeable with the one given."""
    fresh = learner.clone() if isinstance(learner, Learner) else Learner(learner)
    fresh._recipe = fitting.Recipe(fresh._estimator)
    fresh._estimator = fresh._recipe.estimator
    return fresh


def warn_of_unseen_classes(labels: list[Any], where: str) -> None:
    if labels:
        warnings.warn(
            f"{where} lack the classes {labels[:10]}, which the model never predicts and gives "
            "a probability of 0",
            stacklevel=3,
        )
