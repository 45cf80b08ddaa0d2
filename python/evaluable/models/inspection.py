"""What can be told about a scikit-learn style estimator without running it."""

from collections.abc import Iterator
from typing import Any

_SEARCHES = {"GridSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV", "RandomizedSearchCV"}
_PLAIN = {type(None), bool, int, float, str}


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


def is_pairwise(estimator: Any) -> bool:
    """Whether its features are similarities or distances to the training rows."""
    try:
        return bool(estimator.__sklearn_tags__().input_tags.pairwise)
    except AttributeError:
        return False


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
    elif callable(getattr(value, "fit", None)) or hasattr(value, "get_n_splits"):
        yield value
        children = getattr(value, "__dict__", {}).values()
    else:
        return
    for child in children:
        if type(child) not in _PLAIN:
            yield from parts(child, seen)
