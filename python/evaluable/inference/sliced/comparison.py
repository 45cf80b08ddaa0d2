"""Turns batches of two models' predictions into a table of differences with their tests."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.inference.sliced import in_memory
from evaluable.inference.sliced.jackknife import GroupedStates
from evaluable.inference.sliced.records import KeyPositions, PairedRows, SliceScores, concatenated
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

# Takes the fields and labels of one slicing. Returns each slice's name by its number, in order.
type SliceNamer = Callable[[list[tuple[str, str]], list[list[Any]]], dict[int, str]]


def keeps_rows(measures: Sequence[Measure], has_groups: bool) -> bool:
    """Returns whether a comparison by these metrics holds all rows, however many there are."""
    return has_groups or not all(
        isinstance(measure, BuiltInMeasure) and measure.native.declaration["memory"] == "fixed"
        for measure in measures
    )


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
    # Bonferroni's adjustment, under which an interval and its p-value always agree. All rows get
    # half of the level, so that adding slices does not hide a loss on the whole.
    tested_slices = int(is_tested[1:].sum())
    factors = np.append(2 if tested_slices else 1, np.full(len(slices) - 1, 2 * tested_slices or 1))
    tested = np.where(is_tested, difference, np.nan)
    levels = 1 - (1 - confidence) / factors
    bounds, p_values = closed_form.difference(tested, spread, measure.range, levels)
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
        "p_adjusted": np.minimum(p_values * factors, 1),
    }
    return columns, reasons


def _ideal(measure: Measure) -> float | None:
    """Returns the best possible score of a metric that has no worst one, and else `None`."""
    best, worst = measure.range if measure.minimize else measure.range[::-1]
    is_one_sided = measure.minimize is not None and math.isfinite(best) and math.isinf(worst)
    return best if is_one_sided else None


class SlicedComparison:
    """Takes batches of both models' predictions, and then compares them in every slice."""

    def __init__(self, slicings: list[KeyPositions], measures: list[Measure]) -> None:
        self._slicings = slicings
        self._measures = measures
        self._waiting: list[PairedRows] = []
        self._waiting_rows = 0
        self._fields: list[tuple[str, str]] = []
        self._states: GroupedStates | None = None

    def add(self, batch: PairedRows) -> None:
        self._waiting.append(batch)
        self._waiting_rows += len(batch)
        self._fields = batch.by.fields
        is_large = self._states is None and self._waiting_rows > MOST_ROWS_KEPT
        if is_large and not keeps_rows(self._measures, batch.has_groups):
            self._states = GroupedStates(batch.given, self._slicings, self._measures)
        if self._states is not None and self._waiting_rows >= _ROWS_PER_CHUNK:
            self._states.add(self._take_waiting())

    def _take_waiting(self) -> PairedRows:
        rows = concatenated(self._waiting)
        self._waiting = []
        self._waiting_rows = 0
        return rows

    def _scores(self, min_rows: int) -> list[list[SliceScores]]:
        if self._states is None:
            return in_memory.compare(self._take_waiting(), self._slicings, self._measures, min_rows)
        if self._waiting:
            self._states.add(self._take_waiting())
        return self._states.compare()

    def _named_slices(self, min_rows: int, name_slices: SliceNamer) -> dict[str, SliceScores]:
        [whole], *by_slicing = self._scores(min_rows)
        named = {ALL_ROWS: whole}
        for slicing, slices in zip(self._slicings, by_slicing, strict=True):
            labels = [list(column) for column in zip(*(it.labels for it in slices), strict=True)]
            for at, name in name_slices([self._fields[at] for at in slicing], labels).items():
                # Two rules for one column can share a bin, which is then one slice.
                if name in named and named[name].rows != slices[at].rows:
                    raise ValueError(f"two different slices are both called {name!r}")
                named[name] = slices[at]
        return named

    def table(
        self, min_rows: int, confidence: float, name_slices: SliceNamer
    ) -> "pandas.DataFrame":
        """Returns a row for each slice and metric, as `compare_files` describes. Call it once."""
        import pandas

        named = self._named_slices(min_rows, name_slices)
        slices = list(named.values())
        parts = []
        not_judged: dict[str, dict[str, list[str]]] = {}
        for at, measure in enumerate(self._measures):
            columns, reasons = _tested(slices, at, measure, min_rows, confidence)
            start = {"slice": list(named), "metric": measure.id, "rows": [it.rows for it in slices]}
            parts.append(pandas.DataFrame(start | columns))
            for name, reason in zip(named, reasons, strict=True):
                if reason is not None:
                    not_judged.setdefault(measure.id, {}).setdefault(reason, []).append(name)
        table = pandas.concat(parts).sort_index(kind="stable").reset_index(drop=True)
        table.attrs = {
            "confidence": confidence,
            "min_rows": min_rows,
            "method": "rows" if self._states is None else "jackknife",
            "minimize": {measure.id: measure.minimize for measure in self._measures},
            "without_intervals": [measure.id for measure in self._measures if measure.is_biased],
            "ideal": {measure.id: _ideal(measure) for measure in self._measures},
            "not_judged": not_judged,
        }
        return table
