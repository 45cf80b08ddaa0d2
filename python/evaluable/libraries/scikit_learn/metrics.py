"""Adapts the functions of `sklearn.metrics` when a user passes them as metrics.

Unless they have `pos_label`, they treat the label that sorts last as positive. They also expect the
columns of a matrix in the order of the sorted labels.
"""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The kind of prediction that each function expects, which a name such as `y_pred` does not show.
_KINDS = {"log_loss": "prob", "d2_log_loss_score": "prob", "hinge_loss": "score"}
# These read labels and depend on which is positive, but have no `pos_label`.
_POSITIVE_IS_LAST = {"class_likelihood_ratios"}


def _name_of(metric: Any) -> str | None:
    function = getattr(metric, "func", metric)
    module = str(getattr(function, "__module__", ""))
    return getattr(function, "__name__", None) if module.startswith("sklearn.metrics.") else None


def is_sklearn_metric(metric: Any) -> bool:
    """Returns whether the metric is a function of `sklearn.metrics`, or a `partial` of one."""
    return _name_of(metric) is not None


def prediction_kind(metric: Any) -> str | None:
    """Returns the kind of prediction that the metric reads, if its signature does not show it."""
    return _KINDS.get(_name_of(metric) or "")


def adapted(
    metric: Any,
    data: tuple[NDArray[Any], NDArray[Any]],
    keywords: dict[str, Any],
    labels: tuple[list[Any], Any],
    takes_labels: bool,
) -> tuple[NDArray[Any], NDArray[Any], dict[str, Any]]:
    """Returns `(truth, predicted, keywords)`, adapted to the classes and the positive class.

    Args:
        metric: Any function. For one that is not scikit-learn's, nothing is changed.
        data: `(truth, predicted)`. The predictions are labels, one column of scores for the
            positive class, or a column for each class.
        keywords: The keywords that the user has set.
        labels: `(classes, positive)`, as far as the user declared them.
        takes_labels: Whether the predictions are labels or values, as opposed to scores.
    """
    truth, predicted = data
    classes, positive = labels
    name = _name_of(metric)
    if name is None or isinstance(truth, list) or truth.shape[1:] not in ((), (1,)):
        return truth, predicted, keywords
    has_column_per_class = predicted.ndim > 1 and predicted.shape[1] > 1
    if has_column_per_class and not takes_labels:
        if classes:
            predicted = predicted[:, np.argsort(classes)]
        return truth, predicted, keywords
    bound = getattr(metric, "keywords", {}) | keywords
    if positive is None:
        if takes_labels:
            return truth, predicted, keywords
        # A single column of scores is for the class 1, or else for the last of the classes.
        positive = 1 if not classes or 1 in classes else classes[-1]
    if "pos_label" in bound:
        if not takes_labels and bound["pos_label"] != positive:
            raise ValueError(
                f"{name} has pos_label={bound['pos_label']!r}, but the scores are for the class "
                f"{positive!r}; say which class is positive with positive= alone"
            )
        return truth, predicted, keywords
    parameters = inspect.signature(metric).parameters
    if "pos_label" in parameters:
        average = bound.get("average", getattr(parameters.get("average"), "default", "binary"))
        if average == "binary" or not takes_labels:
            keywords = keywords | {"pos_label": positive}
        return truth, predicted, keywords
    if takes_labels and (name not in _POSITIVE_IS_LAST or "labels" in bound):
        return truth, predicted, keywords
    # Without `pos_label`, the only way to name the positive class is to recode it as 1.
    truth = (truth == positive).astype(np.int64)
    if takes_labels:
        predicted = (predicted == positive).astype(np.int64)
    if "labels" in parameters:
        keywords = keywords | {"labels": [0, 1]}
    return truth, predicted, keywords
