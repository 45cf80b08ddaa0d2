"""Builds `cv_results_`, the table of a search."""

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
    """Returns the columns of `cv_results_`, in scikit-learn's order.

    A fit that a race skipped has NaN scores.
    """
    candidates, splits = np.transpose(list(outcomes))

    def by_candidate_and_split(values: list[float]) -> Floats:
        matrix = np.full((len(settings), folds.splits.iters), np.nan)
        matrix[candidates, splits] = values
        return matrix

    results: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        seconds = by_candidate_and_split([getattr(outcome, name) for outcome in outcomes.values()])
        results[f"mean_{name}"] = np.nanmean(seconds, axis=1)
        results[f"std_{name}"] = np.nanstd(seconds, axis=1)
    for name in dict.fromkeys(name for params in settings for name in params):
        results[f"param_{name}"] = _column_of(name, settings)
    results["params"] = settings
    is_complete = np.bincount(candidates) == folds.splits.iters
    for key in keys:
        for side in ("test", "train") if folds.scores_training_rows else ("test",):
            scores = by_candidate_and_split(
                [score_of(outcome, side, key, folds.error_score) for outcome in outcomes.values()]
            )
            results |= {f"split{n}_{side}_{key}": column for n, column in enumerate(scores.T)}
            means = results[f"mean_{side}_{key}"] = scores.mean(axis=1)
            with np.errstate(invalid="ignore"):
                results[f"std_{side}_{key}"] = scores.std(axis=1)
            if side == "test":
                results[f"rank_test_{key}"] = _ranks(means, is_complete)
            if not np.isfinite(means[is_complete]).all():
                # Filters that were written for scikit-learn's warning match this wording.
                message = f"One or more of the {side} scores are non-finite: {means}"
                warnings.warn(message, stacklevel=4)
    return results


def _column_of(name: str, settings: Sequence[dict[str, Any]]) -> "np.ma.MaskedArray[Any, Any]":
    """Returns one parameter's values, masked for the candidates that do not set it."""
    given = {index: params[name] for index, params in enumerate(settings) if name in params}
    dtype = np.dtype(object)
    # Sequences of unequal lengths make no array.
    with suppress(ValueError):
        together = np.array(list(given.values()))
        if together.ndim == 1 and together.dtype.kind != "U":
            dtype = together.dtype
    column: np.ma.MaskedArray[Any, Any] = np.ma.masked_all(len(settings), dtype)
    for index, value in given.items():
        column[index] = value
    return column


def _ranks(means: Floats, is_complete: NDArray[np.bool]) -> NDArray[np.int32]:
    """Ranks the candidates from 1. Ties share the best rank, NaN comes next, and dropped last."""
    losses = -means
    ahead = np.sort(losses).searchsorted(losses)
    return np.asarray(1 + np.where(is_complete, ahead, is_complete.sum()), np.int32)
