"""CatBoost's estimators, which follow few of scikit-learn's conventions."""

import sys
import weakref
from collections.abc import Mapping
from functools import partial
from typing import Any

from evaluable.libraries.base import Estimator, Library, Sample, package_of
from evaluable.libraries.scikit_learn.estimators import task_type_of

_KINDS_OF_FEATURES = ("cat_features", "text_features", "embedding_features")


def _clone(reference: "weakref.ref[Estimator]") -> Estimator:
    original = reference()
    assert original is not None
    twin = type(original)(**original.get_params())
    CatBoost().make_clonable(twin)
    return twin


class CatBoost(Library):
    def make_clonable(self, estimator: Estimator) -> None:
        # `clone` fails because CatBoost's `get_params` copies lists such as `cat_features`.
        estimator.__sklearn_clone__ = partial(_clone, weakref.ref(estimator))

    def limit_threads(self, estimator: Estimator, threads: int) -> None:
        if not 0 < estimator.get_params().get("thread_count", -1) <= threads:
            estimator.set_params(thread_count=threads)

    def default_scoring(self, estimator: Estimator) -> str | None:
        if package_of(estimator) != "catboost":
            return None
        return "accuracy" if task_type_of(estimator) == "classif" else "r2"

    def prepare_validation(
        self, estimator: Estimator, train: Sample, valid: Sample, params: Mapping[str, Any]
    ) -> dict[str, Any]:
        # Only a `Pool` can carry weights, and it must be told which features are categorical.
        given = estimator.get_params() | dict(params)
        kinds = {name: given.get(name) for name in _KINDS_OF_FEATURES}
        pool = sys.modules["catboost"].Pool
        return {"eval_set": pool(valid.features, valid.target, weight=valid.weights, **kinds)}

    def validation_scores(self, fitted: Estimator) -> dict[str, float] | None:
        return dict(fitted.get_best_score().get("validation", {})) or None
