"""Intervals from the test rows, which are for the mean true score of the models that were fitted.

A row or group is one unit in all repeats, so repeats add no certainty that is not there.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Design
from evaluable.inference.bootstrap import resampled
from evaluable.inference.samples import Sample, Units
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.results import design, fold_bias
from evaluable.results.folds import Part
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import ResultTable

RESAMPLES = 1000
_TOO_BIASED = "the metric is biased in folds with one row of a class; use fewer folds"
_TOO_FEW = "it needs two rows or groups or more on which the metric can vary"


def refusal(measure: Measure) -> str | None:
    return "biased" if measure.name in ("expected_calibration_error", "max_error") else None


class Population(NamedTuple):
    """The distinct rows of some parts, in order, and the units in which they are drawn."""

    row_ids: NDArray[np.int64]
    units: Units


def population_of(table: ResultTable, parts: Sequence[Part]) -> Population:
    row_ids = np.unique(np.concatenate([part.rows.row_ids for part in parts]))
    return Population(row_ids, Units(len(row_ids), groups=design.groups_at(table, row_ids)))


class MeanOfParts(Sample):
    """One metric's mean over the parts that define it, as a sample of all their units.

    It keeps its resamples, so that a learner is resampled once however many it is compared with.
    """

    def __init__(self, parts: Sequence[Part], measure: Measure, population: Population) -> None:
        of_rows, row_ids = population.units.of_rows, population.row_ids
        units_by_part = [of_rows[row_ids.searchsorted(part.rows.row_ids)] for part in parts]
        samples = []
        for part, units in zip(parts, units_by_part, strict=True):
            classes, positive, given = part.rows.scoring_arguments()
            samples.append(Sample([measure], part.rows.truth, given, units, classes, positive))
        self._samples, self._shares = samples, np.array([part.share for part in parts])
        self._resamples: Floats | None = None
        self._units = [np.unique(each) for each in units_by_part]
        self.ranges = samples[0].ranges
        self.estimates = self._mean(np.array([each.estimates for each in samples]))
        self.reasons = samples[0].reasons if np.isnan(self.estimates[0]) else {}

    def _mean(self, values: Floats) -> Floats:
        """Along the first axis. The share of a part that is undefined goes to the others."""
        shares = np.where(np.isnan(values.T), 0, self._shares).T
        with np.errstate(invalid="ignore"):
            shares = shares / shares.sum(axis=0) * self._shares.sum()
            return np.asarray((np.where(shares > 0, values, 0) * shares).sum(axis=0))

    def replicates(self, design: Design) -> Floats:
        """Every call must pass the same design."""
        if self._resamples is None:
            found = self._mean(np.array([each.replicates(design) for each in self._samples]))
            if len(self._samples) > 1 and np.isfinite(found).any():
                # Averaging shrinks the spread of the folds' resamples, but not their bias.
                found += self.estimates - found[np.isfinite(found)].mean()
            self._resamples = found
        return self._resamples


def _by_bootstrap(
    samples: list[MeanOfParts], units: Units, count: int, confidence: float, seed: int
) -> Interval:
    """Of one sample, or of the difference of two."""
    columns, reasons = resampled(
        [""], list(samples), units, n_resamples=count, confidence=confidence, seed=seed
    )
    estimate, lower, upper, p_value = (
        float(columns[name][0]) if name in columns else math.nan for name in Interval._fields[:4]
    )
    return Interval(
        estimate, lower, upper, p_value, "bootstrap", next(iter(reasons.values()), None)
    )


def _also_around(found: Interval, centre: float, limits: tuple[float, float]) -> Interval:
    """Stretches an interval to reach as far from another centre as it does from its own."""
    shift = centre - found.estimate
    if math.isclose(centre, found.estimate, rel_tol=1e-12):
        shift = 0
    lower, upper = np.clip([found.lower + min(shift, 0), found.upper + max(shift, 0)], *limits)
    return found._replace(lower=float(lower), upper=float(upper))


def of_estimate(
    table: ResultTable,
    parts: Sequence[Part],
    measure: Measure,
    estimate: float,
    options: Options,
    seed: int,
) -> Interval:
    """Returns the interval of an estimate that is defined, in closed form if there is one."""
    if reason := refusal(measure):
        return refused(estimate, reason)
    population = population_of(table, parts) if parts else None
    if population is None or population.units.count < 2:
        return refused(estimate, _TOO_FEW)
    bias = fold_bias.bias_of(parts, measure, seed) if fold_bias.has_bias(parts, measure) else 0
    if math.isnan(bias):
        return refused(estimate, _TOO_BIASED)
    sample = MeanOfParts(parts, measure, population)
    count = options.n_resamples or RESAMPLES
    found = _by_bootstrap([sample], population.units, count, options.confidence, seed)
    found = _also_around(found, estimate - bias if bias else estimate, measure.range)
    return found._replace(estimate=estimate)


def of_differences(
    table: ResultTable,
    learners: Sequence[Sequence[Part]],
    gaps: Mapping[tuple[int, int], float],
    measure: Measure,
    options: Options,
) -> dict[tuple[int, int], Interval]:
    """Returns the interval of each gap between two learners, whose parts are of the same rows."""
    population = population_of(table, learners[0]) if learners[0] else None
    if population is None or population.units.count < 2:
        return {pair: refused(gap, _TOO_FEW) for pair, gap in gaps.items()}
    compared = {at for pair in gaps for at in pair}
    samples = {at: MeanOfParts(learners[at], measure, population) for at in compared}
    low, high = measure.range
    found = {}
    for (a, b), gap in gaps.items():
        pair = [samples[a], samples[b]]
        count = 2 * RESAMPLES
        interval = _by_bootstrap(pair, population.units, count, options.confidence, table.job.seed)
        interval = _beyond_the_resamples(interval, count, options.confidence)
        found[a, b] = _also_around(interval, gap, (low - high, high - low))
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
