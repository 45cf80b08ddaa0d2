"""The rule of a race, which drops candidates that are too far behind to catch up.

After j of K folds, a candidate is dropped if its mean gap to the leader exceeds
`t * error * sqrt(1 - j / K)`, where t is the one-sided 1% point. The last factor is there because
the question is who leads after all K folds, of which j are known.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evaluable.inference.standard_errors import Estimate
from evaluable.metrics.intervals import Floats
from evaluable.splits.instance import Instance

_RISK = 0.01
# With fewer rows or groups than this, the variance is estimated from the folds' scores instead.
_FEWEST_UNITS = 20
_FEWEST_SCORES = 3
# A gap that never varies has no variance to judge by, and must pass a sign test: 2 ** -7 < 1%.
_FEWEST_EQUAL_GAPS = 7
# Scores within this relative difference are tied, so that rounding decides nothing.
_ROUNDING = 1e-9


class Evidence(NamedTuple):
    """The result of one candidate on one fold.

    Attributes:
        loss: The candidate's score, negated if necessary so that lower is better.
        influences: How far each row or group of the fold moves that score, or `None`. Their squares
            add up to its variance. All candidates list the same units in the same order, with the
            same sign.
    """

    loss: float
    influences: Floats | None


def count_independent_folds(splits: Instance) -> float:
    """Returns how many folds of the usual size the distinct test rows would fill."""
    is_tested = np.zeros(len(splits.row_ids), bool)
    tests = 0
    for split in range(splits.iters):
        rows = splits.positions(split, True)
        is_tested[rows] = True
        tests += len(rows)
    return splits.iters * int(is_tested.sum()) / max(tests, 1)


class Race:
    """A race of candidates, numbered from 0, that are scored on the same folds in the same order.

    Tied candidates stay in together. A candidate whose loss is NaN or infinitely bad is dropped,
    because its mean will be too, unless all candidates have such a loss. No candidate is dropped
    after the last fold.

    Args:
        candidates: The number of candidates at the start.
        folds: The number of folds for a candidate that is never dropped.
        independent_folds: Where rows are tested repeatedly, the number of distinct test rows over
            the size of a fold. Folds beyond that many do not narrow a standard error.

    Attributes:
        left: The candidates that are still in, in order. There is always at least one.
        dropped: For each other candidate, why it was dropped.
    """

    def __init__(self, candidates: int, folds: int, independent_folds: float = math.inf) -> None:
        self.left = list(range(candidates))
        self.dropped: dict[int, str] = {}
        self._folds = folds
        self._independent_folds = independent_folds
        self._folds_seen = 0
        self._evidence: dict[int, list[Evidence]] = {each: [] for each in self.left}
        self._unbeatable: set[int] = set()

    def add_fold(self, evidence: Mapping[int, Evidence]) -> None:
        """Records the next fold of each remaining candidate, and drops those that are behind.

        Raises:
            ValueError: If a remaining candidate has no evidence, or all folds have been added.
        """
        if missing := [each for each in self.left if each not in evidence]:
            raise ValueError(f"the fold has no evidence of candidate {missing[0]}")
        if self._folds_seen == self._folds:
            raise ValueError(f"the race has only {self._folds} folds")
        self._folds_seen += 1
        if self._folds_seen == self._folds:
            return
        self._unbeatable |= {each for each in self.left if evidence[each].loss == -math.inf}
        unscored = [each for each in self.left if not evidence[each].loss < math.inf]
        if len(unscored) == len(self.left):
            return
        for each in unscored:
            kind = "undefined" if math.isnan(evidence[each].loss) else "infinitely bad"
            self._drop(each, f"its score was {kind}")
        if all(math.isfinite(evidence[each].loss) for each in self.left):
            for each in self.left:
                self._evidence[each].append(evidence[each])
            self._drop_those_behind()

    def _drop(self, candidate: int, why: str) -> None:
        self.left = [each for each in self.left if each != candidate]
        self.dropped[candidate] = f"dropped after {self._folds_seen} of {self._folds} folds: {why}"
        del self._evidence[candidate]

    def _drop_those_behind(self) -> None:
        from scipy.special import stdtrit

        means = {
            candidate: math.fsum(each.loss for each in folds) / len(folds)
            for candidate, folds in self._evidence.items()
        }
        lowest = min(means.values())
        tied = [each for each in self.left if means[each] - lowest <= _ROUNDING * abs(lowest)]
        share_to_come = 1 - self._folds_seen / self._folds
        for candidate in self.left:
            if candidate in tied or candidate in self._unbeatable:
                continue
            if (gap := self._gap(candidate, tied[0])) is None:
                continue
            margin = float(stdtrit(gap.freedom, 1 - _RISK)) * gap.error * math.sqrt(share_to_come)
            if gap.value > margin:
                why = f"it was {gap.value:.3g} behind the leader, where {margin:.3g} was allowed"
                self._drop(candidate, why)

    def _gap(self, candidate: int, leader: int) -> Estimate | None:
        """Returns the mean gap with its standard error, or `None` while too little is known."""
        pairs = list(zip(self._evidence[candidate], self._evidence[leader], strict=True))
        gaps = np.array([ours.loss - theirs.loss for ours, theirs in pairs])
        mean = float(gaps.mean())
        if (by_units := _variance_by_units(pairs)) is not None:
            variance, freedom = by_units
        elif len(gaps) >= _FEWEST_SCORES:
            variance, freedom = float(gaps.var(ddof=1)), len(gaps) - 1
        else:
            return None
        if math.sqrt(variance) <= _ROUNDING * mean and freedom + 1 < _FEWEST_EQUAL_GAPS:
            return None
        count = min(len(gaps), self._independent_folds)
        return Estimate(mean, math.sqrt(variance / count), freedom)


def _variance_by_units(pairs: list[tuple[Evidence, Evidence]]) -> tuple[float, int] | None:
    """Returns the variance of one fold's gap and its degrees of freedom, from the influences.

    It returns `None` if the influences are unknown, or there are too few rows or groups.
    """
    variances = []
    freedom = 0
    for ours, theirs in pairs:
        if ours.influences is None or theirs.influences is None:
            return None
        differences = ours.influences - theirs.influences
        units = len(differences)
        if units < 2 or not np.isfinite(differences).all():
            return None
        # Bessel's correction, because the influences are centred on the fold's own score.
        variances.append(float(np.square(differences).sum()) * units / (units - 1))
        freedom += units - 1
    if freedom + 1 < _FEWEST_UNITS:
        return None
    return sum(variances) / len(variances), freedom
