"""The built-in learners, under mlr3's keys."""

from collections.abc import Iterable
from typing import Any

from evaluable._checks import one_of
from evaluable.learners.learner import Learner, Validate
from evaluable.models.featureless import FeaturelessClassifier, FeaturelessRegressor
from evaluable.models.specification import Specification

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
    validate: Validate = None,
    **params: Any,
) -> Learner:
    """Makes a built-in learner.

    - "classif.rpart" and "regr.rpart" are scikit-learn's decision trees with the defaults of R's
      rpart: `minsplit=20`, `minbucket=7` and `maxdepth=30`. They take those names as well as
      scikit-learn's, and are not pruned unless `ccp_alpha` is set.
    - "classif.featureless" ignores the features. With `method="mode"` it predicts the most frequent
      class, with "sample" it draws classes evenly, and with "weighted.sample" by their shares.
    - "regr.featureless" predicts the mean, or with `robust=True` the median.

    Args:
        key: One of the four names above.
        id: The learner's name in results and messages. The default is `key`.
        predict_type: "prob" or "response", as for `Learner`.
        predict_sets: Which rows a run predicts, as for `Learner`.
        validate: The validation rows, as for `Learner`.
        **params: The estimator's parameters.

    Returns:
        An untrained learner.

    Raises:
        ValueError: The key or a parameter is unknown.

    Example:
        >>> import evaluable as ev
        >>> ev.lrn("classif.rpart", maxdepth=2).get_params()["max_depth"]
        2
    """
    one_of(key, [*_TREES, *_FEATURELESS], "learner")
    if key in _FEATURELESS:
        specification = Specification(_FEATURELESS[key]())
    else:
        from sklearn import tree

        sizes = {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30}
        specification = Specification(getattr(tree, _TREES[key])(**sizes), _RPART_NAMES)
    learner = Learner(
        specification, id or key, predict_type, predict_sets=predict_sets, validate=validate
    )
    return learner.set_params(**params) if params else learner
