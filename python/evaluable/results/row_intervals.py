"""Intervals from the test rows, which are for the mean true score of the models that were fitted.

A row or group is one unit in all repeats, so repeats add no certainty that is not there.
"""

import math
from collections.abc import Mapping, Sequence

from evaluable.inference.bootstrap import resampled
from evaluable.inference.estimates import by_closed_form
from evaluable.inference.samples import Sample, Units
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.measure import Measure
from evaluable.results import design, fold_bias
from evaluable.results.folds import Part, distinct_rows
from evaluable.results.mean_of_parts import MeanOfParts, Population
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import ResultTable

RESAMPLES = 1000
_RESAMPLES_OF_DIFFERENCES = 2000
_TOO_FEW = "it needs two rows or groups or more on which the metric can vary"


def population_of(table: ResultTable, parts: Sequence[Part]) -> Population | None:
    """Returns the rows of these parts, unless they are too few for any interval."""
    if not parts:
        return None
    row_ids = distinct_rows([part.rows for part in parts])
    units = Units(len(row_ids), groups=design.groups_at(table, row_ids))
    return Population(row_ids, units) if units.count > 1 else None


def _by_closed_form(samples: list[Sample], units: Units, confidence: float) -> Interval | None:
    """Of one sample, or of the difference of two."""
    if not all(each.have_closed_forms()[0] for each in samples):
        return None
    (found,) = by_closed_form(samples, units.count, confidence).values()
    return Interval(*found[:4], closed_form.METHOD, found.reason)


def _by_bootstrap(
    samples: list[Sample], units: Units, confidence: float, count: int, seed: int
) -> Interval:
    """Of one sample, or of the difference of two."""
    id = samples[0].measures[0].id
    columns, reasons = resampled(
        [id], samples, units, n_resamples=count, confidence=confidence, seed=seed
    )
    estimate, lower, upper, p_value = (
        float(columns[name][0]) if name in columns else math.nan for name in Interval._fields[:4]
    )
    return Interval(estimate, lower, upper, p_value, intervals.METHOD, reasons.get(id))


def of_estimate(
    table: ResultTable,
    parts: Sequence[Part],
    measure: Measure,
    estimate: float,
    options: Options,
    seed: int,
) -> Interval:
    """Returns the interval of an estimate that is defined, in closed form if there is one."""
    if reason := intervals.refusal(measure):
        return refused(estimate, reason)
    if (population := population_of(table, parts)) is None:
        return refused(estimate, _TOO_FEW)
    samples: list[Sample] = [MeanOfParts(parts, measure, population)]
    units, confidence, found = population.units, options.confidence, None
    if options.n_resamples is None:
        found = _by_closed_form(samples, units, confidence)
    if found is None:
        found = _by_bootstrap(samples, units, confidence, options.n_resamples or RESAMPLES, seed)
    # The parts may pool folds that the estimate averages, and so have another centre.
    found = found.stretched(estimate, measure.range)._replace(estimate=estimate)
    return fold_bias.allowed_for(found, parts, measure, seed)


def of_differences(
    table: ResultTable,
    learners: Sequence[Sequence[Part]],
    gaps: Mapping[tuple[int, int], float],
    measure: Measure,
    confidence: float,
) -> dict[tuple[int, int], Interval]:
    """Returns the interval of each gap between two learners, whose parts are of the same rows."""
    if (population := population_of(table, learners[0])) is None:
        return {pair: refused(gap, _TOO_FEW) for pair, gap in gaps.items()}
    compared = {at for pair in gaps for at in pair}
    samples = {at: MeanOfParts(learners[at], measure, population) for at in compared}
    units, (low, high) = population.units, measure.range
    found = {}
    for (a, b), gap in gaps.items():
        pair: list[Sample] = [samples[a], samples[b]]
        interval = _by_closed_form(pair, units, confidence)
        if interval is None:
            count = _RESAMPLES_OF_DIFFERENCES
            interval = _by_bootstrap(pair, units, confidence, count, table.job.seed)
            interval = _beyond_the_resamples(interval, count, confidence)
        found[a, b] = interval.stretched(gap, (low - high, high - low))
    return found


def _beyond_the_resamples(found: Interval, count: int, confidence: float) -> Interval:
    """Where no resample reaches zero, takes the p-value from the tail of a normal distribution.

    The smallest that the resamples can give would not stay small once adjusted for many pairs.
    """
    from scipy.special import ndtr, ndtri

    near_end = found.lower if found.estimate > 0 else found.upper
    error = abs(found.estimate - near_end) / ndtri((1 + confidence) / 2)
    if not (found.p_value < 3 / count and error > 0):
        return found
    tail = float(ndtr(-abs(found.estimate) / error))
    return found._replace(p_value=min(found.p_value, 2 * tail))
