"""One query for the nearest neighbours serves every smaller k, and both weightings."""

import copy
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import (
    Declined,
    Serve,
    Shortcut,
    StandIn,
    names,
    require_one_target,
)
from evaluable.sharing.stages import Inputs, PredictedRows, private_copy


class Neighbours(Shortcut):
    name = "neighbours"
    classes = names("KNeighborsClassifier KNeighborsRegressor")
    varied = ("n_neighbors", "weights")
    known = names("algorithm leaf_size n_jobs p")
    allowed: ClassVar = {
        "metric": ("chebyshev", "cosine", "euclidean", "manhattan", "minkowski"),
        "weights": ("distance", "uniform"),
    }

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        require_one_target(inputs)
        target = np.asarray(inputs.stage.target())
        largest_k = estimator.n_neighbors
        if largest_k >= len(target) // 2:
            raise Declined("with half of the rows as neighbours, another search is used")
        inputs.fit(estimator)
        classes = getattr(estimator, "classes_", None)
        values = target if classes is None else np.searchsorted(classes, target)

        def serve(other: Estimator) -> Any:
            if other.n_neighbors > largest_k:
                return None
            model = copy.copy(estimator)
            model.n_neighbors = other.n_neighbors
            model.weights = other.weights

            def predict(rows: PredictedRows) -> NDArray[Any]:
                # One more neighbour shows whether the last one is tied.
                distances, nearest = rows.once(
                    estimator,
                    lambda: estimator.kneighbors(private_copy(rows.features), largest_k + 1),
                )
                return _predicted(model, rows, distances, nearest, values)

            if classes is None:
                return StandIn(None, predict=predict)
            return StandIn.of_probabilities(classes, predict)

        return serve(estimator), serve


def _predicted(
    model: Estimator,
    rows: PredictedRows,
    distances: NDArray[Any],
    nearest: NDArray[Any],
    values: NDArray[Any],
) -> NDArray[Any]:
    """Returns the model's probabilities or values, from a query for more than its k neighbours.

    `values` holds the class number or the target of each training row.
    """
    k = model.n_neighbors
    is_classifier = hasattr(model, "classes_")
    ordinary_predict = model.predict_proba if is_classifier else model.predict
    # How a tie for the last neighbour is broken depends on k, so the model predicts those rows.
    tied = np.flatnonzero(distances[:, k - 1] == distances[:, k])
    # A brute-force search may break ties differently for a subset of the rows, since it divides
    # them among threads. So it must predict all rows.
    if len(tied) and vars(model).get("_fit_method") not in ("ball_tree", "kd_tree"):
        return np.asarray(ordinary_predict(private_copy(rows.features)))
    weights = None if model.weights == "uniform" else _distance_weights(distances[:, :k])
    votes = values[nearest[:, :k]]
    if is_classifier:
        count = len(model.classes_)
        cells = (np.arange(len(votes))[:, None] * count + votes).ravel()
        flat = None if weights is None else weights.ravel()
        totals = np.bincount(cells, flat, len(votes) * count).reshape(-1, count)
        found = totals / totals.sum(axis=1, keepdims=True)
    elif weights is None:
        found = votes.mean(axis=1)
    else:
        found = (votes * weights).sum(axis=1) / weights.sum(axis=1)
    if len(tied):
        found[tied] = ordinary_predict(tables.take_rows(rows.features, tied))
    return np.asarray(found)


def _distance_weights(distances: NDArray[Any]) -> NDArray[Any]:
    """Returns 1 / distance. If a row has neighbours at distance 0, only those get any weight."""
    with np.errstate(divide="ignore"):
        weights = 1 / distances
    are_exact = np.isinf(weights)
    return np.where(are_exact.any(axis=1, keepdims=True), are_exact, weights)
