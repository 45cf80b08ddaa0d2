"""`Scorer`: a measure in the form that scikit-learn's `scoring=` takes."""

from typing import Any, Protocol

import numpy as np

from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.libraries.scikit_learn.scorers import BaseScorer, LabelMetric
from evaluable.models.fitted import FittedModel


class Scorable(Protocol):
    """The part of `Measure` that a scorer needs. This package cannot import `Measure` itself."""

    id: str

    @property
    def minimize(self) -> bool | None: ...

    @property
    def prediction_kind(self) -> str: ...

    @property
    def reads_values(self) -> bool: ...

    @property
    def takes_weights(self) -> bool: ...

    def value_of(
        self, y_true: Any, outputs: dict[str, Any], weights: Any, classes: Any, positive: Any
    ) -> Any: ...


class Scorer(BaseScorer):
    """A scorer, called as `scorer(estimator, X, y)`. Higher is better, so a loss is negated."""

    def __init__(self, measure: Scorable, positive: Any) -> None:
        if measure.minimize is None:
            raise ValueError(
                f"a scorer must know which way is better, and {measure.id} does not say; for a "
                "metric written in Python, pass minimize=True or minimize=False to msr"
            )
        self.measure = measure
        self.positive = positive

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        measure = self.measure
        model = FittedModel.of(estimator)
        truth = as_column(y, "y")
        has_one_target = np.ndim(y) == 1 or np.shape(y)[1] == 1
        classes = None if measure.reads_values or not has_one_target else model.classes_with(truth)
        columns = None if classes is None else np.array(classes)
        outputs = model.outputs(tables.copied(X), {measure.prediction_kind}, columns)
        value = measure.value_of(truth, outputs, sample_weight, classes, self.positive)
        return float(value) * (-1 if measure.minimize else 1)

    def takes_weights(self) -> bool:
        return self.measure.takes_weights

    def with_positive(self, positive: Any) -> "Scorer":
        if self.measure.reads_values:
            return self
        return Scorer(self.measure, positive if self.positive is None else self.positive)

    def label_metric(self) -> LabelMetric:
        sign = -1 if self.measure.minimize else 1
        return LabelMetric(self._of_labels, sign, {"pos_label": self.positive})

    def _of_labels(
        self, y_true: Any, y_pred: Any, pos_label: Any = None, sample_weight: Any = None
    ) -> float:
        outputs = {"response": y_pred}
        return float(self.measure.value_of(y_true, outputs, sample_weight, None, pos_label))

    def __repr__(self) -> str:
        positive = "" if self.positive is None else f"positive={self.positive!r}"
        return f"{self.measure!r}.scorer({positive})"
