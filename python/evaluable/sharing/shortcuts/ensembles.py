"""One fit of a scikit-learn ensemble serves every smaller number of members."""

import copy
from collections import deque
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import (
    PREDICT_METHODS,
    PredictMethod,
    StandIn,
    TruncatedEnsemble,
    names,
)
from evaluable.sharing.stages import Inputs, PredictedRows, private_copy

_TREE_PARAMETERS = names(
    "ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf random_state"
)
# About this many leaves, one for each row and tree, are looked up at once.
_LEAVES_AT_ONCE = 1 << 22


class _ListedMembers(TruncatedEnsemble):
    """A shortcut for an ensemble whose attributes `member_lists` have an item for each member."""

    member_lists: ClassVar[frozenset[str]]
    gives_real_models = True

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        smaller = copy.copy(fitted)
        smaller.n_estimators = count
        for name in self.member_lists & vars(fitted).keys():
            setattr(smaller, name, getattr(fitted, name)[:count])
        return smaller


class ForestTrees(_ListedMembers):
    classes = names(
        "ExtraTreesClassifier ExtraTreesRegressor RandomForestClassifier RandomForestRegressor"
    )
    known = _TREE_PARAMETERS | names("bootstrap class_weight max_samples monotonic_cst n_jobs")
    member_lists = names("estimators_")

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        if inputs.user_sees_models or fitted.n_outputs_ > 1 or count not in inputs.sizes:
            return super().truncated(fitted, count, inputs)

        def mean(rows: PredictedRows) -> NDArray[Any]:
            totals = rows.once(fitted, lambda: _running_totals(fitted, rows, inputs))
            return np.asarray(totals[count] / count)

        if hasattr(fitted, "classes_"):
            return StandIn.of_probabilities(fitted.classes_, mean)
        return StandIn(None, predict=lambda rows: mean(rows)[:, 0])


def _running_totals(forest: Any, rows: PredictedRows, inputs: Inputs) -> dict[int, NDArray[Any]]:
    """Returns the sum of the first trees' outputs for each planned size.

    The trees are added in the forest's own order, so the rounding is the same.
    """
    trees = forest.estimators_
    subset = copy.copy(forest)
    totals = {}
    total = np.zeros((len(rows.row_ids), trees[0].tree_.value.shape[2]))
    step = max(1, _LEAVES_AT_ONCE // len(total))
    for start in range(0, len(trees), step):
        subset.estimators_ = trees[start : start + step]
        leaves = subset.apply(private_copy(rows.features)).T
        for count, (tree, leaf_of_row) in enumerate(
            zip(subset.estimators_, leaves, strict=True), start + 1
        ):
            total += tree.tree_.value[leaf_of_row, 0]
            if count in inputs.sizes:
                totals[count] = total.copy()
    return totals


class BaggingMembers(_ListedMembers):
    classes = names("BaggingClassifier BaggingRegressor")
    known = names(
        "bootstrap bootstrap_features estimator max_features max_samples n_jobs random_state"
    )
    # Bagging derives `estimators_samples_` from `_seeds`, so those must be cut too.
    member_lists = names("estimators_ estimators_features_ _seeds")


class AdaBoostStages(_ListedMembers):
    classes = names("AdaBoostClassifier AdaBoostRegressor")
    known = names("estimator learning_rate loss random_state")
    member_lists = names("estimators_ estimator_errors_ estimator_weights_")


class BoostingStages(_ListedMembers):
    classes = names("GradientBoostingClassifier GradientBoostingRegressor")
    known = _TREE_PARAMETERS | names(
        "alpha learning_rate loss n_iter_no_change subsample tol validation_fraction"
    )
    member_lists = names("estimators_ oob_improvement_ oob_scores_ train_score_")
    # A truncated model's random generator is too far ahead, which `warm_start` would reveal.
    gives_real_models = False

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        smaller = super().truncated(fitted, count, inputs)
        smaller.n_estimators_ = len(smaller.estimators_)
        if hasattr(smaller, "oob_scores_"):
            smaller.oob_score_ = smaller.oob_scores_[-1]
        return smaller


class HistogramStages(TruncatedEnsemble):
    classes = names("HistGradientBoostingClassifier HistGradientBoostingRegressor")
    varied = ("max_iter",)
    known = names(
        "categorical_features class_weight early_stopping interaction_cst l2_regularization "
        "learning_rate loss max_bins max_depth max_features max_leaf_nodes min_samples_leaf "
        "monotonic_cst n_iter_no_change quantile random_state tol validation_fraction"
    )

    def truncated(self, fitted: Estimator, count: int, inputs: Inputs) -> Any:
        if count >= fitted.n_iter_:
            return fitted

        def method(name: str) -> PredictMethod:
            stages = getattr(fitted, f"staged_{name}")
            # The deque keeps only the last of the first `count` stages.
            return lambda rows: deque(islice(stages(private_copy(rows.features)), count), maxlen=1)[
                0
            ]

        methods = {name: method(name) for name in PREDICT_METHODS if hasattr(fitted, name)}
        return StandIn(getattr(fitted, "classes_", None), **methods)
