"""`Specification`: an unfitted estimator, with cached facts that all its fits need."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from evaluable._core import derive_seed
from evaluable._process import thread_budget
from evaluable._state import NotLoaded
from evaluable.libraries import registry
from evaluable.libraries.base import Estimator, name_of
from evaluable.libraries.registry import library_for, parts_of
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.models.featureless import Featureless
from evaluable.models.inner_splits import reads_roles

# From this many feature values on, any known estimator spends most of its time without the GIL.
_CELLS_WORTH_THREADS = 1_000_000
_ROWS_WORTH_THREADS_WITHOUT_FEATURES = 50_000


def require_estimator(estimator: object) -> None:
    """Raises unless the object has `fit` and `predict`, and can be copied without its fit."""
    # An unfitted stack hides `predict` on the instance, so its class is checked too.
    predicts = hasattr(estimator, "predict") or hasattr(type(estimator), "predict")
    if isinstance(estimator, type) or not (predicts and hasattr(estimator, "fit")):
        raise TypeError(
            f"a learner must come from lrn() or have fit and predict; got {estimator!r}"
        )
    looks_fitted = any(name.endswith("_") for name in getattr(estimator, "__dict__", ()))
    if looks_fitted and not hasattr(estimator, "get_params"):
        raise ValueError(
            f"this {name_of(estimator)} is already fitted, and without get_params it cannot "
            "be reset; pass an unfitted one"
        )


class Specification:
    """An unfitted estimator that never changes, so that learners and threads can share it.

    Attributes:
        estimator: The unfitted estimator. No other object may hold a reference to it.
        aliases: The real name of each parameter that has a second name, such as `maxdepth`.
    """

    def __init__(self, estimator: Any, aliases: Mapping[str, str] | None = None) -> None:
        self.estimator = estimator
        self.aliases = dict(aliases or {})

    @classmethod
    def of(cls, estimator: Any, aliases: Mapping[str, str] | None = None) -> "Specification":
        """Returns a specification with an unfitted copy of the estimator."""
        return cls(registry.unfitted_copy(estimator), aliases)

    @cached_property
    def parts(self) -> list[Estimator]:
        return parts_of(self.estimator)

    @cached_property
    def task_type(self) -> str | None:
        return scikit_learn.task_type_of(self.estimator)

    @cached_property
    def is_pairwise(self) -> bool:
        return scikit_learn.is_pairwise(self.estimator)

    @cached_property
    def is_outlier_detector(self) -> bool:
        return scikit_learn.is_outlier_detector(self.estimator)

    @cached_property
    def is_featureless(self) -> bool:
        return isinstance(self.estimator, Featureless)

    @cached_property
    def may_draw_globally(self) -> bool:
        """Whether the estimator has code that may draw from a global random generator."""
        return registry.may_draw_globally(self.estimator)

    @cached_property
    def seeds_the_process(self) -> bool:
        """Whether a fit seeds a native global generator, so that two fits must not overlap."""
        return any(library_for(part).seeds_the_process(part) for part in self.parts)

    @cached_property
    def needs_class_numbers(self) -> bool:
        return registry.needs_class_numbers(self.estimator)

    @cached_property
    def has_scorers(self) -> bool:
        return any(getattr(part, "scoring", None) is not None for part in self.parts)

    @cached_property
    def reads_labels(self) -> bool:
        """Whether any part depends on the labels' values, or on which label is positive."""
        assumes_positive = any(map(scikit_learn.setting_for_last_label, self.parts))
        return self.needs_class_numbers or self.has_scorers or assumes_positive

    @cached_property
    def has_inner_splits(self) -> bool:
        return any(map(reads_roles, self.parts))

    @property
    def is_trivial(self) -> bool:
        """Whether a fit costs less than sending it to another process."""
        return self.is_featureless or library_for(self.estimator).is_trivial(self.estimator)

    def gains_from_threads(self, rows: int, cells: int) -> bool:
        """Returns whether fits on this much data are known to run side by side on threads."""
        if self.is_featureless:
            return rows >= _ROWS_WORTH_THREADS_WITHOUT_FEATURES
        if self.may_draw_globally or self.seeds_the_process:
            return False
        if any(map(scikit_learn.holds_the_gil, self.parts)):
            return False
        least = library_for(self.estimator).cells_worth_threads(self.estimator)
        return cells >= min(least, _CELLS_WORTH_THREADS)

    def unfitted_copy(self) -> Estimator:
        if isinstance(self.estimator, NotLoaded):
            raise self.estimator.refusal()
        return self._copy()

    def new_estimator(self, seed: int | None = None) -> Estimator:
        """Returns an unfitted copy whose threads are limited to the current thread budget.

        With a seed, each unset `random_state` in the copy gets a value of its own.
        """
        estimator = self.unfitted_copy()
        threads = thread_budget.get()
        if threads is None and (seed is None or not self._needs_seeds):
            return estimator
        for place, part in enumerate(parts_of(estimator)):
            if threads is not None:
                library_for(part).limit_threads(part, threads)
            if seed is not None and self._needs_seed(part):
                part.random_state = derive_seed(seed, place)
        return estimator

    def _needs_seed(self, part: Estimator) -> bool:
        # Making a generator is a large share of a small fit, so an unused seed is left unset,
        # unless a search may choose parameters with which it is used.
        library = library_for(part)
        return library.lacks_seed(part) and (self._has_search or not library.ignores_seed(part))

    @cached_property
    def _needs_seeds(self) -> bool:
        return any(map(self._needs_seed, self.parts))

    @cached_property
    def _has_search(self) -> bool:
        return any(map(scikit_learn.is_search, self.parts))

    @cached_property
    def _copy(self) -> Callable[[], Estimator]:
        return registry.copier_of(self.estimator)

    def __reduce__(self) -> tuple[Any, ...]:
        return Specification, (self.estimator, self.aliases)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Specification":
        return self
