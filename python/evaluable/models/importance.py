"""Reads feature importances and selected features from a fitted estimator."""

from typing import Any

import numpy as np

from evaluable.libraries.registry import is_pipeline
from evaluable.libraries.scikit_learn.estimators import delegate_of
from evaluable.models.featureless import Featureless


def _final_step_and_features(model: Any, names: list[Any]) -> tuple[Any, list[Any]]:
    """Returns the estimator that predicts, and the names of the features that reach it."""
    if (inner := delegate_of(model)) is not None:
        return _final_step_and_features(inner, names)
    if not is_pipeline(model):
        return model, names
    for _, step in model.steps[:-1]:
        if hasattr(step, "get_feature_names_out"):
            # scikit-learn calls the columns of an array "x0", "x1" and so on.
            is_named = hasattr(step, "feature_names_in_") or all(
                isinstance(name, str) for name in names
            )
            original_names = {name if is_named else f"x{name}": name for name in names}
            outputs = step.get_feature_names_out(list(original_names) or None)
            names = [original_names.get(name, name) for name in outputs]
        elif hasattr(step, "transform"):
            raise TypeError(f"the step {type(step).__name__} does not say which features it gives")
    return _final_step_and_features(model.steps[-1][1], names)


def importance(model: Any, names: list[Any]) -> dict[Any, float]:
    """Returns each feature's importance or absolute coefficient, largest first."""
    model, names = _final_step_and_features(model, names)
    if isinstance(model, Featureless):
        importances = dict.fromkeys(names, 0.0)
    elif callable(getattr(model, "importance", None)):
        importances = dict(model.importance())
    elif hasattr(model, "feature_importances_"):
        importances = dict(zip(names, model.feature_importances_, strict=True))
    elif hasattr(model, "coef_"):
        coefficients = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        importances = dict(
            zip(names, np.abs(np.atleast_2d(coefficients)).mean(axis=0), strict=True)
        )
    else:
        raise TypeError(f"{type(model).__name__} does not say how important its features are")
    largest_first = sorted(importances.items(), key=lambda item: -item[1])
    return {name: float(value) for name, value in largest_first}


def selected(model: Any, names: list[Any]) -> list[Any]:
    """Returns the features that the model uses. Raises `TypeError` if it does not say."""
    last, given = _final_step_and_features(model, names)
    if callable(getattr(last, "selected_features", None)):
        return list(last.selected_features())
    if hasattr(last, "tree_"):
        return [given[at] for at in np.unique(last.tree_.feature) if at >= 0]
    if hasattr(last, "get_support"):
        return [given[at] for at in last.get_support(indices=True)]
    try:
        importances = importance(last, given)
    except TypeError:
        if given == names:
            raise TypeError(f"{type(last).__name__} does not say which features it uses") from None
        # Earlier steps have changed the features, so their output is the selection.
        return given
    return [name for name in given if importances.get(name)]
