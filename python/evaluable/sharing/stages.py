"""Holds the rows of one split after each of the first steps of a pipeline."""

import copy
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evaluable.data import tables
from evaluable.data.columns import library_of
from evaluable.data.roles import Rows
from evaluable.libraries.base import Estimator, Sample
from evaluable.models import fitting
from evaluable.models.fitting import FitContext
from evaluable.sharing.cache import LatestValue
from evaluable.sharing.side_effects import Recorded
from evaluable.sharing.splits import Split


def private_copy(features: Any) -> Any:
    """Returns a copy of the features that a step may change, whatever their type."""
    copied = tables.copied(features)
    # `tables.copied` returns Arrow data, which is immutable, and unknown types as they are.
    is_shared = copied is features and library_of(features) != "pyarrow"
    return copy.deepcopy(features) if is_shared else copied


@dataclass(eq=False)
class PredictedRows:
    """Rows to predict, after some steps. Candidates share `features`, so none may change them."""

    row_ids: Rows
    read: Callable[[], Any]
    _features: Any = None
    _cache: LatestValue = field(default_factory=LatestValue)

    @property
    def features(self) -> Any:
        """The features, which are read on first use."""
        if self._features is None:
            self._features = self.read()
        return self._features

    def once[T](self, key: object, make: Callable[[], T]) -> T:
        """Returns `make()`, cached until another key is asked for."""
        return self._cache.get(key, make)


class Transformed(NamedTuple):
    """Rows to predict, before and after one step."""

    before: PredictedRows
    after: PredictedRows


@dataclass(eq=False)
class Stage:
    """The training rows of a split after some steps of a pipeline.

    Attributes:
        split: The split.
        sample: The transformed rows, or `None` before the first step.
        step: The last of those steps, fitted.
        transform: Applies that step to rows to predict. It is `None` if the step leaves them alone.
        predicted: The rows of each predict set, such as "test", that the step has transformed.
        cache: The latest work of `Inputs.once` on these rows.
    """

    split: Split
    sample: Sample | None = None
    step: Any = None
    transform: Callable[[PredictedRows], Any] | None = None
    predicted: dict[str, Recorded[Transformed]] = field(default_factory=dict)
    cache: LatestValue = field(default_factory=LatestValue)

    def target(self) -> Any:
        """Returns the target without copying the features. The caller must not change it."""
        if self.sample is None:
            return self.split.splits.target_of(self.split.train)
        return self.sample.target

    def fresh_sample(self) -> Sample:
        """Returns a copy of the training rows that a step may change."""
        if self.sample is None:
            return self.split.splits.sample_of(self.split.train)
        features, target, weights, row_ids = self.sample
        return Sample(
            private_copy(features), tables.copied(target), tables.copied(weights), row_ids
        )


@dataclass(frozen=True)
class Inputs:
    """What a shortcut is given to fit a step.

    Attributes:
        stage: The training rows that reach the step.
        context: What an ordinary fit needs beside the rows.
        absorbed: The unfitted step before this one, if the shortcut does its work too.
        sizes: The `Shortcut.size` of every candidate that this fit is planned to serve.
        user_sees_models: Whether the user gets the fitted models.
        reused: The shortcut appends the name of any work that it took from another fit.
    """

    stage: Stage
    context: FitContext
    absorbed: Estimator | None = None
    sizes: frozenset[float] = frozenset()
    user_sees_models: bool = False
    reused: list[str] = field(default_factory=list)

    def once[T](self, name: str, key: Hashable, make: Callable[[], T]) -> T:
        """Returns `make()`, cached on the stage. A cache hit adds `name` to `reused`."""
        if self.stage.cache.has(key):
            self.reused.append(name)
        return self.stage.cache.get(key, make)

    def fit(self, estimator: Estimator) -> None:
        """Fits a last step in the ordinary way."""
        fitting.fit_step(estimator, "fit", self.stage.fresh_sample(), self.context)
