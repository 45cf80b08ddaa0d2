"""Brings training weights to every step of an estimator that takes them."""

import inspect
from typing import Any

from evaluable.models.inspection import is_search, parts, sklearn_name

_SIDE_BY_SIDE = {"ColumnTransformer", "FeatureUnion"}


def fit_weighted(estimator: Any, features: Any, target: Any, weights: Any) -> None:
    """A final estimator that takes no weights is an error. An explicit `set_fit_request` wins."""
    import sklearn

    keywords = _keywords(estimator, final=True)
    every = list(parts(estimator))
    # Keywords cannot reach into these, but scikit-learn's routing can. Its switch is per thread.
    nested = any(is_search(part) or sklearn_name(part) in _SIDE_BY_SIDE for part in every)
    if not (nested or sklearn.get_config()["enable_metadata_routing"]):
        estimator.fit(features, target, **dict.fromkeys(keywords, weights))
        return
    with sklearn.config_context(enable_metadata_routing=True):
        wanted = [_request_weights(part) for part in every]
        estimator.fit(features, target, **{"sample_weight": weights} if any(wanted) else {})


def _keywords(estimator: Any, final: bool) -> list[str]:
    from sklearn.utils.validation import has_fit_parameter

    if is_search(estimator):
        return _keywords(estimator.estimator, final)
    if isinstance(getattr(estimator, "steps", None), list):
        last = estimator.steps[-1][0]
        return [
            f"{name}__{keyword}"
            for name, step in estimator.steps
            for keyword in _keywords(step, final and name == last)
        ]
    if has_fit_parameter(estimator, "sample_weight") or (final and _forwards(estimator)):
        return ["sample_weight"]
    if final:
        raise ValueError(
            f"the task has weights, but {type(estimator).__name__}.fit takes no sample_weight; "
            "pass use_weights='score' to weight only the scores"
        )
    return []


def _forwards(estimator: Any) -> bool:
    """scikit-learn's wrappers take `**params`, and pass weights on or refuse them themselves."""
    parameters = inspect.signature(estimator.fit).parameters.values()
    return sklearn_name(estimator) is not None and any(p.kind is p.VAR_KEYWORD for p in parameters)


def _request_weights(part: Any) -> bool:
    """Asks for weights wherever the user has not decided. Returns whether its `fit` gets them."""
    if is_search(part) and isinstance(part.scoring, str):
        from sklearn.metrics import get_scorer

        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)
    if not hasattr(part, "_get_metadata_request"):
        return hasattr(part, "fit") and bool(_keywords(part, final=False))
    requests = part._get_metadata_request()
    for method in ("fit", "score"):
        if getattr(requests, method).requests.get("sample_weight", False) is None:
            getattr(part, f"set_{method}_request")(sample_weight=True)
    return part._get_metadata_request().fit.requests.get("sample_weight") is True
