"""Prepares an unfitted scikit-learn style estimator for training: its copy, seeds and weights."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from evaluable._core import derive_seed
from evaluable.models.inspection import parts
from evaluable.models.weights import fit_weighted

# These seed one generator for the whole process, so two of them must not train at once.
_GLOBALLY_SEEDED = {"BaseLibSVM", "LinearSVC", "LinearSVR"}


def require_estimator(estimator: Any) -> None:
    # Wrappers such as stacks have `predict` on their class, and on themselves only once fitted.
    predicts = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    if isinstance(estimator, type) or not (predicts and hasattr(estimator, "fit")):
        raise TypeError(
            f"a learner must come from lrn() or have fit and predict; got {estimator!r}"
        )
    if not hasattr(estimator, "get_params") and any(
        name.endswith("_") for name in getattr(estimator, "__dict__", ())
    ):
        raise ValueError(
            f"this {type(estimator).__name__} is already fitted, and without get_params it cannot "
            "be reset; pass an unfitted one"
        )


def unfitted_copy(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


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


def _shares_a_generator(estimator: Any) -> bool:
    """Whether any part trains with libsvm or liblinear, or may be tuned to."""
    return any(
        any(kind.__name__ in _GLOBALLY_SEEDED for kind in type(part).__mro__)
        or _names_liblinear(getattr(part, "__dict__", None))
        for part in parts(estimator)
    )


def fit(estimator: Any, features: Any, target: Any, weights: Any) -> None:
    """Fits in place, with the weights reaching every step that takes them."""
    with _generator_to_itself() if _shares_a_generator(estimator) else nullcontext():
        if weights is None:
            estimator.fit(features, target)
        else:
            fit_weighted(estimator, features, target, weights)


def _new_lock() -> None:
    global _process_lock
    _process_lock = threading.Lock()


@contextmanager
def _generator_to_itself() -> Iterator[None]:
    with _nested_lock.get() or _process_lock:
        # Fits that this one starts, on any thread, take turns among themselves.
        token = _nested_lock.set(threading.Lock())
        try:
            yield
        finally:
            _nested_lock.reset(token)


_process_lock = threading.Lock()
_nested_lock: "ContextVar[threading.Lock | None]" = ContextVar("nested_lock", default=None)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)
