"""The iterations of scikit-learn's functions, with its folds and its conventions."""

import time
import traceback
import warnings
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from evaluable.compat.scorers import Scorers
from evaluable.data import tables
from evaluable.execution import notices
from evaluable.execution.work import Call, Traits, Work
from evaluable.models import inspection
from evaluable.models.fitting import Recipe
from evaluable.splits.foreign import is_leave_one_out
from evaluable.splits.instance import Instance
from evaluable.splits.resampling import Resampling


def splits_of(estimator: Any, X: Any, y: Any, groups: Any, cv: Any) -> Instance:
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    if is_leave_one_out(cv):
        cv, groups = Resampling("loo"), None
    if isinstance(cv, Resampling):
        return cv._fix_for_data(X, y, groups)
    rows = np.arange(tables.row_count(X))
    pairs = check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y, groups)
    if not (sets := [(rows[train], rows[test]) for train, test in pairs]):
        raise ValueError("cv gave no splits; a generator of them can be used only once")
    return Instance("custom", {}, 0, rows, sets=sets)


class Folds(Work):
    """Each outcome is a namespace: the `fit_time`, `error` and `notices`, and what was asked for.

    Args:
        task: `Scorers` for the `test` scores, or the name of a method for its `output`.
        keep: Any of "train" for those scores too, and "estimator".
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        splits: Instance,
        params: Mapping[str, Any] | None,
        task: Scorers | str,
        error_score: Any = "raise",
        keep: tuple[str, ...] = (),
    ) -> None:
        self.count, self.splits, self._recipe = splits.iters, splits, Recipe(estimator)
        self._X, self._y, self._params = X, y, dict(params or {})
        self._task, self._error_score, self._keep = task, error_score, keep
        self.traits = Traits(
            self._recipe.gains_from_threads(len(splits.row_ids) * tables.row_width(X))
        )
        self._is_pairwise = inspection.is_pairwise(estimator)
        if self._is_pairwise and getattr(X, "shape", None) != (len(splits.row_ids),) * 2:
            raise ValueError("X must be a square matrix of precomputed kernels or distances")

    def calls(self, stage: str) -> list[Call]:
        return [(getattr(self, stage), None)] if stage in ("train", "predict") else []

    def start(self, number: int) -> tuple[Any, list[Any]]:
        sets = {side: self.splits.positions(number, side == "test") for side in ("train", "test")}
        return SimpleNamespace(
            sets=sets, estimator=self._recipe.copy(), error=None, notices=notices.start()
        ), []

    def train(self, fold: Any) -> None:
        started, rows = time.perf_counter(), fold.sets["train"]
        params = {
            name: tables.take_rows(tables.as_table(value, name), rows)
            if self._is_by_row(value)
            else value
            for name, value in self._params.items()
        }
        try:
            with self._recipe.turn():
                fold.estimator.fit(
                    *self._sample(fold, "train")[: 1 if self._y is None else 2], **params
                )
        except Exception:
            if self._error_score == "raise":
                raise
            fold.error = traceback.format_exc()
        fold.fit_time = time.perf_counter() - started

    def predict(self, fold: Any) -> None:
        if isinstance(self._task, str):
            fold.output = getattr(fold.estimator, self._task)(self._sample(fold, "test")[0])
            return
        started, fold.score_time = time.perf_counter(), 0.0
        if fold.error is None:
            fold.test = self._task.score(fold.estimator, *self._sample(fold, "test"), self._failed)
            fold.score_time = time.perf_counter() - started
            if "train" in self._keep:
                fold.train = self._task.score(
                    fold.estimator, *self._sample(fold, "train"), self._failed
                )

    def finish(self, context: Any, callbacks: list[Any]) -> Any:
        del context.sets
        if "estimator" not in self._keep:
            del context.estimator
        return context

    def _is_by_row(self, value: Any) -> bool:
        is_table = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return is_table and tables.row_count(value) == len(self.splits.row_ids)

    def _sample(self, fold: Any, side: str) -> tuple[Any, Any]:
        X = tables.take_rows(self._X, fold.sets[side])
        X = (X.iloc if hasattr(X, "iloc") else X)[:, fold.sets["train"]] if self._is_pairwise else X
        return X, None if self._y is None else tables.take_rows(self._y, fold.sets[side])

    def _failed(self, error: Exception) -> float:
        if self._error_score == "raise":
            raise error
        warnings.warn(
            f"Scoring failed, so this fold gets {self._error_score}:\n{traceback.format_exc()}",
            stacklevel=2,
        )
        return float(self._error_score)
