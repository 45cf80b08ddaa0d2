"""The options of a confidence interval, and the record that holds one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evaluable._checks import checked_confidence, one_of, whole_number
from evaluable.metrics.intervals import Doubt

NO_METHOD = "none"


@dataclass
class Options:
    """The checked arguments of `ResampleResult.ci`, which describes them."""

    confidence: float = 0.95
    variance: str = "all-pairs"
    bias: bool = True
    n_resamples: int | None = None

    def __post_init__(self) -> None:
        self.confidence = checked_confidence(self.confidence)
        one_of(self.variance, ("all-pairs", "within-fold"), "variance")
        if self.n_resamples is not None:
            self.n_resamples = whole_number(self.n_resamples, "n_resamples", 1, 1_000_000)


class Interval(NamedTuple):
    """An estimate with its confidence interval.

    Attributes:
        p_value: For the hypothesis that the true value is zero.
        reason: Why the estimate is undefined, or as a `Doubt`, why the bounds are missing or
            unsure.
    """

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str
    reason: str | None

    def stretched(self, centre: float, limits: tuple[float, float]) -> "Interval":
        """Returns the interval widened to cover what it would if it were moved to `centre`."""
        is_same = math.isclose(centre, self.estimate, rel_tol=1e-12)
        shift = 0 if is_same else centre - self.estimate
        lower, upper = np.clip([self.lower + min(shift, 0), self.upper + max(shift, 0)], *limits)
        return self._replace(lower=float(lower), upper=float(upper))


def refused(estimate: float, reason: str | None) -> Interval:
    """Returns an estimate without bounds. If the estimate is NaN, `reason` explains that instead."""
    if reason is not None and not math.isnan(estimate):
        reason = Doubt(reason)
    return Interval(estimate, math.nan, math.nan, math.nan, NO_METHOD, reason)


def reworded(reason: str, text: str) -> str:
    """Returns `text` with the type of `reason`, so that a `Doubt` remains a `Doubt`."""
    return type(reason)(text)
