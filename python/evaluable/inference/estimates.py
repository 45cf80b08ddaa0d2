"""The closed-form intervals of rows in memory, from the influence of each row or group."""

import math
from typing import NamedTuple

from evaluable.inference.influence import paired, spread_of
from evaluable.inference.samples import Sample
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.intervals import Floats


class Interval(NamedTuple):
    """The confidence interval of a value, or of a difference with its p-value.

    Attributes:
        reason: Why the value or its interval is undefined or in doubt, if it is.
    """

    estimate: float
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan
    reason: str | None = None


def value_or_difference(values: list[Floats]) -> Floats:
    """Returns one model's values, or the first model's minus the second's."""
    return values[0] if len(values) == 1 else values[0] - values[1]


def by_closed_form(
    samples: list[Sample], units: int | None, confidence: float
) -> dict[str, Interval]:
    """Returns the interval of each metric that has a closed form, by id.

    For two samples, the intervals are of the difference. `units` is the number of rows or groups,
    or `None` if each row is independent.
    """
    found = {}
    influences = [sample.influences(units) for sample in samples]
    have_forms = [sample.have_closed_forms() for sample in samples]
    for at, measure in enumerate(samples[0].measures):
        if not all(own[at] for own in have_forms):
            continue
        estimate = float(samples[0].estimates[at])
        if len(samples) == 2:
            estimate -= float(samples[1].estimates[at])
        own = [influence for each in influences if (influence := each[at])]
        if len(own) < len(samples):
            reasons = [each.reasons[measure.id] for each in samples if measure.id in each.reasons]
            reason = reasons[0] if reasons else intervals.Doubt("the value is not finite")
            found[measure.id] = Interval(estimate, reason=reason)
            continue
        p_value = math.nan
        if len(own) == 1:
            bounds = closed_form.interval(estimate, spread_of(own[0]), measure.range, confidence)
        else:
            spread = spread_of(paired(*own))
            bounds, (p_value,) = closed_form.difference(estimate, spread, measure.range, confidence)
        why = intervals.reasons_of({measure.id: bounds}).get(measure.id)
        lower, upper = float(bounds.lower[0]), float(bounds.upper[0])
        found[measure.id] = Interval(estimate, lower, upper, float(p_value), why)
    return found
