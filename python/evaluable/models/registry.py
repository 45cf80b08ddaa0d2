"""The built-in learners, under mlr3's keys."""

from collections.abc import Iterable
from typing import Any

from evaluable._checks import one_of
from evaluable.models.featureless import (
    FeaturelessClassifier,
    FeaturelessLearner,
    FeaturelessRegressor,
)
from evaluable.models.learner import Learner

_FEATURELESS = {
    "classif.featureless": FeaturelessClassifier,
    "regr.featureless": FeaturelessRegressor,
}
_TREES = {"classif.rpart": "DecisionTreeClassifier", "regr.rpart": "DecisionTreeRegressor"}
_RPART_NAMES = {
    "minsplit": "min_samples_split",
    "minbucket": "min_samples_leaf",
    "maxdepth": "max_depth",
}


def lrn(
    key: str,
    *,
    id: str | None = None,
    predict_type: str = "prob",
    predict_sets: str | Iterable[str] = "test",
    validate: Any = None,
    **params: Any,
) -> Learner:
    """A built-in learner.

    "classif.rpart" and "regr.rpart" are scikit-learn's CART with rpart's sizes: `minsplit=20`,
    `minbucket=7` and `maxdepth=30`. They take those names and scikit-learn's, and are not pruned
    unless `ccp_alpha` is set. "classif.featureless" takes `method`; "regr.featureless" `robust`.
    The other keywords are those of `Learner`.
    """
    one_of(key, [*_TREES, *_FEATURELESS], "learner")
    options: dict[str, Any] = {"predict_sets": predict_sets, "validate": validate}
    if key in _FEATURELESS:
        return FeaturelessLearner(
            _FEATURELESS[key](), id or key, predict_type, **options
        ).set_params(**params)
    from sklearn import tree

    estimator = getattr(tree, _TREES[key])(min_samples_split=20, min_samples_leaf=7, max_depth=30)
    learner = Learner(estimator, id or key, predict_type, **options)
    learner._param_names = _RPART_NAMES
    return learner.set_params(**params)
