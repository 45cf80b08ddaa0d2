"""Reads the table that `compare_files` returns, and says in words what it shows."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from evaluable import _text
from evaluable._checks import one_of
from evaluable.inference.sliced.comparison import ALL_ROWS
from evaluable.metrics.measure import Measure, msr
from evaluable.reports.findings import Findings
from evaluable.reports.scores import Score, metric_name

if TYPE_CHECKING:
    import pandas

_COLUMNS = ["slice", "metric", "rows", "model", "baseline", "difference", "lower", "upper"]
# A few huge errors inflate a standard error as fast as the difference, so no test finds them. A
# model whose loss is so many times the baseline's, on all rows or in a slice, is worse regardless.
_BLOW_UP_OF_ALL_ROWS = 2
_BLOW_UP_OF_SLICE = 10

type _Escape = Callable[[str], str]


class _Described(Measure):
    """A metric that is known only by its id and its direction."""

    def __init__(self, id: str, minimize: bool | None) -> None:
        self.id = self.name = id
        self._minimize = minimize

    @property
    def minimize(self) -> bool | None:
        return self._minimize


def measure_named(id: str) -> Measure:
    """Returns the built-in metric with this id, or else one of which only the id is known."""
    with suppress(ValueError, TypeError):
        return msr(id)
    return _Described(id, None)


class Row(NamedTuple):
    """One metric in one slice.

    Attributes:
        slice: The slice's name, or `None` for all rows.
        reason: Why the difference was not tested, if `p_adjusted` is NaN.
    """

    slice: str | None
    measure: Measure
    rows: int
    model: float
    baseline: float
    difference: Score
    p_adjusted: float
    reason: str

    @property
    def loss(self) -> float:
        """How much worse the model is than the baseline. It is NaN if no direction is better."""
        if self.measure.minimize is None:
            return math.nan
        return self.difference.value if self.measure.minimize else -self.difference.value

    def scores(self) -> tuple[str, str]:
        """Returns the two scores as text, with enough digits to tell them apart."""
        has_unit = self.measure.range[1] != 1
        size = self.baseline if math.isfinite(self.baseline) else self.model
        width = self.difference.upper - self.difference.lower
        decimals = _text.decimals_for(size, has_unit, width)
        return _text.number(self.model, decimals), _text.number(self.baseline, decimals)

    def scores_as_text(self) -> str:
        return "{} against the baseline's {}".format(*self.scores())

    def describe_loss(self) -> str:
        loss = self.difference if self.measure.minimize else -self.difference
        return (
            f"{self.measure.id} is {self.scores_as_text()}, which is worse by "
            f"{loss.text(self.measure)} on {_text.counted(self.rows, 'row')}"
        )


class Comparison:
    """The table of a comparison, with what its `attrs` say.

    Attributes:
        measures: The metrics by id. The first one leads.
        notes: Sentences about rows that the join left out.
    """

    def __init__(self, table: "pandas.DataFrame") -> None:
        columns = set(getattr(table, "columns", ()))
        if not (columns >= {*_COLUMNS, "p_adjusted"} and "minimize" in table.attrs):
            raise TypeError("expected a dict of scores, or the table that compare_files returns")
        attrs = table.attrs
        self.confidence: float = attrs["confidence"]
        self.min_rows: int = attrs["min_rows"]
        self.is_jackknife = attrs["method"] == "jackknife"
        self.notes: list[str] = attrs.get("notes", [])
        self.without_intervals: list[str] = attrs["without_intervals"]
        self._ideal: dict[str, float | None] = attrs["ideal"]
        self.worst: list[dict[str, Any]] | None = attrs.get("worst")
        self.measures: dict[str, Measure] = {}
        for id in table["metric"].unique():
            known = measure_named(id)
            minimize = attrs["minimize"][id]
            self.measures[id] = known if known.minimize == minimize else _Described(id, minimize)
        reasons = {
            (name, id): reason
            for id, by_reason in attrs["not_judged"].items()
            for reason, names in by_reason.items()
            for name in names
        }
        self.rows = [
            Row(
                None if row["slice"] == ALL_ROWS else row["slice"],
                self.measures[row["metric"]],
                row["rows"],
                row["model"],
                row["baseline"],
                Score(row["difference"], row["lower"], row["upper"]),
                row["p_adjusted"],
                reasons.get((row["slice"], row["metric"]), ""),
            )
            for row in table.to_dict("records")
        ]

    def measure(self, id: str) -> Measure:
        return self.measures[one_of(id, self.measures, "metric")]

    def rows_of(self, id: str) -> list[Row]:
        return [row for row in self.rows if row.measure.id == id]

    @property
    def overall(self) -> list[Row]:
        return [row for row in self.rows if row.slice is None]

    @property
    def by_slice(self) -> list[Row]:
        return [row for row in self.rows if row.slice is not None]

    def is_clear(self, row: Row) -> bool:
        """Returns whether the difference is more than noise."""
        return row.p_adjusted < 1 - self.confidence

    def has_blown_up(self, row: Row) -> bool:
        """Returns whether an unbounded loss is many times the baseline's, on enough rows."""
        ideal = self._ideal[row.measure.id]
        if ideal is None or row.rows < self.min_rows:
            return False
        factor = _BLOW_UP_OF_ALL_ROWS if row.slice is None else _BLOW_UP_OF_SLICE
        return abs(row.model - ideal) > factor * abs(row.baseline - ideal)

    def finding(self, row: Row) -> str:
        """Returns a word or two on the model: "worse", "better", "no clear change" and so on."""
        if self.has_blown_up(row):
            return "worse"
        if math.isnan(row.p_adjusted):
            return "not judged"
        if not self.is_clear(row):
            return "no clear change"
        if math.isnan(row.loss):
            return "higher" if row.difference.value > 0 else "lower"
        return "worse" if row.loss > 0 else "better"

    def worst_first(self, rows: list[Row]) -> list[Row]:
        """Returns the clear losses first, and the rows that were not judged last."""
        places = {"worse": 0, "no clear change": 1, "not judged": 3}
        ids = list(self.measures)

        def key(row: Row) -> tuple[int, int, float]:
            loss = 0 if math.isnan(row.loss) else row.loss
            return places.get(self.finding(row), 2), ids.index(row.measure.id), -loss

        return sorted(rows, key=key)

    def methods(self) -> str:
        """Returns a sentence or two on how the intervals were made."""
        source = "a jackknife over random groups of rows" if self.is_jackknife else "the rows"
        return (
            f"A difference is the model's score minus the baseline's on the same rows. Its "
            f"{self.confidence * 100:g}% interval comes from {source}, and is widened for the "
            "number of slices, by Bonferroni's method."
        )


def _about_all_rows(comparison: Comparison, row: Row) -> str:
    start = f"On all {_text.counted(row.rows, 'row')}, {metric_name(row.measure)} is"
    finding = comparison.finding(row)
    ends = {
        "not judged": f"That could not be tested, since {row.reason}.",
        "no clear change": "That could be noise.",
    }
    if not comparison.is_clear(row):
        ends["worse"] = "The model is far worse, through a few very large errors."
    return f"{start} {row.scores_as_text()}. " + ends.get(
        finding, f"The model is {finding}, by more than noise."
    )


def _about_slices(comparison: Comparison, show: _Escape, prose: _Escape) -> list[str]:
    rows = comparison.by_slice
    judged = {row.slice for row in rows if not math.isnan(row.p_adjusted)}
    worse = [row for row in comparison.worst_first(rows) if comparison.finding(row) == "worse"]
    sentences = []
    if worse:
        count = len({row.slice for row in worse})
        sentences.append(
            f"It is clearly worse in {count:,} of {_text.counted(len(judged), 'slice')}"
            f", most of all in {show(worse[0].slice or '')}: "
            f"{prose(metric_name(worse[0].measure))} is {worse[0].scores_as_text()}."
        )
    elif judged:
        slices = _text.counted(len(judged), "slice")
        sentences.append(f"Of {slices}, none is worse by more than noise.")
    if unjudged := list(dict.fromkeys(row.slice for row in rows if row.slice not in judged)):
        names = _text.in_words([show(name or "") for name in unjudged])
        sentences.append(f"{_text.counted(len(unjudged), 'slice')} could not be judged: {names}.")
    return sentences


def _about_worst(comparison: Comparison, show: _Escape) -> list[str]:
    if comparison.worst is None:
        return []
    if not comparison.worst:
        return ["The search found no slice that is behind the baseline by more than noise."]
    measure = next(iter(comparison.measures.values()))
    found = [
        f"{show(row['slice'])} ({Score(row['model']).text(measure)} against "
        f"{Score(row['baseline']).text(measure)} on {_text.counted(row['rows'], 'row')})"
        for row in comparison.worst
    ]
    return [f"The search found it furthest behind in {_text.in_words(found, most=20)}."]


def verdict(
    comparison: Comparison, findings: Findings | None, show: _Escape = str, prose: _Escape = str
) -> list[str]:
    """Returns the sentences that sum up a comparison.

    For a format with markup, `show` escapes the name of a slice, and `prose` any other text.
    """
    overall = comparison.overall
    # A metric that failed the gate is the one that readers want to hear about.
    failed = [each.metric for each in findings.failures] if findings else []
    leading = [row for row in overall if [row.measure.id] == failed[:1]] or overall[:1]
    sentences = [prose(_about_all_rows(comparison, row)) for row in leading]
    notes = [
        prose(f"The comparison {note}." if note[0].isalpha() else f"{note}.")
        for note in comparison.notes
    ]
    return [
        *sentences,
        *_about_slices(comparison, show, prose),
        *_about_worst(comparison, show),
        *notes,
    ]
