"""XGBoost: one binned data set for all candidates, and one fit for every number of trees."""

from collections.abc import Mapping
from typing import Any, ClassVar

from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import BinnedTrees, StandIn, is_count, names
from evaluable.sharing.stages import Inputs

_OF_BINS = names("enable_categorical max_bin missing tree_method")
# With it the estimator bins its rows. Without it, a later release would only bin them again.
_BINNING = "_create_dmatrix"


class XGBoostTrees(BinnedTrees):
    package = "xgboost"
    classes = names("XGBClassifier XGBRegressor")
    of_bins = _OF_BINS
    known = _OF_BINS | names(
        "base_score colsample_bylevel colsample_bynode colsample_bytree eval_metric gamma "
        "grow_policy importance_type learning_rate max_delta_step max_depth max_leaves "
        "min_child_weight monotone_constraints n_jobs num_parallel_tree random_state reg_alpha "
        "reg_lambda scale_pos_weight subsample verbosity"
    )
    allowed: ClassVar = {
        "booster": (None, "gbtree"),
        "objective": ("binary:logistic", "count:poisson", "multi:softprob", "reg:squarederror"),
    }

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        count = params["n_estimators"]
        return "" if count is None or is_count(count) else "n_estimators"

    def size(self, estimator: Estimator) -> float:
        return int(estimator.get_num_boosting_rounds())

    def fit_whole(self, estimator: Estimator, inputs: Inputs) -> Any:
        make = getattr(estimator, _BINNING, None)
        # The other methods bin by the gradients, or not at all.
        if make is None or estimator.tree_method not in (None, "auto", "hist"):
            return super().fit_whole(estimator, inputs)

        def binned(**keywords: Any) -> Any:
            return inputs.once("binned rows", self.key_of_bins(estimator), lambda: make(**keywords))

        setattr(estimator, _BINNING, binned)
        try:
            return super().fit_whole(estimator, inputs)
        finally:
            delattr(estimator, _BINNING)

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        return StandIn.calling(fitted, iteration_range=(0, count))
