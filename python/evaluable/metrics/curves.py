"""Functions of whole curves, which have no streaming form."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import as_array, as_column
from evaluable.metrics import _functions


def auc(x: Any, y: Any) -> float:
    """Computes the area under a curve by the trapezoidal rule.

    Args:
        x: The x coordinates, in rising or in falling order.
        y: The y coordinates.

    Returns:
        The area.

    Raises:
        ValueError: If there are fewer than two points, the lengths differ, or `x` is not in order.

    Example:
        >>> import evaluable as ev
        >>> ev.metrics.auc([0.0, 0.5, 1.0], [0.0, 1.0, 1.0])
        0.75
    """
    x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
        raise ValueError(
            f"auc needs two or more points, but x and y have the shapes {x.shape} and {y.shape}"
        )
    steps = np.diff(x)
    if not (steps.min() >= 0 or steps.max() <= 0):
        raise ValueError("x must only rise or only fall, and hold no NaN")
    return float(np.abs(steps) @ (y[1:] + y[:-1]) / 2)


def metric_at_thresholds(
    y_true: Any,
    y_score: Any,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Any = None,
    positive: Any = None,
    metric_params: Mapping[str, Any] | None = None,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Computes a metric of predicted labels with each distinct score as the threshold.

    Args:
        y_true: The true labels, of two classes.
        y_score: A score that is higher for the positive class. A row is predicted positive if
            its score is at or above the threshold.
        metric_func: A function of `(y_true, y_pred)`, which gets both as 0 or 1.
        sample_weight: The weight of each row.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        metric_params: Further keywords for `metric_func`.

    Returns:
        `(values, thresholds)`, with the thresholds in falling order.

    Raises:
        ValueError: If there are more than two classes, the positive class is not known, or the
            arguments differ in length or hold missing values.

    Example:
        >>> import evaluable as ev
        >>> ev.metrics.metric_at_thresholds([0, 1, 1], [0.4, 0.2, 0.9], ev.metrics.recall)
        (array([0.5, 0.5, 1. ]), array([0.9, 0.4, 0.2]))
    """
    *counts, thresholds = _functions.confusion_matrix_at_thresholds(
        y_true, y_score, sample_weight, positive=positive
    )
    keywords = dict(metric_params or {})
    is_built_in = getattr(metric_func, "__module__", None) == _functions.__name__
    takes_thresholds = (
        is_built_in
        and not {"average", "labels"} & keywords.keys()
        and "thresholds" in inspect.signature(metric_func).parameters
    )
    if is_built_in and not takes_thresholds:
        # Four rows, weighted by the cells of the confusion matrix, give the same value as all rows.
        truth, predicted = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
        values = [
            metric_func(truth, predicted, cells, **keywords) for cells in np.column_stack(counts)
        ]
        return np.asarray(values), thresholds
    labels = as_array(as_column(y_true, "y_true")).reshape(-1)
    truth = (labels == (1 if positive is None else positive)).astype(np.int64)
    scores = as_array(as_column(y_score, "y_score")).astype(np.float64).reshape(len(truth))
    if sample_weight is not None:
        keywords["sample_weight"] = sample_weight
    if takes_thresholds:
        # `thresholds=` counts a score as positive only above the threshold, and not at it.
        below = np.nextafter(thresholds, -np.inf)
        return metric_func(truth, score=scores, thresholds=below, **keywords), thresholds
    values = [metric_func(truth, (scores >= at).astype(np.int64), **keywords) for at in thresholds]
    return np.asarray(values), thresholds
