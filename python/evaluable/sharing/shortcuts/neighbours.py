"""One query for the nearest neighbours serves every smaller k, and both weightings."""

import copy
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import Declined, Serve, Shortcut, StandIn, names, one_target
from evaluable.sharing.stages import Inputs, PredictedRows, fresh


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
        one_target(inputs)
        target, most = np.asarray(inputs.stage.target()), estimator.n_neighbors
        if most >= len(target) // 2:
            raise Declined("with half of the rows as neighbours, another search is used")
        inputs.fit(estimator)
        classes = getattr(estimator, "classes_", None)
        values = target if classes is None else np.searchsorted(classes, target)

        def serve(other: Estimator) -> Any:
            if other.n_neighbors > most:
                return None
            own = copy.copy(estimator)
            own.n_neighbors, own.weights = other.n_neighbors, other.weights

            def answer(rows: PredictedRows) -> NDArray[Any]:
                distances, nearest = rows.once(
                    estimator, lambda: estimator.kneighbors(fresh(rows.features), most + 1)
                )
                return _predicted(own, rows, distances, nearest, values)

            if classes is None:
                return StandIn(None, predict=answer)
            return StandIn.of_probabilities(classes, answer)

        return serve(estimator), serve


def _predicted(
    model: Estimator,
    rows: PredictedRows,
    distances: NDArray[Any],
    nearest: NDArray[Any],
    values: NDArray[Any],
) -> NDArray[Any]:
    """Returns the model's probabilities or values, from more neighbours than it takes."""
    k, is_classifier = model.n_neighbors, hasattr(model, "classes_")
    on_its_own = model.predict_proba if is_classifier else model.predict
    # Which of two rows at one distance is taken depends on k, so only the model itself can tell.
    tied = np.flatnonzero(distances[:, k - 1] == distances[:, k])
    # A search by brute force is divided among threads in a way that depends on the number of rows.
    if len(tied) and vars(model).get("_fit_method") not in ("ball_tree", "kd_tree"):
        return np.asarray(on_its_own(fresh(rows.features)))
    weights = None if model.weights == "uniform" else _inverses(distances[:, :k])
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
        found[tied] = on_its_own(tables.take_rows(rows.features, tied))
    return np.asarray(found)


def _inverses(distances: NDArray[Any]) -> NDArray[Any]:
    """Returns the weight of each neighbour. Those at distance 0 share all the weight of a row."""
    with np.errstate(divide="ignore"):
        weights = 1 / distances
    are_exact = np.isinf(weights)
    return np.where(are_exact.any(axis=1, keepdims=True), are_exact, weights)
