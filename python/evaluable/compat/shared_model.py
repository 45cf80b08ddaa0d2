"""Presents a candidate whose fit was shared as an estimator that scikit-learn's scorers accept."""

from collections.abc import Callable
from typing import Any

from evaluable.compat.scorers import default_name
from evaluable.libraries.base import Estimator
from evaluable.sharing.fits import LastStep

_METHODS = ("decision_function", "predict", "predict_log_proba", "predict_proba")


class SharedModel:
    """Predicts the rows that the shared last step holds, and ignores the `X` that it is given.

    That is safe because only scorers that are known by name get one, and they ask about exactly
    those rows.

    Args:
        last: Returns the fitted last step with its rows.
        unfitted: The candidate's estimator, for its tags and its default scorer.
    """

    def __init__(self, last: Callable[[], LastStep], unfitted: Estimator) -> None:
        self._last = last
        self._unfitted = unfitted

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

        # A scorer tells the kind of output from the method's name.
        answer.__name__ = name
        return answer

    def score(self, X: Any, y: Any, **keywords: Any) -> Any:
        from sklearn.metrics import get_scorer

        return get_scorer(default_name(self._unfitted))(self, X, y, **keywords)
