"""CatBoost: one fit serves every smaller number of trees."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import StandIn, TruncatedEnsemble, is_count, names
from evaluable.sharing.stages import Inputs

_DEFAULT_COUNT = 1000
# Below this many trees CatBoost has other defaults, so no fit serves both sides of this number.
_FEW_TREES = 200


def _tree_count(params: Mapping[str, Any]) -> Any:
    return params.get("iterations", params.get("n_estimators", _DEFAULT_COUNT))


class CatBoostTrees(TruncatedEnsemble):
    package = "catboost"
    classes = names("CatBoostClassifier CatBoostRegressor")
    varied = ("iterations", "n_estimators")
    known = names(
        "allow_writing_files border_count cat_features depth l2_leaf_reg learning_rate "
        "logging_level max_depth random_seed random_state random_strength rsm silent subsample "
        "thread_count verbose"
    )
    allowed: ClassVar = {"loss_function": ("Logloss", "MultiClass", "RMSE")}

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        if not is_count(_tree_count(params)) or params.keys() >= set(self.varied):
            return "iterations"
        # The automatic learning rate depends on the number of trees.
        return "" if params.get("learning_rate") else "learning_rate"

    def size(self, estimator: Estimator) -> float:
        return int(_tree_count(estimator.get_params()))

    def keys(self, estimator: Estimator) -> tuple[Hashable, ...]:
        return ((*super().keys(estimator), self.size(estimator) < _FEW_TREES),)

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        return StandIn.calling(fitted, ntree_end=count)
