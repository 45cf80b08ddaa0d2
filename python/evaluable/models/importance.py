"""What a fitted estimator says about its features."""

from typing import Any

import numpy as np

from evaluable.libraries.registry import is_pipeline
from evaluable.libraries.scikit_learn.estimators import delegate_of
from evaluable.models.featureless import Featureless


def _last_with_names(model: Any, names: list[Any]) -> tuple[Any, list[Any]]:
    """The estimator that predicts, and the names of what it is given."""
    if (inner := delegate_of(model)) is not None:
        return _last_with_names(inner, names)
    if not is_pipeline(model):
        return model, names
    for _, step in model.steps[:-1]:
        if hasattr(step, "get_feature_names_out"):
            is_named = hasattr(step, "feature_names_in_") or all(isinstance(n, str) for n in names)
            own = {name if is_named else f"x{name}": name for name in names}
            names = [own.get(name, name) for name in step.get_feature_names_out(list(own) or None)]
        elif hasattr(step, "transform"):
            raise TypeError(f"the step {type(step).__name__} does not say which features it gives")
    return _last_with_names(model.steps[-1][1], names)


def importance(model: Any, names: list[Any]) -> dict[Any, float]:
    """Its importances, or the sizes of its coefficients, from the largest down."""
    model, names = _last_with_names(model, names)
    if isinstance(model, Featureless):
        found = dict.fromkeys(names, 0.0)
    elif callable(getattr(model, "importance", None)):
        found = dict(model.importance())
    elif hasattr(model, "feature_importances_"):
        found = dict(zip(names, model.feature_importances_, strict=True))
    elif hasattr(model, "coef_"):
        coefficients = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        found = dict(zip(names, np.abs(np.atleast_2d(coefficients)).mean(axis=0), strict=True))
    else:
        raise TypeError(f"{type(model).__name__} does not say how important its features are")
    return {name: float(value) for name, value in sorted(found.items(), key=lambda item: -item[1])}


def selected(model: Any, names: list[Any]) -> list[Any]:
    last, given = _last_with_names(model, names)
    if callable(getattr(last, "selected_features", None)):
        return list(last.selected_features())
    if hasattr(last, "tree_"):
        return [given[at] for at in np.unique(last.tree_.feature) if at >= 0]
    if hasattr(last, "get_support"):
        return [given[at] for at in last.get_support(indices=True)]
    try:
        found = importance(last, given)
    except TypeError:
        if given == names:
            raise TypeError(f"{type(last).__name__} does not say which features it uses") from None
        return given
    return [name for name in given if found.get(name)]
