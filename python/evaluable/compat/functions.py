"""`cross_validate`, `cross_val_score` and `cross_val_predict`, as scikit-learn has them.

A call with metadata routing, `verbose`, or data that is no table is passed on to scikit-learn.
"""

import warnings
from collections import Counter
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of
from evaluable.execution import notices
from evaluable.execution.execute import Placement, execute

if TYPE_CHECKING:
    from evaluable.compat.folds import Folds

_TABLES = ("numpy", "pandas", "polars", "pyarrow", "scipy")


def _is_theirs(verbose: int, *data: Any) -> bool:
    import sklearn

    is_plain = all(
        each is None or type(each) is list or library_of(each) in _TABLES for each in data
    )
    return bool(verbose or not is_plain or sklearn.get_config()["enable_metadata_routing"])


def _run(folds: "Folds", n_jobs: int | None) -> list[Any]:
    outcomes = execute(folds, Placement(n_jobs), progress=False)
    notices.show_once(notice for fold in outcomes for notice in fold.notices)
    return outcomes


def _report_failures(outcomes: list[Any], error_score: float) -> None:
    from sklearn.exceptions import FitFailedWarning

    errors = Counter(fold.error for fold in outcomes if fold.error)
    details = "".join(f"\n{count} fits failed with:\n{error}" for error, count in errors.items())
    if errors.total() == len(outcomes):
        raise ValueError(f"All the {len(outcomes)} fits failed.{details}")
    if errors:
        message = f"{errors.total()} fits failed out of a total of {len(outcomes)}."
        warnings.warn(message + details, FitFailedWarning, stacklevel=3)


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

    from evaluable.compat.folds import Folds, splits_of
    from evaluable.compat.scorers import Scorers

    if _is_theirs(verbose, X, y) or not (error_score == "raise" or isinstance(error_score, Real)):
        return dict(model_selection.cross_validate(**given))
    X, y = utils.indexable(X, y)
    keep = ("train",) * return_train_score + ("estimator",) * return_estimator
    splits = splits_of(estimator, X, y, groups, cv)
    outcomes = _run(
        Folds(estimator, X, y, splits, params, Scorers(estimator, scoring), error_score, keep),
        n_jobs,
    )
    _report_failures(outcomes, error_score)  # type: ignore[arg-type]
    found: dict[str, Any] = {
        key: np.array([getattr(fold, key) for fold in outcomes])
        for key in ("fit_time", "score_time")
    }
    if return_estimator:
        found["estimator"] = [fold.estimator for fold in outcomes]
    if return_indices:
        found["indices"] = {
            side: tuple(splits.positions(i, side == "test") for i in range(splits.iters))
            for side in ("train", "test")
        }
    for key in max((fold.test for fold in outcomes if not fold.error), key=len):
        for side in ("test", "train")[: 1 + return_train_score]:
            values = [getattr(fold, side, {}).get(key, error_score) for fold in outcomes]
            found[f"{side}_{key}"] = np.array([float(value) for value in values])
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

    from evaluable.compat.folds import Folds, splits_of

    by_class = (
        method in ("predict_proba", "predict_log_proba", "decision_function") and y is not None
    )
    if _is_theirs(verbose, X, y) or not (method == "predict" or (by_class and np.ndim(y) == 1)):
        return model_selection.cross_val_predict(**given)
    X, y = utils.indexable(X, y)
    splits = splits_of(estimator, X, y, groups, cv)
    tested = np.concatenate([splits.positions(i, True) for i in range(splits.iters)])
    if not np.array_equal(np.sort(tested), np.arange(len(splits.row_ids))):
        raise ValueError("cross_val_predict only works for partitions")
    if by_class:
        classes, y = np.unique(np.asarray(y), return_inverse=True)
        trained = (y[splits.positions(i, False)] for i in range(splits.iters))
        if any(np.count_nonzero(np.bincount(labels)) < len(classes) for labels in trained):
            # Its own rules place the columns of a fold that lacks a class.
            pairs = [
                (splits.positions(i, False), splits.positions(i, True)) for i in range(splits.iters)
            ]
            return model_selection.cross_val_predict(**given | {"cv": pairs})
    outputs = [fold.output for fold in _run(Folds(estimator, X, y, splits, params, method), n_jobs)]
    joined = (
        sparse.vstack(outputs, outputs[0].format)
        if sparse.issparse(outputs[0])
        else np.concatenate(outputs)
    )
    return joined[np.argsort(tested)]
