"""Finds the library of an estimator, and the estimators inside another."""

import copy
import os
import pickle
import types
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from evaluable._process import replaced_functions
from evaluable.libraries import imbalanced_learn
from evaluable.libraries.base import Estimator, Library, package_of
from evaluable.libraries.catboost import CatBoost
from evaluable.libraries.lightgbm import LightGBM
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.xgboost import XGBoost

_LIBRARIES: dict[str, Library] = {
    "catboost": CatBoost(),
    "lightgbm": LightGBM(),
    "sklearn": scikit_learn.ScikitLearn(),
    "xgboost": XGBoost(),
}
_UNKNOWN = Library()
_PLAIN = {type(None), bool, int, float, str}
_PACKAGES_OF_DATA = ("builtins", "numpy", "pandas", "scipy")


def patched_functions() -> list[str]:
    """Returns the functions of the known libraries that the user has replaced in this process."""
    return replaced_functions((*_LIBRARIES, "numpy", "scipy"))


def library_for(estimator: object) -> Library:
    """Returns the library of the estimator's class, or of its nearest known base class."""
    kind: Any = type(estimator)
    return _library_of_class(kind)


@lru_cache(256)
def _library_of_class(kind: Any) -> Library:
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((_LIBRARIES[name] for name in packages if name in _LIBRARIES), _UNKNOWN)


def _is_part(value: object) -> bool:
    if isinstance(value, type) or scikit_learn.is_frozen(value):
        return False
    # A calibrator keeps its fitted estimators in objects that can only predict.
    return any(hasattr(type(value), name) for name in ("fit", "get_n_splits", "predict_proba"))


def parts_in(value: object) -> Iterator[Estimator]:
    """Yields the value if it is an estimator or splitter, or any in a nested list or dict."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in _PLAIN:
                yield from parts_in(item)
    elif _is_part(value):
        yield value  # type: ignore[misc]


def parts_of(estimator: object) -> list[Estimator]:
    """Returns an estimator and all estimators and splitters inside it, outermost first.

    A `FrozenEstimator` is left out, since it is never fitted or copied.
    """
    found: dict[int, Estimator] = {}

    def visit(value: object) -> None:
        for part in parts_in(value):
            if id(part) not in found:
                found[id(part)] = part
                visit(getattr(part, "__dict__", None))

    visit(estimator)
    return list(found.values())


def frozen_members_of(wrapper: Estimator) -> list[Estimator]:
    """Returns the frozen classifiers among the `estimators` of a scikit-learn ensemble."""
    named = getattr(wrapper, "estimators", ()) if scikit_learn.exact_name(wrapper) else ()
    members = [member for _, member in named]
    return [each for each in members if scikit_learn.is_frozen(each) and hasattr(each, "classes_")]


def _cloner_of(estimator: Any) -> Callable[[], Any]:
    if any(isinstance(library_for(part), CatBoost) for part in parts_of(estimator)):
        estimator = copy.deepcopy(estimator)
        for part in parts_of(estimator):
            library_for(part).make_clonable(part)
    return partial(scikit_learn.clone, estimator)


def unfitted_copy(estimator: Any) -> Any:
    """Returns a clone of an estimator of any library, or a deep copy of anything else."""
    return _cloner_of(estimator)()


def copier_of(unfitted: Any) -> Callable[[], Any]:
    """Returns a function that clones the estimator quickly. The estimator must be a fresh clone."""
    if _holds_only_plain_values(unfitted):
        # This is ten times as quick as `clone`, which reads each constructor's signature.
        return partial(pickle.loads, pickle.dumps(unfitted))
    return _cloner_of(unfitted)


def _holds_only_plain_values(value: object) -> bool:
    """Returns whether the value holds only scikit-learn's own estimators, numbers and text."""
    if type(value) in (list, tuple):
        return all(map(_holds_only_plain_values, value))  # type: ignore[call-overload]
    if scikit_learn.exact_name(value) and _is_part(value):
        return all(map(_holds_only_plain_values, vars(value).values()))
    return type(value) in _PLAIN or isinstance(value, np.number)


def is_pipeline(estimator: object) -> bool:
    """Returns whether the estimator is scikit-learn's or imbalanced-learn's own `Pipeline`."""
    return scikit_learn.is_pipeline(estimator) or imbalanced_learn.is_pipeline(estimator)


def is_walked(estimator: Estimator) -> bool:
    """Returns whether the estimator is a pipeline that we can fit step by step."""
    return is_pipeline(estimator) and set(estimator.transform_input or ()) <= {"X_val"}


def steps_of(estimator: Estimator) -> list[Estimator]:
    """Returns the steps of a pipeline and of the pipelines in it, or else the estimator alone."""
    if not is_walked(estimator):
        return [estimator]
    return [inner for _, step in estimator.steps for inner in steps_of(step)]


def needs_class_numbers(estimator: Estimator) -> bool:
    """Returns whether the estimator hands its labels to a classifier that takes only 0 to K - 1.

    An unknown kind of wrapper is trusted to encode the labels itself.
    """
    if library_for(estimator).needs_class_numbers:
        return scikit_learn.task_type_of(estimator) == "classif"
    is_known = package_of(estimator) in ("imblearn", "sklearn") or scikit_learn.is_search(estimator)
    if not is_known or scikit_learn.is_frozen(estimator) or imbalanced_learn.is_sampler(estimator):
        return False
    return any(map(needs_class_numbers, parts_in(getattr(estimator, "__dict__", None))))


def final_estimator(estimator: Estimator) -> Estimator:
    """Returns the estimator that predicts, inside any pipelines, searches and target transforms."""
    while True:
        inner = estimator.steps[-1][1] if is_pipeline(estimator) else None
        inner = scikit_learn.delegate_of(estimator) if inner is None else inner
        if inner is None:
            return estimator
        estimator = inner


def may_read_files(part: Estimator) -> bool:
    """Returns whether a parameter of the part is a file's path, or says the features are paths."""
    params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    texts = [value for value in params.values() if isinstance(value, str | os.PathLike)]
    return any(text == "filename" or os.path.isfile(text) for text in texts)


def may_draw_globally(value: object, seen: set[int] | None = None) -> bool:
    """Returns whether an estimator, or anything in it, may draw from a global generator.

    That is assumed of all code that is not known to use only its seed, including the user's own.
    """
    seen = set() if seen is None else seen
    if type(value) in _PLAIN or isinstance(value, np.ufunc) or id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, list | tuple | set | frozenset | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(may_draw_globally(item, seen) for item in items)
    if isinstance(value, type):
        return value.__module__.partition(".")[0] not in ("builtins", "numpy")
    if isinstance(value, types.FunctionType):
        return not scikit_learn.is_deterministic_function(value)
    if package_of(value) in _PACKAGES_OF_DATA:
        return callable(value) or isinstance(value, types.ModuleType)
    is_known = package_of(value) == "evaluable" or library_for(value).keeps_to_its_seed(value)  # type: ignore[arg-type]
    return not is_known or may_draw_globally(getattr(value, "__dict__", None), seen)
