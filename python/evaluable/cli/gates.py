"""Gates: the limits that --fail-under and --fail-over set, which decide the exit status."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from evaluable._checks import one_of
from evaluable.metrics.measure import Measure

_INTERVAL_SUFFIXES = ("_lower", "_upper")
# Lower is better for these results, whatever the metric.
_UNCERTAINTY_SUFFIXES = ("_error_bound", "_skipped")


class Gate(NamedTuple):
    """A limit on one result.

    Attributes:
        key: The result's name, such as `f1`, `f1_lower` or `f1:threshold=0.3`.
        limit: The worst value that passes.
        is_floor: True for --fail-under, and false for --fail-over.
    """

    key: str
    limit: float
    is_floor: bool

    @property
    def suffix(self) -> str:
        """The end of the key that follows the metric, such as `_lower`, or empty."""
        suffixes = _INTERVAL_SUFFIXES + _UNCERTAINTY_SUFFIXES
        return next((each for each in suffixes if self.key.endswith(each)), "")

    @property
    def metric(self) -> str:
        return self.key.removesuffix(self.suffix)

    def resolved(self, measure: Measure, has_intervals: bool) -> Gate:
        """Returns a copy whose key is that of the measure's result.

        Raises:
            ValueError: If the gate would pass the worse models, or needs an interval that is not
                computed.
        """
        suffix = "" if self.key == measure.id else self.suffix
        if suffix in _INTERVAL_SUFFIXES and not has_intervals:
            raise ValueError(
                f"{self.key} is a bound of an interval, so `evaluable score` needs --ci"
            )
        minimize = True if suffix in _UNCERTAINTY_SUFFIXES else measure.minimize
        if minimize == self.is_floor:
            better = "lower" if minimize else "higher"
            wrong, right = ("under", "over") if minimize else ("over", "under")
            raise ValueError(
                f"{better} is better for {self.key}, so --fail-{wrong} would pass the worse "
                f"models; use --fail-{right}"
            )
        return self._replace(key=measure.id + suffix)

    def failure(self, values: Mapping[str, Any]) -> str | None:
        """Returns the reason why the gate fails on these results, or `None` if it passes."""
        value = values[one_of(self.key, values, "metric")]
        if not isinstance(value, int | float):
            raise ValueError(f"{self.key} is not one number, so it cannot be a gate")
        if math.isnan(value):
            return f"{self.key} is undefined"
        passes = value >= self.limit if self.is_floor else value <= self.limit
        if passes:
            return None
        return f"{self.key} is {value!r}, {'below' if self.is_floor else 'above'} {self.limit!r}"
