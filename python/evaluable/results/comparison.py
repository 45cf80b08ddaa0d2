"""Compares the learners of a benchmark: on one task by their scores, on several by their ranks."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas

from evaluable._checks import one_of
from evaluable.inference import multiple
from evaluable.inference.standard_errors import Estimate
from evaluable.metrics.intervals import refusal
from evaluable.metrics.measure import Measure
from evaluable.results import averaging, intervals, row_intervals
from evaluable.results.folds import folds_of, parts_of
from evaluable.results.options import Interval, Options, refused, reworded
from evaluable.results.scores import Reasons
from evaluable.results.table import TEST, ResultTable, prediction_of

# The positions of a learner and of its baseline.
Pair = tuple[int, int]


def _pairs(names: Sequence[str], baseline: str | None) -> list[Pair]:
    """Returns every pair of learners, or each learner paired with the baseline."""
    if len(names) < 2:
        raise ValueError("a comparison needs two learners or more")
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    baseline_index = names.index(one_of(baseline, names, "learner"))
    return [(index, baseline_index) for index in range(len(names)) if index != baseline_index]


def _name_columns(names: Sequence[str], pairs: list[Pair]) -> dict[str, list[str]]:
    return {"learner": [names[a] for a, _ in pairs], "baseline": [names[b] for _, b in pairs]}


def _require_same_rows(first: ResultTable, other: ResultTable) -> None:
    """Raises `ValueError` unless both learners were tested on the same rows and truth."""

    def rows(table: ResultTable) -> list[object]:
        return [prediction_of([each]).row_ids.tobytes() for each in table.in_order()]

    def truth(table: ResultTable) -> Any:
        return table.data.roles.target.values[table.data.rows]

    if rows(first) != rows(other) or not np.array_equal(truth(first), truth(other)):
        raise ValueError(
            f"{first.learner_id!r} and {other.learner_id!r} were tested on different splits; run "
            "them in one benchmark, or with one seed"
        )


def _by_scores(
    tables: Sequence[ResultTable], pairs: list[Pair], measure: Measure, options: Options
) -> dict[Pair, Interval]:
    """Returns intervals from the differences between the learners' scores in each iteration.

    A pair whose difference is the same in every iteration is left out.
    """
    first = tables[0]
    method = "con_z" if first.kind == "paired_subsampling" else "cor_t"
    primary = [each.number for each in first.primary()]
    scores, reasons = zip(*(intervals.scores_of(table, measure) for table in tables), strict=True)
    found = {}
    with np.errstate(invalid="ignore"):
        for a, b in pairs:
            differences = scores[a] - scores[b]
            if intervals.scores_vary(differences[primary]):
                reason = reasons[a] or reasons[b]
                found[a, b] = intervals.by_scores(first, differences, reason, method, options)
    return found


def _has_scores_to_compare(table: ResultTable, measure: Measure) -> bool:
    """Returns whether the estimate is the plain mean of several iterations' scores."""
    if table.kind == "holdout":
        return False
    if not averaging.is_pooled(measure, table.primary(), TEST):
        return True
    return measure.pooling == "mean" and prediction_of(table.primary()[:1]).weights is None


def _differences(
    tables: Sequence[ResultTable], pairs: list[Pair], measure: Measure, options: Options
) -> list[Interval]:
    """Returns the difference between the aggregates of each pair, with its interval."""
    estimates, reasons = zip(
        *(intervals.estimate_of(each, measure) for each in tables), strict=True
    )
    gaps = {(a, b): estimates[a] - estimates[b] for a, b in pairs}
    found = {}
    for (a, b), gap in gaps.items():
        if not math.isfinite(gap):
            found[a, b] = refused(
                gap, reasons[a] or reasons[b] or "a loss is undefined or infinite"
            )
        elif reason := refusal(measure):
            found[a, b] = refused(gap, reason)
    if _has_scores_to_compare(tables[0], measure):
        found |= _by_scores(tables, [pair for pair in pairs if pair not in found], measure, options)
    # The remaining pairs get their interval from the test rows.
    if others := [pair for pair in pairs if pair not in found]:
        parts = [parts_of(each, folds_of(each), measure) for each in tables]
        found |= row_intervals.of_differences(
            tables[0], parts, {pair: gaps[pair] for pair in others}, measure, options.confidence
        )
    return [found[pair]._replace(estimate=gaps[pair]) for pair in pairs]


def on_one_task(
    tables: Sequence[ResultTable],
    measure: Measure,
    baseline: str | None,
    options: Options,
) -> tuple[pandas.DataFrame, Reasons]:
    """Returns the table of `compare` for one task, and the reason for any undefined value."""
    names = [table.learner_id for table in tables]
    pairs = _pairs(names, baseline)
    for table in tables:
        intervals.valid_methods(table, measure)  # Raises if the splits allow no interval.
    for table in tables[1:]:
        _require_same_rows(tables[0], table)
    differences = _differences(tables, pairs, measure, options)
    p_values = np.array([each.p_value for each in differences])
    columns = {
        "difference": [each.estimate for each in differences],
        "lower": [each.lower for each in differences],
        "upper": [each.upper for each in differences],
        "p_value": p_values,
        "p_adjusted": multiple.holm(p_values),
        "method": [each.method for each in differences],
    }
    reasons = {
        f"the difference in {measure.id}": reworded(
            each.reason, f"for {names[a]!r} and {names[b]!r} {each.reason}"
        )
        for (a, b), each in zip(pairs, differences, strict=True)
        if each.reason
    }
    return pandas.DataFrame(_name_columns(names, pairs) | columns), reasons


def ranking_of(ranks: pandas.DataFrame) -> tuple[list[str], multiple.Ranking]:
    """Returns the learners and their mean ranks, from the table of `BenchmarkResult.ranks`."""
    names = list(ranks["learner_id"].unique())
    table = ranks.pivot(index="task_id", columns="learner_id", values="rank")[names]
    if len(table) < 2:
        raise ValueError("ranks can be compared only over two tasks or more")
    if missing := np.argwhere(table.isna().to_numpy()).tolist():
        task, learner = missing[0]
        raise ValueError(
            f"{names[learner]!r} has no score on {table.index[task]!r}; ranks need every learner "
            "on every task"
        )
    return names, multiple.friedman(table.to_numpy(np.float64))


def across_tasks(
    ranks: pandas.DataFrame, baseline: str | None, confidence: float
) -> pandas.DataFrame:
    """Returns the table of `compare` for several tasks, from the learners' ranks on each."""
    names, ranking = ranking_of(ranks)
    pairs = _pairs(names, baseline)
    margin = ranking.critical_difference(confidence)
    gaps = np.array([ranking.means[a] - ranking.means[b] for a, b in pairs])
    columns = {
        "rank_difference": gaps,
        "lower": gaps - margin,
        "upper": gaps + margin,
        "p_value": [Estimate(gap, ranking.error).p_value() for gap in gaps],
        "p_adjusted": ranking.nemenyi(gaps),
        "friedman_statistic": ranking.statistic,
        "friedman_p": ranking.p_value,
        "method": "nemenyi",
    }
    return pandas.DataFrame(_name_columns(names, pairs) | columns)
