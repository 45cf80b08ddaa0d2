"""Compares the learners of a benchmark: on one task by their scores, on several by their ranks."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._checks import one_of
from evaluable.inference import multiple
from evaluable.inference.standard_errors import Estimate
from evaluable.metrics.intervals import refusal
from evaluable.metrics.measure import Measure
from evaluable.results import averaging, intervals, row_intervals
from evaluable.results.folds import folds_of, parts_of
from evaluable.results.options import Interval, Options, refused
from evaluable.results.scores import Reasons
from evaluable.results.table import TEST, ResultTable, prediction_of

if TYPE_CHECKING:
    import pandas

# The positions of a learner and of its baseline.
Pair = tuple[int, int]


def _pairs(names: Sequence[str], baseline: str | None) -> list[Pair]:
    if len(names) < 2:
        raise ValueError("a comparison needs two learners or more")
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    other = names.index(one_of(baseline, names, "learner"))
    return [(at, other) for at in range(len(names)) if at != other]


def _named(names: Sequence[str], pairs: list[Pair]) -> dict[str, list[str]]:
    return {"learner": [names[a] for a, _ in pairs], "baseline": [names[b] for _, b in pairs]}


def _require_same_rows(first: ResultTable, other: ResultTable) -> None:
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
    """From the differences of the iterations' scores, for the pairs where those vary."""
    first = tables[0]
    method = "con_z" if first.kind == "paired_subsampling" else "cor_t"
    primary = [each.number for each in first.primary()]
    scores, why = zip(*(intervals.scores_of(each, measure) for each in tables), strict=True)
    with np.errstate(invalid="ignore"):
        return {
            (a, b): intervals.by_scores(first, gaps, why[a] or why[b], method, options)
            for a, b in pairs
            if intervals.scores_vary((gaps := scores[a] - scores[b])[primary])
        }


def _has_scores_to_compare(table: ResultTable, measure: Measure) -> bool:
    """Whether its estimate is the plain mean of several iterations' scores."""
    if table.kind == "holdout":
        return False
    if not averaging.is_pooled(measure, table.primary(), TEST):
        return True
    return measure.pooling == "mean" and prediction_of(table.primary()[:1]).weights is None


def _differences(
    tables: Sequence[ResultTable], pairs: list[Pair], measure: Measure, options: Options
) -> list[Interval]:
    """Returns the difference of each pair's aggregates, with its interval."""
    estimates, why = zip(*(intervals.estimate_of(each, measure) for each in tables), strict=True)
    gaps = {(a, b): estimates[a] - estimates[b] for a, b in pairs}
    found = {}
    for (a, b), gap in gaps.items():
        if not math.isfinite(gap):
            found[a, b] = refused(gap, why[a] or why[b] or "a loss is undefined or infinite")
        elif reason := refusal(measure):
            found[a, b] = refused(gap, reason)
    if _has_scores_to_compare(tables[0], measure):
        found |= _by_scores(tables, [pair for pair in pairs if pair not in found], measure, options)
    if others := [pair for pair in pairs if pair not in found]:
        parts = [parts_of(each, folds_of(each), measure) for each in tables]
        by_rows = row_intervals.of_differences(
            tables[0], parts, {pair: gaps[pair] for pair in others}, measure, options.confidence
        )
        found |= by_rows
    return [found[pair]._replace(estimate=gaps[pair]) for pair in pairs]


def on_one_task(
    tables: Sequence[ResultTable],
    measure: Measure,
    baseline: str | None,
    options: Options,
) -> tuple["pandas.DataFrame", Reasons]:
    import pandas

    names, first = [each.learner_id for each in tables], tables[0]
    pairs = _pairs(names, baseline)
    for each in tables:
        intervals.valid_methods(each, measure)
    for each in tables[1:]:
        _require_same_rows(first, each)
    found = _differences(tables, pairs, measure, options)
    numbers = np.array([each[:4] for each in found]).T
    frame = pandas.DataFrame(
        _named(names, pairs)
        | dict(zip(("difference", "lower", "upper", "p_value"), numbers, strict=True))
        | {"p_adjusted": multiple.holm(numbers[3]), "method": [each.method for each in found]}
    )
    reasons = {
        f"the difference in {measure.id}": type(each.reason)(
            f"for {names[a]!r} and {names[b]!r} {each.reason}"
        )
        for (a, b), each in zip(pairs, found, strict=True)
        if each.reason
    }
    return frame, reasons


def ranking_of(ranks: "pandas.DataFrame") -> tuple[list[str], multiple.Ranking]:
    """The learners and their mean ranks, from the table of `BenchmarkResult.ranks`."""
    names = list(ranks["learner_id"].unique())
    table = ranks.pivot(index="task_id", columns="learner_id", values="rank")[names]
    if len(table) < 2:
        raise ValueError("ranks can be compared only over two tasks or more")
    for task, learner in np.argwhere(table.isna().to_numpy()).tolist():
        raise ValueError(
            f"{names[learner]!r} has no score on {table.index[task]!r}; ranks need every learner "
            "on every task"
        )
    return names, multiple.friedman(table.to_numpy(np.float64))


def across_tasks(
    ranks: "pandas.DataFrame", baseline: str | None, confidence: float
) -> "pandas.DataFrame":
    import pandas

    names, ranking = ranking_of(ranks)
    pairs, reach = _pairs(names, baseline), ranking.critical_difference(confidence)
    gaps = np.array([ranking.means[a] - ranking.means[b] for a, b in pairs])
    columns = {
        "rank_difference": gaps,
        "lower": gaps - reach,
        "upper": gaps + reach,
        "p_value": [Estimate(gap, ranking.error).p_value() for gap in gaps],
        "p_adjusted": ranking.nemenyi(gaps),
        "friedman_statistic": ranking.statistic,
        "friedman_p": ranking.p_value,
        "method": "nemenyi",
    }
    return pandas.DataFrame(_named(names, pairs) | columns)
