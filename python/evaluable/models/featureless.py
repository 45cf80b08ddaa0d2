"""The baseline learners, which ignore the features. Their work is done in Rust, without the GIL."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable._checks import one_of
from evaluable._errors import SetupError
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.data.tables import row_count


def _centers(data: Dataset, rows: Rows, weights: NDArray[np.float64] | None, robust: bool) -> Any:
    """Returns the target's mean, or its median if `robust`. Several targets give an array."""
    numbers = data.roles.target.numbers
    if numbers.ndim == 1:
        return _core.center(numbers, weights, rows, robust)
    return np.array([_core.center(each, weights, rows, robust) for each in numbers.T.copy()])


@dataclass
class Featureless:
    """The base of the estimators that ignore features.

    They take a task and row ids in place of `X` and `y`, so that a fit copies no data.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            setattr(self, one_of(name, self.get_params(), "parameter"), value)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())


@dataclass
class FeaturelessClassifier(Featureless):
    """Predicts from the frequencies of the classes alone.

    Attributes:
        method: "mode" predicts the most frequent class. "sample" draws classes evenly, and
            "weighted.sample" draws them by their shares. The probabilities are the shares of the
            classes in training, or equal for "sample".
    """

    method: str = "mode"
    _estimator_type = "classifier"

    def fit(
        self, data: Dataset, rows: Rows, seed: int, weights: NDArray[np.float64] | None
    ) -> None:
        one_of(self.method, ("mode", "sample", "weighted.sample"), "method")
        self._seed = seed
        # Counts the rows predicted so far, so that the draws do not depend on the batch size.
        self._predicted = 0
        if data.has_several_targets:
            if self.method != "mode":
                raise SetupError("with several targets, the featureless method must be 'mode'")
            self.shares_ = _centers(data, rows, weights, robust=False)
            return
        classes, codes = data.roles.target.coding
        shares = _core.class_shares(codes, weights, rows, len(classes))
        self.classes_, self.shares_ = classes[shares > 0], shares[shares > 0]
        if self.method == "sample":
            self.shares_ = np.full(len(self.classes_), 1 / len(self.classes_))

    def predict(self, features: Any) -> NDArray[Any]:
        count = row_count(features)
        is_multilabel = not hasattr(self, "classes_")
        if is_multilabel:
            return (self.predict_proba(features) > 0.5).astype(np.int64)
        if self.method == "mode":
            return np.full(count, self.classes_[self.shares_.argmax()], self.classes_.dtype)
        first = self._predicted
        self._predicted += count
        return np.asarray(self.classes_[_core.draw_classes(self.shares_, first, count, self._seed)])

    def predict_proba(self, features: Any) -> NDArray[np.float64]:
        return np.asarray(np.tile(self.shares_, (row_count(features), 1)))


@dataclass
class FeaturelessRegressor(Featureless):
    """Predicts the mean of the target, or its median if `robust` is set."""

    robust: bool = False
    _estimator_type = "regressor"

    def fit(
        self, data: Dataset, rows: Rows, seed: int, weights: NDArray[np.float64] | None
    ) -> None:
        self.center_ = _centers(data, rows, weights, self.robust)

    def predict(self, features: Any) -> NDArray[np.float64]:
        return np.full((row_count(features), *np.shape(self.center_)), self.center_)
