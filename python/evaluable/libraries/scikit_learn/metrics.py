"""The functions of `sklearn.metrics`, when they are passed as metrics.

They take the label that sorts last for the positive one unless they have `pos_label`, and the
columns of a matrix for the sorted labels.
"""

import inspect
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Their parameter is called `y_pred` or `pred_decision`, which does not say what they read.
_KINDS = {"log_loss": "prob", "d2_log_loss_score": "prob", "hinge_loss": "score"}
# It reads labels and depends on which is positive, but has no `pos_label`.
_POSITIVE_IS_LAST = {"class_likelihood_ratios"}


def _name_of(metric: Any) -> str | None:
    function = getattr(metric, "func", metric)
    module = str(getattr(function, "__module__", ""))
    return getattr(function, "__name__", None) if module.startswith("sklearn.metrics.") else None


def is_theirs(metric: Any) -> bool:
    return _name_of(metric) is not None


def prediction_kind(metric: Any) -> str | None:
    """Returns the kind of prediction that it reads, where its signature does not say."""
    return _KINDS.get(_name_of(metric) or "")


def adapted(
    metric: Any,
    data: tuple[NDArray[Any], NDArray[Any]],
    keywords: dict[str, Any],
    labels: tuple[list[Any], Any],
    is_of_labels: bool,
) -> tuple[NDArray[Any], NDArray[Any], dict[str, Any]]:
    """Returns the truth, the predictions and the keywords that make it see these classes.

    Args:
        metric: Any function. One that is not scikit-learn's gets its arguments as they are.
        data: The truth, and labels or else a column for the positive class or for each class.
        keywords: Those that the caller has set.
        labels: The declared classes, and the positive one if it was given.
        is_of_labels: Whether the predictions are labels or values.
    """
    (truth, predicted), (classes, positive), name = data, labels, _name_of(metric)
    if name is None or isinstance(truth, list) or truth.shape[1:] not in ((), (1,)):
        return truth, predicted, keywords
    if not is_of_labels and predicted.shape[1:] > (1,):
        return truth, predicted[:, np.argsort(classes)] if classes else predicted, keywords
    bound = getattr(metric, "keywords", {}) | keywords
    if positive is None:
        # One column is then for the class 1, or else for the second of the classes.
        if is_of_labels:
            return truth, predicted, keywords
        positive = 1 if 1 in (classes or [1]) else classes[-1]
    if "pos_label" in bound:
        if not is_of_labels and bound["pos_label"] != positive:
            raise ValueError(
                f"{name} has pos_label={bound['pos_label']!r}, but the scores are for the class "
                f"{positive!r}; say which class is positive with positive= alone"
            )
        return truth, predicted, keywords
    parameters = inspect.signature(metric).parameters
    if "pos_label" in parameters:
        average = bound.get("average", getattr(parameters.get("average"), "default", "binary"))
        is_used = average == "binary" or not is_of_labels
        return truth, predicted, keywords | {"pos_label": positive} if is_used else keywords
    if is_of_labels and (name not in _POSITIVE_IS_LAST or "labels" in bound):
        return truth, predicted, keywords
    flags = [(each == positive).astype(np.int64) for each in (truth, predicted)[: 1 + is_of_labels]]
    keywords = keywords | {"labels": [0, 1]} if "labels" in parameters else keywords
    return flags[0], flags[1] if is_of_labels else predicted, keywords
