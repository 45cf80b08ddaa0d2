"""LightGBM: one binned data set for all candidates, and one fit for every number of trees."""

import sys
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of
from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import BinnedTrees, Declined, StandIn, names, one_target
from evaluable.sharing.stages import Inputs, PredictedRows, fresh

# The parameters on which the bins depend. Its own seed follows from `random_state`.
_OF_BINS = names(
    "linear_tree max_bin min_child_samples min_data_in_bin random_state subsample_for_bin"
)
_OF_THE_WRAPPER = ("class_weight", "importance_type", "n_estimators", "n_jobs")


class LightGBMTrees(BinnedTrees):
    package = "lightgbm"
    classes = names("LGBMClassifier LGBMRegressor")
    of_bins = _OF_BINS
    known = _OF_BINS | names(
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

    def fit_whole(self, estimator: Estimator, inputs: Inputs) -> Any:
        """Returns the fitted estimator or, if the bins can be shared, a booster and its facts."""
        one_target(inputs)
        is_seeded = isinstance(estimator.random_state, int | None)
        if estimator.class_weight is not None or not is_seeded:
            return super().fit_whole(estimator, inputs)
        lightgbm, params = sys.modules["lightgbm"], _training_parameters(estimator)

        def binned() -> tuple[Any, NDArray[Any] | None] | None:
            features, target, weights, _ = inputs.stage.fresh_sample()
            # LightGBM reads an array of objects as float32, and its estimators as float64.
            is_table = library_of(features) == "pandas" or (
                library_of(features) in ("numpy", "scipy") and features.dtype.kind in "biuf"
            )
            classes, is_classifier = None, hasattr(estimator, "predict_proba")
            if not (is_table and _is_plain(target, is_classifier)):
                return None
            if is_classifier:
                classes, target = np.unique(target, return_inverse=True)
            return lightgbm.Dataset(features, target, weight=weights), classes

        if (found := inputs.once("binned rows", self.key_of_bins(estimator), binned)) is None:
            return super().fit_whole(estimator, inputs)
        dataset, classes = found
        count = 0 if classes is None else len(classes)
        if count == 1 or len(inputs.stage.split.train) < 2:
            raise Declined("there is only one class or one row")
        params["objective"] = params["objective"] or {0: "regression", 2: "binary"}.get(
            count, "multiclass"
        )
        params |= {"num_class": count} if count > 2 else {}
        try:
            # Otherwise the trees would be written as text and read again.
            booster = lightgbm.train(
                params, dataset, estimator.n_estimators, keep_training_booster=True
            )
        except Exception as error:
            # Its own fit says what is wrong, in its own words.
            inputs.stage.kept = None, None
            raise Declined("LightGBM refused the shared rows") from error
        return booster, classes, hasattr(estimator, "decision_function"), params

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        from scipy.special import expit

        booster = fitted[0] if isinstance(fitted, tuple) else fitted.booster_
        rounds = booster.params["num_iterations"]
        # A round that finds no split adds no tree, and nothing says which rounds those were.
        if max(count, booster.current_iteration()) < rounds:
            return None
        if not isinstance(fitted, tuple):
            return StandIn.calling(fitted, num_iteration=count)
        _, classes, has_scores, params = fitted

        def predict(rows: PredictedRows, **keywords: Any) -> NDArray[Any]:
            keywords |= {"num_iteration": count, "num_threads": params["num_threads"]}
            return np.asarray(booster.predict(fresh(rows.features), **keywords))

        # Adding up the scores of runs of trees would round otherwise, and so change ties.
        scores = cache(partial(predict, raw_score=True))
        is_logistic = params["objective"] == "binary" and params["boosting_type"] != "rf"

        def probabilities(rows: PredictedRows) -> NDArray[Any]:
            found = expit(scores(rows)) if is_logistic else predict(rows)
            return found if found.ndim == 2 else np.column_stack([1 - found, found])

        if classes is None:
            return StandIn(None, predict=predict)
        more = {"decision_function": scores} if has_scores else {}
        return StandIn.of_probabilities(classes, probabilities, **more)


def _is_plain(target: Any, is_classifier: bool) -> bool:
    """Returns whether the estimator's own checks of a target are sure to pass."""
    values = np.asarray(target)
    if values.dtype.kind == "f":
        return bool(np.isfinite(values).all()) and not is_classifier
    return not values.dtype.hasobject or set(map(type, values)) == {str}


def _training_parameters(estimator: Estimator) -> dict[str, Any]:
    from joblib import cpu_count

    params = {k: v for k, v in estimator.get_params().items() if k not in _OF_THE_WRAPPER}
    jobs = estimator.n_jobs
    if jobs is None:
        jobs = cpu_count(only_physical_cores=True)
    return params | {"num_threads": jobs if jobs >= 0 else max(cpu_count() + 1 + jobs, 1)}
