"""A metric with the parts of a batch that it reads."""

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
    """Says which output is compared with which labels, for a model that has several.

    Attributes:
        metric_fn: A name, a measure, a function of `ev.metrics`, or a metric written in Python.
        prediction_key: A key of the model's dict of outputs, or a position in its tuple.
        label_key: A key or column of the labels.
        weight_key: A key or column of the features, which holds the weight of each row.
        query_key: A key or column of the features, which holds the query of each row.
        output: What that prediction is: "response", "prob", "logits" or "score".
        classes: Its classes, in place of the evaluator's.
        positive: Its positive class, in place of the evaluator's.
        layout: What its labels hold, in place of the evaluator's; and so `class_axis`.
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
    """Each metric's spec, and its measure under the key of its result."""

    def spec_of(metric: Any, key: Any = None) -> MetricSpec:
        return metric if isinstance(metric, MetricSpec) else MetricSpec(metric, key)

    if not isinstance(metrics, Mapping):
        is_one = isinstance(metrics, str) or not isinstance(metrics, Iterable)
        specs = [(spec, spec.measure) for spec in map(spec_of, [metrics] if is_one else metrics)]
    else:
        specs = []
        for key, metric in metrics.items():
            # TensorFlow's short form: (name, prediction_key).
            id, prediction_key = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
            if not isinstance(id, str):
                raise TypeError(f"the keys of metrics must be strings, not {key!r}")
            spec = spec_of(metric, prediction_key)
            specs.append((spec, spec.measure.renamed(id)))
    distinct_ids(measure for _, measure in specs)
    return specs
