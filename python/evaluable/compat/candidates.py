"""The estimators that a search compares, and their seeds."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from evaluable._process import global_generators
from evaluable.libraries import registry
from evaluable.libraries.base import Estimator
from evaluable.models.specification import Specification


class Candidate(Specification):
    """The specification of one candidate of a search.

    Parts that are repeatable without a seed get none, so they fit exactly as they would outside the
    search.
    """

    @classmethod
    def with_params(cls, estimator: Estimator, params: Mapping[str, Any]) -> Self:
        """Returns the specification of a copy of the estimator with copies of these parameters."""
        values = {name: registry.unfitted_copy(value) for name, value in params.items()}
        return cls(registry.unfitted_copy(estimator).set_params(**values))

    @property
    def takes_seed(self) -> bool:
        return self._needs_seeds

    def _needs_seed(self, part: Estimator) -> bool:
        return super()._needs_seed(part) and not registry.library_for(part).has_default_seed

    def __reduce__(self) -> tuple[Any, ...]:
        return Candidate, (self.estimator,)


def draw_seed(candidates: Iterable[Candidate]) -> int | None:
    """Returns a seed from NumPy's global generator, or `None` if no candidate would take it."""
    if not any(each.takes_seed for each in candidates):
        return None
    return int(global_generators()[0].randint(2**32, dtype=np.int64))
