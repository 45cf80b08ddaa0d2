"""Confidence intervals from the test rows. They cover the mean true score of the fitted models.

A row or group counts as one unit however many repeats test it, so repeats do not narrow the
interval unduly.
"""

import math
from collections.abc import Mapping, Sequence

from evaluable.inference.bootstrap import resampled
from evaluable.inference.estimates import by_closed_form
from evaluable.inference.samples import Sample, Units
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.measure import Measure
from evaluable.results import fold_bias, split_structure
from evaluable.results.folds import Part, distinct_rows
from evaluable.results.mean_of_parts import MeanOfParts, Population
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import ResultTable

RESAMPLES = 1000
_RESAMPLES_OF_DIFFERENCES = 2000
_TOO_FEW = "it needs two rows or groups or more on which the metric can vary"


def population_of(table: ResultTable, parts: Sequence[Part]) -> Population | None:
    """Returns the rows of these parts, or `None` if they are too few for any interval."""
    if not parts:
        return None
    row_ids = distinct_rows([part.rows for part in parts])
    units = Units(len(row_ids), groups=split_structure.groups_at(table, row_ids))
    return Population(row_ids, units) if units.count > 1 else None


def _by_closed_form(samples: list[Sample], units: Units, confidence: float) -> Interval | None:
    """Returns the interval of one sample or of the difference of two, if it has a closed form."""
    if not all(each.have_closed_forms()[0] for each in samples):
        return None
    (found,) = by_closed_form(samples, units.count, confidence).values()
    return Interval(*found[:4], closed_form.METHOD, found.reason)


def _by_bootstrap(
    samples: list[Sample], units: Units, confidence: float, count: int, seed: int
) -> Interval:
    """Returns the bootstrap interval of one sample, or of the difference of two."""
    id = samples[0].measures[0].id
    columns, reasons = resampled(
        [id], samples, units, n_resamples=count, confidence=confidence, seed=seed
    )
    estimate, lower, upper = (float(columns[name][0]) for name in ("estimate", "lower", "upper"))
    p_value = float(columns["p_value"][0]) if "p_value" in columns else math.nan
    return Interval(estimate, lower, upper, p_value, intervals.METHOD, reasons.get(id))


def of_estimate(
    table: ResultTable,
    parts: Sequence[Part],
    measure: Measure,
    estimate: float,
    options: Options,
    seed: int,
) -> Interval:
    """Returns the interval of a defined estimate: in closed form, or else by the bootstrap."""
    if reason := intervals.refusal(measure):
        return refused(estimate, reason)
    if (population := population_of(table, parts)) is None:
        return refused(estimate, _TOO_FEW)
    samples: list[Sample] = [MeanOfParts(parts, measure, population)]
    units = population.units
    confidence = options.confidence
    found = None
    if options.n_resamples is None:
        found = _by_closed_form(samples, units, confidence)
    if found is None:
        found = _by_bootstrap(samples, units, confidence, options.n_resamples or RESAMPLES, seed)
    # The parts may pool folds that the estimate averages, and so have another centre.
    found = found.stretched(estimate, measure.range)._replace(estimate=estimate)
    return fold_bias.widen_for_bias(found, parts, measure, seed)


def of_differences(
    table: ResultTable,
    learners: Sequence[Sequence[Part]],
    gaps: Mapping[tuple[int, int], float],
    measure: Measure,
    confidence: float,
) -> dict[tuple[int, int], Interval]:
    """Returns the interval of each difference between two learners.

    Args:
        table: The table of any of the learners. All were tested on the same rows.
        learners: The parts of each learner.
        gaps: The difference in score for each pair of positions in `learners`.
        measure: The metric.
        confidence: The confidence level.
    """
    if (population := population_of(table, learners[0])) is None:
        return {pair: refused(gap, _TOO_FEW) for pair, gap in gaps.items()}
    compared = {index for pair in gaps for index in pair}
    samples = {index: MeanOfParts(learners[index], measure, population) for index in compared}
    units = population.units
    low, high = measure.range
    found = {}
    for (a, b), gap in gaps.items():
        pair: list[Sample] = [samples[a], samples[b]]
        interval = _by_closed_form(pair, units, confidence)
        if interval is None:
            count = _RESAMPLES_OF_DIFFERENCES
            interval = _by_bootstrap(pair, units, confidence, count, table.job.seed)
            interval = _with_normal_tail(interval, count, confidence)
        found[a, b] = interval.stretched(gap, (low - high, high - low))
    return found


def _with_normal_tail(found: Interval, count: int, confidence: float) -> Interval:
    """Takes the p-value from a normal distribution's tail if no resample reaches zero.

    The smallest p-value that the resamples can give would not stay small once it is adjusted for
    many pairs.
    """
    from scipy.special import ndtr, ndtri

    nearer_bound = found.lower if found.estimate > 0 else found.upper
    error = abs(found.estimate - nearer_bound) / ndtri((1 + confidence) / 2)
    if not (found.p_value < 3 / count and error > 0):
        return found
    tail = float(ndtr(-abs(found.estimate) / error))
    return found._replace(p_value=min(found.p_value, 2 * tail))
