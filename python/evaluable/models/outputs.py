"""Asks a fitted scikit-learn style estimator for its predictions, in as few calls as are right."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALL_OUTPUTS = ("response", "prob", "score")

# The classes below are scikit-learn's own. Of any other, a subclass included, nothing is assumed.

# `predict` is the first largest column of `predict_proba`.
_LARGEST_PROBABILITY = {
    "BaggingClassifier",
    "CalibratedClassifierCV",
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "ExtraTreesClassifier",
    "RandomForestClassifier",
}
# `predict` is the largest column of the other outputs, except perhaps where two are very close.
_LARGEST_IF_CLEAR = {
    "AdaBoostClassifier",
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "GradientBoostingClassifier",
    "HistGradientBoostingClassifier",
    "KNeighborsClassifier",
    "LinearDiscriminantAnalysis",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "MLPClassifier",
    "MultinomialNB",
    "Perceptron",
    "QuadraticDiscriminantAnalysis",
    "RidgeClassifier",
}
_CLEAR_MARGIN = 1e-5
# With two classes, `predict_proba` is the sigmoid of `decision_function`.
_SIGMOID = {"HistGradientBoostingClassifier", "LogisticRegression"}
_SEARCHES = {"GridSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV", "RandomizedSearchCV"}


def sklearn_name(estimator: Any) -> str | None:
    """The name of the estimator's class, if that is one of scikit-learn's own."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else None


def is_search(estimator: Any) -> bool:
    return sklearn_name(estimator) in _SEARCHES


def task_type_of(estimator: Any) -> str | None:
    """Either "classif" or "regr", or `None` if the estimator does not say."""
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:
        kind = getattr(estimator, "_estimator_type", None)
    return {"classifier": "classif", "regressor": "regr"}.get(kind)


def _final_step(model: Any, features: Any) -> tuple[Any, Any]:
    """The estimator that predicts and its input, so that a pipeline transforms only once."""
    if is_search(model) and hasattr(model, "best_estimator_"):
        return _final_step(model.best_estimator_, features)
    if sklearn_name(model) != "Pipeline":
        return model, features
    for _, step in model.steps[:-1]:
        if step is not None and not isinstance(step, str):
            features = step.transform(features)
    return _final_step(model.steps[-1][1], features)


def _decision_by_class(model: Any, features: Any, classes: int) -> NDArray[Any] | None:
    if classes > 2 and hasattr(model, "get_params"):
        shapes = (v for k, v in model.get_params().items() if k.endswith("decision_function_shape"))
        if "ovo" in shapes:
            return None
    decision = np.asarray(model.decision_function(features))
    if classes == 2 and decision.shape[1:] in ((), (1,)):
        return np.column_stack([-decision, decision])
    return decision if decision.shape[1:] == (classes,) else None


def _implied_response(model: Any, prob: Any, score: Any) -> NDArray[np.intp] | None:
    """The column that `predict` would pick in each row, where that is certain."""
    name = sklearn_name(model)
    steady_dummy = name == "DummyClassifier" and model.strategy in ("prior", "most_frequent")
    if prob is not None and (name in _LARGEST_PROBABILITY or steady_dummy):
        return np.asarray(prob.argmax(axis=1))
    values = prob if score is None else score
    if values is None or name not in _LARGEST_IF_CLEAR:
        return None
    contenders = np.count_nonzero(values >= values.max(axis=1, keepdims=True) - _CLEAR_MARGIN)
    return np.asarray(values.argmax(axis=1)) if contenders == len(values) else None


def _placed(matrix: Any, own: NDArray[Any], classes: NDArray[Any], fill: float) -> Any:
    """The columns moved from the model's order to that of `classes`."""
    if matrix is None or (len(own) == len(classes) and own.tolist() == classes.tolist()):
        return matrix
    places = {label: place for place, label in enumerate(classes.tolist())}
    foreign = [label for label in own.tolist() if label not in places]
    if foreign:
        raise ValueError(
            f"the model's class {foreign[0]!r} is not among the classes {list(places)}"
        )
    placed = np.full((len(matrix), len(classes)), fill)
    placed[:, [places[label] for label in own.tolist()]] = matrix
    return placed


def classifier_outputs(
    model: Any, features: Any, classes: NDArray[Any], wanted: Collection[str] = ALL_OUTPUTS
) -> dict[str, Any]:
    """The `response`, `prob` and `score` that are wanted and that the model has.

    Matrices have a column for each of `classes`. For two classes the score is the decision
    function, which unlike a probability cannot saturate; for more, probabilities rank better.
    """
    if getattr(model, "classes_", None) is None:
        return {"response": np.asarray(model.predict(features))}
    own = np.asarray(model.classes_)
    model, features = _final_step(model, features)
    has_prob, prob, score = hasattr(model, "predict_proba"), None, None
    ranks_by_score = "score" in wanted and (len(classes) == 2 or not has_prob)
    if (ranks_by_score or ("prob" in wanted and not has_prob)) and hasattr(
        model, "decision_function"
    ):
        score = _decision_by_class(model, features, len(own))
    if has_prob and ("prob" in wanted or ("score" in wanted and score is None)):
        if score is not None and len(own) == 2 and sklearn_name(model) in _SIGMOID:
            from scipy.special import expit

            second = expit(score[:, 1])
            prob = np.column_stack([1 - second, second])
        else:
            prob = np.asarray(model.predict_proba(features))
            if prob.shape[1:] != own.shape:
                raise ValueError(
                    f"predict_proba gave the shape {prob.shape} for {len(own)} classes"
                )
    outputs = {
        "prob": _placed(prob, own, classes, 0.0),
        "score": _placed(score, own, classes, -np.inf),
    }
    if "response" in wanted or (prob is None and score is None):
        implied = _implied_response(model, prob, score)
        outputs["response"] = (
            np.asarray(model.predict(features)) if implied is None else own[implied]
        )
    return outputs
