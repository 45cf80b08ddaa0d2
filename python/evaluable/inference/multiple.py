"""Comparisons of many learners at once."""

import math
from typing import NamedTuple

import numpy as np

from evaluable.metrics.intervals import Floats


def holm(p_values: Floats) -> Floats:
    """Adjusts p-values by Holm's method, which limits the chance of any false rejection.

    NaN stays NaN.
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


class Ranking(NamedTuple):
    """The mean rank of each learner over some tasks, and Friedman's test that all are alike."""

    means: Floats
    tasks: int
    statistic: float
    p_value: float

    @property
    def error(self) -> float:
        """The standard error of a difference of two mean ranks."""
        return math.sqrt(len(self.means) * (len(self.means) + 1) / (6 * self.tasks))

    def critical_difference(self, confidence: float) -> float:
        """Returns the gap beyond which two mean ranks differ significantly, by Nemenyi's test."""
        from scipy.stats import studentized_range

        quantile = float(studentized_range.ppf(confidence, len(self.means), np.inf))
        return quantile * self.error / math.sqrt(2)

    def nemenyi(self, differences: Floats) -> Floats:
        """Returns the p-value of each difference of mean ranks, by Nemenyi's test."""
        from scipy.stats import studentized_range

        ranges = np.abs(differences) / self.error * math.sqrt(2)
        return np.asarray(studentized_range.sf(ranges, len(self.means), np.inf))


def friedman(ranks: Floats) -> Ranking:
    """Runs Friedman's test. `ranks` has a row for each task, in which ties share a mean rank."""
    from scipy.special import chdtrc

    tasks, learners = ranks.shape
    centred = ranks - (learners + 1) / 2
    spread = float((centred**2).sum())
    statistic = (learners - 1) * float((centred.sum(axis=0) ** 2).sum()) / spread if spread else 0.0
    return Ranking(ranks.mean(axis=0), tasks, statistic, float(chdtrc(learners - 1, statistic)))
