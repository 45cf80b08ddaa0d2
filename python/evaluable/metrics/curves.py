"""Functions of whole curves, which have no streaming form."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import as_array, as_column
from evaluable.metrics import _functions


def auc(x: Any, y: Any) -> float:
    """The area under any curve, by the trapezoidal rule. `x` only rises or only falls."""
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
    """A metric of labels at each distinct score, and those falling scores.

    Args:
        y_true: The true labels, of two classes.
        y_score: Anything that is higher for the positive class. At the threshold a row is positive.
        metric_func: A function of `(y_true, y_pred)`, which gets both as 0 or 1.
        sample_weight: The weight of each row.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        metric_params: Further keywords for `metric_func`.
    """
    *counts, thresholds = _functions.confusion_matrix_at_thresholds(
        y_true, y_score, sample_weight, positive=positive
    )
    keywords = dict(metric_params or {})
    is_built_in = getattr(metric_func, "__module__", None) == _functions.__name__
    takes_all = (
        is_built_in
        and not {"average", "labels"} & keywords.keys()
        and "thresholds" in inspect.signature(metric_func).parameters
    )
    if is_built_in and not takes_all:
        # Four weighted rows stand for all of them.
        truth, predicted = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
        values = [
            metric_func(truth, predicted, cells, **keywords) for cells in np.column_stack(counts)
        ]
        return np.asarray(values), thresholds
    labels = as_array(as_column(y_true, "y_true")).reshape(-1)
    truth = (labels == (1 if positive is None else positive)).astype(np.int64)
    scores = as_array(as_column(y_score, "y_score")).astype(np.float64).reshape(len(truth))
    keywords |= {} if sample_weight is None else {"sample_weight": sample_weight}
    if takes_all:
        below = np.nextafter(thresholds, -np.inf)
        return metric_func(truth, score=scores, thresholds=below, **keywords), thresholds
    values = [metric_func(truth, (scores >= at).astype(np.int64), **keywords) for at in thresholds]
    return np.asarray(values), thresholds
