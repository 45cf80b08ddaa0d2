"""What is asked of an interval of a result, and what comes back."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from evaluable._checks import checked_confidence, one_of, whole_number
from evaluable.metrics.intervals import Doubt

NO_METHOD = "none"


@dataclass
class Options:
    """See `ResampleResult.ci`."""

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
    """`p_value` tests whether the true value is zero. `reason` says why any of it is undefined."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str
    reason: str | None


def refused(estimate: float, reason: str | None) -> Interval:
    """Returns an estimate with no interval. `reason` is about the estimate if that is NaN."""
    if reason is not None and not math.isnan(estimate):
        reason = Doubt(reason)
    return Interval(estimate, math.nan, math.nan, math.nan, NO_METHOD, reason)
