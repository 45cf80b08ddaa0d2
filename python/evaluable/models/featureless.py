"""The baseline learners, which ignore the features. Their work is done in Rust, without the GIL."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable._checks import one_of
from evaluable.data.tables import row_count
from evaluable.data.task import Rows, Task
from evaluable.models.learner import Learner

_ROWS_WORTH_THREADS = 50_000


@dataclass
class _Featureless:
    """An estimator that reads its target from a task, by row id, and copies nothing."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            setattr(self, one_of(name, self.get_params(), "parameter"), value)
        return self


@dataclass
class FeaturelessClassifier(_Featureless):
    """Predicts the most frequent class ("mode"), or draws classes evenly ("sample") or by their
    shares ("weighted.sample"). Its probabilities are those shares."""

    method: str = "mode"
    _estimator_type = "classifier"

    def fit(self, task: Task, rows: Rows, seed: int, weights: NDArray[np.float64] | None) -> None:
        one_of(self.method, ("mode", "sample", "weighted.sample"), "method")
        classes, codes = task._target.coding
        shares = _core.class_shares(codes, weights, rows, len(classes))
        self.classes_, self.shares_, self._seed = classes[shares > 0], shares[shares > 0], seed
        self._predicted = 0
        if self.method == "sample":
            self.shares_ = np.full(len(self.classes_), 1 / len(self.classes_))

    def predict(self, features: Any) -> NDArray[Any]:
        count = row_count(features)
        if self.method == "mode":
            return np.full(count, self.classes_[self.shares_.argmax()], self.classes_.dtype)
        first, self._predicted = self._predicted, self._predicted + count
        return self.classes_[_core.draw_classes(self.shares_, first, count, self._seed)]

    def predict_proba(self, features: Any) -> NDArray[np.float64]:
        return np.tile(self.shares_, (row_count(features), 1))


@dataclass
class FeaturelessRegressor(_Featureless):
    """Predicts the mean, or if `robust` the median."""

    robust: bool = False
    _estimator_type = "regressor"

    def fit(self, task: Task, rows: Rows, seed: int, weights: NDArray[np.float64] | None) -> None:
        self.center_ = _core.center(task._target.numbers, weights, rows, self.robust)

    def predict(self, features: Any) -> NDArray[np.float64]:
        return np.full(row_count(features), self.center_)


class FeaturelessLearner(Learner):
    """A learner that never copies the features."""

    def selected_features(self) -> list[Any]:
        self._require_model()
        return []

    def importance(self) -> dict[Any, float]:
        self._require_model()
        return dict.fromkeys(self._feature_names(), 0.0)

    def _fit(self, task: Task, rows: Rows, seed: int, weighted: bool, valid: object) -> Any:
        model = type(self._estimator)(**vars(self._estimator))
        model.fit(task, rows, seed, task._fit_weights if weighted else None)
        return model

    def _model_input(self, task: Task, rows: Rows) -> Any:
        return rows

    def _gains_from_threads(self, task: Task) -> bool:
        return task.nrow >= _ROWS_WORTH_THREADS
