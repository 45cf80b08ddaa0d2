"""Derives a classifier's labels from its probabilities or scores, to save calling `predict`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator
from evaluable.libraries.scikit_learn.estimators import exact_name, is_steady_dummy

# For these, `predict` picks the largest column of `predict_proba`, and the first one of a tie.
LARGEST_PROBABILITY = {
    "BaggingClassifier",
    "CalibratedClassifierCV",
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "ExtraTreesClassifier",
    "RandomForestClassifier",
}
# For these, `predict` picks the largest probability or score, unless two are very close.
LARGEST_IF_CLEAR = {
    "AdaBoostClassifier",
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MultinomialNB",
    "Perceptron",
    "QuadraticDiscriminantAnalysis",
}
_CLEAR_MARGIN = 1e-5


def _is_replaced(fitted: Estimator, name: str) -> bool:
    """Returns whether the user has replaced the estimator's method of this name."""
    if (method := getattr(fitted, name, None)) is None:
        return False
    return not getattr(method, "__globals__", {}).get("__name__", "").startswith("sklearn.")


def predicted_columns(fitted: Estimator, prob: Any, score: Any) -> NDArray[np.intp] | None:
    """Returns the column that `predict` would pick in each row, or `None` if that is unsure."""
    name = exact_name(fitted)
    is_largest = name in LARGEST_PROBABILITY or is_steady_dummy(fitted)
    if not (is_largest or name in LARGEST_IF_CLEAR):
        return None
    methods = ("predict", "predict_proba", "decision_function")
    if any(_is_replaced(fitted, method) for method in methods):
        return None
    values = prob if is_largest or score is None else score
    if values is None:
        return None
    columns: NDArray[np.intp] = values.argmax(axis=1)
    if is_largest:
        return columns
    largest = np.take_along_axis(values, columns[:, None], axis=1)
    # If every row has a clear winner, each row has exactly one contender.
    contenders = np.count_nonzero(values >= largest - _CLEAR_MARGIN)
    return columns if contenders == len(values) and not np.isnan(largest).any() else None


def decides_by_pairs(fitted: Estimator) -> bool:
    """Returns whether the decision function may have a column for each pair of classes."""
    params = fitted.get_params() if hasattr(fitted, "get_params") else {}
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in params.items()
    )
