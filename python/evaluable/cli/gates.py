"""Bounds on results, which decide the exit status."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evaluable._checks import one_of
from evaluable.metrics.measure import Measure

_ENDS = ("_lower", "_upper")
# The less of these there is, the better, whatever the metric.
_DOUBTS = ("_error_bound", "_skipped")


class Gate(NamedTuple):
    """A bound on one result. `key` names that, as in `f1_lower` or `f1:threshold=0.3`."""

    key: str
    limit: float
    is_floor: bool

    @property
    def suffix(self) -> str:
        return next((each for each in (*_ENDS, *_DOUBTS) if self.key.endswith(each)), "")

    @property
    def metric(self) -> str:
        return self.key.removesuffix(self.suffix)

    def bound_to(self, measure: Measure, has_intervals: bool) -> "Gate":
        """Returns it with the key of this measure's result.

        Raises:
            ValueError: If it would pass the worse models, or bounds an interval and there is none.
        """
        suffix = "" if self.key == measure.id else self.suffix
        if suffix in _ENDS and not has_intervals:
            raise ValueError("a gate on the end of an interval needs --ci")
        minimize = True if suffix in _DOUBTS else measure.minimize
        if minimize == self.is_floor:
            better, wrong, right = (
                ("lower", "under", "over") if minimize else ("higher", "over", "under")
            )
            raise ValueError(
                f"{better} is better for {self.key}, so --fail-{wrong} would pass the worse "
                f"models; use --fail-{right}"
            )
        return self._replace(key=measure.id + suffix)

    def failure(self, values: Mapping[str, Any]) -> str | None:
        """Returns why it fails, or `None` if it passes."""
        value = values[one_of(self.key, values, "metric")]
        if not isinstance(value, int | float):
            raise ValueError(f"{self.key} is not one number, so it cannot be a gate")
        if value != value:
            return f"{self.key} is undefined"
        if value >= self.limit if self.is_floor else value <= self.limit:
            return None
        return f"{self.key} is {value!r}, {'below' if self.is_floor else 'above'} {self.limit!r}"
