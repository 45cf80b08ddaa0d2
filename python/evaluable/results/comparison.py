"""Compares the learners of a benchmark: on one task by their scores, on several by their ranks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._checks import one_of
from evaluable.inference import multiple
from evaluable.inference.standard_errors import Estimate
from evaluable.metrics.measure import Measure
from evaluable.results import intervals
from evaluable.results.scores import Reasons
from evaluable.results.table import ResultTable, prediction_of

if TYPE_CHECKING:
    import pandas


def _pairs(names: Sequence[str], baseline: str | None) -> list[tuple[int, int]]:
    if len(names) < 2:
        raise ValueError("a comparison needs two learners or more")
    if baseline is None:
        return list(combinations(range(len(names)), 2))
    other = names.index(one_of(baseline, names, "learner"))
    return [(at, other) for at in range(len(names)) if at != other]


def _named(names: Sequence[str], pairs: list[tuple[int, int]]) -> dict[str, list[str]]:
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


def on_one_task(
    tables: Sequence[ResultTable],
    measure: Measure,
    baseline: str | None,
    options: intervals.Options,
) -> tuple["pandas.DataFrame", Reasons]:
    import pandas

    names, first = [each.learner_id for each in tables], tables[0]
    pairs = _pairs(names, baseline)
    for each in tables:
        intervals.valid_methods(each, measure)
    for each in tables[1:]:
        _require_same_rows(first, each)
    kind = first.kind
    method = {"holdout": "bootstrap", "paired_subsampling": "con_z"}.get(kind, "cor_t")
    if method == "bootstrap":
        method = "holdout" if measure.pooling == "mean" else method
        paired = intervals.by_bootstrap if method == "bootstrap" else intervals.by_loss_differences
        # The smallest p-value must stay small after the adjustment.
        options = replace(options, n_resamples=min(1000 * len(pairs), 100_000))
        found = [paired([tables[a], tables[b]], measure, options) for a, b in pairs]
    else:
        if kind == "loo" and measure.pooling == "root":
            raise ValueError(
                f"{measure.id} of one row is no root; compare the mean under it instead"
            )
        scores, why = zip(*(intervals.scores_of(each, measure) for each in tables), strict=True)
        with np.errstate(invalid="ignore"):
            found = [
                intervals.by_scores(first, scores[a] - scores[b], why[a] or why[b], method, options)
                for a, b in pairs
            ]
    numbers = np.array([each[:4] for each in found]).T
    frame = pandas.DataFrame(
        _named(names, pairs)
        | dict(zip(("difference", "lower", "upper", "p_value"), numbers, strict=True))
        | {"p_adjusted": multiple.holm(numbers[3]), "method": method}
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
    for task, learner in np.argwhere(table.isna().to_numpy()):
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
