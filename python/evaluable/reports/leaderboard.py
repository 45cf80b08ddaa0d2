"""Scores and compares the learners of one task, and shows them best first."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evaluable import _text
from evaluable.metrics.measure import LearnerMeasure, Measure
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.axes import limits_for
from evaluable.reports.baseline import baselines_of, is_featureless
from evaluable.reports.pages import Page, describe_methods
from evaluable.reports.scores import Score, as_loss, metric_heading, metric_name
from evaluable.reports.tables import Bars, Column, scores_table
from evaluable.results import frames, scores
from evaluable.results.options import Options
from evaluable.results.table import TEST, ResultTable

# Comparing every pair of more learners would take long, so only the best are compared.
MOST_COMPARED = 20


class Entry(NamedTuple):
    """One learner's row of the leaderboard, with its score for each metric by id."""

    table: ResultTable
    scores: dict[str, Score]

    @property
    def name(self) -> str:
        return self.table.learner_id


class Gap(NamedTuple):
    """How much better the leader is than another learner. The p-value may be NaN."""

    size: Score
    p_value: float


def _is_defined(measure: Measure, entries: list[Entry]) -> bool:
    values = (entry.scores.get(measure.id, Score(math.nan)).value for entry in entries)
    return not all(map(math.isnan, values))


class Leaderboard:
    """The learners of one task and resampling, sorted by the leading metric.

    Attributes:
        measures: The metrics that are one number. The first one leads.
        entries: The user's learners, best first.
        baseline: The featureless learner, which may be one of the entries.
        gaps: The leader's gap to each other entry that was compared.
        pairs: The number of pairs for which the p-values of `gaps` are adjusted.
    """

    def __init__(
        self, page: Page, tables: Sequence[ResultTable], measures: list[Measure], confidence: float
    ) -> None:
        self._page = page
        self.confidence = confidence
        self._methods: list[str] = []
        entries = [self._entry(table, measures) for table in tables]
        self.measures = [m for m in measures if any(m.id in entry.scores for entry in entries)]
        # In a benchmark of both types of task, each has its own metrics.
        self.measures = [m for m in self.measures if _is_defined(m, entries)] or self.measures
        if not self.measures:
            raise ValueError("a report needs a metric that is one number, such as 'accuracy'")
        self.lead = self.measures[0]
        self.entries = sorted(entries, key=self._sort_key)
        self.leader = self.entries[0]
        self.baseline = self._find_baseline()
        self.pairs = math.comb(len(self.entries), 2)
        self.gaps = self._gaps_to(self.entries[1:MOST_COMPARED], self.pairs)

    def score_of(self, entry: Entry, measure: Measure | None = None) -> Score:
        return entry.scores.get((measure or self.lead).id, Score(math.nan))

    def place_of(self, learner_id: str) -> int:
        """Returns a learner's place, from 1. Tied learners share the better place."""
        [own] = [self._sort_key(entry) for entry in self.entries if entry.name == learner_id]
        return 1 + sum(self._sort_key(entry) < own for entry in self.entries)

    def beats_baseline(self, learner_id: str) -> bool:
        [own] = [self._sort_key(entry) for entry in self.entries if entry.name == learner_id]
        return self.baseline is not None and own < self._sort_key(self.baseline)

    def gap_to_baseline(self) -> Gap | None:
        """Returns the leader's gap to the baseline, allowing for the choice of the leader."""
        if self.baseline is None or self.baseline is self.leader:
            return None
        if self.baseline.table in self.gaps:
            return self.gaps[self.baseline.table]
        return self._gaps_to([self.baseline], len(self.entries)).get(self.baseline.table)

    def _sort_key(self, entry: Entry) -> tuple[bool, float]:
        """Puts undefined scores last. A metric with no direction keeps the user's order."""
        loss = as_loss(self.score_of(entry), self.lead).value
        if self.lead.minimize is None or math.isnan(loss):
            return math.isnan(loss), 0
        return False, loss

    def _entry(self, table: ResultTable, measures: list[Measure]) -> Entry:
        found = {measure.id: self._score(table, measure) for measure in measures}
        return Entry(table, {id: score for id, score in found.items() if score is not None})

    def _score(self, table: ResultTable, measure: Measure) -> Score | None:
        """Returns the aggregate with its interval, or `None` if the metric is not one number."""
        try:
            frame, reasons = frames.ci_frame(table, [measure], Options(self.confidence))
        except ValueError as error:
            self._page.add_footnote(f"No interval: {error}.")
        else:
            estimate, lower, upper, method = frame.iloc[0]
            self._methods.append(method)
            self._warn(table, reasons)
            return Score(estimate, lower, upper)
        return self._aggregate(table, measure)

    def _aggregate(self, table: ResultTable, measure: Measure) -> Score | None:
        """Returns the aggregate alone, or `None` if the metric is not one number."""
        try:
            values, reasons = scores.aggregated(table, [measure], None, TEST, must_succeed=False)
        except scores.NoMeanError:
            return None
        self._warn(table, reasons)
        return Score(values[measure.id]) if isinstance(values[measure.id], int | float) else None

    @staticmethod
    def _warn(table: ResultTable, reasons: dict[str, str]) -> None:
        # The baseline's constant predictions leave many metrics undefined, which is no news.
        if not is_featureless(table):
            prefix = f"for {table.learner_id!r} "
            warn_undefined({id: type(why)(prefix + why) for id, why in reasons.items()})

    def _find_baseline(self) -> Entry | None:
        """Returns the best featureless result. One of the user's own is preferred in a tie."""
        candidates = [entry for entry in self.entries if is_featureless(entry.table)]
        measures = [
            measure
            for measure in self.measures
            if not isinstance(measure, LearnerMeasure) and measure.predict_sets in (None, TEST)
        ]
        descriptions = {}
        has_lead = bool(measures) and measures[0] is self.lead
        for table, predicts in baselines_of(self.leader.table, self.lead) if has_lead else ():
            found = {measure.id: self._aggregate(table, measure) for measure in measures}
            candidates.append(Entry(table, {id: it for id, it in found.items() if it is not None}))
            descriptions[table] = predicts
        best = min(candidates, key=self._sort_key, default=None)
        if best is not None and best.table in descriptions:
            self._page.add_footnote(f"The baseline predicts {descriptions[best.table]}.")
        return best

    def _gaps_to(self, others: list[Entry], tests: int) -> dict[ResultTable, Gap]:
        """Compares the leader with each of `others`, as `tests` comparisons among which it won."""
        if self.lead.minimize is None or not others:
            return {}
        leader_loss = as_loss(self.score_of(self.leader), self.lead).value
        gaps = {
            entry.table: Gap(
                Score(as_loss(self.score_of(entry), self.lead).value - leader_loss), math.nan
            )
            for entry in others
        }
        tables = [self.leader.table, *gaps]
        try:
            pairs = frames.compared(tables, self.lead, None, self.confidence)
        except ValueError as error:
            self._page.add_footnote(f"No test of the differences: {error}.")
            return gaps
        # Holm's adjustment needs every pair. Bonferroni's needs only their number.
        adjusted = pairs["p_adjusted"] if tests == len(pairs) else pairs["p_value"] * tests
        # The first pairs are those of the leader.
        for row, table in enumerate(tables[1:]):
            difference = Score(*pairs[["difference", "lower", "upper"]].iloc[row])
            gaps[table] = Gap(-as_loss(difference, self.lead), float(np.minimum(adjusted[row], 1)))
        if described := describe_methods(pairs["method"]):
            self._page.add_footnote(
                f"Differences are paired on the same test rows, and come from {described}. Their "
                "p-values are adjusted for the number of comparisons, and their intervals are not."
            )
        return gaps

    def add_table(self) -> None:
        """Adds the leaderboard to the page, with the baseline in its sorted place."""
        rows = list(self.entries)
        if self.baseline is not None and not any(row is self.baseline for row in rows):
            rows = sorted([*rows, self.baseline], key=self._sort_key)
        columns = [
            Column(metric_heading(measure), [self.score_of(row, measure) for row in rows], measure)
            for measure in self.measures
        ]
        leading = [self.score_of(row) for row in rows]
        limits = limits_for(np.array(leading))
        names = Column("Learner", [row.name for row in rows])
        muted = [row is self.baseline for row in rows]
        bars = Bars(leading, limits) if limits else None
        self._page.add_html(scores_table(names, columns, muted, bars))
        if described := describe_methods(self._methods):
            self._page.add_footnote(
                f"Intervals are at {self.confidence * 100:g}%, and come from {described}. An "
                "interval from the test rows is for the models that were fitted. The others also "
                "allow for the choice of training rows."
            )

    def add_gaps(self) -> None:
        """Adds a table of the leader's gap to each other learner, if there are several."""
        if len(self.gaps) < 2:
            return
        heading = f"Behind {self.leader.name} in {metric_name(self.lead)} by"
        columns = [Column(heading, [gap.size for gap in self.gaps.values()], self.lead)]
        if not all(math.isnan(gap.p_value) for gap in self.gaps.values()):
            answers = [self._is_more_than_noise(gap) for gap in self.gaps.values()]
            columns.append(Column("More than noise?", answers))
        names = Column("Learner", [table.learner_id for table in self.gaps])
        self._page.add_html(scores_table(names, columns))

    def is_clear(self, gap: Gap) -> bool:
        """Returns whether the gap is more than noise."""
        return gap.p_value < 1 - self.confidence

    def describe_test(self, gap: Gap) -> str:
        """Returns the p-value, and why it disagrees with the interval if it does."""
        excludes_zero = gap.size.lower > 0 or gap.size.upper < 0
        if excludes_zero and not self.is_clear(gap):
            return f"{_text.p_value(gap.p_value)} after allowing for the number of comparisons"
        return _text.p_value(gap.p_value)

    def _is_more_than_noise(self, gap: Gap) -> str:
        if math.isnan(gap.p_value):
            return "Not tested"
        return f"{'Yes' if self.is_clear(gap) else 'No'} ({self.describe_test(gap)})"
