"""What can be told about a scikit-learn style estimator without running it."""

from collections.abc import Iterator
from typing import Any


class SetupError(ValueError):
    """A learner that does not suit its task, which no fallback should hide."""


_SEARCHES = {"GridSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV", "RandomizedSearchCV"}
BOOSTERS = ("lightgbm", "xgboost")
# From this many cells on, a fit spends most of its time outside the GIL.
_CELLS_WORTH_THREADS = {
    "DecisionTree": 10_000,
    "ExtraTree": 10_000,
    "RandomForest": 200_000,
    "HistGradient": 200_000,
    "LGBM": 200_000,
    "XGB": 200_000,
}
_CELLS_WORTH_THREADS_FOR_ANY = 1_000_000
PLAIN = {type(None), bool, int, float, str}


def sklearn_name(estimator: Any) -> str | None:
    """The name of the estimator's class, if that is one of scikit-learn's own."""
    kind = type(estimator)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else None


def is_search(estimator: Any) -> bool:
    return sklearn_name(estimator) in _SEARCHES


def is_steady_dummy(estimator: Any) -> bool:
    """Whether it predicts the most frequent class, and so draws nothing."""
    return sklearn_name(estimator) == "DummyClassifier" and estimator.strategy in (
        "prior",
        "most_frequent",
    )


def last_step(estimator: Any) -> Any:
    """The estimator that predicts, inside any searches and pipelines."""
    if is_search(estimator):
        return last_step(getattr(estimator, "best_estimator_", estimator.estimator))
    return last_step(estimator.steps[-1][1]) if is_pipeline(estimator) else estimator


def is_pipeline(estimator: Any) -> bool:
    return isinstance(getattr(estimator, "steps", None), list)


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
        if type(child) not in PLAIN:
            yield from parts(child, seen)


def is_well_known(estimator: Any) -> bool:
    """Whether it and all that it holds are from libraries that keep to their `random_state`."""

    def is_known(value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            return all(map(is_known, value.values() if isinstance(value, dict) else value))
        if not (callable(value) or hasattr(value, "fit") or hasattr(value, "get_n_splits")):
            return True
        home = str(getattr(value, "__module__", "numpy")).partition(".")[0]
        return home in ("builtins", "evaluable", "numpy", "scipy", "sklearn", *BOOSTERS)

    return all(is_known([part, getattr(part, "__dict__", None)]) for part in parts(estimator))


def releases_the_gil(estimator: Any, cells: int) -> bool:
    """Whether fits on this much data are known to gain from threads."""
    name = type(estimator).__name__
    if cells >= _CELLS_WORTH_THREADS_FOR_ANY:
        return not any("Vectorizer" in type(part).__name__ for part in parts(estimator))
    return any(
        name.startswith(family) and cells >= least for family, least in _CELLS_WORTH_THREADS.items()
    )
