"""LightGBM: one binned data set for all candidates, and one fit for every number of trees."""

import sys
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of
from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import (
    BinnedTrees,
    Declined,
    StandIn,
    names,
    require_one_target,
)
from evaluable.sharing.stages import Inputs, PredictedRows, private_copy

# The parameters on which the bins depend. The seed of the binning follows from `random_state`.
_BIN_PARAMETERS = names(
    "linear_tree max_bin min_child_samples min_data_in_bin random_state subsample_for_bin"
)
# The parameters that the scikit-learn wrapper handles, and `lightgbm.train` must not get.
_WRAPPER_PARAMETERS = ("class_weight", "importance_type", "n_estimators", "n_jobs")


class _BinnedRows(NamedTuple):
    """A `lightgbm.Dataset` of the training rows, with their classes or `None` for regression."""

    dataset: Any
    classes: NDArray[Any] | None


class _TrainedBooster(NamedTuple):
    """A booster that was trained on shared bins, with what its estimator would have known.

    Attributes:
        booster: The `lightgbm.Booster`.
        classes: The classes, or `None` for regression.
        has_decision_function: Whether the estimator has that method.
        params: The parameters that `lightgbm.train` was given.
    """

    booster: Any
    classes: NDArray[Any] | None
    has_decision_function: bool
    params: dict[str, Any]


class LightGBMTrees(BinnedTrees):
    package = "lightgbm"
    classes = names("LGBMClassifier LGBMRegressor")
    bin_parameters = _BIN_PARAMETERS
    known = _BIN_PARAMETERS | names(
        "alpha bagging_fraction bagging_freq class_weight colsample_bynode colsample_bytree "
        "deterministic extra_trees feature_fraction force_col_wise force_row_wise "
        "importance_type is_unbalance lambda_l1 lambda_l2 learning_rate max_depth "
        "min_child_weight min_split_gain n_jobs num_leaves path_smooth reg_alpha reg_lambda "
        "scale_pos_weight subsample subsample_freq verbose verbosity"
    )
    allowed: ClassVar = {
        "boosting_type": ("gbdt", "goss", "rf"),
        "objective": (None, "binary", "multiclass", "huber", "poisson", "quantile", "regression"),
    }

    def fit_largest(self, estimator: Estimator, inputs: Inputs) -> Any:
        """Returns a `_TrainedBooster` if the bins can be shared, and else the fitted estimator."""
        require_one_target(inputs)
        has_plain_seed = isinstance(estimator.random_state, int | None)
        if estimator.class_weight is not None or not has_plain_seed:
            return super().fit_largest(estimator, inputs)
        params = _training_parameters(estimator)
        binned = inputs.once(
            "binned rows", self.key_of_bins(estimator), partial(_binned_rows, estimator, inputs)
        )
        if binned is None:
            return super().fit_largest(estimator, inputs)
        class_count = 0 if binned.classes is None else len(binned.classes)
        if class_count == 1 or len(inputs.stage.split.train) < 2:
            raise Declined("there is only one class or one row")
        if not params["objective"]:
            params["objective"] = {0: "regression", 2: "binary"}.get(class_count, "multiclass")
        if class_count > 2:
            params["num_class"] = class_count
        try:
            # Without `keep_training_booster`, the trees would be written as text and read again.
            booster = sys.modules["lightgbm"].train(
                params, binned.dataset, estimator.n_estimators, keep_training_booster=True
            )
        except Exception as error:
            # The ordinary fit that follows gives the user LightGBM's own error.
            inputs.stage.cache.clear()
            raise Declined("LightGBM refused the shared rows") from error
        return _TrainedBooster(
            booster, binned.classes, hasattr(estimator, "decision_function"), params
        )

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        booster = fitted.booster if isinstance(fitted, _TrainedBooster) else fitted.booster_
        rounds = booster.params["num_iterations"]
        # A round that finds no split adds no tree, and nothing says which rounds those were.
        if count < rounds and booster.current_iteration() < rounds:
            return None
        if isinstance(fitted, _TrainedBooster):
            return _stand_in(fitted, count)
        return StandIn.calling(fitted, num_iteration=count)


def _binned_rows(estimator: Estimator, inputs: Inputs) -> _BinnedRows | None:
    """Returns the training rows, or `None` if the estimator might read them differently."""
    features, target, weights, _ = inputs.stage.fresh_sample()
    # `lightgbm.Dataset` reads an array of objects as float32, but the estimators as float64.
    is_table = library_of(features) == "pandas" or (
        library_of(features) in ("numpy", "scipy") and features.dtype.kind in "biuf"
    )
    is_classifier = hasattr(estimator, "predict_proba")
    if not (is_table and _is_plain_target(target, is_classifier)):
        return None
    classes = None
    if is_classifier:
        classes, target = np.unique(target, return_inverse=True)
    return _BinnedRows(sys.modules["lightgbm"].Dataset(features, target, weight=weights), classes)


def _stand_in(trained: _TrainedBooster, count: int) -> StandIn:
    """Returns a stand-in that predicts with the booster's first `count` rounds."""
    from scipy.special import expit

    params = trained.params

    def predict(rows: PredictedRows, **keywords: Any) -> NDArray[Any]:
        keywords |= {"num_iteration": count, "num_threads": params["num_threads"]}
        return np.asarray(trained.booster.predict(private_copy(rows.features), **keywords))

    if trained.classes is None:
        return StandIn(None, predict=predict)
    # Each count starts from the first tree. Adding to a smaller count's scores would round
    # differently, and so break ties.
    scores = cache(partial(predict, raw_score=True))
    is_logistic = params["objective"] == "binary" and params["boosting_type"] != "rf"

    def probabilities(rows: PredictedRows) -> NDArray[Any]:
        found = expit(scores(rows)) if is_logistic else predict(rows)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])

    more = {"decision_function": scores} if trained.has_decision_function else {}
    return StandIn.of_probabilities(trained.classes, probabilities, **more)


def _is_plain_target(target: Any, is_classifier: bool) -> bool:
    """Returns whether the estimator's own checks of a target are sure to pass."""
    values = np.asarray(target)
    if values.dtype.kind == "f":
        return bool(np.isfinite(values).all()) and not is_classifier
    return not values.dtype.hasobject or set(map(type, values)) == {str}


def _training_parameters(estimator: Estimator) -> dict[str, Any]:
    """Returns the parameters that the estimator's own `fit` would pass to `lightgbm.train`."""
    from loky import cpu_count

    params = {k: v for k, v in estimator.get_params().items() if k not in _WRAPPER_PARAMETERS}
    jobs = estimator.n_jobs
    if jobs is None:
        jobs = cpu_count(only_physical_cores=True)
    elif jobs < 0:
        jobs = max(cpu_count() + 1 + jobs, 1)
    return params | {"num_threads": jobs}
