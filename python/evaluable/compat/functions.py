"""`cross_validate`, `cross_val_score` and `cross_val_predict`, as scikit-learn has them.

A call with metadata routing, `verbose`, or data that is no table is passed on to scikit-learn.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.compat.folds import (
    Folds,
    can_split,
    fullest_scores,
    report_failures,
    run_every_fold,
    score_of,
    splits_of,
)
from evaluable.compat.scorers import Scorers
from evaluable.compat.sides import Data
from evaluable.models.specification import Specification


def _is_theirs(verbose: int, *data: Any) -> bool:
    return bool(verbose) or not can_split(*data)


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """As `sklearn.model_selection.cross_validate`: the same arguments, folds and values."""
    given = dict(locals())
    from sklearn import model_selection, utils

    if _is_theirs(verbose, X, y) or not (error_score == "raise" or isinstance(error_score, Real)):
        return dict(model_selection.cross_validate(**given))
    X, y = utils.indexable(X, y)
    splits, scorers = splits_of(estimator, X, y, groups, cv), Scorers(estimator, scoring)
    wanted = [scorers], error_score, return_train_score, return_estimator
    folds = Folds([Specification.of(estimator)], Data(X, y, params or {}), splits, *wanted)
    outcomes = list(run_every_fold(folds, n_jobs).values())
    report_failures(outcomes)
    found: dict[str, Any] = {
        key: np.array([getattr(fold, key) for fold in outcomes])
        for key in ("fit_time", "score_time")
    }
    if return_estimator:
        found["estimator"] = [fold.estimator for fold in outcomes]
    if return_indices:
        found["indices"] = dict(
            zip(("train", "test"), zip(*splits.pairs(), strict=True), strict=True)
        )
    for key in fullest_scores(outcomes).values:
        for side in ("test", "train") if return_train_score else ("test",):
            values = [score_of(fold, side, key, error_score) for fold in outcomes]
            found[f"{side}_{key}"] = np.array(values, np.float64)
    return found


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> NDArray[np.float64]:
    """As `sklearn.model_selection.cross_val_score`: the same arguments, folds and values."""
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError("cross_val_score takes one scorer; cross_validate takes several")
    scores: NDArray[np.float64] = cross_validate(**locals())["test_score"]
    return scores


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """As `sklearn.model_selection.cross_val_predict`: the same arguments, folds and values."""
    given = dict(locals())
    from scipy import sparse
    from sklearn import model_selection, utils

    by_class = (
        method in ("predict_proba", "predict_log_proba", "decision_function") and y is not None
    )
    if _is_theirs(verbose, X, y) or not (method == "predict" or (by_class and np.ndim(y) == 1)):
        return model_selection.cross_val_predict(**given)
    X, y = utils.indexable(X, y)
    splits = splits_of(estimator, X, y, groups, cv)
    tested = np.concatenate([test for _, test in splits.pairs()])
    if not np.array_equal(np.sort(tested), np.arange(len(splits.row_ids))):
        raise ValueError("cross_val_predict only works for partitions")
    if by_class:
        classes, y = np.unique(np.asarray(y), return_inverse=True)
        trained = (y[train] for train, _ in splits.pairs())
        if any(np.count_nonzero(np.bincount(labels)) < len(classes) for labels in trained):
            # Its own rules place the columns of a fold that lacks a class.
            return model_selection.cross_val_predict(**given | {"cv": list(splits.pairs())})
    folds = Folds([Specification.of(estimator)], Data(X, y, params or {}), splits, method)
    outputs = [fold.output for fold in run_every_fold(folds, n_jobs).values()]
    joined = (
        sparse.vstack(outputs, outputs[0].format)
        if sparse.issparse(outputs[0])
        else np.concatenate(outputs)
    )
    return joined[np.argsort(tested)]
