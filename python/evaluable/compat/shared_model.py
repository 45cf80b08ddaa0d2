"""A candidate that has shared its fit, in the form that scikit-learn's scorers take."""

from collections.abc import Callable
from typing import Any

from evaluable.compat.scorers import default_name
from evaluable.libraries.base import Estimator
from evaluable.sharing.fits import LastStep

_METHODS = ("decision_function", "predict", "predict_log_proba", "predict_proba")


class SharedModel:
    """It answers for the rows that its last step was given, whatever rows it is asked about.

    Only the scorers that are known by name get one, and they ask about no others.
    """

    def __init__(self, last: Callable[[], LastStep], unfitted: Estimator) -> None:
        self._last, self._unfitted = last, unfitted

    def __sklearn_tags__(self) -> Any:
        return self._unfitted.__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        if name == "classes_":
            return self._last().estimator.classes_
        if name not in _METHODS:
            raise AttributeError(name)
        last = self._last()
        method = getattr(last.estimator, name)

        def answer(X: Any) -> Any:
            return method(last.features())

        # A scorer reads from the name what kind of output it has got.
        answer.__name__ = name
        return answer

    def score(self, X: Any, y: Any, **keywords: Any) -> Any:
        from sklearn.metrics import get_scorer

        return get_scorer(default_name(self._unfitted))(self, X, y, **keywords)
