"""The test rows of a result, fold by fold, and how they are grouped into parts for scoring."""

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
    """The test rows of one iteration, or the subset of them that is in one slice.

    Attributes:
        rows: The predictions of the rows. Rows of weight zero are left out.
        repeat: The number of the fold's repeat. Within a repeat, no row is tested twice.
        whole_weight: The total weight of the iteration's test rows, in all slices.
    """

    rows: Prediction
    repeat: int
    whole_weight: float


class Part(NamedTuple):
    """Rows that are scored together: one fold, or several small folds pooled.

    Attributes:
        rows: The predictions of the rows.
        share: The weight of this part's score in the estimate.
    """

    rows: Prediction
    share: float


def taken(prediction: Prediction, rows: Any) -> Prediction:
    """Returns a prediction of only these rows, which are given as positions or as a mask."""
    arrays = {name: value for name, value in vars(prediction).items() if name != "classes"}
    selected = {name: each[rows] for name, each in arrays.items() if isinstance(each, np.ndarray)}
    return replace(prediction, **selected)


def weights_of(prediction: Prediction) -> NDArray[np.float64]:
    return np.ones(len(prediction)) if prediction.weights is None else prediction.weights


def folds_of(table: ResultTable) -> list[Fold]:
    """Returns the folds that have rows. Under leave-one-out, all rows form one fold."""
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
    """Returns the sorted, distinct row ids. `np.unique` would take many times as long."""
    ids = np.sort(np.concatenate([each.row_ids for each in predictions]))
    return np.asarray(ids[np.append(True, ids[1:] != ids[:-1])])


def pooled_by_repeat(folds: Sequence[Fold]) -> list[Prediction]:
    """Returns the rows of each repeat as one prediction."""
    repeats: dict[int, list[Prediction]] = {}
    for fold in folds:
        repeats.setdefault(fold.repeat, []).append(fold.rows)
    return [rows[0] if len(rows) == 1 else pooled(rows) for rows in repeats.values()]


def can_be_ranked(prediction: Prediction, slices: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Returns for each row whether its slice has more than one true value.

    The average precision of a slice with only positive rows is 1, which says nothing about the
    model.
    """
    truth = np.asarray(prediction.truth).reshape(len(prediction), -1)
    # Compare each row with an arbitrary row of its slice.
    any_row = np.zeros(slices.max() + 1, np.int64)
    any_row[slices] = np.arange(len(slices))
    differs = (truth != truth[any_row[slices]]).any(axis=1)
    return np.asarray((np.bincount(slices, differs) > 0)[slices])


def parts_of(
    table: ResultTable, folds: Sequence[Fold], measure: Measure, is_small: bool = False
) -> list[Part]:
    """Returns the parts from whose scores a metric's interval is computed.

    Usually each fold is a part, as in the estimate. Folds with few rows are pooled by repeat even
    if the estimate averages them, because so few rows show little of how a score varies. `is_small`
    says that the rows are a small slice, for which the estimate pools the folds too.
    """
    if measure.is_total:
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
    """Rescales the weights so that, once pooled, all folds count equally, as they do in a mean."""
    first_weight = folds[0].whole_weight
    if all(fold.whole_weight == first_weight for fold in folds):
        return folds
    return [
        fold._replace(
            rows=replace(
                fold.rows, weights=weights_of(fold.rows) * first_weight / fold.whole_weight
            )
        )
        for fold in folds
    ]
