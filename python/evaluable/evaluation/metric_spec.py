"""Pairs a metric with the parts of a batch that it reads."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from evaluable._checks import listed_classes, one_of
from evaluable.data.layout import KINDS, LayoutName
from evaluable.metrics.measure import (
    Measure,
    Metric,
    PythonMeasure,
    as_measures,
    distinct_ids,
)


@dataclass
class MetricSpec:
    """Says which output a metric compares with which labels, for a model that has several.

    Attributes:
        metric_fn: A name, a measure, a function of `ev.metrics`, or a metric written in Python.
        prediction_key: A key of the model's dict of outputs, or a position in its tuple.
        label_key: A key or column of the labels.
        weight_key: The key or column of the features that holds the weight of each row.
        query_key: The key or column of the features that holds the query of each row.
        output: What the prediction is: "response", "prob", "logits" or "score".
        classes: The classes of this output, in place of the evaluator's.
        positive: The positive class of this output, in place of the evaluator's.
        layout: What the labels hold, in place of the evaluator's `layout`.
        class_axis: The axis that runs over the classes, in place of the evaluator's.

    Raises:
        ValueError: If the metric or `output` is unknown, or if a key is given for labels or
            weights that a Python metric does not take.

    Example:
        >>> import evaluable as ev
        >>> import numpy as np
        >>> def model(size):
        ...     return {"price": 2 * size, "weight": size + 1}
        >>> labels = {"paid": np.array([2.0, 5.0]), "weighed": np.array([2.0, 3.0])}
        >>> metrics = {
        ...     "price_error": ev.MetricSpec("mae", prediction_key="price", label_key="paid"),
        ...     "weight_error": ev.MetricSpec("mae", prediction_key="weight", label_key="weighed"),
        ... }
        >>> ev.Evaluator(model).evaluate(np.array([1.0, 2.0]), labels, metrics=metrics)
        {'price_error': 0.5, 'weight_error': 0.0, 'global_step': 0}
    """

    metric_fn: Metric
    prediction_key: Any = None
    label_key: Any = None
    weight_key: Any = None
    _: KW_ONLY
    query_key: Any = None
    output: str | None = None
    classes: Iterable[Any] | None = None
    positive: Any = None
    layout: LayoutName | None = None
    class_axis: int | None = None
    measure: Measure = field(init=False, repr=False)

    def __post_init__(self) -> None:
        (self.measure,) = as_measures([self.metric_fn])
        self.classes = listed_classes(self.classes)
        if self.output is not None:
            one_of(self.output, KINDS, "output")
        if isinstance(self.measure, PythonMeasure):
            if self.label_key is not None and not self.measure.signature.takes_labels:
                raise ValueError(f"label_key is set, but {self.measure.name} takes no labels")
            if self.weight_key is not None and not self.measure.signature.weights:
                raise ValueError(f"weight_key is set, but {self.measure.name} takes no weights")


Specs = list[tuple[MetricSpec, Measure]]


def as_specs(metrics: Any) -> Specs:
    """Returns a `(spec, measure)` pair for each metric. The measure's id is its result's key."""

    def spec_of(metric: Any, prediction_key: Any = None) -> MetricSpec:
        return metric if isinstance(metric, MetricSpec) else MetricSpec(metric, prediction_key)

    specs: Specs = []
    if isinstance(metrics, Mapping):
        for key, metric in metrics.items():
            # TensorFlow also takes `(name, prediction_key)` as a key.
            name, prediction_key = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
            if not isinstance(name, str):
                raise TypeError(f"the keys of metrics must be strings, not {key!r}")
            spec = spec_of(metric, prediction_key)
            specs.append((spec, spec.measure.renamed(name)))
    else:
        is_single = isinstance(metrics, str) or not isinstance(metrics, Iterable)
        for metric in [metrics] if is_single else metrics:
            spec = spec_of(metric)
            specs.append((spec, spec.measure))
    distinct_ids(measure for _, measure in specs)
    return specs
