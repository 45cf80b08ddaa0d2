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


def undefined_resamples(ids: Sequence[str], replicates: Floats) -> dict[str, str]:
    """A reason for each column that has any."""
    return {
        id: f"in {count} of {len(replicates)} resamples, which widen its interval or make it NaN"
        for id, count in zip(ids, np.isnan(replicates).sum(axis=0).tolist(), strict=True)
        if count
    }


def interval_frame(ids: Sequence[str], columns: Mapping[str, Any]) -> "pandas.DataFrame":
    import pandas

    return pandas.DataFrame(dict(columns), pandas.Index(ids, name="metric"))
