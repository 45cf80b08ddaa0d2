"""The test rows of a result, fold by fold, and the parts in which a metric scores them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.learners.prediction import Prediction, pooled
from evaluable.metrics.measure import Measure
from evaluable.results import averaging, design
from evaluable.results.table import ResultTable, prediction_of


class Fold(NamedTuple):
    """The test rows of one iteration, or those of them that are in a slice.

    Attributes:
        rows: Their predictions. None has weight zero.
        repeat: The run of iterations, with no row tested twice, that it belongs to.
        whole_weight: The total weight of the iteration's test rows, in any slice.
    """

    rows: Prediction
    repeat: int
    whole_weight: float


class Part(NamedTuple):
    """Rows that are scored together, and how much that score counts in the estimate."""

    rows: Prediction
    share: float


def taken(prediction: Prediction, rows: Any) -> Prediction:
    arrays = {name: value for name, value in vars(prediction).items() if name != "classes"}
    return replace(
        prediction, **{k: v[rows] for k, v in arrays.items() if isinstance(v, np.ndarray)}
    )


def weights_of(prediction: Prediction) -> NDArray[np.float64]:
    return np.ones(len(prediction)) if prediction.weights is None else prediction.weights


def folds_of(table: ResultTable) -> list[Fold]:
    """Returns the folds that have rows. Test sets of one row each become one fold."""
    if averaging.has_one_row_each(table.primary()):
        tested = [(0, prediction_of(table.primary()))]
    else:
        tested = [
            (repeat, prediction_of([each]))
            for repeat, iterations in enumerate(design.repeats_of(table))
            for each in iterations
        ]
    folds = []
    for repeat, prediction in tested:
        weights = weights_of(prediction)
        if weights.any():
            rows = prediction if weights.all() else taken(prediction, weights > 0)
            folds.append(Fold(rows, repeat, float(weights.sum())))
    return folds


def distinct_rows(predictions: Sequence[Prediction]) -> NDArray[np.int64]:
    """Returns the ids of their rows, in order. `np.unique` takes many times as long."""
    ids = np.sort(np.concatenate([each.row_ids for each in predictions]))
    return np.asarray(ids[np.append(True, ids[1:] != ids[:-1])])


def pooled_by_repeat(folds: Sequence[Fold]) -> list[Prediction]:
    repeats: dict[int, list[Prediction]] = {}
    for fold in folds:
        repeats.setdefault(fold.repeat, []).append(fold.rows)
    return [rows[0] if len(rows) == 1 else pooled(rows) for rows in repeats.values()]


def can_be_ranked(prediction: Prediction, slices: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether the truth varies within each row's slice.

    Average precision is 1 for positive rows alone, which says nothing of the model.
    """
    truth = np.asarray(prediction.truth).reshape(len(prediction), -1)
    any_row = np.zeros(slices.max() + 1, np.int64)
    any_row[slices] = np.arange(len(slices))
    differs = (truth != truth[any_row[slices]]).any(axis=1)
    return np.asarray((np.bincount(slices, differs) > 0)[slices])


def parts_of(
    table: ResultTable, folds: Sequence[Fold], measure: Measure, is_small: bool = False
) -> list[Part]:
    """Returns the parts whose scores give the interval of a metric on these rows.

    They are those of the estimate, except that folds of few rows are pooled even where the
    estimate averages them: so few rows show little of how a score varies. `is_small` says that
    the estimate pools them too.
    """
    if averaging.is_total(measure):
        return [Part(rows, 1 / len(table.primary())) for rows in pooled_by_repeat(folds)]
    if averaging.ranks_rows(measure):
        if len(table.primary()) > 1:
            folds = [
                fold
                for fold in folds
                if can_be_ranked(fold.rows, np.zeros(len(fold.rows), np.int64)).any()
            ]
    elif is_small or sum(len(fold.rows) for fold in folds) < averaging.FEW_ROWS * len(folds):
        if not is_small and measure.takes_weights:
            folds = _equally_weighted(folds)
        repeats = pooled_by_repeat(folds)
        return [Part(rows, 1 / len(repeats)) for rows in repeats]
    shares = np.array([weights_of(fold.rows).sum() / fold.whole_weight for fold in folds])
    return [
        Part(fold.rows, share) for fold, share in zip(folds, shares / shares.sum(), strict=True)
    ]


def _equally_weighted(folds: Sequence[Fold]) -> Sequence[Fold]:
    """Reweights the rows so that each whole fold counts alike when pooled, as it does in a mean."""
    usual = folds[0].whole_weight
    if all(fold.whole_weight == usual for fold in folds):
        return folds
    return [
        fold._replace(
            rows=replace(fold.rows, weights=weights_of(fold.rows) * usual / fold.whole_weight)
        )
        for fold in folds
    ]
