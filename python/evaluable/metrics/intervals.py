"""The bounds of confidence intervals, and how they follow from a metric's bootstrap values."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Floats = NDArray[np.float64]

METHOD = "bootstrap"
NO_WIDTH = "all resamples have the same value, which says nothing of how it varies"


class Bounds(NamedTuple):
    """The confidence interval of one value, or of a metric's value in each slice.

    Attributes:
        lower: The lower bounds, which are NaN where there is no interval.
        upper: The upper bounds, likewise.
        method: "closed_form", "bootstrap" or "none".
        problems: For each reason why an interval is missing or in doubt, the values it applies to.
    """

    lower: Floats
    upper: Floats
    method: str
    problems: dict[str, NDArray[np.bool_]]


class _Biased(Protocol):
    @property
    def is_biased(self) -> bool: ...


def refusal(measure: _Biased) -> str | None:
    """Returns why this metric never has a confidence interval, or `None` if it can have one."""
    if not measure.is_biased:
        return None
    return Doubt("its value in a sample is biased, and no interval here corrects for that")


def refused(values: Floats, reason: str) -> Bounds:
    """Returns NaN bounds, with `reason` as the problem of each defined value."""
    missing = np.full(len(values), np.nan)
    return Bounds(missing, missing, "none", {reason: ~np.isnan(values)})


def joined(parts: Sequence[Bounds]) -> Bounds:
    """Concatenates the intervals of consecutive groups of slices."""
    lower = np.concatenate([part.lower for part in parts])
    upper = np.concatenate([part.upper for part in parts])
    problems = {
        reason: np.concatenate(
            [part.problems.get(reason, np.zeros(len(part.lower), bool)) for part in parts]
        )
        for reason in dict.fromkeys(reason for part in parts for reason in part.problems)
    }
    return Bounds(lower, upper, parts[0].method, problems)


def reasons_of(found: Mapping[str, Bounds]) -> dict[str, str]:
    """Returns the first problem of each metric's interval, by id. Each has a single value."""
    return {
        id: Doubt(reason)
        for id, each in found.items()
        for reason, holds in reversed(each.problems.items())
        if holds[0]
    }


def quantile_bounds(replicates: Floats, shares: Any) -> tuple[Floats, Floats]:
    """Returns the quantiles along the first axis at the lower and the upper of two `shares`.

    Each share may be an array. An undefined resample could have had any value, so it counts as the
    lowest for the lower bound and as the highest for the upper bound. A bound that falls among the
    undefined resamples is NaN.
    """
    ordered = np.sort(replicates, axis=0)
    last = len(replicates) - 1

    def at(place: Floats) -> Floats:
        known = np.where(place >= 0, place, 0)
        below, above = (
            np.take_along_axis(ordered, rounded(known).astype(np.int64)[None], axis=0)[0]
            for rounded in (np.floor, np.ceil)
        )
        with np.errstate(invalid="ignore"):
            value = np.where(below == above, below, below + (above - below) * (known % 1))
        return np.asarray(np.where(place >= 0, value, np.nan))

    undefined = np.isnan(ordered).sum(axis=0)
    return at(shares[0] * last - undefined), at(shares[1] * last + np.zeros(undefined.shape))


def percentile(replicates: Floats, confidence: float) -> tuple[Floats, Floats]:
    """Returns the lower and upper bounds of the percentile interval."""
    return quantile_bounds(replicates, ((1 - confidence) / 2, (1 + confidence) / 2))


class Doubt(str):
    """A reason why an interval is missing or unreliable, although the value itself is defined."""


def share_below(replicates: Floats, estimates: Floats) -> Floats:
    """Returns the share of the defined resamples that are below the estimate. Ties count half."""
    is_tie = np.isclose(replicates, estimates, rtol=1e-13, atol=0)
    below = np.where(is_tie, 0.5, replicates < estimates).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(below / (~np.isnan(replicates)).sum(axis=0))


def doubts(ids: Sequence[str], estimates: Any, replicates: Floats) -> dict[str, str]:
    """Returns a reason for each metric whose resamples are undefined or mostly on one side."""
    found: dict[str, str] = {}
    total = len(replicates)
    shares = share_below(replicates, np.asarray(estimates))
    counts = np.isnan(replicates).sum(axis=0)
    for id, share, count in zip(ids, shares, counts, strict=True):
        if count:
            found[id] = Doubt(
                f"{count} of {total} resamples have no value, which widens it or makes it NaN"
            )
        elif abs(share - 0.5) > 0.25 + 2 / total**0.5:
            side = "below" if share > 0.5 else "above"
            found[id] = Doubt(
                f"{max(share, 1 - share):.0%} of the resamples lie {side} the estimate, so the "
                "metric is biased at this size and the truth may be outside"
            )
    return found


def bias_of_maximum(replicates: Floats, estimates: Any) -> Floats:
    """Returns how far to lower the lower bound of a metric that is a maximum.

    The resamples overstate the estimate, and the estimate overstates the true value by even more.
    In simulations, five times the first bias covers both.
    """
    is_defined = ~np.isnan(replicates)
    means = np.where(is_defined, replicates, 0).sum(axis=0) / np.maximum(is_defined.sum(axis=0), 1)
    return np.asarray(5 * np.maximum(means - estimates, 0))


def have_no_width(replicates: Floats) -> NDArray[np.bool_]:
    """Returns whether the defined resamples along the first axis differ by rounding alone."""
    low, high = np.fmin.reduce(replicates), np.fmax.reduce(replicates)
    return np.asarray(np.isclose(low, high, rtol=1e-13, atol=0))


def of_resamples(values: Floats, replicates: Floats, confidence: float) -> Bounds:
    """Returns the percentile interval of each value, given its resamples in a column."""
    is_defined = ~np.isnan(values)
    is_flat = is_defined & have_no_width(replicates)
    lower, upper = np.where(is_defined & ~is_flat, percentile(replicates, confidence), np.nan)
    problems = {NO_WIDTH: is_flat}
    if len(values) == 1:
        problems |= dict.fromkeys(doubts([""], values, replicates).values(), is_defined)
    else:
        is_short = is_defined & np.isnan(replicates).any(axis=0)
        problems["some resamples have no value, so it is wider or NaN"] = is_short
    return Bounds(lower, upper, METHOD, problems)


def columns_of(values: Mapping[str, Any], found: Mapping[str, Bounds]) -> dict[str, list[Any]]:
    """Returns the columns of a table with one row for each metric's estimate and interval."""
    return {
        "estimate": [values[id] for id in found],
        "lower": [each.lower[0] for each in found.values()],
        "upper": [each.upper[0] for each in found.values()],
        "method": [each.method for each in found.values()],
    }


def interval_frame(ids: Sequence[str], columns: Mapping[str, Any]) -> "pandas.DataFrame":
    """Returns the columns as a DataFrame that is indexed by metric."""
    import pandas

    return pandas.DataFrame(dict(columns), pandas.Index(ids, name="metric"))
