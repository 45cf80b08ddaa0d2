"""The rows of one split as they leave the first steps of a pipeline."""

import copy
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from evaluable.data import tables
from evaluable.data.columns import library_of
from evaluable.data.roles import Rows
from evaluable.libraries.base import Estimator, Sample
from evaluable.models import fitting
from evaluable.models.fitting import FitContext
from evaluable.sharing.splits import Split


def fresh(features: Any) -> Any:
    """Returns a copy that a step may change, whatever an earlier step has made of the rows."""
    twin = tables.copied(features)
    is_shared = twin is features and library_of(features) != "pyarrow"
    return copy.deepcopy(features) if is_shared else twin


@dataclass(eq=False)
class PredictedRows:
    """Rows to predict, as a stage gives them. Nothing may change `features`."""

    row_ids: Rows
    read: Callable[[], Any]
    _features: Any = None
    _kept: tuple[Hashable, Any] = (None, None)

    @property
    def features(self) -> Any:
        if self._features is None:
            self._features = self.read()
        return self._features

    def once[T](self, asker: object, make: Callable[[], T]) -> T:
        """Returns what `make` does, which is kept until another asks."""
        if self._kept[0] != asker:
            self._kept = asker, make()
        return self._kept[1]  # type: ignore[no-any-return]


@dataclass(eq=False)
class Stage:
    """The training rows after some steps.

    Attributes:
        sample: Those rows, or `None` before any step.
        step: The last of the steps, fitted.
        transform: Takes rows to predict through that step.
        predicted: For each predict set that has come through, the `Done` of its rows.
        kept: The key and the value of the latest `Inputs.once`.
    """

    split: Split
    sample: Sample | None = None
    step: Any = None
    transform: Callable[[PredictedRows], Any] | None = None
    predicted: dict[str, Any] = field(default_factory=dict)
    kept: tuple[Hashable, Any] = (None, None)

    def target(self) -> Any:
        """Returns the target of the rows, to be read only, without copying their features."""
        if self.sample is None:
            return self.split.splits.target_of(self.split.train)
        return self.sample.target

    def fresh_sample(self) -> Sample:
        if self.sample is None:
            return self.split.splits.sample_of(self.split.train)
        features, target, weights, row_ids = self.sample
        return Sample(fresh(features), tables.copied(target), tables.copied(weights), row_ids)


@dataclass(frozen=True)
class Inputs:
    """What a shortcut is given.

    Attributes:
        stage: The rows that reach its step.
        absorbed: The unfitted step before it, if it does the work of that too.
        sizes: Those of all candidates that it is planned to serve.
        is_seen: Whether the user gets the fitted models.
        reused: The shortcut adds the name of any work that it took from another fit.
    """

    stage: Stage
    context: FitContext
    absorbed: Estimator | None = None
    sizes: frozenset[float] = frozenset()
    is_seen: bool = False
    reused: list[str] = field(default_factory=list)

    def once[T](self, name: str, key: Hashable, make: Callable[[], T]) -> T:
        """Returns work of this name and key that the fits of a stage share, made if need be."""
        if self.stage.kept[0] == key:
            self.reused.append(name)
        else:
            self.stage.kept = None, None  # Its memory is free before the next is made.
            self.stage.kept = key, make()
        return self.stage.kept[1]  # type: ignore[no-any-return]

    def fit(self, estimator: Estimator) -> None:
        """Fits a last step in the ordinary way."""
        fitting.fit_step(estimator, "fit", self.stage.fresh_sample(), self.context)
