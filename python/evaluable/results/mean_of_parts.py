"""Presents a metric's mean over folds as one `Sample`, so that it gets the usual intervals.

A unit is what is sampled independently: a row, or a group of rows. The influence of a unit is how
far it moves the score.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Design
from evaluable.inference.influence import Influence
from evaluable.inference.samples import Sample, Units
from evaluable.learners.prediction import scoring_arguments
from evaluable.metrics.closed_form import Family
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.results.folds import Part


class Population(NamedTuple):
    """The sorted, distinct rows of some parts, and the unit that each row belongs to."""

    row_ids: NDArray[np.int64]
    units: Units


class _PartSample(NamedTuple):
    """One part, prepared for computing influences and resamples.

    Attributes:
        units: The unit of each of the part's rows.
        size: The number of distinct units in the part.
    """

    part: Part
    sample: Sample
    units: NDArray[np.uint32]
    size: int

    def lone_unit(self) -> int:
        """Returns the part's only unit, or else the unit of a row of its rarest class."""
        truth = self.part.rows.truth
        if self.size == 1 or truth.ndim > 1:
            return int(self.units[0])
        _, firsts, sizes = np.unique(truth, return_index=True, return_counts=True)
        return int(self.units[firsts[sizes.argmin()]])


def _sample_part(part: Part, measure: Measure, population: Population) -> _PartSample:
    units = population.units.of_rows[population.row_ids.searchsorted(part.rows.row_ids)]
    classes, positive, given = scoring_arguments(part.rows)
    sample = Sample([measure], part.rows.truth, given, units, classes, positive)
    return _PartSample(part, sample, units, int(np.count_nonzero(np.bincount(units))))


class MeanOfParts(Sample):
    """The weighted mean of one metric over some parts.

    It caches its influences and resamples, so that comparing a learner with many others costs no
    more than comparing it with one. Every call must therefore pass the same units, or the same
    design.
    """

    def __init__(self, parts: Sequence[Part], measure: Measure, population: Population) -> None:
        members = [_sample_part(part, measure, population) for part in parts]
        defined = [each for each in members if not np.isnan(each.sample.estimates[0])]
        self._members = defined or members[:1]
        # If the score of a part is undefined, its share goes to the other parts.
        self._total_share = sum(part.share for part in parts)
        shares = np.array([each.part.share for each in self._members])
        self._shares = shares / shares.sum() * self._total_share
        self._influences: list[Influence | None] | None = None
        self._resamples: Floats | None = None
        self.measures = [measure]
        self.ranges = members[0].sample.ranges
        self.estimates = self._shares @ [each.sample.estimates for each in self._members]

    @property
    def reasons(self) -> dict[str, str]:
        return self._members[0].sample.reasons

    def have_closed_forms(self) -> list[bool]:
        return [all(each.sample.have_closed_forms()[0] for each in self._members)]

    def influences(self, units: int | None) -> list[Influence | None]:
        assert units is not None
        if self._influences is None:
            self._influences = [self._influence(units)]
        return self._influences

    def _influence(self, units: int) -> Influence | None:
        """Sums the parts' weighted influences, or returns `None` if a part has none.

        For K equal folds, the variance of the mean is then the sum of their variances over K * K.
        """
        parts = len(self._members)
        values = np.zeros(units)
        influences: list[Influence] = []
        for member, share in zip(self._members, self._shares, strict=True):
            if (influence := member.sample.influences(units)[0]) is None:
                return None
            is_ranked = influence.family == Family.RANKS
            size = min(member.size, influence.rarest) if is_ranked else member.size
            # For rank metrics, the influences of rows already include the correction below.
            if parts == 1 or (is_ranked and size > 1 and not influence.is_grouped):
                values += share * influence.values
            elif size > 1:
                # A fold's rows are centred on its own score, which hides a little of their spread.
                values += share * influence.values * math.sqrt((1 - 1 / units) / (1 - 1 / size))
            else:
                # One group, or one row of a class, has no spread, so use the spread between folds.
                gap = member.sample.estimates[0] - self.estimates[0] / self._total_share
                values[member.lone_unit()] += share * gap * math.sqrt(parts / (parts - 1))
            influences.append(influence._replace(values=values))
        counts = np.array([each.size for each in self._members])
        times_tested = max(counts.sum() / units, 1)
        step = np.average(self._shares * [each.step for each in influences], weights=counts)
        families = {each.family for each in influences}
        return Influence(
            values,
            any(each.is_grouped for each in influences),
            float(step * times_tested),
            sum(each.rarest for each in influences) / times_tested,
            families.pop() if len(families) == 1 else Family.COUNTS,
            float(np.average([each.unevenness for each in influences], weights=counts)),
            float(self._shares @ [each.bias for each in influences]),
        )

    def replicates(self, design: Design) -> Floats:
        if self._resamples is None:
            self._resamples = self._resampled(design)[:, None]
        return self._resamples

    def _resampled(self, design: Design) -> Floats:
        values = np.array([each.sample.replicates(design)[:, 0] for each in self._members])
        if len(values) == 1:
            return np.asarray(values[0] * self._total_share)
        shares = np.where(np.isnan(values), 0, self._shares[:, None])
        if lone := [index for index, each in enumerate(self._members) if each.size == 1]:
            # A part with one group always scores the same, so weight it by how often it is drawn.
            lone_units = [self._members[index].units[0] for index in lone]
            times_drawn = [design.counts(resample)[lone_units] for resample in range(design.count)]
            shares[lone] *= np.array(times_drawn).T
        with np.errstate(invalid="ignore"):
            means = (np.where(shares > 0, values, 0) * shares).sum(axis=0) / shares.sum(axis=0)
        means *= self._total_share
        if (is_finite := np.isfinite(means)).any():
            # Averaging shrinks the spread of the folds' resamples, but not their bias, so recentre.
            means += self.estimates[0] - means[is_finite].mean()
        return np.asarray(means)
