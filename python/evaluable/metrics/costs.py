"""Reads the argument `costs` of `mean_cost`. The bindings call this."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable.data.columns import library_of

# A data frame whose index has one of these names has a row for each predicted class.
_NAMES_OF_PREDICTIONS = {"predicted", "prediction", "pred", "response", "y_pred"}
# A matrix of more classes than this would take gigabytes.
_MOST_CLASSES = 25_000


def read_costs(costs: Any) -> dict[tuple[Any, Any], float] | list[list[float]]:
    """Returns labelled costs as a dict by `(true, predicted)`, and a bare matrix as its rows."""
    if library_of(costs) == "pandas" and costs.ndim == 2:
        is_transposed = str(costs.index.name).lower() in _NAMES_OF_PREDICTIONS
        costs = (costs.T if is_transposed else costs).to_dict("index")
    if isinstance(costs, Mapping):
        if all(isinstance(row, Mapping) for row in costs.values()):
            costs = {
                (true, predicted): cost
                for true, row in costs.items()
                for predicted, cost in row.items()
            }
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs):
            raise TypeError("the keys of costs must be pairs of a true and a predicted label")
        return dict(costs)
    try:
        matrix = np.asarray(costs, np.float64) if len(costs) <= _MOST_CLASSES else None
    except TypeError, ValueError:
        matrix = None
    if matrix is None or matrix.ndim != 2:
        raise ValueError(
            f"costs must be a square matrix of at most {_MOST_CLASSES} classes, a data frame, or "
            "a dict by (true, predicted) label"
        )
    rows: list[list[float]] = matrix.tolist()
    return rows
