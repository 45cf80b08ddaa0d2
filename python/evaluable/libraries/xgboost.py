"""XGBoost's scikit-learn estimators."""

import json
from collections.abc import Mapping
from typing import Any

from evaluable.libraries.base import Estimator, Library, Sample, package_of, weights_keyword
from evaluable.libraries.scikit_learn.estimators import default_scoring


class XGBoost(Library):
    needs_class_numbers = True
    has_default_seed = True

    def keeps_to_its_seed(self, estimator: Estimator) -> bool:
        return package_of(estimator) == "xgboost"

    def cells_worth_threads(self, estimator: Estimator) -> float:
        return 200_000

    def limit_threads(self, estimator: Estimator, threads: int) -> None:
        # `None` means every core.
        if not 0 < (estimator.n_jobs or 0) <= threads:
            estimator.n_jobs = threads

    def default_scoring(self, estimator: Estimator) -> str | None:
        return default_scoring(estimator)

    def count_targets(self, fitted: Estimator) -> int:
        config = json.loads(fitted.get_booster().save_config())
        return int(config["learner"]["learner_model_param"]["num_target"])

    def prepare_validation(
        self, estimator: Estimator, train: Sample, valid: Sample, params: Mapping[str, Any]
    ) -> dict[str, Any]:
        weights = None if valid.weights is None else [valid.weights]
        keywords = {"eval_set": [(valid.features, valid.target)], "verbose": False}
        return keywords | weights_keyword(estimator, "sample_weight_eval_set", weights)

    def validation_scores(self, fitted: Estimator) -> dict[str, float] | None:
        histories = list(fitted.evals_result().values())[-1]
        # XGBoost stops early on its last metric, so that one is listed first.
        best = getattr(fitted, "best_iteration", -1)
        return {name: history[best] for name, history in reversed(histories.items())}
