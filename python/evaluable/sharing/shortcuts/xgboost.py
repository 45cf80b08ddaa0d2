"""XGBoost: one binned data set for all candidates, and one fit for every number of trees."""

from collections.abc import Mapping
from typing import Any, ClassVar

from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import BinnedTrees, StandIn, is_count, names
from evaluable.sharing.stages import Inputs

_BIN_PARAMETERS = names("enable_categorical max_bin missing tree_method")
# The private method that bins an estimator's rows. If a release drops it, each fit bins its own.
_BINNING_METHOD = "_create_dmatrix"


class XGBoostTrees(BinnedTrees):
    package = "xgboost"
    classes = names("XGBClassifier XGBRegressor")
    bin_parameters = _BIN_PARAMETERS
    known = _BIN_PARAMETERS | names(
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

    def fit_largest(self, estimator: Estimator, inputs: Inputs) -> Any:
        bin_rows = getattr(estimator, _BINNING_METHOD, None)
        # The other tree methods bin by the gradients, or not at all.
        if bin_rows is None or estimator.tree_method not in (None, "auto", "hist"):
            return super().fit_largest(estimator, inputs)

        def binned(**keywords: Any) -> Any:
            return inputs.once(
                "binned rows", self.key_of_bins(estimator), lambda: bin_rows(**keywords)
            )

        setattr(estimator, _BINNING_METHOD, binned)
        try:
            return super().fit_largest(estimator, inputs)
        finally:
            delattr(estimator, _BINNING_METHOD)

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        return StandIn.calling(fitted, iteration_range=(0, count))
