"""Brings training weights to every step of an estimator that takes them."""

import inspect
from typing import Any

from evaluable.models.inspection import SetupError, is_pipeline, is_search, parts, sklearn_name

_SIDE_BY_SIDE = {"ColumnTransformer", "FeatureUnion"}


def fit_weighted(
    estimator: Any,
    features: Any,
    target: Any,
    weights: Any,
    more: dict[str, Any],
    method: str = "fit",
) -> Any:
    """A final estimator that takes no weights is an error. An explicit `set_fit_request` wins.

    `more` are further keywords of the method, whose result is returned.
    """
    fit = getattr(estimator, method)
    if weights is None:
        return fit(features, target, **more)
    import sklearn

    keywords = _keywords(estimator, final=method == "fit")
    every = list(parts(estimator))
    # Keywords cannot reach into these, but scikit-learn's routing can. Its switch is per thread.
    nested = any(is_search(part) or sklearn_name(part) in _SIDE_BY_SIDE for part in every)
    is_routed = sklearn.get_config()["enable_metadata_routing"]
    if not (is_routed or nested or any(map(_has_own_request, every))) or (more and not is_routed):
        return fit(features, target, **dict.fromkeys(keywords, weights), **more)
    with sklearn.config_context(enable_metadata_routing=True):
        wanted = [_request_weights(part) for part in every]
        return fit(features, target, **{"sample_weight": weights} if any(wanted) else {}, **more)


def _has_own_request(part: Any) -> bool:
    return "_metadata_request" in getattr(part, "__dict__", ())


def _keywords(estimator: Any, final: bool) -> list[str]:
    from sklearn.utils.validation import has_fit_parameter

    if is_search(estimator):
        return _keywords(estimator.estimator, final)
    if is_pipeline(estimator):
        last = estimator.steps[-1][0]
        return [
            f"{name}__{keyword}"
            for name, step in estimator.steps
            if hasattr(step, "fit")
            for keyword in _keywords(step, final and name == last)
        ]
    if has_fit_parameter(estimator, "sample_weight") or (final and _forwards(estimator)):
        return ["sample_weight"]
    if final:
        raise SetupError(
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
    if is_search(part):
        part.scoring = _weighted_scoring(part.scoring)
    if not hasattr(part, "_get_metadata_request"):
        return hasattr(part, "fit") and bool(_keywords(part, final=False))
    requests = part._get_metadata_request()
    for method in ("fit", "score"):
        if getattr(requests, method).requests.get("sample_weight", False) is None:
            getattr(part, f"set_{method}_request")(sample_weight=True)
    return part._get_metadata_request().fit.requests.get("sample_weight") is True


def _weighted_scoring(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set | dict):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        return {name: _weighted_scoring(each) for name, each in named.items()}
    if isinstance(scoring, str):
        from sklearn.metrics import get_scorer

        scoring = get_scorer(scoring)
    if (
        hasattr(scoring, "set_score_request")
        and scoring.get_metadata_routing().score.requests.get("sample_weight") is None
    ):
        scoring.set_score_request(sample_weight=True)
    return scoring
