"""Compares each slice with a reference slice: the gap and the ratio of their scores.

The intervals combine those of the two slices by the method of variance estimates recovery (MOVER),
so they keep the asymmetry of a score near its limit. For two proportions, the interval of the gap
is Newcombe's.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.data import keys, slicing
from evaluable.metrics.intervals import Floats
from evaluable.metrics.slices import Slices

type Reference = str | Sequence[str]


class _Score(NamedTuple):
    """A value with its bounds. Each field is a number, or an array for all slices."""

    value: Any
    lower: Any
    upper: Any


def _lowest_gap(first: _Score, second: _Score, are_dependent: bool) -> Any:
    """Returns the lower bound of `first - second`."""
    if are_dependent:
        # At worst, the two err in opposite directions at once.
        return first.lower - second.upper
    reach = np.hypot(first.value - first.lower, second.upper - second.value)
    return first.value - second.value - reach


def _lowest_ratio(first: _Score, second: _Score, are_dependent: bool) -> Any:
    """Returns the lower bound of `first / second`, for scores that are not negative."""
    if are_dependent:
        return first.lower / second.upper
    # This is the ratio r at which the lowest gap between `first` and r times `second` is zero.
    product = first.value * second.value
    own = first.lower * (2 * first.value - first.lower)
    other = second.upper * (2 * second.value - second.upper)
    root = np.sqrt(np.maximum(product**2 - own * other, 0))
    return np.where((own == 0) & ~np.isnan(other), 0, own / (product + root))


def _gaps(score: _Score, base: _Score, are_dependent: bool) -> Floats:
    """Returns three rows: each slice's gap to `base`, and its lower and upper bounds."""
    lower = _lowest_gap(score, base, are_dependent)
    return np.array([score.value - base.value, lower, -_lowest_gap(base, score, are_dependent)])


def _ratios(score: _Score, base: _Score, are_dependent: bool) -> Floats:
    """Returns three rows as `_gaps` does. Only scores that are not negative have a ratio."""
    lower = _lowest_ratio(score, base, are_dependent)
    bounds = np.array([lower, 1 / _lowest_ratio(base, score, are_dependent)])
    bounds[:, (score.lower < 0) | (base.lower < 0)] = np.nan
    has_ratio = (score.value >= 0) & (base.value > 0)
    return np.where(has_ratio, [score.value / base.value, *bounds], np.nan)


def _compared(found: Slices, id: str, place: int | None) -> dict[str, Floats]:
    """Returns a metric's gaps and ratios to the slice at `place`, by the name of their column."""
    missing = np.full((3, len(found.rows)), np.nan)
    if place is None:
        return {f"{id}_gap": missing, f"{id}_ratio": missing}
    scores = np.array([found.columns[id], *found.ends.get(id, missing[1:])], np.float64)
    score, base = _Score(*scores), _Score(*scores[:, place])
    with np.errstate(all="ignore"):
        gaps = _gaps(score, base, found.are_dependent)
        ratios = _ratios(score, base, found.are_dependent)
    for compared in (gaps, ratios):
        # The reference differs from itself by exactly nothing.
        compared[1:, place] = compared[0, place]
    found.note(
        f"{id}_ratio",
        "a score is negative, or that of the reference is zero",
        np.flatnonzero(np.isnan(ratios[0]) & ~np.isnan(gaps[0])).tolist(),
    )
    found.note(
        f"the interval of {id}_ratio",
        "a score may be negative",
        np.flatnonzero(np.isnan(ratios[1]) & ~np.isnan(ratios[0] + gaps[1])).tolist(),
    )
    return {f"{id}_gap": gaps, f"{id}_ratio": ratios}


def _add_columns(found: Slices, place: int | None) -> None:
    """Puts the gap and the ratio after each metric that is one number."""
    columns = {}
    for id, values in found.columns.items():
        columns[id] = values
        if not isinstance(values, np.ndarray):
            continue
        for name, compared in _compared(found, id, place).items():
            if name in found.columns:
                raise ValueError(
                    f"reference= adds the column {name!r}; give that metric another id"
                )
            columns[name] = compared[0]
            if id in found.ends:
                found.ends[name] = compared[1:]
    found.columns = columns


def checked_reference(reference: Reference | None, has_slices: bool = True) -> list[str]:
    """Returns the names in `reference=`, after checking what can be checked before any scoring."""
    if reference is None:
        return []
    names = [reference] if isinstance(reference, str) else reference
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise TypeError(
            "reference= needs the name of a slice, such as 'region=north', or a list with a name "
            f"for each slicing, not {reference!r}"
        )
    if not has_slices:
        raise ValueError("reference= names a slice, so it needs by= or slices=")
    return names


def _places_by_name(found: Slices) -> dict[str, int]:
    index = keys.index_of(found.fields, found.labels)
    return {slicing.slice_name(index.names, key): place for place, key in enumerate(index)}


def add_gaps(slicings: Sequence[Slices], reference: Reference | None) -> None:
    """Adds each slice's gap and ratio to the reference in its own slicing, or NaN if it has none.

    The new columns are `<id>_gap` and `<id>_ratio`. They have intervals if the metric has them.

    Raises:
        ValueError: If a name is of no slice, or two names are of one slicing.
    """
    if not (names := checked_reference(reference)):
        return
    places = [_places_by_name(found) for found in slicings]
    known = sorted(name for each in places for name in each)
    for name in names:
        one_of(name, known, "reference slice")
    for found, place_of in zip(slicings, places, strict=True):
        own = [name for name in names if name in place_of]
        if len(own) > 1:
            raise ValueError(f"reference= names {own[0]!r} and {own[1]!r} of one slicing; keep one")
        _add_columns(found, place_of[own[0]] if own else None)
