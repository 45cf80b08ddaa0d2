"""The base class of one's own learners."""

import functools
import inspect
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.libraries.scikit_learn.estimators import tags_for


class BaseLearner:
    """Set `task_type`, and write `fit` and either `predict` or `predict_proba`.

    `__init__` stores each parameter under its own name; an unset `random_state` gets a seed.
    `fit(X, y)` may also take `sample_weight`, and `X_val, y_val` for validation. `fit` and the
    predicting methods may take `offset`. `importance()` and `selected_features()` are optional.

    Attributes:
        task_type: "classif" or "regr".
        classes_: The sorted labels, which are set before `fit` runs. The columns of
            `predict_proba` follow them.
    """

    task_type: ClassVar[str]
    classes_: NDArray[Any]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if (fit := vars(cls).get("fit")) is None:
            return

        @functools.wraps(fit)
        def fit_and_return(self: Any, X: Any, y: Any, *arguments: Any, **keywords: Any) -> Any:
            if self._estimator_type == "classifier":
                self.classes_ = np.unique(np.asarray(y))
            fit(self, X, y, *arguments, **keywords)
            self.is_fitted_ = True
            return self

        cls.fit = fit_and_return  # type: ignore[attr-defined]

    @property
    def _estimator_type(self) -> str:
        kinds = {"classif": "classifier", "regr": "regressor"}
        return kinds[one_of(getattr(self, "task_type", "(not set)"), kinds, "task_type")]

    def predict(self, X: Any, **keywords: Any) -> Any:
        """By default, the class of the largest probability."""
        if not hasattr(self, "predict_proba"):
            raise NotImplementedError(f"{type(self).__name__} needs predict or predict_proba")
        return self.classes_[np.asarray(self.predict_proba(X, **keywords)).argmax(axis=1)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            setattr(self, one_of(name, self.get_params(), "parameter"), value)
        return self

    def __sklearn_tags__(self) -> Any:
        """With these it also serves in scikit-learn's pipelines and searches."""
        return tags_for(self._estimator_type)
