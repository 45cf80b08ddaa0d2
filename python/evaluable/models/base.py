"""`BaseLearner`: the base class for writing a learner of one's own."""

import functools
import inspect
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.libraries.scikit_learn.estimators import tags_for


class BaseLearner:
    """The base class for a learner of your own, which also works as a scikit-learn estimator.

    Set `task_type`, and write `fit(X, y)` and either `predict(X)` or `predict_proba(X)`.

    - `__init__` must store each parameter under its own name. An unset `random_state` gets a seed.
    - `fit` may also take `sample_weight`, and `X_val` and `y_val` for validation.
    - `fit` and the predicting methods may take `offset`.
    - `importance()` and `selected_features()` are optional.

    Attributes:
        task_type: "classif" or "regr".
        classes_: The sorted labels, which are set before `fit` runs. The columns of `predict_proba`
            must be in this order.

    Example:
        >>> import evaluable as ev
        >>> class Midrange(ev.BaseLearner):
        ...     task_type = "regr"
        ...
        ...     def fit(self, X, y):
        ...         self.middle_ = (y.min() + y.max()) / 2
        ...
        ...     def predict(self, X):
        ...         return [self.middle_] * len(X)
        >>> task = ev.tsk("diabetes")
        >>> ev.Learner(Midrange()).train(task).predict(task, [0]).response.tolist()
        [185.5]
    """

    task_type: ClassVar[str]
    classes_: NDArray[Any]

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Wraps the subclass's `fit`, so that it sets `classes_` and returns the learner."""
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
        """Predicts the most probable class, unless a subclass overrides this.

        Args:
            X: The features.
            **keywords: Passed on to `predict_proba`.

        Returns:
            A label for each row.

        Raises:
            NotImplementedError: The subclass has neither `predict` nor `predict_proba`.

        Example:
            >>> import evaluable as ev
            >>> class Optimist(ev.BaseLearner):
            ...     task_type = "classif"
            ...
            ...     def fit(self, X, y): ...
            ...
            ...     def predict_proba(self, X):
            ...         return [[0.1, 0.9]] * len(X)
            >>> Optimist().fit([[0], [1]], ["no", "yes"]).predict([[2]]).tolist()
            ['yes']
        """
        if not hasattr(self, "predict_proba"):
            raise NotImplementedError(f"{type(self).__name__} needs predict or predict_proba")
        return self.classes_[np.asarray(self.predict_proba(X, **keywords)).argmax(axis=1)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Returns the learner's parameters.

        Args:
            deep: Ignored. It is there because scikit-learn passes it.

        Returns:
            The current value of each parameter of `__init__`, by its name.

        Example:
            >>> import evaluable as ev
            >>> class Smoother(ev.BaseLearner):
            ...     def __init__(self, width=3):
            ...         self.width = width
            >>> Smoother().get_params()
            {'width': 3}
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Sets parameters, in place.

        Args:
            **params: New values for parameters of `__init__`.

        Returns:
            This learner.

        Raises:
            ValueError: `__init__` has no such parameter.

        Example:
            >>> import evaluable as ev
            >>> class Smoother(ev.BaseLearner):
            ...     def __init__(self, width=3):
            ...         self.width = width
            >>> Smoother().set_params(width=5).width
            5
        """
        for name, value in params.items():
            setattr(self, one_of(name, self.get_params(), "parameter"), value)
        return self

    def __sklearn_tags__(self) -> Any:
        """Returns the tags that scikit-learn's pipelines and searches need."""
        return tags_for(self._estimator_type)
