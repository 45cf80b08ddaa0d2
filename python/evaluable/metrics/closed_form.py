"""Confidence intervals from a value and its standard error, within the metric's range.

A "unit" is whatever is sampled independently: a row, or a group of rows.
"""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from evaluable.metrics.intervals import Bounds, Floats

METHOD = "closed_form"
TOO_FEW = "an interval needs two rows or groups or more"
# With fewer rows in a class, the variance of their ranks or losses is too uncertain.
_FEWEST_OF_CLASS = 5
# If the weights leave fewer effective rows than this, a mean's variance cannot be estimated.
_FEWEST_EFFECTIVE = 1.5
# Below this many rows, Wilson's interval misses too often, and Clopper and Pearson's is used.
_FEWEST_FOR_WILSON = 4.5


class Family(IntEnum):
    """The kinds of metric that need different small-sample corrections, numbered as in the core."""

    MEANS = 0
    PROPORTION = 1
    COUNTS = 2
    RANKS = 3


# A small sample may contain no mistakes by chance, so this many worst-case rows are added to its
# variance. They do not change the interval of a plain proportion.
_UNSEEN_ROWS = {Family.PROPORTION: 0.5, Family.COUNTS: 0.5, Family.RANKS: 0.1}


class Spread(NamedTuple):
    """How a value varies from sample to sample. Each field is a number, or an array for slices.

    Attributes:
        variance: The sum of the squared influences of the units.
        freedom: The degrees of freedom of the variance. They are few if a few units dominate it.
        units: The number of independent rows or groups.
        is_grouped: Whether the units are groups.
        step: How far the value would move if one row of typical weight went from best to worst.
        rarest: The number of rows in the rarest class, or infinity if that does not matter.
        family: A `Family`, or NaN where the value is undefined.
        unevenness: The share by which uneven weights lower the effective number of rows.
        bias: The expected overestimate, for a metric whose bias adds up over many classes.
    """

    variance: Any
    freedom: Any
    units: Any
    is_grouped: Any
    step: Any
    rarest: Any
    family: Any
    unevenness: Any
    bias: Any


def _effective_units(spread: Spread) -> Floats:
    """Returns the number of units, reduced for rows with uneven weights."""
    return np.asarray(spread.units * np.where(spread.is_grouped, 1, 1 - spread.unevenness))


def _variance(spread: Spread) -> Floats:
    """Returns the variance, with Bessel's correction for means and for groups."""
    is_estimated = (spread.family == Family.MEANS) | (spread.is_grouped > 0)
    units = _effective_units(spread)
    return np.asarray(spread.variance * np.where(is_estimated, units / (units - 1), 1))


def _freedom(spread: Spread, has_tails: bool = True) -> Floats:
    """Returns the degrees of freedom of the variance, with or without allowing for heavy tails."""
    # With even weights, the variance of counts follows from the counts. With uneven weights it
    # depends on the few heavy rows, which in simulations are a quarter of the effective rows.
    heavy_rows = spread.units * (1 - spread.unevenness) / (4 * spread.unevenness)
    is_mean = spread.family == Family.MEANS
    plain = np.where(is_mean | (spread.is_grouped > 0), spread.units - 1, np.inf)
    plain = np.minimum(plain, np.maximum(heavy_rows, 4))
    return np.asarray(np.where(is_mean & has_tails, spread.freedom, plain))


def _quantile(freedom: Floats, confidence: float | Floats) -> Floats:
    """Returns the t quantile: the number of standard errors between the value and a bound."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + confidence) / 2))


def _unseen_rows(spread: Spread) -> Floats:
    return np.select([spread.family == each for each in _UNSEEN_ROWS], list(_UNSEEN_ROWS.values()))


def _of_proportion(share: Floats, rows: Floats, quantile: Floats, confidence: float) -> Floats:
    """Returns Wilson's bounds for a proportion, widened to Clopper and Pearson's for few rows."""
    from scipy.special import betaincinv

    squared = quantile**2
    margin = quantile * np.sqrt(rows * share * (1 - share) + squared / 4)
    bounds = (rows * share + squared / 2 + np.array([-margin, margin])) / (rows + squared)
    lower, upper = np.minimum(bounds[0], share), np.maximum(bounds[1], share)
    if (few := np.flatnonzero(rows < _FEWEST_FOR_WILSON)).size:
        hits = (rows * share)[few]
        misses = (rows * (1 - share))[few]
        tail = (1 - confidence) / 2
        lower[few] = np.fmin(lower[few], betaincinv(hits, misses + 1, tail))
        upper[few] = np.fmax(upper[few], betaincinv(hits + 1, misses, 1 - tail))
    return np.array([lower, upper]).clip(0, 1)


def proportion_interval(share: Floats, rows: Floats, confidence: float) -> Floats:
    """Returns the lower and the upper bounds of plain proportions of so many independent rows."""
    return _of_proportion(share, rows, _quantile(np.array(np.inf), confidence), confidence)


def _within_range(
    values: Floats, spread: Spread, limits: tuple[float, float], confidence: float
) -> Floats:
    """Returns the bounds for a metric whose range is finite, by scaling it to a proportion."""
    from scipy.special import expit, logit

    low, high = limits
    width = high - low
    share = (values - low) / width
    variance = _variance(spread) / width**2
    step = spread.step / width
    quantile = _quantile(_freedom(spread), confidence)
    binomial = share * (1 - share)
    unseen = _unseen_rows(spread)
    # The number of rows at which a plain proportion would have this variance.
    rows = (binomial + unseen * step) / (variance + unseen * step**2)
    # Where all units agree, nothing shows that the rows of a group are independent.
    is_flat = (variance == 0) | (binomial <= 0)
    is_by_units = is_flat & ((spread.is_grouped > 0) | (spread.family == Family.MEANS))
    rows = np.where(is_by_units, np.fmin(rows, spread.units), rows)
    margin = quantile * np.sqrt(variance) / binomial
    by_odds = expit(logit(share) + np.array([-margin, margin]))
    is_smooth = (spread.family == Family.MEANS) & ~is_flat
    return low + width * np.where(
        is_smooth, by_odds, _of_proportion(share, rows, quantile, confidence)
    )


def _bounds(
    values: Floats, spread: Spread, limits: tuple[float, float], confidence: float
) -> Floats:
    """Returns the lower and upper bounds, by the method that suits the metric's range."""
    low, high = limits
    if math.isfinite(low) or math.isfinite(high):
        # Group losses are more skewed than a few groups reveal, so halve the degrees of freedom.
        cautious = np.minimum(spread.freedom, (spread.units - 1) / 2)
        spread = spread._replace(freedom=np.where(spread.is_grouped, cautious, spread.freedom))
    if math.isfinite(high - low):
        return _within_range(values, spread, limits, confidence)
    step = np.nan_to_num(spread.step)
    quantile = _quantile(_freedom(spread), confidence)
    error = np.sqrt(_variance(spread) + _unseen_rows(spread) * step**2)
    margin = quantile * error
    if math.isfinite(low) or math.isfinite(high):
        # With one limit, the value varies in proportion to its distance from that limit.
        limit, side = (low, 1) if math.isfinite(low) else (high, -1)
        distance = side * (values - limit)
        # The heavy tail points away from the limit, so only the far bound allows for it.
        near = _quantile(_freedom(spread, has_tails=False), confidence) * error
        distances = distance * np.exp(np.array([-near, margin]) / distance)
        distances = np.where(distance > 0, distances, [0 * step, quantile**2 * step])
        bounds = (limit + side * distances)[::side]
    else:
        bounds = values + np.array([-margin, margin])
    is_proportion = spread.family == Family.PROPORTION
    if is_proportion.any():
        bounds = np.where(is_proportion, _within_range(values, spread, (0, 1), confidence), bounds)
    return np.asarray(bounds)


def _allowing_for_bias(bounds: Floats, spread: Spread) -> Floats:
    """Moves only one bound by the bias, because the bias is itself an estimate."""
    return np.array(
        [bounds[0] - np.maximum(spread.bias, 0), bounds[1] - np.minimum(spread.bias, 0)]
    )


def _checked_bounds(values: Floats, bounds: Floats, spread: Spread, may_be_exact: Any) -> Bounds:
    """Returns the bounds, with NaN and the first reason where the rows cannot support them."""
    refusals = {
        TOO_FEW: spread.units < 2,
        "nearly all the weight is on one row": (
            (spread.family == Family.MEANS) & (_effective_units(spread) < _FEWEST_EFFECTIVE)
        ),
        f"a class has fewer than {_FEWEST_OF_CLASS} rows": spread.rarest < _FEWEST_OF_CLASS,
        "the values or the weights are too extreme for a standard error": ~np.isfinite(bounds).all(
            0
        ),
        "all rows have the same value, which says nothing of how it varies": (
            np.isclose(bounds[0], bounds[1], rtol=1e-14, atol=0) & ~may_be_exact
        ),
    }
    has_interval = ~np.isnan(values)
    problems = {}
    for reason, is_refused in refusals.items():
        problems[reason] = has_interval & is_refused
        has_interval = has_interval & ~is_refused
    lower, upper = np.where(has_interval, bounds, np.nan)
    return Bounds(lower, upper, METHOD, {why: at for why, at in problems.items() if at.any()})


def _as_arrays(values: Any, spread: Spread) -> tuple[Floats, Spread]:
    values, *fields = np.broadcast_arrays(np.atleast_1d(values), *spread)
    return values, Spread(*(each.astype(np.float64) for each in fields))


def interval(values: Any, spread: Spread, limits: tuple[float, float], confidence: float) -> Bounds:
    """Returns the confidence interval of each value of a metric whose range is `limits`."""
    values, spread = _as_arrays(values, spread)
    with np.errstate(all="ignore"):
        bounds = _allowing_for_bias(_bounds(values, spread, limits, confidence), spread)
        bounds = bounds.clip(*limits)
    return _checked_bounds(values, bounds, spread, may_be_exact=spread.step == 0)


def difference(
    values: Any, spread: Spread, limits: tuple[float, float], confidence: float | Floats
) -> tuple[Bounds, Floats]:
    """Returns the interval of paired differences of a metric, and the two-sided p-value of zero."""
    from scipy.special import stdtr

    values, spread = _as_arrays(values, spread)
    with np.errstate(all="ignore"):
        variance = _variance(spread)
        freedom = _freedom(spread)
        width = limits[1] - limits[0]
        step = np.nan_to_num(spread.step)
        # Where all groups agree, nothing shows that their rows are independent.
        is_by_groups = (variance == 0) & (spread.is_grouped > 0) & (step > 0) & (width < math.inf)
        step = np.where(is_by_groups, np.maximum(step, width / spread.units), step)
        # As Agresti and Min do, allow for one row that might have gone the other way.
        is_counted = np.isin(spread.family, (Family.PROPORTION, Family.COUNTS))
        unseen = np.where(is_counted | (variance == 0), step * (1 + np.abs(values) / width), 0)
        variance = variance + unseen**2
        # As in McNemar's test, counts vary around the tested difference, not the observed one.
        growth = np.where(is_counted, step / width, 0)
        quantile = _quantile(freedom, confidence)
        centre = np.maximum(np.abs(values) - np.maximum(np.sign(values) * spread.bias, 0), 0)
        margin = quantile * np.sqrt(variance / np.maximum(1 - quantile**2 * growth, 0))
        bounds = _allowing_for_bias(values + np.array([-margin, margin]), spread).clip(
            -width, width
        )
        statistic = centre / np.sqrt(variance + growth * centre**2)
        p_values = np.where(centre == 0, 1, 2 * stdtr(freedom, -statistic))
    found = _checked_bounds(values, bounds, spread, may_be_exact=values == 0)
    return found, np.where(np.isnan(found.lower), np.nan, p_values)
