"""Intervals from a value and its standard error, with ends inside the metric's range."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from evaluable.metrics.intervals import Ends, Floats

METHOD = "closed_form"
TOO_FEW = "an interval needs two rows or groups or more"
# With fewer rows of a class, the spread of their ranks or losses is not known well enough.
_FEWEST_OF_CLASS = 5
# Weights that leave fewer effective rows than this show nothing of how a mean varies.
_FEWEST_EFFECTIVE = 1.5
# Below this many rows, Wilson's interval misses too often, and Clopper and Pearson's is used.
_FEWEST_FOR_WILSON = 4.5


class Family(IntEnum):
    """The kinds of value whose small samples need different care, numbered as in the core."""

    MEANS = 0
    PROPORTION = 1
    COUNTS = 2
    RANKS = 3


# How many rows that are as wrong as can be stand in for the mistakes that a sample has missed.
# They do not change the interval of a plain proportion.
_UNSEEN_ROWS = {Family.PROPORTION: 0.5, Family.COUNTS: 0.5, Family.RANKS: 0.1}


class Spread(NamedTuple):
    """How a value varies from sample to sample. Each field is a number, or an array for slices.

    Attributes:
        variance: The sum of the squared influences of the units.
        freedom: The degrees of freedom of that sum, which are few where few units make it up.
        units: The number of independent rows or groups.
        is_grouped: Whether the units are groups.
        step: How far the value would move if one row of typical weight went from best to worst.
        rarest: The rows of the rarest class, where they matter, or infinity.
        family: A `Family`, or NaN where the value is undefined.
        unevenness: The share by which uneven weights lower the effective number of rows.
        bias: How much too high the value is on average, where that adds up over many classes.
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
    return np.asarray(spread.units * np.where(spread.is_grouped, 1, 1 - spread.unevenness))


def _variance(spread: Spread) -> Floats:
    """Returns it with the allowance for units that are taken around their own mean."""
    is_estimated = (spread.family == Family.MEANS) | (spread.is_grouped > 0)
    units = _effective_units(spread)
    return np.asarray(spread.variance * np.where(is_estimated, units / (units - 1), 1))


def _freedom(spread: Spread, has_tails: bool = True) -> Floats:
    """Returns the degrees of freedom of the variance, with or without allowing for heavy tails."""
    # With even weights, the variance of counts follows from the counts. With uneven ones it rests
    # on the few heavy rows, of which simulation finds about a quarter of the effective number.
    heavy_rows = spread.units * (1 - spread.unevenness) / (4 * spread.unevenness)
    is_mean = spread.family == Family.MEANS
    plain = np.where(is_mean | (spread.is_grouped > 0), spread.units - 1, np.inf)
    plain = np.minimum(plain, np.maximum(heavy_rows, 4))
    return np.asarray(np.where(is_mean & has_tails, spread.freedom, plain))


def _quantile(freedom: Floats, confidence: float) -> Floats:
    """Returns how many standard errors the ends are from the value."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + confidence) / 2))


def _unseen_rows(spread: Spread) -> Floats:
    return np.select([spread.family == each for each in _UNSEEN_ROWS], list(_UNSEEN_ROWS.values()))


def _of_proportion(share: Floats, rows: Floats, quantile: Floats, confidence: float) -> Floats:
    """Returns both ends of Wilson's interval of a share of so many rows."""
    from scipy.special import betaincinv

    squared = quantile**2
    reach = quantile * np.sqrt(rows * share * (1 - share) + squared / 4)
    ends = (rows * share + squared / 2 + np.array([-reach, reach])) / (rows + squared)
    lower, upper = np.minimum(ends[0], share), np.maximum(ends[1], share)
    if (few := np.flatnonzero(rows < _FEWEST_FOR_WILSON)).size:
        hits, misses, tail = (rows * share)[few], (rows * (1 - share))[few], (1 - confidence) / 2
        lower[few] = np.fmin(lower[few], betaincinv(hits, misses + 1, tail))
        upper[few] = np.fmax(upper[few], betaincinv(hits + 1, misses, 1 - tail))
    return np.array([lower, upper]).clip(0, 1)


def _between(
    values: Floats, spread: Spread, limits: tuple[float, float], confidence: float
) -> Floats:
    """Returns the ends for a metric that has two limits."""
    from scipy.special import expit, logit

    variance, quantile = _variance(spread), _quantile(_freedom(spread), confidence)
    low, width = limits[0], limits[1] - limits[0]
    share, variance, step = (values - low) / width, variance / width**2, spread.step / width
    binomial, unseen = share * (1 - share), _unseen_rows(spread)
    # The number of rows of which a plain proportion would vary as much.
    rows = (binomial + unseen * step) / (variance + unseen * step**2)
    # Where all units agree, nothing shows that the rows of a group are independent.
    is_flat = (variance == 0) | (binomial <= 0)
    is_by_units = is_flat & ((spread.is_grouped > 0) | (spread.family == Family.MEANS))
    rows = np.where(is_by_units, np.fmin(rows, spread.units), rows)
    reach = quantile * np.sqrt(variance) / binomial
    by_odds = expit(logit(share) + np.array([-reach, reach]))
    is_smooth = (spread.family == Family.MEANS) & ~is_flat
    return low + width * np.where(
        is_smooth, by_odds, _of_proportion(share, rows, quantile, confidence)
    )


def _ends(values: Floats, spread: Spread, limits: tuple[float, float], confidence: float) -> Floats:
    low, high = limits
    if math.isfinite(low) or math.isfinite(high):
        # The losses of groups are skewed by more than a few groups can show.
        cautious = np.minimum(spread.freedom, (spread.units - 1) / 2)
        spread = spread._replace(freedom=np.where(spread.is_grouped, cautious, spread.freedom))
    if math.isfinite(high - low):
        return _between(values, spread, limits, confidence)
    step, quantile = np.nan_to_num(spread.step), _quantile(_freedom(spread), confidence)
    error = np.sqrt(_variance(spread) + _unseen_rows(spread) * step**2)
    reach = quantile * error
    if math.isfinite(low) or math.isfinite(high):
        # Such a value varies in proportion to its distance from the limit.
        limit, side = (low, 1) if math.isfinite(low) else (high, -1)
        distance = side * (values - limit)
        # Its heavy tail is on the far side.
        near = _quantile(_freedom(spread, has_tails=False), confidence) * error
        distances = distance * np.exp(np.array([-near, reach]) / distance)
        distances = np.where(distance > 0, distances, [0 * step, quantile**2 * step])
        ends = (limit + side * distances)[::side]
    else:
        ends = values + np.array([-reach, reach])
    is_proportion = spread.family == Family.PROPORTION
    if is_proportion.any():
        ends = np.where(is_proportion, _between(values, spread, (0, 1), confidence), ends)
    return np.asarray(ends)


def _allowing_for_bias(ends: Floats, spread: Spread) -> Floats:
    """Returns the ends widened on one side, since the bias is itself only an estimate."""
    return np.array([ends[0] - np.maximum(spread.bias, 0), ends[1] - np.minimum(spread.bias, 0)])


def _concluded(values: Floats, ends: Floats, spread: Spread, may_be_exact: Any) -> Ends:
    """Returns the ends, with NaN and a reason where the rows cannot support them."""
    refusals = {
        TOO_FEW: spread.units < 2,
        "nearly all the weight is on one row": (
            (spread.family == Family.MEANS) & (_effective_units(spread) < _FEWEST_EFFECTIVE)
        ),
        f"a class has fewer than {_FEWEST_OF_CLASS} rows": spread.rarest < _FEWEST_OF_CLASS,
        "the values or the weights are too extreme for a standard error": ~np.isfinite(ends).all(0),
        "all rows have the same value, which says nothing of how it varies": (
            np.isclose(ends[0], ends[1], rtol=1e-14, atol=0) & ~may_be_exact
        ),
    }
    is_open, problems = ~np.isnan(values), {}
    for reason, is_refused in refusals.items():
        problems[reason] = is_open & is_refused
        is_open = is_open & ~is_refused
    lower, upper = np.where(is_open, ends, np.nan)
    return Ends(lower, upper, METHOD, {why: at for why, at in problems.items() if at.any()})


def _as_arrays(values: Any, spread: Spread) -> tuple[Floats, Spread]:
    values, *fields = np.broadcast_arrays(np.atleast_1d(values), *spread)
    return values, Spread(*(each.astype(np.float64) for each in fields))


def interval(values: Any, spread: Spread, limits: tuple[float, float], confidence: float) -> Ends:
    """Returns the interval of one value, or of each of an array, of a metric with these limits."""
    values, spread = _as_arrays(values, spread)
    with np.errstate(all="ignore"):
        ends = _allowing_for_bias(_ends(values, spread, limits, confidence), spread)
        ends = ends.clip(*limits)
    return _concluded(values, ends, spread, may_be_exact=spread.step == 0)


def difference(
    values: Any, spread: Spread, limits: tuple[float, float], confidence: float
) -> tuple[Ends, Floats]:
    """Returns the interval of paired differences of a metric, and the two-sided p-value of zero."""
    from scipy.special import stdtr

    values, spread = _as_arrays(values, spread)
    with np.errstate(all="ignore"):
        variance, freedom, width = _variance(spread), _freedom(spread), limits[1] - limits[0]
        step = np.nan_to_num(spread.step)
        # Where all groups agree, nothing shows that their rows are independent.
        is_by_groups = (variance == 0) & (spread.is_grouped > 0) & (step > 0) & (width < math.inf)
        step = np.where(is_by_groups, np.maximum(step, width / spread.units), step)
        # As Agresti and Min do, allow for one row that might have gone the other way.
        is_counted = np.isin(spread.family, (Family.PROPORTION, Family.COUNTS))
        unseen = np.where(is_counted | (variance == 0), step * (1 + np.abs(values) / width), 0)
        variance = variance + unseen**2
        # As McNemar does, take counts around the difference that is tested, not the one seen.
        growth = np.where(is_counted, step / width, 0)
        quantile = _quantile(freedom, confidence)
        centre = np.maximum(np.abs(values) - np.maximum(np.sign(values) * spread.bias, 0), 0)
        reach = quantile * np.sqrt(variance / np.maximum(1 - quantile**2 * growth, 0))
        ends = _allowing_for_bias(values + np.array([-reach, reach]), spread).clip(-width, width)
        statistic = centre / np.sqrt(variance + growth * centre**2)
        p_values = np.where(centre == 0, 1, 2 * stdtr(freedom, -statistic))
    found = _concluded(values, ends, spread, may_be_exact=values == 0)
    return found, np.where(np.isnan(found.lower), np.nan, p_values)
