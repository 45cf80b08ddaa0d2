"""The folds of scikit-learn's functions, with its splits and its conventions."""

import time
import traceback
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from evaluable.compat.scorers import Scorers
from evaluable.data import tables
from evaluable.data.roles import Rows
from evaluable.execution import recording
from evaluable.execution.work import Traits, Work
from evaluable.libraries.base import Estimator, Sample
from evaluable.libraries.scikit_learn.splitters import is_leave_one_out
from evaluable.models.fitting import fit
from evaluable.models.specification import Specification
from evaluable.splits.instance import Instance
from evaluable.splits.resampling import Resampling


def splits_of(estimator: Estimator, X: Any, y: Any, groups: Any, cv: Any) -> Instance:
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    def positions(side: Any) -> Rows:
        side = np.asarray(side)
        return np.flatnonzero(side) if side.dtype == bool else side.astype(np.int64, copy=False)

    if is_leave_one_out(cv):
        cv, groups = Resampling("loo"), None
    if isinstance(cv, Resampling):
        return cv.splits_of_arrays(X, y, groups)
    pairs = check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y, groups)
    if not (sets := [(positions(train), positions(test)) for train, test in pairs]):
        raise ValueError("cv gave no splits; a generator of them can be used only once")
    return Instance("custom", {}, 0, np.arange(tables.row_count(X)), sets=sets)


@dataclass
class Fold:
    """What came of one fold.

    Attributes:
        error: The traceback of a fit that failed.
        scores: By "test" and "train", each scorer's value.
        output: What the method of `cross_val_predict` returned.
    """

    warnings: list[recording.RecordedWarning]
    estimator: Estimator | None = None
    error: str | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    output: Any = None


@dataclass
class Folds(Work[int, Fold]):
    """An item is the number of a split.

    Attributes:
        params: Keywords of `fit`. Those with a value for each row are split too.
        wanted: The scorers, or the name of a method whose output is kept.
    """

    specification: Specification
    X: Any
    y: Any
    splits: Instance
    params: Mapping[str, Any]
    wanted: Scorers | str
    error_score: Any = "raise"
    scores_training_rows: bool = False
    keeps_estimators: bool = False

    def __post_init__(self) -> None:
        specification, rows = self.specification, len(self.splits.row_ids)
        if specification.is_pairwise and getattr(self.X, "shape", None) != (rows, rows):
            raise ValueError("X must be a square matrix of precomputed kernels or distances")
        self.traits = Traits(
            specification.gains_from_threads(rows, rows * tables.row_width(self.X)),
            specification.is_trivial,
            takes_turns=specification.seeds_the_process,
        )

    def describe(self, item: int) -> str:
        return f"split {item}"

    def run(self, item: int) -> Fold:
        fold, estimator = Fold(recording.start()), self.specification.new_estimator()
        train, test = self.splits.positions(item, False), self.splits.positions(item, True)
        started = time.perf_counter()
        try:
            fit(self.specification, estimator, self._sample(train, train), self._params_of(train))
        except Exception:
            if self.error_score == "raise":
                raise
            fold.error = traceback.format_exc()
        fold.fit_time = time.perf_counter() - started
        fold.estimator = estimator if self.keeps_estimators else None
        if isinstance(self.wanted, str):
            fold.output = getattr(estimator, self.wanted)(self._sample(test, train).features)
        elif fold.error is None:
            score = partial(self.wanted.score, estimator, on_error=self._failed)
            started = time.perf_counter()
            fold.scores["test"] = score(partial(self._sample, test, train))
            fold.score_time = time.perf_counter() - started
            if self.scores_training_rows:
                fold.scores["train"] = score(partial(self._sample, train, train))
        return fold

    def _params_of(self, rows: Rows) -> dict[str, Any]:
        def of_rows(name: str, value: Any) -> Any:
            is_table = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
            if not is_table or tables.row_count(value) != len(self.splits.row_ids):
                return value
            return tables.take_rows(tables.as_table(value, name), rows)

        return {name: of_rows(name, value) for name, value in self.params.items()}

    def _sample(self, rows: Rows, train: Rows) -> Sample:
        """Returns a fresh copy of these rows."""
        X = tables.take_rows(self.X, rows)
        if self.specification.is_pairwise:
            X = tables.sliceable(X)[:, train]
        return Sample(X, None if self.y is None else tables.take_rows(self.y, rows))

    def _failed(self, error: Exception) -> float:
        if self.error_score == "raise":
            raise error
        warnings.warn(
            f"Scoring failed, so this fold gets {self.error_score}:\n{traceback.format_exc()}",
            stacklevel=2,
        )
        return float(self.error_score)
