"""The winner of a benchmark, and what to expect of it on new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evaluable.metrics.intervals import Doubt
from evaluable.metrics.measure import Measure
from evaluable.results import frames, intervals, row_intervals, scores, selection_bias
from evaluable.results.folds import folds_of, parts_of
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import TEST, ResultTable, complete, prediction_of

RESAMPLES = 1000


@dataclass(frozen=True)
class Best:
    """The learner with the best score.

    Attributes:
        learner_id: Its id, so `bmr[best.learner_id]` is its result.
        params: Its setting from `param_values`.
        metric: The id of the metric.
        score: What `aggregate` gives, which flatters it, since it was picked by that.
        estimate: The score corrected for having been picked.
        lower: The lower end of the estimate's interval.
        upper: The upper end.
    """

    learner_id: str
    params: dict[str, Any]
    metric: str
    score: float
    estimate: float
    lower: float
    upper: float


def _require_one_contest(tables: Sequence[ResultTable]) -> None:
    """All must have been tested on the same rows, and those that a race dropped on the first."""
    if frames.count_tasks(tables) > 1:
        raise ValueError("a winner is picked on one task; filter() to it first")
    frames.require_one_result_each(tables)
    first = complete(tables)[0]
    expected = [prediction_of([each]) for each in first.iterations]
    for table in tables:
        found = [prediction_of([each]) for each in table.iterations]
        has_its_folds = (
            len(found) <= len(expected) if table.dropped else len(found) == len(expected)
        )
        if not has_its_folds or not all(
            np.array_equal(getattr(ours, field), getattr(theirs, field))
            for ours, theirs in zip(found, expected, strict=False)
            for field in ("row_ids", "truth", "weights")
        ):
            raise ValueError(
                f"{first.learner_id!r} and {table.learner_id!r} were tested on different splits or "
                "weights; run them in one benchmark, or with one seed"
            )


def _could_have_won(table: ResultTable, score: float, measure: Measure) -> bool:
    if not table.dropped:
        return math.isfinite(score)
    columns, _ = scores.by_iteration(table.iterations, [measure], TEST, must_succeed=False)
    return bool(np.isfinite(columns[measure.id]).all())


def _corrected(
    tables: Sequence[ResultTable],
    winner: ResultTable,
    measure: Measure,
    score: float,
    options: Options,
) -> Interval:
    try:
        intervals.valid_methods(winner, measure)
    except ValueError as error:
        return refused(math.nan, str(error))
    parts = parts_of(winner, folds_of(winner), measure)
    if (population := row_intervals.population_of(winner, parts)) is None:
        return refused(math.nan, "it needs two rows or groups or more")
    resamples = options.n_resamples or RESAMPLES
    picked, fixed = selection_bias.left_out_scores(
        tables, tables.index(winner), measure, population, resamples
    )
    if 2 * len(picked) < resamples:
        return refused(
            math.nan, "the folds are too small to score the rows that a resample leaves out"
        )
    # A metric such as R2 is biased on the few rows that are left out, but alike for the pick and
    # for the winner. So only their difference is used. Being picked never hurts a score.
    sign = scores.sign_of_loss(measure)
    optimism = sign * max(sign * float(picked.mean() - fixed.mean()), 0)
    estimate = float(np.clip(score + optimism, *measure.range))
    own = row_intervals.of_estimate(winner, parts, measure, score, options, winner.job.seed)
    tail = (1 - options.confidence) / 2
    reach = np.quantile(picked, [tail, 1 - tail]) - picked.mean()
    ends = estimate + population.units.widened(reach, np.zeros(2), options.confidence)
    # The resamples of a flawless score do not vary, so the winner's own interval is the least.
    widest = np.minimum(ends[0], own.lower + optimism), np.maximum(ends[1], own.upper + optimism)
    lower, upper = np.clip(widest, *measure.range).tolist()
    return own._replace(estimate=estimate, lower=lower, upper=upper)


def best_of(
    tables: Sequence[ResultTable], measure: Measure, options: Options
) -> tuple[Best, scores.Reasons]:
    """Returns the first of the tables with the best score, and why its estimate is undefined."""
    sign = scores.sign_of_loss(measure)
    _require_one_contest(tables)
    # The scores of a learner that always failed are those of its fallback.
    tables = [table for table in tables if not all(each.failures for each in table.iterations)]
    if all(table.dropped for table in tables):
        raise ValueError("every learner that finished has failed in every iteration; see `errors`")
    values = frames.aggregates(tables, measure)[measure.id].tolist()
    if not all(isinstance(value, Real) for value in values):
        raise ValueError(f"{measure.id} is not one number, so it picks no winner")
    if not (scored := [at for at, value in enumerate(values) if not math.isnan(value)]):
        raise ValueError(f"{measure.id} is undefined for every learner, so it picks no winner")
    place = min(scored, key=lambda at: sign * values[at])
    winner, score = tables[place], float(values[place])
    found = refused(math.nan, "the winner's score is infinite")
    if math.isfinite(score):
        rivals = [
            each
            for each, own in zip(tables, values, strict=True)
            if _could_have_won(each, own, measure)
        ]
        found = _corrected(rivals, winner, measure, score, options)
    best = Best(winner.learner_id, dict(winner.params), measure.id, score, *found[:3])
    if not found.reason:
        return best, {}
    key = measure.id if isinstance(found.reason, Doubt) else f"the corrected {measure.id}"
    return best, {key: found.reason}
