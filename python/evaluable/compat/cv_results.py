"""The table of a search, `cv_results_`."""

import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.compat.folds import Folds, Outcomes, score_of
from evaluable.metrics.intervals import Floats


def cv_results(
    folds: Folds, settings: list[dict[str, Any]], outcomes: Outcomes, keys: Collection[str]
) -> dict[str, Any]:
    """Returns scikit-learn's columns in its order. A fit that was not made has NaN scores."""
    places = tuple(np.transpose(list(outcomes)))

    def by_candidate_and_split(values: list[float]) -> Floats:
        matrix = np.full((len(settings), folds.splits.iters), np.nan)
        matrix[places] = values
        return matrix

    results: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        seconds = by_candidate_and_split([getattr(fold, name) for fold in outcomes.values()])
        results[f"mean_{name}"] = np.nanmean(seconds, axis=1)
        results[f"std_{name}"] = np.nanstd(seconds, axis=1)
    for name in dict.fromkeys(name for params in settings for name in params):
        results[f"param_{name}"] = _column_of(name, settings)
    results["params"] = settings
    is_complete = np.bincount(places[0]) == folds.splits.iters
    for key in keys:
        for side in ("test", "train") if folds.scores_training_rows else ("test",):
            scores = by_candidate_and_split(
                [score_of(fold, side, key, folds.error_score) for fold in outcomes.values()]
            )
            results |= {f"split{at}_{side}_{key}": each for at, each in enumerate(scores.T)}
            means = results[f"mean_{side}_{key}"] = scores.mean(axis=1)
            with np.errstate(invalid="ignore"):
                results[f"std_{side}_{key}"] = scores.std(axis=1)
            if side == "test":
                results[f"rank_test_{key}"] = _ranks(means, is_complete)
            if not np.isfinite(means[is_complete]).all():
                # Filters that were written for scikit-learn's warning match this start.
                message = f"One or more of the {side} scores are non-finite: {means}"
                warnings.warn(message, stacklevel=4)
    return results


def _column_of(name: str, settings: Sequence[dict[str, Any]]) -> "np.ma.MaskedArray[Any, Any]":
    """Returns one parameter's values, masked for the candidates that do not set it."""
    given = {at: params[name] for at, params in enumerate(settings) if name in params}
    dtype = np.dtype(object)
    # Sequences of unequal lengths make no array.
    with suppress(ValueError):
        together = np.array(list(given.values()))
        if together.ndim == 1 and together.dtype.kind != "U":
            dtype = together.dtype
    column: np.ma.MaskedArray[Any, Any] = np.ma.masked_all(len(settings), dtype)
    for at, value in given.items():
        column[at] = value
    return column


def _ranks(means: Floats, is_complete: NDArray[np.bool]) -> NDArray[np.int32]:
    """Ties share the best rank. Undefined means come after the rest, and dropped ones last."""
    losses = -means
    ahead = np.sort(losses).searchsorted(losses)
    ranks: NDArray[np.int32] = (1 + np.where(is_complete, ahead, is_complete.sum())).astype(
        np.int32
    )
    return ranks
