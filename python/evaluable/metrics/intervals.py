"""The ends of intervals, and how they follow from the values of a metric in many resamples."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Floats = NDArray[np.float64]

METHOD = "bootstrap"
NO_WIDTH = "all resamples have the same value, which says nothing of how it varies"


class Ends(NamedTuple):
    """The interval of one value, or of a metric's value in each slice.

    Attributes:
        lower: The lower ends, which are NaN where there is no interval; and so `upper`.
        method: "closed_form", "bootstrap" or "none".
        problems: For each reason why an interval is missing or in doubt, where that holds.
    """

    lower: Floats
    upper: Floats
    method: str
    problems: dict[str, NDArray[np.bool_]]


class _Biased(Protocol):
    @property
    def is_biased(self) -> bool: ...


def refusal(measure: _Biased) -> str | None:
    """Returns why no sample gives this metric an interval, or `None` if some do."""
    if not measure.is_biased:
        return None
    return Doubt("its value in a sample is biased, and no interval here corrects for that")


def refused(values: Floats, reason: str) -> Ends:
    missing = np.full(len(values), np.nan)
    return Ends(missing, missing, "none", {reason: ~np.isnan(values)})


def joined(parts: Sequence[Ends]) -> Ends:
    """Returns the intervals of several runs of slices as one."""
    lower, upper = np.concatenate([part[:2] for part in parts], axis=1)
    problems = {
        reason: np.concatenate(
            [part.problems.get(reason, np.zeros(len(part.lower), bool)) for part in parts]
        )
        for reason in dict.fromkeys(reason for part in parts for reason in part.problems)
    }
    return Ends(lower, upper, parts[0].method, problems)


def reasons_of(found: Mapping[str, Ends]) -> dict[str, str]:
    """Returns the first problem of each of these intervals of one value."""
    return {
        id: Doubt(reason)
        for id, each in found.items()
        for reason, holds in reversed(each.problems.items())
        if holds[0]
    }


def ends(replicates: Floats, shares: Any) -> tuple[Floats, Floats]:
    """The quantiles along the first axis at a lower and an upper share, which may be arrays.

    A resample that is undefined might have been anywhere, so it counts against each end. An end
    that falls among those is NaN.
    """
    ordered, last = np.sort(replicates, axis=0), len(replicates) - 1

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
    return ends(replicates, ((1 - confidence) / 2, (1 + confidence) / 2))


class Doubt(str):
    """Why the interval of a value that is itself defined is missing or not to be trusted."""


def share_below(replicates: Floats, estimates: Floats) -> Floats:
    """Of the resamples that are defined. Those that differ by rounding alone count half."""
    is_tie = np.isclose(replicates, estimates, rtol=1e-13, atol=0)
    below = np.where(is_tie, 0.5, replicates < estimates).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(below / (~np.isnan(replicates)).sum(axis=0))


def doubts(ids: Sequence[str], estimates: Any, replicates: Floats) -> dict[str, str]:
    """For each column whose resamples are undefined, or lie to one side of its estimate."""
    found, total = dict[str, str](), len(replicates)
    shares, counts = (
        share_below(replicates, np.asarray(estimates)),
        np.isnan(replicates).sum(axis=0),
    )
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
    """Returns how far the lower end for a maximum must go down.

    Resamples overstate the estimate, and the estimate overstates the truth by more. Simulation
    finds that five times the first of these allows for both.
    """
    is_defined = ~np.isnan(replicates)
    means = np.where(is_defined, replicates, 0).sum(axis=0) / np.maximum(is_defined.sum(axis=0), 1)
    return np.asarray(5 * np.maximum(means - estimates, 0))


def have_no_width(replicates: Floats) -> NDArray[np.bool_]:
    """Returns whether the defined resamples along the first axis differ by rounding alone."""
    low, high = np.fmin.reduce(replicates), np.fmax.reduce(replicates)
    return np.asarray(np.isclose(low, high, rtol=1e-13, atol=0))


def of_resamples(values: Floats, replicates: Floats, confidence: float) -> Ends:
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
    return Ends(lower, upper, METHOD, problems)


def columns_of(values: Mapping[str, Any], found: Mapping[str, Ends]) -> dict[str, list[Any]]:
    """Returns the columns of a table with a row for each of these intervals of one value."""
    return {
        "estimate": [values[id] for id in found],
        "lower": [each.lower[0] for each in found.values()],
        "upper": [each.upper[0] for each in found.values()],
        "method": [each.method for each in found.values()],
    }


def interval_frame(ids: Sequence[str], columns: Mapping[str, Any]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(dict(columns), pandas.Index(ids, name="metric"))
