"""Prepares an unfitted scikit-learn style estimator for training: its copy, seeds and weights."""

from collections.abc import Iterator
from typing import Any

from evaluable._core import derive_seed
from evaluable.models.outputs import is_search, sklearn_name

# These seed one generator for the whole process, so two of them must not train at once.
_GLOBALLY_SEEDED = {"BaseLibSVM", "LinearSVC", "LinearSVR"}
_PLAIN = {type(None), bool, int, float, str}


def unfitted_copy(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


def parts(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """An unfitted estimator, and every estimator and splitter that it holds, in a fixed order."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type) or sklearn_name(value) == "FrozenEstimator":
        return
    seen.add(id(value))
    if isinstance(value, list | tuple):
        children: Any = value
    elif isinstance(value, dict):
        children = value.values()
    elif hasattr(value, "fit") or hasattr(value, "get_n_splits"):
        yield value
        children = getattr(value, "__dict__", {}).values()
    else:
        return
    for child in children:
        if type(child) not in _PLAIN:
            yield from parts(child, seen)


def fill_seeds(estimator: Any, seed: int) -> None:
    """Gives each unset `random_state` a value of its own."""
    for place, part in enumerate(parts(estimator)):
        if getattr(part, "random_state", 0) is None:
            part.random_state = derive_seed(seed, place)


def _names_liblinear(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_names_liblinear, value))
    return isinstance(value, str) and value == "liblinear"


def shares_a_generator(estimator: Any) -> bool:
    """Whether any part trains with libsvm or liblinear, or may be tuned to."""
    return any(
        any(kind.__name__ in _GLOBALLY_SEEDED for kind in type(part).__mro__)
        or _names_liblinear(getattr(part, "__dict__", None))
        for part in parts(estimator)
    )


def weight_keywords(estimator: Any) -> list[str]:
    """The arguments of `fit` that bring weights to every step that takes them."""
    import sklearn

    routed = sklearn.get_config()["enable_metadata_routing"]
    keywords = _weight_paths(estimator, routed, final=True)
    return ["sample_weight"] if routed and keywords else keywords


def _weight_paths(estimator: Any, routed: bool, final: bool) -> list[str]:
    from sklearn.utils.validation import has_fit_parameter

    if is_search(estimator):
        return _weight_paths(estimator.estimator, routed, final)
    if isinstance(getattr(estimator, "steps", None), list):
        last = estimator.steps[-1][0]
        return [
            f"{name}__{path}"
            for name, step in estimator.steps
            for path in _weight_paths(step, routed, final and name == last)
        ]
    if has_fit_parameter(estimator, "sample_weight") or (final and _forwards_weights(estimator)):
        if routed and hasattr(estimator, "set_fit_request"):
            requests = getattr(estimator.get_metadata_routing(), "fit", None)
            request = requests.requests.get("sample_weight", True) if requests else True
            if request is False:
                return []
            if request is None:
                estimator.set_fit_request(sample_weight=True)
        return ["sample_weight"]
    if final:
        raise ValueError(
            f"the task has weights, but {type(estimator).__name__}.fit takes no sample_weight; "
            "pass use_weights='score' to weight only the scores"
        )
    return []


def _forwards_weights(estimator: Any) -> bool:
    """scikit-learn's wrappers take `**params`, and pass weights on or refuse them themselves."""
    import inspect

    parameters = inspect.signature(estimator.fit).parameters.values()
    return sklearn_name(estimator) is not None and any(p.kind is p.VAR_KEYWORD for p in parameters)
