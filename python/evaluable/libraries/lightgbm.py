"""LightGBM's scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable.libraries.base import Estimator, Library, Sample, fit_parameters, package_of
from evaluable.libraries.scikit_learn.estimators import default_scoring, task_type_of


class LightGBM(Library):
    has_default_seed = True

    def keeps_to_its_seed(self, estimator: Estimator) -> bool:
        return package_of(estimator) == "lightgbm"

    def cells_worth_threads(self, estimator: Estimator) -> float:
        return 200_000

    def limit_threads(self, estimator: Estimator, threads: int) -> None:
        # `None` means every core.
        if not 0 < (estimator.n_jobs or 0) <= threads:
            estimator.n_jobs = threads

    def default_scoring(self, estimator: Estimator) -> str | None:
        return default_scoring(estimator)

    def prepare_validation(
        self, estimator: Estimator, train: Sample, valid: Sample, params: Mapping[str, Any]
    ) -> dict[str, Any]:
        keywords = super().prepare_validation(estimator, train, valid, params)
        if "eval_X" not in fit_parameters(estimator):
            return keywords
        # LightGBM 4.7 deprecates `eval_set`. Its successor `eval_y` takes only class numbers.
        del keywords["eval_set"]
        target = valid.target
        if task_type_of(estimator) == "classif":
            target = np.searchsorted(np.unique(train.target), target)
        return keywords | {"eval_X": valid.features, "eval_y": target}

    def best_iteration(self, fitted: Estimator) -> int | None:
        # LightGBM reports 0 if there was no early stopping.
        return fitted.best_iteration_ or None

    def validation_scores(self, fitted: Estimator) -> dict[str, float] | None:
        by_set = list(fitted.best_score_.values())
        return dict(by_set[-1]) if by_set else None
