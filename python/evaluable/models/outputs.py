"""Asks a fitted scikit-learn style estimator for its predictions, in as few calls as are right."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.models.base import BaseLearner
from evaluable.models.inspection import is_search, is_steady_dummy, sklearn_name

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
_LOGISTIC = {"HistGradientBoostingClassifier", "LogisticRegression"}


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


def _decision_by_class(
    model: Any, features: Any, classes: int, more: dict[str, Any]
) -> NDArray[Any] | None:
    if classes > 2 and hasattr(model, "get_params"):
        shapes = (v for k, v in model.get_params().items() if k.endswith("decision_function_shape"))
        if "ovo" in shapes:
            return None
    decision = np.asarray(model.decision_function(features, **more))
    if classes == 2 and decision.shape[1:] in ((), (1,)):
        return np.column_stack([-decision, decision])
    return decision if decision.shape[1:] == (classes,) else None


def _implied_response(model: Any, prob: Any, score: Any) -> NDArray[np.intp] | None:
    """The column that `predict` would pick in each row, where that is certain."""
    name = sklearn_name(model)
    is_derived = getattr(type(model), "predict", None) is BaseLearner.predict
    if prob is not None and (name in _LARGEST_PROBABILITY or is_steady_dummy(model) or is_derived):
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


def _implied_prob(model: Any, score: Any) -> Any:
    """What `predict_proba` would give, where it is known to follow from the decision function."""
    if score is None or sklearn_name(model) not in _LOGISTIC:
        return None
    if score.shape[1] == 2:
        from scipy.special import expit

        second = expit(score[:, 1])
        return np.column_stack([1 - second, second])
    from sklearn.utils.extmath import softmax

    # Before scikit-learn 1.8, `multi_class` could make it one class against the rest.
    is_softmax = sklearn_name(model) == "LogisticRegression" and not hasattr(model, "multi_class")
    return softmax(score) if is_softmax else None


def classifier_outputs(
    model: Any,
    features: Any,
    own: NDArray[Any],
    classes: NDArray[Any],
    wanted: Collection[str] = ALL_OUTPUTS,
    **more: Any,
) -> dict[str, Any]:
    """The `response`, `prob` and `score` (decision function) that are wanted and that exist.

    The model's columns are for the labels `own`; those of the result are for `classes`. `more`
    are keywords for each of the model's methods.
    """
    model, features = _final_step(model, features)
    has_prob, prob, score = hasattr(model, "predict_proba"), None, None
    needs_score = "score" in wanted or ("prob" in wanted and not has_prob)
    if needs_score and hasattr(model, "decision_function"):
        score = _decision_by_class(model, features, len(own), more)
    # With more than two classes, ROC AUC ranks by probabilities.
    ranks_by_prob = "score" in wanted and (score is None or len(classes) > 2)
    if has_prob and ("prob" in wanted or ranks_by_prob):
        prob = _implied_prob(model, score)
        prob = np.asarray(model.predict_proba(features, **more)) if prob is None else prob
        if prob.shape[1:] != own.shape:
            raise ValueError(f"predict_proba gave the shape {prob.shape} for {len(own)} classes")
    outputs = {
        "prob": _placed(prob, own, classes, 0.0),
        "score": _placed(score, own, classes, -np.inf),
    }
    if "response" in wanted or (prob is None and score is None):
        implied = _implied_response(model, prob, score)
        if implied is None and not np.array_equal(getattr(model, "classes_", own), own):
            # It knows the classes by their numbers.
            implied = model.predict(features, **more)
        outputs["response"] = (
            np.asarray(model.predict(features, **more)) if implied is None else own[implied]
        )
    return outputs


def multilabel_outputs(model: Any, features: Any, wanted: Collection[str]) -> dict[str, Any]:
    """The outputs of a classifier with several targets of 0 or 1, with a column for each."""
    outputs = {"response": model.predict(features)} if "response" in wanted else {}
    if set(wanted) - {"response"}:
        if not hasattr(model, "predict_proba"):
            return outputs | {"score": model.decision_function(features)}
        prob = model.predict_proba(features)
        if isinstance(prob, list):
            pairs = zip(prob, model.classes_, strict=True)
            prob = np.column_stack(
                [each[:, np.asarray(own) == 1].sum(axis=1) for each, own in pairs]
            )
        outputs["prob"] = prob
    return outputs
