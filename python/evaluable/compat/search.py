"""`GridSearchCV` and `RandomizedSearchCV`: scikit-learn's classes with another `fit`."""

import time
import warnings
from collections.abc import Iterable, Sized
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import base, model_selection, utils

from evaluable.compat.candidates import Candidate, draw_seed
from evaluable.compat.cv_results import cv_results
from evaluable.compat.folds import (
    Fold,
    Folds,
    Outcomes,
    can_split,
    fullest_scores,
    report_failures,
    run_every_fold,
    splits_of,
)
from evaluable.compat.races import run_race
from evaluable.compat.scorers import Scorers
from evaluable.compat.sides import Data
from evaluable.data import roles
from evaluable.libraries import registry
from evaluable.libraries.base import Sample
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn import routing
from evaluable.models.fitting import fit


class _Search(base.BaseEstimator):  # type: ignore[misc]
    """Comes before one of scikit-learn's searches among the bases of a class."""

    def _settings(self) -> list[dict[str, Any]]:
        """Returns the parameters of each candidate."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Scores the candidates, fits the best to all rows unless `refit=False`, and returns self.

        `params` are keywords of the estimator's `fit`, and `groups` for the splitter. Scorers get
        `sample_weight` too.

        Raises:
            ValueError: A parameter is invalid, or all fits have failed.
        """
        self._validate_params()
        for name in ("race", "share"):
            if not isinstance(value := getattr(self, name), bool | np.bool):
                raise ValueError(f"{name} must be True or False, not {value!r}")
        if hasattr(self, "dropped_"):
            delattr(self, "dropped_")
        if reason := self._why_passed_on(X, y, params):
            if self.race:
                warnings.warn(f"No candidate is dropped: there is no race {reason}", stacklevel=2)
                self.dropped_: dict[int, str] = {}
            super().fit(X, y, **params)
            return self
        X, y = utils.indexable(X, y)
        groups = params.pop("groups", None)
        data = Data(X, y, params, params.get("sample_weight"))
        scorers = self._checked_scorers(data.weights is not None)
        if not (settings := self._settings()):
            raise ValueError("No fits were performed, since there are no candidates")
        folds = self._folds(settings, data, groups, scorers)
        outcomes = self._run(folds)
        report_failures(list(outcomes.values()))
        example = fullest_scores(list(outcomes.values()))
        if example.are_named:
            self._require_refit_among(example.values)
        self.n_splits_, self.multimetric_ = folds.splits.iters, example.are_named
        self.scorer_ = scorers.theirs if scorers.is_several else scorers.theirs["score"]
        self.cv_results_ = cv_results(folds, settings, outcomes, example.values)
        if self.refit or not self.multimetric_:
            self._choose_best()
        if self.refit:
            self._refit(data)
        return self

    def _why_passed_on(self, X: Any, y: Any, params: dict[str, Any]) -> str | None:
        """Returns what only scikit-learn's own `fit` can do, if anything."""
        if routing.is_enabled():
            return "with metadata routing, which also brings a task's weights to a search"
        if self.verbose > 1:
            return "with verbose above 1"
        if any(map(scikit_learn.has_callbacks, registry.parts_of(self))):
            return "with scikit-learn's callbacks"
        if scikit_learn.has_own_schedule(self):
            return "in a subclass that chooses the candidates itself"
        if X is None or not can_split(X, y) or getattr(X, "shape", None) == ():
            return "on data that is no array, data frame or list"
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if not all(_can_split_keyword(value, rows) for value in params.values()):
            return "with a fit parameter whose rows are no array, data frame or list"
        return None

    def _checked_scorers(self, has_weights: bool) -> Scorers:
        scorers = Scorers(self.estimator, self.scoring, has_weights)
        if scorers.is_several:
            self._require_refit_among(scorers.theirs)
        for key, scorer in scorers.theirs.items():
            if has_weights and key not in scorers.weighted:
                name = f"{key}={scorer}" if scorers.is_several else scorer
                warnings.warn(
                    f"The scoring {name} does not support sample_weight, so the fits are weighted "
                    "and its scores are not",
                    stacklevel=3,
                )
        return scorers

    def _require_refit_among(self, keys: Iterable[str]) -> None:
        if isinstance(self.refit, str) and self.refit in keys:
            return
        if self.race:
            raise ValueError(
                f"a race needs one metric, so refit must be one of {list(keys)}, not {self.refit!r}"
            )
        if not (self.refit is False or callable(self.refit)):
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to a scorer key, a "
                f"callable or False, not {self.refit!r}; the keys are {list(keys)}"
            )

    def _folds(
        self, settings: list[dict[str, Any]], data: Data, groups: Any, scorers: Scorers
    ) -> Folds:
        splits = splits_of(self.estimator, data.X, data.y, groups, self.cv)
        candidates = [Candidate.with_params(self.estimator, params) for params in settings]
        if self.race and groups is not None:
            data.groups = roles.read_keys(groups, "groups")
        return Folds(
            candidates,
            data,
            splits,
            [scorers.for_candidate(each.estimator) for each in candidates],
            self.error_score,
            self.return_train_score,
            seed=draw_seed(candidates),
            raced=self._key(scorers.is_several) if self.race else None,
            share=self.share,
        )

    def _key(self, are_named: bool) -> str:
        """Returns the key of the score that decides."""
        return self.refit if are_named else "score"

    def _run(self, folds: Folds) -> Outcomes:
        def key_of(fold: Fold) -> str:
            # Only its first result shows whether a callable returns a dict.
            scores = fold.scores.get("test")
            if scores is None or not scores.are_named:
                return "score"
            self._require_refit_among(scores.values)
            return self._key(True)

        if self.verbose:
            print(f"Searching {len(folds.candidates)} candidates on {folds.splits.iters} splits")
        if not self.race:
            return run_every_fold(folds, self.n_jobs)
        outcomes, self.dropped_ = run_race(folds, self.n_jobs, key_of)
        return outcomes

    def _choose_best(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            best = self.refit(results)
            if not isinstance(best, Integral):
                raise TypeError(f"best_index_ returned is not an integer: refit gave {best!r}")
            if not 0 <= int(best) < len(results["params"]):
                raise IndexError(f"best_index_ index out of range: refit gave {best}")
        else:
            key = self._key(self.multimetric_)
            best = results[f"rank_test_{key}"].argmin()
            self.best_score_ = results[f"mean_test_{key}"][best]
        self.best_index_, self.best_params_ = best, results["params"][best]

    def _refit(self, data: Data) -> None:
        best = Candidate.with_params(self.estimator, self.best_params_)
        self.best_estimator_ = best.new_estimator()
        started = time.perf_counter()
        fit(best, self.best_estimator_, Sample(data.X, data.y), data.params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _can_split_keyword(value: Any, rows: int) -> bool:
    """Returns whether a value of a fit parameter is a table, or has no entry for each row."""
    if isinstance(value, tuple) or can_split(value):
        return True
    return not (hasattr(value, "__array__") or (isinstance(value, Sized) and len(value) == rows))


class GridSearchCV(_Search, model_selection.GridSearchCV):  # type: ignore[misc]
    """As `sklearn.model_selection.GridSearchCV`: the same arguments, attributes and methods.

    Args:
        race: Whether to drop, after each fold, the candidates that are clearly behind on the
            metric of `refit`. Their later scores and their means are NaN, and they rank last.
        share: Whether candidates may share work, which changes no score beyond rounding.

    Attributes:
        dropped_: After a race, why each dropped candidate was, by its row of `cv_results_`.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> search = ev.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 7, 99]})
        >>> search.fit(*load_iris(return_X_y=True)).best_params_
        {'n_neighbors': 7}
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        race: bool = False,
        share: bool = True,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.race, self.share = race, share

    def _settings(self) -> list[dict[str, Any]]:
        return list(model_selection.ParameterGrid(self.param_grid))


class RandomizedSearchCV(_Search, model_selection.RandomizedSearchCV):  # type: ignore[misc]
    """As `sklearn.model_selection.RandomizedSearchCV`, which draws the same candidates.

    `race`, `share` and `dropped_` are as in `GridSearchCV`.

    Example:
        >>> import evaluable as ev
        >>> from scipy.stats import loguniform
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> space = {"alpha": loguniform(1e-3, 1e3)}
        >>> search = ev.RandomizedSearchCV(Ridge(), space, random_state=0, race=True)
        >>> search.fit(*load_diabetes(return_X_y=True)).best_index_ in search.dropped_
        False
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        race: bool = False,
        share: bool = True,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.race, self.share = race, share

    def _settings(self) -> list[dict[str, Any]]:
        space, seed = self.param_distributions, self.random_state
        return list(model_selection.ParameterSampler(space, self.n_iter, random_state=seed))
