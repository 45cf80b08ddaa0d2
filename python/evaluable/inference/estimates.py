"""The closed-form intervals of rows in memory, from the influence of each row or group."""

import math
from typing import NamedTuple

from evaluable.inference.influence import paired, spread_of
from evaluable.inference.samples import Sample
from evaluable.metrics import closed_form, intervals


class Interval(NamedTuple):
    """Of a value, or of a difference with its p-value. `reason` says what is missing and why."""

    estimate: float
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan
    reason: str | None = None


def by_closed_form(
    samples: list[Sample], units: int | None, confidence: float
) -> dict[str, Interval]:
    """Returns those of the metrics that have one. Of two samples, they are of the difference."""
    influences, found = [sample.influences(units) for sample in samples], {}
    have_forms = [sample.have_closed_forms() for sample in samples]
    for at, measure in enumerate(samples[0].measures):
        if not all(own[at] for own in have_forms):
            continue
        estimate = float(samples[0].estimates[at] - sum(it.estimates[at] for it in samples[1:]))
        own = [influence for each in influences if (influence := each[at])]
        if len(own) < len(samples):
            reasons = [each.reasons[measure.id] for each in samples if measure.id in each.reasons]
            reason = reasons[0] if reasons else intervals.Doubt("the value is not finite")
            found[measure.id] = Interval(estimate, reason=reason)
            continue
        p_value = math.nan
        if len(own) == 1:
            ends = closed_form.interval(estimate, spread_of(own[0]), measure.range, confidence)
        else:
            spread = spread_of(paired(*own))
            ends, (p_value,) = closed_form.difference(estimate, spread, measure.range, confidence)
        why = intervals.reasons_of({measure.id: ends}).get(measure.id)
        lower, upper = float(ends.lower[0]), float(ends.upper[0])
        found[measure.id] = Interval(estimate, lower, upper, float(p_value), why)
    return found
