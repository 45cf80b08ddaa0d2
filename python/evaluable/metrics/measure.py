"""A metric with its parameters, and the forms in which callers list metrics."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from evaluable import _core


class Measure:
    """A metric with its parameters set. Make one with `msr`."""

    __slots__ = ("_native",)

    def __init__(self, key: str, parameters: dict[str, Any], id: str | None = None) -> None:
        self._native = _core.Measure(key, parameters, id)

    @property
    def id(self) -> str:
        """The key of its result."""
        return self._native.id

    @property
    def name(self) -> str:
        """The metric's main name."""
        return self._native.name

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that differ from their defaults."""
        return self._native.parameters

    @property
    def range(self) -> tuple[float, float]:
        """Its lowest and highest possible value."""
        low, high = self._native.declaration["range"]
        return low, high

    @property
    def minimize(self) -> bool | None:
        """Whether lower is better, or `None` if neither way is."""
        return {"lower": True, "higher": False}.get(self._native.declaration["direction"])

    def _renamed(self, id: str) -> "Measure":
        return Measure(self.name, self.params, id)

    def _reads(self) -> str:
        """The kind of prediction that it would rather have."""
        if "threshold" in self.params:
            return "prob"
        inputs = self._native.declaration["inputs"]
        return {"probabilities": "prob", "scores": "score"}.get(inputs, "response")

    def __reduce__(self) -> tuple[Any, ...]:
        return Measure, (self.name, self.params, self.id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        named = {**self.params, "id": self.id} if self.id != self.name else self.params
        return f"msr({', '.join([repr(self.name), *(f'{k}={v!r}' for k, v in named.items())])})"


Metric: TypeAlias = str | Measure
Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric]


def msr(key: str, *, id: str | None = None, **params: Any) -> Measure:
    """The metric `key` with these parameters. Its result is keyed by `id`, or else by `key`."""
    return Measure(key, params, id)


def _as_measure(metric: Metric) -> Measure:
    if isinstance(metric, Measure):
        return metric
    if isinstance(metric, str):
        return Measure(metric, {})
    raise TypeError(f"a metric must be a name or come from msr(), not {metric!r}")


def as_measures(metrics: Metrics) -> list[Measure]:
    """One metric, a list of them, or a dict whose keys name their results."""
    if isinstance(metrics, Mapping):
        return [_as_measure(metric)._renamed(key) for key, metric in metrics.items()]
    if isinstance(metrics, Iterable) and not isinstance(metrics, str):
        return [_as_measure(metric) for metric in metrics]
    return [_as_measure(metrics)]
