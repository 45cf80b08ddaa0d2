"""A stream's confidence intervals, from closed forms or from the stream's resamples."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable import _core
from evaluable._checks import checked_seed, one_of, whole_number
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.intervals import Bounds, Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure

# Roughly how many resampled values are held in memory at once.
_REPLICATES_AT_ONCE = 1 << 22
DEFAULT_RESAMPLES = 1000


class Resamples(NamedTuple):
    """How a stream is resampled. If it prefers closed forms, only the other metrics are."""

    number: int
    seed: int
    prefers_closed_forms: bool


def resamples_for(ci: bool, n_resamples: int | None, seed: Any) -> Resamples | None:
    """Checks a stream's arguments for intervals, and returns `None` if they ask for none."""
    if n_resamples is not None:
        number = whole_number(n_resamples, "n_resamples", 1, 100_000)
        return Resamples(number, checked_seed(seed), prefers_closed_forms=False)
    if one_of(ci, (True, False), "ci"):
        return Resamples(DEFAULT_RESAMPLES, checked_seed(seed), prefers_closed_forms=True)
    if seed is not None:
        raise ValueError("seed= is for intervals, so it needs ci=True or n_resamples=")
    return None


def _of_resamples(
    measure: Measure, values: Floats, replicates: Floats, confidence: float
) -> Bounds:
    """Returns the percentile intervals, lowered for a metric that is a maximum."""
    found = intervals.of_resamples(values, replicates, confidence)
    if not measure.is_maximum:
        return found
    lower = found.lower - intervals.bias_of_maximum(replicates, values)
    return found._replace(lower=lower.clip(*measure.range))


def _resampled(
    native: _core.Accumulator,
    columns: list[tuple[Measure, Floats]],
    is_sliced: bool,
    confidence: float,
) -> dict[str, Bounds]:
    """Returns each metric's bootstrap intervals, reading a few slices at a time to save memory."""
    count = native.resamples
    slices = len(columns[0][1])
    parts = {measure.id: list[Bounds]() for measure, _ in columns}
    step = max(1, _REPLICATES_AT_ONCE // (count * len(columns)))
    for first in range(0, slices, step):
        end = min(first + step, slices)
        found = native.replicates((first, end) if is_sliced else None)
        by_metric = found.reshape(-1, count, len(columns)).T
        for (measure, values), replicates in zip(columns, by_metric, strict=True):
            bounds = _of_resamples(measure, values[first:end], replicates, confidence)
            parts[measure.id].append(bounds)
    return {id: intervals.joined(own) for id, own in parts.items()}


def intervals_of(
    native: _core.Accumulator,
    columns: Mapping[str, Floats],
    spreads: Floats,
    is_sliced: bool,
    confidence: float,
) -> dict[str, Bounds]:
    """Returns the confidence intervals of each metric in `columns`, by id.

    Args:
        native: The stream.
        columns: The values of each metric that is one number: one per slice, or one for all rows.
        spreads: The fields of each value's `Spread`, as the core returned them.
        is_sliced: Whether the values are of slices.
        confidence: The level of the intervals.
    """
    measures = native.measures
    found = {}
    resampled: list[tuple[Measure, Floats]] = []
    fields = spreads.reshape(-1, max(len(measures), 1), len(closed_form.Spread._fields))
    for at, (each, is_resampled) in enumerate(zip(measures, native.are_resampled, strict=True)):
        if (values := columns.get(each.id)) is None:
            continue
        measure = BuiltInMeasure(each.name, each.parameters, each.id)
        if (reason := intervals.refusal(measure)) or not native.rows:
            found[each.id] = intervals.refused(values, reason or "")
        elif is_resampled:
            resampled.append((measure, values))
        else:
            spread = closed_form.Spread(*fields[:, at].T)
            found[each.id] = closed_form.interval(values, spread, measure.range, confidence)
    if resampled:
        found |= _resampled(native, resampled, is_sliced, confidence)
    return {id: found[id] for id in columns}


def whole_intervals(
    native: _core.Accumulator, confidence: float
) -> tuple[dict[str, Any], dict[str, str], dict[str, Bounds]]:
    """Returns `(values, reasons, intervals)` over all rows. The reasons cover the intervals too."""
    (values, reasons), spreads = native.result_with_spreads()
    numbers = {id: np.array([value]) for id, value in values.items() if isinstance(value, float)}
    found = intervals_of(native, numbers, spreads, is_sliced=False, confidence=confidence)
    return values, intervals.reasons_of(found) | reasons, found
