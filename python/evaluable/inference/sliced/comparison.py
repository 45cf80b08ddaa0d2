"""Turns batches of two models' predictions into a table of differences with their tests."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.data.slicing import named_in_order
from evaluable.inference.sliced import in_memory
from evaluable.inference.sliced.jackknife import GroupedStates
from evaluable.inference.sliced.records import PairedRows, SliceScores, KeyPositions, concatenated
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.closed_form import Spread
from evaluable.metrics.measure import BuiltInMeasure, Measure

if TYPE_CHECKING:
    import pandas

ALL_ROWS = "all"
# Past this many rows, metrics with states of a fixed size do not keep the rows.
MOST_ROWS_KEPT = 5_000_000
# Rows are split into groups so many at a time, so that each group gets a batch worth an update.
_ROWS_PER_CHUNK = 1 << 20
_UNKNOWN_SPREAD = "its standard error is undefined"


def keeps_rows(measures: Sequence[Measure], has_query: bool) -> bool:
    """Returns whether a comparison by these metrics holds all rows, however many there are."""
    return has_query or not all(
        isinstance(measure, BuiltInMeasure) and measure.native.declaration["memory"] == "fixed"
        for measure in measures
    )


def _chunks(batches: Iterable[PairedRows]) -> Iterator[PairedRows]:
    waiting: list[PairedRows] = []
    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= _ROWS_PER_CHUNK:
            yield concatenated(waiting)
            waiting = []
            rows = 0
    if waiting:
        yield concatenated(waiting)


def _scores_by_slicing(
    batches: Iterator[PairedRows], slicings: list[KeyPositions], measures: list[Measure], min_rows: int
) -> tuple[list[list[SliceScores]], list[tuple[str, str]], str]:
    """Returns the scores, the fields of the columns that slicings use, and the method."""
    kept: list[PairedRows] = []
    rows = 0
    for batch in batches:
        kept.append(batch)
        rows += len(batch)
        if rows > MOST_ROWS_KEPT and not keeps_rows(measures, batch.given.query is not None):
            states = GroupedStates(batch.given, slicings, measures)
            for chunk in _chunks(chain(kept, batches)):
                states.add(chunk)
            return states.compare(), batch.by.fields, "jackknife"
    if not kept:
        raise ValueError("there are no rows to score")
    whole = concatenated(kept)
    kept.clear()
    return in_memory.compare(whole, slicings, measures, min_rows), whole.by.fields, "rows"


def _named_in_order(
    slices: list[SliceScores], fields: list[tuple[str, str]]
) -> list[tuple[str, SliceScores]]:
    if not fields:
        return [(ALL_ROWS, each) for each in slices]
    labels = [list(column) for column in zip(*(each.labels for each in slices), strict=True)]
    return [(name, slices[at]) for at, name in named_in_order(fields, labels).items()]


def _tested(
    slices: list[SliceScores], at: int, measure: Measure, min_rows: int, confidence: float
) -> tuple[dict[str, Any], list[str | None]]:
    """Returns one metric's columns, and for each slice why it was not tested, if it was not."""
    model = np.array([each.model[at] for each in slices])
    baseline = np.array([each.baseline[at] for each in slices])
    is_small = np.array([each.rows < min_rows and bool(each.labels) for each in slices])
    spread = Spread(*np.array([each.spreads[at] for each in slices], np.float64).T)
    with np.errstate(invalid="ignore"):
        difference = model - baseline
    is_tested = ~is_small & np.isfinite(difference) & ~np.isnan(spread.variance)
    # Bonferroni's adjustment, under which an interval and its p-value always agree.
    tests = max(int(is_tested.sum()), 1)
    tested = np.where(is_tested, difference, np.nan)
    bounds, p_values = closed_form.difference(
        tested, spread, measure.range, 1 - (1 - confidence) / tests
    )
    reasons: list[str | None] = []
    for row, each in enumerate(slices):
        if not np.isnan(p_values[row]):
            reasons.append(None)
        elif is_small[row]:
            reasons.append(f"it has fewer than {min_rows:,} rows")
        elif not np.isfinite(difference[row]):
            reasons.append(each.reasons.get(measure.id, "a score is infinite"))
        else:
            problems = (why for why, applies in bounds.problems.items() if applies[row])
            reasons.append(str(intervals.refusal(measure) or next(problems, _UNKNOWN_SPREAD)))
    columns = {
        "model": model,
        "baseline": baseline,
        "difference": difference,
        "lower": bounds.lower,
        "upper": bounds.upper,
        "p_adjusted": np.minimum(p_values * tests, 1),
    }
    return columns, reasons


def compare_by_slice(
    batches: Iterable[PairedRows],
    slicings: list[KeyPositions],
    measures: list[Measure],
    min_rows: int,
    confidence: float,
) -> "pandas.DataFrame":
    """Returns a row for each slice and metric. See `compare_files` for its columns and `attrs`."""
    import pandas

    by_slicing, fields, method = _scores_by_slicing(iter(batches), slicings, measures, min_rows)
    named = [
        pair
        for slicing, slices in zip([(), *slicings], by_slicing, strict=True)
        for pair in _named_in_order(slices, [fields[at] for at in slicing])
    ]
    slices = [each for _, each in named]
    parts = []
    not_judged: dict[str, dict[str, list[str]]] = {}
    for at, measure in enumerate(measures):
        columns, reasons = _tested(slices, at, measure, min_rows, confidence)
        start = {
            "slice": [name for name, _ in named],
            "metric": measure.id,
            "rows": [each.rows for each in slices],
        }
        parts.append(pandas.DataFrame(start | columns))
        for (name, _), reason in zip(named, reasons, strict=True):
            if reason is not None:
                not_judged.setdefault(measure.id, {}).setdefault(reason, []).append(name)
    table = pandas.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    table.attrs = {
        "confidence": confidence,
        "min_rows": min_rows,
        "method": method,
        "minimize": {measure.id: measure.minimize for measure in measures},
        "not_judged": not_judged,
    }
    return table
