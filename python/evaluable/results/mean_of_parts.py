"""A metric's mean over folds, as one sample whose rows have influences and can be resampled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Design
from evaluable.inference.influence import Influence
from evaluable.inference.samples import Sample, Units
from evaluable.metrics.closed_form import Family
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.results.folds import Part


class Population(NamedTuple):
    """The distinct rows of some parts, in order, and the units in which they are drawn."""

    row_ids: NDArray[np.int64]
    units: Units


class _Member(NamedTuple):
    """One part, with the unit of each of its rows and the number of distinct ones as its size."""

    part: Part
    sample: Sample
    units: NDArray[np.uint32]
    size: int

    def lone_unit(self) -> int:
        """The unit of a row of its rarest class."""
        truth = self.part.rows.truth
        if self.size == 1 or truth.ndim > 1:
            return int(self.units[0])
        _, firsts, sizes = np.unique(truth, return_index=True, return_counts=True)
        return int(self.units[firsts[sizes.argmin()]])


def _member(part: Part, measure: Measure, population: Population) -> _Member:
    units = population.units.of_rows[population.row_ids.searchsorted(part.rows.row_ids)]
    classes, positive, given = part.rows.scoring_arguments()
    sample = Sample([measure], part.rows.truth, given, units, classes, positive)
    return _Member(part, sample, units, int(np.count_nonzero(np.bincount(units))))


class MeanOfParts(Sample):
    """One metric's mean over the parts that define it.

    It keeps its influences and resamples, so that a learner costs the same however many it is
    compared with. Every call must therefore pass the same units, or the same design.
    """

    def __init__(self, parts: Sequence[Part], measure: Measure, population: Population) -> None:
        members = [_member(part, measure, population) for part in parts]
        defined = [each for each in members if not np.isnan(each.sample.estimates[0])]
        self._members = defined or members[:1]
        # The share of a part that is undefined goes to the others.
        self._total_share = sum(part.share for part in parts)
        shares = np.array([each.part.share for each in self._members])
        self._shares = shares / shares.sum() * self._total_share
        self._influences: list[Influence | None] | None = None
        self._resamples: Floats | None = None
        self.measures, self.ranges = [measure], members[0].sample.ranges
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
        """Adds up those of the parts, so the variance of K folds' mean is their sum over K * K."""
        parts, values, found = len(self._members), np.zeros(units), list[Influence]()
        for member, share in zip(self._members, self._shares, strict=True):
            if (own := member.sample.influences(units)[0]) is None:
                return None
            is_ranked = own.family == Family.RANKS
            size = min(member.size, own.rarest) if is_ranked else member.size
            # The influences of ranked rows come with the allowance below already made.
            if parts == 1 or (is_ranked and size > 1 and not own.is_grouped):
                values += share * own.values
            elif size > 1:
                # A fold's rows are centred on its own score, which hides a little of their spread.
                values += share * own.values * math.sqrt((1 - 1 / units) / (1 - 1 / size))
            else:
                # One group, or one row of a class, has no spread but that between the folds.
                gap = member.sample.estimates[0] - self.estimates[0] / self._total_share
                values[member.lone_unit()] += share * gap * math.sqrt(parts / (parts - 1))
            found.append(own._replace(values=values))
        counts = np.array([each.size for each in self._members])
        times_tested = max(counts.sum() / units, 1)
        step = np.average(self._shares * [each.step for each in found], weights=counts)
        families = {each.family for each in found}
        return Influence(
            values,
            any(each.is_grouped for each in found),
            float(step * times_tested),
            sum(each.rarest for each in found) / times_tested,
            families.pop() if len(families) == 1 else Family.COUNTS,
            float(np.average([each.unevenness for each in found], weights=counts)),
            float(self._shares @ [each.bias for each in found]),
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
        if lone := [at for at, each in enumerate(self._members) if each.size == 1]:
            # A part that is one group scores the same however often that is drawn.
            drawn = [self._members[at].units[0] for at in lone]
            shares[lone] *= np.array([design.counts(at)[drawn] for at in range(design.count)]).T
        with np.errstate(invalid="ignore"):
            means = (np.where(shares > 0, values, 0) * shares).sum(axis=0) / shares.sum(axis=0)
        means *= self._total_share
        if (is_finite := np.isfinite(means)).any():
            # Averaging shrinks the spread of the folds' resamples, but not their bias.
            means += self.estimates[0] - means[is_finite].mean()
        return np.asarray(means)
