"""Prepares an unfitted scikit-learn style estimator for training: its copy and its seeds."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from types import FunctionType
from typing import Any

from evaluable._core import derive_seed
from evaluable._process import thread_budget
from evaluable._state import NotLoaded
from evaluable.data.columns import library_of
from evaluable.models.inspection import (
    BOOSTERS,
    PLAIN,
    is_steady_dummy,
    is_well_known,
    last_step,
    parts,
    releases_the_gil,
    sklearn_name,
)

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

    if isinstance(estimator, NotLoaded):
        raise estimator.refusal()
    return clone(estimator, safe=False)


def _copier(value: Any) -> Callable[[], Any] | None:
    """What makes a copy, or `None` for what cannot change. `value` is an unused clone.

    scikit-learn's own estimators only store their parameters, so copying their attributes does what
    `clone` does in a tenth of the time.
    """
    if type(value) in PLAIN or isinstance(value, type | FunctionType):
        return None
    if type(value) in (list, tuple):
        kind, items = type(value), [(item, _copier(item)) for item in value]
        return lambda: kind([item if copy is None else copy() for item, copy in items])
    method = getattr(type(value), "__sklearn_clone__", None)
    if not (
        sklearn_name(value) and getattr(method, "__qualname__", "").startswith("BaseEstimator.")
    ):
        return lambda: unfitted_copy(value)
    nested = [(name, copy) for name, part in vars(value).items() if (copy := _copier(part))]

    def copied() -> Any:
        twin = object.__new__(type(value))
        twin.__dict__.update(value.__dict__)
        for name, copy in nested:
            twin.__dict__[name] = copy()
        return twin

    return copied


class Recipe:
    """What is worked out once for all the fits of an estimator.

    Attributes:
        is_foreign: Whether it holds code that might draw from a global generator.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = unfitted_copy(estimator)
        self._copy = _copier(self.estimator) or (lambda: self.estimator)
        self._takes_turns = _shares_a_generator(self.estimator)
        self._has_jobs = any(hasattr(part, "n_jobs") for part in parts(self.estimator))
        self.is_foreign = not is_well_known(self.estimator)
        self.has_inner_splits = any(hasattr(part, "cv") for part in parts(self.estimator))
        self.library = library_of(last_step(self.estimator))

    def copy(self) -> Any:
        """One whose own threads stay within its share of the cores."""
        model = self._copy()
        if self._has_jobs and (budget := thread_budget.get()):
            for part in parts(model):
                jobs = getattr(part, "n_jobs", 1)
                # To the boosters, `None` means every core.
                if (library_of(part) in BOOSTERS) if jobs is None else not 0 < jobs <= budget:
                    part.n_jobs = budget
        return model

    def seeded_copy(self, seed: int) -> Any:
        """Each unset `random_state` has a value of its own."""
        model = self.copy()
        for place, part in enumerate(parts(model)):
            # Seeding a generator takes longer than all the rest of a dummy's work.
            if getattr(part, "random_state", 0) is None and not is_steady_dummy(part):
                part.random_state = derive_seed(seed, place)
        return model

    def gains_from_threads(self, cells: int) -> bool:
        return not (self.is_foreign or self._takes_turns) and releases_the_gil(
            self.estimator, cells
        )

    def turn(self) -> AbstractContextManager[None]:
        """Held while fitting."""
        return _generator_to_itself() if self._takes_turns else nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.estimator,)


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
