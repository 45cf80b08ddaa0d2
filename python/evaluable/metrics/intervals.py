"""Intervals from the values of a metric in many resamples."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas

Floats = NDArray[np.float64]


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
        return np.where(place >= 0, value, np.nan)

    undefined = np.isnan(ordered).sum(axis=0)
    return at(shares[0] * last - undefined), at(shares[1] * last + np.zeros(undefined.shape))


def percentile(replicates: Floats, confidence: float) -> tuple[Floats, Floats]:
    return ends(replicates, ((1 - confidence) / 2, (1 + confidence) / 2))


class Doubt(str):
    """A reason to distrust the interval of a value that is itself defined."""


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


def interval_frame(ids: Sequence[str], columns: Mapping[str, Any]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(dict(columns), pandas.Index(ids, name="metric"))
