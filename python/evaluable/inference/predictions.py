"""The predictions of one model, or of two on the same rows, as `ci` and `bootstrap` take them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evaluable._checks import listed_classes, one_of
from evaluable.data import roles
from evaluable.data.columns import as_column
from evaluable.data.layout import KINDS
from evaluable.inference.samples import Sample, Units, read_units
from evaluable.metrics.measure import Measure


@dataclass(frozen=True)
class Predictions:
    """The data that `bootstrap` and `ci` were given. Most fields are their arguments.

    Attributes:
        models: The model's predictions by kind, followed by the baseline's if there is one.
        reading: The arguments `ignore`, `layout` and `class_axis`.
    """

    truth: Any
    models: list[dict[str, Any]]
    weights: Any
    query: Any
    group: Any
    stratify: Any
    classes: Any
    positive: Any
    reading: dict[str, Any]

    @classmethod
    def read(
        cls, y_true: Any, given: tuple[Any, ...], baseline: Any, weights: Any, **rest: Any
    ) -> "Predictions":
        """Reads the arguments. `given` has the predictions of each of `KINDS`, or `None`."""
        models = [{k: values for k, values in zip(KINDS, given, strict=True) if values is not None}]
        if isinstance(baseline, Mapping):
            models.append({one_of(k, KINDS, "kind of prediction"): v for k, v in baseline.items()})
        elif baseline is not None:
            if len(models[0]) != 1:
                raise ValueError(
                    "say what the baseline is with a dict, such as baseline={'prob': ...}"
                )
            models.append(dict.fromkeys(models[0], baseline))
        if not (weights is None or np.isscalar(weights)):
            weights = as_column(weights, "sample_weight")
        rest["classes"] = listed_classes(rest["classes"])
        return cls(as_column(y_true, "y_true"), models, weights, **rest)

    @property
    def is_stratified(self) -> bool:
        return self.stratify is not False and self.stratify is not None

    @property
    def are_independent(self) -> bool:
        """Whether each row has one true value and belongs to no group or query."""
        has_one_axis = not isinstance(self.truth, np.ndarray) or self.truth.ndim == 1
        return has_one_axis and self.query is None and self.group is None

    def units(self) -> Units:
        """Returns the rows or groups that a resample draws."""
        return read_units(self.truth, self.weights, self.query, self.group, self.stratify)

    def samples(self, measures: list[Measure], units: Units | None) -> list[Sample]:
        """Returns a sample for each model."""
        shared = {"sample_weight": self.weights, "query": self.query}
        stated = self.classes, self.positive, self.reading
        of_rows = None if units is None else units.of_rows
        return [
            Sample(measures, self.truth, each | shared, of_rows, *stated) for each in self.models
        ]

    def settled(self, measures: list[Measure]) -> "Predictions":
        """Returns a copy whose classes and layout are fixed by all rows, ready to be sliced."""
        whole = self.samples(measures, self.units())[0]

        def keys(given: Any, name: str) -> Any:
            return None if given is None else roles.read_keys(given, name)

        is_column = self.is_stratified and self.stratify is not True
        return replace(
            self.with_classes_of(whole),
            models=[{k: as_column(v, k) for k, v in each.items()} for each in self.models],
            query=keys(self.query, "query"),
            group=keys(self.group, "group"),
            stratify=keys(self.stratify, "stratify") if is_column else self.stratify,
        )

    def with_classes_of(self, whole: Sample) -> "Predictions":
        """Returns a copy with the classes and the layout that a sample of all its rows found."""
        layout, class_axis = whole.native.layout
        reading = self.reading | {"layout": layout, "class_axis": class_axis}
        return replace(self, classes=self.classes or whole.native.classes or None, reading=reading)

    def take(self, rows: Any) -> "Predictions":
        """Returns a subset of the rows. Call `settled` first."""

        def taken(column: Any) -> Any:
            return column if column is None or np.isscalar(column) else column[rows]

        columns = ("truth", "weights", "query", "group", "stratify")
        models = [{kind: values[rows] for kind, values in each.items()} for each in self.models]
        return replace(self, models=models, **{it: taken(getattr(self, it)) for it in columns})
