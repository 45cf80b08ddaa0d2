"""Drop-in replacements for scikit-learn's three cross-validation functions.

A call with metadata routing, with `verbose`, or with data that is not a table is passed on to
scikit-learn.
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
from evaluable.compat.split_rows import FitData
from evaluable.models.specification import Specification


def _needs_sklearn(verbose: int, *data: Any) -> bool:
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
    """Scores an estimator by cross-validation, with one metric or several.

    It has the same arguments, folds and values as `sklearn.model_selection.cross_validate`.

    Args:
        estimator: The estimator to fit. It is copied, not changed.
        X: The features.
        y: The target.
        groups: The group of each row, for a splitter that uses groups.
        scoring: A scorer's name, a callable, or a list or dict of them. The default is the
            estimator's `score`.
        cv: A number of folds (5 by default), a splitter, a resampling from `rsmp`, or pairs of
            training and test positions.
        n_jobs: The number of workers, or -1 for one on each core.
        verbose: If not 0, scikit-learn runs the call and prints its progress.
        params: Keywords for the estimator's `fit`. Those with a value for each row are split.
        pre_dispatch: Has an effect only if scikit-learn runs the call.
        return_train_score: Whether to score the training rows too.
        return_estimator: Whether to return the fitted estimators.
        return_indices: Whether to return the training and test positions.
        error_score: The score of a fit or scorer that fails, or "raise".

    Returns:
        A dict with a value for each split under "fit_time", "score_time" and "test_score". With
            several scorers, each has a key "test_<name>". The `return_` arguments add
            "train_score", "estimator" and "indices".

    Raises:
        ValueError: `scoring` or `cv` is invalid, or all fits have failed.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> scores = ev.cross_validate(GaussianNB(), X, y, scoring=["accuracy", "f1_macro"], cv=3)
        >>> scores["test_accuracy"].round(2)
        array([0.92, 0.94, 0.96])
    """
    arguments = dict(locals())
    from sklearn import model_selection, utils

    if _needs_sklearn(verbose, X, y) or not (
        error_score == "raise" or isinstance(error_score, Real)
    ):
        return dict(model_selection.cross_validate(**arguments))
    X, y = utils.indexable(X, y)
    splits = splits_of(estimator, X, y, groups, cv)
    scorers = Scorers(estimator, scoring)
    folds = Folds(
        [Specification.of(estimator)],
        FitData(X, y, params or {}),
        splits,
        wanted=[scorers],
        error_score=error_score,
        scores_training_rows=return_train_score,
        keeps_estimators=return_estimator,
    )
    outcomes = list(run_every_fold(folds, n_jobs).values())
    report_failures(outcomes)
    results: dict[str, Any] = {
        key: np.array([getattr(outcome, key) for outcome in outcomes])
        for key in ("fit_time", "score_time")
    }
    if return_estimator:
        results["estimator"] = [outcome.estimator for outcome in outcomes]
    if return_indices:
        train_sets, test_sets = zip(*splits.pairs(), strict=True)
        results["indices"] = {"train": train_sets, "test": test_sets}
    for key in fullest_scores(outcomes).values:
        for side in ("test", "train") if return_train_score else ("test",):
            values = [score_of(outcome, side, key, error_score) for outcome in outcomes]
            results[f"{side}_{key}"] = np.array(values, np.float64)
    return results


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
    """Scores an estimator by cross-validation, with one metric.

    It has the same arguments, folds and values as `sklearn.model_selection.cross_val_score`.

    Args:
        estimator: The estimator to fit. It is copied, not changed.
        X: The features.
        y: The target.
        groups: The group of each row, for a splitter that uses groups.
        scoring: A scorer's name or a callable. The default is the estimator's `score`.
        cv: A number of folds (5 by default), a splitter, a resampling from `rsmp`, or pairs of
            training and test positions.
        n_jobs: The number of workers, or -1 for one on each core.
        verbose: If not 0, scikit-learn runs the call and prints its progress.
        params: Keywords for the estimator's `fit`. Those with a value for each row are split.
        pre_dispatch: Has an effect only if scikit-learn runs the call.
        error_score: The score of a fit or scorer that fails, or "raise".

    Returns:
        The test score of each split.

    Raises:
        ValueError: `scoring` is a collection or is unknown, `cv` is invalid, or all fits have
            failed.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> ev.cross_val_score(GaussianNB(), X, y, cv=3).round(2)
        array([0.92, 0.94, 0.96])
    """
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
    """Predicts each row with the model that was fitted while the row was held out.

    It has the same arguments, folds and values as `sklearn.model_selection.cross_val_predict`.

    Args:
        estimator: The estimator to fit. It is copied, not changed.
        X: The features.
        y: The target.
        groups: The group of each row, for a splitter that uses groups.
        cv: A number of folds (5 by default), a splitter, a resampling from `rsmp`, or pairs of
            training and test positions.
        n_jobs: The number of workers, or -1 for one on each core.
        verbose: If not 0, scikit-learn runs the call and prints its progress.
        params: Keywords for the estimator's `fit`. Those with a value for each row are split.
        pre_dispatch: Has an effect only if scikit-learn runs the call.
        method: The estimator's method to call, such as "predict" or "predict_proba".

    Returns:
        The output of `method` for each row, in the order of `X`.

    Raises:
        ValueError: The splits do not test every row exactly once.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> ev.cross_val_predict(GaussianNB(), X, y, cv=3)[::60]
        array([0, 1, 2])
    """
    arguments = dict(locals())
    from scipy import sparse
    from sklearn import model_selection, utils

    has_class_columns = (
        method in ("predict_proba", "predict_log_proba", "decision_function") and y is not None
    )
    if _needs_sklearn(verbose, X, y) or not (
        method == "predict" or (has_class_columns and np.ndim(y) == 1)
    ):
        return model_selection.cross_val_predict(**arguments)
    X, y = utils.indexable(X, y)
    splits = splits_of(estimator, X, y, groups, cv)
    tested = np.concatenate([test for _, test in splits.pairs()])
    if not np.array_equal(np.sort(tested), np.arange(len(splits.row_ids))):
        raise ValueError("cross_val_predict only works for partitions: cv must test each row once")
    if has_class_columns:
        classes, y = np.unique(np.asarray(y), return_inverse=True)
        trained = (y[train] for train, _ in splits.pairs())
        if any(np.count_nonzero(np.bincount(labels)) < len(classes) for labels in trained):
            # scikit-learn has its own rules for the columns of a fold that lacks a class.
            return model_selection.cross_val_predict(**arguments | {"cv": list(splits.pairs())})
    folds = Folds([Specification.of(estimator)], FitData(X, y, params or {}), splits, method)
    outputs = [outcome.output for outcome in run_every_fold(folds, n_jobs).values()]
    if sparse.issparse(outputs[0]):
        joined = sparse.vstack(outputs, outputs[0].format)
    else:
        joined = np.concatenate(outputs)
    return joined[np.argsort(tested)]
