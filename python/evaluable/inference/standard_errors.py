"""Standard errors of resampled scores. None assumes that the iterations are independent."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evaluable.metrics.intervals import Floats


class Estimate(NamedTuple):
    """A value, its standard error, and the degrees of freedom of that error."""

    value: float
    error: float
    freedom: float = math.inf

    def interval(self, confidence: float) -> tuple[float, float]:
        """Returns the lower and upper bounds of the t interval."""
        from scipy.special import stdtrit

        reach = float(stdtrit(self.freedom, (1 + confidence) / 2)) * self.error
        return self.value - reach, self.value + reach

    def statistic(self) -> float:
        """Returns the t statistic for a true value of zero."""
        if self.error == 0:
            return math.copysign(math.inf, self.value) if self.value else 0.0
        return self.value / self.error

    def p_value(self) -> float:
        """Returns the two-sided p-value for a true value of zero."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(self.statistic())))

    def root(self) -> "Estimate":
        """Returns the estimate of the square root, by the delta method."""
        value = math.sqrt(self.value) if self.value >= 0 else math.nan
        return Estimate(value, self.error / (2 * value) if self.error else 0.0, self.freedom)


def wald(losses: Floats, weights: Floats | None, groups: Any, is_unbiased: bool) -> Estimate:
    """Estimates the mean of losses that are independent, or whose groups are independent."""
    weights = np.ones(len(losses)) if weights is None else weights
    kept = weights > 0
    losses = losses[kept]
    weights = weights[kept] / weights[kept].sum()
    mean = float(weights @ losses)
    parts = weights * (losses - mean)
    if groups is not None:
        parts = np.bincount(np.unique(groups[kept], return_inverse=True)[1], parts)
    if len(parts) < 2:
        raise ValueError("an interval needs two test rows or groups or more")
    factor = len(parts) / (len(parts) - 1) if is_unbiased or groups is not None else 1
    freedom = math.inf if groups is None else len(parts) - 1
    return Estimate(mean, math.sqrt(factor * (parts @ parts)), freedom)


def wald_within_folds(folds: Sequence[Floats]) -> Estimate:
    """Estimates the mean loss with the folds' mean variance (Bayle, Bayle, Janson and Mackey)."""
    if min(map(len, folds)) < 2:
        raise ValueError("variance='within-fold' needs two rows or more in each fold")
    losses = np.concatenate(folds)
    variance = np.mean([fold.var(ddof=1) for fold in folds])
    return Estimate(float(losses.mean()), math.sqrt(variance / len(losses)))


def corrected_t(scores: Floats, test_over_train: float) -> Estimate:
    """Estimates the mean score, correcting for overlapping training sets (Nadeau and Bengio)."""
    if len(scores) < 2:
        raise ValueError("the corrected t interval needs two iterations or more")
    variance = scores.var(ddof=1) * (1 / len(scores) + test_over_train)
    return Estimate(float(scores.mean()), math.sqrt(variance), len(scores) - 1)


def conservative_z(scores: Floats, holdouts: int) -> Estimate:
    """Estimates the mean score by Nadeau and Bengio's conservative z method.

    The first `holdouts` scores give the value. The rest give the variance: they come from pairs
    of halves of the data, with `holdouts` scores for each half.
    """
    halves = scores[holdouts:].reshape(-1, 2, holdouts).mean(axis=2)
    variance = np.mean((halves[:, 0] - halves[:, 1]) ** 2) / 2
    return Estimate(float(scores[:holdouts].mean()), math.sqrt(variance))


def nested(losses: Sequence[Floats], folds: int, corrects_bias: bool) -> Estimate:
    """Estimates the mean loss by nested cross-validation (Bates, Hastie and Tibshirani).

    For each repeat, `losses` lists the outer iterations and then the inner ones.
    """
    outer, inner = list[Floats](), list[Floats]()
    for start in range(0, len(losses), folds * folds):
        outer += losses[start : start + folds]
        firsts = range(start + folds, start + folds * folds, folds - 1)
        inner += [np.concatenate(losses[first : first + folds - 1]) for first in firsts]
    if min(map(len, outer)) < 2:
        raise ValueError("nested cross-validation needs two rows or more in each fold")
    squares = [
        (within.mean() - held.mean()) ** 2 - held.var(ddof=1) / len(held)
        for within, held in zip(inner, outer, strict=True)
    ]
    all_inner = np.concatenate(inner)
    outer_mean = np.concatenate(outer).mean()
    naive = all_inner.std(ddof=1) / math.sqrt(sum(map(len, outer[:folds])))
    error = np.sqrt(np.maximum((folds - 1) / folds * np.mean(squares), 0))
    bias = (1 + (folds - 2) / folds) * (all_inner.mean() - outer_mean)
    value = all_inner.mean() - bias if corrects_bias else outer_mean
    return Estimate(float(value), float(np.clip(error, naive, naive * math.sqrt(folds))))
