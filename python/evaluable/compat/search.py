"""`GridSearchCV` and `RandomizedSearchCV`: subclasses of scikit-learn's that replace `fit`."""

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
    Folds,
    Outcome,
    Outcomes,
    can_split,
    fullest_scores,
    report_failures,
    run_every_fold,
    splits_of,
)
from evaluable.compat.races import run_race
from evaluable.compat.scorers import Scorers
from evaluable.compat.split_rows import FitData
from evaluable.data import roles
from evaluable.libraries import registry
from evaluable.libraries.base import Sample
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn import routing
from evaluable.models.fitting import fit


class _Search(base.BaseEstimator):  # type: ignore[misc]
    """The `fit` of both searches. It must precede scikit-learn's class among the bases."""

    def _settings(self) -> list[dict[str, Any]]:
        """Returns the parameters of each candidate."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Scores every candidate, and fits the best one to all rows unless `refit=False`.

        Args:
            X: The features.
            y: The target.
            **params: Keywords for the estimator's `fit`, and `groups` for the splitter. The scorers
                get `sample_weight` too.

        Returns:
            The search itself, with `cv_results_`, `best_params_` and scikit-learn's other
                attributes.

        Raises:
            ValueError: A parameter is invalid, or all fits have failed.

        Example:
            >>> import evaluable as ev
            >>> from sklearn.datasets import load_diabetes
            >>> from sklearn.linear_model import Ridge
            >>> search = ev.GridSearchCV(Ridge(), {"alpha": [0.1, 10]})
            >>> search.fit(*load_diabetes(return_X_y=True)).cv_results_["mean_test_score"].round(2)
            array([0.48, 0.14])
        """
        self._validate_params()
        for name in ("race", "share"):
            if not isinstance(value := getattr(self, name), bool | np.bool):
                raise ValueError(f"{name} must be True or False, not {value!r}")
        if hasattr(self, "dropped_"):
            delattr(self, "dropped_")
        if reason := self._why_sklearn_must_fit(X, y, params):
            if self.race:
                warnings.warn(f"No candidate is dropped: there is no race {reason}", stacklevel=2)
                self.dropped_: dict[int, str] = {}
            super().fit(X, y, **params)
            return self
        X, y = utils.indexable(X, y)
        groups = params.pop("groups", None)
        data = FitData(X, y, params, params.get("sample_weight"))
        scorers = self._checked_scorers(data.weights is not None)
        if not (settings := self._settings()):
            raise ValueError("No fits were performed, since there are no candidates")
        folds = self._folds(settings, data, groups, scorers)
        outcomes = self._run(folds)
        report_failures(list(outcomes.values()))
        fullest = fullest_scores(list(outcomes.values()))
        if fullest.are_named:
            self._require_refit_among(fullest.values)
        self.n_splits_ = folds.splits.iters
        self.multimetric_ = fullest.are_named
        by_key = scorers.sklearn_scorers
        self.scorer_ = by_key if scorers.is_several else by_key["score"]
        self.cv_results_ = cv_results(folds, settings, outcomes, fullest.values)
        if self.refit or not self.multimetric_:
            self._choose_best()
        if self.refit:
            self._refit(data)
        return self

    def _why_sklearn_must_fit(self, X: Any, y: Any, params: dict[str, Any]) -> str | None:
        """Returns what in this call only scikit-learn's own `fit` supports, or `None`."""
        if routing.is_enabled():
            return "with metadata routing, which also brings a task's weights to a search"
        if self.verbose > 1:
            return "with verbose above 1"
        if any(map(scikit_learn.has_callbacks, registry.parts_of(self))):
            return "with scikit-learn's callbacks"
        if scikit_learn.has_own_schedule(self):
            return "in a subclass that chooses the candidates itself"
        if X is None or not can_split(X, y) or getattr(X, "shape", None) == ():
            return "on data that is not an array, data frame or list"
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if not all(_can_split_keyword(value, rows) for value in params.values()):
            return "with a fit parameter whose rows are not an array, data frame or list"
        return None

    def _checked_scorers(self, has_weights: bool) -> Scorers:
        """Returns the scorers, and warns of each one that will ignore the weights."""
        scorers = Scorers(self.estimator, self.scoring, has_weights)
        if scorers.is_several:
            self._require_refit_among(scorers.sklearn_scorers)
        for key, scorer in scorers.sklearn_scorers.items():
            if has_weights and key not in scorers.weighted:
                name = f"{key}={scorer}" if scorers.is_several else scorer
                warnings.warn(
                    f"The scoring {name} does not support sample_weight, so the fits are weighted "
                    "and its scores are not",
                    stacklevel=3,
                )
        return scorers

    def _require_refit_among(self, keys: Iterable[str]) -> None:
        """Raises `ValueError` if `refit` has to name one of these scorers and does not."""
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
        self, settings: list[dict[str, Any]], data: FitData, groups: Any, scorers: Scorers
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
            raced=self._deciding_key(scorers.is_several) if self.race else None,
            share=self.share,
        )

    def _deciding_key(self, are_named: bool) -> str:
        """Returns the key of the score that decides the search."""
        return self.refit if are_named else "score"

    def _run(self, folds: Folds) -> Outcomes:
        def key_of(outcome: Outcome) -> str:
            # Whether a callable scorer returns a dict is known only once it has run.
            scores = outcome.scores.get("test")
            if scores is None or not scores.are_named:
                return "score"
            self._require_refit_among(scores.values)
            return self._deciding_key(True)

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
            key = self._deciding_key(self.multimetric_)
            best = results[f"rank_test_{key}"].argmin()
            self.best_score_ = results[f"mean_test_{key}"][best]
        self.best_index_ = best
        self.best_params_ = results["params"][best]

    def _refit(self, data: FitData) -> None:
        best = Candidate.with_params(self.estimator, self.best_params_)
        self.best_estimator_ = best.new_estimator()
        started = time.perf_counter()
        fit(best, self.best_estimator_, Sample(data.X, data.y), data.params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _can_split_keyword(value: Any, rows: int) -> bool:
    """Returns whether a fit parameter is a table that we can split, or needs no splitting."""
    if isinstance(value, tuple) or can_split(value):
        return True
    return not (hasattr(value, "__array__") or (isinstance(value, Sized) and len(value) == rows))


class GridSearchCV(_Search, model_selection.GridSearchCV):  # type: ignore[misc]
    """Finds the best parameters in a grid by cross-validation.

    It has the arguments, attributes and methods of `sklearn.model_selection.GridSearchCV`, and adds
    `race` and `share`.

    Args:
        estimator: The estimator to tune. It is copied, not changed.
        param_grid: A dict with a list of values for each parameter, or a list of such dicts.
        scoring: A scorer's name, a callable, or a list or dict of them. The default is the
            estimator's `score`.
        n_jobs: The number of workers, or -1 for one on each core.
        refit: Whether to fit the best candidate to all rows. With several scorers, the key of the
            one that decides. A function of `cv_results_` may return the best index instead.
        cv: A number of folds (5 by default), a splitter, a resampling from `rsmp`, or pairs of
            training and test positions.
        verbose: 1 prints one line. Above 1, scikit-learn runs the search, without a race.
        pre_dispatch: Has an effect only if scikit-learn runs the search.
        error_score: The score of a fit or scorer that fails, or "raise".
        return_train_score: Whether to score the training rows too.
        race: Whether to drop, after each fold, the candidates that are clearly behind on the metric
            of `refit`. Their later scores and their means are NaN, and they rank last.
        share: Whether candidates may share work. That changes no score beyond rounding.

    Attributes:
        dropped_: After a race, why each dropped candidate was dropped, by its row in `cv_results_`.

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
        self.race = race
        self.share = share

    def _settings(self) -> list[dict[str, Any]]:
        return list(model_selection.ParameterGrid(self.param_grid))


class RandomizedSearchCV(_Search, model_selection.RandomizedSearchCV):  # type: ignore[misc]
    """Finds the best of some randomly drawn parameters by cross-validation.

    It has the arguments, attributes and methods of `sklearn.model_selection.RandomizedSearchCV`,
    draws the same candidates, and adds `race` and `share`.

    Args:
        estimator: The estimator to tune. It is copied, not changed.
        param_distributions: A dict with a distribution or a list of values for each parameter, or a
            list of such dicts.
        n_iter: The number of candidates to draw.
        scoring: A scorer's name, a callable, or a list or dict of them. The default is the
            estimator's `score`.
        n_jobs: The number of workers, or -1 for one on each core.
        refit: Whether to fit the best candidate to all rows. With several scorers, the key of the
            one that decides. A function of `cv_results_` may return the best index instead.
        cv: A number of folds (5 by default), a splitter, a resampling from `rsmp`, or pairs of
            training and test positions.
        verbose: 1 prints one line. Above 1, scikit-learn runs the search, without a race.
        pre_dispatch: Has an effect only if scikit-learn runs the search.
        random_state: Fixes which candidates are drawn.
        error_score: The score of a fit or scorer that fails, or "raise".
        return_train_score: Whether to score the training rows too.
        race: Whether to drop, after each fold, the candidates that are clearly behind on the metric
            of `refit`. Their later scores and their means are NaN, and they rank last.
        share: Whether candidates may share work. That changes no score beyond rounding.

    Attributes:
        dropped_: After a race, why each dropped candidate was dropped, by its row in `cv_results_`.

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
        self.race = race
        self.share = share

    def _settings(self) -> list[dict[str, Any]]:
        sampler = model_selection.ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
        return list(sampler)
