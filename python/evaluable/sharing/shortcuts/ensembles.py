"""One fit of a scikit-learn ensemble serves every smaller number of members."""

import copy
from collections import deque
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator
from evaluable.sharing.shortcuts.base import METHODS, Answer, FirstMembers, StandIn, names
from evaluable.sharing.stages import Inputs, PredictedRows, fresh

_OF_TREES = names(
    "ccp_alpha criterion max_depth max_features max_leaf_nodes min_impurity_decrease "
    "min_samples_leaf min_samples_split min_weight_fraction_leaf random_state"
)
# The leaves of about this many rows and trees are looked up at once.
_LEAVES_AT_ONCE = 1 << 22


class _Lists(FirstMembers):
    """For an ensemble that keeps `by_member` in attributes with an item for each member."""

    by_member: ClassVar[frozenset[str]]
    gives_real_models = True

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        twin = copy.copy(fitted)
        twin.n_estimators = count
        for name in self.by_member & vars(fitted).keys():
            setattr(twin, name, getattr(fitted, name)[:count])
        return twin


class ForestTrees(_Lists):
    classes = names(
        "ExtraTreesClassifier ExtraTreesRegressor RandomForestClassifier RandomForestRegressor"
    )
    known = _OF_TREES | names("bootstrap class_weight max_samples monotonic_cst n_jobs")
    by_member = names("estimators_")

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        if inputs.is_seen or fitted.n_outputs_ > 1 or count not in inputs.sizes:
            return super().first(fitted, count, inputs)

        def mean(rows: PredictedRows) -> NDArray[Any]:
            totals = rows.once(fitted, lambda: _running_totals(fitted, rows, inputs))
            return np.asarray(totals[count] / count)

        if hasattr(fitted, "classes_"):
            return StandIn.of_probabilities(fitted.classes_, mean)
        return StandIn(None, predict=lambda rows: mean(rows)[:, 0])


def _running_totals(forest: Any, rows: PredictedRows, inputs: Inputs) -> dict[int, NDArray[Any]]:
    """Returns the sum of the first trees' outputs for each planned size, added as a forest does."""
    trees, some, totals = forest.estimators_, copy.copy(forest), {}
    total = np.zeros((len(rows.row_ids), trees[0].tree_.value.shape[2]))
    step = max(1, _LEAVES_AT_ONCE // len(total))
    for start in range(0, len(trees), step):
        some.estimators_ = trees[start : start + step]
        leaves = some.apply(fresh(rows.features)).T
        for count, (tree, own) in enumerate(zip(some.estimators_, leaves, strict=True), start + 1):
            total += tree.tree_.value[own, 0]
            if count in inputs.sizes:
                totals[count] = total.copy()
    return totals


class BaggingMembers(_Lists):
    classes = names("BaggingClassifier BaggingRegressor")
    known = names(
        "bootstrap bootstrap_features estimator max_features max_samples n_jobs random_state"
    )
    # It draws `estimators_samples_` again from the seeds.
    by_member = names("estimators_ estimators_features_ _seeds")


class AdaBoostStages(_Lists):
    classes = names("AdaBoostClassifier AdaBoostRegressor")
    known = names("estimator learning_rate loss random_state")
    by_member = names("estimators_ estimator_errors_ estimator_weights_")


class BoostingStages(_Lists):
    classes = names("GradientBoostingClassifier GradientBoostingRegressor")
    known = _OF_TREES | names(
        "alpha learning_rate loss n_iter_no_change subsample tol validation_fraction"
    )
    by_member = names("estimators_ oob_improvement_ oob_scores_ train_score_")
    # Its generator has moved on, so `warm_start` would continue a shortened one differently.
    gives_real_models = False

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        twin = super().first(fitted, count, inputs)
        twin.n_estimators_ = len(twin.estimators_)
        if hasattr(twin, "oob_scores_"):
            twin.oob_score_ = twin.oob_scores_[-1]
        return twin


class HistogramStages(FirstMembers):
    classes = names("HistGradientBoostingClassifier HistGradientBoostingRegressor")
    varied = ("max_iter",)
    known = names(
        "categorical_features class_weight early_stopping interaction_cst l2_regularization "
        "learning_rate loss max_bins max_depth max_features max_leaf_nodes min_samples_leaf "
        "monotonic_cst n_iter_no_change quantile random_state tol validation_fraction"
    )

    def first(self, fitted: Estimator, count: int, inputs: Inputs) -> Any:
        if count >= fitted.n_iter_:
            return fitted

        def answer(name: str) -> Answer:
            stages = getattr(fitted, f"staged_{name}")
            return lambda rows: deque(islice(stages(fresh(rows.features)), count), maxlen=1)[0]

        methods = {name: answer(name) for name in METHODS if hasattr(fitted, name)}
        return StandIn(getattr(fitted, "classes_", None), **methods)
