"""Facts about scikit-learn's estimators. A class name here excludes subclasses unless noted."""

import math
import sys
import types
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from evaluable.libraries.base import Estimator, Library, Sample

_SEARCHES = {"GridSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV", "RandomizedSearchCV"}
_OUR_SEARCHES = "evaluable.compat.search"
# The parameters in which a search holds the values to try.
SEARCH_SPACES = ("param_grid", "param_distributions")
# These draw from NumPy's global generator whatever their parameters are.
_DRAW_GLOBALLY = {"Isomap", "TargetEncoder", "mutual_info_classif", "mutual_info_regression"}
# These train with libsvm or liblinear, and so do their subclasses.
_SEED_THE_PROCESS = {"BaseLibSVM", "LinearSVC", "LinearSVR"}
_CELLS_WORTH_THREADS = {
    "DecisionTreeClassifier": 10_000,
    "DecisionTreeRegressor": 10_000,
    "ExtraTreeClassifier": 10_000,
    "ExtraTreeRegressor": 10_000,
    "ExtraTreesClassifier": 10_000,
    "ExtraTreesRegressor": 10_000,
    "HistGradientBoostingClassifier": 200_000,
    "HistGradientBoostingRegressor": 200_000,
    "RandomForestClassifier": 200_000,
    "RandomForestRegressor": 200_000,
}
_HOLD_THE_GIL = {"CountVectorizer", "DictVectorizer", "HashingVectorizer", "TfidfVectorizer"}
# The scorer that each `score` method is equivalent to.
_SCORER_OF_METHOD = {
    "ClassifierMixin.score": "accuracy",
    "DummyClassifier.score": "accuracy",
    "DummyRegressor.score": "r2",
    "KNeighborsClassifier.score": "accuracy",
    "RadiusNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
}
# For these, `cv=None` does not mean five folds.
_NO_FOLDS_BY_DEFAULT = {"ClassifierChain", "RegressorChain"}
# These scorers treat the last of two labels as positive, and have no `pos_label`.
_SCORERS_OF_LAST_LABEL = {"neg_negative_likelihood_ratio", "positive_likelihood_ratio"}
# These, and their subclasses, predict every training row from a fit to the other folds.
_PREDICT_EVERY_ROW = {
    "ClassifierChain",
    "RegressorChain",
    "StackingClassifier",
    "StackingRegressor",
    "TargetEncoder",
}


def exact_name(value: object) -> str | None:
    """Returns the name of the value's class, if that is one of scikit-learn's own.

    Our searches count as the classes that they replace.
    """
    kind = type(value)
    is_known = kind.__module__.startswith("sklearn.") or kind.__module__ == _OUR_SEARCHES
    return kind.__name__ if is_known else None


def clone(estimator: Any) -> Any:
    import sklearn.base

    return sklearn.base.clone(estimator, safe=False)


def current_config() -> dict[str, Any]:
    """Returns this thread's configuration, or nothing if scikit-learn is not loaded."""
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config() if sklearn else {}


def using_config(config: dict[str, Any]) -> AbstractContextManager[object]:
    if not config:
        return nullcontext()
    import sklearn

    return sklearn.config_context(**config)  # type: ignore[no-any-return]


def set_config(config: dict[str, Any]) -> None:
    """Sets the configuration for the rest of this thread's life."""
    if config:
        sys.modules["sklearn"].set_config(**config)


def is_warning_of_a_race(message: str) -> bool:
    """Returns whether this is the false warning caused by another thread resetting the filters."""
    return message.startswith("`sklearn.utils.parallel.delayed` should be used with")


def tags_for(estimator_type: str) -> Any:
    """Returns the tags of a plain "classifier" or "regressor"."""
    from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

    tags = Tags(estimator_type, TargetTags(required=True))
    if estimator_type == "classifier":
        tags.classifier_tags = ClassifierTags()
    else:
        tags.regressor_tags = RegressorTags()
    return tags


def _estimator_type(estimator: Any) -> str | None:
    try:
        return estimator.__sklearn_tags__().estimator_type  # type: ignore[no-any-return]
    except AttributeError:
        return getattr(estimator, "_estimator_type", None)


def task_type_of(estimator: object) -> str | None:
    """Returns "classif" or "regr", or `None` if the estimator does not say."""
    types = {"classifier": "classif", "outlier_detector": "classif", "regressor": "regr"}
    return types.get(_estimator_type(estimator) or "")


def is_outlier_detector(estimator: object) -> bool:
    """Returns whether the estimator predicts -1 for outliers and 1 otherwise, whatever `y` was."""
    return _estimator_type(estimator) == "outlier_detector"


def is_pairwise(estimator: Estimator) -> bool:
    """Returns whether the estimator takes similarities or distances to the training rows."""
    try:
        return bool(estimator.__sklearn_tags__().input_tags.pairwise)
    except AttributeError:
        return False


def is_pipeline(estimator: object) -> bool:
    return exact_name(estimator) == "Pipeline"


def is_search(estimator: object) -> bool:
    return exact_name(estimator) in _SEARCHES


def has_own_schedule(search: object) -> bool:
    """Returns whether a subclass has replaced the method that proposes the candidates."""
    method = getattr(search, "_run_search", None)
    return not str(getattr(method, "__module__", "")).startswith("sklearn.model_selection._")


def has_callbacks(estimator: object) -> bool:
    """Returns whether the estimator has callbacks from `set_callbacks`."""
    return "_skl_callbacks" in getattr(estimator, "__dict__", ())


def is_frozen(estimator: object) -> bool:
    return exact_name(estimator) == "FrozenEstimator"


def transforms_the_target(estimator: object) -> bool:
    return exact_name(estimator) == "TransformedTargetRegressor"


def draws_rows_by_weight(estimator: object) -> bool:
    """Returns whether an ensemble uses weights to draw rows, so that its members need none."""
    return exact_name(estimator) in ("BaggingClassifier", "BaggingRegressor")


def holds_the_gil(estimator: object) -> bool:
    return exact_name(estimator) in _HOLD_THE_GIL


def is_steady_dummy(estimator: Estimator) -> bool:
    """Returns whether the estimator is a dummy that always predicts the most frequent class."""
    is_dummy = exact_name(estimator) == "DummyClassifier"
    return is_dummy and estimator.strategy in ("prior", "most_frequent")


def is_deterministic_function(function: types.FunctionType) -> bool:
    return function.__module__.startswith("sklearn.") and function.__name__ not in _DRAW_GLOBALLY


def delegate_of(estimator: Estimator) -> Estimator | None:
    """Returns the estimator inside a search or a target transform, fitted if it has been."""
    if is_search(estimator):
        return getattr(estimator, "best_estimator_", estimator.estimator)  # type: ignore[no-any-return]
    if transforms_the_target(estimator):
        return getattr(estimator, "regressor_", estimator.regressor)  # type: ignore[no-any-return]
    return None


def transformed_target(wrapper: Estimator, train: Sample, target: Any) -> Any:
    """Returns `target` as transformed by a `TransformedTargetRegressor` fitted to `train`."""
    from sklearn.dummy import DummyRegressor

    params = wrapper.get_params(deep=False) | {"regressor": DummyRegressor()}
    transformer = type(wrapper)(**params).fit(train.features, train.target).transformer_
    return transformer.transform(target.reshape(len(target), -1)).reshape(target.shape)


def default_members(estimator: Estimator) -> dict[str, Estimator]:
    """Returns the estimators that a stack would create for unset parameters, by parameter."""
    name = exact_name(estimator)
    if name not in ("StackingClassifier", "StackingRegressor"):
        return {}
    if estimator.final_estimator is not None:
        return {}
    from sklearn.linear_model import LogisticRegression, RidgeCV

    return {"final_estimator": LogisticRegression() if name == "StackingClassifier" else RidgeCV()}


def searched_values(estimator: Estimator, name: str) -> list[Any]:
    """Returns the values that a search tries for any parameter of this name."""
    spaces = [getattr(estimator, space, ()) for space in SEARCH_SPACES]
    grids = [grid for space in spaces for grid in ([space] if isinstance(space, dict) else space)]
    return [
        value
        for grid in grids
        for key, values in grid.items()
        if key.rpartition("__")[2] == name
        for value in ([values] if hasattr(values, "rvs") else values)
    ]


def rebuilds_its_scorer(estimator: object) -> bool:
    """Returns whether the estimator may replace its scorer by a new one with the same metric.

    `LogisticRegressionCV` does so if the metric has a parameter called `labels`.
    """
    return any(kind.__name__ == "LogisticRegressionCV" for kind in type(estimator).__mro__)


def held_out_share_of(estimator: Estimator) -> float | None:
    """Returns the share of rows that the estimator holds out, if its `cv` is such a share."""
    cv = getattr(estimator, "cv", None)
    return float(cv) if isinstance(cv, float) and 0 < cv < 1 else None


def folds_of(estimator: Estimator) -> int | None:
    """Returns the number of inner folds, if the estimator's `cv` is a number or the default."""
    cv = getattr(estimator, "cv", "none")
    if is_frozen(getattr(estimator, "estimator", None)):
        return None
    if cv is None:
        # `RidgeCV` then uses leave-one-out, which is the only choice with these options.
        options = ("alpha_per_target", "store_cv_results")
        is_fixed = any(getattr(estimator, name, False) for name in options)
        return None if is_fixed or exact_name(estimator) in _NO_FOLDS_BY_DEFAULT else 5
    return int(cv) if hasattr(cv, "__index__") else None


def predicts_every_row(estimator: Estimator) -> bool:
    """Returns whether the estimator's inner splits must test each row exactly once."""
    names = {kind.__name__ for kind in type(estimator).__mro__}
    is_calibrator = "CalibratedClassifierCV" in names
    return bool(names & _PREDICT_EVERY_ROW) or (is_calibrator and estimator.ensemble is False)


class LastLabelSetting(NamedTuple):
    """A parameter that treats the last label as positive, and what a user can set instead."""

    name: str
    alternative: str


def setting_for_last_label(estimator: Estimator) -> LastLabelSetting | None:
    """Returns a setting of the estimator that treats the last label as positive, if it has one."""
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}

    def values(name: str) -> list[Any]:
        return [params.get(name), *searched_values(estimator, name)]

    if any(value not in (None, 1) for value in values("scale_pos_weight")):
        return LastLabelSetting("scale_pos_weight", "weights by class, such as class_weight={...}")
    if exact_name(estimator) == "FixedThresholdClassifier" and estimator.pos_label is None:
        return (
            None if estimator.threshold == "auto" else LastLabelSetting("threshold", "pos_label=")
        )
    if isinstance(scoring := params.get("scoring"), str) and scoring in _SCORERS_OF_LAST_LABEL:
        return LastLabelSetting("scoring", "the scorer() of a measure from msr()")
    return None


def default_scoring(estimator: object) -> str | None:
    """Returns the name of the scorer that equals the estimator's `score`, if that is known."""
    method = getattr(type(estimator), "score", None)
    is_own = str(getattr(method, "__module__", "")).startswith("sklearn.")
    return _SCORER_OF_METHOD.get(getattr(method, "__qualname__", "")) if is_own else None


def _names_liblinear(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_names_liblinear, value))
    return isinstance(value, str) and value == "liblinear"


class ScikitLearn(Library):
    def keeps_to_its_seed(self, estimator: Estimator) -> bool:
        return exact_name(estimator) not in (None, *_DRAW_GLOBALLY)

    def seeds_the_process(self, estimator: Estimator) -> bool:
        if exact_name(estimator) == "CalibratedClassifierCV" and estimator.estimator is None:
            return True
        bases = {kind.__name__ for kind in type(estimator).__mro__}
        # liblinear may be the estimator's own solver, or one in the grid of a search.
        return bool(bases & _SEED_THE_PROCESS) or _names_liblinear(vars(estimator))

    def cells_worth_threads(self, estimator: Estimator) -> float:
        return _CELLS_WORTH_THREADS.get(exact_name(estimator) or "", math.inf)

    def is_trivial(self, estimator: Estimator) -> bool:
        return exact_name(estimator) in ("DummyClassifier", "DummyRegressor")

    def ignores_seed(self, estimator: Estimator) -> bool:
        if exact_name(estimator) == "LogisticRegression":
            return estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky")
        return is_steady_dummy(estimator)

    def default_scoring(self, estimator: Estimator) -> str | None:
        return default_scoring(estimator)

    def prepare_validation(
        self, estimator: Estimator, train: Sample, valid: Sample, params: Mapping[str, Any]
    ) -> dict[str, Any]:
        # With "auto", histogram boosting ignores the validation rows of a small sample.
        if getattr(estimator, "early_stopping", None) == "auto":
            estimator.early_stopping = True
        return super().prepare_validation(estimator, train, valid, params)
