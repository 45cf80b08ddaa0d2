"""A learner: something that trains on a task and predicts its rows."""

import copy
import time
import warnings
from collections.abc import Collection
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import checked_seed, one_of
from evaluable._state import State, copied
from evaluable.data import tables
from evaluable.data.task import Rows, Task
from evaluable.models import fitting, inspection, outputs
from evaluable.models.prediction import Prediction

# Fits that spend their time outside the GIL once the data has this many cells.
_RELEASE_THE_GIL = {
    f"{family}{kind}"
    for family in ("DecisionTree", "ExtraTree")
    for kind in ("Classifier", "Regressor")
}
_CELLS_WORTH_THREADS = 10_000


class Learner:
    """A scikit-learn style estimator as `resample` sees it. `lrn` makes the built-in ones.

    Attributes:
        id: A name for results and messages.
        model: The fitted estimator, or `None` before training and once it has been discarded.
        state: Free-form values, and after use `train_time` and `predict_time` in seconds.
        task_type: "classif" or "regr", or `None` if the estimator does not say.
        predict_type: "prob" keeps probabilities and scores where the model has them; "response"
            does not ask for them.
    """

    def __init__(self, estimator: Any, id: str | None = None, predict_type: str = "prob") -> None:
        fitting.require_estimator(estimator)
        self.id = id or type(estimator).__name__
        self.model: Any = None
        self.state = State()
        self.task_type = inspection.task_type_of(estimator)
        self.predict_type = one_of(predict_type, ("prob", "response"), "predict_type")
        self._estimator = estimator
        self._trained_as: str | None = None
        self._trained_on: Task | None = None
        self._classes: NDArray[Any] | None = None
        self._is_pairwise = inspection.is_pairwise(estimator)
        self._reference_rows: Rows | None = None
        # Copies share the unfitted estimator until one of them hands it out.
        self._is_shared = True

    @property
    def estimator(self) -> Any:
        """This learner's own unfitted estimator. Changes to it affect the next training."""
        if self._is_shared:
            self._estimator, self._is_shared = fitting.unfitted_copy(self._estimator), False
        return self._estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's parameters."""
        return dict(self.estimator.get_params(deep=deep))

    def set_params(self, **params: Any) -> Self:
        """Sets the estimator's parameters for the next training."""
        self.estimator.set_params(**params)
        return self

    def clone(self) -> Self:
        """An untrained copy with its own state."""
        twin = copy.copy(self)
        twin.model, twin.state, twin._is_shared = None, copied(self.state), True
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
        self._require_model()
        task = task._snapshot(self._trained_as)
        prediction = self._predict(task, task._ids(row_ids), weighted=True)
        warn_of_unseen_classes(self._unseen_classes(task), "the training rows")
        return prediction

    def selected_features(self) -> list[Any]:
        """The features that a tree splits on, or that have a coefficient or importance."""
        model = self._require_model()
        assert self._trained_on is not None
        names = self._trained_on.feature_names
        if hasattr(model, "tree_"):
            used = np.isin(np.arange(len(names)), model.tree_.feature)
        elif hasattr(model, "coef_"):
            used = np.count_nonzero(np.atleast_2d(model.coef_), axis=0) > 0
        elif hasattr(model, "feature_importances_"):
            used = np.asarray(model.feature_importances_) > 0
        else:
            raise TypeError(f"{self.id} does not say which features it uses")
        return [name for name, is_used in zip(names, used, strict=True) if is_used]

    def _require_model(self) -> Any:
        if self.model is None:
            raise ValueError(
                f"{self.id} has no model: train it, or resample with store_models=True"
            )
        return self.model

    def _train(self, task: Task, rows: Rows, seed: int, weighted: bool) -> None:
        started = time.perf_counter()
        self.model = self._fit(task, rows, seed, task._weights if weighted else None)
        self._trained_as, self._trained_on = task.task_type, task
        if task.task_type == "classif":
            known = getattr(self.model, "classes_", None)
            self._classes = (
                np.unique(task._target.values[rows]) if known is None else np.asarray(known)
            )
        self.state["train_time"] = time.perf_counter() - started

    def _fit(self, task: Task, rows: Rows, seed: int, weights: NDArray[np.float64] | None) -> Any:
        model = fitting.unfitted_copy(self._estimator)
        fitting.fill_seeds(model, seed)
        self._reference_rows = rows if self._is_pairwise else None
        features, target = self._model_input(task, rows), task._target.values[rows]
        fitting.fit(model, features, target, None if weights is None else weights[rows])
        return model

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
            task._weights[rows] if weighted and task._weights is not None else None,
            classes,
            task.positive,
        )

    def _outputs(
        self, task: Task, rows: Rows, classes: NDArray[Any] | None, wanted: Collection[str]
    ) -> dict[str, Any]:
        features = self._model_input(task, rows)
        if classes is None or self._classes is None:
            return {"response": np.asarray(self.model.predict(features))}
        return outputs.classifier_outputs(self.model, features, self._classes, classes, wanted)

    def _model_input(self, task: Task, rows: Rows) -> Any:
        features = task._features(rows)
        if self._reference_rows is None:
            return features
        names = task.feature_names
        if len(names) != task._total:
            raise ValueError(
                f"{self.id} needs a square matrix with a column for each row of the data"
            )
        return tables.select_columns(features, [names[row] for row in self._reference_rows])

    def _unseen_classes(self, task: Task) -> list[Any]:
        if self._classes is None or task.task_type != "classif":
            return []
        seen = set(self._classes.tolist())
        return [label for label in task.classes.tolist() if label not in seen]

    def _gains_from_threads(self, task: Task) -> bool:
        cells = task.nrow * len(task.feature_names)
        return (
            inspection.sklearn_name(self._estimator) in _RELEASE_THE_GIL
            and cells >= _CELLS_WORTH_THREADS
        )

    def __repr__(self) -> str:
        return f"<Learner {self.id!r}: {'untrained' if self.model is None else 'trained'}>"


def as_learner(learner: Any) -> Learner:
    """An untrained learner that shares nothing changeable with the one given."""
    fresh = learner.clone() if isinstance(learner, Learner) else Learner(learner)
    fresh._estimator = fitting.unfitted_copy(fresh._estimator)
    return fresh


def warn_of_unseen_classes(labels: list[Any], where: str) -> None:
    if labels:
        warnings.warn(
            f"{where} lack the classes {labels[:10]}, which the model never predicts and gives "
            "a probability of 0",
            stacklevel=3,
        )
