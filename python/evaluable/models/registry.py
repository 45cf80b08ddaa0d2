"""The built-in learners, under mlr3's keys."""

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


def lrn(key: str, *, id: str | None = None, predict_type: str = "prob", **params: Any) -> Learner:
    """A built-in learner.

    "classif.rpart" and "regr.rpart" are scikit-learn's CART with rpart's sizes: `minsplit=20`,
    `minbucket=7` and `maxdepth=30`. They take those names and scikit-learn's, and are not pruned
    unless `ccp_alpha` is set. "classif.featureless" takes `method`; "regr.featureless" `robust`.
    """
    one_of(key, [*_TREES, *_FEATURELESS], "learner")
    if key in _FEATURELESS:
        return FeaturelessLearner(_FEATURELESS[key]().set_params(**params), id or key, predict_type)
    from sklearn import tree

    estimator = getattr(tree, _TREES[key])(min_samples_split=20, min_samples_leaf=7, max_depth=30)
    estimator.set_params(**{_RPART_NAMES.get(name, name): value for name, value in params.items()})
    return Learner(estimator, id or key, predict_type)
